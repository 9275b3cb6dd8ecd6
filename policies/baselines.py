"""Policies that learn nothing: what any learner must beat."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import InputError
from ..core.jit import compiled
from ..envs.problem import Feedback, Structure
from ..oracles.optimiser import linear_optimiser
from ..oracles.sets.msets import MSets
from .base import Policy


@compiled
class RandomState(NamedTuple):
    optimiser: Any
    low: float
    width: float
    draws: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        for item in range(len(self.draws)):
            self.draws[item] = self.low + self.width * self.rng.random()
        return self.optimiser.best(self.draws, self.rng)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        pass


@compiled
class FixedState(NamedTuple):
    action: Ints

    def select(self, t: int, context: Any) -> Ints:
        return self.action

    def update(self, action: Ints, feedback: Feedback) -> None:
        pass


@dataclass(frozen=True, kw_only=True)
class Random(Policy):
    """In each round, play the action that is best for means drawn independently and uniformly.

    They are drawn from the range of the means or, if that is unbounded, from a part of it of width 1.
    So each arm of a bandit is equally likely, as is each set of m items and each perfect matching of a
    complete graph. Routes and trees are not: short routes, for one, are favoured.
    """

    name = "random"
    any_family = takes_exclusion = True

    def refusal(self, structure: Structure) -> str | None:
        fits = (
            structure.has_optimiser
            or structure.arms
            or any(hasattr(structure, each) for each in ("actions", "graph"))
        )
        return None if fits else "needs arms, an action set or an oracle"

    def marginals(self, structure: Structure) -> Floats | None:
        """Return each item's chance of being played, where all are alike."""
        actions: Any = getattr(structure, "actions", None)
        size = 1 if structure.arms else actions.size if getattr(actions, "is_uniform", False) else None
        return None if size is None else np.full(structure.n_items, size / structure.n_items)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> RandomState:
        low, high = structure.mean_range
        width = high - low if math.isfinite(high - low) else 1.0
        low = low if low > -math.inf else high - width if high < math.inf else 0.0
        if structure.has_optimiser:
            optimiser = structure.optimiser()
        else:
            actions = getattr(structure, "actions", MSets(structure.n_choices, 1, exact=True))
            optimiser = linear_optimiser(actions, minimize=structure.minimize)
        return RandomState(optimiser, low, width, np.zeros(structure.n_items), rng)


@dataclass(frozen=True, kw_only=True)
class Fixed(Policy):
    """Play one action in every round.

    Parameters
    ----------
    action : int or list of int, optional
        An arm, or the items of an action: in a policy's text, ``fixed:action=0+3+7``. By default each run
        keeps the first action of `Random`.
    """

    name = "fixed"
    any_family = True
    action: Any = None

    def __post_init__(self) -> None:
        if self.action is not None:
            given = self.action.split("+") if isinstance(self.action, str) else self.action
            try:
                items = np.array(sorted(given) if isinstance(given, set) else given, ndmin=1)
                items = items.astype(np.int64) if items.dtype.kind == "U" else items
            except ValueError:
                raise InputError(
                    f"action must be item numbers, such as 0+3+7, not {self.action!r}."
                ) from None
            object.__setattr__(self, "action", tuple(items.tolist()))

    def refusal(self, structure: Structure) -> str | None:
        return Random().refusal(structure) if self.action is None else None

    def require_fit(self, structure: Structure) -> None:
        super().require_fit(structure)
        self.marginals(structure)

    def marginals(self, structure: Structure) -> Floats | None:
        """Return each item's chance of being played, if the action is given."""
        if self.action is None:
            return None
        return np.isin(np.arange(structure.n_choices), structure.checked_action(self.action)).astype(float)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> FixedState:
        if self.action is None:
            return FixedState(Random().state(structure, horizon, rng).select(1, None).copy())
        return FixedState(structure.checked_action(self.action))
