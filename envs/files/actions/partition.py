"""The ``partition`` kind of action set."""

from pathlib import Path
from typing import Literal

from pydantic import StrictBool

from ....oracles.sets.matroids.laminar import Partition
from ..schema import ActionsSpec, Items


class PartitionSpec(ActionsSpec):
    """The bases of a partition matroid."""

    kind: Literal["partition"]
    d: int
    sets: list[list[StrictBool | int]]
    capacities: list[int]

    def build(self, folder: Path) -> Items:
        return Items(Partition(self.d, self.sets, self.capacities))
