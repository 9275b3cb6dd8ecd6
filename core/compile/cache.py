"""The disk cache of compiled code.

Numba's own cache misses edits to a callee's file, needs a writable install, and numbers its entries,
so that two processes can overwrite each other's. Here an entry is one file, named by a hash of the
function, its argument types, and the source of every module that they import, directly or not.
It starts with a hash of its content, since damaged machine code would crash the process.
"""

import contextlib
import hashlib
import logging
import os
import pickle
import re
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

# Compiled code sees only globals, so imports inside functions do not count.
_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_DIGEST_BYTES = hashlib.sha256().digest_size
_MOST_IDLE_SECONDS, _MOST_BYTES = 30 * 24 * 3600, 2 * 10**9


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


def _class_modules(numba_types: Any) -> Iterator[str]:
    for each in numba_types:
        if hasattr(each, "instance_class"):
            yield each.instance_class.__module__
        yield from _class_modules(getattr(each, "types", ()))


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


class SourceCache(NullCache):  # type: ignore[misc]
    """Numba's cache interface, for one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Hash the source now, as it was imported: the file may change while this process lives.
        _sources({function.__module__})

    def _path(self, argument_types: Any, codegen: Any) -> Path | None:
        modules = {self._function.__module__, *_class_modules(argument_types)}
        if not all(_read(module)[0] for module in modules):
            return None  # A user's own code: its edits cannot be tracked.
        versions = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        key = versions, codegen.magic_tuple(), sorted(modules), _sources(modules), str(argument_types)
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        return cache_folder() / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context.codegen())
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
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.codegen)
        if path is None or result.library.has_dynamic_globals or result.lifted:
            return
        # Without a writable folder, the next process compiles again.
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            remove_old_entries(path.parent)
            partial, payload = path.with_name(f"polyarm.partial-{uuid.uuid4().hex}"), dumps(result._reduce())
            partial.write_bytes(hashlib.sha256(payload).digest() + payload)
            partial.replace(path)
