"""Exp3."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import UNLIMITED, Floats, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve, arm_gaps
from ..parts.arms import Payoff, UnitArmPolicy, payoff
from ..parts.choice import random_below
from ..parts.weights import ExponentialWeights, equal_weights


@compiled
class Exp3State(NamedTuple):
    payoff: Payoff
    gamma: float
    batch: int
    age: Ints
    """The updates since the weights were last made equal."""
    weights: ExponentialWeights
    action: Ints
    rng: np.random.Generator

    def probability(self, arm: int) -> float:
        """Return the chance that the next round plays this arm."""
        weights = self.weights
        return (1 - self.gamma) * weights.weight(arm) / weights.total() + self.gamma / len(weights.logs)

    def select(self, t: int, context: Any) -> Ints:
        u = self.rng.random()
        if u < self.gamma:
            self.action[0] = random_below(len(self.weights.logs), self.rng)
        else:
            self.action[0] = self.weights.draw((u - self.gamma) / (1 - self.gamma))
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.learn(action, feedback, self.probability(action[0]))

    def note(self, action: Ints, out: Floats) -> None:
        out[0] = self.probability(action[0])

    def update_late(self, action: Ints, feedback: Feedback, note: Floats) -> None:
        self.learn(action, feedback, note[0])

    def learn(self, action: Ints, feedback: Feedback, probability: float) -> None:
        gain = self.gamma * self.payoff.of(action, feedback)
        if gain > 0:
            self.weights.add(action[0], gain / (len(self.weights.logs) * probability))
        self.age[0] += 1
        if self.age[0] == self.batch:
            self.age[0] = 0
            self.weights.reset()


def tuned_gamma(n_arms: int, rounds: int) -> float:
    """Return min(1, √(K ln K / ((e - 1) rounds)))."""
    return min(1.0, math.sqrt(n_arms * math.log(n_arms) / ((math.e - 1) * rounds)))


def _regret_bound(n_arms: int, gamma: float | None, t: float, horizon: float) -> float:
    spread = n_arms * math.log(n_arms)
    if gamma is None:
        return math.sqrt((math.e - 1) * spread / horizon) * (t + horizon)
    return (math.e - 1) * gamma * t + spread / gamma


def exp3_state(structure: Structure, gamma: float, batch: int, rng: np.random.Generator) -> Exp3State:
    """Return the state of Exp3 that starts afresh every ``batch`` rounds."""
    age, action = np.zeros(1, np.int64), np.zeros(1, np.int64)
    return Exp3State(
        payoff(structure), float(gamma), batch, age, equal_weights(structure.n_items), action, rng
    )


@dataclass(frozen=True, kw_only=True)
class Exp3(UnitArmPolicy):
    """Draw arm a from p = (1 - γ) softmax(ℓ) + γ / K, and add γ · reward / (K p_a) to ℓ_a.

    After Auer, Cesa-Bianchi, Freund and Schapire (2002). A round takes O(log K) time.

    Parameters
    ----------
    gamma : float, optional
        The default, min(1, √(K ln K / ((e - 1) T))), gives regret of at most 2.63 √(K T ln K).
    """

    name = "exp3"
    takes_exclusion = False
    gamma: float | None = None

    def __post_init__(self) -> None:
        self.check_optional("gamma", above=0, most=1)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> Exp3State:
        gamma = self.gamma or tuned_gamma(structure.n_items, self.known_horizon(horizon, "gamma"))
        return exp3_state(structure, gamma, UNLIMITED, rng)

    def _guarantee(self, problem: Any) -> RegretCurve:
        bound = partial(_regret_bound, len(arm_gaps(problem)), self.gamma)
        return RegretCurve(f"upper bound of {self.label}", bound, tuned=True)
