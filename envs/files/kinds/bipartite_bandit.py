"""The ``bipartite-bandit`` kind."""

from pathlib import Path
from typing import Literal

from ...graphs.bipartite import BipartiteBandit
from ..rewards import RewardsSpec
from ..schema import ProblemSpec


class BipartiteBanditSpec(ProblemSpec):
    """Action j earns the items ``earns[j]``, and shows these and ``shows[j]``."""

    kind: Literal["bipartite-bandit"]
    earns: list[list[int]]
    shows: list[list[int]]
    rewards: RewardsSpec
    minimize: bool = False

    def build(self, folder: Path) -> BipartiteBandit:
        return BipartiteBandit(self.earns, self.shows, self.rewards.build(folder), self.minimize)
