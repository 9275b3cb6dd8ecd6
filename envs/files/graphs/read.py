"""One entry for graph files of every format, and the conventions for direction."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Ints, flag
from ....core.errors import InputError, unknown
from ....core.progress import busy
from ..text import about, as_path, decode, extension, read_bytes
from . import documents, edgelist, markup, numbered
from .graph import Graph, Listing

_TEXT_READERS: dict[str, Callable[[str], Listing]] = {
    "gml": documents.read_gml,
    "json": documents.read_json,
    "graph6": documents.read_graph6,
    "adjacency-list": documents.read_adjacency_list,
    "dimacs": numbered.read_dimacs,
    "matrix-market": numbered.read_matrix_market,
    "tntp": numbered.read_tntp,
    "pajek": numbered.read_pajek,
    "leda": numbered.read_leda,
}
_XML_READERS = {"graphml": markup.read_graphml, "gexf": markup.read_gexf}
_SHEETS = ("edge-list", "matrix")
_EXTENSIONS = {
    "gml": "gml",
    "json": "json",
    "cyjs": "json",
    "g6": "graph6",
    "s6": "graph6",
    "adjlist": "adjacency-list",
    "multiline_adjlist": "adjacency-list",
    "mtx": "matrix-market",
    "graphml": "graphml",
    "gexf": "gexf",
    "paj": "pajek",
    "tntp": "tntp",
    "clq": "dimacs",
    "col": "dimacs",
}
# What a file of each format holds near its start, for names that tell nothing.
_SIGNATURES = {
    "graphml": rb"<graphml\b",
    "gexf": rb"<gexf\b",
    "matrix-market": rb"\A%%matrixmarket",
    "json": rb'\A\s*\{\s*"',
    "tntp": rb"^<END OF METADATA>",
    "leda": rb"^LEDA\.GRAPH",
    "pajek": rb"^[ \t]*\*vertices\b",
    "dimacs": rb"^p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+\s*$",
    "gml": rb"^[ \t]*graph\s*\[",
    "graph6": rb"\A>>(?:graph|sparse)6<<",
}
_DOT = re.compile(rb"^(?:strict )?(?:di)?graph\b[^\n{,]{0,200}\{", re.M)
_START = 2**16
_LOG_COLUMNS = re.compile(r"time[ _]?stamp|date(?:[ _]?time)?|round", re.I)
_FEW_REPEATS = 10


@busy("loading")
def read_graph(
    path: str | os.PathLike[str],
    *,
    directed: bool | None = None,
    format: str | None = None,
    reciprocal: str | None = None,
    ends: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int = 0,
    comments: bool | None = None,
    sheet: str | int | None = None,
    parallel: bool = False,
    locate: bool = False,
) -> Graph:
    """Return the graph in a file, with its edges in the file's order and parallel edges apart.

    Parameters
    ----------
    path : path
        The file, which may be compressed as ``.gz``, ``.bz2`` or ``.xz``.
    directed : bool, optional
        The default is what the file declares. An edge list that has every link both ways is undirected,
        and so is one that declares nothing and has no link both ways.
    format : str, optional
        "edge-list", "matrix", "gml", "graphml", "gexf", "json", "dimacs", "matrix-market", "pajek", "leda",
        "tntp", "adjacency-list" or "graph6". The default follows the extension, or else the content.
    reciprocal : {"merge", "keep"}, optional
        Whether u v and v u, with equal attributes, are one undirected edge or two. By default they are
        merged if every link of an edge list, or of a directed file read as undirected, is given both ways.
    ends : (str, str), optional
        The columns of an edge list that hold the two nodes.
    names : list of str, optional
        A name for every column of an edge list. Without a header, the third of three is ``weight``.
    header, delimiter, decimal, skip, comments, sheet
        As in `read_table`, for edge lists and matrices.
    parallel : bool, default False
        Whether to read an edge list that looks like a log of observations, with each line an edge of its own.
    locate : bool, default False
        Whether to place each node that has no coordinates at the mean of its neighbours.

    Returns
    -------
    Graph
        It goes wherever a graph does. ``attribute(name)`` gives one number an edge, and ``networkx()``
        a NetworkX graph.
    """
    path = as_path(path)
    with about(path):
        if reciprocal not in (None, "merge", "keep"):
            raise unknown("reciprocal", reciprocal, ("merge", "keep"))
        directed = None if directed is None else flag(directed, "directed")
        content = read_bytes(path)
        kind = format or _format_of(path, content)
        options: dict[str, Any] = {"ends": ends, "names": names, "header": header, "sheet": sheet}
        options |= {"delimiter": delimiter, "decimal": decimal, "comments": comments}
        if kind is None or kind in _SHEETS:
            listing = edgelist.read_cells(content, kind, skip=skip, **options)
            if not flag(parallel, "parallel"):
                _refuse_log(listing.graph)
        elif kind not in _TEXT_READERS and kind not in _XML_READERS:
            raise unknown("format", kind, [*_SHEETS, *_TEXT_READERS, *_XML_READERS])
        elif skip or any(option is not None for option in options.values()):
            raise InputError(f"{', '.join(options)} and skip do not go with {kind} files.")
        else:
            listing = _parse(kind, content)
        if not listing.graph.nodes:
            raise InputError("The graph has no nodes.")
        graph = _orient(listing, directed, reciprocal)
        return graph.located() if flag(locate, "locate") else graph


def _format_of(path: Path, content: bytes) -> str | None:
    if content.startswith(b"PK\x03\x04"):
        return None
    if extension(path) in _EXTENSIONS:
        return _EXTENSIONS[extension(path)]
    start = content[:_START].removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    if extension(path) in ("dot", "gv") or _DOT.search(start):
        raise InputError("Graphviz files are not read. Convert this one to GML with gv2gml.")
    return next((kind for kind, mark in _SIGNATURES.items() if re.search(mark, start, re.M | re.I)), None)


def _parse(kind: str, content: bytes) -> Listing:
    try:
        return _XML_READERS[kind](content) if kind in _XML_READERS else _TEXT_READERS[kind](decode(content))
    except (InputError, UnicodeDecodeError, RecursionError):
        raise
    except Exception as error:  # The libraries' parsers report a damaged file with errors of many types.
        reason = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(
            f"This is not a valid {kind} file: {reason.rstrip('.') or 'it ends early'}."
        ) from None


def _refuse_log(graph: Graph) -> None:
    """Refuse an edge list whose links recur as in a log: in half of its lines, or beside a timestamp."""
    codes = np.sort(graph.tails * len(graph.nodes) + graph.heads)
    repeats = np.count_nonzero(codes[1:] == codes[:-1])
    dated = any(map(_LOG_COLUMNS.fullmatch, graph.edge_data))
    if (repeats and dated) or repeats >= max(len(graph) / 2, _FEW_REPEATS):
        raise InputError(
            f"{repeats:,} of its {len(graph):,} lines repeat a link, so it looks like a log of observations. "
            "Read a log with read_log, and join it to a graph with fit. If each line is an edge of its own, "
            "set parallel to true."
        )


def _orient(listing: Listing, directed: bool | None, reciprocal: str | None) -> Graph:
    graph, declared = listing.graph, listing.declared
    if directed or (directed is None and declared and not listing.both_ways):
        if reciprocal == "merge":
            raise InputError('reciprocal = "merge" needs directed = false.')
        return (
            graph.with_reverse_arcs(np.arange(len(graph)))
            if graph.mirrored
            else replace(graph, directed=True)
        )
    graph = replace(graph, directed=False)
    if reciprocal is None and not (declared or listing.both_ways):
        return graph
    opposed = _opposed(graph)
    returns = _returns(graph) if len(opposed) and reciprocal != "keep" else opposed[:0]
    complete = 0 < 2 * len(returns) == np.count_nonzero(graph.tails != graph.heads)
    if complete or reciprocal == "merge":
        return replace(graph.take(np.delete(np.arange(len(graph)), returns)), mirrored=len(returns) > 0)
    if directed is None and declared:
        return replace(graph, directed=True)
    if directed is None and declared is None and reciprocal is None and len(opposed):
        raise InputError(
            f"The link {graph.pairs[opposed[0]]} is listed both ways, but not every link is, "
            "with equal values. Set directed to true, or to false for parallel edges."
        )
    return graph


def _opposed(graph: Graph) -> Ints:
    """Return the edges u v for which v u is listed too."""
    size = len(graph.nodes)
    listed = np.isin(graph.heads * size + graph.tails, graph.tails * size + graph.heads)
    return np.flatnonzero(listed & (graph.tails != graph.heads))


def _returns(graph: Graph) -> Ints:
    """Return the edges that repeat an earlier one backwards, pairing each edge at most once."""
    import pandas as pd

    links = pd.DataFrame({"ends": graph.pair_codes()})
    for k, (name, values) in enumerate(graph.edge_data.items()):
        if name.lower() != "id":
            links[k] = values if set(map(type, values)) <= {float} else list(map(repr, values))
    # The k-th edge that goes one way is paired with the k-th that goes the other.
    ways = links.assign(way=graph.tails < graph.heads)
    links["rank"] = ways.groupby(list(ways), sort=False, dropna=False).cumcount()
    return np.flatnonzero(links.duplicated())
