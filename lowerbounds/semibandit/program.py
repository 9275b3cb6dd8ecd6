"""The four operations of a semi-bandit's program. A rival is an action, whose own items' means improve."""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...envs.semibandit import SemiBanditStructure
from ...oracles.backends import has_cone_duals, is_back_end
from ..batch import Batch
from ..items import RivalProgram
from ..program import Dual, Pricing, Primal, Separation, register_program
from ..proof import demand_actions
from ..tracker import Tracker
from .bounds import Bounds
from .caratheodory import fewest
from .explain import explain
from .gaps import Gaps, Optimum, Plays
from .pricing import feasible_prices, overload
from .separation import violated_rivals

METHODS = ("auto", "socp", "glpg", "bundle", "glpg-exact", "bundle-exact")

_BELOW = 1 - 1e-10  # The search must be able to tell a rival that it knows from a violated one.


@register_program(SemiBanditStructure)
class SemiBanditProgram(RivalProgram):
    """C = min Σ η_x Δ_x subject to g_x(w) ≥ 1 for every suboptimal action x, where w = Σ η_x x."""

    structure: SemiBanditStructure
    one_way = True

    def __init__(self, structure: SemiBanditStructure, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means, lift)
        self.gaps = gaps = Gaps(Optimum(structure, means), lift)
        # Optimal actions show their items for nothing, so only the others' means can move.
        self.evidence = gaps.optimum.evidence(np.arange(len(means)), gaps.ranks >= 0)
        self.rivals = gaps.witnesses
        """All that the searches have found."""

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        fits = structure.family == "gaussian" or method in ("auto", "socp")
        return None if fits else "needs Gaussian rewards, or else the method 'auto' or 'socp'"

    def costs(self, actions: Batch) -> Floats:
        return self.gaps.gaps_of(actions)

    def start(self) -> Primal:
        witnesses = self.gaps.witnesses
        return Primal(witnesses.items, self.gaps.unit_weights(witnesses) / witnesses.gaps)

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        gaps = self.gaps
        counts = gaps.counts(gaps.listed(primal.actions), primal.rates)
        while True:
            # The search tests a level, so lower that to the least evidence known, until it holds.
            least = _BELOW * gaps.tangents(self.rivals, counts).evidence.min(initial=math.inf)
            floor = min(level, least)
            found = violated_rivals(gaps, counts / min(floor, 1e30)).rivals if floor > 0 else None
            if found is None or not len(found.gaps):
                return Separation(
                    self.cheapest(self.rivals.items, self.rivals.gaps, self._by_item(counts))[0], floor
                )
            known, self.rivals = self.rivals, self.rivals.join(found)
            self.rivals = self.rivals.take(np.sort(gaps.distinct(self.rivals)[0]))
            if len(self.rivals.gaps) == len(known.gaps):
                level = floor * _BELOW**10

    def price(self, dual: Dual) -> Pricing:
        gaps, prices = self.gaps, self.prices(dual)[self.gaps.items]
        factor = overload(gaps, prices)
        if factor == 1:
            return Pricing(Batch.of(), 1.0)
        return Pricing(feasible_prices(gaps, prices, gaps.unit_counts, most=len(gaps))[1].items, factor)

    def check_actions(self, actions: Batch) -> None:
        demand_actions(actions, self.structure.actions)

    def checked_gaps(self, rivals: Batch) -> Floats:
        self.check_actions(rivals)
        return self.costs(rivals)

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        if method == "auto" or (method == "socp" and solver == "native"):
            method = "socp" if is_back_end(solver) else "newton"
        self.method, bounds = method, Bounds(self.gaps, tracker)
        if not len(self.gaps):
            return True
        if method == "newton":
            from . import newton

            newton.improve(bounds, earlier)
        elif method != "socp":
            from . import bundle, glpg

            improve = glpg.improve if method.startswith("glpg") else bundle.improve
            improve(bounds, solver, exact=method.endswith("exact"))
        elif self.gaps.evidence.quadratic and has_cone_duals(solver):
            from . import socp

            socp.improve(bounds, solver, earlier)
        # Cutting planes take what is no cone program, and finish what the cones leave open.
        return method != "socp"

    def thinned(self, primal: Primal) -> Primal:
        plays = fewest(self.gaps, Plays(self.gaps.listed(primal.actions), primal.rates).merged(self.gaps))
        order = np.argsort(-plays.rates, kind="stable")
        return Primal(Batch.of(map(self._ordered, plays.actions.items.take(order))), plays.rates[order])

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        gaps, (alternatives, weights) = self.gaps, dual
        rivals, counts = (
            gaps.listed(alternatives.items),
            gaps.counts(gaps.listed(primal.actions), primal.rates),
        )
        binding = np.flatnonzero(gaps.tangents(rivals, counts).evidence <= 1 + min(1.0, 10 * width))
        binding = binding[np.argsort(-weights[binding], kind="stable")]
        return explain(
            self.best_action,
            len(self.means),
            gaps.items,
            gaps.smallest,
            self.prices(dual)[gaps.items],
            primal.actions.totals(primal.rates, len(self.means))[gaps.items],
            zip(map(self._ordered, rivals.items.take(binding)), rivals.gaps[binding], weights[binding]),
        )

    @property
    def best_action(self) -> Ints:
        return self._ordered(self.gaps.optimum.best)

    def _ordered(self, action: Ints) -> Ints:
        return self.structure.ordered(np.sort(action))

    def _by_item(self, counts: Floats) -> Floats:
        return np.where(self.gaps.ranks >= 0, self.gaps.by_item(counts), 1.0)
