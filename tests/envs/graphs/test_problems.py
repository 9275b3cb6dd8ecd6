import json

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli
from scipy import sparse

THREE = pa.Bernoulli([0.2, 0.5, 0.8])


def rows(arcs):
    return [arcs.heads[start:end].tolist() for start, end in zip(arcs.starts, arcs.starts[1:])]


def test_rows_play_and_columns_are_seen():
    problem = pa.GraphBandit([(0, 1), (0, 1), (2, 2)], THREE, directed=True, self_loops=False)
    world = problem.world(0, 10)
    assert [world.step(1, np.array([arm])).items.tolist() for arm in range(3)] == [[1], [], [2]]
    assert [world.gap(1, np.array([arm])) for arm in range(3)] == pytest.approx([0.6, 0.3, 0])
    assert not problem.structure.arms
    assert pa.GraphBandit([(0, 1)], THREE).structure.arms


def test_a_variance_matrix_gives_each_arc_its_noise():
    table = [[1, 3], [None, 0.5]]
    for sd in table, sparse.csr_array([[1, 3], [0, 0.5]]):
        world = pa.SideObservations([10, 20], sd).world(0, 10)
        draws = np.array([world.step(t, np.array([0])).outcomes.copy() for t in range(1, 3000)])
        assert draws.mean(axis=0) == pytest.approx([10, 20], abs=0.2)
        assert draws.std(axis=0) == pytest.approx([1, 3], rel=0.05)
        assert world.step(1, np.array([1])).precisions.tolist() == [4]


@pytest.mark.parametrize("directed", [False, True])
def test_random_graphs_are_the_same_whenever_they_are_shown(directed):
    before, after, never = (
        pa.ErdosRenyiBandit([0.1, 0.7], pa.Bernoulli(np.full(6, 0.5)), directed=directed, shown=shown).world(
            5, 400
        )
        for shown in ("before", "after", "never")
    )
    matrices, alone = np.zeros((400, 6, 6)), np.zeros((400, 6))
    for t in range(1, 401):
        graph, action = rows(before.context(t)), np.array([t % 6])
        hidden = never.step(t, action)
        assert rows(after.context(t)) == rows(never.context(t)) == rows(hidden.context) == []
        assert rows(after.step(t, action).context) == graph
        assert before.step(t, action).items.tolist() == graph[t % 6]
        assert not directed or hidden.items.tolist() == graph[t % 6]
        assert all(heads == sorted(set(heads)) for heads in [*graph, hidden.items.tolist()])
        alone[t - 1, (hidden.items - t) % 6] = 1
        for arm, heads in enumerate(graph):
            matrices[t - 1, arm, heads] = 1
    off = matrices[:, ~np.eye(6, dtype=bool)]
    assert (off[::2].mean(), off[1::2].mean()) == pytest.approx((0.1, 0.7), abs=0.025)
    assert (matrices == matrices.transpose(0, 2, 1)).all() != directed
    assert matrices[:, range(6), range(6)].all()
    assert alone.mean(axis=0) == pytest.approx([1] + [0.4] * 5, abs=0.07)


def test_a_large_random_graph_is_sparse():
    problem = pa.ErdosRenyiBandit(4e-5, pa.Bernoulli(np.full(100_000, 0.5)))
    graph = problem.world(0, 1).context(1)
    assert len(graph.heads) < 520_000
    # The degrees are Poisson, beside the loop.
    degrees = np.diff(graph.starts) - 1
    assert (degrees.mean(), degrees.var()) == pytest.approx((4, 4), abs=0.06)


def test_listed_graphs_come_in_turn():
    world = pa.VaryingGraphBandit([[(0, 1)], [(0, 2)], []], THREE, directed=True).world(0, 10)
    assert [rows(world.context(t))[0] for t in range(1, 5)] == [[0, 1], [0, 2], [0], [0, 1]]


def test_a_live_graph_keeps_the_arms_of_its_problem():
    structure = pa.VaryingGraphBandit([[("a", "b"), ("b", "c")]], THREE).structure
    assert rows(structure.checked_context(nx.DiGraph([("c", "a")]))) == [[0], [1], [0, 2]]
    with pytest.raises(pa.InputError, match="'a'"):
        pa.VaryingStructure(2, family="bernoulli").checked_context([("a", "b")])


def test_nodes_become_arms():
    assert pa.GraphBandit(nx.Graph([(2, 0), (1, 2)]), THREE).labels == [0, 1, 2]
    assert pa.GraphBandit(nx.Graph([(30, 10), (20, 30)]), THREE).labels == [10, 20, 30]
    assert pa.GraphBandit([("c", "a"), ("a", "b")], THREE).labels == ["c", "a", "b"]
    assert rows(pa.GraphBandit([("c", "a")], THREE, nodes=["a", "b", "c"]).graph.shows) == [
        [0, 2],
        [1],
        [0, 2],
    ]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pa.GraphBandit([(1, 2), (2, 3)], THREE), "ends at 3"),
        (lambda: pa.GraphBandit([(0, -1)], THREE), "ends at -1"),
        (lambda: pa.GraphBandit(nx.path_graph(2), THREE), "2 nodes for 3 arms"),
        (lambda: pa.GraphBandit([("a", "b")], THREE), "2 nodes for 3 arms"),
        (lambda: pa.GraphBandit([("a", "d")], THREE, nodes="abc"), "'d'"),
        (lambda: pa.GraphBandit([], THREE, selfloops=False), "self_loops"),
        (lambda: pa.GraphBandit([], THREE, self_loops="no"), "true or false"),
        (lambda: pa.GraphBandit([(0, 0.5)], pa.Bernoulli([0.1, 0.2])), "0.5"),
        (lambda: pa.GraphBandit(np.eye(3), THREE), "from_matrix"),
        (lambda: pa.SideObservations([0, 1], [[1, 0], [1, 1]]), r"sd\[0\]\[1\] is 0"),
        (lambda: pa.SideObservations([0, 1], [[1, np.nan], [1, 1]]), "nan"),
        (lambda: pa.SideObservations([0, 1], [[1, 1], [1]]), "square"),
        (lambda: pa.SideObservations([0, 1, 2], [[1, 1], [1, 1]]), "3 means"),
        (lambda: pa.ErdosRenyiBandit(1.5, THREE), r"\[0, 1\]"),
        (lambda: pa.ErdosRenyiBandit(0.5, THREE, shown="befor"), "Did you mean 'before'"),
        (lambda: pa.VaryingGraphBandit([[(0, 1)]], THREE, self_loops=False), "shows itself"),
    ],
)
def test_bad_problems_are_refused(build, message):
    with pytest.raises(pa.InputError, match=message):
        build()


@pytest.mark.parametrize(
    "problem",
    [
        pa.GraphBandit([("x", "y"), ("z", "z")], THREE, True, directed=True, self_loops=False),
        pa.GraphBandit(nx.Graph([(30, 10), (20, 30)]), THREE),
        pa.GraphBandit(nx.grid_2d_graph(1, 3), THREE),
        pa.SideObservations([0, 1], [[1, 3], [None, 0.5]]),
        pa.VaryingGraphBandit([[(0, 1)], []], THREE, shown="after"),
        pa.ErdosRenyiBandit([0.1, 0.7], THREE, directed=True, shown="never"),
    ],
)
def test_problems_survive_a_file(problem, tmp_path):
    for name in "problem.toml", "problem.json":
        pa.save(problem, tmp_path / name)
        assert pa.load(tmp_path / name).spec() == problem.spec()


def test_classic_policies_ignore_side_observations():
    regrets = [
        pa.simulate(each, "ucb1", 500).regret["ucb1"]
        for each in (pa.GraphBandit([(0, 1), (1, 2)], THREE), pa.Bandit(THREE))
    ]
    assert regrets[0] == pytest.approx(regrets[1])


def run(*arguments):
    return CliRunner().invoke(cli, ["graph", *map(str, arguments)])


def test_the_command_takes_instances_and_graph_files(tmp_path):
    found = json.loads(run("graph-petersen", "--json").stdout)
    assert (found["nodes"], found["edges"], found["observability"]) == (10, 15, "strong")
    assert (found["independence"]["lower"], found["clique_cover"]["upper"]) == (4, 5)
    (tmp_path / "arcs.txt").write_text("hub a\nhub b\n")
    (tmp_path / "star.json").write_text(json.dumps(nx.node_link_data(nx.star_graph(3), edges="edges")))
    assert json.loads(run(tmp_path / "star.json", "--json").stdout)["domination"]["witness"] == [0]
    blind = json.loads(run(tmp_path / "arcs.txt", "--directed", "--no-self-loops", "--json").stdout)
    assert (blind["unseen"], blind["domination"]["lower"]) == (["hub"], None)
    assert "weakly observable" in run("revealing-action").stdout
    for arguments in ["graph-erdos-renyi"], ["missing.gml"], ["graph-star", "--time-limit", "-1"]:
        assert run(*arguments).exit_code == 2
    assert run("graph-star", "--plot", tmp_path / "star.png", "--mark", "allocation").exit_code == 0
    assert (tmp_path / "star.png").read_bytes().startswith(b"\x89PNG")


def test_drawings_show_labels_and_rates_as_they_are():
    problem = pa.GraphBandit([("$a", "_b"), ("$a", "c")], pa.Gaussian([0.4, 0.5, 1]), directed=True)
    ax = pa.draw_graph(problem, pa.lower_bound(problem))
    ax.figure.canvas.draw()
    assert {text.get_text().strip() for text in ax.texts} == {r"\$a", "_b", "c", "5.56", "2.44", "best"}
    large = nx.disjoint_union(nx.grid_2d_graph(15, 15), nx.empty_graph(5))
    assert pa.draw_graph(large, pa.oracles.independence(large)).get_title() == "independence 118"
    with pytest.raises(pa.InputError, match="another graph"):
        pa.draw_graph(large, pa.oracles.independence(problem))
