"""The one result type of all lower bounds."""

import math
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, NamedTuple

from ..core import clock
from ..core.errors import CertificateError, SolverError
from ..core.progress import busy
from ..envs.files.text import about, as_path
from ..envs.files.writing import as_json, json_data
from .meaning import meaning
from .proof import Allocation, Certificate, demand
from .report import as_html, as_text

Status = Literal["optimal", "inexact", "time-limit", "iteration-limit", "interrupted", "infinite"]

CROSSING = 1e-4
"""Rounding alone cannot put a lower end above an upper end by this share."""

FORMAT = "polyarm-bound/2"
"""The name and version of the file that `LowerBound.save` writes."""


def relative_width(lower: float, upper: float) -> float:
    """Return (upper − lower) / lower, which bounds the relative error of either end."""
    if upper <= lower:
        return 0.0
    return (upper - lower) / lower if lower > 0 else math.inf


class Bootstrap(NamedTuple):
    """The middle 95% of the bounds of ``resamples`` resampled logs, which a time limit can make too few."""

    low: float
    high: float
    resamples: int
    wanted: int

    def __str__(self) -> str:
        text = f"95% bootstrap interval {self.low:.3g} to {self.high:.3g}".replace("e+0", "e")
        return text + f" (cut short at {self.resamples} of {self.wanted} resamples)" * (
            self.resamples < self.wanted
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class LowerBound:
    """An interval that holds the constant of a lower bound, with the proof of both ends.

    Attributes
    ----------
    lower, upper : float
        The constant lies between them, whatever the status.
    status : str
        ``"optimal"`` (the width is within ``rtol``), ``"inexact"`` (the method could get no closer),
        ``"time-limit"``, ``"iteration-limit"``, ``"interrupted"``, or ``"infinite"`` (both ends are).
    history : list of (lower, upper)
        The best interval after each iteration.
    allocation : list of (items, rate)
        The plays that attain ``upper``.
    unit : str
        What the constant measures.
    model : str
        What it assumes: the bound holds for the policies that are consistent on all such problems.
    details : dict
        What else this kind of bound explains. Each entry can also be read as an attribute.
        A list of dicts is shown as a table.
    bootstrap : Bootstrap or None
        If the means were fitted to a log, how far another log would move the constant: ``low`` to ``high``.
    """

    lower: float
    upper: float
    status: Status
    method: str
    allocation: Allocation
    problem: Any
    certificate: Certificate
    history: list[tuple[float, float]] = field(default_factory=list)
    rtol: float = 1e-4
    unit: str = "regret per ln T"
    details: dict[str, Any] = field(default_factory=dict)
    bootstrap: Bootstrap | None = None

    @property
    def caveat(self) -> str:
        """What to print after the constant: nothing, unless the means are estimates."""
        return "" if self.bootstrap is None else f", on fitted means; {self.bootstrap}"

    @property
    def value(self) -> float:
        """The middle of an optimal interval. Otherwise its lower end, which is still a valid bound."""
        return (self.lower + self.upper) / 2 if self.status == "optimal" else self.lower

    @property
    def model(self) -> str:
        """What the bound assumes."""
        return self.certificate.model(self.problem)

    @property
    def meaning(self) -> str:
        """What the bound says, in one line."""
        return meaning(self.unit)

    @property
    def width(self) -> float:
        """The interval's width, relative to its lower end."""
        return relative_width(self.lower, self.upper)

    def verify(self, time_limit: float | None = None, *, progress: bool | None = None) -> bool:
        """Recompute the interval from the certificate. Return True, or raise a `CertificateError`.

        After ``time_limit`` seconds it raises a `SolverError`, which says nothing against the certificate.
        ``progress`` shows a clock: by default, only in a terminal.
        """
        with clock.time_limit(time_limit), busy("checking the certificate", progress):
            try:
                clock.check()
                return self._verify()
            except clock.TimeUp:
                if time_limit is None:
                    raise
                raise SolverError(
                    f"The check was not finished within the time limit of {time_limit:g} s, so the "
                    "certificate is neither confirmed nor refuted."
                ) from None

    def _verify(self) -> bool:
        try:
            proved, share = self.certificate.check(self.problem), self.certificate.tolerance
        except (TypeError, IndexError, AttributeError, OverflowError, ValueError) as error:
            if isinstance(error, CertificateError):
                raise
            raise CertificateError(
                f"The certificate fails: it does not fit this problem ({error})."
            ) from error
        demand(self.lower <= self.upper * (1 + CROSSING), "its lower end is above its upper end")
        demand(self.lower <= proved.lower * (1 + share), _short("lower", proved.lower, self.lower))
        demand(
            math.isclose(self.upper, proved.upper, rel_tol=share), _short("upper", proved.upper, self.upper)
        )
        demand(
            _same(self.allocation, proved.allocation, share), "the allocation is not the one that it proves"
        )
        demand(self.certificate.unit(self.problem) in (None, self.unit), f"it is not in {self.unit}")
        demand((self.status == "infinite") == (self.lower == math.inf), f"the status is not {self.status!r}")
        demand(self.status != "optimal" or self.width <= self.rtol, "the interval is too wide to be optimal")
        return True

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON data, with None for infinity, and without the certificate."""
        names = "lower", "upper", "value", "status", "method", "rtol", "unit", "model", "history"
        data = {name: getattr(self, name) for name in names}
        data["allocation"] = [{"items": items, "rate": rate} for items, rate in self.allocation]
        if self.bootstrap is not None:
            data["bootstrap"] = self.bootstrap._asdict()
        return dict(json_data(self.details | data))

    @busy("saving")
    def save(self, path: str | PathLike[str]) -> None:
        """Write the problem, the result and the certificate as JSON, for ``polyarm verify`` to recheck."""
        data = {
            "format": FORMAT,
            "problem": self.problem.spec(),
            "bound": self.to_dict(),
            "certificate": self.certificate.to_dict(),
        }
        with about(path := as_path(path)):
            path.write_text(as_json(data), encoding="utf-8")

    def __getattr__(self, name: str) -> Any:
        details = vars(self).get("details", {})
        if name not in details:
            raise AttributeError(f"This lower bound has no {name!r}. Its details are {list(details)}.")
        return details[name]

    def __repr__(self) -> str:
        return f"<LowerBound [{self.lower:.7g}, {self.upper:.7g}] {self.unit}, {self.status}{self.caveat}>"

    def __str__(self) -> str:
        return as_text(self, verbose=False)

    def report(self) -> str:
        """Return the bound with its tables: what to play, and which rivals and items cost most."""
        return as_text(self, verbose=True)

    def _repr_html_(self) -> str:
        return as_html(self)


def _short(end: str, proof: float, claim: float) -> str:
    return f"it proves the {end} end {proof:.10g}, not {claim:.10g}"


def _same(claimed: Allocation, actual: Allocation, share: float) -> bool:
    if not isinstance(actual, list) and claimed == actual:
        return True
    pairs = zip(*(sorted((sorted(items), rate) for items, rate in each) for each in (claimed, actual)))
    same = all(a[0] == b[0] and math.isclose(a[1], b[1], rel_tol=share) for a, b in pairs)
    return same and len(claimed) == len(actual)
