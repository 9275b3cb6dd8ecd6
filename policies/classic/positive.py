"""kl-UCB and Thompson sampling on Poisson and exponential rewards, and kl-UCB on a user's family."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.families import Family
from ...core.jit import compiled, inline
from ...envs.problem import Feedback, Structure
from ..parts.arms import own_position
from ..parts.choice import random_argmax
from ..parts.distances import exploration_level

_NEWTON_STEPS, _MOST_STEPS = 6, 200
_SETTLED = 1e-12


@inline
def _exponent(level: float, sign: float) -> float:
    """Return the v of this sign with e^v − 1 − v = ``level``. Newton's method nears it from outside."""
    v = level + math.sqrt(2 * level)
    v = math.log1p(v) if sign > 0 else -v
    for _ in range(_NEWTON_STEPS if level > 1e-20 else 0):
        slope = math.expm1(v)
        v -= (slope - v - level) / slope
    return v


@compiled
class ArmSums(NamedTuple):
    """Each arm's count and sum. ``sign`` is −1 for costs."""

    thompson: bool
    poisson: bool
    sign: float
    counts: Floats
    sums: Floats

    def index(self, arm: int, level: float) -> float:  # type: ignore[override]
        """Return the best q with count · d(mean, q) ≤ ``level``."""
        count: float = self.counts[arm]
        total: float = self.sums[arm]
        if not self.poisson:
            return total / count * math.exp(-_exponent(level / count, -self.sign))
        if total == 0:
            return level / count if self.sign > 0 else 0.0
        return total / count * math.exp(_exponent(level / total, self.sign))

    def score(self, arm: int, level: float, rng: np.random.Generator) -> float:
        return self.draw(arm, rng) if self.thompson else self.index(arm, level)

    def draw(self, arm: int, rng: np.random.Generator) -> float:
        """Return a draw of the mean from its posterior under Jeffreys' prior."""
        count: float = self.counts[arm]
        total: float = self.sums[arm]
        return rng.standard_gamma(total + 0.5) / count if self.poisson else total / rng.standard_gamma(count)


@compiled
class FamilySums(NamedTuple):
    """Like `ArmSums`, for the index in any family."""

    family: Family
    sign: float
    counts: Floats
    sums: Floats

    def score(self, arm: int, level: float, rng: np.random.Generator) -> float:
        """Return the best q with count · d(mean, q) ≤ ``level``, by Newton's method inside a bracket."""
        family, sign, allowed = self.family, self.sign, level / self.counts[arm]
        mean: float = self.sums[arm] / self.counts[arm]
        near, far = 0.0, family.high - mean if sign > 0 else mean - family.low
        shift = min(max(math.sqrt(2 * allowed * family.variance(mean)), _SETTLED * allowed), far / 2)
        for _ in range(_MOST_STEPS if shift > 0 else 0):
            excess = family.divergence(mean, sign * shift) - allowed
            near, far = (shift, far) if excess < 0 else (near, shift)
            if abs(excess) <= _SETTLED * allowed or near >= far * (1 - _SETTLED):
                break
            shift -= excess * family.variance(mean + sign * shift) / shift
            if not near < shift < far:
                shift = (near + far) / 2
        return mean + sign * shift


@compiled
class PositiveState(NamedTuple):
    """Play each arm once, and then the best score."""

    c: float
    totals: Any
    scores: Floats
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        totals, level = self.totals, exploration_level(t, self.c)
        for arm in range(len(self.scores)):
            if totals.counts[arm] == 0:
                self.scores[arm] = math.inf
            else:
                self.scores[arm] = min(totals.sign * totals.score(arm, level, self.rng), 1e300)
        self.action[0] = random_argmax(self.scores, self.rng)
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.totals.counts[action[0]] += 1
        self.totals.sums[action[0]] += feedback.outcomes[own_position(action, feedback)]


def positive_state(structure: Structure, rng: np.random.Generator, c: float | None = None) -> PositiveState:
    """Return the state of kl-UCB with this ``c`` or, with none, of Thompson sampling."""
    counts, sums, scores = np.zeros((3, structure.n_items))
    totals = ArmSums(c is None, structure.family == "poisson", structure.sign, counts, sums)
    return PositiveState(float(c or 0), totals, scores, np.zeros(1, np.int64), rng)


def family_state(structure: Structure, rng: np.random.Generator, c: float) -> PositiveState:
    """Return the state of kl-UCB in the divergence of the structure's family."""
    counts, sums, scores = np.zeros((3, structure.n_items))
    totals = FamilySums(structure.reward_family, structure.sign, counts, sums)
    return PositiveState(float(c), totals, scores, np.zeros(1, np.int64), rng)
