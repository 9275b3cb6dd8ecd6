"""What the adversarial policies share: outcomes as losses in [0, 1], and rates that need a horizon."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import InputError
from ...envs.adversarial import Adversarial
from ...envs.monitoring import MonitoringStructure
from ...envs.problem import Problem, Structure
from ...envs.semibandit import SemiBanditStructure
from ...oracles.sets.base import ActionSet
from ...oracles.sets.listing import equal_sizes
from ...oracles.sets.msets import MSets
from ..base import Policy


class Losses(NamedTuple):
    """An item's loss is (outcome − ``origin``) / ``unit``, and the learner plays ``actions``."""

    actions: ActionSet
    origin: float
    unit: float


def as_losses(structure: SemiBanditStructure | MonitoringStructure) -> Losses | None:
    """Return the map to losses that keeps the order of the actions, or None if there is none."""
    low, high = structure.outcome_range if isinstance(structure, MonitoringStructure) else structure.support
    actions = structure.actions
    if not math.isfinite(high - low):
        return None
    if isinstance(actions, MSets) and low >= 0 and not structure.minimize:
        actions = MSets(actions.n_items, actions.size, exact=True)  # Some best action is full.
    if equal_sizes(actions):
        return Losses(actions, low, high - low) if structure.minimize else Losses(actions, high, low - high)
    return Losses(actions, 0.0, high) if structure.minimize and low >= 0 else None


@dataclass(frozen=True, kw_only=True)
class AdversarialPolicy(Policy):
    """A policy on losses in [0, 1], with a learning rate ``eta`` that is tuned to the horizon by default."""

    eta: float | None = None

    def __post_init__(self) -> None:
        self.check_optional("eta", above=0, most=1e6)

    def refusal(self, structure: Structure) -> str | None:
        if not isinstance(structure, SemiBanditStructure):
            return "needs a semi-bandit"
        return loss_refusal(structure)

    def rounds(self, horizon: int | None, *given: object) -> int:
        """Return the horizon, which may be unknown only if ``eta`` and the other parameters are all given."""
        return self.known_horizon(horizon) if None in (self.eta, *given) else 1


def loss_refusal(structure: SemiBanditStructure | MonitoringStructure) -> str | None:
    """Return why outcomes cannot be turned into losses, or None."""
    if as_losses(structure) is None:
        return "needs bounded outcomes, and either costs of at least 0 or actions of one size"
    return None


def comparable_losses(problem: Problem) -> Losses:
    """Return `losses_of` a problem whose regret is against one fixed action, as the theorems need."""
    if problem.reference not in (Problem.reference, Adversarial.reference):
        raise InputError(f"These bounds are against one fixed action, not against the {problem.reference}.")
    return losses_of(problem.structure)


def losses_of(structure: Structure) -> Losses:
    """Return `as_losses` of a structure that a policy has accepted."""
    assert isinstance(structure, SemiBanditStructure | MonitoringStructure)
    losses = as_losses(structure)
    assert losses is not None
    return losses
