"""Where batches of runs are played: in this process, in joblib's workers, or on a Dask cluster."""

import hashlib
import itertools
import math
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from ..core.arrays import Ints
from ..core.errors import InputError
from ..envs.problem import Problem
from ..policies.base import Policy
from ..policies.layers.delay import Timing
from .processes import WorkerDied, in_processes
from .rounds import Runs, play_runs

# About the most work that is lost with a killed process, unless one run takes longer.
_BATCH_SECONDS = 1.0
_BATCH_NUMBERS = 5_000_000
_CONNECT_SECONDS = 10
_FOLDERS = ("core", "oracles", "envs", "lowerbounds", "policies", "experiments")


class Job(NamedTuple):
    """What all runs of a simulation share."""

    problem: Problem
    policies: Mapping[str, Policy]
    checkpoints: Ints
    seed: int
    timing: Timing


class PlayedBatch(NamedTuple):
    """Some consecutive runs of one policy: their results, or the error that ended them."""

    label: str
    runs: range
    outcome: Runs | Exception
    seconds: float


def _play(
    job: Job, label: str, runs: range, advance: Callable[[int], object] = lambda rounds: None
) -> PlayedBatch:
    start = time.perf_counter()
    outcome: Runs | Exception
    try:
        outcome = play_runs(
            job.problem, job.policies[label], job.checkpoints, job.seed, runs, advance, timing=job.timing
        )
    except Exception as error:  # A user's policy may raise anything, and must not lose the others' results.
        outcome = error
    return PlayedBatch(label, runs, outcome, time.perf_counter() - start)


class _Batches:
    """Cuts the missing runs into batches, which grow as the time of a run becomes known."""

    def __init__(self, job: Job, missing: Mapping[str, list[int]], n_workers: int) -> None:
        self._missing, self._n_workers = missing, n_workers
        self._sizes = dict.fromkeys(missing, 1)
        self._most_runs = _BATCH_NUMBERS // (len(job.checkpoints) + job.problem.structure.n_choices)

    def __iter__(self) -> Iterator[tuple[str, range]]:
        for label, runs in self._missing.items():
            done = 0
            while done < len(runs) and self._sizes[label]:
                # Smaller batches at the end keep every worker busy to the last.
                size = max(
                    1, min(self._sizes[label], math.ceil((len(runs) - done) / (2 * self._n_workers - 1)))
                )
                while runs[done + size - 1] != runs[done] + size - 1:
                    size = (size + 1) // 2
                yield label, range(runs[done], runs[done] + size)
                done += size

    def learn(self, batch: PlayedBatch) -> PlayedBatch:
        fitting = int(len(batch.runs) * min(30.0, _BATCH_SECONDS / max(batch.seconds, 1e-9)))
        failed = isinstance(batch.outcome, Exception) or not self._sizes[batch.label]
        self._sizes[batch.label] = 0 if failed else max(1, min(fitting, self._most_runs))
        return batch


def active_client() -> Any:
    """Return the Dask client that this process has started, or None."""
    try:
        return sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return None


def _client(scheduler: Any, jobs: int | None, stack: ExitStack) -> Any:
    """Return the Dask client to use: the one named, or the active one unless ``jobs`` asks for local work."""
    if scheduler is None:
        return active_client() if jobs is None else None
    if not isinstance(scheduler, str):
        return scheduler
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install the package 'distributed'.") from None
    try:
        return stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler!r}: {error}") from None


@cache
def release() -> str:
    """Return the version of polyarm, with a hash of its source."""
    digest = hashlib.sha256()
    for folder in _FOLDERS:
        root = Path(import_module(f"..{folder}", __package__).__path__[0])
        for path in sorted(root.rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_text("utf-8").encode())
    return f"polyarm {version('polyarm')} ({digest.hexdigest()[:8]})"


def _on_dask(client: Any, job: Job, missing: Mapping[str, list[int]]) -> Iterator[PlayedBatch]:
    from distributed import KilledWorker, as_completed

    # A local function travels as code, so the scheduler needs no polyarm, and any worker can answer.
    def play(wanted: str, *arguments: Any) -> Any:
        try:
            from .workers import _play_packed, release
        except ImportError:
            return "no polyarm, or an earlier one"
        return _play_packed(*arguments) if release() == wanted else release()

    plan = _Batches(job, missing, max(1, sum(client.nthreads().values())))
    tasks, waiting = iter(plan), as_completed(loop=client.loop)
    sent: dict[Any, tuple[str, range]] = {}
    try:
        while True:
            room = 2 * max(1, sum(client.nthreads().values())) - len(sent)
            for label, runs in itertools.islice(tasks, max(room, 0)):
                # Bytes give each task its own copy: a set's scratch arrays cannot be shared by threads.
                future = client.submit(
                    play, release(), _pack(job, label), label, runs.start, runs.stop, pure=False
                )
                sent[future] = label, runs
                waiting.add(future)
            if not sent:
                return
            future = next(waiting)
            label, runs = sent.pop(future)
            try:
                batch = future.result()
            except KilledWorker:
                batch = PlayedBatch(label, runs, WorkerDied(), 0.0)
            if isinstance(batch, str):
                raise InputError(f"A Dask worker has {batch}. Install {release()} on every worker.")
            yield plan.learn(batch)
    finally:
        client.cancel(list(sent))


def _pack(job: Job, label: str) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(job._replace(policies={label: job.policies[label]})))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"{label} or its problem cannot be sent to a worker: {error}. Use jobs=1.") from None


def _play_packed(job: bytes, label: str, start: int, stop: int) -> PlayedBatch:
    import cloudpickle

    batch = _play(cloudpickle.loads(job), label, range(start, stop))
    if isinstance(error := batch.outcome, Exception):
        try:
            cloudpickle.loads(cloudpickle.dumps(error))
        except Exception:  # An error that cannot be sent back would break the whole pool.
            return batch._replace(outcome=RuntimeError(f"{type(error).__name__}: {error}"))
    return batch


def play_batches(
    job: Job,
    missing: Mapping[str, list[int]],
    jobs: int | None,
    scheduler: Any,
    advance: Callable[[int], object],
) -> Iterator[PlayedBatch]:
    """Play the missing runs, and yield batches as they end. A policy stops at its first error."""
    with ExitStack() as stack:
        client = _client(scheduler, jobs, stack)
        if client is None and jobs in (None, 1):
            plan = _Batches(job, missing, 1)
            yield from (plan.learn(_play(job, label, runs, advance)) for label, runs in plan)
            return
        for label in missing:
            _pack(job, label)  # Refuse before any run, not halfway.
        for batch in (
            _on_joblib(jobs or 1, job, missing) if client is None else _on_dask(client, job, missing)
        ):
            advance(len(batch.runs) * int(job.checkpoints[-1]))
            yield batch


def _on_joblib(jobs: int, job: Job, missing: Mapping[str, list[int]]) -> Iterator[PlayedBatch]:
    from joblib import effective_n_jobs

    plan = _Batches(job, missing, effective_n_jobs(jobs))
    calls = (partial(_play_packed, _pack(job, label), label, runs.start, runs.stop) for label, runs in plan)
    for call, batch in in_processes(jobs, calls):
        _, label, start, stop = call.args
        died = isinstance(batch, WorkerDied)
        yield plan.learn(PlayedBatch(label, range(start, stop), batch, 0.0) if died else batch)
