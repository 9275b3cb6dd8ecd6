"""Connectivity cuts: a route that passes node k leaves every set S that holds k but not the target.

So plays give  flow(arcs that leave S) ≥ flow(arcs that leave k).  A flow that only circles in S breaks this.
A cut is a list of nodes, k first.
"""

from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.clock import poll
from ...core.jit import jit
from ...oracles.sets.routes.adjacency import Adjacency
from ..batch import Batch
from .network import Network


def cut_rows(network: Network, cuts: Batch) -> Any:
    """Return a sparse matrix with a row for each cut. Its product with any route is at least 0."""
    inside, n = cuts.matrix(network.n_nodes), network.n_nodes
    leaving, entering = (Batch.singles(ends).matrix(n).T for ends in (network.tails, network.heads))
    from_inside, from_first = (
        inside @ leaving,
        Batch.singles(cuts.entries[cuts.starts[:-1]]).matrix(n) @ leaving,
    )
    return (from_inside - from_inside.multiply(inside @ entering) - from_first).tocsr()


def violated_cuts(network: Network, flows: Floats, slack: Floats) -> Batch:
    """Return cuts that a flow from source to target breaks by more than the ``slack`` of their first node."""
    through = np.bincount(network.tails, flows, network.n_nodes)
    order = np.argsort(-through, kind="stable")
    graph = network.ahead, network.behind, network.tails, network.heads
    return Batch.sized(*_minimum_cuts(*graph, flows, order, through - slack, network.target))


@jit
def _minimum_cuts(
    ahead: Adjacency,
    behind: Adjacency,
    tails: Ints,
    heads: Ints,
    capacities: Floats,
    order: Ints,
    needs: Floats,
    target: int,
) -> tuple[list[int], list[int]]:
    """Send each node's need to the target by augmenting paths, and return the cuts that prevent it.

    A node that has sent a greater need serves as a target for later ones, which keeps the searches local.
    """
    n, lengths, entries, used = len(needs), [0][:0], [0][:0], [0][:0]
    sinks, sent, search = np.zeros(n, np.bool_), np.zeros(len(capacities)), 0
    seen, queue, by = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    sinks[target] = True
    for first in order:
        poll()
        need = 0.0 if sinks[first] else needs[first]
        while need > 0:
            search += 1
            queue[0], seen[first], done, length, node = first, search, 0, 1, first
            while done < length and not sinks[node]:
                node, done = queue[done], done + 1
                for way in range(0 if sinks[node] else 2):
                    arcs = behind if way else ahead
                    for place in range(arcs.starts[node], arcs.starts[node + 1]):
                        arc, head = arcs.edges[place], arcs.heads[place]
                        if seen[head] != search and (sent[arc] if way else capacities[arc] - sent[arc]) > 0:
                            queue[length], seen[head], by[head] = head, search, arc
                            length += 1
            if not sinks[node]:
                lengths.append(length)
                for place in range(length):
                    entries.append(queue[place])
                break
            amount, last = need, node
            while node != first:
                arc = by[node]
                amount = min(amount, capacities[arc] - sent[arc] if heads[arc] == node else sent[arc])
                node = tails[arc] + heads[arc] - node
            while last != first:
                arc = by[last]
                full = heads[arc] == last and amount == capacities[arc] - sent[arc]
                sent[arc] = (
                    capacities[arc] if full else sent[arc] + (amount if heads[arc] == last else -amount)
                )
                used.append(arc)
                last = tails[arc] + heads[arc] - last
            need -= amount
        sinks[first] = True
        while len(used):
            sent[used.pop()] = 0.0
    return lengths, entries
