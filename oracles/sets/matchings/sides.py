"""The two sides of a bipartite graph, from what the user gave."""

import warnings
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from ....core.arrays import Bools, Ints
from ....core.errors import InputError
from ....core.names import Labels, Names
from ..edges import Edges, is_networkx

_ADVICE = (
    "If they are (row, column) numbers, give rows and columns as well as edges. "
    "If they are the nodes of one graph, write every edge with the same side first."
)


class Grid(Labels):
    """The cells of a matrix. Rows and columns that have other names are numbered as they first appear."""

    def order(self, names: Names, what: str) -> Ints:
        if not all(isinstance(key, tuple) and len(key) == 2 for key in names.keys):
            return super().order(names, what)
        sides = []
        for side in zip(*names.keys):
            distinct = list(dict.fromkeys(side))
            numbering = Names(distinct).numbering
            sides.append(distinct if numbering is None else [distinct[k] for k in numbering])
        if (len(sides[0]) - 1, len(sides[1]) - 1) != self.schemes[0][-1]:
            raise InputError(
                f"{what} names {len(sides[0])} rows and {len(sides[1])} columns, unlike the matching."
            )
        return Labels.of(list(product(*sides))).order(names, what)


def split(graph: Any, edges: Edges) -> tuple[Bools, Bools, Bools]:
    """Return which nodes are rows, which are columns, and which edges have their column first.

    `Matchings` states the rules.
    """
    tails, heads, n = edges.tails, edges.heads, len(edges.nodes)
    is_tail, is_head = np.bincount(tails, minlength=n) > 0, np.bincount(heads, minlength=n) > 0
    shared = is_tail & is_head
    marks = edges.node_data.get("bipartite")
    if marks or is_networkx(graph):
        if marks and None not in marks:
            first = np.array([mark == marks[0] for mark in marks])
        else:
            first = is_tail if edges.directed and not shared.any() else _smaller_colour(edges)
        _require_crossing(edges, first, "")
    elif not shared.any() or edges.has_loops:
        return is_tail, is_head, np.zeros(len(edges), np.bool_)
    else:
        both = f"{edges.nodes[np.argmax(shared)]!r} is the first end of one edge and the second of another."
        first = _smaller_colour(edges)
        _require_crossing(edges, first, f" {_ADVICE.partition('. ')[0]}.")
        if all(isinstance(node, Integral) for node in edges.nodes):
            labels = np.array(edges.nodes)
            if all(
                np.ptp(labels[end]) < end.sum() and min(labels) in labels[end] for end in (is_tail, is_head)
            ):
                raise InputError(f"The edges can be read in two ways: {both} {_ADVICE}")
            warnings.warn(f"The edges were read as one graph, in which {both} {_ADVICE}", stacklevel=3)
    return first, ~first, first[heads]


def _require_crossing(edges: Edges, first: Bools, advice: str) -> None:
    within = first[edges.tails] == first[edges.heads]
    if within.any():
        pair = edges.pairs[np.argmax(within)]
        raise InputError(f"The graph is not bipartite: edge {pair!r} does not join its two sides.{advice}")


def _smaller_colour(edges: Edges) -> Bools:
    """Mark the smaller colour of each connected part, since no matching could fill any other side."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    # With two copies of each node and edges between unlike copies, each colouring of a part is a component.
    n = len(edges.nodes)
    ends = np.append(edges.tails, edges.heads), np.append(edges.heads, edges.tails) + n
    count, parts = connected_components(csr_array((np.ones(2 * len(edges)), ends), shape=(2 * n, 2 * n)))
    own, other = parts[:n], parts[n:]
    sizes = np.bincount(own, minlength=count)
    return np.asarray(np.where(sizes[own] == sizes[other], own < other, sizes[own] < sizes[other]))
