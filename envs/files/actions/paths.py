"""The ``paths`` kind of action set."""

from pathlib import Path
from typing import Literal

from ....oracles.sets.routes.paths import Paths
from ..graphs.spec import GraphSpec, Label
from ..schema import ActionsSpec, Items


class PathsSpec(GraphSpec, ActionsSpec):
    """The simple paths from one node to another."""

    kind: Literal["paths"]
    source: Label
    target: Label
    zones: list[Label] | None = None

    def build(self, folder: Path) -> Items:
        graph = self.read(folder)
        return Items(Paths(graph, self.source, self.target, zones=self.zones), graph)
