"""Bandits whose means are known to lie in a set."""

from typing import Any

import numpy as np

from ..core.arrays import require
from ..core.errors import InputError
from ..core.names import Labels
from ..core.rewards import Rewards, as_rewards
from ..oracles.sets.msets import MSets
from .means.base import MeansSet
from .problem import known_noise
from .semibandit import SemiBandit, SemiBanditStructure


class StructuredBanditStructure(SemiBanditStructure):
    """The arms of a plain bandit, and the set that holds their means.

    ``names`` names the arms, if the set does not. The rest is as for `Structure`.
    """

    def __init__(self, n_arms: int, means_set: MeansSet, *, names: Any = None, **noise: Any) -> None:
        names = _as_means_set(means_set).labels or names
        super().__init__(MSets(n_arms, 1, exact=True).named(names), **noise)
        self.means_set = means_set.placed(self.n_items, self.minimize)
        self.description = "structured bandit"

    @property
    def kinds(self) -> tuple[type, ...]:
        # The programs of semi-bandits would ignore the set.
        own = (kind for kind in super().kinds if issubclass(kind, StructuredBanditStructure))
        return (*type(self.means_set).__mro__, *own)

    @property
    def model(self) -> str:
        limits = f", in {self.mean_range}" if self.has_range else ""
        return f"{super().model.partition(',')[0]}, {self.means_set}{limits}"


class StructuredBandit(SemiBandit):
    """A bandit whose learner knows a set that holds the means, so that one arm can tell about another.

    Parameters
    ----------
    rewards : Rewards
    means_set : MeansSet
        Such as `Linear`, `Unimodal` or `Lipschitz`. Means outside it are refused.
    minimize, mean_range
        As for `SemiBandit`.
    names : list, optional
        The arms' names, if the set has none.

    Examples
    --------
    >>> from polyarm import Bernoulli, Unimodal
    >>> StructuredBandit(Bernoulli([0.1, 0.5, 0.3]), Unimodal()).structure.model
    'independent Bernoulli rewards, unimodal means'
    """

    structure: StructuredBanditStructure

    def __init__(
        self,
        rewards: Rewards,
        means_set: MeansSet,
        minimize: bool = False,
        *,
        mean_range: tuple[float | None, float | None] | None = None,
        names: Any = None,
    ) -> None:
        means, labels = as_rewards(rewards).means, _as_means_set(means_set).labels or names
        require(np.isfinite(means), means, "means", "be finite in a structured bandit")
        if labels is not None:
            rewards = rewards.joined(Labels.of(labels))
        means_set = means_set.placed(len(means), minimize)
        arms = MSets(len(means), 1, exact=True).named(labels)
        super().__init__(arms, rewards, minimize, mean_range=mean_range)
        told = {"minimize": minimize, "mean_range": mean_range, **known_noise(self.rewards)}
        self.structure = StructuredBanditStructure(
            len(means), means_set, names=self.actions.item_names, **told
        )
        self.means_set.require(self.means, self.minimize)

    @property
    def means_set(self) -> MeansSet:
        """The set that learners and bounds take to hold the means."""
        return self.structure.means_set

    def spec(self) -> dict[str, Any]:
        parts = {"rewards": self.rewards.spec(), "structure": self.means_set.spec()}
        return {"kind": "structured-bandit", "minimize": self.minimize, **self._stated, **parts}


def _as_means_set(means_set: object) -> MeansSet:
    if not isinstance(means_set, MeansSet):
        raise InputError("means_set must be a set of means, such as Linear(features) or Unimodal(edges).")
    return means_set
