"""Means of which few are not zero."""

from typing import Any

import numpy as np

from ...core.arrays import Floats, integer
from ...oracles.regions.region import Region
from .base import MeansSet


class Sparse(MeansSet):
    """At most ``nonzero`` means differ from 0, in either direction."""

    can_be_capped = True

    def __init__(self, nonzero: int) -> None:
        self.nonzero = integer(nonzero, "nonzero")

    def violation(self, means: Floats, tolerance: float) -> str | None:
        count = np.count_nonzero(np.abs(means) > tolerance)
        return f"{count} are not zero" if count > self.nonzero else None

    def branches(self, means: Floats, tolerance: float) -> list[Region]:
        # Of any nonzero + 1 means, one is 0.
        largest = np.argsort(-np.abs(means), kind="stable")[: self.nonzero + 1]
        return [Region.equal(np.arange(len(means)) == arm) for arm in largest]

    def spec(self) -> dict[str, Any]:
        return {"kind": "sparse", "nonzero": self.nonzero}

    def __str__(self) -> str:
        return f"means of which at most {self.nonzero} are not zero"
