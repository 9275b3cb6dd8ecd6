"""Live learners on disk: a NumPy archive with no pickle.

Its entry ``learner`` is JSON: the number of the format, the policy with its parameters, and the structure.
The other entries are the items' counts, sums and squared deviations, the rounds that wait for feedback, and
the policy's own arrays and random state.
"""

import dataclasses
import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.names import Names
from ...envs.files.structures import build_structure, describe_structure
from ...envs.files.text import ARCHIVE_ERRORS, about, as_path
from ...envs.files.writing import as_json, write_whole
from ...envs.problem import Structure, naming_of
from ..base import Policy, as_text
from ..live import Learner
from ..names import as_policy

FORMAT = 1
_HEADER = "learner"


def _parameters(policy: Policy) -> dict[str, str]:
    return {field.name: as_text(getattr(policy, field.name)) for field in dataclasses.fields(policy)}


def _outline(structure: Structure) -> dict[str, Any]:
    return {key: getattr(structure, key) for key in ("n_items", "n_choices", "family", "minimize")}


def _require_same_order(saved: list[Any], structure: Structure) -> None:
    naming, names = naming_of(structure), Names(list(map(_as_tuples, saved)))
    if naming.count(names.keys) and (np.diff(naming.order(names, "the saved learner")) != 1).any():
        raise InputError(
            "The structure has the saved items in another order. Pass them in the order that they had, "
            f"which begins {names.keys[:3]}."
        )


def _as_tuples(name: Any) -> Any:
    return tuple(map(_as_tuples, name)) if isinstance(name, list) else name


def save_learner(learner: Learner, path: str | os.PathLike[str]) -> None:
    """See `Learner.save`."""
    policy, structure = learner.policy, learner.structure
    header = {
        "format": FORMAT,
        "polyarm": version("polyarm"),
        "policy": {"name": policy.label.partition(":")[0], "parameters": _parameters(policy)},
        "horizon": learner.horizon,
        "seeds": learner.seeds,
        "outline": _outline(structure),
        "names": naming_of(structure).texts,
        "structure": describe_structure(structure),
    }
    arrays = {_HEADER: np.array(as_json(header).encode()), **learner.snapshot()}
    write_whole(as_path(path), lambda file: np.savez(file, **arrays))


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        header = json.loads(archive[_HEADER].item())
        if header["format"] > FORMAT:
            raise InputError(
                f"It has format {header['format']}, and only {FORMAT} is known. Upgrade polyarm."
            )
        return header, dict(archive)


def _policy(saved: dict[str, Any], given: Policy | str | None) -> Policy:
    text = f"{saved['name']}:" + ",".join(f"{key}={value}" for key, value in saved["parameters"].items())
    try:
        policy = as_policy(text if given is None else given)
    except InputError as error:
        raise InputError(
            f"{error} For a policy of your own, import it first, or pass it as policy=."
        ) from None
    same = saved["parameters"].items() <= _parameters(policy).items()
    if policy.label.partition(":")[0] != saved["name"] or not same:
        raise InputError(f"It holds a learner of {text.removesuffix(':')}, not of {policy.label}.")
    return policy


def load_learner(
    path: str | os.PathLike[str], *, structure: Structure | None = None, policy: Policy | str | None = None
) -> Learner:
    """Return the learner that `Learner.save` wrote. It goes on as the original would.

    A file holds no code, so pass the ``structure`` or the ``policy`` again if an error asks for it.
    """
    with about(path := as_path(path)):
        try:
            header, arrays = _read(path)
            if structure is None:
                if header["structure"] is None:
                    raise InputError("No file can hold this learner's structure. Pass it as structure=.")
                structure = build_structure(header["structure"], path.parent)
            else:
                _require_same_order(header.get("names", []), structure)
            seed, run = header.get("seeds", (0, 0))
            learner = _policy(header["policy"], policy).start(structure, header["horizon"], seed, run=run)
            if _outline(structure) != header["outline"]:
                raise InputError(f"It was saved for {header['outline']}, not for {_outline(structure)}.")
            learner.restore(arrays)
        except InputError:
            raise
        except (KeyError, TypeError, *ARCHIVE_ERRORS):
            raise InputError("This file is damaged, or was not written by a learner's save.") from None
    return learner
