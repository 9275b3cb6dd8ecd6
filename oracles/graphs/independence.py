"""Largest independent sets and largest acyclic sets."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core import clock
from ..kernels.arcs import arcs_of, tails_of
from ..models import acyclic_subgraph_ip, independence_ip
from .branching import search_dense
from .graph import as_graph
from .greedy import greedy_acyclic, greedy_cliques
from .reductions import bypass, remove_dominated
from .search import (
    GraphNumber,
    Neighbours,
    Subproblem,
    components,
    confirm,
    incidence,
    integer_solver,
    is_loadable,
    least_cost,
    linear_form,
    numbered,
    refine,
    row_sets,
)
from .unsearched import too_large_for_limit, unsearched_packing


class Packing(Subproblem):
    """The most nodes with no two of them neighbours, and with no cycle along ``successors``."""

    def __init__(self, neighbours: Neighbours, successors: Neighbours | None = None) -> None:
        self.size, self._neighbours, self._successors = len(neighbours), neighbours, successors or {}
        self._arcs = [(tail, head) for tail, heads in self._successors.items() for head in heads]
        nodes = list(neighbours)
        before = after = links = numbered(neighbours.values(), nodes)
        if self._arcs:
            ends = numbered(self._arcs, nodes).heads
            tails, heads = np.append(tails_of(links), ends[::2]), np.append(links.heads, ends[1::2])
            before, after = arcs_of(heads, tails, self.size), arcs_of(tails, heads, self.size)
        self.witness = [nodes[k] for k in greedy_acyclic(before, after)]
        self.cliques: dict[int, list[int]] = {}
        for node, group in zip(nodes, greedy_cliques(links).tolist()):
            self.cliques.setdefault(group, []).append(node)
        self.bound = len(self.cliques)

    def refine(self, solver: str) -> None:
        if solver == "auto" and not self._arcs and search_dense(self._neighbours, self.witness):
            self.bound = len(self.witness)
            return
        if not is_loadable(sum(map(len, self._neighbours.values())) + 4 * len(self._arcs)):
            return
        nodes, size = list(self._neighbours), self.size
        shows = incidence(self._neighbours.values(), nodes)
        if self._arcs:
            builder, costs = linear_form(
                acyclic_subgraph_ip(shows + incidence(self._successors.values(), nodes))
            )
            builder.add_rows(incidence(self._triangles(), nodes), upper=2)
        else:
            builder, costs = linear_form(independence_ip(shows))
        chosen, bound = least_cost(builder, costs, solver)
        self.witness = max(self.witness, [nodes[k] for k in chosen or () if k < size], key=len)
        self.bound = int(min(self.bound, -bound))

    def _triangles(self) -> list[tuple[int, int, int]]:
        """Return some cycles of three arcs. The ranks already forbid them, but not in the relaxation."""
        before, after = ({node: set[int]() for node in self._neighbours} for _ in range(2))
        for tail, head in self._arcs:
            after[tail].add(head)
            before[head].add(tail)
        found: list[tuple[int, int, int]] = []
        for tail, head in self._arcs:
            clock.check()
            if tail < head and len(found) < 10 * len(self._arcs):
                found += [(tail, head, third) for third in after[head] & before[tail] if tail < third]
        return found


def _independent_parts(neighbours: Neighbours) -> list[Subproblem]:
    remove_dominated(neighbours)
    return [Packing(part) for part in components(neighbours)]


def _solved(
    name: str, parts: Sequence[Subproblem], solver: str, largest_search: float, labels: Any
) -> GraphNumber:
    status = refine(parts, solver, largest_search)
    witness = sorted(arm for part in parts for arm in part.witness)
    return GraphNumber(name, len(witness), sum(part.bound for part in parts), status, witness, labels)


def independence(
    graph: Any, *, solver: str = "auto", time_limit: float | None = None, largest_search: float = math.inf
) -> GraphNumber:
    """Return α, the most arms with no arc between two of them in either direction. Loops are ignored.

    Parameters
    ----------
    graph : FeedbackGraph, problem, NetworkX graph or list of edges
    solver : str
        Any back end for integer models. The default is CP-SAT, after a short search of dense pieces.
    time_limit : float, optional
        After so many seconds, or at Ctrl-C, return the interval proved so far.
    largest_search : int, optional
        A piece of the reduced graph with more nodes keeps its greedy ends. Unlike a time limit, this
        gives the same answer on every machine.

    Examples
    --------
    >>> independence([(0, 1), (1, 2)]).witness
    [0, 2]
    """
    graph, solver = as_graph(graph), integer_solver(solver)
    with clock.time_limit(time_limit):
        links = graph.matrix + graph.matrix.T
        parts = (
            [unsearched_packing(links, links)]
            if too_large_for_limit(links)
            else _independent_parts(row_sets(links))
        )
        result = _solved("independence", parts, solver, largest_search, graph.labels)
    confirm(is_independent(graph.matrix, result.witness), "an independent set")
    return result


def is_independent(matrix: Any, arms: Any) -> bool:
    """Return whether the arms are distinct, and no arc but a loop joins two of them."""
    inside = matrix[arms][:, arms].tocoo()
    return len(set(arms)) == len(arms) and bool((inside.row == inside.col).all())


def _acyclic_parts(matrix: Any) -> list[Subproblem]:
    from scipy.sparse.csgraph import connected_components

    reduced, arms = row_sets(matrix), range(matrix.shape[0])
    bypass(reduced, row_sets(matrix.T))
    matrix = incidence((reduced.get(arm, ()) for arm in arms), arms)
    mutual = matrix * matrix.T
    # No set holds both ends of a mutual pair, so only cycles of one-way arcs need ranks.
    one_way = (matrix - mutual).tocoo()
    strong = connected_components(one_way, connection="strong")[1]
    one_way.data *= strong[one_way.row] == strong[one_way.col]
    one_way.eliminate_zeros()
    neighbours, successors = row_sets(mutual), row_sets(one_way)
    parts: list[Subproblem] = []
    linked = row_sets(mutual + one_way + one_way.T)
    for part in components({arm: linked[arm] for arm in reduced}):
        pairs, arcs = ({node: each[node] for node in part} for each in (neighbours, successors))
        parts += [Packing(pairs, arcs)] if any(arcs.values()) else _independent_parts(pairs)
    return parts


def acyclic_subgraph(
    graph: Any, *, solver: str = "auto", time_limit: float | None = None, largest_search: float = math.inf
) -> GraphNumber:
    """Return mas, the most arms among which the arcs form no cycle. Loops are ignored.

    It equals α on an undirected graph. The parameters are those of `independence`.
    """
    from scipy.sparse.csgraph import connected_components

    graph, solver = as_graph(graph), integer_solver(solver)
    with clock.time_limit(time_limit):
        matrix = graph.matrix
        parts = (
            [unsearched_packing(matrix, matrix * matrix.T)]
            if too_large_for_limit(matrix)
            else _acyclic_parts(matrix)
        )
        result = _solved("acyclic subgraph", parts, solver, largest_search, graph.labels)
    inside = graph.matrix[result.witness][:, result.witness]
    confirm(connected_components(inside, connection="strong")[0] == result.lower, "acyclic")
    return result
