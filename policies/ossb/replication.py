"""OSSB's test on task replication. The solution explores each server type through its own best action."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.divergence import log_excess
from ...core.jit import compiled
from ...envs.replication import ReplicationStructure
from ..parts.choice import random_argmax
from .estimates import Constraints, ItemEstimates, no_estimates
from .separation import constraints_of


@compiled
class ReplicationTest(NamedTuple):
    """The items are the server types, and their means the times that one server takes."""

    estimates: ItemEstimates
    costs: Floats
    rewards: Floats
    """One for each number of replicas."""
    scores: Floats
    rng: np.random.Generator

    def best_of(self, kind: int) -> float:
        """Propose the best action of a type, and return its mean reward."""
        for extra in range(len(self.rewards)):
            self.rewards[extra] = -self.estimates.means[kind] / (extra + 1) - self.costs[kind] * (extra + 1)
        extra = random_argmax(self.rewards, self.rng)
        self.estimates.proposal[0], self.estimates.proposal[1] = 1, kind * len(self.rewards) + extra
        return self.rewards[extra]  # type: ignore[no-any-return]

    def show(self, item: int, lift: float) -> int:
        self.best_of(item)
        return 0

    def test(self, lift: float) -> int:
        known = self.estimates
        for kind in range(len(self.scores)):
            self.scores[kind] = self.best_of(kind)
        leader = random_argmax(self.scores, self.rng)
        optimum = self.scores[leader]
        for kind in range(len(self.scores)):
            longest = 0.0  # the longest time with which this type would be the best
            for replicas in range(1, len(self.rewards) + 1):
                longest = max(longest, replicas * (-optimum - self.costs[kind] * replicas))
            self.scores[kind] = -math.inf
            if kind != leader and longest > 0:
                self.scores[kind] = -known.rate(kind) * log_excess((known.means[kind] + lift) / longest - 1)
        rival = known.suspects[0] = random_argmax(self.scores, self.rng)
        violated = self.scores[rival] > -1 and known.counts[leader] >= known.counts[rival]
        self.best_of(rival if violated else leader)
        return 1 if violated else 0


@constraints_of.register
def _(structure: ReplicationStructure, method: str, rng: np.random.Generator) -> Constraints:
    n_types, replicas = structure.n_types, structure.replicas
    # r replicas take 1/r of one server's time.
    kinds, extras = np.divmod(np.arange(structure.n_items), replicas)
    estimates = no_estimates(n_types, 1)._replace(sources=kinds, factors=extras + 1.0)
    test = ReplicationTest(estimates, np.array(structure.cost), np.zeros(replicas), np.zeros(n_types), rng)
    return Constraints(estimates, test, np.ones(n_types, np.bool_), solved=True)
