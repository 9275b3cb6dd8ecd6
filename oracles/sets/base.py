"""The base class of action sets."""

import operator
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Bools, Floats, Ints, Signs, floats, item_list, require
from ...core.clock import check
from ...core.compile.link import Link, link_function, link_method
from ...core.errors import InputError
from ...core.frozen import Frozen, edited, is_built_in
from ...core.names import Labels, one_each, written
from ..backends.linear import LinearModel
from .checked import checked_kernel
from .operations import (
    ARGMAX_EXAMPLE,
    FLIPS_EXAMPLE,
    IN,
    NO_ACTION,
    OUT,
    Flips,
    Frontier,
    Oracle,
    other_parts,
)
from .threshold import ThresholdOracle

MOST_ITEMS = 20_000_000

_NOTHING = ()


class ActionSet(Frozen):
    """A family of subsets of ``n_items`` items, numbered from 0.

    A user's own set subclasses this, sets ``n_items``, and defines `best`: every policy, oracle and
    bound then works on it. Defining `model` as well lets solvers take it.

    A compiled set defines `kernel` in place of `best`.
    """

    n_items: int

    is_matroid: bool = False
    """Whether any two actions are joined by single swaps, as the bases of a matroid are."""

    item_names: Sequence[Hashable] | None = None
    """What the user's numbers called the items, in a set that has no names of its own."""

    has_many_exchanges: bool = False
    """Whether actions differ by very many unions of cycles of the `flow_network`, as matchings do."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "best" in vars(cls) and "kernel" not in vars(cls) and cls.kernel is not ActionSet.kernel:
            raise InputError(
                f"{cls.__name__}.best would never be called, as its base class has a compiled oracle. "
                "Subclass ActionSet itself, and call the other set's argmax from best."
            )

    @property
    def size(self) -> int:
        """The largest number of items in an action, or an upper bound on it."""
        return self._largest_action

    @property
    def labels(self) -> Sequence[Hashable]:
        """The user's own name for each item, such as the ends of an edge."""
        return self.item_names or range(self.n_items)

    @cached_property
    def naming(self) -> Labels:
        """All the names by which numbers, such as a pandas Series, are joined to the items."""
        return Labels.of(self.labels)

    def vector(self, values: Any, what: str, *, infinite: bool = False) -> Floats:
        """Return a user's numbers as one float an item, joined by name if they have names."""
        if not isinstance(values, np.ndarray | list):
            values = self.naming.join(values, what)
        return floats(values, what, size=self.n_items, infinite=infinite)

    def items(self, given: Any, what: str) -> Ints:
        """Return a user's list or mask of items as their numbers. A mask with names is joined by name."""
        if getattr(given, "dtype", None) in (bool, "boolean") or isinstance(given, dict):
            given = self.naming.join(given, what)
        return item_list(given, what, self.n_items)

    def named(self, names: Sequence[Hashable] | None) -> "ActionSet":
        """Return the set with these names for its items, unless it has its own."""
        if names is None or self.naming.schemes:
            return self
        with edited(self) as result:
            result.item_names = one_each(names, self.n_items)
        return result

    def names_spec(self) -> dict[str, Any]:
        """Return the key of an instance file for any names that the items were given."""
        names = getattr(self, "whole", self).item_names
        return {"names": list(map(written, names))} if names else {}

    def without(self, items: ArrayLike) -> "ActionSet":
        """Return the set of the actions that hold none of these items. All items keep their numbers."""
        forbidden = np.unique(self.items(items, "forbidden"))
        if not len(forbidden):
            return self
        result = self.restricted(forbidden)
        if result.argmax(np.zeros(self.n_items)) is None:
            raise InputError(f"There is no feasible action: each one of {self!r} holds a forbidden item.")
        return result

    def restricted(self, forbidden: Ints) -> "ActionSet":
        """Like `without`, on a checked array. A set may know a way that keeps its shortcuts."""
        from .restricted import restrict

        return restrict(self, forbidden)

    @property
    def is_uniform(self) -> bool:
        """Whether the actions are known to be all the sets of exactly `size` items."""
        return False

    @property
    def open_arms(self) -> Ints | None:
        """If each action is one item, as in a plain bandit, and some items are forbidden: the others."""
        return None

    @property
    def needs_costs(self) -> bool:
        """Whether the oracle is quick only for weights that are all at most 0, as on routes with cycles."""
        return False

    def best(self, weights: Floats, fixed: Signs) -> Iterable[int] | None:
        """Return the items of an action of greatest weight, or None if no action respects ``fixed``.

        Weights have either sign. ``fixed[i]`` is 1 if item i must be in, -1 if it must be out, else 0.
        """
        raise InputError(f"{type(self).__name__} must define best(weights, fixed), its linear oracle.")

    def kernel(self) -> Any:
        """Return a ``@compiled`` NamedTuple with the method of `Oracle`, and perhaps of `Flips`."""
        return None

    def model(self) -> LinearModel | None:
        """Return an integer model whose first ``n_items`` columns range exactly over the actions."""
        return None

    def constraints(self, x: Any) -> list[Any]:
        """Return CVXPY constraints that hold exactly when the boolean variable ``x`` is an action."""
        import cvxpy as cp

        from .modelled import integer_model

        model, d = integer_model(self), self.n_items
        lower, upper, whole = model.lower[d:], model.upper[d:], np.flatnonzero(model.integer[d:])
        sums = model.matrix[:, :d] @ x
        if len(lower):
            auxiliary = cp.Variable(
                len(lower), integer=(whole,) if len(whole) else False, bounds=[lower, upper]
            )
            sums += model.matrix[:, d:] @ auxiliary
        equal = model.row_lower == model.row_upper
        rows = [
            (sums, equal, operator.eq, model.row_upper),
            (sums, ~equal & np.isfinite(model.row_lower), operator.ge, model.row_lower),
            (sums, ~equal & np.isfinite(model.row_upper), operator.le, model.row_upper),
            (x, model.lower[:d] > 0, operator.ge, model.lower[:d]),
            (x, model.upper[:d] < 1, operator.le, model.upper[:d]),
        ]
        return [relation(left[kept], right[kept]) for left, kept, relation, right in rows if kept.any()]

    def ordered(self, items: Ints) -> Ints:
        """Return an action's items in the order in which they are used, if the set has one, as routes do."""
        return items

    def describe(self, items: ArrayLike) -> str:
        """Return an action in the user's own words, for print."""
        labels = self.labels
        names = (labels[item] for item in item_list(items, "The action", self.n_items))
        text = ", ".join("–".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in names)
        return text or "no item"

    def spec(self) -> dict[str, Any]:
        """Return the ``actions`` table of an instance file for this set."""
        raise InputError(f"{type(self).__name__} is defined in Python, so no instance file can hold it.")

    @cached_property
    def oracle(self) -> Oracle:
        """The linear oracle, for compiled code."""
        if self._kernel is None:
            return Oracle(link_function(self._best_into, ARGMAX_EXAMPLE), self.n_items, self.size)
        return Oracle(link_method(self._kernel, "argmax", ARGMAX_EXAMPLE), self.n_items, self.size)

    @cached_property
    def flips(self) -> Flips | None:
        """The oracle's sensitivity, if the set has a shortcut to it."""
        if not hasattr(self._kernel, "flip_costs"):
            return None
        return Flips(link_method(self._kernel, "flip_costs", FLIPS_EXAMPLE))

    @cached_property
    def frontier(self) -> Frontier | None:
        """The exact budgeted oracle, if the set has a dynamic program or a label search."""
        return None

    def index_search(self, work: Any, kind: Any, general: Link, *, nonpositive: bool) -> Any:
        """Return the set's own search for the action of greatest index, if it has one.

        That is a ``@compiled`` state whose ``decide(means, spreads, level)`` leaves the best action for
        the index ``kind.on(means, spreads, level)`` in ``work``, or passes the call on to ``general``.
        ``nonpositive`` promises that no item adds more than 0 to an index.
        """
        return None

    def quotas(self) -> Link | None:
        """If the set is a matroid, link to a way of taking a given number of items from each class.

        In ``fill(order, starts, quotas, action)``, class j is ``order[starts[j]:starts[j + 1]]``, and
        ``action`` holds the forced items and then the first ``quotas[j]`` of each class. The call swaps
        items within their classes until that is an action and returns 1, or returns 0 if it cannot.
        """
        return None

    def flow_network(self, action: Ints) -> tuple[Ints, Ints, Ints, Bools] | None:
        """Return a network whose 0/1 flows are the actions, if there is one. Bounds then need no pricing.

        That is each arc's tail and head, its item or -1, and whether ``action`` fills it.
        """
        return None

    @property
    def road_arcs(self) -> Any:
        """The `RoadArcs`, if the actions are routes in a graph with cycles. Bounds then work with flows."""
        return None

    @cached_property
    def threshold_oracle(self) -> ThresholdOracle:
        """The oracle that a bound's separation calls."""
        return ThresholdOracle(self.oracle)

    def pricing_oracles(self, values: Floats, best: Ints) -> Any:
        """Return quicker oracles for a bound's pricing, if the set's own can be slow at high prices."""
        return None

    @cached_property
    def prepared(self) -> dict[Hashable, Any]:
        """Searches and models that were built for this set, kept for the next call."""
        return {}

    def argmax(
        self, weights: ArrayLike, *, include: ArrayLike = _NOTHING, exclude: ArrayLike = _NOTHING
    ) -> Ints | None:
        """Return the items of a heaviest action that holds ``include`` and avoids ``exclude``, or None.

        They are sorted, unless the set has an order of its own: a route is in travel order.
        A weight of minus infinity excludes its item.
        """
        fixed = np.zeros(self.n_items, np.int8)
        try:
            values = self.vector(weights, "weights")
        except InputError:  # Looking for infinities in every call would take longer than most oracles do.
            values = self.vector(weights, "weights", infinite=True)
            require(values < np.inf, values, "weights", "be finite, or minus infinity to exclude an item")
            fixed[np.isinf(values)], values[np.isinf(values)] = OUT, 0.0
        # So would checking two empty lists.
        if include is not _NOTHING or exclude is not _NOTHING:
            fixed[self.items(exclude, "exclude")] = OUT
            if fixed[forced_in := self.items(include, "include")].any():
                return None
            fixed[forced_in] = IN
        action = self.constrained(values, fixed)
        return None if action is None else self.ordered(action)

    def heaviest(self, weights: ArrayLike) -> Ints:
        """Like `argmax` with nothing forced, but an empty set is an `InputError`."""
        action = self.argmax(weights)
        if action is None:
            raise InputError(f"{self!r} has no feasible action.")
        return action

    def constrained(self, weights: Floats, fixed: Signs) -> Ints | None:
        """Like `argmax`, on checked arrays. The items are always sorted."""
        out = np.empty(self.size, np.int64)
        length = self.oracle.argmax(weights, fixed, out)
        return None if length == NO_ACTION else np.sort(out[:length])

    def __contains__(self, action: ArrayLike) -> bool:
        try:
            items = self.items(action, "action")
        except InputError:
            return False
        fixed = np.full(self.n_items, OUT, np.int8)
        fixed[items] = IN
        distinct = np.count_nonzero(fixed == IN) == len(items)
        return distinct and self.constrained(np.zeros(self.n_items), fixed) is not None

    def __iter__(self) -> Iterator[Ints]:
        """Yield each action once, at the cost of at most ``n_items`` oracle calls apiece."""
        zeros = np.zeros(self.n_items)
        waiting = [np.zeros(self.n_items, np.int8)]
        while waiting:
            check()
            fixed = waiting.pop()
            action = self.constrained(zeros, fixed)
            if action is None:
                continue
            yield self.ordered(action)
            waiting += other_parts(fixed, action, np.arange(self.n_items))

    def listed(self, most: int) -> list[Ints] | None:
        """Return all actions, or None if there are more than ``most``."""
        found = list(islice(self, most + 1))
        return found if len(found) <= most else None

    @cached_property
    def usable(self) -> Bools:
        """Which items lie in some action."""
        result = np.zeros(self.n_items, np.bool_)
        for item in range(self.n_items):
            if not result[item]:
                weights = np.zeros(self.n_items) if self.needs_costs else 1.0 - result
                action = self.argmax(weights, include=[item])
                if action is not None:
                    result[action] = True
        return result

    @property
    def maybe_usable(self) -> Bools:
        """The usable items, and perhaps others if it would be hard to tell those apart."""
        return self.usable

    def require_action(self) -> None:
        """Raise an `InputError` if the set is empty."""
        self.heaviest(np.zeros(self.n_items))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {self.n_items} items>"

    def __getstate__(self) -> dict[str, Any]:
        # Cached values may hold addresses, which mean nothing in another process.
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}

    @cached_property
    def _kernel(self) -> Any:
        kernel = self.kernel()
        return kernel if kernel is None or is_built_in(type(kernel)) else checked_kernel(kernel, self.n_items)

    @cached_property
    def _largest_action(self) -> int:
        if self._kernel is not None:
            return int(getattr(self._kernel, "largest_action", self.n_items))
        return len(list(self._checked_best(np.ones(self.n_items), np.zeros(self.n_items, np.int8)) or ()))

    def _checked_best(self, weights: Floats, fixed: Signs) -> list[int] | None:
        answer = self.best(weights.copy(), fixed.copy())
        if answer is None:
            return None
        name = f"The answer of {type(self).__name__}.best"
        items = item_list(list(answer), name, self.n_items)
        if len(np.unique(items)) < len(items):
            raise InputError(
                f"{name} repeats an item: {items.tolist()}. Return item numbers, not a 0/1 vector."
            )
        if (fixed[items] == OUT).any() or np.count_nonzero(fixed[items]) < np.count_nonzero(fixed == IN):
            raise InputError(f"{name} ignores `fixed`. Return None if no action respects it.")
        return list(items)

    def _best_into(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        items = self._checked_best(weights, fixed)
        if items is None:
            if not fixed.any() and self._checked_best(np.zeros(self.n_items), fixed) is not None:
                raise InputError(
                    f"{type(self).__name__}.best gave None with nothing fixed, though the set has actions. "
                    "Return the best one even if its weight is negative."
                )
            return NO_ACTION
        if len(items) > len(out):
            raise InputError(
                f"{type(self).__name__}.best gave {len(items)} items, but its size is {len(out)}."
            )
        out[: len(items)] = items
        return len(items)


def as_action_set(actions: object) -> ActionSet:
    """Return a user's argument, or raise an error unless it is an action set."""
    if not isinstance(actions, ActionSet) or not hasattr(actions, "n_items"):
        raise InputError(f"actions must be an ActionSet with n_items, such as MSets(d, m), not {actions!r}.")
    return actions
