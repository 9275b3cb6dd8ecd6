"""A problem as a Gymnasium environment."""

import copy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ..core.arrays import Ints, integer
from ..core.errors import InputError
from ..core.seeding import noise_key
from ..envs.drifting import Piecewise
from ..envs.problem import Problem, World
from ..envs.semibandit import SemiBandit
from ..envs.sleeping import Sleeping
from ..oracles.sets.listing import random_weights
from ..policies.base import fitting
from .storage.store import describe_problem


class Actions(spaces.Space[Ints]):
    """The feasible actions of a problem, as arrays of numbers. Samples are feasible, but not uniform."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.problem, self.structure = problem, problem.structure
        self.context: Any = None

    def __eq__(self, other: object) -> bool:
        """Gymnasium's vector environments need the spaces of all copies to be equal."""
        return isinstance(other, Actions) and (
            self.problem is other.problem or describe_problem(self.problem) == describe_problem(other.problem)
        )

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def contains(self, x: Any) -> bool:
        try:
            self.structure.checked_action(x)
        except InputError:
            return False
        return True

    def sample(self, mask: Any = None, probability: Any = None) -> Ints:
        structure, rng = self.structure, self.np_random
        if structure.sleeping and self.context is not None and not self.context.all():
            actions = structure.actions  # type: ignore[attr-defined]
            return np.array(actions.argmax(random_weights(actions, rng), exclude=self.context))
        if structure.has_optimiser:
            return np.array(structure.optimiser().best(rng.random(structure.n_items), rng))
        policy = next(iter(fitting(structure).values()))
        return np.array(policy.state(structure, 1000, rng).select(1, self.context))


class BanditEnvironment(gymnasium.Env[dict[str, Any], Any]):
    """See `to_gymnasium`."""

    def __init__(self, problem: Problem, horizon: int) -> None:
        self.problem, self.horizon = problem, integer(horizon, "horizon", least=1)
        structure = problem.structure
        self.action_space = spaces.Discrete(structure.n_items) if structure.arms else Actions(problem)
        low, high = min(structure.support[0], 0.0), max(structure.support[1], 0.0)
        outcomes = spaces.Box(low, high, (structure.n_items,), np.float64)
        self.observation_space = spaces.Dict(seen=spaces.MultiBinary(structure.n_items), outcomes=outcomes)
        # Without a seed, Gymnasium asks for fresh entropy, so that copies of an environment differ.
        self._seed, self._run, self._t = int(self.np_random.integers(2**63)), -1, self.horizon
        self._played: list[Ints] | None = None
        self._down: Any = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        self._seed, self._run = (self._seed, self._run + 1) if seed is None else (seed, 0)
        self._world, self._t, self._played = self._new_world(), 0, []
        return self._observation(np.zeros(0, np.int64), np.zeros(0)), self._next_context()

    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        if self._played is None or self._t == self.horizon:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset().")
        structure = self.problem.structure
        skipped = self._down is not None and self._down.all()  # No action is up.
        items = np.zeros(0, np.int64) if skipped else structure.checked_action(np.atleast_1d(action))
        if self._down is not None and self._down[items].any():
            raise InputError(f"The action {items.tolist()} holds an item that is down.")
        self._t += 1
        self._played.append(items)
        feedback = self._world.step(self._t, items)
        regret = float(self._world.gap(self._t, items))
        observation, reward = self._observation(feedback.items, feedback.outcomes), -regret
        if structure.arms or isinstance(self.problem, SemiBandit | Piecewise | Sleeping):
            earned = observation["outcomes"][items] if structure.arms else feedback.outcomes
            reward = float(earned.sum()) * structure.sign
        return observation, reward, False, self._t == self.horizon, {"regret": regret, **self._next_context()}

    def __getstate__(self) -> dict[str, Any]:
        # A world may call back into Python, so a copy makes its own, and plays the episode so far again.
        return {name: value for name, value in vars(self).items() if name != "_world"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._played is not None:
            self._world, self._played = self._new_world(), list(self._played)
            for t, items in enumerate(self._played, 1):
                self._world.context(t)
                self._world.step(t, items)
                self._world.gap(t, items)
            self._next_context()

    def _new_world(self) -> World:
        return self.problem.world(noise_key(self._seed, self._run), self.horizon)

    def _observation(self, items: Ints, outcomes: Any) -> dict[str, Any]:
        n_items = self.problem.structure.n_items
        seen, values = np.zeros(n_items, np.int8), np.zeros(n_items)
        seen[items], values[items] = 1, outcomes
        return {"seen": seen, "outcomes": values}

    def _next_context(self) -> dict[str, Any]:
        context = self._world.context(self._t + 1) if self._t < self.horizon else None
        if isinstance(self.action_space, Actions):
            self.action_space.context = context
        self._down = context if self.problem.structure.sleeping else None
        if self._down is not None:
            return {"context": self._down.copy(), "action_mask": (~self._down).astype(np.int8)}
        # The world reuses its arrays.
        return {} if context is None else {"context": copy.deepcopy(context)}
