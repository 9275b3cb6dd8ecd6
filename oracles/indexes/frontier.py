"""Closing the Lagrangian gap on a set that can list its undominated actions."""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.jit import borrow, jit
from ..sets.operations import Frontier
from .lagrangian import LEFT, MULTIPLIER, RIGHT, TOLERANCE, UPPER, VALUE, Workspace, hull_bound, offer

_WIDENING = 8.0


@jit
def _is_long_edge(work: Workspace, index: Any) -> bool:
    """Return whether the ends differ by more variance than one item brings. It overwrites the weights."""
    rise = widest = 0.0
    for item in work.items(RIGHT):
        work.weights[item] = index.spreads[item]
        rise += index.spreads[item]
    for item in work.items(LEFT):
        work.weights[item] = 0.0
        rise -= index.spreads[item]
    for item in work.items(RIGHT):
        widest = max(widest, work.weights[item])
    return rise > 1.25 * widest


@jit
def close_gap(
    search: tuple[Workspace, Any],
    exact: tuple[Workspace, Any],
    frontier: Frontier,
    steps: Floats,
    unit: float,
    upper: float,
    multiplier: float,
) -> None:
    """Offer to both workspaces each undominated action that could beat the best of ``search``.

    Its means are ``steps`` times ``unit``, and `hull_bound` gave it ``upper`` and ``multiplier``. Near a
    long edge there are likely far better actions than its ends, and very many within the ends' gap, so
    narrower bands under the edge are listed first.
    """
    (work, index), exact = borrow((search, exact))
    gap = upper - work.numbers[VALUE]
    width = (
        gap / _WIDENING**2.0 if gap > 0 and (frontier.in_bands or _is_long_edge(work, index)) else math.inf
    )
    room = 64 if work.oracle.size > 1000 else 1024
    while True:
        floor = (
            max(work.numbers[VALUE], upper - width) - index.constant(multiplier) - 4 * work.numbers[TOLERANCE]
        )
        rows = np.empty((room, work.oracle.size + 1), np.int64)
        found = frontier.frontier(steps, index.spreads, multiplier / unit, floor / unit, rows)
        if found > room:
            room = found
            continue
        for k in range(found):
            offer(work, index, rows[k, 1 : 1 + rows[k, 0]])
            offer(exact[0], exact[1], rows[k, 1 : 1 + rows[k, 0]])
        if upper - width <= work.numbers[VALUE]:
            return
        width *= _WIDENING


@jit
def search_labels(work: Workspace, frontier: Frontier, index: Any) -> None:
    """Find the action of greatest index."""
    work, index = borrow((work, index))
    multiplier = work.start(index)
    work.reset()
    upper, multiplier = hull_bound(work, index, multiplier, True)
    work.numbers[MULTIPLIER] = multiplier
    if upper > -math.inf:
        means = np.empty(len(index.means))
        for item in range(len(means)):
            means[item] = index.means[item] * work.tie_factors[item]
        close_gap((work, index), (work, index), frontier, means, 1.0, upper, multiplier)
    work.numbers[UPPER] = work.numbers[VALUE]
