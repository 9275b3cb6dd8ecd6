"""The indexes of ESCB and ESCB-KL, both of the form min over λ > 0 of Σ_i term(i, λ) + constant(λ).

For each action the sum is convex in λ, which is all that the search relies on.
"""

import math
from typing import NamedTuple

from ...core.arrays import Floats, Ints
from ...core.divergence import kl_bernoulli, tilt_bernoulli
from ...core.jit import compiled, jit

_BELOW_ONE = 1 - 2.0**-53


@compiled
class RootIndex(NamedTuple):
    """means·x + √(spreads·x), since √z is the least λz + 1/(4λ). A spread is a variance."""

    means: Floats
    spreads: Floats

    def term(self, item: int, multiplier: float) -> float:
        return self.means[item] + multiplier * self.spreads[item]  # type: ignore[no-any-return]

    def perturbed(self, item: int, multiplier: float, stretch: float) -> float:
        """Return the term, moved within rounding to break ties."""
        return self.term(item, multiplier) * stretch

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
class KLIndex(NamedTuple):
    """The largest (q + shift)·x with Σ_i x_i kl(means_i, q_i) / spreads_i ≤ level.

    A spread is 1 / count: 0 pins an item to its mean, and infinity frees it.
    """

    means: Floats
    spreads: Floats
    level: float
    shift: float

    def term(self, item: int, multiplier: float) -> float:
        raised, divergence = _raise(self.means[item], self.spreads[item], multiplier)
        return raised + self.shift - multiplier * divergence

    def perturbed(self, item: int, multiplier: float, stretch: float) -> float:
        """Return the term, moved within rounding to break ties. A cost of 0 moves too, but never below 0."""
        return self.term(item, multiplier) * stretch + self.shift * abs(stretch - 1)

    def on(self, means: Floats, spreads: Floats, level: float) -> "KLIndex":
        """Return this kind of index on other statistics."""
        return KLIndex(means, spreads, level, self.shift)

    def same(self, item: int, other: int) -> bool:
        """Return whether two items add the same to every index."""
        mean = self.means[item]
        return mean == self.means[other] and (mean == 1 or self.spreads[item] == self.spreads[other])  # type: ignore[no-any-return]

    def constant(self, multiplier: float) -> float:
        return multiplier * self.level

    def evaluate(self, items: Ints) -> tuple[float, float]:
        """Return an action's index, and the multiplier that attains it."""
        return _kl_index(self, items)

    def first_multiplier(self, size: int) -> float:
        total = 0.0
        for spread in self.spreads:
            total += min(spread, 1.0)
        return math.sqrt(max(total, 1e-30) * size / (8 * self.level * len(self.means)))


@jit
def _raise(mean: float, spread: float, multiplier: float) -> tuple[float, float]:
    """Return the q that maximises q - multiplier kl(mean, q) / spread, and that kl / spread."""
    if spread == 0 or mean == 1:
        return mean, 0.0
    if spread == math.inf:
        return 1.0, 0.0
    raised = max(mean, min(tilt_bernoulli(mean, spread / multiplier), _BELOW_ONE))
    return raised, kl_bernoulli(mean, raised) / spread


@jit
def _kl_index(index: KLIndex, items: Ints) -> tuple[float, float]:
    """Newton's method on the logarithms of the multiplier and the divergence, kept inside a bracket."""
    variance = 0.0
    for item in items:
        if index.spreads[item] < math.inf:
            variance += max(index.means[item] * (1 - index.means[item]), 0.01) * index.spreads[item]
    multiplier = math.sqrt(max(variance, 1e-60) / (2 * index.level))
    low, high, value = 0.0, math.inf, 0.0
    for _ in range(200):
        total, used, curvature = 0.0, 0.0, 0.0
        for item in items:
            mean, spread = index.means[item], index.spreads[item]
            raised, divergence = _raise(mean, spread, multiplier)
            total += raised + index.shift
            used += divergence
            if divergence > 0:
                curvature += spread / (mean / (raised * raised) + (1 - mean) / ((1 - raised) * (1 - raised)))
        slack = index.level - used
        value = total + multiplier * slack
        if slack > 0:
            high = multiplier
        else:
            low = multiplier
        # The value's error is of second order in the slack; or, where all items reach 1, of first in λ.
        if abs(slack) <= 1e-8 * index.level or high * index.level < 1e-17 or high - low <= 1e-13 * low:
            break
        step = math.log(used / index.level) * used * multiplier * multiplier / curvature if used > 0 else -5.0
        multiplier *= math.exp(min(5.0, max(-5.0, step)))
        if not low < multiplier < high:
            multiplier = math.sqrt(low * high)
    return value, multiplier
