"""Shortest paths when no weight is positive: Dijkstra's, and Suurballe's for a path through one edge."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints, Signs
from ....core.jit import compiled, inline, jit
from ...kernels.heap import Heap
from ..operations import NO_ACTION, OUT
from .adjacency import Adjacency

NOWHERE = -1


@compiled
class PathTree(NamedTuple):
    """Each node's distance from an origin, and the node and edge before it."""

    distances: Floats
    parents: Ints
    edges: Ints

    def trace(self, node: int, out: Ints, length: int) -> int:
        """Add the edges from ``node`` back to the origin to ``out[:length]``, and return the new length."""
        while self.parents[node] != NOWHERE:
            out[length], node = self.edges[node], self.parents[node]
            length += 1
        return length


@inline
def _start_tree(tree: PathTree, heap: Heap, origin: int) -> int:
    for node in range(len(tree.distances)):
        tree.distances[node] = np.inf
    tree.distances[origin], tree.parents[origin] = 0.0, NOWHERE
    return heap.push(0, 0.0, origin)


@inline
def _relax(tree: PathTree, heap: Heap, length: int, arc: tuple[int, int, int], distance: float) -> int:
    tail, head, edge = arc
    if distance >= tree.distances[head]:
        return length
    tree.distances[head], tree.parents[head], tree.edges[head] = distance, tail, edge
    return heap.push(length, distance, head)


@jit
def dijkstra(
    arcs: Adjacency,
    weights: Floats,
    fixed: Signs,
    origin: int,
    goals: tuple[int, int],
    barred: int,
    tree: PathTree,
    heap: Heap,
) -> int:
    """Grow shortest paths under the costs ``max(-weights, 0)`` that never enter the node ``barred``.

    Return the nearer goal as soon as it is reached, or `NOWHERE` once all nodes are done.
    """
    length = _start_tree(tree, heap, origin)
    while length:
        distance, node = heap.keys[0], heap.entries[0]
        length = heap.pop(length)
        if distance > tree.distances[node]:
            continue
        if node == goals[0] or node == goals[1]:
            return int(node)
        for arc in range(arcs.starts[node], arcs.starts[node + 1]):
            head, edge = arcs.heads[arc], arcs.edges[arc]
            if fixed[edge] != OUT and head != barred:
                length = _relax(tree, heap, length, (node, head, edge), distance + max(-weights[edge], 0.0))
    return NOWHERE


@jit
def through_edge(
    arcs: Adjacency,
    weights: Floats,
    fixed: Signs,
    terminals: tuple[int, int],
    ends: tuple[int, int],
    trees: tuple[PathTree, PathTree],
    heap: Heap,
    marks: Ints,
    out: Ints,
) -> int:
    """Write the cheapest two disjoint paths from the ``terminals`` to the ``ends``, in an undirected graph.

    They are a least-cost flow of two units, found by two shortest paths. The second may enter the first
    at a node, and must then undo the edge by which the first reached it.
    """
    (source, target), (first, second) = terminals, trees
    near = dijkstra(arcs, weights, fixed, source, ends, target, first, heap)
    if near == NOWHERE:
        return NO_ACTION
    far, reach = ends[0] + ends[1] - near, first.distances[near]
    for node in range(len(marks)):
        marks[node], first.distances[node] = 0, min(first.distances[node], reach)
    node = near
    while node != source:
        marks[node], node = 1, first.parents[node]
    length = _start_tree(second, heap, target)
    while length and heap.entries[0] != far:
        distance, node = heap.keys[0], heap.entries[0]
        length = heap.pop(length)
        if distance > second.distances[node]:
            continue
        if marks[node]:
            length = _relax(second, heap, length, (node, first.parents[node], NOWHERE), distance)
        for arc in range(arcs.starts[node], arcs.starts[node + 1]):
            head, edge = arcs.heads[arc], arcs.edges[arc]
            if fixed[edge] != OUT and head != source and not (marks[node] and edge == first.edges[node]):
                # The first distances make the undoing free, and no other step negative.
                cost = max(first.distances[node] - weights[edge] - first.distances[head], 0.0)
                landing = first.parents[head] if marks[head] else head
                length = _relax(second, heap, length, (node, landing, arc), distance + cost)
    if length == 0:
        return NO_ACTION
    node, first.parents[target] = far, NOWHERE
    while node != target:
        arc, node = second.edges[node], second.parents[node]
        if arc != NOWHERE:
            first.parents[arcs.heads[arc]], first.edges[arcs.heads[arc]] = node, arcs.edges[arc]
    return first.trace(far, out, first.trace(near, out, 0))
