"""The evidence that samples give against a rival action.

With ``counts[i]`` samples of item i, the evidence against a rival S of the best action B is

    inf { Σ_i counts[i] KL(μ_i, λ_i) : λ(S) ≥ λ(B) }  =  max over z ≥ 0 of  Σ_{i ∈ S ⊕ B} φ_i(z),

where z is the constraint's multiplier, and φ_i is the item's part of the Lagrangian.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.divergence import kl_bernoulli, tilt_bernoulli
from ...core.jit import borrow, compiled, jit, never_inline

_BELOW_ONE = 1 - 2.0**-53
_ROOT_PRECISION = 1e-12
_FREE_ROOT_STEPS, _MOST_ROOT_STEPS = 10, 300


@compiled
class Evidence(NamedTuple):
    """The divergence, Gaussian or Bernoulli, around given means and their best action."""

    bernoulli: bool
    minimize: bool
    variances: Floats
    inside: Bools  # whether each item is in the best action
    losses: Floats  # what a rival loses by differing on each item
    origins: Floats  # the Bernoulli mean, or 1 minus it: whichever must rise for a rival to gain
    tie: Floats

    def place(self, item: int, value: float) -> None:
        """Set an item's value: its mean, negated if means are costs."""
        self.losses[item] = value if self.inside[item] else -value
        self.origins[item] = abs(value) if self.inside[item] == self.minimize else 1 - abs(value)

    def shift(self, item: int, count: float, z: float) -> float:
        """Return how far the item's mean moves in a rival's favour at multiplier ``z``."""
        if self.bernoulli:
            origin = self.origins[item]
            return max(min(tilt_bernoulli(origin, z / count), _BELOW_ONE) - origin, 0.0)
        return z * self.variances[item] / count  # type: ignore[no-any-return]

    def divergence(self, item: int, shift: float) -> float:
        """Return the divergence of one sample when the item's mean moves by ``shift``."""
        if self.bernoulli:
            origin = self.origins[item]
            return kl_bernoulli(origin, min(origin + shift, _BELOW_ONE)) if shift > 0 else 0.0
        return shift * shift / (2 * self.variances[item])  # type: ignore[no-any-return]

    def part(self, item: int, count: float, z: float) -> float:
        """Return φ_i(z)."""
        shift = self.shift(item, count, z)
        return count * self.divergence(item, shift) + z * (self.losses[item] - shift)  # type: ignore[no-any-return]

    def against(self, items: Ints, counts: Floats) -> tuple[float, float]:
        """Return the evidence against the rival that differs on ``items``, and its multiplier."""
        gap = spread = 0.0
        for item in items:
            gap += self.losses[item]
            spread += self.variances[item] / counts[item]
        if gap <= self.tie[0]:
            return 0.0, 0.0
        if self.bernoulli:
            return _against_bernoulli(self, items, counts, gap, gap / spread)
        return gap * gap / (2 * spread), gap / spread


@jit
def _against_bernoulli(
    evidence: Evidence, items: Ints, counts: Floats, gap: float, z: float
) -> tuple[float, float]:
    """Find the multiplier at which the shifts close the gap, by Newton's method inside a bracket."""
    never_inline()
    evidence, n_raised = borrow(evidence), 0
    for item in items:
        n_raised += evidence.inside[item] == evidence.minimize
    if n_raised == 0:
        return math.inf, math.inf  # Only means of exactly 0 would close the gap.
    low, high = 0.0, math.inf
    for step in range(_MOST_ROOT_STEPS):
        missing, slope = gap, 0.0
        for item in items:
            p, shift = evidence.origins[item], evidence.shift(item, counts[item], z)
            missing -= shift
            if shift > 0:
                slope += 1 / (counts[item] * (p / (p + shift) ** 2 + (1 - p) / (1 - p - shift) ** 2))
        if abs(missing) <= _ROOT_PRECISION * gap + 2.0**-52 * len(items):
            break
        low, high = (z, high) if missing > 0 else (low, z)
        z += missing / slope
        # Newton's method can leap or crawl where a mean is near 0 or 1.
        if not low < z < min(high, 64 * low if low > 0 else high) or (step > _FREE_ROOT_STEPS and step % 2):
            z = 8 * low if high == math.inf else (low + high) / 2
    total = 0.0
    for item in items:
        total += evidence.part(item, counts[item], z)
    return total, z


def new_evidence(sd: Floats, *, bernoulli: bool, minimize: bool) -> Evidence:
    """Return the divergence of this noise, with no means yet."""
    d = len(sd)
    variances = np.full(d, 0.25) if bernoulli else sd**2
    return Evidence(
        bernoulli, minimize, variances, np.zeros(d, np.bool_), np.zeros(d), np.zeros(d), np.zeros(1)
    )
