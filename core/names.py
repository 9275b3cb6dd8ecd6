"""Numbers that name their items, such as a dict or a pandas Series, joined to those items by name."""

import math
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .arrays import Ints, unmasked
from .errors import InputError

BY_POSITION = "To go by position, pass a plain list, or set by = [] beside a file."
_BY_NUMBER = "Use item numbers."


class Names(NamedTuple):
    """What a user's numbers call their items, in the order in which they were given."""

    keys: list[Hashable]
    row_numbers: bool = False
    """Whether they are whole numbers under no heading, as pandas numbers the rows of any table."""

    @property
    def numbering(self) -> Ints | None:
        """If the names are the numbers from 0 or from 1 in some order, the position of each number."""
        numbers = [key for key in self.keys if type(key) is int]
        first = 0 if self.row_numbers or 0 in numbers else 1
        whole = sorted(numbers) == list(range(first, first + len(self.keys)))
        return np.argsort(numbers) if whole else None


def names_of(values: Any, what: str, axis: str = "index") -> Names | None:
    """Return the keys of a dict or the index of a pandas object, or None if the values name no items."""
    if isinstance(values, Mapping):
        names = Names([_plain_name(key) for key in values])
    elif hasattr(getattr(values, axis, None), "nlevels"):
        index = getattr(values, axis)
        row_numbers = index.dtype.kind in "iu" and index.name is None
        if row_numbers and (not index.is_unique or np.array_equal(index, np.arange(len(index)))):
            return None
        names = Names([_plain_name(key) for key in index], row_numbers)
    else:
        return None
    if None in names.keys:
        raise InputError(f"Entry {names.keys.index(None)} of {what} has no name. {BY_POSITION}")
    return names


def unnamed(values: Any) -> Any:
    """Return the values of a dict or a pandas object in their own order, and anything else as it is."""
    if isinstance(values, Mapping):
        return list(values.values())
    return values.to_numpy() if hasattr(values, "to_numpy") else values


def taken(values: Any, order: Ints) -> Any:
    """Return the entries or rows at these positions."""
    values = unnamed(values)
    return values[order] if isinstance(values, np.ndarray) else [values[k] for k in order.tolist()]


@dataclass(frozen=True, eq=False)
class Labels:
    """The names by which ``size`` items are known.

    Each of ``schemes`` names every item, as a graph's edges can be named by their ends' ids or by their
    ends' cities. With no scheme, items have only their numbers, and other names are taken in their order.
    """

    size: int
    schemes: Sequence[Sequence[Hashable]] = ()
    either_way: bool = False
    """Whether a pair names the same item when it is turned round."""

    @classmethod
    def of(cls, labels: Sequence[Hashable]) -> "Labels":
        """Return the items of these labels. A range is no more than their numbers."""
        return cls(len(labels), () if isinstance(labels, range) else (labels,))

    def join(self, values: Any, what: str, axis: str = "index") -> Any:
        """Return values, or a table's rows or else its "columns", in the order of the items."""
        if isinstance(values, np.ndarray | list) or (names := names_of(values, what, axis)) is None:
            return values
        order = self.order(names, what)
        return values.iloc[:, order] if axis == "columns" else taken(values, order)

    def join_some(self, items: list[int], values: Any, what: str) -> Any:
        """Return values in the order of some items, which they may call by their names or their numbers."""
        index = getattr(unmasked(values, what), "index", None)
        if not (isinstance(values, Mapping) or hasattr(index, "nlevels")):
            return values
        # An index of 0, 1, ... holds item numbers too, unless it is the range that pandas gives any Series.
        if hasattr(index, "nlevels") and not hasattr(index, "step") and set(values.index) == set(items):
            values = values.rename_axis("item")
        schemes = [[scheme[item] for item in items] for scheme in self.schemes]
        return Labels(len(items), [*schemes, items], self.either_way).join(values, what)

    def order(self, names: Names, what: str) -> Ints:
        """Return each item's position among ``names``. Missing, unknown and repeated names are refused."""
        keys = [_key(name) for name in names.keys]
        if keys in self._keys:  # Parallel edges share a name, and only their order tells them apart.
            return np.arange(self.size)
        known = self._known(keys)
        if known and max(known) >= (len(keys) if names.row_numbers else min(len(keys), 1)):
            best = [k for k, count in enumerate(known) if count == max(known)]
            first, *others = (self._matched(names, keys, scheme, what) for scheme in best)
            if any((first != other).any() for other in others):
                raise InputError(f"The names of {what} may be the nodes' ids or their labels. {BY_POSITION}")
            return first
        if len(set(keys)) < len(keys):
            [(name, _)] = Counter(names.keys).most_common(1)
            raise InputError(
                f"{name!r} is named more than once in {what}. Give each item once. {BY_POSITION}"
            )
        numbering = names.numbering
        # Rows that were filtered keep their order. Rows that were shuffled may or may not follow the items.
        readable = (np.diff(np.array(names.keys)) > 0).all() if names.row_numbers else numbering is not None
        if self.schemes and not readable:
            raise InputError(
                f"The names of {what}, such as {names.keys[0]!r}, are not those of the items, such as "
                f"{self.schemes[0][0]!r}. {BY_POSITION}"
            )
        if len(keys) != self.size:
            raise InputError(f"Got {len(keys)} {what} for {self.size} items; pass one for each item.")
        return np.arange(self.size) if numbering is None else numbering

    @property
    def texts(self) -> list[Hashable]:
        """The items' names, if they have any, as text and tuples of text, which a file can hold."""
        return self._keys[0] if self.schemes else []

    def count(self, names: Sequence[Hashable]) -> int:
        """Return how many of these names are those of items."""
        return max(self._known([_key(_plain_name(name)) for name in names]), default=0)

    def numbers(self, names: Sequence[Hashable], what: str) -> Ints:
        """Return the item that each of some names stands for. Unlike `order`, it lets items be missing.

        Whole numbers of which none is an item's name are the items' numbers.
        """
        keys = [_key(_plain_name(name)) for name in names]
        known = self._known(keys)
        if not any(known):
            for name in names:
                if type(name) is not int or not 0 <= name < self.size:
                    have = f"names such as {self.schemes[0][0]!r}, and " if self.schemes else "only "
                    raise InputError(
                        f"{name!r} is named in {what}, but the items have {have}numbers from 0 to "
                        f"{self.size - 1}."
                    )
            return np.array(names, np.int64)
        first, *others = (
            [self._number(name, key, scheme, what, _BY_NUMBER) for name, key in zip(names, keys)]
            for scheme, count in enumerate(known)
            if count == max(known)
        )
        if any(first != other for other in others):
            raise InputError(f"The names in {what} may be the nodes' ids or their labels. {_BY_NUMBER}")
        return np.array(first, np.int64)

    def _number(self, name: Hashable, key: Hashable, scheme: int, what: str, advice: str) -> int:
        if (items := self._items[scheme].get(key)) is None:
            raise InputError(f"{name!r} is named in {what}, but it is not an item.")
        if len(items) > 1:
            raise InputError(f"{name!r} in {what} is the name of {len(items)} items. {advice}")
        return items[0]

    def _known(self, keys: list[Hashable]) -> list[int]:
        return [sum(key in items for key in keys) for items in self._items]

    def _matched(self, names: Names, keys: list[Hashable], scheme: int, what: str) -> Ints:
        order, labels = np.full(self.size, -1), self.schemes[scheme]
        for position, (name, key) in enumerate(zip(names.keys, keys)):
            if order[item := self._number(name, key, scheme, what, BY_POSITION)] >= 0:
                raise InputError(f"{name!r} is named more than once in {what}. Give each item once.")
            order[item] = position
        if (order < 0).any():
            raise InputError(f"The item {labels[int(order.argmin())]!r} is missing from {what}.")
        return order

    @cached_property
    def _keys(self) -> list[list[Hashable]]:
        return [[_key(_plain_name(label)) for label in scheme] for scheme in self.schemes]

    @cached_property
    def _items(self) -> list[dict[Hashable, list[int]]]:
        """For each scheme, the items of each name."""
        tables: list[dict[Hashable, list[int]]] = [{} for _ in self.schemes]
        for table, keys in zip(tables, self._keys):
            for item, key in enumerate(keys):
                table.setdefault(key, []).append(item)
            if self.either_way:
                table |= {
                    key[::-1]: items
                    for key, items in table.items()
                    if isinstance(key, tuple) and key[::-1] not in table
                }
        return tables


def labels_of(values: Any, what: str, axis: str = "index") -> tuple[Any, list[Hashable] | None]:
    """Return values that define some items, in the order of those items, and any names that they give."""
    if (names := names_of(values, what, axis)) is None:
        return values, None
    return Labels(len(names.keys)).join(values, what, axis), own_names(names)


def own_names(names: Names | None) -> list[Hashable] | None:
    """Return the names if they say more than the items' numbers, in the order that the items get."""
    if names is None or names.row_numbers:
        return None
    if (order := names.numbering) is None:
        return names.keys
    return None if 0 in names.keys else taken(names.keys, order)


def one_each(names: Iterable[Hashable], n_items: int) -> list[Hashable]:
    """Return the names as a list, if there is a different one for each item."""
    if len(names := list(names)) != n_items or len(set(names)) < n_items:
        raise InputError(f"{n_items} items need as many different names, not {len(set(names))}.")
    return names


def written(name: Hashable) -> Any:
    """Return a name as a file holds it."""
    if isinstance(name, tuple):
        return list(map(written, name))
    return name if type(name) is int else str(name)


def square(table: Any, what: str) -> Any:
    """Return a DataFrame from item to item with its columns in the order of its rows, and named like them."""
    if (columns := names_of(table, what, "columns")) is None or isinstance(table, Mapping):
        return table
    if (rows := names_of(table, what)) is None:
        return table.set_axis(table.columns) if len(table) == len(columns.keys) else table
    return Labels.of(rows.keys).join(table, f"the columns of {what}", "columns")


def _plain_name(name: Any) -> Hashable:
    """Return a name in Python's own types, or None if some of it is missing."""
    if isinstance(name, tuple):
        parts = tuple(map(_plain_name, name))
        return None if None in parts else parts
    if isinstance(name, np.generic):
        name = name.item()
    if isinstance(name, float):
        return None if math.isnan(name) else int(name) if name.is_integer() else name
    return None if type(name).__name__ == "NAType" else name


def _key(name: Hashable) -> Hashable:
    """Return what is compared. Files lose the difference between 7 and "7"."""
    return tuple(map(_key, name)) if isinstance(name, tuple) else unicodedata.normalize("NFC", str(name))
