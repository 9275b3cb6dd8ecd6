"""Ways of forgetting, for policies that see several items in a round.

Each keeps the items' counts and sums in an `Optimism`, and has the same three methods. ``add`` takes a
round's observations. ``unit`` is the weight of a new observation, by which counts must be divided.
``level`` is the logarithm of the number of rounds that are remembered.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.jit import compiled
from ..parts.optimism import Optimism
from .detectors import DetectorBank
from .passive import LARGEST_WEIGHT, MOST_WINDOW

_OLDEST, _N_KEPT = range(2)


@compiled
class Window(NamedTuple):
    """A ring of the last rounds' observations, one row a round. With no rows, nothing is forgotten."""

    items: Ints
    outcomes: Floats
    lengths: Ints
    cursor: Ints

    def add(self, totals: Optimism, items: Ints, outcomes: Floats, raw: Floats) -> None:
        row, window = self.cursor[_OLDEST], len(self.lengths)
        if window:
            for k in range(self.lengths[row]):
                totals.add(self.items[row, k], -1.0, self.outcomes[row, k])
            self.lengths[row], self.cursor[_OLDEST] = len(items), 0 if row + 1 == window else row + 1
            for k in range(len(items)):
                self.items[row, k], self.outcomes[row, k] = items[k], outcomes[k]
        self.cursor[_N_KEPT] += self.cursor[_N_KEPT] != window or not window
        for k in range(len(items)):
            totals.add(items[k], 1.0, outcomes[k])

    def unit(self) -> float:
        return 1.0

    def level(self) -> float:
        return math.log(self.cursor[_N_KEPT] + 1)


def window(length: int, most_shown: int) -> Window:
    """Return an empty window of so many rounds."""
    if length * most_shown > MOST_WINDOW:
        raise InputError(
            f"A window of {length:,} rounds would hold over {MOST_WINDOW:,} observations. Use a discount."
        )
    shape = length, most_shown
    return Window(
        np.zeros(shape, np.int64), np.zeros(shape), np.zeros(length, np.int64), np.zeros(2, np.int64)
    )


@compiled
class Discount(NamedTuple):
    """In place of discounting every item, each round weighs 1 / gamma times the one before."""

    gamma: float
    weight: Floats
    rounds: Floats

    def add(self, totals: Optimism, items: Ints, outcomes: Floats, raw: Floats) -> None:
        weight = self.weight[0] / self.gamma
        for k in range(len(items)):
            totals.add(items[k], weight, outcomes[k])
        if weight > LARGEST_WEIGHT:
            for item in range(len(totals.counts)):
                totals.put(item, totals.counts[item] / weight, totals.sums[item] / weight)
            weight = 1.0
        self.weight[0], self.rounds[0] = weight, self.gamma * self.rounds[0] + 1

    def unit(self) -> float:
        return self.weight[0]  # type: ignore[no-any-return]

    def level(self) -> float:
        return math.log(self.rounds[0] + 1)


@compiled
class Restarts(NamedTuple):
    """An item is forgotten when its detector, which sees the ``raw`` outcomes, raises an alarm."""

    detectors: DetectorBank
    units: Floats
    """1 / (2 sd): detectors see outcomes in these units."""
    alarms: Ints
    rounds: Ints

    def add(self, totals: Optimism, items: Ints, outcomes: Floats, raw: Floats) -> None:
        self.rounds[0] += 1
        for k, item in enumerate(items):
            if self.detectors.observe(item, raw[k] * self.units[item]):
                self.detectors.clear(item)
                totals.put(item, 0.0, 0.0)
                self.alarms[item] += 1
            totals.add(item, 1.0, outcomes[k])

    def unit(self) -> float:
        return 1.0

    def level(self) -> float:
        return math.log(self.rounds[0] + 1)
