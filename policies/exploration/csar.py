"""CSAR: the best action from a fixed number of samples."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, Signs, integer
from ...core.clock import poll
from ...core.compile.link import Link, bind, link_method
from ...core.jit import borrow, compiled, jit
from ...core.rewards import Bernoulli, Gaussian, Rewards
from ...envs.semibandit import SemiBanditStructure
from ...oracles.exploration.neighbours import Exchanges, Neighbours
from ...oracles.optimiser import break_ties
from ...oracles.sets.operations import IN, OUT
from .base import Method
from .batched import Batched, Plan
from .search import MOST_SAMPLES, SampleTally, Status

_DEFAULT_SAMPLES_AN_ITEM = 200


@compiled
class Phases(NamedTuple):
    """The state of CSAR."""

    neighbours: Neighbours
    needs_costs: bool
    phase_budget: float  # (T − d) / h
    items: Ints  # the undecided ones first, in random order
    fixed: Signs
    sums: Floats
    values: Floats
    gaps: Floats
    best: Ints
    clock: Ints  # the number of undecided items, and the samples that each has been given
    rng: np.random.Generator

    def advance(self, sums: Floats) -> int:
        """Add the sums last asked for, and decide items until each of the rest needs so many more samples."""
        items, clock, values = self.items, self.clock, self.values
        for place in range(len(sums)):
            self.sums[items[place]] += sums[place]
            values[items[place]] = self.sums[items[place]] / clock[1]
        break_ties(values, self.neighbours.oracle.size, self.rng, self.needs_costs)
        while clock[0]:
            more = math.ceil(self.phase_budget / clock[0]) - clock[1]
            if more > 0:
                clock[1] += more
                return int(more)
            best = self.best[: self.neighbours.oracle.argmax(values, self.fixed, self.best)]
            self.neighbours.gaps(values, self.fixed, best, self.gaps)
            chosen, widest = 0, -math.inf
            for place in range(clock[0]):
                if self.gaps[items[place]] > widest:
                    chosen, widest = place, self.gaps[items[place]]
            clock[0] -= 1
            item, items[chosen], side = items[chosen], items[clock[0]], OUT
            for member in best:
                side = IN if member == item else side
            self.fixed[item] = side
            if clock[0] % 16 == 0:
                poll()
        return 0


@jit
def _simulate(
    advance: Link,
    items: Ints,
    clock: Ints,
    tally: SampleTally,
    means: Floats,
    sd: Floats,
    sign: float,
    rng: np.random.Generator,
) -> None:
    """Draw each phase's sums: Gaussian ones, or Bernoulli ones if ``sd`` is empty."""
    tally, sums, more = borrow(tally), np.empty(len(means)), clock[1]
    while more:
        for place, item in enumerate(items[: clock[0]]):
            if len(sd):
                sums[place] = sign * (more * means[item] + math.sqrt(more) * sd[item] * rng.standard_normal())
            else:
                sums[place] = sign * rng.binomial(more, means[item])
            tally.counts[item] += more
            tally.sums[item] += sums[place]
            tally.values[item] = tally.sums[item] / tally.counts[item]
        more = advance.call((sums[: clock[0]],))


def _requests(phases: Phases) -> Plan:
    advance = bind(phases, "advance", (phases.sums,))
    more = advance((np.empty(0),))
    while more:
        items = phases.items[: phases.clock[0]].copy()
        more = advance(((yield items, np.full(len(items), float(more))),))
    return np.flatnonzero(phases.fixed == IN)


class _Run(Batched):
    """There are as many batches as items, so a simulation stays in compiled code where it can."""

    def __init__(
        self, structure: SemiBanditStructure, limit: int, budget: int, phases: Phases, verdict: Status
    ) -> None:
        self._phases, self._is_whole = phases, limit >= budget
        super().__init__(structure, limit, phases.rng, _requests(phases), verdict)

    def play(self, rewards: Rewards, key: int) -> None:
        if self.done or self.samples or not self._is_whole or not isinstance(rewards, Bernoulli | Gaussian):
            return super().play(rewards, key)
        phases, sd = self._phases, rewards.sd if isinstance(rewards, Gaussian) else np.empty(0)
        advance, rng = link_method(phases, "advance", (phases.sums,)), np.random.default_rng(key)
        _simulate(
            advance, phases.items, phases.clock, self._tally, rewards.means.copy(), sd.copy(), self._sign, rng
        )
        self._pending[:] = 0
        self._stop(self._verdict, np.flatnonzero(phases.fixed == IN))


@dataclass(frozen=True, kw_only=True)
class CSAR(Method):
    """Successive accepts and rejects, on any action set (Chen, Lin, King, Lyu and Chen, 2014).

    Phase j = 1, …, d brings each undecided item up to ⌈(T − d)/(h (d − j + 1))⌉ samples, h = Σ_{j≤d} 1/j,
    and then decides the item with the largest empirical gap. `Hardness.csar_error` bounds the error, and
    ``delta`` plays no part. The phases add up to at most T.

    Parameters
    ----------
    budget : int, optional
        The most samples T, above the number of items d. The default is 200 d.
    """

    name = "csar"

    budget: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.budget is not None:
            integer(self.budget, "budget", least=1, most=MOST_SAMPLES)

    @property
    def is_exact(self) -> bool:
        return False

    def refusal(self, structure: SemiBanditStructure) -> str | None:
        if self.budget is not None and self.budget <= structure.n_items:
            return f"needs a budget above the number of items, {structure.n_items}"
        return None

    def limit(self, structure: SemiBanditStructure) -> int:
        return int(self.max_samples or self._budget(structure))

    def search(
        self, structure: SemiBanditStructure, exchanges: Exchanges, rng: np.random.Generator
    ) -> Batched:
        n_items, budget, fixed = (
            structure.n_items,
            self._budget(structure),
            np.zeros(structure.n_items, np.int8),
        )
        contested = exchanges.contested.any()
        if not contested:
            fixed[structure.actions.usable] = IN
        phases = Phases(
            exchanges.neighbours,
            structure.actions.needs_costs,
            (budget - n_items) / math.fsum(1 / np.arange(1, n_items + 1)),
            rng.permutation(n_items),
            fixed,
            np.zeros(n_items),
            np.zeros(n_items),
            np.zeros(n_items),
            np.zeros(structure.actions.size, np.int64),
            np.array([n_items * contested, 0]),
            rng,
        )
        return _Run(
            structure, self.limit(structure), budget, phases, "budget-spent" if contested else "certified"
        )

    def _budget(self, structure: SemiBanditStructure) -> int:
        return int(self.budget or _DEFAULT_SAMPLES_AN_ITEM * structure.n_items)
