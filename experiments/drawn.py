"""A new random instance for each run."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..envs.problem import Problem, Structure, World

_INSTANCES = 2  # The streams 0 and 1 of a run are those of its noise and its policy.


def made_by(function: Callable[..., Any], arguments: dict[str, Any]) -> Problem:
    """Return the problem that a user's function makes."""
    problem = function(**arguments)
    if not isinstance(problem, Problem):
        raise InputError(f"{getattr(function, '__name__', function)} must return a problem, not {problem!r}.")
    return problem


class Drawn(Problem):
    """The problems that ``function(**arguments, rng=...)`` makes. Each depends on the seed and its run."""

    def __init__(self, function: Callable[..., Any], arguments: dict[str, Any], seed: int) -> None:
        self.function, self.arguments, self.seed = function, arguments, seed
        self.reference = self.of_run(0).reference

    def of_run(self, run: int) -> Problem:
        """Return the instance of a run, which all policies meet."""
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(run, _INSTANCES)))
        return made_by(self.function, self.arguments | {"rng": rng})

    @cached_property
    def structure(self) -> Structure:  # type: ignore[override]
        """That of the first run."""
        return self.of_run(0).structure

    def world(self, key: int, horizon: int) -> World:
        raise InputError("Each run has its own instance. Take one with of_run(number).")

    def __repr__(self) -> str:
        return f"<random instances with {self.arguments}>"
