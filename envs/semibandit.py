"""Linear semi-bandits, and the plain bandit as their one-item case."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import TIE, Floats, Ints, require
from ..core.errors import InputError, unknown
from ..core.jit import compiled
from ..core.names import names_of, own_names
from ..core.rewards import Rewards, as_rewards
from ..core.sampler import Sampler
from ..oracles.optimiser import LinearOptimiser, linear_optimiser
from ..oracles.sets.base import ActionSet, as_action_set
from ..oracles.sets.msets import MSets
from .means.range import Range
from .problem import Feedback, Problem, Structure, World, known_noise


class SemiBanditStructure(Structure):
    """An action set whose actions earn the sum of their items' outcomes, and show each of them.

    The other arguments are those of `Structure`.
    """

    description = "semi-bandit"
    distinct_choices = shows_own_items = True

    def __init__(self, actions: ActionSet, **noise: Any) -> None:
        actions = as_action_set(actions).named(own_names(names_of(noise.get("sd"), "sd")))
        super().__init__(actions.n_items, naming=actions.naming, **noise)
        actions.require_action()
        self.actions = actions
        if actions.is_uniform and actions.size == 1:
            self.arms, self.description = True, "bandit"
        if (arms := actions.open_arms) is not None:
            self.open_arms, self.plain = arms, bandit_structure(len(arms), **noise | {"sd": self.sd[arms]})

    def optimiser(self, solver: str = "auto") -> LinearOptimiser:
        return linear_optimiser(self.actions, minimize=self.minimize, solver=solver)

    def ordered(self, action: Ints) -> Ints:
        return self.actions.ordered(action)

    def checked_action(self, action: ArrayLike) -> Ints:
        items = super().checked_action(action)
        if not (len(items) == 1 if self.arms else items in self.actions):
            raise InputError(f"{items.tolist()} is not an action of {self.actions!r}.")
        return items


def bandit_structure(n_arms: int, **noise: Any) -> SemiBanditStructure:
    """Return the structure of a plain bandit. The other arguments are those of `Structure`."""
    return SemiBanditStructure(MSets(n_arms, 1, exact=True), **noise)


@compiled
class SemiBanditWorld(NamedTuple):
    sampler: Sampler
    values: Floats
    optimum: float
    scale: float
    """The sum of the sizes of the best action's means."""
    item_precisions: Floats
    outcomes: Floats
    precisions: Floats

    def context(self, t: int) -> None:
        return None

    def step(self, t: int, action: Ints) -> Feedback:
        for k in range(len(action)):
            self.outcomes[k] = self.sampler.draw(t, action[k])
            self.precisions[k] = self.item_precisions[action[k]]
        return Feedback(action, self.outcomes[: len(action)], self.precisions[: len(action)], None)

    def gap(self, t: int, action: Ints) -> float:
        earned, scale = 0.0, self.scale
        for k in range(len(action)):
            earned += self.values[action[k]]
            scale += abs(self.values[action[k]])
        return self.optimum - earned if self.optimum - earned > TIE * scale / 2 else 0.0


def paired(actions: ActionSet, rewards: Rewards, minimize: bool) -> tuple[ActionSet, Rewards]:
    """Return the actions without any item of infinite mean, and finite rewards in the items' order."""
    names = own_names(as_rewards(rewards).names)
    rewards = rewards.joined(as_action_set(actions).naming)
    if len(rewards) != actions.n_items:
        raise InputError(f"Got {len(rewards)} means for {actions.n_items} items; pass one for each item.")
    endless, word = (-math.inf, "inf, as they are costs") if minimize else (math.inf, "-inf")
    require(rewards.means != endless, rewards.means, "means", f"be finite, or forbid an item with {word}")
    return actions.named(names).without(np.isinf(rewards.means)), rewards.finite()


class SemiBandit(Problem):
    """Each round earns the sum of the outcomes of an action's items, and shows each of them.

    Parameters
    ----------
    actions : ActionSet
    rewards : Rewards
        One distribution for each item of ``actions``. An infinite cost, or a reward of minus infinity,
        forbids its item: the problem's ``actions`` leave it out, and its ``means`` hold a finite stand-in.
    minimize : bool
        Whether outcomes are costs.
    mean_range : (float or None, float or None), optional
        An interval that holds every mean, with None for no limit. Learners are told it, and lower bounds
        hold for the learners that are. By default there is none, but on routes in a graph with cycles,
        costs that are all at least 0 have the range (0, None).
    feedback : {"items", "sum"}
        Whether a round shows each item's outcome, or only their sum. Sums need Gaussian rewards.
    """

    structure: SemiBanditStructure
    stationary = True

    def __init__(
        self,
        actions: ActionSet,
        rewards: Rewards,
        minimize: bool = False,
        *,
        mean_range: tuple[float | None, float | None] | None = None,
        feedback: str = "items",
    ) -> None:
        if feedback not in ("items", "sum"):
            raise unknown("feedback", feedback, ("items", "sum"))
        self.feedback = feedback
        actions, rewards = paired(actions, rewards, minimize)
        noise = known_noise(rewards)
        self.actions, self.rewards, self.minimize = actions, rewards, bool(minimize)
        self._stated_range = {} if mean_range is None else {"mean_range": Range.of(mean_range).spec()}
        if (
            mean_range is None
            and self.minimize
            and actions.needs_costs
            and (rewards.means[actions.maybe_usable] >= 0).all()
        ):
            mean_range = (0, None)
        self.structure = SemiBanditStructure(actions, minimize=minimize, mean_range=mean_range, **noise)
        if feedback == "sum" or not (rewards.independent or self.structure.arms or self.structure.plain):
            from .correlated import structure_of

            self.structure = structure_of(
                actions, rewards, feedback, minimize=minimize, mean_range=mean_range
            )
        if not self.mean_range.holds(rewards.means).all():  # An item in no action may have any mean.
            self.mean_range.require(
                np.where(actions.maybe_usable, rewards.means, rewards.means.clip(*self.mean_range))
            )

    @property
    def mean_range(self) -> Range:
        """The interval that learners and bounds take to hold every mean."""
        return self.structure.mean_range

    @property
    def means(self) -> Floats:
        """The true means."""
        return self.rewards.means

    @property
    def values(self) -> Floats:
        """The true means, negated if they are costs, so that more is always better."""
        return -self.means if self.minimize else self.means

    @cached_property
    def best_action(self) -> Ints:
        """An optimal action."""
        action = self.actions.argmax(self.values)
        assert action is not None  # The structure refuses an empty set.
        return action

    def world(self, key: int, horizon: int) -> World:
        best = self.values[self.best_action]
        world = SemiBanditWorld(
            self.rewards.sampler(key),
            self.values,
            math.fsum(best),
            float(np.abs(best).sum()),
            self.structure.item_precisions,
            np.zeros(self.actions.size),
            np.zeros(self.actions.size),
        )
        return self.structure.summed(world) if self.feedback == "sum" else world  # type: ignore[attr-defined]

    def spec(self) -> dict[str, Any]:
        parts = {"actions": self.actions.spec(), "rewards": self.rewards.spec()}
        shown = {"feedback": "sum"} if self.feedback == "sum" else {}
        return {"kind": "semi-bandit", "minimize": self.minimize, **shown, **self._stated, **parts}

    @property
    def _stated(self) -> dict[str, Any]:
        """The keys of an instance file for any range and any names that were given."""
        return self._stated_range | self.actions.names_spec()


class Bandit(SemiBandit):
    """The plain bandit: each round plays one arm, and shows its outcome. ``names`` lists the arms' names."""

    def __init__(
        self,
        rewards: Rewards,
        minimize: bool = False,
        *,
        mean_range: tuple[float | None, float | None] | None = None,
        names: Any = None,
    ) -> None:
        arms = MSets(len(as_rewards(rewards)), 1, exact=True).named(names)
        super().__init__(arms, rewards, minimize, mean_range=mean_range)

    def spec(self) -> dict[str, Any]:
        if not self.structure.arms:  # Forbidden arms are listed with the actions.
            return super().spec()
        return {
            "kind": "bandit",
            "minimize": self.minimize,
            **self._stated,
            "rewards": self.rewards.spec(),
        }
