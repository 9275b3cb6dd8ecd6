"""The minimax bounds of Wu, György and Szepesvári, NeurIPS 2015, for Gaussian rewards.

Over all means in an interval of width D, every policy has worst-case regret at least σ √(αT) / (8 √e) on
a strongly observable graph, and (δD)^(1/3) (σT)^(2/3) / (73 (ln K)^(2/3)) on a weakly observable one.
Where noise levels differ, σ is the smallest, since noise can be added. The manual's proofs derive both,
under the conditions of `_unmet`.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints, integer
from ...core.errors import InputError
from ...envs.graphs.problems import GraphBandit
from ...oracles.graphs.covering import CoveringProgram
from ...oracles.graphs.domination import weak_domination
from ...oracles.graphs.independence import independence, is_independent
from ...oracles.graphs.search import ROUNDING
from ..proof import Certificate, Proved, amounts, demand
from ..result import LowerBound
from ..tracker import Tracker
from .checks import demand_arms, demand_graph, overload, require_gaussian
from .finite_time import checked_range


def _value(problem: GraphBandit, horizon: int, width: float, number: float) -> float:
    sd, graph = float(problem.structure.arc_sd.min()), problem.graph
    if graph.observability == "strong":
        return sd * math.sqrt(number * horizon) / (8 * math.sqrt(math.e))
    return math.cbrt(number * width) * math.cbrt(sd * horizon / math.log(graph.n_arms)) ** 2 / 73


def _unmet(problem: GraphBandit, horizon: int, width: float, count: int) -> str | None:
    if problem.graph.observability == "weak":
        too_short = _value(problem, horizon, width, count) > width * horizon / 8
        return "it needs a longer horizon, at which it is at most DT/8" if too_short else None
    if count < 2:
        return "it needs two arms of which neither shows the other"
    least = (float(problem.structure.arc_sd.min()) / width) ** 2 * count**3
    return f"it needs a horizon of at least σ²α³/D² = {least:,.0f}" if horizon < least else None


@dataclass(frozen=True, eq=False)
class MinimaxCertificate(Certificate):
    """The graph number that the bound rests on, as ``count``, with its evidence.

    On a strong graph, ``arms`` is an independent set of that size. On a weak one, ``prices`` is a
    fractional packing of the weakly observable arms, and ``arms`` dominates them. Where the packing
    falls short of ``count``, only a search can close the gap, and the check repeats it.
    ``finished`` says that no larger count exists, which does not bear on the bound's validity.
    """

    kind = "feedback-graph-minimax"
    horizon: int
    width: float
    count: int
    finished: bool
    arms: Ints
    prices: Floats

    def check(self, problem: Any) -> Proved:
        demand_graph(problem)
        graph = problem.graph
        demand(problem.structure.family == "gaussian" and not len(graph.unseen), "the bound does not apply")
        demand(self.horizon >= 1 and self.width > 0 and self.count >= 1, "a parameter is not positive")
        demand_arms(self.arms, graph.n_arms)
        if graph.observability == "strong":
            apart = len(self.arms) == self.count and is_independent(graph.matrix, self.arms)
            demand(apart, f"the arms are not an independent set of {self.count}")
            most = self.count if self.finished else graph.n_arms
        else:
            amounts(self.prices, "prices", graph.n_arms)
            demand(graph.matrix[self.arms].sum(axis=0)[graph.weak].all(), "a weak arm is not dominated")
            packed = self.prices[graph.weak].sum() / overload(
                graph.matrix @ self.prices, np.ones(graph.n_arms)
            )
            needed = math.ceil(packed - ROUNDING) >= self.count or weak_domination(graph).lower >= self.count
            demand(needed, f"fewer than {self.count} arms dominate the weakly observable ones")
            most = len(self.arms)
        demand(not (unmet := _unmet(problem, self.horizon, self.width, self.count)), str(unmet))
        lower, upper = (_value(problem, self.horizon, self.width, each) for each in (self.count, most))
        return Proved(lower, upper, [])

    def unit(self, problem: Any) -> str:
        return f"worst-case regret at {self.horizon:,}"

    def model(self, problem: Any) -> str:
        return f"independent Gaussian outcomes, means in an interval of width {self.width:g}; all policies"


def minimax_bound(
    problem: GraphBandit, tracker: Tracker, solver: str, horizon: int, mean_range: Any
) -> LowerBound:
    """Return the bound on the worst case over all means in ``mean_range``, by default [0, 1]."""
    require_gaussian(problem.structure, "The minimax bound")
    graph, horizon = problem.graph, integer(horizon, "horizon", least=1)
    low, high = checked_range((0, 1) if mean_range is None else mean_range)
    if len(graph.unseen):
        raise InputError(f"No arm shows {graph.labels[graph.unseen[0]]!r}, so minimax regret is linear in T.")
    strong, prices = graph.observability == "strong", np.zeros(0)
    number = (independence if strong else weak_domination)(
        graph, solver=solver, time_limit=tracker.time_limit
    )
    count = int(number.lower)
    if unmet := _unmet(problem, horizon, high - low, count):
        raise InputError(f"The minimax bound is not proved here: {unmet}.")
    if not strong:
        prices = (
            CoveringProgram(graph.matrix).solve(np.ones(graph.n_arms), graph.weak.astype(np.float64)).prices
        )
    if not number.exact:
        tracker.stopped = number.status  # type: ignore[assignment]
    certificate = MinimaxCertificate(
        horizon, high - low, count, number.exact, np.array(number.witness), prices
    )
    details = {"horizon": horizon, "observability": graph.observability, number.name.replace(" ", "_"): count}
    return tracker.result(problem, certificate, method="minimax", details=details)
