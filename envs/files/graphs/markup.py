"""GraphML and GEXF.

NetworkX decodes the attributes. The elements are walked here, because a NetworkX graph would reorder the
edges, merge those that share an id, and leave out declared defaults.
"""

import warnings
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from ....core.errors import InputError, unknown
from ..text import MOST_DEPTH
from .graph import Listing, assemble, columns_of

_DIRECTIONS = ("directed", "undirected", "mutual")


def read_graphml(content: bytes) -> Listing:
    """Read GraphML, with any nested graphs flattened."""
    from networkx.readwrite.graphml import GraphMLReader

    reader = GraphMLReader()
    root, graph, prefix = _parse(content, reader.NS_GRAPHML)
    if graph.find(f".//{prefix}hyperedge") is not None:
        raise InputError("Hyperedges are not supported.")
    for key in root.iter(prefix + "key"):
        if "yfiles.type" not in key.attrib:
            key.attrib.setdefault("attr.name", key.get("id", ""))
    with warnings.catch_warnings(action="ignore"):  # A key without a type is text, as the standard says.
        keys, defaults = reader.find_graphml_keys(root)

    def records(tag: str) -> list[dict[str, Any]]:
        shared = {
            keys[k]["name"]: value for k, value in defaults.items() if keys[k]["for"] in (tag, "all", None)
        }
        return [shared | reader.decode_data_elements(keys, each) for each in graph.iter(prefix + tag)]

    spellings = {"true": "directed", "1": "directed", "false": "undirected", "0": "undirected"}
    default = graph.get("edgedefault", "undirected")
    defaults_of = {
        edge: inner.get("edgedefault", default)
        for inner in graph.iter(prefix + "graph")  # An inner graph comes later, and has the last word.
        for edge in inner.iter(prefix + "edge")
    }
    kinds = [
        spellings.get(edge.get("directed", ""), defaults_of[edge]) for edge in graph.iter(prefix + "edge")
    ]
    return _listing(graph, prefix, kinds or [default], records("node"), records("edge"))


def read_gexf(content: bytes) -> Listing:
    """Read GEXF. Where some edges have a weight, the others have the format's default of 1."""
    from networkx.readwrite.gexf import GEXFReader

    reader = GEXFReader()
    _, graph, prefix = _parse(content, reader.NS_GEXF)
    reader.timeformat = graph.get("timeformat", "double").replace("date", "string")

    def records(tag: str) -> list[dict[str, Any]]:
        keys = {"weight": {"type": "double", "mode": "static", "title": "weight"}}
        shared: dict[str, Any] = {}
        for declaration in graph.findall(f"{prefix}attributes[@class='{tag}']"):
            declared, defaults = reader.find_gexf_attributes(declaration)
            keys |= declared
            shared |= defaults
        elements = list(graph.iter(prefix + tag))
        if any("weight" in each.attrib for each in elements):
            shared["weight"] = 1.0
        return [
            shared
            | reader.decode_attr_elements(keys, each)
            | {
                key: kind(each.attrib[key])
                for key, kind in (("label", str), ("weight", float))
                if key in each.attrib
            }
            for each in elements
        ]

    default = graph.get("defaultedgetype", "undirected")
    kinds = [edge.get("type", default) for edge in graph.iter(prefix + "edge")]
    return _listing(graph, prefix, kinds or [default], records("node"), records("edge"))


def _listing(
    graph: Element, prefix: str, kinds: list[str], nodes: list[dict[str, Any]], edges: list[dict[str, Any]]
) -> Listing:
    """Return the graph. A mutual edge is two arcs, and so is an undirected one beside arcs."""
    for kind in set(kinds).difference(_DIRECTIONS):
        raise unknown("type of edge", kind, _DIRECTIONS)
    directed = set(kinds) != {"undirected"}
    pairs = [(edge.attrib["source"], edge.attrib["target"]) for edge in graph.iter(prefix + "edge")]
    ids = [node.attrib["id"] for node in graph.iter(prefix + "node")]
    built = assemble(pairs, directed, nodes=ids, edge_data=columns_of(edges), node_data=columns_of(nodes))
    two_way = np.flatnonzero([kind != "directed" for kind in kinds[: len(built)]])
    return Listing(built.with_reverse_arcs(two_way) if directed else replace(built, ordered=False), directed)


def _parse(content: bytes, namespace: str) -> tuple[Element, Element, str]:
    """Return the root, its one graph, and the prefix of tags. The root's namespace becomes ``namespace``."""
    builder, parser = TreeBuilder(), expat.ParserCreate(namespace_separator="}")
    open_tags: list[str] = []
    own: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        space, _, tag = name.rpartition("}")
        if not own:
            own.append(space)
        if len(open_tags) == MOST_DEPTH:
            raise RecursionError
        open_tags.append(f"{{{namespace if space == own[0] else space}}}{tag}")
        builder.start(open_tags[-1], attributes)

    def refuse_entity(name: str, *_: object) -> None:
        raise InputError(
            f"It declares the XML entity {name!r}. Entities can expand without limit, and are refused."
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: builder.end(open_tags.pop())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    parser.Parse(content.lstrip(), True)
    root, prefix = builder.close(), f"{{{namespace}}}"
    graphs = root.findall(prefix + "graph")
    if len(graphs) != 1:
        raise InputError(f"It holds {len(graphs)} graphs, but one is needed.")
    return root, graphs[0], prefix
