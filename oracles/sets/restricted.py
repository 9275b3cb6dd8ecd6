"""The actions of a set that hold none of some forbidden items."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Bools, Floats, Ints, Signs
from ...core.compile.link import link_method
from ...core.jit import compiled
from ...core.names import Labels
from ..backends.linear import LinearModel
from .base import ActionSet
from .matroids.greedy import CLEAR, Independent
from .matroids.laminar import Partition
from .matroids.matroid import Matroid
from .operations import FLIPS_EXAMPLE, IN, NO_ACTION, OUT, Flips, Oracle


@compiled
class Exclusion(NamedTuple):
    """Another set's oracle, with the forbidden items always forced out."""

    oracle: Oracle
    forbidden: Ints
    weights: Floats
    fixed: Signs

    def load(self, weights: Floats, fixed: Signs) -> bool:
        """Copy a question with the forbidden items out, and return false if it forces one in."""
        for item in range(len(fixed)):
            self.weights[item], self.fixed[item] = weights[item], fixed[item]
        for item in self.forbidden:
            if fixed[item] == IN:
                return False
            self.weights[item], self.fixed[item] = 0.0, OUT
        return True

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle.argmax`."""
        return self.oracle.argmax(self.weights, self.fixed, out) if self.load(weights, fixed) else NO_ACTION


@compiled
class ExclusionFlips(NamedTuple):
    """Another set's sensitivity, with the forbidden items always forced out."""

    question: Exclusion
    flips: Flips

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """See `Flips.flip_costs`."""
        self.question.load(weights, fixed)
        exact = self.flips.flip_costs(self.question.weights, self.question.fixed, best, out)
        for item in self.question.forbidden:
            out[item] = np.inf
        return exact


@compiled
class Deletion(NamedTuple):
    """An independent set of a matroid in which the forbidden items are loops."""

    independent: Independent
    allowed: Bools

    def step(self, operation: int, item: int) -> int:
        """See `Independent`."""
        return (
            self.independent.step_link.call((operation, item))
            if operation == CLEAR or self.allowed[item]
            else 0
        )

    def circuit(self, item: int, out: Ints) -> int:
        """See `Independent.circuit`."""
        return self.independent.circuit(item, out) if self.allowed[item] else 0


class Restricted(ActionSet):
    """The actions of ``whole`` that hold no ``forbidden`` item. Items keep their numbers."""

    def __init__(self, whole: ActionSet, forbidden: Ints) -> None:
        self.whole, self.forbidden = whole, forbidden
        # The bases of a matroid that avoid some items are again the bases of a matroid.
        self.n_items, self.is_matroid = whole.n_items, whole.is_matroid
        self.has_many_exchanges = whole.has_many_exchanges

    @property
    def size(self) -> int:
        return self.whole.size

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.whole.labels

    @cached_property
    def naming(self) -> Labels:
        return self.whole.naming

    @property
    def needs_costs(self) -> bool:
        return self.whole.needs_costs

    @property
    def open_arms(self) -> Ints | None:
        plain = self.whole.is_uniform and self.whole.size == 1
        return np.flatnonzero(self.usable) if plain else None

    @cached_property
    def usable(self) -> Bools:
        if not self.is_matroid:
            return super().usable
        return self.whole.usable & ~np.isin(np.arange(self.n_items), self.forbidden)

    @cached_property
    def flips(self) -> Flips | None:
        if self.whole.flips is None:
            return None
        return Flips(
            link_method(ExclusionFlips(self.kernel(), self.whole.flips), "flip_costs", FLIPS_EXAMPLE)
        )

    def ordered(self, items: Ints) -> Ints:
        return self.whole.ordered(items)

    def describe(self, items: ArrayLike) -> str:
        return self.whole.describe(items)

    def flow_network(self, action: Ints) -> tuple[Ints, Ints, Ints, Bools] | None:
        if (network := self.whole.flow_network(action)) is None:
            return None
        tails, heads, items, full = network
        kept = ~np.isin(items, self.forbidden)
        return tails[kept], heads[kept], items[kept], full[kept]

    def kernel(self) -> Any:
        scratch = np.zeros(self.n_items), np.zeros(self.n_items, np.int8)
        return Exclusion(self.whole.oracle, self.forbidden.copy(), *scratch)

    def named(self, names: Sequence[Hashable] | None) -> ActionSet:
        return type(self)(self.whole.named(names), self.forbidden)

    def restricted(self, forbidden: Ints) -> ActionSet:
        return type(self)(self.whole, np.union1d(self.forbidden, forbidden))

    def spec(self) -> dict[str, Any]:
        return self.whole.spec() | {"forbidden": self.forbidden.tolist()}

    def __repr__(self) -> str:
        return f"{repr(self.whole).removesuffix('>')}, {len(self.forbidden)} forbidden>"


class RestrictedModel(Restricted):
    """A restricted set that has an integer model."""

    def model(self) -> LinearModel | None:
        if (model := self.whole.model()) is None:
            return None
        upper = np.array(model.upper, np.float64)
        upper[self.forbidden] = 0
        return replace(model, upper=upper)


class RestrictedMatroid(Restricted, Matroid):
    """Restricted bases of a matroid, for the methods that test independence."""

    def _new_state(self) -> Deletion:
        whole, items = self.whole, np.arange(self.n_items)
        matroid = whole if isinstance(whole, Matroid) else Partition(self.n_items, [items], [self.size])
        return Deletion(matroid.independent, ~np.isin(items, self.forbidden))


class RestrictedMatroidModel(RestrictedModel, RestrictedMatroid):
    """Restricted bases of a matroid that has an integer model."""


def restrict(whole: ActionSet, forbidden: Ints) -> Restricted:
    """Return the restricted set, able to do what the whole one can."""
    modelled = type(whole).model is not ActionSet.model
    if isinstance(whole, Matroid) or whole.is_uniform:
        return (RestrictedMatroidModel if modelled else RestrictedMatroid)(whole, forbidden)
    return (RestrictedModel if modelled else Restricted)(whole, forbidden)
