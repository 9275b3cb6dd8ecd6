"""The ``listed`` kind of action set."""

from pathlib import Path
from typing import Literal

from pydantic import StrictBool

from ....oracles.sets.listed import Listed
from ..schema import ActionsSpec, Items


class ListedSpec(ActionsSpec):
    """One of the listed sets."""

    kind: Literal["listed"]
    d: int
    actions: list[list[StrictBool | int]]

    def build(self, folder: Path) -> Items:
        return Items(Listed(self.d, self.actions))
