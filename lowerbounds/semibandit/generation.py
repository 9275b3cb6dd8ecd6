"""Cut and column generation: a master solves the program on some rivals and actions, and both lists grow."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ..result import relative_width
from ..tracker import Tracker
from .bounds import Bounds, Multipliers
from .cone import Columns, Cone, circulations
from .gaps import Actions, Gaps, Plays
from .pricing import CLOSE, EXACT, ROUGH

_MOST_ROUNDS = 1000
_FINEST = 1e-10  # No margin is narrower: the searches must be able to tell it from rounding.
_COARSEST = 0.02
_MOST_IDLE = 8  # rounds in which neither end moves and nothing is found
_FIRST_PATIENCE = 300.0  # branchings for the rivals of one rank
_ROUGH_WIDTH = 5e-3  # Rough pricing oracles lose up to a fifth of this width, so they end here.
_KEPT = 2  # rivals or actions for each ranked item, before the least useful are dropped


class Point(NamedTuple):
    """A master's answer, and its next starting point, in which the entries of what is new are 0."""

    amounts: Floats
    duals: Floats
    """One for each row of the cone: the ranked items' prices come first."""
    weights: Floats


Master = Callable[[Gaps, Actions, Cone, Point | None, float, float], Point | None]
"""Takes the rivals, the cone, perhaps a start, its likely relative error, and the error that is wanted."""


def generate(bounds: Bounds, master: Master, earlier: Tracker | None = None) -> None:
    """Narrow the interval until its tracker stops, or nothing more is gained.

    The lists start with the rivals and the actions of an ``earlier`` solve on the same set.
    """
    gaps, tracker = bounds.gaps, bounds.tracker
    if not tracker.running(_MOST_ROUNDS):
        return
    known = played = gaps.witnesses
    if earlier is not None:
        known = known.join(gaps.listed(earlier.lower_evidence.alternatives.items))
        played = played.join(gaps.listed(earlier.upper_evidence.actions))
    rivals = _Pool(gaps, known.take(gaps.tangents(known, gaps.unit_counts).evidence < math.inf))
    columns = _Pool(gaps, played)
    if not len(rivals.values):
        # No witness can improve far enough. Perhaps no action can, and nothing needs playing.
        nothing = rivals.values
        rivals.renew(nothing, nothing, bounds.offer_plays(Plays(rivals.actions, nothing)))
    network = circulations(gaps)
    # The last margin leaves most of the tolerance to the repairs.
    final, margin, point, idle = max(tracker.rtol / 10, _FINEST), _COARSEST, None, 0
    width, patience = tracker.width, _FIRST_PATIENCE
    while idle < _MOST_IDLE and tracker.running(_MOST_ROUNDS):
        cone, before = network or Columns(gaps, columns.actions), width
        margin = final if margin < 3 * final else margin
        if point is not None:
            point = point._replace(
                amounts=point.amounts if network else columns.values, weights=rivals.values
            )
        # The last solve goes further, so that the plays that are of no use can be told from the others.
        point = master(
            gaps, rivals.actions, cone, point, min(1.0, before), margin / (30 if margin == final else 1)
        )
        grown = False
        if point is not None:
            plays = cone.plays(point.amounts)
            counts = gaps.counts(*plays)
            multipliers = Multipliers(rivals.actions, point.weights, point.duals[: len(gaps)])
            underpriced = bounds.offer_multipliers(multipliers, counts, margin / 4)
            violated = bounds.offer_plays(_without_negligible(plays, counts, margin), margin / 10, patience)
            grown = rivals.renew(point.weights, gaps.unit_weights(rivals.actions), violated)
            if network is None:
                grown |= columns.renew(point.amounts, cone.amounts, underpriced.join(violated))
        tracker.record()
        width = relative_width(tracker.lower, min(tracker.upper, bounds.unproved))
        stalled = not width < 0.9 * before
        if bounds.unproved < math.inf and (stalled or width <= tracker.rtol):
            # The hard parts of the search were put off while the lower end could still rise.
            patience, width, stalled = 10 * patience, max(width, tracker.rtol), False
        if (
            stalled
            and not grown
            and (point is None or bounds.exactness == EXACT or gaps.pricing_oracles is None)
        ):
            # The master failed. Start it afresh, and then on plain actions, whose numbers are tamer.
            idle, point, network = idle + 1, None, network if idle == 0 else None
        bounds.exactness = min(
            max(bounds.exactness + stalled, CLOSE if width < _ROUGH_WIDTH else ROUGH), EXACT
        )
        # The next round is solved a little finer than the width that it is likely to reach.
        expected = width * min(max(width / before, 0.05), 0.5) if width < math.inf else math.inf
        margin = min(expected / 2, margin if grown else margin / 30)


class _Pool:
    """Distinct suboptimal actions, each with its weight or amount. The witnesses are never dropped."""

    def __init__(self, gaps: Gaps, rows: Actions) -> None:
        first = np.sort(gaps.distinct(rows)[0])
        first = first[rows.ranks.lengths[first] > 0]
        self.gaps, self.actions, self.values = gaps, rows.take(first), np.zeros(len(first))
        self.n_fixed = np.count_nonzero(first < len(gaps))

    def renew(self, values: Floats, units: Floats, new: Actions) -> bool:
        """Note the values, drop the least used of too many, and add ``new``. Return whether any was new."""
        most = _KEPT * len(self.gaps) + 100
        kept = np.union1d(np.arange(self.n_fixed), np.argsort(-values / units)[:most])
        rows = self.actions.take(kept).join(new)
        first = self.gaps.distinct(rows)[0]
        added = np.sort(first[(first >= len(kept)) & (rows.ranks.lengths[first] > 0)])
        self.actions = rows.take(np.append(np.arange(len(kept)), added))
        self.values = np.append(values[kept], np.zeros(len(added)))
        return len(added) > 0


def _without_negligible(plays: Plays, counts: Floats, margin: float) -> Plays:
    """Drop the plays that an interior point keeps only because it is interior."""
    least = plays.actions.ranks.reduce(np.minimum, counts[plays.actions.ranks.entries], math.inf)
    return plays.take(plays.rates > margin / 10 * least)
