"""Matchings in a bipartite graph."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ....core.arrays import Bools, Ints, flag, integer, item_list
from ....core.errors import InputError
from ....core.names import Labels
from ...backends.linear import LinearModel
from ...kernels.arcs import grouped
from ..base import MOST_ITEMS, ActionSet
from ..edges import Edges
from .assignment import Assignment
from .sides import Grid, split


class Matchings(ActionSet):
    """The matchings of a bipartite graph, whose edges are the items.

    Parameters
    ----------
    rows, columns : int
        The sides of a complete graph, with items in row-major order. Given with ``edges``, they say that
        each edge is a pair (row number, column number). A graph may stand alone in place of both.
    edges : NetworkX graph or list of pairs
        Items are in edge order, and parallel edges stay apart. A graph's sides are its nodes' ``bipartite``
        attribute, or else its two colours. A list's sides are its first and its second ends, if no label is
        at both, or if a pair such as ``(0, 0)`` shows that the sides are labelled apart. Any other list is
        one graph, with its edges written either way round. If its labels are whole numbers, a warning says
        so, and it is refused if both ends count up from the same number, as rows and columns would.
    perfect : bool, default True
        Whether an action must fill the smaller side. Otherwise every matching is one, the empty one too.

    Examples
    --------
    >>> Matchings(2, 2).argmax([1, 5, 4, 2]).tolist()
    [1, 2]
    """

    has_many_exchanges = True

    def __init__(
        self, rows: Any = None, columns: int | None = None, perfect: bool = True, *, edges: Any = None
    ) -> None:
        if columns is None and edges is None and not isinstance(rows, Real):
            rows, edges = None, rows
        if (rows is None) != (columns is None) or (rows is None and edges is None):
            raise InputError("Matchings needs both rows and columns, or the edges of a bipartite graph.")
        self.perfect = flag(perfect, "perfect")
        self.edges = None if edges is None else Edges.of(edges)
        self._numbered = rows is not None
        if self.edges is not None and len(self.edges) == 0:
            raise InputError("The graph has no edge, so there is no matching to choose.")
        if (graph := self.edges) and graph.mirrored and (self._numbered or graph.has_loops):
            raise InputError(
                "The file is a symmetric table of rows and columns, of which this undirected graph has half. "
                "Read it with directed=True."
            )
        if self.edges is not None and rows is None:
            is_row, is_column, self._reversed = split(edges, self.edges)
            ends = np.array([self.edges.tails, self.edges.heads])
            at_row, at_column = np.where(self._reversed, ends[::-1], ends)
            self.rows, self.columns = np.cumsum(is_row)[at_row] - 1, np.cumsum(is_column)[at_column] - 1
            self.n_rows, self.n_columns = int(is_row.sum()), int(is_column.sum())
        else:
            self.n_rows = integer(rows, "rows", least=1, most=MOST_ITEMS)
            self.n_columns = integer(columns, "columns", least=1, most=MOST_ITEMS)
            if self.edges is None:
                n_items = integer(self.n_rows * self.n_columns, "rows × columns", most=MOST_ITEMS)
                self.rows, self.columns = np.divmod(np.arange(n_items), self.n_columns)
            else:
                firsts, seconds = zip(*self.edges.pairs)
                self.rows = item_list(firsts, "The edges' list of rows", self.n_rows)
                self.columns = item_list(seconds, "The edges' list of columns", self.n_columns)
        self.n_items = len(self.rows)
        if self.edges is not None and self.perfect and self.argmax(np.zeros(self.n_items)) is None:
            raise InputError(
                f"There is no feasible action: no matching fills the smaller side, of {self.size} nodes. "
                "Set perfect to false to allow any matching."
            )

    @property
    def size(self) -> int:
        return min(self.n_rows, self.n_columns)

    @property
    def labels(self) -> Sequence[Hashable]:
        return self._pairs if self.edges is None else self.edges.labels

    @cached_property
    def naming(self) -> Labels:
        if self.edges is None:
            return Grid(self.n_items, [self._pairs])
        sides = set(self.edges.tails.tolist()), set(self.edges.heads.tolist())
        # Where both sides share their labels, (0, 1) and (1, 0) are different cells.
        apart = not self._numbered and (sides[0].isdisjoint(sides[1]) or self._reversed.any())
        return replace(self.edges.naming, either_way=bool(apart))

    @property
    def sided_labels(self) -> list[tuple[Hashable, Hashable]]:
        """Each edge's two labels, with the row's first."""
        if self._numbered:
            return self._pairs
        return [pair[::-1] if turned else pair for pair, turned in zip(self._pairs, self._reversed)]

    @cached_property
    def usable(self) -> Bools:
        """Which edges lie in some action: those on a cycle of one matching's exchange graph."""
        if self.edges is None or not self.perfect:
            return np.ones(self.n_items, np.bool_)
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        rows, columns, hub = self._kernel.rows, self._kernel.columns, self.size
        matching = self.argmax(np.zeros(self.n_items))
        owners = np.full(max(self.n_rows, self.n_columns), hub)
        owners[columns[matching]] = rows[matching]
        arcs = np.append(rows, np.full(hub, hub)), np.append(owners[columns], np.arange(hub))
        graph = csr_array((np.ones(len(arcs[0])), arcs), shape=(hub + 1, hub + 1))
        _, parts = connected_components(graph, connection="strong")
        return np.asarray(parts[rows] == parts[owners[columns]])

    def flow_network(self, action: Ints) -> tuple[Ints, Ints, Ints, Bools]:
        """Return the edges from rows to columns, and a hub for the nodes that may stay single."""
        tails, heads, hub = self.rows, self.columns + self.n_rows, self.n_rows + self.n_columns
        sides = np.repeat([self.n_rows, self.n_columns], [self.n_rows, self.n_columns])
        optional, items = np.flatnonzero((sides > self.size) | (not self.perfect)), np.arange(self.n_items)
        is_row = optional < self.n_rows
        return (
            np.append(tails, np.where(is_row, hub, optional)),
            np.append(heads, np.where(is_row, optional, hub)),
            np.append(items, np.full(len(optional), -1)),
            np.append(np.isin(items, action), np.isin(optional, [tails[action], heads[action]])),
        )

    def kernel(self) -> Assignment:
        rows, columns = self.rows, self.columns
        if self.n_rows > self.n_columns:
            rows, columns = columns, rows
        d, n, m = self.n_items, self.size, max(self.n_rows, self.n_columns)
        starts, order = grouped(rows, n)
        # All distances between k rows cost k³: allow as much as a few oracle calls.
        tabled = min(n, max(48, int((256 * d) ** (1 / 3)))) + 1
        square = self.perfect and n == m
        return Assignment(
            perfect=self.perfect,
            rows=rows,
            columns=columns,
            starts=starts,
            order=order,
            free_starts=np.zeros(n + 1, np.int64),
            free_edges=np.empty(d + 1, np.int64),
            chosen=np.empty(n, np.int64),
            profits=np.zeros(n),
            owners=np.empty(m, np.int64),
            prices=np.empty(m),
            distances=np.empty(m),
            via=np.empty(m, np.int64),
            reached=np.empty(m + 1, np.int64),
            heap_keys=np.empty(d + 1),
            heap_columns=np.empty(d + 1, np.int64),
            waiting=np.empty(n + 1, np.int64),
            table=np.empty(tabled * (tabled + 7)),
            last_weights=np.full(d, np.nan),
            last_fixed=np.zeros(d, np.int8),
            free_weights=np.full(d * square, np.nan),
            free_prices=np.zeros(m * square),
        )

    def model(self) -> LinearModel:
        """Return a constraint for each node."""
        from scipy.sparse import csr_array

        d, sides = self.n_items, [self.n_rows, self.n_columns]
        entries = np.append(self.rows, self.columns + self.n_rows), np.tile(np.arange(d), 2)
        matrix = csr_array((np.ones(2 * d), entries), shape=(sum(sides), d))
        least = np.repeat([1.0 if self.perfect and side == self.size else -np.inf for side in sides], sides)
        return LinearModel(matrix, least, np.ones(sum(sides)), np.zeros(d), np.ones(d), np.ones(d, np.bool_))

    def spec(self) -> dict[str, Any]:
        result: dict[str, Any] = {"kind": "matchings", "perfect": self.perfect}
        if self._numbered:
            result |= {"rows": self.n_rows, "columns": self.n_columns}
        else:
            return result | {"edges": [list(pair) for pair in self.sided_labels]}
        return result if self.edges is None else result | {"edges": [list(pair) for pair in self._pairs]}

    @cached_property
    def _pairs(self) -> list[tuple[Hashable, Hashable]]:
        if self.edges is None:
            return list(zip(self.rows.tolist(), self.columns.tolist()))
        return self.edges.pairs
