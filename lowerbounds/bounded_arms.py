"""The lower bound of a plain bandit whose rewards are only known to lie in an interval [a, b].

A policy that is consistent on all such distributions has, by Burnetas and Katehakis (1996),

    C = Σ gap / K,    K = the least divergence from the arm to a distribution on [a, b] with the best mean μ⋆,

and by Honda and Takemura (2010), K = max over 0 ≤ λ ≤ 1 of E ln(1 - λ (X - μ⋆) / (b - μ⋆)).
That is concave in X. So moving the mass of each of some bins to its mean can only raise K, and moving
it to the bin's ends, with the mean kept, can only lower it. Finer bins narrow the interval.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..core import clock
from ..core.arrays import Floats
from ..core.divergence import log_excess
from ..core.errors import InputError
from ..core.gaps import gaps_of
from ..core.jit import jit
from ..core.rewards import Beta, Finite, Rewards, Uniform
from ..envs.semibandit import SemiBandit
from .proof import Certificate, Proved, demand
from .result import LowerBound
from .tracker import Tracker

_FIRST_BINS, _MOST_BINS = 16, 2**20
# The bracket on λ closes to this share. K is flat at its maximum, so the error in K is smaller still.
_BRACKET = 1e-13

Atoms = tuple[Floats, Floats]
"""The points of a distribution, and their masses."""


@jit
def _divergence(points: Floats, masses: Floats, gap: float) -> tuple[float, float]:
    """Return two ends around K, for points shifted and scaled so that μ⋆ is 0 and b is 1."""
    low, high, slope_at_low = 0.0, 1.0, gap
    while high - low > _BRACKET * high:
        middle, slope = (low + high) / 2, gap
        for k in range(len(points)):
            slope -= masses[k] * middle * points[k] ** 2 / (1 - middle * points[k])
        if slope > 0:
            low, slope_at_low = middle, slope
        else:
            high = middle
    # The linear part of the logarithm is taken from the exact gap, so that small gaps keep their digits.
    value = low * gap
    for k in range(len(points)):
        value -= masses[k] * log_excess(-low * points[k])
    return value, value + slope_at_low * (high - low)


def _beta_bins(a: float, b: float, steps: Floats) -> tuple[Floats, Floats, Floats]:
    from scipy.special import betainc

    # Bins over the bulk for a narrow law, and over the whole interval for its tails.
    mean = a / (a + b)
    reach = 8 * math.sqrt(mean * (1 - mean) / (a + b + 1))
    edges = np.unique(np.concatenate([steps, mean + reach * np.linspace(-1, 1, len(steps))]).clip(0, 1))
    return edges, np.diff(betainc(a, b, edges)).clip(0), mean * np.diff(betainc(a + 1, b, edges))


def _spread_and_gathered(rewards: Rewards, arm: int, n_bins: int) -> tuple[Atoms, Atoms]:
    if isinstance(rewards, Finite):
        exact = rewards.values[arm], rewards.probabilities[arm] / rewards.probabilities[arm].sum()
        return exact, exact
    # Narrow bins at the ends, where the logarithm or the density may be unbounded.
    steps = np.sin(np.linspace(0, math.pi / 2, n_bins + 1)) ** 2
    if isinstance(rewards, Uniform):
        edges = rewards.low[arm] + (rewards.high[arm] - rewards.low[arm]) * steps
        masses, shares = np.diff(steps), np.full(n_bins, 0.5)
    else:
        assert isinstance(rewards, Beta)
        edges, masses, moments = _beta_bins(rewards.a[arm], rewards.b[arm], steps)
        whole = masses * np.diff(edges)
        shares = np.divide(moments - masses * edges[:-1], whole, out=0 * whole, where=whole > 0).clip(0, 1)
    spread = np.append(masses * (1 - shares), 0) + np.append(0, masses * shares)
    return (edges, spread), (edges[:-1] + shares * np.diff(edges), masses)


@dataclass(frozen=True, eq=False)
class BoundedArmsCertificate(Certificate):
    """The number of bins. Both ends follow from it by bisection."""

    kind = "bounded-arms"
    n_bins: int

    def check(self, problem: SemiBandit) -> Proved:
        demand(isinstance(problem, SemiBandit) and problem.structure.arms, "it is for a plain bandit")
        demand(type(problem.rewards) in (Beta, Uniform, Finite), "it is for Beta, uniform or finite rewards")
        demand(type(self.n_bins) is int and 1 <= self.n_bins <= _MOST_BINS, "the number of bins is invalid")
        sign, best = -1 if problem.minimize else 1, problem.values.max()
        gaps, room = gaps_of(problem.values), max(sign * end for end in problem.rewards.support) - best
        lower, upper, allocation = 0.0, 0.0, []
        # A best mean at the end of the range cannot be beaten, so it costs nothing.
        for arm in np.flatnonzero(
            (gaps > 0) & (max(sign * end for end in problem.mean_range) > best)
        ).tolist():
            clock.check()
            (least, _), (_, most) = (
                _divergence(np.minimum((sign * points - best) / room, 1.0), masses, gaps[arm] / room)
                for points, masses in _spread_and_gathered(problem.rewards, arm, self.n_bins)
            )
            lower, upper = lower + gaps[arm] / most, upper + gaps[arm] / least
            allocation.append(([arm], 1 / least))
        return Proved(min(lower, upper), upper, allocation)

    def unit(self, problem: SemiBandit) -> str:
        return "regret per ln T"

    def model(self, problem: SemiBandit) -> str:
        low, high = problem.rewards.support
        limit = f" with means in {problem.mean_range}" if problem.structure.has_range else ""
        return f"all distributions on [{low:g}, {high:g}]{limit}"


def bounded_arms_bound(problem: SemiBandit, tracker: Tracker) -> LowerBound:
    """Return the bound of a plain bandit with Beta, uniform or finite rewards."""
    if type(problem.rewards) not in (Beta, Uniform, Finite):
        raise InputError(
            f"The bound depends on each arm's whole distribution, which {type(problem.rewards).__name__} "
            "does not state. Use Bernoulli, Gaussian, Beta, Uniform or Finite rewards."
        )
    certificate = BoundedArmsCertificate(_FIRST_BINS)
    proved = certificate.check(problem)
    with tracker:
        while True:
            tracker.lower, tracker.upper = proved.lower, proved.upper
            tracker.record()
            if (
                isinstance(problem.rewards, Finite)
                or certificate.n_bins == _MOST_BINS
                or not tracker.running()
            ):
                break
            finer = BoundedArmsCertificate(4 * certificate.n_bins)
            proved, certificate = finer.check(problem), finer
    return tracker.result(problem, certificate, proved.allocation, method="burnetas-katehakis")
