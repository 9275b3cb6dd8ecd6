"""The ``cascade`` and ``contextual-cascade`` kinds."""

from pathlib import Path
from typing import Literal

from ...triggered.cascade import Cascade
from ...triggered.contextual import ContextualCascade
from ..numbers import Numbers
from ..rewards import RewardsSpec
from ..schema import AnyActions, ProblemSpec


class ListsSpec(ProblemSpec):
    """Lists of any ``slots`` items, or the actions of a set."""

    slots: int | None = None
    actions: AnyActions | None = None
    conjunctive: bool = False


class CascadeSpec(ListsSpec):
    """A list is seen up to its first 1, or if it is conjunctive, its first 0."""

    kind: Literal["cascade"]
    rewards: RewardsSpec
    order: str = "decreasing"
    reference: str = "auto"

    def build(self, folder: Path) -> Cascade:
        actions, graph, grid = self.actions.build(folder) if self.actions else (None, None, None)
        return Cascade(
            self.rewards.build(folder, graph, grid=grid),
            self.slots,
            actions=actions,
            conjunctive=self.conjunctive,
            order=self.order,
            reference=self.reference,
        )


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
            self.slots,
            discounts=self.discounts.vector(folder, "discounts") if self.discounts else None,
            actions=self.actions.build(folder).actions if self.actions else None,
            conjunctive=self.conjunctive,
        )
