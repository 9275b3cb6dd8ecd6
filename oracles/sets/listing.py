"""The actions of a small set, as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from .base import ActionSet

MOST_LISTED = 20_000

_COLLISIONS = 20  # A set that can be listed has at least this many repeats, on average, among the draws.


def random_weights(actions: ActionSet, rng: np.random.Generator) -> Floats:
    """Return weights for which the oracle is quick, and may give any action."""
    weights = rng.standard_normal(actions.n_items)
    return -np.exp(2 * weights) if actions.needs_costs else weights


def listed_if_few(actions: ActionSet, most: int) -> list[Ints] | None:
    """Like `ActionSet.listed`, but give up at once if the best actions for some random weights all differ."""
    rng, seen = np.random.default_rng(0), set[bytes]()
    for drawn in range(1, int((2 * _COLLISIONS * most) ** 0.5) + 1):
        seen.add(actions.heaviest(random_weights(actions, rng)).tobytes())
        if len(seen) < drawn:
            return actions.listed(most)
    return None


def action_table(actions: ActionSet, most: int = MOST_LISTED) -> Ints | None:
    """Return the `table_of` all actions in sorted order, or None if there are more than ``most``."""
    found = actions.listed(most)
    return None if found is None else sorted_table(found, actions.size)


def sorted_table(actions: Sequence[Ints], size: int) -> Ints:
    """Return the `table_of` these actions in sorted order."""
    return table_of(sorted(sorted(each.tolist()) for each in actions), size)


def table_of(actions: Sequence[Any], size: int) -> Ints:
    """Return one row an action: its length, and then its items, of which there are at most ``size``."""
    table = np.zeros((len(actions), size + 1), np.int64)
    for row, action in zip(table, actions):
        row[: len(action) + 1] = len(action), *action
    return table


def rows_of(table: Ints) -> list[Ints]:
    """Return the actions of a table."""
    return [row[1 : row[0] + 1] for row in table]


def equal_sizes(actions: ActionSet) -> bool:
    """Return whether all actions are known to have ``actions.size`` items."""
    if actions.needs_costs:
        return False
    smallest = actions.argmax(-np.ones(actions.n_items))
    return smallest is not None and len(smallest) == actions.size
