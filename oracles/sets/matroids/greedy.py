"""The greedy algorithm and its sensitivity, for any matroid that can grow an independent set."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints, Signs
from ....core.clock import poll
from ....core.compile.link import Link
from ....core.jit import compiled
from ...kernels.sorting import sort_next_run
from ..operations import FREE, IN, NO_ACTION

CLEAR, ADMITS, TRY_ADD = 0, 1, 2
"""The operations of a matroid's ``step(operation, item)``; see `Independent`."""

STEP_EXAMPLE = (0, 0)
CIRCUIT_EXAMPLE = (0, np.empty(0, np.int64))


@compiled
class Independent(NamedTuple):
    """An independent set of a matroid, which grows one item at a time. Oracle calls overwrite it."""

    step_link: Link
    circuit_link: Link

    def clear(self) -> None:
        """Empty the set."""
        self.step_link.call((CLEAR, 0))

    def admits(self, item: int) -> bool:
        """Return whether the set would stay independent with ``item``, which it must not hold."""
        return self.step_link.call((ADMITS, item)) == 1

    def try_add(self, item: int) -> bool:
        """Add ``item`` if the set admits it, and return whether it did."""
        return self.step_link.call((TRY_ADD, item)) == 1

    def load(self, items: Ints) -> int:
        """Start again, try to add each of ``items`` in turn, and return their rank."""
        self.clear()
        rank = 0
        for item in items:
            rank += self.try_add(item)
        return rank

    def circuit(self, item: int, out: Ints) -> int:
        """Write the members that a blocked ``item`` could replace to ``out``, and return their number."""
        return self.circuit_link.call((item, out))


@compiled
class Greedy(NamedTuple):
    """The linear oracle over the bases of a matroid. It sorts only as far as it has to read."""

    independent: Independent
    flips: Link
    rank: int
    keys: Floats
    items: Ints
    stops: Ints

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle`."""
        keys, items = self.keys, self.items
        self.independent.clear()
        length = n_free = 0
        for item in range(len(weights)):
            keys[np.uint64(n_free)], items[np.uint64(n_free)] = weights[item], item
            n_free += fixed[item] == FREE
            if fixed[item] == IN:
                if not self.independent.try_add(item):
                    return NO_ACTION
                out[length] = item
                length += 1
        self.stops[0], self.stops[1] = 1, n_free
        ready = 0
        for position in range(n_free):
            if length == self.rank:
                break
            if position == ready:
                ready = sort_next_run(keys, items, self.stops, position)
            out[length] = items[position]
            length += self.independent.try_add(items[position])
        return length if length == self.rank else NO_ACTION

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """See `Flips`."""
        return self.flips.call((weights, fixed, best, out))


@compiled
class CircuitFlips(NamedTuple):
    """Exact flip costs from circuits: the cheapest way to flip an item is a single swap."""

    independent: Independent
    members: Ints

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """See `Flips`."""
        self.independent.load(best)
        for item in range(len(out)):
            out[item] = -1.0
        for item in best:
            out[item] = np.inf
        for item in range(len(out)):
            if out[item] < 0 and fixed[item] == FREE:
                least = np.inf
                for position in range(self.independent.circuit(item, self.members)):
                    member = self.members[position]
                    if fixed[member] == FREE:
                        loss = max(weights[member] - weights[item], 0.0)
                        least, out[member] = min(least, loss), min(out[member], loss)
                out[item] = least
            if item % 1024 == 1023:
                poll()
        return 1
