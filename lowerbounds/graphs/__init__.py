"""Bounds on the regret of bandits with side observations."""

from functools import partial

from ...core.errors import InputError
from ...envs.graphs.problems import GraphBandit
from ...oracles.graphs.covering import checked_lp_solver
from ..dispatch import program_bound, register
from ..horizon import horizon_bound
from ..result import LowerBound
from ..tracker import Tracker
from .finite_time import finite_time_bound
from .minimax import minimax_bound
from .program import GraphLP, GraphProgram

__all__ = ["graph_bound"]


@register(GraphBandit, methods=("auto", "tight", "lp", "minimax"))
def graph_bound(
    problem: GraphBandit,
    tracker: Tracker,
    *,
    method: str,
    solver: str,
    horizon: int | None = None,
    worst_case_regret: float | None = None,
    mean_range: tuple[float, float] | None = None,
) -> LowerBound:
    """Return the asymptotic bound; or with a horizon, the finite-time or the minimax one."""
    if not problem.rewards.independent:
        raise InputError("The bounds for side observations need independent outcomes, not a covariance.")
    if method == "minimax":
        if horizon is None or worst_case_regret is not None:
            raise InputError("The minimax bound takes horizon, and no worst_case_regret.")
        return minimax_bound(problem, tracker, solver, horizon, mean_range)
    if horizon is None and worst_case_regret is None and mean_range is None:
        name = (GraphLP if method == "lp" else GraphProgram).name
        return program_bound(problem, tracker, method=method, solver=checked_lp_solver(solver), name=name)
    if horizon is None or worst_case_regret is None:
        raise InputError("The finite-time bound needs both horizon and worst_case_regret.")
    if problem.structure.family != "gaussian" and mean_range is None:
        solve = partial(program_bound, method=method, solver=checked_lp_solver(solver))
        return horizon_bound(problem, tracker, solve, horizon, worst_case_regret)
    return finite_time_bound(problem, tracker, solver, horizon, worst_case_regret, mean_range)
