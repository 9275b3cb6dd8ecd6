"""A list of rivals, each as the items on which it differs from the best action."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled


@compiled
class RivalRows(NamedTuple):
    """Row k is ``items[starts[k]:starts[k + 1]]``."""

    length: Ints
    starts: Ints
    items: Ints
    weights: Floats  # each row's dual weight
    costs: Floats  # the evidence against each row
    shifts: Floats  # for each entry, how far the closest alternative moves its mean
    divergences: Floats  # and the divergence of that move

    def row(self, k: int) -> Ints:
        """Return the items of row ``k``."""
        return self.items[self.starts[k] : self.starts[k + 1]]

    def put(self, k: int, items: Ints) -> None:
        """Make ``items`` row ``k`` and the last, if there is room."""
        if k < len(self.weights) and self.starts[k] + len(items) <= len(self.items):
            for position in range(len(items)):
                self.items[self.starts[k] + position] = items[position]
            self.length[0], self.starts[k + 1], self.weights[k] = k + 1, self.starts[k] + len(items), 0.0


_MOST_ENTRIES_A_ROW = 64


def with_room(n_rows: int, longest: int, rows: RivalRows | None = None) -> RivalRows:
    """Return room for so many rows after a copy of ``rows``, or for fewer if most of them are long."""
    count, used = (0, 0) if rows is None else (rows.length[0], rows.starts[rows.length[0]])
    n_entries = used + n_rows * min(longest, _MOST_ENTRIES_A_ROW) + longest
    starts, items = np.zeros(count + n_rows + 1, np.int64), np.zeros(n_entries, np.int64)
    (weights, costs), (shifts, divergences) = np.zeros((2, count + n_rows)), np.zeros((2, n_entries))
    if rows is not None:
        starts[: count + 1], items[:used] = rows.starts[: count + 1], rows.items[:used]
        weights[:count] = rows.weights[:count]
    return RivalRows(np.array([count]), starts, items, weights, costs, shifts, divergences)


def with_rivals(rows: RivalRows, starts: Ints, items: Ints) -> RivalRows:
    """Return a copy of ``rows`` with more rows, laid out in the same way."""
    count, rows = rows.length[0], with_room(len(starts) - 1, len(items), rows)
    used, rows.length[0] = rows.starts[count], count + len(starts) - 1
    rows.starts[count : count + len(starts)], rows.items[used : used + len(items)] = used + starts, items
    return rows
