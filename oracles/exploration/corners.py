"""Which items' parts of the best action change within a box of means, on a matroid."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Signs
from ...core.jit import compiled, inline
from .neighbours import Exchanges, Neighbours

NONE = -1


@compiled
class MatroidCorners(NamedTuple):
    """The corner test for all items of a matroid at once, from their gaps at two corners."""

    neighbours: Neighbours
    order: Ints
    fixed: Signs
    best: Ints
    gaps: Floats
    settled: Bools

    def pick(self, low: Floats, high: Floats, radii: Floats) -> int:
        """Return the widest item that is in some best action of the box but not in all, or `NONE`."""
        settled, gaps = self.settled, self.gaps
        # An item is always out if it cannot enter at the lowest corner, however high it is itself.
        best = self.best[: self.neighbours.oracle.argmax(low, self.fixed, self.best)]
        self.neighbours.gaps(low, self.fixed, best, gaps)
        for item in range(len(low)):
            settled[item] = gaps[item] > high[item] - low[item]
        for item in best:
            settled[item] = False
        best = self.best[: self.neighbours.oracle.argmax(high, self.fixed, self.best)]
        self.neighbours.gaps(high, self.fixed, best, gaps)
        for item in best:
            settled[item] |= gaps[item] > high[item] - low[item]
        chosen, widest = NONE, 0.0
        for item in self.order:
            if not settled[item] and radii[item] > widest:
                chosen, widest = item, radii[item]
        return chosen


@inline
def _borders(values: Floats, ranked: Ints, size: int) -> tuple[float, float]:
    """Return the ``size``-th largest value and the next. ``ranked`` keeps the largest first between calls."""
    while True:
        least, most, leaving, entering = math.inf, -math.inf, 0, 0
        for place in range(size):
            if values[np.uint64(ranked[place])] < least:
                least, leaving = values[ranked[place]], place
        for place in range(np.uint64(size), np.uint64(len(ranked))):
            if values[np.uint64(ranked[place])] > most:
                most, entering = values[ranked[place]], int(np.int64(place))
        if least >= most:
            return least, most
        ranked[leaving], ranked[entering] = ranked[entering], ranked[leaving]


@compiled
class TopCorners(NamedTuple):
    """`MatroidCorners` for sets of exactly ``size`` items, whose best set seldom changes between calls."""

    size: int
    order: Ints
    by_low: Ints
    by_high: Ints

    def pick(self, low: Floats, high: Floats, radii: Floats) -> int:
        floor, ceiling = _borders(low, self.by_low, self.size)[0], _borders(high, self.by_high, self.size)[1]
        chosen, widest = NONE, 0.0
        for item in self.order:
            own = np.uint64(item)
            if radii[own] > widest and high[own] >= floor and low[own] <= ceiling:
                chosen, widest = item, radii[own]
        return chosen


def corners_of(exchanges: Exchanges, order: Ints) -> MatroidCorners | TopCorners:
    """Return the test on a set that has swaps. Of equally wide items, the first in ``order`` wins."""
    actions, n_items = exchanges.actions, exchanges.actions.n_items
    if actions.is_uniform:
        return TopCorners(actions.size, order, np.arange(n_items), np.arange(n_items))
    scratch = np.empty(n_items, np.int64), np.empty(n_items), np.empty(n_items, np.bool_)
    return MatroidCorners(exchanges.neighbours, order, np.zeros(n_items, np.int8), *scratch)
