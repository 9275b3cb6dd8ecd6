"""OLS-UCB: ESCB for items with a known covariance."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.linear.design import listed
from ...oracles.kernels.arcs import Arcs
from ..base import Policy
from ..linear.regression import MOST_ITEMS, covariance_of
from ..parts.choice import random_argmax
from ..parts.statistics import Statistics, no_statistics
from .gaussian import mixture_level
from .posterior import unless_semi_bandit


@compiled
class OLSUCBState(NamedTuple):
    actions: Arcs
    statistics: Statistics
    covariance: Floats
    joint: Floats
    """Σ_ij times the number of rounds that showed both items."""
    shares: Floats
    """1 / count for each item, or 0 if it is unseen."""
    sign: float
    size: int
    ridge: float
    scores: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        level = mixture_level(max(t, 3), self.size, self.ridge) if self.ridge else math.log(t)
        for k in range(len(self.scores)):
            action, mean, variance = self.actions.row(k), 0.0, 0.0
            for i in action:
                mean += self.sign * self.statistics.means[i] if self.shares[i] else math.inf
                for j in action:
                    variance += self.joint[i, j] * self.shares[i] * self.shares[j]
            self.scores[k] = mean + math.sqrt(2 * level * max(variance, 0.0))
        return self.actions.row(random_argmax(self.scores, self.rng))

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.statistics.add_all(feedback)
        for i in feedback.items:
            self.shares[i] = 1 / self.statistics.counts[i]
            for j in feedback.items:
                self.joint[i, j] += self.covariance[i, j]


@dataclass(frozen=True, kw_only=True)
class OLSUCB(Policy):
    """Play the action of greatest θ̂·x + √(2 f xᵀGx), where θ̂ holds the items' averages.

    After Degenne and Perchet (2016). G_ij = Σ_ij n_ij / (n_i n_j) is the covariance of the averages, where
    n_ij counts the rounds that showed both items. Actions with an unseen item go first. It tries every
    action in each round, and makes no use of a range of the means.

    Parameters
    ----------
    ridge : float, optional
        By default f = ln t, which has no proof. With λ = ``ridge`` it has the form of their theorem:
        f = ln t + (m + 2) ln ln t + (m/2) ln(1 + e/λ), negative covariances count as 0, and G's diagonal
        is multiplied by 1 + λ.
    """

    name = "ols-ucb"
    takes_exclusion = True
    ridge: float | None = None

    def __post_init__(self) -> None:
        self.check_optional("ridge", least=1e-100, most=1e12)

    def refusal(self, structure: Structure) -> str | None:
        if reason := unless_semi_bandit(structure, MOST_ITEMS):
            return reason
        if structure.family != "gaussian":
            return "needs Gaussian rewards"
        return "needs actions that are few enough to list" if listed(structure) is None else None

    def state(self, structure: Any, horizon: int | None, rng: np.random.Generator) -> OLSUCBState:
        actions, covariance, d = listed(structure), covariance_of(structure), structure.n_items
        assert actions is not None
        if self.ridge:
            covariance = covariance.clip(0) + self.ridge * np.diag(covariance.diagonal())
        return OLSUCBState(
            Arcs(actions.starts.copy(), actions.entries.copy()),
            no_statistics(d),
            covariance,
            np.zeros((d, d)),
            np.zeros(d),
            structure.sign,
            structure.actions.size,
            float(self.ridge or 0),
            np.zeros(len(actions)),
            rng,
        )
