"""The base class of identification methods."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ...core.arrays import integer, number
from ...core.discovery import named_subclasses
from ...core.errors import InputError, unknown
from ...core.seeding import checked_seed, policy_rng
from ...envs.problem import Structure
from ...envs.semibandit import SemiBanditStructure
from ...oracles.exploration.neighbours import Exchanges
from .search import MOST_SAMPLES, Search

Starter = Callable[[np.random.Generator], Search]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Method:
    """The parameters of an identification method. One object serves any number of runs.

    Parameters
    ----------
    delta : float, default 0.05
        The largest probability of a wrong answer.
    max_samples : int, optional
        A run that gets this far stops, and its answer is not certified. By default, methods that choose
        one sample at a time get 100,000 an item and at least ten million; the others have no limit.
    """

    name: ClassVar[str]

    delta: float = 0.05
    max_samples: int | None = None

    def __post_init__(self) -> None:
        number(self.delta, "delta", least=1e-300, below=1)
        if self.max_samples is not None:
            integer(self.max_samples, "max_samples", least=1, most=MOST_SAMPLES)

    @property
    def is_exact(self) -> bool:
        """Whether the method goes on until it is sure of the very best action."""
        return True

    def refusal(self, structure: SemiBanditStructure) -> str | None:
        """Return why this method does not fit the structure, to follow its name in a sentence, or None."""
        return None

    def limit(self, structure: SemiBanditStructure) -> int:
        """Return the most samples that a run may take."""
        return int(self.max_samples or max(10**7, 10**5 * structure.n_items))

    def search(
        self, structure: SemiBanditStructure, exchanges: Exchanges, rng: np.random.Generator
    ) -> Search:
        """Return a fresh run, whose own randomness comes from ``rng``."""
        raise NotImplementedError

    def starter(self, structure: SemiBanditStructure) -> Starter:
        """Return a function that starts runs, one after another. By default it calls `search`."""
        return partial(self.search, structure, Exchanges(structure.actions))

    def start(self, structure: Structure, seed: int = 0) -> Search:
        """Return a run for real measurements: it asks for an item, and is told the outcome."""
        return self.starter(self.require_fit(structure))(policy_rng(checked_seed(seed), 0))

    def require_fit(self, structure: Structure) -> SemiBanditStructure:
        """Return the structure, or raise an error that names the methods that fit it."""
        if not isinstance(structure, SemiBanditStructure):
            raise InputError(
                f"{self.name} takes the structure of a bandit or a semi-bandit, not {structure!r}."
            )
        if structure.sleeping or structure.estimates_noise:
            raise InputError(f"{self.name} needs a known noise level, and items that are always up.")
        if reason := self.misfit(structure):
            names = [name for name, cls in named_methods().items() if cls().misfit(structure) is None]
            raise InputError(f"{self.name} {reason}. Methods that fit: {', '.join(names) or 'none'}.")
        return structure

    any_family: ClassVar[bool] = False
    """Whether it needs no sub-Gaussian noise, and so takes Poisson and exponential rewards."""

    def misfit(self, structure: SemiBanditStructure) -> str | None:
        """Return the `refusal`, or that the method needs lighter noise, or None."""
        if structure.sub_gaussian or self.any_family:
            return self.refusal(structure)
        return f"assumes sub-Gaussian noise, which {structure.family} outcomes do not have"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Approximate(Method):
    """A method that settles for an answer within ``epsilon``, by default a fifth of the noise level."""

    epsilon: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.epsilon is not None:
            number(self.epsilon, "epsilon", above=0)

    @property
    def is_exact(self) -> bool:
        return False

    def tolerance(self, structure: SemiBanditStructure) -> float:
        """Return ε. The default is 0.1 for outcomes in [0, 1]."""
        if self.epsilon:
            return float(self.epsilon)
        contested = Exchanges(structure.actions).contested
        return float((structure.sd[contested] if contested.any() else structure.sd).max() / 5)


def named_methods() -> dict[str, type[Method]]:
    """Return every method that has a name, in the order of the names."""
    return named_subclasses(Method, __package__)


def as_method(method: Method | type[Method] | str, **parameters: Any) -> Method:
    """Return a method from itself, its class or its name, with these parameters changed."""
    known = named_methods()
    if isinstance(method, str):
        if method.lower() not in known:
            raise unknown("method", method, known)
        method = known[method.lower()]
    if isinstance(method, type) and issubclass(method, Method):
        method = method()
    if not isinstance(method, Method):
        raise InputError(f"Got {method!r} as a method. Pass a name such as 'track-and-stop'.")
    if method.name == "clucb" and parameters.get("epsilon"):
        method = known["clucb-pac"](delta=method.delta, max_samples=method.max_samples)
    if method.is_exact and parameters.get("epsilon") == 0:
        del parameters["epsilon"]
    if "budget" in parameters and "budget" not in _fields(method):
        budget = integer(parameters.pop("budget"), "budget", least=1)
        parameters["max_samples"] = min(budget, parameters.get("max_samples", budget))
    for key in parameters.keys() - _fields(method):
        if takers := [name for name, cls in known.items() if key in _fields(cls)]:
            raise InputError(f"{method.name} takes no {key}. These methods do: {', '.join(takers)}.")
        raise unknown(f"parameter of {method.name}", key, _fields(method))
    return dataclasses.replace(method, **parameters)


def _fields(method: Method | type[Method]) -> list[str]:
    return [field.name for field in dataclasses.fields(method)]
