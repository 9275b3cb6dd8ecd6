"""The finite-time bound of Wu, György and Szepesvári, NeurIPS 2015.

A policy whose regret at horizon T is at most B on every instance has, on this one, regret at least
min Σ c_i Δ_i over the plays c ≥ 0 with Σ c = T that gather information m_j on each arm j.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Floats, floats, integer, number, require
from ...core.errors import InputError
from ...envs.graphs.problems import GraphBandit
from ...envs.means.range import Range
from ...oracles.graphs.covering import CoveringProgram
from ..proof import Certificate, Proved, amounts
from ..result import LowerBound
from ..tracker import Tracker
from .checks import AIM, allocation_of, demand_graph, overload, require_gaussian

_ROUNDING = 1e-11
"""The relative error allowed in a sum over the arms."""

_MOST_STEPS = 100


def checked_range(mean_range: Any) -> tuple[float, float]:
    """Return the interval that holds the means of all instances."""
    ends = floats(mean_range, "mean_range")
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise InputError(f"mean_range must be (low, high) with low below high, not {mean_range}.")
    return float(ends[0]), float(ends[1])


def information_needed(problem: GraphBandit, horizon: int, regret: float, mean_range: Any = None) -> Floats:
    """Return m_j = ln(T (ε_j − g_j) / 8B) / ε_j², at the move ε_j of arm j that makes it largest.

    Here g_j is the arm's gap, or the runner-up's for the best arm. Without a limit on the move,
    ε_j = g_j + u exp(W(g_j / 2u)), with u = 8 √e B / T and Lambert's W. Within ``mean_range`` the move is
    clipped, and an arm with g_j < 4B/T needs only the lesser of what its two directions ask.
    """
    from scipy.special import lambertw

    require_gaussian(problem.structure, "The finite-time bound")
    gaps, scale = problem.gaps, 8 * regret / horizon
    if len(gaps) == 1:
        return np.zeros(1)
    best, u = gaps.argmin(), math.sqrt(math.e) * scale
    gaps[best] = np.partition(gaps, 1)[1]

    def needed(shifts: Floats, room: Any) -> Floats:
        margins = np.minimum(u * np.exp(lambertw(shifts / (2 * u)).real), room - shifts)
        moves, useful = margins + shifts, (margins > scale) & (margins + shifts > 0)
        result = np.zeros(len(shifts))
        result[useful] = np.log(margins[useful] / scale) / moves[useful] ** 2
        return result

    if mean_range is None:
        return needed(gaps, math.inf)
    (low, high), means = checked_range(mean_range), problem.means
    require((low <= means) & (means <= high), means, "means", f"lie in mean_range, [{low:g}, {high:g}]")
    upwards = (np.arange(len(gaps)) != best) != problem.structure.minimize
    forth, back = np.where(upwards, high - means, means - low), np.where(upwards, means - low, high - means)
    result, close = needed(gaps, forth), gaps < scale / 2
    result[close] = np.minimum(result[close], needed(-gaps[close], back[close]))
    return result


@dataclass(frozen=True, eq=False)
class FiniteTimeCertificate(Certificate):
    """Plays that meet every need within the horizon, and prices that no cheaper plays can beat.

    ``toll`` is the price of a round. If it is infinite, the prices show that the needs take more
    rounds than there are.
    """

    kind = "feedback-graph-finite-time"
    horizon: int
    worst_case_regret: float
    mean_range: Any
    plays: Floats
    prices: Floats
    toll: float

    def check(self, problem: Any) -> Proved:
        demand_graph(problem)
        horizon, regret = _checked(self.horizon, self.worst_case_regret)
        needs = information_needed(problem, horizon, regret, self.mean_range)
        if needs[problem.graph.unseen].any():
            return Proved(math.inf, math.inf, [])
        gaps, weights = problem.gaps, problem.structure.weights
        amounts(self.plays, "plays", len(gaps))
        amounts(self.prices, "prices", len(gaps))
        value, loads, lower = float(self.prices @ needs), weights @ self.prices, 0.0
        if self.toll == math.inf and value / overload(loads, np.ones(len(gaps))) > horizon:
            return Proved(math.inf, math.inf, [])
        if 0 <= self.toll < math.inf:
            lower = max(0.0, value / overload(loads, gaps + self.toll) - self.toll * horizon)
        met = (weights.T @ self.plays >= needs * (1 - _ROUNDING)).all()
        if not met or self.plays.sum() > horizon * (1 + _ROUNDING):
            return Proved(lower, math.inf, [])
        plays, upper = self.plays.astype(np.float64), float(gaps @ self.plays)
        plays[gaps.argmin()] += max(0.0, horizon - plays.sum())
        return Proved(min(lower, upper), upper, allocation_of(plays))

    def unit(self, problem: Any) -> str:
        return f"regret at {self.horizon:,}"

    def model(self, problem: Any) -> str:
        means = "all means" if self.mean_range is None else f"means in {Range.of(self.mean_range)}"
        return f"Gaussian outcomes; policies with regret at most {self.worst_case_regret:g} on {means}"


def _checked(horizon: object, regret: object) -> tuple[int, float]:
    return integer(horizon, "horizon", least=1), number(regret, "worst_case_regret", above=0)


def finite_time_bound(
    problem: GraphBandit, tracker: Tracker, solver: str, horizon: int, regret: float, mean_range: Any
) -> LowerBound:
    """Return the bound. If it is infinite or above ``regret``, no policy has that worst case."""
    horizon, regret = _checked(horizon, regret)
    mean_range = None if mean_range is None else list(checked_range(mean_range))
    needs, gaps = information_needed(problem, horizon, regret, mean_range), problem.gaps
    program, nothing = CoveringProgram(problem.structure.weights, solver), np.zeros(len(gaps))
    details: dict[str, Any] = {"horizon": horizon, "worst_case_regret": regret, "information": needs}

    def certificate(plays: Floats, prices: Floats, round_price: float) -> FiniteTimeCertificate:
        return FiniteTimeCertificate(horizon, regret, mean_range, plays, prices, round_price)

    unseen = problem.graph.unseen[needs[problem.graph.unseen] > 0]
    if len(unseen):
        details["unseen_arm"] = int(unseen[0])
    # A price on each round replaces the row Σ c = T. The best price lies where a cover that takes too many
    # rounds and one that fits cost the same, and a mixture of the two then takes exactly T.
    round_price, long, short = 0.0, None, None
    with tracker, tracker.aiming(AIM):
        while not len(unseen) and tracker.running(_MOST_STEPS):
            cover = program.solve(gaps + round_price if round_price < math.inf else np.ones(len(gaps)), needs)
            long, short = (cover.rates, short) if cover.rates.sum() > horizon else (long, cover.rates)
            plays, used, round_price = cover.rates, round_price, math.inf
            if long is not None and short is not None:
                spread = long.sum() - short.sum()
                plays = short + (long - short) * (horizon - short.sum()) / spread
                round_price = max(0.0, float(gaps @ (short - long) / spread))
            proved = certificate(plays, cover.prices, used).check(problem)
            tracker.offer_lower(proved.lower, (cover.prices, used))
            tracker.offer_upper(proved.upper, plays)
            tracker.record()
            if round_price == used and tracker.running():
                break
    if len(unseen) or tracker.lower > regret or tracker.upper <= regret:
        details["worst_case_refuted"] = bool(len(unseen) or tracker.lower > regret)
    plays = nothing if tracker.upper_evidence is None else tracker.upper_evidence
    best = certificate(plays, *(tracker.lower_evidence or (nothing, 0.0)))
    return tracker.result(problem, best, method="finite-time", details=details)
