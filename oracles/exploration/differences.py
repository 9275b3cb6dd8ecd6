"""Rivals of the best action, each named by the items on which it differs from it."""

import math
from typing import NamedTuple

from ...core.arrays import TIE, Bools, Floats, Ints
from ...core.jit import compiled
from ..evidence import Evidence

_NEARLY = 0.999  # At twice the mean the curvature is 0.


@compiled
class Differences(NamedTuple):
    """A rival gains if the best action's items get worse, and its own get better."""

    evidence: Evidence
    sign: float
    """1 for rewards, and −1 for costs."""
    inside: Bools
    """Whether each item is in the best action."""
    losses: Floats
    """What a rival loses by differing on each item."""
    reach: Floats
    """One number, above any gap. No Poisson mean need rise by more, and a limit keeps `part` finite."""

    def clipped(self, value: float) -> float:
        """Return the nearest value whose mean is in the range."""
        return self.sign * min(max(self.sign * value, self.evidence.low), self.evidence.high)

    def place(self, item: int, value: float) -> None:
        """Set an item's value: its mean, negated if means are costs."""
        side = -1.0 if self.inside[item] else 1.0
        self.losses[item] = -side * value
        evidence = self.evidence
        evidence.place(item, self.sign * value, self.sign * side)
        if evidence.family.noisiest == math.inf and evidence.signs[item] > 0:
            # An exponential divergence is convex only until the mean doubles, so the search ends there.
            mean = evidence.means[item]
            reach = _NEARLY * mean if evidence.family.curvature(mean, 2 * mean) < 0 else self.reach[0]
            evidence.rooms[item] = min(evidence.rooms[item], reach)

    def part(self, item: int, count: float, z: float) -> float:
        """Return φ_i(z), the item's part of the Lagrangian. The evidence is the greatest Σ φ_i(z)."""
        shift = self.evidence.shift(item, z / count)
        return count * self.evidence.divergence(item, shift) + z * (self.losses[item] - shift)  # type: ignore[no-any-return]

    def against(self, items: Ints, counts: Floats) -> tuple[float, float]:
        """Return the evidence against the rival that differs on ``items``, and its multiplier."""
        gap = size = 0.0
        for item in items:
            gap, size = gap + self.losses[item], size + abs(self.losses[item])
        return self.evidence.against(items, gap if gap > TIE * size else 0.0, counts)
