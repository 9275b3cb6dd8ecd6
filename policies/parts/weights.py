"""Exponential weights, of which one can be changed or drawn in logarithmic time."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.jit import compiled, jit, never_inline

# While the sum stays within this factor of 1, a weight that underflows has no share to speak of.
_RANGE = 1e100


@compiled
class ExponentialWeights(NamedTuple):
    """The softmax of ``logs``, which may be of any size."""

    logs: Floats
    tree: Floats
    """Entry K + a is the weight of arm a, and entry i below K is the sum of entries 2i and 2i + 1."""

    def weight(self, arm: int) -> float:
        """Return an arm's weight."""
        return self.tree[len(self.logs) + arm]  # type: ignore[no-any-return]

    def total(self) -> float:
        """Return the sum of the weights."""
        return self.tree[1]  # type: ignore[no-any-return]

    def draw(self, uniform: float) -> int:
        """Turn a uniform number in [0, 1) into an arm, whose chance is in proportion to its weight."""
        node, mass = 1, uniform * self.tree[1]
        while node < len(self.logs):
            node *= 2
            if mass >= self.tree[node]:
                mass -= self.tree[node]
                node += 1
        return node - len(self.logs)

    def add(self, arm: int, step: float) -> None:
        """Add a step to the logarithm of an arm's weight."""
        self.logs[arm] += step
        node, weight = len(self.logs) + arm, math.exp(self.logs[arm])
        self.tree[node] = weight
        while node > 1:
            weight += self.tree[node ^ 1]
            node >>= 1
            self.tree[node] = weight
        if not 1 / _RANGE < weight < _RANGE:
            _rebuild(self.logs, self.tree, 1.0)

    def reset(self) -> None:
        """Make all weights equal."""
        _rebuild(self.logs, self.tree, 0.0)


@jit
def _rebuild(logs: Floats, tree: Floats, kept: float) -> None:
    """Shift the largest logarithm to 0, multiply all by ``kept``, and sum the weights anew."""
    never_inline()
    n, top = len(logs), -math.inf
    for arm in range(n):
        top = max(top, logs[arm])
    for arm in range(n):
        logs[arm] = kept * (logs[arm] - top)
        tree[n + arm] = math.exp(logs[arm]) if kept else 1.0
    for node in range(n - 1, 0, -1):
        tree[node] = tree[2 * node] + tree[2 * node + 1]


def equal_weights(n_arms: int) -> ExponentialWeights:
    """Return the weights before any step."""
    weights = ExponentialWeights(np.zeros(n_arms), np.zeros(2 * n_arms))
    weights.reset()
    return weights
