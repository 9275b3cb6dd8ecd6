"""The keys that give a graph in an instance file."""

import reprlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from ....core.errors import InputError
from ....oracles.sets.edges import is_networkx
from ..schema import Spec
from ..text import as_path
from .graph import Graph, assemble, columns_of, from_networkx, label
from .read import read_graph

Label = Annotated[Any, PlainValidator(lambda name: name if isinstance(name, Mapping) else label(name))]
"""The type of a field that names a node. Pass its value to `Graph.number`."""


class GraphSpec(Spec):
    """A graph, as ``edges`` or as a ``file`` with the options of `read_graph`. Subclass it to add keys.

    An edge is ``[u, v]``, ``[u, v, weight]`` or ``[u, v, {attribute = value}]``. ``nodes`` gives
    the nodes' order, and may add nodes that lie on no edge. A node there is its id, or a table of
    its ``id`` and attributes.
    """

    edges: Any = None
    nodes: list[Label] | None = None
    directed: bool | None = None
    file: Path | None = None
    format: str | None = None
    ends: list[str] | None = None
    names: list[str] | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip: int = 0
    comments: bool | None = None
    sheet: str | int | None = None
    reciprocal: str | None = None
    parallel: bool = False
    locate: bool = False

    def read(self, folder: Path) -> Graph:
        """Return the graph, with its edges in the order given."""
        if (self.edges is None) == (self.file is None):
            raise InputError("A graph needs exactly one of the keys 'edges' and 'file'.")
        given = self.model_fields_set & set(GraphSpec.model_fields)
        options = {key: getattr(self, key) for key in sorted(given - {"edges", "nodes", "directed", "file"})}
        if self.file is not None:
            if self.nodes is not None:
                raise InputError("The key 'nodes' goes with 'edges', not with 'file'.")
            options["parallel"] = self.parallel
            return read_graph(folder / as_path(self.file), directed=self.directed, **options)
        if options:
            raise InputError(f"The key {next(iter(options))!r} goes with 'file', not with 'edges'.")
        if isinstance(self.edges, Graph):
            return self.edges if self.directed is None else replace(self.edges, directed=self.directed)
        if is_networkx(self.edges):
            return from_networkx(self.edges, self.directed)
        return self._inline()

    def read_arcs(self, folder: Path) -> Graph | None:
        """Return each entry of a file as an arc of its own, unless the direction was given."""
        open_question = self.file is not None and self.directed is None and self.reciprocal is None
        return self.model_copy(update={"directed": True}).read(folder) if open_question else None

    def _inline(self) -> Graph:
        edges = self.edges.tolist() if isinstance(self.edges, np.ndarray) else self.edges
        if not isinstance(edges, list | tuple):
            raise InputError(
                f"edges must be a list of pairs of nodes, not {reprlib.repr(edges)}. "
                "A file goes under 'file'."
            )
        pairs, records = [], []
        for position, edge in enumerate(edges):
            if not isinstance(edge, list | tuple) or len(edge) not in (2, 3):
                raise InputError(f"Edge {position} is {reprlib.repr(edge)}, but an edge is a pair of nodes.")
            pairs.append((label(edge[0]), label(edge[1])))
            extra = edge[2] if len(edge) == 3 else {}
            records.append(extra if isinstance(extra, Mapping) else {"weight": extra})
        nodes = [node if isinstance(node, Mapping) else {"id": node} for node in self.nodes or ()]
        return assemble(
            pairs,
            bool(self.directed),
            nodes=None if self.nodes is None else [label(node.get("id")) for node in nodes],
            edge_data=columns_of(records),
            node_data=columns_of(nodes, ("id",)),
        )
