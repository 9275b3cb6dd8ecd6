"""ε-greedy."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Ints, number
from ...core.errors import InputError
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve, arm_gaps, logarithmic_curve
from ..parts.arms import ArmPolicy, ArmSet, Payoff, all_arms, payoff
from ..parts.choice import Champion, no_champion, random_below
from ..parts.statistics import Statistics, no_statistics


@compiled
class EpsilonGreedyState(NamedTuple):
    payoff: Payoff
    constant: float
    decaying: float
    """Round t explores with probability constant + decaying / t."""
    statistics: Statistics
    unplayed: ArmSet
    champion: Champion
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        if (self.rng.random() - self.constant) * t < self.decaying:
            self.action[0] = random_below(len(self.statistics.means), self.rng)
        elif self.unplayed.size[0]:
            self.action[0] = self.unplayed.draw(self.rng)
        else:
            self.action[0] = self.champion.find(self.statistics.means, self.rng)
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.statistics.add(action[0], self.payoff.of(action, feedback))
        self.unplayed.discard(action[0])
        self.champion.note(action[0], self.statistics.means[action[0]])


@dataclass(frozen=True, kw_only=True)
class EpsilonGreedy(ArmPolicy):
    """With probability min(1, c K / (d² t)) play any of the K arms, and otherwise the best mean.

    After Auer, Cesa-Bianchi and Fischer (2002). An unplayed arm counts as the best. Regret is logarithmic if
    c > 5 and d is at most the least gap. The defaults explore far less, and have no proof.

    Parameters
    ----------
    c : float
    d : float
        A guess of the least gap, in units of 2 sd: for rewards in [0, 1], the gap itself.
    epsilon : float, optional
        A constant probability, in place of the decaying one.
    """

    name = "epsilon-greedy"
    c: float = 0.15
    d: float = 0.1
    epsilon: float | None = None

    def __post_init__(self) -> None:
        number(self.c, "c", least=0)
        number(self.d, "d", least=1e-100, most=1e100)
        self.check_optional("epsilon", least=0, most=1)

    def state(
        self, structure: Structure, horizon: int | None, rng: np.random.Generator
    ) -> EpsilonGreedyState:
        n = structure.n_items
        constant, decaying = (
            (0.0, float(self.c * n / self.d**2)) if self.epsilon is None else (float(self.epsilon), 0.0)
        )
        learnt = no_statistics(n), all_arms(n), no_champion()
        return EpsilonGreedyState(payoff(structure), constant, decaying, *learnt, np.zeros(1, np.int64), rng)

    def _guarantee(self, problem: Any) -> RegretCurve:
        gaps = arm_gaps(problem)
        least = min(1.0, gaps[gaps > 0].min(initial=np.inf) / (2 * problem.structure.sd.max()))
        if self.epsilon is not None or self.c <= 5 or self.d > least + TIE:
            raise InputError(
                f"The bound of epsilon-greedy needs a decaying rate, c above 5 and d at most {least:.6g}, "
                f"the least gap, but this is {self.label}."
            )
        return logarithmic_curve(self.label, self.c / self.d**2 * gaps.sum())
