"""Means that meet a user's own CVXPY constraints."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...oracles.regions.region import Region
from .base import MeansSet


class ConvexSet(MeansSet):
    """``constraints`` takes the means as a CVXPY variable, and returns a list of convex constraints.

    They may hold other variables, such as a hidden parameter, but no whole numbers.
    """

    def __init__(self, constraints: Callable[[Any], list[Any]]) -> None:
        if not callable(constraints):
            raise InputError("ConvexSet takes a function, such as lambda means: [cvxpy.sum(means) <= 1].")
        self.constraints = constraints

    def _stated(self, n_arms: int) -> tuple[Any, list[Any]]:
        import cvxpy as cp

        constraints = self.constraints(means := cp.Variable(n_arms, "means"))
        if not isinstance(constraints, list | tuple) or not all(
            isinstance(c, cp.Constraint) for c in constraints
        ):
            raise InputError(
                f"The function of a ConvexSet must return a list of constraints, not {constraints!r}."
            )
        for number, each in enumerate(constraints):
            if not each.is_dcp() or cp.Problem(cp.Minimize(0), [each]).is_mixed_integer():
                raise InputError(f"Constraint {number}, {each}, is not convex by the rules of CVXPY.")
        return means, list(constraints)

    def violation(self, means: Floats, tolerance: float) -> str | None:
        import cvxpy as cp

        variable, constraints = self._stated(len(means))
        if any(other is not variable for each in constraints for other in each.variables()):
            problem = cp.Problem(cp.Minimize(cp.norm_inf(variable - means)), constraints)
            with warnings.catch_warnings():  # The solver warns if it just misses these tight tolerances.
                warnings.filterwarnings("ignore", "Solution may be inaccurate")
                distance = problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_feas=1e-10)
            if distance <= tolerance + 1e-9:
                return None
            if distance == np.inf:
                return "no means meet them all"
            held = [k for k, each in enumerate(constraints) if _largest_multiplier(each) > 1e-6]
            return f"some mean must move by {distance:.6g}, to meet the constraints numbered {held}"
        variable.value = means
        for number, each in enumerate(constraints):
            with np.errstate(all="ignore"):
                size = max(np.max(np.abs(side.value)) for side in each.args) / (np.abs(means).max() or 1.0)
                error = np.max(each.violation())
            if not error <= tolerance * max(size, len(means)) < np.inf:
                return f"constraint {number}, {each}, fails by {error:.6g}"
        return None

    def region(self, n_arms: int) -> Region:
        import cvxpy as cp

        means, constraints = self._stated(n_arms)
        data = cp.Problem(cp.Minimize(cp.sum(means)), constraints).get_problem_data(cp.CLARABEL)[0]
        dims, first = data["dims"], data["param_prob"].var_id_to_col[means.id]
        if dims.p3d or dims.pnd:
            raise InputError("A ConvexSet cannot hold power cones. State powers with cvxpy.power.")
        cones = [("zero", dims.zero), ("nonneg", dims.nonneg), *(("soc", size) for size in dims.soc)]
        cones += [("psd", size * (size + 1) // 2) for size in dims.psd] + [("exp", 3)] * dims.exp
        rows = np.roll(data["A"].toarray(), -first, axis=1)
        return Region(rows, data["b"], tuple(cones), rows.shape[1] - n_arms)

    def __str__(self) -> str:
        return "means that meet the given constraints"


def _largest_multiplier(constraint: Any) -> float:
    return max(float(np.abs(each.value).max()) for each in constraint.dual_variables)
