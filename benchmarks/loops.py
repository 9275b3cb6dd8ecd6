"""Five yardsticks: Numba loops, each written by hand for one policy on Bernoulli rewards, with its defaults.

Other policies are judged by their growth, and against their peers.
"""

import math
from functools import cache

import numpy as np
import polyarm as pa
from numba import njit

kernel = njit(error_model="numpy", cache=True)
piece = njit(error_model="numpy", inline="always")

UNSEEN = 1e100


@piece
def offer(index, arm, best, choice, n_tied, rng):
    """Keep the largest index so far, with ties broken by reservoir sampling."""
    if index > best:
        return index, arm, 1
    if index == best:
        return best, arm if rng.random() * (n_tied + 1) < 1 else choice, n_tied + 1
    return best, choice, n_tied


@piece
def optimistic_arm(estimates, radii, growth, rng):
    best, choice, n_tied = -math.inf, 0, 0
    for arm in range(len(radii)):
        best, choice, n_tied = offer(estimates[arm] + growth * radii[arm], arm, best, choice, n_tied, rng)
    return choice


@piece
def kl(p, q):
    return (p * math.log(p / q) if p > 0 else 0.0) + ((1 - p) * math.log((1 - p) / (1 - q)) if p < 1 else 0.0)


@piece
def lb_index(p, delta):
    return 1 - (1 - p) * math.exp(((p * math.log(p) if p > 0 else 0.0) - delta) / (1 - p))


@kernel
def kl_index(p, delta, best):
    q = p + math.sqrt(delta / 2)
    if q < best or (p < best and kl(p, best) > delta + 1e-12):
        return 0.0
    q, step = min(q, lb_index(p, delta)), 1.0
    while step > 1e-9 and q < 1:
        step = (kl(p, q) - delta) * q * (1 - q) / (q - p)
        q -= step
    return q


def index_loop(index):
    """Return the loop of ``index(mean, delta, best)``, which may stop once it is known to be below best."""

    @njit(error_model="numpy")  # Numba cannot cache a closure over a function.
    def loop(means, horizon, rng):
        n, top, regret, choice = len(means), means.max(), 0.0, 0
        counts, sums, order = np.zeros(n), np.zeros(n), rng.permutation(n)
        for t in range(horizon):
            if t < n:
                choice = order[t]
            else:
                best, n_tied, level, arm = -1.0, 0, math.log(t + 1), choice
                for _ in range(n):  # The last choice goes first, and sets a high bar.
                    p = sums[arm] / counts[arm]
                    value = index(p, level / counts[arm], best) if p < 1 else 1.0
                    best, choice, n_tied = offer(value, arm, best, choice, n_tied, rng)
                    arm = arm + 1 if arm + 1 < n else 0
            counts[choice] += 1
            sums[choice] += rng.random() < means[choice]
            regret += top - means[choice]
        return regret

    return loop


@kernel
def ucb1(means, horizon, rng):
    n, top, regret, order = len(means), means.max(), 0.0, rng.permutation(len(means))
    counts, sums, estimates, radii = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    for t in range(horizon):
        arm = order[t] if t < n else optimistic_arm(estimates, radii, math.sqrt(2 * math.log(t + 1)), rng)
        counts[arm] += 1
        sums[arm] += rng.random() < means[arm]
        estimates[arm], radii[arm] = sums[arm] / counts[arm], 1 / math.sqrt(counts[arm])
        regret += top - means[arm]
    return regret


@piece
def best_draw(wins, losses, rng):
    best, choice = -1.0, 0
    for arm in range(len(wins)):
        draw = rng.beta(wins[arm], losses[arm])
        if draw > best:
            best, choice = draw, arm
    return choice


@kernel
def thompson(means, horizon, rng):
    top, regret, wins, losses = means.max(), 0.0, np.ones(len(means)), np.ones(len(means))
    for _ in range(horizon):
        arm = best_draw(wins, losses, rng)
        won = rng.random() < means[arm]
        wins[arm] += won
        losses[arm] += not won
        regret += top - means[arm]
    return regret


@piece
def sink(keys, entries, length, place, key, entry):
    """Put an entry at or below ``place`` in a heap with the least key on top."""
    while 2 * place + 1 < length:
        child = 2 * place + 1
        if child + 1 < length and keys[child + 1] < keys[child]:
            child += 1
        if keys[child] >= key:
            break
        keys[place], entries[place], place = keys[child], entries[child], child
    keys[place], entries[place] = key, entry


@piece
def top_items(weights, keys, out):
    """The least of the heaviest items comes first."""
    for place in range(len(keys)):
        keys[place] = -np.inf
    for item in range(len(weights)):
        if weights[item] > keys[0]:
            sink(keys, out, len(keys), 0, weights[item], item)
    return len(keys)


@kernel
def hungarian(weights, work, out):
    """Shortest augmenting paths on a square. Column n stands for the row that is being matched."""
    profits, prices, slacks, owners, before, done = work
    n = len(out)
    for column in range(n + 1):
        profits[column], prices[column], owners[column] = 0.0, 0.0, -1
    for root in range(n):
        owners[n], current = root, n
        for column in range(n + 1):
            slacks[column], done[column] = np.inf, 0
        while owners[current] >= 0:
            done[current], row, least, following = 1, owners[current], np.inf, 0
            for column in range(n):
                if not done[column]:
                    slack = profits[row] + prices[column] - weights[row * n + column]
                    if slack < slacks[column]:
                        slacks[column], before[column] = slack, current
                    if slacks[column] < least:
                        least, following = slacks[column], column
            for column in range(n + 1):
                if done[column]:
                    profits[owners[column]] -= least
                    prices[column] += least
                else:
                    slacks[column] -= least
            current = following
        while current != n:
            owners[current], current = owners[before[current]], before[current]
    for column in range(n):
        out[column] = owners[column] * n + column
    return n


@piece
def new_tables(n):
    return np.zeros(n), np.zeros(n), np.zeros(n), np.full(n, UNSEEN)


@piece
def indexes(tables, t, top, values, rng):
    """Those that are clipped at ``top`` tie, so they get a little noise."""
    _, _, estimates, radii = tables
    growth = math.sqrt(1.5 * math.log(t) + 1e-9)
    for item in range(len(values)):
        index = estimates[item] + growth * radii[item]
        values[item] = index if index < top else top * (1 - 1e-12 * rng.random())


@piece
def record(tables, item, outcome):
    counts, sums, estimates, radii = tables
    counts[item] += 1
    sums[item] += outcome
    estimates[item], radii[item] = sums[item] / counts[item], 1 / math.sqrt(counts[item])


@piece
def beta_draws(tables, t, top, values, rng):
    counts, sums, _, _ = tables
    for item in range(len(values)):
        wins = rng.standard_gamma(1 + sums[item])
        values[item] = wins / (wins + rng.standard_gamma(1 + counts[item] - sums[item]))


@piece
def count(tables, item, outcome):
    tables[0][item] += 1
    tables[1][item] += outcome


@cache
def semi_bandit(fill, see, best):
    @njit(error_model="numpy")
    def loop(means, optimum, work, action, horizon, rng):
        tables, values, regret = new_tables(len(means)), np.zeros(len(means)), 0.0
        for t in range(1, horizon + 1):
            fill(tables, t, 1.0, values, rng)
            regret += optimum
            for place in range(best(values, work, action)):
                regret -= means[action[place]]
                see(tables, action[place], rng.random() < means[action[place]])
        return regret

    return loop


_ON_ARMS = {"ucb1": ucb1, "kl-ucb": index_loop(kl_index), "thompson": thompson}
_ON_SETS = {"cucb": (indexes, record), "cts": (beta_draws, count)}


def by_hand(name, env, horizon, seed):
    """Return the regret of a policy's loop, or None if none was written for it and this problem."""
    if type(env) not in (pa.Bandit, pa.SemiBandit) or env.structure.family != "bernoulli" or env.minimize:
        return None
    actions, means, rng, m = env.actions, np.array(env.means), np.random.default_rng(seed), env.actions.size
    if name in _ON_ARMS and env.structure.arms:
        return _ON_ARMS[name](means, horizon, rng)
    if isinstance(actions, pa.MSets) and actions.exact:
        best, work = top_items, np.zeros(m)
    elif (
        isinstance(actions, pa.Matchings)
        and actions.perfect
        and actions.edges is None
        and m * m == len(means)
    ):
        best, work = hungarian, (*np.zeros((3, m + 1)), *np.zeros((3, m + 1), np.int64))
    else:
        return None
    if name not in _ON_SETS:
        return None
    loop = semi_bandit(*_ON_SETS[name], best)
    return loop(means, means[env.best_action].sum(), work, np.zeros(m, np.int64), horizon, rng)
