"""One calling convention for the decisions of ESCB, ESCB-KL and AESCB, however they are computed.

A decider has the method ``decide(means, spreads, parameter)``, which leaves its answer in a `Workspace`.
The parameter is the level of a `DivergenceIndex`, AESCB's δ or the budget. `RootIndex` ignores it.
The policies reach it through a link, and the public functions through `bind`.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import UNLIMITED, Floats
from ...core.clock import TimeUp
from ...core.compile.link import NO_LINK, Link, bind, link_function, link_method
from ...core.errors import InputError
from ...core.families import FAMILIES, Family
from ...core.jit import compiled
from ..answer import Answer
from ..backends import check_solver, is_back_end
from ..sets.base import ActionSet
from ..sets.operations import Frontier
from .aescb import Rounded, rounded, solve_exactly, solve_within_half
from .budgeted import BudgetIndex, guess_heaviest
from .counts import Classes, classes
from .formulas import DivergenceIndex, RootIndex
from .frontier import search_labels
from .lagrangian import BEST, MULTIPLIER, UPPER, VALUE, Workspace, offer, workspace
from .search import search
from .trail import Trail, trail

METHODS = ("auto", "published")

_EXAMPLE = (np.empty(0), np.empty(0), 0.0)

# About as long as a solver takes on the model, to which ``solver="auto"`` then hands over. It never
# does on a matroid, where the search runs long only on subset sums, on which solvers take minutes.
_MOST_CALLS = 100_000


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
class _HeaviestGuessed(NamedTuple):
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
    most_calls: int
    model: Link

    def decide(self, means: Floats, spreads: Floats, level: float) -> int:
        if not search(
            self.work, self.path, self.classes, self.kind.on(means, spreads, level), self.most_calls
        ):
            self.model.call((means, spreads, level))
        return 0


@compiled
class _ExactBudgets(NamedTuple):
    work: Workspace
    problem: Rounded
    frontier: Frontier
    always: bool

    def decide(self, means: Floats, variances: Floats, delta: float) -> int:
        solve_exactly(self.work, self.problem, self.frontier, RootIndex(means, variances), delta, self.always)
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
        self.final_status = "optimal"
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
            status = self.statuses[0] if self.statuses else self.final_status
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


class _Deferred:
    """A compiled state that is compiled only if it is called, as that takes seconds."""

    def __init__(self, state: Any) -> None:
        self._state = state

    @cached_property
    def _decide(self) -> Callable[[tuple[Any, ...]], int]:
        return bind(self._state, "decide", _EXAMPLE)

    def decide(self, *arguments: Any) -> int:
        return self._decide(arguments)


class _PythonDecisions:
    """The decisions that Python makes: those of a solver's model, and AESCB's as published."""

    def __init__(self, decider: Decider, kind: Any, solver: str) -> None:
        self._actions, self._work, self._statuses = decider.actions, decider.work, decider.statuses
        self._kind, self._solver, self._epsilon = kind, solver, decider.epsilon
        self._high = getattr(kind, "high", math.inf)

    @cached_property
    def _model(self) -> Any:
        from .model import EscbModel

        return EscbModel(self._actions, self._solver, self._high)

    @cached_property
    def _native(self) -> Decider:
        return _index_decider(self._actions, self._kind, "native")

    def _take(self, index: Any, answer: Answer) -> None:
        offer(self._work, index, answer.items)
        self._work.numbers[UPPER] = min(self._work.numbers[UPPER], answer.upper)
        self._statuses[:] = [answer.status]

    def by_model(self, means: Floats, spreads: Floats, level: float) -> None:
        if is_back_end(self._solver):  # Otherwise a search has handed over, and its best action stays.
            self._work.reset()
        index, free = self._kind.on(means, spreads, level), np.isinf(spreads)
        variances = np.where(free, 0.0, spreads) * (2 * level if hasattr(index, "level") else 1.0)
        self._take(
            index, self._model.solve(np.where(free, self._high, means), variances, self._work.tie_factors)
        )
        if self._statuses == ["inexact"]:
            # What the solver's tolerances leave open, the search settles.
            self._native.work.tie_factors[:] = self._work.tie_factors
            self._take(index, self._native.solve(means, spreads, level))
        if self._statuses == ["time-limit"]:
            raise TimeUp

    def as_published(self, means: Floats, variances: Floats, delta: float) -> None:
        from .published import published_aescb

        self._work.reset()
        arguments = means, variances * self._work.tie_factors, delta, self._epsilon, self._solver
        self._take(RootIndex(means, variances), published_aescb(self._actions, *arguments))


def _item_search(decider: Decider, kind: Any, most_calls: int = UNLIMITED, model: Link = NO_LINK) -> Any:
    return _ItemSearch(
        decider.work, kind, trail(decider.actions), classes(decider.actions), most_calls, model
    )


def _index_decider(actions: ActionSet, kind: Any, solver: str) -> Decider:
    decider = Decider(actions)
    model = link_function(_PythonDecisions(decider, kind, solver).by_model, _EXAMPLE)
    if is_back_end(check_solver(solver)):
        decider.state = model
        return decider
    if isinstance(kind, RootIndex) and not actions.is_matroid and actions.frontier is not None:
        general = _LabelSearch(decider.work, kind, actions.frontier)
    elif solver == "auto" and not actions.is_matroid and type(actions).model is not ActionSet.model:
        general = _item_search(decider, kind, _MOST_CALLS, model)
    else:
        general = _item_search(decider, kind)
    link, nonpositive = (
        link_function(_Deferred(general).decide, _EXAMPLE),
        getattr(kind, "high", math.inf) <= 0,
    )
    decider.state = actions.index_search(decider.work, kind, link, nonpositive=nonpositive) or general
    return decider


def escb_decider(actions: ActionSet, solver: str = "auto") -> Decider:
    """Maximise `RootIndex`."""
    return _index_decider(actions, RootIndex(*_EXAMPLE[:2]), solver)


def divergence_decider(
    actions: ActionSet, family: str | Family, high: float, minimize: bool = False, solver: str = "auto"
) -> Decider:
    """Maximise `DivergenceIndex`, whose level is the parameter. For costs, negate the means and ``high``.

    Only the Gaussian family has a model for a solver.
    """
    chosen = FAMILIES[family] if isinstance(family, str) else family
    kind = DivergenceIndex(*_EXAMPLE, chosen, -1.0 if minimize else 1.0, float(high))
    return _index_decider(actions, kind, solver if family == "gaussian" else "native")


def aescb_decider(actions: ActionSet, solver: str = "auto", method: str = "auto") -> Decider:
    """Make AESCB's decision. A named solver runs the budgeted integer model in every one."""
    named, decider = is_back_end(check_solver(solver)), Decider(actions)
    decider.final_status, decider.epsilon = "approximate", 1.0 if named or actions.frontier else 0.5
    if method == "published":
        decider.state = link_function(_PythonDecisions(decider, None, solver).as_published, _EXAMPLE)
        return decider
    work, problem = decider.work, rounded(decider.work)
    decider.sweep = problem.sweep
    if named:
        from .model import model_frontier

        decider.state = _ExactBudgets(work, problem, model_frontier(actions, solver), True)
    elif actions.frontier is not None:
        decider.state = _ExactBudgets(work, problem, actions.frontier, False)
    else:
        decider.state = _LagrangianBudgets(work, problem, trail(actions), 2 if actions.is_matroid else 4)
    return decider


def budget_decider(actions: ActionSet, epsilon: float = 1.0) -> Decider:
    """Maximise `BudgetIndex`, whose budget is the parameter, within a factor ``epsilon``."""
    decider, kind = Decider(actions), BudgetIndex(*_EXAMPLE, 0.0)
    if actions.frontier is not None:
        decider.state = _LabelSearch(decider.work, kind, actions.frontier)
    elif epsilon == 1:
        decider.state = _item_search(decider, kind)
    else:
        decider.state = _HeaviestGuessed(decider.work, kind, trail(actions), epsilon)
        decider.epsilon, decider.final_status = epsilon, "approximate"
    return decider
