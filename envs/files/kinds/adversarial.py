"""The ``adversarial`` kind."""

from pathlib import Path
from typing import Literal

import numpy as np

from ....core.errors import InputError
from ...adversarial import Adversarial
from ..numbers import Numbers
from ..rewards import RewardsSpec
from ..schema import AnyActions, ItemNames, ProblemSpec


class AdversarialSpec(ProblemSpec):
    """Losses come from the table ``losses``, one row a round, or are drawn from the family ``rewards``."""

    kind: Literal["adversarial"]
    actions: AnyActions
    losses: Numbers | None = None
    rewards: RewardsSpec | None = None
    feedback: str = "semi-bandit"
    names: ItemNames = None

    def build(self, folder: Path) -> Adversarial:
        items = self.actions.build(folder)
        actions = items.actions.named(self.names)
        if self.losses and not self.rewards:
            losses = self.losses.named(folder, "losses")
            # A heading cannot hold the two ends of an edge, so those of edges are no more than titles.
            losses = np.asarray(losses) if items.graph or items.grid else losses
            return Adversarial(actions, losses, self.feedback)
        if self.rewards and not self.losses:
            return Adversarial(
                actions, self.rewards.build(folder, items.graph, grid=items.grid), self.feedback
            )
        raise InputError("An adversarial problem needs exactly one of the keys 'losses' and 'rewards'.")
