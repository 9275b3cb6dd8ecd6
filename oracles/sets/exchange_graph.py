"""Exchange graphs: sets whose actions are the optimal one with some disjoint cycles applied."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints
from ...core.clock import poll
from ...core.jit import jit
from .base import ActionSet
from .diagrams.pareto import NO_ITEM


@dataclass(frozen=True, eq=False)
class ExchangeGraph:
    """A digraph in which each simple cycle is an action, whose gap is the sum of its arcs' ``costs``.

    No cost is negative, every arc is on a cycle, and every cycle has a real gap. Arcs are sorted by tail.
    """

    tails: Ints
    heads: Ints
    items: Ints
    """The item that each arc brings in, or `NO_ITEM`."""
    leaving: Ints | None
    """The item that each arc takes out, or `NO_ITEM`. It is None if ties hide some of the moves."""
    costs: Floats
    shortest: Floats
    """The least gap of a cycle through each arc."""
    balance: Any
    """Independent sparse rows, which are 0 on just the flows that are conserved."""

    def cycles(self, flows: Floats) -> tuple[list[int], list[int], Floats]:
        """Split a circulation into simple cycles. Return their lengths, all their arcs, and their flows."""
        starts = np.searchsorted(self.tails, np.arange(self.tails[-1] + 2))
        lengths, arcs, amounts = _cycles(starts, self.heads, np.maximum(flows, 0.0))
        return lengths, arcs, np.array(amounts)


def exchanges(actions: ActionSet, values: Floats, best: Ints, wanted: Bools) -> ExchangeGraph | None:
    """Return the exchange graph around ``best``, if the set has a `ActionSet.flow_network`.

    ``wanted`` marks the items that are in some action but in no optimal one.
    """
    from scipy.sparse import csc_array
    from scipy.sparse.csgraph import dijkstra

    if (network := actions.flow_network(best)) is None:
        return None
    # The residual network turns round the arcs that ``best`` fills.
    tails, heads, items, full = network
    gains, (tails, heads) = np.append(values, 0.0)[items], np.where(full, [heads, tails], [tails, heads])
    leaving = np.where(full, items, NO_ITEM)
    items, costs = np.where(full, NO_ITEM, items), np.where(full, gains, -gains)
    n_nodes, rounding = int(max(tails.max(), heads.max())) + 1, TIE * np.abs(values[best]).max(initial=0.0)
    potentials = _potentials(n_nodes, tails, heads, costs, rounding / 64)
    costs = np.maximum(costs + potentials[tails] - potentials[heads], 0.0)
    # Moves between optimal actions cost nothing and show nothing new, so their cycles shrink to nodes.
    needed = np.append(wanted, False)[items]
    free = (costs <= 4 * rounding) & ~needed
    nodes, parts = _components(n_nodes, tails[free], heads[free]), _components(n_nodes, tails, heads)
    tied = len(np.unique(nodes)) < n_nodes
    kept = np.flatnonzero((parts[tails] == parts[heads]) & (needed | (nodes[tails] != nodes[heads])))
    kept = kept[np.argsort(nodes[tails[kept]], kind="stable")]
    used, ends = np.unique(nodes[[tails[kept], heads[kept]]], return_inverse=True)
    (tails, heads), items, costs, n_nodes = ends.reshape(2, -1), items[kept], costs[kept], len(used)
    # A sparse matrix would add up parallel arcs, so only the cheapest of them goes in.
    order = np.argsort(costs)
    order = order[np.unique((tails * n_nodes + heads)[order], return_index=True)[1]]
    graph = csc_array((costs[order], (tails[order], heads[order])), (n_nodes, n_nodes)).tocsr()
    shortest, batch = costs.copy(), max(1, 2**22 // n_nodes)
    for first in range(0, n_nodes, batch):
        poll()
        distances = dijkstra(graph, indices=np.arange(first, min(first + batch, n_nodes)))
        arcs = (first <= heads) & (heads < first + batch)
        shortest[arcs] += distances[heads[arcs] - first, tails[arcs]]
    if not shortest.min() > 0:
        return None
    arcs = np.tile(np.arange(len(costs)), 2)
    balance = csc_array((np.repeat([1.0, -1.0], len(costs)), (np.append(heads, tails), arcs))).tocsr()
    balance.eliminate_zeros()
    implied = np.unique(_components(n_nodes, tails, heads), return_index=True)[1]
    return ExchangeGraph(
        tails,
        heads,
        items,
        None if tied else leaving[kept],
        costs,
        shortest,
        balance[np.delete(np.arange(n_nodes), implied)].tocsc(),
    )


def _components(n_nodes: int, tails: Ints, heads: Ints) -> Ints:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    graph = csr_array((np.ones(len(tails)), (tails, heads)), (n_nodes, n_nodes))
    return np.asarray(connected_components(graph, connection="strong")[1], np.int64)


@jit
def _potentials(n_nodes: int, tails: Ints, heads: Ints, costs: Floats, rounding: float) -> Floats:
    """Return Bellman and Ford's distances from all nodes at once."""
    distances = np.zeros(n_nodes)
    for sweep in range(2 * n_nodes):
        poll()
        changed = False
        for position in range(len(costs)):
            arc = position if sweep % 2 else len(costs) - 1 - position
            if distances[tails[arc]] + costs[arc] < distances[heads[arc]] - rounding:
                distances[heads[arc]], changed = distances[tails[arc]] + costs[arc], True
        if not changed:
            break
    return distances


@jit
def _cycles(starts: Ints, heads: Ints, flows: Floats) -> tuple[list[int], list[int], list[float]]:
    """Follow the largest flows until a node repeats, and take that cycle out. Dead ends are rounding."""
    lengths, arcs, amounts = [0][:0], [0][:0], [0.0][:0]
    n_nodes = len(starts) - 1
    depths, nodes, path = (
        np.zeros(n_nodes, np.int64),
        np.zeros(n_nodes + 2, np.int64),
        np.zeros(n_nodes + 2, np.int64),
    )
    for origin in range(n_nodes):
        poll()
        depth, nodes[1], depths[origin] = 1, origin, 1
        while depth > 0:
            arc, largest = -1, 0.0
            for each in range(starts[nodes[depth]], starts[nodes[depth] + 1]):
                if flows[each] > largest:
                    arc, largest = each, flows[each]
            if arc < 0:
                depths[nodes[depth]], depth = 0, depth - 1
                if depth > 0:
                    flows[path[depth]] = 0.0
                continue
            path[depth], back = arc, depths[heads[arc]]
            if back == 0:
                depth += 1
                nodes[depth], depths[heads[arc]] = heads[arc], depth
                continue
            for step in range(back, depth):
                largest = min(largest, flows[path[step]])
            for step in range(back, depth + 1):
                flows[path[step]] -= largest
                arcs.append(path[step])
                depths[nodes[step]] = back if step == back else 0
            lengths.append(depth + 1 - back)
            amounts.append(largest)
            depth = back
    return lengths, arcs, amounts
