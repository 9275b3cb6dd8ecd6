"""The ``laminar`` kind of action set."""

from pathlib import Path
from typing import Literal

from pydantic import StrictBool

from ....oracles.sets.matroids.laminar import Laminar
from ..schema import ActionsSpec, Items


class LaminarSpec(ActionsSpec):
    """The bases of a laminar matroid."""

    kind: Literal["laminar"]
    d: int
    sets: list[list[StrictBool | int]]
    capacities: list[int]

    def build(self, folder: Path) -> Items:
        return Items(Laminar(self.d, self.sets, self.capacities))
