"""What a learner knows of an influence problem: the graph, the number of seeds, and the oracle."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, integer, number
from ...core.errors import InputError, unknown
from ...core.jit import jit
from ...oracles.sets.edges import Edges, is_networkx
from ...oracles.triggered.linked import EXACT, GREEDY, Guarantee
from ...oracles.triggered.opim import SampledSeeds, fixed_schedule, opim_schedule
from ...oracles.triggered.spread import (
    ExactSeeds,
    Network,
    cascade,
    network,
)
from .structure import OwnOracle, Smoothness, TriggeredStructure, refuse_solver, renumbered, subsets

MOST_EXACT_ARCS = 20
"""Spreads are exact up to this many arcs with a chance strictly between 0 and 1."""


class InfluenceStructure(TriggeredStructure):
    """Sets of ``k`` seed nodes, which show every arc out of each active node. See `Influence`."""

    description = "influence problem"

    def __init__(
        self,
        graph: Any,
        k: int,
        *,
        directed: bool | None = None,
        oracle: str | OwnOracle = "opim-c",
        epsilon: float = 0.1,
        delta: float | None = None,
        rr_sets: int | None = None,
    ) -> None:
        listed = not isinstance(graph, Edges) and not is_networkx(graph)
        edges = self.edges = Edges.of(graph, True if listed and directed is None else directed)
        if not len(edges):
            raise InputError("The graph has no edge.")
        self.nodes, ends = renumbered(edges.nodes, np.array([edges.tails, edges.heads]))
        back = np.flatnonzero((ends[0] != ends[1]) & (not edges.directed))
        self.tails, self.heads = np.append(ends[0], ends[1, back]), np.append(ends[1], ends[0, back])
        self.arc_edges = np.append(np.arange(len(edges)), back)
        """The edge that each arc comes from."""
        super().__init__(len(self.tails), family="bernoulli")
        self.naming = Edges(self.nodes, self.tails, self.heads, True).naming
        n_nodes = len(self.nodes)
        self.size = self.k = integer(k, "k, the number of seed nodes,", least=1, most=n_nodes)
        self.oracle, self.epsilon = oracle, number(epsilon, "epsilon", above=0, below=GREEDY.alpha)
        self.delta = 1 / max(n_nodes, 2) if delta is None else number(delta, "delta", least=1e-300, below=1)
        self.rr_sets = None if rr_sets is None else integer(rr_sets, "rr_sets", least=1, most=10**8)
        if rr_sets is not None and oracle != "opim-c":
            raise InputError("rr_sets fixes the number of RR sets of the default oracle, and fits no other.")
        if callable(oracle):
            self.use_oracle(oracle)
        elif oracle == "exact":
            if self.n_items > MOST_EXACT_ARCS or subsets(n_nodes, self.k) is None:
                raise InputError(
                    f"The exact oracle takes at most {MOST_EXACT_ARCS} arcs and 100,000 seed sets."
                )
            self.guarantee = EXACT
        elif oracle != "opim-c":
            raise unknown("oracle", oracle, ("opim-c", "exact"))
        elif rr_sets is None:
            self.guarantee = Guarantee(GREEDY.alpha - self.epsilon, 1 - self.delta)

    @property
    def n_choices(self) -> int:
        return len(self.nodes)

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.nodes

    @property
    def arcs(self) -> list[tuple[Hashable, Hashable]]:
        """Each item as the labels of its tail and head."""
        return [(self.nodes[tail], self.nodes[head]) for tail, head in zip(self.tails, self.heads)]

    @property
    def smoothness(self) -> Smoothness:
        net = self.network(np.ones(self.n_items))[0]
        return Smoothness(float(self.n_choices * self.n_items), float(_widest_reach(net)), self.n_items)

    def network(self, means: Floats) -> tuple[Network, Ints]:
        """Return the arcs grouped by tail, and the item that each is."""
        return network(self.n_choices, self.tails, self.heads, means)

    def chooser(self, solver: str) -> ExactSeeds | SampledSeeds:
        refuse_solver(solver, "The oracle of influence")
        if self.oracle != "exact":
            return self.sampled_seeds(self.rr_sets)
        actions = subsets(self.n_choices, self.k)
        assert actions is not None  # The constructor has counted them.
        return ExactSeeds(*self.network(np.zeros(self.n_items)), actions, np.zeros(len(actions)))

    def sampled_seeds(self, rr_sets: int | None) -> SampledSeeds:
        """Return greedy on so many RR sets, or OPIM-C if that is None."""
        n = self.n_choices
        plan = fixed_schedule(rr_sets) if rr_sets else opim_schedule(n, self.k, self.epsilon, self.delta)
        net, arcs = network(n, self.heads, self.tails, np.zeros(self.n_items))
        merged = Network(*(array.copy() for array in net))  # type: ignore[arg-type]
        return SampledSeeds(
            net, arcs, merged, plan, np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(2)
        )

    def checked_action(self, action: ArrayLike) -> Ints:
        return self.distinct(action, "nodes", self.k)


@jit
def _widest_reach(net: Network) -> int:
    """Return the most nodes that one node reaches. A node that another reaches cannot beat it."""
    reached, root, widest = np.zeros(len(net.active), np.int64), np.zeros(1, np.int64), 0
    for node in range(len(reached)):
        if not reached[node]:
            root[0] = node
            size = cascade(net, 0, root)
            widest = max(widest, size)
            for place in range(size):
                reached[net.queue[place]] = 1
    return widest
