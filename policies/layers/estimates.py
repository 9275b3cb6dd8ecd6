"""What a live learner has seen of each item, whatever its policy keeps: counts, means and noise."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.frozen import edited
from ...core.jit import compiled
from ...envs.problem import Structure
from ...envs.semibandit import SemiBanditStructure

# How many observations the spread of all items counts for in the noise of one.
_PRIOR_WEIGHT = 2.0
_WIDEST = 100.0
_CHUNK = 2**20


@compiled
class Summary(NamedTuple):
    counts: Floats
    sums: Floats
    squares: Floats
    """The sums of squared deviations from the mean, by Welford's update."""

    def add(self, item: int, outcome: float) -> None:
        count = self.counts[item]
        if count:
            self.squares[item] += (count * outcome - self.sums[item]) ** 2 / (count * (count + 1))
        self.counts[item] += 1
        self.sums[item] += outcome


def no_summary(n_items: int) -> Summary:
    """Return the summary before any observation."""
    return Summary(np.zeros(n_items), np.zeros(n_items), np.zeros(n_items))


def means_of(summary: Summary) -> Floats:
    """Return each item's mean outcome, or NaN if it has none."""
    return summary.sums / np.where(summary.counts > 0, summary.counts, math.nan)


def noise_of(summary: Summary, minimize: bool) -> Floats:
    """Return each item's standard deviation, raised towards the spread of all outcomes while it has few.

    That spread holds the gaps between the items, so an item whose first outcomes were bad and happened to
    agree is still tried again. But one far worse item must not drown the others, so an item takes at most
    `_WIDEST` times the spread of those that look no worse than it.
    """
    costs, freedom = means_of(summary) * (1 if minimize else -1), np.maximum(summary.counts - 1, 0)
    ranked = np.argsort(costs)[: np.count_nonzero(summary.counts)]
    gaps, n = costs[ranked] - costs[ranked[:1]], np.arange(1, len(ranked) + 1)
    between = ((gaps**2).cumsum() - gaps.cumsum() ** 2 / n).clip(0) / np.maximum(n - 1, 1)
    spreads = between + summary.squares[ranked].cumsum() / np.maximum(freedom[ranked].cumsum(), 1)
    spread = np.full(len(costs), spreads[-1] if spreads[-1:].any() else 1.0)
    if len(wide := np.flatnonzero(spreads[1:]) + 1):  # One item, or some that all agree, show no spread.
        spread[ranked] = np.minimum(spreads[-1], _WIDEST * spreads[np.maximum(n - 1, wide[0])])
    return np.asarray(np.sqrt((summary.squares + _PRIOR_WEIGHT * spread) / (freedom + _PRIOR_WEIGHT)))


def stand_ins(summary: Summary, support: tuple[float, float]) -> Iterator[tuple[Ints, Floats]]:
    """Yield items and outcomes that have this summary. Items take turns, and each mixes two values evenly.

    On a bounded support the mix is that of its two ends, so Bernoulli outcomes are 0 and 1 again.
    """
    (low, high), counts, means = support, np.maximum(summary.counts, 2), np.nan_to_num(means_of(summary))
    # On a half-line, one large value among equal ones is the mix that never leaves the support.
    share = (means - low) / (high - low) if high - low < math.inf else 0.5 * (low == -math.inf)
    n_high = np.rint(share * counts).clip(1, counts - 1)
    step = np.sqrt(summary.squares / (counts * n_high * (counts - n_high)))
    above, below, done = means + step * (counts - n_high), means - step * n_high, 0
    while len(items := np.flatnonzero(summary.counts > done)):
        turns = np.arange(done, min(summary.counts[items].min(), done + max(1, _CHUNK // len(items))) + 1)
        is_high = np.diff(turns[:, None] * n_high[items] // counts[items], axis=0) > 0
        outcomes = np.where(is_high, above[items], below[items]).clip(low, high)
        yield np.tile(items, len(is_high)), outcomes.ravel()
        done += len(is_high)


def with_noise(structure: Structure, sd: Floats) -> Structure:
    """Return the structure with another noise level."""
    with edited(structure) as result:
        result.sd = sd.copy()
        if structure.plain is not None:
            result.plain = with_noise(structure.plain, sd[structure.open_arms])
    return result


def best_action(structure: Structure, means: Floats, down: Ints) -> Ints | None:
    """Return the best action for some means, with as few NaNs as can be and none of ``down``; or None."""
    sign = structure.sign
    if structure.arms or hasattr(structure, "graph"):
        values = np.nan_to_num(sign * means, nan=-np.finfo(float).max)
        values[down] = -math.inf
        if structure.plain is not None:
            values[np.setdiff1d(np.arange(len(values)), structure.open_arms)] = -math.inf
        return np.array([values.argmax()]) if values.max() > -math.inf else None
    if not structure.has_optimiser:
        raise InputError(f"A {structure.description} has no oracle that maps estimates to an action.")
    low, high = structure.mean_range
    if not isinstance(structure, SemiBanditStructure):
        values = np.nan_to_num(means.clip(low, high), nan=high if structure.minimize else low)
        action = np.array(structure.optimiser().best(values, np.random.default_rng(0)))
        return None if np.isin(action, down).any() else action
    values = sign * means.clip(low, high)
    values = np.nan_to_num(values, nan=-2 * np.nansum(abs(values)) or -1.0)
    return structure.actions.argmax(values, exclude=down)
