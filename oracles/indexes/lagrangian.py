"""The Lagrangian bound of one node of the search: the best point of the actions' convex hull."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints, Signs
from ...core.clock import poll
from ...core.jit import borrow, compiled, inline, jit
from ..kernels.jitter import noise_of_uniform
from ..sets.operations import NO_ACTION, Oracle

VALUE, UPPER, TOLERANCE, MULTIPLIER, SLACK = range(5)
"""The entries of `Workspace.numbers`. A search may stop once its bound is within the slack of its value."""

BEST, LATEST, LEFT, RIGHT = range(4)
"""The rows of `Workspace.actions`. The left and right ends want a larger and a smaller multiplier."""

_LARGEST_STEP = 1000.0
"""The most that a multiplier changes at once: an action with no variance asks for an infinite one."""

_CALLS_BETWEEN_POLLS = 16

# With all of its slack from the start, AESCB would agree with ESCB in a quarter of the rounds on a backbone.
_SHORT_SEARCH, _EARLY_SHARE = 30, 1 / 64


@compiled
class Workspace(NamedTuple):
    """The arrays of a search. They hold the best action and the proved bound if the search is cut short."""

    oracle: Oracle
    weights: Floats
    tie_factors: Floats
    """One factor an item, within rounding of 1, which decides ties."""
    fixed: Signs
    actions: Ints
    """One action a row: its length, then its items."""
    numbers: Floats
    calls: Ints

    def items(self, row: int) -> Ints:
        return self.actions[row, 1 : 1 + self.actions[row, 0]]

    def store(self, row: int, items: Ints) -> None:
        self.actions[row, 0] = len(items)
        for k in range(len(items)):
            self.actions[row, 1 + k] = items[k]

    def count_calls(self, calls: int) -> None:
        """Count oracle calls, or other work that takes as long, and heed the clock."""
        self.calls[0] += calls
        if self.calls[0] % _CALLS_BETWEEN_POLLS < calls:
            poll()

    def argmax(self, row: int) -> float:
        """Put the oracle's answer in a row, and return its weight: minus infinity if there is none."""
        self.count_calls(1)
        length = self.oracle.argmax(self.weights, self.fixed, self.actions[row, 1:])
        self.actions[row, 0] = max(length, 0)
        total = -math.inf if length == NO_ACTION else 0.0
        for k in range(length):
            total += self.weights[self.actions[row, 1 + k]]
        return total

    def shuffle(self, rng: np.random.Generator) -> None:
        """Draw the factors that decide ties afresh."""
        crowd = len(self.tie_factors) / max(self.oracle.size, 1)
        for item in range(len(self.tie_factors)):
            self.tie_factors[item] = 1 + TIE * noise_of_uniform(rng.random(), crowd) / 2

    def tie_noise(self, item: int) -> float:
        """Return an item's noise in the last shuffle, from -¼ to ¼."""
        return (self.tie_factors[item] - 1) / TIE  # type: ignore[no-any-return]

    def start(self, index: Any) -> float:
        """Return the last decision's multiplier, which changes little between rounds, if it is of any use."""
        fresh: float = index.first_multiplier(self.oracle.size)
        last: float = self.numbers[MULTIPLIER]
        return last if fresh / _LARGEST_STEP < last < fresh * _LARGEST_STEP else fresh

    def slack(self) -> float:
        """Return how far the bound may stay above the value. A search that is still short takes less."""
        return self.numbers[SLACK] * (1.0 if self.calls[0] > _SHORT_SEARCH else _EARLY_SHARE)  # type: ignore[no-any-return]

    def target(self) -> float:
        """Return the bound at or below which a node needs no search."""
        return self.numbers[VALUE] + self.numbers[TOLERANCE] + self.slack()  # type: ignore[no-any-return]

    def close(self) -> None:
        """Record the bound that a finished search has proved."""
        self.numbers[UPPER] = min(self.numbers[UPPER], self.numbers[VALUE] + self.slack())

    def reset(self) -> None:
        for item in range(len(self.fixed)):
            self.fixed[item] = 0
        self.numbers[VALUE], self.numbers[UPPER], self.numbers[TOLERANCE] = -math.inf, math.inf, 0.0
        self.calls[0] = 0


def workspace(oracle: Oracle) -> Workspace:
    """Return fresh arrays for searches on one set."""
    n_items = oracle.n_items
    actions = np.zeros((RIGHT + 1, oracle.size + 1), np.int64)
    fixed = np.zeros(n_items, np.int8)
    return Workspace(
        oracle, np.zeros(n_items), np.ones(n_items), fixed, actions, np.zeros(5), np.zeros(1, int)
    )


@inline
def offer(work: Workspace, index: Any, items: Ints) -> tuple[float, float]:
    """Keep an action if it beats the best so far. Return its index and its own multiplier."""
    value, multiplier = index.evaluate(items)
    if value > work.numbers[VALUE] + work.numbers[TOLERANCE]:
        scale = abs(value)
        for item in items:
            scale += abs(index.means[item])
        work.numbers[VALUE], work.numbers[TOLERANCE] = value, TIE * scale
        work.store(BEST, items)
    return value, multiplier


@inline
def near(wanted: float, multiplier: float) -> float:
    """Return the multiplier that is wanted, or the nearest that one step from ``multiplier`` reaches."""
    return min(max(wanted, multiplier / _LARGEST_STEP), multiplier * _LARGEST_STEP)


@jit
def probe(work: Workspace, index: Any, multiplier: float) -> tuple[float, float, float]:
    """Make the heaviest action at a multiplier the latest. Return its weight, index and own multiplier."""
    work, index = borrow((work, index))
    weights, tie_factors = work.weights, work.tie_factors
    for item in range(len(weights)):
        weights[item] = index.perturbed(item, multiplier, tie_factors[item])
    weight = work.argmax(LATEST)
    if weight == -math.inf:
        return weight, weight, multiplier
    value, own = offer(work, index, work.items(LATEST))
    return weight, value, own


@inline
def _weight(index: Any, items: Ints, multiplier: float) -> float:
    total = 0.0
    for item in items:
        total += index.term(item, multiplier)
    return total


@inline
def _excess(work: Workspace, index: Any, multiplier: float) -> float:
    return _weight(index, work.items(LEFT), multiplier) - _weight(index, work.items(RIGHT), multiplier)


@jit
def _crossing(work: Workspace, index: Any, low: float, high: float) -> float:
    """Return where the two ends weigh the same, or the nearer limit, by the Illinois method."""
    work, index = borrow((work, index))
    above, below = _excess(work, index, low), _excess(work, index, high)
    if above <= 0 or low >= high:
        return low
    if below >= 0:
        return high
    middle, side = low, 0
    for _ in range(100):
        middle = low + (high - low) * above / (above - below)
        excess = _excess(work, index, middle)
        if abs(excess) <= work.numbers[TOLERANCE] / 4 or not low < middle < high:
            break
        if excess > 0:
            low, above, below, side = middle, excess, below / 2 if side > 0 else below, 1
        else:
            high, below, above, side = middle, excess, above / 2 if side < 0 else above, -1
    return middle


@jit
def hull_bound(work: Workspace, index: Any, multiplier: float, is_root: bool) -> tuple[float, float]:
    """Return the least bound over the multipliers, for actions that respect ``fixed``, and its multiplier.

    The bound is minus infinity if no such action beats the best so far. Otherwise it lies on the edge
    from the left end to the right one, and the weights and the latest action belong to that multiplier.
    """
    work, index = borrow((work, index))
    low, high, own_left, own_right = 0.0, math.inf, math.inf, 0.0
    while True:
        weight, value, own = probe(work, index, multiplier)
        if weight == -math.inf:
            return -math.inf, multiplier
        upper = weight + index.constant(multiplier)
        if is_root:
            work.numbers[UPPER] = min(work.numbers[UPPER], upper)
        # Beside an action that is worth exactly 0, the only scale left is that of the weights.
        rounding = work.numbers[TOLERANCE] + TIE * abs(weight)
        if upper <= max(work.numbers[VALUE], value) + rounding or not 1e-290 < multiplier < 1e290:
            return -math.inf, multiplier
        if low > 0 and high < math.inf:
            known = max(
                _weight(index, work.items(LEFT), multiplier), _weight(index, work.items(RIGHT), multiplier)
            )
            if weight <= known + rounding or not low < multiplier < high:
                return upper, multiplier
        if own > multiplier:
            low, own_left = multiplier, own
            work.store(LEFT, work.items(LATEST))
        else:
            high, own_right = multiplier, own
            work.store(RIGHT, work.items(LATEST))
        if low > 0 and high < math.inf:
            multiplier = _crossing(work, index, max(low, own_right), min(high, own_left))
        else:
            multiplier = near(own, multiplier)
