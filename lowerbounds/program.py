"""The one program behind every asymptotic bound, on regret or on samples (Graves and Lai, 1997):

    min Σ_x c_x η_x   over η ≥ 0,   subject to   Σ_x η_x KL_x(θ, λ) ≥ 1 for every confusing λ.

Here η_x is the rate at which action x is played, and c_x is its gap for regret, or 1 for samples. An
*alternative* λ is a vector of means in the learner's set. It is *confusing* if another action is best
under it and, for regret, if the optimal actions cannot tell it from θ. The dual program is

    max Σ_λ q_λ   over q ≥ 0,   subject to   Σ_λ q_λ KL_x(θ, λ) ≤ c_x for every action x.

A structure states its program in a subclass of `Program`, by four operations (`costs`, `divergences`,
`separate` and `price`), a `start`, and checks of actions and alternatives. From them come the solver
(`cutting`), the check (`certificate`) and the policy OSSB. `cascade` and `graphs/program` are short examples.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import chain
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import InputError
from ..envs.problem import Problem, Structure
from .batch import Batch, sums
from .proof import Allocation, Certificate, demand
from .tracker import Tracker


class Alternatives(NamedTuple):
    """Alternative k adds shifts to the means of ``items[k]``. ``shifts`` lines up with ``items.entries``."""

    items: Batch
    shifts: Floats

    @classmethod
    def of_rows(cls, shifts: Floats) -> "Alternatives":
        """Return the alternatives that have these rows of shifts, with a column for each item."""
        moved = shifts != 0
        return cls(Batch.sized(moved.sum(axis=1), moved.nonzero()[1]), shifts[moved])

    def rows(self, n_items: int) -> Floats:
        """Return a row of shifts for each alternative."""
        return np.asarray(self.items.matrix(n_items, self.shifts).toarray())

    def take(self, chosen: Any) -> "Alternatives":
        """Return the chosen alternatives."""
        return Alternatives(self.items.take(chosen), self.shifts[self.items.positions(chosen)])

    def join(self, other: "Alternatives") -> "Alternatives":
        """Return these alternatives and then the others."""
        return Alternatives(self.items + other.items, np.append(self.shifts, other.shifts))


class Primal(NamedTuple):
    """An allocation η. If it is feasible, its cost is an upper end of the constant."""

    actions: Batch
    rates: Floats

    def halfway(self, other: "Primal") -> "Primal":
        """Return the mean of two allocations."""
        first, groups = (both := self.actions + other.actions).distinct()
        return Primal(both.take(first), sums(groups, np.append(self.rates, other.rates) / 2, len(first)))


class Dual(NamedTuple):
    """Weights q on alternatives. If they are dual feasible, their sum is a lower end of the constant."""

    alternatives: Alternatives
    weights: Floats


class Separation(NamedTuple):
    """The most confusing alternatives for an allocation."""

    alternatives: Alternatives
    floor: float
    """It is proved that no alternative has less evidence, Σ_x η_x KL_x(θ, λ), than this."""


class Pricing(NamedTuple):
    """The actions that are best to add, for weights on alternatives."""

    actions: Batch
    overload: float
    """It is proved that the weights are dual feasible once divided by this, which is at least 1."""


NO_ALTERNATIVES = Alternatives(Batch.of(), np.zeros(0))
NO_PLAYS = Primal(Batch.of(), np.zeros(0))


class Program(ABC):
    """The program of one structure at some means: the true ones, or a learner's estimates.

    A ``lift`` is added to the gap that each rival must make up, so that alternatives win by at least that
    much. The floor at a finite `horizon` rests on it, and a learner uses it where its estimates nearly tie.
    """

    name: ClassVar[str] = "regret"
    """Tells apart the programs of one structure, in `register_program` and in certificates."""

    special_case_of: ClassVar[str | None] = None
    """The name of a program with the same value, which this one replaces by default where it `is_quicker`."""

    unit: ClassVar[str] = "regret per ln T"

    caveat: ClassVar[str] = ""
    """What to say after the structure's model, if the program assumes more."""

    independent_items: ClassVar[bool] = True
    """Whether it takes the outcomes of one round to be independent."""

    aim: ClassVar[float] = math.inf
    """A relative width that is so cheap to reach that a solve goes on to it, even if less is asked."""

    method = "cutting planes"
    """The name of what solved it."""

    obstacle: str | None = None
    """Why the constant is infinite, if it is."""

    def __init__(self, structure: Structure, means: Floats, lift: float = 0.0) -> None:
        self.structure, self.means, self.lift = structure, means, lift

    @classmethod
    def of(cls, problem: Any, lift: float = 0.0) -> "Program":
        """Return the program at a problem's true means: this one, or another that those means call for."""
        return cls(problem.structure, problem.means, lift)

    @classmethod
    def applies(cls, structure: Any) -> bool:
        """Return whether this is the structure's program. If not, a more general one is taken."""
        return True

    @classmethod
    def is_quicker(cls, structure: Any) -> bool:
        """Return whether to solve this program, and not the one that it is a special case of."""
        return True

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        """Return why a learner cannot solve the program so, to follow the learner's name; or None."""
        return None if method == "auto" else f"has only the method 'auto' on a {structure.description}"

    @abstractmethod
    def costs(self, actions: Batch) -> Floats:
        """Return c_x for each action."""

    @abstractmethod
    def divergences(self, actions: Batch, alternatives: Alternatives) -> Any:
        """Return KL_x(θ, λ) as a sparse matrix, with a row an action and a column an alternative."""

    @abstractmethod
    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        """Return the most confusing alternatives. A search may stop once its floor is ``level``."""

    def price(self, dual: Dual) -> Pricing:
        """Return the actions that break the dual's constraints. By default `start` lists all that can."""
        actions = self.start().actions
        ratios = self.divergences(actions, dual.alternatives) @ dual.weights / self.costs(actions)
        return Pricing(actions.take(ratios > 1), float(ratios.max(initial=1.0)))

    def separation_hint(self) -> Floats | None:
        """Return numbers that let `is_feasible` repeat the `shortcut`'s last separation quickly; or None."""
        return None

    def is_feasible(self, primal: Primal, level: float, hint: Floats | None) -> bool:
        """Return whether the evidence against every alternative reaches the level, whatever the hint."""
        return self.separate(primal, level).floor >= level

    def pricing_proof(self, dual: Dual) -> Certificate | None:
        """Return what shows, with no search, that the `shortcut`'s weights are dual feasible; or None."""
        return None

    def check_pricing(self, dual: Dual, proof: Any) -> None:
        """Raise a `CertificateError` unless a `pricing_proof` shows that the weights are dual feasible."""
        demand(False, "this program takes no proof of its pricing")

    @abstractmethod
    def start(self) -> Primal:
        """Return positive rates for some actions of positive cost, which together show every alternative."""

    def check_actions(self, actions: Batch) -> None:
        """Raise a `CertificateError` unless each list is an action. By default, it is one item."""
        demand((actions.lengths == 1).all(), "it plays something that is not an action")

    @abstractmethod
    def check_alternatives(self, alternatives: Alternatives) -> None:
        """Raise a `CertificateError` unless each alternative is confusing, or a limit of such ones."""

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        """Offer the tracker a `Primal` and a `Dual`, from a closed form or a faster method.

        Return whether that is all; otherwise cutting planes go on from there. ``earlier`` holds a solve
        for nearby means.
        """
        return False

    def padded(self, primal: Primal) -> Primal:
        """Return the allocation, with a little added if `separate` can prove nothing where a rate is 0."""
        return primal

    def thinned(self, primal: Primal) -> Primal:
        """Return an allocation that is as good, on few actions."""
        return Primal(primal.actions.take(primal.rates > 0), primal.rates[primal.rates > 0])

    def allocation(self, primal: Primal) -> Allocation:
        """Return an allocation as users see it."""
        return list(zip(primal.actions.tolist(), primal.rates.tolist()))

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        """Return what explains a solution whose two ends differ by the share ``width``."""
        return {}

    def derivatives(self, primal: Primal, dual: Dual) -> Floats:
        """Return the derivative of the program's value in each mean, at a solution. See `sensitivity`."""
        raise InputError(
            f"The derivatives of this bound are not implemented for a {self.structure.description}."
        )

    @property
    def counts_regret(self) -> bool:
        """Whether an action costs its gap, and not 1."""
        return self.unit == Program.unit

    @property
    def room(self) -> float | None:
        """How near a rival is to gaining or losing all its alternatives, if that is known."""
        return None

    @property
    def least_gap(self) -> float:
        """The least gap of an action whose value some alternative changes."""
        raise InputError(f"The least gap is not implemented for this {self.structure.description}.")

    @property
    def best_action(self) -> Ints:
        """An optimal action. By default, the arm with the best mean."""
        return np.array([self.means.argmin() if self.structure.minimize else self.means.argmax()])


class ItemSamples(Program):
    """The program of T*, where an action is one sample of an item. Put it first among the base classes."""

    name, unit = "samples", "samples per kl(δ, 1 − δ)"

    def costs(self, actions: Batch) -> Floats:
        return np.ones(len(actions))

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        counts = primal.actions.totals(primal.rates, len(self.means))
        return {"best_action": self.best_action, "proportions": counts / (counts.sum() or 1.0)}


P = TypeVar("P", bound=type[Program])

_programs: dict[tuple[type, str], list[type[Program]]] = {}


def register_program(kind: type) -> Callable[[P], P]:
    """Make the decorated class the program, under its ``name``, of a class of structures or of sets."""

    def decorate(program: P) -> P:
        _programs.setdefault((kind, program.name), []).insert(0, program)
        return program

    return decorate


def find_program(structure: Structure, name: str = "regret") -> type[Program] | None:
    """Return the class of a structure's program, if it has one. The most specific wins, then the latest."""
    found = (program for kind in structure.kinds for program in _programs.get((kind, name), ()))
    return next((program for program in found if program.applies(structure)), None)


def quickest(structure: Structure, name: str, method: str, solver: str) -> str:
    """Return the name of the program to solve for this one. A named method or solver leaves no choice."""
    if method == "auto" and solver in ("auto", "native"):
        for each in chain.from_iterable(_programs.values()):
            special = each.special_case_of == name and find_program(structure, each.name) is each
            if special and each.is_quicker(structure):
                return each.name
    return name


def has_program(problem: object, name: str = "regret") -> bool:
    """Return whether a problem has this program. One whose means change has none."""
    return isinstance(problem, Problem) and problem.stationary and bool(find_program(problem.structure, name))


def program_of(problem: Any, name: str = "regret", lift: float = 0.0) -> Program:
    """Return the program of a problem, at its true means."""
    if (program := find_program(problem.structure, name)) is None or not problem.stationary:
        raise InputError(f"This lower bound is not implemented for {problem!r}.")
    alone = problem.structure.shows_own_items and (problem.structure.arms or problem.structure.plain)
    correlated = hasattr(problem, "rewards") and not problem.rewards.independent
    if correlated and program.independent_items and not alone:
        raise InputError("The lower bound needs independent items, but these rewards have a covariance.")
    return program.of(problem, lift)
