"""How the constant of a bound changes with the means: its derivatives, and its distance from a jump."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..envs.semibandit import SemiBandit
from .certificate import ProgramCertificate
from .program import Alternatives, Dual, Primal, program_of
from .result import LowerBound

_NUDGE = 1e-11  # This share of the means is enough to break a tie, and too little to do anything else.


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """What a small change in the means does to a bound.

    Attributes
    ----------
    derivatives : array
        That of the constant in each mean.
    tie : float
        The least gap of an action that matters. The constant jumps, or is infinite, when that closes.
    room : float or None
        In a structured bandit, how near a rival is to doing no better than tie on the whole set of means.
        The constant jumps when a rival loses or gains the means to win. Other problems have None.
    """

    derivatives: Floats
    tie: float
    room: float | None


def sensitivity(bound: LowerBound) -> Sensitivity:
    """Return the derivatives of a `lower_bound` or a `sample_bound` in the means, from its multipliers.

    By the envelope theorem they are those of Σ η_x c_x − Σ q_λ Σ_x η_x KL_x(θ, λ), at the solution's rates η
    and weights q. Their error is at most about the square root of the bound's width.

    Examples
    --------
    >>> from polyarm import Bandit, Gaussian, lower_bound
    >>> sensitivity(lower_bound(Bandit(Gaussian([1, 0.5], sd=1)))).derivatives.round(6)
    array([-8.,  8.])
    """
    proof = bound.certificate if isinstance(bound, LowerBound) else None
    if not isinstance(proof, ProgramCertificate):
        raise InputError(f"sensitivity takes an asymptotic bound that solves a program, not {bound!r}.")
    if bound.status != "optimal" or proof.rates is None:
        raise InputError(f"sensitivity needs an optimal bound, but this one has the status {bound.status!r}.")
    program = program_of(bound.problem, proof.program)
    primal, dual = (
        Primal(proof.played, proof.rates),
        Dual(Alternatives(proof.moved, proof.shifts), proof.weights),
    )
    if _has_ties(bound.problem):
        raise InputError("Several actions are best, so the bound jumps here, and has no derivative.")
    return Sensitivity(program.derivatives(primal, dual), program_of(bound.problem).least_gap, program.room)


def _has_ties(problem: Any) -> bool:
    structure, means, rng = problem.structure, problem.means, np.random.default_rng(0)
    sign = -1.0 if structure.minimize else 1.0
    if getattr(structure, "shows_sums", False):
        return _has_ties(SemiBandit(problem.actions, problem.rewards, problem.minimize))
    if not structure.has_optimiser:
        return bool(np.count_nonzero(sign * means == (sign * means).max()) > 1)
    optimiser, nudges = structure.optimiser(), np.full(means.shape, sign * _NUDGE * np.abs(means).max())
    best = np.sort(optimiser.best(means.copy(), rng))
    nudges[best] *= -1
    return not np.array_equal(best, np.sort(optimiser.best(means + nudges, rng)))
