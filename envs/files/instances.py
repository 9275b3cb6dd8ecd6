"""Problems from instance files, and back."""

import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.errors import InputError, unknown
from ...core.progress import busy
from ..problem import Problem
from .catalog import example_names, example_path
from .text import about, as_path, extension, read_document
from .writing import as_json, as_toml

Source = str | os.PathLike[str] | Mapping[str, Any] | Problem

IMPORTED: dict[str, Any] = {}
"""The problems, and the functions that may make them, of the files that ``--import`` has run."""


def imported(source: Any, folder: str | os.PathLike[str] = ".") -> Any:
    """Return the imported problem or function of this name, if no file has it too, or else ``source``."""
    known = isinstance(source, str) and source in IMPORTED and not Path(folder, source).is_file()
    return IMPORTED[source] if known else source


@busy("loading")
def load(source: Source, *, folder: str | os.PathLike[str] = ".") -> Problem:
    """Return the problem that an instance file, a dictionary or a packaged example describes.

    Parameters
    ----------
    source : path, dict or str
        A TOML or JSON file, a dictionary with the same keys, or a name from `examples`.
        A file comes before an example of the same name. A problem is returned as it is.
    folder : path, default "."
        What a relative ``source``, or a file named in a dictionary, is relative to.
        A file named in an instance file is relative to that file.

    Examples
    --------
    >>> load("matching-5x5").actions.n_items
    25
    """
    if isinstance(problem := imported(source, folder), Problem):
        return problem
    if callable(problem):
        raise InputError(f"{source} is a function. List it in the instances of an experiment, or sweep it.")
    assert not isinstance(source, Problem)
    if isinstance(source, Mapping):
        try:
            return _build(source, Path(folder))
        except RecursionError:
            raise InputError("The dictionary is nested too deeply, or holds itself.") from None
    path = locate(source, folder)
    with about(path):
        return _build(read_document(path), path.parent)


def locate(source: str | os.PathLike[str], folder: str | os.PathLike[str] = ".") -> Path:
    """Return the file that a path or the name of an example stands for."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Got {reprlib.repr(source)}; pass a path, a dictionary or the name of an example.")
    name = os.fspath(source)
    path = Path(folder, as_path(name))
    if name in example_names() and not os.path.isfile(path):
        return example_path(name)
    if not os.path.exists(path) and name == path.stem:
        raise unknown("file or example", name, [*example_names(), *IMPORTED])
    return path


def save(problem: Problem, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a problem to a ``.toml`` or ``.json`` file that names no other file, and that `load` reads back.

    A file that holds anything else is replaced only with ``overwrite=True``.
    """
    from .schema import VERSION

    path = as_path(path)
    with about(path):
        if path.suffix.lower() not in (".toml", ".json"):
            raise InputError("The name must end in .toml or .json.")
        table = {"version": VERSION, **problem.spec()}
        content = (as_toml(table) if extension(path) == "toml" else as_json(table)).encode()
        if not overwrite and path.exists() and path.read_bytes() != content:
            raise InputError("This file exists. Choose another name, or pass overwrite=True.")
        path.write_bytes(content)


def _build(table: Mapping[str, Any], folder: Path) -> Problem:
    # Imported here because pydantic is slow to import, and only instance files need it.
    from .schema import parse_problem

    return parse_problem(table).build(folder)
