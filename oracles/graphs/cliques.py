"""Smallest covers by cliques."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from ...core import clock
from ...core.arrays import Ints
from ..kernels.arcs import arcs_in
from ..models import clique_cover_ip
from .domination import SetCover
from .graph import as_graph
from .greedy import greedy_acyclic, greedy_cliques
from .independence import Packing
from .reductions import remove_dominated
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
    refine,
    row_sets,
)
from .unsearched import too_large_for_limit

MOST_CLIQUES = 50_000
"""With more maximal cliques than this, choosing among them is slower than colouring the complement."""


class CliqueCover(Subproblem):
    """The fewest cliques that hold all nodes."""

    def __init__(self, neighbours: Neighbours) -> None:
        self.size, self._neighbours = len(neighbours), neighbours
        self._independent = Packing(neighbours)
        self.witness, self.bound = list(self._independent.cliques.values()), len(self._independent.witness)

    def refine(self, solver: str) -> None:
        cliques = self._maximal_cliques()
        if cliques is None:
            self._colour(solver)
            return
        choice = SetCover(cliques)
        try:
            if not choice.closed:
                choice.refine(solver)
        finally:
            self._offer([list(cliques[k]) for k in choice.witness], choice.bound)

    def _offer(self, cliques: list[list[int]], bound: float) -> None:
        self.witness, self.bound = min(self.witness, cliques, key=len), int(max(self.bound, bound))

    def _maximal_cliques(self) -> Neighbours | None:
        import networkx as nx

        if not is_loadable(sum(map(len, self._neighbours.values()))):
            return None
        found: Neighbours = {}
        for clique in nx.find_cliques(nx.from_dict_of_lists(self._neighbours)):
            clock.check()
            if len(found) == MOST_CLIQUES:
                return None
            found[len(found)] = set(clique)
        return found

    def _colour(self, solver: str) -> None:
        """Give each node one of as many colours as the greedy cover has cliques."""
        with suppress(clock.TimeUp), clock.time_limit(clock.time_left() / 2):
            self._independent.refine(solver)
        self.bound = max(self.bound, len(self._independent.witness))
        nodes, size, n_colours = list(self._neighbours), self.size, len(self.witness)
        if self.closed or not is_loadable(n_colours * (size**2 - sum(map(len, self._neighbours.values())))):
            return
        shows, apart = (
            incidence(self._neighbours.values(), nodes),
            list(map(nodes.index, self._independent.witness)),
        )
        chosen, bound = least_cost(*linear_form(clique_cover_ip(shows, n_colours, apart)), solver)
        cliques: dict[int, list[int]] = {}
        for colour, k in (divmod(column, size) for column in chosen or ()):
            if colour < n_colours:
                cliques.setdefault(colour, []).append(nodes[k])
        self._offer(list(cliques.values()) or self.witness, bound)


def _searched(links: Any, solver: str, largest_search: float) -> tuple[Ints, int, str]:
    """Return the number of each node's clique, a lower bound on the count of cliques, and the status."""
    neighbours = row_sets(links)
    dominated = remove_dominated(neighbours)
    parts = [CliqueCover(part) for part in components(neighbours)]
    status = refine(parts, solver, largest_search)
    group = np.full(links.shape[0], -1)
    for number, clique in enumerate(clique for part in parts for clique in part.witness):
        group[clique] = number
    for arm, host in reversed(dominated):
        group[arm] = group[host]
    return group, sum(part.bound for part in parts), status


def clique_cover(
    graph: Any, *, solver: str = "auto", time_limit: float | None = None, largest_search: float = math.inf
) -> GraphNumber:
    """Return χ̄, the fewest groups such that any two arms of a group show each other.

    The witness is a partition of the arms. The parameters are those of `independence`.

    Examples
    --------
    >>> clique_cover([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)]).witness
    [[0, 1, 2], [3, 4]]
    """
    graph, solver = as_graph(graph), integer_solver(solver)
    with clock.time_limit(time_limit):
        links = graph.matrix * graph.matrix.T
        if too_large_for_limit(links):
            arcs = arcs_in(links)
            group, lower, status = greedy_cliques(arcs), len(greedy_acyclic(arcs, arcs)), "time-limit"
        else:
            group, lower, status = _searched(links, solver, largest_search)
    cliques: dict[int, list[int]] = {}
    for arm, number in enumerate(group.tolist()):
        cliques.setdefault(number, []).append(arm)
    tails, heads = graph.tails, graph.shows.heads
    inside = np.count_nonzero((group[tails] == group[heads]) & (tails != heads))
    confirm(inside == sum(len(each) * (len(each) - 1) for each in cliques.values()), "a clique cover")
    status = "optimal" if lower == len(cliques) else status
    return GraphNumber("clique cover", lower, len(cliques), status, list(cliques.values()), graph.labels)
