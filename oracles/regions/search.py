"""Branch and bound over convex pieces, for a set of means that is not convex or a divergence that is not."""

import heapq
import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ...core.arrays import Floats
from ...core.clock import check
from .piece import Cheapest, Piece
from .region import Region

_GAP = 1e-6  # A piece is left once it cannot be cheaper than the best point by this share.
_ROUGH = 0.02


@dataclass(order=True)
class _Node:
    """A piece that has been solved, and whether its cheapest shifts lead into the set."""

    bound: float
    age: int
    piece: Piece = field(compare=False)
    shifts: Floats = field(compare=False)
    inside: bool = field(compare=False)


class Branching(Protocol):
    """What the search asks of a set. See `MeansSet`."""

    @property
    def branching(self) -> bool: ...

    def violation(self, means: Floats, tolerance: float) -> str | None: ...

    def branches(self, means: Floats, tolerance: float) -> list[Region]: ...


def rounding(means: Floats) -> float:
    """Return how far means may lie outside a set through rounding alone."""
    return float(1e-9 * np.ptp(means) + 1e-12 * np.abs(means).max())


class Membership:
    """The test of whether shifts in a piece lead into a set.

    Where the piece does not state all of the set, the tolerance is kept well below the piece's margin.
    Otherwise a rival that can only tie would seem to win.
    """

    def __init__(self, means_set: Branching, piece: Piece) -> None:
        self.means_set, self.means = means_set, piece.means
        self.slack, self.strict = rounding(piece.means), False
        tight = max(piece.margin / 16, 1e-15 * np.abs(piece.means).max())
        if means_set.branching and piece.margin and tight < self.slack:
            # Means that are in the set only through rounding keep that allowance.
            loosely, tightly = (means_set.violation(self.means, each) for each in (self.slack, tight))
            if loosely or not tightly:
                self.slack, self.strict = tight, True

    def tolerance(self, shifts: Floats) -> float:
        """Return how far the shifted means may lie outside the set."""
        return self.slack + (1e-11 * np.abs(shifts).max() if self.strict else rounding(self.means + shifts))

    def violation(self, shifts: Floats, factor: float = 1.0) -> str | None:
        """Return why the shifted means are not in the set, by ``factor`` times the tolerance; or None."""
        return self.means_set.violation(self.means + shifts, factor * self.tolerance(shifts))

    def parts(self, piece: Piece, shifts: Floats) -> list[Piece]:
        """Return parts of a piece that hold all its shifts into the set, but not these."""
        branches = self.means_set.branches(self.means + shifts, self.tolerance(shifts))
        return [piece.within(each.around(self.means, self.slack)) for each in branches]


def room_in(means_set: Branching, root: Piece, most: int) -> float:
    """Return the `Piece.room` over the shifts that lead into the set; or more, after ``most`` pieces."""
    test, queue = Membership(means_set, root), [root]
    for _ in range(most if means_set.branching else 0):
        check()
        room, shifts = queue[-1].farthest
        if shifts is None or not test.violation(shifts):
            return room
        # Among equal rooms the latest piece comes first, so that the search goes down.
        queue += test.parts(queue.pop(), shifts)
        queue.sort(key=lambda piece: np.round(piece.room / piece.unit, 6))
        if not queue:
            return -math.inf
    return queue[-1].room


def cheapest_in(
    means_set: Branching, root: Piece, weights: Floats, cutoff: float, most: int, target: float = 0.0
) -> Cheapest:
    """Return the cheapest shifts of a piece that lead into the set, and a floor on the cost of all.

    The search stops once the floor reaches ``cutoff``, or after about ``most`` pieces. The further the cost
    is below a ``target``, the more roughly it is found.
    """
    test, best, closed = Membership(means_set, root), Cheapest(math.inf), math.inf
    queue: list[_Node] = []
    parts, bound, solved = [root], 0.0, 0
    while True:
        nodes = []
        for piece in parts:
            check()
            found, solved = piece.cheapest(weights, min(cutoff, best.cost)), solved + 1
            if found.shifts is None:
                closed = min(closed, max(bound, found.floor))
                continue
            inside = not test.violation(found.shifts)
            best = found if inside and found.cost < best.cost else best
            nodes.append(_Node(max(bound, found.floor), -solved, piece, found.shifts, inside))
        enough = best.cost * (1 - _GAP) - _ROUGH * max(target - best.cost, 0.0)
        for node in nodes:
            heapq.heappush(queue, node)
        if not queue or queue[0].bound >= min(cutoff, enough) or solved >= most:
            return best._replace(floor=min(closed, queue[0].bound) if queue else closed)
        # Go down until some point of the set is known, and from then on raise the floor.
        diving = nodes and best.shifts is None and min(nodes).bound < cutoff
        queue.remove(node := min(nodes) if diving else queue[0])
        heapq.heapify(queue)
        piece, bound = node.piece, node.bound
        parts = piece.halves(weights, node.shifts) if node.inside else test.parts(piece, node.shifts)
        closed = closed if parts else min(closed, bound)
