"""The actions of a set that is small enough for dense algebra on all of them."""

import numpy as np

from ..oracles.sets.base import ActionSet
from .batch import Batch

MOST_ACTIONS = 10_000
_MOST_ENTRIES = 2e7  # in one dense matrix an action, with a row for each of its items
_COLLISIONS = 20  # A set that can be listed has at least this many repeats, on average, among the draws.


def few_actions(actions: ActionSet) -> Batch | None:
    """Return all actions, or None if they are too many."""
    if few_actions not in actions.prepared:
        most = int(min(MOST_ACTIONS, max(_MOST_ENTRIES / actions.n_items / max(actions.size, 1), 100)))
        found = (
            None if _never_repeats(actions, int((2 * _COLLISIONS * most) ** 0.5)) else actions.listed(most)
        )
        actions.prepared[few_actions] = found and Batch.of(found)
    return actions.prepared[few_actions]  # type: ignore[no-any-return]


def _never_repeats(actions: ActionSet, draws: int) -> bool:
    """Return whether the best actions for some random weights all differ. It is quicker than listing."""
    rng, seen = np.random.default_rng(0), set[bytes]()
    for drawn in range(1, draws + 1):
        weights = rng.standard_normal(actions.n_items)
        seen.add(actions.heaviest(-np.exp(2 * weights) if actions.needs_costs else weights).tobytes())
        if len(seen) < drawn:
            return False
    return True
