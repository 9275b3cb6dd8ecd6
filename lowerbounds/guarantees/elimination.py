"""Regret bounds of the policies that eliminate with side observations, derived in the manual's proofs."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from ...core.arrays import Bools, Floats
from .curves import RegretCurve


def ucb_lp_curve(
    name: str, gaps: Floats, scales: Floats, z: Floats, showing: Callable[[Bools], Bools]
) -> RegretCurve:
    """Return the asymptotic bound C ln T, where C adds up the dearer way in which each phase can be played.

    ``showing`` says which actions show an item of the given ones, and ``scales`` is twice their noise level.
    """
    constant, total, candidates = 0.0, float(z.sum()), np.ones(len(gaps), np.bool_)
    for m in itertools.count():
        along_z = 1 < candidates.sum() >= total * 2.0 ** (m - 1) * (1 - 1e-9)
        if not (along_z or gaps[candidates].any()):
            break
        n_worse = max(math.ceil(total * 2.0 ** (m - 1)) - 2, 0)
        directly = np.sort(gaps[candidates])[::-1][:n_worse].sum()
        cost = max(directly, along_z * float((z * gaps)[showing(candidates)].sum()))
        constant += (1.5 * 4.0**m if m else 2.0) * cost
        candidates &= gaps <= (scales + scales[gaps == 0].max()) / 2.0**m
    label = f"{constant:.4g} ln T (asymptotic upper bound of {name})"
    return RegretCurve(
        label, lambda t, horizon: constant * math.log(horizon), constant, asymptotic=True, tuned=True
    )


def graph_elimination_curve(
    name: str, gaps: Floats, sd: float, mas: float, delta: float | None
) -> RegretCurve:
    """Return min(16 √(v t), 128 v / Δ_min) + (2K + δ t) Δ_max, with v = sd² mas ln(8 K² (t + 1)³ / δ)."""
    n_arms, least = len(gaps), float(gaps[gaps > 0].min(initial=math.inf))

    def bound(t: float, horizon: float) -> float:
        risk = delta or 1 / horizon
        v = sd**2 * mas * (math.log(8 * n_arms**2 / risk) + 3 * math.log(t + 1))
        return min(16 * math.sqrt(v * t), 128 * v / least) + (2 * n_arms + risk * t) * float(gaps.max())

    return RegretCurve(f"upper bound of {name}", bound, tuned=True)
