"""Files that name their items, and files that have two sides."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

LINKS = "id,source,target\nL1,a,b\nL2,b,c\nL3,a,c\n"


@pytest.fixture
def load(tmp_path):
    def load(files, actions, means, kind="semi-bandit", **rewards):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        table = {"kind": kind, "rewards": {"family": "gaussian", "means": means, **rewards}}
        return pa.load(
            table | actions if "kind" not in actions else table | {"actions": actions}, folder=tmp_path
        )

    return load


@pytest.mark.parametrize(
    "text",
    [
        "source,target,delay\nc,a,3\nb,a,1\n,,\nb,c,2\n",
        "delay,here,there\n3,a,c\n1,a,b\n2,b,c\n",
        "id,delay\nL3,3\nL1,1\nL2,2\n",
        "item,delay\n2,3\n0,1\n1,2\n",
        "note,delay\nx,1\ny,2\nz,3\n",
        json.dumps([{"to": v, "from": u, "delay": k} for u, v, k in ("ac3", "ab1", "bc2")])
        .replace('"delay": "', '"delay": ')
        .replace('"}', "}"),
    ],
)
def test_a_table_is_joined_to_the_links(load, text):
    trees = {"kind": "spanning-trees", "file": "links.csv"}
    env = load({"links.csv": LINKS, "t.txt": text}, trees, {"file": "t.txt", "column": "delay"}, sd=[4, 5, 6])
    assert (env.means.tolist(), env.rewards.sd.tolist()) == ([1, 2, 3], [4, 5, 6])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,b,1\nb,c,2\n", "missing"),
        ("a,b,1\nb,c,2\nb,a,3\n", "more than once"),
        ("a,b,1\nb,c,2\na,d,3\n", "not an"),
    ],
)
def test_a_table_that_misses_or_repeats_a_link_is_refused(load, rows, message):
    files, trees = (
        {"g.csv": LINKS, "t.csv": f"from,to,delay\n{rows}"},
        {"kind": "spanning-trees", "file": "g.csv"},
    )
    with pytest.raises(pa.InputError, match=message):
        load(files, trees, {"file": "t.csv", "column": "delay"})


def test_tables_are_joined_to_each_other(load, tmp_path):
    files = {"a.csv": "name,weight,value\nx,1,5\ny,2,6\n", "b.csv": "name,x\ny,20\nx,10\n"}
    knapsack = {"kind": "knapsack", "weights": {"file": "a.csv", "column": "weight"}, "capacity": 2}
    env = load(files, knapsack, {"file": "b.csv"}, sd={"file": "a.csv", "column": "value"})
    assert (env.means.tolist(), env.rewards.sd.tolist(), env.actions.labels) == ([10, 20], [5, 6], ["x", "y"])
    assert load({}, knapsack, {"file": "b.csv", "by": []}).means.tolist() == [20, 10]
    assert pa.read_table(tmp_path / "b.csv", column="x", by="name").to_dict() == {"y": 20, "x": 10}
    files = {"a.csv": ",p,q\nal,1,2\nbo,3,4\n", "b.csv": ",q,p\nbo,8,7\nal,6,5\n"}
    env = load(files, {"kind": "matchings", "rows": 2, "columns": 2}, {"file": "a.csv"}, sd={"file": "b.csv"})
    assert env.rewards.sd.tolist() == [5, 6, 7, 8]
    env = load(
        {"c.csv": ",y,x\ny,4,1\nx,1,9\n", "m.json": '{"x": 1, "y": 2}'},
        {},
        {"file": "m.json"},
        "bandit",
        covariance={"file": "c.csv"},
    )
    assert env.rewards.sd.tolist() == [3, 2]


def test_the_means_of_a_log_land_on_their_links(load, data):
    graph = pa.read_graph(data / "germany50.json")
    log = pd.DataFrame(graph.labels, columns=["source", "target"]).assign(delay=graph.attribute("dist"))
    files = {"t.csv": log.groupby(["source", "target"]).delay.mean().to_csv()}
    env = load(files, {"kind": "spanning-trees", "file": data / "germany50.json"}, {"file": "t.csv"})
    assert env.means.tolist() == log.delay.tolist()


DIAMOND = [(0, 1, 1.0), (0, 2, 2.5), (1, 2, 0.5), (1, 3, 3.0), (2, 3, 1.25)]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.permutations(DIAMOND),
    st.permutations(DIAMOND),
    st.lists(
        st.sampled_from(["#1", "% off", "São Paulo", "a,b", "007", "7", "NA", 'a"']), min_size=4, unique=True
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
)
def test_reordering_and_renaming_in_files_change_no_bound(tmp_path_factory, links, means, names, marks):
    folder = tmp_path_factory.mktemp("files")
    for name, rows in (("links.csv", links), ("means.csv", means)):
        table = pd.DataFrame([(names[u], names[v], km) for u, v, km in rows], columns=["from", "to", "km"])
        table.to_csv(folder / name, index=False, sep=marks[0], decimal=marks[1])
    rewards = {"family": "gaussian", "means": {"file": "means.csv", "column": "km"}, "sd": {"share": 1}}
    trees = {"kind": "spanning-trees", "file": "links.csv"}
    if "#1" in names[:3] or "% off" in names[:3]:
        # Where the other rows start with numbers, such a row may be one that was commented out.
        trees["comments"] = rewards["means"]["comments"] = False if {"007", "7"} & {*names[:3]} else None
    env = pa.load(
        {"kind": "semi-bandit", "minimize": True, "actions": trees, "rewards": rewards}, folder=folder
    )
    # Each link outside the tree has to be told from the dearest link that it could replace.
    assert pa.lower_bound(env).value == pytest.approx(2 * 2.5**2 / 1.5 + 2 * 3**2 / 1.75)


MATRIX = [[0.1, 0.9, 0.2], [0.9, 0.1, 0.3], [0.2, 0.3, 0.5]]
CELLS = [(r + 1, c + 1, value) for r, row in enumerate(MATRIX) for c, value in enumerate(row)]
SYMMETRIC = {
    "m.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 6\n"
    + "".join(f"{r} {c} {value}\n" for r, c, value in CELLS if r >= c),
    "dense.mtx": "%%MatrixMarket matrix array real symmetric\n3 3\n.1\n.9\n.2\n.1\n.3\n.5\n",
    "m.csv": "row,column,weight\n" + "".join(f"{r},{c},{value}\n" for r, c, value in CELLS),
}


@pytest.mark.parametrize("name", SYMMETRIC)
def test_a_symmetric_table_has_both_its_halves_as_a_matching(load, name, tmp_path):
    env = load(SYMMETRIC, {"kind": "matchings", "file": name}, "weight")
    assert (len(env.means), env.means[env.best_action].sum()) == (9, pytest.approx(2.3))
    with pytest.raises(pa.InputError, match="directed=True"):
        pa.Matchings(pa.read_graph(tmp_path / name))


def test_rows_and_columns_are_two_sides_even_with_no_diagonal(load):
    env = load(
        {"m.csv": "row,column,weight\n1,2,5\n2,1,5\n"}, {"kind": "matchings", "file": "m.csv"}, "weight"
    )
    assert env.best_action.tolist() == [0, 1]


def test_a_sorted_series_keeps_its_numbers(load):
    files = {"t.csv": pd.Series([0.5, 0.9, 0.1]).sort_values().to_csv()}
    assert load(files, {}, {"file": "t.csv"}, "bandit").means.tolist() == [0.5, 0.9, 0.1]


def test_pages_are_told_by_their_marks(tmp_path):
    graph = nx.Graph([("ann", "news"), ("bob", "news")])
    table = {
        "kind": "coverage",
        "file": "g.graphml",
        "k": 1,
        "rewards": {"family": "bernoulli", "means": [1, 1]},
    }
    nx.write_graphml(graph, tmp_path / "g.graphml")
    with pytest.raises(pa.InputError, match="pages from users"):
        pa.load(table, folder=tmp_path)
    nx.set_node_attributes(graph, {"ann": 1, "bob": 1, "news": 0}, "bipartite")
    nx.write_graphml(graph, tmp_path / "g.graphml")
    assert pa.load(table, folder=tmp_path).structure.pages == ["news"]
    assert pa.Coverage(pa.read_graph(tmp_path / "g.graphml"), [1, 1], 1).structure.pages == ["news"]


def test_a_stored_zero_is_no_arc_of_a_feedback_graph(load):
    files = {"g.mtx": "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 0\n2 1 1\n"}
    env = load(files, {"graph": {"file": "g.mtx"}}, [0, 1], "graph-bandit")
    assert env.graph.matrix.toarray().tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize("means", ["km", {"file": "g.csv", "column": "km"}, [1, "inf", 3]])
def test_inf_in_a_file_closes_a_link(load, means, tmp_path):
    (tmp_path / "g.csv").write_text("from,to,km\na,b,1\na,c,inf\nb,c,3\n")
    actions = {"kind": "paths", "file": "g.csv", "source": "a", "target": "c"}
    rewards = {"family": "gaussian", "means": means, "sd": {"share": 0.1}}
    env = pa.load(
        {"kind": "semi-bandit", "minimize": True, "actions": actions, "rewards": rewards}, folder=tmp_path
    )
    pa.save(env, tmp_path / "p.toml")
    assert [action.tolist() for action in pa.load(tmp_path / "p.toml").actions] == [[0, 2]]


MPS = """NAME tiny
ROWS
 N obj
 G one
 E two
COLUMNS
 x obj 3 one 1
 y obj 2 one 1
 y two 1
 z obj 4 two 1
RHS
 rhs one 1 two 1
BOUNDS
 BV b x
 BV b y
 BV b z
ENDATA
"""


def test_a_solvers_model_is_a_polytope(load):
    env = load({"m.mps": MPS}, {"kind": "polytope", "file": "m.mps"}, "cost")
    assert sorted(action.tolist() for action in env.actions) == [[0, 1], [0, 2], [1]]
    assert (env.means.tolist(), env.actions.labels) == ([3, 2, 4], ["x", "y", "z"])
    with pytest.raises(pa.InputError, match="'z' is not binary"):
        load({"m.mps": MPS.replace(" BV b z\n", "")}, {"kind": "polytope", "file": "m.mps"}, "cost")


def test_a_model_of_miplib(load, data):
    env = load({}, {"kind": "polytope", "file": data / "lseu.mps"}, "cost")
    assert np.sum(env.means[env.actions.argmax(-env.means)]) == 1120


NAMED = {"tent": 0.3, "axe": 0.1, "rope": 0.2}
PAIRS = pa.MSets(3, 2, exact=True).named(NAMED)
CHOICES = pa.Knapsack({"tent": 2, "axe": 1, "rope": 1}, 2)


@pytest.mark.parametrize("suffix", ["toml", "json"])
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: pa.Piecewise([NAMED, NAMED], [0, 5]), id="piecewise"),
        pytest.param(lambda: pa.Piecewise([NAMED, NAMED], [0, 5], actions=CHOICES), id="piecewise-sets"),
        pytest.param(lambda: pa.Cascade(pa.Bernoulli(NAMED), 2), id="cascade"),
        pytest.param(lambda: pa.Cascade(pa.Bernoulli(NAMED), actions=CHOICES), id="cascade-sets"),
        pytest.param(lambda: pa.ContextualCascade([0.5], [[1], [0.5], [0]], actions=PAIRS), id="contextual"),
        pytest.param(lambda: pa.ContextualCascade([0.5], pd.Series(NAMED).to_frame(), 2), id="features"),
        pytest.param(lambda: pa.Adversarial(pa.MSets(3, 1), pa.Bernoulli(NAMED)), id="drawn-losses"),
        pytest.param(lambda: pa.Adversarial(pa.MSets(3, 1), pd.DataFrame([NAMED] * 2)), id="losses"),
        pytest.param(lambda: pa.KMax(pa.Bernoulli(NAMED), 2), id="k-max"),
        pytest.param(lambda: pa.ExpectedUtility(PAIRS, pa.Bernoulli(NAMED), {"deadline": 1}), id="utility"),
        pytest.param(lambda: pa.Adversarial(PAIRS, pa.Bernoulli(NAMED)), id="adversarial"),
        pytest.param(lambda: pa.PartialMonitoring(PAIRS, pa.Bernoulli(NAMED)), id="monitoring"),
        pytest.param(lambda: pa.Sleeping(pa.Bandit(pa.Bernoulli(NAMED)), 0.9), id="sleeping"),
    ],
)
def test_a_saved_problem_keeps_the_names_of_its_items(make, suffix, tmp_path):
    pa.save(env := make(), tmp_path / f"p.{suffix}")
    loaded = pa.load(tmp_path / f"p.{suffix}")
    assert list(loaded.structure.actions.labels) == ["tent", "axe", "rope"]
    assert loaded.spec() == env.spec()


@pytest.mark.parametrize(
    "keys", [{"kind": "bandit"}, {"kind": "k-max", "k": 2}, {"kind": "cascade", "slots": 2}]
)
def test_a_files_names_order_the_items_of_its_table(keys, tmp_path):
    (tmp_path / "m.csv").write_text("item,p\na,.2\nb,.7\nc,.5\n")
    rewards = {"family": "bernoulli", "means": {"file": "m.csv", "column": "p"}}
    env = pa.load(keys | {"rewards": rewards, "names": ["c", "a", "b"]}, folder=tmp_path)
    assert list(env.structure.actions.labels) == ["c", "a", "b"]
    assert env.rewards.means.tolist() == [0.5, 0.2, 0.7]


def test_losses_under_one_repeated_heading_can_be_taken_in_order(tmp_path):
    (tmp_path / "l.csv").write_text("loss,loss,loss\n.1,.2,.3\n")
    table = {"actions": {"kind": "m-sets", "d": 3, "m": 1}, "losses": {"file": "l.csv", "by": []}}
    assert pa.load({"kind": "adversarial", **table}, folder=tmp_path).losses.tolist() == [[0.1, 0.2, 0.3]]
