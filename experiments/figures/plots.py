"""Figures of a simulation, and what all figures share."""

import itertools
import math
import textwrap
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError, unknown
from ...lowerbounds.result import LowerBound
from ..intervals import confidence_interval, estimate
from ..result import Result
from ..slopes import PER_LOG_ROUND, Constant, late_start

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_MARKERS = "osD^vPX<"
_DASHES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)))

_WIDE_RATIO = 50
"""Numbers that differ by more than this factor get a logarithmic axis, with ticks at powers of 10."""

_OWN_FIGURE, _INCHES = "polyarm", (6.0, 3.8)
_LEGEND_POINTS, _BELOW_LABEL_INCHES = 9, 0.5
_LETTER_WIDTH = 0.52  # as a share of the font's size
_BANDS = {
    "mean": "mean of {:,} runs, with its 95% interval",
    "quantiles": "median of {:,} runs, with the middle 80%",
}


def escaped(label: object) -> str:
    """Return a user's label so that Matplotlib shows it as typed: not as mathematics, and not hidden."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def new_figure(make: Any = None) -> Any:
    """Return the axis of a new figure. By default it is only to be saved: no window or notebook shows it."""
    from matplotlib.figure import Figure

    figure = (make or Figure)(figsize=_INCHES, layout="constrained")
    figure.set_gid(_OWN_FIGURE)
    return figure.subplots()


def axis(ax: Any) -> Any:
    """Return ``ax``, or the axis of a new figure. From now on, saved figures embed TrueType fonts."""
    import matplotlib.pyplot as plt

    # Publishers refuse Matplotlib's default, Type 3. The setting is read only when a figure is saved.
    plt.rcParams.update({"pdf.fonttype": 42, "ps.fonttype": 42})
    if ax is None:
        ax = new_figure(plt.figure)
    return ax


def placed(nodes: Sequence[Hashable], positions: Mapping[Hashable, Any]) -> Floats:
    """Return the point that a user gave for each node."""
    if missing := [node for node in nodes if node not in positions]:
        raise InputError(f"positions lacks the node {missing[0]!r}.")
    return np.array([positions[node] for node in nodes], float)


def styles() -> Iterator[dict[str, Any]]:
    """Yield the colour, the dashes and the marker of each line in turn. They differ without colour too."""
    for colour, dash, marker in zip(*map(itertools.cycle, (COLOURS, _DASHES, _MARKERS))):
        yield {"color": colour, "linestyle": dash, "marker": marker, "markersize": 4}


def _space_ticks(scale: Any) -> None:
    """Give a logarithmic axis of few decades plain, sparse numbers. Matplotlib's would overlap."""
    from matplotlib import ticker

    low, high = sorted(scale.get_view_interval())
    if scale.get_scale() == "log" and high < _WIDE_RATIO * low:
        sparse = ticker.LogLocator(subs=(1, 2, 5)) if high > 6 * low else ticker.MaxNLocator(5, integer=True)
        scale.set(major_locator=sparse, major_formatter="{x:,g}", minor_formatter=ticker.NullFormatter())
    elif scale.get_scale() == "linear" and scale.axis_name == "x" and scale.isDefault_majloc:
        scale.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))


def _legend(ax: Any, labels: list[str], title: str | None) -> None:
    """Put the legend under the axis, where it hides nothing, if the figure makes room for it."""
    from matplotlib import rcParams
    from matplotlib.transforms import ScaledTranslation

    points = min(_LEGEND_POINTS, rcParams["font.size"])
    if title:
        letters = ax.bbox.width / ax.figure.dpi * 72 / (_LETTER_WIDTH * points)
        title = textwrap.fill(title, max(int(letters), 20))
    figure, options = ax.get_figure(root=True), {"frameon": False, "title": title, "handlelength": 3}
    options |= {"fontsize": points, "title_fontsize": points}
    if figure.get_layout_engine() is None:
        ax.legend(**options)
        return
    entry_inches = (_LETTER_WIDTH * max(map(len, labels)) + 5) * points / 72
    columns = int(np.clip(1.15 * ax.bbox.width / figure.dpi / entry_inches, 1, len(labels)))
    slanted = any(each.get_rotation() for each in ax.get_xticklabels())
    drop = ScaledTranslation(0, -_BELOW_LABEL_INCHES * (1 + 1.2 * slanted), figure.dpi_scale_trans)
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + drop,
        ncols=columns,
        **options,
    )
    if figure.get_gid() == _OWN_FIGURE:
        figure.set_figheight(_INCHES[1] + 0.2 * math.ceil(len(labels) / columns) + 0.5 * slanted)


def finish(ax: Any, xlabel: str, ylabel: str, legend_title: str | None = None) -> Any:
    """Label an axis, give it its legend, and return it."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    _space_ticks(ax.xaxis)
    _space_ticks(ax.yaxis)
    if labels := ax.get_legend_handles_labels()[1]:
        _legend(ax, labels, legend_title)
    return ax


def runs_title(counts: Iterable[int], band: str = "mean") -> str:
    """Return what the lines and bands of a figure show."""
    least, most = min(counts := list(counts)), max(counts)
    return (
        "one run"
        if most == 1
        else _BANDS[band].format(least).replace(" runs", " runs" if least == most else " or more runs")
    )


def _draw_bound(ax: Any, rounds: Any, bound: Any, name: Any, dash: Any) -> None:
    """Draw a function of t or C ln t as a line, and a bound that holds at one horizon as a point."""
    points: tuple[Any, Any]
    style = {"linestyle": dash}
    if callable(bound):
        at = partial(bound, horizon=int(rounds[-1])) if getattr(bound, "tuned", False) else bound
        points, default = (rounds, [float(at(int(t))) for t in rounds]), "bound"
    elif not isinstance(bound, LowerBound | Constant):
        raise InputError(f"bound must be a lower bound or a function of the round, not {bound!r}.")
    elif "regret" not in getattr(bound, "unit", PER_LOG_ROUND):
        raise InputError(f"This bound counts {bound.unit}, so it cannot be drawn beside regret.")  # type: ignore[union-attr]
    elif bound.lower == math.inf:
        points, style, default = ([], []), {"linestyle": " "}, "the lower bound is infinite"
    elif isinstance(bound, LowerBound) and (horizon := bound.details.get("horizon")):
        points, default = ([horizon], [bound.lower]), f"{bound.method} lower bound"
        style = {"linestyle": " ", "marker": "^"}
    else:
        points, default = (
            (rounds, bound.lower * np.log(rounds)),
            f"{bound.lower:.4g} ln t (asymptote){bound.caveat}",
        )
    ax.plot(*points, color="black", linewidth=1, label=escaped(name or default), **style)


def _has_slope(bound: Any) -> bool:
    asymptotic = isinstance(bound, Constant) or getattr(bound, "unit", None) == PER_LOG_ROUND
    return asymptotic and bound.lower < math.inf


def _draw_slope(ax: Any, rounds: Any, curves: list[Floats], constant: Constant, name: Any) -> None:
    """Draw how each curve would go on from its late start, had it the slope C, as one line with gaps."""
    start = late_start(rounds)
    late = np.append(rounds[start:], math.nan)
    heights = [curve[start] + constant.lower * np.log(late / late[0]) for curve in curves]
    label = f"{name or 'lower bound'}: slope {constant.equation}"
    ax.plot(
        np.tile(late, len(curves)),
        np.concatenate(heights),
        color="black",
        linewidth=0.8,
        zorder=1.5,
        label=escaped(label),
    )


def plot_regret(result: Result, bound: Any, *, ax: Any, log: bool | None, slope: bool, band: str) -> Any:
    """Draw `Result.plot`."""
    if band not in _BANDS:
        raise unknown("band", band, _BANDS)
    if isinstance(bound, Mapping):
        pairs = list(bound.items())
    else:
        listed = [] if bound is None else bound if type(bound) in (list, tuple) else [bound]
        pairs = [(getattr(each, "label", None), each) for each in listed]
    ax, rounds, curves = axis(ax), result.checkpoints, []
    sloped = [pair for pair in pairs if slope and len(rounds) > 1 and _has_slope(pair[1])][:1]
    constant = Constant.of_bound(sloped[0][1]) if sloped else None
    for k, ((label, regret), style) in enumerate(zip(result.regret.items(), styles())):
        if band == "mean":
            curve, low, high = regret.mean(axis=0), *confidence_interval(regret)
        else:
            curve, low, high = np.quantile(regret, [0.5, 0.1, 0.9], axis=0)
        if constant and (ratio := constant.ratio(*estimate(result.late_slopes[label]))):
            label = f"{label} ({ratio})"
        # Markers are spaced along the curve, and staggered so that equal curves show both.
        spacing = (0.03 * (k % 5), 0.15) if len(rounds) > 2 else None
        ax.plot(rounds, curve, label=escaped(label), markevery=spacing, linewidth=1.3, **style)
        ax.fill_between(
            rounds, np.maximum(low, min(regret.min(), 0)), high, color=style["color"], alpha=0.2, linewidth=0
        )
        curves.append(curve)
    for pair, dash in zip(pairs, itertools.cycle(_DASHES[1:])):
        if constant and pair is sloped[0]:
            _draw_slope(ax, rounds, curves, constant, pair[0])
        else:
            _draw_bound(ax, rounds, pair[1], pair[0], dash)
    if result.change_points:
        # One line with gaps, since thousands of separate ones take seconds. It runs from bottom to top.
        heights = np.tile([0, 1, np.nan], len(result.change_points))
        grey = {"color": "0.75", "linewidth": 0.8, "zorder": 0, "transform": ax.get_xaxis_transform()}
        ax.plot(np.repeat(result.change_points, 3), heights, **grey)
    ax.set_xscale("log" if log or (log is None and sloped) else "linear")
    if log is None and sloped:
        ax.set_xlim(max(rounds[0], result.horizon / 100), result.horizon * 1.05)
    title = runs_title(map(len, result.regret.values()), band)
    title += "; in brackets, late slope / C" * bool(constant and constant.lower > 0)
    return finish(ax, "round", f"regret against the {result.reference}", title)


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
    values = np.concatenate(finals)
    if values.min() >= 0 and _WIDE_RATIO * (least := values[values > 0].min(initial=math.inf)) < values.max():
        # A run with no regret needs a linear stretch, from 0 to the first power of 10.
        linear = {} if values.all() else {"linthresh": 10 ** math.ceil(math.log10(least)), "linscale": 0.5}
        ax.set_xscale("symlog" if linear else "log", **linear)
        ax.set_xlim(-0.2 * least if linear else None, 1.5 * values.max())
    runs = f"in each of {min(map(len, finals)):,} runs"
    return finish(ax, f"regret at round {result.horizon:,} against the {result.reference}, {runs}", "")


def allocated_plays(bound: Any, n_items: int) -> Any:
    """Return how often a bound's allocation plays each item."""
    rates = np.zeros(n_items)
    for items, rate in bound.allocation:
        rates[items] += rate
    return rates


def plot_plays(result: Result, bound: Any, ax: Any) -> Any:
    """Draw `Result.plot_plays`."""
    n_items = next(iter(result.plays.values())).shape[1]
    if bound.problem.structure.n_choices != n_items or bound.unit != PER_LOG_ROUND:
        raise InputError("The bound must be the asymptotic regret bound of the problem that was simulated.")
    # Items of an optimal action are played nearly T times, whatever the allocation says.
    wanted = bound.details.get("observations") if hasattr(bound.problem, "actions") else None
    wanted = allocated_plays(bound, n_items) if wanted is None else np.asarray(wanted)
    if not (shown := wanted > 0).any():
        raise InputError("This bound asks for no exploration, so there is nothing to compare.")
    ax = axis(ax)
    for (label, plays), style in zip(result.plays.items(), styles()):
        measured = plays.mean(axis=0)[shown] / np.log(max(result.horizon, 2))
        hollow = {"marker": style["marker"], "edgecolors": style["color"], "facecolors": "none"}
        ax.scatter(wanted[shown], measured, s=30, linewidths=0.8, label=escaped(label), **hollow)
    ax.set(xscale="log", yscale="log")
    ends = [wanted[shown].min() / 2, wanted[shown].max() * 2]
    ax.plot(ends, ends, "--", color="black", linewidth=1, label="as allocated")
    title = runs_title(map(len, result.plays.values())).partition(", ")[0]
    return finish(ax, "an item's plays per ln T in the allocation", "its measured plays per ln T", title)
