"""Regret bounds as functions of the horizon."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...core.arrays import number
from ...core.errors import InputError
from .curves import rounds

Formulas = dict[str, Callable[..., float]]


@dataclass(frozen=True, eq=False)
class RegretBound:
    """A theorem's bound on expected regret. Calling it bounds the regret that `simulate` reports.

    The theorems bound approximation regret, which `approximation` gives. With an exact oracle the two agree.
    ``bound(t, horizon=T)`` and ``tuned`` are as for `RegretCurve`.
    """

    label: str
    formula: Callable[..., float]
    max_gap: float
    slack: float = 0.0
    tuned: bool = False

    def approximation(self, t: float | None = None, horizon: float | None = None) -> float:
        """Return the theorem's own value."""
        t, horizon = rounds(t, horizon)
        return float(self.formula(t, horizon) if self.tuned else self.formula(t))

    def trivial(self, horizon: float) -> float:
        """Return T·Δ_max, which holds for every policy."""
        return number(horizon, "horizon", least=1) * self.max_gap

    def vacuous(self, horizon: float) -> bool:
        """Return whether the theorem says no more than the trivial bound."""
        return self.approximation(horizon) >= self.trivial(horizon)

    def __call__(self, t: float | None = None, horizon: float | None = None) -> float:
        return self.approximation(t, horizon) + self.slack * rounds(t, horizon)[0]

    def __repr__(self) -> str:
        return f"<RegretBound: {self.label}>"


class RegretBounds(dict[str, RegretBound]):
    """The bounds that apply to one policy on one instance, by name. ``constants`` holds their inputs."""

    def __init__(
        self,
        policy: str,
        formulas: Mapping[str, Callable[..., float]],
        max_gap: float,
        constants: Any = None,
        *,
        tuned: bool = False,
    ) -> None:
        slack = getattr(constants, "slack", 0.0)
        super().__init__(
            {
                name: RegretBound(f"{policy} bound, {name}", each, max_gap, slack, tuned)
                for name, each in formulas.items()
            }
        )
        self.constants = constants

    def tightest(self, horizon: float) -> RegretBound:
        """Return the bound that is least at this horizon."""
        return min(self.values(), key=lambda bound: bound(horizon))

    def table(self, horizon: float) -> str:
        """Return each bound on approximation regret at this horizon, beside the trivial one, as text."""
        from tabulate import tabulate

        rows = [
            [
                name,
                bound.approximation(horizon),
                bound.trivial(horizon),
                "yes" if bound.vacuous(horizon) else "no",
            ]
            for name, bound in self.items()
        ]
        return str(tabulate(rows, ["bound", f"at {horizon:,.0f}", "trivial", "vacuous"], floatfmt=".6g"))


def require_kind(problem: Any, kind: Any, what: str) -> None:
    """Raise an error unless the problem is of the kind that a theorem is about."""
    if not isinstance(problem, kind):
        raise InputError(f"This policy's bounds need {what}, not {problem!r}.")
