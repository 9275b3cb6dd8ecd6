"""Running a comparison."""

import dataclasses
import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...core.arrays import integer
from ...core.errors import InputError, unknown
from ...core.progress import progress_bar
from ...envs.files import load
from ...envs.files.instances import Source
from ...envs.files.text import as_path
from ...envs.files.writing import as_json
from ...envs.problem import Problem
from ...policies.base import Policy
from ..intervals import estimate
from ..result import Result
from ..simulate import Policies, attempt, labelled
from ..slopes import Constant
from ..storage.fingerprint import own_code
from ..storage.store import describe_policy, describe_problem
from ..tables import Tabular, render, with_error
from ..workers import active_client, release
from .suite import SIZES, Instance, default_baselines, standard_instances
from .verdicts import RANDOM, Verdict, verdict

_RUNS_FOLDER, _LEAST_RUNS, _LEAST_ROUNDS = "runs", 5, 100


class Trial(NamedTuple):
    """All that was found on one instance."""

    name: str
    purpose: str
    result: Result | None
    """None if no policy of the user's ran."""
    constant: Constant | None
    baselines: list[str]
    verdicts: dict[str, Verdict]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """The outcome of `compare`. Each of its ``trials`` has a ``name``, a ``result`` and ``verdicts``."""

    labels: list[str]
    trials: list[Trial]
    horizon: int
    runs: int
    seed: int

    def summary(self) -> list[list[str]]:
        """Return a row for each instance and policy: the verdict, the regrets, and the slope over C."""
        rows = []
        for name, _, result, constant, rivals, verdicts in self.trials:
            for label, (outcome, reason) in verdicts.items():
                own = best = ratio = ""
                if result and label in result.regret:
                    finals = {each: estimate(regret[:, -1]) for each, regret in result.regret.items()}
                    own = with_error(*finals[label])
                    ratio = constant.ratio(*estimate(result.late_slopes[label])) if constant else ""
                    if others := [each for each in rivals if each in finals and each != label]:
                        leader = min(others, key=finals.__getitem__)
                        best = f"{leader}: {with_error(*finals[leader])}"
                rows.append([name, label, outcome, own, best, ratio, reason])
        return rows

    def to_dict(self) -> dict[str, Any]:
        """Return the verdicts and the numbers, as ``polyarm compare --json`` prints them."""
        instances = {}
        for name, _, result, constant, _, verdicts in self.trials:
            numbers = {} if result is None else (result.slopes(constant) if constant else result).to_dict()
            instances[name] = numbers | {
                "verdicts": {label: each._asdict() for label, each in verdicts.items()}
            }
        return {"horizon": self.horizon, "runs": self.runs, "seed": self.seed, "instances": instances}

    def _table(self, style: str) -> str:
        headers = [
            "instance",
            "policy",
            "verdict",
            f"regret at {self.horizon:,}",
            "best baseline",
            "late slope / C",
        ]
        return render(headers, [row[:-1] for row in self.summary()], style, labels=3)


def _simulate(problem: Problem, label: str, policy: Policy, out: Path | None, **options: Any) -> Result:
    """Each policy has a folder named by all that its runs depend on, so an edit reruns that policy alone."""
    if out is not None:
        facts = [
            describe_problem(problem),
            label,
            describe_policy(policy),
            own_code(problem, policy),
            release(),
        ]
        key = as_json({"facts": facts, "horizon": options["horizon"], "seed": options["seed"]})
        out = out / _RUNS_FOLDER / hashlib.sha256(key.encode()).hexdigest()[:16]
    return attempt(problem, {label: policy}, out=out, progress=False, **options)


def _trial(
    name: str, instance: Instance, own: dict[str, Policy], given: Policies | None, **options: Any
) -> Trial:
    problem, structure = instance.problem, instance.problem.structure
    misfits = {label: reason for label, policy in own.items() if (reason := policy.misfit(structure))}
    verdicts = {label: Verdict("does not fit", f"it {reason}") for label, reason in misfits.items()}
    results = {
        label: _simulate(problem, label, policy, **options)
        for label, policy in own.items()
        if label not in misfits
    }
    verdicts |= {
        label: Verdict("fails", str(error) if isinstance(error, InputError) else repr(error))
        for each in results.values()
        for label, error in each.failures.items()
    }
    if len(verdicts) == len(own):
        return Trial(name, instance.purpose, None, None, [], verdicts)
    rivals = labelled(given or default_baselines(problem) or RANDOM)
    for label, policy in (rivals | labelled(RANDOM)).items():
        if label not in results and not policy.misfit(structure):
            results[label] = _simulate(problem, label, policy, **options)
    merged: dict[str, Any] = {
        field: {key: value for each in results.values() for key, value in getattr(each, field).items()}
        for field in ("regret", "plays", "seconds", "failures")
    }
    result = dataclasses.replace(next(iter(results.values())), **merged)
    verdicts = {label: verdicts.get(label) or verdict(result, label, list(rivals)) for label in own}
    return Trial(name, instance.purpose, result, Constant.of_problems([problem]), list(rivals), verdicts)


def compare(
    policies: Policies,
    *,
    out: str | os.PathLike[str] | None = None,
    suite: str = "quick",
    instances: Iterable[Source] | Mapping[str, Source] | None = None,
    baselines: Policies | None = None,
    horizon: int | None = None,
    runs: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: bool | None = None,
) -> Comparison:
    """Run policies against baselines and the lower bound on a suite of instances, and say how they did.

    Parameters
    ----------
    policies : policy, list or dict
        As in `simulate`.
    out : path, optional
        A folder for ``report.html``, its figures and tables, and the runs. Runs that it holds are not played
        again, unless their policy's code has changed.
    suite : {"quick", "full"}
        It sets the instances, the horizon and the number of runs, unless these are given.
    instances : list or dict, optional
        Problems, files or examples. A dictionary names them.
    baselines : list or dict, optional
        The default is the usual policies for each kind of problem.
    horizon, runs, seed, jobs, scheduler, progress
        As in `simulate`, except that by default every core is used.
    """
    if suite not in SIZES:
        raise unknown("suite", suite, SIZES)
    own = labelled(policies)
    horizon = integer(SIZES[suite][0] if horizon is None else horizon, "horizon", least=_LEAST_ROUNDS)
    runs = integer(SIZES[suite][1] if runs is None else runs, "runs", least=_LEAST_RUNS)
    if isinstance(instances, str | os.PathLike | Problem):
        instances = [instances]
    if not isinstance(instances, Mapping):
        instances = {
            str(each) if isinstance(each, str | os.PathLike) else f"instance {k}": each
            for k, each in enumerate(instances or ())
        }
    chosen = (
        {str(k): Instance(load(v)) for k, v in instances.items()} if instances else standard_instances(suite)
    )
    folder = None if out is None else as_path(out)
    if folder and folder.exists() and not (folder / _RUNS_FOLDER).is_dir() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files, and no comparison. Choose a new or empty folder.")
    jobs = -1 if jobs is None and scheduler is None and active_client() is None else jobs
    options = {
        "horizon": horizon,
        "runs": runs,
        "seed": seed,
        "jobs": jobs,
        "scheduler": scheduler,
        "out": folder,
    }
    trials = []
    with progress_bar(progress, total=len(chosen), unit=" instances") as bar:
        for name, instance in chosen.items():
            trials.append(_trial(name, instance, own, baselines and labelled(baselines), **options))
            bar.update(1)
    if not any(trial.result for trial in trials):
        label, (outcome, reason) = next(iter(trials[0].verdicts.items()))
        raise InputError(f"{label} ran on no instance. On {trials[0].name} it {outcome}: {reason}")
    comparison = Comparison(list(own), trials, horizon, runs, seed)
    if folder:
        from .report import write_report

        write_report(comparison, folder)
    return comparison
