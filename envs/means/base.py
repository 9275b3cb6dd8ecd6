"""The base class of sets of means."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Bools, Floats, floats, per_item, require, table_rows
from ...core.errors import InputError, SolverError
from ...core.families import GaussianFamily
from ...core.frozen import Frozen
from ...core.names import Labels, labels_of
from ...oracles.regions.piece import Cheapest, Piece
from ...oracles.regions.region import Region
from ...oracles.regions.search import cheapest_in, rounding
from .range import Range

_MOST_PIECES = 20_000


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

    can_be_capped = False
    """Whether means stay in the set if all above some positive level are lowered to that level."""

    widest_ratio = 1e7
    """A mean that is more times as large as the best two is `far`, and no tolerance follows it."""

    @abstractmethod
    def violation(self, means: Floats, tolerance: float) -> str | None:
        """Return, in words, a constraint that the means break by more than the tolerance; or None."""

    def region(self, n_arms: int) -> Region:
        """Return the set, or a convex region that holds it."""
        return Region.everything(n_arms)

    def branches(self, means: Floats, tolerance: float) -> list[Region]:
        """For means in `region` but not in the set, return regions that cover the set and leave them out."""
        return []

    @property
    def branching(self) -> bool:
        """Whether `region` may hold more than the set, so that a search needs its `branches`."""
        return type(self).branches is not MeansSet.branches

    @property
    def members(self) -> Sequence["MeansSet"]:
        """The sets of which this one is the union. Only they need a `region`."""
        return (self,)

    def fit(self, means: ArrayLike, weights: ArrayLike = 1.0, mean_range: Any = None) -> Floats:
        """Return the means of the set that are nearest to some estimates, in weighted least squares.

        The ``weights`` are positive, such as the counts of the arms. The result lies in any ``mean_range``.
        """
        (means, weights), (low, high) = self._estimates(means, weights), Range.of(mean_range)
        n = len(means)
        placed = self if self.n_arms else self.placed(n, False)
        if low <= means.min() and means.max() <= high and not placed.violation(means, rounding(means)):
            return means
        best, unit = Cheapest(np.inf), float(np.ptp(means) or np.abs(means).max() or 1.0)
        for member in placed.members:
            region = member.region(n).around(means, 0.0)
            root = Piece(GaussianFamily(), means, low - means, high - means, region, unit)
            found = cheapest_in(member, root, weights / weights.max() / unit**2, best.cost, _MOST_PIECES)
            best = found if found.cost < best.cost else best
        if best.shifts is None:
            raise SolverError(f"No {self} were found in {Range(low, high)}. There may be none.")
        return np.clip(means + best.shifts, low, high)  # type: ignore[no-any-return]

    def _estimates(self, means: Any, weights: Any) -> tuple[Floats, Floats]:
        """Return the arguments of `fit` as arrays, joined to the arms by any names."""
        means, names = labels_of(means, "means") if self.labels is None else (means, self.labels)
        labels = Labels.of(names or range(np.size(means)))
        means, weights = labels.join(means, "means"), labels.join(weights, "weights")
        means = floats(means, "means", size=self.n_arms)
        weights = per_item(weights, "weights", len(means))
        require(weights > 0, weights, "weights", "be positive")
        return means, weights

    def placed(self, n_arms: int, minimize: bool) -> Self:
        """Return the set as a problem with so many arms, of costs or of rewards, reads it."""
        if self.n_arms not in (None, n_arms):
            raise InputError(f"Got {n_arms} means for a {type(self).__name__} set of {self.n_arms} arms.")
        return self

    def far(self, means: Floats, minimize: bool) -> Bools:
        """Return which means are so large that their rounding would swamp the best two."""
        leading = np.unique(means)[:: 1 if minimize else -1][:2]
        return np.asarray(np.abs(means) / self.widest_ratio > np.abs(leading).max())

    def require(self, means: Floats, minimize: bool = False) -> None:
        """Raise an error that names the constraint that fails, unless the means lie in the set."""
        if reason := self.violation(means, rounding(means[~self.far(means, minimize)])):
            raise InputError(
                f"These are not {self}: {reason}. If they are rounded or estimated, "
                f"{type(self).__name__}(...).fit(means) gives the nearest that are."
            )

    def spec(self) -> dict[str, Any]:
        """Return the ``structure`` table of an instance file."""
        raise InputError(f"{type(self).__name__} is defined in Python, so no instance file can hold it.")

    def __str__(self) -> str:
        return f"means in a {type(self).__name__}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"


class AnyMeans(MeansSet):
    """All means: no structure."""

    def violation(self, means: Floats, tolerance: float) -> str | None:
        return None

    def __str__(self) -> str:
        return "any means"
