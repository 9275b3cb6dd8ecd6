"""What a state has learnt, as plain arrays under the names of its fields."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.compile.link import Link
from ...core.errors import InputError
from ...core.frozen import Frozen
from ..base import Policy

Arrays = dict[str, Any]


class _Part(NamedTuple):
    path: str
    value: Any
    owner: Any = None
    """The Python object whose attribute this is, if it can be assigned to."""


def _parts(value: Any, path: str, owner: Any = None) -> Iterator[_Part]:
    if isinstance(value, Link | Frozen | Policy) or callable(value):
        return
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield from [_Part(path, value, owner)] * value.flags.writeable
    elif isinstance(value, np.random.Generator) or (owner is None and isinstance(value, Mapping)):
        yield _Part(path, value)
    elif owner is not None and _is_plain(value):
        yield _Part(path, value, owner)
    elif isinstance(value, tuple):
        for name, member in zip(getattr(value, "_fields", range(len(value))), value):
            yield from _parts(member, f"{path}/{name}")
    elif hasattr(value, "__dict__") and not isinstance(value, Mapping):
        for name, member in vars(value).items():
            yield from _parts(member, f"{path}/{name}", value)
    elif not (value is None or np.isscalar(value)):
        raise InputError(f"This learner cannot be saved: its {path} is a {type(value).__name__}.")


def _as_text(value: Any) -> str:
    return json.dumps(value, default=np.generic.item)


def _is_plain(value: Any) -> bool:
    try:
        return (
            bool(json.loads(_as_text(value)) == (list(value) if type(value) is tuple else value))
            or value != value
        )
    except (TypeError, ValueError):
        return False


def contents(state: Any, name: str) -> Arrays:
    """Return copies of all in a state that can change. What is not an array becomes JSON text."""
    arrays: Arrays = {}
    for path, value, owner in _parts(state, name):
        if isinstance(value, np.ndarray):
            arrays[path] = value.copy()
        elif isinstance(value, np.random.Generator):
            arrays[path] = np.array(_as_text(value.bit_generator.state))
        elif owner is None:
            arrays[path] = np.array(list(value), np.int64)
            arrays |= {f"{path}:{key}": table.copy() for key, table in value.items()}
        else:
            arrays[path] = np.array(_as_text(value))
    return arrays


def fill(state: Any, name: str, arrays: Arrays) -> bool:
    """Put `contents` back in a fresh state. Return false, and change nothing, if it has another layout."""
    parts = list(_parts(state, name))
    if {part.path for part in parts} != {
        key for key in arrays if key.startswith(f"{name}/") and ":" not in key
    }:
        return False
    for path, value, owner in parts:
        kept = arrays[path]
        if (
            owner is None
            and isinstance(value, np.ndarray)
            and (kept.shape, kept.dtype) != (value.shape, value.dtype)
        ):
            return False
    for path, value, owner in parts:
        kept = arrays[path]
        if isinstance(value, np.random.Generator):
            value.bit_generator.state = json.loads(str(kept))
        elif isinstance(value, np.ndarray) and (kept.shape, kept.dtype) == (value.shape, value.dtype):
            value[...] = kept
        elif owner is None:
            value.update({key: arrays[f"{path}:{key}"].copy() for key in kept.tolist()})
        else:
            kept = json.loads(str(kept)) if kept.dtype.kind == "U" else kept.copy()
            vars(owner)[path.rpartition("/")[2]] = tuple(kept) if type(value) is tuple else kept
    return True
