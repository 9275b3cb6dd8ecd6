"""OSSB's test on a feedback graph or a variance matrix.

What the leader shows is not taken as known, since the view may be very noisy. With n the largest count of
any arm, arm j is credited with the information of n more plays of the leader. While that credit is over
twice what j really has, the leader is played to collect it.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...envs.graphs.structure import GraphStructure
from ...oracles.evidence import Evidence, new_evidence
from ...oracles.kernels.arcs import Arcs, arcs_in
from ..parts.choice import random_argmax
from .estimates import Constraints, ItemEstimates, no_estimates
from .separation import constraints_of

_WEAK_LIFT = 4.0  # On a weakly observable graph, telling tied arms apart can cost a whole gap a round.


@compiled
class GraphTest(NamedTuple):
    estimates: ItemEstimates
    shows: Arcs
    weights: Floats
    """The information along each arc of ``shows``."""
    shown_by: Arcs
    weights_in: Floats
    evidence: Evidence
    sign: float
    pair: Ints
    gaps: Floats
    rates: Floats
    scores: Floats
    rng: np.random.Generator

    def lead(self) -> int:
        """Fill in the gaps, and propose and return the best arm."""
        known = self.estimates
        for arm in range(len(self.gaps)):
            self.scores[arm] = self.sign * known.means[arm]
        leader = random_argmax(self.scores, self.rng)
        for arm in range(len(self.gaps)):
            self.gaps[arm] = self.scores[leader] - self.scores[arm]
        known.proposal[0], known.proposal[1] = 1, leader
        return leader

    def cheapest(self, arm: int, price: float) -> None:
        """Propose the arm that gives information on ``arm`` at the least regret, plus a ``price`` a round."""
        start, showers = self.shown_by.starts[arm], self.shown_by.row(arm)
        for k in range(len(showers)):
            self.scores[k] = self.weights_in[start + k] / (self.gaps[showers[k]] + price)
        self.estimates.proposal[1] = showers[random_argmax(self.scores[: len(showers)], self.rng)]

    def show(self, item: int, lift: float) -> int:
        self.lead()
        self.cheapest(item, self.gaps[item] + lift)
        return 0

    def test(self, lift: float) -> int:
        known, leader, rounds, looped = self.estimates, self.lead(), 0.0, False
        for arm in range(len(self.gaps)):
            self.rates[arm], rounds = known.rate(arm), max(rounds, known.counts[arm])
            self.evidence.place(arm, known.means[arm], -self.sign if arm == leader else self.sign)
        # What the leader shows is free, but a blurred view is not as good as a sharp one.
        for arc in range(self.shows.starts[leader], self.shows.starts[leader + 1]):
            self.rates[self.shows.heads[arc]] += (
                rounds * self.weights[arc] / known.levels[self.shows.heads[arc]]
            )
            looped |= self.shows.heads[arc] == leader
        for arm in range(len(self.gaps)):
            self.pair[0], self.pair[1], gap = arm, leader, self.gaps[arm] + lift
            self.scores[arm] = (
                -math.inf if arm == leader else -self.evidence.against(self.pair, gap, self.rates)[0]
            )
        rival = random_argmax(self.scores, self.rng)
        # That information must be collected too, or a rival that shows the leader could be played for ever.
        is_owed = 3 * known.rate(rival) < self.rates[rival]
        if self.scores[rival] <= -1 or is_owed or (looped and known.counts[leader] < known.counts[rival]):
            return 0
        known.suspects[0], known.suspects[1] = rival, leader
        self.cheapest(rival if self.rates[rival] <= self.rates[leader] else leader, self.gaps[rival] + lift)
        return 2


@constraints_of.register
def _(structure: GraphStructure, method: str, rng: np.random.Generator) -> Constraints:
    d, rows = structure.n_items, structure.weights.astype(np.float64)
    columns, estimates = rows.tocsc(), no_estimates(d, 1)
    test = GraphTest(
        estimates,
        structure.graph.shows,
        rows.data,
        arcs_in(columns.T),
        columns.data,
        new_evidence(structure.reward_family, np.ones(d), structure.mean_range),
        structure.sign,
        np.zeros(2, np.int64),
        np.zeros(d),
        np.zeros(d),
        np.zeros(d),
        rng,
    )
    return Constraints(estimates, test, np.ones(d, np.bool_), lift=_WEAK_LIFT * structure.graph.weak.any())
