"""GML, JSON, adjacency lists and graph6."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....core.errors import InputError
from ..text import parse_json
from .edgelist import attribute_table, numbered
from .graph import Graph, Listing, checked_size, columns_of, from_networkx, from_records

# NetworkX would split 1e-05 into the number 1 and a key e, and it knows NAN and INF in capitals only.
_GML_NUMBERS = re.compile(r'"[^"]*"|(?<![\w.])([0-9]+)([eE][+-]?[0-9]+)\b|\b(NaN|Inf)\b')


def read_gml(text: str) -> Listing:
    """Read GML. Nodes are known by their ids, so labels may repeat."""
    import networkx as nx

    text = _GML_NUMBERS.sub(lambda m: f"{m[1]}.{m[2]}" if m[1] else m[0].upper() if m[3] else m[0], text)
    # As an attribute of an empty graph, the file is parsed with its edges in order and repeats allowed.
    document = nx.parse_gml(f"graph [ file [ {text}\n] ]").graph["file"]
    graph = document.get("graph")
    if not isinstance(graph, dict):
        raise InputError("A GML file must hold exactly one graph.")
    nodes, edges = (
        [each] if isinstance(each, dict) else each for each in (graph.get(k, []) for k in ("node", "edge"))
    )
    return from_records(nodes, edges, _flag(graph.get("directed", 0)))


def read_json(text: str) -> Listing:
    """Read the node-link, adjacency or Cytoscape JSON that NetworkX and D3 write."""
    document = parse_json(text)
    if isinstance(document, dict) and isinstance(document.get("elements"), dict):
        parts = {
            key: [each["data"] for each in document["elements"].get(key, [])] for key in ("nodes", "edges")
        }
        # NetworkX writes ids as text here, and the ends of edges as they were.
        edges = [edge | {end: str(edge[end]) for end in ("source", "target")} for edge in parts["edges"]]
        document |= {"nodes": [node | {"id": str(node["id"])} for node in parts["nodes"]], "edges": edges}
    keys = [key for key in ("edges", "links", "adjacency") if isinstance(document, dict) and key in document]
    if (
        len(keys) != 1
        or not isinstance(document.get("nodes"), list)
        or not isinstance(document[keys[0]], list)
    ):
        raise InputError(
            "A graph in JSON needs a list 'nodes', and one list 'edges', 'links' or 'adjacency'."
        )
    nodes = [
        {"id": k} | node if isinstance(node, dict) else {"id": node}
        for k, node in enumerate(document["nodes"])
    ]
    directed = _flag(document.get("directed", False))
    edges = _adjacent(nodes, document["adjacency"], directed) if keys == ["adjacency"] else document[keys[0]]
    if not all(isinstance(edge, dict) for edge in edges):
        raise InputError("Each edge must be an object with 'source' and 'target'.")
    return from_records(nodes, edges, directed)


def read_adjacency_list(text: str) -> Listing:
    """Read lines of a node and its neighbours, or NetworkX's form with one neighbour a line."""
    lines = [line for raw in text.split("\n") if (line := raw.partition("#")[0].strip())]
    cells: list[str] = []
    listed, records = [], []
    if any(line.endswith("}") for line in lines):
        remaining = iter(lines)
        for line in remaining:
            node, degree = line.split()
            listed.append(node)
            for _ in range(int(degree)):
                neighbour, *table = next(remaining).split(None, 1)
                cells += node, neighbour
                records.append(attribute_table(table[0]) if table else {})
    else:
        for node, *neighbours in map(str.split, lines):
            listed.append(node)
            cells += (end for neighbour in neighbours for end in (node, neighbour))
    codes = {cell: code for code, cell in enumerate(dict.fromkeys(listed + cells))}
    nodes, ends = numbered(list(codes), np.array([codes[cell] for cell in cells], np.int64))
    graph = Graph(nodes, ends[::2].copy(), ends[1::2].copy(), False, columns_of(records))
    return Listing(graph, None, both_ways=True)


def read_graph6(text: str) -> Listing:
    """Read one graph in graph6 or sparse6, which give no order to the edges: theirs is NetworkX's."""
    import networkx as nx

    lines = re.sub(r">>(?:graph|sparse)6<<", "", text).encode().split()
    if len(lines) != 1:
        raise InputError(f"It holds {len(lines)} graphs, but one is needed.")
    checked_size(nx.readwrite.graph6.data_to_n([byte - 63 for byte in lines[0].lstrip(b":")[:8]])[0])
    parse = nx.from_sparse6_bytes if lines[0].startswith(b":") else nx.from_graph6_bytes
    return Listing(from_networkx(parse(lines[0])), False)


def _flag(value: object) -> bool:
    if value not in (0, 1):
        raise InputError(f"directed must be true or false (1 or 0 in GML), not {value!r}.")
    return bool(value)


def _adjacent(
    nodes: Sequence[Mapping[str, Any]], rows: Sequence[Any], directed: bool
) -> list[dict[str, Any]]:
    edges, done = [], set()
    for node, row in zip(nodes, rows, strict=True):
        for entry in row:
            if directed or repr(entry["id"]) not in done:
                data = {key: value for key, value in entry.items() if key != "id"}
                edges.append(data | {"source": node["id"], "target": entry["id"]})
        done.add(repr(node["id"]))
    return edges
