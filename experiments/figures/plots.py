"""Figures of a simulation, and what all figures share."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...lowerbounds.result import LowerBound
from ..result import Result, confidence_interval

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_DASHES = ("-", "--", "-.", ":")


def escaped(label: object) -> str:
    """Return a user's label so that Matplotlib shows it as typed: not as mathematics, and not hidden."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def axis(ax: Any) -> Any:
    """Return ``ax``, or the axis of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(6, 4), layout="constrained")[1]


def placed(nodes: Sequence[Hashable], positions: Mapping[Hashable, Any]) -> Floats:
    """Return the point that a user gave for each node."""
    if missing := [node for node in nodes if node not in positions]:
        raise InputError(f"positions lacks the node {missing[0]!r}.")
    return np.array([positions[node] for node in nodes], float)


def styles() -> Iterator[dict[str, str]]:
    """Yield the colour and the dashes of each line in turn."""
    for dash, colour in itertools.cycle(itertools.product(_DASHES, COLOURS)):
        yield {"color": colour, "linestyle": dash}


def finish(ax: Any, xlabel: str, ylabel: str) -> Any:
    """Label an axis, give it its legend, and return it."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False)
    return ax


def _draw_bound(ax: Any, rounds: Any, bound: Any, name: Any, dash: str) -> None:
    """Draw a function of t or C ln t as a line, and a bound that holds at one horizon as a point."""
    points: tuple[Any, Any, str]
    if callable(bound):
        at = partial(bound, horizon=int(rounds[-1])) if getattr(bound, "tuned", False) else bound
        points, default = (rounds, [float(at(int(t))) for t in rounds], dash), "bound"
    elif not isinstance(bound, LowerBound):
        raise InputError(f"bound must be a lower bound or a function of the round, not {bound!r}.")
    elif "regret" not in bound.unit:
        raise InputError(f"This bound counts {bound.unit}, so it cannot be drawn beside regret.")
    elif bound.status == "infinite":
        points, default = ([], [], " "), "the lower bound is infinite"
    elif horizon := bound.details.get("horizon"):
        points, default = ([horizon], [bound.lower], "^"), f"{bound.method} lower bound"
    else:
        points, default = (rounds, bound.lower * np.log(rounds), dash), f"{bound.lower:.4g} ln t (asymptote)"
    ax.plot(*points, color="black", linewidth=1, label=escaped(name or default))


def plot_regret(result: Result, bound: Any, *, ax: Any, log: bool) -> Any:
    """Draw `Result.plot`."""
    ax, rounds = axis(ax), result.checkpoints
    for (label, regret), style in zip(result.regret.items(), styles()):
        ax.plot(rounds, regret.mean(axis=0), label=escaped(label), **style)
        ax.fill_between(rounds, *confidence_interval(regret), color=style["color"], alpha=0.2, linewidth=0)
    if not isinstance(bound, Mapping):
        listed = [] if bound is None else bound if isinstance(bound, list | tuple) else [bound]
        pairs = [(getattr(each, "label", None), each) for each in listed]
    else:
        pairs = list(bound.items())
    for (name, each), dash in zip(pairs, itertools.cycle(_DASHES[1:])):
        _draw_bound(ax, rounds, each, name, dash)
    if result.change_points:
        # One line with gaps, since thousands of separate ones take seconds. It runs from bottom to top.
        heights = np.tile([0, 1, np.nan], len(result.change_points))
        grey = {"color": "0.75", "linewidth": 0.8, "zorder": 0, "transform": ax.get_xaxis_transform()}
        ax.plot(np.repeat(result.change_points, 3), heights, **grey)
    ax.set_xscale("log" if log else "linear")
    return finish(ax, "round", f"regret against the {result.reference}")


def plot_spread(result: Result, ax: Any) -> Any:
    """Draw `Result.plot_spread`."""
    ax, finals = axis(ax), [regret[:, -1] for regret in result.regret.values()]
    for place, (final, style) in enumerate(zip(finals, styles())):
        offsets = np.linspace(-0.2, 0.2, len(final) + 2)[1:-1]
        ax.scatter(final, place + offsets, s=10, color=style["color"], alpha=0.5, linewidths=0)
    lines = {"color": "black"}
    mean = {"marker": "D", "markerfacecolor": "white", "markeredgecolor": "black"}
    options = {
        "showfliers": False,
        "showmeans": True,
        "medianprops": lines,
        "meanprops": mean,
        "widths": 0.55,
    }
    ax.boxplot(finals, positions=range(len(finals)), orientation="horizontal", **options)
    ax.set_yticks(range(len(finals)), [escaped(label) for label in result.regret])
    ax.invert_yaxis()
    return finish(ax, f"regret at round {result.horizon:,} against the {result.reference}", "")


def allocated_plays(bound: Any, n_items: int) -> Any:
    """Return how often a bound's allocation plays each item."""
    rates = np.zeros(n_items)
    for items, rate in bound.allocation:
        rates[items] += rate
    return rates


def plot_plays(result: Result, bound: Any, ax: Any) -> Any:
    """Draw `Result.plot_plays`."""
    n_items = next(iter(result.plays.values())).shape[1]
    if bound.problem.structure.n_choices != n_items or bound.unit != "regret per ln T":
        raise InputError("The bound must be the asymptotic regret bound of the problem that was simulated.")
    # Items of an optimal action are played nearly T times, whatever the allocation says.
    wanted = bound.details.get("observations") if hasattr(bound.problem, "actions") else None
    wanted = allocated_plays(bound, n_items) if wanted is None else np.asarray(wanted)
    if not (shown := wanted > 0).any():
        raise InputError("This bound asks for no exploration, so there is nothing to compare.")
    ax = axis(ax)
    for (label, plays), style, marker in zip(result.plays.items(), styles(), itertools.cycle("osD^v")):
        measured = plays.mean(axis=0)[shown] / np.log(max(result.horizon, 2))
        ax.scatter(wanted[shown], measured, s=18, marker=marker, color=style["color"], label=escaped(label))
    ax.set(xscale="log", yscale="log")
    ends = [wanted[shown].min() / 1.2, wanted[shown].max() * 1.2]
    ax.plot(ends, ends, "--", color="black", linewidth=1, label="as allocated")
    return finish(ax, "an item's plays per ln T in the allocation", "its measured plays per ln T")
