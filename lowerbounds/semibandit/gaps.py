"""The gaps of a semi-bandit: which items need exploring, and what an action through each one loses."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints, Signs
from ...core.clock import poll
from ...core.errors import InputError
from ...core.gaps import tie_scale
from ...core.jit import borrow, compiled, jit
from ...oracles.sets.base import ActionSet
from ...oracles.sets.exchange_graph import ExchangeGraph, exchanges
from ...oracles.sets.operations import FREE, IN, NO_ACTION, OUT, Oracle
from ...oracles.sets.routes.detours import Seeker, seeker
from ...oracles.sets.routes.stand_ins import StandIns, stand_ins
from .batch import Batch
from .noise import Noise, Tangents, divergences, tangents

_UNSEEN = 1e-30  # This share of an item's usual count stands for no observation, and avoids 0/0.


@compiled
class Losses(NamedTuple):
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


class Rows(NamedTuple):
    """Actions, each with the ranks of its items that need exploring, and with its gap."""

    actions: Batch
    ranks: Batch
    gaps: Floats

    def take(self, chosen: Ints | Bools) -> "Rows":
        """Return the chosen actions."""
        return Rows(self.actions.take(chosen), self.ranks.take(chosen), self.gaps[chosen])

    def join(self, other: "Rows") -> "Rows":
        """Return these actions and then the others."""
        return Rows(self.actions + other.actions, self.ranks + other.ranks, np.append(self.gaps, other.gaps))


class Means:
    """An action set with Gaussian rewards of standard deviations ``sd``, or with Bernoulli ones if None."""

    def __init__(self, actions: ActionSet, means: Floats, sd: Floats | None, minimize: bool) -> None:
        self.actions, self.means, self.sd, self.minimize = actions, means, sd, minimize
        self.values: Floats = -means if minimize else means.copy()
        best = actions.constrained(self.values, np.zeros(len(means), np.int8))
        if best is None:
            raise InputError(f"{actions!r} has no feasible action.")
        self.best = best
        self.scale = tie_scale(means[best], means)

    @classmethod
    def of(cls, problem: Any) -> "Means":
        """Read a `SemiBandit`, or refuse one whose rewards have no such bound."""
        rewards = problem.rewards
        if rewards.family not in ("gaussian", "bernoulli"):
            raise InputError(
                f"The lower bound is defined for Gaussian and Bernoulli rewards, not {rewards.family} ones: "
                "it depends on the whole distributions, not only on their means."
            )
        if not rewards.independent:
            raise InputError("The lower bound needs independent items, but these rewards have a covariance.")
        sd = rewards.sd if rewards.family == "gaussian" else None
        return cls(problem.actions, rewards.means, sd, problem.minimize)

    def noise(self, items: Ints, smallest: Floats) -> Noise:
        """Return the distributions of ``items``, whose smallest gaps are given."""
        means = self.means[items]
        if self.sd is not None:
            return Noise(False, 2 * self.sd[items] ** 2, means, np.full(len(items), np.inf), 0.0)
        masses, rooms = (1 - means, means) if self.minimize else (means, 1 - means)
        variances = 2 * masses * rooms + smallest
        return Noise(True, variances, masses, rooms, TIE * float(self.means.max()))


class Gaps:
    """The data of the Graves-Lai program. Building it takes one oracle call an item.

    The items that lie in some action but in no optimal one are *ranked* from 0 by their smallest gap.
    Vectors of counts and of prices have one entry a rank.

    Attributes
    ----------
    items : array
        The item of each rank.
    smallest : array
        γ, the smallest gap of an action through each of them.
    witnesses : Rows
        Actions that attain those gaps.
    lift : float
        Added to the gap that each rival must be raised by, for a learner that fears near-ties. Results
        with a lift do not bound the true constant.
    """

    def __init__(self, means: Means, lift: float = 0.0) -> None:
        self.means, self.actions, self.lift = means, means.actions, float(lift)
        n_items, values = self.actions.n_items, means.values
        optimum = math.fsum(values[means.best])
        self.losses = Losses(values, optimum, math.fsum([*values[means.best], -optimum]))
        others = np.delete(np.arange(n_items), means.best)
        through = self._complete(Batch(np.arange(len(others) + 1), others), others[:0])
        gaps = self.gaps_of(through)
        sizes = through.reduce(np.maximum, np.abs(values[through.entries]))
        real = np.flatnonzero((through.lengths > 0) & (gaps > TIE * np.maximum(sizes, means.scale)))
        real = real[np.argsort(gaps[real], kind="stable")]
        self.items, self.smallest = others[real], gaps[real]
        self.ranks = np.full(n_items, -1)
        self.ranks[self.items] = np.arange(len(real))
        self.witnesses = self.rows(through.take(real))
        self.noise = means.noise(self.items, self.smallest)
        self.usual: Floats = self.noise.scales / (self.smallest + lift) / (self.smallest + lift)
        """v/γ²: the least count of a Gaussian item, and the scale of any."""

    @classmethod
    def of(cls, problem: Any) -> "Gaps":
        """Return the gaps of a `SemiBandit`."""
        return cls(Means.of(problem))

    def __len__(self) -> int:
        return len(self.items)

    def gaps_of(self, actions: Batch) -> Floats:
        """Return the gap of each action."""
        return _gaps(self.losses, actions.starts, actions.entries)

    def rows(self, actions: Batch) -> Rows:
        """Return actions with their ranks and gaps."""
        return Rows(actions, actions.renumber(self.ranks), self.gaps_of(actions))

    def cheapest(self, ranks: Batch) -> Rows:
        """Return, for each list of ranks, the best action whose ranked items are just those."""
        return self.rows(self._complete(Batch(ranks.starts, self.items[ranks.entries]), self.items))

    def distinct(self, rows: Rows) -> tuple[Ints, Ints]:
        """Return the positions of the cheapest action for each set of ranks, and each action's group."""
        keys = rows.ranks.reduce(np.add, self._keys[rows.ranks.entries])
        order = np.argsort(rows.gaps, kind="stable")
        _, first, groups = np.unique(keys[order], return_index=True, return_inverse=True)
        return order[first], groups[np.argsort(order)]

    def counts(self, rows: Rows, rates: Floats) -> Floats:
        """Return w, the observations of each ranked item that these plays give."""
        return np.maximum(rows.ranks.totals(rates, len(self)), _UNSEEN * self.usual)

    def tangents(self, rivals: Rows, counts: Floats) -> Tangents:
        """Return the evidence that positive ``counts`` give against each rival, with its derivatives."""
        ranks = rivals.ranks
        return tangents(self.noise, ranks.starts, ranks.entries, rivals.gaps + self.lift, counts)

    def divergences(self, ranks: Ints, raises: Floats) -> Floats:
        """Return the divergence of each raise."""
        return divergences(self.noise, ranks, raises)

    def worth(self, rows: Rows) -> Floats:
        """Return about what it costs to rule out each action by playing it: the scale of its multiplier."""
        lifted = rows.gaps + self.lift
        variances = rows.ranks.reduce(np.add, self.noise.scales[rows.ranks.entries])
        return variances / lifted * (rows.gaps / lifted)

    def by_item(self, values: Floats) -> Floats:
        """Turn one value a rank into one an item, with 0 for the items that have no rank."""
        result = np.zeros(len(self.ranks))
        result[self.items] = values
        return result

    @cached_property
    def exchanges(self) -> ExchangeGraph | None:
        """The exchange graph around the optimal action, with an arc for each rank, if the set has one."""
        wanted = self.ranks >= 0
        return exchanges(self.actions, self.means.values, self.means.best, wanted) if len(self) else None

    @cached_property
    def seeker(self) -> Seeker:
        """The set's exact linear oracle, in its quickest form for one forced item."""
        return seeker(self.actions)

    @cached_property
    def stand_ins(self) -> StandIns | None:
        """Quick oracles from below and from above, if the set's own can be slow at high prices."""
        return stand_ins(self.actions, self.means.values, self.means.best)

    @cached_property
    def _keys(self) -> Any:
        return np.random.default_rng(0).integers(2**63, size=len(self), dtype=np.uint64)

    def _complete(self, held: Batch, barred: Ints) -> Batch:
        fixed = np.full(self.actions.n_items, FREE, np.int8)
        fixed[barred] = OUT
        return Batch.sized(
            *_complete(self.actions.oracle, self.means.values, fixed, held.starts, held.entries)
        )


@jit
def _gaps(losses: Losses, starts: Ints, entries: Ints) -> Floats:
    losses, result = borrow(losses), np.zeros(len(starts) - 1)
    for k in range(len(result)):
        result[k] = losses.gap(entries[starts[k] : starts[k + 1]])
    return result


@jit
def _complete(
    oracle: Oracle, values: Floats, fixed: Signs, starts: Ints, held: Ints
) -> tuple[Ints, list[int]]:
    """Return the best action that holds each list of items, or an empty list if there is none."""
    out, lengths, entries = np.zeros(oracle.size, np.int64), np.zeros(len(starts) - 1, np.int64), [0][:0]
    for k in range(len(lengths)):
        poll()
        before = FREE
        for j in range(starts[k], starts[k + 1]):
            before, fixed[held[j]] = fixed[held[j]], IN
        length = oracle.argmax(values, fixed, out)
        lengths[k] = 0 if length == NO_ACTION else length
        for j in range(lengths[k]):
            entries.append(out[j])
        for j in range(starts[k], starts[k + 1]):
            fixed[held[j]] = before
    return lengths, entries
