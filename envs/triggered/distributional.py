"""Semi-bandits whose reward depends on whole distributions, not on the means alone."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints
from ...core.compile.link import Link, link_to
from ...core.errors import InputError
from ...core.jit import compiled
from ...core.sampler import Sampler
from ...oracles.optimiser import linear_optimiser
from ...oracles.sets.base import ActionSet, as_action_set
from ...oracles.triggered.linked import Copying
from .problem import TriggeredProblem
from .structure import Smoothness, TriggeredStructure


class DistributionStructure(TriggeredStructure):
    """An action shows all its items, and the oracle takes one distribution an item.

    A policy that keeps only means gets the linear oracle, as if the reward were the sum.
    """

    shows_own_items = True

    def __init__(self, actions: ActionSet, *, family: str = "bounded", **noise: Any) -> None:
        super().__init__(as_action_set(actions).n_items, family=family, naming=actions.naming, **noise)
        if not 0 <= self.support[0] < self.support[1] < np.inf:
            raise InputError(f"support must be bounded, and not below 0; got {self.support}.")
        actions.require_action()
        self.actions, self.size = actions, actions.size

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.actions.labels

    @property
    def smoothness(self) -> Smoothness:
        return Smoothness(None, None, self.size)

    def chooser(self, solver: str) -> Copying:
        return Copying(linear_optimiser(self.actions, minimize=self.minimize, solver=solver))

    def distribution_chooser(self, most_values: int) -> Any:
        """Return ``choose(values, cdf, rng, out)``, for distributions on at most so many values."""
        raise NotImplementedError

    def distribution_oracle(self, most_values: int) -> Link:
        """Return a link to `distribution_chooser`."""
        example = np.empty(0), np.empty((0, 0)), np.random.default_rng(0), np.empty(0, np.int64)
        return link_to(self.distribution_chooser(most_values), "choose", example)

    def ordered(self, action: Ints) -> Ints:
        return self.actions.ordered(action)

    def checked_action(self, action: ArrayLike) -> Ints:
        items = self.distinct(action, "items")
        if items not in self.actions:
            raise InputError(f"{items.tolist()} is not an action of {self.actions!r}.")
        return items


@compiled
class OwnItems(NamedTuple):
    sampler: Sampler

    def observe(self, t: int, action: Ints, items: Ints, outcomes: Floats) -> int:
        for place in range(len(action)):
            items[place], outcomes[place] = action[place], self.sampler.draw(t, action[place])
        return len(action)


class DistributionProblem(TriggeredProblem):
    """What K-MAX and expected utility share. Their values are rewards, even where outcomes are delays."""

    structure: DistributionStructure
    shows_all = True

    @property
    def sign(self) -> float:
        return 1.0

    def trigger_probabilities(self, action: ArrayLike) -> Floats:
        return np.bincount(self.structure.distinct(action, "items"), minlength=len(self.means)).astype(
            np.float64
        )

    def observer(self, key: int) -> OwnItems:
        return OwnItems(self.rewards.sampler(key))
