"""Sets of items whose weights fit in a capacity."""

from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import LARGEST, TIE, Bools, Floats, Ints, Signs, floats, number, require
from ...core.clock import poll
from ...core.compile.link import Link
from ...core.errors import InputError
from ...core.jit import compiled, jit
from ...core.names import labels_of
from ..backends.linear import LinearModel
from ..kernels.sorting import sort_items
from .diagrams.diagram import MOST_ARCS, Diagram
from .diagrams.pareto import NO_ITEM, ROUNDING
from .diagrams.searched import SearchedSet
from .operations import FREE, IN, NO_ACTION

_QUICK_ARCS = 4_000
"""One pass over a diagram this small costs about as much as a lucky branch and bound."""

_SHORT_WORK = 20_000
_SHORT_WORK_PER_ITEM = 20
_LONG_WORK = 200_000_000
_POLL_EVERY = 200_000

_FEW_ROUNDINGS = 1e-15
_MOST_PARTS, _MOST_UNITS = 10**6, 1e11
"""The most units in the lightest item, and in the capacity, of which `TIE` must stay far below one unit."""


@jit
def _layers(sizes: Floats, capacity: float, arcs: Ints, rooms: Floats) -> int:
    """Write the tail, head and item of each arc, and return their number, or 0 if they do not fit.

    A node of layer i is the room left before item i; it is infinite once all later items fit together.
    """
    later = np.zeros(len(sizes))
    for item in range(len(sizes) - 1, 0, -1):
        later[item - 1] = later[item] + (sizes[item] if sizes[item] <= capacity else 0.0)
    rooms[0] = capacity
    start, stop, n_arcs = 0, 1, 0
    for item in range(len(sizes)):
        if sizes[item] > capacity:
            continue
        if n_arcs + 2 * (stop - start) > len(arcs):
            return 0
        # Rooms fall along a layer, so the next layer is a merge of skipping and taking.
        skipping, taking, end = start, start, stop
        while skipping < stop or (taking < stop and rooms[taking] >= sizes[item]):
            if skipping < stop and (taking == stop or rooms[skipping] >= rooms[taking] - sizes[item]):
                tail, carried, room = skipping, NO_ITEM, rooms[skipping]
                skipping += 1
            else:
                tail, carried, room = taking, item, rooms[taking] - sizes[item]
                taking += 1
            if room >= later[item]:
                room = np.inf
            if end == stop or room < rooms[end - 1] - ROUNDING * capacity:
                rooms[end] = room
                end += 1
            arcs[n_arcs, 0], arcs[n_arcs, 1], arcs[n_arcs, 2] = tail, end - 1, carried
            n_arcs += 1
        start, stop = stop, end
    return n_arcs


@jit
def _settle(
    sizes: Floats, weights: Floats, order: Ints, n: int, room: float, out: Ints
) -> tuple[int, int, float]:
    """Decide the items whose other choice would put Dantzig's bound below the greedy value.

    ``order[:n]`` falls in weight per size. Write those taken to ``out``, and keep the undecided in
    ``order``. Return the number of each, and the room left.
    """
    greedy, left, price, bound = 0.0, room, 0.0, -1.0
    for item in order[:n]:
        if sizes[item] <= left:
            greedy, left = greedy + weights[item], left - sizes[item]
        elif bound < 0:
            price = weights[item] / sizes[item]
            bound = greedy + left * price
    slack = max(bound - greedy, 0.0) + n * ROUNDING * greedy
    taken = undecided = 0
    for item in order[:n]:
        profit = weights[item] - price * sizes[item]
        if profit > slack:
            out[taken], room = item, room - sizes[item]
            taken += 1
        elif profit >= -slack:
            order[undecided] = item
            undecided += 1
    return taken, undecided, room


@compiled
class KnapsackSearch(NamedTuple):
    """Depth-first branch and bound, with Dantzig's bound and dominance between items."""

    sizes: Floats
    capacity: float
    most_work: int
    fallback: Link
    """The oracle that takes over after ``most_work`` steps."""
    ratios: Floats
    order: Ints
    taken: Ints
    dropped: Ints
    rooms: Floats
    values: Floats

    def is_dominated(self, weights: Floats, item: int, n_dropped: int) -> bool:
        """Return whether this branch has dropped an item that is no heavier and worth no less."""
        for position in range(n_dropped - 1, -1, -1):
            other = self.order[self.dropped[position]]
            if self.sizes[other] <= self.sizes[item] and weights[other] >= weights[item]:
                return True
        return False

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle.argmax`."""
        sizes, order, taken, rooms, values = self.sizes, self.order, self.taken, self.rooms, self.values
        room, settled, n = self.capacity, 0, 0
        for item in range(len(sizes)):
            if fixed[item] == IN or (fixed[item] == FREE and sizes[item] == 0 and weights[item] > 0):
                room -= sizes[item]
                if room < 0:
                    return NO_ACTION
                out[settled] = item
                settled += 1
            elif fixed[item] == FREE and weights[item] > 0 and sizes[item] <= room:
                order[n], self.ratios[n] = item, weights[item] / sizes[item]
                n += 1
        sort_items(self.ratios, order, self.dropped, n)
        certain, n, room = _settle(sizes, weights, order, n, room, out[settled:])
        settled += certain
        place = depth = n_dropped = work = next_poll = 0
        value, best, length = 0.0, 0.0, settled
        while True:
            bound, left, critical = value, room, place
            while critical < n and sizes[order[critical]] <= left:
                bound += weights[order[critical]]
                left -= sizes[order[critical]]
                critical += 1
            work += critical - place + 1
            if critical < n:
                bound += left * (weights[order[critical]] / sizes[order[critical]])
            if bound > best * (1 + ROUNDING):
                for candidate in range(place, n):
                    item = order[candidate]
                    if sizes[item] <= room:
                        work += n_dropped
                        if not self.is_dominated(weights, item, n_dropped):
                            rooms[depth], values[depth], taken[depth] = room, value, candidate
                            room, value, depth = room - sizes[item], value + weights[item], depth + 1
                work += n - place
                if value > best:
                    best, length = value, settled + depth
                    for level in range(depth):
                        out[settled + level] = order[taken[level]]
            if depth == 0:
                return length
            depth -= 1
            room, value, place = rooms[depth], values[depth], taken[depth] + 1
            while n_dropped and self.dropped[n_dropped - 1] >= place:
                n_dropped -= 1
            self.dropped[n_dropped] = place - 1
            n_dropped += 1
            if work > self.most_work:
                return self.fallback.call((weights, fixed, out))
            if work > next_poll + _POLL_EVERY:
                next_poll = work
                poll()


def _in_units(weights: Floats, capacity: float) -> tuple[Floats, float]:
    """Return weights that share a unit, such as 0.05, as whole numbers of it, and the capacity in them.

    Rounding the capacity down to a whole number is what lets a search prove that a knapsack is full.
    """
    fitting = weights[(weights > 0) & (weights <= capacity)]
    if not len(fitting) or capacity > _MOST_UNITS * fitting.min():
        return weights, capacity
    ratios, parts = fitting / fitting.min(), 1
    while len(
        uneven := ratios[np.abs(ratios * parts - np.rint(ratios * parts)) > _FEW_ROUNDINGS * ratios * parts]
    ):
        more = Fraction(uneven[0] * parts).limit_denominator(_MOST_PARTS).denominator
        parts *= more
        if more == 1 or parts > _MOST_PARTS or capacity * parts > _MOST_UNITS * fitting.min():
            return weights, capacity
    unit = fitting.min() / parts
    room = float(np.floor(capacity / unit))
    return np.where(
        weights <= capacity, np.rint(weights.clip(max=capacity) / unit).clip(max=room), room + 1
    ), room


class Knapsack(SearchedSet):
    """All sets of items whose ``weights`` add up to at most ``capacity``.

    Weights may be any numbers from 0 up. Rounding is forgiven, so 0.1 and 0.2 fit in 0.3.

    Examples
    --------
    >>> Knapsack([0.1, 0.2, 0.3], 0.3).argmax([2, 2, 3]).tolist()
    [0, 1]
    """

    def __init__(self, weights: ArrayLike, capacity: float) -> None:
        weights, self.item_names = labels_of(weights, "weights")
        self.weights = floats(weights, "weights")
        require(self.weights >= 0, self.weights, "weights", "be at least 0")
        self.capacity = number(capacity, "capacity", least=0, most=LARGEST)
        self.n_items = len(self.weights)
        self._sizes, self._room = _in_units(self.weights, self.capacity * (1 + TIE))
        if not self.usable.any():
            raise InputError(f"There is no feasible action: no item fits in a capacity of {capacity}.")

    @cached_property
    def size(self) -> int:
        """The largest number of items in an action."""
        totals = np.cumsum(np.sort(self._sizes))
        # Compiled code writes this many items, so allow for all that rounding could let in.
        slack = 1 + self.n_items * ROUNDING
        return int(np.searchsorted(totals, self._room * slack, side="right"))

    @cached_property
    def usable(self) -> Bools:
        """Which items lie in some action: those that fit alone."""
        return self._sizes <= self._room

    def build_diagram(self) -> Diagram | None:
        """Return the layers of the dynamic program over the room left, or None if they are too many."""
        return self._diagram_within(MOST_ARCS)

    def kernel(self) -> Any:
        """Return the oracles of a small diagram, or else a branch and bound."""
        small = self._diagram_within(_QUICK_ARCS)
        return super().kernel() if small is None else small.kernel

    def search(self, *, patient: bool, fallback: Link) -> KnapsackSearch:
        """Return a branch and bound."""
        work = _SHORT_WORK_PER_ITEM * self.n_items + (_LONG_WORK if patient else _SHORT_WORK)
        order, taken, dropped = np.empty((3, self.n_items + 2), np.int64)
        ratios, rooms, values = np.empty((3, self.n_items))
        sizes = self._sizes.copy()
        return KnapsackSearch(sizes, self._room, work, fallback, ratios, order, taken, dropped, rooms, values)

    def model(self) -> LinearModel:
        """Return the one constraint on the total weight."""
        from scipy.sparse import csr_array

        row, upper = np.where(self.usable, self._sizes, 0.0), self.usable.astype(np.float64)
        whole = np.ones(self.n_items, np.bool_)
        return LinearModel(
            csr_array(row[None]), np.array([-np.inf]), np.array([self._room]), 0 * upper, upper, whole
        )

    def spec(self) -> dict[str, Any]:
        """Return the ``actions`` table of an instance file."""
        return {"kind": "knapsack", "weights": self.weights.tolist(), "capacity": self.capacity}

    def __repr__(self) -> str:
        return f"<Knapsack of capacity {self.capacity:g} on {self.n_items} items>"

    def _diagram_within(self, most_arcs: int) -> Diagram | None:
        arcs, rooms = np.empty((most_arcs, 3), np.int64), np.empty(most_arcs + 1)
        n_arcs = _layers(self._sizes.copy(), self._room, arcs, rooms)
        return Diagram.of(self.n_items, *arcs[:n_arcs].T) if n_arcs else None
