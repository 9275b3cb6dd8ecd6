"""Exact ESCB in a solver: a mixed-integer cone program, or tangent cuts where there are no cones."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, floats, require
from ...core.errors import InputError, SolverError
from ..answer import Answer
from ..backends import (
    LinearModel,
    ModelBuilder,
    check_solver,
    has_cones,
    open_model,
    solve_conic,
    solve_linear,
    takes_fractions,
)
from ..backends.checks import TOLERANCE, Checker
from ..sets.base import ActionSet
from ..sets.modelled import integer_model, reordered, tie_order

Step = tuple[Floats | None, float, str]
"""One solve's point if it has one, its bound on the index, and its status."""

_CLOSED = 1e-9
"""Cuts stop at this gap, in units of the largest mean or deviation."""

_GRID = 2.0**-30
"""CP-SAT has no continuous variables, so there the bonus is a multiple of this."""

_CONE_COST = 1e4
"""The cone program's objective is scaled to this size, so that near-ties exceed the solver's tolerances."""

_FINEST_DETAIL = 1e-3
"""A solver's proof counts only if items typically differ by this share of the largest mean or deviation."""


def _is_resolved(means: Floats, variances: Floats) -> bool:
    """Return whether a solver can tell the actions apart: not under a large offset, or beside an outlier."""
    sizes = np.append(np.abs(means - np.median(means)), np.sqrt(variances))
    return not sizes.any() or bool(np.median(sizes[sizes > 0]) >= _FINEST_DETAIL)


class _Cone:
    """Maximise θ·x + r u subject to u² ≤ s·x, where r is the largest deviation and s is relative to it."""

    def __init__(self, model: LinearModel) -> None:
        import cvxpy as cp

        n_columns = len(model.lower)
        self._model = model
        self._x = x = cp.Variable(
            n_columns, integer=(np.flatnonzero(model.integer),), bounds=[model.lower, model.upper]
        )
        self._means, self._variances = cp.Parameter(n_columns), cp.Parameter(n_columns)
        self._deviation, bonus = cp.Parameter(), cp.Variable()
        constraints = [cp.square(bonus) <= self._variances @ x]
        for sign, sides in ((1, model.row_upper), (-1, model.row_lower)):
            if len(rows := np.flatnonzero(np.isfinite(sides))):
                constraints.append(sign * model.matrix[rows] @ x <= sign * sides[rows])
        self._problem = cp.Problem(cp.Maximize(self._means @ x + self._deviation * bonus), constraints)

    def solve(self, means: Floats, variances: Floats, solver: str) -> Step:
        largest = variances.max()
        self._means.value, self._deviation.value = _CONE_COST * means, _CONE_COST * math.sqrt(largest)
        self._variances.value = variances / (largest or 1.0)
        solution, model, x = solve_conic(self._problem, solver), self._model, None
        if solution.found:
            x = np.where(model.integer, np.rint(self._x.value), self._x.value)
            x = None if len(Checker(model).broken_rows(model, x)) else x
        return x, solution.bound / _CONE_COST, solution.status


def _tangent(variances: Floats, root: float) -> Floats:
    """Return c such that √(s·x) ≤ root/2 + c·x for all 0/1 vectors, with equality where s·x = root²."""
    # An item adds at most its own deviation, which keeps the cut finite as the root falls to 0.
    deviations = np.sqrt(variances)
    return np.minimum(variances / (2 * root), deviations) if root else deviations


def _tangent_steps(
    model: LinearModel, means: Floats, variances: Floats, root: float, solver: str
) -> Iterator[Step]:
    """Maximise θ·x + u under tangents to u ≤ √(s·x), adding the one at each answer until one repeats."""
    whole, builder, most = not takes_fractions(solver), ModelBuilder(model), math.sqrt(variances.sum())
    unit = _GRID if whole else 1.0
    # CP-SAT would climb one wide column a unit at a time, so there the bonus is written in binary digits.
    digits = 2.0 ** np.arange(math.ceil(most / unit).bit_length() if whole else 1)
    builder.add_columns(len(digits), upper=1 if whole else most, integer=whole)
    session = open_model(builder.build(), solver)
    roots: list[float] = []
    while not any(math.isclose(root, each, rel_tol=_CLOSED) for each in roots):
        roots.append(root)
        cut = np.append(_tangent(variances, root), root / 2) / unit
        cut = np.ceil(cut) if whole else cut
        session.add_rows(np.append(-cut[:-1], digits), upper=cut[-1])
        solution = session.maximize(np.append(means, unit * digits))
        x = None if solution.x is None else solution.x[: len(means)]
        yield x, solution.bound, solution.status
        if x is None:
            return
        root = math.sqrt(variances @ x)


class EscbModel:
    """Maximises ``means·x + sqrt(variances·x)`` over a set's integer model.

    A solver with integer cones (``cvxpy:scip``, which ``"auto"`` means) gets the cone program. Any other
    gets tangent cuts, which also finish a cone solve whose tolerances leave a gap.
    """

    def __init__(self, actions: ActionSet, solver: str = "auto") -> None:
        self._model, self._n_items, self._size = integer_model(actions), actions.n_items, actions.size
        self._has_cones = has_cones(solver, integer=True)
        self._solver = check_solver(solver) if self._has_cones else open_model(self._model, solver).solver
        some_action = actions.argmax(np.zeros(actions.n_items))
        if some_action is None:
            raise InputError(f"{actions!r} has no feasible action.")
        self._some_action = some_action

    def solve(
        self, means: ArrayLike, variances: ArrayLike, stretch: Floats | None = None
    ) -> tuple[Ints, float, str]:
        """Return the best action found, an upper bound on every action's index, and the status.

        The status is "optimal" if the two meet within the solver's tolerances, and otherwise "time-limit"
        or "inexact". ``stretch`` is a search's random factors, which then decide between equal items.
        """
        means = floats(means, "means", size=self._n_items)
        variances = floats(variances, "variances", size=self._n_items)
        require(variances >= 0, variances, "variances", "be at least 0")
        jittered = means if stretch is None else (np.abs(means) + np.sqrt(variances)) * stretch
        order = tie_order(jittered, len(self._model.lower))
        unit = max(float(np.abs(means).max()), math.sqrt(variances.max())) or 1.0
        means, variances = means / unit, variances / unit / unit

        def index(items: Ints) -> float:
            return float(means[items].sum() + math.sqrt(variances[items].sum()))

        best, status = self._some_action, "inexact"
        upper = np.sort(means.clip(min=0))[::-1][: self._size].sum()
        upper += math.sqrt(np.sort(variances)[::-1][: self._size].sum())
        for items, bound, status in self._steps(means, variances, order):
            if items is not None:
                best = max(items, best, key=index)
            # There is an action, so a claim to the contrary proves nothing.
            upper = upper if bound < index(best) - TOLERANCE else min(upper, bound)
            if status == "time-limit" or upper - index(best) <= _CLOSED:
                break
        if not _is_resolved(means, variances):
            upper = max(upper, index(best)) + TOLERANCE * (1 + self._size)
        if upper - index(best) <= TOLERANCE:
            status = "optimal"
        elif status != "time-limit":
            status = "inexact"
        return best.copy(), float(max(upper, index(best)) * unit), status

    @cached_property
    def _cone(self) -> _Cone:
        return _Cone(self._model)

    def _steps(
        self, means: Floats, variances: Floats, order: Ints | None
    ) -> Iterator[tuple[Ints | None, float, str]]:
        columns = np.arange(len(self._model.lower)) if order is None else order
        model = self._model if order is None else reordered(self._model, order)
        places, root = np.argsort(columns)[: self._n_items], math.sqrt(variances.mean() * self._size)
        means, variances = (
            np.pad(each, (0, len(columns) - len(each)))[columns] for each in (means, variances)
        )
        if self._has_cones:
            x, bound, status = (self._cone if order is None else _Cone(model)).solve(
                means, variances, self._solver
            )
            yield None if x is None else np.flatnonzero(x[places]), bound, status
            if x is not None and bound - means @ x - math.sqrt(variances @ x) <= TOLERANCE:
                return
        for x, bound, status in _tangent_steps(model, means, variances, root, self._solver):
            yield None if x is None else np.flatnonzero(x[places]), bound, status


def solve_budgeted(
    actions: ActionSet, weights: Floats, amounts: Floats, budget: float, solver: str
) -> Answer | None:
    """Solve `budgeted_ip`, and return None if no action meets the budget."""
    from ..models import budgeted_ip

    problem = budgeted_ip(actions, weights, amounts, budget)
    solution = solve_linear(problem, solver)
    if solution.status == "infeasible":
        return None
    if not solution.found:
        raise SolverError(f"Solver {solver!r} found no action: its status is {solution.status!r}.")
    items = actions.ordered(np.flatnonzero(problem.var_dict["x"].value))
    return Answer(items, solution.value, solution.bound, solution.status)
