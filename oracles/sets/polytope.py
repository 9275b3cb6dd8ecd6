"""The 0/1 points of a polytope."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import LARGEST, TIE, Floats, Ints, Signs, floats, item_list, unmasked
from ...core.compile.link import link_function
from ...core.errors import InputError
from ...core.jit import jit
from ...core.names import Labels, labels_of, names_of
from ..backends import LinearModel, ModelBuilder, open_model
from ..backends.checks import TOLERANCE
from ..backends.linear import sparse_rows
from ..kernels.arcs import arcs_in
from .diagrams.diagram import Diagram, DiagramSet
from .listed import Listed
from .modelled import ModelOracle
from .operations import ARGMAX_EXAMPLE, Oracle
from .relaxation import Relaxation, relaxation
from .threshold import ThresholdOracle, linked_threshold_oracle

MOST_LISTED = 50_000
"""Up to this many actions, a pass over the list is quicker than a solver."""

_MOST_ENTRIES = 1_000_000
_ALWAYS_DENSE = 10_000  # A file lists a matrix with no more cells in full.
_MOST_WORK = 30_000_000
_FEW_ROWS, _MOST_SEARCHED = 10, 2000  # Beyond these, a solver's cuts and sparse algebra win.
_TOO_MANY = -1


@jit
def _search(starts: Ints, rows: Ints, values: Floats, sides: Floats, items: Ints, ends: Ints) -> int:
    """List the 0/1 points depth first, from the matrix's columns. Return their number, or `_TOO_MANY`."""
    n_items = len(starts) - 1
    # An entry's room is the most that its row may hold so far, if all later columns help.
    rooms, before, sums = np.empty(len(rows)), np.empty(len(rows)), sides.copy()
    for entry in range(len(rows) - 1, -1, -1):
        rooms[entry] = sums[rows[entry]]
        sums[rows[entry]] -= min(values[entry], 0.0)
    for row in range(len(sums)):
        if sums[row] < 0:
            return 0
        sums[row] = 0.0
    tried = np.zeros(n_items + 1, np.int64)
    item = found = length = work = 0
    while item >= 0:
        if item == n_items:
            if found == len(ends) or length + n_items > len(items):
                return _TOO_MANY
            for each in range(n_items):
                items[length] = each
                length += tried[each] - 1
            ends[found] = length
            found, item, work = found + 1, item - 1, work + n_items // 8
            continue
        choice, fits = tried[item], True
        for entry in range(starts[item], starts[item + 1]):
            row = rows[entry]
            if choice == 0:
                before[entry] = sums[row]
            sums[row] = before[entry] + values[entry] if choice == 1 else before[entry]
            fits &= sums[row] <= rooms[entry]
        work += 1 + starts[item + 1] - starts[item]
        if work > _MOST_WORK:
            return _TOO_MANY
        tried[item] = (choice + 1) % 3
        item += -1 if choice == 2 else int(fits)
    return found


class Polytope(DiagramSet):
    """All 0/1 vectors x with ``A @ x <= b``, up to rounding. ``A`` is dense or sparse, with a column an item.

    If a short search finds all the actions, and they are at most 50,000, the oracles run compiled on
    their list. Otherwise an oracle call is a compiled branch and bound for up to 10 rows and 2,000 items,
    and an integer program for more.

    Examples
    --------
    >>> Polytope([[1, 1, 0], [0, 1, 1]], [1, 1]).argmax([2, 3, 2]).tolist()
    [0, 2]
    """

    def __init__(self, A: Any, b: ArrayLike) -> None:
        A, self.item_names = labels_of(A, "A", "columns")
        if rows := names_of(A, "A"):
            b = Labels.of(rows.keys).join(b, "b")
        self.A, self.b = sparse_rows(unmasked(A, "A")), floats(labels_of(b, "b")[0], "b")
        n_rows, self.n_items = self.A.shape
        if self.n_items == 0 or np.abs(self.A.data).max(initial=0) > LARGEST:
            raise InputError(f"A must have a column for each item, and entries of size at most {LARGEST:g}.")
        if n_rows != len(self.b):
            raise InputError(f"A has {n_rows} rows, but b has {len(self.b)} numbers; pass one for each row.")
        # This is the allowance for rounding with which solvers' answers are checked.
        self._lenient = (self.A - TIE * abs(self.A)).tocsc()
        self._listed = self._list()
        self._size = self._relaxed_size() if self._listed is None else self._listed.size
        if self._size == 0 or (self._listed is None and () not in self and self._is_empty()):
            raise _no_action()

    @property
    def size(self) -> int:
        """The largest number of items in an action; for an unlisted set, the linear relaxation's bound."""
        return self._size

    @cached_property
    def oracle(self) -> Oracle:
        """The list's linear oracle, if the actions are listed."""
        return super().oracle if self._listed is None else self._listed.oracle

    def build_diagram(self) -> Diagram | None:
        """Return the list's diagram, if the actions are listed."""
        return None if self._listed is None else self._listed.diagram

    def kernel(self) -> Any:
        """Return the list's compiled oracles, or for a few rows a search on the linear relaxation."""
        if self._listed is not None:
            return self._listed.kernel()
        if len(self.b) > _FEW_ROWS or self.n_items > _MOST_SEARCHED:
            return None
        return relaxation(self._lenient.toarray(), self.b, link_function(self._solver.argmax, ARGMAX_EXAMPLE))

    @cached_property
    def threshold_oracle(self) -> ThresholdOracle:
        """The same search, which a floor cuts short."""
        if isinstance(self._kernel, Relaxation):
            return linked_threshold_oracle(self.oracle, self._kernel)
        return super().threshold_oracle

    def best(self, weights: Floats, fixed: Signs) -> Ints | None:
        """Solve the integer program."""
        return self._solver.best(weights, fixed)

    def model(self) -> LinearModel:
        """Return the inequalities themselves."""
        return self._inequalities(whole=True)

    def spec(self) -> dict[str, Any]:
        """Return the ``actions`` table of an instance file."""
        table: dict[str, Any] = {"kind": "polytope", "b": self.b.tolist()}
        if len(self.b) * self.n_items <= max(3 * self.A.nnz, _ALWAYS_DENSE):
            return table | {"A": self.A.toarray().tolist()}
        cells = self.A.tocoo()
        entries = zip(cells.row.tolist(), cells.col.tolist(), cells.data.tolist())
        return table | {"d": self.n_items, "entries": list(map(list, entries))}

    def __contains__(self, action: ArrayLike) -> bool:
        try:
            x = np.bincount(item_list(action, "action", self.n_items), minlength=self.n_items)
        except InputError:
            return False
        return bool(x.max() <= 1 and (self._lenient @ x <= self.b).all())

    def __iter__(self) -> Iterator[Ints]:
        return super().__iter__() if self._listed is None else iter(self._listed)

    def __repr__(self) -> str:
        return f"<Polytope: {len(self.b)} inequalities on {self.n_items} items>"

    @cached_property
    def _solver(self) -> ModelOracle:
        return ModelOracle(self, "auto")

    def _inequalities(self, *, whole: bool) -> LinearModel:
        builder = ModelBuilder()
        builder.add_columns(self.n_items, upper=1, integer=whole)
        builder.add_rows(self.A, upper=self.b)
        return builder.build()

    def _list(self) -> Listed | None:
        columns = self._lenient
        items, ends = np.empty(_MOST_ENTRIES + self.n_items, np.int64), np.empty(MOST_LISTED, np.int64)
        starts, rows = arcs_in(columns.T)
        found = _search(starts, rows, columns.data, self.b, items, ends)
        if found == _TOO_MANY:
            return None
        if found == 0 or ends[found - 1] == 0:
            raise _no_action()
        return Listed(self.n_items, np.split(items, ends[:found])[:-1])

    def _relaxed_size(self) -> int:
        most = open_model(self._inequalities(whole=False)).maximize(np.ones(self.n_items)).bound
        return math.floor(max(most, 0.0) * (1 + TOLERANCE))

    def _is_empty(self) -> bool:
        return self.best(np.zeros(self.n_items), np.zeros(self.n_items, np.int8)) is None


def _no_action() -> InputError:
    return InputError("There is no feasible action: no 0/1 vector x with an item in it has Ax ≤ b.")
