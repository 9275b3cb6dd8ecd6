"""OSSB's program on a linear semi-bandit. A rival is violated iff its ESCB index beats the leader."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.compile.link import Link
from ...core.jit import compiled
from ...envs.semibandit import SemiBanditStructure
from ...lowerbounds.semibandit.batch import Batch
from ...lowerbounds.semibandit.caratheodory import fewest
from ...lowerbounds.semibandit.ends import Ends
from ...lowerbounds.semibandit.gaps import Gaps, Means
from ...lowerbounds.semibandit.methods import IMPROVERS, chosen_method
from ...lowerbounds.semibandit.program import Lists
from ...lowerbounds.tracker import Tracker
from ...oracles.indexes.deciders import escb_decider, kl_decider
from ...oracles.indexes.lagrangian import BEST, VALUE, Workspace
from .leader import Leader
from .matroid import MatroidJudge
from .program import RTOL, Program, Solution, empty_board

# Solves stop after a number of steps, never of seconds, so that a seed fixes the run.
_MOST_STEPS = {"newton": 10, "socp": 10, "bundle": 20, "glpg": 60}
_AHEAD = 1.002  # A search is made at a level so much higher, so that it serves the next rounds too.
_LEVEL, _EXCESS = range(2)


@compiled
class SemiBanditJudge(NamedTuple):
    leader: Leader
    decide: Link
    work: Workspace
    values: Floats
    spreads: Floats
    counts: Floats
    leading: Bools
    passed: Floats
    """The level of the last search, and the excess that it found. The four arrays above are its data."""

    def show(self, item: int, lift: float) -> int:
        return self.leader.show(item)

    def still_passes(self, best: Ints, level: float, lift: float) -> bool:
        """Return whether the last search settles this test too.

        If only the leader's items have been seen since, no rival has gained more than they have fallen.
        """
        excess, n_leading = self.passed[_EXCESS], 0
        for item in range(len(self.leading)):
            n_leading += self.leading[item]
            if self.leading[item]:
                excess += max(0.0, self.values[item] - self.leader.value(item))
            elif self.leader.board.counts[item] != self.counts[item]:
                return False
        for item in best:
            if not self.leading[item]:
                return False
        return bool(n_leading == len(best) and level <= self.passed[_LEVEL] and excess <= lift)

    def search(self, best: Ints, level: float) -> None:
        """Find the action of greatest index when the leader's items are known, and by how much it leads."""
        board, optimum = self.leader.board, 0.0
        for item in range(len(self.values)):
            self.values[item], self.counts[item] = self.leader.value(item), board.counts[item]
            self.leading[item] = False
            spread = 1.0 if self.leader.bernoulli else 2 * level
            self.spreads[item] = spread / board.information[item] if board.counts[item] else 0.0
        for item in best:
            self.spreads[item], self.leading[item] = 0.0, True
            optimum += self.leader.optimiser.sign * self.leader.estimates[item]
        self.work.shuffle(self.leader.rng)
        self.passed[_EXCESS] = math.inf  # in case the search is interrupted
        self.decide.call((self.values, self.spreads, level if self.leader.bernoulli else 0.0))
        self.passed[_LEVEL], self.passed[_EXCESS] = level, self.work.numbers[VALUE] - optimum

    def test(self, level: float, lift: float) -> int:
        board, best = self.leader.board, self.leader.find()
        if self.still_passes(best, level, lift):
            return 0
        self.search(best, level * _AHEAD)
        if self.passed[_EXCESS] <= lift:
            return 0
        rival, n_suspects, fewest_seen = self.work.items(BEST), 0, math.inf
        for item in rival:
            if not self.leading[item]:
                board.suspects[n_suspects], fewest_seen = item, min(fewest_seen, board.counts[item])
                n_suspects += 1
        for item in best:
            if board.counts[item] < fewest_seen:
                return 0
        board.propose(rival)
        return n_suspects


class _Solver:
    """Solves the Graves-Lai program at a judge's estimates, from the rivals and actions of the last solve."""

    def __init__(self, structure: SemiBanditStructure, estimates: Floats, method: str, solver: str) -> None:
        self.structure, self.estimates, self.solver = structure, estimates, solver
        self.method = chosen_method(method, solver)
        self.lists: Lists | None = None

    def __call__(self, lift: float) -> Solution:
        from scipy import sparse

        structure, gaussian = self.structure, self.structure.family == "gaussian"
        means = Means(
            structure.actions, self.estimates.copy(), structure.sd if gaussian else None, structure.minimize
        )
        actions, rates = self._plays(Gaps(means, lift))
        weights = structure.sd[actions.entries] ** (-2.0 if gaussian else 0.0)
        shape = len(actions), structure.n_items
        return Solution(actions, rates, sparse.csr_array((weights, actions.entries, actions.starts), shape))

    def _plays(self, gaps: Gaps) -> tuple[Batch, Floats]:
        if not len(gaps):
            return Batch.of(), np.zeros(0)
        # The tracker is not entered, since it would then absorb Ctrl-C.
        ends = Ends(gaps, Tracker(RTOL, max_iterations=_MOST_STEPS[self.method]))
        if ends.tracker.running():
            self.lists = IMPROVERS[self.method](
                ends, self.solver, *([] if self.lists is None else [self.lists])
            )
        plays = fewest(gaps, ends.tracker.upper_evidence)
        plays = plays.take(
            np.argsort(-plays.rates, kind="stable")[: min(len(gaps), np.count_nonzero(plays.rates))]
        )
        return plays.rows.actions, plays.rates


def semibandit_program(
    structure: SemiBanditStructure, method: str, solver: str, rng: np.random.Generator
) -> Program:
    """Return the program of Gaussian or Bernoulli rewards on an action set."""
    actions, n_items, bernoulli = structure.actions, structure.n_items, structure.family == "bernoulli"
    board, lowest = empty_board(n_items, actions.size), float(structure.mean_range[0])
    leader = Leader(board, structure.optimiser(), bernoulli, lowest, np.zeros(n_items), rng)
    noise = structure.sd[actions.usable].min() if actions.usable.any() else 1.0
    judge: MatroidJudge | SemiBanditJudge
    if actions.is_matroid and actions.flips is not None:
        judge = MatroidJudge(leader, actions.flips, np.zeros(n_items))
        if method == "auto":
            return Program(board, judge, np.array(actions.usable), noise)
    else:
        decider = kl_decider(actions, -float(structure.minimize)) if bernoulli else escb_decider(actions)
        data = np.zeros(n_items), np.zeros(n_items), np.zeros(n_items), np.zeros(n_items, np.bool_)
        judge = SemiBanditJudge(leader, decider.link, decider.work, *data, np.array([0.0, math.inf]))
    solve = _Solver(structure, leader.estimates, method, solver)
    return Program(board, judge, np.array(actions.usable), noise, solve, n_items * actions.size)
