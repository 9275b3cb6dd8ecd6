"""The oracle and ESCB's decision, as parts of a user's compiled state. They check what they are given."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import InputError
from ..core.jit import compiled
from ..envs.problem import Structure
from .combinatorial.escb import ESCB, ESCBState


@compiled
class OraclePart(NamedTuple):
    optimiser: Any
    sign: float
    low: float
    high: float
    values: Floats
    rng: np.random.Generator

    def best(self, values: Floats) -> Ints:
        """Return the best action if the items have these means. It is valid until the next call."""
        if len(values) != len(self.values):
            raise InputError("The oracle takes one value for each item.")
        for item in range(len(values)):
            value = float(values[item])
            self.values[item] = self.low if value < self.low else self.high if value > self.high else value
            if not self.sign * self.values[item] > -math.inf:
                raise InputError("The oracle was given NaN, or a value that is infinitely bad.")
        return self.optimiser.best(self.values, self.rng)  # type: ignore[no-any-return]


def compiled_oracle(structure: Structure, rng: np.random.Generator, solver: str = "auto") -> OraclePart:
    """Return the problem's oracle, to be kept in a ``@compiled`` state.

    Its ``best(values)`` is the best action if the items' means are ``values``: the cheapest, for costs.
    Values are first clipped to the range of the means, and ties are broken at random. Items whose value is
    still infinitely good count as unseen, and are covered first.
    """
    sign, values = structure.sign, np.zeros(structure.n_items)
    return OraclePart(structure.optimiser(solver), sign, *structure.mean_range, values, rng)


@compiled
class EscbPart(NamedTuple):
    """ESCB in a fixed round, on statistics that give the variances which are asked for."""

    escb: ESCBState
    scale: float

    def best(self, means: Floats, variances: Floats) -> Ints:
        """Return the action of greatest index. It is valid until the next call."""
        statistics = self.escb.statistics
        if not len(means) == len(variances) == len(statistics.means):
            raise InputError("ESCB's decision takes one mean and one variance for each item.")
        for item in range(len(means)):
            statistics.counts[item] = seen = variances[item] != math.inf
            if seen and not (math.isfinite(means[item]) and variances[item] >= 0):
                raise InputError("ESCB's decision was given a negative variance, an infinite mean, or NaN.")
            statistics.means[item] = means[item]
            self.escb.dispersions[item] = self.scale * variances[item]
        return self.escb.select(1, None)


def compiled_escb(structure: Structure, rng: np.random.Generator, solver: str = "auto") -> EscbPart:
    """Return ESCB's exact decision on a semi-bandit, to be kept in a ``@compiled`` state.

    Its ``best(means, variances)`` is the action x that maximises means·x + √(variances·x) or, for costs,
    minimises means·x − √(variances·x). An infinite variance marks an unseen item, whose mean is not read.
    Unseen items, ties and a range of the means are treated as in `ESCB`.
    """
    if reason := (policy := ESCB(solver=solver)).refusal(structure):
        raise InputError(f"ESCB's decision {reason}, not a {structure.description}.")
    state = policy.state(structure, None, rng)
    return EscbPart(state, 0.5 / state.schedule.level(1))
