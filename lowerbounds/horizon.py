"""A floor on regret at a finite horizon T, for every `Program`.

Let C_ε be the program's value over the alternatives that win by ε, and Δ its `least_gap`. A policy whose
regret is at most B on those alternatives has here a regret R with

    R ≥ C_ε kl(1 − R/(TΔ), B/(Tε))   or   R/(TΔ) + B/(Tε) ≥ 1.

The right side falls as R grows, so R is at least the root of the equation. The manual has the proof.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from ..core.arrays import integer, number
from ..core.clock import check
from ..core.errors import InputError
from .certificate import ProgramCertificate
from .program import program_of
from .proof import Allocation, Certificate, Proved, demand
from .result import LowerBound
from .tracker import Tracker

_ROUGH = 1e-3  # The search for ε solves each program to this width.
_FACTOR, _MOST_STEPS = 3.0, 60


def least_regret(constant: float, horizon: int, gap: float, share: float) -> float:
    """Return the R at which R = ``constant`` kl(1 − R/(``horizon`` ``gap``), ``share``)."""
    from scipy.optimize import brentq
    from scipy.special import rel_entr

    if constant == 0 or gap == math.inf:
        return 0.0
    most = horizon * gap * (1 - share)

    def excess(regret: float) -> float:
        lost = regret / (horizon * gap)
        return float(regret - constant * (rel_entr(1 - lost, share) + rel_entr(lost, 1 - share)))

    return (
        brentq(excess, 0, most, xtol=1e-300, rtol=1e-14) if constant < math.inf and excess(most) > 0 else most
    )


@dataclass(frozen=True, eq=False)
class HorizonCertificate(Certificate):
    """The terms of the floor, and the certificate of C_ε at ε = ``margin``."""

    kind: ClassVar[str] = "horizon"

    horizon: int
    worst_case_regret: float
    margin: float
    constant: ProgramCertificate

    def check(self, problem: Any) -> Proved:
        demand(0 < self.worst_case_regret < self.horizon * self.margin < math.inf, "its margin is too small")
        demand(isinstance(self.constant, ProgramCertificate), "it lacks the certificate of its program")
        program = program_of(problem, "regret", self.margin)
        return self.floor(self.constant.check_on(program), program.least_gap)

    def floor(self, constant: Proved, gap: float) -> Proved:
        """Turn the interval of C_ε into that of the floor, and its rates into numbers of plays."""
        share = self.worst_case_regret / (self.horizon * self.margin)
        lower, upper = (least_regret(end, self.horizon, gap, share) for end in constant[:2])
        plays: Allocation = [(items, rate * upper / constant.upper) for items, rate in constant.allocation]
        return Proved(lower, upper, plays)

    def unit(self, problem: Any) -> str:
        return f"regret in {self.horizon:,} rounds"

    def model(self, problem: Any) -> str:
        return f"{super().model(problem)}; regret at most {self.worst_case_regret:g} on the alternatives"


def horizon_bound(
    problem: Any, tracker: Tracker, solve: Callable[..., LowerBound], horizon: Any, worst_case_regret: Any
) -> LowerBound:
    """Return the highest floor over ε. ``solve(problem, tracker, lift=ε)`` gives C_ε."""
    from scipy.optimize import minimize_scalar

    if horizon is None or worst_case_regret is None:
        raise InputError("The floor at a finite horizon needs both horizon and worst_case_regret.")
    horizon, regret = (
        integer(horizon, "horizon", least=1),
        number(worst_case_regret, "worst_case_regret", above=0),
    )
    found: dict[float, tuple[Proved, HorizonCertificate, LowerBound]] = {}

    def floor_at(exponent: float, rtol: float = max(tracker.rtol, _ROUGH)) -> float:
        margin = regret / horizon * _FACTOR**exponent
        bound = solve(problem, Tracker(rtol, None, tracker.max_iterations), lift=margin)
        assert isinstance(bound.certificate, ProgramCertificate)
        certificate = HorizonCertificate(horizon, regret, margin, bound.certificate)
        gap = program_of(problem, "regret", margin).least_gap
        proved = certificate.floor(Proved(bound.lower, bound.upper, bound.allocation), gap)
        if exponent not in found or bound.status == "optimal":
            found[exponent] = proved, certificate, bound
        if bound.status == "interrupted":
            raise KeyboardInterrupt
        check()
        return proved.lower

    def best() -> float:
        return max(found, key=lambda exponent: found[exponent][0].lower)

    with tracker:
        # C_ε only falls as ε grows, and the logarithm beside it grows ever more slowly.
        floors = [floor_at(1.0)]
        while floors[-1] > max(floors) / 2 and len(floors) < _MOST_STEPS:
            floors.append(floor_at(len(floors) + 1.0))
        limits, options = (best() - 1 + 1e-6, best() + 1), {"xatol": 3e-3}
        minimize_scalar(
            lambda exponent: -floor_at(exponent), bounds=limits, method="bounded", options=options
        )
        floor_at(best(), tracker.rtol)
    (tracker.lower, tracker.upper, allocation), certificate, bound = found[best()]
    if tracker.stopped == "inexact" and bound.status == "iteration-limit":
        tracker.stopped = bound.status
    details = {"margin": certificate.margin, "constant": bound.value}
    return tracker.result(problem, certificate, allocation, method=bound.method, details=details)
