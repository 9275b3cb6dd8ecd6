"""Thompson sampling with side observations."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve
from ...lowerbounds.guarantees.graphs import bayesian_curve
from ...lowerbounds.guarantees.thompson import mixed_thompson_curve
from ..base import Policy
from ..parts.arms import payoff
from ..parts.choice import random_below
from ..parts.posterior import Posterior, prior
from .base import unless_loops


@compiled
class TSNState(NamedTuple):
    sign: float
    epsilon: float
    fading: bool
    """Whether the chance of a uniform play is epsilon / t."""
    posterior: Posterior
    draws: Floats
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        if self.epsilon > 0 and self.rng.random() * (t if self.fading else 1) < self.epsilon:
            self.action[0] = random_below(len(self.draws), self.rng)
            return self.action
        self.action[0] = self.posterior.best_draw(self.sign, self.draws, self.rng)
        return self.action

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.posterior.add_all(feedback, self.rng)


@dataclass(frozen=True, kw_only=True)
class TSN(Policy):
    """Play the best of one draw from each posterior, which learns from every observation.

    After Liu, Buccapatnam and Shroff (2018). It never looks at the graph. The priors are those of
    `Thompson`.
    """

    name = "ts-n"
    takes_exclusion = True
    blind = True

    def refusal(self, structure: Structure) -> str | None:
        return unless_loops(structure)

    def _guarantee(self, problem: Any) -> RegretCurve:
        return bayesian_curve(problem.structure, self.label, gains=True, adapts=False)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> TSNState:
        scratch = np.zeros(structure.n_items), np.zeros(1, np.int64)
        return TSNState(payoff(structure).sign, 0.0, False, prior(structure), *scratch, rng)


@dataclass(frozen=True, kw_only=True)
class TSU(TSN):
    """Play uniformly with chance ε, and otherwise as `TSN`. Its guarantee holds on directed graphs too.

    After Liu, Zheng and Shroff (2018).

    Parameters
    ----------
    epsilon : float, optional
        The default is 1/√T, or 1/t if there is no horizon. Either costs at most √T in regret.
    """

    name = "ts-u"
    epsilon: float | None = None

    def __post_init__(self) -> None:
        self.check_optional("epsilon", least=0, most=1)

    def share(self, horizon: float | None) -> float:
        """Return ε."""
        return 1 / math.sqrt(horizon or 1) if self.epsilon is None else float(self.epsilon)

    def _guarantee(self, problem: Any) -> RegretCurve:
        return mixed_thompson_curve(problem.structure, self.label, self.share)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> TSNState:
        fading = horizon is None and self.epsilon is None
        return super().state(structure, horizon, rng)._replace(epsilon=self.share(horizon), fading=fading)
