"""Programs that split item by item, as that of Lai and Robbins (1985) does: C = Σ γ_i / kl_i(δ_i)."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Floats, Ints
from ..oracles.backends import is_back_end
from .batch import Batch, sums
from .items import ItemProgram
from .program import Alternatives, Dual, Pricing, Primal, Separation
from .proof import AGREEMENT, demand
from .tracker import Tracker


class ClosedForm(ItemProgram):
    """Each of ``items`` makes a rival best by a shift δ_i of its own mean, and costs γ_i to observe.

    A subclass sets the three arrays, and proves two facts. Every confusing alternative shifts one of the
    items by at least its δ_i. And no action has a gap below the sum of γ_i over what it shows. Here the
    list ``[i]`` stands for the action that shows item i at the cost γ_i, and `allocation` may spell it out.
    """

    method = "closed-form"

    items: Ints
    shifts: Floats
    gaps: Floats
    leaving: Any = None
    """If γ_i is just the distance from item i's mean to another's, that other item; or −1 for a mean of 0."""

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        named = f"has a closed form on a {structure.description}, and takes no solver"
        return named if is_back_end(solver) else super().refusal(structure, method, solver)

    @cached_property
    def places(self) -> Ints:
        """The position of each item in ``items``, or -1."""
        places = np.full(len(self.means), -1)
        places[self.items] = np.arange(len(self.items))
        return places

    @cached_property
    def alternatives(self) -> Alternatives:
        """One alternative an item."""
        return Alternatives(Batch.singles(self.items), self.shifts)

    def costs(self, actions: Batch) -> Floats:
        return self.gaps[self.places[actions.entries]]

    def start(self) -> Primal:
        return Primal(Batch.singles(self.items), 1 / self.item_divergences(self.alternatives))

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        counts = primal.actions.totals(primal.rates, len(self.means))[self.items]
        return Separation(self.alternatives, float((counts / self.start().rates).min(initial=math.inf)))

    def price(self, dual: Dual) -> Pricing:
        ratios = self.prices(dual)[self.items] / self.gaps
        return Pricing(Batch.singles(self.items[ratios > 1]), float(ratios.max(initial=1.0)))

    def check_actions(self, actions: Batch) -> None:
        super().check_actions(actions)
        demand((self.places[actions.entries] >= 0).all(), "it names an item that needs no exploring")

    def check_alternatives(self, alternatives: Alternatives) -> None:
        self.check_actions(alternatives.items)
        needed = self.shifts[self.places[alternatives.items.entries]]
        demand(np.allclose(alternatives.shifts, needed, AGREEMENT, 0), "a shift is not that of its item")

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        primal = self.start()
        regrets = primal.rates * self.gaps
        tracker.offer_upper(regrets.sum(), primal)
        tracker.offer_lower(regrets.sum(), Dual(self.alternatives, regrets))
        return True

    def derivatives(self, primal: Primal, dual: Dual) -> Floats:
        if self.leaving is None:
            return super().derivatives(primal, dual)
        rates, (own, others), d = self.start().rates, self.slopes(self.alternatives), len(self.means)
        regrets = rates * self.gaps
        result = sums(self.leaving % (d + 1), regrets * (1 / self.shifts - rates * others), d + 1)[:d]
        result[self.items] -= regrets * (1 / self.shifts + rates * own)
        return result
