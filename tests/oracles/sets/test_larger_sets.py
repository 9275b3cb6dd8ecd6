"""Sets too large to enumerate: independent methods must agree."""

import gc
import json
import weakref

import networkx as nx
import numpy as np
import pytest
from polyarm.core.clock import TimeUp, time_limit
from polyarm.core.compile.link import link_function, link_method
from polyarm.core.errors import InputError
from polyarm.oracles.backends import open_model
from polyarm.oracles.sets.knapsack import Knapsack
from polyarm.oracles.sets.msets import MSets
from polyarm.oracles.sets.operations import ARGMAX_EXAMPLE, FRONTIER_EXAMPLE, Frontier, Oracle
from polyarm.oracles.sets.routes import path_oracle
from polyarm.oracles.sets.routes.paths import Paths


def grid(n, directed=False):
    graph = nx.grid_2d_graph(n, n)
    return Paths(graph.to_directed() if directed else graph, (0, 0), (n - 1, n - 1))


def long_search(actions):
    unused = link_function(lambda *_: pytest.fail("the search gave up"), ARGMAX_EXAMPLE)
    return actions.search(patient=True, fallback=unused)


def best_value(kernel, actions, weights, fixed):
    out = np.empty(actions.size, np.int64)
    oracle = Oracle(link_method(kernel, "argmax", ARGMAX_EXAMPLE), actions.n_items, actions.size)
    length = oracle.argmax(weights, fixed, out)
    assert length < 0 or out[:length] in actions
    return weights[out[:length]].sum() if length >= 0 else -np.inf


def solved_value(actions, weights):
    model = actions.model()
    return open_model(model).maximize(np.pad(weights, (0, len(model.lower) - len(weights)))).value


def points(frontier, actions, first, second, slope, floor):
    out = np.empty((2000, actions.size + 1), np.int64)
    rows = [row[1 : row[0] + 1] for row in out[: frontier.frontier(first, second, slope, floor, out)]]
    return sorted((round(first[x].sum(), 9), round(second[x].sum(), 9)) for x in rows)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("n", "count"), [(4, 184), (6, 1_262_816), (7, 575_780_564)])
def test_the_diagram_of_a_grid_counts_its_self_avoiding_walks(n, count, directed):
    diagram = grid(n, directed).diagram
    counts = [1] + [0] * (diagram.n_nodes - 1)
    for tail, head in zip(diagram.tails.tolist(), diagram.heads.tolist()):
        counts[head] += counts[tail]
    assert counts[-1] == count  # OEIS A007764


@pytest.mark.parametrize("directed", [False, True])
def test_searches_and_diagram_agree_on_a_grid(directed):
    paths, rng = grid(5, directed), np.random.default_rng(0)
    d, search = paths.n_items, long_search(paths)
    frontier = Frontier(link_method(search, "frontier", FRONTIER_EXAMPLE))
    exact = Frontier(link_method(paths.diagram.kernel, "frontier", FRONTIER_EXAMPLE))
    for turn in range(60):
        weights, fixed = rng.integers(-9, [1, 2, 4][turn % 3], d) * 1.0, np.zeros(d, np.int8)
        fixed[rng.choice(d, 3)] = -1
        fixed[rng.choice(d, [0, 1, 1, 2][turn % 4])] = 1
        wanted = best_value(paths.diagram.kernel, paths, weights, fixed)
        assert best_value(search, paths, weights, fixed) == wanted
        assert best_value(paths._kernel, paths, weights, fixed) == wanted
        second = rng.integers(0, 4, d) / 3
        line = weights - second, second, 1.0, weights[paths.argmax(weights)].sum() - 4.5
        assert points(frontier, paths, *line) == points(exact, paths, *line)
        assert points(paths.frontier, paths, *line) == points(exact, paths, *line)


def test_a_wide_grid_with_some_rewards_agrees_with_the_integer_model():
    paths = grid(16)
    weights = 0.1 - np.random.default_rng(0).random(paths.n_items)
    assert paths.diagram is None
    assert weights[paths.argmax(weights)].sum() == pytest.approx(solved_value(paths, weights))


def test_a_search_that_gives_up_hands_over_to_the_solver_or_refuses(monkeypatch):
    weights = 0.2 - np.random.default_rng(0).random(60)
    wanted = grid(6).argmax(weights).tolist()
    for limit in ("_SHORT_WORK_PER_EDGE", "_LONG_ARGMAX_WORK", "_LONG_FRONTIER_WORK"):
        monkeypatch.setattr(path_oracle, limit, 0)
    monkeypatch.setattr(Paths, "build_diagram", lambda _: None)
    paths = grid(6)
    assert paths.argmax(weights).tolist() == wanted
    with pytest.raises(InputError, match="fit in memory"):
        points(paths.frontier, paths, weights, np.zeros(60), 1.0, -np.inf)


def test_planarity_finds_the_arcs_that_run_backwards_along_the_rim():
    small, wide = grid(5, directed=True), grid(12, directed=True)
    crossed = [small.rules_out(fixed) for fixed in np.eye(small.n_items, dtype=np.int8)]
    assert (small._kept & ~np.array(crossed)).tolist() == small.usable.tolist()
    assert wide.diagram is None
    assert np.count_nonzero(~wide.usable) == 4 * 11


def test_many_forced_edges_are_all_kept():
    paths = grid(20)
    weights = -np.random.default_rng(0).random(paths.n_items)
    best = paths.argmax(weights)
    assert paths.argmax(weights, include=best[:35]).tolist() == best.tolist()
    assert best[1:] not in paths


def test_tied_routes_merge_into_one_point():
    paths = grid(20)
    ones = np.ones(paths.n_items)
    assert points(paths.frontier, paths, -ones, ones / 10, 1.0, -0.9 * 38) == [(-38, 3.8)]


def test_a_time_limit_stops_a_long_search():
    paths = grid(20)
    second = np.random.default_rng(0).random(paths.n_items)
    with time_limit(0), pytest.raises(TimeUp):
        points(paths.frontier, paths, -1 - second, second, 1.0, -60.0)


def test_a_rewarding_dead_end_costs_nothing():
    graph = nx.complete_graph(60)
    nx.add_path(graph, ["from", 0, "to"])
    paths = Paths(graph, "from", "to")
    assert paths.route(paths.argmax(np.ones(paths.n_items))) == ["from", 0, "to"]
    assert (paths.size, paths.usable.sum()) == (2, 2)


def test_routes_across_germany(data):
    graph = nx.node_link_graph(json.loads((data / "germany50.json").read_text()), edges="edges")
    graph = nx.relabel_nodes(graph, dict(graph.nodes(data="name")))
    paths, costs = Paths(graph, "Hamburg", "Muenchen"), np.array([c for *_, c in graph.edges(data="dist")])
    assert paths.route(paths.argmax(-costs)) == nx.shortest_path(graph, "Hamburg", "Muenchen", "dist")
    for weights in (costs, 70 - costs):
        assert weights[paths.argmax(weights)].sum() == pytest.approx(solved_value(paths, weights))
    for fixed in np.eye(len(costs), dtype=np.int8):
        wanted = best_value(paths.diagram.kernel, paths, -costs, fixed)
        assert -costs[paths.constrained(-costs, fixed)].sum() == pytest.approx(wanted)


@pytest.mark.parametrize("m", [1, 2, 7, 300, 4999])
def test_selection_agrees_with_sorting(m):
    rng, rising = np.random.default_rng(m), np.arange(5000.0)
    for weights in (rng.normal(size=5000), rng.integers(-2, 3, 5000), rising, -abs(rising - 2500)):
        top = np.sort(weights)[-m:]
        assert np.sort(weights[MSets(5000, m, exact=True).argmax(weights)]).tolist() == top.tolist()
        assert np.sort(weights[MSets(5000, m).argmax(weights)]).tolist() == top[top > 0].tolist()


def test_a_huge_m_set_has_no_diagram():
    assert MSets(10**6, 1000).frontier is None


def test_labels_outgrow_their_first_pool():
    # Every subset is undominated, as its two sums cancel.
    powers, out = 2.0 ** np.arange(17), np.empty((0, 18), np.int64)
    assert MSets(17, 17).frontier.frontier(-powers, powers, 1.0, -np.inf, out) == 2**17


@pytest.mark.parametrize("whole", [True, False])
def test_knapsack_search_agrees_with_the_integer_model(whole):
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 60, 70) if whole else rng.uniform(1, 60, 70)
    sack = Knapsack(sizes, 500)
    assert (sack.diagram is not None) == whole
    for weights in (rng.normal(size=70), np.ones(70), rng.integers(0, 3, 70) / 2, sizes + rng.random(70) * 9):
        assert sizes[sack.argmax(weights)].sum() <= 500
        assert weights[sack.argmax(weights)].sum() == pytest.approx(solved_value(sack, weights))


def test_a_knapsack_that_defeats_the_bound_goes_to_its_diagram():
    sizes = 2.0 * np.random.default_rng(0).integers(1, 99, 60)
    assert sizes[Knapsack(sizes, 2001).argmax(sizes)].sum() == 2000


def test_a_set_is_freed_once_it_is_dropped():
    paths = grid(5)
    paths.argmax(np.ones(paths.n_items))
    references = weakref.ref(paths), weakref.ref(paths.diagram)
    del paths
    gc.collect()
    assert [each() for each in references] == [None, None]
