"""The base of triggered problems: their optimum, and what regret is measured against."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, per_item
from ...core.errors import InputError, unknown
from ...core.rewards import Bernoulli, Rewards
from ..problem import Problem, known_noise
from .structure import TriggeredStructure
from .world import TriggeredWorld, linked_world, remembering

OPTIMUM, ORACLE = "optimum", "oracle's answer on the true means"


class TriggeredProblem(Problem):
    """A problem in which an action triggers some items, shows their outcomes, and earns any function of them.

    ``reference`` is "optimum", "oracle" (its answer on the true means), or "auto": the optimum where
    a search of fixed length finds it, and otherwise the oracle.
    """

    structure: TriggeredStructure

    shows_all = False
    """Whether an action always shows every item that it can trigger."""

    def __init__(self, structure: TriggeredStructure, rewards: Rewards, reference: str) -> None:
        if reference not in ("auto", "optimum", "oracle"):
            raise unknown("reference", reference, ("auto", "optimum", "oracle"))
        if len(rewards) != structure.n_items:
            raise InputError(f"Got {len(rewards)} means for {structure.n_items} items; pass one for each.")
        self.structure, self.rewards, self._wanted = structure, rewards, reference

    @abstractmethod
    def value(self, action: ArrayLike) -> float:
        """Return the action's expected reward."""

    @abstractmethod
    def observer(self, key: int) -> Any:
        """Return ``observe(t, action, items, outcomes)``, which fills the last two and returns how many."""

    @abstractmethod
    def find_best(self, *, insist: bool) -> Ints | None:
        """Return an optimal action; or None if that is out of reach, or slow and ``insist`` is false."""

    def trigger_probabilities(self, action: ArrayLike) -> Floats | None:
        """Return each item's chance of being seen, if that is known."""
        return None

    def all_actions(self) -> Iterable[ArrayLike] | None:
        """Return every action, or None if there are too many."""
        return None

    def evaluator(self, key: int) -> tuple[Any, float]:
        """Return ``evaluate(t, action, out)``, which writes the action's value, and the reference's value."""
        return remembering(self.value), self.reference_value

    @property
    def means(self) -> Floats:
        """The true means."""
        return self.rewards.means

    @property
    def has_exact_gaps(self) -> bool:
        """Whether each round's regret is computed, and not estimated from fresh samples."""
        return True

    @property
    def labels(self) -> Sequence[Hashable]:
        """The user's own name for each entry that an action can have."""
        return self.structure.labels

    @cached_property
    def best_action(self) -> Ints | None:
        """An optimal action, or None if none could be found."""
        return self.find_best(insist=self._wanted == "optimum")

    @cached_property
    def optimum(self) -> float | None:
        """The best expected reward, or None if it could not be computed."""
        return None if self.best_action is None else self.value(self.best_action)

    @cached_property
    def oracle_action(self) -> Ints:
        """The oracle's answer on the true means."""
        return self.structure.best(self.means)

    @property
    def reference(self) -> str:  # type: ignore[override]
        """What regret is measured against."""
        if self._wanted == "optimum" and self.optimum is None:
            raise InputError(
                f"The optimum of this {self.structure.description} is out of reach. Use reference='oracle'."
            )
        return ORACLE if self._wanted == "oracle" or self.optimum is None else OPTIMUM

    @cached_property
    def reference_value(self) -> float:
        """The expected reward that regret is measured against."""
        return self._level("optimum" if self.reference == OPTIMUM else "oracle")

    @property
    def reward_range(self) -> tuple[float, float] | None:
        """An interval that holds the expected reward of every action, if one is known."""
        return None

    @property
    def worst_cost(self) -> float | None:
        """The greatest expected cost of an action, where outcomes are costs and it is known."""
        return None

    @property
    def approximation_offset(self) -> float | None:  # type: ignore[override]
        """What to add to a round's regret to get its approximation regret, or None if that is unknown."""
        guarantee = self.structure.guarantee
        if guarantee is None or self.optimum is None:
            return None
        if self.sign < 0 and guarantee.beta < 1 and self.worst_cost is None:
            return None
        return self.offset("guarantee")

    @property
    def sign(self) -> float:
        """1 if `value` is a reward, and −1 if it is a cost."""
        return self.structure.sign

    def offset(self, against: str) -> float:
        """Return what to add to each round's regret to measure it against "optimum", "oracle" or "guarantee".

        The guarantee is αβ·opt for rewards, and αβ·opt + (1 − β) c_max for costs.
        """
        return self.sign * (self._level(against) - self.reference_value)

    def world(self, key: int, horizon: int) -> TriggeredWorld:
        parts, optimal = (self.observer(key), *self.evaluator(key)), self.reference == OPTIMUM
        return linked_world(self.structure, *parts, self.sign, optimal=optimal, steady=self.has_exact_gaps)

    def shared_spec(self) -> dict[str, Any]:
        """Return the keys that the instance files of all these problems have."""
        if self.structure.own_oracle is not None:
            raise InputError("This problem's oracle is defined in Python, so no instance file can hold it.")
        return {"reference": self._wanted, "rewards": self.rewards.spec()}

    def __getstate__(self) -> dict[str, Any]:
        # Settled before the problem goes to workers, so that they neither repeat the search nor disagree.
        return {"reference_value": self.reference_value} | vars(self)

    def _level(self, name: str) -> float:
        if name == "oracle":
            return self.value(self.oracle_action)
        if name not in ("optimum", "guarantee"):
            raise unknown("reference", name, ("optimum", "oracle", "guarantee"))
        if self.optimum is None:
            raise InputError(f"The optimum of this {self.structure.description} was not found.")
        if name == "optimum":
            return self.optimum
        if self.structure.guarantee is None:
            raise InputError("The oracle states no guarantee. Wrap it in ApproximationOracle.")
        alpha, beta = self.structure.guarantee
        if self.sign > 0 or beta == 1:
            return alpha * beta * self.optimum
        if self.worst_cost is None:
            raise InputError("The guarantee of an oracle that may fail needs worst_cost.")
        return alpha * beta * self.optimum + (1 - beta) * self.worst_cost


def bernoulli(rewards: Rewards | ArrayLike, problem: str, size: int | None = None) -> Rewards:
    """Return Bernoulli rewards from themselves, from their means, or from one mean for ``size`` items."""
    if not isinstance(rewards, Rewards):
        rewards = Bernoulli(per_item(rewards, "means", size) if size and np.isscalar(rewards) else rewards)
    if rewards.family != "bernoulli":
        raise InputError(f"The outcomes of {problem} are 0 or 1, so they cannot be {rewards.family}.")
    known_noise(rewards)
    return rewards
