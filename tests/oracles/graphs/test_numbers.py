import math
from itertools import combinations

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.oracles.graphs import cliques, unsearched
from polyarm.oracles.graphs.numbers import NUMBERS
from scipy.optimize import linprog


def largest(n, holds):
    return max(size for size in range(n + 1) for arms in combinations(range(n), size) if holds(list(arms)))


def smallest_cover(matrix):
    n = len(matrix)
    return min(
        k for k in range(n + 1) for arms in combinations(range(n), k) if matrix[list(arms)].any(0).all()
    )


def fewest_cliques(mutual):
    n = len(mutual)
    members = [[i for i in range(n) if mask >> i & 1] for mask in range(2**n)]
    groups = [mask for mask in range(1, 2**n) if mutual[np.ix_(members[mask], members[mask])].all()]
    best = [0]
    for mask in range(1, 2**n):
        best.append(1 + min(best[mask ^ group] for group in groups if group & mask == group))
    return best[-1]


def enumerated(matrix):
    n, eye = len(matrix), np.eye(len(matrix), dtype=bool)
    arcs = matrix & ~eye
    weak = ~matrix.diagonal() & (arcs.sum(0) < n - 1)
    numbers = {
        "independence": largest(n, lambda arms: not arcs[np.ix_(arms, arms)].any()),
        "acyclic_subgraph": largest(
            n, lambda arms: not np.linalg.matrix_power(arcs[np.ix_(arms, arms)], n).any()
        ),
        "clique_cover": fewest_cliques(arcs & arcs.T | eye),
    }
    if not matrix.any(0).all():
        return numbers | dict.fromkeys(("domination", "weak_domination", "fractional_domination"), math.inf)
    return numbers | {
        "domination": smallest_cover(matrix),
        "weak_domination": smallest_cover(matrix[:, weak]),
        "fractional_domination": linprog(np.ones(n), -1.0 * matrix.T, -np.ones(n)).fun,
    }


def random_matrix(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 9)) if seed % 5 == 0 else 8
    matrix = rng.random((n, n)) < rng.uniform(0.15, 0.6)
    matrix = np.triu(matrix) | np.triu(matrix).T if seed % 2 else matrix
    return matrix | np.eye(n, dtype=bool) if seed % 3 == 0 else matrix


@pytest.mark.parametrize(
    ("solver", "count"),
    [
        ("auto", 60),
        *(
            (name, 8)
            for name in ("ortools:cp-sat", "ortools:scip", "cvxpy:highs", "cvxpy:scip", "pulp:highs")
        ),
    ],
)
def test_numbers_match_enumeration(solver, count):
    for seed in range(count):
        matrix = random_matrix(seed)
        numbers = pa.graph_numbers(pa.FeedbackGraph.from_matrix(matrix), solver=solver)
        for name, value in enumerated(matrix).items():
            found = getattr(numbers, name)
            assert found.exact
            assert (found.lower, found.upper) == pytest.approx((value, value), rel=1e-7), (seed, name)


@pytest.mark.parametrize("always_searched", [unsearched.ALWAYS_SEARCHED, 0])
def test_no_time_at_all_still_gives_true_intervals(monkeypatch, always_searched):
    monkeypatch.setattr(unsearched, "ALWAYS_SEARCHED", always_searched)
    for seed in range(30):
        matrix = random_matrix(seed)
        numbers = pa.graph_numbers(pa.FeedbackGraph.from_matrix(matrix), time_limit=0)
        for name, value in enumerated(matrix).items():
            found = getattr(numbers, name)
            assert found.lower - 1e-9 <= value <= found.upper + 1e-9
            assert (found.upper == math.inf) == (value == math.inf)
            assert found.status == "time-limit" or found.lower == pytest.approx(found.upper)


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (nx.petersen_graph(), (4, 5, 3, 2.5, 4)),
        (nx.cycle_graph(5, nx.DiGraph), (2, 5, 3, 2.5, 4)),
        (nx.DiGraph(combinations(range(5), 2)), (1, 5, 1, 1, 5)),
    ],
)
def test_known_graphs(graph, expected):
    numbers = pa.graph_numbers(graph)
    names = "independence", "clique_cover", "domination", "fractional_domination", "acyclic_subgraph"
    assert tuple(getattr(numbers, name).upper for name in names) == pytest.approx(expected)


@pytest.mark.parametrize(
    "solver", ["native", "ortools:glop", "ortools:scip", "cvxpy:clarabel", "cvxpy:scip", "pulp:highs"]
)
def test_fractional_domination_on_every_back_end(solver):
    found = pa.oracles.fractional_domination(nx.petersen_graph(), solver=solver)
    assert found.status == "optimal"
    assert found.weights == pytest.approx(np.full(10, 0.25), abs=1e-6)


def test_colouring_model_agrees_with_the_choice_among_cliques(monkeypatch):
    graphs = [
        nx.complement(nx.mycielski_graph(4)),
        *(nx.gnp_random_graph(14, 0.5, seed) for seed in range(6)),
    ]
    expected = [pa.oracles.clique_cover(graph).upper for graph in graphs]
    monkeypatch.setattr(cliques, "MOST_CLIQUES", 1)
    found = [pa.oracles.clique_cover(graph) for graph in graphs]
    assert expected[0] == 4
    assert [(each.lower, each.upper) for each in found] == [(value, value) for value in expected]


def test_dense_search_agrees_with_networkx():
    for seed in range(5):
        graph = nx.gnp_random_graph(45, 0.3, seed)
        expected = nx.max_weight_clique(nx.complement(graph), None)[1]
        assert pa.oracles.independence(graph).lower == expected


def test_time_limit_covers_building_the_models(monkeypatch, counted_time):
    """These models would take longer to load than the whole limit, so none may be opened."""
    monkeypatch.delattr("polyarm.oracles.graphs.search.open_model")
    graph = pa.FeedbackGraph(nx.fast_gnp_random_graph(1500, 0.03, 0))
    numbers = pa.graph_numbers(graph, time_limit=0.3)
    assert numbers.clique_cover.status == numbers.independence.status == "time-limit"
    assert numbers.independence.lower <= numbers.clique_cover.upper < 1500
    assert sorted(arm for clique in numbers.clique_cover.witness for arm in clique) == list(range(1500))


def test_a_graph_too_large_for_its_limit_is_not_split_in_python(monkeypatch, counted_time):
    for module in "independence", "cliques", "domination":
        monkeypatch.delattr(f"polyarm.oracles.graphs.{module}.row_sets")
    n = 30_000
    triangles = np.arange(n).reshape(-1, 3)[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    numbers = pa.graph_numbers(pa.FeedbackGraph(triangles), time_limit=0.1)
    for name in NUMBERS.keys() - {"weak_domination"}:
        found = getattr(numbers, name)
        assert (found.lower, found.upper, found.status) == (pytest.approx(n / 3), n / 3, "optimal")


def test_a_piece_too_large_to_search_keeps_its_greedy_ends():
    found = pa.oracles.independence(nx.petersen_graph(), largest_search=9)
    assert found.status == "inexact"
    assert found.lower <= 4 < found.upper


def test_witnesses_come_in_the_users_labels():
    edges = [("hub", "a"), ("hub", "b"), ("hub", "c")]
    assert pa.oracles.domination(edges).nodes == ["hub"]
    assert pa.oracles.independence(edges).nodes == ["a", "b", "c"]
    assert pa.oracles.domination(nx.Graph([(30, 10), (30, 20)])).nodes == [30]


def test_a_solver_that_cannot_take_the_model_is_refused():
    with pytest.raises(pa.InputError, match="cannot take"):
        pa.oracles.independence([(0, 1)], solver="ortools:glop")
    with pytest.raises(pa.InputError, match="cannot take"):
        pa.oracles.fractional_domination([(0, 1)], solver="ortools:cp-sat")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Abilene.gml", (5, 4, 3)),
        ("Cogentco.gml", (101, 61, 1081 / 18)),
        ("Arnes.graphml", (17, 10, 10)),
        ("germany50.json", (22, 12, 11.6)),
        ("rocketfuel-1221.latencies.intra", (75, 23, 23)),
        ("CA-GrQc.txt", (2459, 1148, 1147.5)),
        ("keller4.clq", (15, 2, 116 / 77)),
        ("queen5_5.col", (5, 3, 1.8)),
        ("chesapeake.mtx", (17, 3, 3)),
        ("asoiaf-book1-edges.csv", (108, 30, 30)),
    ],
)
def test_real_graphs(data, name, expected):
    graph = pa.FeedbackGraph(pa.read_graph(data / name))
    for number, value in zip(("independence", "domination", "fractional_domination"), expected):
        found = NUMBERS[number](graph)
        assert (found.lower, found.upper) == pytest.approx((value, value))


def test_long_directed_cycles_need_no_solver(monkeypatch):
    monkeypatch.delattr("polyarm.oracles.graphs.search.open_model")
    ring = nx.cycle_graph(5001, nx.DiGraph)
    chorded = nx.DiGraph([*ring.edges, *((node + 7, node) for node in range(0, 4990, 10))])
    for graph, expected in ((ring, 5000), (chorded, 5001 - 499)):
        found = pa.oracles.acyclic_subgraph(graph)
        assert (found.lower, found.upper) == (expected, expected)


@pytest.mark.parametrize("name", ["independence", "acyclic_subgraph", "clique_cover", "domination"])
def test_the_public_models_match_enumeration(name):
    from ortools.sat.python import cp_model

    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    for matrix in map(random_matrix, range(8)):
        status = solver.solve(getattr(pa.models, f"{name}_ip")(pa.FeedbackGraph.from_matrix(matrix)))
        assert (solver.objective_value if status == cp_model.OPTIMAL else math.inf) == enumerated(matrix)[
            name
        ]
