"""Lists of actions that are short enough for dense algebra: all those of a set, or the best ones."""

import heapq
import itertools

import numpy as np

from ..core import clock
from ..core.arrays import Floats, Ints, Signs
from ..oracles.sets.base import ActionSet
from ..oracles.sets.listing import listed_if_few
from ..oracles.sets.operations import other_parts
from .batch import Batch

MOST_ACTIONS = 10_000
_MOST_ENTRIES = 2e7  # in one dense matrix an action, with a row for each of its items


def few_actions(actions: ActionSet) -> Batch | None:
    """Return all actions, or None if they are too many."""
    if few_actions not in actions.prepared:
        most = int(min(MOST_ACTIONS, max(_MOST_ENTRIES / actions.n_items / max(actions.size, 1), 100)))
        found = listed_if_few(actions, most)
        actions.prepared[few_actions] = found and Batch.of(found)
    return actions.prepared[few_actions]  # type: ignore[no-any-return]


def best_actions(actions: ActionSet, values: Floats, most: int) -> tuple[Batch, float]:
    """Return at most so many of the best actions, and a gap that all others reach, by Lawler's partitions."""
    found: list[Ints] = []
    waiting: list[tuple[float, int, Ints, Signs]] = []
    numbers = itertools.count()

    def search(fixed: Signs) -> None:
        if (action := actions.constrained(values, fixed)) is not None:
            heapq.heappush(waiting, (-values[action].sum(), next(numbers), action, fixed))

    search(np.zeros(actions.n_items, np.int8))
    while waiting and len(found) < most:
        clock.check()
        _, _, action, fixed = heapq.heappop(waiting)
        found.append(action)
        # No route holds another, and its oracle is quick if the links that it must take come first.
        others = action[:0] if actions.needs_costs else np.delete(np.arange(actions.n_items), action)
        for part in other_parts(fixed, action, np.append(actions.ordered(action), others)):
            search(part)
    # If none is left, any gap will do.
    return Batch.of(found), values[found[0]].sum() + (waiting[0][0] if waiting else -values[found[-1]].sum())
