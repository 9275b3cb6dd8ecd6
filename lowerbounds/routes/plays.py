"""The upper end: the program on listed routes, which are drawn along the relaxation's flow."""

import numpy as np

from ...core.arrays import Floats, Ints
from ..batch import Batch
from ..program import Primal
from .flows import FlowMaster
from .master import Master, typical
from .rivals import Rivals
from .sampling import draw_routes

_MOST_DRAWS = 20_000
_MOST_IDLE = 2  # A route is dropped after so many steps without plays.


class RouteMaster(Master):
    """The variables are the plays of ``routes``, which are lists of arcs. They start as a flow's parts."""

    def __init__(self, flows: FlowMaster, rng: np.random.Generator) -> None:
        super().__init__(flows.search, flows.rivals, flows.weights, Batch.of(), np.zeros(0), np.zeros(0))
        self.flows, self.rng, self.network = flows, rng, flows.network
        self.routes, self.idle = Batch.of(), np.zeros(0)
        # A route that is drawn through one of its m links stands for 1/m of that link's flow.
        routes = draw_routes(self.network, flows.amounts, self._explored(), rng)
        shown = self.search.movable(self.network.items_of(routes))
        shares = flows.counts / np.maximum(shown.totals(np.ones(len(shown)), len(self.prices)), 1)
        self._add(routes, 1 / shown.reduce(np.add, 1 / shares[shown.entries]) * shown.lengths)
        for _ in range(10):
            shown = self.shown
            self.amounts = self.amounts * typical(
                shown, (flows.prices * flows.counts)[shown.entries] + 1e-100, flows.counts / self.counts
            )
        self.prices = flows.prices

    def step(self) -> None:
        shown, counts = self.shown, np.maximum(self.counts, self.flows.counts)
        counts = np.maximum(counts, np.quantile(counts[self.flows.prices > 0], 0.05))
        even = counts / np.maximum(shown.totals(np.ones(len(shown)), len(counts)), 1)
        sizes = self.amounts + 0.5 * shown.lengths / shown.reduce(np.add, 1 / even[shown.entries])
        self.advance(sizes, np.zeros(len(sizes)))
        self.idle = np.where(self.amounts > 0, 0, self.idle + 1)

    def top_up(self, rivals: Rivals, level: float) -> None:
        rates = self.search.top_ups(rivals, self.counts, level)
        self._add(rivals.arcs.take(rates > 0), rates[rates > 0])

    def primal(self) -> Primal:
        played = self.amounts > 0
        return Primal(self.network.items_of(self.routes.take(played)), self.amounts[played])

    def add_routes(self) -> None:
        """Draw routes, and add those whose prices most exceed their gaps."""
        through = np.tile(self._explored(), 2)
        if len(through) > _MOST_DRAWS:
            through = self.rng.choice(through, _MOST_DRAWS, replace=False)
        routes = draw_routes(self.network, self.flows.amounts, through, self.rng) + self.rivals.arcs
        items = self.network.items_of(routes)
        ratios = items.reduce(np.add, self.prices[items.entries]) / self.network.gaps(items)
        most = min(int((ratios > 1).sum()), int(0.3 * np.count_nonzero(self.prices)) + 20)
        self._add(routes.take(np.argsort(-ratios, kind="stable")[:most]), np.zeros(most))

    def _explored(self) -> Ints:
        return np.flatnonzero((self.flows.shown.lengths > 0) & (self.flows.amounts > 0))

    def _add(self, routes: Batch, rates: Floats) -> None:
        kept = (self.idle <= _MOST_IDLE) | (self.amounts > 0)
        costs = np.append(self.costs[kept], self.network.gaps(self.network.items_of(routes)))
        routes, idle = self.routes.take(kept) + routes, np.append(self.idle[kept], np.zeros(len(rates)))
        first, groups = routes.distinct()
        self.amounts = np.bincount(groups, np.append(self.amounts[kept], rates), len(first)).astype(
            np.float64
        )
        self.routes, self.costs, self.idle = routes.take(first), costs[first], idle[first]
        self.shown = self.search.movable(self.network.items_of(self.routes))
