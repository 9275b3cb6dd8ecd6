"""Greedy ends of the graph numbers, for a graph too large to search in the time left."""

import math
from typing import Any

import numpy as np

from ...core import clock
from ..kernels.arcs import arcs_in
from .greedy import greedy_acyclic, greedy_cliques, greedy_cover, least_weight
from .search import ROUNDING, Subproblem

ALWAYS_SEARCHED = 100_000
"""With no more arms and arcs than this, a search is prepared under any time limit."""

_PREPARED_A_SECOND = 200_000
"""At this rate of arms and arcs, splitting a graph and its greedy passes take half of the time."""


def too_large_for_limit(matrix: Any) -> bool:
    """Return whether preparing the search of a sparse matrix, which ignores the clock, would outlast it."""
    return bool(matrix.shape[0] + matrix.nnz > max(ALWAYS_SEARCHED, _PREPARED_A_SECOND * clock.time_left()))


class Unsearched(Subproblem):
    """A whole graph that there is no time to search."""

    def __init__(self, witness: list[int], bound: int) -> None:
        self.size, self.witness, self.bound = 0, witness, bound

    def refine(self, solver: str) -> None:
        raise clock.TimeUp


def unsearched_packing(matrix: Any, links: Any) -> Unsearched:
    """Return an acyclic set, with the bound that it holds at most one node of each clique of ``links``."""
    successors = arcs_in(matrix)
    witness = greedy_acyclic(successors if matrix is links else arcs_in(matrix.T), successors)
    return Unsearched(witness.tolist(), int(np.count_nonzero(np.bincount(greedy_cliques(arcs_in(links))))))


def unsearched_cover(matrix: Any) -> Unsearched:
    """Return rows of a 0/1 matrix that hold all its columns."""
    sets = arcs_in(matrix)
    return Unsearched(greedy_cover(sets).tolist(), math.ceil(least_weight(sets) - ROUNDING))
