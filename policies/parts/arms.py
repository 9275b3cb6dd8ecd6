"""What policies share that play one arm a round and learn from that arm's outcome alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Ints
from ...core.jit import compiled, inline
from ...envs.problem import Feedback, Structure
from ..base import Policy
from .choice import random_below


@inline
def own_position(action: Ints, feedback: Feedback) -> int:
    """Return where the feedback holds the arm played. On a feedback graph it holds other arms too."""
    k = 0
    while feedback.items[k] != action[0]:
        k += 1
    return k


@compiled
class Payoff(NamedTuple):
    """Turns an outcome into a reward, so that more is better: a cost x in [0, 1] gives 1 - x, others -x."""

    offset: float
    sign: float

    def of(self, action: Ints, feedback: Feedback) -> float:
        """Return the reward of the arm played."""
        return self.offset + self.sign * float(feedback.outcomes[own_position(action, feedback)])


def in_unit_interval(structure: Structure) -> bool:
    """Return whether every outcome is known to lie in [0, 1]."""
    return structure.support[0] >= 0 and structure.support[1] <= 1


def payoff(structure: Structure) -> Payoff:
    """Return the map from this structure's outcomes to rewards."""
    return Payoff(float(in_unit_interval(structure)), -1.0) if structure.minimize else Payoff(0.0, 1.0)


@compiled
class ArmSet(NamedTuple):
    """A set of arms. Adding, removing and drawing take constant time."""

    arms: Ints
    """All arms, the members first."""
    places: Ints
    size: Ints

    def draw(self, rng: np.random.Generator) -> int:
        """Return a member, uniformly."""
        return self.arms[random_below(self.size[0], rng)]  # type: ignore[no-any-return]

    def add(self, arm: int) -> None:
        """Make an arm a member, if it is not one."""
        if self.places[arm] >= self.size[0]:
            self.move(arm, self.size[0])
            self.size[0] += 1

    def discard(self, arm: int) -> None:
        """Remove an arm, if it is a member."""
        if self.places[arm] < self.size[0]:
            self.size[0] -= 1
            self.move(arm, self.size[0])

    def move(self, arm: int, place: int) -> None:
        other, old = self.arms[place], self.places[arm]
        self.arms[old], self.places[other] = other, old
        self.arms[place], self.places[arm] = arm, place


def all_arms(n_arms: int) -> ArmSet:
    """Return the set of all arms."""
    return ArmSet(np.arange(n_arms), np.arange(n_arms), np.array([n_arms]))


@dataclass(frozen=True, kw_only=True)
class ArmPolicy(Policy):
    """A policy for any structure whose actions are single arms that show their own outcome."""

    blind = takes_exclusion = True

    def refusal(self, structure: Structure) -> str | None:
        if not structure.arms:
            return "is for bounded or sub-Gaussian arms, played one at a time, that show their own outcome"
        return None


@dataclass(frozen=True, kw_only=True)
class UnitArmPolicy(ArmPolicy):
    """An `ArmPolicy` for outcomes in [0, 1]."""

    def refusal(self, structure: Structure) -> str | None:
        if structure.arms and not in_unit_interval(structure):
            low, high = structure.support
            return f"is for rewards in [0, 1], but these {structure.family} ones lie in [{low:g}, {high:g}]"
        return super().refusal(structure)
