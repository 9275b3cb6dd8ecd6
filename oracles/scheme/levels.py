"""The scheme on an integer model: one budgeted solve for each tuple of levels that can still win.

The linear oracle gives the range of each function, which is cut into steps of ε. For a tuple of levels φ,
the model maximises a₀·x subject to f_j(a_j·x) ≥ φ_j for all j, and these constraints are linear. An optimal
action is feasible for its own levels, rounded down, so the answer there loses at most ε a term. A box of
tuples is dropped when the answer at its lowest corner, plus the functions' values at its highest, cannot
beat the best action by kε.
"""

import heapq
import math
from functools import cache

import numpy as np

from ...core.arrays import Ints
from ...core.clock import check
from ...core.errors import InputError
from ..backends import LinearModel
from ..sets.modelled import best_within, with_sums
from .terms import Incumbent, Term

MOST_TUPLES = 10**13
"""Few tuples are ever solved, but past this many even those would take days."""

_MOST_LEVELS = 2.0**50
"""Finer levels than these would differ only by rounding."""

Corner = tuple[int, ...]


class _Ladder:
    """A term's range, cut into steps of ε. Level i holds the sums whose value is within step i."""

    def __init__(self, term: Term, epsilon: float) -> None:
        self._term, self._epsilon = term, epsilon
        self.top = math.floor(min((term.most - term.least) / epsilon, _MOST_LEVELS))
        self.count = min(self.top, term.high - term.low if term.whole else math.inf) + 1
        self._crossing = cache(lambda level: term.crossing(min(term.least + level * epsilon, term.most)))

    def budget(self, level: int) -> float:
        """Return the least sum at this level or above."""
        return self._crossing(level)[1] if level else -math.inf

    def ceiling(self, level: int) -> float:
        """Return the greatest value at this level or below."""
        return self._term(self._crossing(level + 1)[0]) if level < self.top else self._term.most

    def level(self, total: float) -> int:
        """Return the level of a sum."""
        level = min(max(math.floor((self._term(total) - self._term.least) / self._epsilon), 0), self.top)
        return level - (total < self.budget(level))


class _Budgeted:
    """Solves max a₀·x at a tuple of levels, unless an earlier answer settles it."""

    def __init__(self, model: LinearModel, incumbent: Incumbent, ladders: list[_Ladder], solver: str) -> None:
        self._model, self._incumbent, self._ladders = model, incumbent, ladders
        self._session = with_sums(model, np.array([term.weights for term in incumbent.terms]), solver)
        self._asked = self._reached = np.empty((0, len(ladders)), np.int64)
        self._gains = np.empty(0)

    def bound(self, corner: Corner) -> float:
        """Return what earlier answers prove about the linear part at these levels."""
        return float(
            self._gains[(self._asked <= corner).all(axis=1)].min(initial=self._incumbent.most_linear)
        )

    def solve(self, corner: Corner) -> Ints:
        """Make `bound` exact at these levels, and return the levels that its action reaches."""
        known = np.flatnonzero(((self._asked <= corner) & (self._reached >= corner)).all(axis=1))
        if len(known):
            return np.array(self._reached[known[0]])
        incumbent, budgets = (
            self._incumbent,
            [each.budget(level) for each, level in zip(self._ladders, corner)],
        )
        items = best_within(self._session, self._model, incumbent.linear, budgets)
        reached = np.array(corner)
        if items is not None:
            incumbent.offer(items)
            reached = np.maximum(reached, list(map(_Ladder.level, self._ladders, incumbent.sums(items))))
        self._asked, self._reached = np.vstack([self._asked, corner]), np.vstack([self._reached, reached])
        self._gains = np.append(self._gains, -math.inf if items is None else incumbent.linear[items].sum())
        return reached


def climb(model: LinearModel, incumbent: Incumbent, epsilon: float, solver: str) -> None:
    """Narrow the search's interval to kε, by branch and bound on boxes of levels.

    No action in a box beats the budgeted optimum at its lowest corner plus the terms' values at its highest.
    """
    ladders = [_Ladder(term, epsilon) for term in incumbent.terms]
    n_tuples = math.prod(float(ladder.count) for ladder in ladders)
    if n_tuples > MOST_TUPLES:
        raise InputError(
            f"With epsilon={epsilon:g} the table has {n_tuples:.3g} tuples of levels, and the limit is "
            f"{MOST_TUPLES:.0e}. Use a larger epsilon."
        )
    budgeted, allowed = _Budgeted(model, incumbent, ladders, solver), len(ladders) * epsilon

    def bound(low: Corner, high: Corner) -> float:
        return budgeted.bound(low) + sum(map(_Ladder.ceiling, ladders, high))

    boxes = [(-incumbent.upper, (0,) * len(ladders), tuple(ladder.top for ladder in ladders))]
    closed = -math.inf
    while boxes and -boxes[0][0] > incumbent.value + allowed:
        check()
        incumbent.upper = max(-boxes[0][0], closed)
        key, low, high = heapq.heappop(boxes)
        # Answers found since the box was queued may have put it behind others.
        reached = budgeted.solve(low) if bound(low, high) >= -key else None
        if (most := bound(low, high)) < -key or reached is None:
            heapq.heappush(boxes, (-most, low, high))
        elif (reached >= high).all():
            closed = max(closed, most)
        else:
            axis = int(np.argmax(high - reached))
            middle = int(reached[axis] + high[axis]) // 2
            for part in ((low, _moved(high, axis, middle)), (_moved(low, axis, middle + 1), high)):
                heapq.heappush(boxes, (-bound(*part), *part))
    incumbent.upper = max(closed, -boxes[0][0]) if boxes else closed


def _moved(corner: Corner, axis: int, level: int) -> Corner:
    return (*corner[:axis], level, *corner[axis + 1 :])
