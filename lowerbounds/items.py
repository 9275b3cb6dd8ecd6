"""Programs whose items are independent, so that KL_x(θ, λ) is a sum over the items that x shows."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from ..core.arrays import TIE, Floats
from ..core.errors import InputError
from ..core.families import divergences
from ..oracles.evidence import Evidence, tangents
from .batch import Batch, sums
from .program import Alternatives, Dual, Primal, Program, Separation
from .proof import AGREEMENT, demand

UNSEEN = 1e-30
"""This share of an item's typical count stands for no observation, and avoids 0/0."""


class ItemProgram(Program):
    """KL_x(θ, λ) = Σ_i shows[x, i] d(θ_i, λ_i) / dispersion_i."""

    def shows(self, actions: Batch) -> Any:
        """Return a sparse matrix: how often each action shows each item. By default, its own items once."""
        return actions.matrix(len(self.means))

    def item_divergences(self, alternatives: Alternatives) -> Floats:
        """Return the divergence of one observation, for each shift of the alternatives."""
        items, structure = alternatives.items.entries, self.structure
        values = divergences(structure.reward_family, self.means[items], alternatives.shifts)
        return np.divide(values, structure.dispersions[items], out=values, where=values > 0)

    def divergences(self, actions: Batch, alternatives: Alternatives) -> Any:
        by_item = alternatives.items.matrix(len(self.means), self.item_divergences(alternatives))
        return self.shows(actions) @ by_item.T

    def observations(self, primal: Primal) -> Floats:
        """Return w, the observations of each item that an allocation gives."""
        return np.asarray(primal.rates @ self.shows(primal.actions))

    def prices(self, dual: Dual) -> Floats:
        """Return p = Σ q_λ d(θ, λ), an item's price. The weights are dual feasible if p·shows[x] ≤ c_x."""
        (items, _), weights = dual
        return sums(items.entries, items.spread(weights) * self.item_divergences(dual[0]), len(self.means))

    @property
    def least_gap(self) -> float:
        """That of `start`, which has the cheapest action to show each item that can move."""
        return float(self.costs(self.start().actions).min(initial=math.inf))

    def slopes(self, alternatives: Alternatives) -> tuple[Floats, Floats]:
        """Return the derivatives of `item_divergences` in the mean, and in the alternative's mean."""
        (lists, shifts), family = alternatives, self.structure.reward_family
        means, moved = self.means[lists.entries], shifts != 0
        scales = np.where(moved, self.structure.dispersions[lists.entries], 1.0)
        # In an exponential family, d(a, b) + d(b, a) is (a − b) times the derivative of d in a.
        both = divergences(family, means, shifts) + divergences(family, means + shifts, -shifts)
        both[np.isnan(both)] = math.inf  # The way back to an end of the support may round to beyond it.
        variances = np.array([family.variance(mean) for mean in (means + shifts).tolist()])
        return -both / np.where(moved, shifts, 1.0) / scales, shifts / np.where(
            moved, variances, 1.0
        ) / scales

    def gap_slopes(self, actions: Batch, amounts: Floats) -> Floats:
        """Return the derivatives of Σ ``amounts`` Δ_x in the means, if an action earns its items' sum."""
        slopes = -actions.totals(amounts, len(self.means))
        slopes[self.best_action] += amounts.sum()
        return -slopes if self.structure.minimize else slopes


class RivalProgram(ItemProgram):
    """An alternative is confusing if its shifts make up the gap of a rival action, as in `Evidence`.

    A rival is named by a list of items, which holds all whose shifts help it.
    """

    evidence: Evidence

    one_way = False
    """Whether every shift makes a mean better."""

    def __init__(self, structure: Any, means: Floats, lift: float = 0.0) -> None:
        if reason := structure.convexity_refusal(one_way=self.one_way):
            raise InputError(f"This bound {reason}.")
        super().__init__(structure, means, lift)

    @classmethod
    def of(cls, problem: Any, lift: float = 0.0) -> Program:
        from .structured.listed import stand_in

        return (stand_in(problem, cls.name) or cls)(problem.structure, problem.means, lift)

    @abstractmethod
    def checked_gaps(self, rivals: Batch) -> Floats:
        """Return the gap of each rival, or raise a `CertificateError` if a list names none."""

    def cheapest(self, rivals: Batch, gaps: Floats, counts: Floats) -> Separation:
        """Return the cheapest alternative of each rival that can win, for positive ``counts``."""
        found = tangents(self.evidence, rivals.starts, rivals.entries, gaps + self.lift, counts)
        alternatives = Alternatives(rivals, found.shifts * self.evidence.signs[rivals.entries])
        floor = float(found.evidence.min(initial=math.inf))
        return Separation(alternatives.take(found.evidence < math.inf), floor)

    def check_alternatives(self, alternatives: Alternatives) -> None:
        (rivals, shifts), evidence = alternatives, self.evidence
        gaps, rooms = self.checked_gaps(rivals) + self.lift, evidence.rooms[rivals.entries]
        moves = shifts * evidence.signs[rivals.entries]
        demand(((moves == np.abs(shifts)) & (moves <= rooms)).all(), "a mean is shifted out of its range")
        rounding = 2.0**-50 * rivals.reduce(np.add, np.abs(evidence.means[rivals.entries]) * (moves > 0))
        reached = rivals.reduce(np.add, moves) >= gaps * (1 - AGREEMENT) - rounding
        # Minimising over a closed set is right only if the rival can do better than tie.
        strict = rivals.reduce(np.add, rooms) * (1 - TIE) > gaps + evidence.tie[0]
        demand((reached & strict & (gaps > self.lift)).all(), "an alternative does not make its rival best")

    def derivatives(self, primal: Primal, dual: Dual) -> Floats:
        rivals, weights, signs = dual.alternatives.items, dual.weights, self.evidence.signs
        counts = self.observations(primal)
        counts = np.maximum(counts, UNSEEN * counts.max(initial=0.0))
        alternatives = self.cheapest(rivals, self.checked_gaps(rivals), counts).alternatives
        own, others = (counts[rivals.entries] * each for each in self.slopes(alternatives))
        # The multiplier ν of a rival's gap is the slope of any shift that its room does not hold back.
        nu = weights * rivals.reduce(np.maximum, np.abs(others))
        moves = rivals.spread(weights) * own + rivals.spread(nu) * signs[rivals.entries] * (own != 0)
        evidence = sums(rivals.entries, moves, len(counts))
        if not self.counts_regret:  # Samples cost 1, and a rival lists all the items of its gap.
            return signs * rivals.totals(nu, len(counts)) - evidence
        return self.gap_slopes(*primal) - self.gap_slopes(rivals, nu) - evidence
