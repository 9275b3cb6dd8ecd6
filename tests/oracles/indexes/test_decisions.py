import itertools
import math

import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.core.clock import TimeUp
from polyarm.oracles.indexes.deciders import aescb_decider, escb_decider
from scipy.optimize import minimize_scalar
from scipy.special import rel_entr
from small_sets import NAMES, small_set


def states(d, count, seed=0):
    """Statistics of four kinds: generic, full of identical items, of mixed sign, and wildly uneven."""
    rng = np.random.default_rng(seed)
    for k in range(count):
        counts = rng.integers(1, 3 if k % 4 == 1 else 200, d)
        means = rng.binomial(counts, 0.5) / counts
        variances = 3 / counts
        if k % 4 == 2:
            means = rng.normal(size=d)
        if k % 4 == 3:
            variances = 10 ** rng.uniform(-5, 1, d) * (rng.random(d) < 0.7)
            means -= rng.uniform(0, 2.5) * np.sqrt(variances)
        yield means, variances


def is_action(matrix, items):
    return len(set(items)) == len(items) and (matrix == np.isin(range(matrix.shape[1]), items)).all(1).any()


def index(items, means, variances, factor=1):
    return means[items].sum() + factor * math.sqrt(variances[items].sum())


@pytest.mark.parametrize("name", NAMES)
def test_escb_equals_enumeration(name):
    actions, matrix = small_set(name)
    for means, variances in states(actions.n_items, 40 if name == "own" else 600):
        answer = pa.oracles.escb(actions, means, variances, solver="native")
        best = (matrix @ means + np.sqrt(matrix @ variances)).max()
        assert is_action(matrix, answer.items)
        found = [answer.value, answer.upper, index(answer.items, means, variances)]
        assert np.allclose(found, best, rtol=0, atol=1e-11)
        assert answer.status == "optimal"


@pytest.mark.parametrize("name", NAMES)
def test_aescb_keeps_its_guarantee_and_is_close(name):
    actions, matrix = small_set(name)
    delta, epsilon, shortfalls = 0.14, aescb_decider(actions).epsilon, []
    for means, variances in states(actions.n_items, 40 if name == "own" else 600, seed=1):
        answer = pa.oracles.aescb(actions, means, variances, delta=delta)
        best = (matrix @ means + np.sqrt(matrix @ variances)).max()
        assert is_action(matrix, answer.items)
        assert answer.value == pytest.approx(index(answer.items, means, variances))
        assert (
            best - 1e-11 <= answer.upper <= delta + index(answer.items, means, variances, 1 / epsilon) + 1e-11
        )
        shortfalls.append((best - answer.value) / delta)
    assert np.mean(np.array(shortfalls) < 1e-9) > 0.8
    assert np.mean(shortfalls) < 0.03


def test_guessing_proves_the_guarantee_where_the_sweep_cannot():
    # The hull's edge from the safe edge to the wild one peaks at 1/4, far above every action.
    actions = pa.SpanningTrees([(0, 1)] * 3)
    answer = pa.oracles.aescb(actions, [0, -2.5, -0.07], [0, 1, 0.01], delta=0.001)
    assert answer.items.tolist() == [2]
    answer = pa.oracles.aescb(actions, [0, -2.5, -0.5], [0, 1, 0.01], delta=0.001)
    assert answer.items.tolist() == [0]
    assert answer.upper <= 0.001


@pytest.mark.parametrize("n", [6, 8])
def test_many_identical_edges(n):
    """Classes of identical items, against the counts that the spanning trees of K6 attain, or the model."""
    edges = list(itertools.combinations(range(n), 2))
    actions, rng = pa.SpanningTrees(edges), np.random.default_rng(n)
    trees = np.array(list(actions)) if n == 6 else None
    for _ in range(400 if n == 6 else 5):
        kinds = rng.integers(0, 3, len(edges))
        variances = np.array([0.1, 1.0, rng.random()])[kinds]
        means = np.array([1.0, 1 - rng.uniform(0.15, 0.4), rng.uniform(0.6, 1)])[kinds]
        if n == 6:
            best = (means[trees].sum(1) + np.sqrt(variances[trees].sum(1))).max()
        else:
            best = pa.oracles.escb(actions, means, variances, solver="cvxpy:scip").value
        assert pa.oracles.escb(actions, means, variances, solver="native").value == pytest.approx(
            best, abs=1e-9
        )


def test_two_classes_on_a_large_graph_take_few_oracle_calls():
    actions = pa.SpanningTrees(list(itertools.combinations(range(30), 2)))
    wide = np.arange(actions.n_items) % 2 == 0
    decider = escb_decider(actions, "native")
    answer = decider.solve(np.where(wide, 0.883, 1.0), np.where(wide, 1.0, 0.1), 0.0)
    best = max(29 - 0.117 * k + math.sqrt(2.9 + 0.9 * k) for k in range(30))
    assert answer.value == pytest.approx(best, abs=1e-11)
    assert decider.work.calls[0] < 2000


def kl_index(means, counts, level):
    def dual(log_multiplier):
        multiplier, q = math.exp(log_multiplier), means[:, None] + (1 - means[:, None]) * GRID
        divergence = rel_entr(means[:, None], q) + rel_entr(1 - means[:, None], 1 - q)
        return multiplier * level + (q - multiplier * counts[:, None] * divergence).max(axis=1).sum()

    return minimize_scalar(dual, bounds=(-25, 3), method="bounded").fun


GRID = np.append(np.linspace(0, 0.999, 3000), 1 - np.geomspace(1e-3, 1e-12, 100))


@pytest.mark.parametrize("name", ["exactly", "routes", "ring-trees", "matchings"])
@pytest.mark.parametrize("minimize", [False, True])
def test_escb_kl_equals_enumeration(name, minimize):
    actions, matrix = small_set(name)
    rng = np.random.default_rng(3)
    singles = [pa.Listed(actions.n_items, [np.flatnonzero(row)]) for row in matrix]
    for k in range(12):
        counts = rng.integers(1, 4 if k % 2 else 60, actions.n_items)
        means = rng.binomial(counts, rng.random(actions.n_items)) / counts
        answer = pa.oracles.escb_kl(actions, means, counts, 4.0, minimize=minimize)
        each = [pa.oracles.escb_kl(one, means, counts, 4.0, minimize=minimize).value for one in singles]
        assert answer.value == pytest.approx(max(each), abs=1e-10)
        rates = (1 - means if minimize else means)[answer.items]
        by_grid = kl_index(rates, counts[answer.items], 4.0) - minimize * len(rates)
        assert answer.value == pytest.approx(by_grid, abs=1e-4)


@pytest.mark.parametrize(("mean", "expected"), [(0.5, 0.887909), (0.0, 0.3690427), (1.0, 1.0)])
def test_kl_index_of_one_item(mean, expected):
    answer = pa.oracles.escb_kl(pa.MSets(1, 1), [mean], [10], math.log(100))
    assert answer.value == pytest.approx(expected, abs=1e-6)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(NAMES[:-1]), st.integers(0, 999), st.sampled_from([1e-9, 1e-3, 1e4, 1e12]))
def test_units_do_not_matter(name, seed, unit):
    actions, _ = small_set(name)
    for means, variances in states(actions.n_items, 4, seed):
        for decide in (
            lambda m, v, _: pa.oracles.escb(actions, m, v),
            lambda m, v, delta: pa.oracles.aescb(actions, m, v, delta),
        ):
            plain, scaled = (
                decide(means, variances, 0.1),
                decide(means * unit, variances * unit**2, 0.1 * unit),
            )
            assert scaled.value / unit == pytest.approx(plain.value, abs=1e-9)


@pytest.mark.parametrize("solver", ["cvxpy:scip", "cvxpy:highs", "ortools:scip", "pulp:highs"])
def test_models_agree_through_the_public_functions(solver):
    actions, matrix = small_set("matchings")
    for means, variances in states(actions.n_items, 3):
        best = (matrix @ means + np.sqrt(matrix @ variances)).max()
        exact = pa.oracles.escb(actions, means, variances, solver=solver)
        near = pa.oracles.aescb(actions, means, variances, 0.1, solver=solver)
        assert exact.value == pytest.approx(best, abs=1e-7)
        assert best - 1e-7 <= near.upper <= near.value + 0.1


def test_a_search_that_is_cut_short_says_so():
    actions, rng = pa.Matchings(40, 40), np.random.default_rng(0)
    variances = rng.uniform(0, 1, 1600)
    means = -variances / (2 * math.sqrt(20)) + 1e-7 * rng.random(1600)  # All matchings lie near one line.
    answer = pa.oracles.escb(actions, means, variances, solver="native", time_limit=0)
    assert answer.status == "time-limit"
    assert answer.items in actions
    assert answer.value < answer.upper
    assert answer.upper == pytest.approx(math.sqrt(20) / 2, abs=0.05)


@pytest.mark.parametrize(
    ("means", "variances", "message"),
    [
        ([1, 2], [1, 1, 1], "2 means for 3 items"),
        (np.array([1, np.nan, 0]), [1, 1, 1], "item 1 has nan"),
        ([1, 2, 3], np.array([1, 1, -1.0]), "item 2 has -1"),
    ],
)
def test_bad_statistics(means, variances, message):
    for decide in (pa.oracles.escb, pa.oracles.aescb):
        with pytest.raises(pa.InputError, match=message):
            decide(pa.MSets(3, 2), means, variances)


def test_aescb_that_is_cut_short_returns_an_action_and_a_bound():
    class Slow(pa.ActionSet):
        n_items, size, calls = 3, 1, 0

        def best(self, weights, fixed):
            self.calls += 1
            if self.calls > 1:
                raise TimeUp
            return [int(weights.argmax())]

    answer = pa.oracles.aescb(Slow(), [0, -2.5, -0.07], [0, 1, 0.01], delta=0.001)
    assert answer.status == "time-limit"
    assert answer.value <= 0.03 + 1e-12 < answer.upper < math.inf
