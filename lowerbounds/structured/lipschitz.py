"""Lipschitz means. With D the distances, raising arm j to x raises each arm k to at least x − D_jk."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import TIE, Bools, Floats
from ...core.families import Family
from ...core.jit import jit
from ...envs.means.lipschitz import Lipschitz
from ..program import Alternatives, Primal, Separation, register_program
from .finite import FixedAlternatives
from .program import StructuredProgram, StructuredSamples


class KnownWinners(StructuredProgram):
    """A program whose formulas tell which rivals can do better than tie, so that alternatives may tie.

    The formulas also take estimates that lie outside the set.
    """

    @cached_property
    def rooms(self) -> Floats:
        """The most by which each arm can beat the best one, beyond any lift."""
        raise NotImplementedError

    @cached_property
    def winners(self) -> Bools:
        """Which arms are rivals that can win."""
        return (self.rooms > TIE * np.abs(self.means[~self.far]).max()) & (self.gaps > 0)  # type: ignore[no-any-return]

    @property
    def headroom(self) -> float:
        """How far the best mean is from the better end of the range."""
        return float(abs(self.structure.mean_range[self.sign > 0] - self.means[self.best]))

    @property
    def room(self) -> float | None:
        return float(np.abs(self.rooms[self.rivals]).min(initial=math.inf))

    def pin_slopes(self, primal: Primal, alternatives: Alternatives) -> Floats:
        # Every mean that is raised keeps its distance from the best one.
        lists, counts = alternatives.items, primal.actions.totals(primal.rates, len(self.means))
        slopes = lists.reduce(np.add, counts[lists.entries] * self.slopes(alternatives)[1])
        return np.outer(slopes, np.arange(len(counts)) == self.best)

    def fitted(self, means: Floats) -> Floats:
        return means

    def padded(self, primal: Primal) -> Primal:
        return primal

    def confuses(self, shifts: Floats) -> bool:
        slack = 1e-9 * self.gaps + 2.0**-50 * np.abs(self.means)
        return bool((self.winners & (self.wins(shifts) >= -slack)).any())


@register_program(Lipschitz)
class LipschitzProgram(FixedAlternatives, KnownWinners):
    """C is one linear program: λ_k = max(μ_k, μ* − D_jk) for rival j."""

    @cached_property
    def rooms(self) -> Floats:
        limits = (self.structure.means_set.distances - self.gaps)[:, ~self.movable].min(axis=1)
        return np.minimum(limits, self.headroom) - self.lift  # type: ignore[no-any-return]

    def candidates(self) -> Floats:
        distances = self.structure.means_set.distances[self.winners]
        return self.sign * np.maximum(self.gaps + self.lift - distances, 0.0)  # type: ignore[no-any-return]


@register_program(Lipschitz)
class LipschitzSamples(StructuredSamples, KnownWinners):
    """Rival j meets the best arm at some x, and λ_k = min(max(μ_k, x − D_jk), x + D_*k)."""

    @classmethod
    def applies(cls, structure: Any) -> bool:
        return structure.family != "exponential" and bool(structure.dispersions.all())

    @cached_property
    def rooms(self) -> Floats:
        return self.structure.means_set.distances[self.best]  # type: ignore[no-any-return]

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        distances, weights = self.structure.means_set.distances, self.weights(primal)
        rises, caps = self.gaps - distances[self.winners], self.gaps + distances[self.best]
        shifts, floors = _meetings(self.family, self.means, self.sign, weights, rises, caps)
        return Separation(Alternatives.of_rows(shifts), float(floors.min(initial=math.inf)))


@jit
def _meetings(
    family: Family, means: Floats, sign: float, weights: Floats, rises: Floats, caps: Floats
) -> tuple[Floats, Floats]:
    """Bisect on t = μ* − x for each rival. An arm improves by between ``rises`` − t and ``caps`` − t.

    The evidence is convex in t, so its tangent at the last point gives a floor.
    """
    shifts, floors = np.zeros(rises.shape), np.zeros(len(rises))
    for rival in range(len(rises)):
        low, high = 0.0, rises[rival].max()
        for _ in range(44):
            t, slope = (low + high) / 2, 0.0
            for k in range(len(means)):
                shifts[rival, k] = sign * min(max(rises[rival, k] - t, 0.0), caps[k] - t)
                if shifts[rival, k] != 0:
                    slope -= (
                        sign * weights[k] * shifts[rival, k] / family.variance(means[k] + shifts[rival, k])
                    )
            low, high = (t, high) if slope < 0 else (low, t)
        for k in range(len(means)):
            floors[rival] += weights[k] * family.divergence(means[k], shifts[rival, k])
        floors[rival] -= abs(slope) * (high - low)
    return shifts, floors
