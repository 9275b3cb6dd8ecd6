"""The asymptotic regret bound of ESCB and AESCB. The manual's proofs derive it: the constant is polyarm's."""

import math

import numpy as np

from ...core.errors import InputError
from ...envs.problem import Problem
from ...envs.semibandit import SemiBandit
from .curves import RegretCurve, logarithmic_curve
from .gaps import linear_gaps


def escb_curve(name: str, problem: Problem, epsilon: float) -> RegretCurve:
    """Return 4 (2 + ln 2m) Σ sd_i² / (ε² Δ_i) · ln t, for independent items and f(t) = ln t + 4m ln ln t.

    Δ_i is the least gap of a suboptimal action that holds item i, and ε the factor of AESCB's oracle.
    """
    if not isinstance(problem, SemiBandit) or getattr(problem.rewards, "covariance", None) is not None:
        raise InputError(f"The upper bound of {name} needs independent items whose means never change.")
    gaps = linear_gaps(problem)[0]
    if gaps is None:
        raise InputError(
            f"The upper bound of {name} needs each item's least gap, which is out of reach here."
        )
    factor = 4 * (2 + math.log(2 * max(problem.actions.size, 1))) / epsilon**2
    return logarithmic_curve(name, factor * float(np.sum(problem.structure.sd**2 / gaps)))
