"""Quick oracles, from below and from above, for the heaviest simple path where cycles may pay.

That problem is NP-hard, and hardest when many cycles pay. The first two oracles are one label-correcting
search with a label on each arc, which never turns straight back.
"""

from typing import NamedTuple

import numpy as np

from ....core.arrays import TIE, Floats, Ints, Signs
from ....core.compile.link import link_method
from ....core.jit import borrow, compiled
from ..operations import ARGMAX_EXAMPLE, Oracle
from .adjacency import Adjacency, adjacency
from .paths import Paths

_NONE = -1
_WORK_PER_ARC = 1000  # of a brief search


@compiled
class WalkSearch(NamedTuple):
    """The search, and its room. Position -1 of the arrays by arc is the empty walk at the source."""

    simple: bool
    arcs: Adjacency
    source: int
    target: int
    best: Ints
    totals: Floats
    labels: Ints
    came_from: Ints
    visited: Ints  # the nodes of each arc's walk, as bits
    queue: Ints
    queued: Ints

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """Write the edges of the best walk found, or of ``best`` and a cycle that pays. Nothing is fixed."""
        self = borrow(self)
        (starts, heads, edges), totals, labels, visited = self.arcs, self.totals, self.labels, self.visited
        rounding, parents, taken = 0.0, [_NONE], [_NONE]
        for edge in self.best:
            rounding += TIE * abs(weights[edge])
        for arc in range(len(totals)):
            totals[arc], self.queued[arc] = -np.inf, 0
        totals[_NONE], labels[_NONE], self.queue[0] = 0.0, 0, _NONE
        first, waiting, last = 0, 1, _NONE
        while waiting > 0:
            arc = self.queue[first]
            first, waiting, self.queued[arc] = (first + 1) % len(totals), waiting - 1, 0
            node = self.source if arc == _NONE else heads[arc]
            for step in range(starts[node], starts[node + 1]):
                head, total = heads[step], totals[arc] + weights[edges[step]]
                if total <= totals[step] + rounding or head == self.came_from[arc] or head == self.source:
                    continue
                if visited[arc, head >> 6] >> (head & 63) & 1:
                    if self.simple:
                        continue
                    label, length = labels[arc], 0
                    while label > 0 and taken[label] != step:
                        out[length], label, length = edges[taken[label]], parents[label], length + 1
                    if label > 0:
                        out[length] = edges[step]
                        for j in range(len(self.best)):
                            out[length + 1 + j] = self.best[j]
                        return length + 1 + len(self.best)
                parents.append(labels[arc])
                taken.append(step)
                totals[step], labels[step] = total, len(taken) - 1
                for word in range(visited.shape[1]):
                    visited[step, word] = visited[arc, word]
                visited[step, head >> 6] |= 1 << (head & 63)
                if head == self.target:
                    last = step if last == _NONE or total > totals[last] else last
                elif not self.queued[step]:
                    self.queue[(first + waiting) % len(totals)], self.queued[step] = step, 1
                    waiting += 1
        label, length = labels[last], 0
        while label > 0:
            out[length], label, length = edges[taken[label]], parents[label], length + 1
        return length


class PricingOracles(NamedTuple):
    """Oracles that take milliseconds at any weights."""

    paths: Oracle
    """A good simple path."""
    walks: Oracle
    """The best walk that never turns straight back, which is at least as heavy as any path; or, if a cycle
    pays, that cycle along with an optimal path."""
    attempts: Oracle
    """The best path if a brief exact search finds it, and else the same as ``walks``."""


def pricing_oracles(actions: Paths, values: Floats, best: Ints) -> PricingOracles | None:
    """Return them for a large graph with cycles and no negative cost. ``best`` is optimal for ``values``."""
    kept = actions.usable if not actions.edges.directed else actions.allowed
    if values[kept].max() > 0:
        return None
    arcs = adjacency(actions.edges, kept, against=not actions.edges.directed)
    n_nodes, room = len(arcs.starts) - 1, len(arcs.heads) + 1
    ends = actions.edges.number(actions.source), actions.edges.number(actions.target)
    came_from = np.append(np.repeat(np.arange(n_nodes), np.diff(arcs.starts)), _NONE)
    labels, queue, queued = (np.zeros(room, np.int64) for _ in range(3))
    visited = np.zeros((room, n_nodes // 64 + 1), np.int64)
    paths = WalkSearch(True, arcs, *ends, best, np.zeros(room), labels, came_from, visited, queue, queued)
    below, above = (
        link_method(each, "argmax", ARGMAX_EXAMPLE) for each in (paths, paths._replace(simple=False))
    )
    search = actions.search(patient=True, fallback=above)._replace(argmax_work=_WORK_PER_ARC * room)
    links = below, above, link_method(search, "argmax", ARGMAX_EXAMPLE)
    return PricingOracles(*(Oracle(link, actions.n_items, room + len(best)) for link in links))
