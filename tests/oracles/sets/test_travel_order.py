import itertools

import networkx as nx
import numpy as np
import polyarm as pa
import pytest

ROADS = [("Ulm", "Mainz"), ("Bonn", "Trier"), ("Passau", "Ulm"), ("Mainz", "Trier"), ("Bonn", "Mainz")]


def test_every_answer_is_in_travel_order():
    paths, costs = pa.Paths(ROADS, "Bonn", "Passau"), np.array([1.0, 1, 1, 1, 9])
    env, small = pa.SemiBandit(paths, pa.Gaussian(costs, sd=0.1), minimize=True), np.full(5, 1e-3)
    answers = [
        pa.oracles.escb(paths, -costs, small),
        pa.oracles.escb(paths, -costs, small, "highspy:highs"),
        pa.oracles.aescb(paths, -costs, small),
        pa.oracles.budgeted(paths, small, -costs, -5),
        pa.oracles.budgeted(paths, small, -costs, -5, "highspy:highs"),
        pa.oracles.nonlinear(paths, -costs, [(small, np.sqrt)]),
    ]
    for items in [paths.argmax(-costs), env.best_action, *(answer.items for answer in answers)]:
        assert items.tolist() == [1, 3, 0, 2]
    assert paths.describe([0, 1, 2, 3]) == "Bonn → Trier → Mainz → Ulm → Passau"
    assert pa.SpanningTrees(ROADS).describe([0, 1]) == "Ulm–Mainz, Bonn–Trier"


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_membership_and_order_equal_networkx(kind):
    edges = [(2, 3), (0, 1), (1, 2), (2, 1), (3, 1), (0, 2), (1, 3), (2, 2), (3, 0), (4, 2), (1, 4)]
    graph = kind([(u, v, k, {}) for k, (u, v) in enumerate(edges)])
    routes = {
        frozenset(route := [k for *_, k in path]): route for path in nx.all_simple_edge_paths(graph, 0, 3)
    }
    paths = pa.Paths(edges, 0, 3, directed=graph.is_directed())
    assert sorted(route.tolist() for route in paths) == sorted(routes.values())
    for size in range(6):
        for items in itertools.combinations_with_replacement(range(len(edges)), size):
            route = routes.get(frozenset(items)) if len(set(items)) == size else None
            assert (items in paths) == (route is not None)
            assert route is None or paths.ordered(items).tolist() == route
