"""Which columns of a table name the items that its numbers are about."""

import re
from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

from ...core.names import Labels
from .decimals import looks_numeric

_END_NAMES = [
    *(("source", end) for end in ("target", "destination", "dest")),
    *(("src", end) for end in ("dst", "dest", "tgt")),
    *((f"from{word}", f"to{word}") for word in ("", "node", "id", "nodeid")),
    *(("origin", end) for end in ("destination", "dest")),
    *((f"{word}1", f"{word}2") for word in ("node", "id")),
    *(
        ("row", "column"),
        ("row", "col"),
        ("sourceid", "targetid"),
        ("nodea", "nodeb"),
        ("initnode", "termnode"),
    ),
    *(("tail", "head"), ("start", "end"), ("u", "v")),
]
_ITEM_NAMES = ("item", "itemid", "arm", "armid", "node", "nodeid", "edge")
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")
_WHOLE_FLOAT = re.compile(r"-?(?:[0-9]{1,15}\.0+|[0-9]\.[0-9]+e\+[01][0-9])")
_COLUMNS_TRIED = 5


def named_ends(row: Sequence[str], ends: Sequence[str] | None = None) -> list[int]:
    """Return the positions of the columns ``ends``, by default source and target or the like, if any."""
    names = list(map(plain, row))
    for pair in [list(map(plain, ends))] if ends else _END_NAMES:
        if pair[0] in names and pair[1] in names:
            return [names.index(pair[0]), names.index(pair[1])]
    return []


def ids(cells: Sequence[Any]) -> list[Hashable]:
    """Return cells as ints if all are whole numbers, and otherwise as they are."""
    numbers: list[Hashable] = []
    for cell in map(str, cells):
        if _WHOLE.fullmatch(cell):
            numbers.append(int(cell))
        elif _WHOLE_FLOAT.fullmatch(cell) and float(cell).is_integer():
            numbers.append(int(float(cell)))
        else:
            return list(cells)
    return numbers


def index_of(table: Any, columns: Sequence[int]) -> Any:
    """Return the pandas index that these columns make. Under no heading, numbers count as row numbers."""
    import pandas as pd

    levels = [pd.Index(ids(table.iloc[:, k].tolist()), name=table.columns[k] or None) for k in columns]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def key_columns(table: Any, edges: Labels | None) -> list[int]:
    """Return the positions of the columns that name the items, which may be these edges; or none."""
    names = list(map(plain, table.columns))
    # Away from a graph, start and end are more often times than nodes.
    if (found := named_ends(names)) and (edges is not None or names[found[0]] != "start"):
        return found
    if edges is not None:
        tried = range(min(len(names), _COLUMNS_TRIED))
        for columns in (*combinations(tried, 2), *combinations(tried, 1)):
            if 2 * edges.count(index_of(table, columns).tolist()) > len(table):
                return list(columns)
    first = table.iloc[0].tolist()
    texts = [k for k, cell in enumerate(first) if names[k] == "name" or not looks_numeric(str(cell))]
    texts = [k for k in texts if table.iloc[:, k].notna().all() or names[k] == "name"]
    numbers = [k for k, name in enumerate(names) if name in _ITEM_NAMES]
    others = [k for k, name in enumerate(names) if name in ("id", "index") or (k == 0 and not name)]
    if edges is not None:  # An edge's only other name is its number.
        numbered = (k for k in numbers + others if set(ids(table.iloc[:, k].tolist())) in _counts(len(table)))
        return list(numbered)[:1]
    if numbers:
        return numbers[:1]
    for size in range(1, len(texts) + 1):
        if index_of(table, texts[:size]).is_unique:
            return texts[:size]
    # A column in which most entries recur, such as a genre, describes the items and does not name them.
    return [
        k for k in texts[:1] if 2 * table.iloc[:, k].nunique() > len(table) + 1 or names[k] == "name"
    ] or others[:1]


def _counts(size: int) -> list[set[int]]:
    return [set(range(first, first + size)) for first in (0, 1)]


def plain(name: str) -> str:
    """Return the letters and digits of a heading, in lower case."""
    return re.sub(r"[\W_]", "", name.lower())
