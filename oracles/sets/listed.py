"""A set given as a list of its actions."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, Signs, integer, item_list
from ...core.compile.link import link_method
from ...core.errors import InputError
from ...core.jit import compiled
from ..backends.linear import LinearModel
from .base import MOST_ITEMS
from .diagrams.diagram import Diagram, DiagramKernel, DiagramSet
from .diagrams.pareto import NO_ITEM
from .operations import ARGMAX_EXAMPLE, FREE, IN, NO_ACTION, Oracle


def _chains(n_items: int, actions: list[tuple[int, ...]]) -> Diagram:
    """Return a diagram with one chain of arcs for each action, its nodes numbered by their items."""
    lengths = np.array([len(action) for action in actions])
    items = np.array([item for action in actions for item in action], np.int64)
    sink, ends = len(items) + 1, np.cumsum(lengths)
    nodes = np.full(sink, sink)
    nodes[np.argsort(items, kind="stable")] = np.arange(1, sink)
    following = nodes[1:].copy()
    following[ends[lengths > 0] - 1] = sink
    return Diagram.of(
        n_items,
        np.concatenate([np.zeros_like(lengths), nodes[:-1]]),
        np.concatenate([np.where(lengths > 0, nodes[ends - lengths], sink), following]),
        np.concatenate([np.full_like(lengths, NO_ITEM), items]),
    )


@compiled
class ActionRows(NamedTuple):
    """The linear oracle, as one pass over the list. Action k is ``items[starts[k]:starts[k + 1]]``."""

    starts: Ints
    items: Ints

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle.argmax`."""
        n_forced = n_fixed = 0
        for item in range(len(fixed)):
            n_forced += fixed[item] == IN
            n_fixed += fixed[item] != FREE
        best, most = -1, -np.inf
        for row in range(len(self.starts) - 1):
            items, value = self.items[self.starts[row] : self.starts[row + 1]], 0.0
            for position in range(len(items)):
                value += weights[np.uint64(items[position])]
            if value > most or best < 0:
                # An item that is forced in adds 1 and one forced out takes 1 away.
                balance = 0
                for position in range(len(items) if n_fixed else 0):
                    balance += fixed[items[position]]
                if balance == n_forced:
                    best, most = row, value
        if best < 0:
            return NO_ACTION
        for entry in range(self.starts[best], self.starts[best + 1]):
            out[entry - self.starts[best]] = self.items[entry]
        return int(self.starts[best + 1] - self.starts[best])


class Listed(DiagramSet):
    """The listed ``actions``, each a list of item numbers below ``d``. One listed twice counts once.

    Examples
    --------
    >>> Listed(3, [[0, 1], [2]]).argmax([1, 1, 3]).tolist()
    [2]
    """

    def __init__(self, d: int, actions: Iterable[ArrayLike]) -> None:
        self.n_items = integer(d, "d", least=1, most=MOST_ITEMS)
        if isinstance(actions, str) or not isinstance(actions, Iterable):
            raise InputError(f"Got {actions!r} as actions. Pass a list of lists of items.")
        distinct: dict[tuple[int, ...], None] = {}
        for position, action in enumerate(actions):
            items = item_list(action, f"Action {position}", self.n_items).tolist()
            if len(set(items)) < len(items):
                raise InputError(
                    f"Action {position} repeats an item: {items}. List item numbers, not a 0/1 vector."
                )
            distinct[tuple(sorted(items))] = None
        self.actions = list(distinct)
        if not any(self.actions):
            raise InputError("There is no feasible action: list at least one that holds an item.")
        self._size = max(map(len, self.actions))
        self._chains = _chains(self.n_items, self.actions)

    @property
    def size(self) -> int:
        """The largest number of items in an action."""
        return self._size

    @cached_property
    def oracle(self) -> Oracle:
        """The linear oracle. The diagram's own would jump about in memory."""
        starts = np.cumsum([0, *map(len, self.actions)])
        rows = ActionRows(starts, np.array([item for action in self.actions for item in action], np.int64))
        return Oracle(link_method(rows, "argmax", ARGMAX_EXAMPLE), self.n_items, self.size)

    def build_diagram(self) -> Diagram:
        """Return one chain of arcs for each action."""
        return self._chains

    def kernel(self) -> DiagramKernel:
        """Return the diagram's oracles."""
        return self._chains.kernel

    def model(self) -> LinearModel:
        """Return the whole flows on the diagram."""
        return self._chains.flow()

    def spec(self) -> dict[str, Any]:
        """Return the ``actions`` table of an instance file."""
        return {"kind": "listed", "d": self.n_items, "actions": [list(action) for action in self.actions]}

    def __iter__(self) -> Iterator[Ints]:
        return (np.array(action, np.int64) for action in self.actions)

    def __repr__(self) -> str:
        return f"<Listed: {len(self.actions)} actions on {self.n_items} items>"
