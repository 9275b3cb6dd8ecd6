"""OSSB's test on any set of means, with the fit and the alternatives that structured IMED uses."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback
from ...lowerbounds.structured.program import StructuredProgram
from ..structured.arms import NONE, arms_of
from ..structured.rivals import ArmRivals, rivals_of
from .estimates import Constraints, ItemEstimates, no_estimates
from .separation import constraints_of


@compiled
class StructuredTest(NamedTuple):
    rivals: ArmRivals
    estimates: ItemEstimates
    weights: Floats

    def show(self, item: int, lift: float) -> int:
        self.estimates.proposal[0], self.estimates.proposal[1] = 1, item
        return 0

    def test(self, lift: float) -> int:
        rivals, known, counts, t = self.rivals, self.estimates, self.estimates.counts, 0
        for count in counts:
            t += int(count)
        leader, closest, least = rivals.assess(t), NONE, 1.0
        for rival in range(len(counts)):
            # The program is solved at the fit.
            known.means[rival] = rivals.arms.totals.sign * rivals.confusion.fitted[rival]
            self.weights[rival] = 0.0
            if rivals.evidence[rival] < np.inf and rivals.plays[rival] <= counts[leader]:
                total = scaled = 0.0
                for arm, divergence in enumerate(rivals.divergences[rival]):
                    total += counts[arm] * divergence
                    scaled += counts[arm] * divergence / known.levels[arm]
                met = (
                    rivals.evidence[rival]
                    * (1 + lift / rivals.gaps[rival]) ** 2
                    * scaled
                    / max(total, 1e-300)
                )
                closest, least = (rival, met) if met < least else (closest, least)
        if closest == NONE:
            return self.show(leader, lift)
        self.weights[closest] = 1.0
        chosen, n_suspects = rivals.informant(self.weights, closest), 0
        for arm, divergence in enumerate(rivals.divergences[closest]):
            if arm == chosen or (divergence > 0 and chosen != closest):
                known.suspects[n_suspects], n_suspects = arm, n_suspects + 1
        self.show(chosen, lift)
        return n_suspects


@compiled
class WithRivals(NamedTuple):
    """Shows each outcome to the rivals as well as to the state of OSSB."""

    state: Any
    rivals: ArmRivals

    def select(self, t: int, context: Any) -> Ints:
        return self.state.select(t, context)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.rivals.arms.learn(action, feedback)
        self.state.update(action, feedback)


@constraints_of.register(StructuredProgram)
def _(structure: Any, method: str, rng: np.random.Generator) -> Constraints:  # type: ignore[misc]
    n, rivals = structure.n_items, rivals_of(structure, arms_of(structure, rng))
    test = StructuredTest(rivals, estimates := no_estimates(n, 1), np.zeros(n))
    return Constraints(estimates, test, rivals.needed > 0, adapter=lambda state: WithRivals(state, rivals))
