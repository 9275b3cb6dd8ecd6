"""The round loop. It runs compiled when the learner and the world both are, and otherwise as Python."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.clock import cpu_time
from ..core.errors import InputError
from ..core.jit import borrow, inline, is_compiled, jit, specialised
from ..core.seeding import noise_key, policy_rng, subkey
from ..envs.problem import Problem, World
from ..policies.base import Policy, State
from ..policies.checked import for_compiled_loop
from ..policies.layers.delay import PROMPT, Timing, delayed, takes_notes

N_CHECKPOINTS = 200

# The loop returns to Python about this often, for progress bars and Ctrl-C.
_CHUNK_SECONDS = 0.05


class Tally(NamedTuple):
    checkpoints: Ints
    increments: Floats
    """The regret of the rounds since the previous checkpoint."""
    plays: Ints


@inline
def _play(state: State, world: World, tally: Tally, first: int, last: int, checkpoint: int) -> None:
    # Each sum runs over the same rounds in the same order however the run is cut into chunks.
    regret = tally.increments[checkpoint]
    for t in range(first, last + 1):
        if t > tally.checkpoints[checkpoint]:
            tally.increments[checkpoint] = regret
            regret = 0.0
            checkpoint += 1
        action = state.select(t, world.context(t))
        feedback = world.step(t, action)
        regret += world.gap(t, action)
        for k in range(len(action)):
            tally.plays[action[k]] += 1
        state.update(action, feedback)
    tally.increments[checkpoint] = regret


@jit
def _play_compiled(state: State, world: World, tally: Tally, first: int, last: int, checkpoint: int) -> None:
    _play(borrow(state), borrow(world), borrow(tally), first, last, checkpoint)


def _loop_for(state: State, world: World, tally: Tally) -> Any:
    """Return the loop for all runs of one policy on one problem, whose states must agree in their types."""
    if not (is_compiled(state) and is_compiled(world)):
        return _play.py_func  # type: ignore[attr-defined]
    return specialised(_play_compiled, state, world, tally, 1, 0, 0)


def _started(
    problem: Problem, policy: Policy, horizon: int, seed: int, run: int, timing: Timing
) -> tuple[State, World]:
    """Return the state of one run, inside the layers that it needs, and its world."""
    structure, key = problem.structure, noise_key(seed, run)
    state = policy.checked_state(structure, horizon, policy_rng(seed, run))
    world = (problem.blind_world if policy.blind and is_compiled(state) else problem.world)(key, horizon)
    if structure.sleeping:
        from ..policies.layers.sleeping import awake

        state = awake(state, policy, structure)
    elif not takes_notes(state):
        state = for_compiled_loop(state, world)
    if timing != PROMPT:
        # Rounds count from 1, so no noise comes from this key.
        state = delayed(state, structure, timing, horizon, subkey(key, -2))
    return state, world


def default_checkpoints(horizon: int) -> Ints:
    """Return every round of a short horizon; else evenly spaced ones, and geometrically spaced early ones."""
    if horizon <= 2 * N_CHECKPOINTS:
        return np.arange(1, horizon + 1)
    even = [horizon * k // N_CHECKPOINTS for k in range(1, N_CHECKPOINTS + 1)]
    early = np.geomspace(1, horizon / 20, N_CHECKPOINTS // 4).astype(np.int64)
    return np.unique(np.concatenate([early, even]))


@dataclass(frozen=True, eq=False)
class Runs:
    """Some runs of one policy, one row a run."""

    regret: Floats
    plays: Ints
    seconds: Floats

    @classmethod
    def empty(cls, n_runs: int, n_checkpoints: int, n_choices: int) -> "Runs":
        """Return room for some runs."""
        try:
            plays = np.zeros((n_runs, n_choices), np.int64)
            return cls(np.zeros((n_runs, n_checkpoints)), plays, np.zeros(n_runs))
        except MemoryError:
            raise InputError(f"The results of {n_runs:,} runs do not fit in memory. Ask for fewer.") from None

    def fill(self, numbers: Ints, batch: "Runs") -> Ints:
        """Copy in those runs of a batch that there is room for, and return their numbers."""
        wanted = numbers < len(self.seconds)
        for name, column in vars(self).items():
            column[numbers[wanted]] = getattr(batch, name)[wanted]
        return numbers[wanted]


def play_runs(
    problem: Problem,
    policy: Policy,
    checkpoints: Ints,
    seed: int,
    runs: range,
    advance: Callable[[int], object] = lambda rounds: None,
    *,
    horizon: int | None = None,
    timing: Timing = PROMPT,
) -> Runs:
    """Play the given runs up to the last checkpoint, and report rounds to ``advance`` as they pass.

    With a later ``horizon``, play only the start of runs of that length.
    """
    last, given = int(checkpoints[-1]), problem
    horizon = horizon or last
    result = Runs.empty(len(runs), len(checkpoints), problem.structure.n_choices)
    chunk = 16
    for row, run in enumerate(runs):
        problem = given.of_run(run) if hasattr(given, "of_run") else given
        state, world = _started(problem, policy, horizon, seed, run, timing)
        tally = Tally(checkpoints, result.regret[row], result.plays[row])
        if problem.structure.n_choices != len(tally.plays):  # A drawn instance with other items.
            result.plays[row], tally = (
                -1,
                tally._replace(plays=np.zeros(problem.structure.n_choices, np.int64)),
            )
        if row == 0 or problem is not given:
            loop = _loop_for(state, world, tally)
        done = 0
        while done < last:
            rounds = min(chunk, last - done)
            start = cpu_time()
            loop(state, world, tally, done + 1, done + rounds, int(checkpoints.searchsorted(done + 1)))
            elapsed = cpu_time() - start
            result.seconds[row] += elapsed
            done += rounds
            advance(rounds)
            if rounds == chunk or elapsed > _CHUNK_SECONDS:
                chunk = max(1, min(8 * rounds, int(rounds * _CHUNK_SECONDS / max(elapsed, 1e-9))))
    result.regret.cumsum(axis=1, out=result.regret)
    return result


def each_round(
    problem: Problem, policy: Policy, horizon: int, seed: int, run: int
) -> Iterator[tuple[Ints, float]]:
    """Play one of the runs of `play_runs`, and yield each round's sorted action and its time."""
    state, world = _started(problem, policy, horizon, seed, run, PROMPT)
    choices = np.arange(problem.structure.n_choices)
    tally = Tally(np.array([horizon]), np.zeros(1), np.zeros_like(choices))
    loop = _loop_for(state, world, tally)
    for t in range(1, horizon + 1):
        tally.plays.fill(0)
        start = cpu_time()
        loop(state, world, tally, t, t, 0)
        seconds = cpu_time() - start
        yield choices.repeat(tally.plays), seconds
