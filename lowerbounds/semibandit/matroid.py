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
from ...envs.semibandit import SemiBanditStructure
from ..closed_form import ClosedForm
from ..program import Dual, Primal, register_program
from ..proof import Allocation
from .explain import explain
from .gaps import Optimum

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


@register_program(SemiBanditStructure)
class MatroidProgram(ClosedForm):
    """Each item outside the optimum enters it by one swap, of gap γ_i.

    Shifts with Σ δ_i > Δ_x ≥ Σ γ_i have some δ_i > γ_i, and one call of the oracle confirms Δ_x ≥ Σ γ_i.
    """

    name = "closed-form"

    def __init__(self, structure: SemiBanditStructure, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means, lift)
        self.optimum = optimum = Optimum(structure, means)
        values, (items, leaving) = np.append(optimum.values, 0.0), _cheapest_swaps(optimum)
        gaps, ties = (
            values[leaving] - values[items],
            TIE * np.maximum(abs(values[items]), abs(values[leaving])),
        )
        real = gaps > np.maximum(ties, TIE * optimum.resolution[items])
        self.inferior, self.smallest = items[real], gaps[real]
        values[self.inferior] = values[leaving[real]]
        rooms = optimum.evidence(items).rooms
        self._room = float(np.abs(rooms - gaps)[real].min(initial=math.inf))
        real &= rooms > gaps + ties
        self.items, self.leaving, self.gaps = items[real], leaving[real], gaps[real]
        self.shifts = optimum.sign * self.gaps

        terms = [*values[structure.actions.heaviest(values[:-1])], *-values[optimum.best]]
        if math.fsum(terms) > TIE * math.fsum(map(abs, terms)):
            raise InputError(
                f"{structure.actions!r} sets is_matroid, but its actions are not a matroid's bases."
            )

    @property
    def room(self) -> float | None:
        return self._room

    def allocation(self, primal: Primal) -> Allocation:
        swaps = self._swaps(primal, np.argsort(-primal.rates, kind="stable"))
        return list(swaps) if len(swaps) * (len(swaps.best) + 1) <= _MOST_ENTRIES else swaps

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        best, d, gaps = self.optimum.best, len(self.means), self.costs(primal.actions)
        order = np.argsort(-primal.rates * gaps, kind="stable")
        rivals = zip(
            (action for action, _ in self._swaps(primal, order)), gaps[order], (primal.rates * gaps)[order]
        )
        counts = primal.actions.totals(primal.rates, d)[self.inferior]
        listed = islice(rivals, max(10, _MOST_ENTRIES // (len(best) + 100)))
        return explain(best, d, self.inferior, self.smallest, self.smallest, counts, listed)

    def _swaps(self, primal: Primal, order: Ints) -> Swaps:
        entering = primal.actions.entries[order]
        return Swaps(self.optimum.best, entering, self.leaving[self.places[entering]], primal.rates[order])


def _cheapest_swaps(optimum: Optimum) -> tuple[Ints, Ints]:
    """Return the usable items outside the optimal action, and the item or `_NOTHING` that each ousts."""
    actions, values, best = optimum.actions, optimum.values, optimum.best
    held = np.zeros(len(values), np.bool_)
    held[best] = True
    # Only the order of the values matters. With their places as weights, a swap's loss names its partner.
    # Place 0 is that of no item, which a set of "at most" so many items can give up.
    order = np.lexsort((held, values))
    n_below = np.count_nonzero((values < 0) | ((values == 0) & ~held))
    order = np.insert(order, n_below, _NOTHING)
    places = np.empty(len(order))
    places[order] = np.arange(len(order)) - n_below
    places, action_gap, others = places[:-1].copy(), np.empty(len(values)), np.flatnonzero(~held)
    fixed = np.zeros(len(values), np.int8)
    if actions.flips is None or not actions.flips.flip_costs(places, fixed, best, action_gap):
        for item in others:
            check()
            action = actions.argmax(places, include=[item])
            if action is not None and (np.count_nonzero(~held[action]) > 1 or len(action) < len(best)):
                raise InputError(f"{actions!r} sets is_matroid, but item {item} enters by no single swap.")
            action_gap[item] = math.inf if action is None else places[best].sum() - places[action].sum()
    items = others[action_gap[others] < math.inf]
    return items, order[np.rint(places[items] + action_gap[items]).astype(np.int64) + n_below]
