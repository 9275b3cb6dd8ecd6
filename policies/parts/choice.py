"""Random choices in compiled code: uniform, among tied maxima, and with given chances."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.jit import compiled, inline, jit, never_inline


@inline
def random_below(n: int, rng: np.random.Generator) -> int:
    """Return a uniform integer from 0 to n - 1. It is quicker than ``rng.integers``, also to compile."""
    return int(rng.random() * n)


@inline
def random_argmax(values: Floats, rng: np.random.Generator) -> int:
    """Return the position of the largest value. Those within rounding of it are equally likely.

    Values may be infinite, but not NaN. ``rng`` is used only if there is a tie.
    """
    place, best, second, k = 0, values[0], -math.inf, 1
    while k < len(values):
        # A loop stays a predictable branch, where an ``if`` is compiled into a slow chain of moves.
        while k + 1 < len(values) and values[np.uint64(k)] <= second:
            k += 1
        value = values[np.uint64(k)]
        if value > second:
            place, best, second = (k, value, best) if value > best else (place, best, value)
        k += 1
    floor = best * (1 - TIE if best > 0 else 1 + TIE)
    return place if second < floor else _random_at_least(values, floor, rng)


@jit
def _random_at_least(values: Floats, floor: float, rng: np.random.Generator) -> int:
    never_inline()
    n_tied = 0
    for k in range(len(values)):
        n_tied += values[k] >= floor
    left = random_below(n_tied, rng)
    for k in range(len(values)):
        left -= values[k] >= floor
        if left < 0:
            return k
    return 0


@compiled
class Champion(NamedTuple):
    """The position of the largest of some values that change one at a time."""

    leader: Ints
    ceiling: Floats
    """No value but the leader's is larger. While the leader is above it, there is nothing to search."""

    def find(self, values: Floats, rng: np.random.Generator) -> int:
        """Return what `random_argmax` would."""
        if not values[self.leader[0]] - self.ceiling[0] > 2 * TIE * abs(values[self.leader[0]]):
            leader, ceiling = random_argmax(values, rng), -math.inf
            for k in range(len(values)):
                ceiling = values[k] if values[k] > ceiling and k != leader else ceiling
            self.leader[0], self.ceiling[0] = leader, ceiling
        return self.leader[0]  # type: ignore[no-any-return]

    def note(self, position: int, value: float) -> None:
        """Take note of a changed value."""
        if position != self.leader[0] and value > self.ceiling[0]:
            self.ceiling[0] = value


def no_champion() -> Champion:
    """Return the state before the first search."""
    return Champion(np.zeros(1, np.int64), np.full(1, math.inf))


@inline
def first_above(sums: Floats, value: float) -> int:
    """Return the first position whose running sum is above the value, or else the last."""
    low, size = 0, len(sums)
    while size > 1:
        half = size // 2
        low += half if sums[low + half - 1] <= value else 0
        size -= half
    return low


@inline
def random_position(probabilities: Floats, rng: np.random.Generator) -> int:
    """Draw a position. One of probability 0 is never drawn, even if rounding leaves the sum below 1."""
    left, last = rng.random(), 0
    for k in range(len(probabilities)):
        if probabilities[k] > 0:
            left, last = left - probabilities[k], k
            if left < 0:
                break
    return last
