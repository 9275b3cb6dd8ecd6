"""Tables as JSON or TOML text, with every float exact, and files that appear whole."""

import json
import math
import os
import re
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...core.errors import InputError

PARTIAL = ".partial"
_WIDTH = 100


def write_whole(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    """Write a file so that it appears whole or not at all, whatever stops the process."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(uuid.uuid4().hex + PARTIAL)
    try:
        with partial.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def as_json(table: Mapping[str, Any]) -> str:
    """Return a table as JSON."""
    return json.dumps(table, default=_plain, ensure_ascii=False) + "\n"


def json_data(value: Any) -> Any:
    """Return a result in plain lists and numbers, with None for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: json_data(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_data(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_toml(table: Mapping[str, Any]) -> str:
    """Return a table as TOML, which has no null: such a key is left out, and such an entry is ``inf``."""
    table = json.loads(as_json(table))
    for problem in table, table.get("problem", {}):
        if problem.get("mean_range", [0])[0] is None:
            problem["mean_range"][0] = -math.inf
    sections = {key: value for key, value in table.items() if isinstance(value, dict)}
    text = _lines({key: value for key, value in table.items() if key not in sections})
    return text + "".join(f"\n[{_key(key)}]\n{_lines(section)}" for key, section in sections.items())


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(f"A file cannot hold {value!r}. Use numbers, text or tuples of them as labels.")


def _lines(table: dict[str, Any]) -> str:
    return "".join(f"{_key(key)} = {_wrapped(value)}\n" for key, value in table.items() if value is not None)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _inline(key)


def _wrapped(value: Any) -> str:
    if not isinstance(value, list) or len(_inline(value)) <= _WIDTH:
        return _inline(value)
    lines = [""]
    for entry in map(_inline, value):
        if lines[-1] and len(lines[-1]) + len(entry) > _WIDTH:
            lines.append("")
        lines[-1] += f" {entry},"
    return "[\n" + "".join(f" {line}\n" for line in lines) + "]"


def _inline(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, dict):
        pairs = (f"{_key(key)} = {_inline(entry)}" for key, entry in value.items() if entry is not None)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return "inf" if value is None else repr(value)
