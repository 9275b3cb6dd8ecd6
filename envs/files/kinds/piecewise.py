"""The ``piecewise`` kind."""

from pathlib import Path
from typing import Literal

from ....oracles.sets.msets import MSets
from ...drifting import Piecewise
from ..numbers import Numbers
from ..rewards import RewardsSpec
from ..schema import AnyActions, ItemNames, ProblemSpec


class PiecewiseSpec(ProblemSpec):
    """A bandit or a semi-bandit whose rewards have one row of parameters for each piece of time."""

    kind: Literal["piecewise"]
    rewards: RewardsSpec
    starts: Numbers | None = None
    lengths: Numbers | None = None
    minimize: bool = False
    actions: AnyActions | None = None
    mean_range: tuple[float | None, float | None] | None = None
    names: ItemNames = None

    def build(self, folder: Path) -> Piecewise:
        starts = None if self.starts is None else self.starts.vector(folder, "starts")
        lengths = None if self.lengths is None else self.lengths.vector(folder, "lengths")
        means = self.rewards.means if self.rewards.family == "bernoulli" else None
        pieces = self.rewards.build_rows(folder) if means is None else means.table(folder, "means")
        actions = None if self.actions is None else self.actions.build(folder).actions
        if actions is None and self.names:
            actions = MSets(len(self.names), 1, exact=True)
        return Piecewise(
            pieces,
            starts,
            lengths=lengths,
            minimize=self.minimize,
            actions=None if actions is None else actions.named(self.names),
            mean_range=self.mean_range,
        )
