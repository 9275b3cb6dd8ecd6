"""Elimination without the graph."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import borrow, compiled, jit
from ...envs.problem import Feedback, Structure
from ..base import Policy
from ..parts.arms import ArmSet, all_arms, payoff
from .base import unless_even, unless_loops


@compiled
class SweepState(NamedTuple):
    sign: float
    scales: Floats
    """Twice each arm's noise level."""
    log_risk: float
    active: ArmSet
    waiting: ArmSet
    """The active arms that this sweep has not seen."""
    sums: Floats
    progress: Ints
    """1/ε, and the sweeps that this phase has finished."""
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        self.action[0] = self.waiting.draw(self.rng)
        return self.action

    def update(self, action: Ints, feedback: Feedback) -> None:
        if self.active.size[0] > 1:
            for k in range(len(feedback.items)):
                arm = feedback.items[k]
                if self.waiting.places[arm] < self.waiting.size[0]:
                    self.sums[arm] += self.sign * feedback.outcomes[k]
                    self.waiting.discard(arm)
            if self.waiting.size[0] == 0:
                _end_sweep(self)


@jit
def _end_sweep(state: SweepState) -> None:
    state = borrow(state)
    active, progress = state.active, state.progress
    progress[1] += 1
    if progress[1] >= 2 * state.log_risk * progress[0] ** 2:
        best_lower, radius = -math.inf, progress[1] / progress[0]
        for k in range(active.size[0]):
            best_lower = max(best_lower, state.sums[active.arms[k]] - radius * state.scales[active.arms[k]])
        for arm in range(len(state.sums)):
            if state.sums[arm] + radius * state.scales[arm] < best_lower:
                active.discard(arm)
            state.sums[arm] = 0.0
        progress[0], progress[1] = 2 * progress[0], 0
    for k in range(active.size[0]):
        state.waiting.add(active.arms[k])


@dataclass(frozen=True, kw_only=True)
class SweepElimination(Policy):
    """Eliminate in phases made of sweeps, without ever seeing the graph.

    Algorithms 1 and 2 of Cohen, Hazan and Koren (2016).
    A sweep plays survivors that it has not yet seen, uniformly, and keeps one sample of each survivor.
    A phase has ⌈2 ln(2KT) / ε²⌉ sweeps, drops an arm if its mean in that phase plus ε · 2 sd is below
    another's minus that, and halves ε, which starts at 1/4. It needs the horizon T.
    """

    name = "sweep-elimination"
    takes_delay = False
    blind = True

    def refusal(self, structure: Structure) -> str | None:
        return unless_loops(structure) or unless_even(structure)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> SweepState:
        n, sign = structure.n_items, payoff(structure).sign
        learnt = all_arms(n), all_arms(n), np.zeros(n), np.array([4, 0])
        return SweepState(
            sign,
            2 * structure.sd,
            math.log(2 * n * self.known_horizon(horizon)),
            *learnt,
            np.zeros(1, np.int64),
            rng,
        )
