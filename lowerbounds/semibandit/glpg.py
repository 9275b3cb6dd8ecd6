"""GLPG: projected subgradient descent on the penalised function F of `penalty`.

After Cuvelier, Combes and Gourdin, "Asymptotically optimal strategies for combinatorial semi-bandits in
polynomial time", ALT 2021. An iteration is w ← Π(w − t g), where g is a subgradient of F at the worst
rivals, and Π projects on the cone of plays. The paper fixes t and λ beforehand, and proves a polynomial
number of steps. Here t is Polyak's step toward the proved lower end, lengths are measured relative to w,
and the steps come in stages of growing size. After a stage, its step-weighted averages are proved, and
each part's λ is adjusted. So the guarantee is the certificate, and not the paper's count of steps.
The paper's means are integers; here they are real, and the budgeted oracle rounds them to 1% of a part's gap.

That oracle is exact up to the rounding on m-sets, knapsacks and DAG paths. On trees and matchings it has a
factor of ½, so it can miss a violated rival. The interval still holds, because the exact search proves its
upper end, and is used for nothing else. Within a range of the means a constraint is no function of two sums,
so there is no budgeted oracle: the steps then take tangents of the evidence, and the exact search.

The lower end's weights are the step-weighted mix of the worst rivals, and its prices are the projections'
multipliers, averaged.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from .bounds import Bounds
from .descent import Descent
from .projection import Projection, Step

_MOST_STEPS = 1000
_FIRST_STAGE, _GROWTH = 8, 1.12
_PARTS_A_STEP = 16  # The other parts make do with the rivals that the budgeted oracle gave before.
_LONGEST, _MOST_DAMPED = 0.5, 0.1
_PROGRESS = 0.95  # A stage that leaves more than this share of the width halves the steps.
_LEAST_EXCESS = (
    0.1  # While λ is too small F is below the lower end. Steps then aim at this share of the width.
)
_SELDOM, _OFTEN = 0.15, 0.7  # λ falls or rises in a part that is violated in such a share of a stage.
_RISE, _LONGEST_STREAK = 1.5, 4  # It rises by this factor to the power of the stages in a row that asked.


class _Stage(NamedTuple):
    """The last iterate of some steps, and their averages."""

    counts: Floats
    cost: float
    prices: Floats
    sizes: Floats
    """The typical size of each item's entry of the subgradient."""
    violated: Floats
    """The share of the steps' length over which each part was violated."""


def improve(bounds: Bounds, solver: str = "auto", *, exact: bool = False) -> None:
    """Narrow the interval of ``bounds``, with the exact oracle from the start if ``exact``."""
    descent = Descent(bounds, exact=exact)
    gaps, tracker, penalty = bounds.gaps, bounds.tracker, descent.penalty
    stage = _Stage(gaps.unit_counts, tracker.upper, gaps.smallest / 2, gaps.smallest / 2, np.zeros(len(gaps)))
    size, least, streaks = float(_FIRST_STAGE), penalty.factors, np.zeros(len(gaps), np.int64)
    damping = 1.0
    while tracker.running(_MOST_STEPS):
        before = tracker.width
        n_steps = min(math.ceil(size), (tracker.max_iterations or _MOST_STEPS) - len(tracker.history))
        if (latest := _descend(descent, stage, n_steps, damping, solver)) is None:
            if descent.leave_hull():
                continue
            return
        stage, size = latest, size * _GROWTH
        # Polyak's step is too long while the lower end is far below the constant, and that end then stalls.
        damping = (
            min(2 * damping, 1.0) if tracker.width < _PROGRESS * before else max(damping / 2, _MOST_DAMPED)
        )
        streaks = np.where(stage.violated > _OFTEN, np.minimum(streaks + 1, _LONGEST_STREAK), 0)
        powers = np.where(stage.violated < _SELDOM, -1, streaks)
        penalty.factors = np.maximum(penalty.factors * _RISE**powers, least)


def _descend(descent: Descent, start: _Stage, n_steps: int, damping: float, solver: str) -> _Stage | None:
    """Take some steps, and prove their average. Return None if the solver fails at the first."""
    gaps, tracker, penalty = descent.gaps, descent.bounds.tracker, descent.penalty
    counts, cost = start.counts, start.cost
    projection = Projection(penalty.floors, descent.cone, counts, solver)
    mean, total, violated, squares = None, 0.0, np.zeros(len(gaps)), np.zeros(len(gaps))
    for k in range(n_steps):
        if k:
            tracker.record()
        penalty.search(counts, _PARTS_A_STEP)
        worst = penalty.worst(counts)
        weights = np.where(worst.shortfalls > 0, penalty.factors[worst.parts], 0.0)
        # Along the cone the cost's gradient is the prices, so F's subgradient is prices − pull.
        pull, metric = weights @ worst.slopes, descent.metric(counts, start.sizes)
        excess = min(cost + penalty.value(worst), 2 * tracker.upper) - tracker.lower
        excess = damping * max(excess, _LEAST_EXCESS * (tracker.upper - tracker.lower))
        length = excess / max((start.prices - pull) ** 2 @ (1 / metric), excess / _LONGEST)
        if (step := projection.solve(counts + length * pull / metric, metric / length)) is None:
            break
        counts, cost, total = step.counts, float(descent.cone.costs @ step.amounts), total + length
        violated[worst.parts] += length * (weights > 0)
        squares += pull * pull
        step = step._replace(weights=penalty.by_rival(worst.rivals, weights))
        mean = step if mean is None else _mix(mean, step, length / total)
    if mean is None:
        return None
    descent.prove(mean)
    tracker.record()
    return _Stage(
        counts, cost, mean.prices, np.maximum(mean.prices, np.sqrt(squares / n_steps)), violated / total
    )


def _mix(mean: Step, step: Step, share: float) -> Step:
    """Move an average toward a step, which may have weights for more rivals."""
    mean = mean._replace(weights=np.append(mean.weights, np.zeros(len(step.weights) - len(mean.weights))))
    return Step(*(old + share * (new - old) for old, new in zip(mean, step)))
