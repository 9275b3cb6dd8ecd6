"""A damaged file is read or refused with a message, and never ends in another error."""

import contextlib

import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

SEEDS = {
    "g.csv": 'from;to;km\n"A B";C;1,5\nC;#4;2,25\n',
    "g.txt": "# roads\n1 2 0.5\n2 3 1.25\n3 4 7\n4 1 2\n",
    "g.edgelist": "0 1 {'weight': 2}\n1 2 {'weight': 3}\n",
    "m.csv": ",a,b\na,0,1\nb,2,0\n",
    "g.col": "c x\np edge 3 2\ne 1 2\ne 2 3\n",
    "g.mtx": "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 0.5\n2 3 1.5\n",
    "g.tntp": "<NUMBER OF LINKS> 2\n<END OF METADATA>\n~ a b time ;\n1 2 5 ;\n2 3 0 ;\n",
    "g.net": '*Vertices 3 1\n1 "a"\n*Matrix\n1 2\n',
    "g.adjlist": "1 2 3\n2 3\n",
    "t.csv": "name,rate\nshoes,0.25\nred hats,0.5\n",
    "t.txt": "x 0.1  0.2\ny 0.3 0.4\n",
    "t.json": '[{"name": "a", "rate": 0.5}, {"name": "b", "rate": 1}]',
}
PIECES = ["", "\n", "\n \n", *',; \t"#%.-0é\x0c\u2028', "1e400", "nan", "True", "null", "9" * 20]


@pytest.mark.parametrize("name", SEEDS)
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 90), st.integers(0, 4), st.sampled_from(PIECES)), max_size=3))
def test_damage_gets_a_message(tmp_path_factory, name, edits):
    text, path = SEEDS[name], tmp_path_factory.getbasetemp() / name
    for place, length, piece in edits:
        start = place % (len(text) + 1)
        text = text[:start] + piece + text[start + length :]
    path.write_text(text, "utf-8")
    means = {"file": path} | ({} if name == "t.txt" else {"column": "rate"})
    with contextlib.suppress(pa.InputError) if edits else contextlib.nullcontext():
        if name == "t.txt":
            assert pa.read_table(path).ndim == 2
        elif name.startswith("t"):
            assert len(pa.load({"kind": "bandit", "rewards": {"family": "gaussian", "means": means}}).means)
        else:
            graph = pa.read_graph(path)
            assert all(len(values) == len(graph.pairs) for values in graph.edge_data.values())
