"""Thompson sampling from the exact posterior of correlated Gaussian items."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ..combinatorial.through_oracle import OraclePolicy
from ..linear.regression import MOST_ITEMS, ItemFit, item_fit, with_noise


def unless_semi_bandit(structure: Structure, most: float = math.inf) -> str | None:
    """Return why a structure is not a semi-bandit with at most so many items, or None."""
    if structure.arms or not (
        structure.shows_own_items and hasattr(structure, "actions") and structure.has_optimiser
    ):
        return "is for semi-bandits whose actions hold several items"
    return f"takes at most {most:,} items" if structure.n_items > most else None


@compiled
class CorrelatedTSState(NamedTuple):
    fit: ItemFit
    optimiser: Any
    seen: Bools
    unseen: float
    """What an item with no observation draws."""
    low: float
    high: float
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        draws = self.fit.regression.draw(1.0, self.rng)
        for item in range(len(draws)):
            draws[item] = min(max(draws[item] if self.seen[item] else self.unseen, self.low), self.high)
        return self.optimiser.best(draws, self.rng)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.fit.learn(action, feedback)
        for item in feedback.items:
            self.seen[item] = True


@dataclass(frozen=True, kw_only=True)
class CorrelatedTS(OraclePolicy):
    """Play the oracle on a draw from N(H⁻¹h, H⁻¹), the posterior of the means under a flat prior.

    Each round adds to H the inverse J of the covariance of the items seen, and to h the product of J and
    their outcomes. So a well-known item takes noise out of one that is correlated with it, as in the lower
    bound. Draws are clipped to the range of the means, and unseen items are treated as by `CTS`.

    Parameters
    ----------
    solver : str
        What runs the oracle.
    """

    name = "correlated-ts"

    def refusal(self, structure: Structure) -> str | None:
        gaussian = None if structure.family == "gaussian" else "needs Gaussian rewards"
        return unless_semi_bandit(structure, MOST_ITEMS) or gaussian

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CorrelatedTSState:
        seen, unseen = np.zeros(structure.n_items, np.bool_), structure.sign * math.inf
        fit, optimiser = item_fit(with_noise(structure)), structure.optimiser(self.solver)
        return CorrelatedTSState(fit, optimiser, seen, unseen, *structure.mean_range, rng)
