"""The oracles of any action set that has an integer model, run in a solver."""

import math
import zlib
from dataclasses import replace

import numpy as np

from ...core.arrays import TIE, Floats, Ints, Signs
from ...core.clock import TimeUp
from ...core.compile.link import link_function
from ...core.errors import InputError, SolverError
from ..backends import LinearModel, ModelBuilder, Session, open_model
from .base import ActionSet
from .operations import ARGMAX_EXAMPLE, FRONTIER_EXAMPLE, IN, NO_ACTION, OUT, Frontier, Oracle

_REAL_STEP = 1e-6
"""Real budgets rise by this share of the largest weight. A solver could not see a smaller step."""


def integer_model(actions: ActionSet) -> LinearModel:
    """Return a set's model with its items marked as binary, or raise an `InputError` if it has none."""
    given, name, items = actions.model(), type(actions).__name__, slice(actions.n_items)
    if given is None:
        raise InputError(f"{name} has no integer model, so no solver can take it. Define its model().")
    if not isinstance(given, LinearModel) or len(given.lower) < actions.n_items:
        raise InputError(f"{name}.model must return a LinearModel with a column for each item.")
    model = ModelBuilder(given).build()
    model.integer[items] = True
    model.lower[items], model.upper[items] = model.lower[items].clip(min=0), model.upper[items].clip(max=1)
    return model


def tie_order(weights: Floats, n_columns: int) -> Ints | None:
    """Return a random order of the columns if ``weights`` hold ties that were broken by a jitter.

    The jitter is too small for a solver, which would give every tie to the same items. The order is drawn
    from the jitter's digits, and so from the run's own generator.
    """
    steps = np.diff(np.sort(np.append(weights, 0.0)))
    if not ((steps > 0) & (steps <= 2 * TIE * np.abs(weights).max())).any():
        return None
    return np.random.default_rng(zlib.crc32(weights.tobytes())).permutation(n_columns)


def reordered(model: LinearModel, order: Ints) -> LinearModel:
    """Return the model whose column j is this one's column ``order[j]``."""
    lower, upper, integer = model.lower[order], model.upper[order], model.integer[order]
    return replace(model, matrix=model.matrix[:, order], lower=lower, upper=upper, integer=integer)


def best_point(session: Session, costs: Floats) -> Floats | None:
    """Return a proved maximiser, or None if there is no point. Missing costs are 0."""
    solution = session.maximize(np.pad(costs, (0, session.shape[1] - len(costs))))
    if solution.status == "time-limit":
        raise TimeUp
    if solution.status not in ("optimal", "infeasible"):
        raise SolverError(f"Solver {session.solver!r} proved no optimum: its status is {solution.status!r}.")
    return solution.x


def with_sums(model: LinearModel, weights: Floats, solver: str) -> Session:
    """Open a model with one more row for each row of ``weights``, for `best_within` to limit."""
    builder = ModelBuilder(model)
    builder.add_rows(weights)
    return open_model(builder.build(), solver)


def best_within(session: Session, model: LinearModel, weights: Floats, budgets: list[float]) -> Ints | None:
    """Return the items of a heaviest action whose sums, in a session from `with_sums`, reach the budgets."""
    upper = np.append(model.row_upper, np.full(len(budgets), math.inf))
    session.set_row_bounds(np.append(model.row_lower, budgets), upper)
    x = best_point(session, weights)
    return None if x is None else np.flatnonzero(x[: len(weights)])


class ModelOracle:
    """The linear oracle as an integer program."""

    def __init__(self, actions: ActionSet, solver: str) -> None:
        self._model = integer_model(actions)
        self._session = open_model(self._model, solver)

    def best(self, weights: Floats, fixed: Signs) -> Ints | None:
        """See `ActionSet.best`."""
        model, spare = self._model, (0, len(self._model.lower) - len(weights))
        forced = np.pad(fixed, spare)
        lower, upper = np.where(forced == IN, 1.0, model.lower), np.where(forced == OUT, 0.0, model.upper)
        order = tie_order(weights, len(lower))
        if order is None:
            self._session.set_bounds(lower, upper)
            x = best_point(self._session, weights)
            return None if x is None else np.flatnonzero(x[: len(weights)])
        session = open_model(reordered(replace(model, lower=lower, upper=upper), order), self._session.solver)
        x = best_point(session, np.pad(weights, spare)[order])
        return None if x is None else np.flatnonzero(x[np.argsort(order)[: len(weights)]])

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle.argmax`."""
        items = self.best(weights, fixed)
        return NO_ACTION if items is None else _write(items, out)


class _ModelFrontier:
    def __init__(self, actions: ActionSet, solver: str) -> None:
        self._model = integer_model(actions)
        self._solver = open_model(self._model, solver).solver
        self._unread: dict[tuple[bytes, bytes, float, float], list[Ints]] = {}

    def frontier(self, first: Floats, second: Floats, slope: float, floor: float, out: Ints) -> int:
        key = first.tobytes(), second.tobytes(), slope, floor
        found = self._unread.get(key) or self._sweep(first, second, slope, floor)
        self._unread = {key: found} if len(found) > len(out) else {}
        for row, items in zip(out, found):
            row[0] = _write(items, row[1:])
        return len(found)

    def _sweep(self, first: Floats, second: Floats, slope: float, floor: float) -> list[Ints]:
        model = self._model
        session = with_sums(model, np.array([first, second, first + slope * second]), self._solver)
        step = 1.0 if (first == np.rint(first)).all() else _REAL_STEP * np.abs(first).max()
        floor -= TIE * (np.abs(first).sum() + slope * np.abs(second).sum())
        found: list[Ints] = []
        budget = -math.inf
        while (items := best_within(session, model, second, [budget, -math.inf, floor])) is not None:
            reached = second[items].sum() + TIE * np.abs(second[items]).sum()
            if found and reached >= second[found[-1]].sum():
                # Many actions may tie in the second sum: go straight to the last of them.
                found.pop()
                last = best_within(session, model, first, [budget, second[items].sum(), floor])
                items = items if last is None else last
            found.append(items)
            budget = first[items].sum() + step
        return found


def _write(items: Ints, out: Ints) -> int:
    if len(items) > len(out):
        raise InputError(f"The set's model allows {len(items)} items, but its size is {len(out)}.")
    out[: len(items)] = items
    return len(items)


def model_oracle(actions: ActionSet, solver: str = "auto") -> Oracle:
    """Return the linear oracle that solves ``actions.model()``. At a time limit it raises `TimeUp`."""
    link = link_function(ModelOracle(actions, solver).argmax, ARGMAX_EXAMPLE)
    return Oracle(link, actions.n_items, actions.size)


def model_frontier(actions: ActionSet, solver: str = "auto") -> Frontier:
    """Return the budgeted oracle that solves ``actions.model()``, about once for each action listed.

    It maximises ``second·x`` subject to ``first·x >= b``, and steps b past each answer. That is exact when
    ``first`` holds whole numbers. Otherwise, sums within 1e-6 of its largest weight count as equal.
    """
    return Frontier(link_function(_ModelFrontier(actions, solver).frontier, FRONTIER_EXAMPLE))
