"""The rounds of OSSB: exploit, estimate or explore."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import UNLIMITED, Bools, Floats, Ints
from ...core.compile.link import Link, link_function, link_method
from ...core.jit import compiled, inline, jit
from ...envs.problem import Feedback
from ...oracles.kernels.arcs import Arcs
from ..parts.choice import random_below
from .program import Board, Program

_EXPLORATIONS, _NEXT_SOLVE, _EXPLORING, _ROW = range(4)
_NONE = -1
_GROWTH = 1.15  # The rounds of exploration grow by this factor between solves, so solves are few.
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
    gaussian: bool
    bernoulli: bool
    needed: Bools
    board: Board
    test: Link
    show: Link
    solve: Link
    plan: Plan
    tally: Ints
    """The rounds of exploration, the number at which a solve is due, whether the present round is one,
    and which action of the plan it plays."""
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        board, tally = self.board, self.tally
        level, lift = (1 + self.gamma) * math.log(max(t, 2)), self.lift * _calm(self, t) / t ** (1 / 3)
        tally[_EXPLORING], tally[_ROW] = 0, _NONE
        rarest = _least_seen(self)
        fewest = math.inf if rarest == _NONE else board.counts[rarest]
        # Tied to the rounds, not to exploration, this would be most of the regret where many items are bad.
        if fewest >= max(1.0, math.log(math.log(max(tally[_EXPLORATIONS] / len(board.means), math.e)))):
            n_suspects = self.test.call((level, lift))
            if n_suspects == 0:
                return board.proposed()
            tally[_EXPLORING] = 1
            if fewest > self.epsilon * (tally[_EXPLORATIONS] + 1):
                if tally[_EXPLORATIONS] >= tally[_NEXT_SOLVE] and _moved(self):
                    self.solve.call((lift,))
                    tally[_NEXT_SOLVE] = int(_GROWTH * tally[_EXPLORATIONS] + len(board.means) / 4) + 1
                tally[_ROW] = _furthest_behind(self, n_suspects, level)
                return board.proposed() if tally[_ROW] == _NONE else self.plan.actions.row(tally[_ROW])
        self.show.call((rarest, lift))
        return board.proposed()

    def update(self, action: Ints, feedback: Feedback) -> None:
        board, tally = self.board, self.tally
        for k in range(len(feedback.items)):
            item, weight = board.sources[feedback.items[k]], feedback.precisions[k] if self.gaussian else 1.0
            board.counts[item] += 1
            board.information[item] += weight
            board.sums[item] += weight * board.factors[feedback.items[k]] * feedback.outcomes[k]
            board.means[item] = board.sums[item] / board.information[item]
        tally[_EXPLORATIONS] += tally[_EXPLORING]
        if tally[_ROW] != _NONE:
            self.plan.plays[tally[_ROW]] += 1
        tally[_EXPLORING], tally[_ROW] = 0, _NONE


@inline
def _calm(state: OSSBState, t: int) -> float:
    """Return the estimated noise as a share of the known level: below 1 for Bernoulli means near 0 or 1."""
    if not state.bernoulli:
        return 1.0
    variance = 0.25 / t
    for mean in state.board.means:
        variance = max(variance, mean * (1 - mean))
    return 2 * math.sqrt(variance)


@inline
def _least_seen(state: OSSBState) -> int:
    counts, chosen, fewest = state.board.counts, _NONE, math.inf
    first = random_below(len(counts), state.rng)
    for k in range(first, first + len(counts)):
        item = k if k < len(counts) else k - len(counts)
        if state.needed[item] and counts[item] < fewest:
            chosen, fewest = item, counts[item]
    return chosen


@jit
def _moved(state: OSSBState) -> bool:
    board = state.board
    for item in range(len(board.means)):
        mean = board.means[item]
        variance = 1.0 if state.gaussian else mean * (1 - mean)
        if (mean - state.plan.means[item]) ** 2 * board.information[item] > _MOVED**2 * variance:
            return True
    return False


@jit
def _furthest_behind(state: OSSBState, n_suspects: int, level: float) -> int:
    """Return the plan's action for the suspect that is furthest behind, or `_NONE` if none is behind."""
    board, plan, chosen, least = state.board, state.plan, _NONE, level
    for item in board.suspects[:n_suspects]:
        if board.information[item] < least * plan.wanted[item]:
            chosen, least = item, board.information[item] / plan.wanted[item]
    if chosen == _NONE:
        return _NONE
    best, least = _NONE, math.inf
    for row in plan.holders.row(chosen):
        # With a random part of a play, an action of tiny rate seldom goes first, and no order wins ties.
        progress = (plan.plays[row] + state.rng.random()) / plan.rates[row]
        if progress < least:
            best, least = row, progress
    return best


def fresh_state(
    program: Program, family: str, rng: np.random.Generator, *, gamma: float, epsilon: float, lift: float
) -> OSSBState:
    """Return the state before the first round. ``lift`` is in units of the program's noise."""
    n_items = len(program.needed)
    actions, holders = (
        Arcs(np.zeros(n_items + 1, np.int64), np.zeros(program.room, np.int64)) for _ in range(2)
    )
    plan = Plan(
        actions, np.zeros(n_items), np.zeros(n_items), holders, np.zeros(n_items), np.full(n_items, math.inf)
    )
    planned: list[bytes] = []
    plays: dict[bytes, float] = {}

    def solve(lift: float) -> None:
        assert program.solve is not None
        found, rates, information = program.solve(lift)
        shown_by = information.tocsc()
        plays.update(zip(planned, plan.plays.tolist()))
        planned[:] = [np.sort(action).tobytes() for action in found]
        for array, values in (
            (actions.starts, found.starts),
            (actions.heads, found.entries),
            (holders.starts, shown_by.indptr),
            (holders.heads, shown_by.indices),
            (plan.rates, rates),
            (plan.plays, [plays.get(key, 0.0) for key in planned]),
            (plan.wanted, rates @ information),
            (plan.means, program.board.means),
        ):
            array[: len(values)] = values

    return OSSBState(
        float(gamma),
        float(epsilon),
        float(lift * program.noise),
        family == "gaussian",
        family == "bernoulli",
        program.needed,
        program.board,
        link_method(program.judge, "test", (0.0, 0.0)),
        link_method(program.judge, "show", (0, 0.0)),
        link_function(solve, (0.0,)),
        plan,
        np.array([0, 0 if program.solve else UNLIMITED, 0, _NONE]),
        rng,
    )
