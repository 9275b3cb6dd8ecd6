"""Running the public models in a solver: the data are scaled before, and the answer is checked after."""

import math
from collections.abc import Iterator

import cvxpy as cp
import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.clock import TimeUp
from ...core.compile.link import link_function
from ...core.errors import SolverError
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
from ..backends.checks import TOLERANCE
from ..models import budgeted_ip, escb_socp
from ..sets.base import ActionSet
from ..sets.modelled import integer_model, reordered, tie_order, write_items
from ..sets.operations import FRONTIER_EXAMPLE, Frontier
from .formulas import limited_index

Step = tuple[Ints | None, float, str]
"""One solve's items if it has a point, its bound on the index, and its status."""

_REAL_STEP = 1e-6
"""Real budgets rise by this share of the largest amount. A solver could not see a smaller step."""

_CLOSED = 1e-9
"""Cuts stop at this gap, in units of the largest mean or deviation."""

_GRID = 2.0**-30
"""CP-SAT has no continuous variables, so there the bonus is a multiple of this."""

_CONE_COST = 1e4
"""The cone program's objective is scaled to this size, so that near-ties exceed the solver's tolerances."""

_LADDER = 2.0 ** np.arange(-5, 3.1, 0.5)
"""The multipliers of the cone program's tangents under a range, in units of the largest deviation."""

_FINEST_DETAIL = 1e-3
"""A solver's proof counts only if items typically differ by this share of the largest mean or deviation."""


def _is_resolved(means: Floats, variances: Floats) -> bool:
    """Return whether a solver can tell the actions apart: not under a large offset, or beside an outlier."""
    sizes = np.append(np.abs(means - np.median(means)), np.sqrt(variances))
    return not sizes.any() or bool(np.median(sizes[sizes > 0]) >= _FINEST_DETAIL)


class _Modelled(ActionSet):
    """A set that is only a model, which is then built once, and whose items can be shuffled."""

    def __init__(self, model: LinearModel, n_items: int) -> None:
        self._model, self.n_items = model, n_items

    def model(self) -> LinearModel:
        return self._model


def _cone_step(actions: ActionSet, means: Floats, variances: Floats, high: float, solver: str) -> Step:
    """Solve `escb_socp`, in units of the largest deviation."""
    unit = math.sqrt(variances.max()) or 1.0
    problem = escb_socp(actions, means / unit, variances / unit / unit, (None, high / unit))
    x, bonus = problem.var_dict["x"], problem.var_dict["bonus"]
    # Tangents change no answer. They make up for the weak relaxation of the range's constraints.
    roots = _LADDER if high < math.inf else ()
    cuts = [bonus <= root / 2 + _tangent(variances, high - means, root * unit) / unit @ x for root in roots]
    solution = solve_conic(
        cp.Problem(_CONE_COST * unit * problem.objective, problem.constraints + cuts), solver
    )
    items = np.flatnonzero(x.value > 0.5) if solution.found else None
    return items, solution.bound / _CONE_COST, solution.status


def _tangent(variances: Floats, rooms: Floats, root: float) -> Floats:
    """Return c such that the bonus is at most root/2 + c·x, with equality where x has this multiplier."""
    # An item adds at most its own deviation, which keeps the cut finite as the root falls to 0.
    most: Floats = np.minimum(np.sqrt(variances), rooms)
    if not root:
        return most
    rises = np.minimum(variances / root, rooms)
    slopes: Floats = rises - rises**2 * root / (2 * np.where(variances > 0, variances, 1.0))
    return np.minimum(slopes, most)


def _tangent_steps(
    model: LinearModel, means: Floats, variances: Floats, high: float, root: float, solver: str
) -> Iterator[Step]:
    """Maximise θ·x + u under tangents to u ≤ the bonus, adding the one at each answer until one repeats."""
    whole, builder, most = not takes_fractions(solver), ModelBuilder(model), math.sqrt(variances.sum())
    unit, others = _GRID if whole else 1.0, np.zeros(len(model.lower) - len(means))
    # CP-SAT would climb one wide column a unit at a time, so there the bonus is written in binary digits.
    digits = 2.0 ** np.arange(math.ceil(most / unit).bit_length() if whole else 1)
    builder.add_columns(len(digits), upper=1 if whole else most, integer=whole)
    session = open_model(builder.build(), solver)
    roots: list[float] = []
    while not any(math.isclose(root, each, rel_tol=_CLOSED) for each in roots):
        roots.append(root)
        cut = np.append(_tangent(variances, high - means, root), root / 2) / unit
        cut = np.ceil(cut) if whole else cut
        session.add_rows(np.concatenate([-cut[:-1], others, digits]), upper=cut[-1])
        solution = session.maximize(np.concatenate([means, others, unit * digits]))
        items = None if solution.x is None else np.flatnonzero(solution.x[: len(means)])
        yield items, solution.bound, solution.status
        if items is None:
            return
        root = limited_index(means, variances, high).evaluate(items)[1]


class EscbModel:
    """Maximises ESCB's index over a set's integer model, where no mean can be above ``high``.

    A solver with integer cones (``cvxpy:scip``, which ``"auto"`` means) gets `escb_socp`. Any other
    gets tangent cuts, which also finish a cone solve whose tolerances leave a gap.
    """

    def __init__(self, actions: ActionSet, solver: str = "auto", high: float = math.inf) -> None:
        self._actions, self._model, self._high = actions, integer_model(actions), high
        self._has_cones = has_cones(solver, integer=True)
        self._solver = check_solver(solver) if self._has_cones else open_model(self._model, solver).solver
        self._some_action = actions.heaviest(np.zeros(actions.n_items))

    def solve(self, means: Floats, variances: Floats, tie_factors: Floats | None = None) -> Answer:
        """Return the best action found, with an upper bound on every action's index.

        The status is "optimal" if the two meet within the solver's tolerances, and otherwise "time-limit"
        or "inexact". ``tie_factors`` is a search's random factors, which then decide between equal items.
        """
        actions, size = self._actions, self._actions.size
        order = tie_order(
            means if tie_factors is None else (np.abs(means) + np.sqrt(variances)) * tie_factors, len(means)
        )
        order = np.arange(len(means)) if order is None else order
        unit = max(float(np.abs(means).max()), math.sqrt(variances.max())) or 1.0
        means, variances, high = means / unit, variances / unit / unit, self._high / unit

        def index(items: Ints) -> float:
            return limited_index(means, variances, high).evaluate(items)[0]

        best, status = self._some_action, "inexact"
        upper = np.sort(means.clip(min=0))[::-1][:size].sum() + math.sqrt(
            np.sort(variances)[::-1][:size].sum()
        )
        for items, bound, status in self._steps(means[order], variances[order], high, order):
            if items is not None and order[items] in actions:
                best = max(np.sort(order[items]), best, key=index)
            # There is an action, so a claim to the contrary proves nothing.
            upper = upper if bound < index(best) - TOLERANCE else min(upper, bound)
            if status == "time-limit" or upper - index(best) <= _CLOSED:
                break
        if not _is_resolved(means, variances):
            upper = max(upper, index(best)) + TOLERANCE * (1 + size)
        if upper - index(best) <= TOLERANCE:
            status = "optimal"
        elif status != "time-limit":
            status = "inexact"
        return Answer(best.copy(), index(best) * unit, float(max(upper, index(best)) * unit), status)

    def _steps(self, means: Floats, variances: Floats, high: float, order: Ints) -> Iterator[Step]:
        model = reordered(self._model, np.append(order, np.arange(len(order), len(self._model.lower))))
        root = math.sqrt(variances.mean() * self._actions.size)
        if self._has_cones:
            items, bound, _ = step = _cone_step(
                _Modelled(model, len(means)), means, variances, high, self._solver
            )
            yield step
            if items is not None:
                value, root = limited_index(means, variances, high).evaluate(items)
                if bound - value <= TOLERANCE:
                    return
        yield from _tangent_steps(model, means, variances, high, root, self._solver)


def _tightened(amounts: Floats, budget: float) -> Floats:
    """Return an equivalent row, in which an amount that alone breaks the budget cannot drown the others."""
    spare = amounts.clip(min=0).sum() - budget
    return amounts.clip(min=-2 * spare) if spare > 0 else amounts


def solve_budgeted(
    actions: ActionSet,
    weights: Floats,
    amounts: Floats,
    budget: float,
    solver: str,
    floor: tuple[Floats, float] | None = None,
) -> Answer | None:
    """Solve `budgeted_ip`, perhaps with a floor under one more sum. Return None if no action is feasible."""
    problem = budgeted_ip(actions, weights, _tightened(amounts, budget), budget)
    x = problem.var_dict["x"]
    if floor is not None:
        problem = cp.Problem(problem.objective, [*problem.constraints, _tightened(*floor) @ x >= floor[1]])
    solution = solve_linear(problem, solver)
    if solution.status == "infeasible":
        return None
    if solution.status == "time-limit" and not solution.found:
        raise TimeUp
    if solution.status not in ("optimal", "time-limit"):
        raise SolverError(f"Solver {solver!r} proved no optimum: its status is {solution.status!r}.")
    return Answer(actions.ordered(np.flatnonzero(x.value)), solution.value, solution.bound, solution.status)


class _ModelFrontier:
    def __init__(self, actions: ActionSet, solver: str) -> None:
        self._actions = _Modelled(integer_model(actions), actions.n_items)
        self._solver = open_model(self._actions.model(), solver).solver
        self._unread: dict[tuple[bytes, bytes, float, float], list[Ints]] = {}

    def frontier(self, first: Floats, second: Floats, slope: float, floor: float, out: Ints) -> int:
        key = first.tobytes(), second.tobytes(), slope, floor
        found = self._unread.get(key) or self._sweep(first, second, slope, floor)
        self._unread = {key: found} if len(found) > len(out) else {}
        for row, items in zip(out, found):
            row[0] = write_items(items, row[1:])
        return len(found)

    def _sweep(self, first: Floats, second: Floats, slope: float, floor: float) -> list[Ints]:
        combined = first + slope * second
        rounding = TIE * (abs(floor) + 2 * (first.clip(min=0).sum() + slope * np.abs(second).sum()))
        line = combined, floor - rounding

        def best(weights: Floats, amounts: Floats, budget: float) -> Ints | None:
            answer = solve_budgeted(
                self._actions, weights, amounts, budget, self._solver, line if floor > -math.inf else None
            )
            if answer is not None and answer.status == "time-limit":
                raise TimeUp
            return None if answer is None else answer.items

        step = 1.0 if (first == np.rint(first)).all() else _REAL_STEP * np.abs(first).max()
        found: list[Ints] = []
        budget = first.clip(max=0).sum()
        while (items := best(second, first, budget)) is not None:
            reached = second[items].sum() + TIE * np.abs(second[items]).sum()
            if found and reached >= second[found[-1]].sum():
                # Many actions may tie in the second sum: go straight to the last of them.
                found.pop()
                last = best(first, second, second[items].sum())
                items = items if last is None else last
            found.append(items)
            budget = max(budget, first[items].sum()) + max(step, 4 * TIE * np.abs(first[items]).sum())
        return found


def model_frontier(actions: ActionSet, solver: str = "auto") -> Frontier:
    """Return the budgeted oracle that solves `budgeted_ip`, about once for each action listed.

    It maximises ``second·x`` subject to ``first·x >= b``, and steps b past each answer. That is exact when
    ``first`` holds whole numbers. Otherwise, sums within 1e-6 of its largest weight count as equal.
    """
    return Frontier(link_function(_ModelFrontier(actions, solver).frontier, FRONTIER_EXAMPLE))
