"""A finite class of models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.names import labels_of
from ...oracles.regions.region import Region
from .base import MeansSet, matrix
from .range import Range


class FiniteSet(MeansSet):
    """The means are one row of ``models``. The columns of a DataFrame name the arms."""

    def __init__(self, models: Any) -> None:
        models, self.labels = labels_of(models, "models", "columns")
        self.models = matrix(models, "models")
        self.n_arms = self.models.shape[1]

    def violation(self, means: Floats, tolerance: float) -> str | None:
        errors = np.abs(self.models - means)
        arm = errors[model := errors.max(axis=1).argmin()].argmax()
        if errors[model, arm] <= tolerance:
            return None
        nearest = self.models[model, arm]
        return f"arm {arm} has {means[arm]:.12g}, but {nearest:.12g} in the nearest, model {model}"

    @property
    def members(self) -> Sequence[MeansSet]:
        return [FiniteSet([model]) for model in self.models]

    def region(self, n_arms: int) -> Region:
        return Region.equal(np.eye(n_arms), self.models[0])

    def within(self, mean_range: tuple[float, float]) -> Floats:
        """Return the models whose means all lie in a range."""
        return self.models[((mean_range[0] <= self.models) & (self.models <= mean_range[1])).all(axis=1)]

    def fit(self, means: ArrayLike, weights: ArrayLike = 1.0, mean_range: Any = None) -> Floats:
        (means, weights), models = self._estimates(means, weights), self.within(Range.of(mean_range))
        if not len(models):
            raise InputError(f"No model lies in {Range.of(mean_range)}.")
        return np.array(models[((models - means) ** 2 @ weights).argmin()])

    def spec(self) -> dict[str, Any]:
        return {"kind": "finite", "models": self.models.tolist()}

    def __str__(self) -> str:
        return f"the means of one of {len(self.models)} models"
