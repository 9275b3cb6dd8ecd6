"""The fit and the cheapest alternatives on any set of means, by the search that its lower bound uses.

Here an alternative is any member in which the rival beats the leader. The leader's value may move too, at the
price of its evidence. That comes to the same once it has been played most, and cannot rule out the truth in a
union whose members disagree slightly on the leader.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.families import GaussianFamily
from ...envs.means.base import AnyMeans, MeansSet
from ...lowerbounds.structured.program import WIN
from ...oracles.regions.piece import Cheapest, Piece
from ...oracles.regions.region import Region
from ...oracles.regions.search import cheapest_in
from .arms import EXPONENTIAL, Arms
from .formulas import Confusion

_MOST_PIECES = 60
_TIED = 1e-6  # Fitted values within this share of their spread are tied, as far as a solver can tell.
_UNSEEN = 1e-3  # The weight of an arm with no play.
_FAR = 14.0  # A limit of e¹⁴ times a mean is of no use to a solver.
_LONGEST_FIT = 1e3  # No fit has a greater L an arm.


class SetSearch:
    """Finds values of least L(λ) = Σ_k N_k d(μ̂_k, λ_k). Its `Cheapest` answers hold values, not shifts."""

    def __init__(self, structure: Any) -> None:
        self._range, self._n = structure.mean_range, structure.n_items
        self._family = structure.reward_family if structure.has_divergence else GaussianFamily()
        # Other outcomes are searched as sub-Gaussian ones.
        self._precisions = None if structure.has_divergence else structure.item_precisions
        # A convex set is all of its region, so no point that is found there needs a check.
        self._members = [
            (AnyMeans() if type(each).branches is MeansSet.branches else each, each.region(self._n))
            for each in structure.means_set.members
        ]
        self._can_win: dict[tuple[int, int, int], bool] = {}

    def cheapest(self, arms: Arms, cutoff: float, pair: tuple[int, int] | None = None) -> Cheapest:
        """Search the set, or its part in which the first of a ``pair`` of arms beats the second.

        The floor is proved, up to ``cutoff``. Values whose L is above that may be missed.
        """
        sign, family, (low, high) = arms.totals.sign, self._family, self._range
        means, precisions = (
            sign * arms.values,
            arms.precisions if self._precisions is None else self._precisions,
        )
        weights, unit = np.maximum(arms.counts, _UNSEEN) * precisions, np.ptp(means) or abs(means[0]) or 1.0
        lows, highs = low - means, high - means
        if arms.kind == EXPONENTIAL:  # Beyond this, one arm's evidence exceeds the cutoff.
            exponents = np.minimum(1 + cutoff / weights, _FAR)
            highs = np.where(exponents < _FAR, (means * np.expm1(exponents)).clip(lows, highs), highs)
        scale, floor, best = float(np.median(weights)) * unit**2, cutoff, Cheapest(math.inf)
        for number, (member, region) in enumerate(self._members):
            if pair is not None:
                region = Region.differences(self._n, *pair[:: -int(sign)]) & region
            region = region.around(means, 0.0)
            piece = Piece(family, means, lows, highs, region, unit, WIN * unit * (pair is not None))
            if pair is not None and (key := (number, *pair)) not in self._can_win:
                whole = Piece(family, means, lows, high - means, region, unit)
                self._can_win[key] = whole.room > piece.margin
            if pair is None or self._can_win[key]:
                found = cheapest_in(
                    member, piece, weights / scale, min(cutoff / scale, best.cost), _MOST_PIECES
                )
                floor, best = min(floor, scale * found.floor), found if found.cost < best.cost else best
        if best.shifts is None:
            return Cheapest(floor)
        return Cheapest(floor, scale * best.cost, sign * (means + best.shifts).clip(low, high))

    def fit(self, arms: Arms) -> tuple[Floats, float]:
        """Return the fit and its L. If the search finds none, the estimates stand for it."""
        found = self.cheapest(arms, _LONGEST_FIT * self._n)
        return (arms.values.copy(), 0.0) if found.shifts is None else (found.shifts, found.cost)

    def find(self, arms: Arms, confusion: Confusion) -> int:
        """See `Confusion`."""
        fitted, cost = self.fit(arms)
        fitted[fitted >= fitted.max() - _TIED * np.ptp(arms.values)] = fitted.max()
        confusion.fitted[:], confusion.exists[:] = fitted, False
        leader = int(np.lexsort((arms.counts, -fitted))[0])
        cutoff = cost + 2 * math.log(1 + arms.counts.sum()) + self._n
        for rival in np.flatnonzero(fitted < fitted.max()).tolist():
            found = self.cheapest(arms, cutoff, (rival, leader))
            confusion.exists[rival] = found.floor < cutoff * (1 - 1e-9)
            if found.shifts is None:  # A search that was cut short takes no credit for the structure.
                found = found._replace(shifts=np.where(np.arange(self._n) == rival, fitted.max(), fitted))
            confusion.alternatives[rival] = found.shifts
        return leader
