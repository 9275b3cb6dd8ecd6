"""(α, β)-oracles, and the one optimiser through which policies reach all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, number
from ...core.compile.link import Link, link_to
from ...core.errors import InputError
from ...core.jit import compiled


class Guarantee(NamedTuple):
    """With probability at least ``beta``, the oracle's answer is within the factor ``alpha`` of the best."""

    alpha: float
    beta: float


EXACT = Guarantee(1.0, 1.0)
GREEDY = Guarantee(1 - 1 / float(np.e), 1.0)


@dataclass(frozen=True)
class ApproximationOracle:
    """A user's own oracle, with its guarantee. The defaults say that it is exact.

    Parameters
    ----------
    function : callable
        ``function(means, rng)`` returns an action.
    alpha, beta : float
        With probability at least ``beta`` the action earns at least ``alpha`` times the optimum. For
        costs ``alpha`` is at least 1, and the action costs at most that many times the optimum.
    """

    function: Callable[[Floats, np.random.Generator], ArrayLike]
    alpha: float = 1.0
    beta: float = 1.0

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"An oracle is a function of (means, rng), not {self.function!r}.")
        number(self.alpha, "alpha", above=0)
        number(self.beta, "beta", above=0, most=1)

    def __call__(self, means: Floats, rng: np.random.Generator) -> ArrayLike:
        return self.function(means, rng)


@compiled
class LinkedOptimiser(NamedTuple):
    """Any oracle behind one type, so that a policy's loop is compiled once for all of them."""

    link: Link
    action: Ints

    def best(self, values: Floats, rng: np.random.Generator) -> Ints:
        """Return the oracle's action for these means, valid until the next call."""
        return self.action[: self.link.call((values, rng, self.action))]


def linked_optimiser(chooser: Any, size: int) -> LinkedOptimiser:
    """Wrap ``choose(values, rng, out)``, which writes at most ``size`` entries and returns how many."""
    action = np.zeros(size, np.int64)
    return LinkedOptimiser(
        link_to(chooser, "choose", (np.empty(0), np.random.default_rng(0), action)), action
    )


def writing(oracle: Callable[..., Ints]) -> Callable[..., int]:
    """Turn a Python function that returns an action into one that writes it to its last argument."""

    def choose(*arguments: Any) -> int:
        action = oracle(*arguments[:-1])
        arguments[-1][: len(action)] = action
        return len(action)

    return choose


@compiled
class Copying(NamedTuple):
    """An optimiser in the form that `linked_optimiser` takes."""

    optimiser: Any

    def choose(self, values: Floats, rng: np.random.Generator, out: Ints) -> int:
        action = self.optimiser.best(values, rng)
        for place in range(len(action)):
            out[place] = action[place]
        return len(action)
