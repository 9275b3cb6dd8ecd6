"""Holding Ctrl-C back from code that would lose it, or be left broken by it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def _handler() -> Any:
    """Return the Python function that handles Ctrl-C, or None if there is none or it runs elsewhere."""
    handler = signal.getsignal(signal.SIGINT)
    return handler if callable(handler) and threading.current_thread() is threading.main_thread() else None


def reclaim_interrupt() -> None:
    """Hand Ctrl-C back to Python, after a solver that may have left it set to kill the process."""
    if handler := _handler():
        signal.signal(signal.SIGINT, handler)


@contextmanager
def held_interrupt(presses: list[int]) -> Iterator[Callable[[], None]]:
    """Note Ctrl-C in ``presses``, and deliver it when the block ends or calls the function that it gets."""
    if not (handler := _handler()):
        yield lambda: None
        return

    def deliver() -> None:
        if presses:
            presses.clear()
            handler(signal.SIGINT, None)

    signal.signal(signal.SIGINT, lambda number, _: presses.append(number))
    try:
        yield deliver
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()
