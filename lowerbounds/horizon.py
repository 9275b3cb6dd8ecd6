"""A floor on regret at a finite horizon T, for every `Program`.

Let C_ε be the program's value over the alternatives that win by ε, and Δ its `least_gap`. A policy whose
regret is at most B on those alternatives has here a regret R with

    R ≥ C_ε kl(1 − R/(TΔ), B/(Tε))   or   R/(TΔ) + B/(Tε) ≥ 1.

The right side falls as R grows, so R is at least the root of the equation. The manual has the proof.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

from ..core.arrays import integer, number
from ..core.clock import check
from ..core.errors import InputError
from .certificate import ProgramCertificate
from .program import Program, has_program, program_of
from .proof import Allocation, Certificate, Proved, demand
from .result import LowerBound
from .tracker import Tracker

_ROUGH = 1e-3  # The search for ε solves each program to this width.
_NEAR = 0.02  # It goes on while some range of ε may have a floor that is higher by this share.
_MOST_SOLVES = 60
_FARTHEST = 70.0  # ln(Tε/B)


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
        program = _lifted(problem, self.margin)
        return self.floor(self.constant.check_on(program), program.least_gap)

    def floor(self, constant: Proved, gap: float) -> Proved:
        """Turn the interval of C_ε into that of the floor, and its rates into numbers of plays."""
        share = self.worst_case_regret / (self.horizon * self.margin)
        lower, upper = (least_regret(end, self.horizon, gap, share) for end in constant[:2])
        upper = math.inf if constant.lower < constant.upper == math.inf else upper
        plays: Allocation = [(items, rate * upper / constant.upper) for items, rate in constant.allocation]
        return Proved(lower, upper, plays)

    def unit(self, problem: Any) -> str:
        return f"regret in {self.horizon:,} rounds"

    def model(self, problem: Any) -> str:
        return f"{super().model(problem)}; regret at most {self.worst_case_regret:g} on the alternatives"


@dataclass(eq=False)
class _Floor:
    """The floor at one ε, from the bound C_ε."""

    certificate: HorizonCertificate
    bound: LowerBound

    @cached_property
    def gap(self) -> float:
        if self.bound.lower == 0 and self.bound.upper == math.inf:  # There was no time to state the program.
            return math.inf
        return _lifted(self.bound.problem, self.certificate.margin).least_gap

    @cached_property
    def proved(self) -> Proved:
        bound = self.bound
        return self.certificate.floor(Proved(bound.lower, bound.upper, bound.allocation), self.gap)


def _name(problem: Any) -> str:
    """A structure whose program of regret does more with a lift than raise the rivals has a second one."""
    return "floor" if has_program(problem, "floor") else "regret"


def _lifted(problem: Any, margin: float) -> Program:
    return program_of(problem, _name(problem), margin)


def horizon_bound(
    problem: Any, tracker: Tracker, solve: Callable[..., LowerBound], horizon: Any, worst_case_regret: Any
) -> LowerBound:
    """Return the highest floor over ε. ``solve(problem, tracker, name=..., lift=ε)`` gives C_ε."""
    if horizon is None or worst_case_regret is None:
        raise InputError("The floor at a finite horizon needs both horizon and worst_case_regret.")
    horizon = integer(horizon, "horizon", least=1)
    regret = number(worst_case_regret, "worst_case_regret", above=0)
    found: dict[float, _Floor] = {}

    def floor_at(exponent: float, rtol: float = max(tracker.rtol, _ROUGH)) -> _Floor:
        margin = regret / horizon * math.exp(exponent)
        bound = solve(problem, Tracker(rtol, None, tracker.max_iterations), name=_name(problem), lift=margin)
        assert isinstance(bound.certificate, ProgramCertificate)
        if exponent not in found or bound.status == "optimal":
            found[exponent] = _Floor(HorizonCertificate(horizon, regret, margin, bound.certificate), bound)
        if bound.status == "interrupted":
            raise KeyboardInterrupt
        check()
        return found[exponent]

    with tracker:
        floor_at(_best_exponent(floor_at, horizon), tracker.rtol)
    best = max(found.values(), key=lambda each: each.proved.lower)
    tracker.lower, tracker.upper, allocation = best.proved
    if tracker.stopped == "inexact" and best.bound.status == "iteration-limit":
        tracker.stopped = best.bound.status
    details = {"margin": best.certificate.margin, "constant": best.bound.value}
    result = tracker.result(problem, best.certificate, allocation, method=best.bound.method, details=details)
    # However narrow the interval at this ε is, a better ε may have been missed.
    return replace(result, status="time-limit") if tracker.stopped == "time-limit" else result


def _best_exponent(floor_at: Callable[[float], _Floor], horizon: int) -> float:
    """Return the best x = ln(Tε/B), by branch and bound and then a local search.

    The floor can have several peaks, since C_ε drops wherever a rival can no longer win by ε. But C_ε only
    falls, so between two values of x the floor is at most that of the first one's C_ε at the second.
    """
    from scipy.optimize import minimize_scalar

    floors = {1e-3: floor_at(1e-3)}

    def hope(span: tuple[float, float]) -> float:
        first = floors[span[0]]
        return least_regret(first.bound.lower, horizon, first.gap, math.exp(-span[1]))

    def loss(exponent: float) -> float:
        if exponent not in floors:
            floors[exponent] = floor_at(exponent)
        return -floors[exponent].proved.lower

    while len(floors) < _MOST_SOLVES:
        start, end = max(pairwise([*sorted(floors), _FARTHEST]), key=hope)
        if hope((start, end)) <= -loss(min(floors, key=loss)) * (1 + _NEAR):
            break
        loss(min((start + end) / 2, start + 2))
    if loss(best := min(floors, key=loss)) < 0:
        ends = [0.0, *sorted(floors), _FARTHEST]
        limits = ends[ends.index(best) - 1], min(ends[ends.index(best) + 1], best + 1)
        minimize_scalar(loss, bounds=limits, method="bounded", options={"xatol": 3e-3})
    return min(floors, key=loss)
