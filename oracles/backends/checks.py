"""Arithmetic checks of a solver's answer to a linear model."""

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints
from ...core.jit import jit
from ..kernels.arcs import arcs_in
from .linear import LinearModel

TOLERANCE = 1e-6
"""The relative error allowed in a continuous quantity: ten times what solvers aim for."""


@jit
def least(costs: Floats, lower: Floats, upper: Floats) -> float:
    """Return the minimum of ``costs @ x`` over a box."""
    total = 0.0
    for j in range(len(costs)):
        if costs[j] != 0:
            total += costs[j] * (lower[j] if costs[j] > 0 else upper[j])
    return total


@jit
def snapped(x: Floats, integer: Bools, lower: Floats, upper: Floats) -> Floats:
    """Return the point with its integer columns rounded, and all within their limits."""
    result = np.empty(len(x))
    for j in range(len(x)):
        result[j] = min(max(np.rint(x[j]) if integer[j] else x[j], lower[j]), upper[j]) + 0.0
    return result


class Checker:
    """Checks points and duals against models that share one matrix, whose rows are scaled."""

    def __init__(self, model: LinearModel) -> None:
        self._rows = *arcs_in(model.matrix), model.matrix.data
        self._empty = np.diff(model.matrix.indptr) == 0
        self._continuous = abs(model.matrix) @ ~model.integer > 0
        self._void: tuple[LinearModel | None, bool] = None, False

    def is_void(self, model: LinearModel) -> bool:
        """Return whether one column or one row, taken alone, can have no value."""
        if model is not self._void[0]:
            lower = np.concatenate([model.lower, model.row_lower])
            upper = np.concatenate([model.upper, model.row_upper])
            false = self._empty & ((model.row_lower > 0) | (model.row_upper < 0))
            self._void = (
                model,
                bool(((lower > upper) | (lower == np.inf) | (upper == -np.inf)).any() or false.any()),
            )
        return self._void[1]

    def broken_row(self, model: LinearModel, x: Floats) -> int:
        """Return a row that ``x`` breaks, or -1. A row of integer columns is allowed only rounding error."""
        return _broken_row(*self._rows, self._continuous, model.row_lower, model.row_upper, x)

    def dual_bound(self, model: LinearModel, costs: Floats, duals: Floats) -> float:
        """Return the Lagrangian bound on the least cost. Only errors within `TOLERANCE` are forgiven."""
        return _dual_bound(
            *self._rows, model.row_lower, model.row_upper, model.lower, model.upper, costs, duals
        )


@jit
def _broken_row(
    starts: Ints, columns: Ints, values: Floats, continuous: Bools, lower: Floats, upper: Floats, x: Floats
) -> int:
    for row in range(len(lower)):
        total = size = 0.0
        for entry in range(starts[row], starts[row + 1]):
            term = values[entry] * x[columns[entry]]
            total, size = total + term, size + abs(term)
        slack = TOLERANCE * (1 + size) if continuous[row] else TIE * size
        if not lower[row] - slack <= total <= upper[row] + slack:
            return row
    return -1


@jit
def _dual_bound(
    starts: Ints,
    columns: Ints,
    values: Floats,
    row_lower: Floats,
    row_upper: Floats,
    lower: Floats,
    upper: Floats,
    costs: Floats,
    duals: Floats,
) -> float:
    reduced, sizes, bound, largest = np.zeros(len(costs)), np.zeros(len(costs)), 0.0, 0.0
    for row in range(len(duals)):
        side = row_lower[row] if duals[row] > 0 else row_upper[row]
        if abs(side) < np.inf:
            bound += duals[row] * side
            for entry in range(starts[row], starts[row + 1]):
                reduced[columns[entry]] -= values[entry] * duals[row]
                sizes[columns[entry]] += abs(values[entry] * duals[row])
    for cost in costs:
        largest = max(largest, abs(cost))
    for j in range(len(costs)):
        reduced[j] += costs[j]
        endless = abs(lower[j] if reduced[j] > 0 else upper[j]) == np.inf
        if endless and abs(reduced[j]) <= TOLERANCE * (largest + sizes[j]):
            reduced[j] = 0.0
    return bound + least(reduced, lower, upper) if largest > 0 else 0.0


def cover_cut(model: LinearModel, x: Floats, row: int) -> tuple[Floats, float] | None:
    """Return ``(a, b)`` such that ``a @ y >= b`` for all y that respect a row, but not for ``x``.

    ``x`` breaks the row, so some column must move the helpful way. Return None unless all are binary.
    """
    entries = model.matrix[[row]].toarray()[0]
    if not (model.integer & (model.lower >= 0) & (model.upper <= 1))[entries != 0].all():
        return None
    helpful = np.sign(entries) * (1 if entries @ x < model.row_lower[row] else -1)
    cut = np.where(helpful == 1 - 2 * x, helpful, 0.0)
    return cut, 1.0 + float(cut @ x)
