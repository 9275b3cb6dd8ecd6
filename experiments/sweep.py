"""Experiments: several instances and policies, over a grid of parameters."""

import dataclasses
import inspect
import itertools
import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import integer
from ..core.errors import InputError, unknown
from ..core.seeding import checked_seed
from ..envs.files import load
from ..envs.files.instances import imported, locate
from ..envs.files.schema import Spec, parse
from ..envs.files.text import about, as_path, read_document
from ..envs.problem import Problem
from ..policies.base import Policy, as_text
from ..policies.layers.delay import Timing
from .drawn import Drawn, made_by
from .simulate import (
    Policies,
    attempt,
    checked_checkpoints,
    labelled,
    report_failures,
    require_bytes,
    require_fit,
    result_bytes,
)
from .slopes import Constant
from .storage.constants import store_constant
from .storage.store import claim, describe_problem
from .sweep_result import Cell, Sweep

MOST_GRID_POINTS = 100_000
_INSTANCE = "instance."


class ExperimentSpec(Spec):
    """An experiment file."""

    kind: Literal["experiment"] = "experiment"
    version: Literal[1] = 1
    instances: Any
    policies: list[str]
    horizon: int | None = None
    runs: int = 1
    seed: int = 0
    delay: Any = 0
    batch: int = 1
    bound: bool = True
    grid: dict[str, Any] = {}  # noqa: RUF012


class _Planned(NamedTuple):
    cell: Cell
    problem: Problem
    policies: dict[str, Policy]
    horizon: int
    timing: Timing


def published_experiments() -> dict[str, Path]:
    """Return the file of each packaged experiment, by its name."""
    return {path.stem: path for path in sorted(Path(__file__).with_name("published").glob("*.toml"))}


def _file(source: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """Return the packaged experiment of this name, unless a file has it too."""
    return source if as_path(source).is_file() else published_experiments().get(str(source), source)


def is_experiment(file: str) -> bool:
    """Return whether a file is an experiment, and not an instance."""
    if imported(file) is not file:
        return False
    with about(path := locate(_file(file))):
        table = read_document(path)
    return table.get("kind") == "experiment" or "instances" in table


def _flat(grid: Mapping[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    """Return the grid with dotted keys, which TOML reads as nested tables unless they are quoted."""
    result: dict[str, list[Any]] = {}
    for key, given in grid.items():
        values = np.asarray(given).tolist() if isinstance(given, np.ndarray | range) else given
        if isinstance(values, Mapping):
            result |= _flat(values, f"{prefix}{key}.")
        elif not isinstance(values, list | tuple) or not values:
            raise InputError(f"grid.{prefix}{key} must be a list of at least one value, not {values!r}.")
        elif len(set(map(as_text, values))) < len(values):
            raise InputError(f"grid.{prefix}{key} lists a value twice.")
        else:
            result[prefix + key] = list(values)
    return result


def _points(grid: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values)) for values in itertools.product(*grid.values())]


def _with(table: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    if not isinstance(table, Mapping):
        raise InputError(f"The grid sets {path[0]!r} inside something that is no table.")
    return {**table, path[0]: _with(table.get(path[0], {}), path[1:], value)}


def _parameters(source: Any) -> set[str]:
    return set(inspect.signature(source).parameters) if callable(source) else set()


def _from_function(function: Callable[..., Any], settings: Mapping[str, Any], seed: int) -> Problem:
    names = _parameters(function)
    arguments = {
        key.removeprefix(_INSTANCE): value
        for key, value in settings.items()
        if key in names or key.startswith(_INSTANCE)
    }
    try:
        inspect.signature(function).bind(**arguments, **({"rng": None} if "rng" in names else {}))
    except TypeError as error:
        raise InputError(
            f"The grid does not fit {getattr(function, '__name__', function)}: {error}."
        ) from None
    return Drawn(function, arguments, seed) if "rng" in names else made_by(function, arguments)


def _instance(source: Any, folder: Path, settings: Mapping[str, Any], seed: int) -> Problem:
    if callable(source):
        return _from_function(source, settings, seed)
    changes = {
        key.removeprefix(_INSTANCE): value for key, value in settings.items() if key.startswith(_INSTANCE)
    }
    if changes and isinstance(source, Problem):
        source = source.spec()
    elif changes and not isinstance(source, Mapping):
        with about(path := locate(source, folder)):
            source, folder = read_document(path), path.parent
    for key, value in changes.items():
        source = _with(source, key.split("."), value)
    return load(source, folder=folder)


def _variants(policies: Policies, grid: Mapping[str, list[Any]]) -> tuple[dict[str, Policy], dict[str, Any]]:
    """Return each policy at each point of the parameters that it has, and what each label stands for."""
    variants, origins, known = {}, {}, {"horizon", "delay"}
    swept: set[str] = set()
    for text, policy in labelled(policies).items():
        fields = {field.name for field in dataclasses.fields(policy)}
        settings = ",".join(each.partition(":")[2] for each in (text, policy.label)).replace("-", "_")
        typed = {setting.partition("=")[0].strip() for setting in settings.split(",")}
        known |= fields
        swept |= fields - typed
        for point in _points({key: values for key, values in grid.items() if key in fields - typed}):
            settings = ",".join(f"{key}={as_text(value)}" for key, value in point.items())
            label = text + ("" if not settings else f",{settings}" if ":" in text else f":{settings}")
            if label in variants:
                raise InputError(f"{label} is both listed and on the grid. Leave it out of policies.")
            variants[label], origins[label] = dataclasses.replace(policy, **point), {"policy": text, **point}
    for key in grid.keys() - known:
        hint = (
            f" To vary the problem, name a key of its file in full, as in {_INSTANCE}rewards.sd, "
            f"or pass a function that takes {key} and builds it."
        )
        raise InputError(f"{unknown('key of the grid', key, sorted(known))}{hint}")
    for key in grid.keys() - swept:
        raise InputError(f"The grid sweeps {key}, but every policy that has it sets it itself.")
    return variants, origins


def _plan(spec: ExperimentSpec, listed: Policies, folder: Path) -> list[_Planned]:
    grid, instances = _flat(spec.grid), spec.instances
    if isinstance(instances, list | tuple):
        named = {
            each if isinstance(each, str) else getattr(each, "__name__", f"instance {k}"): each
            for k, each in enumerate(instances)
        }
        instances = named if len(named) == len(instances) else None
    if not isinstance(instances, Mapping) or not instances:
        raise InputError(
            "instances must be a list of distinct files or examples, or a table of them by name."
        )
    if (size := len(instances) * math.prod(map(len, grid.values()))) > MOST_GRID_POINTS:
        raise InputError(f"The grid has {size:,} points, and the limit is {MOST_GRID_POINTS:,}.")
    if (spec.horizon is None) == ("horizon" not in grid):
        raise InputError("Give the horizon once: as the key 'horizon', or in the grid.")
    instances = {name: imported(source, folder) for name, source in instances.items()}
    arguments = {name for source in instances.values() for name in _parameters(source)} & grid.keys()
    fields = {field.name for each in labelled(listed).values() for field in dataclasses.fields(each)}
    for key in arguments & fields:
        raise InputError(f"Both an instance and a policy have the parameter {key}. Write {_INSTANCE}{key}.")
    # Rexp3 has a batch of its own, so that key goes to the policies that have it, if any do.
    timings = {"delay", "batch"} - fields - arguments
    outer = {
        key: grid[key]
        for key in grid
        if key in {"horizon", *timings, *arguments} or key.startswith(_INSTANCE)
    }
    policies, origins = _variants(listed, {key: grid[key] for key in grid if key not in outer})
    plan = []
    for (name, source), settings in itertools.product(instances.items(), _points(outer)):
        horizon = int(checked_checkpoints(settings.get("horizon", spec.horizon), None)[-1])
        problem = _instance(source, folder, settings | {"horizon": horizon}, checked_seed(spec.seed))
        swept = {key: settings[key] for key in timings & settings.keys()}
        timing = Timing.of(swept.get("delay", spec.delay), swept.get("batch", spec.batch))
        for policy in policies.values():
            require_fit(policy, problem, timing)
        plan.append(_Planned(Cell(str(name), settings, origins), problem, policies, horizon, timing))
    return plan


def run_experiment(
    source: str | os.PathLike[str] | Mapping[str, Any],
    *,
    horizon: int | None = None,
    runs: int | None = None,
    seed: int | None = None,
    delay: Any = None,
    batch: int | None = None,
    bound: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Sweep:
    """Run an experiment file, a packaged one by name, or a dictionary with the same keys.

    All of it is checked before any run.
    The arguments from ``horizon`` to ``bound`` replace the file's. Other options are those of `simulate`.
    A policy that fails in a cell is left out there, and is listed in ``failures``.
    """
    keys = {"horizon": horizon, "runs": runs, "seed": seed, "delay": delay, "batch": batch, "bound": bound}
    given = {key: value for key, value in keys.items() if value is not None}
    if isinstance(source, Mapping):
        objects: dict[str, Any] = {"policies": []} if "policies" in source else {}
        spec = parse(ExperimentSpec, {**source, **given, **objects})
        plan = _plan(spec, source["policies"], Path())
    else:
        with about(path := as_path(_file(source))):
            spec = parse(ExperimentSpec, read_document(path) | given)
        plan = _plan(spec, spec.policies, path.parent)
    runs = integer(spec.runs, "runs", least=1)
    sizes = (
        result_bytes(problem, len(policies), checked_checkpoints(rounds, options.get("checkpoints")), runs)
        for _, problem, policies, rounds, _ in plan
    )
    require_bytes(sum(sizes), runs)
    if out is not None:
        specification = {
            "cells": [each.cell._asdict() for each in plan],
            "grid": _flat(spec.grid),
            "instances": [describe_problem(each.problem) for each in plan],
            "horizons": [each.horizon for each in plan],
            "seed": spec.seed,
            **Timing.of(spec.delay, spec.batch).spec(),
        }
        claim(as_path(out), specification)
    results, constants = [], []
    for k, (cell, problem, policies, rounds, timing) in enumerate(plan):
        settings = {"runs": spec.runs, "seed": spec.seed, **timing.spec(), **options}
        folder = None if out is None else as_path(out) / f"cell-{k}"
        results.append((cell, attempt(problem, policies, rounds, out=folder, **settings)))
        constants.append(_constant(problem, runs) if spec.bound else None)
        if folder is not None:
            store_constant(folder, constants[-1])
    result = Sweep(list(_flat(spec.grid)), results, constants)
    report_failures(result.failures, any(each.regret for _, each in results))
    return result


def _constant(problem: Problem, runs: int) -> Constant | None:
    drawn = [problem.of_run(run) for run in range(runs)] if hasattr(problem, "of_run") else [problem]
    return Constant.of_problems(drawn)


def sweep(
    instance: Any,
    policies: Policies,
    horizon: int | None = None,
    *,
    grid: Mapping[str, Any] | None = None,
    **options: Any,
) -> Sweep:
    """Run policies at each point of a grid, and compute the lower bound there.

    Parameters
    ----------
    instance : function, problem or file
        A function returns the problem for some keys of the grid, and may take ``horizon``. If it takes
        ``rng``, a NumPy generator, then each run has a new instance, which all policies share.
    policies, horizon
        As in `simulate`. Leave out the horizon if the grid has it.
    grid : dict of lists
        Values for the function's arguments, for the policies' parameters, or for ``horizon``.
    **options
        Those of `run_experiment`, such as ``runs``, ``jobs``, ``out`` and ``bound=False``.

    Examples
    --------
    >>> def two_arms(gap):
    ...     return pa.Bandit(pa.Gaussian([gap, 0.0], sd=1))
    >>> [round(row["bound"]) for row in pa.sweep(two_arms, "ucb1", 100, grid={"gap": [0.5, 1]}).rows()]
    [4, 2]
    """
    experiment = {"instances": [instance], "policies": policies, "grid": dict(grid or {})}
    return run_experiment(experiment, horizon=horizon, **options)
