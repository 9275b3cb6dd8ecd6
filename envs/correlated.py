"""Semi-bandits whose Gaussian items have a known covariance, and those that show only an action's sum."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints
from ..core.errors import InputError
from ..core.jit import compiled, inline
from ..core.rewards import Gaussian
from ..oracles.sets.base import ActionSet, as_action_set
from .problem import Feedback, Structure
from .semibandit import SemiBanditStructure, SemiBanditWorld

MOST_SUMMED_ITEMS = 2000
"""Learning from sums takes dense algebra on matrices of this side."""

_LEAST_VARIANCE = 1e-12  # A sum without noise counts as one with this share of the usual variance.
_OUTLYING = 1e3


def typical_noise(structure: Any) -> float:
    """Return the scale of the noise: the largest sd in any action, but at most 1,000 times the median one."""
    sd = structure.sd[structure.actions.maybe_usable & (structure.sd > 0)]
    return float(min(sd.max(), _OUTLYING * np.quantile(sd, 0.5, method="lower"))) if len(sd) else 1.0


def _checked(actions: ActionSet, covariance: ArrayLike) -> Floats:
    """Return a user's covariance in the order of the items, after the checks that `Gaussian` makes."""
    rewards = Gaussian(np.zeros(as_action_set(actions).n_items), covariance=covariance)
    return np.array(rewards.joined(actions.naming).covariance)


class CorrelatedStructure(SemiBanditStructure):
    """A semi-bandit whose items are Gaussian, with a ``covariance`` that learners are told.

    The other arguments are ``minimize`` and ``mean_range``, as in `Structure`.
    """

    description = "correlated semi-bandit"
    covariance: Floats

    def __init__(self, actions: ActionSet, covariance: ArrayLike, **options: Any) -> None:
        self.covariance = _checked(actions, covariance)
        super().__init__(actions, family="gaussian", sd=np.sqrt(self.covariance.diagonal()), **options)

    @property
    def model(self) -> str:
        return super().model.replace("independent", "correlated") + ", a known covariance"


class SumStructure(Structure):
    """An action set whose actions show only the sum of their items' Gaussian outcomes.

    The feedback of a round is ``Feedback([0], [total])``. Learners are told the items' ``sd`` (default 1),
    or their ``covariance``. The other arguments are ``minimize`` and ``mean_range``, as in `Structure`.
    """

    description = "sum-only bandit"
    distinct_choices = noise_by_action = shows_sums = True
    covariance: Floats

    def __init__(
        self,
        actions: ActionSet,
        sd: ArrayLike | None = None,
        *,
        covariance: ArrayLike | None = None,
        **options: Any,
    ) -> None:
        if as_action_set(actions).n_items > MOST_SUMMED_ITEMS:
            raise InputError(f"Sums take at most {MOST_SUMMED_ITEMS:,} items, not {actions.n_items:,}.")
        if sd is not None and covariance is not None:
            raise InputError("Got both sd and covariance; the covariance's diagonal already gives sd.")
        if covariance is not None:
            covariance = _checked(actions, covariance)
            sd = np.sqrt(covariance.diagonal())
        sd = 1.0 if sd is None else sd
        super().__init__(actions.n_items, family="gaussian", sd=sd, naming=actions.naming, **options)
        actions.require_action()
        self.actions, self.covariance = actions, np.diag(self.sd**2) if covariance is None else covariance

    @property
    def model(self) -> str:
        independent = np.count_nonzero(self.covariance) == np.count_nonzero(self.sd)
        items = super().model if independent else super().model.replace("independent", "correlated")
        return items + ("" if independent else ", a known covariance") + ", only sums seen"

    @cached_property
    def least_variance(self) -> float:
        """What stands for the variance of a sum without noise."""
        return _LEAST_VARIANCE * typical_noise(self) ** 2

    def precisions(self, action: ArrayLike, items: Ints) -> Floats:
        if items.tolist() != [0]:
            raise InputError("An action shows only its sum, so pass Feedback([0], [total]).")
        return np.array([_precision(self.covariance, self.checked_action(action), self.least_variance)])

    def ordered(self, action: Ints) -> Ints:
        return self.actions.ordered(action)

    def checked_action(self, action: ArrayLike) -> Ints:
        items = super().checked_action(action)
        if items not in self.actions:
            raise InputError(f"{items.tolist()} is not an action of {self.actions!r}.")
        return items

    def summed(self, world: SemiBanditWorld) -> "SumWorld":
        """Return the world that shows only the sum of what this one shows."""
        shown = Feedback(np.zeros(1, np.int64), np.zeros(1), np.zeros(1))
        return SumWorld(world, self.covariance, self.least_variance, shown)


@inline
def _precision(covariance: Floats, action: Ints, least: float) -> float:
    variance = 0.0
    for one in action:
        for other in action:
            variance += covariance[one, other]
    return 1 / max(variance, least)


@compiled
class SumWorld(NamedTuple):
    items: SemiBanditWorld
    covariance: Floats
    least_variance: float
    shown: Feedback

    def context(self, t: int) -> None:
        return None

    def step(self, t: int, action: Ints) -> Feedback:
        total = 0.0
        for outcome in self.items.step(t, action).outcomes:
            total += outcome
        self.shown.outcomes[0] = total
        self.shown.precisions[0] = _precision(self.covariance, action, self.least_variance)
        return self.shown

    def gap(self, t: int, action: Ints) -> float:
        return self.items.gap(t, action)


def structure_of(actions: ActionSet, rewards: Any, feedback: str, **options: Any) -> Any:
    """Return the structure of a semi-bandit whose items are correlated, or whose feedback is the sum."""
    if feedback != "sum":
        return CorrelatedStructure(actions, rewards.covariance, **options)
    if rewards.family != "gaussian":
        raise InputError(
            f"feedback='sum' needs Gaussian rewards, as the law of a sum of {rewards.family} ones is not "
            "fixed by its mean. For bounded outcomes, there is PartialMonitoring."
        )
    if rewards.independent:
        return SumStructure(actions, rewards.sd, **options)
    return SumStructure(actions, covariance=rewards.covariance, **options)
