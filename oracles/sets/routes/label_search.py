"""An exact label search over simple paths, for weights of either sign.

A label does not remember all the nodes that it has passed, only those in a short list kept for the node
where it stands, so that labels can dominate one another. If a label closes a cycle that pays, or the best
walk holds any cycle, the nodes of the cycle learn to remember its start, and the search is repeated.
A pass with nothing to learn is exact.

These are the growing ng-routes of Martinelli, Pecin and Poggi (Efficient elementary and restricted
non-elementary route pricing, 2014). The work grows with the regions in which cycles pay, not with the graph.
"""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints, Signs
from ....core.clock import poll
from ....core.jit import compiled, jit
from ...kernels.heap import Heap
from ..diagrams.pareto import NO_ITEM, LabelPool, exceeds, label_pool
from ..edges import Edges
from ..operations import IN, NO_ACTION, OUT
from .adjacency import Adjacency
from .shortest import NOWHERE

GAVE_UP = -2

LOWEST = float(np.finfo(np.float64).min)
"""A floor that cuts off only the nodes from which the goal is out of reach."""

_FORCED_BITS = 31
"""A label's key is twice its number of forced edges, plus 1 if the last was one, under this many bits.
They say which of the first forced edges it holds."""

_FIRST_FORCED = 2**32
_MOST_REMEMBERED = 62
_DOMINATED = -2
_POLL_EVERY = 200_000


@compiled
class PathQuery(NamedTuple):
    """The paths sought: those from ``origin`` to ``goal`` with ``first + slope * second >= floor``."""

    origin: int
    goal: int
    first: Floats
    second: Floats
    slope: float
    floor: float
    most_work: int
    strict: bool
    """Whether every label must be a simple path. Otherwise it may hold cycles that do not pay."""


@compiled
class WalkLabels(NamedTuple):
    """The labels of a search. Those alive at node v are a linked list from ``lists[v]``."""

    tails: Ints
    heads: Ints
    pool: LabelPool
    nodes: Ints
    memories: Ints
    """Bit k says that the label has passed node ``remembered[v, k]``, where v is its own node."""
    keys: Ints
    nexts: Ints
    heap: Heap
    lists: Ints
    remembered: Ints
    n_remembered: Ints
    forced_degrees: Ints
    forced_keys: Ints

    def place(self, node: int, passed: int) -> int:
        """Return the bit of ``passed`` in the memories at ``node``, or 0 if they do not hold it."""
        for position in range(self.n_remembered[node]):
            if self.remembered[node, position] == passed:
                return 1 << position
        return 0

    def carried(self, label: int, head: int) -> int:
        """Return the memory of a label once it has moved to ``head``."""
        node, memory, position = self.nodes[label], self.memories[label], 0
        result = self.place(head, node)
        while memory:
            if memory & 1:
                result |= self.place(head, self.remembered[node, position])
            memory >>= 1
            position += 1
        return result

    def learn(self, label: int, start: int) -> bool:
        """Make the nodes that a label has passed since ``start`` remember it. Return whether all had room."""
        while self.nodes[label] != start:
            node = self.nodes[label]
            if not self.place(node, start):
                if self.n_remembered[node] == _MOST_REMEMBERED:
                    return False
                self.remembered[node, self.n_remembered[node]] = start
                self.n_remembered[node] += 1
            label = self.pool.parents[label]
        return True

    def reset(self, fixed: Signs) -> int:
        """Forget all that was learnt, note the forced edges, and return their number."""
        for node in range(len(self.lists)):
            self.forced_degrees[node] = self.n_remembered[node] = 0
        count = 0
        for edge in range(len(fixed)):
            if fixed[edge] == IN:
                self.forced_degrees[self.tails[edge]] += 1
                self.forced_degrees[self.heads[edge]] += 1
                self.forced_keys[edge] = _FIRST_FORCED << count if count < _FORCED_BITS else 0
                count += 1
        return count


def walk_labels(graph: Edges, n_labels: int) -> WalkLabels:
    """Return room for a search."""
    nodes, memories, keys, nexts, entries = np.empty((5, n_labels), np.int64)
    lists, n_remembered, degrees = np.zeros((3, len(graph.nodes)), np.int64)
    remembered = np.empty((len(lists), _MOST_REMEMBERED), np.int64)
    labels = label_pool(n_labels), nodes, memories, keys, nexts, Heap(np.empty(n_labels), entries)
    forced_keys = np.zeros(len(graph), np.int64)
    return WalkLabels(
        graph.tails, graph.heads, *labels, lists, remembered, n_remembered, degrees, forced_keys
    )


@jit
def search(
    labels: WalkLabels,
    arcs: Adjacency,
    query: PathQuery,
    fixed: Signs,
    bounds: tuple[Floats, Floats],
    best: Ints,
) -> int:
    """Label walks that dominate all simple paths of a query, or return `GAVE_UP`.

    ``bounds[0][v]`` is at least the weight of any way to complete a path from v, and ``bounds[1]`` takes its
    place once the path holds the first forced edge. If ``best`` has room, write the heaviest simple path to
    it, and return its length or `NO_ACTION`.
    """
    origin, goal, first, second, slope, _, most_work, strict = query
    pool, heap, n_forced = labels.pool, labels.heap, labels.reset(fixed)
    incumbent, work, next_poll, exact = 0, 0, _POLL_EVERY, False
    while not exact:
        incumbent, floor, exact = 0, query.floor, True
        for node in range(len(labels.lists)):
            labels.lists[node] = NOWHERE
        pool.put(0, 0.0, 0.0, NOWHERE, NO_ITEM)
        labels.nodes[0], labels.memories[0], labels.keys[0], labels.nexts[0] = origin, 0, 0, NOWHERE
        n_labels, length = 1, heap.push(0, -np.inf, 0)
        while length and -heap.keys[0] >= floor:
            label = heap.entries[0]
            length = heap.pop(length)
            if labels.nexts[label] == _DOMINATED:
                continue
            node, held = labels.nodes[label], labels.keys[label]
            if work > most_work or n_labels + arcs.starts[node + 1] - arcs.starts[node] > len(labels.nodes):
                return GAVE_UP
            if work > next_poll:
                next_poll = work + _POLL_EVERY
                poll()
            for arc in range(arcs.starts[node], arcs.starts[node + 1]):
                head, edge = arcs.heads[arc], arcs.edges[arc]
                forced, key = fixed[edge] == IN, held & ~1
                if head == origin or fixed[edge] == OUT or (held & 1) + forced != labels.forced_degrees[node]:
                    continue
                if forced:
                    if key & labels.forced_keys[edge]:
                        continue
                    key += labels.forced_keys[edge] + 3
                new_first, new_second = pool.firsts[label] + first[edge], pool.seconds[label] + second[edge]
                weight = new_first + slope * new_second
                bound = weight + (bounds[1][head] if key & _FIRST_FORCED else bounds[0][head])
                work += 2 + labels.n_remembered[head]
                if bound < floor or labels.memories[label] & labels.place(node, head):
                    continue
                if head == goal and (key % _FIRST_FORCED) >> 1 != n_forced:
                    continue
                memory, other = labels.carried(label, head), labels.lists[head]
                while other != NOWHERE and (
                    labels.keys[other] != key
                    or labels.memories[other] & ~memory
                    or exceeds(new_first, pool.firsts[other])
                    or exceeds(new_second, pool.seconds[other])
                ):
                    other = labels.nexts[other]
                    work += 1
                if other != NOWHERE:
                    continue
                ancestor = 0 if labels.lists[head] == NOWHERE else label
                while ancestor and labels.nodes[ancestor] != head:
                    ancestor = pool.parents[ancestor]
                    work += 1
                if ancestor and (
                    strict or new_first > pool.firsts[ancestor] or key >> 1 != labels.keys[ancestor] >> 1
                ):
                    exact = False
                    if not labels.learn(label, head):
                        return GAVE_UP
                    continue
                pool.put(n_labels, new_first, new_second, label, edge)
                labels.nodes[n_labels], labels.memories[n_labels], labels.keys[n_labels] = head, memory, key
                last, other, labels.lists[head] = n_labels, labels.lists[head], n_labels
                while other != NOWHERE:
                    following = labels.nexts[other]
                    if (
                        labels.keys[other] != key
                        or memory & ~labels.memories[other]
                        or exceeds(pool.firsts[other], new_first)
                        or exceeds(pool.seconds[other], new_second)
                    ):
                        labels.nexts[last], last = other, other
                    else:
                        labels.nexts[other] = _DOMINATED
                    other = following
                labels.nexts[last] = NOWHERE
                if head != goal:
                    length = heap.push(length, -bound, n_labels)
                elif len(best):
                    incumbent, floor = n_labels, np.nextafter(weight, np.inf)
                n_labels += 1
        if exact and incumbent:
            # The lists have done their work, and now hold the last visit to each node.
            for node in range(len(labels.lists)):
                labels.lists[node] = NOWHERE
            label = incumbent
            while label:
                node = labels.nodes[label]
                if labels.lists[node] != NOWHERE:
                    exact = False
                    if not labels.learn(pool.parents[labels.lists[node]], node):
                        return GAVE_UP
                labels.lists[node], label = label, pool.parents[label]
    return pool.trace(incumbent, best) if incumbent else NO_ACTION
