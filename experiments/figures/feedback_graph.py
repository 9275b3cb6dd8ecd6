"""A feedback graph, drawn with a witness or an allocation on it."""

import itertools
import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ...core.arrays import Floats, floats, require
from ...core.errors import InputError
from ...core.names import Labels
from ...lowerbounds.result import LowerBound
from ...oracles.graphs.graph import FeedbackGraph, as_graph
from ...oracles.graphs.search import GraphNumber
from .plots import COLOURS, axis, escaped, placed

_PLAIN = "#DDDDDD"
_BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
_MOST_LABELS, _MOST_ARROWS, _MOST_FOR_SPRINGS, _PIVOTS = 60, 500, 200, 30


def _part_layout(links: Any) -> Floats:
    """Place a connected graph in the square from -1 to 1."""
    import networkx as nx
    from scipy.sparse.csgraph import shortest_path

    n = links.shape[0]
    if n <= _MOST_FOR_SPRINGS:
        return np.array(list(nx.kamada_kawai_layout(nx.from_scipy_sparse_array(links.sign())).values()))
    # Springs take quadratic time. Scaling by the distances to a few pivots is linear (Brandes and Pich).
    rng = np.random.default_rng(0)
    squares = shortest_path(links, unweighted=True, indices=rng.choice(n, _PIVOTS, replace=False)).T ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    points = np.linalg.svd(centred, full_matrices=False)[0][:, :2]
    return np.asarray(points / np.abs(points).max() + rng.normal(0, 0.01, points.shape))


def _layout(graph: FeedbackGraph) -> Floats:
    """Place the connected parts in rows, the largest first."""
    from scipy.sparse.csgraph import connected_components

    links = (graph.matrix + graph.matrix.T).tocsr()
    part_of = connected_components(links)[1]
    parts = np.split(np.argsort(part_of, kind="stable"), np.bincount(part_of).cumsum()[:-1])
    points, x, y, height = np.zeros((graph.n_arms, 2)), 0.0, 0.0, 0.0
    for arms in sorted(parts, key=len, reverse=True):
        side = math.sqrt(len(arms))
        if x + side > 1.3 * math.sqrt(graph.n_arms):
            x, y, height = 0.0, y - height, 0.0
        shape = _part_layout(links[arms][:, arms]) if len(arms) > 1 else np.zeros((1, 2))
        points[arms] = side * (0.4 * shape + [0.5, -0.5]) + [x, y]
        x, height = x + side, max(height, side)
    return points


def _marks(graph: FeedbackGraph, mark: Any) -> tuple[list[str], Floats, dict[int, str], str]:
    """Return each arm's colour and amount, some notes, and a title."""
    n, title = graph.n_arms, ""
    colours, amounts, notes = [_PLAIN] * n, np.zeros(n), {}
    if isinstance(mark, GraphNumber | LowerBound):
        labels = getattr(mark.problem if isinstance(mark, LowerBound) else mark, "labels", ())
        if list(labels) != list(graph.labels):
            raise InputError("What is to be marked belongs to another graph.")
    if isinstance(mark, LowerBound):
        title = f"lower bound {mark.value:.4g} {mark.unit}"
        for (arm,), rate in mark.allocation:
            amounts[arm] = rate
        for arm in np.flatnonzero(mark.problem.gaps == 0).tolist():
            colours[arm], amounts[arm], notes[arm] = COLOURS[4], 0.0, "best"
    elif isinstance(mark, GraphNumber):
        title = f"{mark.name} {mark.text}"
        groups = mark.witness if mark.name == "clique cover" else [mark.witness]
        for group, colour in zip(groups, itertools.cycle(COLOURS[5::-1])):
            for arm in group:
                colours[arm] = colour
        amounts = amounts if mark.weights is None else mark.weights
    elif mark is not None:
        amounts = floats(Labels.of(graph.labels).join(mark, "amounts to mark"), "amounts to mark", size=n)
        require(amounts >= 0, amounts, "The amounts to mark", "be at least 0")
    for arm in np.flatnonzero(amounts).tolist():
        colours[arm], notes[arm] = COLOURS[5], f"{amounts[arm]:.3g}"
    return colours, amounts, notes, title


def draw_graph(
    graph: Any, mark: Any = None, *, ax: Any = None, positions: Mapping[Hashable, Any] | None = None
) -> Any:
    """Draw a feedback graph, and return the Matplotlib axis. An arm without a loop has a dashed rim.

    Parameters
    ----------
    graph : FeedbackGraph, problem, NetworkX graph or list of edges
    mark : GraphNumber, LowerBound or array_like, optional
        A witness is coloured. An allocation, or any amount for each arm, also sets the arms' areas.
    ax : Matplotlib axis, optional
    positions : dict, optional
        Where to put each node, by its label.
    """
    import networkx as nx

    graph = as_graph(graph)
    colours, amounts, notes, title = _marks(graph, mark)
    points = _layout(graph) if positions is None else placed(graph.labels, positions)
    sizes = min(330.0, 9000 / graph.n_arms + 2) * (1 + 2 * amounts / (amounts.max() or 1.0))
    ax, pairs = axis(ax), np.column_stack([graph.tails, graph.shows.heads])
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) if graph.directed else (pairs[:, 0] < pairs[:, 1])]
    drawn = nx.empty_graph(graph.n_arms, nx.DiGraph)
    drawn.add_edges_from(pairs.tolist())
    few, arrows = graph.n_arms <= _MOST_LABELS, graph.directed and len(pairs) <= _MOST_ARROWS
    style = {"edge_color": "0.6", "width": 1.0 if few else 0.3, "node_size": sizes}
    nx.draw_networkx_edges(drawn, dict(enumerate(points)), ax=ax, arrows=arrows, **style)
    for rim, arms in ("-", np.flatnonzero(graph.loops)), ("--", np.flatnonzero(~graph.loops)):
        fill = [colours[arm] for arm in arms]
        ax.scatter(
            *points[arms].T, sizes[arms], fill, edgecolors="0.2", linewidths=few, linestyle=rim, zorder=2
        )
    for arm in range(graph.n_arms if few else 0):
        ax.text(*points[arm], escaped(graph.labels[arm]), ha="center", va="center", fontsize=8)
        if arm in notes:
            above = {"xytext": (0, math.sqrt(sizes[arm]) / 2 + 3), "textcoords": "offset points"}
            ax.annotate(
                notes[arm], points[arm], ha="center", fontsize=8, weight="bold", bbox=_BACKING, **above
            )
    ax.set_title(title, fontsize=10)
    ax.margins(0.12)
    ax.set_axis_off()
    return ax
