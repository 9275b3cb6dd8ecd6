"""Arrays of numbers from lists, and from CSV, Excel, JSON, TOML and NumPy files."""

import io
import os
import re
import reprlib
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, flag, unmasked
from ...core.errors import InputError, unknown
from ...core.names import Labels
from .decimals import is_plain, looks_numeric, numeric
from .keys import ids, index_of, key_columns
from .sheets import Sheet, column_number
from .text import (
    ARCHIVE_ERRORS,
    about,
    as_path,
    check_size,
    decode,
    extension,
    parse_json,
    read_bytes,
    read_document,
)

Step = str | int
_TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "mean", "average"}
_MISSING = ("NA", "NAN", "#N/A", "NULL")
_INDEX_NAMES = {"", "#", *"id index item arm row piece segment round start t time".split()}  # noqa: SIM905


class Table(NamedTuple):
    """The numbers that were asked for, with the headings above them and a DataFrame of the other columns."""

    numbers: Floats
    headings: Sequence[str] = ()
    others: Any = None
    gap: int | None = None

    def in_order(self) -> Floats:
        """Return the numbers for items that are known by their position."""
        if self.gap:
            raise InputError(f"Line {self.gap} is empty, so a number may be missing. Fill it or remove it.")
        return self.numbers

    def named(self, by: Step | Sequence[Step] | None, edges: Labels | None = None) -> Any:
        """Return a pandas object indexed by the columns ``by``, by default those that name the items."""
        if self.others is None and not by:
            return self.in_order()
        import pandas as pd

        names = [] if self.others is None else list(self.others.columns)
        keys = (
            key_columns(self.others, edges)
            if by is None
            else [column_number(names, str(k)) for k in _steps(by)]
        )
        if by is not None and not keys:
            return self.in_order()
        index = index_of(self.others, keys) if keys else None
        numbers = self.numbers if keys and (by or edges is not None) else self.in_order()
        if numbers.ndim == 1:
            return pd.Series(numbers, index)
        return pd.DataFrame(numbers, index, ids(self.headings) or None)


def read_table(
    path: str | os.PathLike[str],
    *,
    column: Step | Sequence[Step] | None = None,
    key: Step | Sequence[Step] | None = None,
    by: str | Sequence[str] = (),
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int = 0,
    comments: bool | None = None,
    sheet: Step | None = None,
    missing: float | None = None,
) -> Any:
    """Return the numbers in a CSV, Excel, JSON, TOML or NumPy file, as an array in the order of the file.

    Parameters
    ----------
    path : path
        The file, which may be compressed. Nothing in it is ever unpickled.
    column : str, int or list of them, optional
        One column, by name or by position from 0, which gives a vector; or several, which give a matrix.
        The default is the whole table, without its header and without columns of text.
    key : str, int or list of them, optional
        The way down to the numbers in JSON or TOML, such as ``["19", "thetas"]``, or an array of a ``.npz``.
    by : str or list of str, optional
        The columns that name the items. The result is then a pandas object, which problems join by name.
    header : bool, optional
        Whether the first row names the columns. By default it does if it holds text above numbers.
    delimiter, decimal : str, optional
        The marks between cells and before decimals, where the file leaves them in doubt.
    skip : int, default 0
        The number of lines above the table.
    comments : bool, optional
        Whether lines that start with # or % are comments. By default they are, unless they look like rows.
    sheet : str or int, optional
        The sheet of a workbook, by name or by position from 0. The default is the first.
    missing : float, optional
        The value of an empty cell or a null. By default these are refused.
    """
    options = {"delimiter": delimiter, "decimal": decimal, "skip": skip, "comments": comments, "sheet": sheet}
    with about(path := as_path(path)):
        return open_table(path, column, key, by, header, missing, **options).named(by)


def open_table(
    path: Path, column: Any, key: Any, by: Any, header: bool | None, missing: float | None, **options: Any
) -> Table:
    """Return what `read_table` chooses from."""
    for name, steps in (("column", column), ("key", key)):
        if steps is not None and not (_steps(steps) and all(type(s) in (str, int) for s in _steps(steps))):
            raise InputError(f"{name} must be a name, a position or a list of them, not {steps!r}.")
    content = read_bytes(path)
    if extension(path) in ("npy", "npz") or content.startswith(b"\x93NUMPY"):
        document = _read_numpy(content, key)
    elif extension(path) == "toml":
        document = read_document(path)
    elif re.match(rb"(?:\xef\xbb\xbf)?\s*[{\[]", content) and extension(path) not in ("csv", "tsv"):
        document = parse_json(decode(content))
    elif key is not None:
        raise InputError("key goes with JSON, TOML and .npz files. Name a column of this file with column.")
    else:
        return _from_sheet(
            Sheet(content, **options), column, list(map(str, _steps(by or []))), header, missing
        )
    if header is not None or any(value not in (None, 0) for value in options.values()):
        raise InputError(f"header, {', '.join(options)} go with delimited text, which this is not.")
    return _from_document(document, [] if key is None else _steps(key), column, missing)


def as_array(values: Any, name: str, missing: float | None = None) -> Floats:
    """Return a number or nested lists of numbers as an array. A null is ``missing``, or else an error."""
    if hasattr(unmasked(values, name), "__array__") and np.asarray(values).dtype.kind in "fiu":
        return np.array(values, np.float64)
    try:
        cells = np.array(values, dtype=object)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths.") from None
    flat = cells.ravel().tolist()
    if not set(map(type, flat)) <= {int, float}:
        for position, cell in enumerate(flat):
            if isinstance(cell, list | tuple | np.ndarray):
                raise InputError(f"{name} has rows of different lengths, or is nested too deeply.")
            if cell is None and missing is not None:
                flat[position] = missing
            elif cell in ("inf", "-inf"):  # Strict JSON has no other way to write these.
                flat[position] = float(cell)
            elif isinstance(cell, bool) or not isinstance(cell, Real):
                place = "".join(f"[{index}]" for index in np.unravel_index(position, cells.shape))
                raise InputError(f"{name}{place} must be a number, not {reprlib.repr(cell)}.")
    try:
        return np.array(flat, np.float64).reshape(cells.shape)
    except OverflowError:
        raise InputError(f"{name} holds a number too large for a float.") from None


def _steps(steps: Any) -> list[Any]:
    return list(steps) if isinstance(steps, list | tuple) else [steps]


def _read_numpy(content: bytes, key: object) -> Any:
    if not content.startswith((b"\x93NUMPY", b"PK")):
        raise InputError("This is not a NumPy file. Write it with numpy.save; pickles are never read.")
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        check_size(sum(member.file_size for member in loaded.zip.infolist()))
        return loaded[loaded.files[0]] if key is None and len(loaded) == 1 else dict(loaded)
    except ARCHIVE_ERRORS as error:
        raise InputError(
            f"It cannot be read as arrays of numbers, without pickle: {str(error).rstrip('.')}."
        ) from None


def _descend(document: Any, step: Step, what: str) -> Any:
    if isinstance(document, np.ndarray) and document.dtype.names:
        document = {name: document[name] for name in document.dtype.names}
    if isinstance(document, Mapping):
        if str(step) not in document:
            raise unknown(what, step, document)
        return document[str(step)]
    if not (isinstance(document, list) or (isinstance(document, np.ndarray) and document.ndim)):
        raise InputError(f"There is no {what} {step!r} in {reprlib.repr(document)}.")
    if not (isinstance(step, int) and 0 <= step < len(document)):
        raise InputError(f"The {what} {step!r} must be a position from 0 to {len(document) - 1}.")
    return document[step]


def _from_document(document: Any, key: list[Step], column: Any, missing: float | None) -> Table:
    for step in key:
        document = _descend(document, step, "key")
    if column is not None:
        by_row = isinstance(document, list)
        table = document.T if isinstance(document, np.ndarray) else document
        columns = [
            [_descend(row, each, "column") for row in table] if by_row else _descend(table, each, "column")
            for each in _steps(column)
        ]
        array = as_array(columns, "column", missing)
        numbers = array.T if isinstance(column, list | tuple) else np.asarray(array[0])
        return Table(numbers, others=_other_fields(document, list(map(str, _steps(column))), numbers))
    if isinstance(document, Mapping):
        if document and all(type(value) in (int, float) for value in document.values()):
            return _from_document({"item": list(document), "": list(document.values())}, [], "", missing)
        raise InputError(
            f"Choose the numbers with key. The next step is one of {reprlib.repr(list(document))}."
        )
    return Table(as_array(document, "table", missing))


def _other_fields(document: Any, taken: list[str], numbers: Floats) -> Any:
    """Return the other columns of a list of records, or of a table of lists, as a DataFrame."""
    if isinstance(document, list) and all(isinstance(row, Mapping) for row in document):
        document = {name: [row.get(name) for row in document] for name in (document[0] if document else ())}
    if not isinstance(document, Mapping):
        return None
    import pandas as pd

    return pd.DataFrame(
        {
            name: cells
            for name, cells in document.items()
            if name not in taken
            and isinstance(cells, list)
            and numbers.shape[:1] == (len(cells),)
            and all(isinstance(cell, str | int | None) for cell in cells)
        }
    )


def _from_sheet(
    sheet: Sheet, column: Any, by: list[str], header: bool | None, missing: float | None
) -> Table:
    wanted = [] if column is None else _steps(column)
    if (named := by + [each for each in wanted if isinstance(each, str)]) and header is not False:
        sheet.find_header(named)
        header = True
    width = len(sheet.rows[0])
    alone = (
        len(sheet.rows) == 1 and column is None and not (header or sheet.decimal or sheet.delimiter == ";")
    )
    if alone and all(map(is_plain, sheet.rows[0])):  # pandas is slow on a long list in one row.
        return Table(np.array(sheet.rows, np.float64))
    rows = [(row + [""] * width)[:width] for row in sheet.rows]
    header = _has_header(rows, sheet.lines[0]) if header is None else flag(header, "header")
    names = rows.pop(0) if header else []
    if column is None:
        chosen = _numeric_columns(rows, names, [column_number(names, name) for name in by])
    else:
        chosen = [column_number(names, each) if isinstance(each, str) else each for each in wanted]
        if not all(0 <= k < width for k in chosen):
            raise InputError(f"Got column = {column!r}, but the columns are numbered from 0 to {width - 1}.")
    others = sorted(set(range(width)).difference(chosen))
    frame = sheet.frame(header, others)
    if label := next((cell for cell in frame.iloc[-1, :2] if str(cell).lower().rstrip(":") in _TOTALS), None):
        raise InputError(f"Line {frame.index[-1]} looks like a summary, {label!r}. Remove it.")
    if column is None:
        chosen = [k for k in chosen if (names and names[k]) or frame[k].notna().any()] or chosen
    array = np.array([numeric(frame[k], missing) for k in chosen], np.float64)
    others = [k for k in others if frame[k].notna().any()]
    return Table(
        array[0] if isinstance(column, str | int) else array.T,
        [names[k] for k in chosen if names],
        frame[others].set_axis([names[k] if names else f"column{k + 1}" for k in others], axis=1),
        frame.attrs["gap"],
    )


def _has_header(rows: list[list[str]], line: int) -> bool:
    first, *rest = rows
    numeric = [k for k in range(len(first)) if any(looks_numeric(row[k]) for row in rest)]
    text = [k for k in numeric if first[k] and not looks_numeric(first[k])]
    if text and not any(looks_numeric(first[k]) for k in numeric):
        # A slip in the first number of a bare column must not pass for its name.
        return not all(first[k].lstrip("+-.")[:1].isdigit() or first[k].upper() in _MISSING for k in text)
    # A data frame without names of its own is saved under the header 0, 1, 2 and so on.
    counted = [cell for k, cell in enumerate(first) if k or looks_numeric(cell)]
    if rest and counted and counted in ([str(k + start) for k in range(len(counted))] for start in (0, 1)):
        if len(counted) < len(first) and first[0].lower() in _INDEX_NAMES:
            return True
        if len(counted) > 1 or (first == ["0"] and not any(row[0].isdigit() for row in rest)):
            raise InputError(
                f"Line {line}, {reprlib.repr(first)}, may number the columns or hold data. "
                "Set header to true or false."
            )
    return False


def _numeric_columns(rows: list[list[str]], names: list[str], by: list[int]) -> list[int]:
    width = len(names or rows[0])
    labels = by + [k for k in range(width) if all(row[k] and not _is_value(row[k]) for row in rows)]
    if names and not names[0] and width > 1:
        labels.append(0)
    chosen = [k for k in range(width) if k not in labels] or list(range(width))
    if len(chosen) > 1 and len(rows) > 1:
        cells = [row[chosen[0]] for row in rows]
        counts = cells in ([str(k + start) for k in range(len(cells))] for start in (0, 1))
        if names and any(cells) and (names[chosen[0]].lower() in _INDEX_NAMES or (counts and len(cells) > 2)):
            raise InputError(
                f"The column {names[chosen[0]]!r} seems to number the rows. Choose from "
                f"{reprlib.repr(names)} with column, as one name or a list."
            )
    return chosen


def _is_value(cell: str) -> bool:
    """Whether a cell was meant as a number, even if it is not a valid one."""
    return looks_numeric(cell) or cell.lstrip("+-−.$€£(")[:1].isdigit() or cell.upper() in _MISSING
