"""The entry of a semi-bandit's bound on regret."""

from ...envs.semibandit import SemiBandit
from ..dispatch import program_bound, register
from ..result import LowerBound
from ..tracker import Tracker
from .matroid import MatroidProgram
from .program import METHODS, SemiBanditProgram


@register(SemiBandit, methods=METHODS)
def graves_lai(problem: SemiBandit, tracker: Tracker, *, method: str, solver: str) -> LowerBound:
    """Return the constant C such that every consistent policy has regret at least (C + o(1)) ln T.

    Source: Graves and Lai (1997), in the form of Cuvelier, Combes and Gourdin (ALT 2021).
    """
    program = MatroidProgram if method == "auto" and problem.actions.is_matroid else SemiBanditProgram
    return program_bound(problem, tracker, method=method, solver=solver, name=program.name)
