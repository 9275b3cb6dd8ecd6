"""KL-UCB on clusters, for task replication."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints, flag
from ...core.divergence import log_excess
from ...core.jit import compiled, inline
from ...envs.problem import Feedback, Structure
from ...envs.replication import ReplicationStructure
from ..base import Policy
from ..parts.arms import ArmSet, all_arms
from ..parts.choice import random_argmax
from ..parts.statistics import Statistics, no_statistics

# Newton's method squares the relative error, so the step after one this small would be lost in rounding.
_LAST_STEP = 1e-8


@inline
def _growth_limit(delta: float) -> float:
    return delta + math.sqrt(2 * delta)


@inline
def rate_factor(delta: float) -> float:
    """Return the root x ≥ 1 of x - 1 - ln x = delta, by Newton's method from above."""
    u = step = _growth_limit(delta)
    while step > _LAST_STEP * u:
        step = (log_excess(u) - delta) * (1 + u) / u
        u -= step
    return 1 + u


@compiled
class ClusterKLUCBState(NamedTuple):
    """A cluster is ``size`` actions in a row that share statistics: a whole server type, or one action."""

    replicas: int
    size: int
    costs: Floats
    fewest: Floats
    """The fewest replicas of each cluster."""
    statistics: Statistics
    """Of replicas times time, whose mean is 1 / rate."""
    unplayed: ArmSet
    indexes: Floats
    action: Ints
    rng: np.random.Generator

    def nearly_best(self, cluster: int, time: float) -> float:
        """Return the r for which r or r + 1 replicas are best, if one server takes this mean time."""
        low = self.fewest[cluster]
        return min(max(np.floor(math.sqrt(time / self.costs[cluster])), low), low + self.size - 1)  # type: ignore[no-any-return]

    def mean_reward(self, cluster: int, time: float, r: float) -> float:
        """Return the mean reward of r replicas, or -∞ if the cluster has no such action."""
        return -time / r - self.costs[cluster] * r if r < self.fewest[cluster] + self.size else -math.inf

    def value(self, cluster: int, time: float) -> float:
        """Return the mean reward of the cluster's best action."""
        r = self.nearly_best(cluster, time)
        return max(self.mean_reward(cluster, time, r), self.mean_reward(cluster, time, r + 1))

    def select(self, t: int, context: Any) -> Ints:
        if self.unplayed.size[0]:
            self.action[0] = self.unplayed.draw(self.rng) * self.size
            return self.action[:1]
        level, bar, n = math.log(t), -math.inf, len(self.indexes)
        cluster = self.action[0] // self.size
        # The last leader goes first. A cluster whose rough index is below the best needs no root.
        for _ in range(n):
            time, delta = self.statistics.means[cluster], level / self.statistics.counts[cluster]
            index = self.value(cluster, time / (1 + _growth_limit(delta)))
            if index >= bar:
                index = self.value(cluster, time / rate_factor(delta))
                bar = max(bar, index * (1 + 2 * TIE))
            self.indexes[cluster] = index
            cluster = cluster + 1 if cluster + 1 < n else 0
        cluster = random_argmax(self.indexes, self.rng)
        time = self.statistics.means[cluster]
        r = self.nearly_best(cluster, time)
        stay, more = self.mean_reward(cluster, time, r), self.mean_reward(cluster, time, r + 1)
        r += self.rng.random() < 0.5 if abs(more - stay) <= -TIE * stay else more > stay
        self.action[0] = cluster * self.size + int(r - self.fewest[cluster])
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        for k in range(len(feedback.items)):
            item = feedback.items[k]
            self.statistics.add(item // self.size, (item % self.replicas + 1) * feedback.outcomes[k])
            self.unplayed.discard(item // self.size)


@dataclass(frozen=True, kw_only=True)
class ClusterKLUCB(Policy):
    """Be optimistic between server types, and greedy in the number of replicas.

    This is polyarm's own reading of the idea of parameterised clusters. It is expected to attain the
    lower bound, but that is not proved. r replicas that take time Y give r Y ~ Exp(λ) whatever r is, so a
    type's n plays estimate λ as n / Σ r Y. The type is chosen as if its rate were x times that, where
    x - 1 - ln x = ln t / n. Each type is first played once, with one replica.

    Parameters
    ----------
    pooled : bool
        If false, each action learns a rate of its own: the baseline that ignores the clusters.
    """

    name = "cluster-kl-ucb"
    any_family = True
    pooled: bool = True

    def __post_init__(self) -> None:
        flag(self.pooled, "pooled")

    def refusal(self, structure: Structure) -> str | None:
        return None if isinstance(structure, ReplicationStructure) else "is for replication problems"

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> ClusterKLUCBState:
        assert isinstance(structure, ReplicationStructure)
        size = structure.replicas if self.pooled else 1
        types, extra = np.divmod(np.arange(0, structure.n_items, size), structure.replicas)
        n = len(types)
        learnt = no_statistics(n), all_arms(n), np.zeros(n), np.zeros(1, np.int64)
        return ClusterKLUCBState(structure.replicas, size, structure.cost[types], extra + 1.0, *learnt, rng)
