"""A list of actions in which compiled code can look one up."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Ints
from ...core.jit import compiled, jit
from ...core.seeding import subkey
from ...lowerbounds.linear.design import design_of
from ...oracles.kernels.arcs import Arcs
from ..parts.choice import first_above


@jit
def _key(action: Ints) -> int:
    """Return a hash of an action with 62 bits, whatever the order of its items."""
    key = 0
    for item in action:
        key ^= subkey(1, item) & (2**62 - 1)
    return key


@compiled
class ActionTable(NamedTuple):
    actions: Arcs
    keys: Ints
    """The hashes, in increasing order."""
    numbers: Ints

    def find(self, action: Ints) -> int:
        """Return the number of an action, or −1 if it is none."""
        key = _key(action)
        place = first_above(self.keys, key - 1)  # type: ignore[arg-type]
        return self.numbers[place] if self.keys[place] == key else -1


def table_of(structure: Any) -> ActionTable:
    """Return all the actions of a structure, in the order of its `Design`."""
    actions = design_of(structure).actions
    keys = np.array([_key(action) for action in actions], np.int64)
    return ActionTable(Arcs(actions.starts.copy(), actions.entries.copy()), np.sort(keys), np.argsort(keys))
