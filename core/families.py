"""Reward families: the divergence d(a, b) between the distributions with means a and b.

Each is a one-parameter exponential family, so the divergence's slope in b is (b − a) / variance(b).
Methods take the *shift* b − a, of either sign, which keeps its digits when it is small.
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from .arrays import Floats
from .divergence import kl_shifted, log_excess
from .errors import InputError
from .jit import compiled, jit


class Family(Protocol):
    """A ``@compiled`` NamedTuple. Gaussian noise has variance 1 here, and callers divide by the true one."""

    @property
    def low(self) -> float:
        """The least mean."""

    @property
    def high(self) -> float:
        """The greatest mean."""

    @property
    def noisiest(self) -> float:
        """A mean at which the variance is greatest."""

    def variance(self, mean: float) -> float:
        """Return the variance of the distribution with this mean."""

    def divergence(self, mean: float, shift: float) -> float:
        """Return d(mean, mean + shift)."""

    def shift_at(self, mean: float, slope: float) -> float:
        """Return the shift at which the divergence has this slope: infinite if it never does."""

    def curvature(self, mean: float, shift: float) -> float:
        """Return the divergence's second derivative in the shift."""

    @staticmethod
    def expression(means: Floats, shifts: Any, weights: Any) -> Any:
        """Return weights · d(means, means + shifts / weights), entry by entry, for CVXPY."""


@compiled
class GaussianFamily(NamedTuple):
    """d(a, b) = (a − b)² / 2."""

    low: float = -math.inf
    high: float = math.inf
    noisiest: float = 0.0

    def variance(self, mean: float) -> float:
        return 1.0

    def divergence(self, mean: float, shift: float) -> float:
        return shift * shift / 2

    def shift_at(self, mean: float, slope: float) -> float:
        return slope

    def curvature(self, mean: float, shift: float) -> float:
        return 1.0

    @staticmethod
    def expression(means: Floats, shifts: Any, weights: Any) -> Any:
        import cvxpy as cp

        return cp.hstack([cp.quad_over_lin(shifts[k], weights[k]) for k in range(len(means))]) / 2


@compiled
class BernoulliFamily(NamedTuple):
    """d(a, b) = a ln(a/b) + (1 − a) ln((1 − a)/(1 − b))."""

    low: float = 0.0
    high: float = 1.0
    noisiest: float = 0.5

    def variance(self, mean: float) -> float:
        return mean * (1 - mean)

    def divergence(self, mean: float, shift: float) -> float:
        return kl_shifted(mean, 1 - mean, shift, (1 - mean) - shift)

    def shift_at(self, mean: float, slope: float) -> float:
        # The root of slope (mean + δ)(1 − mean − δ) = δ, in the form that does not cancel.
        sign, variance = math.copysign(1.0, slope), mean * (1 - mean)
        linear = sign * (1 / slope - (1 - 2 * mean))
        root = math.sqrt(linear * linear + 4 * variance)
        return sign * (2 * variance / (linear + root) if linear > 0 else (root - linear) / 2)

    def curvature(self, mean: float, shift: float) -> float:
        return mean / (mean + shift) ** 2 + (1 - mean) / ((1 - mean) - shift) ** 2

    @staticmethod
    def expression(means: Floats, shifts: Any, weights: Any) -> Any:
        import cvxpy as cp

        ones, zeros = cp.multiply(means, weights), cp.multiply(1 - means, weights)
        return cp.rel_entr(ones, ones + shifts) + cp.rel_entr(zeros, zeros - shifts)


@compiled
class PoissonFamily(NamedTuple):
    """d(a, b) = b − a + a ln(a/b)."""

    low: float = 0.0
    high: float = math.inf
    noisiest: float = math.inf

    def variance(self, mean: float) -> float:
        return mean

    def divergence(self, mean: float, shift: float) -> float:
        return mean * log_excess(shift / mean) if mean > 0 else shift

    def shift_at(self, mean: float, slope: float) -> float:
        return mean / (1 / slope - 1) if slope < 1 else math.inf

    def curvature(self, mean: float, shift: float) -> float:
        return mean / (mean + shift) ** 2

    @staticmethod
    def expression(means: Floats, shifts: Any, weights: Any) -> Any:
        import cvxpy as cp

        return cp.kl_div(cp.multiply(means, weights), cp.multiply(means, weights) + shifts)


@compiled
class ExponentialFamily(NamedTuple):
    """d(a, b) = a/b − 1 − ln(a/b). It is convex in b only up to 2a, where its slope is greatest."""

    low: float = 0.0
    high: float = math.inf
    noisiest: float = math.inf

    def variance(self, mean: float) -> float:
        return mean * mean

    def divergence(self, mean: float, shift: float) -> float:
        return log_excess(-shift / (mean + shift)) if mean + shift > 0 else math.inf

    def shift_at(self, mean: float, slope: float) -> float:
        u = slope * mean
        if u == -math.inf:
            return -mean
        return 4 * mean * u / (1 + math.sqrt(1 - 4 * u)) ** 2 if 4 * u <= 1 else math.inf

    def curvature(self, mean: float, shift: float) -> float:
        return (mean - shift) / (mean + shift) ** 3

    @staticmethod
    def expression(means: Floats, shifts: Any, weights: Any) -> Any:
        raise InputError("The divergence of exponential rewards is not convex, so CVXPY cannot state it.")


FAMILIES: dict[str, Family] = {
    "gaussian": GaussianFamily(),
    "bernoulli": BernoulliFamily(),
    "poisson": PoissonFamily(),
    "exponential": ExponentialFamily(),
}


@jit
def divergences(family: Family, means: Floats, shifts: Floats) -> Floats:
    """Return d(mean, mean + shift) for each mean and its shift."""
    result = np.zeros(len(means))
    for k in range(len(means)):
        if shifts[k] != 0:
            result[k] = family.divergence(means[k], shifts[k])
    return result
