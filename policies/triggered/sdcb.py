"""Stochastically dominant confidence bounds."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints, integer, number
from ...core.compile.link import Link
from ...core.errors import InputError
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...envs.triggered.distributional import DistributionStructure
from ..theorems import ProvedPolicy

if TYPE_CHECKING:
    from ...lowerbounds.guarantees.functions import RegretBounds

_MOST_VALUES, _MOST_CELLS = 20_000, 2 * 10**7
_FULL = "The outcomes take too many different values for SDCB's tables. Use lazy-sdcb, with few enough bins."

# The entries of `SDCBState.clock`.
_N_VALUES, _ROUNDS, _EPOCH_LENGTH, _EARLIER_ROUNDS, _BINS = range(5)


@compiled
class SDCBState(NamedTuple):
    oracle: Link
    c: float
    minimize: bool
    values: Floats
    """The two ends of the support and the outcomes seen, in increasing order."""
    tallies: Floats
    """How often each value (row) came from each item (column)."""
    counts: Floats
    clock: Ints
    """Counters. An epoch's length of 0 means no restart, and 0 bins mean no rounding."""
    radii: Floats
    below: Floats
    cdf: Floats
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        n_values, level = self.clock[_N_VALUES], self.c * math.log(self.clock[_ROUNDS] + 1)
        counts, radii, below, sign = self.counts, self.radii, self.below, 1.0 if self.minimize else -1.0
        for item in range(len(counts)):
            radius = math.sqrt(level / max(counts[item], 1.0))
            radii[item] = sign * (radius if counts[item] else 1.0)
        for item in range(len(counts)):
            below[item], self.cdf[n_values - 1, item] = 0.0, 1.0
        for row in range(n_values - 1):
            tallies, cdf = self.tallies[row], self.cdf[row]
            for item in range(len(counts)):
                below[item] += tallies[item]
            for item in range(len(counts)):
                cdf[item] = min(max(below[item] / max(counts[item], 1.0) + radii[item], 0.0), 1.0)
        return self.action[
            : self.oracle.call((self.values[:n_values], self.cdf[:n_values], self.rng, self.action))
        ]

    def update(self, action: Ints, feedback: Feedback) -> None:
        clock, low = self.clock, self.values[0]
        high = self.values[clock[_N_VALUES] - 1]
        for place in range(len(feedback.items)):
            outcome, bins = feedback.outcomes[place], clock[_BINS]
            if bins:
                share = max(1, math.ceil(bins * (outcome - low) / (high - low) * (1 - TIE))) / bins
                outcome = high if share == 1 else low + (high - low) * share
            row = self.row_of(outcome)
            self.tallies[row, feedback.items[place]] += 1
            self.counts[feedback.items[place]] += 1
        clock[_ROUNDS] += 1
        if clock[_ROUNDS] == clock[_EPOCH_LENGTH]:
            # Each epoch is as long as all those before it.
            length = clock[_EARLIER_ROUNDS] = clock[_EARLIER_ROUNDS] + clock[_ROUNDS]
            clock[_N_VALUES], clock[_ROUNDS], clock[_EPOCH_LENGTH] = 2, 0, length
            clock[_BINS], self.values[1] = math.ceil(math.sqrt(length)), high
            for item in range(len(self.counts)):
                self.tallies[0, item] = self.tallies[1, item] = self.counts[item] = 0.0

    def row_of(self, outcome: float) -> int:
        """Return the row of a value, which is inserted if it is new."""
        n_values = self.clock[_N_VALUES]
        row, length = 0, n_values
        while length > 1:  # A bisection with no branch on the outcome, which could not be predicted.
            half = length >> 1
            row += half * (self.values[np.uint64(row + half - 1)] < outcome)
            length -= half
        if self.values[row] != outcome:
            if n_values == len(self.values):
                raise InputError(_FULL)
            for moved in range(n_values, row, -1):
                self.values[moved] = self.values[moved - 1]
                for item in range(len(self.counts)):
                    self.tallies[moved, item], self.tallies[moved - 1, item] = (
                        self.tallies[moved - 1, item],
                        0.0,
                    )
            self.values[row] = outcome
            self.clock[_N_VALUES] += 1
        return row


@dataclass(frozen=True, kw_only=True)
class SDCB(ProvedPolicy):
    """Play the oracle on the empirical distributions, each with the mass √(c ln t / count) moved to the top.

    The mass is taken from the lowest values. Where outcomes are delays, it moves from the highest values
    to the bottom. A round takes time in proportion to the number of different outcomes seen, which may be
    at most 20,000: continuous outcomes call for `LazySDCB`.

    After Chen, Hu, Li, Li, Liu and Lu (2016). By the Dvoretzky-Kiefer-Wolfowitz inequality, c = 1.5 fails
    with chance at most 2/t³.
    """

    name = "sdcb"
    c: float = 1.5

    def __post_init__(self) -> None:
        number(self.c, "c", least=0)

    def refusal(self, structure: Structure) -> str | None:
        return (
            None
            if isinstance(structure, DistributionStructure)
            else "needs an oracle that takes distributions"
        )

    def theorems(self, problem: Any) -> "RegretBounds":
        from ...lowerbounds.guarantees.sdcb import sdcb_bounds

        return sdcb_bounds(problem)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> SDCBState:
        assert isinstance(structure, DistributionStructure)
        n_items = structure.n_items
        room = max(2, min(_MOST_VALUES, _MOST_CELLS // n_items))
        values = np.zeros(room)
        values[:2] = structure.support
        return SDCBState(
            structure.distribution_oracle(room),
            float(self.c),
            structure.minimize,
            values,
            np.zeros((room, n_items)),
            np.zeros(n_items),
            np.array([2, 0, 0, 0, 0]),
            np.zeros(n_items),
            np.zeros(n_items),
            np.zeros((room, n_items)),
            np.zeros(structure.size, np.int64),
            rng,
        )


@dataclass(frozen=True, kw_only=True)
class LazySDCB(SDCB):
    """`SDCB` on outcomes that are rounded up to one of ``bins`` equal steps, by default ⌈√horizon⌉.

    With neither, it runs for 2^q rounds, where q = ⌈log₂ d⌉, and then starts afresh for 2^q, 2^(q+1), …
    rounds, each time with that length as the horizon.
    """

    name = "lazy-sdcb"
    bins: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bins is not None:
            integer(self.bins, "bins", least=1, most=_MOST_VALUES - 1)

    def theorems(self, problem: Any) -> "RegretBounds":
        from ...lowerbounds.guarantees.sdcb import lazy_sdcb_bounds

        return lazy_sdcb_bounds(problem)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> SDCBState:
        state = super().state(structure, horizon, rng)
        if horizon is None and self.bins is None:
            horizon = state.clock[_EPOCH_LENGTH] = 1 << (structure.n_items - 1).bit_length()
        state.clock[_BINS] = self.bins or math.isqrt((horizon or 1) - 1) + 1
        return state
