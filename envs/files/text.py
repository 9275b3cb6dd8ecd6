"""Files as bytes, text and documents, within limits of size and nesting."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import reprlib
import tomllib
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

from ...core.errors import InputError

MOST_BYTES = 2**29
"""The largest file that is read, once decompressed."""

MOST_ROWS = 20_000_000
"""The most lines in a table or a list of edges. No action set has more items."""

MOST_DEPTH = 100
"""The deepest nesting that is read."""

ARCHIVE_ERRORS = (
    *(ValueError, MemoryError, OverflowError, TokenError, SyntaxError),
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
)
"""What NumPy raises on a damaged file. RuntimeError is for a password, or an unknown compression."""

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BLOCK = 2**22
# The TOML parser takes quadratic time in the number of parts of a dotted key.
_DEEP_KEY = re.compile(
    rf"""^[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){{{MOST_DEPTH}}}""", re.M
)


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Turn what can go wrong in reading ``path`` into an `InputError` that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: This is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path}: It is nested too deeply; {MOST_DEPTH} levels are always read.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None


def as_path(path: object) -> Path:
    """Return a user's path, with a leading ~ expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"Got {reprlib.repr(path)} where the name of a file is needed.")
    return Path(os.path.expanduser(path))


def extension(path: Path) -> str:
    """Return the extension in lower case and without its dot, past that of any compression."""
    name = Path(path.stem) if path.suffix.lower() in _OPENERS else path
    return name.suffix.lower().lstrip(".")


def read_bytes(path: Path, most: int | None = None) -> bytes:
    """Return the contents of a file, decompressed if its name ends in .gz, .bz2 or .xz."""
    check_size(path.stat().st_size, most)
    content = io.BytesIO()
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        while block := file.read(_BLOCK):
            check_size(content.tell() + content.write(block), most)
    return content.getvalue()


def check_size(size: int, most: int | None = None) -> None:
    """Refuse a file of this many bytes, if they are over ``most``, by default `MOST_BYTES`."""
    if size > (most := most or MOST_BYTES):
        raise InputError(f"It holds more than {most >> 20} MiB, which is the limit.")


def utf8(content: bytes) -> bytes:
    """Return the bytes of a text with no byte-order mark, and every line ended by a line feed alone."""
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("This is an old workbook or an archive. Save it as .xlsx or CSV, or unpack it.")
    if b"\0" in content:
        raise InputError("This is not UTF-8 text. Save it as UTF-8.")
    return content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def decode(content: bytes) -> str:
    """Return UTF-8 as text, with every line ended by a line feed alone."""
    return utf8(content).decode()


def parse_json(text: str) -> Any:
    """Parse JSON, refusing a key that is given twice."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"This is not valid JSON: {error}.") from None


def read_document(path: Path) -> dict[str, Any]:
    """Return the top table of a TOML or JSON file. No TOML file starts with a brace."""
    text = decode(read_bytes(path))
    if extension(path) == "json" or text.lstrip().startswith("{"):
        document = parse_json(text)
        if not isinstance(document, dict):
            raise InputError("The file must hold one JSON object, in braces.")
        return document
    if _DEEP_KEY.search(text):
        raise RecursionError
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"This is not valid TOML: {error}.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"The key {key!r} is given twice in one object.")
    return table
