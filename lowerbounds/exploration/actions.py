"""The program of T* on a semi-bandit with independent items, where a sample is a play of a whole action."""

from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...envs.semibandit import SemiBanditStructure
from ..batch import Batch
from ..cutting import offer_dual
from ..listing import few_actions
from ..program import Dual, Pricing, Primal, register_program
from ..proof import demand_actions
from ..tracker import Tracker
from .program import SampleProgram

_ROUGH = 0.05
_COLUMNS = 5  # Pricing returns up to this many actions.


@register_program(SemiBanditStructure)
class ActionSampleProgram(SampleProgram):
    """The rivals are those of `SampleProgram`, and an action gives one sample of each of its items."""

    name = "actions"
    unit = "plays per kl(δ, 1 − δ)"
    independent_items = True

    @cached_property
    def _by_items(self) -> Tracker:
        """A rough solution for samples of single items. Its rivals make the later searches quick."""
        program, tracker = SampleProgram(self.structure, self.means, self.lift), Tracker(_ROUGH)
        program.shortcut(tracker, "auto", "auto", None)
        self.rows = program.rows
        return tracker

    @cached_property
    def _covering(self) -> Primal:
        """Plays that give each item at least those samples."""
        items, needs = self._by_items.upper_evidence
        actions, rates, covered = [], [], np.zeros(len(self.means), np.bool_)
        for need, item in sorted(zip(needs, items.entries), reverse=True):
            if not covered[item]:
                action = self.structure.actions.argmax(self.optimum.values, include=[item])
                covered[action] = True
                actions.append(np.asarray(action))
                rates.append(need)
        return Primal(Batch.of(actions), np.array(rates))

    def start(self) -> Primal:
        return self._covering

    def price(self, dual: Dual) -> Pricing:
        prices, actions = self.prices(dual), self.structure.actions
        pool, most = few_actions(actions) if actions.needs_costs else self._dearest(prices), 0.0
        if pool is None:
            # The dearest route is hard to find, but it costs no more than the dearest links together.
            pool = Batch.of([actions.heaviest(prices - prices.max())])
            most = float(np.sort(prices)[::-1][: actions.size].sum())
        totals = pool.reduce(np.add, prices[pool.entries])
        best = np.argsort(-totals, kind="stable")[:_COLUMNS]
        return Pricing(pool.take(best[totals[best] > 1]), max(1.0, most, float(totals.max())))

    def _dearest(self, prices: Floats) -> Batch:
        """Return the dearest action, and some that are dear on other items."""
        found, prices = [], prices.copy()
        for _ in range(_COLUMNS):
            found.append(self.structure.actions.heaviest(prices))
            prices[found[-1]] *= 0.9
        return Batch.of(found)

    def check_actions(self, actions: Batch) -> None:
        demand_actions(actions, self.structure.actions)

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        if not self.can_lose():
            return super().shortcut(tracker, method, solver, earlier)
        tracker.offer_upper(self._covering.rates.sum(), self._covering)
        if (dual := self._by_items.lower_evidence) is not None:
            offer_dual(self, tracker, dual)
        # Where pricing is only a bound, cutting planes cannot close the interval.
        actions = self.structure.actions
        return actions.needs_costs and few_actions(actions) is None

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        return {"best_action": self.best_action}
