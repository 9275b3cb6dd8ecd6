"""Graphs as users give them, turned into numbered nodes and edges."""

from collections.abc import Hashable, Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints, flag
from ...core.errors import InputError, unknown
from ...core.names import Labels

Columns = dict[str, list[Any]]
"""Each attribute's values, in the order of the nodes or edges, with None where one has none."""

NAMING_ATTRIBUTES = ("label", "name")
_AXES = (("longitude", "latitude"), ("lon", "lat"), ("lng", "lat"), ("x", "y"))


def is_networkx(graph: object) -> bool:
    """Return whether this is a NetworkX graph, without importing NetworkX."""
    return hasattr(graph, "is_directed")


@dataclass(frozen=True, eq=False)
class Edges:
    """Edge k joins ``nodes[tails[k]]`` to ``nodes[heads[k]]``. Parallel edges and loops stay."""

    nodes: list[Hashable]
    tails: Ints
    heads: Ints
    directed: bool
    _: KW_ONLY
    node_data: Columns = field(default_factory=dict)
    zones: tuple[Hashable, ...] = ()
    """The nodes at which a route may start or end, but through which it may not pass."""
    ordered: bool = True
    """Whether it means something which end of an edge comes first, as it does in a table of two columns."""
    mirrored: bool = False
    """Whether an edge stands for two entries of its file, (u, v) and (v, u)."""

    @classmethod
    def of(cls, graph: Any, directed: bool | None = None) -> "Edges":
        """Read a NetworkX graph, in the order of ``graph.edges``, or a list of pairs of nodes.

        ``directed`` defaults to the graph's own kind, and to false for a list.
        """
        directed = None if directed is None else flag(directed, "directed")
        if isinstance(graph, Edges):
            return graph if directed is None else replace(graph, directed=directed)
        numbers: dict[Hashable, int] = {}
        pairs: Iterable[Any] = graph.tolist() if isinstance(graph, np.ndarray) else graph
        node_data: Columns = {}
        if is_networkx(graph):
            keys = dict.fromkeys(key for _, record in graph.nodes(data=True) for key in record)
            node_data = {str(key): [record.get(key) for _, record in graph.nodes(data=True)] for key in keys}
            if directed and not graph.is_directed():
                raise InputError("Got directed=True with an undirected graph. Pass graph.to_directed().")
            numbers, pairs = {node: k for k, node in enumerate(graph)}, graph.edges()
            directed = graph.is_directed() if directed is None else directed
        if isinstance(pairs, str) or not isinstance(pairs, Iterable):
            raise InputError(f"Got {graph!r} as a graph. Pass a NetworkX graph or a list of edges.")
        ends: list[int] = []
        for position, pair in enumerate(pairs):
            try:
                tail, head = [pair] if isinstance(pair, str) else pair
                ends += (numbers.setdefault(tail, len(numbers)), numbers.setdefault(head, len(numbers)))
            except (TypeError, ValueError):
                raise InputError(f"Edge {position} is {pair!r}, but an edge is a pair of nodes.") from None
        array = np.array(ends, np.int64)
        if missing := [node for node in numbers if node != node]:
            raise InputError(f"An edge ends at {missing[0]!r}, which is no node. Remove it, or name its end.")
        tails, heads, ordered = (
            array[::2].copy(),
            array[1::2].copy(),
            not is_networkx(graph) or graph.is_directed(),
        )
        return cls(list(numbers), tails, heads, bool(directed), node_data=node_data, ordered=ordered)

    def __len__(self) -> int:
        return len(self.tails)

    @property
    def pairs(self) -> list[tuple[Hashable, Hashable]]:
        """Each edge as the user's two node labels."""
        return [(self.nodes[tail], self.nodes[head]) for tail, head in zip(self.tails, self.heads)]

    @property
    def has_loops(self) -> bool:
        """Whether some edge has the same node at both ends."""
        return bool((self.tails == self.heads).any())

    @property
    def names(self) -> list[Hashable]:
        """The nodes' ``label`` or ``name`` if each has a different one, and otherwise their ids."""
        for key, values in self.node_data.items():
            texts = {value for value in values if isinstance(value, str) and value}
            if key.lower() in NAMING_ATTRIBUTES and len(texts) == len(self.nodes):
                return values
        return self.nodes

    @property
    def coordinates(self) -> Floats | None:
        """Each node's longitude and latitude, or x and y, or ``pos``, with NaN for a node that has none."""
        data = {key.lower(): values for key, values in self.node_data.items()}
        found = [list(zip(data[x], data[y])) for x, y in _AXES if x in data and y in data]
        points = np.array(list(map(_point, found[0] if found else data.get("pos", []))))
        return points if np.isfinite(points).any() else None

    @property
    def labels(self) -> list[tuple[Hashable, Hashable]]:
        """What to call each edge in print."""
        return self.pairs

    @property
    def naming(self) -> Labels:
        """The edges as the ids of their ends, or as the names of their ends."""
        named = [] if self.names is self.nodes else [Edges(self.names, self.tails, self.heads, False).pairs]
        return Labels(len(self), [self.pairs, *named], either_way=not self.directed)

    def links(self) -> "Edges":
        """Return the edges that are there, for uses that read no weight. A file may list others."""
        return self

    def number(self, node: Hashable, role: str = "node") -> int:
        """Return the number of a node, or raise an error that names the nearest label."""
        if node not in self.nodes:
            raise unknown(role, node, self.nodes)
        return self.nodes.index(node)

    def numbers(self, nodes: Iterable[Any], role: str) -> list[int]:
        """Return the numbers of many nodes. Here an id comes before any other node's name."""
        if isinstance(nodes, str) or not isinstance(nodes, Iterable):
            raise InputError(f"Got {nodes!r} where a list of {role}s is needed.")
        ids = {node: k for k, node in enumerate(self.nodes)}
        return [
            ids[node] if isinstance(node, Hashable) and node in ids else self.number(node, role)
            for node in nodes
        ]

    def spec(self) -> dict[str, Any]:
        """Return the ``edges`` of an instance file, and the ``nodes`` if they have names or coordinates."""
        table: dict[str, Any] = {"edges": [list(pair) for pair in self.pairs]}
        names, points = self.names, self.coordinates
        if names is not self.nodes or points is not None:
            table["nodes"] = [
                {"id": node}
                | ({} if names is self.nodes else {"name": names[k]})
                | ({} if points is None or np.isnan(points[k, 0]) else {"pos": points[k].tolist()})
                for k, node in enumerate(self.nodes)
            ]
        return table

    def reference(self, node: int) -> Any:
        """Return how an instance file names the node of this number, if another may have its id as a name."""
        shared = self.names is not self.nodes and str(self.nodes[node]) in self.names
        return {"id": self.nodes[node]} if shared else self.nodes[node]


def _point(value: Any) -> Floats:
    try:
        point = np.array(value, np.float64).reshape(2)
    except (TypeError, ValueError, OverflowError):
        return np.full(2, np.nan)
    return point if np.isfinite(point).all() else np.full(2, np.nan)
