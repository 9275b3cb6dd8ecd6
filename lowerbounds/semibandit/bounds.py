"""Primal and dual bounds, proved from whatever a method proposes."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ..batch import sums
from ..program import Alternatives, Dual, Primal
from ..tracker import Tracker
from .gaps import Actions, Gaps, Plays
from .pricing import ROUGH, feasible_prices
from .separation import violated_rivals

_MOST_REFITS = 12


class Multipliers(NamedTuple):
    """The weight of each rival's constraint "evidence ≥ 1", and a price for each rank."""

    rivals: Actions
    weights: Floats
    prices: Floats


class Bounds:
    """Repairs the plays and multipliers that it is offered, and hands a tracker the `Primal` and the `Dual`.

    It starts from a crude interval that needs no search, so a result always has an allocation.
    """

    def __init__(self, gaps: Gaps, tracker: Tracker) -> None:
        self.gaps, self.tracker = gaps, tracker
        self.exactness = ROUGH
        """Which quicker oracles pricing may use in place of a slow one. A method raises this as it goes."""
        self.unproved = math.inf
        """The cost of the latest plays, if their search was left unfinished."""
        self._multipliers = (gaps.smallest + gaps.lift) / 2
        # An action holds at most this many ranked items, and its gap is at least the smallest gap of each.
        most, witnesses = max(1, min(gaps.actions.size, len(gaps))), gaps.witnesses
        self._keep(
            Plays(witnesses, 1 / gaps.divergences(np.arange(len(gaps)), (gaps.smallest + gaps.lift) / most))
        )
        self.offer_feasible(
            Multipliers(witnesses, gaps.unit_weights(witnesses), gaps.smallest / most), gaps.unit_counts
        )

    def offer_plays(self, plays: Plays, margin: float = 1e-6, patience: float = math.inf) -> Actions:
        """Scale plays up by ``margin``, and add plays of each rival that they leave violated. Return those.

        The repair costs little only if the violations are small, so scale the plays to fit first. A search
        that runs out of ``patience`` proves nothing of them, and sets `unproved`.
        """
        gaps, rates = self.gaps, plays.rates * (1 + margin)
        counts = gaps.counts(plays.actions, rates)
        found, added, complete = violated_rivals(
            gaps, counts, margin=margin, multipliers=self._multipliers, patience=patience
        )
        repaired = Plays(plays.actions.join(found), np.append(rates, added))
        if complete:
            self._keep(repaired)
        elif margin < 1 and self.tracker.upper > 3 * repaired.cost:
            # Twice the plays are far easier to prove, and give a solve that is cut short a useful end.
            self.offer_plays(repaired, 1.0, patience)
        self.unproved = math.inf if complete else repaired.cost
        return found

    def offer_multipliers(self, multipliers: Multipliers, counts: Floats, margin: float = 1e-6) -> Actions:
        """Lower the prices by ``margin``, and then until dual feasible. Return the underpriced actions.

        ``counts`` are the positive observations that the multipliers go with.
        """
        gaps, rivals = self.gaps, multipliers.rivals
        weights, prices = np.maximum(multipliers.weights, 0), np.maximum(multipliers.prices, 0)
        if not gaps.evidence.quadratic:
            prices = np.maximum(prices, self._loads(rivals, weights, gaps.tangents(rivals, counts).slopes))
        prices, found = feasible_prices(
            gaps, prices * (1 - margin), counts, margin=margin, most=len(gaps) + 20, exactness=self.exactness
        )
        self.offer_feasible(Multipliers(rivals, weights, prices), counts, margin)
        return found

    def offer_feasible(self, multipliers: Multipliers, counts: Floats, margin: float = 0.1) -> None:
        """Find an alternative for each rival, and weights whose loads Σ q kl(δ) fit within the prices.

        The alternatives are the cheapest at some counts. An item that they overload gets a higher count.
        """
        gaps, (rivals, weights, prices), before = self.gaps, multipliers, 0.0
        if gaps.evidence.quadratic:
            # By Cauchy and Schwarz, these counts and weights fill every price exactly.
            loads = rivals.ranks.totals(weights / (rivals.gaps + gaps.lift) ** 2, len(gaps)) * gaps.scales
            counts = np.sqrt(np.divide(loads, prices, np.full(len(gaps), math.inf), where=loads * prices > 0))
            weights = weights / gaps.tangents(rivals, counts).evidence ** 2
        for _ in range(1 if gaps.evidence.quadratic else _MOST_REFITS):
            tangents = gaps.tangents(rivals, counts)
            loads = self._loads(rivals, weights, tangents.slopes)
            fits = np.divide(prices, loads, np.full(len(gaps), math.inf), where=loads > 0)
            factors = rivals.ranks.reduce(
                np.minimum, np.where(tangents.slopes > 0, fits[rivals.ranks.entries], math.inf)
            )
            fitted = weights * np.where(factors < math.inf, factors, 0.0)
            if (value := float(fitted.sum())) >= self.tracker.lower:
                shifts = np.zeros(len(rivals.items.entries))
                shifts[gaps.ranks[rivals.items.entries] >= 0] = gaps.optimum.sign * tangents.shifts
                alternatives = Alternatives(rivals.items, shifts).take(fitted > 0)
                self.tracker.offer_lower(value, Dual(alternatives, fitted[fitted > 0]))
            if value <= before * (1 + margin) or value >= weights.sum() * (1 - 4 * margin):
                break
            speed = self._loads(rivals, weights, tangents.curvatures) * np.where(counts < math.inf, counts, 0)
            growth = np.divide(
                np.clip(loads - prices, 0, 3 * speed), speed, np.zeros(len(gaps)), where=speed > 0
            )
            before, counts = value, counts * np.exp(growth)

    def _loads(self, rivals: Actions, weights: Floats, terms: Floats) -> Floats:
        return sums(rivals.ranks.entries, rivals.ranks.spread(weights) * terms, len(self.gaps))

    def _keep(self, plays: Plays) -> None:
        if plays.cost <= self.tracker.upper:
            merged = plays.merged(self.gaps)
            self.tracker.offer_upper(merged.cost, Primal(merged.actions.items, merged.rates))
