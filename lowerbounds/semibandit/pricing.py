"""The exact search for actions whose items' prices add up to more than their gap, with repair."""

import math

import numpy as np

from ...core.arrays import Floats
from ...core.clock import poll
from ...core.jit import borrow, jit
from ...oracles.sets.operations import Oracle
from ..batch import Batch
from .gaps import ActionGap, Actions, Gaps

ROUGH, CLOSE, EXACT = range(3)

_ROUNDING = 1e-15


@jit
def _mark_down(
    oracle: Oracle,
    action_gap: ActionGap,
    rounding: float,
    prices: Floats,
    counts: Floats,
    margin: float,
    most: int,
) -> tuple[list[int], list[int]]:
    """Lower ``prices``, one an item, until no action's total exceeds its gap. Return the actions met."""
    action_gap = borrow(action_gap)
    lengths, entries = [0][:0], [0][:0]
    weights, fixed, out = (
        np.zeros(len(prices)),
        np.zeros(len(prices), np.int8),
        np.zeros(oracle.size, np.int64),
    )
    while True:
        poll()
        for item in range(len(prices)):
            weights[item] = action_gap.values[item] + prices[item]
        action = out[: oracle.argmax(weights, fixed, out)]
        gap, total, size = action_gap.gap(action), 0.0, abs(action_gap.optimum)
        for item in action:
            total += prices[item]
            size += abs(action_gap.values[item]) + prices[item]
        if total <= gap + rounding * size or total == 0:
            return lengths, entries
        lengths.append(len(action))
        for item in action:
            entries.append(item)
        goal = gap * (1 - margin)
        if goal == 0:
            for item in action:
                prices[item] = 0.0
            continue
        if len(lengths) > most:
            for item in range(len(prices)):
                prices[item] *= goal / total
            continue
        # Prices fall as they would if the action were played more: by the square of the counts' growth.
        plays = 0.0
        for _ in range(100):
            total, speed = 0.0, 0.0
            for item in action:
                if prices[item] > 0:
                    price = prices[item] * (counts[item] / (counts[item] + plays)) ** 2
                    total, speed = total + price, speed + 2 * price / (counts[item] + plays)
            if total <= goal + margin * gap / 8:
                break
            plays += 2 * total / speed * (math.sqrt(total / goal) - 1)
        for item in action:
            if prices[item] > 0:
                prices[item] *= (counts[item] / (counts[item] + plays)) ** 2 * min(1.0, gap / total)


def feasible_prices(
    gaps: Gaps, prices: Floats, counts: Floats, *, margin: float = 1e-6, most: int = 0, exactness: int = EXACT
) -> tuple[Floats, Actions]:
    """Return prices lowered until p·x ≤ Δ_x for every action x, and the actions that were underpriced.

    The first ``most`` of those lower only their own items' prices, sparing the items of high ``counts``.
    Any further one scales all prices down. Unless ``exactness`` is `EXACT`, the set's quicker
    oracles go first. They may lower prices further than is needed, and `ROUGH` ones more than `CLOSE` ones.
    """
    prices, counts = gaps.by_item(prices), gaps.by_item(counts)

    def mark_down(oracle: Oracle, most: int) -> Batch:
        return Batch.sized(*_mark_down(oracle, gaps.action_gap, 0.0, prices, counts, margin, most))

    found = Batch.of()
    if exactness != EXACT and gaps.pricing_oracles is not None:
        found = mark_down(gaps.pricing_oracles.paths, most)
        tried = mark_down(
            gaps.pricing_oracles.walks if exactness == ROUGH else gaps.pricing_oracles.attempts, most
        )
        found += Batch.of(each for each in tried if exactness == CLOSE and each in gaps.actions)
    found += mark_down(gaps.actions.oracle, most)
    return prices[gaps.items], gaps.listed(found)


def overload(gaps: Gaps, prices: Floats) -> float:
    """Return the greatest ratio of an action's prices to its gap, or 1 if none exceeds it beyond rounding."""
    lowered, ones = gaps.by_item(prices), np.ones(len(gaps.ranks))
    _mark_down(gaps.actions.oracle, gaps.action_gap, _ROUNDING, lowered, ones, 0.0, 0)
    with np.errstate(divide="ignore"):
        return float((prices[prices > 0] / lowered[gaps.items][prices > 0]).max(initial=1.0))
