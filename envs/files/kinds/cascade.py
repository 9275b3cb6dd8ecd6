"""The ``cascade`` and ``contextual-cascade`` kinds."""

from pathlib import Path
from typing import Any, Literal

from ....oracles.sets.base import ActionSet
from ....oracles.sets.msets import MSets
from ...triggered.cascade import Cascade
from ...triggered.contextual import ContextualCascade
from ..numbers import Numbers
from ..rewards import RewardsSpec
from ..schema import AnyActions, ItemNames, ProblemSpec


class ListsSpec(ProblemSpec):
    """Lists of any ``slots`` items, or the actions of a set."""

    slots: int | None = None
    actions: AnyActions | None = None
    conjunctive: bool = False
    names: ItemNames = None

    def lists(self, actions: ActionSet | None) -> dict[str, Any]:
        """Return a cascade's arguments for its lists. Names go with a set, so with them slots become one."""
        slots = self.slots
        if actions is None and slots is not None and self.names:
            actions, slots = MSets(len(self.names), slots, exact=True), None
        actions = None if actions is None else actions.named(self.names)
        return {"slots": slots, "actions": actions, "conjunctive": self.conjunctive}


class CascadeSpec(ListsSpec):
    """A list is seen up to its first 1, or if it is conjunctive, its first 0."""

    kind: Literal["cascade"]
    rewards: RewardsSpec
    order: str = "decreasing"
    reference: str = "auto"

    def build(self, folder: Path) -> Cascade:
        actions, graph, grid = self.actions.build(folder) if self.actions else (None, None, None)
        rewards = self.rewards.build(folder, graph, grid=grid)
        return Cascade(rewards, **self.lists(actions), order=self.order, reference=self.reference)


class ContextualCascadeSpec(ListsSpec):
    """A cascade whose means are linear in each round's features."""

    kind: Literal["contextual-cascade"]
    parameter: Numbers
    features: Numbers
    discounts: Numbers | None = None

    def build(self, folder: Path) -> ContextualCascade:
        return ContextualCascade(
            self.parameter.by_item(folder, "parameter"),
            self.features.named(folder, "features"),
            discounts=self.discounts.vector(folder, "discounts") if self.discounts else None,
            **self.lists(self.actions.build(folder).actions if self.actions else None),
        )
