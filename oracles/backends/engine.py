"""What a back end provides, and the way in which Ctrl-C reaches a running solver."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Literal, NamedTuple, Protocol, TypeVar

from ...core.arrays import Floats
from ...core.clock import add_cpu_time
from .linear import LinearModel

T = TypeVar("T")

Status = Literal["optimal", "infeasible", "unbounded", "time-limit", "inexact"]

SOLVER_INFINITY = 1e20
"""Solvers take numbers of this size as infinite."""

SCIP_OPTIONS = {
    "limits/gap": 0.0,
    "limits/absgap": 0.0,
    # Below this, SCIP's simplex solver prints warnings that cannot be silenced.
    "numerics/feastol": 2e-7,
    # SCIP would round costs that are nearly multiples of one number, and so lose near-ties.
    "misc/scaleobj": False,
}

_WAKE_SECONDS = 0.1


class Claim(NamedTuple):
    """What a solver says about a minimisation, before any check.

    "infeasible" and "unbounded" both mean only that there is no optimum, as solvers confuse the two.
    """

    status: Status
    x: Floats | None = None
    bound: float = -math.inf
    duals: Floats | None = None


class Engine(Protocol):
    """A solver behind one library."""

    cost_size: float
    """The size to which the largest cost is scaled, so that near-ties exceed the solver's tolerances."""

    def minimize(self, model: LinearModel, costs: Floats) -> Claim:
        """Solve a model with a CSR matrix, in the time that is left once it is loaded.

        Since the last solve, limits may have changed and rows may have been added.
        """


def proved(bound: float) -> float:
    """Return a solver's lower bound, or minus infinity if it is the solver's word for none."""
    return bound if abs(bound) < SOLVER_INFINITY else -math.inf


def in_background(work: Callable[[], T], stop: Callable[[], object] | None = None) -> T:
    """Run a solve in a thread, so that Ctrl-C is heard. Without ``stop``, it is then left to end alone."""
    result: Future[T] = Future()
    seconds: list[float] = []

    def timed() -> T:
        try:
            return work()
        finally:
            seconds.append(time.thread_time())

    def run() -> None:
        try:
            result.set_result(timed())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        while not result.done():
            wait([result], _WAKE_SECONDS)
    finally:
        # A request that comes before the solver has started is lost, so repeat it.
        while stop is not None and not result.done():
            stop()
            wait([result], _WAKE_SECONDS)
    add_cpu_time(sum(seconds))
    return result.result()
