"""Formats that number their nodes from 1: DIMACS, Matrix Market, TNTP, Pajek and LEDA.

NetworkX's readers of the last two lose the order of the edges and merge nodes that share a label.
"""

import io
import re
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....core.errors import InputError
from ....oracles.sets.edges import Columns
from ..cells import looks_numeric
from .graph import Graph, Listing, assemble, checked_size, columns_of

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_TNTP_COLUMNS = (
    *("init_node", "term_node", "capacity", "length", "free_flow_time"),
    *("b", "power", "speed", "toll", "link_type"),
)


def read_dimacs(text: str) -> Listing:
    """Read DIMACS: ``e`` lines are edges, each kept once however often listed, and ``a`` lines arcs."""
    lines = [(number, words) for number, words in _lines(text, "#%") if words[0][0] != "c"]
    if not lines or lines[0][1][0] != "p" or len(lines[0][1]) != 4:
        raise InputError("A DIMACS file starts with a line such as 'p edge 25 160', after any comments.")
    _, problem, size, count = lines[0][1]
    # The other lines of the format describe nodes, parameters or a known solution.
    links = [
        (number, words) for number, words in lines[1:] if words[0] not in ("n", "d", "v", "x", "s", "l", "b")
    ]
    tag = "a" if links and links[0][1][0] == "a" else "e"
    width = len(links[0][1]) if links else 3
    names = {3: [], 4: ["capacity" if problem == "max" else "weight"], 6: ["low", "capacity", "cost"]}
    for number, words in links:
        if words[0] != tag or len(words) != width or width not in names:
            raise InputError(
                f"Line {number}, {reprlib.repr(' '.join(words))}, is not an edge like the others."
            )
    data: Columns = {name: [float(words[3 + k]) for _, words in links] for k, name in enumerate(names[width])}
    graph = _numbered(int(size), [words[1:3] for _, words in links], tag == "a", data)
    if tag == "e":
        firsts: dict[Any, int] = {}
        for edge, key in enumerate(zip(graph.pair_codes().tolist(), *data.values())):
            firsts.setdefault(key, edge)
        graph = graph.take(np.array(list(firsts.values()), np.int64))
    # Some files count each edge in both directions, and list it once.
    if int(count) not in (len(links), len(graph), 2 * len(links) if tag == "e" else -1):
        raise InputError(f"The 'p' line promises {count} edges, but {len(links)} follow.")
    return Listing(graph, tag == "a")


def read_matrix_market(text: str) -> Listing:
    """Read a Matrix Market file. A rectangular matrix is a bipartite graph on r1, r2, ... and c1, c2, ..."""
    from scipy.io import mmread

    banner = text.lstrip().partition("\n")[0].lower().split()
    if len(banner) != 5 or banner[0].lstrip("%") != "matrixmarket":
        raise InputError("The first line must be like '%%MatrixMarket matrix coordinate real general'.")
    layout, field, symmetry = banner[2:]
    if field == "complex" or symmetry not in ("general", "symmetric"):
        raise InputError(f"A {field} {symmetry} matrix is not a graph.")
    (_, sizes), *entries = _lines(text, "%")
    rows, columns = checked_size(int(sizes[0])), checked_size(int(sizes[1]))
    symmetric, sparse = symmetry == "symmetric", layout == "coordinate"
    count = int(sizes[2]) if sparse else rows * (rows + 1) // 2 if symmetric else rows * columns
    if count != len(entries) or not rows * columns or (symmetric and rows != columns):
        raise InputError(
            f"The size line, {' '.join(sizes)}, does not fit the {len(entries)} entries that follow."
        )
    # SciPy would read 0,5 as 0, and pass over extra words.
    value = "" if field == "pattern" else r" ?[-+]?[0-9]*\.?[0-9]*(?:[eE][-+]?[0-9]+)?"
    entry = re.compile(r"[0-9]+ [0-9]+(?![^ ])" * sparse + value)
    body = [" ".join(words) for _, words in entries]
    for (number, _), line in zip(entries, body):
        if not entry.fullmatch(line):
            raise InputError(f"Line {number}, {reprlib.repr(line)}, is not an entry of a {field} matrix.")
    # Read as general, a sparse matrix keeps its entries in order and gains no mirror images.
    kind = f"{layout} {'real' if value else field} {'general' if sparse else symmetry}"
    matrix = mmread(
        io.StringIO("\n".join([f"%%MatrixMarket matrix {kind}", " ".join(sizes), *body, ""])), spmatrix=False
    )
    if sparse:
        tails, heads, weights = matrix.row, matrix.col, matrix.data
    else:
        heads, tails = np.nonzero((np.tril(matrix) if symmetric else matrix).T)
        weights = matrix[tails, heads]
    nodes: list[Any] = list(range(1, rows + 1))
    if rows != columns:
        nodes, heads = [f"r{k}" for k in nodes] + [f"c{k + 1}" for k in range(columns)], heads + rows
    directed = rows == columns and not symmetric
    data = {"weight": weights.tolist()} if value else {}
    graph = Graph(nodes, tails.astype(np.int64), heads.astype(np.int64), directed, data)
    return Listing(graph, directed, symmetric=symmetric)


def read_tntp(text: str) -> Listing:
    """Read a road network in TNTP. The nodes numbered below ``<FIRST THRU NODE>`` are its zones."""
    import pandas as pd

    top, end, body = text.partition("<END OF METADATA>")
    declared = {key: int(count) for key, count in re.findall(r"<([A-Z ]+)>[ \t]*([0-9]+)", top)}
    if not end or "NUMBER OF LINKS" not in declared:
        raise InputError("A TNTP network starts with <NUMBER OF LINKS> and <END OF METADATA>.")
    lines = [line for line in body.replace(";", " ").split("\n") if line.strip()]
    arcs = [line for line in lines if not line.lstrip().startswith("~")]
    table = pd.read_csv(io.StringIO("\n".join(arcs)), sep=r"\s+", header=None)
    if len(table) != declared["NUMBER OF LINKS"]:
        raise InputError(f"It promises {declared['NUMBER OF LINKS']} links, but {len(table)} follow.")
    if table.isna().any(axis=None):
        raise InputError(
            f"The link {' '.join(arcs[table.isna().any(axis=1).argmax()].split())!r} lacks a value."
        )
    # Older files have headings of several words, such as "Free Flow Time (min)", in the standard order.
    headings = (line.replace("~", " ").lower().split() for line in lines[: lines.index(arcs[0])])
    names = next((words for words in headings if len(words) == table.shape[1]), _TNTP_COLUMNS)
    pairs = table[[0, 1]].to_numpy()
    if pairs.dtype.kind != "i":
        raise InputError("Each link must start with the numbers of its two nodes.")
    nodes, ends = np.unique(pairs.T, return_inverse=True)
    tails, heads = ends.reshape(2, -1).astype(np.int64)
    data = {name: table[k].tolist() for k, name in zip(table, names) if k > 1}
    zones = tuple(nodes[nodes < declared.get("FIRST THRU NODE", 0)].tolist())
    return Listing(Graph(nodes.tolist(), tails, heads, True, data, zones=zones), True)


def read_pajek(text: str) -> Listing:
    """Read a Pajek network. Where it has arcs, each of its edges becomes two arcs."""
    section, size, row = "", -1, 0
    labels: dict[int, str] = {}
    links: list[tuple[bool, str, str, dict[str, Any]]] = []
    for number, plain in _lines(text, "%#"):
        words = [quoted or bare for quoted, bare in _WORD.findall(" ".join(plain))]
        arc = not section.startswith("*edges")
        if plain[0].startswith("*"):
            section, row = plain[0].lower(), 0
            if section in ("*partition", "*vector") or (section == "*vertices" and size >= 0):
                raise InputError(f"Line {number} starts a second part. Save the network alone.")
            size = int(words[1]) if section == "*vertices" else size
        elif section == "*vertices":
            labels[int(words[0])] = words[len(words) > 1]
        elif section in ("*arcs", "*edges") and len(words) > 1:
            record = {key: _value(value) for key, value in zip(words[3::2], words[4::2])}
            links.append(
                (arc, words[0], words[1], record | {"weight": _value(words[2]) if words[2:] else 1.0})
            )
        elif section in ("*arcslist", "*edgeslist"):
            links += ((arc, words[0], head, {"weight": 1.0}) for head in words[1:])
        elif section == "*matrix" and len(words) == size:
            row += 1
            links += (
                (True, str(row), str(k), {"weight": float(w)}) for k, w in enumerate(words, 1) if float(w)
            )
        else:
            raise InputError(f"Line {number} does not fit the section {section!r} of a Pajek network.")
    if size < 0:
        raise InputError("A Pajek network needs a line such as '*Vertices 9'.")
    directed = any(arc for arc, *_ in links)
    if directed:
        links += [(True, head, tail, record) for arc, tail, head, record in links if not arc and tail != head]
    graph = _numbered(size, [link[1:3] for link in links], directed, columns_of([link[3] for link in links]))
    return Listing(replace(graph, node_data={"label": [labels.get(k + 1) for k in range(size)]}), directed)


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
    return float(word) if looks_numeric(word) and word.isascii() and "," not in word else word


def _numbered(size: int, pairs: Sequence[Sequence[str]], directed: bool, data: Columns) -> Graph:
    nodes = range(1, checked_size(size) + 1)
    return assemble(([int(tail), int(head)] for tail, head in pairs), directed, nodes=nodes, edge_data=data)
