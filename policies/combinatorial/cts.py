"""Combinatorial Thompson sampling."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...oracles.backends import is_back_end
from ...oracles.triggered.linked import EXACT
from ..parts.posterior import Posterior, prior
from .through_oracle import OraclePolicy


@compiled
class CTSState(NamedTuple):
    optimiser: Any
    posterior: Posterior
    low: float
    high: float
    draws: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        for item in range(len(self.draws)):
            self.draws[item] = min(max(self.posterior.draw(item, self.rng), self.low), self.high)
        return self.optimiser.best(self.draws, self.rng)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.posterior.add_all(feedback, self.rng)


@dataclass(frozen=True, kw_only=True)
class CTS(OraclePolicy):
    """Play the oracle on one draw from each item's posterior.

    After Wang and Chen, "Thompson sampling for combinatorial semi-bandits", ICML 2018. Bounded rewards
    have a Beta(1, 1) prior on their support, and an outcome inside it is rounded to one of its ends at
    random. Other rewards have a flat prior, and then the posterior N(mean, sd² / count). Draws are clipped
    to the range of the means. An unseen item draws its better end, or if that is infinite is covered first.

    Its regret bounds need an exact oracle. With any other it runs, and warns.

    Parameters
    ----------
    solver : str
        What runs the oracle.
    """

    name = "cts"

    def require_fit(self, structure: Structure) -> None:
        super().require_fit(structure)
        if getattr(structure, "guarantee", EXACT) != EXACT and not is_back_end(self.solver):
            warnings.warn(
                "Thompson sampling has no regret bound with an oracle that is not exact: even its "
                "approximation regret can grow linearly.",
                stacklevel=3,
            )

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CTSState:
        optimiser = structure.optimiser(self.solver)
        return CTSState(optimiser, prior(structure), *structure.mean_range, np.zeros(structure.n_items), rng)
