"""The question that a bound's separation asks: is some action heavier than a floor?"""

from typing import NamedTuple

from ...core.arrays import Floats, Ints, Signs
from ...core.compile.link import NO_LINK, Link, link_method
from ...core.jit import compiled
from .operations import ARGMAX_EXAMPLE, Oracle


@compiled
class ThresholdOracle(NamedTuple):
    """A set's linear oracle, or the link to a search of its own that is quicker for this question."""

    oracle: Oracle
    linked: bool = False
    exceed_link: Link = NO_LINK

    def exceed(self, weights: Floats, fixed: Signs, floor: float, out: Ints) -> int:
        """Write a best action and return its length. It may return `NO_ACTION` if none reaches ``floor``."""
        if self.linked:
            return self.exceed_link.call((weights, fixed, floor, out))
        return self.oracle.argmax(weights, fixed, out)


def linked_threshold_oracle(oracle: Oracle, search: object) -> ThresholdOracle:
    """Return the oracle of a ``@compiled`` search that has the method ``exceed``."""
    weights, fixed, out = ARGMAX_EXAMPLE
    return ThresholdOracle(oracle, True, link_method(search, "exceed", (weights, fixed, 0.0, out)))
