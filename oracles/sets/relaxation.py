"""Branch and bound over the 0/1 points of a few inequalities, on their linear relaxation.

With slacks, the rows are A x = b, and every column lies in a box. So any multipliers y prove the bound

    y·b + Σ_j max over the box of (c_j − y·A_j) x_j,

and any basis is dual feasible. The dual simplex method only looks for good y, and nothing rests on it.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints, Signs
from ...core.clock import poll
from ...core.compile.link import Link
from ...core.jit import borrow, compiled, jit
from .operations import FREE, IN, NO_ACTION

_MOST_NODES = 300_000  # about as long as a solver takes on a hard one, to which the search then hands over
_FEW_NODES = 300  # after which any action that is clearly above a floor will do
_MOST_PIVOTS = 50
_ZERO = 1e-9  # Rows are scaled so that their largest entry is 1.
_CLOSED = -1


@compiled
class Relaxation(NamedTuple):
    """The columns are the items, and then one slack a row."""

    matrix: Floats
    sides: Floats
    fallback: Link
    costs: Floats
    lower: Floats
    upper: Floats
    reduced: Floats
    x: Floats
    basis: Ints
    inverse: Floats
    row: Floats
    work: Floats
    trail: Ints
    stack: Ints  # the waiting branches: rows of the trail's length, an item, and its value

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle`."""
        return _search(self, weights, fixed, -math.inf, out)

    def exceed(self, weights: Floats, fixed: Signs, floor: float, out: Ints) -> int:
        """See `ThresholdOracle`."""
        return _search(self, weights, fixed, floor, out)


def relaxation(A: Floats, b: Floats, fallback: Link) -> Relaxation:
    """Return the search over the 0/1 points with ``A @ x <= b``. ``fallback`` is another exact oracle."""
    (m, d), scales = A.shape, 2.0 ** -np.frexp(np.abs(A).max(axis=1))[1]
    A, b = A * scales[:, None], b * scales
    costs, lower, upper, reduced, x, row = np.zeros((6, d + m))
    upper[d:] = np.maximum(b - A.clip(max=0).sum(axis=1), 0)
    tree = np.zeros(d + 1, np.int64), np.zeros((d + 2, 3), np.int64)
    basis, matrix = np.zeros(m, np.int64), np.ascontiguousarray(np.hstack([A, np.eye(m)]))
    return Relaxation(
        matrix, b, fallback, costs, lower, upper, reduced, x, basis, np.eye(m), row, np.zeros(m), *tree
    )


@jit
def _bound(lp: Relaxation, floor: float) -> float:
    """Pivot until the relaxation is solved, or its bound is down to ``floor``. Return that bound."""
    lp = borrow(lp)
    matrix, x, reduced, row, inverse, work, basis = (
        lp.matrix,
        lp.x,
        lp.reduced,
        lp.row,
        lp.inverse,
        lp.work,
        lp.basis,
    )
    (m, n), bound = matrix.shape, 0.0
    for _ in range(_MOST_PIVOTS):
        bound = 0.0
        for j in range(n):
            reduced[j] = lp.costs[j]
        for i in range(m):
            y = 0.0
            for k in range(m):
                y += lp.costs[basis[k]] * inverse[k, i]
            bound += y * lp.sides[i]
            for j in range(n):
                reduced[j] -= y * matrix[i, j]
        for j in range(n):
            x[j] = lp.upper[j] if reduced[j] > 0 else lp.lower[j]
            bound += reduced[j] * x[j]
        if bound <= floor:
            return bound

        for k in range(m):
            x[basis[k]] = 0.0
        for i in range(m):
            total = lp.sides[i]
            for j in range(n):
                total -= matrix[i, j] * x[j]
            work[i] = total
        leaving, excess, sign = -1, _ZERO, 0.0
        for k in range(m):
            value = 0.0
            for i in range(m):
                value += inverse[k, i] * work[i]
            x[basis[k]] = value
            if max(value - lp.upper[basis[k]], lp.lower[basis[k]] - value) > excess:
                sign = 1.0 if value > lp.upper[basis[k]] else -1.0
                leaving, excess = k, max(value - lp.upper[basis[k]], lp.lower[basis[k]] - value)
        if leaving < 0:
            return bound

        for j in range(n):
            row[j] = 0.0
        for i in range(m):
            for j in range(n):
                row[j] += sign * inverse[leaving, i] * matrix[i, j]
        for k in range(m):
            row[basis[k]] = 0.0
        # The long-step ratio test: columns flip to their other bound for as long as some excess is left.
        entering = -1
        while excess > 0:
            entering, least = -1, math.inf
            for j in range(n):
                helps = row[j] * (lp.lower[j] + lp.upper[j] - 2 * x[j]) > _ZERO / n
                if helps and abs(reduced[j]) < least * abs(row[j]):
                    entering, least = j, abs(reduced[j] / row[j])
            if entering < 0:
                return -math.inf if excess > 2 * _ZERO else bound
            excess -= abs(row[entering]) * (lp.upper[entering] - lp.lower[entering])
            row[entering] = 0.0
        for k in range(m):
            work[k] = 0.0
            for i in range(m):
                work[k] += inverse[k, i] * matrix[i, entering]
        if abs(work[leaving]) < 1e3 * _ZERO:
            return bound
        for i in range(m):
            inverse[leaving, i] /= work[leaving]
            for k in range(m):
                inverse[k, i] -= work[k] * inverse[leaving, i] * (k != leaving)
        basis[leaving] = entering
    return math.inf


@jit
def _reset_basis(lp: Relaxation) -> None:
    m, n = lp.matrix.shape
    for k in range(m):
        lp.basis[k] = n - m + k
        for i in range(m):
            lp.inverse[k, i] = k == i


@jit
def _rounded_value(lp: Relaxation, d: int) -> float:
    """Return the weight of the relaxation's point, rounded down; or minus infinity if that is no action."""
    lp, value = borrow(lp), 0.0
    for j in range(d):
        lp.row[j] = min(max(1.0 * (lp.x[j] > 1 - _ZERO), lp.lower[j]), lp.upper[j])
        value += lp.costs[j] * lp.row[j]
    for i in range(len(lp.sides)):
        total = 0.0
        for j in range(d):
            total += lp.matrix[i, j] * lp.row[j]
        if total > lp.sides[i]:
            return -math.inf
    return value


@jit
def _granularity(weights: Floats, size: float) -> float:
    """Return how much better than another an action must be, if it is better by more than rounding."""
    unit, rounding = math.inf, 10 * TIE * size
    for weight in weights:
        unit = min(unit, abs(weight)) if abs(weight) > rounding else unit
    for weight in weights:
        if unit == math.inf or abs(weight - unit * np.rint(weight / unit)) > rounding:
            return rounding
    return max(unit - 2 * rounding * len(weights), rounding)


@jit
def _search(lp: Relaxation, weights: Floats, fixed: Signs, floor: float, out: Ints) -> int:
    """Search depth first. At each node, fix the items whose reduced costs exceed what is left to gain."""
    lp, d, size = borrow(lp), len(weights), 0.0
    lower, upper, trail, stack = lp.lower, lp.upper, lp.trail, lp.stack
    for j in range(d):
        lp.costs[j], lower[j], upper[j] = weights[j] * (fixed[j] == FREE), fixed[j] == IN, fixed[j] >= FREE
        floor, size = floor - weights[j] * lower[j], max(size, lp.costs[j])
    step, goal, length, n_fixed, depth = _granularity(lp.costs[:d], size), floor - TIE * size, NO_ACTION, 0, 0
    for node in range(_MOST_NODES):
        if node % 1024 == 0:
            _reset_basis(lp)  # against rounding, and so that no earlier call decides a tie
            poll()
        bound, item = _bound(lp, goal), _CLOSED
        value = _rounded_value(lp, d) if bound > goal else -math.inf
        if value > goal:
            goal, length = value + step, 0
            for j in range(d):
                if lp.row[j] > 0:
                    out[length], length = j, length + 1
        if bound > goal:
            nearest = math.inf
            for j in range(d):
                if lower[j] < upper[j] and bound - abs(lp.reduced[j]) <= goal:
                    lower[j] = upper[j] = lp.reduced[j] > 0
                    trail[n_fixed], n_fixed = j, n_fixed + 1
                elif lower[j] < upper[j] and abs(lp.x[j] - 0.5) < nearest:
                    item, nearest = j, abs(lp.x[j] - 0.5)
            if item == _CLOSED and _rounded_value(lp, d) > goal:
                continue  # The one point that is left is taken next.
        if item != _CLOSED:
            for side in (lp.x[item] <= 0.5, lp.x[item] > 0.5):
                stack[depth, 0], stack[depth, 1], stack[depth, 2], depth = n_fixed, item, side, depth + 1
        if depth == 0 or (node > _FEW_NODES and goal - step > floor + 1e-9 * size > -math.inf):
            return length
        depth -= 1
        while n_fixed > stack[depth, 0]:
            n_fixed -= 1
            lower[trail[n_fixed]], upper[trail[n_fixed]] = 0.0, 1.0
        item = stack[depth, 1]
        lower[item] = upper[item] = stack[depth, 2]
        trail[n_fixed], n_fixed = item, n_fixed + 1
    return lp.fallback.call((weights, fixed, out))  # type: ignore[no-any-return]
