"""One calling convention for the decisions of ESCB, ESCB-KL and AESCB, however they are computed.

A decider has the method ``decide(means, spreads, parameter)``, which leaves its answer in a `Workspace`.
The parameter is ESCB-KL's level or AESCB's δ, and ESCB ignores it.
The policies reach it through a link, and the public functions through `bind`.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import UNLIMITED, Floats, Ints
from ...core.clock import TimeUp
from ...core.compile.link import NO_LINK, Link, bind, link_function, link_method
from ...core.errors import InputError
from ...core.jit import compiled
from ..answer import Answer
from ..backends import check_solver, is_back_end
from ..sets.base import ActionSet
from ..sets.msets import MSets
from ..sets.operations import Frontier
from .aescb import Rounded, rounded, solve_exactly, solve_within_half
from .budgeted import BudgetIndex, guess_heaviest
from .counts import Classes, classes
from .formulas import KLIndex, RootIndex
from .frontier import search_labels
from .lagrangian import BEST, MULTIPLIER, UPPER, VALUE, Workspace, offer, workspace
from .search import search
from .trail import Trail, trail
from .uniform import Remaining, remaining, search_m_set

_EXAMPLE = (np.empty(0), np.empty(0), 0.0)

# About as long as a solver takes on the model, to which ``solver="auto"`` then hands over. It never
# does on a matroid, where the search runs long only on subset sums, on which solvers take minutes.
_PATIENCE = 100_000


@compiled
class _LabelSearch(NamedTuple):
    work: Workspace
    kind: Any
    """An index on no items."""
    frontier: Frontier

    def decide(self, means: Floats, spreads: Floats, level: float) -> int:
        search_labels(self.work, self.frontier, self.kind.on(means, spreads, level))
        return 0


@compiled
class _Guessing(NamedTuple):
    work: Workspace
    kind: BudgetIndex
    path: Trail
    epsilon: float

    def decide(self, weights: Floats, amounts: Floats, budget: float) -> int:
        guess_heaviest(self.work, self.path, self.kind.on(weights, amounts, budget), self.epsilon)
        return 0


@compiled
class _ItemSearch(NamedTuple):
    work: Workspace
    kind: Any
    path: Trail
    classes: Classes
    patience: int
    model: Link

    def decide(self, means: Floats, spreads: Floats, level: float) -> int:
        if not search(self.work, self.path, self.classes, self.kind.on(means, spreads, level), self.patience):
            self.model.call((means, spreads, level))
        return 0


@compiled
class _MSetSearch(NamedTuple):
    work: Workspace
    kind: Any
    rest: Remaining
    general: Link

    def decide(self, means: Floats, spreads: Floats, level: float) -> int:
        if not search_m_set(self.work, self.rest, self.kind.on(means, spreads, level), level):
            self.general.call((means, spreads, level))
        return 0


@compiled
class _ExactBudgets(NamedTuple):
    work: Workspace
    problem: Rounded
    frontier: Frontier
    always: bool
    in_bands: bool

    def decide(self, means: Floats, variances: Floats, delta: float) -> int:
        solve_exactly(
            self.work,
            self.problem,
            self.frontier,
            RootIndex(means, variances),
            delta,
            self.always,
            self.in_bands,
        )
        return 0


@compiled
class _LagrangianBudgets(NamedTuple):
    work: Workspace
    problem: Rounded
    path: Trail
    most_guesses: int

    def decide(self, means: Floats, variances: Floats, delta: float) -> int:
        index = RootIndex(means, variances)
        solve_within_half(self.work, self.problem, self.path, index, delta, self.most_guesses)
        return 0


class Decider:
    """A way to decide on one action set. ``epsilon`` is the factor of AESCB's budgeted oracle."""

    def __init__(self, actions: ActionSet) -> None:
        self.actions = actions
        self.work = workspace(actions.oracle)
        self.sweep = self.work
        """Where the Lagrangian bound is worked out: AESCB does that apart, on rounded means."""
        self.state: Any = None
        self.epsilon = 1.0
        self.usual_status = "optimal"
        self.statuses: list[str] = []
        """What the model said of the latest decision, if it was asked."""

    @cached_property
    def link(self) -> Link:
        """``decide``, for compiled code."""
        return self.state if isinstance(self.state, Link) else link_method(self.state, "decide", _EXAMPLE)

    @cached_property
    def _decide(self) -> Callable[[tuple[Any, ...]], int]:
        return self.state.call if isinstance(self.state, Link) else bind(self.state, "decide", _EXAMPLE)

    def solve(self, means: Floats, spreads: Floats, parameter: float) -> Answer:
        """Decide on contiguous, checked arrays. Under `time_limit`, return the interval that was proved."""
        numbers, best = self.work.numbers, self.work.actions[BEST]
        numbers[VALUE], numbers[UPPER], numbers[MULTIPLIER] = -math.inf, math.inf, 0.0
        self.statuses.clear()
        try:
            self._decide((means, spreads, parameter))
            status = self.statuses[0] if self.statuses else self.usual_status
        except TimeUp:
            if self.sweep.numbers[VALUE] == -math.inf:
                raise
            if self.sweep is not self.work:
                offer(self.work, RootIndex(means, spreads), self.sweep.items(BEST))
                numbers[UPPER] = self.sweep.numbers[UPPER]
            status = "time-limit"
        value, upper = numbers[:2].tolist()
        if value == -math.inf:
            raise InputError(f"{self.actions!r} has no feasible action.")
        items = best[1 : 1 + best[0]].copy()
        items.sort()
        return Answer(self.actions.ordered(items), value, max(upper, value), status)


def _model_link(decider: Decider, solver: str, *, alone: bool) -> Link:
    actions, work, statuses = decider.actions, decider.work, decider.statuses
    models: list[Any] = []
    searches: list[Decider] = []

    def decide(means: Floats, spreads: Floats, _: float) -> None:
        from .model import EscbModel

        if not models:
            models.append(EscbModel(actions, solver))
        if alone:
            work.reset()

        def take(items: Ints, upper: float, status: str) -> None:
            offer(work, RootIndex(means, spreads), np.array(items, np.int64))
            work.numbers[UPPER] = min(work.numbers[UPPER], upper)
            statuses[:] = [status]

        take(*models[0].solve(means, spreads, work.stretch))
        if statuses == ["inexact"]:
            # What the solver's tolerances leave open, the search settles.
            if not searches:
                searches.append(escb_decider(actions, "native"))
            searches[0].work.stretch[:] = work.stretch
            answer = searches[0].solve(means, spreads, 0.0)
            take(answer.items, answer.upper, answer.status)
        if statuses == ["time-limit"]:
            raise TimeUp

    return link_function(decide, _EXAMPLE)


def _item_search(decider: Decider, kind: Any, patience: int = UNLIMITED, model: Link = NO_LINK) -> Any:
    actions, work = decider.actions, decider.work
    state = _ItemSearch(work, kind, trail(actions), classes(actions), patience, model)
    if isinstance(actions, MSets):
        # The general search is seldom needed here, and takes seconds to compile.
        general = cache(lambda: bind(state, "decide", _EXAMPLE))
        link = link_function(lambda *arguments: general()(arguments), _EXAMPLE)
        return _MSetSearch(work, kind, remaining(work), link)
    return state


def escb_decider(actions: ActionSet, solver: str = "auto") -> Decider:
    """Maximise `RootIndex`."""
    solver, decider, kind = check_solver(solver), Decider(actions), RootIndex(*_EXAMPLE[:2])
    if is_back_end(solver):
        decider.state = _model_link(decider, solver, alone=True)
    elif not isinstance(actions, MSets) and actions.frontier is not None:
        decider.state = _LabelSearch(decider.work, kind, actions.frontier)
    elif solver == "auto" and not actions.is_matroid and type(actions).model is not ActionSet.model:
        decider.state = _item_search(decider, kind, _PATIENCE, _model_link(decider, solver, alone=False))
    else:
        decider.state = _item_search(decider, kind)
    return decider


def kl_decider(actions: ActionSet, shift: float = 0.0) -> Decider:
    """Maximise `KLIndex`, whose level is the parameter. For costs, pass 1 - means and ``shift=-1``."""
    decider = Decider(actions)
    decider.state = _item_search(decider, KLIndex(*_EXAMPLE, shift))
    return decider


def aescb_decider(actions: ActionSet, solver: str = "auto") -> Decider:
    """Make AESCB's decision. A named solver runs the budgeted integer model in every one."""
    named = is_back_end(check_solver(solver))
    decider = Decider(actions)
    work, problem = decider.work, rounded(decider.work)
    decider.usual_status, decider.sweep = "approximate", problem.sweep
    if named:
        from ..sets.modelled import model_frontier

        decider.state = _ExactBudgets(work, problem, model_frontier(actions, solver), True, False)
    elif actions.frontier is not None:
        decider.state = _ExactBudgets(work, problem, actions.frontier, False, isinstance(actions, MSets))
    else:
        decider.state = _LagrangianBudgets(work, problem, trail(actions), 2 if actions.is_matroid else 4)
        decider.epsilon = 0.5
    return decider


def budget_decider(actions: ActionSet, epsilon: float = 1.0) -> Decider:
    """Maximise `BudgetIndex`, whose budget is the parameter, within a factor ``epsilon``."""
    decider, kind = Decider(actions), BudgetIndex(*_EXAMPLE, 0.0)
    if actions.frontier is not None:
        decider.state = _LabelSearch(decider.work, kind, actions.frontier)
    elif epsilon == 1:
        decider.state = _ItemSearch(decider.work, kind, trail(actions), classes(actions), UNLIMITED, NO_LINK)
    else:
        decider.state = _Guessing(decider.work, kind, trail(actions), epsilon)
        decider.epsilon, decider.usual_status = epsilon, "approximate"
    return decider
