"""The disk cache of compiled code.

Numba's own cache misses edits to a callee's file, needs a writable install, and numbers its entries,
so that two processes can overwrite each other's. Here an entry is one file, named by a hash of the
function, its argument types, and the source of every module that they import, directly or not. A user's own
code counts by its `Dependencies`. An entry starts with a hash of its content, since damaged machine code
would crash the process.
"""

import contextlib
import hashlib
import io
import itertools
import logging
import os
import pickle
import re
import sys
import time
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import NumbaPickler
from platformdirs import user_cache_path

from .own import Dependencies

# Compiled code sees only globals, so imports inside functions do not count.
_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_COMPILER = "polyarm.core.jit"
_DIGEST_BYTES = hashlib.sha256().digest_size
_MOST_IDLE_SECONDS, _MOST_BYTES = 30 * 24 * 3600, 2 * 10**9

# Numba tells functions of one name apart by a count. Code that another process cached, perhaps of an earlier
# version of a user's function, must not share a symbol with the code of this one.
FunctionIdentity._unique_ids = itertools.count(uuid.uuid4().int >> 72)


def cache_folder() -> Path:
    """Return the folder of compiled code: ``POLYARM_CACHE_DIR``, or the user's cache folder."""
    return Path(os.environ.get("POLYARM_CACHE_DIR") or user_cache_path("polyarm"))


def _source_file(module: str) -> Path | None:
    package, _, rest = module.partition(".")
    layer, *parts = rest.split(".")
    home = sys.modules.get(f"{package}.{layer}")
    if package != "polyarm" or not hasattr(home, "__path__"):
        return None
    stem = Path(str(home.__file__)).parent.joinpath(*parts)  # type: ignore[union-attr]
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """Return the hash of a module's source, and the modules that it may import."""
    path = _source_file(module)
    if path is None:
        return "", []
    source = path.read_bytes()
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    imported = []
    for dots, name, members in _RELATIVE_IMPORT.findall(source):
        target = ".".join([*package[: len(package) + 1 - len(dots)], *filter(None, [name.decode()])])
        imported.append(target)
        if (found := _source_file(target)) and found.name == "__init__.py":
            imported += [f"{target}.{member.decode()}" for member in re.findall(rb"\w+", members)]
    return hashlib.sha256(source).hexdigest(), imported


def _sources(modules: set[str]) -> list[str]:
    hashes: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in hashes:
            hashes[module], imported = _read(module)
            waiting += imported
    return sorted(filter(None, hashes.values()))


def classes_in(numba_types: Any) -> Iterator[type]:
    """Yield the NamedTuples that some Numba types hold, at any depth."""
    for each in numba_types:
        if hasattr(each, "instance_class"):
            yield each.instance_class
        yield from classes_in(getattr(each, "types", ()))


@cache
def _announce() -> None:
    logging.getLogger("polyarm").warning(
        "polyarm is compiling what this needs. Later runs will start at once."
    )


@cache
def remove_old_entries(folder: Path) -> None:
    """Keep only the entries used in the last 30 days, and of those the latest 2 GB. Other files stay."""
    entries = []
    for path in folder.glob("polyarm.*-" + "[0-9a-f]" * 32):
        with contextlib.suppress(OSError):  # Another process may be removing it too.
            entries.append((path.stat(), path))
    size = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        size += status.st_size
        if size > _MOST_BYTES or time.time() - status.st_mtime > _MOST_IDLE_SECONDS:
            with contextlib.suppress(OSError):
                path.unlink()


def _dumps(value: Any, classes: list[type]) -> bytes:
    """Pickle a value, with the user's classes by number: the next process has its own copies of them."""

    class Pickler(NumbaPickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> int | None:
            return classes.index(part) if isinstance(part, type) and part in classes else None

    Pickler(file := io.BytesIO(), protocol=4).dump(value)
    return file.getvalue()


def _loads(payload: bytes, classes: list[type]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> type:
            return classes[number]

    return Unpickler(io.BytesIO(payload)).load()


class SourceCache(NullCache):  # type: ignore[misc]
    """Numba's cache interface, for one compiled function."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self._function = dispatcher, dispatcher.py_func
        # Hash the source now, as it was imported: the file may change while this process lives.
        _sources({self._function.__module__})

    def _entry(self, argument_types: Any, codegen: Any) -> tuple[Path | None, list[type]]:
        """Return the file of some code, unless its edits cannot be tracked, and the user's classes in it."""
        used = Dependencies(self._dispatcher, *classes_in(argument_types))
        if not (used.unchanged() and used.complete and all(_read(module)[0] for module in used.modules)):
            return None, []
        signature = str(argument_types)
        for number, cls in enumerate(used.classes):
            signature = re.sub(rf"\b{cls.__name__}\(", f"{number}(", signature)
        versions = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        key = versions, codegen.magic_tuple(), _sources({*used.modules, _COMPILER}), used.digest, signature
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        name = name if self._function.__module__ in used.modules else "polyarm.own"
        return cache_folder() / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}", used.classes

    def load_overload(self, signature: Any, context: Any) -> Any:
        path, classes = self._entry(signature, context.codegen())
        if path is None:
            return None
        content = b""
        with contextlib.suppress(OSError):
            content = path.read_bytes()
            path.touch()
        digest, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if hashlib.sha256(payload).digest() != digest:
            _announce()
            return None
        # Loading needs Numba's runtime alone. Its typing and lowering rules take 0.3 s to import.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *_loads(payload, classes))

    def save_overload(self, signature: Any, result: Any) -> None:
        path, classes = self._entry(signature, result.codegen)
        if path is None or result.library.has_dynamic_globals or result.lifted:
            return
        # Without a writable folder, the next process compiles again.
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            remove_old_entries(path.parent)
            partial = path.with_name(f"polyarm.partial-{uuid.uuid4().hex}")
            payload = _dumps(result._reduce(), classes)
            partial.write_bytes(hashlib.sha256(payload).digest() + payload)
            partial.replace(path)
