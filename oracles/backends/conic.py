"""Solving problems that are written in CVXPY."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.clock import time_left
from ...core.errors import InputError
from .checks import TOLERANCE
from .engine import Status
from .linear import ModelBuilder
from .names import CONIC, LINEAR, MIXED, MIXED_CONIC, QUADRATIC, choose
from .recording import active
from .session import open_model


@dataclass(frozen=True)
class ConicSolution:
    """The outcome of `solve_conic`. The point and the duals are in the problem's variables and constraints.

    ``value`` is the objective at the point, and the worst infinity if there is none. ``bound`` is the
    solver's dual bound, which holds up to its tolerances, and is infinite if it has none.
    """

    status: Status
    value: float
    bound: float
    found: bool
    """Whether the variables hold a point. It may break the constraints unless the status is "optimal"."""


def solve_conic(problem: Any, solver: str = "auto") -> ConicSolution:
    """Solve a ``cvxpy.Problem`` within the current time limit, and check the answer.

    ``"auto"`` means Clarabel, or with integer variables HiGHS if the problem is linear and else SCIP.
    Tolerances are partly absolute, so scale the problem until its numbers are near 1. A solver that
    fails gives the status "inexact", and one that refuses to run raises a `SolverError`.
    """
    import cvxpy as cp

    from .via_cvxpy import run

    if not problem.variables():
        raise InputError("The problem has no variable.")
    if problem.is_mixed_integer():
        kind = MIXED if problem.is_lp() else MIXED_CONIC
    else:
        kind = LINEAR if problem.is_lp() else QUADRATIC if problem.is_qp() else CONIC
    engine = choose(solver, kind, "cvxpy").removeprefix("cvxpy:").upper()
    if recording := active.get():
        recording.conic.append(problem)
    worst = -math.inf if isinstance(problem.objective, cp.Maximize) else math.inf
    if time_left() == 0:
        return ConicSolution("time-limit", worst, -worst, False)
    status, found, bound = run(problem, engine)
    if status in ("infeasible", "unbounded"):
        # Presolve cannot tell the two apart, and a ray of descent does not show that there is a point.
        nothing = cp.Minimize(0 * sum(cp.sum(each) for each in problem.variables()))
        status, bound = run(cp.Problem(nothing, problem.constraints), engine)[0], -worst
        if status == "optimal":
            return ConicSolution("unbounded", -worst, -worst, False)
        if status in ("infeasible", "unbounded"):
            return ConicSolution("infeasible", worst, worst, False)
    if status == "optimal" and not all(map(_holds, problem.constraints)):
        status = "inexact"
    if status == "inexact" and time_left() == 0:
        status = "time-limit"
    return ConicSolution(status, float(problem.objective.value) if found else worst, float(bound), found)


def solve_linear(problem: Any, solver: str = "auto") -> ConicSolution:
    """Solve a linear or integer ``cvxpy.Problem`` on any back end, scaled and checked as by `open_model`."""
    import cvxpy as cp
    from cvxpy.reductions.solution import Solution

    data, chain, inverse = problem.get_problem_data(cp.HIGHS)
    columns, sides, builder = np.arange(len(data["c"])), data["b"], ModelBuilder()
    binary = np.isin(columns, data["bool_vars_idx"])
    lower, upper = (
        np.where(binary, bit, no_limit if data[name] is None else data[name])
        for name, bit, no_limit in (("lower_bounds", 0, -math.inf), ("upper_bounds", 1, math.inf))
    )
    builder.add_columns(len(columns), lower, upper, integer=binary | np.isin(columns, data["int_vars_idx"]))
    builder.add_rows(data["A"], np.where(np.arange(len(sides)) < data["dims"].zero, sides, -math.inf), sides)
    if recording := active.get():
        recording.conic.append(problem)
    found = open_model(builder.build(), solver).minimize(data["c"])
    if found.x is not None:
        stuffed, duals = data["param_prob"], None
        if found.duals is not None:
            parts = np.split(-found.duals, np.cumsum([each.size for each in stuffed.constraints]))
            duals = {each.id: part for each, part in zip(stuffed.constraints, parts)}
        solution = Solution(cp.OPTIMAL, found.value, {stuffed.x.id: found.x}, duals, {})
        for reduction, step in reversed(list(zip(chain.reductions, inverse))[:-1]):
            solution = reduction.invert(solution, step)
        problem.unpack(solution)
    sign, offset = (
        -1 if isinstance(problem.objective, cp.Maximize) else 1,
        float(inverse[-1][cp.settings.OFFSET]),
    )
    value, bound = (sign * (each + offset) for each in (found.value, found.bound))
    return ConicSolution(found.status, value, bound, found.x is not None)


def _holds(constraint: Any) -> bool:
    with np.errstate(all="ignore"):
        error = np.max(constraint.violation(), initial=0.0)
    if error <= TOLERANCE:
        return True
    return bool(error <= TOLERANCE * max(np.max(np.abs(side.value)) for side in constraint.args))
