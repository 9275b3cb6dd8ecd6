"""The indexes of ESCB and ESCB-KL, all of the form min over λ > 0 of Σ_i term(i, λ) + constant(λ).

For each action the sum is convex in λ, which is all that the searches rely on.
"""

import math
from typing import Any, NamedTuple

from ...core.arrays import TIE, Floats, Ints
from ...core.families import FAMILIES
from ...core.jit import compiled, jit

_ALMOST_ONE = 1 - 2.0**-52
"""A mean rises by this share of its room at most, since a divergence may be infinite at the very end."""

_TINY = 1e-250


@compiled
class RootIndex(NamedTuple):
    """means·x + √(spreads·x), since √z is the least λz + 1/(4λ). A spread is a variance."""

    means: Floats
    spreads: Floats

    def term(self, item: int, multiplier: float) -> float:
        return self.means[item] + multiplier * self.spreads[item]  # type: ignore[no-any-return]

    def perturbed(self, item: int, multiplier: float, factor: float) -> float:
        """Return the term, moved within rounding to break ties."""
        return self.term(item, multiplier) * factor

    def on(self, means: Floats, spreads: Floats, level: float) -> "RootIndex":
        """Return this kind of index on other statistics. Variances already hold the level."""
        return RootIndex(means, spreads)

    def same(self, item: int, other: int) -> bool:
        """Return whether two items add the same to every index."""
        return self.means[item] == self.means[other] and self.spreads[item] == self.spreads[other]  # type: ignore[no-any-return]

    def constant(self, multiplier: float) -> float:
        return 0.25 / multiplier

    def evaluate(self, items: Ints) -> tuple[float, float]:
        """Return an action's index, and the multiplier that attains it."""
        mean = variance = 0.0
        for item in items:
            mean += self.means[item]
            variance += self.spreads[item]
        root = math.sqrt(variance)
        return mean + root, 0.5 / root

    def first_multiplier(self, size: int) -> float:
        total, scale = 0.0, 0.0
        for item in range(len(self.means)):
            total += self.spreads[item]
            scale = max(scale, abs(self.means[item]))
        root = math.sqrt(total * size / len(self.means))
        return 0.5 / (root if root > 0 else scale if scale > 0 else 1.0)


@compiled
class DivergenceIndex(NamedTuple):
    """The largest q·x with Σ_i x_i d(means_i, q_i) / spreads_i ≤ level and q ≤ high, for a family's d.

    Costs come negated, with ``sign`` −1, and no mean is above ``high``. A spread is 1 / count, times sd²
    for Gaussian rewards: 0 pins an item to its mean, and infinity frees it.
    """

    means: Floats
    spreads: Floats
    level: float
    family: Any
    sign: float
    high: float

    def optimum(self, item: int, multiplier: float) -> tuple[float, float]:
        """Return the q − mean that maximises q − multiplier d(mean, q) / spread, and that d / spread."""
        mean, spread = self.sign * self.means[item], self.spreads[item]
        room = (self.high - self.means[item]) * _ALMOST_ONE
        if spread == 0 or room == 0:
            return 0.0, 0.0
        rise = min(abs(self.family.shift_at(mean, self.sign * spread / multiplier)), room)
        return rise, self.family.divergence(mean, self.sign * rise) / spread

    def term(self, item: int, multiplier: float) -> float:
        rise, divergence = self.optimum(item, multiplier)
        return self.means[item] + rise - multiplier * divergence  # type: ignore[no-any-return]

    def perturbed(self, item: int, multiplier: float, factor: float) -> float:
        """Return the term, moved within rounding to break ties. A term of 0 moves too, but only down."""
        return self.term(item, multiplier) * factor - _TINY * (factor - 1 + TIE)

    def on(self, means: Floats, spreads: Floats, level: float) -> "DivergenceIndex":
        """Return this kind of index on other statistics."""
        return DivergenceIndex(means, spreads, level, self.family, self.sign, self.high)

    def same(self, item: int, other: int) -> bool:
        """Return whether two items add the same to every index."""
        mean = self.means[item]
        return mean == self.means[other] and (mean == self.high or self.spreads[item] == self.spreads[other])  # type: ignore[no-any-return]

    def constant(self, multiplier: float) -> float:
        return multiplier * self.level

    def evaluate(self, items: Ints) -> tuple[float, float]:
        """Return an action's index, and the multiplier that attains it."""
        return _divergence_index(self, items)

    def variance(self, item: int) -> float:
        """Return about the variance of an item's estimate, from which to guess a multiplier."""
        spread = self.spreads[item] if self.spreads[item] < math.inf else 0.0
        return max(self.family.variance(self.sign * self.means[item]), 0.01) * spread

    def first_multiplier(self, size: int) -> float:
        total = 0.0
        for item in range(len(self.means)):
            total += self.variance(item)
        return math.sqrt(total * size / (2 * self.level * len(self.means))) or 1.0


@jit
def _divergence_index(index: DivergenceIndex, items: Ints) -> tuple[float, float]:
    """Newton's method on the logarithms of the multiplier and the divergence, kept inside a bracket."""
    variance = 0.0
    for item in items:
        variance += index.variance(item)
    multiplier = math.sqrt(variance / (2 * index.level)) or 1.0
    low, high, value = 0.0, math.inf, 0.0
    for _ in range(200):
        total, used, slope, can_rise = 0.0, 0.0, 0.0, False
        for item in items:
            mean, spread = index.means[item], index.spreads[item]
            rise, divergence = index.optimum(item, multiplier)
            total, used = total + (mean + rise), used + divergence
            if spread > 0 and rise < (index.high - mean) * _ALMOST_ONE:
                can_rise = True
                slope += (
                    spread / index.family.curvature(index.sign * mean, index.sign * rise) if rise else 0.0
                )
        slack = index.level - used
        if slack >= 0 and not can_rise:
            return total, 0.0
        value = total + multiplier * slack
        if slack > 0:
            high = multiplier
        else:
            low = multiplier
        # The value's error is of second order in the slack.
        if abs(slack) <= 1e-8 * index.level or high - low <= 1e-13 * low:
            break
        step = math.log(used / index.level) * used * multiplier * multiplier / slope if used > 0 else -5.0
        multiplier *= math.exp(min(5.0, max(-5.0, step)))
        if not low < multiplier < high:
            multiplier = math.sqrt(low * high)
    return value, multiplier


def limited_index(means: Floats, variances: Floats, high: float) -> DivergenceIndex:
    """Return ESCB's index where no mean can be above ``high``. Without a limit, its λ is √(variances·x)."""
    return DivergenceIndex(means, variances, 0.5, FAMILIES["gaussian"], 1.0, high)
