"""What the programs of regret and of samples share on a road network."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ...core import clock
from ...core.arrays import Floats, Ints
from ...envs.semibandit import SemiBanditStructure
from ..batch import Batch
from ..items import RivalProgram
from ..program import NO_PLAYS, Alternatives, Dual, Primal, Program, Separation
from ..proof import amounts, demand
from ..result import relative_width
from ..semibandit.gaps import Optimum
from ..tracker import Tracker
from .generation import proved_floors
from .master import Master
from .network import Network
from .rivals import MOST_ROOM, NO_RIVALS, Rivals, RivalSearch

FEW_LINKS = 100
"""Up to here the general program is quicker, NP-hard questions and all."""

_MOST_LINKS = {False: 800, True: 400}
"""Up to here, undirected or directed, the general program usually reaches any width in seconds."""

_GENERAL_SECONDS = 10.0  # It is given up after that.
_FINE = 2e-3  # For a narrower width, it goes first on an undirected graph.
_MOST_ITERATIONS = 1000
_PROOF_PERIOD = 2  # The label search is slow, so the other iterations skip it unless they expect a gain.
_MOST_MULTIPLIERS = 10_000
_BELOW = 1 - 1e-7  # The search must be able to tell a rival that it knows from a violated one.


class RoadProgram(RivalProgram):
    """A program on routes in a graph with cycles, whose costs are known to be at least 0."""

    general_class: ClassVar[type[Program]]
    """The same program for any action set."""

    method = "primal-dual"
    structure: SemiBanditStructure
    search: RivalSearch

    def __init__(self, structure: SemiBanditStructure, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means, lift)
        self.optimum = Optimum(structure, means)
        self.network, self.rivals = Network(self.optimum), NO_RIVALS
        # A fixed seed, so that a problem always gets the same interval.
        self.rng = np.random.default_rng(0)
        self._hint: Floats | None = None

    @classmethod
    def applies(cls, structure: Any) -> bool:
        return (
            structure.minimize and structure.mean_range.low >= 0 and structure.actions.road_arcs is not None
        )

    @classmethod
    def is_quicker(cls, structure: Any) -> bool:
        return int(structure.actions.maybe_usable.sum()) > FEW_LINKS

    @cached_property
    def general(self) -> Any:
        """The general program. Building it takes a search for a route through each link."""
        return self.general_class(self.structure, self.means, self.lift)

    @property
    def best_action(self) -> Ints:
        return self.network.items[self.network.best]  # type: ignore[no-any-return]

    @abstractmethod
    def iterations(self, tracker: Tracker) -> Iterator[bool]:
        """Narrow the tracker's interval, and yield after each iteration."""

    @abstractmethod
    def named(self, rivals: Rivals) -> Batch:
        """Return the lists of items that name these rivals in an alternative."""

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        arcs, n_links = len(self.network.items), len(np.unique(self.network.items))
        # A solve that is limited in iterations must not depend on the clock.
        small = n_links <= _MOST_LINKS[arcs == n_links] and tracker.max_iterations is None
        first = small and tracker.rtol < _FINE and (arcs > n_links or n_links <= 2 * FEW_LINKS)
        if first:
            self._try_general(tracker, solver)
        widths, iterations = [], self.iterations(tracker)
        while tracker.running(_MOST_ITERATIONS) and next(iterations, False):
            tracker.record()
            widths.append(tracker.width)
            if len(widths) > 6 and not widths[-1] < 0.8 * widths[-6]:
                break
        if small and not first and tracker.width > tracker.rtol:
            self._try_general(tracker, solver)
        return True

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        search, counts = self.search, self.observations(primal) + self.search.unseen
        found = search.quick(counts, min(1.1 * level, 1e30), self.rng)
        while True:
            self.rivals = self.rivals.join(found)
            least = search.multipliers(self.rivals, counts)[0].min(initial=1e30)
            found, floor = search.exact(
                counts, min(level, _BELOW * least if least < level else level, 1e30), self.rivals
            )
            if not len(found.gaps):
                return Separation(self.cheapest(self.named(self.rivals), self.rivals.gaps, counts)[0], floor)

    def separation_hint(self) -> Floats | None:
        return self._hint

    def is_feasible(self, primal: Primal, level: float, hint: Floats | None) -> bool:
        if hint is not None:
            multipliers, counts = amounts(hint, "multipliers", len(hint)), self.observations(primal)
            demand(0 < len(hint) <= _MOST_MULTIPLIERS, "its list of multipliers is empty or too long")
            demand(((multipliers > 0) & (multipliers < 1e30)).all(), "a multiplier is out of range")
            if self.search.below(counts + self.search.unseen, level, multipliers, MOST_ROOM)[1] >= level:
                return True
        return super().is_feasible(primal, level, hint)

    def first_rivals(self, tracker: Tracker) -> Rivals:
        """Return some rivals that can win. If it is proved that none can, the upper end is 0."""
        search = self.search
        found = search.quick(search.unseen, 1.0, self.rng)
        if not len(found.gaps):
            found, floor = search.exact(search.unseen, 1.0, found)
            if floor >= 1:
                tracker.offer_upper(0.0, NO_PLAYS)
        return found

    def offer_upper(self, master: Master, tracker: Tracker, iteration: int) -> float:
        """Make a master feasible and offer its cost, if that is due. Return the accuracy to aim at next."""
        width = relative_width(tracker.lower, master.cost * (1 + master.error()))
        if iteration % _PROOF_PERIOD == 0 or width < max(0.7 * tracker.rtol, tracker.width / 10):
            for floor, multipliers in proved_floors(master, tracker, width, self.rng):
                if master.cost / floor < tracker.upper:
                    actions, rates = master.primal()
                    self._hint = multipliers / floor
                    tracker.offer_upper(master.cost / floor, Primal(actions, rates / floor))
        return max(min(width / 5, tracker.width / 20), tracker.rtol / 10, 1e-7)

    def dual_within(self, master: Master, allowed: Floats) -> Dual:
        """Return weighted alternatives, near a master's, whose prices are at most ``allowed``."""
        rivals, shifts, weights = master.within(allowed)
        items, d = self.named(rivals), len(allowed)
        keys, spread = items.owners * d + items.entries, np.zeros(len(items.entries))
        order = np.argsort(keys)
        places = order[np.searchsorted(keys, rivals.moved.owners * d + rivals.moved.entries, sorter=order)]
        spread[places] = shifts * self.evidence.signs[rivals.moved.entries]
        return Dual(Alternatives(items, spread).take(weights > 0), weights[weights > 0])

    def _try_general(self, tracker: Tracker, solver: str) -> None:
        """Go on with exact pricing, which closes the interval even where flows are not plays."""
        with suppress(clock.TimeUp), clock.time_limit(_GENERAL_SECONDS):
            self.general.shortcut(tracker, "auto", solver, None)
            self.method = self.general.method
        clock.check()
