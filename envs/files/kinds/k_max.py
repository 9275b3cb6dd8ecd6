"""The ``k-max`` kind."""

from pathlib import Path
from typing import Literal

from ...triggered.kmax import KMax
from ..rewards import RewardsSpec
from ..schema import ItemNames, ProblemSpec


class KMaxSpec(ProblemSpec):
    """An action is ``k`` items, and earns the largest of their outcomes."""

    kind: Literal["k-max"]
    k: int
    rewards: RewardsSpec
    oracle: str = "greedy"
    reference: str = "auto"
    names: ItemNames = None

    def build(self, folder: Path) -> KMax:
        rewards = self.rewards.build(folder).named(self.names)
        return KMax(rewards, self.k, oracle=self.oracle, reference=self.reference)
