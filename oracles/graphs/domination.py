"""Dominating sets, whole and fractional. An arm covers itself only through a loop."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ...core import clock
from ...core.arrays import Bools, Floats
from ..backends import is_back_end, solve_linear
from ..kernels.arcs import arcs_in, matrix_of
from ..models import dominating_set_lp, domination_ip
from .covering import CoveringProgram, checked_lp_solver
from .graph import FeedbackGraph, as_graph
from .greedy import greedy_cover, least_weight
from .search import (
    ROUNDING,
    GraphNumber,
    Neighbours,
    Subproblem,
    components,
    confirm,
    integer_solver,
    is_loadable,
    least_cost,
    linear_form,
    numbered,
    refine,
    row_sets,
)
from .unsearched import too_large_for_limit, unsearched_cover

_PRECISION = 1e-7
"""The two ends of a linear program's value meet if they are relatively this close."""


class SetCover(Subproblem):
    """The fewest of the sets that hold all their members."""

    def __init__(self, sets: Neighbours) -> None:
        self.size, self._names, members = len(sets), list(sets), set[int]().union(*sets.values())
        self._sets, self._n_members = numbered(sets.values(), members), len(members)
        self.bound = math.ceil(least_weight(self._sets) - ROUNDING)
        self.witness = [self._names[k] for k in greedy_cover(self._sets)]

    def refine(self, solver: str) -> None:
        matrix, ones = matrix_of(self._sets, self._n_members), np.ones(self.size)
        relaxed = CoveringProgram(matrix).solve(ones, np.ones(self._n_members))
        self.bound = max(self.bound, math.ceil(relaxed.lower - ROUNDING))
        if self.closed or not is_loadable(matrix.nnz):
            return
        chosen, bound = least_cost(*linear_form(domination_ip(matrix)), solver)
        if chosen is not None:
            self.witness = min(self.witness, [self._names[k] for k in chosen], key=len)
        self.bound = int(max(self.bound, bound))


def _reduce(sets: Neighbours, holders: Neighbours) -> list[int]:
    """Shrink a set cover in place without changing its optimum, and return the sets that it must use."""

    def drop(own: Neighbours, other: Neighbours, name: int) -> None:
        for each in own.pop(name):
            other[each].discard(name)

    def supersets(own: Neighbours, other: Neighbours, name: int) -> list[int]:
        rarest = min(own[name], key=lambda each: len(other[each]))
        return [each for each in other[rarest] if each != name and own[name] <= own[each]]

    forced: list[int] = []
    before = -1
    while before != len(sets) + len(holders):
        before = len(sets) + len(holders)
        for name in list(sets):
            if not sets[name] or (clock.time_left() and supersets(sets, holders, name)):
                drop(sets, holders, name)
        for member in list(holders):
            if member in holders and clock.time_left():
                # Whatever covers this member covers those too.
                for implied in supersets(holders, sets, member):
                    drop(holders, sets, implied)
                if len(holders[member]) == 1:
                    forced += holders[member]
                    drop(holders, sets, member)
    return forced


def _undefined(name: str, graph: FeedbackGraph) -> GraphNumber:
    return GraphNumber(name, math.inf, math.inf, "infinite", [], graph.labels)


def _split(matrix: Any) -> tuple[list[int], list[Subproblem]]:
    """Return the rows that a least cover of the columns can be taken to use, and the parts that are left."""
    if not matrix.nnz:
        return [], []
    if too_large_for_limit(matrix):
        return [], [unsearched_cover(matrix)]
    sets, holders = row_sets(matrix, loops=True), row_sets(matrix.T, loops=True)
    # Reductions are optional, so they leave most of the time to the search.
    with clock.time_limit(clock.time_left() / 2):
        forced = _reduce(sets, holders)
    # Members take negative numbers, to be told from sets.
    linked = {arm: {~each for each in members} for arm, members in sets.items()}
    linked |= {~member: arms for member, arms in holders.items()}
    return forced, [SetCover({arm: sets[arm] for arm in part if arm >= 0}) for part in components(linked)]


def _dominate(
    name: str, graph: FeedbackGraph, wanted: Bools, solver: str, largest_search: float
) -> GraphNumber:
    if len(graph.unseen):
        return _undefined(name, graph)
    matrix = graph.matrix[:, wanted]
    witness, parts = _split(matrix)
    status = refine(parts, solver, largest_search)
    lower = len(witness) + sum(part.bound for part in parts)
    witness = sorted(witness + [arm for part in parts for arm in part.witness])
    confirm(matrix[witness].sum(axis=0).all(), "a dominating set")
    return GraphNumber(name, lower, len(witness), status, witness, graph.labels)


def domination(
    graph: Any, *, solver: str = "auto", time_limit: float | None = None, largest_search: float = math.inf
) -> GraphNumber:
    """Return γ, the fewest arms that together show every arm. The parameters are those of `independence`.

    Examples
    --------
    >>> domination([(0, 1), (1, 2)]).witness
    [1]
    """
    graph, solver = as_graph(graph), integer_solver(solver)
    with clock.time_limit(time_limit):
        return _dominate("domination", graph, np.ones(graph.n_arms, np.bool_), solver, largest_search)


def weak_domination(
    graph: Any, *, solver: str = "auto", time_limit: float | None = None, largest_search: float = math.inf
) -> GraphNumber:
    """Return δ, the fewest arms that show every weakly observable arm: 0 on a strongly observable graph.

    The parameters are those of `independence`.
    """
    graph, solver = as_graph(graph), integer_solver(solver)
    with clock.time_limit(time_limit):
        return _dominate("weak domination", graph, graph.weak, solver, largest_search)


def fractional_domination(
    graph: Any, *, solver: str = "auto", time_limit: float | None = None
) -> GraphNumber:
    """Return γ_f, the least total weight on the arms such that each arm is shown by a weight of 1.

    Both ends are proved by arithmetic, from a primal and a dual point. ``solver`` is any back end for
    linear programs, and ``time_limit`` is as for `independence`.

    Examples
    --------
    >>> fractional_domination([(0, 1), (1, 2), (2, 3), (3, 0)])
    <fractional domination 1.3333333, optimal>
    """
    graph, solver = as_graph(graph), checked_lp_solver(solver)
    if len(graph.unseen):
        return _undefined("fractional domination", graph)
    with clock.time_limit(time_limit):
        return fractional_cover(graph.matrix, graph.labels, solver)


def _by_model(matrix: Any, solver: str) -> tuple[Floats, float]:
    """Solve `dominating_set_lp`. Return its point and its dual's value, each scaled until it is feasible."""
    problem = dominating_set_lp(matrix)
    if solve_linear(problem, solver).status != "optimal":
        return np.ones(matrix.shape[0]), 0.0
    weights, prices = problem.var_dict["z"].value.clip(min=0), problem.constraints[0].dual_value
    prices = np.zeros(matrix.shape[1]) if prices is None else np.ravel(prices).clip(min=0)
    return weights / (weights @ matrix).min(), float(prices.sum() / max((matrix @ prices).max(), 1.0))


def fractional_cover(matrix: Any, labels: Sequence[Hashable], solver: str = "auto") -> GraphNumber:
    """Return γ_f of a sparse 0/1 matrix whose rows play and whose columns, none of them empty, are seen."""
    n_rows, n_columns = matrix.shape
    weights, lower, status = np.ones(n_rows), 0.0, "time-limit"
    if not too_large_for_limit(matrix):
        if is_back_end(solver):
            weights, lower = _by_model(matrix, solver)
        else:
            weights, _, lower, _ = CoveringProgram(matrix, solver).solve(np.ones(n_rows), np.ones(n_columns))
        status = "inexact" if clock.time_left() else "time-limit"
    if weights.sum() - lower > _PRECISION * lower:
        greedy = greedy_cover(sets := arcs_in(matrix))
        if len(greedy) < weights.sum():
            weights = np.bincount(greedy, minlength=n_rows).astype(np.float64)
        lower = max(lower, least_weight(sets))
    upper = float(weights.sum())
    status = "optimal" if upper - lower <= _PRECISION * lower else status
    witness = np.flatnonzero(weights).tolist()
    return GraphNumber("fractional domination", min(lower, upper), upper, status, witness, labels, weights)
