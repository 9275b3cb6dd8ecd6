"""The best action of a set when its items have given values: what CUCB and Thompson sampling play."""

import math
from typing import NamedTuple

import numpy as np

from ..core.arrays import TIE, Bools, Floats, Ints, Signs
from ..core.jit import compiled, inline, jit
from .backends import check_solver, is_back_end
from .kernels.jitter import SMALL_CROWD, thin_tailed_noise
from .sets.base import ActionSet
from .sets.operations import FREE, IN, NO_ACTION, Oracle


@inline
def _hash(key: int, item: int) -> int:
    """Return a signed random number, by the finaliser of MurmurHash3.

    It has 32 bits, which is more than a tie's few digits can hold, so that vector instructions make several.
    """
    x = np.uint32(np.uint32(key) + np.uint32(item) * np.uint32(0x9E3779B9))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.int32(x ^ (x >> np.uint32(16)))  # type: ignore[return-value]


@inline
def _size(weight: float) -> float:
    return abs(weight) if weight else math.inf


@inline
def _smallest_size(weights: Floats) -> float:
    """Return the smallest absolute value but 0, or else 1. Four minima need not wait for each other."""
    a = b = c = d = math.inf
    for item in range(len(weights) % 4):
        a = min(a, _size(weights[item]))
    for item in range(len(weights) % 4, len(weights), 4):
        a, b = min(a, _size(weights[np.uint64(item)])), min(b, _size(weights[np.uint64(item + 1)]))
        c, d = min(c, _size(weights[np.uint64(item + 2)])), min(d, _size(weights[np.uint64(item + 3)]))
    smallest = min(min(a, b), min(c, d))
    return smallest if smallest < math.inf else 1.0


@inline
def break_ties(weights: Floats, size: int, rng: np.random.Generator, downwards: bool) -> None:
    """Move each weight by a random amount of the size of its own rounding, so that no order wins ties.

    A weight of 0 moves as much as the smallest other one. An action holds at most ``size`` items.
    """
    least, key = _smallest_size(weights), int(rng.random() * 2.0**32)
    centre, crowd = 0.5 if downwards else 0.0, len(weights) / max(size, 1)
    if crowd <= SMALL_CROWD:
        for item in range(len(weights)):
            weights[item] += TIE * max(abs(weights[item]), least) * (_hash(key, item) * 2.0**-32 - centre)
    else:
        _break_crowded_ties(weights, key, crowd, least, centre)


@jit
def _break_crowded_ties(weights: Floats, key: int, crowd: float, least: float, centre: float) -> None:
    for item in range(len(weights)):
        weights[item] += (
            TIE * max(abs(weights[item]), least) * (thin_tailed_noise(_hash(key, item), crowd) - centre)
        )


@compiled
class LinearOptimiser(NamedTuple):
    """The optimiser of a linear reward."""

    oracle: Oracle
    sign: float
    needs_costs: bool
    usable: Bools
    """The items that are not yet known to lie in no action."""
    weights: Floats
    fixed: Signs
    action: Ints

    def best(self, values: Floats, rng: np.random.Generator) -> Ints:
        """Return a best action, valid until the next call.

        An infinite value marks an item that was never seen: the action then covers such items.
        """
        while True:
            unseen = 0
            for item in range(len(values)):
                weight = self.sign * values[item]
                self.weights[item] = weight = weight if self.usable[item] else 0.0
                unseen += weight == math.inf
            forced = _prefer_unseen(self, unseen, rng) if unseen else -1
            break_ties(self.weights, self.oracle.size, rng, self.needs_costs)
            length = self.oracle.argmax(self.weights, self.fixed, self.action)
            if forced >= 0:
                self.fixed[forced], self.usable[forced] = FREE, length != NO_ACTION
            if forced < 0 or length != NO_ACTION:
                return self.action[:length]


@jit
def _prefer_unseen(optimiser: LinearOptimiser, unseen: int, rng: np.random.Generator) -> int:
    # Covering most unseen edges would be a longest-path problem, so routes force one in at a time.
    turn = int(rng.random() * unseen) if optimiser.needs_costs else -1
    forced = -1
    for item in range(len(optimiser.weights)):
        is_unseen = optimiser.weights[item] == math.inf
        if is_unseen:
            if turn == 0:
                forced = item
                optimiser.fixed[item] = IN
            turn -= 1
        if optimiser.needs_costs:
            optimiser.weights[item] = -0.1 if is_unseen else -1.0
        else:
            optimiser.weights[item] = 1.0 if is_unseen else 0.0
    return forced


def linear_oracle(actions: ActionSet, solver: str) -> Oracle:
    """Return the set's own oracle, or its integer model's when a solver is named."""
    check_solver(solver)
    if not is_back_end(solver):
        return actions.oracle
    from .sets.modelled import model_oracle

    return model_oracle(actions, solver)


def linear_optimiser(actions: ActionSet, *, minimize: bool, solver: str = "auto") -> LinearOptimiser:
    """Return a fresh optimiser for one run."""
    return LinearOptimiser(
        linear_oracle(actions, solver),
        -1.0 if minimize else 1.0,
        actions.needs_costs,
        actions.maybe_usable.copy(),
        np.zeros(actions.n_items),
        np.zeros(actions.n_items, np.int8),
        np.zeros(actions.size, np.int64),
    )
