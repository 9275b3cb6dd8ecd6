"""The oracles for simple paths in a graph with cycles."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import TIE, Bools, Floats, Ints, Signs
from ....core.compile.link import Link
from ....core.jit import borrow, compiled
from ..edges import Edges
from ..operations import FREE, IN, NO_ACTION, OUT
from .adjacency import Adjacency, adjacency
from .label_search import GAVE_UP, LOWEST, PathQuery, WalkLabels, search, walk_labels
from .shortest import NOWHERE, PathTree, dijkstra, through_edge

# A step takes some ten nanoseconds. A long search for one path ends when a solver might have finished.
_SHORT_WORK_PER_EDGE = 60
_LEAST_WORK = 3_000  # With less, a small graph would compile its diagram only to save microseconds.
_LONG_ARGMAX_WORK = 30_000_000
_LONG_FRONTIER_WORK = 1_000_000_000
_SHORT_LABELS = 2**12
_LONG_LABELS = 2**21


@compiled
class PathOracle(NamedTuple):
    """Shortest paths where they suffice, and else a label search that hands over if it grows too long."""

    tails: Ints
    heads: Ints
    kept: Bools
    directed: bool
    source: int
    target: int
    ahead: Adjacency
    behind: Adjacency
    argmax_work: int
    argmax_fallback: Link
    frontier_work: int
    frontier_fallback: Link
    trees: tuple[PathTree, PathTree]
    labels: WalkLabels
    bounds: tuple[Floats, Floats]
    approaches: Floats
    combined: Floats
    zeros: Floats
    relaxed: Signs

    def gain(self, weights: Floats, fixed: Signs) -> float:
        """Return the sum of the positive weights that a path may use."""
        total = 0.0
        for edge in range(len(weights)):
            total += max(weights[edge], 0.0) * (self.kept[edge] & (fixed[edge] != OUT))
        return total

    def bound_by_dijkstra(self, weights: Floats, fixed: Signs, end: int, out: Floats) -> None:
        """Bound the weight from each node to ``end`` by all the gain, less the least cost."""
        tree, gain = self.trees[1], self.gain(weights, fixed)
        dijkstra(self.behind, weights, fixed, end, (NOWHERE, NOWHERE), self.source, tree, self.labels.heap)
        for node in range(len(out)):
            out[node] = gain - tree.distances[node]
        out[end] = 0.0

    def bound_by_labels(self, weights: Floats, fixed: Signs, end: int, work: int, out: Floats) -> bool:
        """Bound the weight from each node to ``end`` by a search, or return false. No edge is forced in."""
        if self.gain(weights, fixed) == 0:
            self.bound_by_dijkstra(weights, fixed, end, out)
            return True
        labels, no_bounds = self.labels, (self.zeros, self.zeros)
        query = PathQuery(end, self.source, weights, self.zeros, 0.0, LOWEST, work, strict=False)
        if search(labels, self.behind, query, fixed, no_bounds, labels.lists[:0]) == GAVE_UP:
            return False
        for node in range(len(out)):
            label, out[node] = labels.lists[node], -np.inf
            while label != NOWHERE:
                label, out[node] = labels.nexts[label], max(out[node], labels.pool.firsts[label])
        out[end] = 0.0
        return True

    def bound_through(self, weights: Floats, fixed: Signs, forced: int) -> bool:
        """Bound the weight from each node to the target, before a path has taken ``forced`` and after."""
        (before, after), relaxed, ends = self.bounds, self.relaxed, (self.tails[forced], self.heads[forced])
        for edge in range(len(fixed)):
            relaxed[edge] = OUT if edge == forced else min(fixed[edge], FREE)
        for node in range(len(before)):
            before[node] = -np.inf
        for way in range(-1, 1 if self.directed else 2):
            end, out = (self.target, after) if way < 0 else (ends[way], self.approaches)
            if not self.bound_by_labels(weights, relaxed, end, self.argmax_work, out):
                return False
            for node in range(0 if way < 0 else len(before)):
                before[node] = max(before[node], out[node] + weights[forced] + after[ends[1 - way]])
        return True

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle.argmax`."""
        self = borrow(self)
        source, target, labels, (tree, _) = self.source, self.target, self.labels, self.trees
        n_forced = forced = n_positive = 0
        for edge in range(len(fixed) - 1, -1, -1):
            n_positive += (weights[edge] > 0) & (fixed[edge] == FREE) & self.kept[edge]
            if fixed[edge] == IN:
                if not self.kept[edge]:
                    return NO_ACTION
                n_forced, forced = n_forced + 1, edge
        if n_positive == 0 and n_forced == 0:
            goal = dijkstra(self.ahead, weights, fixed, source, (target, target), NOWHERE, tree, labels.heap)
            return NO_ACTION if goal == NOWHERE else tree.trace(target, out, 0)
        if n_positive == 0 and n_forced == 1 and not self.directed:
            ends = self.tails[forced], self.heads[forced]
            length = through_edge(
                self.ahead, weights, fixed, (source, target), ends, self.trees, labels.heap, labels.lists, out
            )
            if length == NO_ACTION:
                return NO_ACTION
            out[length] = forced
            return length + 1
        length = GAVE_UP
        query = PathQuery(source, target, weights, self.zeros, 0.0, LOWEST, self.argmax_work, strict=False)
        if n_forced == 0:
            self.bound_by_dijkstra(weights, fixed, target, self.bounds[0])
        if n_forced == 0 or self.bound_through(weights, fixed, forced):
            length = search(labels, self.ahead, query, fixed, self.bounds, out)
        return self.argmax_fallback.call((weights, fixed, out)) if length == GAVE_UP else length

    def grow_trees(self, weights: Floats, fixed: Signs) -> None:
        """Find the shortest paths from the source, and those to the target, with no cost below 0."""
        (before, after), everywhere, heap = self.trees, (NOWHERE, NOWHERE), self.labels.heap
        dijkstra(self.ahead, weights, fixed, self.source, everywhere, self.target, before, heap)
        dijkstra(self.behind, weights, fixed, self.target, everywhere, self.source, after, heap)

    def cost_around(self, edge: int) -> float:
        """Return the least cost of a walk through an edge, less the edge's own, after `grow_trees`."""
        (before, after), tail, head = self.trees, self.tails[edge], self.heads[edge]
        cost: float = before.distances[tail] + after.distances[head]
        return cost if self.directed else min(cost, before.distances[head] + after.distances[tail])

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """See `Flips.flip_costs`. A path through an edge costs at least the shortest walk through it."""
        self = borrow(self)
        self.grow_trees(weights, fixed)
        allowance = self.gain(weights, fixed)
        for edge in best:
            allowance -= weights[edge]
        for edge in range(len(out)):
            cost = self.cost_around(edge) + max(-weights[edge], 0.0)
            out[edge] = max(cost - allowance, 0.0) if self.kept[edge] else np.inf
        for edge in best:
            out[edge] = 0.0
        return 0

    def frontier(self, first: Floats, second: Floats, slope: float, floor: float, out: Ints) -> int:
        """See `Frontier.frontier`."""
        self = borrow(self)
        labels, weights, free, work, scale = self.labels, self.combined, self.relaxed, self.frontier_work, 0.0
        for edge in range(len(weights)):
            weights[edge], free[edge] = first[edge] + slope * second[edge], FREE
        least = floor - self.gain(weights, free)
        for edge in range(len(weights)):
            if self.kept[edge] and weights[edge] >= least:  # No other edge is on a path above the line.
                scale = max(scale, abs(first[edge]) + slope * abs(second[edge]))
        line = max(floor - TIE * (scale + abs(floor)), LOWEST)
        query = PathQuery(self.source, self.target, first, second, slope, line, work, strict=True)
        if (
            not self.bound_by_labels(weights, free, self.target, work, self.bounds[0])
            or search(labels, self.ahead, query, free, self.bounds, labels.lists[:0]) == GAVE_UP
        ):
            return int(self.frontier_fallback.call((first, second, slope, floor, out)))
        label, found = labels.lists[self.target], 0
        while label != NOWHERE:
            if found < len(out):
                out[found, 0] = labels.pool.trace(label, out[found, 1:])
            label, found = labels.nexts[label], found + 1
        return found


def path_oracle(
    graph: Edges, kept: Bools, ends: tuple[int, int], fallbacks: tuple[Link, Link], *, patient: bool
) -> PathOracle:
    """Return the oracles over the ``kept`` edges, with the ``fallbacks`` for `argmax` and `frontier`."""
    n, d, both = len(graph.nodes), len(graph), not graph.directed
    ahead = adjacency(graph, kept, against=both)
    behind = ahead if both else adjacency(graph, kept, along=False, against=True)
    short = max(_SHORT_WORK_PER_EDGE * int(np.count_nonzero(kept)), _LEAST_WORK)
    first, second = (PathTree(np.empty(n), np.empty(n, np.int64), np.empty(n, np.int64)) for _ in ends)
    return PathOracle(
        graph.tails,
        graph.heads,
        kept,
        graph.directed,
        *ends,
        ahead,
        behind,
        argmax_work=short + patient * _LONG_ARGMAX_WORK,
        argmax_fallback=fallbacks[0],
        frontier_work=short + patient * _LONG_FRONTIER_WORK,
        frontier_fallback=fallbacks[1],
        trees=(first, second),
        # The heap also serves the shortest paths, which push each arc and node once at most.
        labels=walk_labels(graph, len(ahead.heads) + n + (_LONG_LABELS if patient else _SHORT_LABELS)),
        bounds=(np.empty(n), np.empty(n)),
        approaches=np.empty(n),
        combined=np.empty(d),
        zeros=np.zeros(max(d, n)),
        relaxed=np.zeros(d, np.int8),
    )
