"""How the actions of a set differ: single swaps, the width, and each item's gap."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints, Signs
from ...core.clock import poll
from ...core.compile.link import NO_LINK
from ...core.jit import compiled, jit
from ..sets.base import ActionSet
from ..sets.matchings.bipartite import Matchings
from ..sets.matroids.greedy import Independent
from ..sets.matroids.laminar import Partition
from ..sets.matroids.matroid import Matroid
from ..sets.msets import MSets
from ..sets.operations import FREE, IN, NO_ACTION, OUT, Flips, Oracle

_MOST_ORACLE_CALLS_COUNTING = 20_000


@compiled
class Neighbours(NamedTuple):
    """An action set, as pure exploration sees it from compiled code."""

    oracle: Oracle
    has_flips: bool
    flips: Flips
    has_swaps: bool
    independent: Independent
    has_subsets: bool  # whether the actions are all the independent sets, and not only the bases
    width: int
    action: Ints

    def gaps(self, values: Floats, fixed: Signs, best: Ints, out: Floats) -> None:
        """Write each free item's gap: the least loss by differing from ``best`` on it, and 0 in a tie."""
        _gaps(self, values, fixed, best, out)


@jit
def _gaps(neighbours: Neighbours, values: Floats, fixed: Signs, best: Ints, out: Floats) -> None:
    exact = neighbours.has_flips and neighbours.flips.flip_costs(values, fixed, best, out) == 1
    flipped, top, scale = np.full(len(values), IN, np.int8), 0.0, 0.0
    for item in best:
        flipped[item], top, scale = OUT, top + values[item], max(scale, abs(values[item]))
    for item in range(len(values)):
        if fixed[item] == FREE and not exact:
            poll()
            fixed[item] = flipped[item]
            length = neighbours.oracle.argmax(values, fixed, neighbours.action)
            fixed[item] = FREE
            out[item] = np.inf if length == NO_ACTION else top
            for position in range(length):
                out[item] -= values[neighbours.action[position]]
        # A swap compares two values, which are alike if they tie.
        own = abs(values[item]) if neighbours.has_swaps else max(scale, abs(values[item]))
        if fixed[item] == FREE and out[item] <= TIE * own * neighbours.width:
            out[item] = 0.0


class Exchanges:
    """The facts about an action set that do not depend on the means."""

    def __init__(self, actions: ActionSet) -> None:
        self.actions = actions
        self.has_swaps = isinstance(actions, Matroid | MSets)
        self.has_subsets = isinstance(actions, MSets) and not actions.exact

    @cached_property
    def matroid(self) -> Matroid:
        """The matroid of a set that has swaps. That of m-sets is the uniform one."""
        actions = self.actions
        if isinstance(actions, Matroid):
            return actions
        return Partition(actions.n_items, [np.arange(actions.n_items)], [actions.size])

    @cached_property
    def bases(self) -> "Exchanges":
        """The same facts for the largest actions of a set that has swaps."""
        return Exchanges(self.matroid) if self.has_subsets else self

    @property
    def width(self) -> int:
        """An upper bound on the size of the exchanges that suffice to move between actions."""
        return min(self.actions.n_items, 2 if self.has_swaps else 2 * self.actions.size)

    @cached_property
    def neighbours(self) -> Neighbours:
        """The set, for compiled code."""
        actions = self.actions
        return Neighbours(
            actions.oracle,
            actions.flips is not None,
            actions.flips or Flips(NO_LINK),
            self.has_swaps,
            self.matroid.independent if self.has_swaps else Independent(NO_LINK, NO_LINK),
            self.has_subsets,
            self.width,
            np.empty(actions.size, np.int64),
        )

    @cached_property
    def contested(self) -> Bools:
        """Which items lie in some actions but not in all. The others never need a sample."""
        actions = self.actions
        if isinstance(actions, MSets):
            return np.full(actions.n_items, self.has_subsets or actions.size < actions.n_items)
        if self.has_swaps:
            return np.isfinite(self.gaps(np.zeros(actions.n_items))[1])
        result, costs = actions.usable.copy(), np.full(actions.n_items, -1.0)
        for item in self.best(costs):
            result[item] = actions.argmax(costs, exclude=[item]) is not None
        return result

    @cached_property
    def log_rivals(self) -> float:
        """The logarithm of a bound on the number of exchanges by which a wrong answer can lose."""
        actions, d = self.actions, int(self.contested.sum())
        if self.has_subsets:
            k = min(actions.size, d // 2)
            return math.log(k * (d - k) + d)
        if self.has_swaps:
            k = actions.size - int((actions.usable & ~self.contested).sum())
            return math.log(max(k * (d - k), 1))
        most = max(_MOST_ORACLE_CALLS_COUNTING // actions.n_items, 2)
        if listed := actions.listed(most - 1):
            return math.log(max(len(listed) - 1, 1))
        if isinstance(actions, Matchings):
            degrees = np.bincount(actions.rows if actions.n_rows == actions.size else actions.columns)
            return float(np.log(degrees + (not actions.perfect)).sum())
        k = min(actions.size, d)
        return k * (1 + math.log(d / k))  # There are at most (e d / k)^k sets of k items or fewer.

    def best(self, values: Floats, fixed: Signs | None = None) -> Ints:
        """Return a best action, of which there must be one."""
        action = self.actions.constrained(values, np.zeros(len(values), np.int8) if fixed is None else fixed)
        assert action is not None
        return action

    def gaps(self, values: Floats, fixed: Signs | None = None) -> tuple[Ints, Floats]:
        """Return a best action that respects ``fixed``, and each free item's gap. A tie has gap 0."""
        fixed = np.zeros(len(values), np.int8) if fixed is None else fixed.copy()
        best, gaps = self.best(values, fixed), np.zeros(len(values))
        _gaps(self.neighbours, values, fixed, best, gaps)
        return best, gaps
