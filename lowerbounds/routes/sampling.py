"""Routes drawn at random along a flow. Together they show the links much as the flow does."""

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.clock import poll
from ...core.jit import jit
from ...oracles.sets.routes.adjacency import Adjacency
from ..batch import Batch
from .network import Network

_MOST_RETREATS = 300


def draw_routes(network: Network, flows: Floats, through: Ints, rng: np.random.Generator) -> Batch:
    """Return the arcs of a route through each arc of ``through``, where one is found.

    ``flows`` is a circulation, to which any number of optimal routes may be added.
    """
    on_best = np.isin(np.arange(len(flows)), network.best)
    added = np.abs(flows[through]) * 10 ** rng.uniform(0, 3, len(through))
    graph = network.ahead, network.behind, network.tails, network.heads, (network.source, network.target)
    return Batch.sized(*_draw(*graph, flows, on_best, through, added, rng))


@jit
def _draw(
    ahead: Adjacency,
    behind: Adjacency,
    tails: Ints,
    heads: Ints,
    ends: tuple[int, int],
    flows: Floats,
    on_best: Bools,
    through: Ints,
    added: Floats,
    rng: np.random.Generator,
) -> tuple[list[int], list[int]]:
    """Grow each route at both ends, one after the other, by a depth-first search in random order."""
    n, lengths, entries = len(ahead.starts) - 1, [0][:0], [0][:0]
    visits, halves, sizes = np.zeros(n, np.int64), np.zeros((2, n), np.int64), np.zeros(2, np.int64)
    for k in range(len(through)):
        poll()
        middle, retreats, first = through[k], 0, int(rng.random() < 0.5)
        visits[tails[middle]] = visits[heads[middle]] = k + 1
        for way in (first, 1 - first):
            arcs, far, size = ahead if way else behind, heads if way else tails, 0
            halves[way, 0] = middle
            while far[halves[way, size]] != ends[way] and retreats < _MOST_RETREATS:
                node, chosen, total = far[halves[way, size]], -1, 0.0
                for place in range(arcs.starts[node], arcs.starts[node + 1]):
                    arc = arcs.edges[place]
                    if visits[arcs.heads[place]] != k + 1:
                        flow = max(flows[arc] + added[k], added[k] / 20) if on_best[arc] else flows[arc]
                        total += flow
                        chosen = arc if flow > 0 and rng.random() * total <= flow else chosen
                if chosen >= 0:
                    size += 1
                    halves[way, size], visits[far[chosen]] = chosen, k + 1
                else:
                    size, retreats = max(size - 1, 0), retreats + 1 if size else _MOST_RETREATS
            sizes[way] = size
        if retreats < _MOST_RETREATS:
            lengths.append(sizes[0] + sizes[1] + 1)
            for place in range(-sizes[0], sizes[1] + 1):
                entries.append(halves[int(place > 0), abs(place)])
    return lengths, entries
