"""The quadratic program of GLPG's projection and of the bundle's master, in scaled variables."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.clock import check
from ...core.errors import InputError
from ...oracles.backends import solve_conic
from .cone import Cone


class Cuts(NamedTuple):
    """A model of the penalty: Σ_r ``factors[r]`` [max of 1 − ``slopes @ w`` over the rows of part r]⁺."""

    slopes: Any
    parts: Ints
    factors: Floats


class Step(NamedTuple):
    """A point of the cone, and the multipliers of the program that gave it."""

    counts: Floats
    amounts: Floats
    prices: Floats
    floors: Floats
    """The weight of each constraint w_i ≥ floor_i."""
    weights: Floats
    """The weight of each cut."""


class Projection:
    """Minimises cost(α) + cuts(w) + Σ metric_i (w_i − target_i)² / 2, with floors ≤ w ≤ the counts of α.

    The cost is linear, so without cuts this is a step along its gradient and a projection on the cone.
    The program is built once for all targets and metrics. ``scales`` are counts near those expected.
    """

    def __init__(
        self, floors: Floats, cone: Cone, scales: Floats, solver: str, cuts: Cuts | None = None
    ) -> None:
        import cvxpy as cp

        self.floors, self.cone, self.scales, self.solver = floors, cone, scales, solver
        scaled = cone.scaled(scales)
        self._unit = scaled.unit
        self._amounts, self._moves = cp.Variable(len(scaled.costs), nonneg=True), cp.Variable(len(scales))
        self._pull, self._stiffness = cp.Parameter(len(scales)), cp.Parameter(len(scales), nonneg=True)
        counts = 1 + self._moves
        objective = scaled.costs @ self._amounts - self._pull @ self._moves
        objective += self._stiffness @ cp.square(self._moves) / 2
        self._priced = [counts <= scaled.observed @ self._amounts, counts >= floors / scales]
        if cuts is not None:
            shortfalls = cp.Variable(len(scales), nonneg=True)
            objective += cuts.factors / scaled.unit @ shortfalls
            self._priced.append(shortfalls[cuts.parts] >= 1 - (cuts.slopes * scales).tocsr() @ counts)
        balanced = [scaled.balance @ self._amounts == 0] if scaled.balance.shape[0] else []
        self._problem = cp.Problem(cp.Minimize(objective), self._priced + balanced)

    def solve(self, target: Floats, metric: Floats) -> Step | None:
        """Return the minimiser, or None if the solver found no point."""
        self._stiffness.value = metric * self.scales * self.scales / self._unit
        self._pull.value = self._stiffness.value * (target / self.scales - 1)
        found = solve_conic(self._problem, self.solver).found
        check()
        if not found:
            return None
        if self._priced[0].dual_value is None:
            raise InputError(f"Solver {self.solver!r} gives no multipliers. Use 'cvxpy:clarabel'.")
        prices, floors, *cuts = (np.maximum(each.dual_value, 0) * self._unit for each in self._priced)
        amounts = np.maximum(np.asarray(self._amounts.value), 0) * self.cone.amounts
        return Step(
            # All that the plays show: counts above w cost nothing more, and can only lower the penalty.
            np.maximum((self.cone.matrix @ amounts)[: len(prices)], self.floors),
            amounts,
            prices / self.scales,
            floors * self.floors / self.scales,
            cuts[0] if cuts else np.zeros(0),
        )
