"""The report of `validate`."""

import html
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import InputError
from .intervals import half_width
from .result import Result

_WELL_ABOVE = 1.5
"""The report says so if the regret is this many times ESCB's, and the difference is not chance."""


@dataclass(frozen=True, eq=False)
class Audit:
    """How a policy's actions compare with exact ESCB's on the policy's own statistics.

    Where unseen items are covered first, those rounds have no index. They count in ``rounds`` and in nothing
    else, except that one which covers nothing is a violation. Under a range, every round has an index.

    Attributes
    ----------
    model : str
        What both policies assume.
    status : str
        "complete", or "time-limit" if the report covers less than was asked for.
    rounds, compared : int
        All rounds that were played, and those that have an index, summed over runs.
    violations : int
        Rounds in which the exact index exceeded δ_t + means·x + √(s·x) / ``epsilon``.
    agreement : float
        The share of compared rounds in which the action's index equals the exact one.
    mean_shortfall, worst_shortfall : float
        The exact index minus the action's, in units of δ_t.
    seconds, exact_seconds : float
        The mean time of a decision.
    resolved, confirmed, contradicted : int
        The rounds that SCIP solved again, as `polyarm.models.escb_socp`; those in which it proved the same
        index; and those in which it found a greater one, which is a fault of the exact search.
    result : Result or None
        Separate runs of the policy and of ESCB, on common noise, unless the time limit cut them short.
    """

    policy: str
    model: str
    status: str
    rounds: int
    compared: int
    violations: int
    first_violation: tuple[int, int] | None
    epsilon: float
    agreement: float
    mean_shortfall: float
    worst_shortfall: float
    seconds: float
    exact_seconds: float
    resolved: int
    confirmed: int
    contradicted: int
    result: Result | None

    @property
    def passed(self) -> bool:
        """Whether the guarantee held in every round, and the model contradicted none."""
        return self.violations == self.contradicted == 0

    @property
    def regret_difference(self) -> tuple[float, float]:
        """The policy's final regret minus ESCB's: the mean, and the half-width of its 95% interval."""
        if self.result is None:
            return math.nan, math.nan
        audited, exact = (regret[:, -1] for regret in self.result.regret.values())
        return float((audited - exact).mean()), float(half_width(audited - exact))

    @property
    def regret_is_worse(self) -> bool:
        """Whether the policy's regret is over 1.5 times ESCB's, by more than the interval's half-width."""
        mean, width = self.regret_difference
        return mean > (_WELL_ABOVE - 1) * min(self._regrets.values(), default=0.0) and not width >= mean

    @property
    def _regrets(self) -> dict[str, float]:
        curves = self.result.regret if self.result else {}
        return {label: float(regret[:, -1].mean()) for label, regret in curves.items()}

    @property
    def _share_equal(self) -> str:
        """The agreement in print, where only all of the rounds are 100%."""
        return "100%" if self.agreement == 1 else f"{np.minimum(self.agreement, 0.999):.1%}"

    def plot(self, bound: Any = None, **options: Any) -> Any:
        """Draw both regret curves, as `Result.plot` does."""
        if self.result is None:
            raise InputError("The time limit left no regret curves to draw.")
        return self.result.plot(bound, **options)

    def to_dict(self) -> dict[str, Any]:
        """Return the report, as ``polyarm validate --json`` prints it."""
        report = {name: value for name, value in vars(self).items() if name != "result"}
        return report | {
            "regret": self._regrets,
            "regret_difference": dict(zip(("mean", "half_width"), self.regret_difference)),
            "regret_is_worse": self.regret_is_worse,
        }

    @property
    def verdict(self) -> str:
        """The outcome, in one sentence."""
        if self.violations:
            text = f"FAILED: {self.policy} broke the guarantee in {self.violations:,} rounds"
        elif self.contradicted:
            text = "FAILED: a solver found a greater index than the exact search did"
        else:
            text = (
                f"Passed{' up to the time limit' * (self.status == 'time-limit')}: {self.policy} kept the "
                f"guarantee in all {self.rounds:,} rounds, and had ESCB's index in {self._share_equal}"
            )
        worse = f", {'but' if self.passed else 'and'} its regret is well above ESCB's" * self.regret_is_worse
        return f"{text}{worse}."

    def _table(self, style: str) -> str:
        from tabulate import tabulate

        where = ", first in run {}, round {}".format(*self.first_violation) if self.first_violation else ""
        compared = (
            "all compared" if self.compared == self.rounds else f"{self.compared:,} after every item was seen"
        )
        rows = [
            ["assumes", self.model],
            ["rounds", f"{self.rounds:,} ({compared})"],
            ["violations", f"{self.violations:,} of the guarantee with ε = {self.epsilon:g}{where}"],
            ["equal index", f"{self._share_equal} of rounds"],
            ["index lost", f"mean {self.mean_shortfall:.3g} δ, worst {self.worst_shortfall:.3g} δ"],
            ["a decision", f"{1e6 * self.seconds:,.1f} µs, against {1e6 * self.exact_seconds:,.1f} µs exact"],
            ["a solver", self._second_opinion()],
        ]
        if self.result is not None:
            (mean, width), regrets = self.regret_difference, self._regrets.values()
            interval = " (one run: no interval)" if math.isnan(width) else f" ± {width:.3g} (95%, paired)"
            after = f" in {self.result.checkpoints[-1]:,} rounds" if self.status == "time-limit" else ""
            rows.append(["regret", "{:.6g}, against ESCB's {:.6g}".format(*regrets) + after])
            rows.append(["difference", f"{mean:+.4g}{interval}"])
        return str(tabulate(rows, tablefmt=style, disable_numparse=True))

    def _second_opinion(self) -> str:
        if not self.resolved:
            return "no round was solved again"
        others = {
            "CONTRADICTS": self.contradicted,
            "left open": self.resolved - self.confirmed - self.contradicted,
        }
        text = (
            f"confirms the exact index in {self.confirmed} of {self.resolved} rounds, the hardest among them"
        )
        return text + "".join(f"; {what} {count}" for what, count in others.items() if count)

    def __repr__(self) -> str:
        return f"{self.verdict}\n\n{self._table('plain')}"

    def _repr_html_(self) -> str:
        return f"<p><b>{html.escape(self.verdict)}</b></p>{self._table('html')}"
