"""Is some action with one item forced in heavier than a floor? Quick answers for routes on large graphs.

Where no edge pays, the heaviest simple path through one edge is a least-cost flow. Where a few do, such
flows under `Bonuses` bound a search that branches by forcing edges out.
"""

from typing import NamedTuple, TypeGuard

import numpy as np

from ....core.arrays import TIE, Floats, Ints, Signs
from ....core.clock import poll
from ....core.compile.link import NO_LINK, Link, link_method
from ....core.jit import borrow, compiled
from ..base import ActionSet
from ..operations import ARGMAX_EXAMPLE, FREE, IN, NO_ACTION, OUT, Oracle
from .bonuses import Bonuses, bonuses
from .paths import Paths
from .stand_ins import is_large_routing

UNDECIDED = -2

_NONE = -1
_FEW_STEPS = 10  # after which any path that is clearly above the floor will do
_MOST_STEPS = 10_000  # after which the set's own oracle takes over
_CLEARLY = 1e-9  # of the sizes of a path's weights


@compiled
class Seeker(NamedTuple):
    """A set's linear oracle, or the link to its `Detours`."""

    oracle: Oracle
    linked: bool
    link: Link

    def exceed(self, weights: Floats, fixed: Signs, floor: float, patience: Floats, out: Ints) -> int:
        """Write a best action, or one that is clearly heavier than ``floor``, and return its length.

        It may return `NO_ACTION` if none reaches the floor. Each branching takes 1 from ``patience[0]``, and
        the answer is `UNDECIDED` if that runs out.
        """
        if self.linked:
            return self.link.call((weights, fixed, floor, patience, out))
        return self.oracle.argmax(weights, fixed, out)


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
        """See `Seeker.exceed`."""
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


@compiled
class Forks(NamedTuple):
    """Branching that only ever forces edges out, since two edges forced in can be very slow."""

    tails: Ints
    heads: Ints
    degrees: Ints  # all 0 between calls, and empty for a set that branches in the usual way

    def clash(self, edges: list[int], priorities: Ints) -> list[int]:
        """Return three of ``edges`` that meet at a node, so that every path lacks one; or else none."""
        result, node, highest = [0][:0], _NONE, -2
        if len(self.degrees) == 0:
            return result
        for edge in edges:
            self.degrees[self.tails[edge]] += 1
            self.degrees[self.heads[edge]] += 1
        for edge in edges:
            for end in (self.tails[edge], self.heads[edge]):
                if self.degrees[end] > 2 and priorities[edge] > highest:
                    node, highest = end, priorities[edge]
        for edge in edges:
            self.degrees[self.tails[edge]] = self.degrees[self.heads[edge]] = 0
            if len(result) < 3 and (self.tails[edge] == node or self.heads[edge] == node):
                result.append(edge)
        return result


def _is_served(actions: ActionSet) -> TypeGuard[Paths]:
    return isinstance(actions, Paths) and is_large_routing(actions) and not actions.edges.directed


def forks(actions: ActionSet) -> Forks:
    """Return the way to branch that suits `seeker`."""
    if not _is_served(actions):
        return Forks(*np.zeros((3, 0), np.int64))
    return Forks(actions.edges.tails, actions.edges.heads, np.zeros(len(actions.edges.nodes), np.int64))


def seeker(actions: ActionSet) -> Seeker:
    """Return the quickest exact `Seeker` for a set."""
    if not _is_served(actions):
        return Seeker(actions.oracle, False, NO_LINK)
    edges, n_edges = actions.edges, actions.n_items
    source, target = edges.number(actions.source), edges.number(actions.target)
    room = np.zeros(n_edges), np.zeros(n_edges, np.int8), np.zeros(actions.size, np.int64)
    detours = Detours(actions.oracle, bonuses(edges, actions.usable), source, target, *room)
    weights, fixed, out = ARGMAX_EXAMPLE
    return Seeker(actions.oracle, True, link_method(detours, "exceed", (weights, fixed, 0.0, weights, out)))
