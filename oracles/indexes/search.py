"""The exact search for the action of greatest index, by branch and bound on the Lagrangian bound.

The best point of the convex hull is optimal if it is a vertex. If it lies on an edge, neither end need
be: the search then fixes every item whose flip costs more than the remaining gap, and branches on an
item in which the ends differ. Once it runs long, it shares its time with the search over counts.
"""

from typing import Any

from ...core.jit import borrow, jit
from .counts import Classes, settle_counts
from .lagrangian import MULTIPLIER, TOLERANCE, VALUE, Workspace, hull_bound
from .trail import Trail, branch_on, branching_item, fix_by_reduced_cost

# Most searches end sooner, and never pay for sorting items into classes.
# Off a matroid, counts can only prove that nothing is better, and seldom do.
_CALLS_BEFORE_COUNTS, _CALLS_OFF_A_MATROID = 60, 300


@jit
def search(work: Workspace, path: Trail, found: Classes, index: Any, most_calls: int) -> bool:
    """Find the best action. Return false if ``most_calls`` oracle calls were not enough."""
    work, path, found, index = borrow((work, path, found, index))
    numbers, multiplier, wasted = work.numbers, work.start(index), 0
    patience = _CALLS_BEFORE_COUNTS if found.is_matroid else _CALLS_OFF_A_MATROID
    work.reset()
    path.clear()
    while multiplier:
        if work.calls[0] > most_calls:
            return False
        is_root = work.calls[0] == 0
        upper, multiplier = hull_bound(work, index, multiplier, is_root)
        if is_root:
            numbers[MULTIPLIER] = multiplier
        item = end = -1
        if upper > work.target():
            fix_by_reduced_cost(work, path, upper - work.target())
            item, end = branching_item(work, index, path.costs)
        # Counts get twice the work that has gone well so far, so their failures cost a constant factor.
        calls, value = work.calls[0], numbers[VALUE]
        if item >= 0 and calls >= patience + 2 * wasted:
            if settle_counts(work, found, index, multiplier, upper, 2 * (calls - wasted)):
                item = -1
            elif numbers[VALUE] > value:
                continue
            else:
                wasted += work.calls[0] - calls + 1
        if item >= 0:
            multiplier = branch_on(work, path, index, item, end, upper, multiplier, numbers[TOLERANCE])
        else:
            multiplier = path.backtrack(work, work.target())
    work.close()
    return True
