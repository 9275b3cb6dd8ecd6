"""Greedy acyclic sets, clique partitions and covers. Every search starts from them."""

import numpy as np

from ...core.arrays import Bools, Ints
from ...core.jit import jit
from ..kernels.arcs import Arcs

_NONE = -1


@jit
def _take_least(before: Arcs, after: Arcs, degrees: Ints, tops: Ints, stack: Ints, taken: Bools) -> None:
    # Each degree has a linked stack of the nodes that have had it. A node that is gone has none.
    n_entries = least = 0
    for node in range(len(degrees)):
        stack[node, 0], stack[node, 1], tops[degrees[node]] = node, tops[degrees[node]], node
        n_entries += 1
    while least < len(tops):
        if tops[least] == _NONE:
            least += 1
            continue
        node, tops[least] = stack[tops[least], 0], stack[tops[least], 1]
        if degrees[node] == _NONE:
            continue
        taken[node] = True
        for arc in range(before.starts[node], before.starts[node + 1] + 1):
            dropped = node if arc == before.starts[node + 1] else before.heads[arc]
            if degrees[dropped] == _NONE:
                continue
            degrees[dropped] = _NONE
            for other in after.row(dropped):
                if degrees[other] != _NONE:
                    degrees[other] = degree = degrees[other] - 1
                    stack[n_entries, 0], stack[n_entries, 1], tops[degree] = other, tops[degree], n_entries
                    n_entries, least = n_entries + 1, min(least, degree)


def greedy_acyclic(predecessors: Arcs, successors: Arcs) -> Ints:
    """Take a node with the fewest predecessors, drop those, and repeat. No arc then points backwards.

    On an undirected graph the result is an independent set.
    """
    degrees = np.diff(predecessors.starts)
    stack, taken = (
        np.empty((len(degrees) + len(successors.heads), 2), np.int64),
        np.zeros(len(degrees), np.bool_),
    )
    _take_least(predecessors, successors, degrees, np.full(degrees.max() + 1, _NONE), stack, taken)
    return np.flatnonzero(taken)


@jit
def _grow_cliques(links: Arcs, degrees: Ints, order: Ints, groups: Ints, marks: Ints) -> None:
    # A node's mark is the clique's newest member for as long as it is a neighbour of all the members.
    for node in order:
        member = newest = node if groups[node] == _NONE else _NONE
        while member != _NONE:
            groups[member], following = node, _NONE
            for other in links.row(member):
                if groups[other] == _NONE and (member == node or marks[other] == newest):
                    marks[other] = member
                    following = (
                        other if following == _NONE or degrees[other] < degrees[following] else following
                    )
            newest, member = member, following


def greedy_cliques(links: Arcs) -> Ints:
    """Grow cliques from nodes with few neighbours, and return the first member of each node's clique."""
    degrees = np.diff(links.starts)
    groups, marks = np.full(len(degrees), _NONE), np.full(len(degrees), _NONE)
    _grow_cliques(links, degrees, np.argsort(degrees, kind="stable"), groups, marks)
    return groups


@jit
def _cover(sets: Arcs, tops: Ints, nexts: Ints, taken: Bools, covered: Bools) -> None:
    # Each set waits in a linked stack under the gain that it last had, and gains only fall.
    for name in range(len(nexts) - 1, -1, -1):
        gain = len(sets.row(name))
        nexts[name], tops[gain] = tops[gain], name
    for old_gain in range(len(tops) - 1, 0, -1):
        while tops[old_gain] != _NONE:
            name, gain = tops[old_gain], 0
            tops[old_gain] = nexts[name]
            for member in sets.row(name):
                gain += not covered[member]
            if gain < old_gain:
                nexts[name], tops[gain] = tops[gain], name
                continue
            taken[name] = True
            for member in sets.row(name):
                covered[member] = True


def greedy_cover(sets: Arcs) -> Ints:
    """Return rows that hold all members, each of which added the most in its turn."""
    sizes = np.diff(sets.starts)
    taken, covered = np.zeros(len(sizes), np.bool_), np.zeros(sets.heads.max() + 1, np.bool_)
    _cover(sets, np.full(sizes.max() + 1, _NONE), np.empty_like(sizes), taken, covered)
    return np.flatnonzero(taken)


def least_weight(sets: Arcs) -> float:
    """Return a weight that every fractional cover has: each member is worth 1 / (its largest row's size)."""
    sizes, largest = np.diff(sets.starts), np.zeros(sets.heads.max() + 1, np.int64)
    np.maximum.at(largest, sets.heads, sizes.repeat(sizes))
    return float((1 / largest).sum())
