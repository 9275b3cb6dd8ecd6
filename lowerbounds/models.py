"""The programs of the lower bounds as CVXPY models, in the symbols of their papers.

The first three functions are the models, with no scaling in them. Named solvers run them on rescaled data.
The last two take a problem, and prepare that data.
"""

from collections.abc import Iterable
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats
from ..core.errors import InputError
from ..envs.graphs.problems import GraphBandit
from ..envs.semibandit import SemiBandit
from ..oracles.evidence import Evidence
from .batch import Batch
from .program import program_of

MOST_ACTIONS = 100_000


def graves_lai_socp(
    costs: Floats, plays: Any, X: Any, v: Floats, gaps: ArrayLike, balance: Any = None
) -> cp.Problem:
    """min Σ α_x Δ_x subject to Σ_i v_i x_i / w_i ≤ Δ_x² (Cuvelier, Combes and Gourdin, ALT 2021).

    The columns of ``plays`` are the actions that may be played, at these ``costs``, and the rows of X are
    the rivals, with these ``gaps``. Plays that are flows must also meet ``balance @ α = 0``.
    """
    alpha, w = cp.Variable(len(costs), "alpha", nonneg=True), cp.Variable(len(v), "w")
    constraints = [w <= plays @ alpha, X @ cp.multiply(v, cp.inv_pos(w)) <= np.square(gaps)]
    if balance is not None and balance.shape[0]:
        constraints.append(balance @ alpha == 0)
    return cp.Problem(cp.Minimize(costs @ alpha), constraints)


def graves_lai_dual(costs: Floats, plays: Any, rivals: Batch, gaps: Floats, items: Evidence) -> cp.Problem:
    """max Σ q_x subject to Σ_x q_x d(θ_i, θ_i + δ_xi) ≤ p_i and p·x ≤ Δ_x, for any family and any range.

    The shifts δ_x of rival x add up to its gap, within their rooms. With u_x = q_x δ_x, this is convex.
    """
    x, i = rivals.owners, rivals.entries
    q, u = cp.Variable(len(rivals), "q", nonneg=True), cp.Variable(len(i), "u", nonneg=True)
    by_rival, by_item = Batch.singles(x).matrix(len(rivals)).T, Batch.singles(i).matrix(len(items.means)).T
    d = items.family.expression(items.means[i], cp.multiply(items.signs[i], u), q[x])
    p = by_item @ (d / items.dispersions[i])
    within = u <= cp.multiply(np.minimum(items.rooms[i], gaps[x]), q[x])
    return cp.Problem(
        cp.Maximize(cp.sum(q)), [plays.T @ p <= costs, by_rival @ u >= cp.multiply(gaps, q), within]
    )


def covering_lp(gaps: Floats, G: Any, needs: Floats) -> cp.Problem:
    """min Σ c_i Δ_i subject to Σ_i c_i G_ij ≥ 1 / d(θ_j, θ⋆) (Wu, György and Szepesvári, NeurIPS 2015)."""
    c = cp.Variable(len(gaps), "c", nonneg=True)
    return cp.Problem(cp.Minimize(gaps @ c), [G.T @ c >= needs])


def graves_lai(env: SemiBandit, actions: Iterable[ArrayLike] | None = None) -> cp.Problem:
    """Return a semi-bandit's Graves-Lai program, over all its actions or over the given ones.

    For Gaussian rewards with no range it is `graves_lai_socp`. Solvers need numbers near 1, so its
    ``alpha`` and ``w`` are in units that suit each action and item. Otherwise it is `graves_lai_dual`.

    Examples
    --------
    >>> env = pa.Bandit(pa.Gaussian([1, 0.5, 0], sd=1))
    >>> print(f"{pa.models.graves_lai(env).solve():.3f}")
    6.000
    """
    from .semibandit.cone import Columns
    from .semibandit.program import SemiBanditProgram

    if not isinstance(env, SemiBandit):
        raise InputError(f"graves_lai takes a bandit or a semi-bandit, not {env!r}.")
    program = program_of(env)
    if not isinstance(program, SemiBanditProgram):
        raise InputError(
            "The model of graves_lai is for independent items that are each seen, with no structure on their "
            f"means but a range. Use lower_bound for {env.structure.model}."
        )
    listed = (
        env.actions.listed(MOST_ACTIONS) if actions is None else map(env.structure.checked_action, actions)
    )
    if listed is None:
        raise InputError(f"{env.actions!r} has over {MOST_ACTIONS:,} actions. Pass some, or use lower_bound.")
    gaps = program.gaps
    every = gaps.listed(Batch.of(listed))
    every = every.take(every.ranks.lengths > 0)
    rivals = every.take(gaps.tangents(every, gaps.unit_counts).evidence < np.inf)
    if not len(rivals.gaps):
        return covering_lp(np.ones(1), np.ones((1, 1)), np.zeros(1))
    if not gaps.evidence.quadratic:
        return graves_lai_dual(
            every.gaps, every.ranks.matrix(len(gaps)).T, rivals.ranks, rivals.gaps, gaps.evidence
        )
    held = np.unique(every.ranks.entries)
    scaled = Columns(gaps, every).scaled(gaps.shared_units)
    rows = rivals.ranks.matrix(len(gaps), rivals.ranks.spread(rivals.gaps**-2.0))[:, held]
    v = (gaps.scales / gaps.shared_units)[held]
    return graves_lai_socp(scaled.costs * scaled.unit, scaled.observed[held], rows, v, 1.0)


def feedback_graph_lp(env: GraphBandit) -> cp.Problem:
    """Return the linear program of a feedback graph or a variance matrix, whose ``c`` has one rate an arm.

    Examples
    --------
    >>> env = pa.GraphBandit([(1, 2)], pa.Gaussian([1, 0.5, 0], sd=1))
    >>> print(f"{pa.models.feedback_graph_lp(env).solve():.3f}")
    4.000
    """
    from .graphs.program import GraphLP

    if not isinstance(env, GraphBandit):
        raise InputError(f"feedback_graph_lp takes a feedback graph or a variance matrix, not {env!r}.")
    program = program_of(env, GraphLP.name)
    assert isinstance(program, GraphLP)
    if program.tied:
        raise InputError(f"The program is infinite: {program.obstacle}.")
    return covering_lp(program.gaps, env.structure.weights, program.needs_alone())
