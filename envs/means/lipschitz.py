"""Means that differ by at most known distances."""

from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats, number, table_rows
from ...core.errors import InputError
from ...core.frozen import edited
from ...core.names import labels_of, square
from ...oracles.regions.region import Region
from .base import MeansSet, matrix

_MOST_POINTS = 10_000  # The table of their distances takes 800 MB.


class Lipschitz(MeansSet):
    """The means of arms i and k differ by at most ``distances[i][k]``, which may be infinite.

    `between` makes them from points. The index of a DataFrame names the arms.
    """

    can_be_capped = True

    def __init__(self, distances: Any) -> None:
        distances = square(distances, "distances")
        distances, self.labels = labels_of(labels_of(distances, "distances", "columns")[0], "distances")
        self.stated = stated = matrix(distances, "distances", infinite=True)
        self.n_arms = len(stated)
        if stated.shape[1] != len(stated):
            raise InputError(f"distances must have a row and a column an arm, not the shape {stated.shape}.")
        for rule, wrong in (
            ("not be negative", stated < 0),
            ("be 0 from an arm to itself", np.diag(stated.diagonal() != 0)),
            ("be symmetric", ~np.isclose(stated, stated.T, rtol=1e-9, atol=0)),
        ):
            for i, k in np.argwhere(wrong)[:1]:
                raise InputError(
                    f"distances must {rule}, but that from arm {i} to arm {k} is {stated[i, k]:g}."
                )

    @classmethod
    def between(cls, points: Any, constant: float) -> "Lipschitz":
        """Return the set for arms at some ``points``, numbers or rows, and a Euclidean Lipschitz constant."""
        from scipy.spatial.distance import cdist

        points, labels = labels_of(points, "points")
        rows = matrix([np.atleast_1d(point) for point in table_rows(points)], "points")
        if len(rows) > _MOST_POINTS:
            raise InputError(f"A Lipschitz set takes at most {_MOST_POINTS:,} points, not {len(rows):,}.")
        with edited(cls(number(constant, "constant", least=0) * cdist(rows, rows))) as result:
            result.labels = labels
        return result

    @cached_property
    def distances(self) -> Floats:
        """The lengths of shortest paths, which the stated distances imply. All formulas need these."""
        from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

        graph = csgraph_from_dense(self.stated, null_value=np.inf)
        return np.asarray(floyd_warshall(graph, directed=False))

    def violation(self, means: Floats, tolerance: float) -> str | None:
        excess = means[:, None] - means - self.stated
        i, k = np.unravel_index(excess.argmax(), excess.shape)
        if excess[i, k] <= tolerance:
            return None
        apart, distance = means[i] - means[k], self.stated[i, k]
        return f"arms {i} and {k} differ by {apart:.12g}, but their distance is {distance:.12g}"

    def branches(self, means: Floats, tolerance: float) -> list[Region]:
        # The set is convex, but of its K² constraints only those that are broken most are worth stating.
        excess = means[:, None] - means - self.distances
        arms = np.arange(len(means))
        pairs = np.unique(np.hstack([[arms, excess.argmax(axis=1)], [excess.argmax(axis=0), arms]]), axis=1)
        first, second = pairs[:, excess[tuple(pairs)] > tolerance]
        return [Region.differences(len(means), first, second, self.distances[first, second])]

    def spec(self) -> dict[str, Any]:
        rows = [[each if each < np.inf else "inf" for each in row] for row in self.stated.tolist()]
        return {"kind": "lipschitz", "distances": rows}

    def __str__(self) -> str:
        return "Lipschitz means"
