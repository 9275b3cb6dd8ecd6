"""The outcome of a simulation."""

import html
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import InputError
from ..envs.problem import Problem
from ..lowerbounds.meaning import ASYMPTOTIC_MEANING
from ..policies.base import named_policies
from .intervals import estimate, half_width, standard_error
from .rounds import Runs
from .slopes import Constant, late_slopes, late_start
from .tables import Tabular, render, with_error, write_csv


@dataclass(frozen=True, eq=False, repr=False)
class Result(Tabular):
    """Regret, plays and time of each policy, by its label.

    Attributes
    ----------
    checkpoints : array, shape (n_checkpoints,)
        The rounds at which regret was kept. The last is the horizon.
    regret : dict of arrays, shape (runs, n_checkpoints)
        Pseudo-regret against `reference`.
    plays : dict of arrays, shape (runs, n_items)
        How often each item was played.
    seconds : dict of arrays, shape (runs,)
        The time of each run, without compiling.
    problem : Problem or None
        None for stored results on a problem that was defined in Python.
    reference : str
        What regret is measured against.
    failures : dict
        The error of each policy that raised one.
    late : bool
        Whether feedback was delayed, or came in batches.
    """

    checkpoints: Ints
    regret: dict[str, Floats]
    plays: dict[str, Ints]
    seconds: dict[str, Floats]
    problem: Problem | None
    reference: str
    approximation_offset: float | None
    change_points: list[int]
    failures: dict[str, Exception] = field(default_factory=dict)
    late: bool = False

    @classmethod
    def of(cls, policies: Mapping[str, Runs], checkpoints: Ints, **facts: Any) -> "Result":
        """Return the result of these runs of each policy."""
        regret = {label: runs.regret for label, runs in policies.items()}
        plays = {label: runs.plays for label, runs in policies.items()}
        seconds = {label: runs.seconds for label, runs in policies.items()}
        return cls(checkpoints, regret, plays, seconds, **facts)

    @property
    def horizon(self) -> int:
        """The number of rounds in a run."""
        return int(self.checkpoints[-1])

    @property
    def approximation_regret(self) -> dict[str, Floats]:
        """Regret against the share of the optimum that the problem's oracle guarantees."""
        offset = self.approximation_offset
        if offset is None:
            raise InputError("Approximation regret needs an (alpha, beta)-oracle and a known optimum.")
        return {label: regret + offset * self.checkpoints for label, regret in self.regret.items()}

    @property
    def late_slopes(self) -> dict[str, Floats]:
        """Each run's (R(T) − R(s)) / ln(T / s), where s is the last checkpoint up to a quarter of T."""
        return {label: late_slopes(regret, self.checkpoints) for label, regret in self.regret.items()}

    @property
    def verdict(self) -> str:
        """Which policy had the least regret, and which others are within chance of it, in one line."""
        finals = {label: regret[:, -1] for label, regret in self.regret.items()}
        if not finals:
            return "No policy finished."
        label = min(finals, key=lambda label: finals[label].mean())
        least = finals.pop(label)
        amount = f"after {self.horizon:,} rounds: {with_error(*estimate(least))}."
        if not finals:
            return f"The regret of {label} {amount}"
        text = f"{label} has the least regret {amount}"
        if len(least) < 2:
            return f"{text} One run cannot tell whether that is chance."
        # Runs share their noise, so they are compared in pairs. A stopped experiment may have uneven numbers.
        excess = {name: final[: len(least)] - least[: len(final)] for name, final in finals.items()}
        close = [name for name, each in excess.items() if not each.mean() > half_width(each)]
        return text + f" These runs cannot tell it from {', '.join(close)}." * bool(close)

    @property
    def caveat(self) -> str:
        """Which policies take the items to be independent, if they are not. Otherwise it is empty."""
        if not hasattr(getattr(self.problem, "structure", None), "covariance"):
            return ""
        kinds = {label: named_policies().get(label.partition(":")[0]) for label in self.regret}
        names = ", ".join(label for label, kind in kinds.items() if getattr(kind, "independent_items", False))
        return names and f"Made for independent items, with no guarantee on these correlated ones: {names}."

    def slopes(self, bound: Any) -> "Slopes":
        """Return a table of each policy's late slope over a lower bound's constant C, with its error."""
        return Slopes(self, Constant.of_bound(bound))

    def to_dict(self) -> dict[str, Any]:
        """Return the regret at the horizon, as ``polyarm run --json`` prints it."""
        finals = {label: regret[:, -1] for label, regret in self.regret.items()}
        policies = {
            label: {
                "mean": float(final.mean()),
                "sem": float(standard_error(final)),
                "regrets": final.tolist(),
            }
            for label, final in finals.items()
        }
        if self.approximation_offset is not None:
            for label, regret in self.approximation_regret.items():
                policies[label]["approximation_regret"] = float(regret[:, -1].mean())
        report = {"horizon": self.horizon, "reference": self.reference, "policies": policies}
        return report | ({"failures": {k: str(v) for k, v in self.failures.items()}} if self.failures else {})

    def to_frame(self, *, curves: bool = False) -> Any:
        """Return a pandas table with one row a run: final regret, time a decision, and plays of each item.

        With ``curves``, it has one row for each run and checkpoint, with the regret there.
        """
        import pandas as pd

        frames = []
        for label, regret in self.regret.items():
            runs = np.arange(len(regret))
            if curves:
                rounds = np.tile(self.checkpoints, len(runs))
                columns = {"run": runs.repeat(regret.shape[1]), "round": rounds, "regret": regret.ravel()}
            else:
                seconds = self.seconds[label] / self.horizon
                columns = {"run": runs, "regret": regret[:, -1], "seconds_a_decision": seconds}
            frame = pd.DataFrame({"policy": label, **columns, "reference": self.reference})
            frames.append(
                frame if curves else frame.join(pd.DataFrame(self.plays[label]).add_prefix("plays_"))
            )
        return pd.concat(frames, ignore_index=True)

    def to_csv(self, path: str | os.PathLike[str], *, curves: bool = False) -> None:
        """Write `to_frame` as CSV."""
        write_csv(self.to_frame(curves=curves), path)

    def plot(
        self,
        bound: Any = None,
        *,
        ax: Any = None,
        log: bool | None = None,
        slope: bool = True,
        band: str = "mean",
    ) -> Any:
        """Draw regret against the round, and return the Matplotlib axis.

        Parameters
        ----------
        bound : optional
            A lower bound; a function of t; or a list or dictionary of these. The upper bound of a policy that
            is tuned to the horizon is drawn for this run's horizon.
        log : bool, optional
            Whether rounds have a logarithmic axis. By default they do if slopes are compared.
        slope : bool
            Whether an asymptotic bound is drawn as the slope C, from the late start of each curve, with the
            ratio of the slopes in the legend. If not, it is the curve C ln t.
        band : {"mean", "quantiles"}
            The mean with its 95% interval, or the median with the middle 80% of the runs.
        """
        from ..lowerbounds.guarantees.functions import RegretBound
        from .figures.plots import plot_regret

        given = bound.values() if isinstance(bound, Mapping) else bound
        for each in given if isinstance(given, Iterable) else [given]:
            label = getattr(each, "label", "")
            if self.late and (isinstance(each, RegretBound) or "upper bound" in label):
                raise InputError(f"These runs had late feedback, for which this does not hold: {label}.")
        return plot_regret(self, bound, ax=ax, log=log, slope=slope, band=band)

    def plot_spread(self, *, ax: Any = None) -> Any:
        """Draw the spread of final regret: each run, with the quartiles and the mean."""
        from .figures.plots import plot_spread

        return plot_spread(self, ax)

    def plot_plays(self, bound: Any, *, ax: Any = None) -> Any:
        """Draw each explored item's measured plays, per ln T, against those of the bound's allocation."""
        from .figures.plots import plot_plays

        return plot_plays(self, bound, ax)

    def _table(self, style: str) -> str:
        headers = ["policy", "runs", f"regret at {self.horizon:,} against the {self.reference}"]
        headers += ["standard error"] * (style != "latex") + ["µs a round"]
        rows = [
            [
                label,
                len(regret),
                *regret_cells(*estimate(regret[:, -1]), style),
                f"{1e6 * self.seconds[label].mean() / self.horizon:.3g}",
            ]
            for label, regret in self.regret.items()
        ]
        return render(headers, rows, style) + _under(self.caveat, style)


def regret_cells(mean: float, error: float, style: str) -> list[str]:
    """Return a mean and its standard error: in one rounded cell for a paper, and otherwise in two."""
    if style == "latex":
        return [with_error(mean, error)]
    return [f"{mean:.6g}", "" if math.isnan(error) else f"{error:.3g}"]


@dataclass(frozen=True, eq=False, repr=False)
class Slopes(Tabular):
    """A result beside the constant C of a lower bound. A ratio near 1 is the best that can last."""

    result: Result
    constant: Constant

    def to_dict(self) -> dict[str, Any]:
        """Return `Result.to_dict`, with the bound's interval and each policy's late slope."""
        report = self.result.to_dict()
        report["bound"] = dict(zip(("lower", "upper"), self.constant))
        for label, slopes in self.result.late_slopes.items():
            report["policies"][label] |= dict(zip(("late_slope", "late_slope_sem"), estimate(slopes)))
        return report

    def _table(self, style: str) -> str:
        result = self.result
        since = result.checkpoints[late_start(result.checkpoints)]
        headers = [
            "policy",
            "runs",
            f"regret at {result.horizon:,}",
            f"slope from {since:,}",
            "C",
            "slope / C",
        ]
        rows = [
            [
                label,
                len(slopes),
                with_error(*estimate(result.regret[label][:, -1])),
                with_error(*estimate(slopes)),
                str(self.constant),
                self.constant.ratio(*estimate(slopes)),
            ]
            for label, slopes in result.late_slopes.items()
        ]
        return render(headers, rows, style) + meaning_of_constant(style) + _under(result.caveat, style)


def meaning_of_constant(style: str) -> str:
    """Return the line under a table that has a column C."""
    return _under(f"C is {ASYMPTOTIC_MEANING}.", style)


def _under(text: str, style: str) -> str:
    return {"simple": f"\n\n{text}", "html": f"<p>{html.escape(text)}</p>"}.get(style, "") if text else ""
