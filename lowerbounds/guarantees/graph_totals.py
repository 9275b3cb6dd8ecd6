"""Graph numbers summed over the rounds, on which both guarantees and learning rates rest."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...envs.graphs.structure import SideStructure
from ...oracles.graphs.graph import FeedbackGraph
from ...oracles.graphs.independence import acyclic_subgraph, independence
from ...oracles.graphs.search import GraphNumber

Number = Callable[..., GraphNumber]

# Pieces of these sizes take a solver about a second at worst. Any upper end keeps a guarantee valid.
_LARGEST_SEARCH, _LARGEST_ACYCLIC_SEARCH = 60, 20

_known: WeakKeyDictionary[FeedbackGraph, dict[Number, GraphNumber]] = WeakKeyDictionary()


def quick_number(graph: FeedbackGraph, number: Number) -> GraphNumber:
    """Return an interval around a number of the graph: soon, and the same on every machine."""
    number = independence if number is acyclic_subgraph and not graph.directed else number
    known = _known.setdefault(graph, {})
    if number not in known:
        size = _LARGEST_ACYCLIC_SEARCH if number is acyclic_subgraph else _LARGEST_SEARCH
        known[number] = number(graph, largest_search=size)
    return known[number]


def upper_ends(structure: SideStructure, number: Number) -> Floats:
    """Return an upper end of the number for each of the graphs that come in turn."""
    if not structure.graphs:
        raise InputError("This needs the graphs themselves, but they are random or hidden.")
    return np.array([quick_number(graph, number).upper for graph in structure.graphs], np.float64)


def over_rounds(values: Floats, horizon: float) -> float:
    """Return the sum of ``horizon`` terms of a list that is gone through again and again."""
    cycles, rest = divmod(int(horizon), len(values))
    return float(cycles * values.sum() + values[:rest].sum())
