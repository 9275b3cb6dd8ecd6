"""The Graves-Lai program on a road network: flows give the lower end, and routes along them the upper."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...envs.semibandit import SemiBanditStructure
from ..batch import Batch
from ..program import Dual, Pricing, Primal, register_program
from ..proof import Certificate, demand
from ..semibandit.explain import explain
from ..semibandit.program import SemiBanditProgram
from ..tracker import Tracker
from .base import RoadProgram
from .flows import FlowMaster
from .generation import roughly_feasible, settle
from .plays import RouteMaster
from .potentials import Potentials
from .rivals import Rivals, RivalSearch


@register_program(SemiBanditStructure)
class RouteProgram(RoadProgram):
    """The same program as `SemiBanditProgram`. A rival is named by its whole route."""

    name, special_case_of, general_class = "routes", "regret", SemiBanditProgram
    one_way = True

    def __init__(self, structure: SemiBanditStructure, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means, lift)
        network, items = self.network, np.arange(len(means))
        # Optimal routes show their links for nothing, so only the others' means can move.
        movable = np.isin(items, network.items) & ~np.isin(items, network.items[network.optimal])
        self.evidence = self.optimum.evidence(items, movable)
        self.search = RivalSearch(network, self.evidence, lift)
        self._proved: tuple[Dual | None, Potentials | None] = None, None

    def costs(self, actions: Batch) -> Floats:
        return self.network.gaps(actions)

    def start(self) -> Primal:
        return self.general.start()  # type: ignore[no-any-return]

    def price(self, dual: Dual) -> Pricing:
        return self.general.price(dual)  # type: ignore[no-any-return]

    def pricing_proof(self, dual: Dual) -> Certificate | None:
        return self._proved[1] if dual is self._proved[0] else None

    def check_pricing(self, dual: Dual, proof: Any) -> None:
        demand(proof.kind == Potentials.kind, "its pricing is not proved by potentials")
        proof.prove(self.network, self.prices(dual))

    def check_actions(self, actions: Batch) -> None:
        demand(all(route in self.structure.actions for route in actions), "a list of links is not a route")

    def checked_gaps(self, rivals: Batch) -> Floats:
        self.check_actions(rivals)
        return self.costs(rivals)

    def named(self, rivals: Rivals) -> Batch:
        return self.network.items_of(rivals.arcs)

    def iterations(self, tracker: Tracker) -> Iterator[bool]:
        search, rng, rivals = self.search, self.rng, self.first_rivals(tracker)
        if not len(rivals.gaps):
            return
        flows, routes, accuracy = FlowMaster(search, rivals), None, 0.02
        roughly_feasible(flows, rng)
        for iteration in itertools.count():
            settle(flows, accuracy, rng, partial(flows.add_cuts, 2 * accuracy))
            self._offer_lower(tracker, flows, accuracy)
            if routes is None or abs(routes.cost / flows.cost - 1) > 0.05:
                routes = RouteMaster(flows, rng)
            routes.add_rivals(flows.rivals.take(flows.weights > 0))
            routes.add_routes()
            settle(routes, accuracy, rng, routes.add_routes)
            accuracy = min(accuracy, self.offer_upper(routes, tracker, iteration))
            yield True
            flows.add_rivals(routes.rivals)
            flows.add_cuts(2 * accuracy)

    def thinned(self, primal: Primal) -> Primal:
        if "general" in vars(self):
            return self.general.thinned(primal)  # type: ignore[no-any-return]
        order = np.argsort(-primal.rates, kind="stable")
        return Primal(primal.actions.take(order), primal.rates[order])

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        (rivals, _), weights = dual
        network, d = self.network, len(self.means)
        excesses, items = np.full(d, math.inf), np.flatnonzero(self.evidence.rooms > 0)
        np.minimum.at(excesses, network.items, network.excesses)
        order = np.argsort(-weights, kind="stable")
        binding = zip(
            map(self.structure.ordered, rivals.take(order)), self.costs(rivals)[order], weights[order]
        )
        prices, counts = self.prices(dual), self.observations(primal)
        return explain(self.best_action, d, items, excesses[items], prices[items], counts[items], binding)

    def _offer_lower(self, tracker: Tracker, flows: FlowMaster, accuracy: float) -> None:
        # A smaller share of the multipliers leaves each arc some slack.
        for share in (1 - accuracy / 10, 1 - accuracy, 0.9, 0.0):
            if (found := flows.proof(share)) is not None:
                dual = self.dual_within(flows, found[1])
                tracker.offer_lower(dual.weights.sum(), dual)
                if tracker.lower_evidence is dual:
                    self._proved = dual, found[0]
                return
