"""Local worker processes, whose work is done again if one is killed, and which end with their parent."""

import itertools
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from ..core.errors import SolverError

Call = TypeVar("Call", bound=Callable[[], Any])

_WATCH_SECONDS = 0.5
_LOSSES_BEFORE_RUNNING_ALONE = 2


class WorkerDied(SolverError):
    """Each worker that took some runs was killed."""

    def __str__(self) -> str:
        return "Each worker that took these runs was killed, by a crash or for lack of memory."


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    if os.name == "posix":  # Elsewhere an orphan gets no new parent.
        threading.Thread(target=watch, daemon=True).start()


def _numbered(number: int, call: Callable[[], Any]) -> tuple[int, Any]:
    return number, call()


def in_processes(jobs: int, calls: Iterable[Call]) -> Iterator[tuple[Call, Any]]:
    """Yield each call with its result as it ends, or with a `WorkerDied` if it kills its workers."""
    from joblib import Parallel, delayed

    fresh = enumerate(calls)
    pending: dict[int, Call] = {}
    losses: dict[int, int] = {}

    def sent(numbered: Iterable[tuple[int, Call]]) -> Iterator[Any]:
        for number, call in numbered:
            pending[number] = call
            yield delayed(_numbered)(number, call)

    options = {"initializer": _end_with, "initargs": (os.getpid(),), "batch_size": 1, "max_nbytes": None}
    while True:
        # One death breaks the whole pool, so only a call that ran alone can be blamed for it.
        alone = [each for each in pending.items() if losses[each[0]] >= _LOSSES_BEFORE_RUNNING_ALONE][:1]
        waiting = sent(alone or itertools.chain(list(pending.items()), fresh))
        try:
            for number, result in Parallel(jobs, "loky", return_as="generator_unordered", **options)(waiting):
                yield pending.pop(number), result
            if not alone:
                return
        except BrokenProcessPool:
            losses |= {number: losses.get(number, 0) + 1 for number in list(pending)}
            if alone:
                yield pending.pop(alone[0][0]), WorkerDied()
