"""The three compiled operations through which every algorithm reaches an action set."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, Signs
from ...core.compile.link import Link
from ...core.jit import compiled

IN, FREE, OUT = 1, 0, -1
"""The values of a ``fixed`` vector: an item is forced in, left free, or forced out."""

NO_ACTION = -1

# Arguments of the right types, for `link_method` and `link_function`.
_FLOATS, _INTS, _SIGNS = np.empty(0), np.empty(0, np.int64), np.empty(0, np.int8)
ARGMAX_EXAMPLE = (_FLOATS, _SIGNS, _INTS)
FLIPS_EXAMPLE = (_FLOATS, _SIGNS, _INTS, _FLOATS)
FRONTIER_EXAMPLE = (_FLOATS, _FLOATS, 0.0, 0.0, np.empty((0, 0), np.int64))


def other_parts(fixed: Signs, action: Ints, order: Ints) -> Iterator[Signs]:
    """Yield ``fixed`` vectors that split the actions which respect ``fixed``, but for ``action`` (Lawler).

    The k-th part agrees with the action on the free items before the k-th in ``order``, and not on that one.
    """
    fixed, held = fixed.copy(), np.full(len(fixed), OUT, np.int8)
    held[action] = IN
    for item in order[fixed[order] == FREE]:
        fixed[item] = -held[item]
        yield fixed.copy()
        fixed[item] = held[item]


@compiled
class Oracle(NamedTuple):
    """The exact linear oracle of a set of actions with at most ``size`` of ``n_items`` items."""

    link: Link
    n_items: int
    size: int

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """Write a best action that respects ``fixed`` to the start of ``out``, and return its length.

        Weights are finite, and of either sign. ``out`` has room for ``size`` items, which come in any
        order. Return `NO_ACTION` if no action respects ``fixed``.
        """
        return self.link.call((weights, fixed, out))


@compiled
class Flips(NamedTuple):
    """The sensitivity of the linear oracle's answer."""

    link: Link

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """Write, for each free item, a lower bound on what an action loses by flipping it in ``best``.

        ``best`` is a best action under ``weights`` and ``fixed``. Only actions that respect ``fixed``
        count, and the loss is infinite if there is none. Entries of fixed items are unspecified.
        Return 1 if every bound is the exact loss, and 0 otherwise.
        """
        return self.link.call((weights, fixed, best, out))


@compiled
class Frontier(NamedTuple):
    """The exact budgeted oracle, for all budgets at once."""

    link: Link
    in_bands: bool = False
    """Whether a call is much cheaper with a high floor, so that narrow bands are worth trying first."""

    def frontier(self, first: Floats, second: Floats, slope: float, floor: float, out: Ints) -> int:
        """List one action for each undominated point ``(first·x, second·x)`` on or above a line.

        An action is on or above the line if ``first·x + slope * second·x >= floor``, with ``slope > 0``;
        ``floor`` may be minus infinity. It is dominated if another is at least as large in both sums,
        up to rounding. Row k of ``out``, of shape (rows, size + 1), gets an action's length and then its
        items. Return the number of actions; if that exceeds the rows, call again with more of them.
        """
        return self.link.call((first, second, slope, floor, out))
