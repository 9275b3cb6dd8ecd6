"""Convex sets of means, in the conic form that solvers take."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Region:
    """The means λ for which b − A (λ, z) lies in some cones, for some auxiliary variables z.

    ``cones`` names them in the order of the rows, as ``(kind, size)``. The kinds are ``"zero"`` for
    equations, ``"nonneg"`` for inequalities, and ``"soc"``, ``"exp"`` and ``"psd"``, as in Clarabel.
    ``first & second`` is the intersection.
    """

    A: Floats
    b: Floats
    cones: tuple[tuple[str, int], ...]
    n_auxiliary: int = 0

    @classmethod
    def at_most(cls, rows: ArrayLike, limits: ArrayLike = 0.0) -> "Region":
        """Return the means with ``rows`` λ ≤ ``limits``."""
        return cls._linear("nonneg", rows, limits)

    @classmethod
    def equal(cls, rows: ArrayLike, values: ArrayLike = 0.0) -> "Region":
        """Return the means with ``rows`` λ = ``values``."""
        return cls._linear("zero", rows, values)

    @classmethod
    def ball(cls, rows: Floats, radius: float) -> "Region":
        """Return the means with ‖``rows`` λ‖ ≤ ``radius``."""
        sides = np.append(radius, np.zeros(len(rows)))
        return cls(np.vstack([np.zeros(rows.shape[1]), rows]), sides, (("soc", len(sides)),))

    @classmethod
    def differences(cls, n_arms: int, first: Any, second: Any, limits: ArrayLike = 0.0) -> "Region":
        """Return the means with λ[first] − λ[second] ≤ ``limits``, entry by entry."""
        first, second = np.broadcast_arrays(np.ravel(first), second)
        rows = np.zeros((len(first), n_arms))
        rows[np.arange(len(first)), first] += 1
        rows[np.arange(len(first)), second] -= 1
        return cls.at_most(rows, limits)

    @classmethod
    def everything(cls, n_arms: int) -> "Region":
        """Return all means."""
        return cls(np.zeros((0, n_arms)), np.zeros(0), ())

    @classmethod
    def _linear(cls, kind: str, rows: ArrayLike, sides: ArrayLike) -> "Region":
        matrix = np.array(rows, np.float64, ndmin=2)
        return cls(matrix, np.zeros(len(matrix)) + np.asarray(sides), ((kind, len(matrix)),))

    @property
    def n_arms(self) -> int:
        """The number of means."""
        return int(self.A.shape[1]) - self.n_auxiliary

    @property
    def kinds(self) -> Any:
        """The kind of cone of each row."""
        return np.array([kind for kind, size in self.cones for _ in range(size)], str)

    def around(self, means: Floats, tolerance: float) -> "Region":
        """Return the region of the shifts from these means. Rows that they meet within it hold exactly."""
        rows = self.A[:, : self.n_arms]
        sides = self.b - rows @ means
        allowed = tolerance * np.abs(rows).sum(axis=1)
        # An inequality's slack is rounding only beside its own terms, however large other means are.
        slack = (self.kinds == "nonneg") & (sides > 1e-9 * np.abs(rows) @ np.abs(means))
        tight = (np.abs(sides) <= allowed) & ~slack
        return replace(self, b=np.where(tight, 0.0, sides))

    def __and__(self, other: "Region") -> "Region":
        n, (height, width) = self.n_arms, self.A.shape
        rows = np.zeros((height + len(other.b), width + other.n_auxiliary))
        rows[:height, :width] = self.A
        rows[height:, :n], rows[height:, width:] = other.A[:, :n], other.A[:, n:]
        return Region(rows, np.append(self.b, other.b), self.cones + other.cones, rows.shape[1] - n)
