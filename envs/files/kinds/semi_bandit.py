"""The ``semi-bandit`` and ``partial-monitoring`` kinds."""

from pathlib import Path
from typing import Literal

from ....core.errors import InputError
from ...problem import Problem
from ...semibandit import SemiBandit
from ..rewards import RewardsSpec
from ..schema import AnyActions, ItemNames, ProblemSpec


class SemiBanditSpec(ProblemSpec):
    """An action is a set of items. It shows the outcome of each or, in partial monitoring, only their sum."""

    kind: Literal["semi-bandit", "partial-monitoring"]
    actions: AnyActions
    rewards: RewardsSpec
    minimize: bool = False
    mean_range: tuple[float | None, float | None] | None = None
    names: ItemNames = None
    feedback: Literal["items", "sum"] | None = None

    def build(self, folder: Path) -> Problem:
        items = self.actions.build(folder)
        actions = items.actions.named(self.names)
        rewards = self.rewards.build(folder, items.graph, grid=items.grid)
        if self.kind == "semi-bandit":
            feedback = self.feedback or "items"
            return SemiBandit(actions, rewards, self.minimize, mean_range=self.mean_range, feedback=feedback)
        for key in "mean_range", "feedback":
            if getattr(self, key) is not None:
                raise InputError(f"{key} is for the kind 'semi-bandit', not for 'partial-monitoring'.")
        from ...monitoring import PartialMonitoring

        return PartialMonitoring(actions, rewards, minimize=self.minimize)
