"""The programs of C and of T* for any set of means.

A *piece* is one member of the set together with one rival, which must beat the best action. Separation asks
each piece for its cheapest alternative. A piece counts only if its rival can do better than tie.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ...core.gaps import gaps_of
from ...envs.means.base import MeansSet
from ...envs.structured import StructuredBanditStructure
from ...oracles.regions.piece import MOST_ROOM, Piece
from ...oracles.regions.region import Region
from ...oracles.regions.search import Membership, cheapest_in, room_in, rounding
from ..batch import Batch, sums
from ..items import ItemProgram
from ..program import Alternatives, Dual, ItemSamples, Primal, Separation, register_program
from ..proof import demand

WIN = 1e-7
"""A rival that cannot win by this share of its gap is taken to tie. Solvers cannot see much less."""

_PADDING = 1e-7  # This share of the cost is spread over all actions, so that no weight is 0.
_SAFETY = 1 - 1e-7  # A later check repeats the search, and its floor may differ in the last digits.
_GRID = 2.0**23  # Weights are rounded to so many values for each factor of 2.
_MOST_PIECES = 1000
_MOST_ENTRIES = 10**8


@register_program(StructuredBanditStructure)
class StructuredProgram(ItemProgram):
    """C: alternatives lie in the set, and keep the mean of every optimal arm.

    Estimates that lie outside the set are replaced by the nearest means inside it.
    """

    structure: Any

    def __init__(self, structure: Any, means: Floats, lift: float = 0.0) -> None:
        if reason := structure.convexity_refusal():
            raise InputError(f"This bound {reason}.")
        super().__init__(structure, means, lift)
        self.family, self.sign = structure.reward_family, structure.sign
        self.means = self.fitted(np.clip(means, *structure.mean_range))
        self.actions = actions = self.all_actions()
        values = actions.reduce(np.add, self.sign * self.means[actions.entries])
        resolution = actions.reduce(np.minimum, structure.resolution[actions.entries], math.inf)
        self.gaps = gaps_of(values, resolution.clip(0, structure.resolution.max()))
        self.best, self.rivals = int(values.argmax()), np.flatnonzero(self.gaps)
        self.movable = structure.dispersions > 0
        """An arm without noise gives its mean away at once."""
        if self.counts_regret:
            self.movable[actions.take(self.gaps == 0).entries] = False
        self.low, self.high = ((end - self.means) * 1.0 for end in structure.mean_range)
        self.low[~self.movable] = self.high[~self.movable] = 0.0

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        if not structure.has_divergence:
            return f"needs rewards of a family with a divergence, not {structure.family} ones"
        return structure.convexity_refusal() or super().refusal(structure, method, solver)

    @property
    def means_set(self) -> MeansSet:
        """Where the alternatives lie."""
        return self.structure.means_set  # type: ignore[no-any-return]

    @cached_property
    def far(self) -> Bools:
        """The arms whose means are too large for a tolerance to follow. Only formulas can take those."""
        return self.means_set.far(self.means, self.sign < 0) & self.structure.arms  # type: ignore[no-any-return]

    def fitted(self, means: Floats) -> Floats:
        """Return the means at which the program is stated."""
        return self.means_set.fit(means, mean_range=self.structure.mean_range)

    def all_actions(self) -> Batch:
        """Return the actions among which the best is sought."""
        return Batch.singles(np.arange(len(self.means)))

    def costs(self, actions: Batch) -> Floats:
        return self.gaps[actions.entries]

    @property
    def least_gap(self) -> float:
        return float(self.gaps[self.rivals].min(initial=math.inf))

    @property
    def best_action(self) -> Ints:
        return self.actions.take(np.array([self.best])).entries

    def start(self) -> Primal:
        return self._start

    @cached_property
    def _start(self) -> Primal:
        rivals = self.actions.take(self.rivals)
        variances = rivals.reduce(
            np.add, self._variances(rivals.entries, rivals.spread(self.gaps[self.rivals]))
        )
        return Primal(
            rivals.take(variances > 0), (2 * variances / self.gaps[self.rivals] ** 2)[variances > 0]
        )

    def _variances(self, items: Ints, gaps: Floats) -> Floats:
        """Return about the variance of each item, half a gap away. It is 0 for one that cannot move."""
        means = np.clip(self.family.noisiest, self.means[items] - gaps / 2, self.means[items] + gaps / 2)
        variances = np.array([self.family.variance(mean) for mean in means.tolist()])
        return variances * (self.structure.dispersions * self.movable)[items]  # type: ignore[no-any-return]

    def padded(self, primal: Primal) -> Primal:
        actions, cost = self.start().actions, self.costs(primal.actions) @ primal.rates
        padding = Primal(actions, 2 * _PADDING * cost / self.costs(actions) / max(len(actions), 1))
        return Primal(primal.actions, 2 * primal.rates).halfway(padding)

    def weights(self, primal: Primal) -> Floats:
        """Return what multiplies each item's divergence in the evidence. It is 0 if the mean cannot move."""
        counts = primal.actions.totals(primal.rates, len(self.means))
        return np.asarray(np.divide(counts, self.structure.dispersions, out=0 * counts, where=self.movable))

    def advantage(self, rival: int) -> Floats:
        """Return the row whose product with the means is the rival's value less that of the best action."""
        pair = self.actions.take(np.array([rival, self.best]))
        return pair.totals(np.array([self.sign, -self.sign]), len(self.means))

    def piece(self, rival: int, region: Region) -> Piece:
        """Return the shifts in a region with which a rival makes up its gap, and any lift."""
        needed = self.gaps[rival] + self.lift
        goal = Region.at_most(-self.advantage(rival), -needed)
        # Near an end of the support the divergence is steep, and the usual margin would cost too much.
        mean = self.means[self.best_action].mean()
        near = min(mean - self.family.low if self.sign < 0 else self.family.high - mean, needed) or needed
        margin = WIN * np.clip(30 * near, needed / 100, needed)
        return Piece(self.family, self.means, self.low, self.high, goal & region, needed, float(margin))

    @cached_property
    def pieces(self) -> list[tuple[MeansSet, int, Piece]]:
        """Each member of the set with each rival, and a convex piece that holds their alternatives."""
        if len(self.rivals) * len(self.means) > _MOST_ENTRIES:
            raise InputError(
                f"A search of this set takes at most {_MOST_ENTRIES:,} pairs of a rival and a mean, not "
                f"{len(self.rivals):,} times {len(self.means):,}."
            )
        for arm in np.flatnonzero(self.far)[:1]:
            raise InputError(
                f"Arm {arm} has the mean {self.means[arm]:g}, whose rounding would swamp the best means in a "
                f"search of this set. The limit is {self.means_set.widest_ratio:g} times them."
            )
        found = []
        for member in self.means_set.members:
            region = member.region(len(self.means)).around(self.means, rounding(self.means))
            for rival in self.rivals.tolist():
                piece = self.piece(rival, region)
                if member.can_be_capped and self.structure.family == "exponential":
                    # No mean need rise much above all the others, and a finite range has a tighter envelope.
                    cap = self.means.max() + self.lift + 1e-3 * piece.unit
                    piece = replace(piece, high=np.minimum(piece.high, cap - self.means))
                found.append((member, rival, piece))
        return found

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        weights, typical = self.weights(primal), self.weights(self.start())
        shown = bool(weights[typical > 0].all())
        # Scaled and rounded down, the weights are the same in a later check, and so is the search.
        scale = float(self.costs(primal.actions) @ primal.rates) / (self._start_cost or 1.0) or 1.0
        rounded = np.exp2(np.floor(np.log2(np.maximum(weights / scale, 1e-300)) * _GRID - 0.3) / _GRID)
        rounded = np.where(weights > 0, rounded, typical * (1e-9 if weights.any() else 1.0))
        floor, least, found, most = math.inf, math.inf, [], _MOST_PIECES * (1 if level > 1 else 2)
        for member, _, piece in self.pieces:
            if piece.room > piece.margin:
                cutoff = min(level if shown else math.inf, max(1.0, least)) / scale
                cheapest = cheapest_in(member, piece, rounded, cutoff, most, 1 / scale)
                floor, least = min(floor, scale * cheapest.floor), min(least, scale * cheapest.cost)
                if cheapest.cost < math.inf and self.confuses(cheapest.shifts):
                    found.append(cheapest.shifts)
        floor = floor * (_SAFETY if level > 1 else 1.0) if shown or floor == math.inf else 0.0
        return Separation(Alternatives.of_rows(np.reshape(found, (len(found), len(weights)))), floor)

    @cached_property
    def _start_cost(self) -> float:
        return float(self.costs(self.start().actions) @ self.start().rates)

    def wins(self, shifts: Floats) -> Floats:
        """Return by how much, beyond any lift, each action beats the best one after these shifts."""
        gains = self.actions.reduce(np.add, self.sign * shifts[self.actions.entries])
        return gains - gains[self.best] - self.gaps - self.lift  # type: ignore[no-any-return]

    def confuses(self, shifts: Floats) -> bool:
        """Return whether means of the set, so shifted, are an alternative or a limit of alternatives."""
        wins = self.wins(shifts)
        return any(
            wins[rival] >= piece.margin / 2
            and piece.room > piece.margin
            and not Membership(member, piece).violation(shifts, 2)
            for member, rival, piece in self.pieces
        )

    def check_alternatives(self, alternatives: Alternatives) -> None:
        for shifts in alternatives.rows(len(self.means)):
            demand(((self.low <= shifts) & (shifts <= self.high)).all(), "a mean is shifted out of its range")
            means, near = self.means + shifts, ~self.far | (shifts != 0)
            reason = self.means_set.violation(means, 2 * (rounding(means[near]) + rounding(self.means[near])))
            demand(reason is None, f"an alternative lies outside the set of means: {reason}")
            demand(self.confuses(shifts), "an alternative does not make its rival best")

    @property
    def room(self) -> float | None:
        least = math.inf
        for member, _, piece in self.pieces:
            room = room_in(member, replace(piece, low=self.low, high=self.high), _MOST_PIECES // 5)
            least = min(least, abs(room)) if room < 0.999 * MOST_ROOM * piece.unit else least
        return least

    def derivatives(self, primal: Primal, dual: Dual) -> Floats:
        (lists, _), counts = dual.alternatives, primal.actions.totals(primal.rates, len(self.means))
        slopes = lists.spread(dual.weights) * counts[lists.entries] * self.slopes(dual.alternatives)[0]
        evidence = sums(lists.entries, slopes, len(counts))
        if not self.counts_regret:
            return -evidence
        return self.gap_slopes(*primal) - evidence - dual.weights @ self.pin_slopes(primal, dual.alternatives)

    def pin_slopes(self, primal: Primal, alternatives: Alternatives) -> Floats:
        """Return, for each alternative, the derivative of its piece's least evidence in each fixed mean."""
        result, weights = (
            np.zeros((len(alternatives.items), len(self.means))),
            self.weights(self.padded(primal)),
        )
        for row, shifts in zip(result, alternatives.rows(len(self.means))):
            # A rival may bind in several places, so the search stays near this one.
            near, wins, found = np.abs(shifts).max() / 5, self.wins(shifts), []
            for member, rival, piece in self.pieces:
                if wins[rival] > -1e-6 * piece.unit and piece.room > piece.margin:
                    low, high = np.maximum(piece.low, shifts - near), np.minimum(piece.high, shifts + near)
                    part = replace(piece, low=np.minimum(low, high), high=high)
                    found.append(cheapest_in(member, part, weights, math.inf, _MOST_PIECES))
            row[:] = min(found, key=lambda each: each.cost).prices * (self.low == self.high)
        return result

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        return {"optimal_action": self.best_action.tolist()}


@register_program(StructuredBanditStructure)
class StructuredSamples(ItemSamples, StructuredProgram):
    """T*: every mean may move, and a sample of any item costs 1."""

    def __init__(self, structure: Any, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means, lift)
        if np.count_nonzero(self.gaps == 0) > 1:
            self.obstacle = "several actions are best"

    @classmethod
    def of(cls, problem: Any, lift: float = 0.0) -> Self:
        program = cls(problem.structure, problem.means, lift)
        if program.obstacle:
            raise InputError("T* is not defined for a structured bandit in which several arms are best.")
        return program

    @cached_property
    def _start(self) -> Primal:
        items = np.flatnonzero(self.movable) if len(self.rivals) else self.rivals
        gaps = np.maximum(self.gaps[items] if self.structure.arms else 0.0 * items, self.least_gap)
        return Primal(Batch.singles(items), 8 * self._variances(items, gaps) / gaps**2)
