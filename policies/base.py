"""The base class of policies."""

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from ..core.arrays import Ints, integer, number
from ..core.clock import TimeUp, time_limit
from ..core.discovery import named_subclasses
from ..core.errors import InputError
from ..core.frozen import is_built_in
from ..core.jit import is_compiled
from ..core.seeding import checked_seed, policy_rng
from ..envs.problem import Feedback, Problem, Structure
from ..envs.semibandit import Bandit, SemiBandit
from .checked import checked
from .parts.renumbered import Renumbered

if TYPE_CHECKING:
    from ..lowerbounds.guarantees.curves import RegretCurve
    from .live import Learner

_ADVICE_SECONDS, _FEW_ITEMS = 2.0, 12


class State(Protocol):
    """What a policy knows in one run: a ``@compiled`` NamedTuple, or any Python object."""

    def select(self, t: int, context: Any) -> Ints:
        """Return the action of round ``t``, counted from 1. It is valid until the next call."""

    def update(self, action: Ints, feedback: Feedback) -> None:
        """Learn from what ``action`` showed."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Policy:
    """The parameters of a learning algorithm. One object serves any number of runs.

    A subclass defines `state`. If it also sets ``name``, it can be asked for by that name.
    """

    name: ClassVar[str]

    blind: ClassVar[bool] = False
    """Whether its compiled state reads no context, so that a simulation need not make one."""

    any_family: ClassVar[bool] = False
    """Whether a built-in policy needs no sub-Gaussian noise, and so takes Poisson and exponential rewards."""

    takes_delay: ClassVar[bool] = True
    """Whether its state can learn from a round after it has chosen in later ones."""

    takes_exclusion: ClassVar[bool] = False
    """Whether its choice can avoid items that are down, as that of a state with an ``optimiser`` can."""

    forgets: ClassVar[bool] = False
    """Whether it expects the means to change."""

    def refusal(self, structure: Structure) -> str | None:
        """Return why this policy does not fit the structure, to follow its name in a sentence, or None."""
        return None

    def misfit(self, structure: Structure) -> str | None:
        """Return the `refusal` of the `fitted` structure, or that the policy needs lighter noise, or None."""
        if reason := self.refusal(self.fitted(structure)):
            return reason
        if structure.sleeping and not self.takes_exclusion:
            return "cannot avoid items that are down"
        fits = structure.sub_gaussian or self.any_family or not is_built_in(self.state)
        return None if fits else f"assumes sub-Gaussian noise, which {structure.family} outcomes do not have"

    def delay_refusal(self, structure: Structure) -> str | None:
        """Return why this policy cannot take late feedback, to follow its name in a sentence, or None."""
        return None if self.takes_delay else "needs each round's feedback before it chooses again"

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> State:
        """Return a fresh state. ``horizon`` is None if unknown, and all randomness comes from ``rng``."""
        raise InputError(f"{type(self).__name__} must define state(structure, horizon, rng).")

    def start(
        self, structure: Structure, horizon: int | None = None, seed: int = 0, *, run: int = 0
    ) -> "Learner":
        """Return a learner for a user's own loop. It makes the choices of that run of `simulate`."""
        from .live import Learner

        if not isinstance(structure, Structure):
            raise InputError(
                f"start takes a Structure, such as env.structure, not a {type(structure).__name__}."
            )
        self.require_fit(structure)
        horizon = None if horizon is None else integer(horizon, "horizon", least=1)
        seeds = checked_seed(seed), integer(run, "run")
        state = self.checked_state(structure, horizon, policy_rng(*seeds))
        return Learner(state, structure, self, horizon, seeds)

    @property
    def copyable(self) -> bool:
        """Whether the arrays of a compiled state hold all that it has learnt."""
        return True

    def fitted(self, structure: Structure) -> Structure:
        """Return the structure or, for a policy that needs a plain bandit, that of its open arms."""
        return structure.plain if structure.plain is not None and self.refusal(structure) else structure

    def checked_state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> State:
        """Return `state`, with each action checked unless it is built in and compiled."""
        state = self.state(seen := self.fitted(structure), horizon, rng)
        if not (is_built_in(self.state) and is_compiled(state)):
            state = checked(state, seen, self.label)
        if seen is not structure:
            if not is_compiled(state):
                raise InputError(f"{self.label} is not compiled, so leave the forbidden arms out for it.")
            state = Renumbered(state, structure.open_arms.copy(), *np.zeros((2, 1), np.int64))
        return state

    def require_fit(self, structure: Structure) -> None:
        """Raise an error that names the policies that fit, unless this one does."""
        if reason := self.misfit(structure):
            try:
                # Some policies learn whether they fit by listing actions, which can take long.
                with time_limit(_ADVICE_SECONDS if structure.n_items > _FEW_ITEMS else None):
                    names = ", ".join(fitting(structure)) or "none"
            except TimeUp:
                names = "see `polyarm policies`"
            raise InputError(
                f"{self.label} {reason}. Policies that fit this {structure.description}: {names}."
            )

    def upper_bound(self, problem: Problem) -> "RegretCurve":
        """Return the bound that is proved for this policy's expected regret."""
        if not isinstance(problem, Problem):
            raise InputError(f"upper_bound takes a problem, not {problem!r}.")
        self.require_fit(structure := problem.structure)
        if self.fitted(structure) is not structure and isinstance(problem, SemiBandit):
            rewards, limits = problem.rewards.of_items(structure.open_arms), structure.mean_range
            problem = Bandit(rewards, structure.minimize, mean_range=limits)
        return self._guarantee(problem)

    def _guarantee(self, problem: Any) -> "RegretCurve":
        raise InputError(f"No upper bound is implemented for {self.label}.")

    def check_optional(self, name: str, **limits: float) -> None:
        """Check a parameter that is None, or a number within the limits of `number`."""
        if getattr(self, name) is not None:
            number(getattr(self, name), name, **limits)

    def check_not_both(self, *names: str) -> None:
        """Check that at most one is given of some parameters that settle the same thing."""
        given = [name for name in names if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"Give {self.name} either {given[0]} or {given[1]}; one follows from the other.")

    def known_horizon(self, horizon: int | None, instead: str = "") -> int:
        """Return the horizon. The error for a missing one names any parameter that would do ``instead``."""
        if horizon is None:
            raise InputError(f"{self.label} needs a horizon{instead and f', or else a value for {instead}'}.")
        return horizon

    @property
    def label(self) -> str:
        """The name, with each parameter that differs from its default: the key of this policy's results."""
        name = str(vars(type(self)).get("name", type(self).__name__))
        changed = [
            f"{field.name}={as_text(getattr(self, field.name))}"
            for field in dataclasses.fields(self)
            if as_text(getattr(self, field.name)) != as_text(field.default)
        ]
        return f"{name}:{','.join(changed)}" if changed else name


def as_text(value: Any) -> str:
    """Return a parameter's value as it is typed after a policy's name."""
    if isinstance(value, tuple | list | np.ndarray):
        return "+".join(map(as_text, value))
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if type(value).__repr__.__qualname__ == "object.__repr__":
        return type(value).__name__
    return str(getattr(value, "__name__", value))


def named_policies() -> dict[str, type[Policy]]:
    """Return every policy that has a name, in the order of the names. Built-in ones keep theirs."""
    return named_subclasses(Policy, __package__)


def fitting(structure: Structure) -> dict[str, Policy]:
    """Return the built-in policies whose defaults fit the structure."""
    built_in = {
        name: cls() for name, cls in named_policies().items() if cls.__module__.startswith(__package__)
    }
    return {name: policy for name, policy in built_in.items() if policy.misfit(structure) is None}
