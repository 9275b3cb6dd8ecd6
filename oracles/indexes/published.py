"""AESCB's decision as published, step by step.

Cuvelier, Combes and Gourdin, "Statistically efficient, polynomial-time algorithms for combinatorial
semi-bandits", SIGMETRICS 2021 (arXiv:2002.07258).
"""

import math
from collections.abc import Iterator

import numpy as np

from ...core.arrays import TIE, Floats
from ...core.clock import TimeUp
from ..answer import Answer
from ..sets.base import ActionSet
from .decide import budgeted


def published_aescb(
    actions: ActionSet, means: Floats, variances: Floats, delta: float, epsilon: float, solver: str
) -> Answer:
    """Return an action x with every index at most δ + means·x + √(variances·x) / ε."""
    # Scale and round.
    xi = math.ceil(max(actions.size, 1) / delta)
    a, b = np.ceil(xi * means), xi**2 * variances

    # For each budget s, maximise b·x subject to a·x ≥ s, within the factor ε.
    answers = list(_each_budget(actions, a, b, epsilon, solver))

    # Take the best.
    x = max(answers, key=lambda answer: a[answer.items].sum() + math.sqrt(answer.value) / epsilon).items

    upper = max(a[answer.items].sum() + math.sqrt(answer.upper) for answer in answers) / xi
    return Answer(x, means[x].sum() + math.sqrt(variances[x].sum()), upper, "approximate")


def _each_budget(actions: ActionSet, a: Floats, b: Floats, epsilon: float, solver: str) -> Iterator[Answer]:
    """Yield the answers for all budgets. An answer x serves every budget up to a·x, so those are skipped."""
    s = a.clip(max=0).sum()
    while (answer := budgeted(actions, b, a, s, solver, epsilon=epsilon)) is not None:
        if answer.status == "time-limit":
            raise TimeUp
        yield answer
        # Among huge numbers, a step of 1 would be lost in rounding.
        s = max(s, a[answer.items].sum()) + max(1.0, 4 * TIE * np.abs(a[answer.items]).sum())
