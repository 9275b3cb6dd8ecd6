"""The Gaussian Graves-Lai program as a second-order cone program, in scaled variables."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...oracles.backends import solve_conic


def solve_model(
    costs: Floats, observed: Any, balance: Any, loads: Any, solver: str
) -> tuple[Floats, Floats, Floats] | None:
    """Minimise ``costs @ α`` with ``loads @ (1 / w) <= 1``, ``w <= observed @ α`` and ``balance @ α = 0``.

    Return α, the items' prices and the rivals' weights, or None if the solver found no point.
    """
    import cvxpy as cp

    amounts, counts = cp.Variable(len(costs), nonneg=True), cp.Variable(observed.shape[0])
    covered, ruled_out = counts <= observed @ amounts, loads @ cp.inv_pos(counts) <= 1
    balanced = [balance @ amounts == 0] if balance.shape[0] else []
    if not solve_conic(
        cp.Problem(cp.Minimize(costs @ amounts), [covered, ruled_out, *balanced]), solver
    ).found:
        return None
    if ruled_out.dual_value is None:
        return None
    return np.asarray(amounts.value), np.asarray(covered.dual_value), np.asarray(ruled_out.dual_value)
