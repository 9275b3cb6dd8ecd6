"""The question that a bound's separation asks: is some action heavier than a floor?"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, Signs
from ...core.compile.link import NO_LINK, Link, link_method
from ...core.jit import compiled
from .operations import ARGMAX_EXAMPLE, Oracle

UNDECIDED = -2


@compiled
class ThresholdOracle(NamedTuple):
    """A set's linear oracle, or the links to a search of its own that is quicker for this question."""

    oracle: Oracle
    linked: bool = False
    exceed_link: Link = NO_LINK
    clash_link: Link = NO_LINK

    def exceed(self, weights: Floats, fixed: Signs, floor: float, patience: Floats, out: Ints) -> int:
        """Write a best action, or one that is clearly heavier than ``floor``, and return its length.

        It may return `NO_ACTION` if none reaches the floor. Each branching takes 1 from ``patience[0]``, and
        the answer is `UNDECIDED` if that runs out.
        """
        if self.linked:
            return self.exceed_link.call((weights, fixed, floor, patience, out))
        return self.oracle.argmax(weights, fixed, out)

    def clash(self, items: Ints, priorities: Ints) -> int:
        """Move to the front some of ``items`` that no action holds together, and return how many, or 0.

        A search can then branch by forcing each of those out, where forcing items in would be slow.
        """
        return self.clash_link.call((items, priorities)) if self.linked else 0


def linked_threshold_oracle(oracle: Oracle, search: object) -> ThresholdOracle:
    """Return the oracle of a ``@compiled`` search that has both methods."""
    (weights, fixed, out), items = ARGMAX_EXAMPLE, np.empty(0, np.int64)
    exceed = link_method(search, "exceed", (weights, fixed, 0.0, weights, out))
    return ThresholdOracle(oracle, True, exceed, link_method(search, "clash", (items, items)))
