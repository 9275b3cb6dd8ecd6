"""Results on disk, written as they come.

A folder of format 1 holds:

- ``experiment.json``: ``format``, ``versions``, what ``regret`` is measured against, and the
  ``specification``: the whole instance, each policy's parameters, ``horizon``, ``checkpoints`` and ``seed``.
- ``policy-K/FIRST-LAST.npz``: the arrays ``runs``, ``regret``, ``plays`` and ``seconds`` of the K-th policy,
  one row a run, and ``code``, a hash of the user's own code. There is no pickle.
- ``cell-K/``: for an experiment file, one such folder for each instance and setting in the outer
  ``experiment.json``.
"""

import dataclasses
import json
import os
import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Bools, Ints
from ...core.errors import InputError
from ...core.frozen import is_built_in
from ...envs.files.text import ARCHIVE_ERRORS, as_path
from ...envs.files.writing import PARTIAL, as_json, write_whole
from ...envs.problem import Problem
from ...policies.base import Policy, as_text
from ...policies.layers.delay import Timing
from ..rounds import Runs
from .fingerprint import content_hash, own_code

FORMAT = 1
MANIFEST = "experiment.json"
_LIBRARIES = ("polyarm", "numpy", "numba", "scipy")


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return the description of the experiment that a folder holds."""
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        stored, _ = int(manifest["format"]), dict(manifest["specification"])
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} holds no results: it has no {MANIFEST}.") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / MANIFEST} is damaged, or was not written by polyarm.") from None
    if stored > FORMAT:
        raise InputError(f"{folder} has format {stored}, and only format {FORMAT} is known. Upgrade polyarm.")
    return manifest


def _unnamed(instance: Any) -> Any:
    """Return instance tables without the items' names, which change no run and which older stores lack."""
    if isinstance(instance, list) and instance and isinstance(instance[0], dict):
        return list(map(_unnamed, instance))
    if isinstance(instance, dict):
        return {key: _unnamed(value) for key, value in instance.items() if key != "names"}
    return instance


def claim(folder: Path, specification: Mapping[str, Any], **facts: Any) -> dict[str, Any]:
    """Make ``folder`` hold this experiment, or check that it does. Return its manifest."""
    if (folder / MANIFEST).exists():
        stored, wanted = read_manifest(folder), json.loads(as_json(specification))
        keys = sorted(wanted.keys() | stored["specification"].keys())
        pairs = {key: (stored["specification"].get(key), wanted.get(key)) for key in keys}
        pairs |= {key: tuple(map(_unnamed, pairs[key])) for key in pairs.keys() & {"instance", "instances"}}
        different = [key for key, (old, new) in pairs.items() if old != new]
        if (
            not different
            and "regret" in facts
            and stored["regret"]["reference"] != facts["regret"]["reference"]
        ):
            different = ["what regret is measured against"]
        if different:
            raise InputError(
                f"{folder} holds a different experiment (it differs in: {', '.join(different)}). "
                "Choose another folder."
            )
        return stored
    # Hidden files are the system's, or a notebook's.
    if folder.exists() and (not folder.is_dir() or any(e.suffix != PARTIAL for e in folder.glob("[!.]*"))):
        raise InputError(f"{folder} holds other files, and no results. Choose a new or empty folder.")
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    manifest = {"format": FORMAT, "versions": versions, **facts, "specification": specification}
    write_whole(folder / MANIFEST, lambda file: file.write(as_json(manifest).encode()))
    return manifest


def describe_problem(problem: Problem) -> dict[str, Any]:
    """Return a problem's instance file or, for one defined in Python, a fingerprint."""
    try:
        return problem.spec()
    except InputError:
        try:
            parts = {name: part for name, part in vars(problem).items() if not hasattr(type(problem), name)}
            return {"python": repr(problem), "fingerprint": content_hash(parts)}
        except Exception as error:
            raise InputError(
                f"Results on {problem!r} cannot be stored, as it has no fingerprint: {error}"
            ) from None


def describe_policy(policy: Policy) -> dict[str, Any]:
    """Return a policy's name and all its parameters, defaults included."""
    declared = {field.name: getattr(policy, field.name) for field in dataclasses.fields(policy)}
    parameters = {
        name: value for name, value in (declared | vars(policy)).items() if not name.startswith("_")
    }
    return {
        "name": policy.label.partition(":")[0],
        "parameters": {k: as_text(v) for k, v in parameters.items()},
    }


def _drop_new_parameters(
    described: dict[str, Any], stored: dict[str, Any], policies: Mapping[str, Policy]
) -> None:
    """Leave out the parameters that policies have gained since a folder was started, if at their defaults."""
    for label, policy in policies.items():
        parameters, known = (
            described[label]["parameters"],
            stored.get("policies", {}).get(label, {}).get("parameters", {}),
        )
        for field in dataclasses.fields(policy):
            if field.name not in known and parameters.get(field.name) == as_text(field.default):
                del parameters[field.name]


class Store:
    """The folder of one simulation: a manifest, and one NumPy archive for each batch of runs."""

    def __init__(self, folder: Path, manifest: dict[str, Any], codes: dict[str, str] | None = None) -> None:
        self.folder, self.manifest, self._codes = folder, manifest, codes or {}
        self.labels = list(manifest["specification"]["policies"])

    @classmethod
    def open(
        cls,
        out: str | os.PathLike[str],
        problem: Problem,
        policies: Mapping[str, Policy],
        rounds: Ints,
        seed: int,
        timing: Timing,
    ) -> "Store":
        """Start or resume the simulation in a folder."""
        specification = {
            "instance": describe_problem(problem),
            "policies": {label: describe_policy(policy) for label, policy in policies.items()},
            "horizon": int(rounds[-1]),
            "checkpoints": rounds.tolist(),
            "seed": seed,
            **timing.spec(),
        }
        if (as_path(out) / MANIFEST).exists():
            _drop_new_parameters(
                specification["policies"], read_manifest(as_path(out))["specification"], policies
            )
        manifest = claim(as_path(out), specification, regret=regret_facts(problem, int(rounds[-1])))
        codes = {label: own_code(problem, policy) for label, policy in policies.items()}
        return cls(as_path(out), manifest, codes)

    def require_same_release(self) -> None:
        """Refuse to mix the runs of two releases, which may make different choices."""
        if (stored := self.manifest["versions"]["polyarm"]) != version("polyarm"):
            raise InputError(
                f"{self.folder} was started by polyarm {stored}. It can be read, but only that release can "
                "add runs to it."
            )

    def add(self, label: str, runs: range, batch: Runs) -> None:
        """Store a batch."""
        path = self._runs_of(label) / f"{runs.start}-{runs.stop - 1}.npz"
        arrays = {"runs": np.array(runs), "code": np.array(self._codes[label]), **vars(batch)}
        write_whole(path, lambda file: np.savez(file, **arrays))

    def batches(self, label: str) -> Iterator[tuple[Ints, Runs]]:
        """Yield the numbers and the results of each stored batch of a policy."""
        n_checkpoints = len(self.manifest["specification"]["checkpoints"])
        for path in sorted(self._runs_of(label).glob("[0-9]*.npz")):
            try:
                with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                    runs, batch = arrays["runs"], Runs(arrays["regret"], arrays["plays"], arrays["seconds"])
                    code = str(arrays["code"])
                whole = batch.regret.shape == (len(runs), n_checkpoints) and len(batch.plays) == len(runs)
            except (KeyError, TypeError, *ARCHIVE_ERRORS):
                whole = False
            if not whole:
                raise InputError(f"{path} is damaged. Delete it, and the same command plays its runs again.")
            if code != self._codes.get(label, code):
                raise self.changed_code(label)
            yield runs, batch

    def read(self, label: str, room: Runs) -> Bools:
        """Fill in the stored runs of a policy that there is room for, and return which those are."""
        is_stored = np.zeros(len(room.seconds), np.bool_)
        for runs, batch in self.batches(label):
            is_stored[room.fill(runs, batch)] = True
        return is_stored

    def has_own_code(self, label: str, policy: Policy) -> bool:
        """Return whether a policy's runs depend on code that is not polyarm's."""
        in_python = "python" in self.manifest["specification"]["instance"]
        return bool(self._codes[label]) or in_python or not is_built_in(type(policy))

    def changed_code(self, label: str) -> InputError:
        """Return the error for runs that the present code would not make."""
        return InputError(
            f"{self.folder} holds a different experiment: your code, what it reads, or the version of Python "
            f"has changed since {label} was run, or it has randomness that is not from rng. Choose another "
            f"folder, or delete {self._runs_of(label)}."
        )

    def _runs_of(self, label: str) -> Path:
        return self.folder / f"policy-{self.labels.index(label)}"


def regret_facts(problem: Problem, horizon: int) -> dict[str, Any]:
    """Return what a reader of regret curves needs to know of their problem."""
    return {
        "reference": problem.reference,
        "approximation_offset": problem.approximation_offset,
        "change_points": [int(t) for t in problem.change_points(horizon)],
    }
