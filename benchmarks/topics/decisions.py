"""ESCB and AESCB decisions beside the faster of two CVXPY models, on the states of real runs of both.

    python -m topics.decisions [WORD ...] [--seed N]

Words select the cases whose names hold one. Each policy has four rows a case:

- ``decision``: the public function on every state of the runs, and the solver on a sample of them.
- ``worst state``: the function's slowest state, and the solver on that same state.
- ``live round``: `select` in every round, from the first. The note gives the slowest.
- ``easy solver``: the first row again, beside the solver's time on random states with 5 to 300 draws an
  item. Those are several times easier for it than a run's states, in which many items were seen once.
"""

import argparse
import math
import secrets
import time
import warnings

import instances
import numpy as np
import polyarm as pa
from measure import Row, cpu_seconds, duration, peak_mb, report
from polyarm.core.seeding import noise_key

from topics.escb_baseline import LIMIT, ROUTES, Baseline

EXAMPLES = ["16-of-50", "paths-190", "trees-190", "matching-5x5", "matching-25x25"]
POLICIES = {"ESCB": pa.ESCB(), "AESCB": pa.AESCB()}
HORIZON, N_RUNS, N_SOLVED, N_RETIMED = 1000, 2, 6, 10
_ANY_MEANS = {"mean_range": [None, None]}  # The baseline solves the published index.


def cases(seed):
    """Yield each case's name, its problem, and the speed-up that is wanted."""
    rng = np.random.default_rng(seed)
    for name in EXAMPLES:
        env, target = pa.load(name), 200
        means = rng.uniform(0.1, 0.9, env.actions.n_items)
        yield name, env, target
        yield f"{name}, random means", pa.SemiBandit(env.actions, pa.Bernoulli(means)), target
        yield f"{name}, Gaussian", pa.SemiBandit(env.actions, pa.Gaussian(means, sd=0.5)), target
    for kind in ("backbone-trees", "backbone-routes"):
        yield f"{kind}, germany50", pa.load(instances.draw(kind, "usual", seed) | _ANY_MEANS), 200


def play(env, policy, seed, run):
    """Return the means, variances and δ of each round with no unseen item, and the time of every round."""
    learner, world = policy.start(env.structure, seed=seed, run=run), env.world(noise_key(seed, run), HORIZON)
    counts, means, sd = learner.state.statistics.counts, learner.state.statistics.means, env.rewards.sd
    states, times = [], []
    learner.select()
    for t in range(1, HORIZON + 1):
        if counts[env.actions.usable].all():
            variances = 2 * sd**2 * math.log(t) / np.maximum(counts, 1)
            states.append(
                (-means if env.minimize else means.copy(), variances, 2 * sd.max() / math.log(math.e + t))
            )
        action, seconds = timed(learner.select)
        times.append(seconds)
        learner.update(action, world.step(t, action))
    return states, times


def easy_states(env, seed):
    rng, d = np.random.default_rng(seed), env.actions.n_items
    for counts in rng.integers(5, 301, (N_SOLVED, d)):
        means = rng.binomial(counts, env.means) / counts
        yield means, math.log(HORIZON) / (2 * counts)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def solver_seconds(baseline, actions, states, earlier):
    """Return each route's mean time, after checking its answers. It starts from an earlier state's bonus."""
    times = {route: [] for route in ROUTES}
    for state, before in zip(states, earlier):
        exact = pa.oracles.escb(actions, *state[:2]).value
        guess = math.sqrt(before[1][pa.oracles.escb(actions, *before[:2]).items].sum())
        for route in ROUTES:
            start = time.monotonic()
            value, seconds = timed(getattr(baseline, route), *state[:2], guess)
            assert value <= exact + 1e-9
            assert value >= exact - 1e-4 or time.monotonic() - start >= LIMIT
            times[route].append(seconds)
    route = min(ROUTES, key=lambda route: sum(times[route]))
    return np.mean(times[route]), route


def case_rows(name, env, target, seed):
    actions = env.actions
    peak_mb(reset=True)
    runs = {
        label: [play(env, policy, seed, run) for run in range(N_RUNS)] for label, policy in POLICIES.items()
    }
    states = [state for each in runs.values() for found, _ in each for state in found]
    functions = {
        "ESCB": lambda k: pa.oracles.escb(actions, *states[k][:2]).value,
        "AESCB": lambda k: pa.oracles.aescb(actions, *states[k]).value,
    }
    values, times = {}, {}
    for label, decide in functions.items():
        for k in range(len(states)):  # Some code is loaded only by the first state that needs it.
            decide(k)
        values[label], times[label] = np.transpose([timed(decide, k) for k in range(len(states))])
    memory, shortfalls = peak_mb(), (values["ESCB"] - values["AESCB"]) / [state[2] for state in states]
    notes = {"AESCB": f"equal {np.mean(shortfalls < 1e-9):.0%}, mean shortfall {shortfalls.mean():.4f} δ"}

    baseline = Baseline(actions)

    def solved(picks):
        return solver_seconds(baseline, actions, [states[k] for k in picks], [states[k - 1] for k in picks])

    solved([len(states) - 1])  # CVXPY compiles a model at its first solve.
    usual = solved(np.random.default_rng(seed).choice(len(states), N_SOLVED, replace=False))
    easy = list(easy_states(env, seed)) if name in EXAMPLES else []
    on_easy = easy and solver_seconds(baseline, actions, easy, easy[-1:] + easy)
    for label, decide in functions.items():
        mean, live = times[label].mean(), np.concatenate([each for _, each in runs[label]])
        yield Row(f"{label} decision", name, mean, *usual, target, None, memory, notes.get(label, ""))
        slow = {k: cpu_seconds(lambda k=k, f=decide: f(k)) for k in np.argsort(times[label])[-N_RETIMED:]}
        worst = max(slow, key=slow.get)
        yield Row(f"{label} worst state", name, slow[worst], *solved([worst]), 1)
        yield Row(
            f"{label} live round", name, live.mean(), *usual, target, note=f"worst {duration(live.max())}"
        )
        if easy:
            yield Row(f"{label} easy solver", name, mean, *on_easy, target)


def rows(words=(), seed=None):
    seed = secrets.randbelow(10**6) if seed is None else seed
    print(f"decisions: --seed {seed}\n", flush=True)
    warnings.filterwarnings("ignore", "Solution may be inaccurate")
    for name, env, target in cases(seed):
        if not words or any(word in name for word in words):
            yield from case_rows(name, env, target, seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int)
    report(rows(**vars(parser.parse_args())))
