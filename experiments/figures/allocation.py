"""A semi-bandit's allocation, drawn on the graph whose edges are its items: for routes, a map."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...envs.semibandit import SemiBandit
from ...lowerbounds.result import LowerBound
from ...oracles.sets.edges import Edges
from ...oracles.sets.matchings.bipartite import Matchings
from .plots import COLOURS, allocated_plays, axis, escaped, placed

_MOST_LABELS, _MOST_PLACES = 60, 24  # names on a graph, and on a map of routes
_MOST_ARROWS = 300  # With more edges, plain lines are clearer and far quicker.
_MOST_PLACED = 5000  # edges of a graph that has no coordinates
_BEST, _EXPLORED, _IDLE = COLOURS[4], COLOURS[0], "0.8"
_WIDEST = 5.0
_SIDES = (1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1)  # of a node, for its name
_ACROSS, _UP = ("center", "left", "right"), ("center", "bottom", "top")


def require_drawable(problem: Any, *, has_positions: bool = False) -> None:
    """Raise an `InputError` unless the problem has a graph, whose nodes have places or are few."""
    if not isinstance(problem, SemiBandit):
        if not hasattr(problem, "graph"):
            raise InputError(f"{problem!r} has no graph to draw on.")
    elif not isinstance(problem.actions, Matchings):
        if not isinstance(edges := getattr(problem.actions, "edges", None), Edges):
            raise InputError(f"The items of {problem.actions!r} are not the edges of a graph.")
        if len(edges) > _MOST_PLACED and edges.coordinates is None and not has_positions:
            raise InputError(
                f"The graph has {len(edges):,} edges. Without coordinates or positions for its nodes, "
                f"at most {_MOST_PLACED:,} are drawn."
            )


def plot_allocation(
    bound: LowerBound, *, ax: Any = None, positions: Mapping[Hashable, Any] | None = None
) -> Any:
    """Draw a bound's allocation on its graph, and return the Matplotlib axis.

    On paths, trees and matchings, an optimal action is orange, and every other edge is as wide as the
    square root of its plays. Nodes stand at the graph's coordinates if it has any, or else at
    ``positions``, which places each node by its id and comes first. On a feedback graph this is `draw_graph`.
    """
    from matplotlib.lines import Line2D

    problem = bound.problem
    if not isinstance(problem, SemiBandit):
        from .feedback_graph import draw_graph

        return draw_graph(problem, bound, ax=ax, positions=positions)
    require_drawable(problem, has_positions=positions is not None)
    actions, ax = problem.actions, axis(ax)
    edges, points = _layout(actions, positions)
    rates, best = allocated_plays(bound, len(edges)), problem.best_action
    rates[best] = 0
    _draw_edges(ax, edges, points, rates, best)
    ends = [edges.number(getattr(actions, end)) for end in ("source", "target") if hasattr(actions, end)]
    if positions is None and edges.coordinates is not None:
        # Away from the equator, a degree of longitude is shorter than one of latitude.
        degrees = (np.abs(points) <= (180, 90)).all()
        ax.set_aspect(1 / max(math.cos(math.radians(points[:, 1].mean() * degrees)), 0.2))
    keys = [Line2D([], [], color=_BEST, linewidth=2), Line2D([], [], color=_EXPLORED, linewidth=_WIDEST)]
    unit = "plays per ln T" if "ln T" in bound.unit else "samples"
    names = ["a best route" if ends else "an optimal action", f"{rates.max():.3g} {unit}"]
    ax.legend(keys, names, frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2)
    proved = bound.lower > 0 or bound.status == "optimal"
    title = f"lower bound {bound.value:.6g} {bound.unit}" if proved else "no lower bound was proved"
    ax.set_title(title + bound.caveat.replace("; ", "\n"), fontsize=10)
    ax.set_axis_off()
    _draw_nodes(ax, edges, points, ends, _interest(edges, rates, best))
    return ax


def _layout(actions: Any, positions: Mapping[Hashable, Any] | None) -> tuple[Edges, Floats]:
    """Return a set's edges, and a place for each node."""
    if isinstance(actions, Matchings):
        sides = actions.n_rows, actions.n_columns
        heads = actions.n_rows + actions.columns
        names: list[Hashable] = [""] * sum(sides)
        for row, column, pair in zip(actions.rows, heads, actions.sided_labels):
            names[row], names[column] = pair
        points = [(side, -(k + 0.5) / count) for side, count in enumerate(sides) for k in range(count)]
        edges = Edges(names, actions.rows, heads, False)
        return edges, np.array(points) if positions is None else placed(names, positions)
    edges = actions.edges
    if positions is not None:
        return edges, placed(edges.nodes, positions)
    if edges.coordinates is not None:
        return edges, _completed(edges, edges.coordinates)
    import networkx as nx

    graph = nx.empty_graph(len(edges.nodes))
    graph.add_edges_from(zip(edges.tails.tolist(), edges.heads.tolist()))
    springs = nx.kamada_kawai_layout(graph) if len(graph) <= 1000 else nx.spring_layout(graph, seed=0)
    return edges, np.array(list(springs.values()))


def _completed(edges: Edges, coordinates: Floats) -> Floats:
    """Put each node that has no coordinates amid its neighbours."""
    missing = ~np.asarray(np.isfinite(coordinates).all(axis=1))
    points = np.where(missing[:, None], coordinates[~missing].mean(axis=0), coordinates)
    nodes, others = np.append(edges.tails, edges.heads), np.append(edges.heads, edges.tails)
    degrees = np.bincount(nodes, minlength=len(points))
    missing &= degrees > 0
    for _ in range(100 * int(missing.any())):
        for column in points.T:
            column[missing] = np.bincount(nodes, column[others], len(points))[missing] / degrees[missing]
    return points


def _draw_edges(ax: Any, edges: Edges, points: Floats, rates: Floats, best: Ints) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.patches import FancyArrowPatch

    layers = np.where(np.isin(np.arange(len(edges)), best), 2, rates > 0)
    colours = np.array([_IDLE, _EXPLORED, _BEST])[layers]
    thinnest = 0.4 if len(edges) <= _MOST_PLACED else 0.1
    widths = np.where(layers == 2, 2.0, thinnest + _WIDEST * np.sqrt(rates / (rates.max() or 1)))
    if len(edges) > _MOST_ARROWS:
        order = np.argsort(layers, kind="stable")
        segments = np.stack([points[edges.tails], points[edges.heads]], axis=1)[order]
        lines = LineCollection(list(segments), colors=colours[order].tolist(), linewidths=widths[order])
        ax.add_collection(lines).set_capstyle("round")
        return
    repeats = Counter[tuple[int, ...]]()
    for item, (tail, head) in enumerate(zip(edges.tails, edges.heads)):
        ends = tuple(sorted((tail, head)))
        bend, repeats[ends] = 0.2 * repeats[ends] * (1 if tail < head else -1), repeats[ends] + 1
        arrow = FancyArrowPatch(
            points[tail],
            points[head],
            color=colours[item],
            linewidth=widths[item],
            mutation_scale=10,
            zorder=1 + layers[item] / 4,
            arrowstyle="->" if edges.directed else "-",
            connectionstyle=f"arc3,rad={bend}",
        )
        ax.add_patch(arrow)


def _draw_nodes(ax: Any, edges: Edges, points: Floats, ends: list[int], interest: Floats) -> None:
    """Mark all nodes. Name the ends, and then by their ``interest`` those whose name finds a free place."""
    from matplotlib.patheffects import withStroke

    few, names, figure = len(points) <= _MOST_LABELS, edges.names, ax.get_figure(root=True)
    ax.scatter(*points.T, s=14 if few else 600 / len(points), color="black", linewidths=0, zorder=3)
    ax.scatter(*points[ends].T, s=45, color="white", edgecolors="black", zorder=3)
    figure.draw_without_rendering()  # Only now do texts have their sizes on the page.
    texts = {node: f"{word} {names[node]}" for node, word in zip(ends, ("from", "to"))}
    for node in np.argsort(-interest, kind="stable")[: _MOST_PLACES if ends else _MOST_LABELS].tolist():
        texts.setdefault(node, str(names[node]))
    dots, taken = ax.transData.transform(points), list[Any]()

    def fits(label: Any, across: int, up: int, may_hide_dots: bool) -> bool:
        label.set(ha=_ACROSS[across], va=_UP[up], position=(4 * across, 3 * up))
        box = label.get_window_extent().padded(figure.dpi * (0.01 if few else 0.08))
        free = not box.count_overlaps(taken) and (may_hide_dots or not box.count_contains(dots))
        if free and figure.bbox.x0 <= box.x0 and box.x1 <= figure.bbox.x1:
            taken.append(box)
            return True
        return False

    for node, text in texts.items():
        label = ax.annotate(escaped(text), points[node], (0, 0), textcoords="offset points", zorder=4)
        label.set(path_effects=[withStroke(linewidth=2, foreground="w")], in_layout=False)
        label.set(fontsize=8 if node in ends else 7, fontweight="bold" if node in ends else "normal")
        tries = (False, True) if interest[node] == math.inf or not few else (False,)
        if not any(fits(label, *side, each) for each in tries for side in _SIDES) and node not in ends:
            label.remove()


def _interest(edges: Edges, rates: Floats, best: Ints) -> Floats:
    """Return the most plays of an edge at each node, or infinity on the best action."""
    interest = np.zeros(len(edges.nodes))
    for nodes in edges.tails, edges.heads:
        np.maximum.at(interest, nodes, rates)
        interest[nodes[best]] = math.inf
    return interest
