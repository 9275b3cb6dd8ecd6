"""Feedback graphs: an arc from i to j means that playing arm i shows arm j."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np

from ...core.arrays import Bools, Ints, flag, integer, unmasked
from ...core.errors import InputError, unknown
from ...core.frozen import Frozen
from ..backends.linear import sparse_rows
from ..kernels.arcs import Arcs, arcs_of, matrix_of, tails_of
from ..sets.edges import Edges, is_networkx

Observability = Literal["strong", "weak", "unobservable"]

MOST_ARMS = 10_000_000
_OPTIONS = ("directed", "self_loops", "nodes")


class FeedbackGraph(Frozen):
    """Which arms each arm shows. Repeated edges count once.

    Parameters
    ----------
    graph : NetworkX graph or list of pairs
        In a list, whole numbers are the arms' own numbers, from 0. In a graph, nodes that are whole
        numbers become arms in increasing order. Any other labels become arms in the order of the
        graph's nodes, or of their first appearance in the list.
    n_arms : int, optional
        The number of arms, if the last ones lie on no edge.
    directed : bool, optional
        If false, each edge shows both ways. The default is the graph's own kind, and false for a list.
    self_loops : bool
        If true, every arm shows itself. If false, only those with a listed loop do.
    nodes : list, optional
        The label of each arm, in order.

    Examples
    --------
    >>> FeedbackGraph([(0, 0), (0, 1), (0, 2)], directed=True, self_loops=False).observability
    'weak'
    """

    def __init__(
        self,
        graph: Any,
        n_arms: int | None = None,
        *,
        directed: bool | None = None,
        self_loops: bool = True,
        nodes: Sequence[Hashable] | None = None,
    ) -> None:
        self_loops = flag(self_loops, "self_loops")
        if len(shape := list(getattr(graph, "shape", ()))) == 2 and (
            shape[1] != 2 or not isinstance(graph, np.ndarray)
        ):
            raise InputError("Pass edges as a list of pairs, and a matrix to FeedbackGraph.from_matrix.")
        edges = Edges.of(graph, directed).links()
        n_arms = None if n_arms is None else integer(n_arms, "n_arms", least=1, most=MOST_ARMS)
        self.labels = _labels(graph, edges, n_arms) if nodes is None else list(nodes)
        self.n_arms, self.n_edges = len(self.labels), len(edges)
        if self.n_arms != (n_arms or self.n_arms):
            raise InputError(f"The graph has {self.n_arms} nodes for {n_arms} arms; each node is one arm.")
        if not self.n_arms:
            raise InputError("The graph has no node.")
        arms = _arms(edges.nodes, self.labels)
        tails, heads = arms[edges.tails], arms[edges.heads]
        if not edges.directed:
            tails, heads = np.append(tails, heads), np.append(heads, tails)
        loops = np.arange(self.n_arms if self_loops else 0)
        self.shows = arcs_of(np.append(tails, loops), np.append(heads, loops), self.n_arms)

    @classmethod
    def from_matrix(cls, matrix: Any, *, self_loops: bool = False) -> "FeedbackGraph":
        """Return the graph in which i shows j if entry (i, j) of a dense or sparse matrix is not zero."""
        entries = sparse_rows(unmasked(matrix, "matrix")).tocoo()
        if entries.shape[0] != entries.shape[1]:
            raise InputError(f"The matrix of a graph must be square, not of shape {entries.shape}.")
        edges = Edges(list(range(entries.shape[0])), entries.row, entries.col, True)
        return cls(edges, self_loops=self_loops)

    @cached_property
    def tails(self) -> Ints:
        """The tail of each arc of ``shows``."""
        return tails_of(self.shows)

    @cached_property
    def shown_by(self) -> Arcs:
        """The reversed arcs: row j lists the arms that show j."""
        return arcs_of(self.shows.heads, self.tails, self.n_arms)

    @cached_property
    def matrix(self) -> Any:
        """The sparse 0/1 matrix whose rows play and whose columns are seen."""
        return matrix_of(self.shows, self.n_arms)

    @cached_property
    def loops(self) -> Bools:
        """Which arms show themselves."""
        return np.bincount(self.tails[self.tails == self.shows.heads], minlength=self.n_arms) > 0

    @cached_property
    def directed(self) -> bool:
        """Whether some arc has no reverse."""
        return not all(map(np.array_equal, self.shows, self.shown_by))

    @property
    def unseen(self) -> Ints:
        """The arms that no arm shows."""
        return np.flatnonzero(np.diff(self.shown_by.starts) == 0)

    @property
    def weak(self) -> Bools:
        """Which arms are weakly observable: seen, but with no loop and not from every other arm."""
        showers = np.diff(self.shown_by.starts)
        return (showers > 0) & (showers < self.n_arms - 1) & ~self.loops

    @property
    def observability(self) -> Observability:
        """The class that sets the order of minimax regret: √T if strong, T^(2/3) if weak, and else T."""
        return "unobservable" if len(self.unseen) else "weak" if self.weak.any() else "strong"

    def spec(self) -> dict[str, Any]:
        """Return the ``graph`` table of an instance file."""
        tails, heads, self_loops = self.tails, self.shows.heads, bool(self.loops.all())
        kept = (self.directed | (tails <= heads)) & ((tails != heads) | (not self_loops))
        names = [each.item() if isinstance(each, np.generic) else each for each in self.labels]
        edges = [[names[i], names[j]] for i, j in zip(tails[kept].tolist(), heads[kept].tolist())]
        table = {"edges": edges, "directed": self.directed, "self_loops": self_loops}
        return table if names == list(range(self.n_arms)) else {"nodes": names, **table}

    def __repr__(self) -> str:
        kind = "directed" if self.directed else "undirected"
        return f"<FeedbackGraph, {kind}, {self.n_arms} arms, {self.observability}>"


def as_graph(graph: Any, n_arms: int | None = None, **options: Any) -> FeedbackGraph:
    """Return a feedback graph from itself, from a problem or structure that has one, or from its edges."""
    for name in options.keys() - _OPTIONS:
        raise unknown("option of a graph", name, _OPTIONS)
    graph = getattr(graph, "structure", graph)
    if hasattr(graph, "description"):
        if not isinstance(getattr(graph, "graph", None), FeedbackGraph):
            raise InputError(f"A {graph.description} has no fixed feedback graph.")
        graph = graph.graph
    if not isinstance(graph, FeedbackGraph):
        return FeedbackGraph(graph, n_arms, **options)
    if options:
        raise InputError(f"{next(iter(options))} goes with edges, not with a finished FeedbackGraph.")
    if graph.n_arms != (n_arms or graph.n_arms):
        raise InputError(f"The graph has {graph.n_arms} nodes for {n_arms} arms; each node is one arm.")
    return graph


def _labels(graph: Any, edges: Edges, n_arms: int | None) -> Sequence[Hashable]:
    is_list = not hasattr(graph, "nodes")
    if not all(isinstance(node, Real) for node in edges.nodes):
        return edges.nodes
    if broken := [node for node in edges.nodes if node % 1 != 0]:  # type: ignore[operator]
        if is_list:
            raise InputError(f"An edge ends at {broken[0]}, but arms have whole numbers.")
        return edges.nodes
    numbers = sorted(int(node) for node in edges.nodes)  # type: ignore[call-overload]
    if n_arms is None:
        if not is_list or not numbers:
            return numbers
        n_arms = integer(max(numbers[-1], 0) + 1, "The number of arms", most=MOST_ARMS)
    outside = [number for number in numbers if not 0 <= number < n_arms]
    if is_list and outside:
        raise InputError(f"An edge ends at {outside[0]}, but the arms are numbered from 0 to {n_arms - 1}.")
    # A NetworkX graph lists all its nodes, and a file of edges cannot list those that lie on none.
    return numbers if outside or is_networkx(graph) else range(n_arms)


def _arms(nodes: Sequence[Hashable], labels: Sequence[Hashable]) -> Ints:
    if isinstance(labels, range):
        return np.array(nodes, np.int64)
    numbers = {label: arm for arm, label in enumerate(labels)}
    if len(numbers) < len(labels):
        raise InputError("nodes lists a node twice.")
    try:
        return np.array([numbers[node] for node in nodes], np.int64)
    except KeyError as error:
        raise InputError(f"The graph has the node {error.args[0]!r}, which is not among nodes.") from None
