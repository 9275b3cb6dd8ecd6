"""CKL-UCB, for Lipschitz means."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ..parts.arms import ArmPolicy
from ..parts.distances import exploration_level
from .arms import NONE, Arms, arms_of

_HALVINGS = 20  # The leader's index is found to a millionth of its own kl-UCB radius.
_LEVEL = 1 - 1e-9  # An index that equals the leader's but for rounding is not above it.


@compiled
class CKLUCBState(NamedTuple):
    arms: Arms
    distances: Floats
    nearest: Ints
    """Each row lists the arms from the nearest."""
    c: float
    above: Floats
    action: Ints

    def evidence(self, arm: int, index: float, level: float, worst: float) -> float:
        """Return Σ_i N_i d⁺(μ̂_i, ``index`` − D_i), or a part of it that is already above ``level``."""
        total = 0.0
        for other in self.nearest[arm]:
            value = index - self.distances[arm, other]
            if total > level or value <= worst:
                break
            if value > self.arms.values[other]:
                total += self.arms.evidence(other, value)
        return total

    def upper(self, arm: int, level: float, worst: float) -> float:
        low, high = self.arms.values[arm], self.arms.upper(arm, level)
        if self.evidence(arm, high, level / _LEVEL, worst) > level / _LEVEL:
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                low, high = (
                    (low, middle) if self.evidence(arm, middle, level, worst) > level else (middle, high)
                )
        return high

    def select(self, t: int, context: Any) -> Ints:
        arms, level = self.arms, exploration_level(t, self.c)
        self.action[0] = arms.short_of(math.log(math.log(max(t, 3))))
        if self.action[0] == NONE:
            leader, worst = arms.leader(arms.values), math.inf
            for value in arms.values:
                worst = min(worst, value)
            index = self.upper(leader, level, worst)
            # The evidence grows with the index, so one sum tells whether an arm's is above the leader's.
            for arm in range(len(self.above)):
                self.above[arm] = arm != leader and self.evidence(arm, index, level, worst) < _LEVEL * level
            rival = arms.least_played(self.above, 1.0)
            self.action[0] = leader if rival == NONE else rival
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.arms.learn(action, feedback)


@dataclass(frozen=True, kw_only=True)
class CKLUCB(ArmPolicy):
    """Play the least played arm whose index is above the leader's, or else the leader.

    After Algorithm 2 of Magureanu, Combes and Proutiere (2014). The leader has the best mean so far. With D
    the distances, arm k's index is the largest q ≥ μ̂_k with Σ_i N_i d(μ̂_i, max(μ̂_i, q − D_ki)) ≤ f(t),
    where f(t) = ln t + c ln max(1, ln t). An arm with fewer than ln ln t plays, or none, goes first. Theirs
    is for Bernoulli arms on a line; here D is any distance, and d is as in `IMED`.

    Parameters
    ----------
    c : float
        Their theorem takes 3K + 1 for K arms. The default is that of their experiments.
    """

    name = "ckl-ucb"
    any_family = True
    c: float = 0.0

    def __post_init__(self) -> None:
        number(self.c, "c", least=0, most=1e100)

    def refusal(self, structure: Structure) -> str | None:
        lipschitz = hasattr(type(getattr(structure, "means_set", None)), "distances")
        return None if lipschitz else "needs arms whose means are known to be Lipschitz"

    def state(self, structure: Any, horizon: int | None, rng: np.random.Generator) -> CKLUCBState:
        distances = np.array(structure.means_set.distances, order="C")
        nearest, above = distances.argsort(axis=1, kind="stable"), np.zeros(len(distances))
        arms = arms_of(structure, rng)
        return CKLUCBState(arms, distances, nearest, float(self.c), above, np.zeros(1, np.int64))
