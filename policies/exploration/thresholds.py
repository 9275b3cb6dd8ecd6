"""How much evidence against every rival lets Track-and-Stop end.

A wrong stop needs the items D on which the answer differs from the best action to mislead. For each D, a
mixture of likelihood ratios is a supermartingale, and Ville's inequality gives it a share of δ. Shares are
either equal over the M sets that can occur, or in proportion to d^−|D|, which asks less of short exchanges.
"""

import math
from typing import NamedTuple

from ...core.jit import compiled
from ...oracles.exploration.neighbours import Exchanges

THRESHOLDS = ("sub-gaussian", "bernoulli", "heuristic", "exponential-family")
_SUB_GAUSSIAN, _BERNOULLI, _HEURISTIC, _FAMILY = range(4)

# Thresholds are compared at this many samples an item, and for an exchange of two items for two.
_TYPICAL_COUNT, _SHORT_EXCHANGE = 100.0, 4


@compiled
class Threshold(NamedTuple):
    """The evidence that suffices, if a wrong stop needs one of M sets of at most r items to mislead."""

    kind: int
    log_factor: float  # ln(M/δ)
    r: float
    log_risk: float = 0.0  # ln((e − 1)/δ) for the test by length, or 0 if there is none
    log_items: float = 0.0

    def at(self, t: int, least_count: float) -> float:
        """Return β(t)."""
        if self.kind == _SUB_GAUSSIAN:
            return (1 + 1 / least_count) * (self.log_factor + self.r / 2 * math.log(1 + t / self.r))
        if self.kind == _BERNOULLI:
            return self.log_factor + self.r / 2 * math.log(4 * max(t / self.r, 1.0))
        if self.kind == _FAMILY:
            # Each value is at least the next, as the proof in the manual needs.
            base = self.log_factor + self.r * math.log(4.3 * math.sqrt(max(t / self.r, 1.0)))
            level = 2 * base + 3 * self.r * math.log(3 * self.r)
            for _ in range(2):
                level = base + self.r * math.log(math.sqrt(level) * (1 + math.sqrt(level / least_count)) ** 2)
            return level
        return self.log_factor + math.log(1 + math.log(t))

    def by_length(self, least_count: float, most_count: float) -> tuple[float, float]:
        """Return a and b, where the test by length asks for the evidence a + b |D|."""
        if self.kind == _BERNOULLI:
            return self.log_risk, self.log_items + math.log(4 * most_count) / 2
        factor = 1 + 1 / least_count
        return factor * self.log_risk, factor * (self.log_items + math.log(1 + most_count) / 2)


def threshold_of(name: str, delta: float, exchanges: Exchanges) -> Threshold:
    """Return the threshold on this set: by its exchanges, or by all items at once if that is lower.

    Where the test by length would ask far less of a short exchange, each of the two tests gets half of δ.
    """
    kind, risk, n_items = THRESHOLDS.index(name), -math.log(delta), int(exchanges.contested.sum())
    if kind == _HEURISTIC or n_items == 0:
        return Threshold(kind, risk, 1.0)

    def typical(threshold: Threshold) -> float:
        return threshold.at(int(_TYPICAL_COUNT * n_items), _TYPICAL_COUNT)

    by_exchanges = Threshold(kind, exchanges.log_rivals + risk, float(min(exchanges.width, n_items)))
    one = min(by_exchanges, Threshold(kind, risk, float(n_items)), key=typical)
    if kind == _FAMILY:
        return one
    both = Threshold(
        kind, one.log_factor + math.log(2), one.r, risk + math.log(2 * (math.e - 1)), math.log(n_items)
    )
    level, toll = both.by_length(_TYPICAL_COUNT, _TYPICAL_COUNT)
    return one if exchanges.has_swaps or level + _SHORT_EXCHANGE * toll > typical(one) else both
