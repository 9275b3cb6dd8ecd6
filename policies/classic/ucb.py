"""UCB1."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.errors import InputError
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve, arm_gaps, logarithmic_curve
from ..parts.arms import ArmPolicy, Payoff, payoff
from ..parts.distances import exploration_level
from ..parts.optimism import Optimism, optimism


@compiled
class UCBState(NamedTuple):
    payoff: Payoff
    log_log: float
    arms: Optimism
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        self.action[0] = self.arms.best(exploration_level(t, self.log_log), self.rng)
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.arms.add(action[0], 1.0, self.payoff.of(action, feedback))


def ucb_state(structure: Structure, widths: Floats, log_log: float, rng: np.random.Generator) -> UCBState:
    """Return the state of the index mean + width √((ln t + log_log · ln ln t) / count)."""
    return UCBState(payoff(structure), log_log, optimism(widths), np.zeros(1, np.int64), rng)


@dataclass(frozen=True, kw_only=True)
class UCB1(ArmPolicy):
    """Play each arm once, and then the largest mean + 2 sd √(c ln t / count).

    After Auer, Cesa-Bianchi and Fischer (2002). For rewards in [0, 1], 2 sd is 1. The index is not clipped.

    Parameters
    ----------
    c : float
        The exploration constant. `upper_bound` needs more than 1.5, and is then
        Σ 4c (2 sd)² ln T / gap + (1 + 2 ζ(2c - 2)) Σ gap.
    """

    name = "ucb1"
    c: float = 2.0

    def __post_init__(self) -> None:
        number(self.c, "c", least=0, most=1e100)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> UCBState:
        return ucb_state(structure, 2 * math.sqrt(self.c) * structure.sd, 0.0, rng)

    def _guarantee(self, problem: Any) -> RegretCurve:
        from scipy.special import zeta

        gaps = arm_gaps(problem)
        if self.c <= 1.5:
            raise InputError(f"The bound of UCB1 needs c above 1.5, not {self.c}.")
        constant = 16 * self.c * np.sum(problem.structure.sd[gaps > 0] ** 2 / gaps[gaps > 0])
        return logarithmic_curve(self.label, constant, (1 + 2 * zeta(2 * self.c - 2)) * gaps.sum())
