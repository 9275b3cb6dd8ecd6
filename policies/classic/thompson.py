"""Thompson sampling."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve, arm_gaps, logarithmic_curve
from ..base import State
from ..parts.arms import ArmPolicy, own_position, payoff
from ..parts.distances import EXACT_KL
from ..parts.posterior import Posterior, prior
from .guarantees import bounded_constant, gaussian_constant
from .positive import positive_state


@compiled
class ThompsonState(NamedTuple):
    sign: float
    posterior: Posterior
    draws: Floats
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        self.action[0] = self.posterior.best_draw(self.sign, self.draws, self.rng)
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        k = own_position(action, feedback)
        self.posterior.add(action[0], feedback.outcomes[k], feedback.precisions[k], self.rng)


@dataclass(frozen=True, kw_only=True)
class Thompson(ArmPolicy):
    """Play the arm whose draw from its posterior is the best.

    After Agrawal and Goyal (2012). Bounded rewards have a Beta(1, 1) prior on their support, and an outcome
    inside it is rounded to one of its ends at random. Other rewards have a flat prior: each arm is played
    once, and then drawn from N(mean, sd² / count). Poisson and exponential rewards have Jeffreys' prior,
    so a mean is drawn as Gamma(sum + ½) / count, or as sum / Gamma(count).
    """

    name = "thompson"
    any_family = True

    def refusal(self, structure: Structure) -> str | None:
        if structure.own_family and not structure.sub_gaussian:
            return f"has no prior for {structure.family} outcomes"
        return super().refusal(structure)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> State:
        if not structure.sub_gaussian:
            return positive_state(structure, rng)
        draws, action = np.zeros(structure.n_items), np.zeros(1, np.int64)
        return ThompsonState(payoff(structure).sign, prior(structure), draws, action, rng)

    def _guarantee(self, problem: Any) -> RegretCurve:
        gaps = arm_gaps(problem)
        structure = problem.structure
        if prior(structure).bounded:
            return logarithmic_curve(self.label, bounded_constant(problem, gaps, EXACT_KL, structure.support))
        if structure.family == "gaussian":
            return logarithmic_curve(self.label, gaussian_constant(problem, gaps))
        return super()._guarantee(problem)
