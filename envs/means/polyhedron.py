"""Means that meet linear inequalities."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, floats
from ...core.errors import InputError
from ...core.names import Labels, labels_of, names_of, unnamed
from ...oracles.regions.region import Region
from .base import MeansSet, matrix


class Polyhedron(MeansSet):
    """The means λ meet ``A`` λ ≤ ``b``, as concave or ordered means do, or those with a known total.

    ``A`` has a column an arm, and the columns of a DataFrame name them. ``b`` is one number, or one a row.
    """

    def __init__(self, A: Any, b: ArrayLike) -> None:
        A, self.labels = labels_of(A, "A", "columns")
        if rows := names_of(A, "A"):
            b = Labels.of(rows.keys).join(b, "b")
        self.A, limits = matrix(A, "A"), floats(np.atleast_1d(unnamed(b)), "b")
        if np.ndim(unnamed(b)) and len(limits) != len(self.A):
            raise InputError(f"b has {len(limits)} entries for the {len(self.A)} rows of A.")
        self.b, self.n_arms = limits + np.zeros(len(self.A)), self.A.shape[1]

    def violation(self, means: Floats, tolerance: float) -> str | None:
        values = self.A @ means
        for row in np.flatnonzero(values - self.b > tolerance * np.abs(self.A).sum(axis=1))[:1]:
            return f"row {row} of A gives {values[row]:.12g}, which is above {self.b[row]:.12g}"
        return None

    def region(self, n_arms: int) -> Region:
        return Region.at_most(self.A, self.b)

    def spec(self) -> dict[str, Any]:
        return {"kind": "polyhedron", "A": self.A.tolist(), "b": self.b.tolist()}

    def __str__(self) -> str:
        return "means with A λ ≤ b"
