"""Edge lists and adjacency matrices in delimited text: CSV, SNAP, KONECT, Rocketfuel and NetworkX's own."""

import ast
import re
import reprlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ....core.errors import InputError
from ....oracles.sets.edges import Columns
from ..cells import Sheet, column_number, looks_numeric
from .graph import Graph, Listing, assemble, columns_of

_END_NAMES = [
    *(("source", end) for end in ("target", "destination", "dest")),
    *(("src", end) for end in ("dst", "dest", "tgt")),
    *((f"from{word}", f"to{word}") for word in ("", "node", "id", "nodeid")),
    *(("origin", end) for end in ("destination", "dest")),
    *((f"{word}1", f"{word}2") for word in ("node", "id")),
    ("sourceid", "targetid"),
    ("nodea", "nodeb"),
    ("tail", "head"),
    ("start", "end"),
    ("u", "v"),
]
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")
_WHOLE_FLOAT = re.compile(r"-?(?:[0-9]{1,15}\.0+|[0-9]\.[0-9]+e\+[01][0-9])")
_DECLARATION = re.compile(
    r"#\s*(?:(?P<no>undirected)|directed) graph|%\s*(?:(?P<sym>sym)|asym|(?P<bip>bip))\b", re.I
)
_MOST_TITLES = 20
_LONGEST_LITERAL = 10_000


def read_cells(
    sheet: Sheet,
    kind: str | None,
    *,
    ends: Sequence[str] | None,
    names: Sequence[str] | None,
    header: bool | None,
) -> Listing:
    """Return the graph of an edge list or a matrix. With no ``kind``, a doubtful table is refused."""
    if ends is not None and (isinstance(ends, str) or len(ends) != 2 or ends[0] == ends[1]):
        raise InputError(f"ends must name two different columns, not {ends!r}.")
    if sheet.delimiter == "\t":  # A tab may have been typed as a space.
        sheet.rows[1:] = [row[0].split() if len(row) == 1 else row for row in sheet.rows[1:]]
    records = _take_dictionaries(sheet)
    if header is not False and kind != "matrix":
        titles = (k for k, row in enumerate(sheet.rows[:_MOST_TITLES]) if _named_ends(row, ends))
        start = next(titles, 0)
        if all(sum(map(bool, row)) < sum(map(bool, sheet.rows[start])) for row in sheet.rows[:start]):
            sheet.drop(start)
    sheet.square_off()
    if kind == "matrix" or (kind is None and _is_labelled_matrix(sheet)):
        return _read_matrix(sheet)
    width = len(sheet.rows[0])
    if width < 2:
        raise InputError(
            f"Line {sheet.lines[0]} has one cell, but an edge has two nodes. Set format or delimiter."
        )
    if header is None:
        header = _has_header(sheet, ends if names is None else None)
        if not header and names is None:
            _refuse_lookalikes(sheet, may_be_matrix=kind is None)
    columns = [
        "source",
        "target",
        *(["weight"] if width == 3 else (f"column{k + 1}" for k in range(2, width))),
    ]
    if header:
        columns = [cell.lstrip("#% ") for cell in sheet.rows[0]]
        if sheet.rows[0] in sheet.rows[1:]:
            raise InputError(f"Line {sheet.lines[sheet.rows.index(sheet.rows[0], 1)]} repeats the header.")
        sheet.drop(1)
    elif remarked := [
        row for line in sheet.comments if _named_ends(row := re.findall(r"[^#%,;\s]+", line), ends)
    ]:
        columns = remarked[-1] if len(remarked[-1]) == width else columns
    if names is not None and len(columns := list(names)) != width:
        raise InputError(f"names has {len(columns)} entries, but the file has {width} columns.")
    return _read_edges(sheet, columns, _find_ends(columns, ends), columns_of(records))


def node_ids(cells: list[str]) -> tuple[list[Any], list[Hashable]]:
    """Return cells as node ids, and the distinct nodes.

    If all are whole numbers they become ints and are sorted, so that nodes 0 to n - 1 keep their numbers.
    """
    distinct = dict.fromkeys(cells)
    ids = {}
    for cell in distinct:
        if _WHOLE.fullmatch(cell):
            ids[cell] = int(cell)
        elif _WHOLE_FLOAT.fullmatch(cell) and float(cell).is_integer():
            ids[cell] = int(float(cell))
        else:
            return cells, list(distinct)
    return [ids[cell] for cell in cells], [*sorted(set(ids.values()))]


def attribute_table(text: str) -> dict[str, Any]:
    """Return the attributes of an edge as NetworkX writes them, such as ``{'weight': 2}``."""
    plain = re.sub(r"np\.(?:float|int)\d+\(([^()]*)\)", r"\1", text)
    try:
        table = ast.literal_eval(plain) if len(plain) <= _LONGEST_LITERAL else None
    except (ValueError, SyntaxError, TypeError, MemoryError):
        table = None
    if not isinstance(table, dict):
        raise InputError(f"{reprlib.repr(text)} is not a table of plain attributes, such as {{'weight': 2}}.")
    return table


def _take_dictionaries(sheet: Sheet) -> list[dict[str, Any]]:
    if not sheet.rows or not all(len(row) > 2 and row[2].startswith("{") for row in sheet.rows):
        return []
    records = [attribute_table(sheet.delimiter.join(row[2:])) for row in sheet.rows]
    sheet.rows = [row[:2] for row in sheet.rows]
    return records


def _named_ends(row: Sequence[str], ends: Sequence[str] | None) -> list[int]:
    plain = [re.sub(r"[\W_]", "", cell.lower()) for cell in row]
    for pair in [[re.sub(r"[\W_]", "", end.lower()) for end in ends]] if ends else _END_NAMES:
        if pair[0] in plain and pair[1] in plain:
            return [plain.index(pair[0]), plain.index(pair[1])]
    return []


def _has_header(sheet: Sheet, ends: Sequence[str] | None) -> bool:
    first, rest = sheet.rows[0], sheet.rows[1:]
    if ends:
        return True
    if all(map(looks_numeric, first)):
        return False
    above_numbers = [
        k for k, cell in enumerate(first) if rest and all(looks_numeric(row[k]) or not row[k] for row in rest)
    ]
    if any(k > 1 and looks_numeric(first[k]) for k in above_numbers):
        return False
    if any(k > 1 and first[k] for k in above_numbers) or (
        above_numbers[:2] == [0, 1] and not _has_number(first)
    ):
        return True
    recurs = any(cell in first[:2] for row in rest if row != first for cell in row[:2])
    named = bool(_named_ends(first, None))
    if above_numbers and len(rest) > 1 and not (recurs or _has_number(first)) and sheet.delimiter != " ":
        return True
    if named != recurs:
        return named
    if not named and (sheet.delimiter == " " or not rest or _has_number(first)):
        return False
    raise InputError(
        f"Line {sheet.lines[0]}, {reprlib.repr(first)}, may be a header or an edge. "
        "Set header to true or false."
    )


def _has_number(row: list[str]) -> bool:
    return any(map(looks_numeric, row))


def _refuse_lookalikes(sheet: Sheet, *, may_be_matrix: bool) -> None:
    rows, size = sheet.rows, len(sheet.rows)
    if may_be_matrix and size == len(rows[0]) and all(looks_numeric(cell) for row in rows for cell in row):
        binary = all(cell.removesuffix(".0") in ("0", "1") for row in rows for cell in row)
        if size > 3 or binary or len({row[k] for k, row in enumerate(rows)}) == 1:
            raise InputError('This square table may be either: set format to "matrix" or to "edge-list".')
    counts_edges = len(rows[0]) == 2 and size > 3 and rows[0][0].isdecimal() and rows[0][1] == str(size - 1)
    if counts_edges and float(rows[0][0]) >= len({cell for row in rows[1:] for cell in row}):
        raise InputError(
            f"Line {sheet.lines[0]} may count the nodes and edges, or be an edge. "
            "Set header to true or false."
        )


def _find_ends(columns: list[str], ends: Sequence[str] | None) -> list[int]:
    if ends is not None:
        return [column_number(columns, end) for end in ends]
    if found := _named_ends(columns, None):
        return found
    first = int(not columns[0] and len(columns) > 2)  # The index of a data frame has no name.
    if len(columns) > 2 and re.fullmatch(
        r"(edge|link|arc)?[ _]?(id|index|no|number)?", columns[first].lower()
    ):
        raise InputError(f"Say which of the columns {columns} hold the two nodes, as ends = [first, second].")
    return [first, first + 1]


def _read_edges(sheet: Sheet, columns: list[str], ends: list[int], data: Columns) -> Listing:
    cells = [row[k] for row in sheet.rows for k in ends]
    if "" in cells:
        raise InputError(f"Line {sheet.lines[cells.index('') // 2]} lacks one of its two nodes.")
    for k, name in enumerate(columns):
        if k not in ends and name:
            column_number(columns, name)  # Refuses a repeated name.
            data[name] = [
                (row[k] or None) if x is None else x for row, x in zip(sheet.rows, sheet.numbers(k))
            ]
    declaration = next(filter(None, map(_DECLARATION.match, sheet.comments)), None)
    declared = None if declaration is None else not any(declaration.groups())
    if declaration and declaration["bip"]:  # Each side has its own numbers.
        cells = [f"{'rc'[k % 2]}{cell}" for k, cell in enumerate(cells)]
    for name in data:
        kinds = {str(value).lower() for value in data[name]} if name.lower() == "type" else set()
        if kinds and kinds <= {"directed", "undirected"}:
            if len(kinds) > 1:
                raise InputError(f"The column {name!r} mixes directed and undirected edges. Use one kind.")
            declared = kinds == {"directed"}
    ids, nodes = node_ids(cells)
    graph = assemble(zip(ids[::2], ids[1::2]), False, nodes=nodes, edge_data=data)
    return Listing(graph, declared, both_ways=True)


def _is_labelled_matrix(sheet: Sheet) -> bool:
    labels = sheet.rows[0][1:]
    return (
        len(labels) == len(sheet.rows) - 1 > 1
        and not sheet.rows[0][0]
        and labels == [row[0] for row in sheet.rows[1:]]
    )


def _read_matrix(sheet: Sheet) -> Listing:
    width = len(sheet.rows[0])
    size = width - (len(sheet.rows) == width and not looks_numeric(sheet.rows[0][0]))
    nodes: list[Any] = list(range(size))
    if size < width or len(sheet.rows) == size + 1:
        nodes = node_ids(sheet.rows[0][width - size :])[0]
        sheet.drop(1)
    if len(sheet.rows) != size or (size < width and node_ids([row[0] for row in sheet.rows])[0] != nodes):
        raise InputError("An adjacency matrix must be square, with the same nodes along both sides.")
    matrix = np.zeros((size, size))
    for k in range(width - size, width):
        for i, (row, value) in enumerate(zip(sheet.rows, sheet.numbers(k))):
            if value is None and row[k]:
                raise InputError(f"On line {sheet.lines[i]}, {reprlib.repr(row[k])} is not a number.")
            matrix[i, k - width + size] = value or 0
    tails, heads = np.nonzero(matrix)
    graph = Graph(nodes, tails.copy(), heads.copy(), True, {"weight": matrix[tails, heads].tolist()})
    return Listing(graph, True, both_ways=True)
