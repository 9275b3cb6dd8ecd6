"""Which policy to deploy, and what it gains over doing nothing, in plain words."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import TIE, Floats
from ...lowerbounds.result import LowerBound
from ..intervals import standard_error
from ..tables import Tabular, render
from .result import LOGGED, Replay, paragraphs

FAVOURITE = "the favourite"

_ENDS = 0.05, 0.95


def _amount(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


@dataclass(frozen=True, eq=False, repr=False)
class Advice(Tabular):
    """What `advise` found.

    Attributes
    ----------
    totals : dict of arrays
        Each policy's total reward or cost over ``horizon`` rounds, in each simulated scenario.
    baseline : str
        The label of doing nothing.
    actions : dict
        For each policy that plays one action, that action in the log's own names.
    replay : Replay
        The same policies on the log itself.
    bound : LowerBound or None
        That of the fitted problem, unless the means drift.
    notes : list of str
        What was read, and what was assumed.
    """

    totals: dict[str, Floats]
    baseline: str
    actions: dict[str, str]
    horizon: int
    minimize: bool
    replay: Replay
    bound: LowerBound | None
    notes: list[str]

    @property
    def gains(self) -> dict[str, Floats]:
        """How much more each policy earns, or less it costs, than the baseline. The best comes first.

        Policies are ranked by their mean gain less two standard errors, so that none leads by chance.
        """
        base, gains = self.totals[self.baseline], {}
        for label, totals in self.totals.items():
            gain = base - totals if self.minimize else totals - base
            gains[label] = np.where(np.abs(gain) > math.sqrt(TIE) * np.abs(base), gain, 0.0)
        sure = {label: gain.mean() - 2 * standard_error(gain) for label, gain in gains.items()}
        order = sorted(gains, key=lambda label: (-sure[label], label != self.baseline))
        return {label: gains[label] for label in order}

    @property
    def best(self) -> str:
        """The label of the policy to deploy, which is `baseline` if none is expected to beat it."""
        return next(iter(self.gains))

    @property
    def answer(self) -> str:
        """The advice, as a paragraph."""
        nothing = "going on as logged" if self.baseline == LOGGED else self._name(self.baseline)
        base = (
            f"Doing nothing, which is {nothing}, should {'cost' if self.minimize else 'earn'} about "
            f"{_amount(self.totals[self.baseline].mean())} in the next {self.horizon:,} rounds."
        )
        best, *others = self.gains
        if best == self.baseline:
            rest = [label for label in others if self.gains[label].any()][:1]
            tail = (f"The best alternative, {self._name(label)}, {self._change(label)}" for label in rest)
            return " ".join(["Change nothing: no policy is clearly expected to gain.", base, *tail])
        head = f"always play {self.actions[best]}." if best in self.actions else f"deploy {best}."
        if np.quantile(self.gains[best], _ENDS[0]) <= 0:
            head = f"The log is too small to be sure of a gain. The best bet is to {head}"
        parts = [head[0].upper() + head[1:], base, f"The change {self._change(best)}"]
        learners = [label for label in others if label not in self.actions and label != self.baseline]
        if best in self.actions and learners:
            parts.append(
                "A fixed action never corrects itself. The best learner, "
                f"{learners[0]}, if started without the log, {self._change(learners[0])}"
            )
        return " ".join(parts)

    def _name(self, label: str) -> str:
        return f"always playing {self.actions[label]}" if label in self.actions else label

    def _change(self, label: str) -> str:
        gains = self.gains[label]
        more = "more" if (gains.mean() > 0) != self.minimize else "less"
        low, high = map(_amount, np.quantile(gains, _ENDS))
        return (
            f"should {'cost' if self.minimize else 'earn'} about "
            f"{_amount(abs(gains.mean()))} {more} (a gain of {low} to {high} in nine scenarios out of ten)."
        )

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"policy": label, "total": self.totals[label].mean(), "gain": gains.mean()}
            | dict(zip(("low", "high"), np.quantile(gains, _ENDS)))
            | {"chance_of_gain": np.mean(gains > 0)}
            for label, gains in self.gains.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the advice as ``polyarm advise --json`` prints it."""
        names = "best", "baseline", "answer", "horizon", "minimize", "notes"
        kept = "lower", "upper", "unit", "status", "bootstrap"
        bound = self.bound and {name: self.bound.to_dict()[name] for name in kept}
        parts = {"policies": self._rows(), "replay": self.replay.to_dict(), "bound": bound}
        return {name: getattr(self, name) for name in names} | parts

    def _table(self, style: str) -> str:
        rows = [
            [label, _amount(total)]
            + [
                cell * (label != self.baseline)
                for cell in (_amount(gain), f"{_amount(low)} to {_amount(high)}", f"{chance:.0%}")
            ]
            for label, total, gain, low, high, chance in map(dict.values, self._rows())
        ]
        headers = ["policy", "cost" if self.minimize else "reward", "gain", "90% range", "chance of a gain"]
        if style == "latex":
            return render(headers, rows, style)
        named = [
            f"{label.capitalize()} is {action}."
            for label, action in self.actions.items()
            if label == FAVOURITE
        ]
        simulated = (
            f"Simulated over {self.horizon:,} rounds, in {len(self.totals[self.baseline])} scenarios that "
            "fit the log. Learners start from nothing here; warm_start would give them the log."
        )
        notes = [note for note in self.notes if note not in self.replay.notes]
        floor = [
            "In the very long run, no learner that is good on every such problem loses less than "
            f"{bound.value:.3g} ln T to the best action in T rounds{bound.caveat}."
            for bound in filter(None, [self.bound])
        ]
        return "".join(
            [
                paragraphs([self.answer, *notes, " ".join([simulated, *named])], style),
                render(headers, rows, style) + "\n\n",
                paragraphs(["As a check that needs no fitted means, replayed on the log itself:"], style),
                self.replay._table(style) + "\n\n",
                paragraphs(floor, style),
            ]
        ).rstrip()
