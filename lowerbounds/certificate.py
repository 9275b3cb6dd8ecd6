"""The certificate of every `Program`: an allocation, and weighted alternatives."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..core.arrays import Floats
from .batch import Batch
from .program import Alternatives, Dual, Primal, Program, find_program, program_of
from .proof import AGREEMENT, Certificate, Proved, amounts, demand

__all__ = ["Certificate", "ProgramCertificate", "Proved"]


@dataclass(frozen=True, eq=False)
class ProgramCertificate(Certificate):
    """A `Primal` and a `Dual` of the program with this name. By weak duality, the constant lies between.

    ``rates`` is None if no upper end was proved. An infinite constant needs no evidence but the problem.
    """

    kind: ClassVar[str] = "program"

    program: str
    played: Batch
    rates: Floats | None
    moved: Batch
    shifts: Floats
    weights: Floats
    pricing: Certificate | None = None
    """Shows that the weights are dual feasible. Without it, the program's own pricing decides."""
    hint: Floats | None = None
    """Speeds up the check that the allocation is feasible."""

    def check(self, problem: Any) -> Proved:
        self._class(problem)
        return self.check_on(program_of(problem, self.program))

    def check_on(self, program: Program) -> Proved:
        """Like `check`, on the program itself."""
        if program.obstacle:
            return Proved(math.inf, math.inf, [])
        dual = self._dual(program)
        lower = float(dual.weights.sum())
        if self.pricing is not None:
            program.check_pricing(dual, self.pricing)
        elif lower > 0:
            lower /= program.price(dual).overload
        if self.rates is None:
            return Proved(lower, math.inf, [])
        primal = Primal(checked_lists(self.played, program), amounts(self.rates, "rates", len(self.played)))
        program.check_actions(primal.actions)
        level = 1 - 2 * AGREEMENT
        demand(program.is_feasible(primal, level, self.hint), "its allocation leaves a confusing alternative")
        return Proved(lower, float(program.costs(primal.actions) @ primal.rates), program.allocation(primal))

    def unit(self, problem: Any) -> str:
        return self._class(problem).unit

    def model(self, problem: Any) -> str:
        return super().model(problem) + self._class(problem).caveat

    def _class(self, problem: Any) -> type[Program]:
        found = find_program(problem.structure, self.program) if isinstance(self.program, str) else None
        demand(found, f"a {problem.structure.description} has no program {self.program!r}")
        assert found is not None
        return found

    def _dual(self, program: Program) -> Dual:
        moved, shifts = checked_lists(self.moved, program), np.array(self.shifts, np.float64)
        demand(shifts.shape == moved.entries.shape and np.isfinite(shifts).all(), "a shift is missing")
        program.check_alternatives(Alternatives(moved, shifts))
        dual = Dual(Alternatives(moved, shifts), amounts(self.weights, "weights", len(moved)))
        return Dual(dual.alternatives.take(dual.weights > 0), dual.weights[dual.weights > 0])


def checked_lists(lists: Any, program: Program) -> Batch:
    """Return a certificate's field, which must be lists of distinct items."""
    demand(isinstance(lists, Batch), "it lacks a list of items")
    (items, d) = lists.entries, len(program.means)
    demand(((items >= 0) & (items < d)).all(), "it names an item that does not exist")
    demand(np.diff(np.sort(lists.owners * d + items)).all(), "a list repeats an item")
    return Batch(lists.starts, items)
