"""The kinds ``graph-bandit``, ``side-observations``, ``varying-graph``, ``erdos-renyi``."""

import math
from pathlib import Path
from typing import Literal

from ....oracles.graphs.graph import FeedbackGraph
from ...graphs.problems import ErdosRenyiBandit, GraphBandit, SideObservations, VaryingGraphBandit
from ..graphs.spec import GraphSpec
from ..numbers import Numbers
from ..rewards import RewardsSpec
from ..schema import ProblemSpec

Shown = Literal["before", "after", "never"]


class FeedbackGraphSpec(GraphSpec):
    """A graph whose nodes are the arms. An arc from i to j means that playing i shows j."""

    self_loops: bool = True
    parallel: bool = True
    """Repeated arcs are merged, so a list of events gives the right graph."""

    def build(self, folder: Path, n_arms: int) -> FeedbackGraph:
        """Return the graph."""
        graph = self.read(folder).links()
        # Whole numbers that are typed in are the arms' own, as in a list in Python.
        edges = graph.pairs if isinstance(self.edges, list | tuple) else graph
        nodes = None if self.nodes is None else graph.nodes
        return FeedbackGraph(edges, n_arms, directed=graph.directed, self_loops=self.self_loops, nodes=nodes)


class GraphBanditSpec(ProblemSpec):
    """An action is one arm, and shows the outcomes of the arms that it points to."""

    kind: Literal["graph-bandit"]
    graph: FeedbackGraphSpec
    rewards: RewardsSpec
    minimize: bool = False

    def build(self, folder: Path) -> GraphBandit:
        rewards = self.rewards.build(folder)
        return GraphBandit(self.graph.build(folder, len(rewards)), rewards, self.minimize)


class SideObservationsSpec(ProblemSpec):
    """Playing arm i shows arm j with the standard deviation in row i and column j."""

    kind: Literal["side-observations"]
    means: Numbers
    sd: Numbers
    minimize: bool = False

    def build(self, folder: Path) -> SideObservations:
        sd = self.sd.named(folder, "sd", missing=math.inf)
        return SideObservations(self.means.by_item(folder, "means"), sd, self.minimize)


class VaryingGraphSpec(ProblemSpec):
    """The graphs come in turn, one a round."""

    kind: Literal["varying-graph"]
    graphs: list[FeedbackGraphSpec]
    rewards: RewardsSpec
    shown: Shown = "before"
    minimize: bool = False

    def build(self, folder: Path) -> VaryingGraphBandit:
        rewards = self.rewards.build(folder)
        graphs = [graph.build(folder, len(rewards)) for graph in self.graphs]
        return VaryingGraphBandit(graphs, rewards, self.minimize, shown=self.shown)


class ErdosRenyiSpec(ProblemSpec):
    """Each round draws a new graph."""

    kind: Literal["erdos-renyi"]
    probability: Numbers
    rewards: RewardsSpec
    directed: bool = False
    shown: Shown = "before"
    minimize: bool = False

    def build(self, folder: Path) -> ErdosRenyiBandit:
        chances, rewards = (
            self.probability.per_item(folder, "probability").ravel(),
            self.rewards.build(folder),
        )
        return ErdosRenyiBandit(chances, rewards, self.minimize, directed=self.directed, shown=self.shown)
