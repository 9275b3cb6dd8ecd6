"""The outcome of an experiment file."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import unknown
from ..policies.base import as_text
from .figures.plots import axis, escaped, finish, runs_title, styles
from .intervals import confidence_interval, estimate
from .result import Result, meaning_of_constant, regret_cells
from .slopes import Constant
from .tables import Tabular, render, write_csv

_LOG_SCALE_RATIO = 30

# In characters: what fits side by side under an axis, and the longest tick that may be slanted.
_AXIS_WIDTH, _LONGEST_TICK = 55, 24


def _text(value: Any) -> str:
    listed = isinstance(value, list | tuple | np.ndarray)
    return f"[{', '.join(map(_text, value))}]" if listed else as_text(value)


class Cell(NamedTuple):
    """One simulation of an experiment."""

    instance: str
    settings: dict[str, Any]
    """The grid's values for the instance and the horizon."""
    origins: dict[str, dict[str, Any]]
    """For each label, the policy as typed and the grid's values for it."""

    @property
    def name(self) -> str:
        """The instance, with its settings."""
        return ", ".join([self.instance, *(f"{key}={value}" for key, value in self.settings.items())])


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Tabular):
    """The `Result` of each cell, the names of the swept parameters, and each cell's constant C."""

    parameters: list[str]
    cells: list[tuple[Cell, Result]]
    constants: list[Constant | None]

    @property
    def failures(self) -> dict[str, Exception]:
        """The error of each policy that raised one."""
        return {
            f"{label} on {cell.name}": error
            for cell, result in self.cells
            for label, error in result.failures.items()
        }

    def _lines(self) -> Iterator[tuple[dict[str, Any], Result, str, Constant | None]]:
        for (cell, result), constant in zip(self.cells, self.constants):
            for label in result.regret:
                yield (
                    {"instance": cell.instance, **cell.origins[label], **cell.settings},
                    result,
                    label,
                    constant,
                )

    def rows(self) -> list[dict[str, Any]]:
        """Return the final regret and the late slope of each instance, policy and point of the grid.

        ``bound`` is the proved lower end of C, or None. On random instances it is their mean.
        """
        return [
            {
                **keys,
                "reference": result.reference,
                **result.to_dict()["policies"][label],
                **dict(zip(("late_slope", "late_slope_sem"), estimate(result.late_slopes[label]))),
                "bound": constant and constant.lower,
            }
            for keys, result, label, constant in self._lines()
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the results, as ``polyarm run --json`` prints them."""
        failures = {label: str(error) for label, error in self.failures.items()}
        return {"parameters": self.parameters, "results": self.rows(), "failures": failures}

    def to_frame(self) -> Any:
        """Return the pandas table of `Result.to_frame`, with the instance, the grid and the ``bound``."""
        import pandas as pd

        frames = []
        for (cell, result), constant in zip(self.cells, self.constants):
            if not result.regret:
                continue
            frame = result.to_frame()
            frame["late_slope"] = np.concatenate(list(result.late_slopes.values()))
            frame["bound"] = constant.lower if constant else math.nan
            keys = [
                {"instance": cell.instance, **cell.origins[label], **cell.settings}
                for label in frame.pop("policy")
            ]
            frames.append(pd.DataFrame(keys, columns=["instance", "policy", *self.parameters]).join(frame))
        return pd.concat(frames, ignore_index=True)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `to_frame` as CSV."""
        write_csv(self.to_frame(), path)

    def plot(self, parameter: str | None = None, *, ax: Any = None, slope: bool = False) -> Any:
        """Draw final regret, with 95% intervals, against a parameter: by default the first, or the instance.

        A policy without that parameter is drawn level, and the bound is C ln T. With ``slope``, late slopes
        are drawn against C itself, which is the fair comparison.
        """
        names = [*self.parameters, "instance"]
        parameter = parameter or names[0]
        if parameter not in names:
            raise unknown("swept parameter", parameter, names)
        rows, ax = [keys for keys, *_ in self._lines()], axis(ax)
        values = {_text(row[parameter]): row[parameter] for row in rows if parameter in row}
        numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in values.values())
        places = values if numeric else {text: k + 1 for k, text in enumerate(values)}
        varied = [
            name
            for name in names
            if name != parameter and len({_text(row[name]) for row in rows if name in row}) > 1
        ]
        lines: dict[str, dict[Any, tuple[float, float, float]]] = {}
        bounds: dict[str, dict[Any, float]] = {}
        for row, result, label, constant in self._lines():
            samples = result.late_slopes[label] if slope else result.regret[label][:, -1]
            mean, (low, high) = samples.mean(), confidence_interval(samples)
            settings = {name: f", {name}={_text(row[name])}" for name in varied if name in row}
            of_cell = "".join(text for name, text in settings.items() if name not in self._of_policies)
            for x in [places[_text(row[parameter])]] if parameter in row else places.values():
                lines.setdefault(row["policy"] + "".join(settings.values()), {})[x] = (
                    mean,
                    mean - max(low, min(samples.min(), 0)),
                    high - mean,
                )
                if constant and constant.lower < math.inf:
                    name, factor = (
                        ("lower bound C", 1.0) if slope else ("C ln T (asymptote)", math.log(result.horizon))
                    )
                    bounds.setdefault(name + of_cell, {})[x] = constant.lower * factor
        for (label, points), style in zip(lines.items(), styles()):
            means, *widths = zip(*(points[x] for x in sorted(points)))
            ax.errorbar(
                sorted(points), means, np.maximum(widths, 0), label=escaped(label), capsize=2, **style
            )
        for (label, heights), style in zip(bounds.items(), styles()):
            style |= {"color": "black", "linewidth": 0.8, "markerfacecolor": "white"}
            ax.plot(*zip(*sorted(heights.items())), label=escaped(label), **style)
        xlabel = parameter
        if not numeric and max(map(len, places)) > _LONGEST_TICK:
            ax.locator_params(axis="x", integer=True)
            xlabel += ", by its place in the grid"
        elif not numeric:
            crowded = len(places) * (max(map(len, places)) + 2) > _AXIS_WIDTH
            slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
            ax.set_xticks(list(places.values()), list(map(escaped, places)), **slant)
        elif min(values.values()) > 0 and max(values.values()) >= _LOG_SCALE_RATIO * min(values.values()):
            ax.set_xscale("log")
        references = " or the ".join(dict.fromkeys(result.reference for _, result in self.cells))
        ylabel = "late slope: regret per ln t" if slope else f"final regret against the {references}"
        title = runs_title(len(result.regret[label]) for _, result, label, _ in self._lines())
        return finish(ax, escaped(xlabel), ylabel, title)

    @property
    def _of_policies(self) -> set[str]:
        return set(self.parameters) - self.cells[0][0].settings.keys()

    def _table(self, style: str) -> str:
        names, bounded = ["instance", "policy", *self.parameters], any(self.constants)
        if len({cell.instance for cell, _ in self.cells}) == 1:
            names.remove("instance")
        qualified = any(result.reference != "optimum" for _, result in self.cells)
        table = []
        for row, result, label, constant in self._lines():
            final, slopes = result.regret[label][:, -1], result.late_slopes[label]
            against = [str(constant), constant.ratio(*estimate(slopes))] if constant else ["", ""]
            keys, regret = [row.get(name, "") for name in names], regret_cells(*estimate(final), style)
            table.append([*keys, len(final), *regret, *[result.reference] * qualified, *against * bounded])
        headers = [*names, "runs", "final regret", *["standard error"] * (style != "latex")]
        headers += ["measured against"] * qualified
        headers += ["C", "late slope / C"] * bounded
        return render(headers, table, style, labels=len(names)) + meaning_of_constant(style) * bounded
