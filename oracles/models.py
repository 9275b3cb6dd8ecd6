"""The oracles as CVXPY and OR-Tools models, in the symbols of their papers. Named solvers run these.

They do no scaling, so keep the numbers near 1. A CVXPY problem's variables are in its ``var_dict``.
"""

from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import number, require
from ..core.ranges import range_ends
from .graphs.graph import as_graph
from .sets.base import ActionSet, as_action_set


def escb_socp(
    actions: ActionSet,
    means: ArrayLike,
    variances: ArrayLike,
    mean_range: tuple[float | None, float | None] | None = None,
) -> cp.Problem:
    """Return ESCB's decision as a mixed-integer cone program: maximise θ·x + √(s·x) over the actions x.

    If no mean can exceed the high end of ``mean_range``, the index is the greatest (θ + δ)·x with
    Σ δ_i² / s_i ≤ 1 and θ + δ in the range. For costs, negate the means and the range.

    Examples
    --------
    >>> import polyarm as pa
    >>> problem = pa.models.escb_socp(pa.MSets(3, 2), [0.5, 0.4, 0.1], [0.0, 0.0, 0.25])
    >>> print(f"{problem.solve(solver='SCIP'):.3f}")
    1.100
    """
    d, (low, high) = as_action_set(actions).n_items, range_ends(mean_range)
    theta, s = actions.vector(means, "means").clip(low, high), actions.vector(variances, "variances")
    require(s >= 0, s, "variances", "be at least 0")

    x, bonus = cp.Variable(d, "x", boolean=True), cp.Variable(name="bonus")
    region = [cp.square(bonus) <= s @ x]
    if high < np.inf:
        z = cp.Variable(d, "z", nonneg=True)
        delta = cp.multiply(np.sqrt(s), z)
        region += [bonus <= cp.sum(delta), cp.sum_squares(z) <= 1, delta <= cp.multiply(high - theta, x)]
    return cp.Problem(cp.Maximize(theta @ x + bonus), [*region, *actions.constraints(x)])


def budgeted_ip(actions: ActionSet, weights: ArrayLike, amounts: ArrayLike, at_least: float) -> cp.Problem:
    """Return the budgeted problem of AESCB and GLPG: maximise b·x subject to a·x ≥ s, over the actions x."""
    d, s = as_action_set(actions).n_items, number(at_least, "at_least")
    b, a = actions.vector(weights, "weights"), actions.vector(amounts, "amounts")

    x = cp.Variable(d, "x", boolean=True)
    return cp.Problem(cp.Maximize(b @ x), [a @ x >= s, *actions.constraints(x)])


def dominating_set_lp(graph: Any) -> cp.Problem:
    """Return the program of UCB-LP: the least weight z on the arms that shows each arm with a weight of 1.

    ``graph`` is a feedback graph, a problem that has one, or its edges. It may also be a SciPy sparse
    matrix G, in which G[j, i] is 1 if playing j shows i.
    """
    shows = graph if hasattr(graph, "tocsr") else as_graph(graph).matrix

    z = cp.Variable(shows.shape[0], "z", nonneg=True)
    return cp.Problem(cp.Minimize(cp.sum(z)), [shows.T @ z >= 1])
