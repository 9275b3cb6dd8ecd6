"""OSSB's test on a matroid, where the constraints come down to one for each item's cheapest swap."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...oracles.evidence import Evidence
from ...oracles.optimiser import LinearOptimiser
from ...oracles.sets.operations import FREE, IN, Flips
from ..parts.choice import random_argmax
from .estimates import ItemEstimates

_EXTRA = 0.01  # A further swap joins the proposal if it costs at most this share more there than alone.


@compiled
class Leader(NamedTuple):
    """The empirically best actions of a semi-bandit: of all, and of those that hold an item."""

    estimates: ItemEstimates
    optimiser: LinearOptimiser
    means: Floats
    rng: np.random.Generator

    def find(self) -> Ints:
        """Propose and return the best action."""
        self.estimates.propose(self.optimiser.best(self.estimates.means, self.rng))
        return self.estimates.proposed()

    def show(self, item: int) -> int:
        """Propose the best action that holds the item. If it is unseen, cover such items instead."""
        known = self.estimates
        for other in range(len(self.means)):
            unseen = known.counts[other] == 0
            self.means[other] = (
                self.optimiser.sign * math.inf if unseen and known.counts[item] == 0 else known.means[other]
            )
        return self.hold(item if known.counts[item] else -1)

    def hold(self, item: int) -> int:
        """Propose the best action under ``means`` that holds the item, if it is not negative."""
        self.optimiser.fixed[item] = IN if item >= 0 else FREE
        self.estimates.propose(self.optimiser.best(self.means, self.rng))
        self.optimiser.fixed[item] = FREE
        return 0


@compiled
class MatroidTest(NamedTuple):
    """It proposes the swaps of the closed form, as many at once as cost no more than one by one."""

    leader: Leader
    flips: Flips
    evidence: Evidence
    scores: Floats

    def show(self, item: int, lift: float) -> int:
        return self.leader.show(item)

    def test(self, lift: float) -> int:
        leader, evidence, scores = self.leader, self.evidence, self.scores
        known, best, sign, fewest = leader.estimates, leader.find(), leader.optimiser.sign, math.inf
        self.flips.flip_costs(leader.optimiser.weights, leader.optimiser.fixed, best, scores)
        for item in best:
            scores[item], fewest = math.inf, min(fewest, known.counts[item])
        for item in range(len(scores)):
            gap, scores[item], leader.means[item] = scores[item], -math.inf, known.means[item]
            evidence.place(item, known.means[item], sign)
            if gap + lift < evidence.rooms[item]:
                scores[item] = -known.rate(item) * evidence.divergence(item, gap + lift)
            if scores[item] > -1:
                leader.means[item] += sign * gap * (1 + _EXTRA)
        rival = known.suspects[0] = random_argmax(scores, leader.rng)
        if scores[rival] <= -1 or fewest < known.counts[rival]:
            return 0
        leader.hold(rival)
        return 1
