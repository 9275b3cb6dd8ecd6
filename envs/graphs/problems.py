"""Feedback graphs, variance matrices, and graphs that vary."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, floats, unmasked
from ...core.errors import InputError
from ...core.gaps import gaps_of
from ...core.names import Labels, labels_of, names_of, square, taken
from ...core.rewards import Gaussian, Rewards, as_rewards
from ...oracles.graphs.graph import FeedbackGraph, as_graph
from ...oracles.kernels.arcs import NO_ARCS, Arcs
from ...oracles.sets.edges import Edges, is_networkx
from ..problem import Problem, known_noise
from .structure import SHOWN, GraphStructure, MatrixStructure, SideStructure, VaryingStructure, with_loops
from .world import GraphWorld, graph_world

MOST_ARCS_SHOWN = 25_000_000
"""A random graph that is shown is drawn whole in every round."""


class SideProblem(Problem):
    """A bandit in which playing one arm shows the outcomes of some arms."""

    structure: SideStructure
    rewards: Rewards

    @property
    def means(self) -> Floats:
        """The true means."""
        return self.rewards.means

    @property
    def gaps(self) -> Floats:
        """The regret of one play of each arm."""
        return gaps_of(-self.means if self.structure.minimize else self.means)


def _arms(graph: FeedbackGraph, given: Any = None) -> Labels:
    """Return the arms as their nodes' ids or, where a file has them, their nodes' names."""
    if not isinstance(given, Edges) or given.names is given.nodes:
        return Labels.of(graph.labels)
    names = dict(zip(given.nodes, given.names))
    return Labels(graph.n_arms, [graph.labels, [names.get(node, node) for node in graph.labels]])


class GraphBandit(SideProblem):
    """Playing arm i earns its outcome, and shows the outcome of j for each arc from i to j.

    An arm without a loop earns its outcome but is not told it.

    Parameters
    ----------
    graph : NetworkX graph, list of edges, or FeedbackGraph
    rewards : Rewards
        One distribution an arm.
    minimize : bool
        Whether outcomes are costs.
    **options
        ``directed``, ``self_loops`` and ``nodes``, as for `FeedbackGraph`.

    Examples
    --------
    >>> from polyarm import Bernoulli
    >>> GraphBandit([(0, 1)], Bernoulli([0.2, 0.5, 0.7])).graph
    <FeedbackGraph, undirected, 3 arms, strong>
    """

    structure: GraphStructure
    stationary = True

    def __init__(self, graph: Any, rewards: Rewards, minimize: bool = False, **options: Any) -> None:
        feedback = as_graph(graph, len(as_rewards(rewards)), **options)
        self.rewards = rewards.joined(_arms(feedback, graph))
        self.structure = GraphStructure(feedback, minimize=minimize, **known_noise(self.rewards))

    @property
    def graph(self) -> FeedbackGraph:
        """Which arms each arm shows."""
        return self.structure.graph

    @property
    def labels(self) -> Sequence[Hashable]:
        """The user's own name for each arm."""
        return self.graph.labels

    def world(self, key: int, horizon: int) -> GraphWorld:
        return graph_world(self.structure, self.rewards, self.means, self.graph.shows, key)

    def spec(self) -> dict[str, Any]:
        parts = {"graph": self.graph.spec(), "rewards": self.rewards.spec()}
        return {"kind": "graph-bandit", "minimize": self.structure.minimize, **parts}


class SideObservations(GraphBandit):
    """Playing arm i shows, for each j, an independent draw from N(``means[j]``, ``sd[i][j]``²).

    After Wu, György and Szepesvári, "Online learning with Gaussian payoffs and side observations",
    NeurIPS 2015. None or infinity in ``sd`` marks what is not shown.
    """

    def __init__(self, means: ArrayLike, sd: Any, minimize: bool = False) -> None:
        (means, names), sd = labels_of(means, "means"), square(sd, "sd")
        if rows := names_of(sd, "sd"):
            order = Labels.of(names or range(len(rows.keys))).order(rows, "sd")
            sd = taken(sd, order)[:, order]
        self.structure = MatrixStructure(unmasked(sd, "sd"), minimize=minimize)
        if (size := len(floats(means, "means"))) != self.structure.n_items:
            raise InputError(f"Got {size} means, but sd has {self.structure.n_items} rows; pass one an arm.")
        self.rewards = Gaussian(means, self.structure.sd)

    def world(self, key: int, horizon: int) -> GraphWorld:
        noise, arcs = Gaussian(np.zeros(len(self.means))), self.graph.shows
        return graph_world(self.structure, noise, self.means, arcs, key, arc_sd=self.structure.arc_sd)

    def spec(self) -> dict[str, Any]:
        sd = np.full((len(self.means),) * 2, None)
        sd[self.graph.tails, self.graph.shows.heads] = self.structure.arc_sd
        parts = {"means": self.means.tolist(), "sd": sd.tolist()}
        return {"kind": "side-observations", "minimize": self.structure.minimize, **parts}


class VaryingGraphBandit(SideProblem):
    """Round t has the graph ``graphs[(t - 1) % len(graphs)]``. Every arm always shows itself.

    ``shown`` says whether learners see the round's graph ``"before"`` they choose, ``"after"``, or
    ``"never"``. The other arguments are those of `GraphBandit`.
    """

    structure: VaryingStructure

    def __init__(
        self,
        graphs: Iterable[Any],
        rewards: Rewards,
        minimize: bool = False,
        *,
        shown: str = "before",
        **options: Any,
    ) -> None:
        if not isinstance(graphs, Iterable) or is_networkx(graphs):
            raise InputError("graphs must be a list of graphs. For one fixed graph, pass [graph].")
        self.graphs = [with_loops(as_graph(graph, len(as_rewards(rewards)), **options)) for graph in graphs]
        if not self.graphs:
            raise InputError("graphs is empty; pass at least one graph.")
        if any(list(graph.labels) != list(self.graphs[0].labels) for graph in self.graphs[1:]):
            raise InputError("The graphs have different nodes, or another order of them. Pass nodes.")
        self.rewards = rewards.joined(_arms(self.graphs[0]))
        noise = known_noise(self.rewards)
        known: dict[str, Any] = {
            "graphs": self.graphs,
            "directed": any(graph.directed for graph in self.graphs),
        }
        self.structure = VaryingStructure(len(rewards), shown=shown, minimize=minimize, **known, **noise)

    def world(self, key: int, horizon: int) -> GraphWorld:
        return graph_world(self.structure, self.rewards, self.means, self.structure.stack.shows, key)

    def spec(self) -> dict[str, Any]:
        known = {"minimize": self.structure.minimize, "shown": self.structure.shown}
        graphs = [graph.spec() for graph in self.graphs]
        return {"kind": "varying-graph", **known, "graphs": graphs, "rewards": self.rewards.spec()}


class ErdosRenyiBandit(SideProblem):
    """Each round draws a new graph: all loops, and every other arc with the given probability.

    Parameters
    ----------
    probability : float or list
        The chance of an arc. A list gives one for each round, and is gone through again and again.
    rewards : Rewards
    minimize : bool
    directed : bool
        If false, one draw decides both arcs of a pair.
    shown : {"before", "after", "never"}
        When learners see the round's graph. They always know ``probability``.

    Notes
    -----
    For a learner that never sees the graph, or a built-in one that never reads it, only the played arm's arcs
    are drawn. If the graph is undirected, they are not those that the other learners meet in that round.
    """

    structure: VaryingStructure

    def __init__(
        self,
        probability: ArrayLike,
        rewards: Rewards,
        minimize: bool = False,
        *,
        directed: bool = False,
        shown: str = "before",
    ) -> None:
        self.rewards = as_rewards(rewards).joined(Labels(len(rewards)))
        noise = known_noise(self.rewards)
        self.structure = VaryingStructure(
            len(rewards), shown=shown, directed=directed, probability=probability, minimize=minimize, **noise
        )
        if not len(self.structure.probabilities):
            raise InputError("probability is empty; pass one number, or one for each round.")
        self._n_arcs = len(rewards) * (1 + (len(rewards) - 1) * self.structure.probabilities.max())
        if shown != "never" and self._n_arcs > MOST_ARCS_SHOWN:
            raise InputError(
                f"A random graph that is shown can have at most {MOST_ARCS_SHOWN:,} arcs on average."
            )

    def world(self, key: int, horizon: int) -> GraphWorld:
        structure, n_arms = self.structure, len(self.rewards)
        if structure.shown == "never":
            return self.blind_world(key, horizon)
        # By Bernstein's inequality, a draw has more arcs than this with a chance below 1e-40.
        size = min(n_arms**2, int(self._n_arcs + 20 * math.sqrt(self._n_arcs)) + 200)
        room, halves = (Arcs(np.zeros(n_arms + 1, np.int64), np.zeros(size, np.int64)) for _ in range(2))
        halves = NO_ARCS if structure.directed else halves
        return graph_world(structure, self.rewards, self.means, room, key, halves=halves)

    def blind_world(self, key: int, horizon: int) -> GraphWorld:
        n_arms = len(self.rewards)
        room = Arcs(np.zeros(n_arms + 1, np.int64), np.zeros(n_arms, np.int64))
        return graph_world(self.structure, self.rewards, self.means, room, key)._replace(
            shown=SHOWN.index("never")
        )

    def spec(self) -> dict[str, Any]:
        known = {name: getattr(self.structure, name) for name in ("minimize", "shown", "directed")}
        chances = self.structure.probabilities.tolist()
        return {"kind": "erdos-renyi", **known, "probability": chances, "rewards": self.rewards.spec()}
