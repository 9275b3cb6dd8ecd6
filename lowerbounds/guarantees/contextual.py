"""The regret bound of C³-UCB: Theorem 4.3 of Li et al. (2016)."""

import math
from typing import Any

import numpy as np

from ...envs.triggered.contextual import ContextualCascade
from .functions import RegretBounds, require_kind


def c3_ucb_bounds(problem: Any) -> RegretBounds:
    """Return (2√2 / q) √(t K G) (R √(G + ln T) + √λ) + t/√T, with G = p ln(1 + C t / (λ p)) and C = Σ γ_k².

    q is the least chance that a list is seen to its end.
    """
    require_kind(problem, ContextualCascade, "a contextual cascade")
    structure = problem.structure
    passes = np.sort(problem.means if structure.conjunctive else 1 - problem.means, axis=1)
    q = float(passes[:, : structure.size - 1].prod(axis=1).min())
    p, c = structure.n_features, float(structure.discounts @ structure.discounts)
    ridge = max(c, 1.0)

    def bound(t: float, horizon: float) -> float:
        g = p * math.log1p(c * t / (ridge * p))
        radius = 0.5 * math.sqrt(g + math.log(horizon)) + math.sqrt(ridge)
        return math.sqrt(8 * t * structure.size * g) * radius / q + t / math.sqrt(horizon) if q else math.inf

    return RegretBounds("c3-ucb", {"gap-free": bound}, float(problem.optima.max()), tuned=True)
