"""Bounds on dynamic regret. The manual's proofs derive them, and their constants are polyarm's."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.divergence import kl_bernoulli
from ...core.errors import InputError
from ...core.gaps import gaps_of
from ...envs.drifting import Flipping, Piecewise
from ...envs.problem import Problem
from ...envs.semibandit import SemiBandit
from .curves import RegretCurve, require_free_means

LEAST_XI = 0.52
"""From here on, cells whose counts double keep the chance of a deviation below 1/n each."""


def pieces(problem: Any, t: float, horizon: float) -> tuple[Floats, Floats]:
    """Return the rounds that each stationary piece has among the first t, and its means as rewards."""
    if isinstance(problem, SemiBandit) and problem.structure.arms:
        return np.array([float(t)]), problem.values[None]
    if not (isinstance(problem, Piecewise | Flipping) and problem.structure.arms):
        raise InputError(
            "This bound is implemented for plain and piecewise bandits with no forbidden arm, "
            f"not {problem!r}. For a Switching problem, pass one path(horizon)."
        )
    path = problem.path(int(horizon)) if isinstance(problem, Flipping) else problem
    starts = np.array([1, *path.change_points(int(t))]) - 1
    means = path.means[np.searchsorted(path.starts, starts)]
    return np.diff(starts, append=float(t)), -means if path.minimize else means


class Memory(NamedTuple):
    """How an index policy forgets, once a piece has lasted ``delay`` rounds."""

    delay: float
    length: float
    """τ: the most that the counts add up to."""
    inflation: float
    """How many plays in ⌊τ⌋ rounds it may take to add 1 to a count."""
    deviation: float
    """A bound on the chance that one arm's estimate errs by its radius in a given direction."""


def _cells(length: float, xi: float) -> float:
    """Return how many geometric cells cover the counts from 1 to ``length``."""
    return 1 + math.log(length) / (2 * math.acosh(4 * xi - 1))


def window_memory(window: float, xi: float) -> Memory:
    """Return the memory of SW-UCB."""
    return Memory(window, window, 1.0, _cells(window, xi) / window)


def discount_memory(gamma: float, xi: float, spread: float) -> Memory:
    """Return the memory of D-UCB, if no arm's mean moves by more than ``spread`` times its noise level."""
    length = 1 / (1 - gamma)
    total = length * (1 - 1 / math.e)
    if total < 2:
        return Memory(math.inf, length, math.e, 1.0)
    delay = length * math.log(max(spread**2 * length / (4 * xi * math.log(total)), math.e))
    return Memory(math.ceil(delay), length, math.e, (_cells(length, xi) + 1) / (total - 1))


def forgetting_curve(
    name: str, problem: Problem, xi: float, widths: Floats, memory: Callable[[int, float], Memory]
) -> RegretCurve:
    """Return the bound of a policy with the index mean + width √(ln n / count).

    ``memory`` takes the horizon and the largest move of a mean over its noise level.
    """
    if xi < LEAST_XI:
        raise InputError(f"The upper bound of {name} needs xi of at least {LEAST_XI}.")
    pieces(problem, 1, 1)

    def bound(t: float, horizon: float) -> float:
        lengths, means = pieces(problem, t, horizon)
        spread = float((np.ptp(means, axis=0) / problem.structure.sd.clip(1e-100)).max())
        delay, length, inflation, deviation = memory(int(horizon), spread)
        gaps = np.array([gaps_of(row) for row in means])
        worst, settled = gaps.max(axis=1), (lengths - delay).clip(0)
        needs = 4 * inflation * math.log(length) * widths**2 / np.where(gaps > 0, gaps, math.inf)
        exploring = np.ceil(settled / math.floor(length)) * (gaps + needs).sum(axis=1)
        misled = (lengths - settled + settled * len(widths) * deviation) * worst
        return float(np.minimum(exploring + misled, lengths * worst).sum())

    return RegretCurve(f"upper bound of {name}", bound, tuned=True)


def rexp3_curve(name: str, problem: Problem, tuning: Callable[[int], tuple[int, float]]) -> RegretCurve:
    """Return (e − 1) γ t + ⌈t/H⌉ K ln K / γ + 2 H V, where ``tuning`` maps the horizon to H and γ."""
    n_arms = pieces(problem, 1, 1)[1].shape[1]

    def bound(t: float, horizon: float) -> float:
        batch, gamma = tuning(int(horizon))
        variation = float(np.abs(np.diff(pieces(problem, t, horizon)[1], axis=0)).max(axis=1).sum())
        restarts = math.ceil(t / batch) * n_arms * math.log(n_arms) / gamma if n_arms > 1 else 0.0
        return (math.e - 1) * gamma * t + restarts + 2 * min(batch, t) * variation

    return RegretCurve(f"upper bound of {name}", bound, tuned=True)


def drift_bound(problem: Problem) -> RegretCurve:
    """Return the regret, of order √T, that no policy can beat if the problem's first means may change.

    Raise the runner-up, whose gap is Δ, to g above the best arm, for one of M equal stretches of time. Each
    policy has regret of at least min(Δ M / d, g ⌊T/M⌋ / (8e)) either on the constant means or on one of these
    M problems, where d is the divergence of the move. The curve takes the best M. Here g is Δ, or half the
    room above the best mean if that is less. The idea is that of Garivier and Moulines (2011).

    Examples
    --------
    >>> from polyarm import Bandit, Gaussian
    >>> round(drift_bound(Bandit(Gaussian([0, 1])))(10**6), 1)
    151.5
    """
    values = pieces(problem, 1, 100)[1][0]
    structure, gaps = problem.structure, gaps_of(values)
    require_free_means(structure, "The bound under drift", ("gaussian", "bernoulli"))
    arm = int(np.where(gaps > 0, gaps, math.inf).argmin())
    top = -structure.mean_range[0] if structure.minimize else structure.mean_range[1]
    lead = float(min(gaps[arm], (top - values.max()) / 2))
    if np.count_nonzero(gaps == 0) > 1 or lead * structure.sd[arm] <= 0:
        raise InputError("The bound under drift needs one best arm, and a noisy one that could overtake it.")
    if structure.family == "gaussian":
        divergence = float((gaps[arm] + lead) / structure.sd[arm]) ** 2 / 2
    else:
        divergence = kl_bernoulli(abs(values[arm]), abs(values.max() + lead))
    per_stretch, per_round = float(gaps[arm]) / divergence, lead / (8 * math.e)

    def bound(t: float) -> float:
        near = math.floor(math.sqrt(per_round * t / per_stretch))
        return max(min(per_stretch * m, per_round * (t // m)) for m in (max(near, 1), near + 1))

    return RegretCurve("lower bound under drift (worst of two changes)", bound)
