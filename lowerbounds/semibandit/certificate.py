"""The certificate of a Graves-Lai bound, checked with arithmetic and the set's linear oracle."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ..certificate import Allocation, Certificate, Proved, amounts, demand
from ..result import AGREEMENT
from .batch import Batch, sums
from .gaps import Gaps, Rows
from .pricing import underpriced_action
from .separation import violated_rivals


class Plays(NamedTuple):
    """Actions and their plays per ln T. If they rule out every rival, their cost is an upper end."""

    rows: Rows
    rates: Floats

    @property
    def cost(self) -> float:
        """The regret per ln T."""
        return float(self.rates @ self.rows.gaps)

    @property
    def allocation(self) -> Allocation:
        """The plays as a list."""
        return [(sorted(items.tolist()), rate) for items, rate in zip(self.rows.actions, self.rates.tolist())]

    def take(self, chosen: Any) -> "Plays":
        """Return the chosen plays."""
        return Plays(self.rows.take(chosen), self.rates[chosen])


class Multipliers(NamedTuple):
    """Weights on rivals, and a price for each rank. If the prices are fair, their `value` is a lower end.

    The weights belong to the constraints "evidence ≥ 1", so at the optimum they add up to the constant.
    Bernoulli rewards also need ``raises``: one for each entry of ``rivals.ranks``.
    """

    rivals: Rows
    weights: Floats
    prices: Floats
    raises: Floats

    def shares(self, gaps: Gaps) -> Floats:
        """Return the part of the lower end that is due to each rival."""
        ranks = self.rivals.ranks
        if not self.weights.any():
            return self.weights
        if not gaps.noise.bernoulli:
            weights, lifted = self.weights / self.weights.sum(), self.rivals.gaps + gaps.lift
            loads = ranks.totals(weights / lifted / lifted, len(gaps)) * gaps.noise.scales
            return np.asarray(weights * (np.sqrt(self.prices) @ np.sqrt(loads)) ** 2)
        slopes = gaps.divergences(ranks.entries, self.raises)
        weights = np.where(ranks.reduce(np.add, slopes) < math.inf, self.weights, 0.0)
        slopes = ranks.spread(weights) * np.where(slopes < math.inf, slopes, 0.0)
        loads = sums(ranks.entries, slopes, len(gaps))[ranks.entries]
        allowed = np.divide(
            self.prices[ranks.entries], loads, np.full(len(loads), math.inf), where=slopes > 0
        )
        factors = ranks.reduce(np.minimum, allowed)
        return weights * np.where(factors < math.inf, factors, 0.0)

    def value(self, gaps: Gaps) -> float:
        """Return the lower end."""
        return float(self.shares(gaps).sum())


@dataclass(frozen=True, eq=False)
class GravesLaiCertificate(Certificate):
    """Plays that rule out every rival, and multipliers with fair prices. See docs/lower-bounds.md.

    ``rates`` is None if no upper end was proved. ``prices`` has one entry an item, and ``raises`` one for
    each item of each rival (Bernoulli rewards only).
    """

    kind = "graves-lai"

    played: list[Ints]
    rates: Floats | None
    rivals: list[Ints]
    weights: Floats
    prices: Floats
    raises: Floats

    @classmethod
    def of(cls, gaps: Gaps, plays: Plays, multipliers: Multipliers) -> "GravesLaiCertificate":
        """Write both ends in terms of items."""
        rivals = multipliers.rivals.actions
        raises = np.zeros(len(rivals.entries) if gaps.noise.bernoulli else 0)
        if gaps.noise.bernoulli:
            raises[gaps.ranks[rivals.entries] >= 0] = multipliers.raises
        prices = gaps.by_item(multipliers.prices)
        return cls(list(plays.rows.actions), plays.rates, list(rivals), multipliers.weights, prices, raises)

    def check(self, problem: Any) -> Proved:
        if self.rates is None and not self.rivals:
            return Proved(0.0, math.inf, [])
        gaps = Gaps.of(problem)
        lower = self._multipliers(gaps).value(gaps)
        if self.rates is None:
            return Proved(lower, math.inf, [])
        plays = Plays(_rows(gaps, self.played), amounts(self.rates, "rates", len(self.played)))
        found = violated_rivals(gaps, gaps.counts(*plays) * (1 + AGREEMENT), most=1).rivals
        demand(
            not len(found.gaps), f"the allocation does not rule out {sorted(found.actions.entries.tolist())}"
        )
        return Proved(lower, plays.cost, plays.allocation)

    def _multipliers(self, gaps: Gaps) -> Multipliers:
        rivals, prices = _rows(gaps, self.rivals), amounts(self.prices, "prices", len(gaps.ranks))
        demand(rivals.ranks.lengths.all() and rivals.gaps.all(), "one of its rivals is an optimal action")
        demand(not prices[gaps.ranks < 0].any(), "an item that needs no exploring has a price")
        if (action := underpriced_action(gaps, prices[gaps.items])) is not None:
            demand(False, f"the prices of {action.tolist()} exceed its gap")
        raises = amounts(self.raises, "raises", len(rivals.actions.entries) if gaps.noise.bernoulli else 0)
        if gaps.noise.bernoulli:
            raises = raises[gaps.ranks[rivals.actions.entries] >= 0]
            reached = rivals.ranks.reduce(np.add, raises) >= rivals.gaps * (1 - AGREEMENT)
            rooms = rivals.ranks.reduce(np.add, gaps.noise.rooms[rivals.ranks.entries])
            demand(
                (reached & (rooms > rivals.gaps + gaps.noise.tie)).all(), "a rival is not raised by its gap"
            )
        return Multipliers(
            rivals, amounts(self.weights, "weights", len(self.rivals)), prices[gaps.items], raises
        )


def _rows(gaps: Gaps, actions: list[Ints]) -> Rows:
    for action in actions:
        if action not in gaps.actions:
            demand(False, f"{np.asarray(action).tolist()} is not an action")
    return gaps.rows(Batch.of(actions))
