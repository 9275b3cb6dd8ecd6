"""Finding an action of a matroid that takes a given number of items from each class.

This is the intersection of the matroid with a partition matroid, by shortest augmenting paths.
"""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Ints
from ....core.compile.link import Link, link_method
from ....core.jit import compiled
from .greedy import Independent

_EXAMPLE = (np.empty(0, np.int64),) * 4
_NONE, _UNREACHED = -1, -2


@compiled
class _Interchangeable(NamedTuple):
    size: int

    def fill(self, order: Ints, starts: Ints, quotas: Ints, action: Ints) -> int:
        return int(len(action) <= self.size)


@compiled
class _Intersection(NamedTuple):
    independent: Independent
    scratch: Ints

    def fill(self, order: Ints, starts: Ints, quotas: Ints, action: Ints) -> int:
        independent, scratch = self
        classes, places, missing, queue = scratch[0], scratch[1], scratch[2], scratch[3]
        entering, leaving, circuit = scratch[4], scratch[5], scratch[6]
        length = len(action)
        for group in range(len(quotas)):
            length -= quotas[group]
        for k in range(length):
            classes[action[k]] = _NONE
        independent.load(action[:length])
        for group in range(len(quotas)):
            missing[group] = quotas[group]
            for k in range(starts[group], starts[group + 1]):
                item = order[k]
                classes[item], places[item] = group, _NONE
                if missing[group] and independent.try_add(item):
                    action[length], places[item] = item, length
                    length += 1
                    missing[group] -= 1
        while length < len(action):
            # A class is reached if it is short, or if an item of a reached class can push one of its own out.
            head, tail, item = 0, 0, _NONE
            for group in range(len(quotas)):
                entering[group], queue[tail] = _NONE if missing[group] else _UNREACHED, group
                tail += missing[group] > 0
            while item == _NONE:
                if head == tail:
                    return 0
                for k in range(starts[queue[head]], starts[queue[head] + 1]):
                    if places[order[k]] != _NONE:
                        continue
                    if independent.admits(order[k]):
                        item = order[k]
                        break
                    for position in range(independent.circuit(order[k], circuit)):
                        group = classes[circuit[position]]
                        if group != _NONE and entering[group] == _UNREACHED:
                            entering[group], leaving[group], queue[tail] = order[k], circuit[position], group
                            tail += 1
                head += 1
            place = length
            while True:
                action[place], places[item], group = item, place, classes[item]
                if entering[group] == _NONE:
                    break
                item, place = entering[group], places[leaving[group]]
                places[leaving[group]] = _NONE
            missing[group] -= 1
            length += 1
            independent.load(action[:length])
        return 1


def uniform_quotas(size: int) -> Link:
    """Return `ActionSet.quotas` for sets of at most ``size`` items."""
    return link_method(_Interchangeable(size), "fill", _EXAMPLE)


def matroid_quotas(independent: Independent, n_items: int) -> Link:
    """Return `ActionSet.quotas` for any matroid."""
    return link_method(_Intersection(independent, np.zeros((7, n_items), np.int64)), "fill", _EXAMPLE)
