"""What the graph numbers share: their result, and a search part by part under one time limit."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core import clock
from ...core.arrays import Floats
from ...core.errors import SolverError
from ..backends import ModelBuilder, check_solver, open_model
from ..backends.names import INTEGER, choose
from ..kernels.arcs import Arcs, matrix_of

Neighbours = dict[int, set[int]]

ROUNDING = 1e-6
"""A solver's bound on a whole number may be off by this much."""

MOST_ENTRIES = 2_000_000
"""No larger integer model is built."""

_NO_LIMIT = 2.0**62

_ENTRIES_A_SECOND = 100_000
"""About the rate at which a model is built and loaded, which happens without watching the clock."""


@dataclass(frozen=True, eq=False)
class GraphNumber:
    """An interval that holds a number of a graph, with a checked witness for one of its ends.

    Attributes
    ----------
    lower, upper : int or float
    status : str
        ``"optimal"`` if the ends meet, and ``"infinite"`` if some arm is never seen. Otherwise
        ``"time-limit"``, ``"interrupted"``, or ``"inexact"`` when the model would be too large.
    witness : list
        Arms, or lists of arms for a clique cover.
    weights : array, optional
        For fractional domination, the weight of every arm.
    """

    name: str
    lower: float
    upper: float
    status: str
    witness: list[Any]
    labels: Sequence[Hashable] = field(repr=False)
    weights: Floats | None = None

    @property
    def exact(self) -> bool:
        """Whether the ends meet."""
        return self.status in ("optimal", "infinite")

    @property
    def nodes(self) -> list[Any]:
        """The witness in the user's own labels."""
        names = self.labels
        return [[names[i] for i in each] if isinstance(each, list) else names[each] for each in self.witness]

    @property
    def text(self) -> str:
        """The number, or the interval if it is not known."""
        if self.status == "infinite":
            return "undefined"
        return f"{self.upper:.8g}" if self.exact else f"{self.lower:.8g} to {self.upper:.8g}"

    def to_dict(self) -> dict[str, Any]:
        """Return JSON data, with None for infinity, and the witness in the user's own labels."""
        lower, upper = (None if end == math.inf else end for end in (self.lower, self.upper))
        data = {"lower": lower, "upper": upper, "status": self.status, "witness": self.nodes}
        return data if self.weights is None else data | {"weights": self.weights[self.witness].tolist()}

    def __repr__(self) -> str:
        return f"<{self.name} {self.text}, {self.status}>"


class Subproblem:
    """A piece of a graph that is solved alone. It starts from a greedy witness and a cheap bound."""

    size: int
    witness: list[Any]
    bound: int
    """The end of the interval that the witness does not give."""

    def refine(self, solver: str) -> None:
        """Improve the witness and the bound. This may raise `TimeUp`."""
        raise NotImplementedError

    @property
    def closed(self) -> bool:
        """Whether the witness is proved best."""
        return len(self.witness) == self.bound


def integer_solver(solver: str) -> str:
    """Return "auto", or the name of a back end that takes integer models."""
    return "auto" if check_solver(solver) == "auto" else choose(solver, INTEGER)


def refine(parts: Iterable[Subproblem], solver: str, largest_search: float) -> str:
    """Refine the parts, the smallest first, and return the status of the whole."""
    waiting = sorted((part for part in parts if not part.closed), key=lambda part: -part.size)
    status = "inexact" if waiting and waiting[0].size > largest_search else "optimal"
    waiting = [part for part in waiting if part.size <= largest_search]
    while waiting:
        part = waiting.pop()
        # One hard part must leave time for the others.
        with clock.time_limit(clock.time_left() / min(len(waiting) + 1, 3)):
            try:
                clock.check()
                part.refine(solver)
                if not part.closed:
                    status = "time-limit" if status == "time-limit" else "inexact"
                    clock.check()
            except clock.TimeUp:
                status = "time-limit"
            except KeyboardInterrupt:
                return "interrupted"
    return status


def is_loadable(entries: float) -> bool:
    """Return whether a model is small enough, or raise `TimeUp` if loading it would outlast the limit."""
    if entries <= MOST_ENTRIES and entries >= _ENTRIES_A_SECOND * clock.time_left():
        raise clock.TimeUp
    return entries <= MOST_ENTRIES


def linear_form(model: Any) -> tuple[ModelBuilder, Floats]:
    """Return the rows of a linear OR-Tools model, which any back end can take, and the costs to minimise."""
    proto, builder = model.proto, ModelBuilder()
    lower, upper = np.array([list(each.domain) for each in proto.variables]).T
    builder.add_columns(len(lower), lower, upper, integer=True)
    rows = [
        (list(row.vars), list(row.coeffs), list(row.domain)) for row in (c.linear for c in proto.constraints)
    ]
    if rows:
        columns, values, sides = zip(*rows)
        numbers, limits = (
            np.repeat(np.arange(len(rows)), list(map(len, columns))),
            np.array(sides, np.float64),
        )
        limits[np.abs(limits) > _NO_LIMIT] *= math.inf
        builder.add_entries(len(rows), numbers, np.concatenate(columns), np.concatenate(values), *limits.T)
    costs = np.zeros(len(lower))
    costs[list(proto.objective.vars)] = list(proto.objective.coeffs)
    return builder, costs


def least_cost(builder: ModelBuilder, costs: Floats, solver: str) -> tuple[list[int] | None, float]:
    """Minimise over a feasible integer model. Return the columns that are not 0, and a whole bound."""
    model = builder.build()
    if not is_loadable(model.matrix.nnz):
        return None, -math.inf
    solution = open_model(model, "ortools:cp-sat" if solver == "auto" else solver).minimize(costs)
    if solution.status in ("infeasible", "unbounded"):
        raise SolverError(f"{solver} called a model {solution.status}, but a solution is known.")
    chosen = None if solution.x is None else np.flatnonzero(solution.x).tolist()
    if solution.status == "time-limit" and chosen is None:
        raise clock.TimeUp
    return chosen, math.ceil(solution.bound - ROUNDING)


def numbered(sets: Iterable[Iterable[int]], members: Iterable[int]) -> Arcs:
    """Return a row for each set, with the positions of its elements among ``members``."""
    position = {member: k for k, member in enumerate(members)}
    rows = [[position[member] for member in each] for each in sets]
    return Arcs(np.cumsum([0, *map(len, rows)]), np.array([k for row in rows for k in row], np.int64))


def incidence(sets: Iterable[Iterable[int]], members: Sequence[int]) -> Any:
    """Return the sparse 0/1 matrix with a row for each set and a column for each of ``members``."""
    return matrix_of(numbered(sets, members), len(members))


def row_sets(matrix: Any, *, loops: bool = False) -> Neighbours:
    """Return the columns in each row of a sparse matrix, without the diagonal unless ``loops``."""
    rows = matrix.tocsr()
    starts, columns = rows.indptr.tolist(), rows.indices.tolist()
    result = {row: set(columns[starts[row] : starts[row + 1]]) for row in range(rows.shape[0])}
    if not loops:
        for row, others in result.items():
            others.discard(row)
    return result


def components(neighbours: Neighbours) -> Iterator[Neighbours]:
    """Yield the connected parts of an undirected graph. The nodes without neighbours are one part."""
    # Here and elsewhere a set only grows, since look-ups in one that has lost most members are slow.
    seen = {node for node, others in neighbours.items() if not others}
    if seen:
        yield {node: neighbours[node] for node in seen}
    for start in neighbours:
        if start not in seen:
            seen.add(start)
            found = [start]
            for node in found:
                new = neighbours[node] - seen
                seen |= new
                found.extend(new)
            yield {node: neighbours[node] for node in found}


def confirm(holds: object, what: str) -> None:
    """Raise a `SolverError` unless a witness has passed its check."""
    if not holds:
        raise SolverError(f"The solver's answer is not {what}.")
