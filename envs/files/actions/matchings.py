"""The ``matchings`` kind of action set."""

from pathlib import Path
from typing import Literal

from ....oracles.sets.matchings.bipartite import Matchings
from ..graphs.spec import GraphSpec
from ..schema import ActionsSpec, Items


class MatchingsSpec(GraphSpec, ActionsSpec):
    """The matchings of ``rows`` with ``columns``, or of a given bipartite graph."""

    kind: Literal["matchings"]
    rows: int | None = None
    columns: int | None = None
    perfect: bool = True

    def build(self, folder: Path) -> Items:
        if self.model_fields_set & set(GraphSpec.model_fields):
            # Where rows and columns share their labels, as a loop shows, (0, 1) and (1, 0) are two items.
            graph = self.read_arcs(folder)
            if graph is None or not (graph.has_loops or self.rows):
                graph = graph.sided() if graph and graph.cells else self.read(folder)
            return Items(Matchings(self.rows, self.columns, self.perfect, edges=graph), graph)
        actions = Matchings(self.rows, self.columns, self.perfect)
        return Items(actions, grid=(actions.n_rows, actions.n_columns))
