"""AESCB's decision: round the means up, and solve the budgeted problem for each budget that can win.

After Cuvelier, Combes and Gourdin, "Statistically efficient, polynomial-time algorithms for combinatorial
semi-bandits", SIGMETRICS 2021. With ξ ≥ size/δ and a = ⌈ξ·means⌉, the budgeted problem is to maximise
variances·x subject to a·x ≥ b. If U_b bounds that maximum, the rounded index b/ξ + √U_b bounds the index
of every action of budget b. So a budget is skipped if its rounded index is below one already attained.

One sweep over the breakpoints of the Lagrangian a/ξ + λ·variances bounds U_b for all budgets at once. A
set with a `Frontier` then solves the budgets that are left exactly (ε = 1). On any other set, the winning
budget falls between two actions of the sweep, and heavy items are guessed in and out, which gives more
candidates and a tighter bound, until ε = ½ is proved. The variances are raised by up to one part in
10⁸, which parts tied breakpoints: the two actions are then one exchange apart, and no walk is needed.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.jit import borrow, compiled, jit
from ..sets.operations import FREE, Frontier
from .formulas import RootIndex
from .frontier import close_gap
from .lagrangian import BEST, LEFT, MULTIPLIER, RIGHT, UPPER, VALUE, Workspace, hull_bound, offer
from .trail import WAITING, Trail, branch_on, branching_item, fix_by_reduced_cost

# The guarantee needs only ξ = size/δ, but that rounding alone would decide a third of the rounds.
_STEPS_AN_ITEM, _LEAST_STEPS = 4, 64

_PERTURBATION = 1e-8

# Guesses that the guarantee does not need stop after so many sweeps, or within this share of δ.
_OPTIONAL_SWEEPS = 30
_MARGIN = 1e-4


@compiled
class Rounded(NamedTuple):
    """The rounded problem, and the candidate of greatest means·x + 2√(variances·x)."""

    sweep: Workspace
    """Its best action is that of the greatest rounded index attained."""
    budgets: Floats
    rounded_index: RootIndex
    doubled_best: Ints
    doubled_value: Floats


def rounded(work: Workspace) -> Rounded:
    """Return fresh arrays for the decisions that leave their answers in ``work``."""
    sweep = work._replace(actions=np.zeros_like(work.actions), numbers=np.zeros_like(work.numbers))
    budgets, means, variances = np.zeros((3, len(work.weights)))
    return Rounded(sweep, budgets, RootIndex(means, variances), np.zeros_like(work.actions[0]), np.zeros(1))


@jit
def _round(work: Workspace, problem: Rounded, index: RootIndex, delta: float) -> float:
    """Start a decision, and return 1/ξ."""
    work.reset()
    problem.sweep.reset()
    problem.doubled_value[0] = -math.inf
    unit = delta / max(_STEPS_AN_ITEM * work.oracle.size, _LEAST_STEPS)
    perturbation = min(_PERTURBATION, 1e-3 * delta * index.first_multiplier(len(index.means)))
    for item in range(len(index.means)):
        scaled = index.means[item] / unit
        problem.budgets[item] = budget = np.ceil(scaled - TIE * abs(scaled))
        # Among items that round alike, the one with the larger mean wins, and then chance.
        preference = 1.01 + scaled - budget + 0.01 * work.tie_noise(item)
        problem.rounded_index.means[item] = budget * unit
        problem.rounded_index.spreads[item] = index.spreads[item] * (1 + perturbation * preference)
    return unit


@jit
def solve_exactly(
    work: Workspace,
    problem: Rounded,
    frontier: Frontier,
    index: RootIndex,
    delta: float,
    always: bool,
) -> None:
    """Decide with a set's exact budgeted oracle. Unless ``always``, a sweep that leaves no gap spares it."""
    work, problem, index = borrow((work, problem, index))
    sweep, slope = problem.sweep, work.start(index)
    unit = _round(work, problem, index, delta)
    upper, slope = hull_bound(sweep, problem.rounded_index, slope, True)
    work.numbers[MULTIPLIER] = slope
    if sweep.numbers[VALUE] == -math.inf:
        return
    offer(work, index, sweep.items(BEST))
    if upper > -math.inf or always:
        close_gap(
            (sweep, problem.rounded_index), (work, index), frontier, problem.budgets, unit, upper, slope
        )
    work.numbers[UPPER] = sweep.numbers[VALUE]


@jit
def _consider(work: Workspace, problem: Rounded, index: RootIndex, last_row: int) -> float:
    """Take the sweep's actions up to a row as candidates. Return means·x + 2√(variances·x) of the best."""
    actions = problem.sweep.actions
    for row in range(last_row + 1):
        value, multiplier = offer(work, index, problem.sweep.items(row))
        if value + 0.5 / multiplier > problem.doubled_value[0]:
            problem.doubled_value[0] = value + 0.5 / multiplier
            for k in range(actions[row, 0] + 1):
                problem.doubled_best[k] = actions[row, k]
    value, multiplier = index.evaluate(work.items(BEST))
    return value + 0.5 / multiplier


@jit
def solve_within_half(
    work: Workspace, problem: Rounded, path: Trail, index: RootIndex, delta: float, most_guesses: int
) -> None:
    """Decide with the Lagrangian sweep, and with guesses of heavy items.

    While some budget's bound is above every rounded index attained, up to ``most_guesses`` items go in, for
    a limited number of sweeps. After that, guesses go on only while the guarantee is unproved.
    """
    work, problem, path, index = borrow((work, problem, path, index))
    sweep, slope = problem.sweep, work.start(index)
    _round(work, problem, index, delta)
    path.clear()
    proved, sweeps = -math.inf, 0
    while slope:
        upper, slope = hull_bound(sweep, problem.rounded_index, slope, sweeps == 0)
        if sweep.numbers[VALUE] == -math.inf:
            return
        if sweeps == 0:
            work.numbers[MULTIPLIER] = slope
        sweeps += 1
        guaranteed = _consider(work, problem, index, RIGHT if upper > -math.inf else BEST)
        wanted, item, end = sweep.numbers[VALUE] + _MARGIN * delta, -1, LEFT
        is_early = path.lengths[WAITING] < most_guesses
        is_optional = is_early and sweeps < _OPTIONAL_SWEEPS
        if upper <= (
            wanted if is_optional else delta + (guaranteed if is_early else problem.doubled_value[0])
        ):
            proved = max(proved, upper)
        else:
            fix_by_reduced_cost(sweep, path, upper - wanted)
            item, end = branching_item(sweep, problem.rounded_index, path.costs)
            # With the heaviest free item in, no exchange can double the variance.
            for other in range(0 if is_optional else len(work.fixed)):
                if work.fixed[other] == FREE and index.spreads[other] > index.spreads[item]:
                    item = other
        if item >= 0:
            slope = branch_on(sweep, path, problem.rounded_index, item, end, upper, slope, _MARGIN * delta)
        else:
            slope = path.backtrack(sweep, wanted)
    guaranteed = _consider(work, problem, index, BEST)
    upper = min(sweep.numbers[UPPER], max(proved, sweep.numbers[VALUE] + _MARGIN * delta))
    if upper > delta + guaranteed:
        work.numbers[VALUE] = -math.inf
        offer(work, index, problem.doubled_best[1 : 1 + problem.doubled_best[0]])
    work.numbers[UPPER] = upper
