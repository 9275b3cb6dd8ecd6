"""Formats that number their nodes from 1: DIMACS, Matrix Market, TNTP, Pajek and LEDA.

NetworkX's readers of the last two lose the order of the edges and merge nodes that share a label.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....core.arrays import UNLIMITED, Ints
from ....core.errors import InputError
from ....oracles.sets.edges import Columns
from ..decimals import is_plain, numeric
from ..sheets import Sheet
from .graph import Graph, Listing, checked_size, columns_of

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_TNTP_COLUMNS = (
    *("init_node", "term_node", "capacity", "length", "free_flow_time"),
    *("b", "power", "speed", "toll", "link_type"),
)


def read_dimacs(text: str) -> Listing:
    """Read DIMACS: ``e`` lines are edges, each kept once however often listed, and ``a`` lines arcs."""
    # The other lines of the format are comments, or describe nodes, parameters or a known solution.
    text = re.sub(r"(?m)^[ \t]*(?:[c#%]|[ndvxslb][ \t]).*", "", text)
    if not (top := re.match(r"\s*p[ \t]+(\S+)[ \t]+(\d+)[ \t]+(\d+)[ \t]*$", text, re.M)):
        raise InputError("A DIMACS file starts with a line such as 'p edge 25 160', after any comments.")
    (problem, size, count), table = top.groups(), _rows(text, top.end(), words=1)
    tags = set(table.pop(0)) if len(table) else {"e"}
    names = {2: [], 3: ["capacity" if problem == "max" else "weight"], 5: ["low", "capacity", "cost"]}
    if tags not in ({"a"}, {"e"}) or table.shape[1] not in names:
        raise InputError("After the 'p' line, edges must be all like 'e 1 2', or all like 'a 1 2 5'.")
    directed = tags == {"a"}
    graph = _numbered(int(size), table.iloc[:, :2], directed, _data(table, names[table.shape[1]]))
    if not directed:
        graph = graph.take(np.flatnonzero(~table.iloc[:, 2:].assign(ends=graph.pair_codes()).duplicated()))
    # Some files count each edge in both directions, and list it once.
    if int(count) not in (len(table), len(graph), -1 if directed else 2 * len(table)):
        raise InputError(f"The 'p' line promises {count} edges, but {len(table)} follow.")
    return Listing(graph, directed)


def read_matrix_market(text: str) -> Listing:
    """Read a Matrix Market file. A rectangular matrix is a bipartite graph on r1, r2, ... and c1, c2, ...

    SciPy's reader would take 0,5 for 0, pass over extra words, and lose the order of a symmetric matrix.
    """
    banner = re.match(
        r"\s*%*matrixmarket[ \t]+\S+[ \t]+(coordinate|array)[ \t]+(\S+)[ \t]+(\S+)[ \t]*$", text, re.I | re.M
    )
    if not banner:
        raise InputError("The first line must be like '%%MatrixMarket matrix coordinate real general'.")
    layout, field, symmetry = map(str.lower, banner.groups())
    if field == "complex" or symmetry not in ("general", "symmetric"):
        raise InputError(f"A {field} {symmetry} matrix is not a graph.")
    if not (top := re.compile(r"^[ \t]*[0-9].*", re.M).search(text, banner.end())):
        raise InputError("It lacks the size line, such as '39 39 170'.")
    sizes, table = top[0].split(), _rows(text, top.end())
    rows, columns = checked_size(int(sizes[0])), checked_size(int(sizes[1]))
    symmetric, sparse, valued = symmetry == "symmetric", layout == "coordinate", field != "pattern"
    count = int(sizes[2]) if sparse else rows * (rows + 1) // 2 if symmetric else rows * columns
    if count != len(table) or not rows * columns or (symmetric and rows != columns):
        raise InputError(
            f"The size line, {' '.join(sizes)}, does not fit the {len(table)} entries that follow."
        )
    if count and table.shape[1] != 2 * sparse + valued:
        raise InputError(f"Line {table.index[0]} is not an entry of a {layout} {field} matrix.")
    data = {"weight": table.iloc[:, -1].astype(np.float64).tolist()} if valued else {}
    if sparse:
        tails, heads = _ends(table.iloc[:, :2], rows, columns)
    else:
        heads, tails = np.triu_indices(rows) if symmetric else np.divmod(np.arange(count), rows)
    nodes: list[Any] = list(range(1, rows + 1))
    if rows != columns:
        nodes, heads = [f"r{k}" for k in nodes] + [f"c{k + 1}" for k in range(columns)], heads + rows
    directed = rows == columns and not symmetric
    graph = Graph(nodes, tails, heads, directed, data, mirrored=symmetric, matrix=True)
    return Listing(graph if sparse else graph.links(), directed)


def read_tntp(text: str) -> Listing:
    """Read a road network in TNTP. The nodes numbered below ``<FIRST THRU NODE>`` are its zones."""
    top, end, _ = text.partition("<END OF METADATA>")
    declared = {key: int(count) for key, count in re.findall(r"<([A-Z ]+)>[ \t]*([0-9]+)", top)}
    if not end or "NUMBER OF LINKS" not in declared:
        raise InputError("A TNTP network starts with <NUMBER OF LINKS> and <END OF METADATA>.")
    remarks = re.compile(r"^[ \t]*~(.*)", re.M)
    body = text[len(top + end) :].replace(";", " ")
    table = _rows(top + remarks.sub("", body), len(top))
    if len(table) != declared["NUMBER OF LINKS"]:
        raise InputError(f"It promises {declared['NUMBER OF LINKS']} links, but {len(table)} follow.")
    # Older files have headings of several words, such as "Free Flow Time (min)", in the standard order.
    heading = first[1].lower().split() if (first := remarks.search(body)) else []
    names = heading if len(heading) == table.shape[1] else _TNTP_COLUMNS
    nodes, ends = np.unique(_ends(table.iloc[:, :2], UNLIMITED, UNLIMITED) + 1, return_inverse=True)
    tails, heads = ends.reshape(2, -1)
    zones = tuple(nodes[nodes < declared.get("FIRST THRU NODE", 0)].tolist())
    return Listing(Graph(nodes.tolist(), tails, heads, True, _data(table, names[2:]), zones=zones), True)


def read_pajek(text: str) -> Listing:
    """Read a Pajek network. Beside arcs, an edge is two arcs. Two modes become the marks ``bipartite``."""
    section, size, row, first_mode = "", -1, 0, 0
    labels: dict[int, str] = {}
    links: list[tuple[bool, str, str, dict[str, Any]]] = []
    for number, plain in _lines(text, "%#"):
        words = [quoted or bare for quoted, bare in _WORD.findall(" ".join(plain))]
        arc = not section.startswith("*edges")
        if plain[0].startswith("*"):
            section, row = plain[0].lower(), 0
            if section in ("*partition", "*vector") or (section == "*vertices" and size >= 0):
                raise InputError(f"Line {number} starts a second part. Save the network alone.")
            if section == "*vertices":
                size, first_mode = int(words[1]), int(words[2]) if words[2:] else 0
        elif section == "*vertices":
            labels[int(words[0])] = words[len(words) > 1]
        elif section in ("*arcs", "*edges") and len(words) > 1:
            record = {key: _value(value) for key, value in zip(words[3::2], words[4::2])}
            links.append(
                (arc, words[0], words[1], record | {"weight": _value(words[2]) if words[2:] else 1.0})
            )
        elif section in ("*arcslist", "*edgeslist"):
            links += ((arc, words[0], head, {"weight": 1.0}) for head in words[1:])
        elif section == "*matrix" and len(words) == size - first_mode:
            row += 1
            if not all(map(is_plain, words)):
                raise InputError(f"Line {number} holds something else than numbers.")
            entries = enumerate(map(float, words), first_mode + 1)
            links += ((not first_mode, str(row), str(k), {"weight": value}) for k, value in entries if value)
        else:
            raise InputError(f"Line {number} does not fit the section {section!r} of a Pajek network.")
    if size < 0:
        raise InputError("A Pajek network needs a line such as '*Vertices 9'.")
    directed = any(arc for arc, *_ in links)
    graph = _numbered(size, [link[1:3] for link in links], directed, columns_of([link[3] for link in links]))
    if directed:
        graph = graph.with_reverse_arcs(np.flatnonzero([not arc for arc, *_ in links]))
    marks: Columns = {"bipartite": [int(k >= first_mode) for k in range(size)]} if first_mode else {}
    return Listing(
        replace(graph, node_data={"label": [labels.get(k + 1) for k in range(size)]} | marks), directed
    )


def read_leda(text: str) -> Listing:
    """Read LEDA's native format. What a node or an edge holds becomes its ``label``."""
    lines = [" ".join(words) for _, words in _lines(text, "#")][3:]
    directed = lines.pop(0) == "-1" if lines[0].startswith("-") else True
    size = int(lines[0])
    edges = [line.split(None, 3) for line in lines[size + 2 :]]
    if int(lines[size + 1]) != len(edges):
        raise InputError(f"It promises {lines[size + 1]} edges, but {len(edges)} follow.")
    graph = _numbered(
        size, [edge[:2] for edge in edges], directed, {"label": [_value(e[3][2:-2]) for e in edges]}
    )
    return Listing(
        replace(graph, node_data={"label": [line[2:-2] for line in lines[1 : size + 1]]}), directed
    )


def _lines(text: str, comment_marks: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if (words := line.split()) and words[0][0] not in comment_marks:
            yield number, words


def _value(word: str) -> float | str:
    return float(word) if is_plain(word) else word


def _rows(text: str, start: int, words: int = 0) -> Any:
    """Return the lines from position ``start`` on, as a DataFrame of numbers after some columns of words."""
    import pandas as pd

    if not re.compile(r"^[ \t]*[^\s#%]", re.M).search(text, start + 1):
        return pd.DataFrame(np.empty((0, 2)))
    skip = text.count("\n", 0, start) + 1
    sheet = Sheet(text.encode(), delimiter=" ", decimal=".", skip=skip, comments=True)
    table = sheet.frame(False, range(words))
    for k in table.columns[words:]:
        numeric(table[k], None)
    return table


def _data(table: Any, names: Sequence[str]) -> Columns:
    return {name: table[k].astype(np.float64).tolist() for k, name in zip(table.columns[2:], names)}


def _ends(pairs: Any, *sizes: int) -> Ints:
    """Return the tails and the heads, counted from 0, of pairs that count from 1."""
    ends = np.array(pairs, np.float64).reshape(len(pairs), 2).T
    if len(wrong := np.argwhere((ends < 1) | (ends > np.reshape(sizes, (2, 1))) | (ends != np.floor(ends)))):
        end, edge = wrong[0]
        raise InputError(f"Edge {edge} ends at {ends[end, edge]:g}, which is not a listed node.")
    return ends.astype(np.int64, order="C") - 1


def _numbered(size: int, pairs: Any, directed: bool, data: Columns) -> Graph:
    tails, heads = _ends(pairs, checked_size(size), size)
    return Graph(list(range(1, size + 1)), tails, heads, directed, data, ordered=directed)
