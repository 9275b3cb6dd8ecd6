"""Many lists of items, such as actions, packed into two arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Bools, Floats, Ints
from ..oracles.kernels.arcs import Arcs, matrix_of


def sums(groups: Ints, values: Floats, size: int) -> Floats:
    """Return the sum of the values in each of ``size`` groups."""
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class Batch:
    """List k is ``entries[starts[k]:starts[k + 1]]``."""

    starts: Ints
    entries: Ints

    @classmethod
    def of(cls, lists: Iterable[ArrayLike] = ()) -> "Batch":
        """Pack some lists of integers."""
        arrays = [np.asarray(each, np.int64) for each in lists]
        return cls.sized([len(each) for each in arrays], np.concatenate([np.empty(0, np.int64), *arrays]))

    @classmethod
    def sized(cls, lengths: ArrayLike, entries: ArrayLike) -> "Batch":
        """Cut ``entries`` into lists of the given lengths."""
        return cls(np.append(0, np.cumsum(lengths, dtype=np.int64)), np.asarray(entries, np.int64))

    @classmethod
    def singles(cls, items: Ints) -> "Batch":
        """Make a list of each item."""
        return cls(np.arange(len(items) + 1), items)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[Ints]:
        return (self.entries[start:end] for start, end in zip(self.starts[:-1], self.starts[1:]))

    def __add__(self, other: "Batch") -> "Batch":
        starts = np.concatenate([self.starts, other.starts[1:] + self.starts[-1]])
        return Batch(starts, np.concatenate([self.entries, other.entries]))

    @property
    def lengths(self) -> Ints:
        """The length of each list."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def owners(self) -> Ints:
        """The list of each entry."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def tolist(self) -> list[list[int]]:
        """Return plain lists."""
        return [each.tolist() for each in self]

    def matrix(self, width: int, values: Floats | None = None) -> Any:
        """Return the sparse matrix with a row for each list, which holds ones or the given values."""
        return matrix_of(Arcs(self.starts, self.entries), width, values)

    def spread(self, values: Floats) -> Floats:
        """Repeat each list's value for each of its entries."""
        return np.repeat(values, self.lengths)

    def totals(self, values: Floats, size: int) -> Floats:
        """Return Σ values[k] x_k, where x_k is the 0/1 vector of list k."""
        return sums(self.entries, self.spread(values), size)

    def reduce(self, operation: np.ufunc, values: Floats, empty: float = 0.0) -> Floats:
        """Combine one value an entry into one a list."""
        filled = self.lengths > 0
        result = np.full(len(self), empty, values.dtype)
        result[filled] = operation.reduceat(values, self.starts[:-1][filled])
        return result

    def positions(self, chosen: Ints | Bools) -> Ints:
        """Return where the entries of the chosen lists are."""
        lengths = self.lengths[chosen]
        return np.repeat(self.starts[1:][chosen] - np.cumsum(lengths), lengths) + np.arange(lengths.sum())

    def take(self, chosen: Ints | Bools) -> "Batch":
        """Return the chosen lists."""
        return Batch.sized(self.lengths[chosen], self.entries[self.positions(chosen)])

    def distinct(self) -> tuple[Ints, Ints]:
        """Return where each distinct list first stands, whatever its order, and each list's group."""
        return np.unique(self._keys(), return_index=True, return_inverse=True)[1:]

    def without(self, others: "Batch") -> "Batch":
        """Return the distinct lists that are not among ``others``."""
        first = self.distinct()[0]
        return self.take(first[~np.isin(self._keys()[first], others._keys())])

    def _keys(self) -> Any:
        """Return a hash of each list, with 64 bits."""
        mixed = (self.entries.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        for _ in range(2):
            mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
        return self.reduce(np.add, mixed)

    def renumber(self, numbers: Ints) -> "Batch":
        """Replace each entry by its new number, and drop those whose number is negative."""
        mapped = numbers[self.entries]
        kept = mapped >= 0
        return Batch(np.append(0, np.cumsum(kept))[self.starts], mapped[kept])
