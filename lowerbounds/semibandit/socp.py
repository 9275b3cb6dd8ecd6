"""A master that runs in a solver: the public model of the program, on rescaled data."""

from functools import partial

import numpy as np

from ...core.clock import check
from ...oracles.backends import solve_conic
from ..models import graves_lai_socp
from ..tracker import Tracker
from .bounds import Bounds
from .cone import Cone
from .gaps import Actions, Gaps
from .generation import Point, generate


def improve(bounds: Bounds, solver: str = "auto", earlier: Tracker | None = None) -> None:
    """Narrow the interval for Gaussian rewards with no range, perhaps from an earlier solve."""
    generate(bounds, partial(_solve, solver), earlier)


def _solve(solver: str, gaps: Gaps, rivals: Actions, cone: Cone, *_: object) -> Point | None:
    units, scaled = gaps.shared_units, cone.scaled(gaps.shared_units)
    # Each rival's row is divided by its gap squared.
    rows = rivals.ranks.matrix(len(gaps), rivals.ranks.spread((rivals.gaps + gaps.lift) ** -2.0))
    problem = graves_lai_socp(scaled.costs, scaled.observed, rows, gaps.scales / units, 1.0, scaled.balance)
    found, (covered, ruled_out, *_) = solve_conic(problem, solver).found, problem.constraints
    check()
    if not found or ruled_out.dual_value is None:
        return None
    answer = problem.var_dict["alpha"].value, covered.dual_value, ruled_out.dual_value
    amounts, prices, weights = (np.maximum(each, 0) for each in answer)
    return Point(amounts * cone.amounts, prices * scaled.unit / units, weights * scaled.unit)
