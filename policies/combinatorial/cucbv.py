"""CUCB with empirical variances."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ..parts.statistics import Statistics, no_statistics
from .through_oracle import OraclePolicy


@compiled
class CUCBVState(NamedTuple):
    optimiser: Any
    statistics: Statistics
    squares: Floats
    """The sums of squared deviations from the means."""
    zeta: float
    sign: float
    width: float
    low: float
    high: float
    indexes: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        level, known = self.zeta * math.log(t), self.statistics
        for item in range(len(self.indexes)):
            radius = math.inf
            if known.counts[item]:
                radius = (math.sqrt(2 * level * self.squares[item]) + 3 * self.width * level) / known.counts[
                    item
                ]
            self.indexes[item] = min(max(known.means[item] + self.sign * radius, self.low), self.high)
        return self.optimiser.best(self.indexes, self.rng)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        for k in range(len(feedback.items)):
            item, outcome = feedback.items[k], feedback.outcomes[k]
            count = self.statistics.counts[item]
            self.squares[item] += count / (count + 1) * (outcome - self.statistics.means[item]) ** 2
            self.statistics.add(item, outcome)


@dataclass(frozen=True, kw_only=True)
class CUCBV(OraclePolicy):
    """Play the oracle on the indexes mean + √(2 ζ v ln t / count) + 3 ζ w ln t / count.

    After Appendix I of Perrault, Perchet and Valko (2020). Here v is an item's empirical variance, and w the
    width of the support, which is 1 there. Indexes are clipped to the range of the means. It gains on `CUCB`
    where outcomes vary far less than their support allows.

    Parameters
    ----------
    zeta : float
        ζ. The regret bound needs it above 1.
    solver : str
        What runs the oracle.
    """

    name = "cucb-v"
    zeta: float = 1.2

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.zeta, "zeta", least=0, most=1e12)

    def refusal(self, structure: Structure) -> str | None:
        bounded = math.isfinite(structure.support[1] - structure.support[0])
        return super().refusal(structure) or (None if bounded else "needs bounded outcomes")

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CUCBVState:
        d, (low, high) = structure.n_items, structure.support
        return CUCBVState(
            structure.optimiser(self.solver),
            no_statistics(d),
            np.zeros(d),
            float(self.zeta),
            structure.sign,
            high - low,
            *structure.mean_range,
            np.zeros(d),
            rng,
        )
