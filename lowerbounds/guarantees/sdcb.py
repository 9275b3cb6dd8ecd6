"""Regret bounds of SDCB and Lazy-SDCB. The manual's proofs derive them, and their constants are polyarm's."""

import math
from dataclasses import replace
from typing import Any

from ...envs.triggered.distributional import DistributionProblem
from ...envs.triggered.kmax import KMax
from .cucb import one_norm_formulas
from .functions import RegretBounds, require_kind
from .gaps import constants_of

_NAMES = "gaps", "gap-free"


def sdcb_bounds(problem: Any) -> RegretBounds:
    """Return CUCB's one-norm bounds, with the range M of a round's reward as B₁."""
    require_kind(problem, DistributionProblem, "K-MAX or expected utility")
    constants, (low, high) = constants_of(problem), problem.reward_range
    return RegretBounds(
        "sdcb", one_norm_formulas(constants, high - low, _NAMES), constants.max_gap, constants
    )


def lazy_sdcb_bounds(problem: Any) -> RegretBounds:
    """Return SDCB's gap-free bound with M for Δ_max, plus M √T for the rounding. It is for K-MAX."""
    require_kind(problem, KMax, "K-MAX")
    constants, (low, high) = constants_of(problem), problem.reward_range
    rounded = one_norm_formulas(replace(constants, max_gap=high - low), high - low, _NAMES)["gap-free"]
    formulas = {"gap-free": lambda t: rounded(t) + (high - low) * math.sqrt(t)}
    return RegretBounds("lazy-sdcb", formulas, constants.max_gap, constants)
