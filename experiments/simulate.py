"""Run policies on a problem, many times, on common noise."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Ints, floats, integer
from ..core.errors import InputError
from ..core.progress import progress_bar
from ..core.seeding import checked_seed
from ..envs.problem import Problem
from ..policies.base import Policy
from ..policies.layers.delay import PROMPT, Timing
from ..policies.names import as_policy
from .result import Result
from .rounds import Runs, default_checkpoints
from .storage.replay import repeats
from .storage.store import Store, regret_facts
from .workers import Job, play_batches

PolicyLike = Policy | type[Policy] | str
Policies = PolicyLike | Iterable[PolicyLike] | Mapping[str, PolicyLike]

MOST_ROUNDS = 10**13
MOST_RESULT_BYTES = 4 * 10**9

# A run's time, and its number in the lists of runs to play.
_OTHER_NUMBERS_A_RUN = 8


class PolicyFailed(UserWarning):
    """A policy raised an error, and the others went on."""


def labelled(policies: Policies) -> dict[str, Policy]:
    """Return the policies by label: a mapping's keys, a text as typed, or the policy's own label."""
    if isinstance(policies, Mapping):
        result = {str(label): as_policy(each) for label, each in policies.items()}
    else:
        result = {}
        for each in (
            policies if isinstance(policies, Iterable) and not isinstance(policies, str) else [policies]
        ):
            policy = as_policy(each)
            label = each if isinstance(each, str) else policy.label
            if label in result:
                raise InputError(
                    f"{label!r} is listed twice. Pass a dictionary to give policies your own labels."
                )
            result[label] = policy
    if not result:
        raise InputError("Got no policy to run.")
    return result


def checked_checkpoints(horizon: int, checkpoints: ArrayLike | None) -> Ints:
    """Return the sorted rounds at which regret is kept. The last is the horizon."""
    horizon = integer(horizon, "horizon", least=1, most=MOST_ROUNDS)
    if checkpoints is None:
        return default_checkpoints(horizon)
    rounds = [
        integer(each, "A checkpoint", least=1, most=horizon) for each in floats(checkpoints, "checkpoints")
    ]
    return np.unique([*rounds, horizon])


def checked_jobs(jobs: int) -> int:
    """Return a number of worker processes, or -1 for every core."""
    return -1 if jobs == -1 else integer(jobs, "jobs", least=1, most=4096)


def result_bytes(problem: Problem, n_policies: int, checkpoints: Ints, runs: int) -> int:
    """Return the memory that the results of a simulation take."""
    return 8 * runs * n_policies * (len(checkpoints) + problem.structure.n_choices + _OTHER_NUMBERS_A_RUN)


def require_bytes(size: int, runs: int) -> None:
    """Refuse results that would take too much memory."""
    if size > MOST_RESULT_BYTES:
        raise InputError(
            f"The results of {runs:,} runs would take {size / 1e9:,.1f} GB, and the limit is "
            f"{MOST_RESULT_BYTES / 1e9:g} GB. Ask for fewer at a time, each time with another seed."
        )


def require_room(problem: Problem, n_policies: int, checkpoints: Ints, runs: int) -> None:
    """Refuse a simulation whose results would take too much memory."""
    require_bytes(result_bytes(problem, n_policies, checkpoints, runs), runs)


def require_fit(policy: Policy, problem: Problem, timing: Timing) -> None:
    """Refuse a policy that does not fit the problem, or cannot take its feedback at these times."""
    policy.require_fit(problem.structure)
    if timing != PROMPT and (reason := policy.delay_refusal(problem.structure)):
        raise InputError(f"{policy.label} {reason}, so it takes no delay and no batches.")


def simulate(
    problem: Problem,
    policies: Policies,
    horizon: int,
    *,
    runs: int = 1,
    seed: int = 0,
    delay: float | Iterable[float | None] = 0,
    batch: int = 1,
    jobs: int | None = None,
    scheduler: Any = None,
    out: str | os.PathLike[str] | None = None,
    checkpoints: ArrayLike | None = None,
    progress: bool | None = None,
) -> Result:
    """Run each policy ``runs`` times for ``horizon`` rounds, and return its regret.

    In a given run all policies meet the same noise. A run depends on ``seed`` and its number alone:
    not on ``jobs``, on the number of runs, or on the other policies. If a policy raises an error, the
    others go on, and it is reported in a warning and in ``result.failures``; if all do, it is raised.

    Parameters
    ----------
    problem : Problem
    policies : list or dict
        Policies, or their texts such as ``"cucb:c=0.5"``. A dictionary gives them labels.
    horizon, runs, seed : int
    delay : int or list
        A round's feedback comes so many rounds late. From a list, each round draws its own delay, the same
        for all policies, and infinity stands for feedback that never comes.
    batch : int
        Feedback that has come is handed over only after every so many rounds.
    jobs : int, optional
        The number of local worker processes; -1 uses every core. The default is the active Dask
        client if there is one, and otherwise this process alone.
    scheduler : str or Client, optional
        The address of a Dask scheduler, or a client.
    out : path, optional
        A folder that gets the runs as they end. Runs that it already holds are not played again.
    checkpoints : array_like, optional
        The rounds at which regret is kept. The default is a few hundred.
    progress : bool, optional
        Whether to show a progress bar. The default is to show one in a terminal or a notebook.
    """
    options: dict[str, Any] = {
        "delay": delay,
        "batch": batch,
        "jobs": jobs,
        "scheduler": scheduler,
        "checkpoints": checkpoints,
        "progress": progress,
    }
    result = attempt(problem, policies, horizon, runs=runs, seed=seed, out=out, **options)
    report_failures(result.failures, bool(result.regret))
    return result


def report_failures(failures: Mapping[str, Exception], any_finished: bool) -> None:
    """Warn of each failure, or raise the first if there is no result to lose."""
    if not any_finished:
        raise next(iter(failures.values()))
    for label, error in failures.items():
        warnings.warn(f"{label} failed, and is left out: {error!r}", PolicyFailed, stacklevel=3)


def attempt(
    problem: Problem,
    policies: Policies,
    horizon: int,
    *,
    runs: int,
    seed: int,
    out: str | os.PathLike[str] | None,
    delay: Any = 0,
    batch: int = 1,
    jobs: int | None = None,
    scheduler: Any = None,
    checkpoints: ArrayLike | None = None,
    progress: bool | None = None,
) -> Result:
    """Like `simulate`, but failures are only listed in the result, even if every policy failed."""
    if not isinstance(problem, Problem):
        raise InputError(f"simulate takes a problem, such as load(file) gives, not {problem!r}.")
    chosen = labelled(policies)
    rounds = checked_checkpoints(horizon, checkpoints)
    runs, seed = integer(runs, "runs", least=1), checked_seed(seed)
    jobs = None if jobs is None else checked_jobs(jobs)
    require_room(problem, len(chosen), rounds, runs)
    timing = Timing.of(delay, batch)
    for policy in chosen.values():
        require_fit(policy, problem, timing)

    job = Job(problem, chosen, rounds, seed, timing)
    results = {label: Runs.empty(runs, len(rounds), problem.structure.n_choices) for label in chosen}
    store = None if out is None else Store.open(out, problem, chosen, rounds, seed, timing)
    missing = {}
    for label, policy in chosen.items():
        stored = store.read(label, results[label]) if store else np.zeros(runs, np.bool_)
        if store and store.has_own_code(label, policy) and not repeats(job, label, stored, results[label]):
            raise store.changed_code(label)
        missing[label] = np.flatnonzero(~stored).tolist()
    failures: dict[str, Exception] = {}
    if total := sum(map(len, missing.values())) * int(rounds[-1]):
        if store:
            store.require_same_release()
        with progress_bar(progress, total=total, unit=" rounds", unit_scale=True) as bar:
            for label, numbers, outcome, _ in play_batches(job, missing, jobs, scheduler, bar.update):
                if isinstance(outcome, Exception):
                    failures.setdefault(label, outcome)
                    continue
                results[label].fill(np.array(numbers), outcome)
                if store:
                    store.add(label, numbers, outcome)
    failures = {label: failures[label] for label in chosen if label in failures}
    finished = {label: each for label, each in results.items() if label not in failures}
    facts = regret_facts(problem, int(rounds[-1]))
    return Result.of(finished, rounds, problem=problem, failures=failures, late=timing != PROMPT, **facts)
