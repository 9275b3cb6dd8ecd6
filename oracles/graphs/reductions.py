"""Smaller graphs and tighter rows, for independent sets, acyclic sets and clique covers."""

from collections.abc import Iterator

from ...core import clock
from .search import Neighbours


def remove_dominated(neighbours: Neighbours) -> list[tuple[int, int]]:
    """Remove each node v that has a neighbour u all of whose other neighbours are v's, and return the (v, u).

    An independent set can hold u in place of v, and v can join any clique that holds u, so neither the
    independence number nor the clique cover number changes. It stops when half of the time left is spent.
    """
    dominated, waiting, kept = [], set(neighbours), clock.time_left() / 2
    while waiting and 0 < clock.time_left() >= kept:
        u = waiting.pop()
        own = neighbours[u]
        for v in list(own):
            own.remove(v)
            if own <= neighbours[v]:
                dominated.append((v, u))
                others = neighbours.pop(v)
                for other in others:
                    neighbours[other].discard(v)
                waiting |= others
                waiting.discard(v)
            else:
                own.add(v)
    return dominated


def bypass(successors: Neighbours, predecessors: Neighbours) -> None:
    """Shrink a directed graph without changing its largest acyclic set.

    Every cycle through a node with one predecessor, or one successor, also passes that other node. So the
    node can be taken: it loses its arcs, and its predecessors point to its successors. A node that gets a
    loop in this way cannot be taken, and is removed. It stops when half of the time left is spent.
    """
    waiting, kept = set(successors), clock.time_left() / 2
    while waiting and 0 < clock.time_left() >= kept:
        node = waiting.pop()
        before, after = predecessors[node] - {node}, successors[node] - {node}
        looped = node in successors[node]
        if not looped and min(len(before), len(after)) > 1:
            continue
        for others, sets, new in ((before, successors, after), (after, predecessors, before)):
            for other in others:
                sets[other].remove(node)
                sets[other].update(() if looped else new)
        successors[node], predecessors[node] = set(), set()
        if looped:
            del successors[node]
        waiting |= before | after


def edge_cliques(neighbours: Neighbours) -> Iterator[list[int]]:
    """Yield maximal cliques that together hold every edge. As rows, they are far tighter than the edges."""
    open_edges = {node: set(others) for node, others in neighbours.items()}
    for node, others in open_edges.items():
        while others:
            clock.check()
            clique, candidates = [node], neighbours[node]
            while candidates:
                clique.append(min(candidates & others or candidates, key=lambda each: len(neighbours[each])))
                candidates = candidates & neighbours[clique[-1]]
            for member in clique:
                open_edges[member].difference_update(clique)
            yield clique
