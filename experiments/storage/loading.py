"""Reading a folder of results."""

import os
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...envs.files import load
from ...envs.files.text import as_path
from ..result import Result
from ..rounds import Runs
from ..sweep_result import Cell, Sweep
from .constants import read_constant
from .store import MANIFEST, Store, read_manifest


def _first_runs(store: Store, label: str) -> Runs | None:
    """Rows must be the same runs for every policy, so those after a missing one are held back."""
    found = [
        (numbers, batch.regret.shape[1], batch.plays.shape[1]) for numbers, batch in store.batches(label)
    ]
    if not found:
        return None
    numbers = np.unique(np.concatenate([each[0] for each in found]))
    runs = Runs.empty(int(np.count_nonzero(numbers == np.arange(len(numbers)))), *found[0][1:])
    return runs if store.read(label, runs).any() else None


def _result(folder: Path) -> Result | None:
    store = Store(folder, read_manifest(folder))
    specification = store.manifest["specification"]
    policies = {label: runs for label in store.labels if (runs := _first_runs(store, label))}
    if not policies:
        return None
    problem = (
        None if "python" in specification["instance"] else load(specification["instance"], folder=folder)
    )
    checkpoints = np.array(specification["checkpoints"])
    late = "delay" in specification or "batch" in specification
    return Result.of(policies, checkpoints, problem=problem, late=late, **store.manifest["regret"])


def load_results(folder: str | os.PathLike[str]) -> Result | Sweep:
    """Return what ``out=`` stored: a `Result`, or for an experiment file a `Sweep`.

    Of an unfinished experiment, each policy has its runs up to the first that is missing.
    """
    folder = as_path(folder)
    specification = read_manifest(folder)["specification"]
    found: Result | Sweep | None
    try:
        if "cells" in specification:
            places = ((cell, folder / f"cell-{k}") for k, cell in enumerate(specification["cells"]))
            cells = [
                (Cell(**cell), result, read_constant(place))
                for cell, place in places
                if (place / MANIFEST).exists() and (result := _result(place))
            ]
            found = (
                Sweep(list(specification["grid"]), [each[:2] for each in cells], [each[2] for each in cells])
                if cells
                else None
            )
        else:
            found = _result(folder)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged: {error!r}.") from None
    if found is None:
        raise InputError(f"{folder} holds no finished run yet.")
    return found
