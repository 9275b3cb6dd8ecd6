"""The cheapest alternative in which a rival action catches up, for any family and any range of the means.

A rival with gap Δ catches up if the means of some items shift in its favour, by δ_i ≥ 0 with Σ δ_i = Δ.
With w_i observations of item i, the *evidence* against it is

    g(w) = min Σ w_i kl_i(δ_i)  =  max over ν ≥ 0 of  νΔ + Σ_i min over δ of [w_i kl_i(δ) − νδ].

Each δ_i is at most the item's *room*, the distance to the end of the range. For Gaussian rewards with no
range, g(w) = Δ² / Σ (2σ_i² / w_i). Every bound on regret or on samples, and OSSB, find g here.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.arrays import TIE, Bools, Floats, Ints
from ..core.families import Family, GaussianFamily
from ..core.jit import borrow, compiled, jit, never_inline

_INSIDE = 1 - 2.0**-50  # The divergence is infinite at an end of the support, so shifts stop just short.
_NEWTON_STEPS, _FREE_STEPS = 200, 8
_BY_ITEM = "dispersions", "known", "means", "signs", "rooms"
_SETTLED = 1e-13  # The shifts add up to the gap within this share of it.


@compiled
class Evidence(NamedTuple):
    """The items' distributions, and the direction in which each mean moves in a rival's favour."""

    family: Family
    low: float
    high: float
    quadratic: bool
    """Whether rewards are Gaussian and every room is infinite, so that g has its closed form."""
    dispersions: Floats
    """What divides each item's divergence: σ² for Gaussian rewards, and otherwise 1."""
    known: Bools
    """The items without noise, whose means no alternative can move."""
    means: Floats
    signs: Floats
    rooms: Floats
    tie: Floats
    """One number: the rounding error of a gap."""

    def place(self, item: int, mean: float, sign: float) -> None:
        """Set an item's mean, clipped to the range, and its direction: 1 up, −1 down, or 0 if it stays."""
        mean = min(max(mean, self.low), self.high)
        end, limit = (self.high, self.family.high) if sign > 0 else (self.low, self.family.low)
        room = abs(end - mean) * (_INSIDE if end == limit else 1.0)
        self.means[item], self.signs[item] = mean, sign
        self.rooms[item] = 0.0 if self.known[item] or sign == 0 else room

    def variance(self, item: int, reach: float) -> float:
        """Return the greatest variance within ``reach`` of the mean. So far, kl(δ) ≥ δ² / (2 variance)."""
        mean = min(max(self.family.noisiest, self.means[item] - reach), self.means[item] + reach)
        return self.dispersions[item] * self.family.variance(mean)  # type: ignore[no-any-return]

    def divergence(self, item: int, shift: float) -> float:
        """Return kl(δ), for a shift within the item's room."""
        if shift == 0:
            return 0.0
        return self.family.divergence(self.means[item], self.signs[item] * shift) / self.dispersions[item]  # type: ignore[no-any-return]

    def shift(self, item: int, slope: float) -> float:
        """Return the δ in the item's room that maximises ``slope`` δ − kl(δ)."""
        shift = self.family.shift_at(self.means[item], self.signs[item] * slope * self.dispersions[item])
        return abs(shift) if abs(shift) < self.rooms[item] else self.rooms[item]

    def shift_rate(self, item: int, shift: float) -> float:
        """Return the derivative of `shift` in the slope: 1 / kl''(δ), or 0 where δ is held at a limit."""
        if not 0 < shift < self.rooms[item]:
            return 0.0
        return self.dispersions[item] / self.family.curvature(self.means[item], self.signs[item] * shift)  # type: ignore[no-any-return]

    def gain(self, item: int, penalty: float) -> float:
        """Return the greatest δ − ``penalty`` kl(δ)."""
        if self.quadratic:
            return self.dispersions[item] / (2 * penalty)  # type: ignore[no-any-return]
        shift = self.shift(item, 1 / penalty)
        return shift - penalty * self.divergence(item, shift)

    def against(self, items: Ints, gap: float, counts: Floats) -> tuple[float, float]:
        """Return g(``counts``) for the rival that ``items`` can help, and its multiplier ν.

        Both are infinite if the rival can at most tie. ``counts`` are positive.
        """
        spread = room = 0.0
        for item in items:
            room += self.rooms[item]
            if self.rooms[item] > 0:
                spread += self.variance(item, gap / 2) / counts[item]
        if room * (1 - TIE) <= gap + self.tie[0]:
            return math.inf, math.inf
        if gap <= 0:
            return 0.0, 0.0
        if self.quadratic:
            return gap / spread * gap / 2, gap / spread
        return _root(self, items, gap, counts, gap / spread)


@jit
def _root(evidence: Evidence, items: Ints, gap: float, counts: Floats, nu: float) -> tuple[float, float]:
    """Find the multiplier at which the shifts close the gap, by Newton's method inside a bracket."""
    never_inline()
    evidence, low, high, leap = borrow(evidence), 0.0, math.inf, 4.0
    for step in range(_NEWTON_STEPS):
        missing, speed = gap, 0.0
        for item in items:
            shift = evidence.shift(item, nu / counts[item])
            missing -= shift
            speed += evidence.shift_rate(item, shift) / counts[item]
        low, high = (nu, high) if missing > 0 else (low, nu)
        if abs(missing) <= _SETTLED * gap or low >= high * (1 - 1e-15):
            break
        guess = nu + missing / speed
        if low < guess < high and (step < _FREE_STEPS or step % 2 == 0):
            nu = guess
        elif low > 0 and high < math.inf:
            nu = math.sqrt(low) * math.sqrt(high)
        else:
            nu, leap = nu * leap if low > 0 else nu / leap, min(leap * leap, 1e20)
    # The Lagrangian is a lower bound on g at any multiplier.
    total, missing = 0.0, gap
    for item in items:
        shift = evidence.shift(item, nu / counts[item])
        total += counts[item] * evidence.divergence(item, shift)
        missing -= shift
    return total + nu * missing, nu


def new_evidence(
    family: Family, variances: Floats, mean_range: tuple[float, float], sign: float = 0.0
) -> Evidence:
    """Return the evidence on items with no means yet. ``sign`` is their direction, if all will share one."""
    (low, high), known, d = map(float, mean_range), variances == 0, len(variances)
    unlimited = (sign < 0 or high == math.inf) and (sign > 0 or low == -math.inf) and not known.any()
    # A known item has no room, so its dispersion serves only as a scale.
    dispersions = np.where(known, variances[~known].min() if not known.all() else 1.0, variances)
    quadratic = family == GaussianFamily() and unlimited
    return Evidence(family, low, high, quadratic, dispersions, known, *np.zeros((3, d)), np.zeros(1))  # type: ignore[call-arg]


def selected(evidence: Evidence, items: Ints) -> Evidence:
    """Return the evidence on some of the items, numbered from 0."""
    return evidence._replace(**{name: getattr(evidence, name)[items] for name in _BY_ITEM})


@jit
def place_all(evidence: Evidence, means: Floats, signs: Floats) -> None:
    """Set every item's mean and direction."""
    for item in range(len(means)):
        evidence.place(item, means[item], signs[item])


@jit
def variances_within(evidence: Evidence, reaches: Floats) -> Floats:
    """Return `Evidence.variance` for every item."""
    result = np.zeros(len(reaches))
    for item in range(len(reaches)):
        result[item] = evidence.variance(item, reaches[item])
    return result


class Tangents(NamedTuple):
    """The evidence against each of some rivals and, for each of a rival's items, its derivatives."""

    evidence: Floats
    multipliers: Floats
    shifts: Floats
    """The cheapest alternative."""
    slopes: Floats
    """The gradient, kl_i(δ_i)."""
    curvatures: Floats
    """Minus the Hessian is diag(curvatures) − couplings couplingsᵀ."""
    couplings: Floats


@jit
def tangents(evidence: Evidence, starts: Ints, items: Ints, gaps: Floats, counts: Floats) -> Tangents:
    """Return the evidence against rivals. Rival k has the items ``items[starts[k]:starts[k + 1]]``."""
    evidence, size = borrow(evidence), len(items)
    values, shifts, slopes = np.zeros(len(gaps)), np.zeros(size), np.zeros(size)
    multipliers, curvatures, couplings = np.zeros(len(gaps)), np.zeros(size), np.zeros(size)
    for k in range(len(gaps)):
        values[k], nu = evidence.against(items[starts[k] : starts[k + 1]], gaps[k], counts)
        multipliers[k] = nu
        if nu == math.inf:
            continue
        total = 0.0
        for j in range(starts[k], starts[k + 1]):
            item = items[j]
            slope = nu / counts[item]
            shifts[j] = evidence.shift(item, slope)
            slopes[j] = evidence.divergence(item, shifts[j])
            rate = evidence.shift_rate(item, shifts[j]) / counts[item]
            curvatures[j], couplings[j], total = rate * slope * slope, rate * slope, total + rate
        for j in range(starts[k], starts[k + 1]):
            couplings[j] = couplings[j] / math.sqrt(total) if total > 0 else 0.0
    return Tangents(values, multipliers, shifts, slopes, curvatures, couplings)
