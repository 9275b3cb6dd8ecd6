"""The closed form on matroids: C = Σ γ_i / kl_i(γ_i), in the time of one sensitivity analysis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.clock import check
from ...core.errors import InputError
from ..certificate import Certificate, Proved, amounts, demand
from ..result import AGREEMENT, LowerBound
from ..tracker import Tracker
from .explain import explain
from .gaps import Means
from .noise import divergences

_NOTHING = -1
_MOST_ENTRIES = 1_000_000  # Longer lists of actions are not written out unless they are read.


@dataclass(frozen=True, eq=False)
class Swaps(Sequence[tuple[list[int], float]]):
    """An allocation whose actions are each one swap from the optimal one, built as they are read."""

    best: Ints
    entering: Ints
    leaving: Ints
    rates: Floats

    def __len__(self) -> int:
        return len(self.rates)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return [self[k] for k in range(len(self))[position]]
        kept = self.best[self.best != self.leaving[position]].tolist()
        return sorted([*kept, int(self.entering[position])]), float(self.rates[position])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Swaps) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )


class ClosedForm:
    """Each item that needs exploring, the item that it displaces, their gap, and the plays of that swap."""

    def __init__(self, means: Means) -> None:
        self.means, values = means, np.append(means.values, 0.0)
        items, leaving = _cheapest_swaps(means)
        smallest = values[leaving] - values[items]
        real = np.flatnonzero(smallest > TIE * np.maximum(np.abs(values[items]), means.scale))
        self.items, self.leaving, self.smallest = items[real], leaving[real], smallest[real]
        noise = means.noise(self.items, self.smallest)
        slopes = divergences(noise, np.arange(len(real)), self.smallest)
        self.rates = np.where(noise.rooms > self.smallest + noise.tie, 1 / slopes, 0.0)
        self.value = float(self.rates @ self.smallest)
        self.prices = np.zeros(len(means.values))
        self.prices[self.items] = self.smallest

    def swaps(self, keys: Floats) -> tuple[Swaps, Ints]:
        """Return the swaps that are played, from the largest of ``keys`` down, and their positions."""
        order = np.argsort(-keys, kind="stable")
        order = order[self.rates[order] > 0]
        return Swaps(self.means.best, self.items[order], self.leaving[order], self.rates[order]), order

    def proved(self) -> Proved:
        """Return the value, after checking on the oracle that the smallest gaps are fair prices."""
        means = self.means
        action = means.actions.argmax(means.values + self.prices)
        terms = [*means.values[action], *self.prices[action], *-means.values[means.best]]
        if math.fsum(terms) > TIE * (math.fsum(map(abs, terms))):
            raise InputError(f"{means.actions!r} sets is_matroid, but its actions are not a matroid's bases.")
        swaps, _ = self.swaps(self.rates)
        small = len(swaps) * (len(means.best) + 1) <= _MOST_ENTRIES
        return Proved(self.value, self.value, list(swaps) if small else swaps)


@dataclass(frozen=True, eq=False)
class MatroidCertificate(Certificate):
    """Each item's smallest gap as its price, and the plays of the swap that attains it."""

    kind = "graves-lai-matroid"

    prices: Floats
    rates: Floats

    def check(self, problem: Any) -> Proved:
        form = ClosedForm(Means.of(problem))
        prices, rates = (
            amounts(self.prices, "prices", len(form.prices)),
            amounts(self.rates, "rates", len(form.rates)),
        )
        demand(np.allclose(prices, form.prices, AGREEMENT, 0), "its prices are not the items' smallest gaps")
        demand(
            np.allclose(rates, form.rates, AGREEMENT, 0), "its rates are not those that rule out the swaps"
        )
        return form.proved()


def closed_form(problem: Any, form: ClosedForm, tracker: Tracker) -> LowerBound:
    """Return the bound of a semi-bandit on a matroid."""
    tracker.lower, tracker.upper, allocation = form.proved()
    regrets = form.rates * form.smallest
    swaps, order = form.swaps(regrets)
    rivals = zip((action for action, _ in swaps), form.smallest[order], regrets[order])
    listed = islice(rivals, max(10, _MOST_ENTRIES // (len(form.means.best) + 100)))
    details = explain(form.means, form.items, form.smallest, form.smallest, form.rates, listed)
    certificate = MatroidCertificate(form.prices, form.rates)
    return tracker.result(problem, certificate, allocation, method="closed-form", details=details)


def _cheapest_swaps(means: Means) -> tuple[Ints, Ints]:
    """Return the usable items outside the optimal action, and the item or `_NOTHING` that each ousts."""
    actions, values, best = means.actions, means.values, means.best
    held = np.zeros(len(values), np.bool_)
    held[best] = True
    # Only the order of the values matters. With their places as weights, a swap's loss names its partner.
    # Place 0 is that of no item, which a set of "at most" so many items can give up.
    order = np.lexsort((held, values))
    n_below = np.count_nonzero((values < 0) | ((values == 0) & ~held))
    order = np.insert(order, n_below, _NOTHING)
    places = np.empty(len(order))
    places[order] = np.arange(len(order)) - n_below
    places, losses, others = places[:-1].copy(), np.empty(len(values)), np.flatnonzero(~held)
    fixed = np.zeros(len(values), np.int8)
    if actions.flips is None or not actions.flips.flip_costs(places, fixed, best, losses):
        for item in others:
            check()
            action = actions.argmax(places, include=[item])
            if action is not None and (np.count_nonzero(~held[action]) > 1 or len(action) < len(best)):
                raise InputError(f"{actions!r} sets is_matroid, but item {item} enters by no single swap.")
            losses[item] = math.inf if action is None else places[best].sum() - places[action].sum()
    items = others[losses[others] < math.inf]
    return items, order[np.rint(places[items] + losses[items]).astype(np.int64) + n_below]
