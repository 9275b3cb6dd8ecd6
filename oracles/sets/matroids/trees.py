"""Spanning trees: the bases of a graphic matroid."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints, Signs, flag
from ....core.errors import InputError
from ....core.jit import compiled, inline
from ....core.names import Labels
from ...backends.linear import LinearModel
from ...kernels.sorting import sort_items, sort_next_run
from ..edges import Edges
from ..operations import FREE
from .greedy import CLEAR, TRY_ADD
from .matroid import Matroid


@inline
def _leader(leaders: Ints, start: int) -> int:
    node = np.uint64(start)
    while np.uint64(leaders[node]) != node:
        leaders[node] = leaders[np.uint64(leaders[node])]
        node = np.uint64(leaders[node])
    return np.int64(node)  # type: ignore[return-value]


@compiled
class Forest(NamedTuple):
    """A set of edges with no cycle."""

    tails: Ints
    heads: Ints
    leaders: Ints  # union-find
    sizes: Ints
    members: Ints  # their number, then the edges
    n_rooted: Ints  # how many members the next three arrays reflect
    ups: Ints  # the edge from each node to its parent
    parents: Ints
    heights: Ints  # greater at a parent than at its child

    def step(self, operation: int, item: int) -> int:
        """See `Independent`."""
        if operation == CLEAR:
            self.members[0], self.n_rooted[0] = 0, -1
            for node in range(len(self.leaders)):
                self.leaders[node], self.sizes[node] = node, 1
            return 0
        one, other = _leader(self.leaders, self.tails[item]), _leader(self.leaders, self.heads[item])
        if one == other:
            return 0
        if operation == TRY_ADD:
            small, large = (one, other) if self.sizes[one] < self.sizes[other] else (other, one)
            self.leaders[small] = large
            self.sizes[large] += self.sizes[small]
            self.members[0] += 1
            self.members[self.members[0]] = item
        return 1

    def root(self, edges: Ints) -> None:
        """Give each node a parent in the forest of ``edges``, by peeling leaves."""
        # Until a node is peeled, its entries hold minus its degree, and the XOR of its edges.
        heights, ups = self.heights, self.ups
        for node in range(len(ups)):
            heights[node] = ups[node] = 0
        for edge in edges:
            for node in (self.tails[edge], self.heads[edge]):
                heights[node] -= 1
                ups[node] ^= edge
        n_peeled = 0
        for first in range(len(ups)):
            node = first
            while heights[node] == -1:
                n_peeled += 1
                parent = self.tails[ups[node]] ^ self.heads[ups[node]] ^ node
                heights[node], self.parents[node] = n_peeled, parent
                heights[parent] = len(ups) if heights[parent] == -1 else heights[parent] + 1
                ups[parent] ^= ups[node]
                node = parent

    def circuit(self, item: int, out: Ints) -> int:
        """See `Independent`."""
        if self.n_rooted[0] != self.members[0]:
            self.n_rooted[0] = self.members[0]
            self.root(self.members[1 : self.members[0] + 1])
        one, other, length = self.tails[item], self.heads[item], 0
        while one != other:
            if self.heights[one] > self.heights[other]:
                one, other = other, one
            out[length] = self.ups[one]
            one = self.parents[one]
            length += 1
        return length


@compiled
class TreeFlips(NamedTuple):
    """Exact flip costs of a spanning tree in O(d log d), however long its cycles are."""

    forest: Forest
    keys: Floats
    items: Ints
    stops: Ints
    joined_at: Floats  # the weight of the edge that put a node under its leader

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """See `Flips`."""
        forest, keys, items, joined_at = self.forest, self.keys, self.items, self.joined_at
        tails, heads, leaders, sizes = forest.tails, forest.heads, forest.leaders, forest.sizes
        for edge in range(len(out)):
            out[edge] = -1.0
        for position, edge in enumerate(best):
            out[edge] = np.inf
            keys[position], items[position] = weights[edge] if fixed[edge] == FREE else np.inf, edge
        sort_items(keys, items, self.stops, len(best))
        # Join the tree's edges from the heaviest, with no shortcuts: the lightest edge on a path is the
        # one that first joined its ends.
        forest.step(CLEAR, 0)
        for position in range(len(best)):
            one, other = tails[items[position]], heads[items[position]]
            while leaders[one] != one:
                one = leaders[one]
            while leaders[other] != other:
                other = leaders[other]
            small, large = (one, other) if sizes[one] < sizes[other] else (other, one)
            leaders[small], joined_at[small] = large, keys[position]
            sizes[large] += sizes[small]
        n_outside = 0
        for edge in range(len(out)):
            if out[edge] < 0 and fixed[edge] == FREE:
                one, other, lightest = tails[edge], heads[edge], np.inf
                while one != other:
                    if sizes[one] > sizes[other]:
                        one, other = other, one
                    one, lightest = leaders[one], min(lightest, joined_at[one])
                out[edge] = max(lightest - weights[edge], 0.0)
                keys[n_outside], items[n_outside] = weights[edge], edge
                n_outside += 1
        # A tree edge's best stand-in is the first outside edge, from the heaviest, whose cycle holds it.
        forest.step(CLEAR, 0)
        forest.root(best)
        self.stops[0], self.stops[1] = 1, n_outside
        ready, n_uncovered = 0, len(best)
        for position in range(n_outside):
            if n_uncovered == 0:
                break
            if position == ready:
                ready = sort_next_run(keys, items, self.stops, position)
            one, other = _leader(leaders, tails[items[position]]), _leader(leaders, heads[items[position]])
            while one != other:
                if forest.heights[one] > forest.heights[other]:
                    one, other = other, one
                out[forest.ups[one]] = max(weights[forest.ups[one]] - keys[position], 0.0)
                leaders[one] = forest.parents[one]
                one = _leader(leaders, one)
                n_uncovered -= 1
        return 1


class SpanningTrees(Matroid):
    """The spanning trees of a connected graph, whose edges are the items, in their given order.

    ``graph`` is a NetworkX graph or a list of edges. Parallel edges stay apart, a loop is in no tree,
    and directions are ignored. With ``forests=True`` the graph may be disconnected, and an action is a
    spanning tree of each part. The oracle is Kruskal's algorithm, in O(d log d).

    Examples
    --------
    >>> SpanningTrees([(0, 1), (1, 2), (2, 3), (0, 2), (1, 3)]).argmax([9, 8, 5, 6, 3]).tolist()
    [0, 1, 2]
    """

    def __init__(self, graph: Any, *, forests: bool = False) -> None:
        self.edges = Edges.of(graph)
        self.n_items = len(self.edges)
        if self.n_items == 0:
            raise InputError("The graph has no edge, so there is no spanning tree to choose.")
        if not flag(forests, "forests") and self.size < len(self.edges.nodes) - 1:
            one, other = (self.edges.nodes[root] for root in self._roots()[:2])
            raise InputError(
                f"The graph is not connected, so it has no spanning tree: no path joins {one!r} to {other!r}."
            )

    @cached_property
    def labels(self) -> Sequence[Hashable]:
        return self.edges.labels

    @cached_property
    def naming(self) -> Labels:
        return replace(self.edges.naming, either_way=True)

    def model(self) -> LinearModel:
        """Return the model of Miller, Tucker and Zemlin: one arc enters each node, from a shallower one."""
        from scipy.sparse import block_array, csr_array, eye_array, hstack

        d, n = self.n_items, len(self.edges.nodes)
        tails, heads = self.edges.tails, self.edges.heads
        arcs, ones = np.arange(2 * d), np.ones(2 * d)
        leaving = csr_array((ones, (arcs, np.append(tails, heads))), shape=(2 * d, n))
        entering = csr_array((ones, (arcs, np.append(heads, tails))), shape=(2 * d, n))
        blocks = [
            [eye_array(d), -hstack([eye_array(d), eye_array(d)]), None],
            [None, entering.T, None],
            [None, n * eye_array(2 * d), leaving - entering],
        ]
        parents = np.ones(n)
        parents[self._roots()] = 0
        least = np.concatenate([np.zeros(d), parents, -np.inf * ones])
        most = np.concatenate([np.zeros(d), parents, (n - 1) * ones])
        upper = np.concatenate([np.ones(3 * d), (n - 1) * parents])
        return LinearModel(block_array(blocks).tocsr(), least, most, 0 * upper, upper, upper >= 0)

    def spec(self) -> dict[str, Any]:
        table: dict[str, Any] = {"kind": "spanning-trees", **self.edges.spec()}
        return table | {"forests": True} if self.size < len(self.edges.nodes) - 1 else table

    def _roots(self) -> Ints:
        """Return one node of each connected part."""
        self.independent.load(np.arange(self.n_items))
        return np.flatnonzero(self._state.leaders == np.arange(len(self.edges.nodes)))

    def _new_state(self) -> Forest:
        leaders, sizes, members, ups, parents, heights = np.zeros((6, len(self.edges.nodes)), np.int64)
        tails, heads = self.edges.tails, self.edges.heads
        return Forest(tails, heads, leaders, sizes, members, np.full(1, -1), ups, parents, heights)

    def _flipper(self) -> TreeFlips:
        items, stops = np.empty((2, self.n_items + 2), np.int64)
        return TreeFlips(self._state, np.empty(self.n_items), items, stops, np.empty(len(self.edges.nodes)))
