"""Runs of the methods that choose one sample at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Ints
from ...core.clock import poll
from ...core.compile.link import Link, bind, link_method
from ...core.jit import borrow, compiled, jit
from ...core.rewards import Rewards
from ...core.sampler import Sampler
from ...envs.semibandit import SemiBanditStructure
from .search import SampleTally, Search, Status

STOP = -1
"""What a rule's ``choose(t)`` returns in place of an item, once it is sure."""

_AT_LIMIT = -2
_ITEM_VISITS_BETWEEN_POLLS = 20_000


@compiled
class Stepper(NamedTuple):
    """Samples each of ``items`` a few times, and then what the rule chooses."""

    rule: Link
    tally: SampleTally
    items: Ints
    repeats: int
    limit: int
    clock: Ints  # the samples so far, and the number of ``items`` that have had their first ones

    def advance(self) -> int:
        """Return the next item, or a negative number to stop."""
        t, ready = self.clock[0], self.clock[1]
        while ready < len(self.items) and self.tally.counts[self.items[ready]] >= self.repeats:
            ready += 1
        self.clock[1] = ready
        item = self.items[ready] if ready < len(self.items) else self.rule.call((t,))
        return _AT_LIMIT if item != STOP and t >= self.limit else item

    def record(self, item: int, value: float) -> int:
        """Add one sample to the tally, and `advance`."""
        tally, before = self.tally, self.tally.values[item]
        tally.counts[item] += 1
        tally.sums[item] += value
        tally.values[item] = tally.sums[item] / tally.counts[item]
        tally.squares[item] += (value - before) * (value - tally.values[item])
        self.clock[0] += 1
        return self.advance()


@jit
def _play(stepper: Stepper, sampler: Sampler, sign: float, item: int) -> int:
    stepper, sampler = borrow(stepper), borrow(sampler)
    d, visits = len(stepper.tally.counts), 0
    while item >= 0:
        # All methods meet the same n-th outcome of an item, and no two samples share a round.
        item = stepper.record(item, sign * sampler.draw(int(stepper.tally.counts[item]) * d + item, item))
        visits += d
        if visits > _ITEM_VISITS_BETWEEN_POLLS:
            visits = 0
            poll()
    return item


class Stepwise(Search):
    """A run of a compiled ``rule``. It also takes outcomes of items that it did not ask for."""

    def __init__(
        self,
        structure: SemiBanditStructure,
        tally: SampleTally,
        limit: int,
        guess: Callable[[], Any],
        *,
        rule: Any,
        items: Ints,
        verdict: Status = "certified",
        repeats: int = 1,
        answer: Callable[[], Any] | None = None,
    ) -> None:
        super().__init__(structure, tally, limit, guess, verdict)
        link = link_method(rule, "choose", (0,))
        self._stepper = Stepper(link, tally, items, repeats, limit, np.zeros(2, np.int64))
        self._sure_answer = answer or guess
        self._bound_record: Callable[[tuple[int, float]], int] | None = None
        if len(items):
            self._follow(int(items[0]))
        else:
            self._stop("certified")

    def play(self, rewards: Rewards, key: int) -> None:
        if not self.done:
            self._follow(_play(self._stepper, rewards.sampler(key), self._sign, self._item))

    def _next_item(self) -> int:
        return self._item

    def _record(self, item: int, value: float) -> None:
        if self._bound_record is None:
            self._bound_record = bind(self._stepper, "record", (0, 0.0))
        self._follow(self._bound_record((item, value)))

    def _follow(self, item: int) -> None:
        self._item = item
        if item == STOP:
            self._stop(self._verdict, self._sure_answer())
        elif item == _AT_LIMIT:
            self._stop("not-certified")
