"""The compiled sampler behind every reward family. One type serves all, so a loop is compiled once."""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .compile.link import Link
from .jit import compiled, jit
from .seeding import log_gamma_variate, normal, subkey, uniform

BERNOULLI, GAUSSIAN, UNIFORM, BETA, FINITE, CORRELATED, PYTHON, POISSON, EXPONENTIAL = range(9)


@compiled
class Sampler(NamedTuple):
    """Outcomes as a function of (round, item), for one run."""

    family: int
    key: int
    parameters: Floats
    """For Bernoulli and Gaussian rewards, one row an item: the mean, and then the standard deviation."""
    link: Link
    """For any other family: a draw like `RarerFamily`'s, whose outcome is ``parameters[0, 0]``."""

    def draw(self, t: int, item: int) -> float:
        """Return the outcome of ``item`` in round ``t``."""
        round_key = subkey(self.key, t)
        key = subkey(round_key, item)
        if self.family == BERNOULLI:
            return 1.0 if uniform(key) < self.parameters[item, 0] else 0.0
        if self.family == GAUSSIAN:
            return self.parameters[item, 0] + self.parameters[item, 1] * normal(key)  # type: ignore[no-any-return]
        self.link.call((round_key, key, item))
        return self.parameters[0, 0]  # type: ignore[no-any-return]


@compiled
class RarerFamily(NamedTuple):
    """The other built-in families. They stand behind a link, so that only their own users compile them."""

    family: int
    parameters: Floats
    """One row an item, laid out as its family needs."""
    outcome: Floats

    def draw(self, round_key: int, key: int, item: int) -> int:
        """Write the outcome of ``item``."""
        row = self.parameters[item]
        if self.family == UNIFORM:
            outcome = min(row[1], row[0] + (row[1] - row[0]) * uniform(key))
        elif self.family == BETA:
            odds = log_gamma_variate(subkey(key, 1), row[1]) - log_gamma_variate(subkey(key, 0), row[0])
            outcome = 1 / (1 + math.exp(odds))
        elif self.family == POISSON:
            outcome = _poisson_variate(key, row[0])
        elif self.family == EXPONENTIAL:
            outcome = -row[0] * math.log(uniform(key))
        elif self.family == FINITE:  # cumulative probabilities, then values
            low, high, u = 0, len(row) // 2 - 1, uniform(key)
            while low < high:
                middle = (low + high) // 2
                low, high = (low, middle) if u < row[middle] else (middle + 1, high)
            outcome = row[len(row) // 2 + low]
        else:  # the mean, then a row of the covariance's square root
            outcome = row[0]
            for other in range(len(row) - 1):
                outcome += row[1 + other] * normal(subkey(round_key, other))
        self.outcome[0, 0] = outcome
        return 0


@jit
def _poisson_variate(key: int, mean: float) -> float:
    """Return the key's Poisson number: by inversion for a small mean, else by Hörmann's rejection (PTRS)."""
    if mean < 10:
        count, mass, left = 0.0, math.exp(-mean), uniform(key)
        while left > mass > 0:
            count, left = count + 1, left - mass
            mass *= mean / count
        return count
    b = 0.931 + 2.53 * math.sqrt(mean)
    a, area = 0.02483 * b - 0.059, 1.1239 + 1.1328 / (b - 3.4)
    while True:
        u, v, key = uniform(subkey(key, 0)) - 0.5, uniform(subkey(key, 1)), subkey(key, 2)
        edge = 0.5 - abs(u)
        count = np.floor((2 * a / edge + b) * u + mean + 0.43)
        log_hat = math.log(v * area / (a / edge**2 + b))
        if count >= 0 and log_hat <= count * math.log(mean) - mean - math.lgamma(count + 1):
            return float(count)
