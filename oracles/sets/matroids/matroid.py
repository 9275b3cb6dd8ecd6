"""Action sets that are the bases of a matroid."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ....core.arrays import Bools, Ints, integer, item_list
from ....core.clock import check
from ....core.compile.link import Link, link_function, link_method
from ....core.errors import InputError
from ....core.jit import jit
from ..base import MOST_ITEMS, ActionSet
from ..operations import FLIPS_EXAMPLE
from .greedy import CIRCUIT_EXAMPLE, CLEAR, STEP_EXAMPLE, TRY_ADD, CircuitFlips, Greedy, Independent
from .quotas import matroid_quotas

MOST_ITEMS_CHECKED = 12


class Matroid(ActionSet):
    """The bases of a matroid, given by a test of independence.

    `Partition`, `Laminar`, `Transversal` and `SpanningTrees` are compiled special cases.

    Parameters
    ----------
    d : int
        The number of items.
    is_independent : callable
        Takes a frozenset of items, and returns whether it is independent. With at most 12 items the
        matroid axioms are checked at once. Beyond that they are the caller's promise.

    Examples
    --------
    >>> Matroid(4, lambda items: len(items) <= 2).argmax([3, 1, 4, 1]).tolist()
    [0, 2]
    """

    is_matroid = True

    def __init__(self, d: int, is_independent: Callable[[frozenset[int]], bool]) -> None:
        self.n_items = integer(d, "d", least=1, most=MOST_ITEMS)
        if not callable(is_independent):
            raise InputError(f"is_independent must be a function of a set of items, not {is_independent!r}.")
        self._test = is_independent
        if not is_independent(frozenset()):
            raise InputError("This is not a matroid: the empty set must be independent.")
        if self.n_items <= MOST_ITEMS_CHECKED:
            self._check_axioms()

    @property
    def size(self) -> int:
        """The rank: the number of items in every action."""
        return self._rank

    def rank(self, items: ArrayLike) -> int:
        """Return the size of a largest independent subset of ``items``."""
        return self.independent.load(np.unique(item_list(items, "items", self.n_items)))

    def circuit(self, basis: ArrayLike, item: int) -> Ints:
        """Return the sorted items of ``basis`` that ``item``, from outside it, could replace."""
        members = item_list(basis, "basis", self.n_items)
        item = integer(item, "item", most=self.n_items - 1)
        if not len(members) == self.size == self.rank(members):
            raise InputError(f"{members.tolist()} is not a basis of {self!r}.")
        if item in members:
            raise InputError(f"Item {item} is in the basis, so it closes no circuit.")
        return np.sort(members[: self.independent.circuit(item, members)])

    @cached_property
    def independent(self) -> Independent:
        """An independent set that grows one item at a time, for compiled code."""
        if isinstance(self._state, _Tested):
            step, circuit = self._state.step, self._state.circuit
            return Independent(link_function(step, STEP_EXAMPLE), link_function(circuit, CIRCUIT_EXAMPLE))
        return Independent(
            link_method(self._state, "step", STEP_EXAMPLE),
            link_method(self._state, "circuit", CIRCUIT_EXAMPLE),
        )

    def quotas(self) -> Link:
        return matroid_quotas(self.independent, self.n_items)

    def kernel(self) -> Greedy:
        d = self.n_items
        flips = link_method(self._flipper(), "flip_costs", FLIPS_EXAMPLE)
        return Greedy(
            self.independent, flips, self.size, np.empty(d), np.empty(d, np.int64), np.empty(d + 2, np.int64)
        )

    @cached_property
    def usable(self) -> Bools:
        """Which items are independent on their own."""
        result = np.empty(self.n_items, np.bool_)
        _mark_admitted(self.independent, result)
        return result

    def _new_state(self) -> Any:
        """Return an empty independent set, with the methods ``step`` and ``circuit``."""
        return _Tested(self._test)

    def _flipper(self) -> Any:
        """Return a compiled state whose ``flip_costs`` are exact."""
        return CircuitFlips(self.independent, np.empty(self.size, np.int64))

    @cached_property
    def _state(self) -> Any:
        return self._new_state()

    @cached_property
    def _rank(self) -> int:
        return self.independent.load(np.arange(self.n_items))

    def _check_axioms(self) -> None:
        items = range(self.n_items)
        subsets = (frozenset(each) for k in range(self.n_items + 1) for each in combinations(items, k))
        ranks: dict[frozenset[int], int] = {}
        independent = []
        for subset in subsets:
            smaller = {subset - {item}: ranks[subset - {item}] for item in subset}
            if self._test(subset):
                for part in (part for part, rank in smaller.items() if rank < len(part)):
                    raise InputError(
                        f"This is not a matroid: {sorted(subset)} is independent, but {sorted(part)} is not."
                    )
                independent.append(subset)
                ranks[subset] = len(subset)
            else:
                ranks[subset] = max(smaller.values())
        for subset in independent:
            span = frozenset(item for item in items if ranks[subset | {item}] == len(subset))
            if ranks[span] > len(subset):
                raise InputError(
                    f"This is not a matroid: {sorted(span)} holds a larger independent set than "
                    f"{sorted(subset)}, yet none of its items can be added to that."
                )


class _Tested:
    """An independent set that asks the user's test."""

    def __init__(self, test: Callable[[frozenset[int]], bool]) -> None:
        self.test = test
        self.members: frozenset[int] = frozenset()

    def step(self, operation: int, item: int) -> int:
        check()
        if operation == CLEAR:
            self.members = frozenset()
            return 0
        larger = self.members | {item}
        admitted = bool(self.test(larger))
        if admitted and operation == TRY_ADD:
            self.members = larger
        return admitted

    def circuit(self, item: int, out: Ints) -> int:
        found = [member for member in self.members if self.test(self.members - {member} | {item})]
        out[: len(found)] = found
        return len(found)


@jit
def _mark_admitted(independent: Independent, out: Bools) -> None:
    independent.clear()
    for item in range(len(out)):
        out[item] = independent.admits(item)


def item_lists(lists: Any, name: str, n_items: int) -> list[Ints]:
    """Return ``lists`` as vectors of item numbers, none of which repeats an item."""
    if isinstance(lists, str | dict) or not hasattr(lists, "__iter__"):
        raise InputError(f"{name} must be a list of lists of items, not {lists!r}.")
    result = [item_list(each, f"{name}[{k}]", n_items) for k, each in enumerate(lists)]
    for k, items in enumerate(result):
        if len(set(items.tolist())) < len(items):
            raise InputError(f"{name}[{k}] lists item {np.bincount(items).argmax()} more than once.")
    return result


def incidence(lists: list[Ints]) -> tuple[Ints, Ints]:
    """Return the list and the item of each entry of ``lists``."""
    lengths = np.array([len(each) for each in lists], np.int64)
    return np.repeat(np.arange(len(lists)), lengths), np.concatenate([*lists, lengths[:0]])
