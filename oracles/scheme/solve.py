"""The entry of the nonlinear scheme, and its choice between dynamic programs and the integer model."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core import clock
from ...core.arrays import TIE, number
from ...core.errors import InputError
from ..answer import Answer
from ..backends import check_solver, is_back_end
from ..sets.base import ActionSet, as_action_set
from ..sets.listed import Listed
from ..sets.modelled import integer_model
from ..sets.operations import Frontier
from .levels import climb
from .table import MOST_CELLS, Table
from .terms import Incumbent, Term

_DEFAULT_LEVELS = 100
_FIRST_ROWS = 256
_MOST_ENUMERATED = 100_000


def nonlinear(
    actions: ActionSet,
    linear: ArrayLike,
    terms: Iterable[Sequence[Any]],
    *,
    epsilon: float | None = None,
    solver: str = "auto",
    time_limit: float | None = None,
) -> Answer:
    r"""Maximise :math:`a_0 \cdot x + \sum_{j \le k} f_j(a_j \cdot x)` over an action set, to within kε.

    Each range of an :math:`f_j` is cut into steps of ε. For a tuple of levels φ, the budgeted problem
    maximises :math:`a_0 \cdot x` subject to :math:`f_j(a_j \cdot x) \ge φ_j`. The best of these answers is
    within kε of the optimum. A dynamic program solves every budget at once, and its answer is exact.

    Parameters
    ----------
    actions : ActionSet
        The set to search.
    linear : array_like, shape (n_items,)
        The weights :math:`a_0`.
    terms : list of (weights, function) or (weights, function, inverse)
        Each function takes one float, and is finite and rises or falls over the range of its sum. It need
        not be convex, concave or continuous. Without an inverse, it is inverted by bisection.
    epsilon : float, optional
        The step. The default is a hundredth of the widest range of a function.
    solver : str, default "auto"
        "native" uses a dynamic program, or refuses. A back end's name uses the set's integer model.
        "auto" takes the first that applies.
    time_limit : float, optional
        Seconds, counted once the linear oracle has given the ranges.

    Returns
    -------
    Answer
        Its status is "optimal", or "approximate" if ``upper - value <= k * epsilon``. After "time-limit",
        "interrupted" or "inexact", the interval still holds the optimum.

    Examples
    --------
    >>> from polyarm.oracles.sets.msets import MSets
    >>> nonlinear(MSets(3, 2), [2, 1, 0], [([0, 0, 9], math.sqrt)])
    <Answer [0, 2], value 5, at most 5, optimal>
    """
    solver = check_solver(solver)
    actions = as_action_set(actions)
    if not isinstance(terms, Iterable):
        raise InputError("terms must be a list of pairs (weights, function).")
    weights = actions.vector(linear, "linear weights")
    step = None if epsilon is None else number(epsilon, "epsilon", above=0)
    incumbent = Incumbent(
        actions, weights, [Term(actions, term, position) for position, term in enumerate(terms)]
    )
    step = step or max((term.most - term.least for term in incumbent.terms), default=0.0) / _DEFAULT_LEVELS
    rounding = TIE * (
        np.abs(weights).sum() + sum(abs(each.least) + abs(each.most) for each in incumbent.terms)
    )
    status = "inexact"
    try:
        with clock.time_limit(time_limit):
            if incumbent.upper - incumbent.value > rounding:
                _solve(actions, incumbent, step, solver)
    except clock.TimeUp:
        status = "time-limit"
    except KeyboardInterrupt:
        status = "interrupted"
    gap = incumbent.upper - incumbent.value
    if gap <= rounding:
        return Answer(incumbent.items, incumbent.value, incumbent.value)
    if status == "inexact" and gap <= len(incumbent.terms) * step + rounding:
        status = "approximate"
    return Answer(incumbent.items, incumbent.value, incumbent.upper, status)


def _solve(actions: ActionSet, incumbent: Incumbent, epsilon: float, solver: str) -> None:
    if not is_back_end(solver):
        obstacle = _solve_natively(actions, incumbent)
        if obstacle is None:
            incumbent.upper = incumbent.value
            return
        if solver == "native":
            raise InputError(f"{obstacle} Name a solver, such as 'highspy:highs', to use the integer model.")
    climb(integer_model(actions), incumbent, epsilon, solver)


def _solve_natively(actions: ActionSet, incumbent: Incumbent) -> str | None:
    """Offer the search an optimal action, or return the reason why no dedicated method can."""
    diagram = getattr(actions, "diagram", None)
    obstacle = f"{actions!r} has no dynamic program for these terms."
    if len(incumbent.terms) == 1 and actions.frontier is not None:
        return _sweep(actions.frontier, actions.size, incumbent)
    if diagram is not None and all(term.whole for term in incumbent.terms):
        table = Table(diagram, incumbent)
        if table.n_cells <= MOST_CELLS:
            table.solve()
            return None
        obstacle = (
            f"The table would have {table.n_cells:.3g} cells and take {8e-9 * table.n_cells:.3g} GB, "
            f"but the limit is {MOST_CELLS:,} cells."
        )
    if isinstance(actions, Listed) or actions.model() is None:
        remaining = iter(actions)
        for items in islice(remaining, None if isinstance(actions, Listed) else _MOST_ENUMERATED):
            clock.check()
            incumbent.offer(items)
        if next(remaining, None) is None:
            return None
    return obstacle


def _sweep(frontier: Frontier, size: int, incumbent: Incumbent) -> str | None:
    """With one rising term, an optimal action is undominated: AESCB's budgeted oracle lists those."""
    rows, found = 0, _FIRST_ROWS
    while found > rows:
        rows = found
        if rows * (size + 1) > MOST_CELLS:
            return f"The table of {rows:,} undominated actions would take {8e-9 * rows * (size + 1):.3g} GB."
        out = np.empty((rows, size + 1), np.int64)
        try:
            found = frontier.frontier(incumbent.terms[0].weights, incumbent.linear, 1.0, -math.inf, out)
        except InputError:
            return "The table of undominated partial actions does not fit in memory."
    for row in out[:found]:
        clock.check()
        incumbent.offer(row[1 : 1 + row[0]])
    return None
