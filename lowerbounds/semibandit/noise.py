"""How well observations rule out a rival action, for Gaussian and Bernoulli rewards.

A rival with gap Δ becomes optimal if its items' values are raised by δ_i ≥ 0 with Σ δ_i = Δ. With w_i
observations of item i per ln T, its *evidence* is g(w) = min Σ w_i kl_i(δ_i), and it is ruled out if
g(w) ≥ 1. For Gaussian rewards kl_i(δ) = δ²/v_i with v_i = 2σ_i², so that g(w) = Δ² / Σ (v_i / w_i).
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.divergence import kl_shifted
from ...core.jit import borrow, compiled, jit

_NEWTON_STEPS = 200
_SETTLED = 1e-13  # The raises add up to the gap within this share of it.


@compiled
class Noise(NamedTuple):
    """The reward distributions of the items that need exploring, by their rank."""

    bernoulli: bool
    scales: Floats
    """v_i. For Bernoulli rewards, that of a similar Gaussian, which serves only for scaling."""
    masses: Floats
    """The chance of the better outcome."""
    rooms: Floats
    """The chance of the worse outcome: the most that a value can be raised."""
    tie: float

    def tilt(self, rank: int, slope: float) -> tuple[float, float]:
        """Return the raise δ at which kl' equals ``slope``, and the room that it leaves."""
        if not self.bernoulli:
            return slope * self.scales[rank] / 2, math.inf
        mass, room = self.masses[rank], self.rooms[rank]
        # The root of slope (mass + δ)(room − δ) = δ, in the form that does not cancel.
        linear = 1 / slope - (room - mass)
        root = math.sqrt(linear * linear + 4 * mass * room)
        shift = 2 * mass * room / (linear + root) if linear > 0 else (root - linear) / 2
        return shift, room - shift if 2 * shift <= room else shift / (slope * (mass + shift))

    def divergence(self, rank: int, shift: float, left: float) -> float:
        """Return kl(δ), for a raise and the room that it leaves."""
        if self.bernoulli:
            return kl_shifted(self.masses[rank], self.rooms[rank], shift, left)
        return shift / self.scales[rank] * shift  # type: ignore[no-any-return]

    def give(self, rank: int, shift: float, left: float) -> float:
        """Return 1 / kl''(δ), or 0 for a raise that is held at a limit."""
        if not self.bernoulli:
            return self.scales[rank] / 2  # type: ignore[no-any-return]
        if shift == 0:
            return 0.0
        return 1 / (self.masses[rank] / (self.masses[rank] + shift) ** 2 + self.rooms[rank] / left**2)  # type: ignore[no-any-return]

    def gain(self, rank: int, charge: float) -> float:
        """Return the greatest δ − ``charge`` kl(δ)."""
        if not self.bernoulli:
            return self.scales[rank] / (4 * charge)  # type: ignore[no-any-return]
        if charge == 0:
            return self.rooms[rank]  # type: ignore[no-any-return]
        shift, left = self.tilt(rank, 1 / charge)
        return shift - charge * self.divergence(rank, shift, left)


@jit
def evidence(noise: Noise, ranks: Ints, gap: float, counts: Floats) -> tuple[float, float]:
    """Return g(``counts``) for one rival, and the multiplier ν = w_i kl_i'(δ_i) of its cheapest raises.

    Both are infinite if the rival cannot be raised far enough. ``counts`` are positive.
    """
    noise = borrow(noise)
    spread, room = 0.0, 0.0
    for rank in ranks:
        spread += noise.scales[rank] / counts[rank]
        room += noise.rooms[rank]
    if room <= gap + noise.tie:
        return math.inf, math.inf
    slope = 2 * gap / spread
    if not noise.bernoulli:
        return gap / spread * gap, slope
    low, high, leap = 0.0, math.inf, 4.0
    for step in range(_NEWTON_STEPS):
        missing, speed = gap, 0.0
        for rank in ranks:
            shift, left = noise.tilt(rank, slope / counts[rank])
            missing -= shift
            speed += noise.give(rank, shift, left) / counts[rank]
        low, high = (slope, high) if missing > 0 else (low, slope)
        if abs(missing) <= _SETTLED * gap or low >= high * (1 - 1e-15):
            break
        guess = slope + missing / speed
        if low < guess < high and (step < 8 or step % 2 == 0):
            slope = guess
        elif low > 0 and high < math.inf:
            slope = math.sqrt(low) * math.sqrt(high)
        else:
            slope, leap = slope * leap if low > 0 else slope / leap, min(leap * leap, 1e20)
    # The Lagrangian is a lower bound on g at any multiplier.
    total, missing = 0.0, gap
    for rank in ranks:
        shift, left = noise.tilt(rank, slope / counts[rank])
        total += counts[rank] * noise.divergence(rank, shift, left)
        missing -= shift
    return total + slope * missing, slope


class Tangents(NamedTuple):
    """Each rival's evidence at some counts, and for each entry of its list the terms of the derivatives."""

    evidence: Floats
    raises: Floats
    slopes: Floats
    """The gradient, kl_i(δ_i)."""
    bends: Floats
    """Minus the Hessian is diag(bends) − couplings couplingsᵀ."""
    couplings: Floats


@jit
def tangents(noise: Noise, starts: Ints, ranks: Ints, gaps: Floats, counts: Floats) -> Tangents:
    """Return the evidence against each of a batch of rivals, with its derivatives."""
    noise, size = borrow(noise), len(ranks)
    values, raises, slopes = np.zeros(len(gaps)), np.zeros(size), np.zeros(size)
    bends, couplings = np.zeros(size), np.zeros(size)
    for k in range(len(gaps)):
        values[k], slope = evidence(noise, ranks[starts[k] : starts[k + 1]], gaps[k], counts)
        if slope == math.inf:
            continue
        total = 0.0
        for j in range(starts[k], starts[k + 1]):
            rank = ranks[j]
            own = slope / counts[rank]
            raises[j], left = noise.tilt(rank, own)
            slopes[j] = noise.divergence(rank, raises[j], left)
            give = noise.give(rank, raises[j], left) / counts[rank]
            bends[j], couplings[j] = give * own * own, give * own
            total += give
            raises[j] = min(raises[j], noise.rooms[rank] * (1 - _SETTLED))  # so that its divergence is finite
        for j in range(starts[k], starts[k + 1]):
            couplings[j] = couplings[j] / math.sqrt(total) if total > 0 else 0.0
    return Tangents(values, raises, slopes, bends, couplings)


@jit
def divergences(noise: Noise, ranks: Ints, raises: Floats) -> Floats:
    """Return kl(δ) for each rank and raise: infinite if the raise leaves no room."""
    noise, result = borrow(noise), np.zeros(len(ranks))
    for j in range(len(ranks)):
        left = noise.rooms[ranks[j]] - raises[j]
        if raises[j] > 0:
            result[j] = noise.divergence(ranks[j], raises[j], left) if left > 0 else math.inf
    return result


@jit
def top_up(noise: Noise, ranks: Ints, gap: float, counts: Floats, margin: float) -> float:
    """If a rival is violated, add plays of it to ``counts`` until it is not. Return how many."""
    noise, added, goal = borrow(noise), 0.0, 1.0
    while True:
        value, slope = evidence(noise, ranks, gap, counts)
        if value >= goal:
            return added
        speed, goal = 0.0, 1 + margin / 2
        for rank in ranks:
            shift, left = noise.tilt(rank, slope / counts[rank])
            speed += noise.divergence(rank, shift, left)
        # The evidence is concave, so Newton's step never overshoots.
        step = (1 + margin - value) / speed
        added += step
        for rank in ranks:
            counts[rank] += step
