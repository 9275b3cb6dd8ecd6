"""The base class of sets of means."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from ...core.arrays import Floats, floats, table_rows
from ...core.errors import InputError
from ...core.frozen import Frozen
from ...oracles.regions.region import Region


def rounding(means: Floats) -> float:
    """Return how far means may lie outside a set through rounding alone."""
    return float(1e-9 * np.ptp(means) + 1e-12 * np.abs(means).max())


def matrix(table: Any, name: str, *, infinite: bool = False) -> Floats:
    """Return a user's table as a new matrix with at least one entry."""
    rows = [floats(row, f"Each row of {name}", infinite=infinite) for row in table_rows(table)]
    if len({len(row) for row in rows}) != 1 or not len(rows[0]):
        raise InputError(f"{name} must have at least one row, and rows of one length.")
    return np.array(rows)


class MeansSet(Frozen, ABC):
    """What learners are told about the means of the arms, and so where a bound's alternatives may lie.

    A convex set defines `violation` and `region`. Any other closed set also defines `branches`.
    """

    n_arms: int | None = None
    """The number of arms, if the set fixes it."""

    labels: Sequence[Hashable] | None = None
    """The arms' names, if the set was given any. Means that have names are joined to them."""

    @abstractmethod
    def violation(self, means: Floats, tolerance: float) -> str | None:
        """Return, in words, a constraint that the means break by more than the tolerance; or None."""

    def region(self, n_arms: int) -> Region:
        """Return the set, or a convex region that holds it."""
        return Region.everything(n_arms)

    def branches(self, means: Floats, tolerance: float) -> list[Region]:
        """For means in `region` but not in the set, return regions that cover the set and leave them out."""
        return []

    def placed(self, n_arms: int, minimize: bool) -> Self:
        """Return the set as a problem with so many arms, of costs or of rewards, reads it."""
        if self.n_arms not in (None, n_arms):
            raise InputError(f"Got {n_arms} means for a {type(self).__name__} set of {self.n_arms} arms.")
        return self

    def require(self, means: Floats) -> None:
        """Raise an error that names the constraint that fails, unless the means lie in the set."""
        if reason := self.violation(means, rounding(means)):
            raise InputError(f"These are not {self}: {reason}.")

    def spec(self) -> dict[str, Any]:
        """Return the ``structure`` table of an instance file."""
        raise InputError(f"{type(self).__name__} is defined in Python, so no instance file can hold it.")

    def __str__(self) -> str:
        return f"means in a {type(self).__name__}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"
