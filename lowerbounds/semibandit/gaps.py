"""The gaps of a semi-bandit: which items need exploring, and what an action through each one loses."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints, Signs
from ...core.clock import poll
from ...core.errors import InputError
from ...core.families import divergences
from ...core.gaps import least_resolution
from ...core.jit import borrow, compiled, jit
from ...envs.semibandit import SemiBanditStructure
from ...oracles.evidence import Evidence, Tangents, new_evidence, place_all, tangents, variances_within
from ...oracles.sets.exchange_graph import ExchangeGraph, exchanges
from ...oracles.sets.operations import FREE, IN, NO_ACTION, OUT, Oracle
from ..batch import Batch, sums
from ..items import UNSEEN

_DWARFS = 1e4  # A value so many times the median one is dropped if it is in every action.


@compiled
class ActionGap(NamedTuple):
    """The items' values, and the optimum in two floats, so that a gap is exact however small it is."""

    values: Floats
    optimum: float
    remainder: float

    def gap(self, action: Ints) -> float:
        """Return what ``action`` loses against the optimum."""
        total, error = self.optimum, self.remainder
        for item in action:
            after = total - self.values[item]
            taken = total - after
            error += (total - (after + taken)) + (taken - self.values[item])
            total = after
        return max(total + error, 0.0)


class Actions(NamedTuple):
    """Actions: their items, the ranks of those that need exploring, and their gaps."""

    items: Batch
    ranks: Batch
    gaps: Floats

    def take(self, chosen: Ints | Bools) -> "Actions":
        """Return the chosen actions."""
        return Actions(self.items.take(chosen), self.ranks.take(chosen), self.gaps[chosen])

    def join(self, other: "Actions") -> "Actions":
        """Return these actions and then the others."""
        return Actions(self.items + other.items, self.ranks + other.ranks, np.append(self.gaps, other.gaps))


class Plays(NamedTuple):
    """Actions and their plays per ln T."""

    actions: Actions
    rates: Floats

    @property
    def cost(self) -> float:
        """The regret per ln T."""
        return float(self.rates @ self.actions.gaps)

    def take(self, chosen: Ints | Bools) -> "Plays":
        """Return the chosen plays."""
        return Plays(self.actions.take(chosen), self.rates[chosen])

    def merged(self, gaps: "Gaps") -> "Plays":
        """Among actions with the same ranked items, keep the cheapest. It gives the same observations."""
        first, groups = gaps.distinct(self.actions)
        merged = Plays(self.actions.take(first), sums(groups, self.rates, len(first)))
        return merged.take((merged.rates > 0) & (merged.actions.ranks.lengths > 0))


class Optimum:
    """The values of the items, which are the means or minus the costs, and a best action."""

    def __init__(self, structure: SemiBanditStructure, means: Floats) -> None:
        self.structure, self.actions, self.means = structure, structure.actions, means
        self.family, self.sign = structure.reward_family, structure.sign
        self.values: Floats = self.sign * means
        self.best = self._best()
        # A huge value that all actions share would drown their differences.
        sizes = np.abs(means)
        for item in self.best[sizes[self.best] > _DWARFS * np.median(sizes[sizes > 0] if sizes.any() else 0)]:
            if self.actions.argmax(self.values, exclude=[item]) is None:
                self.values[item] = 0.0
                self.best = self._best()
        self.scale = float(np.abs(self.values[self.best]).max(initial=0.0))
        self.resolution = least_resolution(structure.resolution, self.best)

    def evidence(self, items: Ints, movable: Bools | bool = True) -> Evidence:
        """Return the distributions of ``items``, whose values may rise where ``movable``."""
        structure = self.structure
        evidence = new_evidence(self.family, structure.dispersions[items], structure.mean_range, self.sign)
        place_all(evidence, self.means[items], np.full(len(items), self.sign) * movable)
        evidence.tie[0] = TIE * self.scale
        return evidence

    def _best(self) -> Ints:
        best = self.actions.constrained(self.values, np.zeros(len(self.values), np.int8))
        if best is None:
            raise InputError(f"{self.actions!r} has no feasible action.")
        return best


class Gaps:
    """The data of the Graves-Lai program. Building it takes one oracle call an item.

    The items that lie in some action but in no optimal one, and whose means can improve, are *ranked* from
    0 by their smallest gap. Vectors of counts and of prices have one entry a rank.

    Attributes
    ----------
    items : array
        The item of each rank.
    smallest : array
        γ, the smallest gap of an action through each of them.
    witnesses : Actions
        Actions that attain those gaps.
    lift : float
        Added to the gap that each rival must be raised by, for a learner that fears near-ties. Results
        with a lift do not bound the true constant.
    """

    def __init__(self, optimum: Optimum, lift: float = 0.0) -> None:
        self.optimum, self.actions, self.lift = optimum, optimum.actions, float(lift)
        n_items, values = self.actions.n_items, optimum.values
        total = math.fsum(values[optimum.best])
        self.action_gap = ActionGap(values, total, math.fsum([*values[optimum.best], -total]))
        others = np.delete(np.arange(n_items), optimum.best)
        others = others[optimum.evidence(others).rooms > 0]
        through = self._complete(Batch.singles(others), others[:0])
        gaps = self.gaps_of(through)
        sizes = np.maximum(
            through.reduce(np.maximum, np.abs(values[through.entries])), optimum.resolution[others]
        )
        real = np.flatnonzero((through.lengths > 0) & (gaps > TIE * np.maximum(sizes, optimum.scale)))
        real = real[np.argsort(gaps[real], kind="stable")]
        self.items, self.smallest = others[real], gaps[real]
        self.ranks = np.full(n_items, -1)
        self.ranks[self.items] = np.arange(len(real))
        self.witnesses = self.listed(through.take(real))
        self.evidence = optimum.evidence(self.items)
        self.scales: Floats = 2 * variances_within(self.evidence, self.smallest / 2)
        """v = 2σ², or that of a Gaussian item like this one."""
        self.unit_counts: Floats = self.scales / (self.smallest + lift) / (self.smallest + lift)
        """v/γ²: the scale of an item's count, and its least if rewards are Gaussian with no range."""

    def __len__(self) -> int:
        return len(self.items)

    def gaps_of(self, actions: Batch) -> Floats:
        """Return the gap of each action."""
        return _gaps(self.action_gap, actions.starts, actions.entries)

    def listed(self, actions: Batch) -> Actions:
        """Return actions with their ranks and gaps."""
        return Actions(actions, actions.renumber(self.ranks), self.gaps_of(actions))

    def cheapest(self, ranks: Batch) -> Actions:
        """Return, for each list of ranks, the best action whose ranked items are just those."""
        return self.listed(self._complete(Batch(ranks.starts, self.items[ranks.entries]), self.items))

    def distinct(self, rows: Actions) -> tuple[Ints, Ints]:
        """Return the positions of the cheapest action for each set of ranks, and each action's group."""
        order = np.argsort(rows.gaps, kind="stable")
        first, groups = rows.ranks.take(order).distinct()
        return order[first], groups[np.argsort(order)]

    def counts(self, rows: Actions, rates: Floats) -> Floats:
        """Return w, the observations of each ranked item that these plays give."""
        return np.maximum(rows.ranks.totals(rates, len(self)), UNSEEN * self.unit_counts)

    def tangents(self, rivals: Actions, counts: Floats) -> Tangents:
        """Return the evidence that positive ``counts`` give against each rival, with its derivatives."""
        ranks = rivals.ranks
        return tangents(self.evidence, ranks.starts, ranks.entries, rivals.gaps + self.lift, counts)

    def divergences(self, ranks: Ints, shifts: Floats) -> Floats:
        """Return the divergence of each shift: infinite if it exceeds the item's room."""
        evidence, rooms = self.evidence, self.evidence.rooms[ranks]
        values = divergences(
            evidence.family, evidence.means[ranks], self.optimum.sign * np.minimum(shifts, rooms)
        )
        return np.where(shifts <= rooms, values / evidence.dispersions[ranks], math.inf)

    def unit_weights(self, rows: Actions) -> Floats:
        """Return about what it costs to rule out each action by playing it: the scale of its multiplier."""
        lifted = rows.gaps + self.lift
        variances = rows.ranks.reduce(np.add, self.scales[rows.ranks.entries])
        return variances / lifted * (rows.gaps / lifted)

    def by_item(self, values: Floats) -> Floats:
        """Turn one value a rank into one an item, with 0 for the items that have no rank."""
        result = np.zeros(len(self.ranks))
        result[self.items] = values
        return result

    @cached_property
    def shared_units(self) -> Floats:
        """The scale of each count: v/γ², or more beside a much noisier item that shares its plays."""
        return self.counts(self.witnesses, self.unit_weights(self.witnesses) / self.smallest)

    @cached_property
    def exchanges(self) -> ExchangeGraph | None:
        """The exchange graph around the optimal action, with an arc for each rank, if the set has one."""
        wanted = self.ranks >= 0
        return exchanges(self.actions, self.optimum.values, self.optimum.best, wanted) if len(self) else None

    @cached_property
    def pricing_oracles(self) -> Any:
        """Quick oracles from below and from above, if the set's own can be slow at high prices."""
        return self.actions.pricing_oracles(self.optimum.values, self.optimum.best)

    def _complete(self, held: Batch, barred: Ints) -> Batch:
        fixed = np.full(self.actions.n_items, FREE, np.int8)
        fixed[barred] = OUT
        return Batch.sized(
            *_complete(self.actions.oracle, self.optimum.values, fixed, held.starts, held.entries)
        )


@jit
def top_up(evidence: Evidence, ranks: Ints, gap: float, counts: Floats, margin: float) -> float:
    """If a rival is violated, add plays of it to ``counts`` until it is not. Return how many."""
    evidence, added, goal = borrow(evidence), 0.0, 1.0
    while True:
        value, nu = evidence.against(ranks, gap, counts)
        if value >= goal:
            return added
        speed, goal = 0.0, 1 + margin / 2
        for rank in ranks:
            speed += evidence.divergence(rank, evidence.shift(rank, nu / counts[rank]))
        # The evidence is concave, so Newton's step never overshoots.
        step = (1 + margin - value) / speed
        added += step
        for rank in ranks:
            counts[rank] += step


@jit
def _gaps(action_gap: ActionGap, starts: Ints, entries: Ints) -> Floats:
    action_gap, result = borrow(action_gap), np.zeros(len(starts) - 1)
    for k in range(len(result)):
        result[k] = action_gap.gap(entries[starts[k] : starts[k + 1]])
    return result


@jit
def _complete(oracle: Oracle, values: Floats, fixed: Signs, starts: Ints, held: Ints) -> tuple[Ints, Ints]:
    """Return the best action that holds each list of items, or an empty list if there is none."""
    lengths, entries, used = np.zeros(len(starts) - 1, np.int64), np.empty(oracle.size, np.int64), 0
    for k in range(len(lengths)):
        if k % 16 == 0:
            poll()
        if used + oracle.size > len(entries):
            entries = np.concatenate((entries, entries))
        before = FREE
        for j in range(starts[k], starts[k + 1]):
            before, fixed[held[j]] = fixed[held[j]], IN
        length = oracle.argmax(values, fixed, entries[used : used + oracle.size])
        lengths[k] = 0 if length == NO_ACTION else length
        used += lengths[k]
        for j in range(starts[k], starts[k + 1]):
            fixed[held[j]] = before
    return lengths, entries[:used]
