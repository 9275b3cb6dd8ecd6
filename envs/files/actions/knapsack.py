"""The ``knapsack`` kind of action set."""

from pathlib import Path
from typing import Literal

from ....oracles.sets.knapsack import Knapsack
from ..numbers import Numbers
from ..schema import ActionsSpec, Items


class KnapsackSpec(ActionsSpec):
    """The sets whose weight fits."""

    kind: Literal["knapsack"]
    weights: Numbers
    capacity: float

    def build(self, folder: Path) -> Items:
        return Items(Knapsack(self.weights.by_item(folder, "weights"), self.capacity))
