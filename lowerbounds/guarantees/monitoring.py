"""Regret bounds of GCB: Theorems 4.1 and 4.2 of Lin et al. (2014)."""

import math
from typing import Any

import numpy as np

from ...core.arrays import TIE
from ...core.errors import InputError
from ...envs.monitoring import PartialMonitoring
from ...oracles.sets.listing import rows_of
from .functions import Formulas, RegretBounds, require_kind


def gcb_bounds(problem: Any) -> RegretBounds:
    """Return both bounds. With N actions, the observer set σ and f(T) = ln T + 2 ln N, they are

    Δ_max (|σ| T^(2/3) f(T) + |σ| + 4e²/N⁴) + (8/3) L β_σ T^(2/3), and, if one action is best,

    Σ_σ Δ_x (96 L² β_σ² f(T)/Δ_min² + 4e² ln T/N⁴ + 1) + Δ_max (3e²/N⁴ + 941 L³ β_σ³/Δ_min³).
    """
    require_kind(problem, PartialMonitoring, "partial monitoring")
    structure = problem.structure
    if structure.table is None or structure.observers is None:
        raise InputError("GCB's bounds need an observer set, and few enough actions to list.")
    optimum, (low, high) = problem.value(problem.best_action), structure.outcome_range
    gaps = np.sort([problem.sign * (optimum - problem.value(action)) for action in rows_of(structure.table)])
    observers, scale = (
        structure.observers.actions,
        structure.lipschitz * structure.observers.error * (high - low),
    )
    sweep = sum(problem.sign * (optimum - problem.value(action)) for action in observers)

    def level(t: float) -> float:
        return math.log(t) + 2 * float(structure.log_actions)

    worst, n_observers, tail = float(gaps[-1]), len(observers), math.exp(2 - 4 * structure.log_actions)
    formulas: Formulas = {
        "gap-free": lambda t: (
            (worst * n_observers * level(t) + 8 / 3 * scale) * t ** (2 / 3) + worst * (n_observers + 4 * tail)
        )
    }
    if len(gaps) > 1 and gaps[1] > TIE * abs(optimum):
        ratio = scale / gaps[1]
        rest = worst * (3 * tail + 941 * ratio**3)
        formulas["gaps"] = lambda t: sweep * (96 * ratio**2 * level(t) + 4 * tail * math.log(t) + 1) + rest
    return RegretBounds("gcb", formulas, worst)
