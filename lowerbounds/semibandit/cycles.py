"""Violated rivals among the cycles of an exchange graph.

Raising several disjoint cycles by the sum of their gaps raises one of them by its own, so single cycles are
the only rivals that matter. The linear oracle cannot tell them from unions. Where shifts have limits that is
costly: an item that can be raised for free joins every tight rival in a union that is just as tight.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.clock import poll
from ...core.jit import borrow, compiled, jit
from ...oracles.evidence import Evidence
from ...oracles.sets.base import ActionSet
from ...oracles.sets.exchange_graph import ExchangeGraph
from ..batch import Batch
from .gaps import top_up

_SETTLED, _VIOLATED, _RETUNE, _GAVE_UP = range(4)
_MOST_STEPS = 1_000_000  # arcs looked at for one root, of which a cycle counts as _CYCLE_STEPS
_CYCLE_STEPS = 100
_MOST_RETUNES = 2
_FEW_ITEMS = 50  # Up to here, unions of cycles are too few to slow the search.
_CLEAR_GAP = 1e-6  # A cycle's gap is a sum of reduced costs, which leaves a smaller one too few digits.
_MOST_DOUBLINGS = 12
# Roots whose smallest gaps, and whose own λ, are within these factors share one table of longest walks.
_GAP_BAND, _MULTIPLIER_BAND = 1.25, 1.15
_FEW_STEPS = 20_000


@compiled
class CycleSearch(NamedTuple):
    """The cycles through a root arc, on arcs of lower rank. Arcs are sorted by tail."""

    evidence: Evidence
    lift: float
    starts: Ints
    tails: Ints
    heads: Ints
    ranks: Ints
    costs: Floats
    counts: Floats
    multipliers: Floats
    weights: Floats  # each arc's term in f
    open_arcs: Ints
    ahead: Floats  # the greatest weight from each node back to the root
    nexts: Ints
    on_path: Bools
    path: Ints
    positions: Ints
    totals: Floats
    held: Ints  # the ranks of the latest cycle
    latest: Floats  # its gap and its own λ


@jit
def _measure(search: CycleSearch, root: int, multiplier: float) -> bool:
    """Weigh the arcs at this λ, and find the way back from each node. Return False if a cycle pays."""
    search = borrow(search)
    tails, heads, ahead, weights = search.tails, search.heads, search.ahead, search.weights
    n_open = 0
    for arc in range(len(tails)):
        rank, weights[arc] = search.ranks[arc], -np.inf
        aside = tails[arc] == tails[root] or tails[arc] == heads[arc] or heads[arc] == heads[root]
        if arc == root or (rank < search.ranks[root] and not aside):
            gain = search.evidence.gain(rank, multiplier * search.counts[rank]) if rank >= 0 else 0.0
            weights[arc], search.open_arcs[n_open] = gain - search.costs[arc], arc
            n_open += arc != root
    for node in range(len(ahead)):
        ahead[node] = 0.0 if node == tails[root] else -np.inf
    for _ in range(len(ahead) + 1):
        node = -1
        for position in range(n_open):
            arc = search.open_arcs[position]
            if weights[arc] + ahead[heads[arc]] > ahead[tails[arc]]:
                node = tails[arc]
                ahead[node], search.nexts[node] = weights[arc] + ahead[heads[arc]], arc
        if node < 0:
            return True
        # Pointers that lead round a cycle show early that it pays.
        for _ in range(len(ahead)):
            node = node if node == tails[root] else heads[search.nexts[node]]
        if node != tails[root]:
            break
    return False


@jit
def _measure_all(search: CycleSearch, top: int, multiplier: float, table: Floats) -> bool:
    """Like `_measure`, for all roots up to rank ``top``: a row of ``table`` each (Floyd and Warshall)."""
    search = borrow(search)
    for end in range(len(table)):
        search.nexts[end] = search.starts[end]
        for node in range(len(table)):
            table[end, node] = 0.0 if node == end else -np.inf
    for arc in range(len(search.tails)):
        rank, tail, head = search.ranks[arc], search.tails[arc], search.heads[arc]
        if rank <= top:
            gain = search.evidence.gain(rank, multiplier * search.counts[rank]) if rank >= 0 else 0.0
            search.weights[arc] = gain - search.costs[arc]
            table[head, tail] = max(table[head, tail], search.weights[arc]) if head != tail else 0.0
    for middle in range(len(table)):
        if table[middle, middle] > 0:
            return False
        for end in range(len(table)):
            row, first, last = table[end], table[middle], table[end, middle]
            for node in range(len(table) if end != middle and last > -np.inf else 0):
                through, known = first[node] + last, row[node]
                row[node] = through if through > known else known
    return True


@jit
def _enumerate(
    search: CycleSearch, root: int, multiplier: float, may_retune: bool, most_steps: int
) -> tuple[int, int]:
    """Test each cycle with f > 0, the heaviest first. Return the outcome, and how many ranks are held."""
    search = borrow(search)
    path, positions, totals, heads = search.path, search.positions, search.totals, search.heads
    for node in range(len(search.on_path)):
        search.on_path[node] = node == heads[root]
    depth, path[0], positions[0], totals[0] = 0, root, -1, multiplier - search.lift + search.weights[root]
    steps = 0
    if not totals[0] + search.ahead[heads[root]] > 0:
        return _SETTLED, 0
    while depth >= 0 and steps < most_steps:
        node, position, steps = heads[path[depth]], positions[depth], steps + 1
        if node == search.tails[root]:
            size, gap, steps = 0, search.lift, steps + _CYCLE_STEPS
            for arc in path[: depth + 1]:
                search.held[size], gap = search.ranks[arc], gap + search.costs[arc]
                size += search.ranks[arc] >= 0
            value, slope = search.evidence.against(search.held[:size], gap, search.counts)
            search.latest[0], search.latest[1] = gap, 1 / slope
            if value < 1:
                return _VIOLATED, size
            if may_retune and not 0.8 < multiplier * slope < 1.25:
                return _RETUNE, size
            may_retune = False
        if node == search.tails[root] or search.starts[node] + position == search.starts[node + 1]:
            search.on_path[node], depth = False, depth - 1
            continue
        arc = search.nexts[node] if position < 0 else search.starts[node] + position
        positions[depth], total = position + 1, totals[depth] + search.weights[arc]
        fresh = not search.on_path[heads[arc]] and (position < 0 or arc != search.nexts[node])
        if fresh and search.ranks[arc] < search.ranks[root] and total + search.ahead[heads[arc]] > 0:
            depth += 1
            path[depth], positions[depth], totals[depth], search.on_path[heads[arc]] = arc, -1, total, True
    return _SETTLED if depth < 0 else _GAVE_UP, 0


@jit
def _sweep(
    search: CycleSearch,
    roots: Ints,
    turns: Ints,
    tops: Ints,
    shared: Floats,
    least: float,
    margin: float,
    unsettled: Bools,
) -> tuple[list[int], list[int], list[float]]:
    """Settle the ranks ``turns``. The first ones try the table for their ``tops`` and ``shared`` λ."""
    search, n, usable = borrow(search), len(search.ahead), False
    lengths, entries, plays = [0][:0], [0][:0], [0.0][:0]
    table = np.zeros((n, n) if len(tops) else (0, 0))
    for turn, rank in enumerate(turns):
        banded, root = turn < len(tops), roots[rank]
        if banded and (turn == 0 or tops[turn] != tops[turn - 1] or shared[turn] != shared[turn - 1]):
            poll()
            usable = _measure_all(search, tops[turn], shared[turn], table)
        if not unsettled[rank] or (banded and not usable):
            continue
        multiplier, floor = shared[turn] if banded else max(search.multipliers[rank], least), least
        for node in range(n * banded):
            search.ahead[node] = table[search.tails[root], node]
        retunes, doublings, outcome = _MOST_RETUNES * banded, 0, _RETUNE
        while outcome in (_RETUNE, _VIOLATED) and doublings < _MOST_DOUBLINGS:
            if not banded:
                poll()
            if not banded and not _measure(search, root, multiplier):
                multiplier, floor, doublings = 2 * multiplier, 2 * multiplier, doublings + 1
                continue
            most_steps = _FEW_STEPS if banded else _MOST_STEPS
            outcome, size = _enumerate(search, root, multiplier, retunes < _MOST_RETUNES, most_steps)
            search.multipliers[rank] = search.multipliers[rank] if banded else multiplier
            if outcome == _RETUNE:
                multiplier, retunes = max(search.latest[1], floor), retunes + 1
            elif outcome == _VIOLATED:
                held = search.held[:size]
                plays.append(top_up(search.evidence, held, search.latest[0], search.counts, margin))
                lengths.append(size)
                for j in range(size):
                    entries.append(held[j])
        unsettled[rank] = outcome != _SETTLED
    return lengths, entries, plays


class Cycles:
    """The search on one exchange graph. ``ranks`` has, for each arc, -1 or its item in ``evidence``.

    The items are ranked by ``smallest``, the least gap of a cycle through each.
    """

    def __init__(
        self, graph: ExchangeGraph, ranks: Ints, evidence: Evidence, smallest: Floats, lift: float
    ) -> None:
        self.graph, self.ranks, self.evidence, self.smallest, self.lift = (
            graph,
            ranks,
            evidence,
            smallest,
            lift,
        )
        self.roots = np.argsort(ranks)[-len(smallest) :].copy()

    def violated(
        self, counts: Floats, multipliers: Floats, own: Floats, margin: float, skipped: int = 0
    ) -> tuple[Batch, Floats, Bools]:
        """Top up ``counts`` like `violated_rivals`. Return the cycles, their plays, and what is unsettled.

        ``own`` is a good λ for each rank, or 0. The first ``skipped`` ranks are left unsettled.
        """
        graph, n_nodes, n_arcs = self.graph, int(self.graph.tails[-1]) + 1, len(self.ranks)
        search = CycleSearch(
            self.evidence,
            self.lift,
            np.searchsorted(graph.tails, np.arange(n_nodes + 1)),
            graph.tails,
            graph.heads,
            self.ranks,
            graph.costs,
            counts,
            multipliers,
            np.zeros(n_arcs),
            np.zeros(n_arcs, np.int64),
            np.zeros(n_nodes),
            np.zeros(n_nodes, np.int64),
            np.zeros(n_nodes, np.bool_),
            np.zeros(n_nodes + 1, np.int64),
            np.zeros(n_nodes + 1, np.int64),
            np.zeros(n_nodes + 1),
            np.zeros(n_nodes + 1, np.int64),
            np.zeros(2),
        )
        (banded, tops, shared), unsettled = self._bands(own, n_nodes), np.ones(len(counts), np.bool_)
        turns, least = np.append(banded, np.arange(len(counts))), self.smallest[0] / 4
        unsettled[:skipped] = False
        lengths, entries, plays = _sweep(search, self.roots, turns, tops, shared, least, margin, unsettled)
        unsettled[:skipped] = True
        return Batch.sized(lengths, entries), np.array(plays), unsettled

    def _bands(self, own: Floats, n_nodes: int) -> tuple[Ints, Ints, Floats]:
        """Return the ranks that share a table with enough others, each with its table's top rank and λ."""
        bands = np.floor(np.log(self.smallest) / np.log(_GAP_BAND))
        cells = np.rint(np.log(np.maximum(own, self.smallest / 20)) / np.log(_MULTIPLIER_BAND))
        _, groups, sizes = np.unique(bands * 1e6 + cells, return_inverse=True, return_counts=True)
        ranks = np.argsort(groups, kind="stable")
        ranks = ranks[(16.0 * sizes * len(self.ranks) > n_nodes**3)[groups[ranks]]]
        return ranks, np.searchsorted(bands, bands[ranks], "right") - 1, _MULTIPLIER_BAND ** cells[ranks]


def suits_cycles(actions: ActionSet, n_items: int) -> bool:
    """Return whether unions of cycles would slow the linear oracle."""
    return actions.has_many_exchanges and n_items > _FEW_ITEMS


def near_ties(smallest: Floats, scale: float) -> int:
    """Return how many of the first ranks have gaps with too few digits for this search."""
    return int(smallest.searchsorted(_CLEAR_GAP * scale, "right"))
