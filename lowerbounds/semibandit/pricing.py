"""The exact search for actions whose items' prices add up to more than their gap, with repair."""

import math

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.clock import poll
from ...core.jit import borrow, jit
from ...oracles.sets.operations import Oracle
from .batch import Batch
from .gaps import Gaps, Losses, Rows

ROUGH, CLOSE, EXACT = range(3)

_ROUNDING = 1e-15


@jit
def _mark_down(
    oracle: Oracle, losses: Losses, rounding: float, prices: Floats, counts: Floats, margin: float, most: int
) -> tuple[list[int], list[int]]:
    """Lower ``prices``, one an item, until no action's total exceeds its gap. Return the actions met."""
    losses = borrow(losses)
    lengths, entries = [0][:0], [0][:0]
    weights, fixed, out = (
        np.zeros(len(prices)),
        np.zeros(len(prices), np.int8),
        np.zeros(oracle.size, np.int64),
    )
    while True:
        poll()
        for item in range(len(prices)):
            weights[item] = losses.values[item] + prices[item]
        action = out[: oracle.argmax(weights, fixed, out)]
        gap, total, size = losses.gap(action), 0.0, abs(losses.optimum)
        for item in action:
            total += prices[item]
            size += abs(losses.values[item]) + prices[item]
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


def fair_prices(
    gaps: Gaps, prices: Floats, counts: Floats, *, margin: float = 1e-6, most: int = 0, care: int = EXACT
) -> tuple[Floats, Rows]:
    """Return prices lowered until p·x ≤ Δ_x for every action x, and the actions that were underpriced.

    The first ``most`` of those lower only their own items' prices, sparing the items of high ``counts``.
    Any further one scales all prices down. Unless ``care`` is `EXACT`, the set's stand-ins for a slow
    oracle go first. They may lower prices further than is needed, and `ROUGH` ones more than `CLOSE` ones.
    """
    prices, counts = gaps.by_item(prices), gaps.by_item(counts)

    def mark_down(oracle: Oracle, most: int) -> Batch:
        return Batch.sized(*_mark_down(oracle, gaps.losses, 0.0, prices, counts, margin, most))

    found = Batch.of()
    if care != EXACT and gaps.stand_ins is not None:
        found = mark_down(gaps.stand_ins.paths, most)
        tried = mark_down(gaps.stand_ins.walks if care == ROUGH else gaps.stand_ins.attempts, most)
        found += Batch.of(each for each in tried if care == CLOSE and each in gaps.actions)
    found += mark_down(gaps.actions.oracle, most)
    return prices[gaps.items], gaps.rows(found)


def underpriced_action(gaps: Gaps, prices: Floats) -> Ints | None:
    """Return an action whose prices exceed its gap by more than rounding, if there is one."""
    full, ones = gaps.by_item(prices), np.ones(len(gaps.ranks))
    lengths, entries = _mark_down(gaps.actions.oracle, gaps.losses, _ROUNDING, full, ones, 0.5, 0)
    return np.sort(entries[: lengths[0]]) if lengths else None
