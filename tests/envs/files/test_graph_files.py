import gzip
import json

import networkx as nx
import numpy as np
import polyarm as pa
import pytest

ROADS = [("Bonn", "Köln"), ("Köln", "Bad Ems"), ("Bonn", "Köln")]
CSV = "source,target,km\nBonn,Köln,24.5\nKöln,Bad Ems,70\nBonn,Köln,30\n"
GRAPHML = """<graphml><key id="w" for="edge" attr.name="weight" attr.type="double"><default>7</default></key>
<graph edgedefault="undirected"><node id="1"/><node id="2"/><node id="3"/>
<edge id="e" source="3" target="2"><data key="w">1e-5</data></edge><edge id="e" source="1" target="2"/>
<edge id="e" source="3" target="2"><data key="w">2</data></edge></graph></graphml>"""
GML = """graph [ node [ id 1 label "x" ] node [ id 2 label "x" ] node [ id 3 label "1" ]
edge [ source 3 target 2 weight 1e-05 ] edge [ source 1 target 2 weight 7 ]
edge [ source 3 target 2 weight 2 ] ]"""


@pytest.fixture
def read(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return pa.read_graph(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("name", "nodes", "edges"),
    [
        ("Abilene.gml", 11, 14),
        ("Cogentco.gml", 197, 245),
        ("Arnes.graphml", 34, 47),
        ("germany50.json", 50, 88),
        ("rocketfuel-1221.latencies.intra", 108, 153),
        ("CA-GrQc.txt", 5242, 14496),
        ("keller4.clq", 171, 9435),
        ("queen5_5.col", 25, 160),
        ("chesapeake.mtx", 39, 170),
        ("asoiaf-book1-edges.csv", 187, 684),
    ],
)
def test_real_files_open_with_no_option(data, name, nodes, edges):
    graph = pa.read_graph(data / name)
    assert (len(graph.nodes), len(graph), graph.directed) == (nodes, edges, False)
    assert graph.networkx().number_of_edges() == edges


def test_real_files_give_their_known_answers(data):
    def tree(name, **options):
        return nx.minimum_spanning_tree(pa.read_graph(data / name).networkx(), **options).size(**options)

    assert tree("germany50.json", weight="dist") == pytest.approx(3584.74)
    assert tree("rocketfuel-1221.latencies.intra", weight="weight") == 305
    assert pa.read_graph(data / "asoiaf-book1-edges.csv").attribute("weight").sum() == 7366
    assert len(pa.read_graph(data / "rocketfuel-1221.latencies.intra", directed=True)) == 306
    laplacian = nx.laplacian_matrix(pa.read_graph(data / "Arnes.graphml").networkx()).toarray()
    assert round(np.linalg.det(laplacian[1:, 1:])) == 56_373_954
    germany = pa.read_graph(data / "germany50.json")
    route = pa.Paths(germany, "Hamburg", "Muenchen").argmax(-germany.attribute("dist"))
    assert germany.attribute("dist")[route].sum() == pytest.approx(679.78)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.gml", GML),
        ("g.xml", GRAPHML),
        ("g.txt", "# three links\n3 2 1e-5\n1\t2 7\n3 2 2\n"),
        ("g.txt.gz", gzip.compress(b"3\t2\t1e-5\n1 2 7\n3\t2\t2\n", mtime=0)),
        ("g.net", '*Vertices 3\n1 "a b"\n2 "a b"\n*Edges\n3 2 1e-5\n1 2 7\n3 2 2\n'),
        ("g.col", "c x\np edge 3 3\ne 3 2 1e-5\ne 1 2 7\ne 3 2 2\ns 2\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n3 2 1e-5\n1 2 7\n3 2 2"),
    ],
)
def test_edges_keep_their_order_and_stay_apart(read, name, text):
    graph = read(name, text)
    assert [(int(u), int(v)) for u, v in graph.pairs] == [(3, 2), (1, 2), (3, 2)]
    assert graph.attribute("weight").tolist() == [1e-5, 7, 2]
    assert not graph.directed


def _json(convert):
    return lambda graph, path: path.write_text(json.dumps(convert(graph)))


WRITERS = {
    "gml": nx.write_gml,
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "net": nx.write_pajek,
    "edgelist": nx.write_edgelist,
    "edges.bz2": lambda graph, path: nx.write_weighted_edgelist(graph, str(path)),
    "multiline_adjlist": nx.write_multiline_adjlist,
    "links.json": _json(lambda graph: nx.node_link_data(graph, edges="links")),
    "adjacency.json": _json(nx.adjacency_data),
    "cyjs": _json(lambda graph: nx.cytoscape_data(graph) | {"directed": graph.is_directed()}),
    "csv": lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path),
    "matrix.csv": lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path),
}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("suffix", WRITERS)
def test_what_networkx_writes_is_read_back(tmp_path, suffix, directed):
    original = nx.gnm_random_graph(7, 14, seed=1, directed=directed)
    nx.set_edge_attributes(original, {edge: k + 0.5 for k, edge in enumerate(original.edges)}, "weight")
    WRITERS[suffix](original, tmp_path / f"g.{suffix}")
    silent = directed and suffix in ("edgelist", "edges.bz2", "multiline_adjlist", "csv")
    graph = pa.read_graph(tmp_path / f"g.{suffix}", directed=True if silent else None)
    ids = [int(node) - (suffix == "net") for node in graph.nodes]
    found = [(ids[u], ids[v], w) for u, v, w in zip(graph.tails, graph.heads, graph.attribute("weight"))]
    assert graph.directed == directed
    assert len(found) == 14
    assert all(original[u][v]["weight"] == weight for u, v, weight in found)


@pytest.mark.parametrize(
    ("suffix", "write"), [("adjlist", nx.write_adjlist), ("g6", nx.write_graph6), ("s6", nx.write_sparse6)]
)
def test_formats_without_weights(tmp_path, suffix, write):
    original = nx.petersen_graph()
    original.add_node(10)
    write(original, tmp_path / f"g.{suffix}")
    graph = pa.read_graph(tmp_path / f"g.{suffix}")
    assert graph.nodes == list(range(11))
    assert sorted(map(sorted, graph.pairs)) == sorted(map(sorted, original.edges))


def test_leda_and_mixed_pajek(read):
    leda = read("g.gw", "LEDA.GRAPH\nstring\nint\n-1\n2\n|{a}|\n|{b}|\n2\n2 1 0 |{4}|\n2 1 0 |{3}|\n")
    assert (leda.pairs, leda.attribute("label").tolist(), leda.nodes[leda.number("b")]) == (
        [(2, 1)] * 2,
        [4, 3],
        2,
    )
    assert read("g.net", "*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n").pairs == [(1, 2), (2, 3), (3, 2)]


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace(",", ";").replace("24.5", "24,5"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        CSV.replace("Köln", "Ko\u0308ln", 1),
        "Roads,,\n,,\n" + CSV + ",,\n",
        "km,To,From\n24.5,Köln,Bonn\n70,Bad Ems,Köln\n30,Köln,Bonn\n",
    ],
)
def test_csv_as_people_save_it(read, text):
    graph = read("g.csv", text)
    assert graph.pairs == ROADS
    assert graph.attribute("km").tolist() == [24.5, 70, 30]


def test_direction_of_edge_lists(read):
    both, some = "0 1 5\n1 2 6\n1 0 5\n2 1 6\n", "0 1\n1 0\n1 2\n"
    assert read("g.txt", both).pairs == [(0, 1), (1, 2)]
    assert len(read("g.txt", both, directed=True)) == len(read("g.txt", both, reciprocal="keep")) == 4
    assert read("g.txt", "# Directed graph\n" + some).directed
    assert len(read("g.txt", some, directed=False)) == 3
    assert len(read("g.txt", some, reciprocal="merge")) == 2
    assert read("g.csv", "Source,Target,Type\na,b,Directed\n").directed
    triangle = "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n"
    assert read("g.mtx", triangle, directed=True).pairs == [(2, 1), (1, 2)]


def test_nodes_are_found_by_id_or_label_and_never_guessed(read):
    graph = read("g.gml", GML)
    assert [graph.nodes[graph.number(name)] for name in (2, "3", {"id": 1}, {"label": 1})] == [2, 3, 1, 3]
    for name in ("x", 1):
        with pytest.raises(pa.InputError, match="ambiguous"):
            graph.number(name)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "0 1\n1 0\n1 2\n", "Set directed"),
        ("g.txt", "0 1 5\n1 0 6\n", "Set directed"),
        ("g.csv", "0,1,1\n1,0,0\n1,0,0\n", "set format"),
        ("g.csv", "ann,bob\ncy,di\n", "Set header"),
        ("g.txt", "4 3\n1 2\n2 3\n3 4\n", "may count the nodes"),
        ("g.csv", "id,a,b\n1,x,y\n2,y,z\n", "ends"),
        ("g.csv", CSV + CSV, "repeats the header"),
        ("g.csv", CSV + "Total,,124.5\n", "Line 5"),
        ("g.csv", CSV.encode("utf-16"), "UTF-8"),
        ("g.col", "p edge 3 3\ne 1 2\n", "promises 3"),
        ("g.col", "p edge 2 1\ne 0 1\n", "not a listed node"),
        ("g.col", "p edge 99999999999 0\n", "limit"),
        ("g.net", "*Vertices 99999999999\n", "limit"),
        ("g.s6", ":~~~~~~~~", "limit"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 99999999999\n1 2 1\n", "size line"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 0,5\n", "line 3"),
        ("g.graphml", '<!DOCTYPE g [<!ENTITY a "aa">]><graphml>&a;</graphml>', "entity"),
        ("g.graphml", "<a>" * 1000, "nested"),
        ("g.graphml", GRAPHML[:-30], "not a valid graphml"),
        ("g.gml", "graph [ " + "a [ " * 5000, "nested"),
        ("g.json", '{"nodes": [{"id": 0}], "links": [{"source": 0}]}', "'target' is missing"),
        ("g.csv", ",a,b\na,0,nan\nb,1,0\n", "'nan'"),
        ("g.txt", "1.0 2.0\n2.0 nan\n", "missing value"),
        ("g.json", '{"nodes": [NaN, 1], "links": []}', "node must be"),
        ("g.csv", "Bonn;Rom;1.480;0,01\nRom;Ulm;950;0,02\n", "Set decimal"),
        ("g.txt", "a b 1\n#b c 2\nc a 3\n", "Set comments"),
        ("g.txt.gz", b"0 1\n", "gzip"),
        ("g.txt", "0 1 {'w': print(1)}\n", "plain attributes"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_doubtful_and_damaged_files_are_refused(read, name, text, message):
    with pytest.raises(pa.InputError, match=message):
        read(name, text)


def test_a_compressed_file_is_limited_by_what_it_expands_to(read, monkeypatch):
    monkeypatch.setattr("polyarm.envs.files.text.MOST_BYTES", 1000)
    with pytest.raises(pa.InputError, match="limit"):
        read("g.txt.gz", gzip.compress(b"0 1\n" * 1000))


def test_too_many_lines_are_refused_before_they_are_parsed(read, monkeypatch):
    monkeypatch.setattr("polyarm.envs.files.sheets.MOST_ROWS", 100)
    with pytest.raises(pa.InputError, match="limit"):
        read("g.txt", "0 1\n" * 101)


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("source\ttarget\tkm\nhome\t#1\t2\n#1\twork\t3\n", [("home", "#1"), ("#1", "work")]),
        ("#1 work 3\nhome #1 2\n", [("#1", "work"), ("home", "#1")]),
        ("Gate 1,Gate 2\nGate 2,Gate 3\n", [("Gate 1", "Gate 2"), ("Gate 2", "Gate 3")]),
        ("Perth,WA Ayr,Q 7\nAyr,Q Eden,NSW 2\n", [("Perth,WA", "Ayr,Q"), ("Ayr,Q", "Eden,NSW")]),
        ("a b 0,5\nb c 0,25\n", [("a", "b"), ("b", "c")]),
        ("% bip unweighted\n% 2 2 1\n1 1\n2 1\n2 2\n", [("r1", "c1"), ("r2", "c1"), ("r2", "c2")]),
        ("source,target\n007,7\nNA,True\n", [("007", "7"), ("NA", "True")]),
        (",,\n,from,to\n,a,b\n", [("a", "b")]),
    ],
)
def test_awkward_names_of_nodes(read, text, pairs):
    assert read("g.txt", text).pairs == pairs


def test_what_markup_declares(read):
    nested = """<graphml><key id="km" for="edge"/><graph edgedefault="directed"><node id="a"/><node id="b">
    <graph edgedefault="undirected"><node id="c"/><edge source="b" target="c"><data key="km">2.5</data></edge>
    </graph></node><edge source="a" target="b"><data key="km">1</data></edge></graph></graphml>"""
    graph = read("g.graphml", nested)
    assert (graph.directed, graph.pairs) == (True, [("b", "c"), ("a", "b"), ("c", "b")])
    assert graph.attribute("km").tolist() == [2.5, 1, 2.5]
    mutual = """<gexf><graph defaultedgetype="directed"><nodes><node id="a"/><node id="b"/></nodes>
    <edges><edge source="a" target="b" type="mutual"/></edges></graph></gexf>"""
    assert read("g.gexf", mutual).pairs == [("a", "b"), ("b", "a")]


def test_a_two_mode_matrix(data):
    graph = pa.read_graph(data / "divorce.net")
    matchings = pa.Matchings(graph)
    assert (len(graph.nodes), len(graph), matchings.n_rows, matchings.n_columns) == (59, 225, 50, 9)
