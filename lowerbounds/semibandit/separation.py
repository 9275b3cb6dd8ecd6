"""The exact search for violated rivals, with repair. It needs only the set's linear oracle.

A rival x is violated iff its ESCB index exceeds the optimum, that is iff for every λ ≥ 0

    f_x(λ) = λ + Σ_{i∈x} max_δ [δ − λ w_i kl_i(δ)] − Δ_x > 0.

For one λ, the linear oracle maximises f over any part of the set. That bound is weak on the whole set,
whose gaps differ widely, so the rivals are first split by their item of highest rank. Within such a part
the gaps that matter are alike, and one or two values of λ usually settle it. If not, it is branched on.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Signs
from ...core.clock import poll
from ...core.jit import borrow, compiled, jit
from ...oracles.evidence import Evidence
from ...oracles.sets.operations import FREE, IN, NO_ACTION, OUT
from ...oracles.sets.threshold import ThresholdOracle
from ..batch import Batch
from .cycles import Cycles, near_ties, suits_cycles
from .gaps import ActionGap, Actions, Gaps, top_up

_SETTLED, _VIOLATED, _OPEN = range(3)
_LOW, _HIGH, _LATEST = 0, 1, 2
_TRIES = 6  # values of λ between two actions, before branching
_SAME_MULTIPLIER = 1e-9  # f is flat at its minimum, so an error of this share in λ is one of 1e-18 in f.


@compiled
class RivalSearch(NamedTuple):
    """The state of the search for violated rivals."""

    oracle: ThresholdOracle
    action_gap: ActionGap
    evidence: Evidence
    lift: float
    items: Ints
    ranks: Ints
    counts: Floats
    multipliers: Floats  # the λ that last settled each rank's part
    weights: Floats
    fixed: Signs
    actions: Ints  # one that wants a lower λ, one that wants a higher, and the latest
    lengths: Ints
    gaps: Floats
    held: Ints  # the ranks of the latest
    marks: Ints

    def excess(self, slot: int, multiplier: float) -> float:
        """Return f for one of the three actions."""
        total = multiplier - self.gaps[slot]
        for j in range(self.lengths[slot]):
            rank = self.ranks[self.actions[slot, j]]
            if rank >= 0:
                total += self.evidence.gain(rank, multiplier * self.counts[rank])
        return total  # type: ignore[no-any-return]

    def latest_ranks(self) -> Ints:
        """Return the ranks of the latest action's items."""
        size = 0
        for j in range(self.lengths[_LATEST]):
            self.held[size] = self.ranks[self.actions[_LATEST, j]]
            size += self.held[size] >= 0
        return self.held[:size]


@jit
def _branch(search: RivalSearch, depth: int, waiting: list[tuple[int, int, int]]) -> None:
    """Queue two parts, with an item fixed in and out, such that neither holds both bracketing actions."""
    search, parting = borrow(search), -1
    for slot in range(2):
        for item in search.actions[slot, : search.lengths[slot]]:
            search.marks[item] += 1
    for slot in range(2):
        for item in search.actions[slot, : search.lengths[slot]]:
            parting = max(parting, search.ranks[item] if search.marks[item] == 1 else -1)
            search.marks[item] = 0
    if parting >= 0:
        waiting.append((depth, search.items[parting], OUT))
        waiting.append((depth, search.items[parting], IN))


@jit
def _settle(search: RivalSearch, root: int) -> int:
    """Return `_SETTLED` if no rival under ``fixed`` is violated, and `_VIOLATED` if the latest is.

    Otherwise the part is `_OPEN` to branching.
    """
    search = borrow(search)
    multiplier, low, high, tries, latest = search.multipliers[root], -1.0, -1.0, 0, search.actions[_LATEST]
    while True:
        floor = search.action_gap.optimum + search.lift - multiplier
        for rank in range(root + 1):
            item, gain = search.items[rank], search.evidence.gain(rank, multiplier * search.counts[rank])
            search.weights[item] = search.action_gap.values[item] + (
                gain if search.fixed[item] == FREE else 0.0
            )
            floor -= gain if search.fixed[item] == IN else 0.0
        length = search.oracle.exceed(search.weights, search.fixed, floor, latest)
        if length == NO_ACTION:
            return _SETTLED
        gap = search.action_gap.gap(latest[:length]) + search.lift
        search.lengths[_LATEST], search.gaps[_LATEST], search.multipliers[root] = length, gap, multiplier
        if search.excess(_LATEST, multiplier) <= 0:
            return _SETTLED
        value, slope = search.evidence.against(search.latest_ranks(), gap, search.counts)
        if value < 1:
            return _VIOLATED
        # This action has f = λ (1 − evidence) ≤ 0 at its own λ.
        own = 1 / slope
        if abs(own - multiplier) <= _SAME_MULTIPLIER * multiplier:
            return _SETTLED
        slot = _LOW if own < multiplier else _HIGH
        low, high = (own, high) if slot == _LOW else (low, own)
        search.lengths[slot], search.gaps[slot] = length, gap
        for j in range(length):
            search.actions[slot, j] = latest[j]
        if low < 0 or high < 0:
            multiplier = own
            continue
        left, right, too_high, too_low, tries = low, high, True, True, tries + 1
        for _ in range(30):
            multiplier = (left + right) / 2
            too_high, too_low = search.excess(_LOW, multiplier) > 0, search.excess(_HIGH, multiplier) > 0
            if too_high == too_low:
                break
            left, right = (left, multiplier) if too_high else (multiplier, right)
        if too_high or too_low or tries > _TRIES:
            search.multipliers[root] = multiplier
            return _OPEN


@jit
def _sweep(
    search: RivalSearch, wanted: Bools, margin: float, patience: float
) -> tuple[list[int], list[int], list[float]]:
    """Top up violated rivals until none is left. Return them and their plays.

    Only the ``wanted`` ranks' parts are searched. They stay marked if ``patience`` branchings do not suffice.
    """
    search = borrow(search)
    lengths, entries, plays, trail = [0][:0], [0][:0], [0.0][:0], [0][:0]
    for root in range(len(search.items)):
        search.fixed[search.items[root]] = FREE
        waiting = [(0, search.items[root], IN)][: int(wanted[root])]
        left = patience
        while len(waiting) > 0 and left >= 0:
            depth, item, state = waiting.pop()
            while len(trail) > depth:
                search.fixed[trail.pop()] = FREE
            trail.append(item)
            search.fixed[item], outcome = state, _VIOLATED
            while outcome == _VIOLATED:
                poll()
                outcome = _settle(search, root)
                if outcome == _VIOLATED:
                    gap, ranks = search.gaps[_LATEST], search.latest_ranks()
                    plays.append(top_up(search.evidence, ranks, gap, search.counts, margin))
                    lengths.append(search.lengths[_LATEST])
                    for j in range(lengths[-1]):
                        entries.append(search.actions[_LATEST, j])
            if outcome == _OPEN:
                _branch(search, depth + 1, waiting)
                left -= 1
        wanted[root] = len(waiting) > 0
    return lengths, entries, plays


class Violated(NamedTuple):
    """Violated rivals, the plays of them that repair the counts, and whether the search was finished."""

    rivals: Actions
    plays: Floats
    complete: bool


def violated_rivals(
    gaps: Gaps,
    counts: Floats,
    *,
    margin: float = 1e-6,
    multipliers: Floats | None = None,
    patience: float = math.inf,
) -> Violated:
    """Return violated rivals, and plays of them which, added to positive ``counts``, leave none violated.

    Each is topped up to an evidence of about ``1 + margin``.
    ``multipliers`` carries the values of λ from one search to the next; start it at half the smallest gaps.
    A part of the set is left unfinished after ``patience`` branchings.
    """
    counts, multipliers = (
        counts.copy(),
        (gaps.smallest + gaps.lift) / 2 if multipliers is None else multipliers,
    )
    cycles, added, wanted = gaps.listed(Batch.of()), np.zeros(0), np.ones(len(gaps), np.bool_)
    if suits_cycles(gaps.actions, len(gaps)) and (graph := gaps.exchanges):
        finder = Cycles(
            graph, np.append(gaps.ranks, -1)[graph.items], gaps.evidence, gaps.smallest, gaps.lift
        )
        own = 1 / gaps.tangents(gaps.witnesses, counts).multipliers
        skipped = near_ties(gaps.smallest, gaps.optimum.scale)
        ranks, added, wanted = finder.violated(counts, multipliers, own, margin, skipped)
        cycles = gaps.cheapest(ranks)
    fixed = np.where(gaps.ranks >= 0, OUT, FREE).astype(np.int8)
    size = gaps.actions.size
    search = RivalSearch(
        gaps.actions.threshold_oracle,
        gaps.action_gap,
        gaps.evidence,
        gaps.lift,
        gaps.items,
        gaps.ranks,
        counts,
        multipliers,
        gaps.optimum.values.copy(),
        fixed,
        np.zeros((3, size), np.int64),
        np.zeros(3, np.int64),
        np.zeros(3),
        np.zeros(size + 1, np.int64),
        np.zeros(len(fixed), np.int64),
    )
    lengths, entries, plays = _sweep(search, wanted, margin, float(patience))
    rivals = cycles.join(gaps.listed(Batch.sized(lengths, entries)))
    return Violated(rivals, np.append(added, plays), not wanted.any())
