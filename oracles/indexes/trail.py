"""Fixing items in and out, depth first, to close the gap that the Lagrangian bound leaves."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.compile.link import NO_LINK
from ...core.jit import compiled, jit
from ..sets.base import ActionSet
from ..sets.operations import FREE, IN, OUT, Flips
from .lagrangian import LATEST, LEFT, RIGHT, VALUE, Workspace, near, probe

DEPTH, WAITING = range(2)
"""The entries of `Trail.lengths`: how many items are fixed, and how many branches wait."""


@compiled
class Trail(NamedTuple):
    """A branch takes an item in first, and leaves it out afterwards."""

    flips: Flips
    has_flips: bool
    costs: Floats
    items: Ints
    branches: Floats
    """Each waiting branch's place among the items, its bound and its first multiplier."""
    lengths: Ints

    def clear(self) -> None:
        self.lengths[DEPTH] = self.lengths[WAITING] = 0

    def backtrack(self, work: Workspace, floor: float) -> float:
        """Enter the last waiting branch whose bound is above ``floor``. Return its multiplier, or else 0."""
        while self.lengths[WAITING]:
            self.lengths[WAITING] -= 1
            row = self.branches[self.lengths[WAITING]]
            if row[1] > floor:
                place = np.int64(row[0])
                for k in range(place, self.lengths[DEPTH]):
                    work.fixed[self.items[k]] = FREE if k > place else OUT
                self.lengths[DEPTH] = place + 1
                return row[2]  # type: ignore[no-any-return]
        return 0.0


def trail(actions: ActionSet) -> Trail:
    """Return fresh arrays for searches on one set."""
    n_items, flips = actions.n_items, actions.flips
    arrays = np.zeros(n_items), np.zeros(n_items, np.int64), np.zeros((actions.size + 1, 3))
    return Trail(flips or Flips(NO_LINK), flips is not None, *arrays, np.zeros(2, np.int64))


@jit
def fix_by_reduced_cost(work: Workspace, path: Trail, gap: float) -> None:
    """Fix each item whose flip in the latest action loses more weight than ``gap``, if the set can tell."""
    if path.has_flips:
        latest, costs, fixed, depth = work.items(LATEST), path.costs, work.fixed, path.lengths[DEPTH]
        path.flips.flip_costs(work.weights, fixed, latest, costs)
        for k in range(len(latest) + len(costs)):
            item = latest[k] if k < len(latest) else k - len(latest)
            if fixed[item] == FREE and costs[item] > gap:
                fixed[item], path.items[depth] = IN if k < len(latest) else OUT, item
                depth += 1
        path.lengths[DEPTH] = depth


@jit
def branching_item(work: Workspace, index: Any, marks: Floats) -> tuple[int, int]:
    """Return the widest free item of one end of whose kind the other end holds fewer, and that end."""
    actions, chosen, end, widest = work.actions, -1, RIGHT, -np.inf
    for item in range(len(marks)):
        marks[item] = 0.0
        if work.fixed[item] == FREE:  # It serves if rounding has fixed all that tells the ends apart.
            chosen = item
    for row in range(LEFT, RIGHT + 1):
        for k in range(actions[row, 0]):
            marks[actions[row, 1 + k]] += 1
    for row in range(LEFT, RIGHT + 1):
        for k in range(actions[row, 0]):
            item, surplus = actions[row, 1 + k], 0
            if marks[item] == 1 and work.fixed[item] == FREE and index.spreads[item] > widest:
                for other in range(LEFT, RIGHT + 1):
                    for j in range(actions[other, 0]):
                        if index.same(item, actions[other, 1 + j]):
                            surplus += 1 if other == row else -1
                            if other == row:
                                marks[actions[other, 1 + j]] = 0.0
            if surplus > 0:
                chosen, end, widest = item, row, index.spreads[item]
    return chosen, end


@jit
def branch_on(
    work: Workspace,
    path: Trail,
    index: Any,
    item: int,
    end: int,
    upper: float,
    multiplier: float,
    margin: float,
) -> float:
    """Take in an item of one end, and let the branch without it wait. Return the next multiplier.

    A look at the end's own multiplier comes first. There the item, and all others like it, may prove unable
    to beat the best action by ``margin``; then they are fixed, and there is no branch.
    """
    within = near(index.evaluate(work.items(end))[1], multiplier)
    without = near(index.evaluate(work.items(LEFT + RIGHT - end))[1], multiplier)
    if path.has_flips:
        bound = probe(work, index, within)[0] + index.constant(within)
        fix_by_reduced_cost(work, path, bound - work.numbers[VALUE] - margin)
    if work.fixed[item] != FREE:
        return without
    depth, row = path.lengths[DEPTH], path.branches[path.lengths[WAITING]]
    row[0], row[1], row[2], work.fixed[item], path.items[depth] = depth, upper, without, IN, item
    path.lengths[DEPTH] += 1
    path.lengths[WAITING] += 1
    return within
