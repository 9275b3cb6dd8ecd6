"""The cheapest alternative of one rival among the means that stay in their range.

In coordinates w in which the evidence is |w|²/2, that is the point nearest to 0 with E w ≥ b. The first row
makes the rival win, and the others are the ends of the range. It is found by non-negative least squares
(Lawson and Hanson, 1974, chapter 23). Any multipliers μ ≥ 0 prove that the evidence is at least
(μ·b)² / (2 |Eᵀμ|²), which is the evidence against a rival Eᵀμ with the gap μ·b and no range.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from .design import lengths

MARGIN = 1e-7
"""An alternative that the range holds back wins by this share of the gap, so that it does not tie."""

_HIDDEN = 1e5  # A hidden direction is this much cheaper than the others, so its evidence is only rounding.
_FEASIBLE = 1e-12  # A smaller squared residual is rounding, and means that there is no such point.


class Limits(NamedTuple):
    """How far each mean may move down and up, as numbers of at most 0 and at least 0."""

    down: Floats
    up: Floats

    def stretch(self, shifts: Floats) -> Floats:
        """Return, for each row of shifts, the largest multiple that stays in the range."""
        rooms = np.where(shifts > 0, self.up, self.down)
        ratios = np.divide(rooms, shifts, out=np.full(shifts.shape, np.inf), where=shifts != 0)
        return np.asarray(ratios.min(axis=1))

    def greatest(self, gains: Floats, moves: Floats) -> Floats:
        """Return each row's greatest product with a w whose shifts ``moves`` w stay in the range."""
        from scipy.optimize import LinearConstraint, milp

        ends = np.abs(np.append(self.down, self.up))
        unit = ends[np.isfinite(ends)].max(initial=0.0) or 1.0
        within = LinearConstraint(moves, self.down / unit, self.up / unit)
        solutions = (milp(-row, constraints=within, bounds=(-np.inf, np.inf)) for row in gains)
        return np.array([-unit * each.fun if each.success else np.inf for each in solutions])


class Limited(NamedTuple):
    """An alternative, and the rival with no range that asks the same evidence of this allocation."""

    shifts: Floats
    direction: Floats
    """That rival's gain for a shift of each mean."""
    gap: float


class _Solved(NamedTuple):
    system: Floats
    multipliers: Floats
    residual: float
    ends: Floats
    scales: Floats
    downs: Ints
    ups: Ints


def _solve(limits: Limits, basis: Floats, gains: Floats, gap: float) -> _Solved:
    """Solve for the shortest w with ``gains``·w ≥ ``gap``, whose shifts ``basis`` w stay in the range."""
    from scipy.optimize import nnls

    sizes = lengths(basis)
    downs, ups = (np.flatnonzero(np.isfinite(end) & (sizes > 0)) for end in limits)
    normals = np.vstack([gains, basis[downs], -basis[ups]])
    ends = np.concatenate([[gap], limits.down[downs], -limits.up[ups]])
    scales = np.concatenate([[gap], sizes[downs], sizes[ups]])
    system = np.vstack([normals.T, ends]) / scales
    system[-1, 0] += MARGIN
    multipliers, residual = nnls(system, np.eye(len(system))[-1], maxiter=30 * len(ends))
    return _Solved(system, multipliers, residual, ends, scales, downs, ups)


def can_win(limits: Limits, basis: Floats, direction: Floats, gap: float) -> bool:
    """Return whether shifts along orthonormal columns, within the range, let a rival do better than tie.

    This takes no allocation, since under uneven plays a far point and no point look alike.
    """
    basis = basis * gap / np.linalg.norm(direction @ basis)
    return _solve(limits, basis, direction @ basis, gap).residual ** 2 > _FEASIBLE


def cheapest_within(limits: Limits, moves: Floats, hidden: Floats, direction: Floats, gap: float) -> Limited:
    """Return the cheapest shifts with ``direction``·shifts ≥ ``gap``, for a rival that `can_win`.

    Shifts are ``moves`` w + ``hidden`` u, for any u, and have the evidence |w|²/2.
    """
    white = direction @ moves
    unit = gap / np.linalg.norm(white)  # |w| with no range
    basis = unit * np.hstack(
        [moves, _HIDDEN * np.linalg.norm(moves @ white) / np.linalg.norm(white) * hidden]
    )
    gains = np.append(unit * white, np.zeros(hidden.shape[1]))
    system, multipliers, _, ends, scales, downs, ups = _solve(limits, basis, gains, gap)
    # The constraints that bind give the point more exactly than the residual does.
    binding = multipliers > 0
    point = np.linalg.lstsq(system[:-1, binding].T, system[-1, binding])[0]
    multipliers = multipliers / scales * gap / multipliers[0]
    direction = direction.copy()
    direction[downs] += multipliers[1 : 1 + len(downs)]
    direction[ups] -= multipliers[1 + len(downs) :]
    return Limited((basis @ point).clip(*limits), direction, float(multipliers @ ends))
