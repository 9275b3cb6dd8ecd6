"""Contextual cascades: each item's mean is linear in features that change from round to round."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import TIE, TYPED_PRECISION, Floats, Ints, floats, integer, require, unmasked
from ...core.errors import InputError
from ...core.jit import compiled, inline
from ...core.names import Labels, labels_of, names_of, own_names
from ...core.seeding import subkey, uniform
from ...oracles.sets.base import ActionSet, as_action_set
from ...oracles.sets.listing import MOST_LISTED, action_table
from ...oracles.triggered.lists import DiscountedList, discounted_reward
from ..problem import Feedback, Problem
from .cascade import CascadeStructure
from .structure import refuse_solver
from .world import TriggeredWorld, linked_world

_MOST_FEATURES = 2000


def _features(features: ArrayLike, dimensions: tuple[int, ...]) -> Floats:
    unmasked(features, "features")
    try:
        array = np.array(features, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"features must be a table of numbers: {error}") from None
    if array.ndim not in dimensions or not array.size:
        raise InputError(f"features must have one row an item, not the shape {array.shape}.")
    longest = np.einsum("...i,...i", array, array).max() ** 0.5
    if not longest <= 1 + TYPED_PRECISION:
        raise InputError(f"Each item's features must have a norm of at most 1, but one has {longest:.6g}.")
    return array


class ContextualCascadeStructure(CascadeStructure):
    """A cascade whose context is a matrix with ``n_features`` features an item. See `ContextualCascade`."""

    description = "contextual cascade"

    def __init__(
        self,
        n_items: int,
        n_features: int,
        slots: int | None = None,
        *,
        discounts: ArrayLike | None = None,
        actions: ActionSet | None = None,
        conjunctive: bool = False,
        names: Any = None,
    ) -> None:
        super().__init__(n_items, slots, actions=actions, conjunctive=conjunctive, names=names)
        self.n_features = integer(n_features, "The number of features", least=1, most=_MOST_FEATURES)
        self.discounts = np.ones(self.size) if discounts is None else floats(discounts, "discounts")
        if len(self.discounts) != self.size:
            raise InputError(f"Got {len(self.discounts)} discounts for lists of up to {self.size} items.")
        falling = (np.diff(self.discounts, prepend=1) <= 0) & (self.discounts >= 0)
        require(falling, self.discounts, "discounts", "lie in [0, 1] and never rise")
        self._table = None
        if self.slots is None and self.discounts.min() < 1:
            self._table = action_table(self.actions)
            if self._table is None:
                raise InputError(f"With discounts, a set may have at most {MOST_LISTED:,} actions.")

    def chooser(self, solver: str) -> Any:
        # The reward is Σ_k (γ_k − γ_{k+1}) times that of the first k items, so the best go first.
        if self._table is None:
            return super().chooser(solver)
        refuse_solver(solver, "The oracle of a discounted cascade")
        scratch = np.zeros(len(self._table)), np.zeros(self.size), np.zeros(self.size)
        return DiscountedList(self._table, self.discounts, self.conjunctive, *scratch)

    def checked_context(self, context: Any) -> Floats:
        if context is None:
            raise InputError("A contextual cascade needs the items' features: call select(features).")
        features = _features(context, (2,))
        if features.shape != (self.n_items, self.n_features):
            raise InputError(
                f"features must have the shape {self.n_items, self.n_features}, not {features.shape}."
            )
        return features


@inline
def _visitor(key: int, t: int, n_contexts: int) -> int:
    return int(uniform(subkey(subkey(key, t), -1)) * n_contexts)


@compiled
class Visits(NamedTuple):
    key: int
    means: Floats
    optima: Floats
    discounts: Floats
    conjunctive: bool

    def observe(self, t: int, action: Ints, items: Ints, outcomes: Floats) -> int:
        means, key = self.means[_visitor(self.key, t, len(self.means))], subkey(self.key, t)
        for place in range(len(action)):
            items[place], outcomes[place] = (
                action[place],
                uniform(subkey(key, action[place])) < means[action[place]],
            )
            if (outcomes[place] == 0) == self.conjunctive:
                return place + 1
        return len(action)

    def evaluate(self, t: int, action: Ints, out: Floats) -> int:
        """Write the action's lead over the round's best list."""
        visitor = _visitor(self.key, t, len(self.means))
        lead = (
            discounted_reward(self.means[visitor], action, self.discounts, self.conjunctive)
            - self.optima[visitor]
        )
        out[0] = lead if -lead > TIE * self.optima[visitor] else 0.0
        return 0


@compiled
class ContextualWorld(NamedTuple):
    world: TriggeredWorld
    key: int
    features: Floats

    def context(self, t: int) -> Floats:
        return self.features[_visitor(self.key, t, len(self.features))]  # type: ignore[no-any-return]

    def step(self, t: int, action: Ints) -> Feedback:
        return self.world.step(t, action)

    def gap(self, t: int, action: Ints) -> float:
        return self.world.gap(t, action)


class ContextualCascade(Problem):
    """A cascade in which item i is 1 with chance ``parameter`` · (its features in this round).

    After Li, Wang, Zhang and Chen, "Contextual combinatorial cascading bandits", ICML 2016. A disjunctive
    list earns γ_k if its first 1 is at position k. A conjunctive one earns 1 − γ_k if its first 0 is there,
    and 1 if it has none. Regret is against each round's best list.

    Parameters
    ----------
    parameter : array_like, shape (n_features,)
    features : array_like, shape (n_contexts, n_items, n_features) or (n_items, n_features)
        Each round draws one context uniformly. These vectors and ``parameter`` have norms of at most 1.
    discounts : array_like, optional
        One γ a position, from at most 1 downwards.
    slots, actions, conjunctive
        As for `Cascade`.
    """

    structure: ContextualCascadeStructure
    reference = "best list of each round"

    def __init__(
        self,
        parameter: ArrayLike,
        features: ArrayLike,
        slots: int | None = None,
        *,
        discounts: ArrayLike | None = None,
        actions: ActionSet | None = None,
        conjunctive: bool = False,
    ) -> None:
        names = None
        if hasattr(features, "columns"):
            names = own_names(names_of(features, "features"))
            parameter = Labels.of(list(features.columns)).join(parameter, "parameter")
            if actions is not None:
                features = as_action_set(actions).naming.join(features, "features")
            else:
                features = labels_of(features, "features")[0]
        self.parameter, array = floats(parameter, "parameter"), _features(features, (2, 3))
        self.features = array.reshape(-1, *array.shape[-2:])
        _, n_items, n_features = self.features.shape
        if len(self.parameter) != n_features or np.linalg.norm(self.parameter) > 1 + TYPED_PRECISION:
            raise InputError(
                f"parameter must have {n_features} entries, like the features, and a norm of at most 1."
            )
        means = self.features @ self.parameter
        for extreme in means.min(axis=0), means.max(axis=0):
            require(
                abs(extreme - 0.5) <= 0.5 + TYPED_PRECISION,
                extreme,
                "Means",
                "lie in [0, 1] in every context",
            )
        self.means = means.clip(0, 1)
        """One row a context."""
        self.structure = ContextualCascadeStructure(
            n_items,
            n_features,
            slots,
            discounts=discounts,
            actions=actions,
            conjunctive=conjunctive,
            names=names,
        )

    def value(self, action: ArrayLike, context: int = 0) -> float:
        """Return a list's expected reward in the context with this number."""
        structure, means = self.structure, self.means[integer(context, "context", most=len(self.means) - 1)]
        return discounted_reward(
            means, structure.checked_action(action), structure.discounts, structure.conjunctive
        )

    @cached_property
    def optima(self) -> Floats:
        """The best expected reward in each context."""
        optimiser, rng = self.structure.optimiser(), np.random.default_rng(0)
        return np.array([self.value(optimiser.best(means, rng), k) for k, means in enumerate(self.means)])

    def world(self, key: int, horizon: int) -> ContextualWorld:
        visits = Visits(key, self.means, self.optima, self.structure.discounts, self.structure.conjunctive)
        return ContextualWorld(
            linked_world(self.structure, visits, visits, 0.0, 1.0, optimal=True), key, self.features
        )

    def spec(self) -> dict[str, Any]:
        structure = self.structure
        tables = {"parameter": self.parameter, "discounts": structure.discounts, "features": self.features}
        numbers = {name: array.tolist() for name, array in tables.items()}
        return {
            "kind": "contextual-cascade",
            "conjunctive": structure.conjunctive,
            **numbers,
            **structure.lists_spec(),
        }
