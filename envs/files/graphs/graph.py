"""A graph with the attributes that its file gave."""

import math
import re
import reprlib
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np

from ....core.arrays import LARGEST, Floats, Ints
from ....core.errors import InputError, unknown
from ....core.names import Labels
from ....oracles.sets.edges import NAMING_ATTRIBUTES, Columns, Edges
from ..decimals import is_plain

MOST_NODES = 10_000_000

_EARTH_RADIUS = 6371.0088  # The mean, in km.
_ID = re.compile(r"(?:\b|_|edge|link|arc|osm)id$|^(?:edge|link|arc)$", re.I)
_LENGTHS = ("great-circle", "euclidean")


@dataclass(frozen=True, eq=False, repr=False)
class Graph(Edges):
    """Nodes and edges in the order of their file, with their attributes.

    It goes wherever a NetworkX graph or a list of edges does, and edge k is then item k.
    """

    edge_data: Columns = field(default_factory=dict)
    matrix: bool = field(default=False, kw_only=True)
    """Whether the edges are the stored entries of a sparse matrix, of which some may be 0."""
    cells: bool = field(default=False, kw_only=True)
    """Whether the file calls the two ends of an edge its row and its column."""

    def links(self) -> "Graph":
        """Return the graph without the entries of a matrix that are 0, for uses that read no weight."""
        weights = self.edge_data.get("weight") if self.matrix else None
        return self if weights is None else self.take(np.flatnonzero(weights))

    @property
    def labels(self) -> list[tuple[Hashable, Hashable]]:
        """Each edge as the names of its ends."""
        return Edges(self.names, self.tails, self.heads, self.directed).pairs

    def attribute(self, name: str) -> Floats:
        """Return the number that each edge has under ``name``.

        Where nodes have coordinates, "great-circle" is an edge's length in km on the globe, and
        "euclidean" its length in the plane.
        """
        if name not in self.edge_data:
            points = self.coordinates
            if points is not None and name in _LENGTHS:
                return self._lengths(points, on_globe=name == "great-circle")
            if points is None and not self.edge_data:
                raise InputError(f"Unknown edge attribute {name!r}: the edges have none.")
            raise unknown("edge attribute", name, [*self.edge_data, *_LENGTHS * (points is not None)])
        values = self.edge_data[name]
        if not set(map(type, values)) <= {float}:
            # Some programs, such as OSMnx, store every number as text.
            values = [
                float(each) if isinstance(each, str) and is_plain(each.strip()) else each for each in values
            ]
            for edge, value in enumerate(values):
                if (
                    isinstance(value, bool)
                    or not isinstance(value, Real)
                    or LARGEST < abs(values[edge]) < math.inf
                ):
                    found = (
                        "no value" if value is None else f"{reprlib.repr(value)}, which is no plain number,"
                    )
                    raise InputError(f"Edge {edge}, {self.pairs[edge]}, has {found} for {name!r}.")
        return np.array(values, np.float64)

    @property
    def edge_ids(self) -> Columns:
        """The attributes that differ for each edge, and are text or are called an id."""
        return {
            name: values
            for name, values in self.edge_data.items()
            if set(map(type, values)) <= ({str, int, float} if _ID.search(name) else {str})
            and len(set(values)) == len(self)
        }

    def number(self, node: Any, role: str = "node") -> int:
        """Return the position of the one node that has this id, label or name; 7 and "7" are alike.

        Where several do, ``{"id": 7}`` or ``{"label": "7"}`` says which attribute is meant.
        """
        columns = {key: values for key, values in self.node_data.items() if key.lower() in NAMING_ATTRIBUTES}
        columns["id"] = self.nodes
        if isinstance(node, Mapping):
            known = self.node_data | columns
            if len(node) != 1 or next(iter(node)) not in known:
                raise InputError(f"The {role} {node!r} must have one key, out of: {', '.join(known)}.")
            [(key, node)] = node.items()
            columns = {key: known[key]}
        name = label(node)
        found: set[int] = set()
        for values in columns.values():
            exact = [k for k, value in enumerate(values) if value == name]
            found.update(
                exact
                or (k for k, value in enumerate(values) if value is not None and _text(value) == _text(name))
            )
        if not found:
            raise unknown(
                role,
                name,
                {str(each): 0 for values in columns.values() for each in values if each is not None},
            )
        if len(found) > 1:
            ids = [self.nodes[k] for k in sorted(found)]
            raise InputError(
                f"The {role} {name!r} is ambiguous: it is the id, label or name of the nodes with ids "
                f"{reprlib.repr(ids)}. Choose one as {{id = {ids[0]!r}}}."
            )
        return found.pop()

    def networkx(self) -> Any:
        """Return a NetworkX graph with the attributes; a multigraph if some edges are parallel.

        NetworkX keeps edges in an order of its own, so each gets its number here as the attribute ``item``,
        unless the file uses that name.
        """
        import networkx as nx

        parallel = len(np.unique(self.pair_codes())) < len(self)
        kinds = (nx.MultiDiGraph, nx.MultiGraph) if parallel else (nx.DiGraph, nx.Graph)
        graph = kinds[0 if self.directed else 1]()
        graph.add_nodes_from((node, _row(self.node_data, k)) for k, node in enumerate(self.nodes))
        graph.add_edges_from(
            (*pair, {"item": k} | _row(self.edge_data, k)) for k, pair in enumerate(self.pairs)
        )
        return graph

    def pair_codes(self) -> Ints:
        """Return one number for each edge, which parallel edges share."""
        ends = np.array([self.tails, self.heads])
        first, second = ends if self.directed else np.sort(ends, axis=0)
        return np.asarray(first * len(self.nodes) + second)

    def take(self, edges: Ints) -> "Graph":
        """Return the graph with only these edges, in this order."""
        chosen = edges.tolist()
        data = {name: [values[k] for k in chosen] for name, values in self.edge_data.items()}
        return replace(self, tails=self.tails[edges], heads=self.heads[edges], edge_data=data)

    def located(self) -> "Graph":
        """Return the graph with each node that has no coordinates at the mean of its neighbours."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components, laplacian
        from scipy.sparse.linalg import splu

        if (points := self.coordinates) is None:
            raise InputError("No node has coordinates, so none can be located.")
        links = csr_array((np.ones(len(self)), (self.tails, self.heads)), (len(points),) * 2)
        known, parts = ~np.isnan(points[:, 0]), connected_components(links, directed=False)[1]
        free = ~known & np.isin(parts, parts[known])
        if free.any():
            rows = csr_array(laplacian(links + links.T))[free]
            points[free] = splu(rows[:, free].tocsc()).solve(-rows[:, known] @ points[known])
        # Coordinates under these names come before any others.
        located = {"longitude": points[:, 0].tolist(), "latitude": points[:, 1].tolist()}
        return replace(self, node_data=self.node_data | located)

    def _lengths(self, points: Floats, *, on_globe: bool) -> Floats:
        ends = np.append(self.tails, self.heads)
        if len(lacking := ends[np.isnan(points[ends, 0])]):
            raise InputError(
                f"The node {self.names[lacking[0]]!r} has no coordinates. "
                "Set locate to true to place such nodes at the mean of their neighbours."
            )
        if not on_globe:
            return np.asarray(np.hypot(*(points[self.tails] - points[self.heads]).T))
        if (np.abs(points[ends]) > (360, 90)).any():
            raise InputError('The coordinates are not degrees of longitude and latitude. Use "euclidean".')
        (x, y), (u, v) = np.radians(points[self.tails]).T, np.radians(points[self.heads]).T
        haversine = np.sin((v - y) / 2) ** 2 + np.cos(y) * np.cos(v) * np.sin((u - x) / 2) ** 2
        return np.asarray(2 * _EARTH_RADIUS * np.arcsin(np.sqrt(haversine.clip(max=1))))

    def sided(self) -> "Graph":
        """Return the graph in which no node is at both ends: if any is, they become r1, ... and c1, ..."""
        if not np.isin(self.tails, self.heads).any():
            return self
        nodes: list[Hashable] = [f"{side}{node}" for side in "rc" for node in self.nodes]
        return replace(self, nodes=nodes, heads=self.heads + len(self.nodes), node_data={})

    def with_reverse_arcs(self, edges: Ints) -> "Graph":
        """Return the directed graph in which these edges are arcs both ways, the reverse ones last."""
        proper = edges[self.tails[edges] != self.heads[edges]]
        doubled = self.take(np.append(np.arange(len(self)), proper))
        tails, heads = np.append(self.tails, self.heads[proper]), np.append(self.heads, self.tails[proper])
        return replace(doubled, tails=tails, heads=heads, directed=True, ordered=True, mirrored=False)

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        attributes = f"; edge attributes: {', '.join(self.edge_data)}" if self.edge_data else ""
        return f"<Graph, {kind}, {len(self.nodes)} nodes, {len(self)} edges{attributes}>"


class Attributes(Protocol):
    """Items that came from a file with numbers of their own, as the edges of a `Graph` do."""

    @property
    def naming(self) -> Labels:
        """The names of the items."""

    def attribute(self, name: str) -> Floats:
        """Return one number for each item."""


class Listing(NamedTuple):
    """A graph as its file lists it, with what the file says about direction."""

    graph: Graph
    declared: bool | None
    """Whether the file says that it is directed, or None if it does not say."""
    both_ways: bool = False
    """Whether the format's way to give an undirected graph may be to list each link in both directions."""


def checked_size(n_nodes: int) -> int:
    """Return a number of nodes that a file declares, if it is within the limit."""
    if not 0 <= n_nodes <= MOST_NODES:
        raise InputError(f"It declares {n_nodes:,} nodes; the limit is {MOST_NODES:,}.")
    return n_nodes


def from_records(
    nodes: Sequence[Mapping[str, Any]], edges: Sequence[Mapping[str, Any]], directed: bool
) -> Listing:
    """Return the graph of nodes that each have an ``id``, and edges with a ``source`` and a ``target``."""
    graph = assemble(
        ((label(edge["source"]), label(edge["target"])) for edge in edges),
        directed,
        nodes=[label(node["id"]) for node in nodes],
        edge_data=columns_of(edges, ("source", "target")),
        node_data=columns_of(nodes, ("id",)),
    )
    return Listing(replace(graph, ordered=directed), directed)


def from_networkx(graph: Any, directed: bool | None = None) -> Graph:
    """Return a NetworkX graph with its attributes, and its edges in the order of ``graph.edges``."""
    plain = Edges.of(graph, directed)
    edge_data = columns_of([record for *_, record in graph.edges(data=True)])
    return Graph(
        plain.nodes,
        plain.tails,
        plain.heads,
        plain.directed,
        edge_data,
        node_data=plain.node_data,
        ordered=plain.ordered,
    )


def assemble(
    pairs: Iterable[Sequence[Hashable]],
    directed: bool,
    *,
    nodes: Sequence[Hashable] | None = None,
    edge_data: Columns | None = None,
    node_data: Columns | None = None,
) -> Graph:
    """Return the graph of these edges. Without ``nodes``, nodes come in the order in which they appear."""
    ends = [node for pair in pairs for node in pair]
    listed = list(dict.fromkeys(ends) if nodes is None else nodes)
    numbers = {node: k for k, node in enumerate(listed)}
    if len(numbers) < len(listed):
        repeated = next(node for k, node in enumerate(listed) if numbers[node] != k)
        raise InputError(f"Two nodes have the id {repeated!r}.")
    try:
        array = np.array([numbers[node] for node in ends], np.int64)
    except KeyError as error:
        node = error.args[0]
        raise InputError(
            f"Edge {ends.index(node) // 2} ends at {node!r}, which is not a listed node."
        ) from None
    tails, heads = array[::2].copy(), array[1::2].copy()
    return Graph(listed, tails, heads, directed, edge_data or {}, node_data=node_data or {})


def columns_of(records: Sequence[Mapping[Any, Any]], without: Sequence[str] = ()) -> Columns:
    """Turn one table of attributes for each node or edge into one list for each attribute."""
    names = dict.fromkeys(name for record in records for name in record if name not in without)
    if len(names) * len(records) > 20 * MOST_NODES:
        raise InputError(f"There are {len(names):,} different attributes, too many for a graph of this size.")
    return {str(name): [record.get(name) for record in records] for name in names}


def label(value: Any) -> Hashable:
    """Return a node's label as a file gave it, with lists turned back into tuples."""
    if isinstance(value, list | tuple):
        return tuple(map(label, value))
    if value is None or not isinstance(value, Hashable) or value != value:
        raise InputError(f"A node must be a number, text or a list of them, not {reprlib.repr(value)}.")
    return value


def _text(name: object) -> str:
    return unicodedata.normalize("NFC", str(name))


def _row(columns: Columns, position: int) -> dict[str, Any]:
    return {name: values[position] for name, values in columns.items() if values[position] is not None}
