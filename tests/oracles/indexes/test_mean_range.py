import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from small_sets import NAMES, small_set


def limited_indexes(matrix, means, variances, high):
    """Each action's index, by bisection on the ν of δ = min(room, ν s)."""
    rooms, low, top = high - means, np.full((len(matrix), 1), -80.0), np.full((len(matrix), 1), 80.0)
    for _ in range(70):
        middle = (low + top) / 2
        rises = matrix * np.minimum(rooms, np.exp(middle) * variances)
        fits = (rises**2 / np.where(variances > 0, variances, 1)).sum(axis=1, keepdims=True) <= 1
        low, top = np.where(fits, middle, low), np.where(fits, top, middle)
    return matrix @ means + rises.sum(axis=1)


def statistics(rng, d, high):
    """Means up to the limit and at it, with ties, and with variances of 0 and of all sizes."""
    if rng.random() < 0.4:
        return high - rng.integers(0, 4, d), rng.integers(0, 4, d) ** 2.0
    rooms = rng.uniform(1, 3, d) * (rng.random(d) < 0.85)
    return high - rooms, rng.uniform(0.1, 1.3, d) ** 4 * (rng.random(d) < 0.8) * rng.choice([1, 10])


@pytest.mark.parametrize("name", NAMES)
def test_the_limited_index_equals_enumeration(name):
    (actions, matrix), rng = small_set(name), np.random.default_rng(0)
    for high in [0.0, 2.0] * (10 if name == "own" else 60):
        means, variances = statistics(rng, actions.n_items, high)
        answer = pa.oracles.escb(actions, means, variances, "native", mean_range=(None, high))
        indexes = limited_indexes(matrix, means, variances, high)
        own = indexes[(matrix == np.isin(range(actions.n_items), answer.items)).all(axis=1)].item()
        assert [answer.value, answer.upper, own] == pytest.approx([indexes.max()] * 3, abs=1e-9)


@pytest.mark.parametrize("solver", ["cvxpy:scip", "highspy:highs"])
@pytest.mark.parametrize("name", ["exactly", "routes"])
def test_solvers_take_the_limited_index(name, solver):
    (actions, matrix), rng = small_set(name), np.random.default_rng(1)
    for _ in range(6):
        means, variances = statistics(rng, actions.n_items, 0.0)
        answer = pa.oracles.escb(actions, means, variances, solver, mean_range=(None, 0))
        assert answer.value == pytest.approx(limited_indexes(matrix, means, variances, 0).max(), abs=1e-6)


def test_the_best_route_need_not_be_on_the_hull():
    paths = pa.Paths([(0, 1), (0, 1), (0, 1)], 0, 1)
    answer = pa.oracles.escb(paths, [-10, -11, -14], [0, 1.21, 16], mean_range=(None, 0))
    assert (answer.items.tolist(), answer.value) == ([1], pytest.approx(-9.9))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.integers(0, 2**32), st.booleans())
def test_routes_with_cycles_equal_enumeration(seed, directed):
    rng = np.random.default_rng(seed)
    chain = [(node, node + 1) for node in rng.integers(0, 5, 12).tolist()]
    edges = chain + [tuple(pair) for pair in rng.integers(0, 6, (7, 2)).tolist()]
    graph = (nx.MultiDiGraph if directed else nx.MultiGraph)(
        [(u, v, k, {}) for k, (u, v) in enumerate(edges)]
    )
    assume(0 in graph and 5 in graph and nx.has_path(graph, 0, 5))
    routes = [[k for *_, k in path] for path in nx.all_simple_edge_paths(graph, 0, 5)]
    matrix, paths = np.array([np.isin(range(19), route) for route in routes]), pa.Paths(edges, 0, 5, directed)
    for _ in range(4):
        means, variances = statistics(rng, 19, 0.0)
        # Deviations that rise with the cost leave a duality gap.
        variances = means**4 / 9 * rng.uniform(0.8, 1.2, 19) if rng.random() < 0.5 else variances
        answer = pa.oracles.escb(paths, means, variances, mean_range=(None, 0))
        indexes = limited_indexes(matrix, means, variances, 0.0)
        own = indexes[routes.index(answer.items.tolist())]
        assert [answer.value, answer.upper, own] == pytest.approx([indexes.max()] * 3, abs=1e-9)


@pytest.mark.parametrize(("mean_range", "chosen"), [(None, [0]), ((0, 0.3), [1, 2])])
def test_escb_kl_stays_in_the_range(mean_range, chosen):
    structure = pa.SemiBanditStructure(pa.Listed(3, [[0], [1, 2]]), family="bernoulli", mean_range=mean_range)
    learner = pa.ESCBKL().start(structure)
    learner.update([0], pa.Feedback([0], [1]))
    for k in range(80):
        learner.update([1, 2], pa.Feedback([1, 2], [k % 4 == 0] * 2))
    assert learner.select().tolist() == chosen
