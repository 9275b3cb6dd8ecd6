"""Decision diagrams: acyclic graphs whose paths from source to sink are the actions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import TIE, Bools, Floats, Ints, Signs
from ....core.compile.link import link_method
from ....core.jit import compiled, jit
from ...backends.linear import LinearModel
from ..base import ActionSet
from ..operations import FRONTIER_EXAMPLE, IN, NO_ACTION, OUT, Frontier
from .pareto import NO_ITEM, LabelPool, label_pool, larger_pool, spread_labels

MOST_ARCS = 2_000_000
"""A set that has another oracle builds no diagram larger than this: a pass then takes milliseconds."""

FIRST_POOL = 2**16
_UNREACHED = -(2**62)


@compiled
class BestPaths(NamedTuple):
    """For each node, its best path to one end: most forced items first, then greatest weight."""

    counts: Ints
    values: Floats
    arcs: Ints


@jit
def _sweep(
    near: Ints, far: Ints, items: Ints, weights: Floats, fixed: Signs, step: int, out: BestPaths
) -> None:
    """Extend paths from the ``near`` end of each arc to its ``far`` end, in the direction ``step``."""
    counts, values, arcs = out
    for each in range(len(counts)):
        counts[each], values[each] = _UNREACHED, -np.inf
    arc = 0 if step > 0 else len(items) - 1
    counts[near[arc]], values[near[arc]] = 0, 0.0
    for _ in range(len(items)):
        item, start, node = items[arc], np.uint64(near[arc]), np.uint64(far[arc])
        count, value = counts[start], values[start]
        if item != NO_ITEM:
            count = _UNREACHED if fixed[item] == OUT else count + fixed[item]
            value += weights[item]
        better = (count > counts[node]) | ((count == counts[node]) & (value > values[node]))
        counts[node] = count if better else counts[node]
        values[node] = value if better else values[node]
        arcs[node] = arc if better else arcs[node]
        arc += step


@compiled
class DiagramKernel(NamedTuple):
    """The oracles of a diagram, each a pass or two over its arcs."""

    tails: Ints
    heads: Ints
    items: Ints
    cuts: Ints
    """For each item, the last node that an arc with this item leaves."""
    forward: BestPaths
    backward: BestPaths
    starts: Ints
    pool: LabelPool

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle.argmax`."""
        _sweep(self.heads, self.tails, self.items, weights, fixed, -1, self.backward)
        forced = 0
        for item in range(len(fixed)):
            forced += fixed[item] == IN
        if self.backward.counts[0] != forced:
            return NO_ACTION
        node = length = 0
        while node != self.heads[-1]:
            arc = self.backward.arcs[node]
            node = self.heads[arc]
            if self.items[arc] != NO_ITEM:
                out[length] = self.items[arc]
                length += 1
        return length

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """See `Flips.flip_costs`. A path avoids an item if it crosses the item's cut by another arc."""
        forward, backward, ranks = self.forward, self.backward, self.starts
        _sweep(self.tails, self.heads, self.items, weights, fixed, 1, forward)
        _sweep(self.heads, self.tails, self.items, weights, fixed, -1, backward)
        # The arcs of the forward sweep are not needed, so their room lists the best items by cut.
        held, n_held = forward.arcs, 0
        for node in range(len(held)):
            ranks[node] = NO_ITEM
        for item in best:
            ranks[self.cuts[item]] = item
        for node in range(len(held)):
            held[n_held], ranks[node] = ranks[node], n_held
            n_held += held[n_held] != NO_ITEM
        for item in range(len(out)):
            out[item] = np.inf
        for arc in range(len(self.items)):
            tail, head, item = self.tails[arc], self.heads[arc], self.items[arc]
            count = forward.counts[tail] + backward.counts[head]
            value = forward.values[tail] + backward.values[head]
            if item != NO_ITEM:
                count = _UNREACHED if fixed[item] == OUT else count + fixed[item]
                value += weights[item]
            if count != backward.counts[0]:
                continue
            loss, is_new = max(backward.values[0] - value, 0.0), item != NO_ITEM
            for rank in range(ranks[tail], ranks[head]):
                if held[rank] == item:
                    is_new = False
                else:
                    out[held[rank]] = min(out[held[rank]], loss)
            if is_new:
                out[item] = min(out[item], loss)
        return 1

    def frontier(self, first: Floats, second: Floats, slope: float, floor: float, out: Ints) -> int:
        """See `Frontier.frontier`."""
        # The sizes of the terms of each completion say how far rounding may have moved it.
        completions, scales = self.backward.values, self.forward.values
        sink = len(completions) - 1
        for node in range(sink):
            completions[node] = -np.inf
        completions[sink] = scales[sink] = 0.0
        for arc in range(len(self.items) - 1, -1, -1):
            tail, head, item = np.uint64(self.tails[arc]), np.uint64(self.heads[arc]), self.items[arc]
            value, scale = completions[head], scales[head]
            if item != NO_ITEM:
                value += first[item] + slope * second[item]
                scale += abs(first[item]) + slope * abs(second[item])
            better = value > completions[tail]
            completions[tail] = value if better else completions[tail]
            scales[tail] = scale if better else scales[tail]
        floor -= TIE * scales[0]
        arcs, pool, starts = (self.tails, self.heads, self.items), self.pool, self.starts
        while not spread_labels(arcs, (first, second), slope, floor, completions, scales, starts, pool):
            pool = larger_pool(pool)
        found = int(starts[sink + 1] - starts[sink])
        for row in range(min(found, len(out))):
            out[row, 0] = pool.trace(starts[sink] + row, out[row, 1:])
        return found


@dataclass(frozen=True, eq=False)
class Diagram:
    """Arc k leads from ``tails[k]`` to ``heads[k]``, and carries ``items[k]``, which may be `NO_ITEM`.

    Node 0 is the source and the last node the sink. Arcs are sorted by head, lead to later nodes, and each
    lies on a path from source to sink. All arcs that carry one item have their tails before all their
    heads, so no path meets an item twice.
    """

    n_items: int
    tails: Ints
    heads: Ints
    items: Ints

    @classmethod
    def of(cls, n_items: int, tails: Ints, heads: Ints, items: Ints) -> "Diagram":
        """Return the diagram with these arcs, given in any order."""
        order = np.argsort(heads, kind="stable")
        return cls(n_items, *(each[order].astype(np.int64, copy=False) for each in (tails, heads, items)))

    def __len__(self) -> int:
        return len(self.items)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, source and sink included."""
        return int(self.heads[-1]) + 1

    @property
    def uses(self) -> Ints:
        """How many arcs carry each item."""
        return np.bincount(self.items[self.items != NO_ITEM], minlength=self.n_items)

    @cached_property
    def kernel(self) -> DiagramKernel:
        """The compiled oracles."""
        n, carrying = self.n_nodes, self.items != NO_ITEM
        cuts = np.zeros(self.n_items, np.int64)
        np.maximum.at(cuts, self.items[carrying], self.tails[carrying])
        forward, backward = (
            BestPaths(np.zeros(n, np.int64), np.zeros(n), np.zeros(n, np.int64)) for _ in "fb"
        )
        starts, pool = np.zeros(n + 1, np.int64), label_pool(FIRST_POOL)
        return DiagramKernel(self.tails, self.heads, self.items, cuts, forward, backward, starts, pool)

    @cached_property
    def size(self) -> int:
        """The largest number of items on a path."""
        ones, free, longest = np.ones(self.n_items), np.zeros(self.n_items, np.int8), self.kernel.forward
        _sweep(self.tails, self.heads, self.items, ones, free, 1, longest)
        return int(longest.values[-1])

    def flow(self) -> LinearModel:
        """Return the whole unit flows from source to sink, which are the paths.

        An item that one arc carries is that arc's column; other items are sums of further columns.
        """
        from scipy.sparse import csr_array

        uses, n_nodes = self.uses, self.n_nodes
        alone = (self.items != NO_ITEM) & (uses[self.items] == 1)
        columns = np.where(alone, self.items, self.n_items + np.cumsum(~alone) - 1)
        shared, summed = np.flatnonzero(uses > 1), (self.items != NO_ITEM) & ~alone
        sum_rows = n_nodes - 1 + np.cumsum(uses > 1) - 1
        inner = self.heads < n_nodes - 1
        rows = (self.tails, sum_rows[self.items[summed]], self.heads[inner], sum_rows[shared])
        places = (columns, columns[summed], columns[inner], shared)
        signs = np.repeat([1.0, 1.0, -1.0, -1.0], [len(each) for each in rows])
        upper = np.append(np.minimum(uses, 1.0), np.ones(np.count_nonzero(~alone)))
        supply = np.zeros(n_nodes - 1 + len(shared))
        supply[0] = 1.0
        matrix = csr_array((signs, (np.concatenate(rows), np.concatenate(places))), (len(supply), len(upper)))
        return LinearModel(matrix, supply, supply.copy(), 0 * upper, upper, np.ones(len(upper), np.bool_))

    def __reduce__(self) -> tuple[Any, ...]:
        # Scratch space is not worth sending to another process.
        return Diagram, (self.n_items, self.tails, self.heads, self.items)


class DiagramSet(ActionSet):
    """A set whose actions are the paths of a `Diagram`, unless that would be too large."""

    def build_diagram(self) -> Diagram | None:
        """Return the diagram, or None if it would be too large."""
        raise NotImplementedError

    @cached_property
    def diagram(self) -> Diagram | None:
        """The diagram, built when it is first needed."""
        return self.build_diagram()

    @cached_property
    def frontier(self) -> Frontier | None:
        """The exact budgeted oracle, by Pareto labels on the diagram."""
        if self.diagram is None:
            return None
        return Frontier(link_method(self.diagram.kernel, "frontier", FRONTIER_EXAMPLE))

    @cached_property
    def usable(self) -> Bools:
        """Which items lie in some action."""
        return super().usable if self.diagram is None else self.diagram.uses > 0
