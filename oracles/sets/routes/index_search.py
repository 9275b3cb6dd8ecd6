"""The route of greatest index, where no term of the index is positive, as with costs of at least 0.

An index is the least over λ of a sum along the route. Taking the least over a few multipliers only gives a
relaxation with one sum for each, which a best-first search over undominated labels solves. The multiplier
of its answer is then added, as a tangent cut is, until that answer's index meets the bound.

A cycle can raise no sum, so it is always dominated: the search need not remember nodes, or force an edge in.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints
from ....core.compile.link import Link
from ....core.jit import borrow, compiled, jit
from ...indexes.lagrangian import LATEST, LEFT, MULTIPLIER, RIGHT, Workspace, hull_bound, near, offer
from ...kernels.heap import Heap
from ..operations import OUT
from .path_oracle import PathOracle
from .shortest import NOWHERE

_FIRST_LABELS = 4096
_MOST_MULTIPLIERS = 64
_MOST_SUMS = 2**23
"""With more numbers in its labels, at most 270 MB, the search hands over to branch and bound."""

_NEARLY_ZERO = 1e-15
"""This share of a multiplier stands for 0, which a route with no uncertainty left asks for."""

_CLOSED, _FULL = 0.0, -1.0
_NODE, _PARENT, _EDGE, _NEXT = range(4)


@compiled
class RouteIndexSearch(NamedTuple):
    work: Workspace
    kind: Any
    paths: PathOracle
    general: Link
    multipliers: Floats
    terms: Floats
    """Each edge's term, one row a multiplier."""
    completions: Floats
    """The most that the way on from each node and the index's constant can add, one row a multiplier."""

    def decide(self, means: Floats, spreads: Floats, level: float) -> int:
        if not _search(self, self.kind.on(means, spreads, level)):
            self.general.call((means, spreads, level))
        return 0


def route_index_search(work: Workspace, kind: Any, paths: PathOracle, general: Link) -> RouteIndexSearch:
    """See `ActionSet.index_search`."""
    tables = (np.empty((_MOST_MULTIPLIERS, n)) for n in (len(work.fixed), len(paths.approaches)))
    return RouteIndexSearch(work, kind, paths, general, np.empty(_MOST_MULTIPLIERS), *tables)


@jit
def _search(state: RouteIndexSearch, index: Any) -> bool:
    state, index = borrow((state, index))
    work, multiplier = state.work, state.work.start(index)
    work.reset()
    upper, multiplier = hull_bound(work, index, multiplier, True)
    work.numbers[MULTIPLIER] = multiplier
    if upper > work.target():
        low = near(index.evaluate(work.items(RIGHT))[1], multiplier)
        high = near(index.evaluate(work.items(LEFT))[1], multiplier)
        n_sums, room = 3, _FIRST_LABELS
        for k, each in enumerate((multiplier, low, high)):
            _add_multiplier(state, index, k, each)
        while True:
            wanted = _relax(state, index, n_sums, room)
            if wanted == _CLOSED:
                break
            if n_sums == _MOST_MULTIPLIERS or room * n_sums > _MOST_SUMS:
                return False
            if wanted == _FULL:
                room *= 4
            else:
                _add_multiplier(state, index, n_sums, wanted)
                n_sums += 1
    work.close()
    return True


@jit
def _add_multiplier(state: RouteIndexSearch, index: Any, row: int, multiplier: float) -> None:
    """Fill a row of the tables, and exclude each edge through which that row's bound cannot win."""
    (work, _, paths, _, multipliers, terms, completions), index = borrow((state, index))
    multipliers[row], weights, constant = multiplier, terms[row], index.constant(multiplier)
    for edge in range(len(weights)):
        if work.fixed[edge] != OUT:
            weights[edge] = min(index.term(edge, multiplier), 0.0)
    work.count_calls(2)
    paths.grow_trees(weights, work.fixed)
    for node in range(completions.shape[1]):
        completions[row, node] = constant - paths.trees[1].distances[node]
    for edge in range(len(weights)):
        if work.fixed[edge] != OUT and constant + weights[edge] - paths.cost_around(edge) <= work.target():
            work.fixed[edge] = OUT


@jit
def _is_dominated(sums: Floats, labels: Ints, label: int, other: int) -> bool:
    """Return whether a label in the linked list from ``other`` is at least as good in every sum."""
    while other != NOWHERE:
        dominates = True
        for k in range(sums.shape[1]):
            dominates &= sums[other, k] >= sums[label, k]
        if dominates:
            return True
        other = labels[other, _NEXT]
    return False


@jit
def _relax(state: RouteIndexSearch, index: Any, n_sums: int, room: int) -> float:
    """Offer the best route under the multipliers so far, and return its own if that is still needed."""
    (work, _, paths, _, multipliers, terms, completions), index = borrow((state, index))
    arcs, sums, labels = paths.ahead, np.empty((room, n_sums)), np.empty((room, 4), np.int64)
    settled, waiting = (
        np.empty(completions.shape[1], np.int64),
        Heap(np.empty(room), np.empty(room, np.int64)),
    )
    for k in range(n_sums):
        sums[0, k] = 0.0
    for node in range(len(settled)):
        settled[node] = NOWHERE
    labels[0, _NODE], n_labels, n_waiting = paths.source, 1, waiting.push(0, -math.inf, 0)
    while n_waiting and -waiting.keys[0] > work.target():
        label, relaxed = waiting.entries[0], -waiting.keys[0]
        n_waiting = waiting.pop(n_waiting)
        node = labels[label, _NODE]
        if _is_dominated(sums, labels, label, settled[node]):
            continue
        labels[label, _NEXT], settled[node] = settled[node], label
        if node == paths.target:
            route, length = work.actions[LATEST], 0
            while label:
                length += 1
                route[length], label = labels[label, _EDGE], labels[label, _PARENT]
            own = max(offer(work, index, route[1 : 1 + length])[1], _NEARLY_ZERO * multipliers[0])
            is_new = relaxed > work.target()
            for known in multipliers[:n_sums]:
                is_new &= own != known
            if is_new:
                return own
            continue
        for arc in range(arcs.starts[node], arcs.starts[node + 1]):
            head, edge, bound = arcs.heads[arc], arcs.edges[arc], math.inf
            if work.fixed[edge] == OUT or head == paths.source:
                continue
            if n_labels == room:
                return _FULL
            for k in range(n_sums):
                sums[n_labels, k] = sums[label, k] + terms[k, edge]
                bound = min(bound, sums[n_labels, k] + completions[k, head])
            if bound > work.target() and not _is_dominated(sums, labels, n_labels, settled[head]):
                labels[n_labels, _NODE], labels[n_labels, _PARENT], labels[n_labels, _EDGE] = (
                    head,
                    label,
                    edge,
                )
                n_waiting = waiting.push(n_waiting, -bound, n_labels)
                n_labels += 1
                if n_labels % _FIRST_LABELS == 0:
                    work.count_calls(1)
    return _CLOSED
