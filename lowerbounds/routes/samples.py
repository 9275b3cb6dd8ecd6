"""T* on a road network. Each link is sampled by itself, so nothing is relaxed."""

import itertools
from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats
from ...envs.semibandit import SemiBanditStructure
from ..batch import Batch
from ..exploration.program import SampleProgram
from ..program import Dual, ItemSamples, Pricing, Primal, register_program
from ..proof import demand_actions
from ..tracker import Tracker
from .base import RoadProgram
from .generation import roughly_feasible, settle
from .master import Master
from .rivals import Rivals, RivalSearch


class SampleMaster(Master):
    """The variables are the samples of the ``items``."""

    def __init__(self, search: RivalSearch, rivals: Rivals) -> None:
        self.items = np.flatnonzero(search.evidence.rooms > 0)
        nothing, ones = np.zeros(len(self.items)), np.ones(len(self.items))
        super().__init__(search, rivals, np.zeros(len(rivals.gaps)), Batch.singles(self.items), ones, nothing)

    def budgets(self) -> Floats:
        return self.rivals.moved.lengths.astype(np.float64)

    def step(self) -> None:
        moved, counts = self.rivals.moved, self.counts
        # An item with few samples is measured by the least sampled rival that holds it.
        capped = np.minimum(counts, np.median(counts[self.items][self.amounts > 0]))
        means = moved.reduce(np.add, capped[moved.entries]) / moved.lengths
        around = np.full(len(counts), means.max())
        np.minimum.at(around, moved.entries, moved.spread(means))
        self.advance(self.amounts + 0.1 * around[self.items], np.full(len(self.items), 1e-200))

    def top_up(self, rivals: Rivals, level: float) -> None:
        rates = self.search.top_ups(rivals, self.counts, level)
        self.amounts = self.amounts + rivals.moved.totals(rates, len(self.prices))[self.items]


@register_program(SemiBanditStructure)
class RouteSampleProgram(ItemSamples, RoadProgram):
    """The same program as `SampleProgram`. A rival is named by the links where it differs from the best."""

    name, special_case_of, general_class = "route-samples", "samples", SampleProgram
    independent_items = SampleProgram.independent_items

    def __init__(self, structure: SemiBanditStructure, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means, lift)
        network, items = self.network, np.arange(len(means))
        inside = np.isin(items, self.best_action)
        self.evidence = self.optimum.evidence(items, np.where(inside, -1.0, np.isin(items, network.items)))
        self.search = RivalSearch(network, self.evidence, lift, contested=True)
        self.search.price_scales = np.ones(len(means))
        for arc in network.best:
            costs = np.where(network.items == network.items[arc], np.inf, network.costs)
            shortest = network.tree(network.ahead, costs, network.source).distances[network.target]
            if shortest <= network.length + network.tie:
                self.obstacle = "several actions are best"
                break

    def start(self) -> Primal:
        return self.general.start()  # type: ignore[no-any-return]

    def price(self, dual: Dual) -> Pricing:
        prices = self.prices(dual)
        return Pricing(Batch.singles(np.flatnonzero(prices > 1)), float(prices.max(initial=1.0)))

    def checked_gaps(self, rivals: Batch) -> Floats:
        routes = Batch.of(np.setxor1d(self.best_action, items) for items in rivals)
        demand_actions(routes, self.structure.actions)
        return self.network.gaps(routes)

    def named(self, rivals: Rivals) -> Batch:
        return rivals.moved

    def iterations(self, tracker: Tracker) -> Iterator[bool]:
        if not len((rivals := self.first_rivals(tracker)).gaps):
            return
        master, accuracy = SampleMaster(self.search, rivals), 0.02
        roughly_feasible(master, self.rng)
        for iteration in itertools.count():
            settle(master, accuracy, self.rng, lambda: None)
            dual = self.dual_within(master, np.ones(len(self.means)))
            tracker.offer_lower(dual.weights.sum(), dual)
            accuracy = min(accuracy, self.offer_upper(master, tracker, iteration))
            yield True
