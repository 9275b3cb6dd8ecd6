"""One entry for all lower bounds.

A problem whose structure has a `Program` needs nothing more. Otherwise, or to offer methods and options,
a kind of problem registers a function from its own module, or from the ``__init__`` of its own package,
directly in this folder. All of those are imported at the first call::

    @register(GraphBandit, methods=("auto", "lp"))
    def graph_bound(problem, tracker, *, method, solver, horizon=None) -> LowerBound: ...

The `Tracker` carries ``rtol`` and the limits, and builds the result. Further keyword-only parameters
become options of `lower_bound` for that kind. The most specific class of a problem wins.
"""

import inspect
import math
import pkgutil
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..core.errors import InputError, SolverError, unknown
from ..oracles.backends import check_solver
from . import cutting
from .bootstrap import with_bootstrap
from .certificate import ProgramCertificate
from .horizon import horizon_bound
from .program import NO_ALTERNATIVES, NO_PLAYS, Dual, has_program, program_of, quickest
from .proof import Allocation
from .result import CROSSING, LowerBound
from .tracker import Tracker

F = TypeVar("F", bound=Callable[..., LowerBound])

_registered: dict[type, tuple[Callable[..., LowerBound], Sequence[str]]] = {}


def register(*kinds: type, methods: Sequence[str] = ("auto",)) -> Callable[[F], F]:
    """Make the decorated function the lower bound of these classes of problem, or of structure."""

    def decorate(function: F) -> F:
        _registered.update(dict.fromkeys(kinds, (function, methods)))
        return function

    return decorate


@cache
def discover() -> None:
    """Import each module and package of this folder, so that their bounds and certificates are known."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name != "models":  # It registers nothing, and CVXPY takes half a second to import.
            import_module(f".{module.name}", __package__)


def program_bound(
    problem: Any, tracker: Tracker, *, method: str, solver: str, name: str = "regret", lift: float = 0.0
) -> LowerBound:
    """Solve the problem's program of this name, and return the bound with its certificate."""
    program = None
    name = name if lift else quickest(problem.structure, name, method, solver)
    with tracker:
        program = program_of(problem, name, lift)
        with tracker.aiming(program.aim):
            cutting.solve(program, tracker, method, solver)
    if tracker.lower > tracker.upper * (1 + CROSSING):
        raise SolverError(f"Rounding made the ends {tracker.lower:.6g} and {tracker.upper:.6g} cross.")
    dual = tracker.lower_evidence or Dual(NO_ALTERNATIVES, np.zeros(0))
    primal, details = NO_PLAYS, {}
    allocation: Allocation = []
    if program is not None:
        if tracker.upper < math.inf:
            primal = program.thinned(tracker.upper_evidence)
            tracker.upper = min(tracker.upper, float(program.costs(primal.actions) @ primal.rates))
            allocation = program.allocation(primal)
        method, details = program.method, program.details(primal, dual, max(tracker.rtol, tracker.width))
    rates = primal.rates if tracker.upper < math.inf else None
    (moved, shifts), weights = dual
    aids = (None, None) if program is None else (program.pricing_proof(dual), program.separation_hint())
    certificate = ProgramCertificate(name, primal.actions, rates, moved, shifts, weights, *aids)
    return tracker.result(problem, certificate, allocation, method=method, details=details)


@with_bootstrap
def lower_bound(
    problem: Any,
    method: str = "auto",
    solver: str = "auto",
    rtol: float = 1e-4,
    time_limit: float | None = None,
    *,
    max_iterations: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> LowerBound:
    """Return a certified interval around the constant of the problem's lower bound.

    Parameters
    ----------
    problem
        A bandit problem with its true means, such as a `SemiBandit`.
    method : str
        ``"auto"`` picks the quickest. Semi-bandits also take ``"socp"``, ``"glpg"`` and ``"bundle"``,
        and feedback graphs ``"lp"`` and ``"minimax"``.
    solver : str
        ``"auto"``, ``"native"``, or ``"library:engine"``, such as ``"cvxpy:clarabel"``.
    rtol : float
        Stop once ``upper - lower <= rtol * lower``.
    time_limit, max_iterations : optional
        Stop after so many seconds or iterations. Like Ctrl-C, they give the interval proved so far.
    progress : bool, optional
        Show the shrinking interval of a long solve. By default, only in a terminal.
    **options
        ``horizon`` and ``worst_case_regret`` give a floor on the regret in so many rounds, for the policies
        that never have more regret than that. Some kinds of problem have other options.
    """
    discover()
    kinds = type(getattr(problem, "structure", None)), *type(problem).__mro__
    kind = next((each for each in kinds if each in _registered), None)
    if kind is None and not has_program(problem):
        raise InputError(
            f"No lower bound is implemented for a {type(problem).__name__}. The manual lists those."
        )
    function, methods = (program_bound, ("auto",)) if kind is None else _registered[kind]
    if method not in methods:
        raise unknown(f"method for a {type(problem).__name__}:", method, methods)
    own = [each for each in list(inspect.signature(function).parameters)[4:] if each not in ("name", "lift")]
    finite = ["horizon", "worst_case_regret"] if "horizon" not in own and has_program(problem) else []
    for name in options.keys() - own - set(finite):
        raise unknown(f"option for the bound of a {type(problem).__name__}:", name, own + finite)
    tracker, solver = Tracker(rtol, time_limit, max_iterations, progress), check_solver(solver)
    if (terms := [options.pop(name, None) for name in finite]).count(None) < len(finite):
        return horizon_bound(problem, tracker, partial(program_bound, method=method, solver=solver), *terms)
    return function(problem, tracker, method=method, solver=solver, **options)
