"""Is some action with one item forced in heavier than a floor? Quick answers for routes on large graphs.

Where no edge pays, the heaviest simple path through one edge is a least-cost flow. Where a few do, such
flows under `Bonuses` bound a search that branches by forcing edges out.
"""

from typing import NamedTuple

import numpy as np

from ....core.arrays import TIE, Floats, Ints, Signs
from ....core.clock import poll
from ....core.jit import borrow, compiled
from ..operations import FREE, IN, NO_ACTION, OUT, Oracle
from ..threshold import UNDECIDED, ThresholdOracle, linked_threshold_oracle
from .bonuses import Bonuses, bonuses
from .paths import Paths

_NONE = -1
_FEW_STEPS = 10  # after which any path that is clearly above the floor will do
_MOST_STEPS = 10_000  # after which the set's own oracle takes over
_CLEARLY = 1e-9  # of the sizes of a path's weights


@compiled
class Detours(NamedTuple):
    """The search, in front of ``inner``, the set's own oracle."""

    inner: Oracle
    bonuses: Bonuses
    source: int
    target: int
    shifted: Floats
    allowed: Signs
    path: Ints
    degrees: Ints  # all 0 between calls

    def prepare(self, weights: Floats, fixed: Signs) -> bool:
        """Mark the ends of the path and of its forced edge. Return whether the search is needed, and fits."""
        n_forced = n_paying = forced = 0
        for edge in range(len(fixed)):
            self.allowed[edge] = fixed[edge]
            n_paying += (fixed[edge] == FREE) & (weights[edge] > 0)
            if fixed[edge] == IN:
                n_forced, forced = n_forced + 1, edge
        ends = self.bonuses.ends
        for node in range(len(ends)):
            ends[node] = node == self.source or node == self.target
        ends[self.bonuses.tails[forced]] = ends[self.bonuses.heads[forced]] = True
        return n_forced == 1 and n_paying > 0

    def exceed(self, weights: Floats, fixed: Signs, floor: float, patience: Floats, out: Ints) -> int:
        """See `ThresholdOracle.exceed`."""
        self = borrow(self)
        best, found, size = floor - TIE / 10 * abs(floor), NO_ACTION, 0.0
        waiting, trail = [(0, 0, 0.0)][:0], [0][:0]
        for step in range(1, _MOST_STEPS * self.prepare(weights, fixed)):
            choices, bound = self.bonuses.spread(weights, self.allowed), np.inf
            if len(choices) == 0:
                self.bonuses.shift(weights, self.allowed, self.shifted)
                length = self.inner.argmax(self.shifted, self.allowed, self.path)
                if length != NO_ACTION:
                    value = size = 0.0
                    for edge in self.path[:length]:
                        value, size = value + weights[edge], size + abs(weights[edge])
                    if value > best:
                        best, found = value, length
                        for j in range(length):
                            out[j] = self.path[j]
                    extra, choices = self.bonuses.overrating(self.path[:length])
                    bound = value + extra - TIE / 100 * size
            for edge in choices:
                waiting.append((len(trail), edge, bound))
            while len(waiting) > 0 and waiting[-1][2] <= best:
                waiting.pop()
            if len(waiting) == 0 or (step >= _FEW_STEPS and best > floor + _CLEARLY * size):
                return found
            patience[0] -= 1
            if patience[0] < 0:
                return UNDECIDED
            poll()
            depth, edge, _ = waiting.pop()
            while len(trail) > depth:
                self.allowed[trail.pop()] = FREE
            trail.append(edge)
            self.allowed[edge] = OUT
        return int(self.inner.argmax(weights, fixed, out))

    def clash(self, edges: Ints, priorities: Ints) -> int:
        """Find three of ``edges`` that meet at a node, so that every path lacks one."""
        tails, heads, node, highest, found = self.bonuses.tails, self.bonuses.heads, _NONE, -2, 0
        for edge in edges:
            self.degrees[tails[edge]] += 1
            self.degrees[heads[edge]] += 1
        for edge in edges:
            for end in (tails[edge], heads[edge]):
                if self.degrees[end] > 2 and priorities[edge] > highest:
                    node, highest = end, priorities[edge]
        for edge in edges:
            self.degrees[tails[edge]] = self.degrees[heads[edge]] = 0
            if found < 3 and (tails[edge] == node or heads[edge] == node):
                edges[found], found = edge, found + 1
        return found


def detours(paths: Paths) -> ThresholdOracle:
    """Return the search on an undirected graph."""
    edges, d = paths.edges, paths.n_items
    ends = edges.number(paths.source), edges.number(paths.target)
    room = np.zeros(d), np.zeros(d, np.int8), np.zeros(paths.size, np.int64)
    degrees = np.zeros(len(edges.nodes), np.int64)
    search = Detours(paths.oracle, bonuses(edges, paths.usable), *ends, *room, degrees)
    return linked_threshold_oracle(paths.oracle, search)
