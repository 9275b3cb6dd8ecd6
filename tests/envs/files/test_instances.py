import json

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli

THREE = {"kind": "m-sets", "d": 3, "m": 2}
TRIANGLE = [[[0, 0], 'a"é'], ['a"é', 2], [[0, 0], 2]]


def instance(actions=THREE, **rewards):
    return {
        "kind": "semi-bandit",
        "actions": actions,
        "rewards": {"family": "gaussian", "means": [1, 2, 4]} | rewards,
    }


def assert_round_trip(problem, folder):
    for name in ("p.toml", "p.json"):
        pa.save(problem, folder / name)
        assert pa.load(folder / name).spec() == problem.spec()


@pytest.mark.parametrize("name", pa.examples())
def test_examples_load_and_round_trip(name, tmp_path):
    assert not pa.examples()[name].startswith("kind")
    assert_round_trip(pa.load(name), tmp_path)


@pytest.mark.parametrize(
    ("name", "n_items", "optimum"),
    [
        ("16-of-50", 50, 16 * 0.55),
        ("paths-190", 190, 19 * 0.4),
        ("trees-190", 190, 19 * 0.55),
        ("matching-5x5", 25, 5 * 0.55),
        ("matching-25x25", 625, 25 * 0.55),
    ],
)
def test_standard_examples(name, n_items, optimum):
    problem = pa.load(name)
    assert len(problem.means) == n_items
    assert problem.means[problem.best_action].sum() == pytest.approx(optimum)


@pytest.mark.parametrize(
    ("actions", "best"),
    [
        (THREE, [1, 2]),
        ({"kind": "knapsack", "weights": [1, 2, 2], "capacity": 3}, [0, 2]),
        ({"kind": "listed", "d": 3, "actions": [[0, 1], [1]]}, [0, 1]),
        ({"kind": "polytope", "A": [[0, 1, 1]], "b": [1]}, [0, 2]),
        ({"kind": "paths", "edges": TRIANGLE, "directed": True, "source": [0, 0], "target": 2}, [2]),
        ({"kind": "spanning-trees", "edges": TRIANGLE}, [1, 2]),
        ({"kind": "spanning-trees", "edges": [[0, 1], [1, 0], [2, 3]], "forests": True}, [1, 2]),
        ({"kind": "matchings", "rows": 1, "columns": 3}, [2]),
        ({"kind": "matchings", "edges": [["a", "x"], ["b", "y"], ["a", "y"]]}, [0, 1]),
        ({"kind": "matchings", "rows": 2, "columns": 2, "edges": [[0, 0], [1, 1], [0, 1]]}, [0, 1]),
        ({"kind": "partition", "d": 3, "sets": [[0], [1, 2]], "capacities": [1, 1]}, [0, 2]),
        ({"kind": "laminar", "d": 3, "sets": [[0, 1, 2], [1, 2]], "capacities": [2, 1]}, [0, 2]),
        ({"kind": "transversal", "d": 3, "workers": [[0], [1, 2]]}, [0, 2]),
    ],
)
def test_every_kind_of_action_set(actions, best, tmp_path):
    problem = pa.load(instance(actions))
    assert problem.best_action.tolist() == best
    assert_round_trip(problem, tmp_path)


@pytest.mark.parametrize(
    ("rewards", "means"),
    [
        (
            {"family": "gaussian", "means": np.array([0.1, 1 / 3]), "covariance": [[1, 0.5], [0.5, 1]]},
            [0.1, 1 / 3],
        ),
        ({"family": "beta", "a": [1, 3], "b": 1}, [0.5, 0.75]),
        ({"family": "uniform", "low": 0, "high": [1, 4]}, [0.5, 2]),
        ({"family": "finite", "values": [[0, 2], [3]], "probabilities": [[0.5, 0.5], [1]]}, [1, 3]),
    ],
)
def test_every_family(rewards, means, tmp_path):
    problem = pa.load({"kind": "bandit", "rewards": rewards})
    assert problem.means.tolist() == means
    assert_round_trip(problem, tmp_path)


def test_files_are_relative_to_the_instance_and_means_follow_their_order(tmp_path):
    (tmp_path / "g.csv").write_text("source,target,km\nb,c,1\na,c,5\na,b,2\n")
    (tmp_path / "sd.csv").write_text("3\n4\n5\n")
    routes = {"kind": "paths", "file": "g.csv", "source": "a", "target": "c"}
    table = instance(routes, means="km", sd={"file": "sd.csv"}) | {"minimize": True}
    (tmp_path / "p.json").write_text(json.dumps(table))
    problem = pa.load(tmp_path / "p.json")
    assert (problem.means.tolist(), problem.rewards.sd.tolist()) == ([1, 5, 2], [3, 4, 5])
    assert problem.best_action.tolist() == [2, 0]


def test_a_graph_file_gives_the_sides_of_a_matching(tmp_path):
    graph = nx.Graph([(0, 1), (1, 2), (2, 3)])
    nx.set_node_attributes(graph, {node: node % 2 for node in graph}, "bipartite")
    nx.write_gml(graph, tmp_path / "g.gml")
    problem = pa.load(instance({"kind": "matchings", "file": "g.gml"}), folder=tmp_path)
    assert problem.best_action.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (instance() | {"minimise": True}, "Did you mean 'minimize'"),
        (instance() | {"kind": "semibandit"}, "Did you mean 'semi-bandit'"),
        (instance() | {"version": 2, "new": 1}, "version 2"),
        (instance(THREE | {"kind": "msets"}), "In actions: .*Did you mean 'm-sets'"),
        (instance(THREE | {"exactly": True}), "In actions: .*Did you mean 'exact'"),
        (instance(THREE | {"m": True}), "m must be a number"),
        (instance({"kind": "m-sets", "d": 3}), "'actions.m' is missing"),
        (instance(family="gausian"), "Did you mean 'gaussian'"),
        (instance(family="bernoulli", sd=1), "not 'sd'"),
        (instance(means=[1, 2]), "2 means for 3 items"),
        (instance(means=[1, None, 2]), r"means\[1\] must be a number"),
        (instance(means=[1, float("nan"), 2]), "item 1"),
        (instance(means="dist"), "no graph"),
        (instance(means={"file": "absent.csv"}), "absent.csv"),
        (instance({"kind": "paths", "edges": [["Bonn", "Ulm"]], "source": "Bon", "target": "Ulm"}), "'Bonn'"),
        ("matching-5x6", "Did you mean 'matching-5x5'"),
        (5, "pass a path"),
    ],
)
def test_bad_instances_get_one_message(source, message):
    with pytest.raises(pa.InputError, match=message):
        pa.load(source)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"kind": "bandit", "kind": "bandit"}', "twice"),
        ("kind = bandit", "line 1"),
        ("a = " + "[" * 100_000, "nested"),
        ('{"a": ' + "[" * 100_000, "nested"),
        ("a." * 100_000 + "a = 1", "nested"),
    ],
    ids=range(5),
)
def test_bad_files_get_one_message(text, message, tmp_path):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(pa.InputError, match=message):
        pa.load(tmp_path / "p.toml")


def test_nothing_is_overwritten(tmp_path):
    assert json.loads(CliRunner().invoke(cli, ["examples", "--json"]).output) == {"examples": pa.examples()}
    copy = tmp_path / "16-of-50.toml"
    assert CliRunner().invoke(cli, ["examples", "16-of-50", str(tmp_path)]).exit_code == 0
    assert pa.load(copy).spec() == pa.load("16-of-50").spec()
    copy.write_text("mine")
    assert CliRunner().invoke(cli, ["examples", "16-of-50", str(tmp_path)]).exit_code == 2
    with pytest.raises(pa.InputError, match="exists"):
        pa.save(pa.load("16-of-50"), copy)
    assert copy.read_text() == "mine"
