"""The lower end: the program with flows in place of plays.

Plays of routes add up to a flow that keeps every connectivity cut, so the least cost of such a flow is at
most the constant. Optimal routes are free. So the flow is taken less any number of one optimal route: it is
a circulation, which may be negative on that route, and whose flow out of that route's nodes is at most 0.
"""

import numpy as np

from ...core.arrays import Floats
from ..batch import Batch, sums
from .cuts import cut_rows, violated_cuts
from .master import Master, Rows
from .potentials import Potentials, repaired
from .rivals import Rivals, RivalSearch

_MOST_IDLE = 5  # A cut is dropped after so many rounds without a multiplier.


class FlowMaster(Master):
    """The variables are the flows on the arcs."""

    def __init__(self, search: RivalSearch, rivals: Rivals) -> None:
        from scipy import sparse

        self.network = network = search.network
        m, n = len(network.tails), network.n_nodes
        super().__init__(
            search,
            rivals,
            np.zeros(len(rivals.gaps)),
            search.movable(Batch.singles(network.items)),
            network.reduced,
            np.zeros(m),
        )
        self.on_best = np.isin(np.arange(m), network.best)
        passes = Batch.singles(network.tails).matrix(n).T.tocsr()[network.stops[:-1]]
        self.fixed_rows = sparse.vstack([network.balance, -passes], format="csr")
        self.cuts, self.idle, self.rows = Batch.of(), np.zeros(0), self.fixed_rows
        self.duals = np.zeros(self.rows.shape[0])

    def step(self) -> None:
        """Improve the flow and its multipliers."""
        network, n, flows = self.network, self.network.n_nodes, np.abs(self.amounts)
        ends = np.append(network.tails, network.heads)
        around = self._around()
        sizes = flows + 0.2 * np.minimum(around[network.tails], around[network.heads])
        # A node's potential is as large as the prices of the flow that passes it.
        prices = (self.prices + self.search.price_scales)[network.items]
        scales = sums(ends, np.tile(sizes * prices * ~self.on_best, 2), n) / np.maximum(
            sums(ends, np.tile(sizes, 2), n), 1e-300
        )
        scales = np.maximum(scales, 1e-3 * self.search.price_scales[self.search.price_scales > 0].min())
        firsts = np.append(network.stops[:-1], self.cuts.entries[self.cuts.starts[:-1]])
        dual_sizes = np.append(0.5 * scales, self.duals[n:] + 0.1 * scales[firsts])
        rows = Rows(self.rows, n, self.duals, dual_sizes)
        self.duals = self.advance(sizes, np.where(self.on_best, -np.inf, 0.0), rows)

    def top_up(self, rivals: Rivals, level: float) -> None:
        rates = self.search.top_ups(rivals, self.counts, level)
        self.amounts = (
            self.amounts + rivals.arcs.totals(rates, len(self.amounts)) - self.on_best * rates.sum()
        )

    def add_cuts(self, margin: float) -> None:
        """Add the cuts that the flow breaks by more than the share ``margin``, and drop idle ones."""
        from scipy import sparse

        network, fixed = self.network, self.fixed_rows.shape[0]
        flows = self.amounts + self.on_best * 4 * np.abs(self.amounts).max()
        slack = margin * (self._around() + sums(network.tails, self.amounts * ~self.on_best, network.n_nodes))
        found = violated_cuts(network, flows, slack)
        # The other cuts are the rows of the optimal route's nodes, or hold once it is played more.
        rows, with_source = (
            cut_rows(network, found),
            found.reduce(np.add, 1 * (found.entries == network.source)),
        )
        found = found.take((rows @ self.on_best == 0) & (with_source == 0) & (rows @ self.amounts < 0))
        self.idle = np.where(self.duals[fixed:] > 0, 0, self.idle + 1)
        kept = self.idle <= _MOST_IDLE
        cuts = self.cuts.take(kept) + found
        marked = Batch(cuts.starts, cuts.entries.copy())
        marked.entries[cuts.starts[:-1]] += network.n_nodes
        first = np.sort(marked.distinct()[0])
        self.cuts, self.idle = cuts.take(first), np.append(self.idle[kept], np.zeros(len(found)))[first]
        self.duals = np.append(
            self.duals[:fixed], np.append(self.duals[fixed:][kept], np.zeros(len(found)))[first]
        )
        self.rows = sparse.vstack([self.fixed_rows, cut_rows(network, self.cuts)], format="csr")

    def proof(self, share: float) -> tuple[Potentials, Floats] | None:
        """Return potentials near this share of the multipliers, and the price that they allow each item."""
        network, n, fixed = self.network, self.network.n_nodes, self.fixed_rows.shape[0]
        duals, used = share * self.duals, self.duals[fixed:] > 0
        tolls = sums(network.stops[:-1], duals[n:fixed], n)
        proof = repaired(
            network,
            Potentials(duals[:n], tolls, self.cuts.take(used), duals[fixed:][used]),
            0.9 * share * self.prices[network.items],
            np.argsort(-self._around()),
        )
        if proof is None:
            return None
        allowed = np.full(len(self.prices), np.inf)
        np.minimum.at(allowed, network.items, np.maximum(proof.allowances(network), 0.0))
        return proof, allowed

    def _around(self) -> Floats:
        """Return the mean flow on each node's arcs off the optimal route, or a small one if there is none."""
        network, n, flows = self.network, self.network.n_nodes, self.amounts * ~self.on_best
        ends = np.append(network.tails, network.heads)
        means = sums(ends, np.tile(flows, 2), n) / np.maximum(np.bincount(ends, minlength=n), 1)
        return np.maximum(means, np.quantile(means[means > 0], 0.5))
