"""The ``transversal`` kind of action set."""

from pathlib import Path
from typing import Literal

from pydantic import StrictBool

from ....oracles.sets.matroids.transversal import Transversal
from ..schema import ActionsSpec, Items


class TransversalSpec(ActionsSpec):
    """The largest sets of items that can each be given to a different worker."""

    kind: Literal["transversal"]
    d: int
    workers: list[list[StrictBool | int]]

    def build(self, folder: Path) -> Items:
        return Items(Transversal(self.d, self.workers))
