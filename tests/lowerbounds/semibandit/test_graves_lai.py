"""The Graves-Lai bound against enumerated values, closed forms, and a check that shares no code with it."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.lowerbounds.batch import Batch
from polyarm.lowerbounds.semibandit import newton
from polyarm.lowerbounds.semibandit.bounds import Bounds
from polyarm.lowerbounds.semibandit.caratheodory import fewest
from polyarm.lowerbounds.semibandit.cone import circulations
from polyarm.lowerbounds.semibandit.gaps import Gaps, Optimum, Plays
from polyarm.lowerbounds.semibandit.newton import solve
from polyarm.lowerbounds.semibandit.separation import violated_rivals
from polyarm.lowerbounds.tracker import Tracker
from scipy.optimize import brentq
from scipy.special import rel_entr

CASES = {case["name"]: case for case in json.loads((Path(__file__).parent / "cases.json").read_text())}


def gaps_of(env):
    return Gaps(Optimum(env.structure, env.means))


def assert_solves(bound, case):
    assert bound.status == "optimal"
    assert bound.upper - bound.lower <= 1e-4 * bound.lower
    assert bound.lower <= case["upper"] * (1 + 1e-9)
    assert bound.upper >= case["lower"] * (1 - 1e-9)
    assert bound.verify()
    assert len(bound.allocation) <= bound.problem.actions.n_items


@pytest.mark.parametrize("method", ["auto", "socp"])
@pytest.mark.parametrize("name", CASES)
def test_enumerated_cases(name, method):
    assert_solves(pa.lower_bound(pa.load(CASES[name]["instance"]), method), CASES[name])


@pytest.mark.parametrize(
    "solver", ["native", "cvxpy:highs", "cvxpy:scip", "ortools:glop", "ortools:scip", "pulp:highs"]
)
@pytest.mark.parametrize("name", ["tiny-gap-0.001", "gaussian-ring-trees", "bernoulli-knapsack"])
def test_every_back_end(name, solver):
    assert_solves(pa.lower_bound(pa.load(CASES[name]["instance"]), "socp", solver), CASES[name])


@pytest.mark.parametrize("n", [2, 7, 18])
def test_diagonal_matching(n):
    env = pa.SemiBandit(pa.Matchings(n, n), pa.Gaussian((0.4 + 0.15 * np.eye(n)).ravel(), sd=0.5))
    bound = pa.lower_bound(env)
    assert bound.status == "optimal"
    assert bound.lower <= n * (n - 1) / 0.6 <= bound.upper


def least_evidence(env, counts, action, gap, explored):
    """Solve min Σ w kl subject to raising the action by its gap, by bisection on the multiplier."""
    items = [item for item in action if explored[item]]
    w = counts[items]
    if env.rewards.family == "gaussian":
        return gap**2 / (2 * env.rewards.sd[items] ** 2 / w).sum()
    p = 1 - env.means[items] if env.minimize else env.means[items]
    if (1 - p).sum() <= gap + 1e-12:
        return math.inf

    def raised(log_slope):
        r = np.exp(log_slope) / np.maximum(w, 1e-20)
        return np.array([max(np.roots([each, 1 - each, -mean]).real) for each, mean in zip(r, p)]).clip(p, 1)

    q = raised(brentq(lambda log_slope: (raised(log_slope) - p).sum() - gap, -20, 20)).clip(max=1 - 1e-16)
    return w @ (rel_entr(p, q) + rel_entr(1 - p, 1 - q))


def small_set(kind, rng):
    ring = [(i, i + 1) for i in range(4)]
    return [
        lambda: pa.Matchings(int(rng.integers(2, 4)), int(rng.integers(2, 5)), perfect=bool(rng.integers(2))),
        lambda: pa.Paths(ring + np.sort(rng.integers(5, size=(7, 2))).tolist(), 0, 4, directed=True),
        lambda: pa.Paths(ring + rng.integers(5, size=(5, 2)).tolist(), 0, 4),
        lambda: pa.Knapsack(rng.integers(1, 6, 6), 8),
        lambda: pa.Listed(7, [np.flatnonzero(rng.random(7) < 0.4) for _ in range(12)]),
        lambda: pa.MSets(6, 3, exact=bool(rng.integers(2))),
        lambda: pa.SpanningTrees(ring + rng.integers(5, size=(3, 2)).tolist()),
    ][kind]()


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.integers(0, 6), st.booleans(), st.booleans(), st.booleans(), st.integers(0, 10**6))
def test_both_ends_hold_on_every_action(kind, bernoulli, minimize, tied, seed):
    rng = np.random.default_rng(seed)
    actions = small_set(kind, rng)
    d = actions.n_items
    means = rng.integers(0, 6, d) / 5 if tied else rng.random(d)
    rewards = pa.Bernoulli(means) if bernoulli else pa.Gaussian(means - 0.4, 10 ** rng.uniform(-1, 1, d))
    env = pa.SemiBandit(actions, rewards, minimize, mean_range=(None, None))
    bound = pa.lower_bound(env)
    assert bound.status == "optimal"
    assert bound.verify()
    listed = list(actions)
    gaps = np.array([env.values[env.best_action].sum() - env.values[action].sum() for action in listed])
    explored, counts, cost = np.ones(d, bool), np.zeros(d), 0.0
    for action in (action for action, gap in zip(listed, gaps) if gap < 1e-12):
        explored[action] = False
    for items, rate in bound.allocation:
        assert items in actions
        counts[items] += rate
        cost += rate * (env.values[env.best_action].sum() - env.values[items].sum())
    assert cost == pytest.approx(bound.upper)
    for action, gap in zip(listed, gaps):
        assert bound.prices[action].sum() <= gap + 1e-12
        if gap > 1e-12 and explored[action].any():
            assert least_evidence(env, counts, action, gap, explored) >= 1 - 1e-6
    if actions.is_matroid:
        general = pa.lower_bound(env, "socp", "native")
        assert general.lower <= bound.value * (1 + 1e-9)
        assert general.upper >= bound.value * (1 - 1e-9)


@pytest.mark.parametrize("unit", [1e-30, 1e-6, 1e12])
def test_units_do_not_matter(unit):
    means = np.random.default_rng(0).random(25)
    plain, scaled = (
        pa.lower_bound(pa.SemiBandit(pa.Matchings(5, 5), pa.Gaussian(means * u, sd=0.5 * u)))
        for u in (1, unit)
    )
    assert scaled.status == "optimal"
    assert scaled.value / unit == pytest.approx(plain.value, rel=1e-4)


def test_a_huge_cost_elsewhere_does_not_hide_a_small_gap():
    env = pa.SemiBandit(pa.Matchings(1, 3), pa.Gaussian([1.0, 1.001, 1e12], sd=1), minimize=True)
    assert pa.lower_bound(env).value == pytest.approx(2000, rel=1e-4)


@pytest.mark.parametrize(
    ("rewards", "value"),
    [
        (pa.Bernoulli([0.0, 0.5]), 0.5 / math.log(2)),
        (pa.Bernoulli([0.3, 1.0]), 0.0),
        (pa.Gaussian([-200.0, -300.0], sd=100), 200.0),
        (pa.Bernoulli([0.5, 0.5 - 2**-30]), 2**29),
    ],
)
def test_plain_bandits(rewards, value):
    bound = pa.lower_bound(pa.Bandit(rewards))
    assert bound.lower == bound.upper == pytest.approx(value, rel=1e-8)


def test_parallel_edges_are_separate_items():
    paths = pa.Paths([(0, 1), (0, 1), (1, 2)], 0, 2, directed=True)
    trees = pa.SpanningTrees([(0, 1), (1, 0), (1, 2), (0, 2)])
    for actions, value in (paths, 5 / 3), (trees, 35 / 12):
        env = pa.SemiBandit(actions, pa.Gaussian([0.5, 0.2, 0.3, 0.7][: actions.n_items], 0.5), minimize=True)
        assert pa.lower_bound(env).value == pytest.approx(value, rel=1e-4)


def test_a_large_matroid_builds_its_actions_only_when_read():
    means = np.random.default_rng(0).random(5000)
    bound = pa.lower_bound(pa.SemiBandit(pa.MSets(5000, 1000), pa.Gaussian(means, sd=1)))
    order = np.argsort(-means)
    assert bound.value == pytest.approx((2 / (means[order[999]] - means[order[1000:]])).sum())
    assert bound.allocation[0][0] == sorted([*order[:999], order[1000]])
    assert bound.verify()
    assert "first 10 of 4000" in bound.report()


class OwnSet(pa.ActionSet):
    def __init__(self, actions, is_matroid=False):
        self.actions, self.n_items, self.is_matroid = list(actions), actions.n_items, is_matroid

    def best(self, weights, fixed):
        allowed = [
            x for x in self.actions if fixed[x].min(initial=0) >= 0 and fixed[x].sum() == (fixed > 0).sum()
        ]
        return max(allowed, key=lambda x: weights[x].sum(), default=None)


@pytest.mark.parametrize("name", ["bernoulli-matching-4x4", "gaussian-at-most-3-of-7-ties"])
def test_a_users_own_set(name):
    env = pa.load(CASES[name]["instance"])
    own = pa.SemiBandit(OwnSet(env.actions, env.actions.is_matroid), env.rewards)
    assert_solves(pa.lower_bound(own), CASES[name])


def test_a_false_claim_to_be_a_matroid_is_refused():
    env = pa.load(CASES["gaussian-matching-4x4"]["instance"])
    with pytest.raises(pa.InputError, match="is_matroid"):
        pa.lower_bound(pa.SemiBandit(OwnSet(env.actions, is_matroid=True), env.rewards))


def test_the_explanation_adds_up():
    bound = pa.lower_bound(pa.load(CASES["gaussian-matching-4x4"]["instance"]))
    env = bound.problem
    gaps = sorted(env.means[env.best_action].sum() - env.means[action].sum() for action in env.actions)
    assert bound.smallest_gap == pytest.approx(gaps[1])
    assert bound.prices @ bound.observations == pytest.approx(bound.value, rel=1e-3)
    assert sum(rival["regret"] for rival in bound.binding_rivals) == pytest.approx(bound.value, rel=1e-3)
    for rival in bound.binding_rivals:
        counts = bound.observations[rival["items"]]
        assert (0.5 / counts[counts > 0]).sum() == pytest.approx(rival["gap"] ** 2, rel=2e-3)


@pytest.mark.parametrize(("shape", "perfect"), [((5, 5), True), ((4, 6), True), ((4, 4), False)])
@pytest.mark.parametrize("seed", range(4))
def test_the_search_of_cycles_agrees_with_that_of_actions(shape, perfect, seed, monkeypatch):
    rng, actions = np.random.default_rng(seed), pa.Matchings(*shape, perfect)
    means = rng.integers(0, 11, actions.n_items) / 10 if seed % 2 else rng.random(actions.n_items)
    env = pa.SemiBandit(actions, pa.Bernoulli(means), minimize=perfect and seed > 1)
    with monkeypatch.context() as patch:
        patch.setattr("polyarm.lowerbounds.semibandit.cycles._FEW_ITEMS", 0)
        bound = pa.lower_bound(env)
        with pytest.raises(pa.CertificateError):
            replace(bound.certificate, rates=bound.certificate.rates * 0.999).check(env)
    assert bound.status == "optimal"
    assert bound.verify()


def test_an_unfinished_search_proves_no_upper_end(monkeypatch):
    monkeypatch.setattr("polyarm.lowerbounds.semibandit.generation._FIRST_PATIENCE", 1e-3)
    rng = np.random.default_rng(0)
    env = pa.SemiBandit(pa.Matchings(7, 7), pa.Bernoulli(rng.random(49)))
    first, last = pa.lower_bound(env, max_iterations=1), pa.lower_bound(env)
    assert first.upper > 1.9 * last.lower  # Only twice the plays could be proved.
    assert last.status == "optimal"
    assert last.verify()


def test_a_restart_from_earlier_lists_takes_fewer_rounds():
    rng = np.random.default_rng(1)
    actions, means, sd = pa.Knapsack(rng.integers(1, 20, 30), 60), rng.random(30), np.ones(30)

    def solve(means, start=None):
        bounds = Bounds(gaps_of(pa.SemiBandit(actions, pa.Gaussian(means, sd))), Tracker(1e-6))
        newton.improve(bounds, start)
        return bounds.tracker

    cold, warm = solve(means + 1e-4 * sd), solve(means + 1e-4 * sd, solve(means))
    assert warm.status == "optimal"
    assert warm.upper == pytest.approx(cold.upper, rel=2e-6)
    assert len(warm.history) <= len(cold.history)


def test_the_reduction_keeps_the_counts_at_no_greater_cost():
    env = pa.load(CASES["gaussian-matching-4x4"]["instance"])
    gaps = gaps_of(env)
    every = gaps.listed(Batch.of(env.actions))
    spread = Plays(every, np.random.default_rng(0).random(24)).take(every.gaps > 0)
    few = fewest(gaps, spread)
    assert len(few.rates) <= len(gaps)
    assert (gaps.counts(*few) >= gaps.counts(*spread) * (1 - 1e-12)).all()
    assert few.cost <= spread.cost * (1 + 1e-9)


def nearly_tied(gap):
    means = np.random.default_rng(0).uniform(0.1, 0.9, (9, 9)) + np.eye(9)
    means[0, 1], means[1, 0] = means[0, 0] - gap, means[1, 1]
    return pa.SemiBandit(pa.Matchings(9, 9), pa.Gaussian(means.ravel(), sd=0.5))


def test_the_huge_flow_of_a_near_tie_swallows_no_other_play():
    gaps = gaps_of(nearly_tied(1e-5))
    cone = circulations(gaps)
    rivals = gaps.witnesses
    flows = solve(gaps, rivals, cone, None, 1.0, 1e-9).amounts
    wanted = (cone.matrix @ flows)[: len(gaps)]
    flows[flows.argmax()] *= 1 + 1e-6
    assert gaps.counts(*cone.plays(flows)) == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("gap", [1e-5, 1e-8])
def test_near_ties_in_a_large_matching(gap):
    # The one swap needs 2·2σ²/gap² observations of its two items, and outweighs all other rivals.
    bound = pa.lower_bound(nearly_tied(gap))
    assert bound.status == "optimal"
    assert bound.value == pytest.approx(1 / gap, rel=2e-3)
    assert bound.verify()


@pytest.mark.parametrize("name", ["gaussian-matching-4x4", "bernoulli-matching-5x3", "bernoulli-ring-routes"])
def test_separation_finds_a_violation_exactly_when_there_is_one(name):
    env, rng = pa.load(CASES[name]["instance"]), np.random.default_rng(0)
    gaps, optimal = gaps_of(env), pa.lower_bound(env).observations
    every = gaps.listed(Batch.of(env.actions))
    every = every.take(every.gaps > 0)
    for _ in range(30):
        counts = (optimal[gaps.items] + 1e-3) * rng.uniform(1, 1.3, len(gaps))
        counts /= gaps.tangents(every, counts).evidence.min()
        assert len(violated_rivals(gaps, counts * (1 + 1e-7))[1]) == 0
        found, plays, _ = violated_rivals(gaps, counts * (1 - 1e-7))
        assert len(plays) > 0
        assert gaps.tangents(every, counts * (1 - 1e-7) + gaps.counts(found, plays)).evidence.min() >= 1
