"""The proof, by arithmetic alone, that no route's prices add up to more than its gap."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.clock import poll
from ...core.jit import jit
from ...oracles.sets.routes.adjacency import Adjacency
from ...oracles.sets.routes.shortest import NOWHERE
from ..batch import Batch
from ..proof import Certificate, amounts, demand
from .cuts import cut_rows
from .network import Digraph, Network

_ROUNDING = 2e-15  # of the length of the shortest walk through an arc, as in its reduced cost
_MOST_REPAIRS = 30


@dataclass(frozen=True, eq=False)
class Potentials(Certificate):
    """A dual solution of the flow relaxation: it allows each arc (u, v) a price of

        reduced cost − potential(u) + potential(v) + toll(u) − Σ multiplier · (the arc's entry in a cut).

    A route pays each toll at most once, and keeps every cut. So its allowances add up to at most its gap,
    if potential(source) − potential(target) ≥ Σ tolls.
    """

    kind: ClassVar[str] = "route-potentials"

    potentials: Floats
    tolls: Floats
    cuts: Batch
    multipliers: Floats

    def allowances(self, network: Network) -> Floats:
        """Return the price that each arc may have."""
        drops = self.potentials[network.tails] - self.potentials[network.heads]
        charges = self.multipliers @ cut_rows(network, self.cuts)
        return np.asarray(network.reduced - drops + self.tolls[network.tails] - charges)

    def prove(self, network: Network, prices: Floats) -> None:
        """Raise a `CertificateError` unless this shows that the items' prices are dual feasible."""
        n, cuts, potentials = network.n_nodes, self.cuts, self.potentials
        demand(potentials.shape == (n,) and np.isfinite(potentials).all(), "a potential is missing")
        tolls, multipliers = (
            amounts(self.tolls, "tolls", n),
            amounts(self.multipliers, "multipliers", len(cuts)),
        )
        nodes = cuts.entries
        demand(cuts.lengths.all() and ((nodes >= 0) & (nodes < n)).all(), "a cut is no set of nodes")
        demand(np.diff(np.sort(cuts.owners * n + nodes)).all(), "a cut repeats a node")
        demand((nodes != network.target).all(), "a cut holds the target")
        rounding = 8 * _ROUNDING * network.walks
        # Huge terms that cancel would hide a violation.
        sizes = (
            np.abs(potentials[network.tails])
            + tolls[network.tails]
            + multipliers @ abs(cut_rows(network, cuts))
        )
        demand(sizes.max() <= 1e3 * network.walks.max(), "its potentials are too large to be checked")
        demand(
            (prices[network.items] <= self.allowances(network) + rounding).all(), "a link's price is too high"
        )
        spare = potentials[network.source] - potentials[network.target] - tolls.sum()
        demand(spare >= -rounding[network.best].sum(), "its tolls exceed the fall in potential")


def repaired(network: Network, rough: Potentials, floors: Floats, order: Ints) -> Potentials | None:
    """Return nearby potentials that allow no arc a negative price, and the optimal route's arcs just 0.

    Those are shortest distances, once no cycle is negative. One that is lowers the multipliers behind it.
    Nodes that come early in the ``order`` move least.
    """
    best, rows, m = network.best, cut_rows(network, rough.cuts), len(network.tails)
    tails, heads = (
        np.append(network.tails, network.heads[best]),
        np.append(network.heads, network.tails[best]),
    )
    graph, rounding = (
        Digraph(tails, heads, network.n_nodes),
        _ROUNDING * np.append(network.walks, network.walks[best]),
    )
    multipliers, tolls = rough.multipliers.copy(), rough.tolls.copy()
    for attempt in range(_MOST_REPAIRS):
        trial = Potentials(rough.potentials, tolls, rough.cuts, multipliers)
        allowed = trial.allowances(network)
        lengths = np.append(allowed - floors, -allowed[best])
        distances, *found = _distances(graph.ahead, tails, lengths, rounding)
        if not len(cycles := Batch.sized(*found)):
            # The distances may move a busy node for the sake of an idle one, so move the busy ones back.
            kept, slacks = multipliers > 0, np.maximum(lengths + distances[tails] - distances[heads], 0.0)
            distances += _nearest(graph.ahead, graph.behind, slacks, -distances, order)
            return Potentials(rough.potentials - distances, tolls, rough.cuts.take(kept), multipliers[kept])
        uses = cycles.matrix(len(tails)).tocsc()
        from scipy import sparse

        uses = uses[:, :m] - uses[:, m:] @ Batch.singles(best).matrix(m)
        charges = sparse.hstack([uses @ rows.T, -uses @ Batch.singles(network.tails).matrix(network.n_nodes)])
        charges, values = charges.tocsr().maximum(0), np.append(multipliers, tolls)
        debts = -cycles.reduce(np.add, lengths[cycles.entries]) * 1.3**attempt * 1.2
        funds = np.maximum(uses.maximum(0) @ floors, 1e-100)
        floors = floors * (
            1 - uses.maximum(0).multiply(np.minimum(debts / funds, 1)[:, None]).max(axis=0).toarray()
        )
        shares = np.clip((debts - funds) / np.maximum(charges @ values, 1e-100), 0.0, 1.0)
        values *= 1 - charges.sign().multiply(shares[:, None]).max(axis=0).toarray()
        multipliers, tolls = values[: len(multipliers)], values[len(multipliers) :]
    return None


@jit
def _distances(
    arcs: Adjacency, tails: Ints, lengths: Floats, rounding: Floats
) -> tuple[Floats, list[int], list[int]]:
    """Return the shortest distances to each node from anywhere (Bellman and Ford), or negative cycles."""
    n, sizes, entries = len(arcs.starts) - 1, [0][:0], [0][:0]
    distances, by, settled = np.zeros(n), np.zeros(n, np.int64), np.zeros(n, np.bool_)
    for node in range(n):
        by[node] = NOWHERE
    changed, sweep = True, 0
    while changed and not len(sizes):
        poll()
        changed, sweep = False, sweep + 1
        for node in range(n):
            if not settled[node]:
                settled[node] = True
                for place in range(arcs.starts[node], arcs.starts[node + 1]):
                    arc, head = arcs.edges[place], arcs.heads[place]
                    if distances[node] + lengths[arc] < distances[head] - rounding[arc]:
                        distances[head], by[head] = distances[node] + lengths[arc], arc
                        settled[head], changed = False, True
        # A cycle among the last arcs is negative.
        walks = np.zeros(n, np.int64)
        for start in range(n if sweep % 16 == 0 else 0):
            node = start
            while walks[node] == 0 and by[node] != NOWHERE:
                walks[node], node = start + 1, tails[by[node]]
            if walks[node] == start + 1:
                sizes.append(0)
                while walks[node] > 0:
                    entries.append(by[node])
                    sizes[-1], walks[node], node = sizes[-1] + 1, -1, tails[by[node]]
    return distances, sizes, entries


@jit
def _nearest(ahead: Adjacency, behind: Adjacency, slacks: Floats, goals: Floats, order: Ints) -> Floats:
    """Return values that rise along no arc by more than its slack, each in turn nearest to its goal."""
    limits, top = np.zeros((2, len(goals))), goals.max()  # each node's upper limit, and minus its lower one
    for node in range(len(goals)):
        limits[0, node] = top
    for first in order:
        value = min(max(goals[first], -limits[1, first]), limits[0, first])
        for way in range(2):
            arcs, limit, queue = behind if way else ahead, limits[way], [first]
            limit[first] = -value if way else value
            for node in queue:
                for place in range(arcs.starts[node], arcs.starts[node + 1]):
                    if limit[node] + slacks[arcs.edges[place]] < limit[arcs.heads[place]]:
                        limit[arcs.heads[place]] = limit[node] + slacks[arcs.edges[place]]
                        queue.append(arcs.heads[place])
    return limits[0]  # type: ignore[no-any-return]
