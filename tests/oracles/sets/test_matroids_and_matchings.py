import pickle
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from polyarm.core.errors import InputError
from polyarm.oracles.sets.matchings.bipartite import Matchings
from polyarm.oracles.sets.matroids.laminar import Laminar, Partition
from polyarm.oracles.sets.matroids.matroid import Matroid
from polyarm.oracles.sets.matroids.transversal import Transversal
from polyarm.oracles.sets.matroids.trees import SpanningTrees
from scipy.optimize import Bounds, LinearConstraint, linear_sum_assignment, milp


def subsets(d, test):
    return [set(each) for k in range(d + 1) for each in combinations(range(d), k) if test(each)]


def bases(d, test):
    found = subsets(d, test)
    return [each for each in found if len(each) == len(found[-1])]


def trees(rng):
    edges = rng.integers(0, 6, (rng.integers(1, 9), 2)).tolist()

    def test(items):
        return not items or nx.is_forest(nx.MultiGraph([edges[i] for i in items]))

    return SpanningTrees(edges, forests=True), bases(len(edges), test)


def laminar(rng):
    order, cuts = rng.permutation(8), [(0, 2), (2, 5), (0, 5), (3, 5), (5, 7), (0, 8), (0, 2), (4, 4)]
    sets = [order[a:b] for a, b in rng.permutation(cuts)[: rng.integers(0, 8)]]
    caps = [rng.integers(0, len(each) + 2) for each in sets]
    return Laminar(8, sets, caps), bases(8, lambda x: all(len({*x} & {*s}) <= c for s, c in zip(sets, caps)))


def partition(rng):
    groups, caps = rng.integers(0, 4, 7), rng.integers(0, 3, 3)
    actions = Partition(7, [np.flatnonzero(groups == k) for k in range(3)], caps)
    return actions, bases(7, lambda x: (np.bincount(groups[list(x)], minlength=4)[:3] <= caps).all())


def transversal(rng):
    workers = [np.flatnonzero(rng.random(7) < 0.35) for _ in range(4)]

    def test(items):
        return any(all(i in w for i, w in zip(items, p)) for p in permutations(workers, len(items)))

    return Transversal(7, workers), bases(7, test)


def linear(rng):
    vectors = rng.integers(-1, 2, (6, 3))

    def test(items):
        return not items or np.linalg.matrix_rank(vectors[list(items)]) == len(items)

    return Matroid(6, test), bases(6, test)


def matchings(rng):
    rows, columns, perfect = rng.integers(1, 5), rng.integers(1, 5), rng.random() < 0.6
    complete = rng.random() < 0.3 and rows * columns < 13
    edges = list(np.ndindex(rows, columns)) if complete else rng.integers(0, [rows, columns], (9, 2)).tolist()

    def test(items):
        disjoint = all(len({edges[i][end] for i in items}) == len(items) for end in (0, 1))
        return disjoint and (not perfect or len(items) == min(rows, columns))

    listed = subsets(len(edges), test)
    if not listed:
        with pytest.raises(InputError, match="no feasible action"):
            Matchings(rows, columns, edges=edges)
        return matchings(rng)
    return Matchings(rows, columns, perfect, edges=None if complete else edges), listed


MATROIDS = [trees, laminar, partition, transversal, linear]


@pytest.mark.parametrize("make", [*MATROIDS, matchings])
def test_oracle_and_flips_match_enumeration(make):
    rng = np.random.default_rng(0)
    for _ in range(60 if make is matchings else 20):
        actions, listed = make(rng)
        d = actions.n_items
        table = np.array([[i in x for i in range(d)] for x in listed])
        assert (actions.usable == table.any(axis=0)).all()
        assert actions.size >= table.sum(axis=1).max()
        for trial in range(30):
            weights = rng.normal(size=d) if trial % 2 else rng.integers(-2, 3, d) / 10
            fixed = rng.choice(np.array([-1, 0, 1], np.int8), d, p=[0.1, 0.8, 0.1]) * np.int8(trial > 5)
            allowed = table[((2 * table - 1) * fixed >= 0).all(axis=1)]
            found = actions.constrained(weights, fixed)
            if len(allowed) == 0:
                assert found is None
                continue
            losses = (allowed @ weights).max() - allowed @ weights
            tied = [np.flatnonzero(x) for x in allowed[losses < 1e-12]]
            assert found.tolist() in [x.tolist() for x in tied]
            best, costs = tied[rng.integers(len(tied))], np.empty(d)
            if trial % 3 == 0:
                actions.argmax(-weights)
            assert actions.flips.flip_costs(weights, fixed, best, costs) == 1
            for i in np.flatnonzero(fixed == 0):
                assert costs[i] == pytest.approx(losses[allowed[:, i] != (i in best)].min(initial=np.inf))


@pytest.mark.parametrize("make", MATROIDS)
def test_circuits_are_the_possible_swaps(make):
    rng = np.random.default_rng(1)
    for _ in range(12):
        actions, listed = make(rng)
        basis = listed[rng.integers(len(listed))]
        for item in set(range(actions.n_items)) - basis:
            assert set(actions.circuit(basis, item)) == {f for f in basis if basis - {f} | {item} in listed}


@pytest.mark.parametrize("make", [trees, laminar, transversal, matchings])
def test_models_have_the_same_optimum(make):
    rng = np.random.default_rng(2)
    for _ in range(10):
        actions, listed = make(rng)
        actions, weights = pickle.loads(pickle.dumps(actions)), rng.normal(size=actions.n_items)
        model = actions.model()
        solved = milp(
            np.pad(-weights, (0, len(model.lower) - len(weights))),
            constraints=LinearConstraint(model.matrix, model.row_lower, model.row_upper),
            bounds=Bounds(model.lower, model.upper),
            integrality=model.integer,
        )
        assert -solved.fun == pytest.approx(max(weights[list(x)].sum() for x in listed), abs=1e-6)


@pytest.mark.parametrize("levels", [3, 10**9])
def test_large_sets_match_other_libraries(levels):
    rng = np.random.default_rng(3)
    graph = nx.connected_watts_strogatz_graph(300, 6, 0.2, seed=0)
    weights = rng.integers(levels, size=900).astype(float)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights)), "weight")
    tree = SpanningTrees(graph)
    assert weights[tree.argmax(weights)].sum() == nx.maximum_spanning_tree(graph).size("weight")
    matrix = rng.integers(levels, size=(70, 60)).astype(float)
    found = Matchings(70, 60).argmax(matrix.ravel())
    assert matrix.ravel()[found].sum() == matrix[linear_sum_assignment(matrix, maximize=True)].sum()
    sparse = Matchings(edges=[(k // 9, f"c{(k // 9 + k % 9) % 100}") for k in range(900)])
    for actions, exact in [(tree, 1), (sparse, 0)]:
        best, costs = actions.argmax(weights), np.empty(900)
        assert actions.flips.flip_costs(weights, np.zeros(900, np.int8), best, costs) == exact
        for i in range(0, 900, 7):
            other = actions.argmax(weights, **{"exclude" if i in best else "include": [i]})
            loss = weights[best].sum() - weights[other].sum()
            assert costs[i] == loss if exact else 0 <= costs[i] <= loss


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ([[0, 0], [0, 1], [1, 0]], [[1, 2]]),
        ([["a", "x"], ["y", "a"], ["x", "b"], ["b", "y"]], [[0, 3], [1, 2]]),
        ([["a", "x"], ["a", "x"], ["b", "y"]], [[0, 2], [1, 2]]),
        (nx.path_graph(4), [[0, 2]]),
        (nx.Graph([(0, 1), (0, 2), (3, 5), (4, 5)]), [[0, 2], [0, 3], [1, 2], [1, 3]]),
        (nx.complete_bipartite_graph(2, 1), [[0], [1]]),
    ],
)
def test_sides_are_read_and_survive_a_spec(graph, expected):
    actions = Matchings(graph)
    again = Matchings(**{key: value for key, value in actions.spec().items() if key != "kind"})
    assert sorted(x.tolist() for x in actions) == sorted(x.tolist() for x in again) == expected


def test_numbered_nodes_on_both_ends_are_announced():
    with pytest.warns(UserWarning, match="one graph"):
        assert [x.tolist() for x in Matchings([[0, 1], [1, 2], [2, 3]])] == [[0, 2]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Matchings([[0, 1], [1, 0]]), "two ways"),
        (lambda: Matchings([[0, 1], [1, 2], [0, 2]]), "not bipartite"),
        (lambda: Matchings(nx.cycle_graph(5)), "not bipartite"),
        (lambda: Matchings(3), "both rows and columns"),
        (lambda: Matchings(10**6, 10**6), "at most"),
        (lambda: Matchings(2, 2, edges=[[0, 2]]), "columns holds 2"),
        (lambda: SpanningTrees([("a", "b"), ("c", "d")]), "not connected"),
        (lambda: SpanningTrees([]), "no edge"),
        (lambda: Partition(3, [[0, 1], [1, 2]], [1, 1]), "Item 1 is in both"),
        (lambda: Partition(3, [[0, 1], [2]], [1]), "1 capacities for 2 sets"),
        (lambda: Partition(3, [[0, 1]], [0.5]), "whole number"),
        (lambda: Laminar(3, [[0, 1], [1, 2]], 1), "neither holds"),
        (lambda: Transversal(3, [[0, 0]]), "more than once"),
        (lambda: Transversal(3, [[3]]), "numbered from 0 to 2"),
        (lambda: Matroid(3, lambda x: len(x) != 1), "is independent, but"),
        (lambda: Matroid(3, lambda x: x <= {0, 2} or x == {1}), "larger independent set"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(InputError, match=message):
        build()
