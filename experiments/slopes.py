"""The fair comparison with an asymptotic lower bound: it limits the slope of regret against ln t."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import InputError, SolverError
from ..envs.problem import Problem
from .tables import with_error

PER_LOG_ROUND = "regret per ln T"

# Three digits are more than a slope has.
_RTOL, _SECONDS, _LEAST_SECONDS = 1e-3, 20.0, 0.5


def late_start(checkpoints: Ints) -> int:
    """Return the index of the checkpoint where the late rounds start: the last in the first quarter."""
    return max(int(checkpoints.searchsorted(checkpoints[-1] / 4, "right")) - 1, 0)


def late_slopes(regret: Floats, checkpoints: Ints) -> Floats:
    """Return each run's regret per ln t over the late rounds: NaN if there is only one checkpoint."""
    start = late_start(checkpoints)
    span = math.log(checkpoints[-1] / checkpoints[start]) or math.nan
    return (regret[:, -1] - regret[:, start]) / span


class Constant(NamedTuple):
    """The interval that holds C, or its mean over some instances."""

    lower: float
    upper: float
    caveat: str = ""

    @classmethod
    def of_bound(cls, bound: Any) -> "Constant":
        """Return the constant of an asymptotic bound on regret."""
        if isinstance(bound, Constant):
            return bound
        if getattr(bound, "unit", None) != PER_LOG_ROUND:
            raise InputError(f"Slopes are compared with an asymptotic bound on regret, not with {bound!r}.")
        return cls(bound.lower, bound.upper, bound.caveat)

    @classmethod
    def of_problems(cls, problems: Sequence[Problem]) -> "Constant | None":
        """Return what about 20 seconds prove of the problems' mean C, or None if they have no such bound."""
        from ..lowerbounds.dispatch import lower_bound

        ends, seconds = [], max(_SECONDS / len(problems), _LEAST_SECONDS)
        for problem in problems:
            try:
                bound = lower_bound(problem, rtol=_RTOL, time_limit=seconds, progress=False)
                if bound.status == "interrupted":
                    raise KeyboardInterrupt
                ends.append(cls.of_bound(bound)[:2])
            except (InputError, SolverError):
                return None
        lower, upper = np.mean(ends, axis=0).tolist()
        return cls(lower, upper, bound.caveat if len(ends) == 1 else "")

    @property
    def known(self) -> bool:
        """Whether the interval is narrow enough to print as one number."""
        return self.upper <= self.lower * (1 + 5 * _RTOL)

    @property
    def equation(self) -> str:
        """What is known of C, in print."""
        return f"C {'= ' * self.known}{self}"

    def ratio(self, mean: float, error: float) -> str:
        """Return a slope over C in print, or nothing if C is 0 or infinite."""
        if not 0 < self.lower < math.inf or math.isnan(mean):
            return ""
        return ("" if self.known else "≤ ") + with_error(mean / self.lower, error / self.lower)

    def __str__(self) -> str:
        return ("" if self.known else "≥ ") + with_error(self.lower, math.nan) + self.caveat
