"""Semi-bandits with exponential means that may rise, or with a Poisson mean of 0.

The faster programs need a divergence that is strictly convex in the shift. These list the actions instead,
and search each rival's alternatives as those of a structured bandit are searched.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...envs.means.base import AnyMeans, MeansSet
from ...envs.semibandit import SemiBanditStructure
from ...oracles.regions.piece import Piece
from ...oracles.regions.region import Region
from ..batch import Batch
from ..program import Primal, Program
from ..proof import Allocation, demand
from .program import StructuredProgram, StructuredSamples
from .unimodal import UnimodalSamples

MOST_ACTIONS = 2000

_NEARLY_ZERO = 1e-5  # Below this share of the largest mean, a Poisson divergence is a line, up to rounding.


class ListedProgram(StructuredProgram):
    """C over all actions."""

    @property
    def means_set(self) -> MeansSet:
        return AnyMeans()

    def all_actions(self) -> Batch:
        if (listed := self.structure.actions.listed(MOST_ACTIONS)) is None:
            raise InputError(
                "With exponential means that may rise, or a Poisson mean of 0, this bound lists the actions. "
                f"{self.structure.actions!r} has over {MOST_ACTIONS:,}, which is the limit."
            )
        return Batch.of(listed)

    def costs(self, actions: Batch) -> Floats:
        best = self.means[self.best_action].sum()
        return np.abs(best - actions.reduce(np.add, self.means[actions.entries]))  # type: ignore[no-any-return]

    def piece(self, rival: int, region: Region) -> Piece:
        # Only moves in the rival's favour help it, and none needs to be much longer than its gap.
        piece = super().piece(rival, region)
        reach = 1.001 * piece.unit * self.advantage(rival)
        return replace(piece, low=reach.clip(self.low, 0), high=reach.clip(0, self.high))

    def check_actions(self, actions: Batch) -> None:
        demand(not len(actions.without(self.start().actions)), "it plays something that needs no exploring")

    def allocation(self, primal: Primal) -> Allocation:
        return [(self.structure.ordered(action).tolist(), rate) for action, rate in zip(*primal)]


class ListedSamples(ListedProgram, StructuredSamples):
    """T* over all actions."""

    def costs(self, actions: Batch) -> Floats:
        return np.ones(len(actions))

    def allocation(self, primal: Primal) -> Allocation:
        return StructuredSamples.allocation(self, primal)


class ArmSamples(ListedSamples, UnimodalSamples):
    """T* of a plain bandit, in which every arm neighbours the best one."""

    def all_actions(self) -> Batch:
        return StructuredSamples.all_actions(self)

    @cached_property
    def neighbours(self) -> Any:
        return self.rivals


def stand_in(problem: Any, name: str) -> type[Program] | None:
    """Return the program to take in place of the usual one of this name, if the problem needs one."""
    structure, means = problem.structure, problem.means
    flat = structure.family == "poisson" and means.min() <= _NEARLY_ZERO * means.max()
    if not flat and structure.family != "exponential":
        return None
    if not isinstance(structure, SemiBanditStructure) or name not in ("regret", "samples"):
        raise InputError(
            f"This bound of a {structure.description} is not implemented for exponential rewards, or for a "
            "Poisson mean of nearly 0."
        )
    if name == "samples":
        return ArmSamples if structure.arms else ListedSamples
    return None if structure.minimize else ListedProgram
