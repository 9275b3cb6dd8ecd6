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
from .operations import ARGMAX_EXAMPLE, IN, NO_ACTION, OUT, Oracle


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


class CutShort(TimeUp):
    """The linear oracle ran out of time. ``items`` is the best action that it had found, or None."""

    def __init__(self, items: Ints | None) -> None:
        self.items = items


def best_point(session: Session, costs: Floats) -> Floats | None:
    """Return a proved maximiser, or None if there is none. Missing costs are 0. `TimeUp` holds any point."""
    solution = session.maximize(np.pad(costs, (0, session.shape[1] - len(costs))))
    if solution.status == "time-limit":
        raise TimeUp(solution.x)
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
            session, order = self._session, np.arange(len(lower))
            session.set_bounds(lower, upper)
        else:
            limited = replace(model, lower=lower, upper=upper)
            session = open_model(reordered(limited, order), self._session.solver)

        def items(x: Floats | None = None) -> Ints | None:
            return None if x is None else np.flatnonzero(x[np.argsort(order)[: len(weights)]])

        try:
            return items(best_point(session, np.pad(weights, spare)[order]))
        except TimeUp as stop:
            raise CutShort(items(*stop.args)) from None

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle.argmax`."""
        items = self.best(weights, fixed)
        return NO_ACTION if items is None else write_items(items, out)


def write_items(items: Ints, out: Ints) -> int:
    """Copy a solver's action to the start of ``out``, and return its length."""
    if len(items) > len(out):
        raise InputError(f"The set's model allows {len(items)} items, but its size is {len(out)}.")
    out[: len(items)] = items
    return len(items)


def model_oracle(actions: ActionSet, solver: str = "auto") -> Oracle:
    """Return the linear oracle that solves ``actions.model()``. At a time limit it raises `TimeUp`."""
    link = link_function(ModelOracle(actions, solver).argmax, ARGMAX_EXAMPLE)
    return Oracle(link, actions.n_items, actions.size)
