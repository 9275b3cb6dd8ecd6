"""The ``fitted`` kind."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ....core.arrays import UNLIMITED, floats
from ....core.errors import InputError
from ...logs.estimates import Summary
from ...logs.fitted import RESAMPLES, Fitted
from ..schema import AnyActions, ItemNames, ProblemSpec


class FittedSpec(ProblemSpec):
    """A semi-bandit that was fitted to a log, as the count, average and variance of each item's rows."""

    kind: Literal["fitted"]
    actions: AnyActions
    family: str
    counts: list[Annotated[int, Field(ge=0, le=UNLIMITED >> 25)]]
    averages: list[float]
    variances: list[float]
    minimize: bool = False
    mean_range: tuple[float | None, float | None] | None = None
    names: ItemNames = None
    unseen: str = "forbid"
    resamples: int = RESAMPLES
    weighted: bool = False

    def build(self, folder: Path) -> Fitted:
        actions = self.actions.build(folder).actions.named(self.names)
        counts, averages, variances = (
            floats(getattr(self, name), name, size=actions.n_items) for name in Summary._fields
        )
        if self.family == "bernoulli" and not ((averages >= 0) & (averages <= 1)).all():
            raise InputError("averages must lie in [0, 1] for Bernoulli rewards.")
        options = self.model_dump(include={"minimize", "mean_range", "unseen", "resamples", "weighted"})
        return Fitted(actions, Summary(counts.astype(np.int64), averages, variances), self.family, **options)
