"""Task replication: a bandit whose actions fall into clusters that share one parameter."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints, floats, integer, per_item, require
from ..core.errors import InputError
from ..core.gaps import gaps_of
from ..core.jit import compiled
from ..core.names import Labels, labels_of
from ..core.seeding import subkey, uniform
from .problem import Feedback, Problem, Structure

MOST_ACTIONS = 10**7


class ReplicationStructure(Structure):
    """Action c · ``replicas`` + r - 1 sends r replicas of a task to servers of type c.

    Its outcome is the time until the first of them ends, and it costs that time plus ``cost[c]`` · r.
    ``cost`` is one number, or one for each type.
    """

    description = "replication problem"
    shows_own_items = True

    def __init__(self, n_types: int, replicas: int, cost: ArrayLike) -> None:
        self.n_types = integer(n_types, "The number of server types", least=1)
        self.replicas = integer(replicas, "replicas", least=1)
        n_actions = integer(self.n_types * self.replicas, "Types times replicas", most=MOST_ACTIONS)
        self.cost = per_item(cost, "cost", self.n_types)
        require(self.cost > 0, self.cost, "cost", "be positive, or more replicas would always be better")
        super().__init__(n_actions, family="exponential", minimize=True)

    def decode(self, action: int) -> tuple[int, int]:
        """Return an action's server type and number of replicas."""
        kind, extra = divmod(integer(action, "The action", most=self.n_items - 1), self.replicas)
        return kind, extra + 1

    def checked_action(self, action: ArrayLike) -> Ints:
        items = super().checked_action(action)
        if len(items) != 1:
            raise InputError(f"An action of a replication problem is one number, not {items.tolist()}.")
        return items


@compiled
class ReplicationWorld(NamedTuple):
    key: int
    times: Floats
    gaps: Floats
    outcomes: Floats
    precisions: Floats

    def context(self, t: int) -> None:
        return None

    def step(self, t: int, action: Ints) -> Feedback:
        self.outcomes[0] = -self.times[action[0]] * math.log(uniform(subkey(subkey(self.key, t), action[0])))
        return Feedback(action, self.outcomes, self.precisions, None)

    def gap(self, t: int, action: Ints) -> float:
        return self.gaps[action[0]]  # type: ignore[no-any-return]


class Replication(Problem):
    """Send r replicas of a task to one type of server, and wait for the first to end.

    Service times are independent and exponential, so r replicas on type c earn -1 / (r λ_c) - κ_c r on
    average. The model is polyarm's own reading of the idea of parameterised clusters; no paper states it.

    Parameters
    ----------
    rates : array_like, shape (n_types,)
        The unknown service rates λ.
    replicas : int
        The most replicas of a task.
    cost : float or array_like
        The known cost κ of one replica, in units of time.

    Attributes
    ----------
    means, gaps : array, shape (n_types, replicas)
        Each action's mean reward, and how far that is below the best.
    """

    structure: ReplicationStructure
    stationary = True

    def __init__(self, rates: ArrayLike, replicas: int, cost: ArrayLike) -> None:
        rates, names = labels_of(rates, "rates")
        self.rates = floats(rates, "rates")
        cost = Labels.of(names or range(len(self.rates))).join(cost, "cost")
        require(self.rates >= 1e-90, self.rates, "rates", "be positive")
        self.structure = ReplicationStructure(len(self.rates), replicas, cost)
        counts = np.arange(1, self.structure.replicas + 1)
        self._times = 1 / np.outer(self.rates, counts)
        self.means: Floats = -self._times - np.outer(self.structure.cost, counts)
        self.gaps = gaps_of(self.means)

    def world(self, key: int, horizon: int) -> ReplicationWorld:
        return ReplicationWorld(key, self._times.ravel(), self.gaps.ravel(), np.zeros(1), np.ones(1))

    def spec(self) -> dict[str, Any]:
        known = {"replicas": self.structure.replicas, "cost": self.structure.cost.tolist()}
        return {"kind": "replication", "rates": self.rates.tolist(), **known}
