"""Experiment files: several instances and policies, over a grid of parameters."""

import dataclasses
import itertools
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.arrays import integer
from ..core.errors import InputError, unknown
from ..core.seeding import checked_seed
from ..envs.files import load
from ..envs.files.instances import locate
from ..envs.files.schema import Spec, parse
from ..envs.files.text import about, as_path, read_document
from ..envs.problem import Problem
from ..policies.base import Policy, as_text
from .simulate import attempt, checked_checkpoints, labelled, report_failures, require_bytes, result_bytes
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
    grid: dict[str, Any] = {}  # noqa: RUF012


class _Planned(NamedTuple):
    cell: Cell
    problem: Problem
    policies: dict[str, Policy]
    horizon: int


def published_experiments() -> dict[str, Path]:
    """Return the file of each packaged experiment, by its name."""
    return {path.stem: path for path in sorted(Path(__file__).with_name("published").glob("*.toml"))}


def _file(source: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """Return the packaged experiment of this name, unless a file has it too."""
    return source if as_path(source).is_file() else published_experiments().get(str(source), source)


def is_experiment(file: str) -> bool:
    """Return whether a file is an experiment, and not an instance."""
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


def _instance(source: Any, folder: Path, settings: Mapping[str, Any]) -> Problem:
    changes = {key.removeprefix(_INSTANCE): value for key, value in settings.items() if key != "horizon"}
    if changes and isinstance(source, Problem):
        source = source.spec()
    elif changes and not isinstance(source, Mapping):
        with about(path := locate(source, folder)):
            source, folder = read_document(path), path.parent
    for key, value in changes.items():
        source = _with(source, key.split("."), value)
    return load(source, folder=folder)


def _variants(policies: list[str], grid: Mapping[str, list[Any]]) -> tuple[dict[str, Policy], dict[str, Any]]:
    """Return each policy at each point of the parameters that it has, and what each label stands for."""
    variants, origins, known = {}, {}, {"horizon"}
    swept: set[str] = set()
    for text, policy in labelled(policies).items():
        fields = {field.name for field in dataclasses.fields(policy)}
        settings = text.partition(":")[2].replace("-", "_")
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
        hint = f" A key of the instances is written {_INSTANCE}{key}."
        raise InputError(f"{unknown('key of the grid', key, sorted(known))}{hint}")
    for key in grid.keys() - swept:
        raise InputError(f"The grid sweeps {key}, but every policy that has it sets it itself.")
    return variants, origins


def _plan(spec: ExperimentSpec, folder: Path) -> list[_Planned]:
    grid, instances = _flat(spec.grid), spec.instances
    if isinstance(instances, list | tuple):
        named = {each if isinstance(each, str) else f"instance {k}": each for k, each in enumerate(instances)}
        instances = named if len(named) == len(instances) else None
    if not isinstance(instances, Mapping) or not instances:
        raise InputError(
            "instances must be a list of distinct files or examples, or a table of them by name."
        )
    if (size := len(instances) * math.prod(map(len, grid.values()))) > MOST_GRID_POINTS:
        raise InputError(f"The grid has {size:,} points, and the limit is {MOST_GRID_POINTS:,}.")
    if (spec.horizon is None) == ("horizon" not in grid):
        raise InputError("Give the horizon once: as the key 'horizon', or in the grid.")
    outer = {key: values for key, values in grid.items() if key == "horizon" or key.startswith(_INSTANCE)}
    policies, origins = _variants(spec.policies, {key: grid[key] for key in grid if key not in outer})
    plan = []
    for (name, source), settings in itertools.product(instances.items(), _points(outer)):
        problem = _instance(source, folder, settings)
        for policy in policies.values():
            policy.require_fit(problem.structure)
        horizon = int(checked_checkpoints(settings.get("horizon", spec.horizon), None)[-1])
        plan.append(_Planned(Cell(str(name), settings, origins), problem, policies, horizon))
    return plan


def run_experiment(
    source: str | os.PathLike[str] | Mapping[str, Any],
    *,
    horizon: int | None = None,
    runs: int | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Sweep:
    """Run an experiment file, a packaged one by name, or a dictionary with the same keys.

    All of it is checked before any run.
    ``horizon``, ``runs`` and ``seed`` replace the file's. The other options are those of `simulate`.
    A policy that fails in a cell is left out there, and is listed in ``failures``.
    """
    given = {
        key: value
        for key, value in {"horizon": horizon, "runs": runs, "seed": seed}.items()
        if value is not None
    }
    if isinstance(source, Mapping):
        spec = parse(ExperimentSpec, {**source, **given})
        plan = _plan(spec, Path())
    else:
        with about(path := as_path(_file(source))):
            spec = parse(ExperimentSpec, read_document(path) | given)
        plan = _plan(spec, path.parent)
    runs = integer(spec.runs, "runs", least=1)
    sizes = (
        result_bytes(problem, len(policies), checked_checkpoints(rounds, options.get("checkpoints")), runs)
        for _, problem, policies, rounds in plan
    )
    require_bytes(sum(sizes), runs)
    checked_seed(spec.seed)
    if out is not None:
        specification = {
            "cells": [each.cell._asdict() for each in plan],
            "grid": _flat(spec.grid),
            "instances": [describe_problem(each.problem) for each in plan],
            "horizons": [each.horizon for each in plan],
            "seed": spec.seed,
        }
        claim(as_path(out), specification)
    results = []
    for k, (cell, problem, policies, rounds) in enumerate(plan):
        folder = None if out is None else as_path(out) / f"cell-{k}"
        results.append(
            (cell, attempt(problem, policies, rounds, runs=spec.runs, seed=spec.seed, out=folder, **options))
        )
    sweep = Sweep(list(_flat(spec.grid)), results)
    report_failures(sweep.failures, any(result.regret for _, result in results))
    return sweep
