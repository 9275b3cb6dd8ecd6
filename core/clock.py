"""Clocks, time limits and Ctrl-C, for Python and for compiled code."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .arrays import number
from .compile.callback import check_clock
from .compile.dispatcher import compiling
from .jit import jit, working_time

_deadline = ContextVar("deadline", default=math.inf)
_delegated = ContextVar("delegated", default=0.0)


def cpu_time() -> float:
    """Return the processor time of this thread and of the solver threads that it waited for, less compiling.

    Times are reported by this clock, since other processes and other threads do not move it.
    """
    return time.thread_time() - compiling.cpu_seconds + _delegated.get()


def add_cpu_time(seconds: float) -> None:
    """Add to `cpu_time` the work that another thread did for this one."""
    _delegated.set(_delegated.get() + seconds)


class TimeUp(Exception):
    """The time limit has passed. Whoever set it catches this, and returns what was proved."""


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Limit the time of all searches and solves inside the block. An outer limit still holds.

    Compiling does not count, so that a first run proves as much as a later one.
    """
    limit = math.inf if seconds is None or seconds == math.inf else number(seconds, "time_limit", least=0)
    token = _deadline.set(min(_deadline.get(), working_time() + limit))
    try:
        yield
    finally:
        _deadline.reset(token)


def time_left() -> float:
    """Return the seconds left under the current limit: infinite if there is none, and never negative."""
    return max(0.0, _deadline.get() - working_time())


def check() -> None:
    """Raise `TimeUp` if the current limit has passed."""
    if time_left() == 0:
        raise TimeUp


@jit
def poll() -> None:
    """Run `check` from compiled code, which also lets Python raise ``KeyboardInterrupt``.

    It takes about a microsecond. A loop that may run long calls it every millisecond or so.
    """
    check_clock()
