"""The algorithms of Chen, Gupta and Li, "Pure exploration of multi-armed bandit under matroid constraints".

Items that are in every basis or in none are set aside first, and get no samples.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats, Ints, number
from ...core.jit import borrow, jit
from ...envs.semibandit import SemiBanditStructure
from ...oracles.exploration.neighbours import Exchanges
from ...oracles.sets.matroids.greedy import Independent
from ...oracles.sets.operations import FREE, IN, OUT
from .base import Approximate, Method
from .batched import Batched, Plan, Request
from .search import MOST_SAMPLES, Status

PAPERS_P = 0.01
_MOST_ROUNDS = 25  # One more would overflow the counts.

Steps = Generator[Request, Floats, Ints]


@jit
def _unblocked(
    independent: Independent, accepted: Ints, members: Ints, prefixes: Ints, items: Ints, keep: bool
) -> Bools:
    """Say if item k is independent of ``accepted`` and ``members[:prefixes[k]]``; if so, ``keep`` it."""
    result, n_added = np.empty(len(items), np.bool_), 0
    independent = borrow(independent)
    independent.load(accepted)
    for k in range(len(items)):
        while n_added < prefixes[k]:
            independent.try_add(members[n_added])
            n_added += 1
        result[k] = independent.try_add(items[k]) if keep else independent.admits(items[k])
    return result


class Minor:
    """A matroid contracted by the accepted items, and the three algorithms on it."""

    def __init__(
        self, exchanges: Exchanges, sd: Floats, rng: np.random.Generator, p: float = PAPERS_P
    ) -> None:
        self.exchanges, self.sd, self.rng, self.p = exchanges.bases, sd, rng, p
        self.items = np.flatnonzero(self.exchanges.contested)
        self.accepted = np.flatnonzero(self.exchanges.actions.usable & ~self.exchanges.contested)
        self.values = np.zeros(len(sd))

    def sample(self, items: Ints, epsilon: float | Floats, delta: float) -> Generator[Request, Floats, None]:
        """Estimate each item afresh, within ε with probability 1 − δ."""
        with np.errstate(over="ignore"):
            counts = np.maximum(np.ceil(2 * (self.sd[items] / epsilon) ** 2 * math.log(2 / delta)), 1)
        self.values[items] = (yield items, counts) / counts

    def among(self, items: Ints, chosen: Ints) -> Bools:
        """Return which ``items`` are ``chosen``. On few items, ``np.isin`` takes twenty times as long."""
        marks = np.zeros(len(self.values), np.bool_)
        marks[chosen] = True
        return marks[items]

    def greedy(self, items: Ints) -> Ints:
        """Return the basis of ``items`` that takes them in the order given."""
        prefixes = np.zeros(len(items), np.int64)
        return items[
            _unblocked(self.exchanges.matroid.independent, self.accepted, items, prefixes, items, True)
        ]

    def ranked(self, items: Ints) -> Ints:
        """Return ``items`` by decreasing estimate, with ties in random order."""
        items = self.rng.permutation(items)
        return items[np.argsort(-self.values[items], kind="stable")]

    def survivors(self, basis: Ints, items: Ints, margin: float) -> Ints:
        """Return ``basis``, and each item not blocked by those members that lead it by ``margin``."""
        members, others = self.ranked(basis), self.ranked(items[~self.among(items, basis)])
        prefixes = np.searchsorted(-self.values[members], -self.values[others] - margin, side="right")
        kept = _unblocked(self.exchanges.matroid.independent, self.accepted, members, prefixes, others, False)
        return np.append(basis, others[kept])

    def naive(self, items: Ints, epsilon: float, delta: float) -> Steps:
        """Naive-I: estimate each item within ε/2, and take the greedy basis."""
        yield from self.sample(items, epsilon / 2, delta / max(len(items), 1))
        return self.greedy(self.ranked(items))

    def prune(self, items: Ints, epsilon: float, delta: float) -> Steps:
        """PAC-SamplePrune: solve a random share of the items, drop those that its basis blocks, and repeat.

        The two recursions get ε/3 each, and the estimates between them are within ε/12. An item is dropped
        if members that trail it by at most ε/3 + 2 ε/12 block it. Few items go to `naive`.
        """
        rank = len(self.greedy(items))
        if rank == 0:
            return items[:0]
        if len(items) <= 2 / self.p**2 * max(4 * math.log(8 / delta), rank):
            return (yield from self.naive(items, epsilon, delta))
        basis = yield from self.prune(items[self.rng.random(len(items)) < self.p], epsilon / 3, delta / 8)
        yield from self.sample(items, epsilon / 12, delta * self.p / (8 * rank))
        left = self.survivors(basis, items, -epsilon / 2)
        return (
            yield from (self.prune if len(left) < len(items) else self.naive)(left, epsilon / 3, delta / 4)
        )

    def exp_gap(self, delta: float) -> Plan:
        """Exact-ExpGap: each round halves ε, and drops clearly bad items or accepts clearly good ones.

        While most items are bad, it finds an ε-optimal basis, and drops the items that are blocked by members
        1.5 ε above them. Otherwise it accepts the best items whose estimated gap exceeds 2 ε.
        """
        items, rounds = self.items, {True: 0, False: 0}
        while 0 < (rank := len(self.greedy(items))) < len(items):
            eliminating = 2 * rank <= len(items)
            r = rounds[eliminating] = rounds[eliminating] + 1
            if r > _MOST_ROUNDS:
                return None
            epsilon, risk = 2 * self.sd[self.items].max() * 2.0**-r / 4, delta / (100 * r**3)
            if eliminating:
                basis = yield from self.prune(items, epsilon, risk)
                yield from self.sample(
                    items, np.where(self.among(items, basis), epsilon / 2, epsilon), risk / rank
                )
                items = self.survivors(basis, items, 1.5 * epsilon)
            else:
                yield from self.sample(items, epsilon, risk / len(items))
                # The items within 2ε of an item or above it block it, unless it is best by a larger gap.
                fixed = np.full(len(self.values), OUT, np.int8)
                fixed[self.accepted], fixed[items] = IN, FREE
                best, gaps = self.exchanges.gaps(self.values, fixed)
                chosen = self.among(items, best) & (gaps[items] > 2 * epsilon)
                self.accepted, items = np.append(self.accepted, items[chosen]), items[~chosen]
        return np.sort(np.append(self.accepted, items if rank else items[:0]))

    def completed(self, steps: Steps) -> Plan:
        """Run ``steps``, and add the accepted items to their answer."""
        return np.sort(np.append(self.accepted, (yield from steps)))


@dataclass(frozen=True, kw_only=True)
class MatroidMethod(Method):
    """A method that samples the items of a matroid in batches."""

    def refusal(self, structure: SemiBanditStructure) -> str | None:
        exchanges, (low, high) = Exchanges(structure.actions), structure.mean_range
        if not exchanges.has_swaps:
            return "needs the bases of a matroid, such as spanning trees or sets of exactly m items"
        if exchanges.has_subsets and (high > 0 if structure.minimize else low < 0):
            return "needs sets of exactly m items, since a smaller set may be better here"
        return None

    def limit(self, structure: SemiBanditStructure) -> int:
        return int(self.max_samples or MOST_SAMPLES)


@dataclass(frozen=True, kw_only=True)
class NaiveI(MatroidMethod, Approximate):
    """Sample each of the d items ⌈8σ² ln(2d/δ)/ε²⌉ times, and take the greedy basis.

    After Chen, Gupta and Li (COLT 2016).
    With probability 1 − δ its `least_epsilon` is at most ``epsilon``.
    """

    name = "naive-i"

    def search(
        self, structure: SemiBanditStructure, exchanges: Exchanges, rng: np.random.Generator
    ) -> Batched:
        minor = Minor(exchanges, structure.sd, rng)
        plan = minor.completed(minor.naive(minor.items, self.tolerance(structure), self.delta))
        return Batched(structure, self.limit(structure), rng, plan, "certified")


@dataclass(frozen=True, kw_only=True)
class PACSamplePrune(MatroidMethod, Approximate):
    """Solve a random share ``p`` of the items, prune those that its basis blocks, and solve the rest.

    After Chen, Gupta and Li (COLT 2016).
    With probability 1 − δ its `least_epsilon` is at most ``epsilon``, after O(d ln(k/δ)/ε²) samples at
    rank k. With the paper's p = 0.01 it is `NaiveI` up to 406,013 items at δ = 0.05, and beyond that it
    takes far more samples: 72 ln(1600 k/δ)/ε² of each item, against 2 ln(2d/δ)/ε². Any other ``p``, up to
    0.5, ends with the status ``"heuristic"``.
    """

    name = "pac-sample-prune"

    p: float = PAPERS_P

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.p, "p", least=1e-6, most=0.5)

    def search(
        self, structure: SemiBanditStructure, exchanges: Exchanges, rng: np.random.Generator
    ) -> Batched:
        minor = Minor(exchanges, structure.sd, rng, self.p)
        plan = minor.completed(minor.prune(minor.items, self.tolerance(structure), self.delta))
        verdict: Status = "certified" if self.p == PAPERS_P else "heuristic"
        return Batched(structure, self.limit(structure), rng, plan, verdict)


@dataclass(frozen=True, kw_only=True)
class ExactExpGap(MatroidMethod):
    """Eliminate items while most are bad, and select items while most are good.

    After Chen, Gupta and Li (COLT 2016).
    Round r of either kind has ε = 2⁻ʳ/4 and δ/(100 r³). With probability 1 − δ it finds the best basis,
    after O(Σ (ln(k/δ) + ln ln(1/gap))/gap²) samples. Here ε is in units of 2σ, the width of the paper's
    [0, 1], and a run that would need a 26th round of one kind ends uncertified.
    """

    name = "exact-exp-gap"

    def search(
        self, structure: SemiBanditStructure, exchanges: Exchanges, rng: np.random.Generator
    ) -> Batched:
        plan = Minor(exchanges, structure.sd, rng).exp_gap(self.delta)
        return Batched(structure, self.limit(structure), rng, plan, "certified")
