"""A proximal bundle method on the penalised function F of `penalty`.

The subgradients at earlier points make a piecewise linear model of each part's penalty, from below. An
iteration minimises the cost, that model, and a proximal term around the *centre*, over the cone of plays.
The centre moves to the answer if F falls by a fair share of what the model promised (a serious step).
Either way the answer's subgradients join the bundle. The master's multipliers give the lower end.
The budgeted oracle finds the worst rivals, as in `glpg`, until all parts were seen and the interval stalls.
The exact search then takes over.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from .bounds import Bounds
from .descent import Descent
from .penalty import Worst
from .projection import Cuts, Projection

_MOST_STEPS = 500
_PATIENCE = 30  # steps in which the interval hardly narrows
_PARTS_A_STEP = 200  # The other parts make do with the rivals that the budgeted oracle gave before.
_SERIOUS, _GOOD = 0.1, 0.5  # shares of the promised fall that move the centre, and that lengthen the steps
_SHORTEST, _LONGEST = 0.05, 100.0
_RISE = 4.0  # λ rises early and fast: unlike a subgradient step, the master loses little if it is too large.
_NEAR = 0.05  # A rival that is ruled out by more than this share gives no cut.
_IDLE, _OLDEST = 1e-4, 3  # A cut is dropped after so many steps with less than this share of its λ.


class _Bundle(NamedTuple):
    """The cuts, each with its rival, its part, and the steps since it last had a weight."""

    rivals: Ints
    parts: Ints
    slopes: Any
    ages: Ints

    def renewed(self, used: Any, worst: Worst) -> "_Bundle":
        from scipy import sparse

        ages = np.where(used, 0, self.ages + 1)
        kept, new = ages <= _OLDEST, worst.shortfalls > -_NEAR
        return _Bundle(
            np.append(self.rivals[kept], worst.rivals[new]),
            np.append(self.parts[kept], worst.parts[new]),
            sparse.vstack([self.slopes[kept], worst.slopes[new]], format="csr"),
            np.append(ages[kept], np.zeros_like(worst.parts[new])),
        )

    def shortfalls(self, counts: Floats) -> Floats:
        """Return the model of each part's penalty, without its λ."""
        result = np.zeros(len(counts))
        np.maximum.at(result, self.parts, 1 - self.slopes @ counts)
        return result


def improve(bounds: Bounds, solver: str = "auto", *, exact: bool = False) -> None:
    """Narrow the interval of ``bounds``, with the exact oracle from the start if ``exact``."""
    descent = Descent(bounds, exact=exact, may_switch=True)
    gaps, tracker, penalty = bounds.gaps, bounds.tracker, descent.penalty
    if not tracker.running(_MOST_STEPS):
        return
    # The first centre need not lie in the cone, so the first step is always serious.
    centre, centre_cost, prices, length = gaps.unit_counts, math.inf, gaps.smallest / 2, 1.0
    penalty.factors *= _RISE
    penalty.search(centre, _PARTS_A_STEP)
    worst = penalty.worst(centre)
    bundle, idle, width = _Bundle(worst.rivals, worst.parts, worst.slopes, 0 * worst.parts), 0, math.inf
    while idle < _PATIENCE and tracker.running(_MOST_STEPS):
        cuts = Cuts(bundle.slopes, bundle.parts, penalty.factors)
        master = Projection(penalty.floors, descent.cone, centre, solver, cuts)
        if (step := master.solve(centre, descent.metric(centre, prices) / length)) is None:
            if not descent.leave_hull():
                idle, length = idle + _PATIENCE // 5, length / 4
            continue
        cost, prices = float(descent.cone.costs @ step.amounts), step.prices
        descent.prove(step._replace(weights=penalty.by_rival(bundle.rivals, step.weights)))
        tracker.record()
        if tracker.width <= tracker.rtol:
            return
        if not penalty.exact:  # Otherwise the proof has just searched this point.
            penalty.search(step.counts, _PARTS_A_STEP)
        worst = penalty.worst(step.counts)
        saving = centre_cost + penalty.value(penalty.worst(centre)) - cost
        promised = saving - penalty.factors @ bundle.shortfalls(step.counts)
        gained = saving - penalty.value(worst)
        if gained >= _SERIOUS * promised or promised <= 0:
            centre, centre_cost = step.counts, cost
            length = min(2 * length, _LONGEST) if gained >= _GOOD * promised else length
        elif gained < -promised:
            length = max(length / 1.5, _SHORTEST)
        # A part whose weights reach its λ would rather pay the penalty than meet its constraints.
        penalty.factors[np.bincount(bundle.parts, step.weights, len(gaps)) > 0.9 * penalty.factors] *= _RISE
        bundle = bundle.renewed(step.weights > _IDLE * penalty.factors[bundle.parts], worst)
        idle, width = (0, tracker.width) if tracker.width < 0.95 * width else (idle + 1, width)
