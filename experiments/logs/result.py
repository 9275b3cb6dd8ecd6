"""The outcome of a replay."""

import html
import math
import textwrap
from dataclasses import dataclass
from typing import Any

from ...core.arrays import Floats
from ..tables import Tabular, render
from .intervals import Estimate

LOGGED = "as logged"


def paragraphs(texts: list[str], style: str) -> str:
    """Return some paragraphs, for a terminal or as HTML."""
    if style == "html":
        return "".join(f"<p>{html.escape(text)}</p>" for text in texts)
    return "".join(f"{textwrap.fill(text, 100)}\n\n" for text in texts)


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Tabular):
    """What each policy would have earned, or cost, a round.

    Attributes
    ----------
    estimates : dict of Estimate
        Each policy's ``value``, with the ends ``low`` and ``high`` of its 95% interval. That of a policy
        that does not learn is self-normalised.
    plain : dict of Estimate
        For the policies that do not learn, the estimate by plain weights.
    logged : Estimate or None
        That of the logging policy, unless the log's rounds are unknown, or hold more rows than an action.
    horizon : int
        A learner's value is its mean outcome over this many rounds, from a fresh start.
    runs : dict of arrays
        The mean outcome of each of a learner's runs.
    notes : list of str
        What was assumed, and which items had too little data.
    """

    estimates: dict[str, Estimate]
    plain: dict[str, Estimate]
    logged: Estimate | None
    horizon: int
    runs: dict[str, Floats]
    minimize: bool
    notes: list[str]

    @property
    def contenders(self) -> list[str]:
        """The policy with the best estimate, and then those that the log cannot tell from it."""
        known = self.estimates | ({} if self.logged is None else {LOGGED: self.logged})
        sign = 1 if self.minimize else -1
        ranked = sorted(known, key=lambda label: (math.isnan(value := known[label].value), sign * value))
        return [label for label in ranked if known[label].overlaps(known[ranked[0]])]

    @property
    def verdict(self) -> str:
        """Which policy is best, or that the log is too small to tell, in words."""
        if len(self.estimates) + (self.logged is not None) < 2:
            return "There are no two policies to compare."
        best, *others = self.contenders
        if others:
            return f"The log is too small to tell {best!r} from {', '.join(map(repr, others))}."
        rounds = f"{self.horizon:,} round{'s' * (self.horizon > 1)}"
        early = f" Learners are judged on their first {rounds}, and may do better later." * bool(self.runs)
        return f"{best!r} is the best: its interval meets no other.{early}"

    def _rows(self) -> list[tuple[str, Estimate]]:
        rows = [] if self.logged is None else [(LOGGED, self.logged)]
        for label, each in self.estimates.items():
            rows += [(label, each), *([(label, self.plain[label])] if label in self.plain else [])]
        return rows

    def to_frame(self) -> Any:
        """Return a pandas table with one row for each estimate."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["estimates"])

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON data."""
        rows = [{"policy": label, **each._asdict()} for label, each in self._rows()]
        names = "horizon", "minimize", "contenders", "verdict", "notes"
        return {"estimates": rows} | {name: getattr(self, name) for name in names}

    def _table(self, style: str) -> str:
        rows = [
            [label, "unknown" if math.isnan(value) else f"{value:.6g}", f"{low:.4g} to {high:.4g}", method]
            for label, (value, low, high, method) in self._rows()
        ]
        headers = ["policy", f"{'cost' if self.minimize else 'reward'} a round", "95% interval", "from"]
        table = render(headers, rows, style)
        if style == "latex":
            return table
        return f"{table}\n\n{paragraphs([self.verdict, *self.notes], style)}".rstrip()
