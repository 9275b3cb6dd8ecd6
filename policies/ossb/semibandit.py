"""OSSB's test on a linear semi-bandit. A rival is violated iff its ESCB index beats the leader."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats
from ...core.compile.link import Link
from ...core.jit import compiled
from ...envs.semibandit import SemiBanditStructure
from ...lowerbounds.routes.program import RouteProgram
from ...oracles.evidence import new_evidence
from ...oracles.indexes.deciders import divergence_decider, escb_decider
from ...oracles.indexes.lagrangian import BEST, VALUE, Workspace
from .estimates import Constraints, no_estimates
from .matroid import Leader, MatroidTest
from .separation import constraints_of


@compiled
class SemiBanditTest(NamedTuple):
    leader: Leader
    decide: Link
    work: Workspace
    factor: float
    """What turns 1/w into a spread: 2 for ESCB's own index, and else 1."""
    reach: float
    """If Poisson means may rise without limit, the search stops at this many times the largest. Else 0."""
    values: Floats
    spreads: Floats

    def show(self, item: int, lift: float) -> int:
        return self.leader.show(item)

    def test(self, lift: float) -> int:
        known, best, sign = self.leader.estimates, self.leader.find(), self.leader.optimiser.sign
        unit = self.reach * known.means.max() if self.reach else 1.0
        for item in range(len(self.values)):
            self.values[item] = sign * known.means[item] / unit
            self.spreads[item] = self.factor / unit / known.rate(item) if known.counts[item] else 0.0
        optimum, size, fewest = 0.0, 0.0, math.inf
        for item in best:
            self.spreads[item], fewest = 0.0, min(fewest, known.counts[item])
            optimum, size = optimum + sign * known.means[item], size + abs(known.means[item])
        self.work.shuffle(self.leader.rng)
        self.decide.call((self.values, self.spreads, 1.0))
        if unit * self.work.numbers[VALUE] - optimum <= lift + TIE * size:
            return 0
        n_suspects, rarest = 0, math.inf
        for item in self.work.items(BEST):
            if self.spreads[item] > 0:
                known.suspects[n_suspects], rarest = item, min(rarest, known.counts[item])
                n_suspects += 1
        if fewest < rarest:
            return 0
        known.propose(self.work.items(BEST))
        return n_suspects


@constraints_of.register
def _(structure: SemiBanditStructure, method: str, rng: np.random.Generator) -> Constraints:
    actions, d = structure.actions, structure.n_items
    estimates = no_estimates(d, actions.size)
    if RouteProgram.applies(structure):
        # An unseen link is taken to cost the least, so it is played as soon as a best route wants it.
        estimates.means[:], needed = structure.mean_range.low, np.zeros(d, np.bool_)
    else:
        needed = np.array(actions.usable)
    leader = Leader(estimates, structure.optimiser(), np.zeros(d), rng)
    if actions.is_matroid and actions.flips is not None:
        evidence = new_evidence(structure.reward_family, np.ones(d), structure.mean_range)
        return Constraints(
            estimates, MatroidTest(leader, actions.flips, evidence, np.zeros(d)), needed, method == "auto"
        )
    high = -structure.mean_range.low if structure.minimize else structure.mean_range.high
    reach = 2.0 * (actions.size + 1) * (structure.family == "poisson" and high == math.inf)
    high = 1.0 if reach else high
    if structure.family == "gaussian" and high == math.inf:
        decider, factor = escb_decider(actions), 2.0
    else:
        family = structure.reward_family if structure.own_family else structure.family
        decider, factor = divergence_decider(actions, family, high, structure.minimize), 1.0
    test = SemiBanditTest(leader, decider.link, decider.work, factor, reach, np.zeros(d), np.zeros(d))
    return Constraints(estimates, test, needed)
