"""Both ends of the interval, proved from whatever a method proposes."""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ..result import LowerBound
from ..tracker import Tracker
from .batch import sums
from .caratheodory import fewest
from .certificate import GravesLaiCertificate, Multipliers, Plays
from .explain import explain
from .gaps import Gaps, Rows
from .pricing import ROUGH, fair_prices
from .separation import violated_rivals

_MOST_REFITS = 12


class Ends:
    """Repairs the plays and multipliers that it is offered, and hands the proved ends to a tracker.

    It starts from a crude interval that needs no search, so a result always has an allocation. The
    tracker's evidence is `Multipliers` for the lower end and `Plays` for the upper.
    """

    def __init__(self, gaps: Gaps, tracker: Tracker) -> None:
        self.gaps, self.tracker = gaps, tracker
        self.care = ROUGH
        """Which stand-ins pricing may use for a slow oracle. A method raises this as it goes."""
        self.unproved = math.inf
        """The cost of the latest plays, if their search was left unfinished."""
        self._charges = (gaps.smallest + gaps.lift) / 2
        # An action holds at most this many ranked items, and its gap is at least the smallest gap of each.
        most = max(1, min(gaps.actions.size, len(gaps)))
        slopes = gaps.divergences(np.arange(len(gaps)), (gaps.smallest + gaps.lift) / most)
        self._keep(Plays(gaps.witnesses, 1 / slopes))
        tangents = gaps.tangents(gaps.witnesses, gaps.usual)
        rivals = gaps.witnesses.take(tangents.evidence < math.inf)
        raises = gaps.tangents(rivals, gaps.usual).raises
        first = Multipliers(rivals, gaps.worth(rivals), gaps.smallest / most, raises)
        tracker.offer_lower(first.value(gaps), first)

    def offer_plays(self, plays: Plays, margin: float = 1e-6, patience: float = math.inf) -> Rows:
        """Scale plays up by ``margin``, and add plays of each rival that they leave violated. Return those.

        The repair costs little only if the violations are small, so scale the plays to fit first. A search
        that runs out of ``patience`` proves nothing of them, and sets `unproved`.
        """
        gaps, rates = self.gaps, plays.rates * (1 + margin)
        counts = gaps.counts(plays.rows, rates)
        found, added, complete = violated_rivals(
            gaps, counts, margin=margin, charges=self._charges, patience=patience
        )
        repaired = Plays(plays.rows.join(found), np.append(rates, added))
        if complete:
            self._keep(repaired)
        elif margin < 1 and self.tracker.upper > 3 * repaired.cost:
            # Twice the plays are far easier to prove, and give a solve that is cut short a useful end.
            self.offer_plays(repaired, 1.0, patience)
        self.unproved = math.inf if complete else repaired.cost
        return found

    def offer_multipliers(self, multipliers: Multipliers, counts: Floats, margin: float = 1e-6) -> Rows:
        """Lower the prices by ``margin``, and then until they are fair. Return the underpriced actions.

        ``counts`` are the positive observations that the multipliers go with.
        """
        gaps, weights = self.gaps, np.maximum(multipliers.weights, 0)
        multipliers, prices = multipliers._replace(weights=weights), np.maximum(multipliers.prices, 0)
        if gaps.noise.bernoulli:
            prices = np.maximum(
                prices, self._loads(multipliers, gaps.tangents(multipliers.rivals, counts).slopes)
            )
        most = len(gaps) + 20
        prices, found = fair_prices(
            gaps, prices * (1 - margin), counts, margin=margin, most=most, care=self.care
        )
        fair = multipliers._replace(prices=prices)
        self.tracker.offer_lower(fair.value(gaps), fair)
        if gaps.noise.bernoulli:
            self._refit(fair, counts, margin)
        return found

    def result(self, problem: Any, method: str) -> LowerBound:
        """Return the bound, with an allocation of at most one action for each ranked item."""
        gaps, tracker = self.gaps, self.tracker
        plays, multipliers = fewest(gaps, tracker.upper_evidence), tracker.lower_evidence
        plays = plays.take(np.argsort(-plays.rates, kind="stable"))
        tracker.upper = min(tracker.upper, plays.cost)
        counts, rivals = gaps.counts(*plays), multipliers.rivals
        shares = multipliers.shares(gaps)
        slack = min(1.0, 10 * max(tracker.rtol, tracker.width))
        binding = np.flatnonzero((gaps.tangents(rivals, counts).evidence <= 1 + slack) & (shares > 0))
        binding = binding[np.argsort(-shares[binding], kind="stable")]
        details = explain(
            gaps.means,
            gaps.items,
            gaps.smallest,
            multipliers.prices,
            plays.rows.ranks.totals(plays.rates, len(gaps)),
            zip(rivals.actions.take(binding), rivals.gaps[binding], shares[binding]),
        )
        certificate = GravesLaiCertificate.of(gaps, plays, multipliers)
        return tracker.result(problem, certificate, plays.allocation, method=method, details=details)

    def _refit(self, fair: Multipliers, counts: Floats, margin: float) -> None:
        """Move the raises away from the items whose price they overload, by giving those higher counts."""
        gaps, before = self.gaps, 0.0
        for _ in range(_MOST_REFITS):
            tangents = gaps.tangents(fair.rivals, counts)
            fair = fair._replace(raises=tangents.raises)
            value = fair.value(gaps)
            self.tracker.offer_lower(value, fair)
            if value <= before * (1 + margin) or value >= fair.weights.sum() * (1 - 4 * margin):
                break
            excess, speed = (
                self._loads(fair, tangents.slopes) - fair.prices,
                self._loads(fair, tangents.bends) * counts,
            )
            growth = np.divide(np.clip(excess, 0, 3 * speed), speed, np.zeros(len(gaps)), where=speed > 0)
            before, counts = value, counts * np.exp(growth)

    def _loads(self, multipliers: Multipliers, terms: Floats) -> Floats:
        ranks = multipliers.rivals.ranks
        return sums(ranks.entries, ranks.spread(multipliers.weights) * terms, len(self.gaps))

    def _keep(self, plays: Plays) -> None:
        if plays.cost <= self.tracker.upper:
            # Among actions with the same ranked items, the cheapest gives the same observations.
            first, groups = self.gaps.distinct(plays.rows)
            merged = Plays(plays.rows.take(first), sums(groups, plays.rates, len(first)))
            merged = merged.take((merged.rates > 0) & (merged.rows.ranks.lengths > 0))
            self.tracker.offer_upper(merged.cost, merged)
