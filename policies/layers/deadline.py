"""Decisions with a time limit: the best action that a search had found when its time was up."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ...core import clock
from ...core.arrays import Ints
from ...core.errors import InputError
from ...oracles.indexes.lagrangian import BEST, VALUE
from ...oracles.optimiser import LinearOptimiser
from ...oracles.sets.operations import FREE, IN


def _optimisers(part: Any) -> Iterator[LinearOptimiser]:
    if isinstance(part, LinearOptimiser):
        yield part
    elif isinstance(part, tuple):
        for member in part:
            yield from _optimisers(member)


def in_time(
    seconds: float, state: Any, choose: Callable[[], Ints], greedy: Callable[[], Ints | None]
) -> tuple[Ints | None, bool]:
    """Return what ``choose`` gives, and whether its time ran out.

    If so, the action is the best that the search of the ``state`` or a solver had found. Failing that it is
    what ``greedy`` gives if that needs no search, and else None.
    """
    work = getattr(state, "work", None)
    with clock.time_limit(seconds):
        if work is not None:
            work.numbers[VALUE] = -math.inf
        try:
            return choose(), False
        except clock.TimeUp as stop:
            incumbent = getattr(stop, "items", None)
        for optimiser in _optimisers(state):  # It may have been stopped while it forced in an unseen item.
            np.putmask(optimiser.fixed, optimiser.fixed == IN, FREE)
        if work is not None and work.numbers[VALUE] > -math.inf:
            return work.items(BEST).copy(), True
        with suppress(clock.TimeUp, InputError):
            return greedy() if incumbent is None else incumbent, True
    return None, True
