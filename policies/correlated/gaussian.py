"""Thompson sampling with independent Gaussian draws that are wider than the posterior."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.jit import compiled, inline
from ...envs.problem import Feedback, Structure
from ..combinatorial.through_oracle import OraclePolicy
from ..parts.statistics import Statistics, no_statistics
from .posterior import unless_semi_bandit


@inline
def mixture_level(t: int, size: int, ridge: float) -> float:
    """Return f(t) = ln t + (m + 2) ln ln t + (m/2) ln(1 + e/λ), for actions of m items, and t ≥ 3."""
    return math.log(t) + (size + 2) * math.log(math.log(t)) + size / 2 * math.log(1 + math.e / ridge)


@compiled
class GaussianDraws(NamedTuple):
    optimiser: Any
    statistics: Statistics
    variances: Floats
    size: int
    ridge: float
    """BG-CTS's λ, or 0 for draws with no boost."""
    unseen: float
    low: float
    high: float
    draws: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        boost, known = 1.0, self.statistics
        if self.ridge:
            boost = (
                2 * (1 + self.ridge) * mixture_level(max(t, 3), self.size, self.ridge) / math.log(max(t, 3))
            )
        for item in range(len(self.draws)):
            draw = self.unseen
            if known.counts[item]:
                spread = math.sqrt(boost * self.variances[item] / known.counts[item])
                draw = known.means[item] + spread * self.rng.standard_normal()
            self.draws[item] = min(max(draw, self.low), self.high)
        return self.optimiser.best(self.draws, self.rng)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.statistics.add_all(feedback)


@dataclass(frozen=True, kw_only=True)
class WideDraws(OraclePolicy):
    """Draws are clipped to the range of the means, and unseen items are treated as by `CTS`."""

    def refusal(self, structure: Structure) -> str | None:
        return unless_semi_bandit(structure)

    def drawing(
        self, structure: Any, variances: Floats, ridge: float, rng: np.random.Generator
    ) -> GaussianDraws:
        d, unseen = structure.n_items, structure.sign * math.inf
        known = structure.optimiser(self.solver), no_statistics(d), variances, structure.actions.size
        low, high = structure.mean_range
        return GaussianDraws(*known, ridge, unseen, low, high, np.zeros(d), rng)


def proxy_variances(structure: Any) -> Floats:
    """Return, for each item i, the largest Σ_{j ∈ x} |Σ_ij| over the actions x that hold it."""
    if not hasattr(structure, "covariance"):
        return np.asarray(structure.sd**2)
    sizes, actions = np.abs(structure.covariance), structure.actions
    if actions.needs_costs:  # The heaviest route is hard to find, but has no more than `size` links.
        return np.asarray(
            sizes.diagonal() + np.sort(sizes - np.diag(sizes.diagonal()))[:, : -actions.size : -1].sum(axis=1)
        )
    heaviest = (actions.argmax(row, include=[item]) for item, row in enumerate(sizes))
    return np.array([0.0 if action is None else row[action].sum() for row, action in zip(sizes, heaviest)])


@dataclass(frozen=True, kw_only=True)
class CTSGaussian(WideDraws):
    """Play the oracle on independent draws from N(mean, β v / count).

    After Perrault, Boursier, Perchet and Valko (2020). For item i, v is the largest Σ_{j ∈ x} |Σ_ij| over
    the actions x that hold it, which covers any correlation; on routes with cycles, over any items as many
    as a route can hold. Draws are clipped to the range of the means.

    Parameters
    ----------
    beta : float
        β. The regret bound needs it above 1.
    solver : str
        What runs the oracle.
    """

    name = "cts-gaussian"
    beta: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.beta, "beta", above=0, most=1e12)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> GaussianDraws:
        return self.drawing(structure, self.beta * proxy_variances(structure), 0.0, rng)


@dataclass(frozen=True, kw_only=True)
class BGCTS(WideDraws):
    """Boosted Gaussian CTS: play the oracle on independent draws from N(mean, g(t) sd² / count).

    After the code of Zhang and Combes (2024), where g(t) = 2 (1 + λ) f(t) / ln t, and
    f(t) = ln t + (m + 2) ln ln t + (m/2) ln(1 + e/λ) for actions of at most m items. The boost spares it the
    regret, exponential in m, that CTS can have. It takes the items to be independent. Draws are clipped to
    the range of the means, and t counts as at least 3.

    Parameters
    ----------
    ridge : float
        λ.
    solver : str
        What runs the oracle.
    """

    name = "bg-cts"
    independent_items = True
    ridge: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.ridge, "ridge", least=1e-100, most=1e12)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> GaussianDraws:
        return self.drawing(structure, structure.sd**2, float(self.ridge), rng)
