"""The ``expected-utility`` kind."""

from pathlib import Path
from typing import Any, Literal

from ...triggered.utility import ExpectedUtility
from ..rewards import RewardsSpec
from ..schema import AnyActions, ItemNames, ProblemSpec


class ExpectedUtilitySpec(ProblemSpec):
    """An action earns a named utility of the sum of its outcomes, such as ``{deadline = 30}``."""

    kind: Literal["expected-utility"]
    actions: AnyActions
    rewards: RewardsSpec
    utility: dict[str, Any]
    step: float | None = None
    reference: str = "auto"
    names: ItemNames = None

    def build(self, folder: Path) -> ExpectedUtility:
        items = self.actions.build(folder)
        rewards = self.rewards.build(folder, items.graph, grid=items.grid)
        actions = items.actions.named(self.names)
        return ExpectedUtility(actions, rewards, self.utility, step=self.step, reference=self.reference)
