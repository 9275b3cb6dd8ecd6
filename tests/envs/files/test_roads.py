"""Road networks: zones, coordinates, and noise as a share of each mean."""

import math

import networkx as nx
import numpy as np
import polyarm as pa
import pytest

TNTP = """<NUMBER OF NODES> 4
<FIRST THRU NODE> 4
<NUMBER OF LINKS> 4
<END OF METADATA>

~\tTail\tHead\tCapacity (veh/h)\tLength (ft)\tFree Flow Time (min)\t;
\t1\t2\t9\t9\t1\t;
\t2\t3\t9\t9\t1\t;
\t1\t4\t9\t9\t0\t;
\t4\t3\t9\t9\t5;
"""


def routes(file, source, target, means="free_flow_time", **keys):
    actions = {"kind": "paths", "file": file, "source": source, "target": target, **keys}
    rewards = {"family": "gaussian", "means": means, "sd": {"share": 0.2}}
    return pa.load({"kind": "semi-bandit", "minimize": True, "actions": actions, "rewards": rewards})


def test_zones_are_not_crossed_even_after_saving(tmp_path):
    (tmp_path / "net.tntp").write_text(TNTP)
    pa.save(routes(tmp_path / "net.tntp", 1, 3), tmp_path / "p.toml")
    env = pa.load(tmp_path / "p.toml")
    assert [action.tolist() for action in env.actions] == [[2, 3]]
    assert env.rewards.sd.tolist() == [0.2, 0.2, 0, 1]
    assert routes(tmp_path / "net.tntp", 1, 3, zones=[]).best_action.tolist() == [0, 1]
    with pytest.raises(pa.InputError, match="through a zone"):
        routes(tmp_path / "net.tntp", 1, 3, zones=[2, 4])
    (tmp_path / "cut.tntp").write_text(TNTP.rpartition("\t4\t3")[0])
    with pytest.raises(pa.InputError, match="promises 4 links"):
        pa.read_graph(tmp_path / "cut.tntp")


@pytest.mark.parametrize(
    ("name", "size", "target", "time"),
    [
        ("SiouxFalls", (24, 76), 15, 23),
        ("friedrichshain-center", (224, 523), 105, 154.6667),
        ("Anaheim", (416, 914), 21, 21.8132),
        ("ChicagoSketch", (933, 2950), 928, 103.54),
        ("ChicagoRegional", (12979, 39018), 6784, 106.048),
    ],
)
def test_cities(data, name, size, target, time):
    env = routes(data / f"{name}_net.tntp", 1, target)
    assert (len(env.actions.edges.nodes), env.actions.n_items) == size
    assert env.means[env.best_action].sum() == pytest.approx(time, abs=1e-4)


def test_lengths_names_and_places_come_from_the_nodes_and_are_saved(tmp_path):
    graph = nx.path_graph(["1", "between", "0"])
    nx.set_node_attributes(graph, {"1": 0.0, "0": 90.0}, "Longitude")
    nx.set_node_attributes(graph, {"1": 0.0, "0": 0.0}, "Latitude")
    nx.write_gml(graph, tmp_path / "g.gml")
    with pytest.raises(pa.InputError, match="'between' has no coordinates"):
        routes(tmp_path / "g.gml", {"id": 0}, 2, "great-circle")
    assert routes(tmp_path / "g.gml", {"id": 0}, 2, "euclidean", locate=True).means.tolist() == [45, 45]
    pa.save(routes(tmp_path / "g.gml", {"id": 0}, 2, "great-circle", locate=True), tmp_path / "p.toml")
    env = pa.load(tmp_path / "p.toml")
    assert env.means == pytest.approx([2 * math.pi * 6371 / 8] * 2, rel=1e-5)
    assert env.actions.edges.names == ["1", "between", "0"]
    assert env.actions.edges.coordinates.tolist() == [[0, 0], [45, 0], [90, 0]]


def test_great_circles_match_published_lengths(data):
    graph = pa.read_graph(data / "germany50.json")
    assert graph.attribute("great-circle") == pytest.approx(graph.attribute("dist"), rel=1e-3)
    assert np.isfinite(pa.read_graph(data / "Cogentco.gml", locate=True).attribute("great-circle")).all()
