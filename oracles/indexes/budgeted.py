"""The budgeted oracle: maximise weights·x over the actions x with amounts·x ≥ a budget.

Its Lagrangian bound, the least over λ ≥ 0 of max_x (weights + λ·amounts)·x − λ·budget, has the form of an
index, so the searches of ESCB solve it exactly.

The ½-approximation, which AESCB uses on trees and matchings, is Lagrangian relaxation with guesses.
At the best λ two actions tie, one on each side of the budget, and the one that meets it is short of
the bound by at most one exchange. If that does not prove ½, the heaviest items are guessed: once two are in,
no exchange of a matroid can double the weight. The weights are raised by up to one part in 10⁸, which makes
the two actions neighbours, so that no walk from one to the other is needed.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.jit import borrow, compiled, jit
from ..sets.operations import FREE
from .lagrangian import BEST, RIGHT, UPPER, VALUE, Workspace, hull_bound
from .trail import Trail, branch_on, fix_by_reduced_cost

_PERTURBATION = 1e-8
_GOLDEN = 0.6180339887498949


@compiled
class BudgetIndex(NamedTuple):
    """means·x where spreads·x meets the budget, and elsewhere ``penalty``, which is below every action."""

    means: Floats
    spreads: Floats
    budget: float
    penalty: float

    def on(self, weights: Floats, amounts: Floats, budget: float) -> "BudgetIndex":
        least = largest = 0.0
        for weight in weights:
            least, largest = least + min(weight, 0.0), max(largest, weight)
        return BudgetIndex(weights, amounts, budget, 2 * least - largest or -1.0)

    def term(self, item: int, multiplier: float) -> float:
        return self.means[item] + multiplier * self.spreads[item]  # type: ignore[no-any-return]

    def perturbed(self, item: int, multiplier: float, factor: float) -> float:
        return self.term(item, multiplier)

    def same(self, item: int, other: int) -> bool:
        return self.means[item] == self.means[other] and self.spreads[item] == self.spreads[other]  # type: ignore[no-any-return]

    def constant(self, multiplier: float) -> float:
        return -multiplier * self.budget

    def evaluate(self, items: Ints) -> tuple[float, float]:
        weight = amount = size = 0.0
        for item in items:
            weight += self.means[item]
            amount += self.spreads[item]
            size += abs(self.spreads[item])
        return (weight, 0.0) if amount >= self.budget - TIE * size else (self.penalty, math.inf)

    def first_multiplier(self, size: int) -> float:
        weight = amount = 0.0
        for item in range(len(self.means)):
            weight += abs(self.means[item])
            amount += abs(self.spreads[item])
        return (weight or 1.0) / (amount or 1.0)


@jit
def guess_heaviest(work: Workspace, path: Trail, problem: BudgetIndex, epsilon: float) -> None:
    """Find an action whose weight is at least ``epsilon`` times the proved bound. No weight is negative."""
    weights = np.empty(len(problem.means))
    for item in range(len(weights)):
        weights[item] = problem.means[item] * (1 + _PERTURBATION * (item * item * _GOLDEN % 1))
    work, path = borrow((work, path))
    index = problem.on(weights, problem.spreads, problem.budget)
    multiplier, proved = work.start(index), -math.inf
    work.reset()
    path.clear()
    while multiplier:
        upper, multiplier = hull_bound(work, index, multiplier, work.calls[0] == 0)
        heaviest = -1
        if upper == -math.inf or epsilon * upper <= problem.evaluate(work.items(BEST))[0]:
            proved = max(proved, upper)
        else:
            fix_by_reduced_cost(work, path, upper - work.numbers[VALUE])
            for item in range(len(weights)):
                if work.fixed[item] == FREE and (heaviest < 0 or weights[item] > weights[heaviest]):
                    heaviest = item
        if heaviest >= 0:
            multiplier = branch_on(work, path, index, heaviest, RIGHT, upper, multiplier, 0.0)
        else:
            multiplier = path.backtrack(work, work.numbers[VALUE])
    work.numbers[UPPER] = max(proved, work.numbers[VALUE])
