"""Laminar and partition matroids: capacities on nested or disjoint sets of items."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ....core.arrays import Floats, Ints, Signs, integer, per_item
from ....core.errors import InputError
from ....core.jit import compiled
from ....core.names import Labels, labels_of, unnamed
from ...backends.linear import LinearModel
from ..base import MOST_ITEMS
from ..operations import FREE
from .greedy import CLEAR, TRY_ADD
from .matroid import Matroid, incidence, item_lists


@compiled
class Quotas(NamedTuple):
    """An independent set of a laminar matroid. Set 0 holds every item, and parents precede children."""

    homes: Ints  # the smallest set that holds each item
    parents: Ints
    capacities: Ints
    room: Ints
    members: Ints  # their number, then the items
    lightest: Floats  # for each set, the least weight of a member that may leave
    heaviest: Floats  # for each set, the greatest weight of an item that any member could make room for

    def smallest_full(self, item: int) -> int:
        """Return the smallest full set that holds ``item``, or -1."""
        group = self.homes[item]
        while group >= 0 and self.room[group] > 0:
            group = self.parents[group]
        return int(group)

    def step(self, operation: int, item: int) -> int:
        """See `Independent`."""
        if operation == CLEAR:
            self.members[0] = 0
            for group in range(len(self.room)):
                self.room[group] = self.capacities[group]
            return 0
        if self.smallest_full(item) >= 0:
            return 0
        if operation == TRY_ADD:
            self.members[0] += 1
            self.members[self.members[0]] = item
            group = self.homes[item]
            while group >= 0:
                self.room[group] -= 1
                group = self.parents[group]
        return 1

    def circuit(self, item: int, out: Ints) -> int:
        """See `Independent`."""
        full, length = self.smallest_full(item), 0
        for position in range(1, self.members[0] + 1):
            group = self.homes[self.members[position]]
            while group > full:
                group = self.parents[group]
            if group == full:
                out[length] = self.members[position]
                length += 1
        return length

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """See `Flips`."""
        lightest, heaviest = self.lightest, self.heaviest
        self.step(CLEAR, 0)
        for group in range(len(lightest)):
            lightest[group], heaviest[group] = np.inf, -np.inf
        for item in range(len(out)):
            out[item] = -1.0
        for item in best:
            self.step(TRY_ADD, item)
            out[item] = 0.0
            if fixed[item] == FREE:
                lightest[self.homes[item]] = min(lightest[self.homes[item]], weights[item])
        for group in range(len(lightest) - 1, 0, -1):
            lightest[self.parents[group]] = min(lightest[self.parents[group]], lightest[group])
        for item in range(len(out)):
            if out[item] < 0 and fixed[item] == FREE:
                full = self.smallest_full(item)
                out[item] = max(lightest[full] - weights[item], 0.0)
                heaviest[full] = max(heaviest[full], weights[item])
        for group in range(1, len(lightest)):
            heaviest[group] = max(heaviest[group], heaviest[self.parents[group]])
        for item in best:
            out[item] = max(weights[item] - heaviest[self.homes[item]], 0.0)
        return 1


class Laminar(Matroid):
    """The largest sets of items that hold at most ``capacities[k]`` items of each ``sets[k]``.

    Any two of the sets are nested or disjoint. An item in none of them is in every action.

    Examples
    --------
    >>> sum(1 for _ in Laminar(5, [[0, 1], [0, 1, 3], range(5)], [1, 2, 3]))
    7
    """

    _kind = "laminar"

    def __init__(self, d: int, sets: Any, capacities: ArrayLike) -> None:
        self.n_items = integer(d, "d", least=1, most=MOST_ITEMS)
        sets, names = labels_of(sets, "sets")
        self.sets = item_lists(unnamed(sets), "sets", self.n_items)
        capacities = Labels.of(names or range(len(self.sets))).join(capacities, "capacities")
        if isinstance(capacities, list | tuple) and len(capacities) != len(self.sets):
            raise InputError(
                f"Got {len(capacities)} capacities for {len(self.sets)} sets; pass one for each."
            )
        limits = per_item(capacities, "capacities", len(self.sets)).tolist()
        self.capacities = np.array([integer(limit, "A capacity") for limit in limits], np.int64)
        self._order = np.argsort([-len(items) for items in self.sets], kind="stable")
        self._homes = np.zeros(self.n_items, np.int64)
        self._parents = np.full(len(self.sets) + 1, -1)
        for group, k in enumerate(self._order, 1):
            around = self._homes[self.sets[k]]
            self._parents[group] = parent = around.max(initial=0)
            if parent > 0:
                self._check_overlap(self._order[parent - 1], k, nested=bool(around.min() == parent))
            self._homes[self.sets[k]] = group

    def model(self) -> LinearModel:
        from scipy.sparse import csr_array

        d, n_sets = self.n_items, len(self.sets)
        rows, items = incidence([*self.sets, np.arange(d)])
        matrix = csr_array((np.ones(len(rows)), (rows, items)), shape=(n_sets + 1, d))
        least = np.append(np.full(n_sets, -np.inf), self.size)
        most = np.append(np.minimum(self.capacities, d), float(self.size))
        return LinearModel(matrix, least, most, np.zeros(d), np.ones(d), np.ones(d, np.bool_))

    def spec(self) -> dict[str, Any]:
        sets = [items.tolist() for items in self.sets]
        return {"kind": self._kind, "d": self.n_items, "sets": sets, "capacities": self.capacities.tolist()}

    def _check_overlap(self, first: int, second: int, nested: bool) -> None:
        if not nested:
            raise InputError(
                f"sets[{first}] and sets[{second}] overlap, but neither holds the other. "
                "The sets of a laminar matroid are nested or disjoint."
            )

    def _new_state(self) -> Quotas:
        capacities = np.append(self.n_items, self.capacities[self._order])
        members, n_sets = np.zeros(self.n_items + 1, np.int64), len(capacities)
        lightest, heaviest = np.empty((2, n_sets))
        return Quotas(self._homes, self._parents, capacities, capacities.copy(), members, lightest, heaviest)

    def _flipper(self) -> Any:
        return self._state


class Partition(Laminar):
    """``capacities[k]`` items from each of the disjoint ``sets[k]``, or all of it if it has fewer.

    An item in none of the sets is in every action.

    Examples
    --------
    >>> Partition(5, [[0, 1], [2, 3, 4]], [1, 1]).argmax([9, 8, 5, 6, 3]).tolist()
    [0, 3]
    """

    _kind = "partition"

    def _check_overlap(self, first: int, second: int, nested: bool) -> None:
        shared = np.intersect1d(self.sets[first], self.sets[second])[0]
        raise InputError(
            f"Item {shared} is in both sets[{first}] and sets[{second}], but the sets of a partition "
            "are disjoint. Nested sets make a laminar matroid."
        )
