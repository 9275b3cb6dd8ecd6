"""Adjacency lists, and the linear-time tests that find which edges a simple path can use."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Bools, Ints
from ....core.jit import compiled, jit
from ...kernels.arcs import grouped
from ..edges import Edges


@compiled
class Adjacency(NamedTuple):
    """The arcs out of node v are ``starts[v]:starts[v + 1]``; each has a head and is one of the edges."""

    starts: Ints
    heads: Ints
    edges: Ints


def adjacency(graph: Edges, kept: Bools, *, along: bool = True, against: bool = False) -> Adjacency:
    """Return the ``kept`` edges as arcs along their direction, against it, or both."""
    edges = np.flatnonzero(kept)
    ends = graph.tails[edges], graph.heads[edges]
    ways = [ends] * along + [ends[::-1]] * against
    tails, heads = map(np.concatenate, zip(*ways))
    starts, order = grouped(tails, len(graph.nodes))
    return Adjacency(starts, heads[order], np.tile(edges, len(ways))[order])


@jit
def _visit(arcs: Adjacency, origin: int, waits: Ints, order: Ints) -> int:
    """List ``origin``, and then each node v as soon as ``waits[v]`` arcs reach it. Return their number."""
    order[0], waits[origin] = origin, 0
    done, length = 0, 1
    while done < length:
        for arc in range(arcs.starts[order[done]], arcs.starts[order[done] + 1]):
            waits[arcs.heads[arc]] -= 1
            if waits[arcs.heads[arc]] == 0:
                order[length] = arcs.heads[arc]
                length += 1
        done += 1
    return length


def _reached(arcs: Adjacency, origin: int) -> Bools:
    waits = np.ones(len(arcs.starts) - 1, np.int64)
    _visit(arcs, origin, waits, np.empty_like(waits))
    return waits <= 0


def topological_order(arcs: Adjacency, origin: int) -> Ints | None:
    """Return the nodes in an order that all arcs follow, or None if there is a cycle.

    ``origin`` must reach every arc, and no arc may enter it.
    """
    waits = np.bincount(arcs.heads, minlength=len(arcs.starts) - 1)
    order = np.empty_like(waits)
    length = _visit(arcs, origin, waits, order)
    return None if waits.any() else order[:length]


@jit
def _mark_block(arcs: Adjacency, source: int, target: int, scratch: Ints, inside: Bools) -> None:
    """Mark the biconnected component of an added edge from source to target (Hopcroft and Tarjan)."""
    times, lows, parents, cursors, order = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    times[source], times[target], lows[target], parents[target] = 1, 2, 2, source
    node, clock = target, 2
    while node != source:
        arc = arcs.starts[node] + cursors[node]
        if arc == arcs.starts[node + 1]:
            lows[parents[node]] = min(lows[parents[node]], lows[node])
            node = parents[node]
            continue
        cursors[node] += 1
        head = arcs.heads[arc]
        if times[head]:
            lows[node] = min(lows[node], times[head])
        else:
            order[clock] = head
            clock += 1
            times[head], lows[head], parents[head] = clock, clock, node
            node = head
    inside[source] = inside[target] = True
    for position in range(2, clock):
        node = order[position]
        inside[node] = inside[parents[node]] and lows[node] < times[parents[node]]


def route_edges(graph: Edges, source: int, target: int, allowed: Bools) -> Bools:
    """Return a mask that holds every edge of every simple path from source to target on ``allowed`` edges.

    It holds no other edge if the graph is undirected, or if the edges in it form no cycle.
    """
    tails, heads, n_nodes = graph.tails, graph.heads, len(graph.nodes)
    kept: Bools = allowed & (tails != heads)
    if graph.directed:
        kept &= (heads != source) & (tails != target)
        kept &= _reached(adjacency(graph, kept), source)[tails]
        kept &= _reached(adjacency(graph, kept, along=False, against=True), target)[heads]
    inside = np.zeros(n_nodes, np.bool_)
    _mark_block(
        adjacency(graph, kept, against=True), source, target, np.zeros((5, n_nodes), np.int64), inside
    )
    return kept & inside[tails] & inside[heads]


@jit
def follow(
    tails: Ints,
    heads: Ints,
    kept: Bools,
    directed: bool,
    ends: tuple[int, int],
    edges: Ints,
    scratch: Ints,
    steps: Ints,
) -> bool:
    """Return whether ``edges`` are a simple path between the ends. Write each step's edge and new node."""
    degrees, sums, node, edge = scratch[0], scratch[1], ends[0], 0
    degrees[node] = 0
    for each in edges:
        if not (0 <= each < len(kept) and kept[each]):
            return False
        degrees[tails[each]] = degrees[heads[each]] = sums[tails[each]] = sums[heads[each]] = 0
    for each in edges:
        for end in (tails[each], heads[each]):
            degrees[end] += 1
            sums[end] += each
    for step in range(len(edges)):
        if degrees[node] != min(step + 1, 2):
            return False
        edge = sums[node] - edge
        if directed and tails[edge] != node:
            return False
        node = tails[edge] + heads[edge] - node
        steps[0, step], steps[1, step] = edge, node
    return bool(node == ends[1] and degrees[node] == 1)


def must_cross(graph: Edges, kept: Bools, source: int, target: int, arc: int) -> bool:
    """Return true if planarity shows that paths from the source to an arc and on to the target must meet.

    They must if the graph can be drawn in a disc with the source, the arc's head, its tail and the target
    around the rim in that order. That is so if it stays planar with a wheel added on those four nodes.
    """
    import networkx as nx

    rim = [source, int(graph.heads[arc]), int(graph.tails[arc]), target]
    if len(set(rim)) < len(rim):
        return False
    drawing = nx.wheel_graph([len(graph.nodes), *rim])
    drawing.add_edges_from(zip(graph.tails[kept].tolist(), graph.heads[kept].tolist()))
    return bool(nx.is_planar(drawing))
