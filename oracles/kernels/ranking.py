"""The largest few of many values, with ties broken at random."""

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.jit import inline, jit, never_inline
from ...core.seeding import subkey, uniform
from .heap import sift
from .jitter import noise_of_uniform

_SHORT = 12  # Up to this length, a sorted list beats a heap.


@inline
def random_key(rng: np.random.Generator) -> int:
    """Return a key from which one call of an oracle derives all its random numbers."""
    return int(rng.random() * 2.0**53)


@inline
def jittered(value: float, key: int, item: int, n_items: int) -> float:
    """Return a value of at least 0, raised by a random amount of the size of rounding."""
    return value + (TIE * value + 1e-290) * (0.5 + noise_of_uniform(uniform(subkey(key, item)), n_items))


@inline
def _just_below(value: float) -> float:
    return value * (1 - 2 * TIE) - 2e-290


@jit
def rank(values: Floats, count: int, key: int, keys: Floats, out: Ints) -> None:
    """Write the positions of the ``count`` largest values to ``out``, in decreasing order.

    Values are finite and at least 0, and ``keys`` is scratch space. It takes O(n log count) time.
    """
    for place in range(count):
        keys[place] = -1.0
    if count > _SHORT:
        _rank_by_heap(values, count, key, keys, out)
        return
    floor = -1.0
    for item in range(len(values)):
        if values[item] >= floor:
            value, slot = jittered(values[item], key, item, len(values)), np.uint64(count - 1)
            if value > keys[slot]:
                while slot and keys[slot - np.uint64(1)] < value:
                    above = slot - np.uint64(1)
                    keys[slot], out[slot], slot = keys[above], out[above], above
                keys[slot], out[slot] = value, item
                floor = _just_below(keys[np.uint64(count - 1)])


@jit
def _rank_by_heap(values: Floats, count: int, key: int, keys: Floats, out: Ints) -> None:
    never_inline()
    floor = -1.0
    for item in range(len(values)):
        if values[item] >= floor:
            value = jittered(values[item], key, item, len(values))
            if value > keys[0]:
                sift(keys, out, count, 0, value, item)
                floor = _just_below(keys[0])
    for size in range(count - 1, 0, -1):
        least = out[0]
        sift(keys, out, size, 0, keys[size], out[size])
        out[size] = least


@inline
def largest(values: Floats, key: int) -> int:
    """Return the position of the largest value, which is at least 0. Ties are broken by ``key``."""
    most, n_tied, place = 0.0, 0, 0
    for value in values:
        most = value if value > most else most
    floor = most * (1 - TIE)
    for item in range(len(values)):
        n_tied += values[item] >= floor
    turn = int(uniform(key) * n_tied)
    for item in range(len(values)):
        turn -= values[item] >= floor
        place += turn >= 0
    return place
