"""One run of an identification method, driven by real measurements or by a simulation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.arrays import LARGEST, Floats, Ints, integer, number
from ...core.errors import InputError
from ...core.rewards import Rewards
from ...envs.semibandit import SemiBanditStructure
from ...oracles.optimiser import linear_optimiser

Status = Literal["running", "certified", "not-certified", "heuristic", "budget-spent"]

MOST_SAMPLES = 2**62


class SampleTally(NamedTuple):
    """What has been seen of each item. Outcomes are negated on entry if they are costs."""

    counts: Floats
    sums: Floats
    values: Floats
    """The means of the outcomes, or 0 for an item with none."""
    squares: Floats
    """The sums of squared deviations from those means."""


def new_tally(n_items: int) -> SampleTally:
    """Return a tally of no samples."""
    return SampleTally(*np.zeros((4, n_items)))


class Search(ABC):
    """A run that asks for an item, is told the outcome, and says when to stop.

    Examples
    --------
    >>> import polyarm as pa
    >>> search = pa.TrackAndStop().start(pa.bandit_structure(2, family="bernoulli"))
    >>> while not search.done:
    ...     item = search.ask()
    ...     search.tell(item, [0, 1][item])
    >>> search.answer, search.status
    ([1], 'certified')

    Attributes
    ----------
    status : str
        ``"running"``; ``"certified"`` (wrong with probability at most δ); ``"not-certified"`` (it reached
        its sample limit); ``"heuristic"`` (it stopped by a rule with no proof); or ``"budget-spent"``.
    """

    def __init__(
        self,
        structure: SemiBanditStructure,
        tally: SampleTally,
        limit: int,
        guess: Callable[[], Any],
        verdict: Status,
    ) -> None:
        self.structure, self.limit = structure, limit
        self.status: Status = "running"
        self._tally, self._guess, self._verdict = tally, guess, verdict
        self._sign = structure.sign
        self._answer: Any = None

    @property
    def done(self) -> bool:
        """Whether the method has stopped."""
        return self.status != "running"

    @property
    def certified(self) -> bool:
        """Whether the method has stopped with its guarantee."""
        return self.status == "certified"

    @property
    def answer(self) -> list[Any]:
        """The sorted items of the action found. Until the method stops, it is the best guess so far."""
        found = self._guess() if self._answer is None else self._answer
        return list(np.ravel(found).tolist())

    @property
    def counts(self) -> Ints:
        """The number of samples of each item."""
        return self._tally.counts.astype(np.int64)

    @property
    def samples(self) -> int:
        """The number of samples in all."""
        return int(self.counts.sum())

    @property
    def means(self) -> Floats:
        """The mean outcome of each item, or NaN if it has none."""
        return np.where(self._tally.counts > 0, self._sign * self._tally.values, np.nan)

    def ask(self) -> int:
        """Return the item to measure next. It stays the same until `tell` is called."""
        self._require_running()
        return self._next_item()

    def tell(self, item: int, outcome: float) -> None:
        """Record one outcome of an item. Nothing changes if it is refused."""
        self._require_running()
        low, high = self.structure.support
        if type(item) is not int or not 0 <= item < self.structure.n_items:
            item = integer(item, "item", most=self.structure.n_items - 1)
        if type(outcome) is not float or not max(low, -LARGEST) <= outcome <= min(high, LARGEST):
            given = int(outcome) if isinstance(outcome, bool | np.bool_) else outcome
            outcome = number(given, "The outcome", least=max(low, -LARGEST), most=min(high, LARGEST))
        self._record(item, self._sign * outcome)

    @abstractmethod
    def play(self, rewards: Rewards, key: int) -> None:
        """Run to the end, on outcomes that are drawn from ``rewards`` with this noise key."""

    @abstractmethod
    def _next_item(self) -> int: ...

    @abstractmethod
    def _record(self, item: int, value: float) -> None: ...

    def _stop(self, status: Status, answer: Any = None) -> None:
        self.status, self._answer = status, self._guess() if answer is None else answer

    def _require_running(self) -> None:
        if self.done:
            raise InputError(f"The search has stopped ({self.status}), and wants no more samples.")

    def __repr__(self) -> str:
        return f"<Search, {self.status} after {self.samples:,} samples>"

    def __reduce__(self) -> Any:
        raise InputError(
            "A search cannot be copied or saved. Start one with the same seed, and tell it the same outcomes."
        )


def empirical_best(
    structure: SemiBanditStructure, tally: SampleTally, rng: np.random.Generator
) -> Callable[[], Ints]:
    """Return a function that gives the best action under the tally. Calling it leaves ``rng`` alone."""
    seed = rng.integers(2**63)

    def guess() -> Ints:
        optimiser = linear_optimiser(structure.actions, minimize=False)
        return np.sort(optimiser.best(tally.values, np.random.default_rng(seed)))

    return guess
