"""Sorting and selection by decreasing key, in place. Each key carries an item, and nothing is allocated."""

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import inline, jit

_SHORT_RUN = 12  # Up to this length, picking the largest again and again beats splitting.


@inline
def _swap(keys: Floats, items: Ints, first: int, second: int) -> None:
    i, j = np.uint64(first), np.uint64(second)
    keys[i], keys[j] = keys[j], keys[i]
    items[i], items[j] = items[j], items[i]


@inline
def _split(keys: Floats, items: Ints, start: int, stop: int) -> tuple[int, bool]:
    """Move some of the largest keys to the front. Return where they end, and whether they are all equal."""
    # Scattered probes, since weights often come in order or in periods.
    scatter, length = (start + stop) * 40503, stop - start
    a = keys[start + ((scatter & 65535) * length >> 16)]
    b = keys[start + (((scatter + 21845) & 65535) * length >> 16)]
    c = keys[start + (((scatter + 43690) & 65535) * length >> 16)]
    pivot, middle = max(min(a, b), min(max(a, b), c)), start
    for equal in (False, True):
        for position in range(start, stop):
            key = keys[np.uint64(position)]
            _swap(keys, items, middle, position)
            middle += (key > pivot) | (equal & (key == pivot))
        if middle > start:
            return middle, equal
    return start + 1, True


@jit
def sort_next_run(keys: Floats, items: Ints, stops: Ints, start: int) -> int:
    """Continue a lazy quicksort, and return the end of the newly sorted run.

    ``stops[0]`` counts the ends of unsorted runs that are stacked after it: it starts as ``[1, length]``.
    """
    while True:
        stop = stops[stops[0]]
        if stop - start <= _SHORT_RUN:
            for first in range(start, stop - 1):
                best, largest = first, keys[np.uint64(first)]
                for other in range(first + 1, stop):
                    key = keys[np.uint64(other)]
                    best = other if key > largest else best
                    largest = key if key > largest else largest
                _swap(keys, items, first, best)
            stops[0] -= 1
            return int(stop)
        middle, equal = _split(keys, items, start, stop)
        if equal:
            stops[0] -= middle == stop
            return middle
        stops[0] += 1
        stops[stops[0]] = middle


@inline
def sort_items(keys: Floats, items: Ints, stops: Ints, length: int) -> None:
    """Sort the first ``length`` keys. ``stops`` is scratch space for ``length + 2`` numbers."""
    stops[0], stops[1], ready = 1, length, 0
    while ready < length:
        ready = sort_next_run(keys, items, stops, ready)


@jit
def select_items(keys: Floats, items: Ints, length: int, count: int) -> float:
    """Move the ``count`` largest of ``length`` keys to the front, in linear time, and return their least."""
    start, stop = 0, length
    while True:
        middle, equal = _split(keys, items, start, stop)
        if middle < count:
            start = middle
        elif equal:
            return float(keys[start])
        else:
            stop = middle
