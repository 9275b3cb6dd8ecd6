"""The ``sleeping`` kind."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from ....core.errors import InputError
from ...sleeping import Sleeping
from ..instances import load, locate
from ..numbers import Numbers
from ..schema import ProblemSpec
from ..text import read_document


class SleepingSpec(ProblemSpec):
    """Another problem, whose items are up with given chances: its table, its file, or an example's name."""

    kind: Literal["sleeping"]
    problem: dict[str, Any] | str
    availability: Numbers

    def build(self, folder: Path) -> Sleeping:
        if (
            isinstance(self.problem, str)
            and read_document(locate(self.problem, folder)).get("kind") == self.kind
        ):
            raise InputError(f"{self.problem} is itself a sleeping problem. Give all chances in one file.")
        problem: Any = load(self.problem, folder=folder)
        chances = self.availability.named(folder, "availability")
        if np.shape(chances)[1:] == (1,) and problem.structure.n_items > 1:
            chances = self.availability.flat(chances, "availability")
        return Sleeping(problem, chances)
