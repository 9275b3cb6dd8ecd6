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

    def violation(self, means: Floats, tolerance: float) -> str | None: ...

    def branches(self, means: Floats, tolerance: float) -> list[Region]: ...


def rounding(means: Floats) -> float:
    """Return how far means may lie outside a set through rounding alone."""
    return float(1e-9 * np.ptp(means) + 1e-12 * np.abs(means).max())


def cheapest_in(
    means_set: Branching, root: Piece, weights: Floats, cutoff: float, most: int, target: float = 0.0
) -> Cheapest:
    """Return the cheapest shifts of a piece that lead into the set, and a floor on the cost of all.

    The search stops once the floor reaches ``cutoff``, or after about ``most`` pieces. The further the cost
    is below a ``target``, the more roughly it is found.
    """
    means, best, closed = root.means, Cheapest(math.inf), math.inf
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
            point = means + found.shifts
            inside = not means_set.violation(point, rounding(point) + rounding(means))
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
        parts, bound = _parts(means_set, node, weights), node.bound
        closed = closed if parts else min(closed, bound)


def _parts(means_set: Branching, node: _Node, weights: Floats) -> list[Piece]:
    if node.inside:
        return node.piece.halves(weights, node.shifts)
    means, point = node.piece.means, node.piece.means + node.shifts
    branches = means_set.branches(point, rounding(point) + rounding(means))
    return [node.piece.within(each.around(means, rounding(means))) for each in branches]
