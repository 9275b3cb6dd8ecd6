"""A quick exact search on m-sets, the uniform matroids, whose items are interchangeable.

An m-set without some items is an m-set, so a node works on just the items that it has not ruled out. And
once an item is left out, so is every item identical to it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats
from ....core.compile.link import Link
from ....core.jit import borrow, compiled, inline, jit
from ...indexes.lagrangian import (
    BEST,
    LATEST,
    MULTIPLIER,
    SLACK,
    UPPER,
    VALUE,
    Workspace,
    hull_bound,
    workspace,
)
from ..operations import FREE, IN

# The rows of `Remaining.table`.
_MEAN, _SPREAD, _TIE_FACTOR, _WEIGHT, _ITEM = range(5)

# A longer search is a subset sum, which the search over counts does far faster.
_MOST_CALLS = 2000


@compiled
class MSetSearch(NamedTuple):
    work: Workspace
    kind: Any
    general: Link
    table: Floats
    """The items as columns: first those forced in, then the free ones, and last those ruled out."""
    nodes: Workspace
    """The nodes' own workspace, in which items go by their columns."""
    branches: Floats
    """Each waiting branch's first free column, the end of those, its bound and its multiplier."""

    def decide(self, means: Floats, spreads: Floats, level: float) -> int:
        if not _search(self, self.kind.on(means, spreads, level), level):
            self.general.call((means, spreads, level))
        return 0


def m_set_search(work: Workspace, kind: Any, general: Link) -> MSetSearch:
    """See `ActionSet.index_search`."""
    table, nodes = np.zeros((5, len(work.fixed))), workspace(work.oracle)._replace(calls=work.calls)
    return MSetSearch(work, kind, general, table, nodes, np.zeros((work.oracle.size + 1, 4)))


@inline
def _swap(table: Floats, one: int, other: int) -> None:
    for row in range(5):
        table[row, one], table[row, other] = table[row, other], table[row, one]


@jit
def _narrow(table: Floats, first: int, last: int, low: float, high: float) -> tuple[int, int]:
    """Rule out free items under ``low``, force in those over ``high``, and put the widest first."""
    end = first
    for column in range(first, last):
        if table[_WEIGHT, column] >= low:
            _swap(table, column, end)
            if table[_WEIGHT, end] > high:
                _swap(table, end, first)
                first += 1
            end += 1
    widest = first
    for column in range(first, end):
        wider = table[_SPREAD, column] - table[_SPREAD, widest]
        if wider > 0 or (wider == 0 and table[_TIE_FACTOR, column] > table[_TIE_FACTOR, widest]):
            widest = column
    if first < end:
        _swap(table, first, widest)
    return first, end


@jit
def _search(state: MSetSearch, index: Any, level: float) -> bool:
    """Find the best action, unless that takes long. Return whether it was found."""
    (work, _, _, table, nodes, branches), index = borrow((state, index))
    numbers = nodes.numbers
    numbers[SLACK] = work.numbers[SLACK]
    multiplier, first, last, waiting = work.start(index), 0, len(work.fixed), 0
    work.reset()
    nodes.reset()
    for item in range(last):
        table[_MEAN, item], table[_SPREAD, item] = index.means[item], index.spreads[item]
        table[_TIE_FACTOR, item], table[_ITEM, item] = work.tie_factors[item], item
    while work.calls[0] < _MOST_CALLS:
        fixed, value, is_root = nodes.fixed[:last], numbers[VALUE], work.calls[0] == 0
        for column in range(last):
            fixed[column] = IN if column < first else FREE
        weights, tie_factors = table[_WEIGHT][:last], table[_TIE_FACTOR][:last]
        node = Workspace(work.oracle, weights, tie_factors, fixed, nodes.actions, numbers, work.calls)
        columns = index.on(table[_MEAN][:last], table[_SPREAD][:last], level)
        upper, multiplier = hull_bound(node, columns, multiplier, is_root)
        if is_root:
            work.numbers[UPPER], work.numbers[MULTIPLIER] = numbers[UPPER], multiplier
        if numbers[VALUE] > value:
            work.numbers[VALUE], work.actions[BEST, 0] = numbers[VALUE], nodes.actions[BEST, 0]
            for k in range(1, 1 + nodes.actions[BEST, 0]):
                work.actions[BEST, k] = table[_ITEM, nodes.actions[BEST, k]]
        if upper > nodes.target():
            latest, gap = node.items(LATEST), upper - numbers[VALUE]
            threshold = math.inf if len(latest) == work.oracle.size else 0.0
            for column in latest:
                threshold = min(threshold, weights[column] if column >= first else math.inf)
            first, last = _narrow(table, first, last, threshold - gap, threshold + gap)
            if first < last:
                row = branches[waiting]
                row[0], row[1], row[2], row[3] = first, last, upper, multiplier
                waiting, first = waiting + 1, first + 1
                continue
        while waiting and branches[waiting - 1, 2] <= nodes.target():
            waiting -= 1
        if not waiting:
            work.close()
            return True
        waiting -= 1
        first, last, multiplier = (
            int(branches[waiting, 0]),
            int(branches[waiting, 1]),
            branches[waiting, 3],
        )
        columns = index.on(table[_MEAN], table[_SPREAD], level)
        for column in range(last - 1, first - 1, -1):
            if columns.same(first, column):
                last -= 1
                _swap(table, column, last)
    return False
