"""What independent posteriors say about the best arm: its law, each arm's regret, and information on it.

With densities f and distribution functions F, arm i is best at the value x with density
w_i(x) = f_i(x) Π_{k≠i} F_k(x), and the mean of another arm j is then E[θ_j | θ_j ≤ x]. One pass of
Simpson's rule integrates all of these. Its panels follow the posteriors, however narrow they become.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.clock import poll
from ...core.divergence import kl_bernoulli
from ...core.jit import borrow, compiled, inline, jit, never_inline
from ..parts.posterior import Posterior

_NEGLIGIBLE = 1e-12
"""A chance of being best that is smaller than this is left out."""

_PANEL = 0.25
"""The width of a panel, in standard deviations, within four of them from a posterior's mean."""

_REACH = 9.0
"""A normal posterior has no mass to speak of beyond so many standard deviations."""

_HOPELESS = 100.0
"""An arm further behind is integrated at so many deviations, or its rounding would pass for information."""


@compiled
class BestArm(NamedTuple):
    """Bounded rewards are in units of their support. Costs are mirrored, so that more is better."""

    chances: Floats
    """The chance that each arm is best."""
    regrets: Floats
    """The expected regret of a play of each arm."""
    information: Floats
    """Σ_i chances[i] d(mean of j given that i is best, mean of j), with d = kl, or half the square."""
    given: Floats
    """Entry (i, j) is the mean of arm j given that arm i is best."""
    means: Floats
    deviations: Floats
    shapes: Floats
    """For each arm, the logarithm of the density's constant; then the two exponents of a Beta density, or
    how far a normal one was moved up."""
    densities: Floats
    """At the start, the middle and the end of a panel."""
    masses: Floats
    moments: Floats
    scratch: Floats


def best_arm(n_arms: int) -> BestArm:
    """Return room for `integrate` to write in."""
    vectors, tables = np.zeros((5, n_arms)), np.zeros((5, 3, n_arms))
    return BestArm(*vectors[:3], np.zeros((n_arms, n_arms)), *vectors[3:], *tables)  # type: ignore[call-arg]


@jit
def integrate(law: BestArm, posterior: Posterior, sign: float) -> None:
    """Fill ``law`` from a posterior in which every arm is proper."""
    law, posterior = borrow((law, posterior))
    n_arms, bounded, end_weight = len(law.means), posterior.bounded, 0.0
    x, end = _start(law, posterior, sign)
    _densities(law, bounded, x, 2)
    while x < end:
        if n_arms > 100:
            poll()
        width = _panel_width(law, x, end)
        half = width / 2
        for k in range(n_arms):
            law.densities[0, k] = law.densities[2, k]
            law.masses[0, k], law.moments[0, k] = law.masses[2, k], law.moments[2, k]
        _densities(law, bounded, x + half, 1)
        _densities(law, bounded, x + width, 2)
        below, third = 1.0, half / 3
        for k in range(n_arms):
            f0, f1, f2 = law.densities[0, k], law.densities[1, k], law.densities[2, k]
            # Moments are about x, so that the mean within a panel stays in it whatever the error.
            early, whole = max(0.0, third / 4 * (5 * f0 + 8 * f1 - f2)), third * (f0 + 4 * f1 + f2)
            early_moment = min(max(0.0, half * third / 8 * (3 * f0 + 10 * f1 - f2)), half * early)
            law.masses[1, k], law.masses[2, k] = law.masses[0, k] + early, law.masses[0, k] + whole
            law.moments[1, k] = law.moments[0, k] + x * early + early_moment
            law.moments[2, k] = law.moments[0, k] + x * whole + half * third * (4 * f1 + 2 * f2)
            below *= law.masses[2, k]
        if below > _NEGLIGIBLE**2:
            # A panel's end is the next one's start, and is added then.
            for point in range(2 + (width == end - x)):
                _add_point(law, point, x + point * half, third * (4 if point == 1 else 1) + end_weight)
                end_weight = 0.0
            end_weight = third
        x = end if width == end - x else x + width
    _finish(law, bounded)


@inline
def _start(law: BestArm, posterior: Posterior, sign: float) -> tuple[float, float]:
    low, high = (0.0, 1.0) if posterior.bounded else (math.inf, -math.inf)
    best, best_deviation = -math.inf, 0.0
    for k in range(0 if posterior.bounded else len(law.means)):
        if sign * posterior.second[k] / posterior.first[k] > best:
            best, best_deviation = sign * posterior.second[k] / posterior.first[k], posterior.first[k] ** -0.5
    for k in range(len(law.means)):
        a, b = posterior.first[k], posterior.second[k]
        if posterior.bounded:
            a, b = (a, b) if sign > 0 else (b, a)
            law.means[k], law.deviations[k] = a / (a + b), math.sqrt(a * b / (a + b + 1)) / (a + b)
            law.shapes[0, k] = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
            law.shapes[1, k], law.shapes[2, k] = a - 1, b - 1
        else:
            gap = best - sign * b / a
            law.means[k] = -min(gap, _HOPELESS * (a**-0.5 + best_deviation))
            law.shapes[1, k] = gap + law.means[k]
            # A panel must be wider than the spacing of floating-point numbers.
            law.deviations[k] = max(1 / math.sqrt(a), 1e-12 * abs(law.means[k]))
            law.shapes[0, k] = -math.log(law.deviations[k] * math.sqrt(2 * math.pi))
            low = min(low, law.means[k] - _REACH * law.deviations[k])
            high = max(high, law.means[k] + _REACH * law.deviations[k])
        law.chances[k] = law.masses[2, k] = law.moments[2, k] = 0.0
        for j in range(len(law.means)):
            law.given[k, j] = 0.0
    return low, high


@inline
def _densities(law: BestArm, bounded: bool, x: float, point: int) -> None:
    log_x, log_rest = (math.log(max(x, 1e-300)), math.log(max(1 - x, 1e-300))) if bounded else (0.0, 0.0)
    for k in range(len(law.means)):
        if bounded:
            exponent = law.shapes[0, k] + law.shapes[1, k] * log_x + law.shapes[2, k] * log_rest
        else:
            exponent = law.shapes[0, k] - ((x - law.means[k]) / law.deviations[k]) ** 2 / 2
        law.densities[point, k] = _exp(exponent) if exponent > law.shapes[0, k] * (not bounded) - 60 else 0.0


@jit
def _exp(exponent: float) -> float:
    never_inline()  # LLVM would compute the negligible densities too, whose underflow is slow.
    return math.exp(exponent)


@inline
def _panel_width(law: BestArm, x: float, end: float) -> float:
    width, below, growth = end - x, 1.0, 0.0
    for k in range(len(law.means)):
        width = min(width, _PANEL * max(law.deviations[k], abs(x - law.means[k]) - 4 * law.deviations[k]))
        below *= law.masses[2, k]
    # The maximum of many arms has a sharper law than any one of them.
    for k in range(len(law.means) if below > 1e-7 else 0):
        growth += law.densities[2, k] / law.masses[2, k]
    return min(width, 2 * _PANEL / growth) if growth > 0 else width


@inline
def _add_point(law: BestArm, point: int, x: float, weight: float) -> None:
    n_arms, others, lower_means = len(law.means), law.scratch[0], law.scratch[1]
    before = after = 1.0
    for k in range(n_arms):
        others[k], mass = before, law.masses[point, k]
        lower_means[k] = law.moments[point, k] / mass if mass > 0 else x
        before *= mass
    for i in range(n_arms - 1, -1, -1):
        chance = weight * law.densities[point, i] * others[i] * after
        after *= law.masses[point, i]
        if chance > _NEGLIGIBLE * 1e-4:
            law.chances[i] += chance
            law.given[i, i] += chance * (x - lower_means[i])
            for j in range(n_arms):
                law.given[i, j] += chance * lower_means[j]


@inline
def _finish(law: BestArm, bounded: bool) -> None:
    n_arms, total = len(law.means), 0.0
    for i in range(n_arms):
        law.chances[i] *= law.chances[i] >= _NEGLIGIBLE
        total += law.chances[i]
    for j in range(n_arms):
        law.information[j] = law.means[j] = 0.0
        law.regrets[j] = 0.0 if bounded else law.shapes[1, j]
    # The means are taken from the same sums, so that one sure winner leaves no information at all.
    for i in range(n_arms):
        for j in range(n_arms if law.chances[i] else 0):
            law.given[i, j] /= law.chances[i]
            law.means[j] += law.chances[i] / total * law.given[i, j]
        law.chances[i] /= total
    for i in range(n_arms):
        for j in range(n_arms if law.chances[i] else 0):
            mean = law.given[i, j]
            divergence = kl_bernoulli(mean, law.means[j]) if bounded else (mean - law.means[j]) ** 2 / 2
            law.regrets[j] += law.chances[i] * (law.given[i, i] - mean)
            law.information[j] += law.chances[i] * divergence
