"""OSSB's program on a feedback graph or a variance matrix, in its tight form."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.divergence import kl_bernoulli
from ...core.jit import compiled
from ...envs.graphs.structure import GraphStructure
from ...lowerbounds.graphs.program import AsymptoticProgram
from ...lowerbounds.semibandit.batch import Batch
from ...oracles.kernels.arcs import Arcs, arcs_in
from ..parts.choice import random_argmax
from .program import RTOL, Board, Program, Solution, empty_board, lifted_chance

_WEAK_LIFT = 4  # On a weakly observable graph, telling tied arms apart can cost a whole gap a round.


@compiled
class GraphJudge(NamedTuple):
    board: Board
    shows: Arcs
    weights: Floats
    """The information along each arc of ``shows``."""
    shown_by: Arcs
    weights_in: Floats
    bernoulli: bool
    minimize: bool
    values: Floats
    """The estimates, turned so that more is better, with the gaps lifted."""
    information: Floats
    scores: Floats
    rng: np.random.Generator

    def lead(self, lift: float) -> int:
        """Fill in the values, and propose and return the best arm."""
        board, values = self.board, self.values
        for arm in range(len(values)):
            values[arm] = self.bernoulli - board.means[arm] if self.minimize else board.means[arm]
        leader = random_argmax(values, self.rng)
        best = values[leader]
        top, below = lifted_chance(best, lift) if self.bernoulli else (best + lift, best)
        for arm in range(len(values)):
            values[arm] = min(values[arm], below)
        values[leader], board.proposal[0], board.proposal[1] = top, 1, leader
        return leader

    def cheapest(self, arm: int, top: float, lift: float) -> None:
        """Propose the arm that gives information on ``arm`` at the least regret."""
        start, showers = self.shown_by.starts[arm], self.shown_by.row(arm)
        for k in range(len(showers)):
            self.scores[k] = self.weights_in[start + k] / (top - self.values[showers[k]] + lift)
        self.board.proposal[1] = showers[random_argmax(self.scores[: len(showers)], self.rng)]

    def show(self, item: int, lift: float) -> int:
        self.cheapest(item, self.values[self.lead(lift)], lift)
        return 0

    def evidence(self, arm: int, leader: int, enough: float) -> float:
        """Return the least divergence with which the two means meet; or some value above ``enough``."""
        own, best = self.information[arm], self.information[leader]
        low, high, share = self.values[arm], self.values[leader], best / (own + best)
        gaussian: float = own * share * (high - low) ** 2 / 2
        if not self.bernoulli:
            return gaussian
        if 4 * gaussian > enough:  # Pinsker's inequality
            return 4 * gaussian
        point = low + share * (high - low)
        return own * kl_bernoulli(low, point) + best * kl_bernoulli(high, point)  # type: ignore[no-any-return]

    def test(self, level: float, lift: float) -> int:
        board, leader, rounds, looped = self.board, self.lead(lift), 0.0, False
        for arm in range(len(self.values)):
            self.information[arm], rounds = board.information[arm], max(rounds, board.counts[arm])
        # What the leader shows is free, but a blurred view is not as good as a sharp one.
        for arc in range(self.shows.starts[leader], self.shows.starts[leader + 1]):
            self.information[self.shows.heads[arc]] += rounds * self.weights[arc]
            looped |= self.shows.heads[arc] == leader
        least = level
        for arm in range(len(self.values)):
            self.scores[arm] = -math.inf if arm == leader else -self.evidence(arm, leader, 1.01 * least)
            least = min(least, -self.scores[arm])
        rival = random_argmax(self.scores, self.rng)
        # That information must be collected too, or a rival that shows the leader could be played for ever.
        is_owed = 3 * board.information[rival] < self.information[rival]
        if -self.scores[rival] >= level or is_owed or (looped and board.counts[leader] < board.counts[rival]):
            return 0
        board.suspects[0], board.suspects[1] = rival, leader
        vaguer = rival if self.information[rival] <= self.information[leader] else leader
        self.cheapest(vaguer, self.values[leader], lift)
        return 2


def graph_program(structure: GraphStructure, solver: str, rng: np.random.Generator) -> Program:
    """Return the program of an observable graph with Gaussian or Bernoulli rewards."""
    program, n_arms = AsymptoticProgram(structure, solver), structure.n_items
    rows, bernoulli = program.weights.astype(np.float64), structure.family == "bernoulli"
    columns = rows.tocsc()
    judge = GraphJudge(
        empty_board(n_arms, 1),
        structure.graph.shows,
        rows.data,
        arcs_in(columns.T),
        columns.data,
        bernoulli,
        structure.minimize,
        np.zeros(n_arms),
        np.zeros(n_arms),
        np.zeros(n_arms),
        rng,
    )

    def solve(lift: float) -> Solution:
        means = bernoulli - judge.values if structure.minimize else judge.values
        gap = judge.values.max() - np.delete(judge.values, judge.values.argmax()).max()
        rates = program.solve(means, rtol=RTOL, gap_floor=gap or lift).rates
        arms = np.flatnonzero(rates > 0)
        return Solution(Batch(np.arange(len(arms) + 1), arms), rates[arms], rows[arms])

    noise = structure.arc_sd.min() * (_WEAK_LIFT if structure.graph.weak.any() else 1)
    return Program(judge.board, judge, np.ones(n_arms, np.bool_), noise, solve, rows.nnz)
