"""The oracles as CVXPY and OR-Tools models, in the symbols of their papers. Named solvers run these.

They do no scaling, so keep the numbers near 1. A CVXPY problem's variables are in its ``var_dict``. An
OR-Tools model's first variables are those of the arms, and ``cp_model.CpSolver().solve(model)`` solves it.

A ``graph`` is a feedback graph, a problem that has one, its edges, or a SciPy sparse matrix whose entry
(j, i) is 1 if playing j shows i. Each library is imported where it is used, as that takes half a second.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import number, require
from ..core.ranges import range_ends
from .graphs.graph import as_graph
from .graphs.reductions import edge_cliques
from .graphs.search import row_sets
from .sets.base import ActionSet, as_action_set

if TYPE_CHECKING:
    from cvxpy import Problem
    from ortools.sat.python.cp_model import CpModel


def escb_socp(
    actions: ActionSet,
    means: ArrayLike,
    variances: ArrayLike,
    mean_range: tuple[float | None, float | None] | None = None,
) -> "Problem":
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
    import cvxpy as cp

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


def budgeted_ip(actions: ActionSet, weights: ArrayLike, amounts: ArrayLike, at_least: float) -> "Problem":
    """Return the budgeted problem of AESCB and GLPG: maximise b·x subject to a·x ≥ s, over the actions x."""
    import cvxpy as cp

    d, s = as_action_set(actions).n_items, number(at_least, "at_least")
    b, a = actions.vector(weights, "weights"), actions.vector(amounts, "amounts")

    x = cp.Variable(d, "x", boolean=True)
    return cp.Problem(cp.Maximize(b @ x), [a @ x >= s, *actions.constraints(x)])


def dominating_set_lp(graph: Any) -> "Problem":
    """Return the program of UCB-LP: the least weight z on the arms that shows each with a weight of 1."""
    import cvxpy as cp

    shows = _matrix(graph)
    z = cp.Variable(shows.shape[0], "z", nonneg=True)
    return cp.Problem(cp.Minimize(cp.sum(z)), [shows.T @ z >= 1])


def domination_ip(graph: Any) -> "CpModel":
    """Return the program of γ: the fewest arms that together show every arm."""
    shows = _matrix(graph)
    model, z = _binary_model(shows.shape[0])
    for showing in row_sets(shows.T, loops=True).values():
        model.add(sum(z[j] for j in showing) >= 1)
    model.minimize(sum(z))
    return model


def independence_ip(graph: Any) -> "CpModel":
    """Return the program of α: the most arms with at most one in each clique, of some that hold every arc."""
    shows = _matrix(graph)
    model, x = _binary_model(shows.shape[0])
    for clique in edge_cliques(row_sets(shows + shows.T)):
        model.add(sum(x[i] for i in clique) <= 1)
    model.maximize(sum(x))
    return model


def acyclic_subgraph_ip(graph: Any) -> "CpModel":
    """Return the program of mas: the most arms that can be ranked so that each arc among them leads up."""
    shows = _matrix(graph)
    n, mutual = shows.shape[0], shows.multiply(shows.T)
    model = independence_ip(mutual)
    x = [model.get_bool_var_from_proto_index(i) for i in range(n)]
    rank = [model.new_int_var(0, n - 1, f"rank{i}") for i in range(n)]
    for i, j in zip(*(shows - mutual).nonzero()):
        model.add(rank[i] + 1 <= rank[j] + n * (2 - x[i] - x[j]))
    return model


def clique_cover_ip(graph: Any, most: int | None = None, independent: Sequence[int] = ()) -> "CpModel":
    """Return the program of χ̄: colour the arms so that two of one colour always show each other.

    Variable k·n + i says that arm i has colour k, of at most ``most``. The ``independent`` arms, of which no
    two show each other, get the first colours, which breaks most of the symmetry.
    """
    shows = _matrix(graph)
    n, neighbours = shows.shape[0], row_sets(shows.multiply(shows.T))
    colours = range(n if most is None else most)
    model, x = _binary_model(len(colours) * n)
    used = [model.new_bool_var(f"used{k}") for k in colours]
    complement = {i: neighbours.keys() - neighbours[i] - {i} for i in range(n)}
    for apart in [*edge_cliques(complement), *([i] for i in range(n) if not complement[i])]:
        for k in colours:
            model.add(sum(x[k * n + i] for i in apart) <= used[k])
    for i in range(n):
        model.add(sum(x[i::n]) >= 1)
    for k, i in enumerate(independent):
        model.add(x[k * n + i] == 1)
    for k in colours[1:]:
        model.add(used[k] <= used[k - 1])
    model.minimize(sum(used))
    return model


def _matrix(graph: Any) -> Any:
    return graph if hasattr(graph, "tocsr") else as_graph(graph).matrix


def _binary_model(n: int) -> tuple["CpModel", list[Any]]:
    from ortools.sat.python.cp_model import CpModel

    model = CpModel()
    return model, [model.new_bool_var(f"x{i}") for i in range(n)]
