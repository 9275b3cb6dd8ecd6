"""The program of T* on a semi-bandit. An action is a sample of one item, and costs 1."""

import math
from functools import cached_property

import numpy as np

from ...core.arrays import TIE, UNLIMITED, Bools, Floats, Ints
from ...core.jit import jit
from ...envs.semibandit import SemiBanditStructure
from ...oracles.backends import is_back_end
from ...oracles.evidence import selected, variances_within
from ...oracles.exploration.design import balance, feasible_weights, first_guess
from ...oracles.exploration.neighbours import Exchanges, Neighbours
from ...oracles.exploration.rivals import SLACK, new_rivals
from ...oracles.exploration.rows import with_rivals, with_room
from ...oracles.sets.exchange_graph import exchanges
from ..batch import Batch
from ..items import UNSEEN, RivalProgram
from ..program import (
    NO_ALTERNATIVES,
    NO_PLAYS,
    Alternatives,
    Dual,
    ItemSamples,
    Primal,
    Separation,
    register_program,
)
from ..proof import demand
from ..semibandit.cycles import Cycles, near_ties, suits_cycles
from ..semibandit.gaps import Optimum
from ..tracker import Tracker

_LEVEL = 1 - SLACK  # A rival that is already listed has evidence 1, up to rounding.
_MOST_ITERATIONS = 1000
_CHECKS_AN_ITERATION = 100
_MOST_STALLS = 3  # The ascent often recovers from one, and on a large set cutting planes are far slower.


@register_program(SemiBanditStructure)
class SampleProgram(ItemSamples, RivalProgram):
    """A rival is named by the items on which it differs from the best action. Their means move both ways."""

    independent_items = False  # No two samples share a round.
    structure: SemiBanditStructure

    def __init__(self, structure: SemiBanditStructure, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means, lift)
        self.optimum, self.exchanges = Optimum(structure, means), Exchanges(structure.actions)
        self.search = new_rivals(
            self.exchanges,
            structure.reward_family,
            structure.dispersions,
            structure.mean_range,
            structure.minimize,
        )
        self.search.aim(self.optimum.values, self.optimum.best)
        self.evidence, self.gaps = self.search.differences.evidence, self.search.gaps
        self.guesses, self.rows = np.empty(len(means)), with_room(0, 0)
        first_guess(self.search, self.guesses)
        if (self.gaps <= TIE * self.optimum.resolution).any():
            self.obstacle = "several actions are best"

    def start(self) -> Primal:
        """Return 2 w σ²/gap² for each item. That suffices, since exchanges of at most w items do."""
        items, width = (
            np.flatnonzero(np.isfinite(self.gaps) & (self.evidence.rooms > 0)),
            self.exchanges.width,
        )
        variances = variances_within(self.evidence, np.full(len(self.gaps), np.abs(self.means).sum()))
        return Primal(Batch.singles(items), 2 * width * variances[items] / self.gaps[items] ** 2)

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        if not self.can_lose():
            return Separation(NO_ALTERNATIVES, math.inf)
        counts = self._counts(primal.actions.totals(primal.rates, len(self.means)))
        rivals = self._rivals()
        known = self.cheapest(rivals, self._gaps(rivals), counts).floor
        floor = self._search(counts, min(level, _LEVEL * known))
        rivals = self._rivals()
        return Separation(self.cheapest(rivals, self._gaps(rivals), counts).alternatives, floor)

    def checked_gaps(self, rivals: Batch) -> Floats:
        best, inside = self.optimum.best, self.search.differences.inside
        if self.exchanges.has_swaps:
            real = rivals.lengths.all() and _are_swaps(
                self.exchanges.neighbours, best, inside, rivals.starts, rivals.entries
            )
        else:
            real = all(np.setxor1d(best, items) in self.structure.actions for items in rivals)
        demand(real, "a rival is not an action")
        return self._gaps(rivals)

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        """Dual ascent on the rivals found so far. If it stalls, cutting planes take over."""
        if not self.can_lose():
            tracker.offer_upper(0.0, NO_PLAYS)
            return True
        start = self.start()
        tracker.offer_upper(start.rates.sum(), start)
        if method == "lp" or is_back_end(solver):
            return False
        self.method, stalls = "dual ascent", 0
        anchor, repaired = self._counts(self.guesses), np.empty(len(self.means))
        counts = anchor.copy()
        while tracker.running(_MOST_ITERATIONS):
            # A few more samples of every item cost little, and settle at once the rivals of cheap items.
            spare = 0.0 if self.evidence.quadratic else max(tracker.rtol / 4, min(tracker.width, 1) / 50)
            rates = self._feasible(counts + spare * counts.mean(), spare / 10)[start.actions.entries]
            tracker.offer_upper(rates.sum(), Primal(start.actions, rates))
            if tracker.width > tracker.rtol:
                precision = max(tracker.rtol / 2, min(tracker.width, 1) / 50)
                floor = balance(self.search, self.rows, anchor, repaired, precision, _CHECKS_AN_ITERATION)
                stalls += repaired.sum() > floor * (1 + precision)
                rivals, weights = self._rivals(), feasible_weights(self.rows, len(counts))
                shifts = self.rows.shifts[: len(rivals.entries)] * self.evidence.signs[rivals.entries]
                tracker.offer_lower(
                    floor, Dual(Alternatives(rivals, shifts).take(weights > 0), weights[weights > 0])
                )
                # An item that no rival has needed yet gives up samples until one does.
                counts = np.where(repaired > 0, repaired, counts / 4)
                anchor = np.where(repaired > 0, anchor, counts)
            tracker.record()
            if stalls >= _MOST_STALLS and not self.evidence.quadratic and solver != "native":
                self.method = "cutting planes"
                return False
        return True

    @property
    def best_action(self) -> Ints:
        return self.structure.ordered(self.optimum.best)

    def can_lose(self) -> bool:
        """Return whether any means in the range make a rival better than the best action."""
        contested, differences = np.isfinite(self.gaps), self.search.differences
        if (self.evidence.rooms[contested] == math.inf).any():
            return True
        gains = np.where(contested, self.evidence.rooms - differences.losses, -np.abs(differences.losses))
        rival = self.structure.actions.heaviest(np.where(differences.inside, -gains, gains))
        differing = np.setxor1d(rival, self.optimum.best)
        return bool(gains[differing].sum() > TIE * np.abs(differences.losses[differing]).sum())

    def _feasible(self, counts: Floats, margin: float) -> Floats:
        """Add violated rivals, and return counts that rule out all: infinite ones if none were proved."""
        if self._cycles:
            n_found, settled = self._top_up(counts, margin)
            if settled or n_found:
                return counts if settled else np.full(len(counts), math.inf)
        least = self._search(counts, _LEVEL)
        least = least if self.rows.length[0] else self._search(counts, math.inf)
        return counts / least if least > 0 else np.full(len(counts), math.inf)

    def _top_up(self, counts: Floats, margin: float = SLACK) -> tuple[int, bool]:
        """Add each violated cycle, and raise its ``counts``. Return how many, and whether none is left."""
        assert self._cycles is not None
        (cycles, items, multipliers), ranked = self._cycles, counts[self._cycles[1]]
        found, _, unsettled = cycles.violated(ranked, multipliers, multipliers, margin)
        self.rows, counts[items] = with_rivals(self.rows, found.starts, items[found.entries]), ranked
        return len(found), not unsettled.any()

    def _search(self, counts: Floats, level: float) -> float:
        """Add rivals with less evidence than ``level``. Return the least evidence, or ``level`` if less."""
        if self._cycles and 0 < level < math.inf and self._top_up(counts / level) == (0, True):
            return level
        self.rows = with_room(len(counts), self.exchanges.width, self.rows)
        return self.search.search(counts, level, self.rows, True, UNLIMITED)

    @cached_property
    def _cycles(self) -> tuple[Cycles, Ints, Floats] | None:
        """The search over single cycles, its items by rank, and their multipliers, if it is the quicker."""
        actions, optimum, contested = self.structure.actions, self.optimum, np.isfinite(self.gaps)
        items = np.argsort(self.gaps, kind="stable")[: contested.sum()]
        suited = suits_cycles(actions, len(items)) and not near_ties(self.gaps[items], optimum.scale)
        if self.evidence.quadratic or not suited:
            return None
        graph = exchanges(actions, optimum.values, optimum.best, contested & ~self.search.differences.inside)
        if graph is None or graph.leaving is None:
            return None
        ranks = np.full(len(self.gaps) + 1, -1)
        ranks[items] = np.arange(len(items))
        by_arc = ranks[np.maximum(graph.items, graph.leaving)]
        return (
            Cycles(graph, by_arc, selected(self.evidence, items), self.gaps[items], 0.0),
            items,
            self.gaps[items] / 2,
        )

    def _rivals(self) -> Batch:
        starts = self.rows.starts[: self.rows.length[0] + 1]
        return Batch(starts, self.rows.items[: starts[-1]])

    def _gaps(self, rivals: Batch) -> Floats:
        return rivals.reduce(np.add, self.search.differences.losses[rivals.entries])

    def _counts(self, counts: Floats) -> Floats:
        return np.maximum(counts, UNSEEN * self.guesses)


@jit
def _are_swaps(neighbours: Neighbours, best: Ints, inside: Bools, starts: Ints, items: Ints) -> bool:
    """Return whether each row is one swap, or one item that a set of at most m may gain or lose."""
    independent, members = neighbours.independent, neighbours.action
    independent.load(best)
    for k in range(len(starts) - 1):
        length, one, other = starts[k + 1] - starts[k], items[starts[k]], items[starts[k + 1] - 1]
        one, other = (other, one) if inside[one] else (one, other)
        real = length == 1 and neighbours.has_subsets and (inside[one] or independent.admits(one))
        if length == 2 and not inside[one] and not independent.admits(one):
            for position in range(independent.circuit(one, members)):
                real |= members[position] == other
        if not real:
            return False
    return True
