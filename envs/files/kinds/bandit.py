"""The ``bandit`` kind."""

from pathlib import Path
from typing import Literal

from ...semibandit import Bandit
from ..rewards import RewardsSpec
from ..schema import ItemNames, ProblemSpec


class BanditSpec(ProblemSpec):
    """An action is one arm, and shows its own outcome."""

    kind: Literal["bandit"]
    rewards: RewardsSpec
    minimize: bool = False
    mean_range: tuple[float | None, float | None] | None = None
    names: ItemNames = None

    def build(self, folder: Path) -> Bandit:
        return Bandit(self.rewards.build(folder), self.minimize, mean_range=self.mean_range, names=self.names)
