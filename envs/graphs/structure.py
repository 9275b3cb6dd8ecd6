"""What a learner knows of a bandit with side observations."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, flag, floats, require
from ...core.errors import InputError, unknown
from ...core.names import Labels
from ...oracles.graphs.graph import FeedbackGraph, as_graph
from ...oracles.kernels.arcs import NO_ARCS, Arcs, matrix_of
from ...oracles.sets.edges import is_networkx
from ..problem import Structure
from .stack import GraphStack, stacked

SHOWN = ("before", "after", "never")


class SideStructure(Structure):
    """An action is one arm. It earns that arm's outcome, and shows the outcomes of some arms."""

    graph: FeedbackGraph | None = None
    """The graph, if it is fixed and known."""

    shown = "before"
    """When a round's graph is shown: ``"before"`` the choice, ``"after"`` it, or ``"never"``."""

    graphs: Sequence[FeedbackGraph] = ()
    """The graphs that come in turn, if they are known."""

    probabilities: Floats = np.zeros(0)
    """For Erdős–Rényi graphs, the chances of an arc that come in turn."""

    @cached_property
    def stack(self) -> GraphStack:
        """``graphs``, for compiled code."""
        return stacked(self.graphs, fixed=self.graph is not None)

    def checked_action(self, action: ArrayLike) -> Ints:
        arms = super().checked_action(action)
        if len(arms) != 1:
            raise InputError(f"An action of a {self.description} is one arm, not {arms.tolist()}.")
        return arms


class GraphStructure(SideStructure):
    """A fixed, known feedback graph.

    ``graph`` is a `FeedbackGraph`, a NetworkX graph or a list of edges. The other arguments are those
    of `Structure`.
    """

    description = "graph bandit"
    graph: FeedbackGraph

    def __init__(self, graph: Any, **noise: Any) -> None:
        self.graph = as_graph(graph)
        self.naming = Labels.of(self.graph.labels)
        super().__init__(self.graph.n_arms, naming=self.naming, **noise)
        self.arms, self.graphs = bool(self.graph.loops.all()), [self.graph]

    @property
    def reach(self) -> Arcs:
        return self.graph.shows

    @property
    def arc_sd(self) -> Floats:
        """The noise level of the observation along each arc of ``graph.shows``."""
        return self.sd[self.graph.shows.heads]

    @property
    def weights(self) -> Any:
        """The sparse matrix of what a play of i tells about j: 1/sd² if Gaussian, and otherwise 1."""
        values = np.maximum(self.arc_sd, 1e-100) ** -2.0 if self.family == "gaussian" else None
        return matrix_of(self.graph.shows, self.n_items, values)

    @property
    def dispersions(self) -> Floats:
        """Ones, since `weights` holds the noise levels; or 0 for an arm without noise."""
        return np.where(self.sd > 0, 1.0, 0.0)

    def checked_context(self, context: Any) -> Arcs:
        if not isinstance(context, Arcs):
            super().checked_context(context)
        return self.graph.shows


class MatrixStructure(GraphStructure):
    """Gaussian side observations: playing i shows j with standard deviation ``sd[i][j]``.

    None or infinity marks what is not shown. A SciPy sparse matrix shows only its stored entries.
    """

    description = "bandit with a variance matrix"
    noise_by_action = True

    def __init__(self, sd: Any, *, minimize: bool = False) -> None:
        self._deviations = _deviations(sd)
        graph = FeedbackGraph.from_matrix(self._deviations)
        # An arm's own noise level is that of its loop, or else of its sharpest observation.
        own = np.full(graph.n_arms, np.inf)
        np.minimum.at(own, graph.shows.heads, self.arc_sd)
        own = np.where(graph.loops, self._deviations.diagonal(), np.where(own < np.inf, own, 1.0))
        super().__init__(graph, family="gaussian", sd=own, minimize=minimize)

    @property
    def arc_sd(self) -> Floats:
        return self._deviations.data  # type: ignore[no-any-return]

    def precisions(self, action: ArrayLike, items: Ints) -> Floats:
        (arm,), (starts, heads) = self.checked_action(action), self.graph.shows
        arcs = starts[arm] + np.searchsorted(heads[starts[arm] : starts[arm + 1]], items)
        if (arcs >= starts[arm + 1]).any() or (heads[arcs] != items).any():
            raise InputError(f"Arm {arm} does not show all of {items.tolist()}.")
        return np.asarray(self.arc_sd[arcs] ** -2.0)


def _deviations(sd: Any) -> Any:
    from scipy import sparse

    if sparse.issparse(sd):
        entries = sparse.coo_array(sd, dtype=np.float64, copy=True)
        entries.sum_duplicates()
        shape, rows, columns, values = entries.shape, entries.row, entries.col, entries.data
    else:
        try:
            cells = np.asarray(sd)
            dense = np.where(cells == None, np.inf, cells) if cells.dtype == object else cells  # noqa: E711
            dense = dense.astype(np.float64)
        except (TypeError, ValueError):
            raise InputError("sd must be a square table of numbers, with None where unseen.") from None
        if dense.ndim != 2:
            raise InputError(f"sd must be a square table, not an array of shape {dense.shape}.")
        rows, columns = np.nonzero(dense != np.inf)
        shape, values = dense.shape, dense[rows, columns]
    if shape[0] != shape[1]:
        raise InputError(f"sd must be a square table, not one of shape {shape}.")
    for k in np.flatnonzero(~((values >= 1e-100) & ((values <= 1e100) | (values == np.inf))))[:1]:
        raise InputError(
            f"sd[{rows[k]}][{columns[k]}] is {values[k]:g}, but it must be positive. "
            "Use None or inf where unseen."
        )
    seen = values < np.inf
    result = sparse.csr_array((values[seen], (rows[seen], columns[seen])), shape)
    result.sort_indices()
    return result


class VaryingStructure(SideStructure):
    """A graph that changes from round to round. Every arm always shows itself.

    A live user passes the round's graph (edges, a NetworkX graph or a `FeedbackGraph`) to ``select``
    if it is shown before the choice, and as ``Feedback.context`` if it is shown after it.

    Parameters
    ----------
    n_arms : int
    shown : {"before", "after", "never"}
    directed : bool
        Whether an arc may lack its reverse.
    graphs : list of FeedbackGraph, optional
        The graphs that may come. Policies tune their rates to them.
    probability : float or list, optional
        For Erdős–Rényi graphs, the chance of each arc. A list is gone through again and again.
    **noise
        The arguments of `Structure`.
    """

    description = "bandit with a varying graph"
    arms = True

    def __init__(
        self,
        n_arms: int,
        *,
        shown: str = "before",
        directed: bool = False,
        graphs: Sequence[FeedbackGraph] = (),
        probability: ArrayLike | None = None,
        **noise: Any,
    ) -> None:
        super().__init__(n_arms, **noise)
        if shown not in SHOWN:
            raise unknown("value of shown", shown, SHOWN)
        self.shown, self.directed, self.graphs = shown, flag(directed, "directed"), list(graphs)
        given = [] if probability is None else probability if np.iterable(probability) else [probability]
        self.probabilities = chances = floats(given, "probability")  # type: ignore[arg-type]
        require((chances >= 0) & (chances <= 1), chances, "probability", "lie in [0, 1]")

    def checked_context(self, context: Any) -> Arcs:
        if isinstance(context, Arcs):
            if len(context.starts) not in (0, self.n_items + 1):
                raise InputError(f"The graph is not one on {self.n_items} arms.")
            return context
        if context is None:
            return NO_ARCS
        if not isinstance(context, FeedbackGraph):
            # A node must be the same arm in every round, whatever the order in which it is listed.
            nodes = self.graphs[0].labels if self.graphs else range(self.n_items)
            directed = None if is_networkx(context) else self.directed
            context = FeedbackGraph(context, directed=directed, nodes=nodes)
        return with_loops(as_graph(context, self.n_items)).shows


def with_loops(graph: FeedbackGraph) -> FeedbackGraph:
    """Return the graph, or raise an error unless every arm shows itself."""
    if not graph.loops.all():
        raise InputError(
            f"In a varying graph every arm shows itself, but arm {graph.loops.argmin()} does not."
        )
    return graph
