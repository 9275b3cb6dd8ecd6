"""The rounds of OSSB: exploit, estimate or explore."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.compile.link import Link
from ...core.families import Family
from ...core.jit import compiled, inline, jit, never_inline
from ...envs.problem import Feedback
from ...oracles.kernels.arcs import Arcs
from ..parts.choice import random_below
from .estimates import ItemEstimates

EXPLORATIONS, NEXT_SOLVE, NEXT_TEST, EXPLORING, ROW = range(5)
NONE = -1

_SOLVE_GROWTH = 1.15  # The rounds of exploration grow by this factor between solves, so solves are few.
_TEST_GROWTH = 1.02  # A decision stands until t or a count has grown by this factor.
_RARE = 0.5  # The solution is followed once at most this share of the rounds have explored.
_MOVED = 0.5  # An estimate has moved once it is so many standard errors from that of the last solve.


@compiled
class Plan(NamedTuple):
    """The latest solution of the program."""

    actions: Arcs
    rates: Floats
    plays: Floats
    """How often each of those actions has been played to explore, under earlier plans too."""
    holders: Arcs
    """The actions that show each item."""
    wanted: Floats
    """The information per ln t that they give on each item."""
    means: Floats
    """The estimates that were solved for."""


@compiled
class OSSBState(NamedTuple):
    gamma: float
    epsilon: float
    lift: float
    family: Family
    weighted: bool
    """Whether observations count by their precision."""
    low: float
    high: float
    needed: Bools
    estimates: ItemEstimates
    tested: Floats
    """The information at the last test."""
    precisions: Floats
    """That of each item's own observations."""
    test: Link
    show: Link
    solve: Link
    plan: Plan
    tally: Ints
    """The rounds of exploration, the number at which a solve is due, the round at which a test is,
    whether the present decision explores, and which action of the plan it plays."""
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        tally = self.tally
        if t >= tally[NEXT_TEST]:
            _decide(self, t)
        tally[EXPLORATIONS] += tally[EXPLORING]
        if tally[ROW] == NONE:
            return self.estimates.proposed()
        self.plan.plays[tally[ROW]] += 1
        return self.plan.actions.row(tally[ROW])

    def update(self, action: Ints, feedback: Feedback) -> None:
        known = self.estimates
        for k in range(len(feedback.items)):
            item, weight = known.sources[feedback.items[k]], feedback.precisions[k] if self.weighted else 1.0
            known.counts[item] += 1
            known.information[item] += weight
            known.sums[item] += weight * known.factors[feedback.items[k]] * feedback.outcomes[k]
            known.means[item] = min(max(known.sums[item] / known.information[item], self.low), self.high)
            if known.information[item] > _TEST_GROWTH * self.tested[item]:
                self.tally[NEXT_TEST] = 0


@jit
def _decide(state: OSSBState, t: int) -> None:
    never_inline()
    known, tally, d = state.estimates, state.tally, len(state.tested)
    tally[NEXT_TEST], tally[EXPLORING], tally[ROW], variance = int(_TEST_GROWTH * t) + 1, 0, NONE, 0.25 / t
    for item in range(d):
        state.tested[item] = known.information[item]
        if (
            known.means[item] == 0 == state.family.low
            and state.family.high == math.inf
            and known.counts[item]
        ):
            known.means[item] = min(0.5 / known.counts[item], state.high)  # At 0 the divergence is a line.
        variance = max(variance, state.family.variance(known.means[item]))
        # A blurred observation counts for less than one.
        count = min(known.counts[item], known.information[item] / state.precisions[item])
        known.levels[item] = (1 + state.gamma) * math.log(1 + t / max(count, 1.0))
    lift, rarest = state.lift * math.sqrt(variance) / t ** (1 / 3), _least_seen(state)
    fewest = math.inf if rarest == NONE else known.counts[rarest]
    # Tied to the rounds, not to exploration, this would be most of the regret where many items are bad.
    if fewest >= max(1.0, math.log(math.log(max(tally[EXPLORATIONS] / d, math.e)))):
        n_suspects = state.test.call((lift,))
        tally[EXPLORING] = n_suspects > 0
        if n_suspects == 0:
            return
        if fewest > state.epsilon * (tally[EXPLORATIONS] + 1):
            if tally[EXPLORATIONS] > _RARE * t:
                return
            if tally[EXPLORATIONS] >= tally[NEXT_SOLVE] and _moved(state):
                state.solve.call((lift,))
                tally[NEXT_SOLVE] = int(_SOLVE_GROWTH * tally[EXPLORATIONS] + d / 4) + 1
            tally[ROW] = _furthest_behind(state, n_suspects)
            return
    state.show.call((rarest, lift))


@inline
def _least_seen(state: OSSBState) -> int:
    counts, chosen, fewest = state.estimates.counts, NONE, math.inf
    first = random_below(len(counts), state.rng)
    for k in range(first, first + len(counts)):
        item = k if k < len(counts) else k - len(counts)
        if state.needed[item] and counts[item] < fewest:
            chosen, fewest = item, counts[item]
    return chosen


@jit
def _moved(state: OSSBState) -> bool:
    known = state.estimates
    for item, mean in enumerate(known.means):
        move = (mean - state.plan.means[item]) ** 2 * known.information[item]
        if move > _MOVED**2 * state.family.variance(mean):
            return True
    return False


@jit
def _furthest_behind(state: OSSBState, n_suspects: int) -> int:
    """Return the plan's action for the suspect that is furthest behind, or `NONE` if none is behind."""
    known, plan, chosen, least = state.estimates, state.plan, NONE, 1.0
    for item in known.suspects[:n_suspects]:
        if known.rate(item) < least * plan.wanted[item]:
            chosen, least = item, known.rate(item) / plan.wanted[item]
    if chosen == NONE:
        return NONE
    best, least = NONE, math.inf
    for row in plan.holders.row(chosen):
        # With a random part of a play, an action of tiny rate seldom goes first, and no order wins ties.
        progress = (plan.plays[row] + state.rng.random()) / plan.rates[row]
        if progress < least:
            best, least = row, progress
    return best
