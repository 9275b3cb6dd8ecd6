"""Lists of actions, packed into arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Bools, Floats, Ints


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

    def take(self, chosen: Ints | Bools) -> "Batch":
        """Return the chosen lists."""
        lengths = self.lengths[chosen]
        ends = np.cumsum(lengths)
        positions = np.repeat(self.starts[1:][chosen] - ends, lengths) + np.arange(lengths.sum())
        return Batch(np.append(0, ends), self.entries[positions])

    def renumber(self, numbers: Ints) -> "Batch":
        """Replace each entry by its new number, and drop those whose number is negative."""
        mapped = numbers[self.entries]
        kept = mapped >= 0
        return Batch(np.append(0, np.cumsum(kept))[self.starts], mapped[kept])
