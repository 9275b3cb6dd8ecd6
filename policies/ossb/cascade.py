"""OSSB's test on a disjunctive cascade. The solution lists each inferior item first, before the best."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.divergence import kl_bernoulli
from ...core.jit import compiled
from ...envs.triggered.cascade import CascadeStructure
from ...oracles.triggered.linked import LinkedOptimiser
from ..parts.choice import random_argmax
from .estimates import Constraints, ItemEstimates, no_estimates
from .separation import constraints_of


@compiled
class CascadeTest(NamedTuple):
    estimates: ItemEstimates
    optimiser: LinkedOptimiser
    scores: Floats
    rng: np.random.Generator

    def lead(self) -> int:
        """Propose the best list, and return the place of its weakest item."""
        leader, means, weakest = self.optimiser.best(self.estimates.means, self.rng), self.estimates.means, 0
        self.estimates.propose(leader)
        for place in range(len(leader)):
            weakest = place if means[leader[place]] <= means[leader[weakest]] else weakest
        return weakest

    def put_first(self, item: int, weakest: int) -> None:
        """Move the item to the head of the proposal. If it is new there, the weakest one leaves."""
        action, freed = self.estimates.proposed(), weakest
        for place in range(len(action)):
            freed = place if action[place] == item else freed
        for place in range(freed, 0, -1):
            action[place] = action[place - 1]
        action[0] = item

    def show(self, item: int, lift: float) -> int:
        self.put_first(item, self.lead())
        return 0

    def test(self, lift: float) -> int:
        known, weakest = self.estimates, self.lead()
        last = known.proposed()[weakest]
        bar = known.means[last]
        for item in range(len(self.scores)):
            self.scores[item] = -known.rate(item) * kl_bernoulli(
                max(min(known.means[item], bar) - lift, 0.0), bar
            )
        for item in known.proposed():
            self.scores[item] = -math.inf
        rival = random_argmax(self.scores, self.rng)
        if self.scores[rival] <= -1:
            return 0
        if known.counts[last] < known.counts[rival]:
            self.put_first(last, weakest)
            return 0
        self.put_first(rival, weakest)
        known.suspects[0] = rival
        return 1


@constraints_of.register
def _(structure: CascadeStructure, method: str, rng: np.random.Generator) -> Constraints:
    d, estimates = structure.n_items, no_estimates(structure.n_items, structure.size)
    test = CascadeTest(estimates, structure.optimiser(), np.zeros(d), rng)
    return Constraints(estimates, test, np.ones(d, np.bool_), solved=True)
