"""Means with few peaks on a graph."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np

from ...core.arrays import Floats, Ints, integer
from ...core.errors import InputError
from ...core.frozen import edited
from ...oracles.graphs.graph import FeedbackGraph
from ...oracles.regions.region import Region
from .base import MeansSet

Arc = tuple[int, int]

_MOST_WAYS = 60


class Multimodal(MeansSet):
    """The means have at most ``modes`` modes on a graph whose nodes are the arms.

    A mode is an arm, or a connected group of arms with one mean, that is better than all its neighbours.
    For costs, better means lower.

    Parameters
    ----------
    edges : list of pairs, NetworkX graph, or None
        None is the line that joins each arm to the next.
    modes : int
    """

    graph: FeedbackGraph
    """Row k of ``graph.shows`` lists the neighbours of arm k. A line is made by `placed`."""

    can_be_capped = True

    sign = 1.0
    """−1 for costs."""

    def __init__(self, edges: Any, modes: int) -> None:
        self.modes = integer(modes, "modes", least=1)
        if edges is not None:
            self.graph = graph = (
                edges if isinstance(edges, FeedbackGraph) else FeedbackGraph(edges, self_loops=False)
            )
            if graph.directed:
                raise InputError("Neighbours go both ways, so the graph of the arms must not be directed.")
            self.n_arms = graph.n_arms
            self.labels = None if list(graph.labels) == list(range(graph.n_arms)) else graph.labels

    def placed(self, n_arms: int, minimize: bool) -> Self:
        with edited(super().placed(n_arms, minimize)) as result:
            result.sign = -1.0 if minimize else 1.0
            if self.n_arms is None:
                line = [(arm, arm + 1) for arm in range(n_arms - 1)]
                result.n_arms, result.graph = n_arms, FeedbackGraph(line, n_arms, self_loops=False)
        return result

    def neighbours(self, arms: Ints) -> Ints:
        """Return the other arms that share an edge with one of these."""
        return np.setdiff1d(self.graph.shows.heads[np.isin(self.graph.tails, arms)], arms)

    def summits(self, means: Floats, tolerance: float) -> list[Ints]:
        """Return the arms of each mode."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        (starts, heads), tails = self.graph.shows, self.graph.tails
        rises = self.sign * (means[heads] - means[tails])
        flat = np.abs(rises) <= tolerance
        plateaus = csr_array((np.ones(len(heads)), np.where(flat, heads, tails), starts), (len(means),) * 2)
        count, groups = connected_components(plateaus, directed=False)
        below = groups[tails[(rises > tolerance) & (groups[tails] != groups[heads])]]
        return [np.flatnonzero(groups == group) for group in np.setdiff1d(np.arange(count), below)]

    def violation(self, means: Floats, tolerance: float) -> str | None:
        peaks = sorted(int(arms[0]) for arms in self.summits(means, tolerance))
        return (
            f"they have {len(peaks)} modes, at the arms {str(peaks)[1:-1]}"
            if len(peaks) > self.modes
            else None
        )

    def branches(self, means: Floats, tolerance: float) -> list[Region]:
        # Of any modes + 1 disjoint groups of arms, one holds no mode. So each of its arms has a way out of
        # it that never gets worse. The larger the group, the more that says, but the more ways there are.
        summits = sorted(self.summits(means, tolerance), key=lambda arms: -self.sign * means[arms[0]])
        summits = summits[: self.modes + 1]
        arcs: list[list[Arc]] = []
        for summit, basin in zip(summits, self._basins(means, summits)):
            ways = list(islice(self._ways_out(basin, []), _MOST_WAYS + 1))
            exits = [[(arm, other) for arm in summit] for other in self.neighbours(summit)]
            arcs += ways if len(ways) <= _MOST_WAYS else exits
        return [Region.differences(len(means), *np.transpose(each)[:: int(self.sign)]) for each in arcs]

    @cached_property
    def _adjacent(self) -> list[list[int]]:
        starts, heads = self.graph.shows
        return [each.tolist() for each in np.split(heads, starts[1:-1])]

    def _basins(self, means: Floats, summits: list[Ints]) -> list[set[int]]:
        """Return each summit with the arms below it that no other has taken."""
        basins = [set(arms.tolist()) for arms in summits]
        for arm in np.argsort(-self.sign * means, kind="stable").tolist():
            beside = [basin for basin in basins if not basin.isdisjoint(self._adjacent[arm])]
            if beside and not any(arm in basin for basin in basins):
                beside[0].add(arm)
        return basins

    def _ways_out(self, arms: set[int], barred: list[Arc]) -> Iterator[list[Arc]]:
        """Yield each forest of arcs that leads all these arms to others, and has no barred arc."""
        forest, left = [], set(arms)
        while left:
            arcs = (
                (arm, other) for arm in sorted(left) for other in self._adjacent[arm] if other not in left
            )
            if (arc := next((each for each in arcs if each not in barred), None)) is None:
                return
            forest.append(arc)
            left.remove(arc[0])
        yield forest
        # Every other forest shares some first arcs with this one, and lacks the next.
        for k, arc in enumerate(forest):
            for rest in self._ways_out(arms - {arm for arm, _ in forest[:k]}, [*barred, arc]):
                yield forest[:k] + rest

    def spec(self) -> dict[str, Any]:
        arcs = np.column_stack([self.graph.tails, self.graph.shows.heads])
        return {"kind": "multimodal", "edges": arcs[arcs[:, 0] < arcs[:, 1]].tolist(), "modes": self.modes}

    def __str__(self) -> str:
        return f"means with at most {self.modes} modes" if self.modes > 1 else "unimodal means"


class Unimodal(Multimodal):
    """From every arm, some path in a graph leads to the best arm and never gets worse.

    ``edges`` is a list of pairs or a NetworkX graph. The default is the line that joins each arm to the next.
    """

    def __init__(self, edges: Any = None) -> None:
        super().__init__(edges, 1)

    def spec(self) -> dict[str, Any]:
        return {"kind": "unimodal", "edges": super().spec()["edges"]}
