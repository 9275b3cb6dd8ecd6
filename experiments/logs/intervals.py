"""Estimates of a policy's outcome a round, with 95% intervals that hold when clicks are rare."""

import math
from typing import NamedTuple

from ...envs.logs.fitted import Fitted

TAIL = 0.025


class Estimate(NamedTuple):
    """A policy's mean outcome a round, its 95% interval, and how they were found."""

    value: float
    low: float
    high: float
    method: str

    def including(self, low: float, high: float) -> "Estimate":
        """Return the estimate with an interval that also holds this one."""
        return self._replace(low=min(self.low, float(low)), high=max(self.high, float(high)))

    def overlaps(self, other: "Estimate") -> bool:
        """Return whether two intervals meet."""
        return self.low <= other.high and other.low <= self.high


def estimate(fitted: Fitted, value: float, error: float, rows: float, size: float, method: str) -> Estimate:
    """Return the estimate with this standard error, which is worth so many ``rows``, of ``size`` a round.

    Its interval is Student's. A standard error says little where there are few clicks, so on Bernoulli
    outcomes it is widened to hold the Clopper-Pearson interval of that many rows.
    """
    from scipy.special import betaincinv, stdtrit

    width = float(stdtrit(max(rows - 1, 1), 1 - TAIL)) * error
    result = Estimate(float(value), float(value - width), float(value + width), method)
    if fitted.rewards.family != "bernoulli":
        return result
    clicks = min(value / size, 1.0) * rows
    low = betaincinv(clicks, rows - clicks + 1, TAIL) if clicks > 0 else 0.0
    high = betaincinv(clicks + 1, rows - clicks, 1 - TAIL) if clicks < rows else 1.0
    return possible(fitted, result.including(size * low, size * high))


def possible(fitted: Fitted, result: Estimate) -> Estimate:
    """Return an estimate whose interval holds only what an action can earn."""
    low, high = (end * fitted.actions.size for end in fitted.rewards.support)
    return result._replace(low=min(max(result.low, low), high), high=min(result.high, high))


def unknown_value(fitted: Fitted, method: str) -> Estimate:
    """Return the estimate of a policy of which the log says nothing."""
    return possible(fitted, Estimate(math.nan, -math.inf, math.inf, method))
