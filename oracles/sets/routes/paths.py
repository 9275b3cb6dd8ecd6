"""Simple paths between two nodes of a graph."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ....core.arrays import Bools, Floats, Ints, Signs, item_list
from ....core.clock import check
from ....core.compile.link import Link, link_function, link_method
from ....core.errors import InputError
from ....core.frozen import edited
from ....core.names import Labels
from ...backends.linear import LinearModel, ModelBuilder
from ..diagrams.diagram import Diagram
from ..diagrams.pareto import TOO_MANY_LABELS
from ..diagrams.searched import SearchedSet
from ..edges import Edges
from ..operations import FREE, FRONTIER_EXAMPLE, IN, OUT, Frontier
from .adjacency import adjacency, follow, must_cross, route_edges, topological_order
from .index_search import route_index_search
from .path_oracle import PathOracle, path_oracle
from .simpath import path_diagram

_SMALL = 100  # edges, up to which the exact oracle is quick at any weights


class RoadArcs(NamedTuple):
    """Arcs between numbered nodes, each with its item. An undirected edge is two arcs."""

    tails: Ints
    heads: Ints
    items: Ints
    n_nodes: int
    source: int
    target: int


def _refuse(*_: object) -> NoReturn:
    raise InputError(TOO_MANY_LABELS)


class Paths(SearchedSet):
    """The simple paths from ``source`` to ``target``. The items are the graph's edges, in their order.

    ``graph`` is a NetworkX graph or a list of pairs of nodes; ``directed`` defaults to the graph's own
    kind, and to false for a list. Parallel edges are separate items. A path may start or end at one of the
    nodes ``zones``, but not pass through one; the default is the zones of a TNTP file.

    The oracle is exact for weights of either sign. It takes linear time without cycles, and with them is
    Dijkstra's algorithm when no weight is positive. Otherwise the problem is NP-hard: it stays quick on
    narrow graphs, such as backbones, and where few edges are positive, and else needs a solver.

    Examples
    --------
    >>> paths = Paths([("a", "b"), ("c", "b"), ("a", "c")], "a", "c")
    >>> paths.route(paths.argmax([-1, -1, -3]))
    ['a', 'b', 'c']
    """

    def __init__(
        self,
        graph: Any,
        source: Hashable,
        target: Hashable,
        directed: bool | None = None,
        *,
        zones: Iterable[Hashable] | None = None,
    ) -> None:
        self.edges = Edges.of(graph, directed)
        self.source, self.target, self.n_items = source, target, len(self.edges)
        self._ends = self.edges.number(source, "source node"), self.edges.number(target, "target node")
        if self._ends[0] == self._ends[1]:
            raise InputError(f"The source and the target are both {source!r}. Pass two different nodes.")
        self._zones = self.edges.numbers(self.edges.zones if zones is None else zones, "zone")
        closed = np.setdiff1d(self._zones, self._ends)
        self.allowed: Bools = ~(np.isin(self.edges.tails, closed) | np.isin(self.edges.heads, closed))
        """Which edges are open to routes."""
        self.forbidden: Ints = np.empty(0, np.int64)
        self._prune(" without passing through a zone" if len(closed) else "")

    def restricted(self, forbidden: Ints) -> "Paths":
        """Return the paths of the graph without these edges, so that every shortcut for routes applies."""
        with edited(self) as result:
            result.forbidden, result.allowed = np.union1d(self.forbidden, forbidden), self.allowed.copy()
            result.allowed[forbidden] = False
            result._prune(" without a forbidden edge")
        return result

    def _prune(self, proviso: str) -> None:
        self._kept = route_edges(self.edges, *self._ends, self.allowed)
        if not self._kept.any():
            way = " along the edges' directions" if self.edges.directed else ""
            raise InputError(
                f"There is no feasible action: no path leads from {self.source!r} to {self.target!r}"
                f"{way}{proviso}."
            )
        self._acyclic = self._acyclic_diagram() if self.edges.directed else None

    @cached_property
    def size(self) -> int:
        """The largest number of edges in a path, or with cycles the number of nodes on paths, less one."""
        if self._acyclic is not None:
            return self._acyclic.size
        return len(np.union1d(self.edges.tails[self._kept], self.edges.heads[self._kept])) - 1

    @property
    def labels(self) -> Sequence[Hashable]:
        """The two ends of each edge."""
        return self.edges.labels

    @cached_property
    def naming(self) -> Labels:
        """The ids or the names of each edge's ends."""
        return self.edges.naming

    @property
    def needs_costs(self) -> bool:
        """Whether a walk from source to target can meet a cycle."""
        return self._acyclic is None

    @property
    def maybe_usable(self) -> Bools:
        """The edges that linear-time tests cannot rule out."""
        return self._kept.copy()

    @cached_property
    def usable(self) -> Bools:
        """Which edges lie on some simple path. In a directed graph with cycles, that is NP-hard to tell."""
        if not (self.edges.directed and self.needs_costs):
            return self._kept.copy()
        # Any costs will do, but the search wanders among tied ones.
        weights, found = -np.random.default_rng(0).random(self.n_items), np.zeros(self.n_items, np.bool_)
        for arc in np.flatnonzero(self._kept):
            if not found[arc] and (path := self.argmax(weights, include=[arc])) is not None:
                found[path] = True
        return found

    @cached_property
    def frontier(self) -> Frontier:
        """The exact budgeted oracle."""
        return Frontier(link_method(self._kernel, "frontier", FRONTIER_EXAMPLE))

    def index_search(self, work: Any, kind: Any, general: Link, *, nonpositive: bool) -> Any:
        """Return the search by shortest paths and labels, for costs of at least 0 in a graph with cycles."""
        return (
            route_index_search(work, kind, self._kernel, general)
            if nonpositive and self.needs_costs
            else None
        )

    def ordered(self, items: ArrayLike) -> Ints:
        """Return the edges of a path in travel order, from source to target."""
        return self._walk(items)[0]  # type: ignore[no-any-return]

    def route(self, items: ArrayLike) -> list[Hashable]:
        """Return the nodes of the path with these edges, from source to target."""
        return [self.edges.nodes[node] for node in (self._ends[0], *self._walk(items)[1])]

    def describe(self, items: ArrayLike) -> str:
        """Return a path as the places that it passes."""
        names = self.edges.names
        return " → ".join(str(names[node]) for node in (self._ends[0], *self._walk(items)[1]))

    def __iter__(self) -> Iterator[Ints]:
        """Yield each path once. A path's first edges are kept by excluding all others at their nodes."""
        weights, graph = np.full(self.n_items, -1.0), self.edges
        waiting = [(0, np.zeros(self.n_items, np.int8))]
        while waiting:
            check()
            n_kept, fixed = waiting.pop()
            if (path := self.constrained(weights, fixed)) is None:
                continue
            edges, heads = self._walk(path)
            yield edges.copy()
            for step, node in enumerate([self._ends[0], *heads[:-1]][n_kept:], n_kept):
                fixed[edges[step]] = OUT
                waiting.append((step, fixed.copy()))
                fixed[(graph.tails == node) | (graph.heads == node)] = OUT
                fixed[edges[: step + 1]] = FREE

    def __contains__(self, action: ArrayLike) -> bool:
        try:
            self._walk(action)
        except InputError:
            return False
        return True

    def flow_network(self, action: Ints) -> tuple[Ints, Ints, Ints, Bools] | None:
        """Return the graph itself, if it has no cycle."""
        if self.needs_costs:
            return None
        items = np.flatnonzero(self.usable)
        return self.edges.tails[items], self.edges.heads[items], items, np.isin(items, action)

    @cached_property
    def road_arcs(self) -> RoadArcs | None:
        """The arcs that a path may take, if they form a cycle.

        Certificates name nodes by number, and a saved graph keeps only the order of its edges. So the nodes
        are numbered as they first appear in those arcs.
        """
        if not self.needs_costs:
            return None
        items, (source, target) = np.flatnonzero(self._kept), self._ends
        pairs = np.column_stack([self.edges.tails[items], self.edges.heads[items]])
        if not self.edges.directed:
            items, pairs = np.repeat(items, 2), np.hstack([pairs, pairs[:, ::-1]]).reshape(-1, 2)
        useful = (pairs[:, 1] != source) & (pairs[:, 0] != target)
        nodes, first = np.unique(pairs[useful], return_index=True)
        numbers = np.zeros(len(self.edges.nodes), np.int64)
        numbers[nodes[np.argsort(first)]] = np.arange(len(nodes))
        tails, heads = numbers[pairs[useful, 0]], numbers[pairs[useful, 1]]
        return RoadArcs(tails, heads, items[useful], len(nodes), int(numbers[source]), int(numbers[target]))

    def pricing_oracles(self, values: Floats, best: Ints) -> Any:
        """Return searches over labels, on a large graph with cycles."""
        from .pricing import pricing_oracles

        return pricing_oracles(self, values, best) if self.n_items > _SMALL and self.needs_costs else None

    def build_diagram(self) -> Diagram | None:
        """Return the graph itself if it has no cycle, and else the diagram of its simple paths, if narrow."""
        if self._acyclic is not None:
            return self._acyclic
        return path_diagram(self.edges, self._kept, *self._ends)

    def kernel(self) -> Any:
        """Return the oracles of the graph as a diagram, or with cycles a search."""
        return super().kernel() if self._acyclic is None else self._acyclic.kernel

    def search(self, *, patient: bool, fallback: Link) -> PathOracle:
        """Return the oracles for a graph with cycles."""
        further = link_function(_refuse if patient else self._fallbacks.frontier, FRONTIER_EXAMPLE)
        return path_oracle(self.edges, self._kept, self._ends, (fallback, further), patient=patient)

    def rules_out(self, fixed: Signs) -> bool:
        """Return true if the ways to and from a forced arc must cross, which no search sees quickly."""
        forced = np.flatnonzero(fixed == IN).tolist() if self.edges.directed else []
        for arc in forced:
            if arc not in self._crossed:
                self._crossed[arc] = must_cross(self.edges, self._kept, *self._ends, arc)
        return any(self._crossed[arc] for arc in forced)

    def model(self) -> LinearModel:
        """Return a unit flow from source to target.

        With cycles, a second flow along the chosen arcs brings one unit from the source to each visited
        node, which rules out closed tours beside the path.
        """
        if self._acyclic is not None:
            return self._acyclic.flow()
        assert self.road_arcs is not None
        tails, heads, edges, n_nodes, source, target = self.road_arcs
        nodes = np.arange(n_nodes)
        builder, each_arc = ModelBuilder(), np.arange(len(edges))
        items = builder.add_columns(self.n_items, upper=self._kept, integer=True)
        arcs = builder.add_columns(len(edges), upper=1, integer=True)
        visits = builder.add_columns(len(nodes), np.isin(nodes, (source, target)), 1, integer=True)
        loads = builder.add_columns(len(edges), upper=self.size)

        def balance(totals: Ints, rests: ArrayLike, *parts: tuple[Ints, Ints, int]) -> None:
            """Add a row for each total: it and the parts, as (rows, columns, sign), add up to its rest."""
            rows, columns, signs = zip((np.arange(len(totals)), totals, 1), *parts)
            values = np.repeat(signs, [len(each) for each in rows])
            builder.add_entries(
                len(totals), np.concatenate(rows), np.concatenate(columns), values, rests, rests
            )

        balance(items, 0, (edges, arcs, -1))
        balance(visits, nodes == target, (tails, arcs, -1))
        balance(visits, nodes == source, (heads, arcs, -1))
        onward = tails != source
        balance(visits, nodes == source, (heads, loads, -1), (tails[onward], loads[onward], 1))
        builder.add_entries(len(arcs), each_arc, [loads, arcs], [[1], [-self.size]], upper=0)
        # Otherwise the relaxation could go back and forth along one edge.
        builder.add_entries(len(arcs), each_arc, [items[edges], visits[tails]], [[1], [-1]], upper=0)
        return builder.build()

    def spec(self) -> dict[str, Any]:
        """Return the ``actions`` table of an instance file."""
        closed = {
            "zones": [self.edges.nodes[zone] for zone in self._zones],
            "forbidden": self.forbidden.tolist(),
        }
        return {
            "kind": "paths",
            **self.edges.spec(),
            "directed": self.edges.directed,
            "source": self.edges.reference(self._ends[0]),
            "target": self.edges.reference(self._ends[1]),
        } | {key: entries for key, entries in closed.items() if entries}

    def __repr__(self) -> str:
        return f"<Paths from {self.source!r} to {self.target!r} on {self.n_items} edges>"

    def _walk(self, items: Any) -> Ints:
        """Return the edges of a path in travel order, and under them the nodes at which they arrive."""
        ready = type(items) is np.ndarray and items.dtype == np.int64 and items.ndim == 1
        edges, graph = items.copy() if ready else item_list(items, "The path", self.n_items), self.edges
        steps, scratch = np.empty((2, len(edges)), np.int64), np.empty((2, len(graph.nodes)), np.int64)
        if not follow(
            graph.tails, graph.heads, self._kept, graph.directed, self._ends, edges, scratch, steps
        ):
            raise InputError(
                f"Edges {edges.tolist()} are not a simple path from {self.source!r} to {self.target!r}."
            )
        return steps

    @cached_property
    def _crossed(self) -> dict[int, bool]:
        return {}

    def _acyclic_diagram(self) -> Diagram | None:
        order = topological_order(adjacency(self.edges, self._kept), self._ends[0])
        if order is None:
            return None
        ranks: Ints = np.empty(len(self.edges.nodes), np.int64)
        ranks[order] = np.arange(len(order))
        items = np.flatnonzero(self._kept)
        return Diagram.of(self.n_items, ranks[self.edges.tails[items]], ranks[self.edges.heads[items]], items)
