"""The lower bound of a plain bandit, by its reward family."""

from ..core.errors import InputError
from ..envs.semibandit import Bandit
from ..oracles.backends import is_back_end
from .bounded_arms import bounded_arms_bound
from .dispatch import register
from .result import LowerBound
from .semibandit.bound import graves_lai
from .semibandit.program import METHODS
from .tracker import Tracker


@register(Bandit, methods=METHODS)
def plain_bound(problem: Bandit, tracker: Tracker, *, method: str, solver: str) -> LowerBound:
    """Return the constant of Lai and Robbins (1985), or that for all distributions on an interval."""
    family = problem.structure.family
    if problem.structure.has_divergence:
        return graves_lai(problem, tracker, method=method, solver=solver)
    if method != "auto" or is_back_end(solver):
        raise InputError(f"The bound for {family} rewards has one method and no solver; leave both 'auto'.")
    return bounded_arms_bound(problem, tracker)
