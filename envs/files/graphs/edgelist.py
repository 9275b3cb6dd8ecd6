"""Edge lists and adjacency matrices in delimited text: CSV, SNAP, KONECT, Rocketfuel and NetworkX's own."""

import ast
import io
import re
import reprlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ....core.arrays import Ints, flag
from ....core.errors import InputError
from ....oracles.sets.edges import Columns
from ..decimals import looks_numeric, numeric
from ..keys import ids, named_ends
from ..sheets import Sheet, column_number
from ..text import utf8
from .graph import Graph, Listing, columns_of

_DECLARATION = re.compile(
    r"#\s*(?:(?P<no>undirected)|directed) graph|%\s*(?:(?P<sym>sym)|asym|(?P<bip>bip))\b", re.I
)
_DICTIONARY = re.compile(rb'[ \t,;|]"?(\{.*\})"?[ \t]*$', re.M)
_MOST_TITLES = 20
_DATE_NAMES = {"time", "timestamp", "datetime", "date"}
_LONGEST_LITERAL = 10_000


def read_cells(
    content: bytes,
    kind: str | None,
    *,
    ends: Sequence[str] | None,
    names: Sequence[str] | None,
    header: bool | None,
    **options: Any,
) -> Listing:
    """Return the graph of an edge list or a matrix. With no ``kind``, a doubtful table is refused."""
    if ends is not None and (isinstance(ends, str) or len(ends) != 2 or ends[0] == ends[1]):
        raise InputError(f"ends must name two different columns, not {ends!r}.")
    content, data = _take_dictionaries(content)
    sheet = Sheet(content, **options)
    if header is not False and kind != "matrix":
        titles = (k for k, row in enumerate(sheet.rows[:_MOST_TITLES]) if named_ends(row, ends))
        if (start := next(titles, None)) is None:
            sheet.restore_header(lambda row: named_ends(row, ends))
        elif all(sum(map(bool, row)) < sum(map(bool, sheet.rows[start])) for row in sheet.rows[:start]):
            sheet.drop(start)
    if kind == "matrix" or (kind is None and _is_labelled_matrix(sheet.rows)):
        return _read_matrix(sheet)
    sheet.check_widths(zip(sheet.lines, sheet.rows))
    used = [k for k in range(len(sheet.rows[0])) if any(any(row[k : k + 1]) for row in sheet.rows)]
    rows = [["".join(row[k : k + 1]) for k in used] for row in sheet.rows]
    if len(used) < 2:
        raise InputError(
            f"Line {sheet.lines[0]} has one cell, but an edge has two nodes. Set format or delimiter."
        )
    if header is None:
        header = sheet.lines[0] in sheet.comments or _has_header(sheet, rows, ends if names is None else None)
        if not header and names is None:
            _refuse_lookalikes(sheet, rows, may_be_matrix=kind is None)
    extra = ["weight"] if len(used) == 3 else [f"column{k + 1}" for k in range(2, len(used))]
    columns = (
        [cell.lstrip("#% ") for cell in rows[0]] if flag(header, "header") else ["source", "target", *extra]
    )
    if names is not None and len(columns := list(names)) != len(used):
        raise InputError(f"names has {len(columns)} entries, but the file has {len(used)} columns.")
    pair = [used[k] for k in _find_ends(columns, ends)]
    if ends is None and (dated := _DATE_NAMES.intersection(columns[used.index(k)].lower() for k in pair)):
        raise InputError(
            f"The column {dated.pop()!r} would be an end of each edge, so this looks like a log of "
            "observations. Read a log with read_log, or name the columns of the nodes as ends."
        )
    frame = sheet.frame(header, pair, used)
    if header and (again := frame[pair].eq([sheet.rows[0][k] for k in pair]).all(axis=1)).any():
        raise InputError(f"Line {again.idxmax()} repeats the header.")
    if any(len(values) != len(frame) for values in data.values()):
        raise InputError("Only some of its lines end in a table of attributes.")
    for k, name in zip(used, columns):
        if k not in pair and name:
            column_number(columns, name)  # Refuses a repeated name.
            cells = frame[k].astype(np.float64 if frame[k].dtype.kind in "fiu" else object)
            data[name] = (
                cells.astype(object).where(cells.notna(), None).tolist() if cells.hasnans else cells.tolist()
            )
    declaration = next(filter(None, map(_DECLARATION.match, sheet.comments.values())), None)
    nodes, tails, heads = _nodes(frame[pair], apart=bool(declaration and declaration["bip"]))
    declared = _declared(data, None if declaration is None else not any(declaration.groups()))
    in_cells = columns[used.index(pair[0])].lower() == "row"
    return Listing(
        Graph(nodes, tails, heads, False, data, matrix=in_cells, cells=in_cells), declared, both_ways=True
    )


def numbered(cells: Sequence[str], codes: Ints) -> tuple[list[Hashable], Ints]:
    """Return the nodes that distinct cells stand for, and each code as the number of its node.

    If all are whole numbers they become ints and are sorted, so that nodes 0 to n - 1 keep their numbers.
    """
    nodes = ids(cells)
    if not nodes or isinstance(nodes[0], str):
        absent = {"nan", "NaN", *("NA", "NULL", "#N/A") * (sum(not cell.isdecimal() for cell in cells) == 1)}
        if lost := absent.intersection(cells):
            raise InputError(f"An edge ends at {lost.pop()!r}, which stands for a missing value, not a node.")
        return nodes, codes
    distinct, numbers = np.unique(np.array(nodes), return_inverse=True)
    return distinct.tolist(), numbers[codes]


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


def _take_dictionaries(content: bytes) -> tuple[bytes, Columns]:
    """Return an edge list without the tables of attributes that NetworkX puts last, and those attributes."""
    first = (
        None
        if content.startswith(b"PK\x03\x04")
        else re.search(rb"^[ \t]*[^#%\s].*", content := utf8(content), re.M)
    )
    if not (first and _DICTIONARY.search(first[0])):
        return content, {}
    lines = (line for line in io.BytesIO(content) if not line.startswith((b"#", b"%")))
    records = [attribute_table(found[1].decode()) for line in lines if (found := _DICTIONARY.search(line))]
    return _DICTIONARY.sub(b"", content), columns_of(records)


def _has_header(sheet: Sheet, rows: list[list[str]], ends: Sequence[str] | None) -> bool:
    first, *rest = rows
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
    recurs = any(cell and sheet.count(cell) > rows.count(first) for cell in first[:2])
    named = bool(named_ends(first))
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


def _refuse_lookalikes(sheet: Sheet, rows: list[list[str]], *, may_be_matrix: bool) -> None:
    size = sheet.size
    if may_be_matrix and size == len(rows[0]) and all(looks_numeric(cell) for row in rows for cell in row):
        binary = all(cell.removesuffix(".0") in ("0", "1") for row in rows for cell in row)
        if size > 3 or binary or len({row[k] for k, row in enumerate(rows) if row[k:]}) == 1:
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
    if found := named_ends(columns):
        return found
    first = int(not columns[0] and len(columns) > 2)  # The index of a data frame has no name.
    if len(columns) > 2 and re.fullmatch(
        r"(edge|link|arc)?[ _]?(id|index|no|number)?", columns[first].lower()
    ):
        raise InputError(f"Say which of the columns {columns} hold the two nodes, as ends = [first, second].")
    return [first, first + 1]


def _nodes(ends: Any, *, apart: bool) -> tuple[list[Hashable], Ints, Ints]:
    """Return the nodes, tails and heads of two columns. If they are ``apart``, each has its own nodes."""
    import pandas as pd

    if (lacking := ends.isna().any(axis=1)).any():
        raise InputError(f"Line {lacking.idxmax()} lacks one of its two nodes.")
    columns = [column.array for _, column in ends.items()]
    if apart:
        columns = [column.rename_categories(side + column.categories) for side, column in zip("rc", columns)]
    both = pd.api.types.union_categoricals(columns)
    codes, cells = pd.factorize(both.codes.reshape(2, -1).ravel("F"))
    nodes, numbers = numbered(both.categories[cells].tolist(), codes)
    return nodes, numbers[::2].copy(), numbers[1::2].copy()


def _declared(data: Columns, default: bool | None) -> bool | None:
    """Return whether a column ``Type``, as Gephi writes it, says that the graph is directed."""
    for name, values in data.items():
        kinds = {str(value).lower() for value in values} if name.lower() == "type" else set()
        if kinds and kinds <= {"directed", "undirected"}:
            if len(kinds) > 1:
                raise InputError(f"The column {name!r} mixes directed and undirected edges. Use one kind.")
            return kinds == {"directed"}
    return default


def _is_labelled_matrix(rows: list[list[str]]) -> bool:
    (corner, *labels), below = rows[0], [row[0] for row in rows[1:]]
    return not corner and len(below) > 1 and labels[: len(below)] == below


def _read_matrix(sheet: Sheet) -> Listing:
    top, n_rows = sheet.rows[0], sheet.size
    sides = n_rows == len(top) > 1 and not looks_numeric(top[0]) and top[1:2] == sheet.rows[1][:1]
    header = sides or n_rows == len(top) + 1
    frame = sheet.frame(header, [0] * sides)
    nodes = ids(top[sides:]) if header else list(range(len(top)))
    if (
        len(frame) != len(set(nodes))
        or len(frame) != len(nodes)
        or (sides and ids(frame.pop(0).tolist()) != nodes)
    ):
        raise InputError("An adjacency matrix must be square, with the same nodes along both sides.")
    matrix = np.array([numeric(cells, 0.0) for _, cells in frame.items()]).T
    tails, heads = np.nonzero(matrix)
    graph = Graph(list(nodes), tails.copy(), heads.copy(), True, {"weight": matrix[tails, heads].tolist()})
    return Listing(graph, True, both_ways=True)
