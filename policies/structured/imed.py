"""IMED: the indexed minimum empirical divergence."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ..parts.arms import ArmPolicy
from ..parts.choice import random_argmax
from .arms import Arms, arms_of


@compiled
class IMEDState(NamedTuple):
    arms: Arms
    log_counts: Floats
    scores: Floats
    """Minus the indexes."""
    action: Ints

    def select(self, t: int, context: Any) -> Ints:
        arms, best = self.arms, -math.inf
        for arm in range(len(self.scores)):
            if arms.values[arm] > best and arms.counts[arm] and not arms.down[arm]:
                best = arms.values[arm]
        for arm in range(len(self.scores)):
            evidence = arms.evidence(arm, best) if arms.counts[arm] else 0.0
            self.scores[arm] = -math.inf if arms.down[arm] else -evidence - self.log_counts[arm]
        self.action[0] = random_argmax(self.scores, arms.rng)
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.arms.learn(action, feedback)
        self.log_counts[action[0]] = math.log(self.arms.counts[action[0]])


@dataclass(frozen=True, kw_only=True)
class IMED(ArmPolicy):
    """Play each arm once, then the least count · d(mean, best mean) + ln count.

    After Algorithm 1 of Honda and Takemura (2015). Their d is the least divergence from the empirical
    distribution to a bounded one with the best mean. Here it is the divergence of the family: Gaussian,
    Bernoulli, Poisson or exponential. For Bernoulli rewards the two agree. Other bounded rewards take the
    Bernoulli divergence, which is at most theirs, and sub-Gaussian ones (a − b)² / (2 sd²).
    """

    name = "imed"
    any_family = True

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> IMEDState:
        n = structure.n_items
        return IMEDState(arms_of(structure, rng), np.full(n, -math.inf), np.zeros(n), np.zeros(1, np.int64))
