"""A primal-dual interior-point method, with Mehrotra's corrector, for

    min Σ η_x   over η ≥ 0,   subject to   g_j(η) = 1 / (y_jᵀ H⁻¹ y_j) ≥ 1,   where H = Σ η_x A_xᵀA_x.

Each g_j is concave and grows in proportion to η, so it is the product of η and its gradient G_j. Any η and
any multipliers q ≥ 0 then bound the minimum: by Σ η / min g from above, and Σ q / max Gᵀq from below.
"""

import math

import numpy as np

from ...core import clock
from ...core.arrays import Floats
from .design import Rows

_MOST_STEPS = 150
_MOST_STALLED = 30  # steps that do not narrow the interval
_TO_BOUNDARY = 0.9  # A step goes at most this share of the way to where a variable would be 0.


def whitener(weighted: Floats) -> Floats:
    """Return a triangle R with R Rᵀ = H⁻¹, where H = MᵀM for the given M. Forming H would lose digits."""
    from scipy.linalg.lapack import dgeqrf, dtrtri

    return np.asarray(np.triu(dtrtri(dgeqrf(weighted)[0][: weighted.shape[1]])[0]))


def interior_point(rows: Rows, rivals: Floats, precision: float) -> tuple[Floats, Floats]:
    """Return η and q whose bounds agree to ``precision``, or else the closest found.

    ``rivals`` has a row y_j for each constraint, and ``rows`` has at least one for each action.
    """
    from scipy.linalg.lapack import dpotrf, dpotrs

    n, m = int(rows.owners[-1]) + 1, len(rivals)
    firsts, rates = rows.owners.searchsorted(np.arange(n)), np.ones(n)

    def by_action(values: Floats, axis: int = 0) -> Floats:
        return values if len(rows.owners) == n else np.add.reduceat(values, firsts, axis)

    def curvature(z: Floats, moves: Floats) -> Floats:
        """Return tr(J_x J_y W) for all pairs of actions: from pairs of rows, or from the J if quicker."""
        if 8 * (len(z) / n) ** 2 < len(moves) or len(z) == n:
            return by_action(by_action((z @ z.T) * (z @ moves @ z.T)), 1)
        spread, axes = np.linalg.eigh(moves)
        places, (a, b) = np.arange(len(z)) - firsts[rows.owners], np.triu_indices(len(moves))
        blocks = np.zeros((n, places.max() + 1, len(moves)))
        blocks[rows.owners, places] = z @ axes
        entries = (blocks.swapaxes(1, 2) @ blocks)[:, a, b] * np.sqrt(
            np.abs(spread[a] + spread[b] * (a != b))
        )
        return np.asarray(entries @ entries.T)

    def evaluate(rates: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the whitened rows, the cheapest alternatives, the evidence g and its gradients."""
        white = whitener(rows.weighted(rates))
        z, y = rows.matrix @ white, rivals @ white
        g = 1 / np.einsum("ij,ij->i", y, y)
        y *= g[:, None]
        return z, y, g, by_action(np.square(z @ y.T))

    # The primal variables are η and the constraints' slacks, and the dual ones their multipliers.
    _, _, g, gradients = evaluate(rates)
    primal = np.append(rates, g) * 2 / g.min() - np.append(np.zeros(n), np.ones(m))
    dual = primal[:n].sum() / (n + m) / primal
    best, least, stalled = (rates, dual[n:]), math.inf, 0
    for _ in range(_MOST_STEPS):
        clock.check()
        rates, slacks, q = primal[:n], primal[n:], dual[n:]
        z, y, g, gradients = evaluate(rates)
        loads = gradients @ q
        width, stalled = rates.sum() / g.min() * loads.max() / q.sum() - 1, stalled + 1
        if width < least:
            best, least, stalled = (rates, q), width, 0
        if not width > precision or (stalled >= _MOST_STALLED and least < 1):
            break
        system = curvature(z, 2 * (y.T * q) @ y)
        system += gradients * (q / slacks - 2 * q / g) @ gradients.T
        system.flat[:: n + 1] = system.diagonal() * (1 + 1e-13) + dual[:n] / rates
        factor, failed = dpotrf(system.T, clean=False, overwrite_a=True)
        if failed:
            break
        target = np.zeros(n + m)
        for corrected in False, True:
            pull = target / primal
            step = dpotrs(factor, pull[:n] - 1 + gradients @ (pull[n:] - q / slacks * (g - 1 - slacks)))[0]
            step = np.append(step, step @ gradients + g - 1 - slacks)
            dual_step = pull - dual - dual / primal * step
            size = _TO_BOUNDARY / max(_TO_BOUNDARY, -(step / primal).min(), -(dual_step / dual).min())
            if not corrected:
                shrinking = (primal + size * step) @ (dual + size * dual_step) / (primal @ dual)
                target = max(shrinking**3, 0.01) * (primal @ dual) / (n + m) - size * step * dual_step
        primal, dual = primal + size * step, dual + size * dual_step
    return best
