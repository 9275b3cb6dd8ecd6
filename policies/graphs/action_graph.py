"""The bipartite graph from the actions of a problem, as a list, to the items that they show."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...core.arrays import Bools, Ints
from ...envs.graphs.bipartite import BipartiteStructure
from ...envs.problem import Structure
from ...envs.semibandit import SemiBanditStructure
from ...oracles.graphs.domination import fractional_cover
from ...oracles.graphs.search import GraphNumber
from ...oracles.kernels.arcs import Arcs, matrix_of, tails_of
from ...oracles.sets.listing import listed_if_few

MOST_ACTIONS = 5_000
"""Actions of a semi-bandit are listed, and a round takes time in proportion to their number."""


@dataclass(frozen=True, eq=False)
class ActionGraph:
    """The actions, each as the items that it earns, with the graph of what each one shows."""

    members: Arcs
    shows: Arcs
    n_items: int
    entries: Arcs
    """Each action as a policy plays it: its items, or its number."""
    covers: dict[str, GraphNumber] = field(default_factory=dict)

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return len(self.members.starts) - 1

    def matrix(self, arcs: Arcs) -> Any:
        """Return ``members`` or ``shows`` as a sparse matrix."""
        return matrix_of(arcs, self.n_items)

    @cached_property
    def _tails(self) -> tuple[Ints, Ints]:
        return tails_of(self.members), tails_of(self.shows)

    def showing(self, wanted: Bools) -> Bools:
        """Return which actions show an item that a wanted action earns."""
        items, result = np.zeros(self.n_items, np.bool_), np.zeros(self.n_actions, np.bool_)
        items[self.members.heads[wanted[self._tails[0]]]] = True
        result[self._tails[1][items[self.shows.heads]]] = True
        return result

    def cover(self, solver: str) -> GraphNumber:
        """Return the fractional domination, by the actions, of the items that some action earns."""
        if solver not in self.covers:
            entries, starts = self.members.heads.tolist(), self.members.starts.tolist()
            names = [tuple(entries[start:end]) for start, end in pairwise(starts)]
            matrix = self.matrix(self.shows)[:, np.unique(self.members.heads)]
            self.covers[solver] = fractional_cover(matrix, names, solver)
        return self.covers[solver]


_graphs: WeakKeyDictionary[Structure, ActionGraph | None] = WeakKeyDictionary()


def _action_graph(structure: Structure) -> ActionGraph | None:
    if structure not in _graphs:
        n, each = structure.n_items, Arcs(np.arange(structure.n_choices + 1), np.arange(structure.n_choices))
        if isinstance(structure, SemiBanditStructure) and not structure.arms:
            _graphs[structure] = _listed(structure)
        elif isinstance(structure, BipartiteStructure):
            _graphs[structure] = ActionGraph(structure.earns, structure.shows, n, each)
        else:
            _graphs[structure] = ActionGraph(
                each, structure.reach if len(structure.reach.starts) else each, n, each
            )
    return _graphs[structure]


def action_graph(structure: Structure) -> ActionGraph:
    """Return the actions of a structure that `unless_listed` accepts."""
    graph = _action_graph(structure)
    assert graph is not None
    return graph


def _listed(structure: SemiBanditStructure) -> ActionGraph | None:
    if (listed := listed_if_few(actions := structure.actions, MOST_ACTIONS)) is None:
        return None
    members = Arcs(np.cumsum([0, *map(len, listed)]), np.concatenate(listed))
    return ActionGraph(members, members, actions.n_items, members)


def earns_sums(structure: Structure) -> bool:
    """Return whether an action earns the sum of its items, and shows each of them."""
    return type(structure) in (SemiBanditStructure, BipartiteStructure)


def unless_listed(structure: Structure) -> str | None:
    """Refuse a semi-bandit whose actions cannot be listed."""
    return None if _action_graph(structure) else f"lists all actions, and takes at most {MOST_ACTIONS:,}"
