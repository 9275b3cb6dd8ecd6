"""The ``coverage`` kind."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from ...triggered.coverage import Coverage
from ..graphs.spec import GraphSpec
from ..rewards import RewardsSpec
from ..schema import ProblemSpec


class CoverageSpec(GraphSpec, ProblemSpec):
    """Each edge goes from a page to a user, and an action is ``k`` pages."""

    kind: Literal["coverage"]
    k: int
    rewards: RewardsSpec
    oracle: str = "greedy"
    reference: str = "auto"

    def build(self, folder: Path) -> Coverage:
        # Pages and users may share labels, so (0, 1) and (1, 0) are never one edge.
        graph = self.read_arcs(folder) or self.read(folder)
        if self.directed is None and not graph.ordered:
            graph = replace(graph, directed=False)
        rewards = self.rewards.build(folder, graph)
        return Coverage(graph, rewards, self.k, oracle=self.oracle, reference=self.reference)
