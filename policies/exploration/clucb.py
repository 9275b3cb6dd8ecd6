"""CLUCB: sample where the best action and its most optimistic rival disagree."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints
from ...core.jit import borrow, compiled, jit
from ...envs.semibandit import SemiBanditStructure
from ...oracles.exploration.neighbours import Exchanges
from ...oracles.optimiser import LinearOptimiser, linear_optimiser
from ...oracles.sets.matroids.greedy import Independent
from .base import Approximate, Method
from .search import SampleTally, empirical_best, new_tally
from .stepwise import STOP, Stepwise

_MOST_ITEMS_KEPT_IN_ORDER = 10_000  # The first insertion sort takes time d².
_U = np.uint64  # An unsigned index spares Numba's test for a negative one.


class Leader(NamedTuple):
    """The best action under values that change little from one call to the next."""

    optimiser: LinearOptimiser
    rng: np.random.Generator
    rank: int  # of the matroid, or -1 to call the oracle instead
    independent: Independent
    order: Ints  # on a matroid, the items by decreasing value
    previous: Floats
    inside: Bools


@jit
def _follow(leader: Leader, values: Floats) -> None:
    """Bring ``inside`` up to date. On a matroid, it changes only if an outsider overtakes a member."""
    leader, values = borrow(leader), borrow(values)
    order, inside, previous = leader.order, leader.inside, leader.previous
    stale, n_adverse = math.isnan(previous[0]), 0
    for item in range(len(values)):
        n_adverse += values[item] < previous[item] if inside[item] else values[item] > previous[item]
        previous[item] = values[item]
    if not stale and n_adverse == 0:
        return
    if leader.rank >= 0:
        for start in range(1, len(order)):
            item, position = order[start], start
            while position > 0 and values[_U(order[_U(position - 1)])] < values[_U(item)]:
                stale |= inside[_U(order[_U(position - 1)])] > inside[_U(item)]
                order[_U(position)] = order[_U(position - 1)]
                position -= 1
            order[_U(position)] = item
        if not stale:
            return
    for item in range(len(values)):
        inside[item] = False
    if leader.rank < 0:
        for item in leader.optimiser.best(values, leader.rng):
            inside[item] = True
        return
    leader.independent.clear()
    length = position = 0
    while length < leader.rank:
        inside[order[position]] = leader.independent.try_add(order[position])
        length += inside[order[position]]
        position += 1


@compiled
class CLUCBRule(NamedTuple):
    """The rule of CLUCB."""

    tally: SampleTally
    sd: Floats
    log_factor: float  # ln(4 d / δ)
    epsilon: float
    priorities: Ints  # which of two equal radii is sampled first
    best: Leader
    rival: Leader
    radii: Floats
    adjusted: Floats

    def choose(self, t: int) -> int:
        """See `Stepper`."""
        values, counts, radii, adjusted = self.tally.values, self.tally.counts, self.radii, self.adjusted
        _follow(self.best, values)
        inside, spread = self.best.inside, 2 * (self.log_factor + 3 * math.log(t))
        for item in range(len(values)):
            radii[item] = radius = self.sd[item] * math.sqrt(spread / max(counts[item], 1.0))
            adjusted[item] = values[item] - radius if inside[item] else values[item] + radius
        _follow(self.rival, adjusted)
        lead, scale, chosen, widest = 0.0, 0.0, STOP, (0.0, 0)
        for item in range(len(values)):
            if inside[item] != self.rival.inside[item]:
                lead += -adjusted[item] if inside[item] else adjusted[item]
                scale += abs(adjusted[item])
                if (radii[item], self.priorities[item]) > widest:
                    chosen, widest = item, (radii[item], self.priorities[item])
        return STOP if lead <= self.epsilon + TIE * scale else chosen


def _search(
    method: Method,
    epsilon: float,
    structure: SemiBanditStructure,
    exchanges: Exchanges,
    rng: np.random.Generator,
) -> Stepwise:
    actions, d = structure.actions, structure.n_items
    tally, order = new_tally(d), rng.permutation(d)
    in_order = exchanges.has_swaps and not exchanges.has_subsets and d <= _MOST_ITEMS_KEPT_IN_ORDER
    rank = actions.size if in_order else -1
    shared = linear_optimiser(actions, minimize=False), rng, rank, exchanges.neighbours.independent
    best, rival = (Leader(*shared, order.copy(), np.full(d, np.nan), np.zeros(d, np.bool_)) for _ in range(2))
    sd, log_factor = structure.sd * exchanges.contested, math.log(4 * d / method.delta)
    return Stepwise(
        structure,
        tally,
        method.limit(structure),
        empirical_best(structure, tally, rng),
        rule=CLUCBRule(tally, sd, log_factor, epsilon, order, best, rival, np.zeros(d), np.zeros(d)),
        items=np.flatnonzero(exchanges.contested),
        answer=lambda: np.flatnonzero(best.inside),
    )


@dataclass(frozen=True, kw_only=True)
class CLUCB(Method):
    """Combinatorial lower and upper confidence bounds (Chen, Lin, King, Lyu and Chen, 2014).

    Take the empirically best action S. Lower each of its items by ρ = σ √(2 ln(4 d t³/δ)/N), raise the others
    by theirs, and stop if S is still best. Otherwise sample the widest item on which the new best differs.
    It works on any action set. Items that are in every action or in none get no samples. By a union bound,
    all radii hold with probability 1 − δ.
    """

    name = "clucb"

    def search(
        self, structure: SemiBanditStructure, exchanges: Exchanges, rng: np.random.Generator
    ) -> Stepwise:
        return _search(self, 0.0, structure, exchanges, rng)


@dataclass(frozen=True, kw_only=True)
class CLUCBPAC(Approximate):
    """`CLUCB` that stops once the rival leads by at most ``epsilon``, which then bounds the `value_loss`."""

    name = "clucb-pac"

    def search(
        self, structure: SemiBanditStructure, exchanges: Exchanges, rng: np.random.Generator
    ) -> Stepwise:
        return _search(self, self.tolerance(structure), structure, exchanges, rng)
