"""How the constant of a bound changes with the means: its derivatives, and its distance from a jump."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError
from ..envs.files.writing import json_data
from ..envs.semibandit import SemiBandit
from .certificate import ProgramCertificate
from .program import Alternatives, Dual, Primal, program_of
from .result import LowerBound

_ROWS_SHOWN = 10
_NUDGE = 1e-11  # This share of each mean is enough to break a tie, and too little to do anything else.


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """What a small change in the means does to a bound.

    Attributes
    ----------
    derivatives : array
        That of the constant in each mean. It may be infinite at an end of the support, such as 0.
    tie : float
        The least gap of an action that matters. The constant jumps, or is infinite, when that closes.
    room : float or None
        How near a rival is to doing no better than tie, at best, on the whole set of means. The constant
        jumps when a rival loses or gains the means to win. It is infinite if nothing limits the rivals, and
        None where finding it is not implemented, as on matchings whose means have a limit.
    labels : sequence
        The name of each mean.
    """

    derivatives: Floats
    tie: float
    room: float | None
    labels: Sequence[Hashable]

    def to_dict(self) -> dict[str, Any]:
        """Return the numbers, as JSON data."""
        return dict(json_data({"derivatives": self.derivatives, "tie": self.tie, "room": self.room}))

    def __str__(self) -> str:
        from tabulate import tabulate

        lines = [f"The bound jumps if a gap of {self.tie:.6g} closes."] * (self.tie < math.inf)
        if self.room is not None and self.room < math.inf:
            lines.append(f"It can jump if the most by which some rival can win changes by {self.room:.6g}.")
        largest = np.argsort(-np.abs(self.derivatives), kind="stable")[:_ROWS_SHOWN]
        rows = [(str(self.labels[k]), f"{self.derivatives[k] + 0.0:.4g}") for k in largest]
        title = "Its derivative in each mean" + ", largest first" * (len(rows) > 1)
        table = tabulate(rows, ("mean of", "derivative"), disable_numparse=True)
        part = f" ({len(rows)} of {len(self.derivatives)})" if len(rows) < len(self.derivatives) else ""
        return "\n".join([*lines, f"{title}{part}:", "", table])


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
    derivatives, room = program.derivatives(primal, dual), program.room
    if room is None and math.isinf(program.structure.mean_range[not program.structure.minimize]):
        room = math.inf
    labels = getattr(getattr(bound.problem, "actions", bound.problem), "labels", None)
    if labels is None or len(labels) != len(derivatives):
        labels = range(len(derivatives))
    return Sensitivity(derivatives, program_of(bound.problem).least_gap, room and float(room), labels)


def _has_ties(problem: Any) -> bool:
    structure, means, rng = problem.structure, problem.means, np.random.default_rng(0)
    sign = structure.sign
    if getattr(structure, "shows_sums", False):
        return _has_ties(SemiBandit(problem.actions, problem.rewards, problem.minimize))
    if not structure.has_optimiser:
        return bool(np.count_nonzero(sign * means == (sign * means).max()) > 1)
    sizes = np.abs(means).clip(min(np.abs(means[means != 0]), default=1.0))
    optimiser, nudges = structure.optimiser(), sign * _NUDGE * sizes
    best = np.sort(optimiser.best(means.copy(), rng))
    nudges[best] *= -1
    return not np.array_equal(best, np.sort(optimiser.best(means + nudges, rng)))
