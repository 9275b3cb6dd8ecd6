"""Programs with finitely many alternatives, which are one linear program."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import TIE, Floats
from ...core.errors import InputError
from ...core.families import divergences
from ...envs.means.finite import FiniteSet
from ...oracles.regions.search import rounding
from ..program import Alternatives, Dual, Primal, Separation, register_program
from .program import StructuredProgram, StructuredSamples


class FixedAlternatives(StructuredProgram):
    """The cheapest alternative is always one of `candidates`, whatever the allocation."""

    method, aim = "linear program", 1e-8

    def candidates(self) -> Floats:
        """Return a row of shifts for each alternative."""
        raise NotImplementedError

    @cached_property
    def _table(self) -> tuple[Alternatives, Floats]:
        shifts = self.candidates()
        means = np.tile(self.means, len(shifts))
        table = divergences(self.family, means, shifts.ravel()).reshape(shifts.shape)
        # Any allocation that shows an infinite divergence rules its alternative out.
        finite = np.isfinite(table).all(axis=1)
        return Alternatives.of_rows(shifts[finite]), table[finite]

    def padded(self, primal: Primal) -> Primal:
        return primal

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        alternatives, table = self._table
        return Separation(alternatives, float((table @ self.weights(primal)).min(initial=math.inf)))


@register_program(FiniteSet)
class FiniteProgram(FixedAlternatives):
    """One alternative for each model that keeps the fixed means, and in which a rival wins."""

    def candidates(self) -> Floats:
        shifts: Any = self.structure.means_set.within(self.structure.mean_range) - self.means
        same = np.abs(shifts) <= np.minimum(rounding(self.means), 1e-9 * (abs(self.means) + self.least_gap))
        shifts = shifts[(same | self.movable).all(axis=1)] * self.movable
        return shifts[np.array([self.confuses(row) for row in shifts], bool)]  # type: ignore[no-any-return]

    def confuses(self, shifts: Floats) -> bool:
        tie = TIE * np.abs([self.means, shifts])[:, ~self.far].max()
        return bool((self.wins(shifts)[self.rivals] > (-tie if self.lift > 2 * tie else tie)).any())

    def derivatives(self, primal: Primal, dual: Dual) -> Floats:
        raise InputError(
            "The means cannot move a little within a FiniteSet, so its bounds have no derivative."
        )


@register_program(FiniteSet)
class FiniteSamples(StructuredSamples, FiniteProgram):
    """The same for T*."""
