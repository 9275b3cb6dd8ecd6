"""The observations that plays can give, as a cone with a linear cost."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...oracles.kernels.arcs import arcs_in
from ...oracles.sets.exchange_graph import ExchangeGraph
from ..batch import Batch
from .gaps import Actions, Gaps, Plays

_HARMLESS = 1e-6  # an imbalance, as a share of a typical flow


class Scaled(NamedTuple):
    """A cone with its amounts in their typical sizes, its costs in ``unit``, and rows of entries near 1."""

    costs: Floats
    unit: float
    observed: Any
    balance: Any


class Cone:
    """Amounts α ≥ 0 of cost ``costs @ α``. The first rows of ``matrix @ α`` are the ranked items' counts.

    Its other rows must be 0. ``amounts`` and ``slacks`` are the typical sizes of α and of its reduced costs.
    """

    matrix: Any
    costs: Floats
    amounts: Floats
    slacks: Floats

    def plays(self, amounts: Floats) -> Plays:
        """Return the plays that these amounts stand for."""
        raise NotImplementedError

    def scaled(self, counts: Floats) -> Scaled:
        """Return the cone for a solver, whose tolerances are absolute. ``counts`` are the items' units."""
        matrix, costs, n = (self.matrix * self.amounts).tocsr(), self.costs * self.amounts, len(counts)
        units = np.append(counts, abs(matrix[n:]) @ np.ones(len(costs)))
        matrix = (matrix / units[:, None]).tocsr()
        return Scaled(costs / costs.max(), float(costs.max()), matrix[:n], matrix[n:])


class Columns(Cone):
    """The plays of some actions."""

    def __init__(self, gaps: Gaps, rows: Actions) -> None:
        self.actions, self.matrix = rows, rows.ranks.matrix(len(gaps)).T
        self.costs = self.slacks = rows.gaps
        self.amounts = gaps.unit_weights(rows) / rows.gaps

    def plays(self, amounts: Floats) -> Plays:
        return Plays(self.actions, amounts)


class Circulations(Cone):
    """The plays of all actions, as flows around the cycles of an exchange graph: the exact convex hull."""

    def __init__(self, gaps: Gaps, graph: ExchangeGraph) -> None:
        from scipy import sparse

        self.gaps, self.graph = gaps, graph
        self.ranks = np.append(gaps.ranks, -1)[graph.items]
        arcs = np.flatnonzero(self.ranks >= 0)
        counted = sparse.csc_array(
            (np.ones(len(arcs)), (self.ranks[arcs], arcs)), (len(gaps), len(self.ranks))
        )
        self.matrix = sparse.vstack([counted, graph.balance], format="csc")
        self.costs, self.slacks = graph.costs, graph.shortest
        variances = np.append(gaps.scales, np.median(gaps.scales))[self.ranks]
        self.amounts = variances / (self.slacks + gaps.lift) / (self.slacks + gaps.lift)

    def plays(self, amounts: Floats) -> Plays:
        lengths, arcs, rates = self.graph.cycles(_conserved(self.graph, amounts))
        cycles, best, d = Batch.sized(lengths, arcs), self.gaps.optimum.best, len(self.gaps.ranks)
        if self.graph.leaving is None or not len(rates):
            return Plays(self.gaps.cheapest(cycles.renumber(self.ranks)), rates)
        kept = Batch.sized(np.full(len(rates), len(best)), np.tile(best, len(rates))).matrix(d)
        held = (
            kept + cycles.renumber(self.graph.items).matrix(d) - cycles.renumber(self.graph.leaving).matrix(d)
        )
        return Plays(self.gaps.listed(Batch(*arcs_in(held))), rates)


def _conserved(graph: ExchangeGraph, flows: Floats) -> Floats:
    """Return flows whose imbalance has been moved onto the largest of them, along a spanning forest.

    A near-tie has a huge flow, whose slight imbalance would swallow whole cycles of the others.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.sparse.linalg import spsolve

    imbalance = graph.balance @ flows
    if not np.abs(imbalance).max(initial=0.0) > _HARMLESS * np.median(flows):
        return flows
    order, n_nodes = np.argsort(-flows), int(graph.tails[-1]) + 1
    tails, heads = graph.tails[order], graph.heads[order]
    places = np.unique(tails * n_nodes + heads, return_index=True)[1]  # the largest of parallel arcs
    ends = np.array([tails[places], heads[places]], np.int32)  # Older SciPy takes no wider ones here.
    forest = minimum_spanning_tree(csr_array((places + 1.0, tuple(ends)), (n_nodes,) * 2))
    arcs, flows = order[forest.data.astype(np.int64) - 1], flows.copy()
    flows[arcs] -= spsolve(graph.balance[:, arcs], imbalance)
    return flows


def circulations(gaps: Gaps) -> Circulations | None:
    """Return the cone of all actions, if the set has an exchange graph."""
    return None if gaps.exchanges is None else Circulations(gaps, gaps.exchanges)
