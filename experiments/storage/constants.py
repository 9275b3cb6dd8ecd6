"""The constant C of a stored cell of an experiment."""

import json
from pathlib import Path

from ...core.errors import InputError
from ...envs.files.writing import write_whole
from ..slopes import Constant

_FILE = "bound.json"


def store_constant(folder: Path, constant: Constant | None) -> None:
    """Keep a cell's constant, as text since an end may be infinite, or forget an earlier one."""
    if constant is None:
        (folder / _FILE).unlink(missing_ok=True)
    elif constant != read_constant(folder):
        text = json.dumps({name: str(value) for name, value in constant._asdict().items()})
        write_whole(folder / _FILE, lambda file: file.write(text.encode()))


def read_constant(folder: Path) -> Constant | None:
    """Return a cell's constant, if it has one."""
    try:
        stored = json.loads((folder / _FILE).read_bytes())
        return Constant(float(stored["lower"]), float(stored["upper"]), str(stored["caveat"]))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError):
        raise InputError(
            f"{folder / _FILE} is damaged. Delete it, and the same command writes it again."
        ) from None
