"""Every oracle of the sets that have a diagram, against plain enumeration."""

import pickle
from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from polyarm.core.compile.link import link_function, link_method
from polyarm.core.errors import InputError
from polyarm.oracles.backends import open_model
from polyarm.oracles.sets.knapsack import Knapsack
from polyarm.oracles.sets.listed import Listed
from polyarm.oracles.sets.msets import MSets
from polyarm.oracles.sets.operations import (
    ARGMAX_EXAMPLE,
    FLIPS_EXAMPLE,
    FRONTIER_EXAMPLE,
    Flips,
    Frontier,
    Oracle,
)
from polyarm.oracles.sets.routes.paths import Paths

seeds = st.integers(0, 2**32)


def subsets(d):
    return [each for k in range(d + 1) for each in combinations(range(d), k)]


@st.composite
def m_sets(draw):
    d, m, exact = draw(st.integers(1, 8)), draw(st.integers(1, 9)), draw(st.booleans())
    assume(m <= d or not exact)
    return MSets(d, m, exact), [x for x in subsets(d) if len(x) == m or (len(x) < m and not exact)]


@st.composite
def knapsacks(draw):
    tenths, room = draw(st.lists(st.integers(0, 12), min_size=1, max_size=9)), draw(st.integers(0, 30))
    unit = draw(st.sampled_from([1, 10, 7e9]))
    assume(min(tenths) <= room)
    actions = [x for x in subsets(len(tenths)) if sum(tenths[i] for i in x) <= room]
    return Knapsack(np.array(tenths) / unit, room / unit), actions


@st.composite
def lists(draw):
    actions = draw(st.lists(st.lists(st.integers(0, 6), unique=True), min_size=1, max_size=12))
    assume(any(actions))
    return Listed(7, actions), list({tuple(sorted(x)) for x in actions})


@st.composite
def paths(draw):
    rng, kind = np.random.default_rng(draw(seeds)), draw(st.sampled_from(["undirected", "directed", "dag"]))
    n = int(rng.integers(2, 10))
    edges = rng.integers(0, n, (int(rng.integers(1, (2 if kind == "undirected" else 3) * n + 1)), 2))
    edges = (np.sort(edges) if kind == "dag" else edges).tolist()
    graph = nx.MultiGraph() if kind == "undirected" else nx.MultiDiGraph()
    graph.add_edges_from((u, v, key) for key, (u, v) in enumerate(edges))
    assume(0 in graph and n - 1 in graph)
    actions = [tuple(sorted(key for *_, key in x)) for x in nx.all_simple_edge_paths(graph, 0, n - 1)]
    if not actions:
        with pytest.raises(InputError, match="no path leads"):
            Paths(edges, 0, n - 1, kind != "undirected")
    assume(actions)
    return Paths(edges, 0, n - 1, kind != "undirected"), actions


every_kind = pytest.mark.parametrize(
    "kind", [m_sets, knapsacks, lists, paths], ids=lambda kind: kind.__name__
)


def kernels(actions):
    """The set's own kernel, and each of those behind it."""
    found = [actions.kernel(), actions.diagram.kernel]
    if isinstance(actions, Knapsack) or actions.needs_costs:
        unused = link_function(lambda *_: pytest.fail("a small search gave up"), ARGMAX_EXAMPLE)
        found.append(actions.search(patient=True, fallback=unused))
    return found


def questions(d, seed):
    rng = np.random.default_rng(seed)
    for turn in range(12):
        weights = rng.integers(-4, [1, 2, 5][turn % 3], d) * 1.0
        share = [0, 0, 0.1, 0.25][turn % 4]
        fixed = rng.choice(np.array([0, 1, -1], np.int8), d, p=[1 - 2 * share, share, share])
        fixed[rng.integers(d)] = turn % 4 > 0
        yield weights, fixed


def respects(action, fixed):
    return set(np.flatnonzero(fixed == 1)) <= set(action) and (fixed[list(action)] >= 0).all()


@every_kind
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.data(), seeds)
def test_argmax_and_flip_costs(kind, data, seed):
    actions, expected = data.draw(kind())
    d, out, all_kernels = actions.n_items, np.empty(actions.size, np.int64), kernels(actions)
    oracles = [Oracle(link_method(each, "argmax", ARGMAX_EXAMPLE), d, len(out)) for each in all_kernels]
    flippers = [each for each in all_kernels if hasattr(each, "flip_costs")]
    flips = [Flips(link_method(each, "flip_costs", FLIPS_EXAMPLE)) for each in flippers]
    for weights, fixed in questions(d, seed):
        values = {x: weights[list(x)].sum() for x in expected if respects(x, fixed)}
        for oracle in oracles:
            length = oracle.argmax(weights, fixed, out)
            assert (length == -1) == (not values)
            assert not values or values[tuple(sorted(out[:length]))] == max(values.values())
        if not values:
            continue
        best, costs, free = out[:length].copy(), np.empty(d), np.flatnonzero(fixed == 0)
        rivals = [[value for x, value in values.items() if (i in x) != (i in best)] for i in free]
        losses = np.array([max(values.values()) - max(each, default=-np.inf) for each in rivals])
        for each in flips:
            exact = each.flip_costs(weights, fixed, best, costs)
            assert (costs[free] == losses).all() if exact else (costs[free] <= losses).all()


@every_kind
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.data(), seeds)
def test_frontier_lists_each_undominated_point_once(kind, data, seed):
    actions, expected = data.draw(kind())
    rng, d, slope = np.random.default_rng(seed), actions.n_items, Fraction(3, 4)
    owners = [each for each in kernels(actions) if hasattr(each, "frontier")]
    frontiers = [actions.frontier] + [Frontier(link_method(x, "frontier", FRONTIER_EXAMPLE)) for x in owners]
    for slack, shift in [(-1, 0), (0, 1), (2, -6), (5, -3), (4, 1), (np.inf, -2)]:
        # Tenths have inexact sums, whose ties must still be seen.
        first, second = rng.integers(0, 5, d) + shift, rng.integers(0, 5, d)
        first[:] = first if shift <= 0 else 5 - second
        point = {x: (int(first[list(x)].sum()), int(second[list(x)].sum())) for x in expected}
        floor = max(a + slope * b for a, b in point.values()) - slack
        above = {(a, b) for a, b in point.values() if a + slope * b >= floor}
        wanted = sorted(p for p in above if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in above))
        line = first / 10, second / 10, float(slope), float(floor) / 10
        for each in frontiers:
            out = np.empty(
                (each.frontier(*line, np.empty((0, actions.size + 1), np.int64)), actions.size + 1), int
            )
            each.frontier(*line, out)
            found = sorted(point[tuple(sorted(row[1 : row[0] + 1]))] for row in out)
            assert {(a, b) for a, b in wanted if a + slope * b > floor} <= set(found) <= above
            # Where terms cancel, a tie with another action or with the floor may go unseen.
            assert found == wanted or first.min() < 0 < first.max()


@every_kind
@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.data())
def test_members_size_and_usable_items(kind, data):
    actions, expected = data.draw(kind())
    assert np.flatnonzero(actions.usable).tolist() == sorted({item for x in expected for item in x})
    assert actions.diagram.size == max(map(len, expected)) <= actions.size
    assert actions.needs_costs or actions.size == actions.diagram.size
    assert expected[0] in actions
    assert sorted(tuple(sorted(each)) for each in pickle.loads(pickle.dumps(actions))) == sorted(expected)


@every_kind
@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.data(), seeds)
def test_model(kind, data, seed):
    actions, expected = data.draw(kind())
    d, model = actions.n_items, actions.model()
    session = open_model(model)
    for weights, fixed in list(questions(d, seed))[::2]:
        lower, upper, costs = model.lower.copy(), model.upper.copy(), np.zeros(len(model.lower))
        lower[:d], upper[:d], costs[:d] = fixed == 1, upper[:d] * (fixed >= 0), weights
        session.set_bounds(lower, upper)
        best = max((weights[list(x)].sum() for x in expected if respects(x, fixed)), default=-np.inf)
        assert session.maximize(costs).value == pytest.approx(best, abs=1e-6)
