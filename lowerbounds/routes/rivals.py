"""Separation on a road network: the rivals with too little evidence against them.

A *hub* is a node of an optimal route. If some route wins under an alternative, then so does one that leaves
the hubs only once. So the rivals are the *detours*, from one hub to another through no third.

By `Evidence`, the evidence against a detour is the greatest, over multipliers ν, of a sum along it:

    Σ_i [ν c_i + min_δ (w_i kl_i(δ) − ν δ)]  −  (the same along the optimal route between the two hubs).

No term of the first sum is negative, since δ_i ≤ c_i. So shortest paths find many violated detours, and a
label search with one sum for each of finitely many multipliers proves that none is left.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints
from ...core.clock import check
from ...core.errors import SolverError
from ...core.jit import borrow, jit
from ...oracles.evidence import Evidence, Tangents, tangents, variances_within
from ...oracles.sets.routes.shortest import NOWHERE, PathTree
from ..batch import Batch
from ..semibandit.gaps import top_up
from .labels import paths_below
from .network import Digraph, Network

MOST_ROOM = 2**26
"""The most numbers in all labels of a search: 540 MB."""

_MOST_FOUND = 200_000  # items in the rivals of one quick search
_FIRST_ROOM = 2**23
_GRID_DENSITY = 3  # multipliers to a factor of 2
_SAME = 1e-7  # The evidence is flat in ν, so an error of this share in ν is one of 1e-14 in it.
_UNSEEN = 1e-13  # of the count that rules out a gap as long as the optimal route
_ROUNDING = 2e-14  # of a sum's greatest term
_OVERSHOOT = 1e-7
_MOST_BASE = 30  # multipliers to start with


class Rivals(NamedTuple):
    """Routes that leave the hubs once: their arcs, the items whose means can move for them, their gaps."""

    arcs: Batch
    moved: Batch
    gaps: Floats

    def take(self, chosen: Ints | Bools) -> "Rivals":
        """Return the chosen rivals."""
        return Rivals(self.arcs.take(chosen), self.moved.take(chosen), self.gaps[chosen])

    def join(self, other: "Rivals") -> "Rivals":
        """Return these rivals and then the others."""
        return Rivals(self.arcs + other.arcs, self.moved + other.moved, np.append(self.gaps, other.gaps))


NO_RIVALS = Rivals(Batch.of(), Batch.of(), np.zeros(0))


class RivalSearch:
    """The detours are the paths of a graph in which all hubs are one ``origin`` and one ``end``.

    If the optimal route is ``contested``, as for T*, its means can move too. It must be the only optimal one.
    """

    def __init__(self, network: Network, evidence: Evidence, lift: float, *, contested: bool = False) -> None:
        self.network, self.evidence, self.lift = network, evidence, lift
        n, tails, heads = network.n_nodes, network.tails, network.heads
        self.raised = network.items[network.best]
        self.contested = contested
        skipped = np.isin(network.items, self.raised) if self.contested else network.optimal
        hubs = network.stops if self.contested else np.union1d(tails[skipped], heads[skipped])
        self.places = np.full(n, NOWHERE)
        self.places[hubs] = np.arange(len(hubs))
        self.hubs, self.arcs, self.ends = hubs, np.flatnonzero(~skipped), (n, n + 1)
        self.left, self.met = self.places[tails[self.arcs]], self.places[heads[self.arcs]]
        self.graph = Digraph(
            np.where(self.left < 0, tails[self.arcs], n),
            np.where(self.met < 0, heads[self.arcs], n + 1),
            n + 2,
        )
        self.before = Batch.of(each[::-1] for each in network.traced(network.outward, hubs))
        self.after = network.traced(network.homeward, hubs)
        # A Gaussian rival with evidence 1 has the multiplier 2 / gap.
        gaps = network.excesses[network.excesses > 0] + lift
        most, least = (2 / gaps.min(), 1 / gaps.max()) if len(gaps) else (1.0, 1.0)
        self.base = np.geomspace(least, most, min(_MOST_BASE, math.ceil(math.log2(most / least)) + 1))
        self.room = _FIRST_ROOM
        d, movable = len(evidence.rooms), evidence.rooms > 0
        self._numbers = np.where(movable, np.arange(d), -1)
        variances = variances_within(evidence, np.zeros(d))
        self.holding = np.divide(variances, evidence.rooms, np.zeros(d), where=movable)
        """The count, per unit of ν, below which an item's shift is about its whole room."""
        self.unseen = (
            _UNSEEN * variances / np.maximum(network.item_costs, network.length or 1.0) ** 2 + 1e-100
        )
        """Counts that stand for no observation."""
        shares = network.costs / (network.costs.mean() * len(network.best) or 1.0)
        self.price_scales = np.zeros(d)
        """About the regret of one more observation of each item."""
        np.maximum.at(
            self.price_scales,
            network.items,
            np.minimum(network.costs, network.excesses * np.minimum(1, shares)),
        )

    def movable(self, items: Batch) -> Batch:
        """Return the lists without the items whose means cannot move."""
        return items.renumber(self._numbers)

    def tangents(self, rivals: Rivals, counts: Floats) -> Tangents:
        """Return the evidence that positive ``counts`` give against each rival, with its derivatives."""
        return tangents(
            self.evidence, rivals.moved.starts, rivals.moved.entries, rivals.gaps + self.lift, counts
        )

    def multipliers(self, rivals: Rivals, counts: Floats) -> tuple[Floats, Floats]:
        """Return the evidence against each rival, and its multiplier."""
        moved = rivals.moved
        return _against(self.evidence, moved.starts, moved.entries, rivals.gaps + self.lift, counts)

    def top_ups(self, rivals: Rivals, counts: Floats, level: float) -> Floats:
        """Return plays of each rival that, with the ``counts``, give all of them this much evidence."""
        moved, gaps = rivals.moved, rivals.gaps + self.lift
        return level * _top_ups(self.evidence, moved.starts, moved.entries, gaps, counts / level, _OVERSHOOT)

    def quick(self, counts: Floats, level: float, rng: np.random.Generator) -> Rivals:
        """Return some rivals with evidence below ``level``: for each arc, a likely one through it."""
        graph, (origin, end) = self.graph, self.ends
        multipliers = self.base * 2 ** rng.uniform(-0.5, 0.5, len(self.base))
        terms, found = self._terms(counts, multipliers)[0][1:], NO_RIVALS
        excesses = self.network.excesses[self.arcs] + self.lift
        for row, multiplier in zip(terms, multipliers):
            check()
            # A multiplier suits gaps of about 2/ν. Far wider detours would look better than they are.
            widths = excesses * multiplier / (3 * 2 ** rng.uniform(-1, 1))
            row[widths > 1] = math.inf
            before, after = graph.tree(graph.ahead, row, origin), graph.tree(graph.behind, row, end)
            reached = before.distances[graph.tails] + row + after.distances[graph.heads] < math.inf
            wanted = np.flatnonzero(reached & (widths > 0.1))
            lengths, arcs = _through(before, after, graph.tails, graph.heads, wanted)
            rivals = self._rivals(Batch.sized(lengths, arcs))
            found = found.join(self._worst(rivals.take(self.multipliers(rivals, counts)[0] < level), counts))
        return self._worst(found.take(found.moved.distinct()[0]), counts)

    def exact(self, counts: Floats, level: float, known: Rivals) -> tuple[Rivals, float]:
        """Return rivals with evidence below ``level``, or else none and a floor on the evidence against all.

        The floor is the level, unless memory ran out. ``known`` rivals suggest multipliers.
        """
        multipliers = self.grid(counts, level, known)
        while True:
            rivals, _, reached = self.below(counts, level, multipliers, self.room)
            evidence, own = self.multipliers(rivals, counts)
            if (evidence < level).any():
                return rivals.take(evidence < level), 0.0
            if len(more := _covering(multipliers, evidence, own, level)) > len(multipliers):
                multipliers = more
            elif reached >= level or not self.enlarge():
                return NO_RIVALS, reached

    def grid(self, counts: Floats, level: float, known: Rivals) -> Floats:
        """Return multipliers of all sizes, with enough to show it if a ``known`` rival reaches the level."""
        multipliers = np.geomspace(self.base[0], 2 * self.base[-1], _GRID_DENSITY * len(self.base))
        return _covering(multipliers, *self.multipliers(known, counts), level)

    def below(
        self, counts: Floats, level: float, multipliers: Floats, room: int
    ) -> tuple[Rivals, float, float]:
        """Return rivals that no multiplier shows to reach the level, and the floors of `paths_below`.

        The first floor holds for the evidence against all rivals. The labels hold at most ``room`` numbers.
        """
        graph, (terms, constants) = self.graph, self._terms(counts, multipliers)
        rests = np.array([graph.tree(graph.behind, row, self.ends[1]).distances for row in terms])
        tables = np.ascontiguousarray(terms.T), np.ascontiguousarray(rests.T - constants)
        lengths, arcs, floor, reached = paths_below(
            graph.ahead, graph.heads, self.ends, *tables, level, room // len(terms)
        )
        return self._rivals(Batch.sized(lengths, arcs), backward=True), floor, reached

    def enlarge(self) -> bool:
        """Allow the label search more memory, and return whether that was possible."""
        before, self.room = self.room, min(8 * self.room, MOST_ROOM)
        return self.room > before

    def _worst(self, rivals: Rivals, counts: Floats) -> Rivals:
        """Thin the rivals out: keep the worst through each item, and then the most violated."""
        moved = rivals.moved
        if len(moved.entries) <= _MOST_FOUND:
            return rivals
        evidence, least = self.multipliers(rivals, counts)[0], np.full(len(counts), math.inf)
        np.minimum.at(least, moved.entries, moved.spread(evidence))
        covering = moved.reduce(np.maximum, least[moved.entries]) >= evidence
        order = np.lexsort((evidence, ~covering))
        return rivals.take(order[(moved.lengths[order].cumsum() <= _MOST_FOUND) | covering[order]])

    def _terms(self, counts: Floats, multipliers: Floats) -> tuple[Floats, Floats]:
        """Return each arc's term and the constant to subtract from a sum, with one row a multiplier.

        Row 0 stands for ν = ∞. It rules out the detours that can at most tie.
        """
        network, evidence, costs = self.network, self.evidence, self.network.item_costs
        endless = 1e30 / (network.length or 1.0)
        gains = np.vstack([endless * (1 - TIE) * evidence.rooms, _gains(evidence, counts, multipliers)])
        factors = np.append(endless, multipliers)[:, None]
        items = network.items[self.arcs]
        terms = np.maximum(factors * costs[items] - gains[:, items], 0.0)
        reached = factors * network.outward.distances[self.hubs]
        if self.contested:
            # A gain above this cap already makes the sum negative, and would only drown the others.
            cap = factors * (costs.sum() + self.lift)
            reached[:, 1:] += np.minimum(gains[:, self.raised], cap).cumsum(axis=1)
        whole = reached.max(axis=1, keepdims=True)
        terms += np.where(self.left < 0, 0.0, reached[:, self.left])
        terms += np.where(self.met < 0, 0.0, whole - reached[:, self.met])
        constants = whole[:, 0] - factors[:, 0] * self.lift
        constants[0] -= endless * (evidence.tie[0] + network.tie) + _ROUNDING * whole[0, 0]
        if np.isnan(terms).any():  # Every comparison would fail, which a search takes for a proof.
            raise SolverError("The evidence on these routes overflows. Rescale the costs or their noise.")
        return terms, constants

    def _rivals(self, detours: Batch, *, backward: bool = False) -> Rivals:
        """Return the routes of those detours that lead forward. No other can win."""
        network, steps, reached = self.network, detours.entries, self.network.outward.distances[self.hubs]
        if backward:
            mirrors = np.repeat(detours.starts[:-1] + detours.starts[1:] - 1, detours.lengths)
            steps = steps[mirrors - np.arange(len(steps))]
        left, met = self.left[steps[detours.starts[:-1]]], self.met[steps[detours.starts[1:] - 1]]
        forward = left < met if self.contested else reached[left] + network.tie < reached[met]
        middle, left, met = Batch(detours.starts, self.arcs[steps]).take(forward), left[forward], met[forward]
        routes = _chained(self.before.take(left), middle, self.after.take(met))
        moved = network.items_of(middle)
        if self.contested:
            bypassed = Batch.sized(met - left, np.zeros((met - left).sum()))
            places = np.repeat(left - bypassed.starts[:-1], met - left) + np.arange(len(bypassed.entries))
            moved = _chained(moved, Batch(bypassed.starts, self.raised[places]))
        else:
            moved = self.movable(moved)
        return Rivals(routes, moved, network.gaps(network.items_of(routes)))


def _chained(*parts: Batch) -> Batch:
    """Return, for each k, list k of all parts in one list."""
    order = np.arange(len(parts) * len(parts[0])).reshape(len(parts), -1).T.ravel()
    mixed = sum(parts, Batch.of()).take(order)
    return Batch(mixed.starts[:: len(parts)].copy(), mixed.entries)


def _covering(multipliers: Floats, evidence: Floats, own: Floats, level: float) -> Floats:
    """Add multipliers until each rival whose evidence reaches the level has one that shows it.

    An error of the share ε in a rival's own multiplier loses at most the share ε² of its evidence.
    """
    chosen = np.flatnonzero((evidence >= level) & (own > 0) & (own < math.inf))
    errors, own = np.clip(0.9 * np.sqrt(1 - level / evidence[chosen]), _SAME, 0.3), own[chosen]
    while len(own):
        padded = np.concatenate([[0.0], np.sort(multipliers), [math.inf]])
        lacking = padded[np.searchsorted(padded, own * (1 - errors))] > own * (1 + errors)
        errors, own = errors[lacking], own[lacking]
        if len(own):
            multipliers = np.append(multipliers, own[errors.argmin()])
    return np.sort(multipliers)


@jit
def _against(
    evidence: Evidence, starts: Ints, items: Ints, gaps: Floats, counts: Floats
) -> tuple[Floats, Floats]:
    evidence, values, multipliers = borrow(evidence), np.zeros(len(gaps)), np.zeros(len(gaps))
    for k in range(len(gaps)):
        values[k], multipliers[k] = evidence.against(items[starts[k] : starts[k + 1]], gaps[k], counts)
    return values, multipliers


@jit
def _gains(evidence: Evidence, counts: Floats, multipliers: Floats) -> Floats:
    """Return the greatest ν δ − w kl(δ), for each multiplier and each item."""
    evidence, gains = borrow(evidence), np.zeros((len(multipliers), len(counts)))
    for k in range(len(multipliers)):
        for item in range(len(counts)):
            shift = evidence.shift(item, multipliers[k] / counts[item])
            gains[k, item] = multipliers[k] * shift - counts[item] * evidence.divergence(item, shift)
    return gains


@jit
def _through(
    before: PathTree, after: PathTree, tails: Ints, heads: Ints, wanted: Ints
) -> tuple[list[int], list[int]]:
    """Return the simple paths along both trees and one wanted arc, with none through an arc twice chosen."""
    lengths, entries, path = [0][:0], [0][:0], np.empty(2 * len(before.parents), np.int64)
    visits, done = np.zeros(len(before.parents), np.int64), np.zeros(len(tails), np.bool_)
    for arc in wanted:
        if done[arc]:
            continue
        middle = before.trace(tails[arc], path, 0)
        for j in range(middle // 2):
            path[j], path[middle - 1 - j] = path[middle - 1 - j], path[j]
        path[middle] = arc
        length, simple = after.trace(heads[arc], path, middle + 1), True
        for step in path[:length]:
            simple, visits[heads[step]] = simple and visits[heads[step]] != arc + 1, arc + 1
        if simple:
            lengths.append(length)
            for step in path[:length]:
                entries.append(step)
                # An arc in both trees gives this path again.
                done[step] |= before.edges[heads[step]] == step and after.edges[tails[step]] == step
    return lengths, entries


@jit
def _top_ups(
    evidence: Evidence, starts: Ints, items: Ints, gaps: Floats, counts: Floats, margin: float
) -> Floats:
    rates = np.zeros(len(gaps))
    for k in np.argsort(gaps):
        rates[k] = top_up(evidence, items[starts[k] : starts[k + 1]], gaps[k], counts, margin)
    return rates
