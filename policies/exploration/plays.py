"""Track-and-Stop by least squares: on linear arms, and where a sample is a play of a whole action.

Let V be the information so far, and V₀ that of one play of each action of a spanning set. Since V ⪰ V₀, the
self-normalised inequality (Abbasi-Yadkori, Pál and Szepesvári, 2011) with the regulariser V₀/10 gives, at all
times and with probability 1 − δ, ‖θ̂ − θ‖²_V / 2 ≤ 1.1 (ln(1/δ) + ½ ln det(I + 10 V₀⁻¹V)). If the leader is
wrong, θ is one of the alternatives, so the least evidence is at most that.
"""

import math
from typing import Any

import numpy as np

from ...core import clock
from ...core.arrays import LARGEST, Floats, Ints, floats, require
from ...core.errors import InputError
from ...core.jit import borrow, jit
from ...core.rewards import Rewards
from ...envs.problem import Feedback
from ...envs.semibandit import SemiBanditWorld
from ...lowerbounds.linear.design import design_of, shows_sums
from ...lowerbounds.linear.program import LinearSampleProgram
from ...oracles.kernels.arcs import Arcs
from ..linear.regression import fit_of, fitted_means
from ..linear.table import table_of
from .search import Search, new_tally

# The answer is right whatever these are: they trade time against samples.
_STAGE = 0.02  # The stopping rule is tested whenever the samples have grown by this share,
_GROWTH = 1.2  # and the proportions are solved for when they have grown by this factor.
_LONGEST_STAGE = 1_000_000
_REGULARISER = 0.1


def stage_size(t: int) -> int:
    """Return the number of samples until the next test."""
    return min(int(_STAGE * t) + 1, _LONGEST_STAGE)


def apportioned(weights: Floats, size: int) -> Ints:
    """Return whole numbers in proportion to the weights, which add up to ``size``."""
    quotas = weights * size / weights.sum()
    plays: Ints = quotas.astype(np.int64)
    plays[np.argsort(plays - quotas, kind="stable")[: size - plays.sum()]] += 1
    return plays


@jit
def _play(fit: Any, world: Any, actions: Arcs, queue: Ints, t: int) -> None:
    fit, world = borrow(fit), borrow(world)
    for k in range(len(queue)):
        action = actions.row(queue[k])
        fit.learn(action, world.step(t + k + 1, action))


class Plays(Search):
    """A run that asks for a whole action, or a linear arm. ``counts`` follows the list ``actions``."""

    def __init__(self, structure: Any, limit: int, delta: float, heuristic: bool) -> None:
        design = design_of(structure)
        tally = new_tally(len(design.actions))
        super().__init__(structure, tally, limit, self._leader, "heuristic" if heuristic else "certified")
        self.actions: list[list[int]] = design.actions.tolist()
        self._delta, self._fit, self._table = delta, fit_of(structure), table_of(structure)
        self._spanning = design.space(np.zeros(0, np.int64)).spanning
        self._shares, self._wanted = np.zeros((2, len(self.actions)))
        self._next_solve, self._queue = 0.0, np.zeros(0, np.int64)
        self._plan()

    @property
    def means(self) -> Any:
        """The least-squares estimates of the items' means."""
        return fitted_means(self._fit)

    def ask(self) -> Any:
        """Return the action to play next, or the arm. It stays the same until `tell` is called."""
        number = super().ask()
        return number if self.structure.arms else list(self.actions[number])

    def tell(self, item: Any, outcome: Any) -> None:
        """Record a play: of an action, with the outcome of each item or their sum; or of an arm."""
        self._require_running()
        structure, sums = self.structure, shows_sums(self.structure)
        action = structure.checked_action(np.atleast_1d(item))
        shown = np.zeros(1, np.int64) if sums else action
        outcomes = floats([outcome] if np.ndim(outcome) == 0 else outcome, "outcomes")
        if len(outcomes) != len(shown):
            raise InputError(f"Got {len(outcomes)} outcomes, but {action.tolist()} shows {len(shown)}.")
        low, high = max(structure.support[0], -LARGEST), min(structure.support[1], LARGEST)
        require((low <= outcomes) & (outcomes <= high), outcomes, "outcomes", f"lie in [{low:g}, {high:g}]")
        self._fit.learn(action, Feedback(shown, outcomes, structure.precisions(action, shown)))
        self._record(self._table.find(action), 0.0)

    def play(self, rewards: Rewards, key: int) -> None:
        structure: Any = self.structure
        size = structure.actions.size
        world: Any = SemiBanditWorld(
            rewards.sampler(key),
            rewards.means,
            0.0,
            0.0,
            structure.item_precisions,
            np.zeros(size),
            np.zeros(size),
        )
        world = structure.summed(world) if shows_sums(structure) else world
        while not self.done:
            clock.check()
            _play(self._fit, world, self._table.actions, self._queue, self.samples)
            self._tally.counts[:] += np.bincount(self._queue, minlength=len(self.actions))
            self._plan()

    def _next_item(self) -> int:
        return int(self._queue[0])

    def _record(self, item: int, value: float) -> None:
        self._tally.counts[item] += 1
        self._queue = self._queue[1:]
        if not len(self._queue):
            self._plan()

    def _leader(self) -> Ints:
        return np.sort(LinearSampleProgram(self.structure, self.means).best_action)

    def _plan(self) -> None:
        """Stop, or queue the plays of the next stage."""
        counts, t, spanning = self._tally.counts, self.samples, self._spanning
        program = LinearSampleProgram(self.structure, self.means)
        if len(counts) == 1 or (counts[spanning].all() and self._is_sure(program)):
            return self._stop(self._verdict)
        if t >= self.limit:
            return self._stop("not-certified")
        self._queue = spanning[counts[spanning] < max(1.0, math.sqrt(t) / max(len(spanning), 1))]
        if not len(self._queue):
            if t >= self._next_solve:
                self._next_solve, self._shares = _GROWTH * t, program.rough_rates()
                self._shares[spanning] += not self._shares.any()
                self._shares /= self._shares.sum()
            size = stage_size(t)
            self._wanted += (t + size - self._wanted.sum()) * self._shares
            plays = apportioned(np.maximum(self._wanted - counts, 0.0), size)
            self._queue = np.repeat(np.arange(len(plays)), plays)
        self._queue = self._queue[: self.limit - t]

    def _is_sure(self, program: LinearSampleProgram) -> bool:
        counts, level = self._tally.counts, -math.log(self._delta)
        if program.obstacle:
            return False
        if self._verdict == "heuristic":
            level += math.log(1 + math.log(counts.sum()))
        else:
            first = np.bincount(self._spanning, minlength=len(counts)).astype(np.float64)
            before, after = (
                program.whitener_of(each).diagonal() for each in (first, first + counts / _REGULARISER)
            )
            level = (1 + _REGULARISER) * (level + np.log(np.abs(before / after)).sum())
        return program.closest(counts, level) is None
