"""Bad input, labels and instance tables."""

import networkx as nx
import numpy as np
import pytest
from polyarm.core.errors import InputError
from polyarm.oracles.sets.knapsack import Knapsack
from polyarm.oracles.sets.listed import Listed
from polyarm.oracles.sets.msets import MSets
from polyarm.oracles.sets.routes.paths import Paths


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (MSets, (0, 1), "d must be at least 1"),
        (MSets, (3, 1.5), "m must be a whole number"),
        (MSets, (3, 4, True), "no feasible action"),
        (MSets, (3, 2, "no"), "exact must be true or false"),
        (Knapsack, ([1, -1], 3), "item 1 has -1"),
        (Knapsack, ([1, np.nan], 3), "be finite"),
        (Knapsack, ([1, 2], -1), "capacity must be at least 0"),
        (Knapsack, ([4, 5], 3), "no item fits"),
        (Knapsack, ([], 3), "no item fits"),
        (Listed, (3, []), "no feasible action"),
        (Listed, (3, 5), "list of lists"),
        (Listed, (3, [0, 1]), "Action 0 must be a flat list"),
        (Listed, (3, [[0], [3]]), "Action 1 holds 3"),
        (Listed, (3, [[1, 0, 1]]), "not a 0/1 vector"),
        (Paths, ([("Bonn", "Ulm")], "Bon", "Ulm"), "Did you mean 'Bonn'"),
        (Paths, ([(0, 1)], 0, 0), "two different nodes"),
        (Paths, ([(0, 1), (2, 1)], 0, 2, True), "no path leads from 0 to 2 along"),
        (Paths, ([(0, 1), (2, 3)], 0, 2), "no path leads"),
        (Paths, (nx.empty_graph(2), 0, 1), "no path leads"),
    ],
)
def test_bad_input_names_its_cause(kind, arguments, message):
    with pytest.raises(InputError, match=message):
        kind(*arguments)


def test_rounding_is_forgiven_but_no_real_excess():
    assert [0, 1] in Knapsack([0.1, 0.2], 0.3)
    assert [0, 1] not in Knapsack([0.1, 0.2 + 1e-12], 0.3)


def test_routes_keep_labels_and_parallel_edges():
    paths = Paths([("b", "a"), ("a", "b"), ("c", "b")], "a", "c")
    assert paths.labels == [("b", "a"), ("a", "b"), ("c", "b")]
    assert paths.argmax([-5, -2, -3]).tolist() == [1, 2]
    assert paths.route([2, 0]) == ["a", "b", "c"]
    with pytest.raises(InputError, match="not a simple path"):
        paths.route([0, 1, 2])


def test_only_cycles_need_costs():
    assert not Paths([(0, 1), (1, 2), (0, 2), (1, 1), (2, 0)], 0, 2, True).needs_costs
    assert Paths([(0, 1), (0, 2), (1, 2), (2, 1), (1, 3), (2, 3)], 0, 3, True).needs_costs


def test_instance_tables():
    assert MSets(5, 2).spec() == {"kind": "m-sets", "d": 5, "m": 2, "exact": False}
    assert Knapsack([1, 2.5], 3).spec() == {"kind": "knapsack", "weights": [1, 2.5], "capacity": 3}
    assert Listed(3, [{2, 0}, [0, 2], []]).spec() == {"kind": "listed", "d": 3, "actions": [[0, 2], []]}
    table = {"kind": "paths", "edges": [["a", "b"]], "directed": True, "source": "a", "target": "b"}
    assert Paths(nx.DiGraph([("a", "b")]), "a", "b").spec() == table


@pytest.mark.parametrize("per_unit", [100, 60, 7])
def test_weights_in_any_unit_are_as_easy_as_whole_ones(per_unit, monkeypatch):
    monkeypatch.setattr(
        "polyarm.oracles.sets.diagrams.searched._model_oracle", lambda _: pytest.fail("It needs a solver.")
    )
    weights = np.random.default_rng(0).integers(20, 4000, 60) * 5 / per_unit
    best = Knapsack(weights, 299_999 / per_unit).argmax(weights)
    assert weights[best].sum() == pytest.approx(299_995 / per_unit, abs=1e-9)
