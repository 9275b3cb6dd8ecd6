"""Cascading bandits: a list is read until its first click, or a route is tried until its first failure."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, flag, integer
from ...core.errors import InputError, unknown
from ...core.jit import compiled
from ...core.names import own_names
from ...core.rewards import Rewards
from ...core.sampler import Sampler
from ...oracles.backends import is_back_end
from ...oracles.optimiser import linear_optimiser
from ...oracles.sets.base import ActionSet
from ...oracles.sets.msets import MSets
from ...oracles.triggered.linked import EXACT
from ...oracles.triggered.lists import FeasibleList, TopList, log_weights
from ..problem import Feedback
from .problem import TriggeredProblem, bernoulli
from .structure import OwnOracle, Smoothness, TriggeredStructure

ORDERS = ("decreasing", "increasing")


class CascadeStructure(TriggeredStructure):
    """Lists of ``slots`` of ``n_items`` items, or the actions of a set in any order. See `Cascade`."""

    description = "cascade"
    shows_own_items = True
    guarantee = EXACT

    def __init__(
        self,
        n_items: int,
        slots: int | None = None,
        *,
        actions: ActionSet | None = None,
        conjunctive: bool = False,
        order: str = "decreasing",
        oracle: OwnOracle | None = None,
        names: Any = None,
    ) -> None:
        super().__init__(n_items, family="bernoulli")
        conjunctive = flag(conjunctive, "conjunctive")
        if (slots is None) == (actions is None):
            raise InputError("A cascade needs exactly one of slots, the length of a list, and actions.")
        if actions is None:
            actions = MSets(self.n_items, integer(slots, "slots", least=1, most=self.n_items), exact=True)
        if not isinstance(actions, ActionSet) or actions.n_items != self.n_items:
            raise InputError(f"actions must be an ActionSet on the {self.n_items} items, not {actions!r}.")
        if order not in ORDERS:
            raise unknown("order", order, ORDERS)
        self.slots = (
            actions.size if isinstance(actions, MSets) and (actions.exact or not conjunctive) else None
        )
        """The length of a list, if any items may fill it; otherwise None."""
        if self.slots is None:
            actions.require_action()
        self.actions, self.size, self.conjunctive, self.order = (
            actions.named(names),
            actions.size,
            conjunctive,
            order,
        )
        if oracle is not None:
            if not callable(oracle):
                raise InputError(f"oracle must be a function of (means, rng), not {oracle!r}.")
            self.use_oracle(oracle)

    @property
    def is_click_list(self) -> bool:
        """Whether the cascade is disjunctive, and any items may fill its slots."""
        return self.slots is not None and not self.conjunctive

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.actions.labels

    @property
    def smoothness(self) -> Smoothness:
        return Smoothness(float(self.size), 1.0, self.size)

    def chooser(self, solver: str) -> TopList | FeasibleList:
        increasing, keys = self.order == "increasing", np.zeros(self.size)
        if self.slots is not None and not is_back_end(solver):
            return TopList(increasing, keys)
        optimiser = linear_optimiser(self.actions, minimize=False, solver=solver)
        return FeasibleList(optimiser, self.conjunctive, increasing, np.zeros(self.n_items), keys)

    def lists_spec(self) -> dict[str, Any]:
        """Return the keys of an instance file that give the feasible lists, and name their items."""
        lists = {"slots": self.size} if self.actions.is_uniform else {"actions": self.actions.spec()}
        return lists | self.actions.names_spec()

    def checked_action(self, action: ArrayLike) -> Ints:
        plain = self.actions.is_uniform
        items = self.distinct(action, "items", self.size if plain else None)
        if not plain and items not in self.actions:
            raise InputError(f"{items.tolist()} is not an action of {self.actions!r}.")
        return items


@compiled
class CascadeModel(NamedTuple):
    sampler: Sampler
    means: Floats
    conjunctive: bool

    def observe(self, t: int, action: Ints, items: Ints, outcomes: Floats) -> int:
        for place in range(len(action)):
            items[place], outcomes[place] = action[place], self.sampler.draw(t, action[place])
            if (outcomes[place] == 0) == self.conjunctive:
                return place + 1
        return len(action)

    def evaluate(self, t: int, action: Ints, out: Floats) -> int:
        # Summed by the position of the click, so that tiny means lose no digits.
        value = 1.0 if self.conjunctive else 0.0
        for item in action:
            value = value * self.means[item] if self.conjunctive else value + (1 - value) * self.means[item]
        out[0] = value
        return 0


class Cascade(TriggeredProblem):
    """An ordered list of Bernoulli items, seen up to and including the one at which it stops.

    After Kveton, Szepesvári, Wen and Ashkan, "Cascading bandits", ICML 2015, and "Combinatorial cascading
    bandits", NeurIPS 2015. Items after the stop are unseen, not zeros.

    Parameters
    ----------
    rewards : Bernoulli or array_like
    slots : int, optional
        The length of a list of any items.
    actions : ActionSet, optional
        The feasible lists, such as `Paths`, in place of ``slots``.
    conjunctive : bool
        If false, a list stops at its first 1 and earns 1 − Π(1 − μ). If true, at its first 0, and earns Π μ.
    order : {"decreasing", "increasing"}
        How the oracle sorts a list by the values that it was given. This changes the feedback alone.
    oracle : ApproximationOracle or callable, optional
        A user's own ``oracle(means, rng)``, which also sets the order.
    reference : {"auto", "optimum", "oracle"}

    Examples
    --------
    >>> Cascade([0.5, 0.4, 0.3, 0.1], slots=2).optimum
    0.7
    """

    structure: CascadeStructure
    stationary = True

    def __init__(
        self,
        rewards: Rewards | ArrayLike,
        slots: int | None = None,
        *,
        actions: ActionSet | None = None,
        conjunctive: bool = False,
        order: str = "decreasing",
        oracle: OwnOracle | None = None,
        reference: str = "auto",
    ) -> None:
        rewards = bernoulli(rewards, "a cascade")
        structure = CascadeStructure(
            len(rewards),
            slots,
            actions=actions,
            conjunctive=conjunctive,
            order=order,
            oracle=oracle,
            names=own_names(rewards.names),
        )
        super().__init__(structure, rewards.joined(structure.actions.naming), reference)

    @property
    def weights(self) -> Floats:
        """The items' weights in the linear problem that has the same order of actions."""
        weights = np.empty(len(self.means))
        log_weights(self.means, self.structure.conjunctive, weights)
        return weights

    def value(self, action: ArrayLike) -> float:
        out = np.zeros(1)
        self.observer(0).evaluate(0, self.structure.distinct(action, "items"), out)
        return float(out[0])

    def reward(self, action: ArrayLike, feedback: Feedback) -> float:
        """Return what a round earned: 1 for a click, or for a list with no failure."""
        return float((np.all if self.structure.conjunctive else np.any)(feedback.outcomes))

    def trigger_probabilities(self, action: ArrayLike) -> Floats:
        items, chances = self.structure.distinct(action, "items"), np.zeros(len(self.means))
        passes = self.means[items] if self.structure.conjunctive else 1 - self.means[items]
        chances[items] = np.append(1.0, passes).cumprod()[:-1]
        return chances

    def find_best(self, *, insist: bool) -> Ints:
        if self.structure.slots is not None:
            return np.argsort(-self.means, kind="stable")[: self.structure.slots]
        items = self.structure.actions.heaviest(self.weights)
        return items[np.argsort(-self.means[items], kind="stable")]

    def observer(self, key: int) -> CascadeModel:
        return CascadeModel(self.rewards.sampler(key), self.means, self.structure.conjunctive)

    def evaluator(self, key: int) -> tuple[CascadeModel, float]:
        return self.observer(key), self.reference_value

    def spec(self) -> dict[str, Any]:
        options = {"conjunctive": self.structure.conjunctive, "order": self.structure.order}
        return {"kind": "cascade", **options, **self.structure.lists_spec(), **self.shared_spec()}
