"""Cells as numbers, with a point or a comma as the decimal mark."""

import re
import reprlib
from collections.abc import Collection
from typing import Any

import numpy as np

from ...core.errors import InputError

_NUMBERS = {
    mark: re.compile(
        rf"[+−-]?(?:(?:[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+|\d+|(?=[{mark}]\d))(?:[{mark}]\d*)?"
        r"(?:e[+−-]?\d+)?|inf|infinity)",
        re.I | re.A,
    )
    for mark, thousands in (".,", ",.")
}


def marks_of(cells: Collection[str]) -> str:
    """Return the decimal marks with which all the cells are numbers."""
    return "".join(mark for mark, number in _NUMBERS.items() if all(map(number.fullmatch, cells)))


def looks_numeric(cell: str) -> bool:
    """Whether a cell holds a number, with either decimal mark."""
    return bool(marks_of([cell]))


def is_plain(cell: str) -> bool:
    """Whether a cell holds a number as Python writes them."""
    return cell.isascii() and "," not in cell and _NUMBERS["."].fullmatch(cell) is not None


def convert(
    texts: dict[int, Any], wanted: Collection[int], decimal: str | None, default: str
) -> dict[int, Any]:
    """Return as floats those of the wanted categorical columns that hold only numbers.

    A column such as 1.480, 2.125 follows the others' mark or, if they show none, the ``default`` one.
    """
    texts = {
        k: cells.remove_categories(cells.categories.intersection(["null", "NULL"]))
        for k, cells in texts.items()
    }
    marks = {k: marks_of(cells.categories) for k, cells in texts.items()}
    shown = {each for each in marks.values() if len(each) == 1} or {default}
    result = {}
    for k in (k for k in texts if k in wanted and marks[k]):
        cells, mark = texts[k].categories.tolist(), decimal or marks[k][0]
        if (
            len(marks[k]) == 2
            and not decimal
            and (cell := next(filter(re.compile("[.,]").search, cells), ""))
        ):
            mark = "." if "." in cell else ","
            if shown != {mark}:
                raise InputError(
                    f'In column {k + 1}, the "{mark}" in {cell!r} may mark decimals or thousands. '
                    'Set decimal to "." or to ",".'
                )
        if mark in marks[k]:
            plain = str.maketrans({".": "", ",": "", "−": "-", mark: "."})
            result[k] = np.array([*(float(cell.translate(plain)) for cell in cells), np.nan])[texts[k].codes]
    return result


def numeric(cells: Any, missing: float | None) -> Any:
    """Return a column of `Sheet.frame` as floats, with ``missing`` for empty cells, or raise an error."""
    place = f"cell {cells.name + 1}" if isinstance(cells.name, int | np.integer) else repr(cells.name)
    if cells.dtype.kind not in "fiu":
        line, cell = min(cells.dropna().items(), key=lambda pair: looks_numeric(pair[1]))
        need = "the others' decimal mark" if looks_numeric(cell) else "a plain number"
        raise InputError(f"On line {line}, {place} holds {reprlib.repr(cell)}, but {need} is needed.")
    if missing is None and cells.hasnans:
        raise InputError(f"On line {cells.isna().idxmax()}, {place} is empty, but a plain number is needed.")
    return cells.astype(np.float64).fillna(np.nan if missing is None else missing)
