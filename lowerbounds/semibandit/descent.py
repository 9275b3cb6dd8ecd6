"""What GLPG and the bundle method share: the cone, the metric, and the proof of an iterate."""

import numpy as np

from ...core.arrays import Floats
from .bounds import Bounds, Multipliers
from .cone import Columns, Cone, circulations
from .gaps import Plays
from .penalty import Penalty
from .pricing import EXACT
from .projection import Step

_FINEST, _COARSEST = 1e-11, 0.01  # The exact searches' margins: they must tell the first from rounding.
_KEPT = 3  # generated actions for each ranked item
_LEAST_PRICE = 0.1  # An item with no price still gets this share of its smallest gap in the metric.
_STALLED = 0.7  # A proof that leaves more than this share of the width calls for exact pricing.


class Descent:
    """The penalty, and the cone: the exact hull if the set has an exchange graph, else generated actions."""

    def __init__(self, bounds: Bounds, *, exact: bool, may_switch: bool = False) -> None:
        self.may_switch = may_switch
        """Whether the exact oracle takes over once the budgeted one has seen all parts, and stalls."""
        self.bounds, self.gaps = bounds, bounds.gaps
        self.penalty = Penalty(self.gaps, exact=exact)
        self.cone: Cone = circulations(self.gaps) or Columns(self.gaps, self.gaps.witnesses)
        self._sizes = self.cone.amounts

    def leave_hull(self) -> bool:
        """Turn to generated actions, whose numbers a solver finds tamer. Return False if already there."""
        if isinstance(self.cone, Columns):
            return False
        self.cone = Columns(self.gaps, self.gaps.witnesses)
        return True

    def metric(self, counts: Floats, prices: Floats) -> Floats:
        """Return p/w, the Lagrangian's curvature, in which a step of length t moves counts by about t w."""
        return np.maximum(prices, _LEAST_PRICE * self.gaps.smallest) / counts

    def prove(self, step: Step) -> None:
        """Offer both ends from a step with one weight a rival, and add the actions that it underprices."""
        gaps, bounds, penalty, tracker = self.gaps, self.bounds, self.penalty, self.bounds.tracker
        before = tracker.width
        margin = max(min(before / 50, _COARSEST), tracker.rtol / 20, _FINEST)
        weights = np.pad(step.weights, (0, len(penalty.rivals.gaps) - len(step.weights)))
        # An item's floor is a weaker form of its witness's constraint.
        weights[: len(gaps)] += step.floors * (gaps.evidence.rooms > gaps.smallest + gaps.lift)
        # An interior-point solver leaves a trace on every rival and on every action.
        used = weights > margin / 100 * gaps.unit_weights(penalty.rivals)
        multipliers = Multipliers(penalty.rivals.take(used), weights[used], step.prices)
        underpriced = bounds.offer_multipliers(multipliers, step.counts, margin / 4)
        if not gaps.evidence.quadratic:
            # Where shifts are at their limits, the weights tell the prices better than the steps do.
            unpriced = Multipliers(
                multipliers.rivals, multipliers.weights * (1 + min(before, 1)), 0 * step.prices
            )
            underpriced = underpriced.join(bounds.offer_multipliers(unpriced, step.counts, margin / 4))
        plays = self.cone.plays(step.amounts)
        plays = plays.take(plays.actions.ranks.lengths > 0)
        used = plays.rates * plays.actions.gaps > margin / 100 * gaps.unit_weights(plays.actions)
        plays = plays.take(used)
        violated = bounds.offer_plays(plays, margin)
        # That repair plays the violated rivals themselves. More of every play is sometimes cheaper.
        evidence = gaps.tangents(penalty.rivals.join(violated), gaps.counts(*plays)).evidence.min(initial=1e9)
        if plays.cost * (1 + margin) < evidence * tracker.upper:
            violated = violated.join(bounds.offer_plays(Plays(plays.actions, plays.rates / evidence), margin))
        if not tracker.width < _STALLED * before:
            bounds.exactness = EXACT
            penalty.exact |= self.may_switch and penalty.asked >= len(gaps)
        if penalty.exact:
            penalty.remember(violated)
        if isinstance(self.cone, Columns):
            kept = np.argsort(-step.amounts / self.cone.amounts, kind="stable")[: _KEPT * len(gaps) + 20]
            rows = gaps.witnesses.join(self.cone.actions.take(kept)).join(underpriced)
            self.cone = Columns(gaps, rows.take(gaps.distinct(rows)[0]))
        else:
            # Where variances differ widely, a flow may be far above its typical size, which the solver needs.
            self.cone.amounts = np.maximum(self._sizes, step.amounts)
