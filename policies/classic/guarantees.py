"""The constants Σ gap / d(mean, best mean) in the asymptotic guarantees of classic policies."""

import numpy as np

from ...core.arrays import Floats
from ...core.families import divergences
from ...envs.semibandit import SemiBandit
from ..parts.distances import Distances


def gaussian_constant(problem: SemiBandit, gaps: Floats) -> float:
    """Return Σ 2 sd² / gap."""
    return float(2 * np.sum(problem.structure.sd[gaps > 0] ** 2 / gaps[gaps > 0]))


def family_constant(problem: SemiBandit, gaps: Floats) -> float:
    """Return Σ gap / d(mean, best mean), in the divergence of Poisson or exponential rewards."""
    means, gaps = problem.means[gaps > 0], gaps[gaps > 0]
    return float(
        np.sum(
            gaps / divergences(problem.structure.reward_family, means, -gaps if problem.minimize else gaps)
        )
    )


def bounded_constant(
    problem: SemiBandit, gaps: Floats, distances: Distances, support: tuple[float, float] = (0.0, 1.0)
) -> float:
    """Return Σ gap / d, with ``support`` mapped to [0, 1] so that more is better."""
    low, high = support
    means = (high - problem.means if problem.minimize else problem.means - low) / (high - low)
    best = float(means.max())
    return sum((gaps[arm] / distances.between(means[arm], best) for arm in np.flatnonzero(gaps)), 0.0)
