"""Sets of at most, or exactly, m of d items."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints, Signs, flag, integer
from ...core.compile.link import Link, link_method
from ...core.errors import InputError
from ...core.jit import compiled, jit
from ..backends.linear import LinearModel
from ..kernels.sorting import select_items, sort_items
from .base import MOST_ITEMS
from .diagrams.diagram import FIRST_POOL, MOST_ARCS, BestPaths, Diagram, DiagramKernel, DiagramSet
from .diagrams.pareto import NO_ITEM, LabelPool, label_pool
from .matroids.quotas import uniform_quotas
from .matroids.uniform import MSetSearch, m_set_search
from .operations import FREE, FRONTIER_EXAMPLE, IN, NO_ACTION, Frontier, Oracle

_SPARE_ROOM = 64
_SHORT = 12  # Up to this size, a sorted list beats selection.


@compiled
class Selection(NamedTuple):
    """The m heaviest items, in O(d) time and O(m) memory."""

    size: int
    exact: bool
    values: Floats
    items: Ints

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle.argmax`."""
        if self.size <= _SHORT:
            return self.insert(weights, fixed, out)
        values, items = self.values, self.items
        threshold = -np.inf if self.exact else 0.0
        forced = held = 0
        # Where many items pass the threshold, storing each is quicker than a branch that is hard to predict.
        often = 64 * self.size > len(weights) > _SPARE_ROOM
        for item in range(len(weights)):
            if fixed[item] == IN:
                if forced == self.size:
                    return NO_ACTION
                out[forced] = item
                forced += 1
            elif often | (weights[item] > threshold):
                values[np.uint64(held)], items[np.uint64(held)] = weights[item], item
                held += (weights[item] > threshold) & (fixed[item] == FREE)
                if held == len(values):
                    threshold, held = select_items(values, items, held, self.size), self.size
        room = self.size - forced
        if self.exact and held < room:
            return NO_ACTION
        if held > room > 0:
            select_items(values, items, held, room)
        for position in range(min(held, room)):
            out[forced + position] = items[position]
        return forced + min(held, room)

    def insert(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """Keep the heaviest items in order. A forced one counts as infinitely heavy."""
        values, threshold, forced, held = self.values, -np.inf if self.exact else 0.0, 0, 0
        for item in range(len(weights)):
            weight = weights[item]
            if fixed[item] != FREE:
                weight, forced = fixed[item] * np.inf, forced + (fixed[item] == IN)
            if weight > threshold:
                held = min(held + 1, self.size)
                place, one = np.uint64(held - 1), np.uint64(1)
                while place and values[place - one] < weight:
                    values[place], out[place], place = values[place - one], out[place - one], place - one
                values[place], out[place] = weight, item
                threshold = values[np.uint64(held - 1)] if held == self.size else threshold
        return NO_ACTION if forced > self.size or (self.exact and held < self.size) else held

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """See `Flips.flip_costs`."""
        leaving = np.inf if len(best) == self.size else 0.0
        entering = -np.inf if self.exact else 0.0
        for item in range(len(weights)):
            out[item] = weights[item] if fixed[item] == FREE else -np.inf
        for item in best:
            out[item] = -np.inf
            if fixed[item] == FREE:
                leaving = min(leaving, weights[item])
        for item in range(len(weights)):
            entering = max(entering, out[item])
            out[item] = max(leaving - weights[item], 0.0)
        for item in best:
            out[item] = max(weights[item] - entering, 0.0)
        return 1


@jit
def _layers(taken: Ints, undecided: Ints, room: int, exact: bool, arcs: Ints) -> int:
    """Write the tails, heads and items of a diagram's arcs, and return their number.

    Its paths hold all of ``taken``, and then ``room`` of ``undecided``. A node counts the places left.
    """
    n_arcs, n_undecided = len(taken), len(undecided)
    for arc in range(n_arcs):
        arcs[0, arc], arcs[1, arc], arcs[2, arc] = arc, arc + 1, taken[arc]
    head, fewest, most = n_arcs, room, room
    for layer in range(n_undecided):
        origin, later = head - most, n_undecided - layer - 1
        for places in range(max(fewest - 1, 0), min(most, later) + 1):
            head += 1
            # Skip the item, take it, or skip it and give up a place that the later items cannot fill.
            for way in range(2 if exact or places < later else 3):
                if fewest <= places + (way > 0) <= most:
                    arcs[0, n_arcs], arcs[1, n_arcs] = origin + places + (way > 0), head
                    arcs[2, n_arcs] = undecided[layer] if way == 1 else NO_ITEM
                    n_arcs += 1
        fewest, most = max(fewest - 1, 0), min(most, later)
    return n_arcs


@compiled
class MSetFrontier(NamedTuple):
    """The frontier on a diagram of just the items that an action above the line can either hold or lack.

    An item is also left out if enough others to fill the room are as good in both sums. Those nearest to
    being chosen come last: few partial actions can afford the early items' other choice.
    """

    oracle: Oracle
    exact: bool
    free: Signs
    lists: Ints
    distances: Floats
    arcs: Ints
    nodes: Ints
    values: Floats
    pool: LabelPool

    def frontier(self, first: Floats, second: Floats, slope: float, floor: float, out: Ints) -> int:
        """See `Frontier.frontier`."""
        distances, taken, undecided = self.distances, self.lists[0], self.lists[1]
        for item in range(len(distances)):
            distances[item] = first[item] + slope * second[item]
        length = self.oracle.argmax(distances, self.free, taken)
        threshold, gap = np.inf if length == self.oracle.size else 0.0, -floor
        for item in taken[:length]:
            threshold = min(threshold, distances[item])
            gap += distances[item] + 2 * TIE * (abs(first[item]) + slope * abs(second[item]))
        n_taken = n_undecided = 0
        for item in range(len(distances)):
            distance = distances[item] - threshold
            if abs(distance) <= max(gap, 0.0):
                undecided[n_undecided], distances[n_undecided] = item, distance
                n_undecided += 1
            elif distance > 0:
                taken[n_taken] = item
                n_taken += 1
        sort_items(distances, undecided, self.lists[2], n_undecided)
        room, arcs = min(self.oracle.size - n_taken, n_undecided), self.arcs
        n_kept = 0
        for item in undecided[:n_undecided]:
            n_better = 0
            for other in undecided[max(n_kept - 2 * room - _SPARE_ROOM, 0) : n_kept]:
                n_better += (first[other] >= first[item]) & (second[other] >= second[item])
            undecided[n_kept], distances[n_kept] = item, abs(first[item] + slope * second[item] - threshold)
            n_kept += n_better < room
        sort_items(distances, undecided, self.lists[2], n_kept)
        n = _layers(taken[:n_taken], undecided[:n_kept], room, self.exact, arcs)
        if n == 0:
            arcs[0, 0], arcs[1, 0], arcs[2, 0], n = 0, 1, NO_ITEM, 1
        n_nodes, nodes = arcs[1, n - 1] + 1, self.nodes
        forward, backward = (
            BestPaths(nodes, self.values[0], nodes),
            BestPaths(nodes, self.values[1][:n_nodes], nodes),
        )
        kernel = DiagramKernel(
            arcs[0][:n], arcs[1][:n], arcs[2][:n], nodes, forward, backward, nodes, self.pool
        )
        return kernel.frontier(first, second, slope, floor, out)


class MSets(DiagramSet):
    """All sets of at most ``m`` of ``d`` items, or of exactly ``m`` if ``exact`` is true.

    Examples
    --------
    >>> MSets(4, 2).argmax([3, -1, 5, 4]).tolist()
    [2, 3]
    """

    is_matroid = True

    def __init__(self, d: int, m: int, exact: bool = False) -> None:
        self.n_items = integer(d, "d", least=1, most=MOST_ITEMS)
        self.m = integer(m, "m", least=1)
        self.exact = flag(exact, "exact")
        if self.exact and self.m > self.n_items:
            raise InputError(f"There is no feasible action: exactly {m} items cannot be chosen out of {d}.")

    @property
    def size(self) -> int:
        """The largest number of items in an action."""
        return min(self.m, self.n_items)

    @property
    def is_uniform(self) -> bool:
        return self.exact

    @cached_property
    def usable(self) -> Bools:
        """Which items lie in some action: all do."""
        return np.ones(self.n_items, np.bool_)

    def listed(self, most: int) -> list[Ints] | None:
        """Return all actions, or None if there are more than ``most``."""
        # Choosing 64 already gives more than any list holds, and the true count can have a million digits.
        if math.comb(self.n_items, min(self.size, self.n_items - self.size, 64)) > most:
            return None
        return super().listed(most)

    @cached_property
    def frontier(self) -> Frontier | None:
        """The exact budgeted oracle, unless the diagram would be too large."""
        if (arcs := self._room_for_arcs()) is None:
            return None
        d, n_nodes = self.n_items, arcs.shape[1] + 2
        for_items = np.zeros(d, np.int8), np.empty((3, d + 2), np.int64), np.empty(d)
        for_nodes = np.empty(n_nodes, np.int64), np.empty((2, n_nodes)), label_pool(FIRST_POOL)
        state = MSetFrontier(self.oracle, self.exact, *for_items, arcs, *for_nodes)
        return Frontier(link_method(state, "frontier", FRONTIER_EXAMPLE), in_bands=True)

    def index_search(self, work: Any, kind: Any, general: Link, *, nonpositive: bool) -> MSetSearch:
        """Return the search that drops the items which it has ruled out."""
        return m_set_search(work, kind, general)

    def quotas(self) -> Link:
        """Any items will do."""
        return uniform_quotas(self.size)

    def kernel(self) -> Selection:
        """Return the compiled selection."""
        room = 2 * self.size + (_SPARE_ROOM if self.size > 1 else 0)
        return Selection(self.size, self.exact, np.empty(room), np.empty(room, np.int64))

    def build_diagram(self) -> Diagram | None:
        """Return layers whose nodes count the places left before each item, or None if they are too many."""
        if (arcs := self._room_for_arcs()) is None:
            return None
        items = np.arange(self.n_items)
        return Diagram.of(self.n_items, *arcs[:, : _layers(items[:0], items, self.size, self.exact, arcs)])

    def model(self) -> LinearModel:
        """Return the one constraint on the number of items."""
        from scipy.sparse import csr_array

        most, ones = np.array([float(self.size)]), np.ones(self.n_items)
        least = most if self.exact else np.array([-np.inf])
        return LinearModel(csr_array(ones[None]), least, most, 0 * ones, ones, ones > 0)

    def spec(self) -> dict[str, Any]:
        """Return the ``actions`` table of an instance file."""
        return {"kind": "m-sets", "d": self.n_items, "m": self.m, "exact": self.exact}

    def __repr__(self) -> str:
        return f"<MSets: {'exactly' if self.exact else 'at most'} {self.m} of {self.n_items} items>"

    def _room_for_arcs(self) -> Ints | None:
        most = 2 * (self.size + 1) * (self.n_items - self.size + 1)
        return np.empty((3, most), np.int64) if most <= MOST_ARCS else None
