"""A road network at given costs: its arcs, its distances, and the nodes of its optimal routes."""

from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints
from ...oracles.kernels.arcs import grouped
from ...oracles.kernels.heap import Heap
from ...oracles.sets.routes.adjacency import Adjacency
from ...oracles.sets.routes.shortest import NOWHERE, PathTree, dijkstra
from ..batch import Batch
from ..semibandit.gaps import Optimum


class Digraph:
    """Numbered arcs, listed by their tails (``ahead``) and by their heads (``behind``)."""

    def __init__(self, tails: Ints, heads: Ints, n_nodes: int) -> None:
        self.tails, self.heads, self.n_nodes = tails, heads, n_nodes
        (starts, leaving), (ends, entering) = grouped(tails, n_nodes), grouped(heads, n_nodes)
        self.ahead = Adjacency(starts, heads[leaving], leaving)
        self.behind = Adjacency(ends, tails[entering], entering)

    def tree(self, arcs: Adjacency, costs: Floats, root: int) -> PathTree:
        """Return the shortest paths from ``root`` along ``ahead``, or to it along ``behind``."""
        n, m = self.n_nodes, len(costs)
        tree = PathTree(np.empty(n), np.full(n, NOWHERE), np.full(n, NOWHERE))
        heap = Heap(np.empty(m + 1), np.empty(m + 1, np.int64))
        dijkstra(arcs, -costs, np.zeros(m, np.int8), root, (NOWHERE, NOWHERE), NOWHERE, tree, heap)
        return tree


class Network(Digraph):
    """The arcs that routes may use. An undirected link is two arcs, which share an item.

    Attributes
    ----------
    best : array
        The arcs of one optimal route, in travel order.
    excesses : array
        For each arc, what the shortest walk through it costs above the optimum.
    optimal : array
        Marks the arcs where that is 0. Those of positive cost are exactly the ones on optimal routes.
    reduced : array
        Costs of at least 0, whose sum along a route is its gap.
    """

    def __init__(self, optimum: Optimum) -> None:
        arcs = optimum.actions.road_arcs
        assert arcs is not None
        super().__init__(arcs.tails, arcs.heads, arcs.n_nodes)
        self.items, self.source, self.target = arcs.items, arcs.source, arcs.target
        self.item_costs: Floats = 0.0 - optimum.values
        self.costs = self.item_costs[self.items]
        self.outward = self.tree(self.ahead, self.costs, self.source)
        self.homeward = self.tree(self.behind, self.costs, self.target)
        self.best = self.traced(self.outward, [self.target]).entries[::-1].copy()
        self.stops = np.append(self.source, self.heads[self.best])
        before, after = self.outward.distances, self.homeward.distances
        self.length, self.walks = before[self.target], before[self.tails] + self.costs + after[self.heads]
        self.tie = TIE * max(self.length, optimum.resolution[self.items[self.best]].max())
        self.optimal: Bools = self.walks <= self.length + self.tie
        self.excesses = np.where(self.optimal, 0.0, self.walks - self.length)
        reduced = (
            self.costs + (before[self.tails] - before[self.heads] + after[self.heads] - after[self.tails]) / 2
        )
        self.reduced = np.where(self.optimal, 0.0, np.maximum(reduced, 0.0))

    def gaps(self, routes: Batch) -> Floats:
        """Return what each list of items costs above the optimum. Long floats keep a small gap's digits."""
        costs: Any = self.item_costs.astype(np.longdouble)
        gaps = routes.reduce(np.add, costs[routes.entries]) - costs[self.items[self.best]].sum()
        return np.maximum(gaps, 0).astype(np.float64)  # type: ignore[no-any-return]

    def items_of(self, arcs: Batch) -> Batch:
        """Return the items of some lists of arcs."""
        return Batch(arcs.starts, self.items[arcs.entries])

    def traced(self, tree: PathTree, nodes: Any) -> Batch:
        """Return the arcs from each node to the root of a tree."""
        room = np.empty(self.n_nodes, np.int64)
        return Batch.of(room[: tree.trace(node, room, 0)].copy() for node in nodes)

    @cached_property
    def balance(self) -> Any:
        """The matrix that gives what a flow takes out of each node, less what it brings in."""
        return Batch.singles(self.tails).matrix(self.n_nodes).T - (
            Batch.singles(self.heads).matrix(self.n_nodes).T
        )
