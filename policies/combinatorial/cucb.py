"""Combinatorial UCB."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ..parts.statistics import Statistics, no_statistics
from ..theorems import ProvedPolicy
from .through_oracle import OraclePolicy

if TYPE_CHECKING:
    from ...lowerbounds.guarantees.functions import RegretBounds


@compiled
class CUCBState(NamedTuple):
    optimiser: Any
    statistics: Statistics
    widths: Floats
    """The radius after one observation at ln t = 1; negative for costs."""
    radii: Floats
    """The radius at ln t = 1 for the current count."""
    low: float
    high: float
    indexes: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        # The floor keeps the infinite radius of an unseen item infinite in round 1.
        growth = math.sqrt(max(math.log(t), 1e-300))
        for item in range(len(self.indexes)):
            index = self.statistics.means[item] + growth * self.radii[item]
            self.indexes[item] = min(max(index, self.low), self.high)
        return self.optimiser.best(self.indexes, self.rng)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.statistics.add_all(feedback)
        for k in range(len(feedback.items)):
            item = feedback.items[k]
            self.radii[item] = self.widths[item] / math.sqrt(self.statistics.counts[item])


@dataclass(frozen=True, kw_only=True)
class CUCB(OraclePolicy, ProvedPolicy):
    """Play the oracle on the indexes mean + 2 sd √(c ln t / count), clipped to the range of the means.

    After Chen, Wang and Yuan, "Combinatorial multi-armed bandit: general framework and applications",
    ICML 2013. There is no initial phase: an unseen item has the top of the range as its index, and if
    that is infinite, the oracle covers unseen items first. For costs the radius is subtracted.

    Parameters
    ----------
    c : float
        The exploration constant. The regret bounds need 1.5.
    solver : str
        What runs the oracle.
    """

    name = "cucb"
    c: float = 1.5

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.c, "c", least=0)

    def theorems(self, problem: Any) -> "RegretBounds":
        from ...lowerbounds.guarantees.cucb import cucb_bounds

        return cucb_bounds(problem)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CUCBState:
        sign, n_items = structure.sign, structure.n_items
        return CUCBState(
            structure.optimiser(self.solver),
            no_statistics(n_items),
            sign * 2 * math.sqrt(self.c) * structure.sd,
            np.full(n_items, sign * math.inf),
            *structure.mean_range,
            np.zeros(n_items),
            rng,
        )
