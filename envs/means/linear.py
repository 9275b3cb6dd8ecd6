"""Means that are linear in known features."""

from typing import Any

import numpy as np

from ...core.arrays import Floats, number
from ...core.names import labels_of
from ...oracles.regions.region import Region
from .base import MeansSet, matrix

RANK_TOLERANCE = 1e-10
"""A direction of the features counts if its singular value is at least this share of the largest."""


class Linear(MeansSet):
    """Arm k has the mean ``features[k]`` · θ, for one unknown vector θ.

    Parameters
    ----------
    features : array_like, shape (n_arms, n_features)
        The index of a DataFrame names the arms.
    radius : float, optional
        A known limit on the Euclidean length of θ.
    """

    widest_ratio = np.inf  # Every equation holds every arm.

    def __init__(self, features: Any, radius: float | None = None) -> None:
        features, self.labels = labels_of(features, "features")
        self.features = matrix(features, "features")
        self.radius = None if radius is None else number(radius, "radius", above=0)
        self.n_arms = len(self.features)
        # The rank must not depend on the units of each feature.
        sizes = np.abs(self.features).max(axis=0)
        vectors, values, _ = np.linalg.svd(self.features / np.where(sizes > 0, sizes, 1), full_matrices=False)
        self.span = vectors[:, values > RANK_TOLERANCE * values[0]]
        """Orthonormal columns that span all possible means."""
        self._to_parameter = np.linalg.pinv(self.span.T @ self.features, rcond=0) @ self.span.T

    def parameter(self, means: Floats) -> Floats:
        """Return the shortest θ that gives these means, or that comes nearest to them."""
        return np.asarray(self._to_parameter @ means)

    def violation(self, means: Floats, tolerance: float) -> str | None:
        nearest = self.span @ (self.span.T @ means)
        if abs(means - nearest)[arm := abs(means - nearest).argmax()] > tolerance:
            return f"arm {arm} has {means[arm]:.12g}, where the θ that fits best gives {nearest[arm]:.12g}"
        length = np.linalg.norm(self.parameter(means))
        if self.radius is not None and length > self.radius + tolerance * np.linalg.norm(self._to_parameter):
            return f"they need a θ of length {length:.12g}"
        return None

    def region(self, n_arms: int) -> Region:
        from scipy.linalg import qr

        # Each other arm is a combination of a few spanning arms, which keeps the equations sparse.
        spanning, others = np.split(qr(self.span.T, mode="r", pivoting=True)[1], [self.span.shape[1]])
        combinations = np.zeros((n_arms, n_arms))
        combinations[:, spanning] = self.span @ np.linalg.inv(self.span[spanning])
        # Rounding must not pass for a coefficient: beside arms that are held fixed it would be the only one.
        combinations[np.abs(combinations) < 1e-12] = 0.0
        region = Region.equal((np.eye(n_arms) - combinations)[others])
        if self.radius is None:
            return region
        return region & Region.ball(self._to_parameter @ combinations, self.radius)

    def spec(self) -> dict[str, Any]:
        limit = {} if self.radius is None else {"radius": self.radius}
        return {"kind": "linear", "features": self.features.tolist(), **limit}

    def __str__(self) -> str:
        limit = "" if self.radius is None else f", with ‖θ‖ ≤ {self.radius:g}"
        return f"means linear in {self.features.shape[1]} features{limit}"
