"""Independent posteriors over the items' means, which every form of Thompson sampling shares."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.jit import compiled, inline
from ...envs.problem import Feedback, Structure
from .choice import random_argmax


@inline
def random_beta(a: float, b: float, rng: np.random.Generator) -> float:
    """Draw from Beta(a, b), for a and b of at least 1. It is quicker than ``rng.beta``.

    It is a ratio of two gamma numbers by the method of Marsaglia and Tsang (2000), and one uniform number
    accepts or rejects both. A proposal d (1 + y)³ has log-acceptance 3d (ln(1 + y) - y + y²/2 - y³/3),
    which is at least -3d y⁴ / (4 min(1, 1 + y)). That settles most draws without a logarithm.
    """
    if a == 1 or b == 1:  # The distribution function has a simple inverse.
        exponent = -rng.standard_exponential() / (a * b)
        return math.exp(exponent) if b == 1 else -math.expm1(exponent)
    d, e = a - 1 / 3, b - 1 / 3
    while True:
        y, z = rng.standard_normal() / math.sqrt(9 * d), rng.standard_normal() / math.sqrt(9 * e)
        u, least = rng.random(), 1 + min(0.0, min(y, z))
        if least > 0 and (
            u * least > 0.75 * (d * y**4 + e * z**4)
            or math.log1p(-u) < 3 * (d * _log_remainder(y) + e * _log_remainder(z))
        ):
            return d * (1 + y) ** 3 / (d * (1 + y) ** 3 + e * (1 + z) ** 3)


@inline
def _log_remainder(y: float) -> float:
    return math.log1p(y) - y * (1 - y * (1 / 2 - y / 3))


@compiled
class Posterior(NamedTuple):
    """Beta(first, second) on a bounded support; else normal, of precision first and mean second/first."""

    bounded: bool
    low: float
    high: float
    unseen: float
    """What an item with a flat prior and no observation draws: infinity, in the direction that is wanted."""
    first: Floats
    second: Floats

    def draw(self, item: int, rng: np.random.Generator) -> float:
        """Return a draw of one item's mean."""
        first: float = self.first[item]
        second: float = self.second[item]
        if self.bounded:
            return self.low + (self.high - self.low) * random_beta(first, second, rng)
        return self.unseen if first == 0 else second / first + rng.standard_normal() / math.sqrt(first)

    def best_draw(self, sign: float, draws: Floats, rng: np.random.Generator) -> int:
        """Fill ``draws`` with a draw of each mean, times ``sign``, and return the item of the largest."""
        for item in range(len(draws)):
            draws[item] = sign * self.draw(item, rng)
        return random_argmax(draws, rng)

    def add(self, item: int, outcome: float, precision: float, rng: np.random.Generator) -> None:
        """Record one observation. A bounded outcome strictly inside its support is rounded at random."""
        if self.bounded:
            share = (outcome - self.low) / (self.high - self.low)
            success = 1.0 if share == 1 or (share > 0 and rng.random() < share) else 0.0
            self.first[item] += success
            self.second[item] += 1 - success
        else:
            self.first[item] += precision
            self.second[item] += precision * outcome

    def add_all(self, feedback: Feedback, rng: np.random.Generator) -> None:
        """Record every observation of a round."""
        for k in range(len(feedback.items)):
            self.add(feedback.items[k], feedback.outcomes[k], feedback.precisions[k], rng)


def prior(structure: Structure) -> Posterior:
    """Return the uniform prior on a bounded support, and otherwise the flat one."""
    low, high = structure.support
    bounded = math.isfinite(high - low)
    start = np.full(structure.n_items, float(bounded))
    return Posterior(bounded, low, high, structure.sign * math.inf, start, start.copy())
