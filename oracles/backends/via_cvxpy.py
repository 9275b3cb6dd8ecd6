"""Any solver that CVXPY knows, for CVXPY problems and for linear models."""

import math
import signal
from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ...core.arrays import Floats
from ...core.clock import time_left
from ...core.errors import InputError, SolverError
from ...core.interrupts import reclaim_interrupt
from . import highs
from .checks import TOLERANCE
from .dialects import dialect
from .engine import Claim, Status, in_background, proved
from .linear import LinearModel

_STATUSES: dict[str, Status] = {
    cp.OPTIMAL: "optimal",
    cp.INFEASIBLE: "infeasible",
    cp.UNBOUNDED: "unbounded",
    cp.settings.INFEASIBLE_OR_UNBOUNDED: "infeasible",
}

_SCIP_CONE_OPTIONS = {
    "separating/aggregation/freq": -1,
    "propagating/probing/maxprerounds": 0,
    "presolving/maxrestarts": 0,
}
"""On ESCB's cone program these three steps take most of the time, and gain little."""

_MOST_PARAMETERS = 10_000
"""With more parameters, CVXPY compiles a problem faster afresh than once for all their values."""


def run(problem: Any, engine: str) -> tuple[Status, bool, float]:
    """Solve a problem, and return the claimed status, whether its variables hold a point, and the bound."""
    name, sign = f"cvxpy:{engine.lower()}", -1.0 if isinstance(problem.objective, cp.Maximize) else 1.0
    afresh = sum(each.size for each in problem.parameters()) >= _MOST_PARAMETERS
    try:
        data, chain, inverse = problem.get_problem_data(engine, ignore_dpp=afresh, solver_opts={})
    except (cp.SolverError, cp.DCPError) as error:
        raise InputError(f"Solver {name!r} cannot take this problem: {error}") from None
    for variable in problem.variables():
        variable.value = None
    if engine == "SCIP" and _has_false_empty_row(data):
        return "infeasible", False, -sign * math.inf
    # To several solvers, a limit of 0 means none.
    if (seconds := time_left()) == 0:
        return "time-limit", False, -sign * math.inf
    options = dialect(engine).options(seconds)
    if engine == "HIGHS" and cp.settings.P in data:
        options |= highs.QUADRATIC_OPTIONS
    if engine == "SCIP" and data["dims"].soc:
        options |= _SCIP_CONE_OPTIONS
    try:
        raw = _interruptibly(engine, partial(chain.solve_via_data, problem, data, False, False, options))
    except Exception as error:  # Each solver has errors of its own, such as for a missing licence.
        raise SolverError(f"Solver {name!r} did not run: {error}") from error
    if engine == "SCIP":
        # Its duals are wrong on rows with one variable, and with an empty row CVXPY fails to unpack them.
        raw.pop("eq_dual", None)
    solution = chain.invert(raw, inverse)
    status = _STATUSES.get(solution.status, "inexact")
    found = solution.status in cp.settings.SOLUTION_PRESENT
    bound = sign * solution.opt_val if status == "optimal" else -math.inf
    if engine in ("HIGHS", "SCIP", "CLARABEL"):
        # These report a bound of their own. They minimise, and never see the objective's constant.
        if engine == "HIGHS":
            status, has_point, least = _highs_report(raw, data, problem.is_mixed_integer())
            found = found and has_point
        elif engine == "SCIP":
            status, least = _scip_report(raw, status)
        else:
            least = raw.obj_val_dual if status == "optimal" else -math.inf
        bound = least + float(inverse[-1][cp.settings.OFFSET])
    if found:
        problem.unpack(solution)
    return status, found, sign * bound


def _highs_report(raw: dict[str, Any], data: dict[str, Any], integer: bool) -> tuple[Status, bool, float]:
    info = raw["info"]
    status, found, bound = highs.verdict(raw["model_status"], info, integer)
    # The active-set method calls some bounded programs unbounded, and solves a perturbed one.
    apart = status == "optimal" and not info.primal_dual_objective_error <= TOLERANCE
    if cp.settings.P in data and (status == "unbounded" or apart):
        return "inexact", found, -math.inf
    return status, found, info.objective_function_value if status == "optimal" and not integer else bound


def _scip_report(raw: dict[str, Any], status: Status) -> tuple[Status, float]:
    if raw["scip_status"] not in ("optimal", "timelimit"):
        return status, -math.inf
    return "optimal" if raw["scip_status"] == "optimal" else "time-limit", proved(raw["model"].getDualbound())


def _interruptibly(engine: str, solve: Callable[[], Any]) -> Any:
    if engine == "CLARABEL":
        return in_background(solve)
    if engine == "HIGHS":
        with highs.listening():
            return solve()
    try:
        raw = solve()
    finally:
        reclaim_interrupt()
    if dialect(engine).interrupted(raw):
        signal.raise_signal(signal.SIGINT)
    return raw


def _has_false_empty_row(data: dict[str, Any]) -> bool:
    """Return whether a row such as 0 >= 1 is present, which CVXPY would not pass to SCIP."""
    equal, linear = data["dims"].zero, data["dims"].zero + data["dims"].nonneg
    sides = np.where(abs(data["A"]) @ np.ones(data["A"].shape[1]) == 0, data["b"], 0.0)
    return bool(sides[:equal].any() or (sides[equal:linear] < 0).any())


class CvxpyEngine:
    """Keeps one CVXPY problem, whose parameters are the costs and the finite limits."""

    def __init__(self, model: LinearModel, engine: str) -> None:
        self._engine = engine.upper()
        # Interior-point and first-order methods work best on numbers near 1.
        exact = model.integer.any() or self._engine in ("HIGHS", "SCIP")
        self.cost_size = highs.cost_size(model) if exact else 1.0
        self._matrix = None
        self._pattern = np.empty((0, 0), np.bool_)

    def minimize(self, model: LinearModel, costs: Floats) -> Claim:
        n_rows, integer = len(model.row_lower), model.integer.any()
        lower, upper = np.append(model.row_lower, model.lower), np.append(model.row_upper, model.upper)
        equal = lower == upper
        if integer:
            # Fixing a column then leaves the problem's form as it is.
            equal[n_rows:] = False
        pattern = np.array([equal, np.isfinite(lower) & ~equal, np.isfinite(upper) & ~equal])
        if model.matrix is not self._matrix or not np.array_equal(pattern, self._pattern):
            self._build(model, pattern)
        self._costs.value = costs
        for rows, sign, side, _ in self._blocks:
            side.value = (lower if sign > 0 else upper)[rows]
        status, found, bound = run(self._problem, self._engine)
        x = np.array(self._x.value) if found else None
        if (
            integer
            or status != "optimal"
            or any(each.dual_value is None for each in self._problem.constraints)
        ):
            return Claim(status, x, bound)
        duals = np.zeros(len(lower))
        for rows, sign, _, constraint in self._blocks:
            duals[rows] += sign * constraint.dual_value
        return Claim(status, x, bound, duals[:n_rows])

    def _build(self, model: LinearModel, pattern: Any) -> None:
        n_columns = len(model.lower)
        whole = (np.flatnonzero(model.integer),) if model.integer.any() else False
        self._x, self._costs = cp.Variable(n_columns, integer=whole), cp.Parameter(n_columns)
        stacked = sparse.vstack([model.matrix, sparse.eye_array(n_columns)], format="csr")
        self._blocks = []
        for chosen, sign, relation in zip(pattern, (-1, 1, -1), ("__eq__", "__ge__", "__le__")):
            rows = np.flatnonzero(chosen)
            if len(rows):
                side = cp.Parameter(len(rows))
                self._blocks.append((rows, sign, side, getattr(stacked[rows] @ self._x, relation)(side)))
        self._problem = cp.Problem(cp.Minimize(self._costs @ self._x), [block[3] for block in self._blocks])
        self._matrix, self._pattern = model.matrix, pattern
