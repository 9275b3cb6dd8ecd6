"""The outcome of an experiment file."""

import itertools
import math
import os
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import unknown
from .figures.plots import axis, escaped, finish, styles
from .result import Result, confidence_interval
from .tables import Tabular, write_csv

_LOG_SCALE_RATIO = 30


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
    """The `Result` of each cell, and the names of the swept parameters."""

    parameters: list[str]
    cells: list[tuple[Cell, Result]]

    @property
    def failures(self) -> dict[str, Exception]:
        """The error of each policy that raised one."""
        return {
            f"{label} on {cell.name}": error
            for cell, result in self.cells
            for label, error in result.failures.items()
        }

    def rows(self) -> list[dict[str, Any]]:
        """Return the final regret of each instance, policy and point of the grid."""
        return [
            {
                "instance": cell.instance,
                **cell.origins[label],
                **cell.settings,
                "reference": result.reference,
                **row,
            }
            for cell, result in self.cells
            for label, row in result.to_dict()["policies"].items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the results, as ``polyarm run --json`` prints them."""
        failures = {label: str(error) for label, error in self.failures.items()}
        return {"parameters": self.parameters, "results": self.rows(), "failures": failures}

    def to_frame(self) -> Any:
        """Return the pandas table of `Result.to_frame`, with the instance and the grid."""
        import pandas as pd

        frames = []
        for cell, result in (pair for pair in self.cells if pair[1].regret):
            frame = result.to_frame()
            keys = [
                {"instance": cell.instance, **cell.origins[label], **cell.settings}
                for label in frame.pop("policy")
            ]
            frames.append(pd.DataFrame(keys, columns=["instance", "policy", *self.parameters]).join(frame))
        return pd.concat(frames, ignore_index=True)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write `to_frame` as CSV."""
        write_csv(self.to_frame(), path)

    def plot(self, parameter: str | None = None, *, ax: Any = None) -> Any:
        """Draw final regret, with 95% intervals, against a parameter: by default the first, or the instance.

        A policy without that parameter is drawn level.
        """
        names = [*self.parameters, "instance"]
        parameter = parameter or names[0]
        if parameter not in names:
            raise unknown("swept parameter", parameter, names)
        rows, ax = self.rows(), axis(ax)
        values = list({str(row[parameter]): row[parameter] for row in rows if parameter in row}.values())
        numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in values)
        varied = [
            name
            for name in names
            if name != parameter and len({str(row[name]) for row in rows if name in row}) > 1
        ]
        lines: dict[str, list[tuple[Any, float, float, float]]] = {}
        for row in rows:
            label = ", ".join([row["policy"], *(f"{name}={row[name]}" for name in varied if name in row)])
            low, high = confidence_interval(np.array(row["regrets"]))
            point = row["mean"], row["mean"] - low, high - row["mean"]
            lines.setdefault(label, []).extend(
                (x, *point) for x in ([row[parameter]] if parameter in row else values)
            )
        for (label, points), style, marker in zip(lines.items(), styles(), itertools.cycle("osD^v")):
            x, mean, *widths = zip(*(sorted(points) if numeric else points))
            ax.errorbar(
                x if numeric else list(map(escaped, x)),
                mean,
                np.maximum(widths, 0),
                label=escaped(label),
                marker=marker,
                markersize=4,
                capsize=2,
                **style,
            )
        log = numeric and min(values) > 0 and max(values) >= _LOG_SCALE_RATIO * min(values)
        if log:
            ax.set_xscale("log")
        references = " or the ".join(dict.fromkeys(row["reference"] for row in rows))
        return finish(ax, escaped(parameter), f"final regret against the {references}")

    def _table(self, style: str) -> str:
        from tabulate import tabulate

        names = ["instance", "policy", *self.parameters]
        table = [
            [
                *(row.get(name, "") for name in names),
                len(row["regrets"]),
                f"{row['mean']:.6g}",
                "" if math.isnan(row["sem"]) else f"{row['sem']:.3g}",
                row["reference"],
            ]
            for row in self.rows()
        ]
        headers = [*names, "runs", "final regret", "standard error", "against the"]
        return str(tabulate(table, headers, tablefmt=style, disable_numparse=True))
