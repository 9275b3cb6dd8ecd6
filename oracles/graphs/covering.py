"""The covering program behind every bound and every tracking policy on a graph.

Minimise ``costs @ x`` over x ≥ 0 with ``x @ weights >= needs``. The weights stay, and the rest may change.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.compile.link import Link, link_function, link_method
from ..backends import ModelBuilder, Session, check_solver, open_model
from ..backends.names import LINEAR, choose
from .simplex import tableau

QUICK_CELLS = 150 * 150
"""Up to this size the dense simplex method beats a call to a solver."""

_PRECISION = 1e-9
"""A wider relative gap between the two sides is due to bad scaling, and calls for a second solve."""

_NEED_SIZE = 1e3
"""The largest need is scaled to this, so that solvers' absolute tolerances are small beside it."""


class CoverSolution(NamedTuple):
    """A feasible point and a feasible dual, so that the optimum lies between their values."""

    rates: Floats
    prices: Floats
    """One for each need, with ``weights @ prices <= costs``."""
    lower: float
    upper: float


class CoveringProgram:
    """The program for one sparse matrix, with a row for each option and a column for each need.

    Answers are repaired by arithmetic, so they are feasible whatever the solver did, even at a time limit.
    """

    def __init__(self, weights: Any, solver: str = "auto") -> None:
        self._solver = checked_lp_solver(solver)
        self._by_need = weights.T.tocsr().astype(np.float64)
        self._need_of = np.repeat(np.arange(weights.shape[1]), np.diff(self._by_need.indptr))
        self._met = np.flatnonzero(np.diff(self._by_need.indptr))
        self._units = self._largest(self._by_need.data, 1.0)
        self._by_need.data /= self._units[self._need_of]
        self._weights = self._by_need.T
        self._warm = _Solver(self._by_need, self._solver)

    def solve(self, costs: Floats, needs: Floats) -> CoverSolution:
        """Return the best cover. Costs are at least 0, and a need that nothing meets must be 0."""
        needs = needs / self._units
        unit_costs = costs[self._by_need.indices] / self._by_need.data
        cheapest = -self._largest(-unit_costs, 0.0)
        entries = np.zeros(len(needs), np.int64)
        offers = np.flatnonzero(unit_costs == cheapest[self._need_of])
        entries[self._need_of[offers]] = offers
        priced = np.where(cheapest > 0, needs, 0.0)
        best = self._repaired(costs, needs, entries, *self._warm.solve(costs, priced))
        if best.upper > best.lower * (1 + _PRECISION):
            # With each option in units of its cost and each need in units of its least cost, no entry
            # is above 1 and no need is above the optimum, however widely the gaps differ.
            units, scaled = np.where(costs > 0, costs, 1.0), self._by_need.copy()
            scaled.data *= cheapest[self._need_of] / units[scaled.indices]
            rates, prices = _Solver(scaled, self._solver).solve(np.ones(len(costs)), needs * cheapest)
            other = self._repaired(costs, needs, entries, rates / units, prices * cheapest)
            low = max(best, other, key=lambda cover: cover.lower)
            high = min(best, other, key=lambda cover: cover.upper)
            best = CoverSolution(high.rates, low.prices, low.lower, high.upper)
        return best._replace(prices=best.prices / self._units)

    def _largest(self, values: Floats, default: float) -> Floats:
        result = np.full(self._by_need.shape[0], default)
        result[self._met] = np.maximum.reduceat(values, self._by_need.indptr[self._met])
        return result

    def _repaired(
        self, costs: Floats, needs: Floats, entries: Ints, rates: Floats, prices: Floats
    ) -> CoverSolution:
        matrix = self._by_need
        rates = np.where(costs > 0, np.maximum(rates, 0.0), 0.0)
        lacking = needs - matrix @ rates
        short = np.flatnonzero(lacking > 1e-14 * needs)
        extra = np.zeros(len(rates))
        np.maximum.at(extra, matrix.indices[entries[short]], lacking[short] / matrix.data[entries[short]])
        rates += extra
        prices = np.where(needs > 0, np.maximum(prices, 0.0), 0.0)
        loads = self._weights @ prices
        room = np.divide(costs, loads, out=np.ones(len(costs)), where=loads > costs)
        prices *= -self._largest(-room[matrix.indices], 0.0)
        return CoverSolution(rates, prices, float(prices @ needs), float(costs @ rates))


class _Solver:
    """Unchecked answers from one back end, which is started at the first call and then kept warm."""

    def __init__(self, by_need: Any, solver: str) -> None:
        self._by_need, self._solver = by_need, solver
        self._tableau = tableau(by_need.T) if solver == "native" else None

    def solve(self, costs: Floats, needs: Floats) -> tuple[Floats, Floats]:
        rates, prices = np.zeros(len(costs)), np.zeros(len(needs))
        if not needs.any():
            return rates, prices
        if self._tableau is not None:
            self._tableau.solve(costs, needs, rates, prices)
            return rates, prices
        unit = needs.max() / _NEED_SIZE
        self._session.set_row_bounds(needs / unit, math.inf)
        solution = self._session.minimize(costs)
        return (
            rates if solution.x is None else solution.x * unit,
            prices if solution.duals is None else solution.duals,
        )

    @cached_property
    def _session(self) -> Session:
        builder = ModelBuilder()
        builder.add_columns(self._by_need.shape[1])
        builder.add_rows(self._by_need)
        return open_model(builder.build(), self._solver)


def checked_lp_solver(solver: str) -> str:
    """Return the name of a solver that takes linear programs, or raise an `InputError`."""
    name = check_solver(solver)
    if name != "native":
        choose(name, LINEAR)
    return name


def for_many_solves(solver: str, shape: tuple[int, int]) -> str:
    """Return the back end that ``solver`` means for a program that is solved again and again."""
    name = checked_lp_solver(solver)
    return "native" if name == "auto" and shape[0] * shape[1] <= QUICK_CELLS else name


def cover_link(weights: Any, solver: str) -> Link:
    """Return the program for compiled code: it takes (costs, needs, rates, prices) and fills the last two.

    The largest entry in each column of ``weights`` is 1.
    """
    solver, example = for_many_solves(solver, weights.shape), (np.zeros(0),) * 4
    if solver == "native":
        return link_method(tableau(weights), "solve", example)
    program = CoveringProgram(weights, solver)

    def solve(costs: Floats, needs: Floats, rates: Floats, prices: Floats) -> None:
        rates[:], prices[:] = program.solve(costs, needs)[:2]

    return link_function(solve, example)
