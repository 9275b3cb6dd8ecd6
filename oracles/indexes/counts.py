"""The search over how many items an action takes from each class of identical ones.

An index depends on nothing else. With Bernoulli rewards many items are identical, and many classes tie at
one multiplier: all those with k successes in 2k + 1 draws do. What is left then is a subset sum, in which
no branching on single items lowers the hull's bound. Here vectors of counts are listed by arithmetic
alone, and the set is asked only about one that would beat the best action so far.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.compile.link import NO_LINK, Link
from ...core.jit import compiled, jit
from ..kernels.sorting import sort_items
from ..sets.base import ActionSet
from ..sets.operations import FREE, IN
from .lagrangian import LATEST, TOLERANCE, VALUE, Workspace, offer

# The rows of `Classes.table`. Class j is ORDER[STARTS[j]:STARTS[j + 1]]. A better action takes from LOW[j] to
# HIGH[j] of its items, and from LEAST[j] to MOST[j] of the classes before it.
_ORDER, _STARTS, _LOW, _HIGH, _LEAST, _MOST, _COUNT, _TAKEN, _ACTION = range(9)

# Counts are weighed in four ways: at the node's multiplier, at one on either side, and by the first negated.
_WAYS, _NEGATED = 4, 3

_SHRUNK = 0.01


@compiled
class Classes(NamedTuple):
    """The classes of a node's free items, heaviest first."""

    is_matroid: bool
    fill: Link
    table: Ints
    saved: Floats


def classes(actions: ActionSet) -> Classes:
    """Return fresh arrays for searches on one set."""
    fill, table = actions.quotas(), np.zeros((9, actions.n_items + 2), np.int64)
    return Classes(fill is not None, fill or NO_LINK, table, np.zeros(actions.n_items))


@jit
def _group(work: Workspace, found: Classes, index: Any, multiplier: float) -> tuple[int, int]:
    """Sort the free items into classes, and list the forced ones. Return the number of each."""
    order, starts, keys = found.table[_ORDER], found.table[_STARTS], found.saved
    n_free = n_forced = n_classes = 0
    for item in range(len(keys)):
        if work.fixed[item] == IN:
            found.table[_ACTION, n_forced] = item
            n_forced += 1
        elif work.fixed[item] == FREE:
            # The nudge parts the classes that tie, by their spreads.
            order[n_free], keys[n_free] = (
                item,
                index.perturbed(item, multiplier * 1.000001, work.tie_factors[item]),
            )
            n_free += 1
    sort_items(keys, order, starts, n_free)
    for k in range(n_free):
        if k == 0 or not index.same(order[k - 1], order[k]):
            starts[n_classes] = k
            n_classes += 1
    starts[n_classes] = n_free
    return n_classes, n_forced


@jit
def _extreme(work: Workspace, items: Ints, saved: Floats, sign: int, floor: float, bonus: float) -> int:
    """Bound from above (sign 1) or below (-1) how many of ``items`` an action that weighs ``floor`` holds.

    With a bonus on each of them, floor + bonus·count is at most the new greatest weight.
    """
    for item in items:
        saved[item] = work.weights[item]
        work.weights[item] += sign * bonus
    raised = work.argmax(LATEST)
    for item in items:
        work.weights[item] = saved[item]
    return sign * math.floor((raised - floor) / bonus)


@jit
def _limit(work: Workspace, found: Classes, n_classes: int, floor: float, bonus: float) -> int:
    """Fill the rows of limits for actions that weigh ``floor``. Return the steps that the tables take."""
    table, saved = found.table, found.saved
    order, starts, least, most = table[_ORDER], table[_STARTS], table[_LEAST], table[_MOST]
    for group in range(n_classes + 1):  # The last turn is about all classes together.
        items = order[starts[group] : starts[group + 1]] if group < n_classes else order[: starts[group]]
        low, high = 0, len(items)
        if high > 1 or group == n_classes:
            low = max(low, _extreme(work, items, saved, -1, floor, bonus))
            high = min(high, _extreme(work, items, saved, 1, floor, bonus))
        table[_LOW, group], table[_HIGH, group], table[_COUNT, group] = low, high, 0
    if found.is_matroid:  # The greedy action holds the most of the first j classes, for every j at once.
        for group in range(n_classes):
            for k in range(starts[group], starts[group + 1]):
                work.weights[order[k]] = n_classes - group
        work.argmax(LATEST)
        for item in work.items(LATEST):
            if work.fixed[item] == FREE:
                table[_COUNT, n_classes - int(work.weights[item])] += 1
    greedy = steps = 0
    for group in range(n_classes):
        greedy += table[_COUNT if found.is_matroid else _HIGH, group]
        least[group + 1] = least[group] + table[_LOW, group]
        most[group + 1] = min(most[group] + table[_HIGH, group], min(greedy, table[_HIGH, n_classes]))
        steps += (most[group] - least[group] + 1) * (table[_HIGH, group] - table[_LOW, group] + 1)
    least[n_classes] = max(least[n_classes], table[_LOW, n_classes])
    return max(steps, n_classes * most[n_classes])


@jit
def _completions(table: Ints, terms: Floats, n_classes: int) -> Floats:
    """Return the most that classes j and later can add, in each way, to n items from the earlier ones."""
    best = np.empty((n_classes + 1, table[_MOST, n_classes] + 1, _WAYS))
    for group in range(n_classes, -1, -1):
        for n in range(best.shape[1]):
            allowed = table[_LEAST, group] <= n <= table[_MOST, group]
            for way in range(_WAYS):
                value = 0.0 if allowed and group == n_classes else -math.inf
                if allowed and group < n_classes:
                    for count in range(table[_LOW, group], min(table[_HIGH, group] + 1, best.shape[1] - n)):
                        value = max(value, count * terms[group, way] + best[group + 1, n + count, way])
                best[group, n, way] = value
    return best


@jit
def settle_counts(
    work: Workspace, found: Classes, index: Any, multiplier: float, upper: float, most_calls: int
) -> bool:
    """Find a node's best action, and return whether that took no more than ``most_calls`` of work.

    The weights are those of ``multiplier``, at which the hull's bound is ``upper``; they are overwritten.
    It also stops when the gap has shrunk so far that a fresh start is quicker, and, on a set that is no
    matroid, at the first vector that would win. Its steps are added to the workspace's calls.
    """
    table, numbers, steps_per_call = found.table, work.numbers, 2 * len(work.fixed) + 100
    counts, taken, action = table[_COUNT], table[_TAKEN], table[_ACTION]
    n_classes, n_forced = _group(work, found, index, multiplier)
    if not 0 < 2 * n_classes < most_calls:
        return False
    gap, constant = upper - numbers[VALUE], index.constant(multiplier)
    margin = 4 * (numbers[TOLERANCE] + TIE * (abs(upper) + abs(constant)))
    last_call = work.calls[0] + most_calls
    steps = _limit(work, found, n_classes, upper - constant - gap - margin, 1.01 * gap + 2 * margin)
    if steps > most_calls * steps_per_call:
        return False
    # This far from the multiplier, the bound drops the most vectors that lose the gap by their variance.
    factor = 1 + min(math.sqrt(gap / abs(constant)), 1.0)
    terms, sums = np.empty((n_classes, _WAYS)), np.empty((n_classes + 1, _WAYS))
    for way in range(_WAYS):
        at = multiplier * (factor if way == 1 else 1 / factor if way == 2 else 1.0)
        sign, total = -1.0 if way == _NEGATED else 1.0, index.constant(at)
        for k in range(n_forced):
            total += index.term(action[k], at)
        sums[0, way] = sign * total
        for group in range(n_classes):
            terms[group, way] = sign * index.term(table[_ORDER, table[_STARTS, group]], at)
    best = _completions(table, terms, n_classes)
    group, counts[0] = 0, table[_MOST, 1] + 1
    while group >= 0:
        steps += 1
        if steps >= steps_per_call:
            work.count_calls(steps // steps_per_call)
            steps = 0
            if work.calls[0] > last_call:
                return False
        counts[group] -= 1
        if counts[group] < table[_LOW, group]:
            group -= 1
            continue
        n, possible = taken[group] + counts[group], True
        for way in range(_WAYS):
            sums[group + 1, way] = total = sums[group, way] + counts[group] * terms[group, way]
            needed = -upper - margin if way == _NEGATED else numbers[VALUE] + numbers[TOLERANCE]
            possible &= total + best[group + 1, n, way] > needed
        if possible and group + 1 < n_classes:
            group += 1
            taken[group], counts[group] = n, min(table[_HIGH, group], table[_MOST, group + 1] - n) + 1
        elif possible:
            length = n_forced
            for each in range(n_classes):
                for k in range(counts[each]):
                    action[length] = table[_ORDER, table[_STARTS, each] + k]
                    length += 1
            steps += length
            if index.evaluate(action[:length])[0] > numbers[VALUE] + numbers[TOLERANCE]:
                if not found.is_matroid:
                    return False
                steps += steps_per_call
                if found.fill.call((table[_ORDER], table[_STARTS], counts[:n_classes], action[:length])):
                    offer(work, index, action[:length])
                    if upper - numbers[VALUE] < _SHRUNK * gap:
                        return False
    return True
