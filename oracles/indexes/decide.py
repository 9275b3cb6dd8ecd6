"""The decisions of ESCB, ESCB-KL and AESCB as functions of any statistics, and the budgeted oracle."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core import clock
from ...core.arrays import LARGEST, TIE, Floats, flag, number, require
from ...core.errors import InputError, SolverError, unknown
from ...core.jit import jit
from ...core.ranges import range_ends
from ..answer import Answer
from ..backends import check_solver, is_back_end
from ..sets.base import ActionSet, as_action_set
from .deciders import METHODS, Decider, aescb_decider, budget_decider, divergence_decider, escb_decider


def _kept(actions: ActionSet, make: Callable[..., Decider], *options: Any) -> Decider:
    if not isinstance(actions, ActionSet):
        raise InputError(f"Expected an action set, such as env.actions, not {actions!r}.")
    if (key := (make, *map(str, options))) not in actions.prepared:
        actions.prepared[key] = make(actions, *options)
    return actions.prepared[key]  # type: ignore[no-any-return]


@jit
def _within(values: Floats, low: float, high: float) -> bool:
    for value in values:
        if not low <= value <= high:
            return False
    return True


def _checked(
    actions: ActionSet, values: Any, name: str, low: float = -LARGEST, high: float = LARGEST
) -> Floats:
    ready = type(values) is np.ndarray and values.dtype == np.float64 and values.shape == (actions.n_items,)
    if ready and values.flags.carray and _within(values, low, high):
        return values  # type: ignore[no-any-return]
    array = actions.vector(values, name)
    require((low <= array) & (array <= high), array, name, f"lie in [{low:g}, {high:g}]")
    return array


def _solve(decider: Decider, means: Floats, spreads: Floats, parameter: float, limit: float | None) -> Answer:
    if limit is None:
        return decider.solve(means, spreads, parameter)
    try:
        with clock.time_limit(limit):
            return decider.solve(means, spreads, parameter)
    except clock.TimeUp:
        raise _too_late(limit) from None


def _too_late(limit: float) -> SolverError:
    return SolverError(f"The time limit of {limit:g} s passed before any action was found.")


def escb(
    actions: ActionSet,
    means: ArrayLike,
    variances: ArrayLike,
    solver: str = "auto",
    *,
    mean_range: tuple[float | None, float | None] | None = None,
    time_limit: float | None = None,
) -> Answer:
    """Return an action that maximises means·x + √(variances·x), with a proved upper bound.

    Parameters
    ----------
    actions : ActionSet
    means, variances : array_like, shape (n_items,)
        For costs, negate the means.
    solver : str
        "native" is the dedicated search, and "auto" hands over from it to the model if it runs long
        on a set that is no matroid.
        A back end with cones solves the mixed-integer SOCP, and any other adds tangent cuts. Where
        its tolerances are too coarse, as under a large common offset, the search finishes the solve.
    mean_range : (float or None, float or None), optional
        An interval that holds every mean. The means are clipped to it, and the index is then the greatest
        q·x with q in the range and Σ_i x_i (q_i − means_i)² / variances_i ≤ 1. For costs, negate it too.
    time_limit : float, optional
        Seconds after which the best action so far is returned, with the status "time-limit".

    Examples
    --------
    >>> import polyarm as pa
    >>> pa.oracles.escb(pa.MSets(3, 2), [0.5, 0.4, 0.1], [0.0, 0.0, 0.25])
    <Answer [0, 2], value 1.1, at most 1.1, optimal>
    """
    low, high = range_ends(mean_range)
    if high == np.inf:
        decider = _kept(actions, escb_decider, solver)
    else:
        decider = _kept(actions, divergence_decider, "gaussian", high, False, solver)
    means = _checked(actions, means, "means")
    means = means if mean_range is None else means.clip(low, high)
    return _solve(decider, means, _checked(actions, variances, "variances", 0.0), 0.5, time_limit)


def aescb(
    actions: ActionSet,
    means: ArrayLike,
    variances: ArrayLike,
    delta: float = 0.1,
    solver: str = "auto",
    *,
    method: str = "auto",
    time_limit: float | None = None,
) -> Answer:
    """Return AESCB's action x, its index, and an upper bound on the index of every action.

    The bound is at most δ + means·x + √(variances·x) / ε. Here ε is 1 on sets with an exact budgeted
    oracle and wherever a solver is named, and ½ on the others, such as trees and matchings.

    Parameters
    ----------
    actions : ActionSet
    means, variances : array_like, shape (n_items,)
    delta : float
        The precision, in the units of the means.
    solver : str
        A back end for the budgeted integer model, in place of the set's own oracle.
    method : {"auto", "published"}
        As in `polyarm.AESCB`.
    time_limit : float, optional
        Seconds after which the best action so far is returned, with the status "time-limit".
    """
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    decider = _kept(actions, aescb_decider, solver, method)
    if not (type(delta) is float and 1 / LARGEST <= delta <= LARGEST):
        delta = number(delta, "delta", least=1 / LARGEST, most=LARGEST)
    return _solve(
        decider,
        _checked(actions, means, "means"),
        _checked(actions, variances, "variances", 0.0),
        delta,
        time_limit,
    )


def escb_kl(
    actions: ActionSet,
    means: ArrayLike,
    counts: ArrayLike,
    level: float,
    *,
    minimize: bool = False,
    time_limit: float | None = None,
) -> Answer:
    """Return an action x that maximises max{q·x : Σ_i x_i counts_i kl(means_i, q_i) ≤ level}.

    Means lie in [0, 1]. With ``minimize`` they are costs, q·x is minimised, and the answer's value and
    bound are those of the negated costs.
    """
    minimize = flag(minimize, "minimize")
    decider = _kept(actions, divergence_decider, "bernoulli", 0.0 if minimize else 1.0, minimize)
    rates = _checked(actions, means, "means", 0.0, 1.0)
    with np.errstate(divide="ignore"):
        spreads = 1 / np.abs(_checked(actions, counts, "counts", 0.0))
    return _solve(
        decider, -rates if minimize else rates, spreads, number(level, "level", above=0), time_limit
    )


def budgeted(
    actions: ActionSet,
    weights: ArrayLike,
    amounts: ArrayLike,
    at_least: float,
    solver: str = "auto",
    *,
    epsilon: float = 1.0,
    time_limit: float | None = None,
) -> Answer | None:
    """Return an action that maximises weights·x subject to amounts·x ≥ ``at_least``, or None if none can.

    Parameters
    ----------
    actions : ActionSet
    weights, amounts : array_like, shape (n_items,)
        Real numbers of either sign.
    at_least : float
        The budget.
    solver : str
        A back end for `polyarm.models.budgeted_ip`, in place of the dedicated algorithm.
    epsilon : float
        The answer's ``value`` is at least this share of its ``upper``. Below 1, no weight may be negative.
        At ½, the time is polynomial on trees and other matroids. A set with a dynamic program is always
        solved exactly.
    time_limit : float, optional
        Seconds after which the best action so far is returned, with the status "time-limit".

    Examples
    --------
    >>> import polyarm as pa
    >>> pa.oracles.budgeted(pa.MSets(4, 2), [4, 3, 2, 1], [0, 1, 2, 3], at_least=3)
    <Answer [1, 2], value 5, at most 5, optimal>
    """
    actions, epsilon = as_action_set(actions), number(epsilon, "epsilon", above=0, most=1)
    weights = _checked(actions, weights, "weights", -LARGEST if epsilon == 1 else 0.0)
    amounts, budget = _checked(actions, amounts, "amounts"), number(at_least, "at_least")
    try:
        with clock.time_limit(time_limit):
            if is_back_end(check_solver(solver)):
                from .model import solve_budgeted

                return solve_budgeted(actions, weights, amounts, budget, solver)
            return _if_feasible(_kept(actions, budget_decider, epsilon), weights, amounts, budget)
    except clock.TimeUp:
        if time_limit is None:  # The limit is a caller's.
            raise
        raise _too_late(time_limit) from None


def _if_feasible(decider: Decider, weights: Floats, amounts: Floats, budget: float) -> Answer | None:
    answer = decider.solve(weights, amounts, budget)
    held = amounts[answer.items]
    if held.sum() >= budget - 2 * TIE * np.abs(held).sum():
        return Answer(answer.items, float(weights[answer.items].sum()), answer.upper, answer.status)
    if answer.status == "time-limit":
        raise clock.TimeUp
    return None
