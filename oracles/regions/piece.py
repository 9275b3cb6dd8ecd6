"""The cheapest way to shift some means into one convex region, with a proof that none is cheaper.

    min Σ_k w_k d(μ_k, μ_k + δ_k)   over   low ≤ δ ≤ high,   with h − G δ in the region's cones.

Newton's method solves it, one quadratic program of Clarabel's a step. Any multipliers y in the dual cones
then prove the floor −y·h + Σ_k min_δ [w_k d(μ_k, μ_k + δ) + (Gᵀy)_k δ], whose terms have closed forms.
Where d is not convex, the steps minimise its convex envelope, and `halves` narrows the ranges.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.families import Family, divergences
from ...core.jit import jit
from .region import Region

PRECISION = 1e-8
"""Newton's method stops once its point and its floor agree to this share."""

MOST_ROOM = 1e3
"""A room of so many units is as good as unlimited."""

_MOST_STEPS = 40
_INSIDE = 1e-7  # A mean that has gone all but this share of the way to an end of the support is at that end.
_ATTEMPTS = (1e-11, 0.99, 1e-10), (1e-10, 0.8, 1e-8), (1e-9, 0.6, 1e-9)  # tolerance, step, regularisation
_DAMPING = 0.9  # A step goes at most this share of the way to an end of the support.
_RESIDUAL = 1e-9  # On a variable with no limit, a price below this share of the multipliers is rounding.
_FAR = 1e12  # An exponential divergence keeps no digit beyond this multiple of the mean.


class Cheapest(NamedTuple):
    """A floor on the cost and, if any were found, some shifts with their cost."""

    floor: float
    cost: float = math.inf
    shifts: Any = None
    prices: Any = None
    """The derivative of the least cost in each mean that is held fixed."""


@dataclass(frozen=True, eq=False)
class Piece:
    """A ``region`` of shifts δ, and their limits. ``unit`` is about the size of those that matter.

    Shifts that are found meet the region's first row with ``margin`` to spare. The floor needs no margin.
    """

    family: Family
    means: Floats
    low: Floats
    high: Floats
    region: Region
    unit: float
    margin: float = 0.0

    def within(self, region: Region) -> "Piece":
        """Return the part whose shifts lie in another region too."""
        return replace(self, region=self.region & region)

    @property
    def room(self) -> float:
        """The most by which the first row can hold, up to `MOST_ROOM`, where divergences are finite."""
        return self.farthest[0]

    @cached_property
    def farthest(self) -> tuple[float, Floats | None]:
        """The `room`, and shifts that attain it, if any were found."""
        family, means = self.family, self.means
        ends = ((self.low, family.low), (self.high, family.high))
        low, high = (np.where(limit == end - means, limit * (1 - _INSIDE), limit) for limit, end in ends)
        goal, side = self.region.A[0], self.region.b[0]
        capped = Region.at_most(-goal[: len(means)], MOST_ROOM * self.unit - side)
        rest = Region(self.region.A[1:], self.region.b[1:], self.region.cones[1:], self.region.n_auxiliary)
        model = _Model(rest & capped, low, high, high, self.unit, 0.0)
        if model.empty or self._forces_an_end:
            return -math.inf, None
        costs = np.append(goal[model.arms], np.zeros(rest.n_auxiliary))
        solution = model.solve(np.zeros(len(costs)), costs)
        if not (status := str(solution.status)).endswith("Solved"):
            return -math.inf if status.endswith("PrimalInfeasible") else math.inf, None
        shifts = np.bincount(model.arms, solution.x[: len(model.arms)], len(means)) * self.unit
        return side - solution.obj_val * self.unit, np.asarray(shifts, np.float64)

    @cached_property
    def _forces_an_end(self) -> bool:
        """Whether a linear row, other than the first, holds only where some divergence is infinite.

        A solver would stop just short of that end of the support, where the divergence is still small.
        """
        region, n = self.region, len(self.means)
        if not math.isfinite(self.family.low) or len(region.b) < 2:
            return False
        kinds = region.kinds
        plain = ~region.A[:, n:].any(axis=1) & (np.arange(len(kinds)) > 0)
        equal, below = plain & (kinds == "zero"), plain & np.isin(kinds, ("zero", "nonneg"))
        rows = np.vstack([region.A[below, :n], -region.A[equal, :n]])
        corners = np.where(rows > 0, self.low, np.where(rows < 0, self.high, 0.0))
        least = (rows * corners).sum(axis=1)
        at_end = (corners == self.family.low - self.means) | (corners == self.family.high - self.means)
        forced = least * (1 + 1e-12 * np.sign(least)) >= np.append(region.b[below], -region.b[equal])
        return bool((forced & (at_end & (corners != 0)).any(axis=1)).any())

    def cheapest(self, weights: Floats, cutoff: float = math.inf) -> Cheapest:
        """Return the cheapest shifts for positive weights, or stop once the floor reaches ``cutoff``."""
        model, family, unit = self._model, self.family, self.unit
        if model.empty or self._forces_an_end:
            return Cheapest(math.inf)
        arms, bends, slopes = model.arms[: model.n_curved], *self._envelope
        tails, rest = model.arms[model.n_curved :], np.zeros(self.region.n_auxiliary)
        means, scales = self.means[arms], weights[arms] * unit
        below, above = family.low - means, family.high - means
        inwards = min(unit, 1.0) / 2 * (1.0 * (below == 0) - (above == 0))
        point = inwards.clip(self.low[arms], bends[arms])
        best = Cheapest(_lagrangian(family, self.means, weights, 0 * weights, self.low, self.high))
        for _ in range(_MOST_STEPS):
            first, second = _derivatives(family, means, point)
            solution = model.solve(
                np.concatenate([scales * unit * second, np.zeros(len(tails)), rest]),
                np.concatenate([scales * (first - second * point), (weights * slopes)[tails] * unit, rest]),
            )
            if not (solved := str(solution.status).endswith("Solved")) and self.margin:
                if self.room <= self.margin:
                    return Cheapest(math.inf)
            elif str(solution.status) == "PrimalInfeasible":
                return Cheapest(math.inf)
            floor, spared, prices = self._floor(weights, solution)
            best = best._replace(floor=max(best.floor, floor))
            if not solved or best.floor >= cutoff:
                break
            moves = np.array(solution.x[: len(model.arms)]) * unit
            shifts = np.bincount(model.arms, moves, len(weights)).clip(self.low, self.high)
            target = moves[: len(arms)].clip(self.low[arms], bends[arms])
            cost = float(weights @ divergences(family, self.means, shifts))
            best = Cheapest(best.floor, cost, shifts, prices)
            if self._shortfalls(weights, shifts).sum() + (floor + spared) * (1 + PRECISION) >= cost:
                break
            # The quadratic model does not know that the divergence is infinite at the ends of the support.
            before = point
            point = target.clip(point + _DAMPING * (below - point), point + _DAMPING * (above - point))
            if np.abs(point - before).max(initial=0.0) <= 1e-9 * unit or not np.isfinite(family.low):
                break
        failed = best.shifts is None and best.floor < cutoff
        return self._evened(weights, cutoff, best) if failed else best

    def _evened(self, weights: Floats, cutoff: float, best: Cheapest) -> Cheapest:
        """After the solver has failed, lower the largest weights. Their floor holds for the true ones too."""
        used = weights[self._model.arms]
        if not len(used) or not used.max() > 100 * used.min() > 0:
            return best
        found = self.cheapest(np.minimum(weights, math.sqrt(used.max() * used.min())), cutoff)
        if found.shifts is not None:
            found = found._replace(cost=float(weights @ divergences(self.family, self.means, found.shifts)))
        return found._replace(floor=max(best.floor, found.floor))

    def halves(self, weights: Floats, shifts: Floats) -> list["Piece"]:
        """Split the range in which the envelope lies furthest below the divergence, if it does anywhere."""
        shortfalls = self._shortfalls(weights, shifts)
        if shortfalls.sum() <= PRECISION * (weights @ divergences(self.family, self.means, shifts)):
            return []
        arm = shortfalls.argmax()
        start, end, shift = self._envelope[0][arm], self.high[arm], shifts[arm]
        middle = (3 * shift + (start + end) / 2) / 4 if end < math.inf else 2 * shift + self.means[arm]
        low, high = self.low.copy(), self.high.copy()
        low[arm] = high[arm] = middle
        return [replace(self, high=high), replace(self, low=low)]

    @cached_property
    def _envelope(self) -> tuple[Floats, Floats]:
        """For each arm, the shift at which the convex envelope of d leaves d for a line, and its slope."""
        return _envelope(self.family, self.means, self.low, self.high)

    @cached_property
    def _model(self) -> "_Model":
        return _Model(self.region, self.low, self._envelope[0], self.high, self.unit, self.margin)

    def _shortfalls(self, weights: Floats, shifts: Floats) -> Floats:
        """Return how far each weighted divergence lies above its envelope."""
        (bends, slopes), beyond = self._envelope, shifts > self._envelope[0]
        if not beyond.any():
            return np.zeros(len(shifts))
        starts, ends = np.where(beyond, [bends, shifts], 0.0)
        rises = divergences(self.family, self.means, ends) - divergences(self.family, self.means, starts)
        return weights * (rises - slopes * (ends - starts))  # type: ignore[no-any-return]

    def _floor(self, weights: Floats, solution: Any) -> tuple[float, float, Floats]:
        """Return the floor that a solution's multipliers prove, the cost of the margin, and the prices."""
        y, region, n = self._model.multipliers(solution), self.region, len(weights)
        prices = y @ region.A
        rounding = _RESIDUAL * float((np.abs(y) @ np.abs(region.A)).max(initial=0.0))
        if not (np.abs(prices[n:]) <= 100 * rounding).all():
            return 0.0, 0.0, prices[:n]
        charged = prices[:n] + rounding * ((self.high == math.inf) & math.isfinite(self.family.low))
        floor = _lagrangian(self.family, self.means, weights, charged, self.low, self.high)
        floor -= float(y @ region.b)
        floor -= float(np.abs(prices[n:]) @ np.abs(solution.x[len(self._model.arms) :])) * self.unit
        floor = floor if floor > 0 else 0.0
        # The multipliers of an early step can be far too large, and must not excuse a poor floor.
        return floor, min(float(y[:1].sum()) * self.margin, floor / 100), prices[:n]


class _Model:
    """A region's rows for Clarabel, scaled, with no column for a fixed mean.

    Columns are the shifts up to their ``bends``, then the parts beyond, then the auxiliary variables.
    """

    def __init__(
        self, region: Region, low: Floats, bends: Floats, high: Floats, unit: float, margin: float
    ) -> None:
        import clarabel
        from scipy.sparse import csc_matrix

        curved, tails = np.flatnonzero((low != 0) | (high != 0)), np.flatnonzero(bends < high)
        self.arms, self.n_curved = np.append(curved, tails), len(curved)
        rows = region.A[:, np.append(self.arms, np.arange(region.n_arms, region.A.shape[1]))]
        sides = (region.b - margin * (np.arange(len(rows)) == 0)) / unit
        kinds, sizes = np.array([kind for kind, _ in region.cones], str), [size for _, size in region.cones]
        kind, heights = np.repeat(kinds, sizes), np.abs(rows).max(axis=1, initial=0.0)
        equal, below = kind == "zero", kind == "nonneg"
        self.empty = bool(((heights == 0) & ((equal & (sides != 0)) | (below & (sides < 0)))).any())

        limits = np.concatenate([-low[curved], 0 * tails, bends[curved], high[tails] - bends[tails]]) / unit
        box = np.eye(len(self.arms), rows.shape[1])
        box, limits = np.vstack([-box, box])[limits < math.inf], limits[limits < math.inf]
        # Each row is scaled to size 1, but those of one cone share their scale.
        scales, owners = np.maximum(heights, np.abs(sides)), np.repeat(np.arange(len(sizes)), sizes)
        cones = [(k, *cone) for k, cone in enumerate(region.cones) if cone[0] not in ("zero", "nonneg")]
        for k, *_ in cones:
            scales[owners == k] = scales[owners == k].max() or 1.0
        groups = [
            np.flatnonzero(each) for each in (equal & (heights > 0), ~equal & ~below, below & (heights > 0))
        ]
        self._order, self._n_rows = np.concatenate(groups), len(rows)
        self._nonneg, self._scales = below, scales[self._order]
        divisors = np.append(self._scales, np.maximum(np.abs(limits), 1.0))
        self._matrix = csc_matrix(np.vstack([rows[self._order], box]) / divisors[:, None])
        self._sides, self._unit = np.append(sides[self._order], limits) / divisors, unit
        self._hessian = csc_matrix(np.eye(rows.shape[1]))
        self._cones = [
            clarabel.ZeroConeT(len(groups[0])),
            *(_cone(clarabel, name, size) for _, name, size in cones),
            clarabel.NonnegativeConeT(len(groups[2]) + len(limits)),
        ]

    def solve(self, curvatures: Floats, costs: Floats) -> Any:
        """Minimise ``curvatures`` · x² / 2 + ``costs`` · x."""
        import clarabel

        settings, self._hessian.data[:] = clarabel.DefaultSettings(), curvatures
        settings.verbose = settings.chordal_decomposition_enable = False
        for tolerance, step, regularisation in _ATTEMPTS:
            settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = tolerance
            settings.reduced_tol_feas, settings.max_step_fraction = 1e-9, step
            settings.static_regularization_constant = regularisation
            data = self._hessian, costs, self._matrix, self._sides, self._cones
            solution = clarabel.DefaultSolver(*data, settings).solve()
            if str(solution.status) in ("Solved", "AlmostSolved", "PrimalInfeasible"):
                break
        return solution

    def multipliers(self, solution: Any) -> Floats:
        """Return y for the region's own rows. An interior-point method keeps it inside the dual cones."""
        y = np.zeros(self._n_rows)
        y[self._order] = np.array(solution.z[: len(self._order)]) / self._scales / self._unit
        return np.where(self._nonneg, y.clip(0), y)


def _cone(clarabel: Any, kind: str, size: int) -> Any:
    if kind == "psd":
        return clarabel.PSDTriangleConeT(math.isqrt(2 * size))
    return clarabel.SecondOrderConeT(size) if kind == "soc" else clarabel.ExponentialConeT()


@jit
def _derivatives(family: Family, means: Floats, shifts: Floats) -> tuple[Floats, Floats]:
    first, second = np.zeros(len(means)), np.zeros(len(means))
    for k in range(len(means)):
        first[k] = shifts[k] / family.variance(means[k] + shifts[k])
        second[k] = max(family.curvature(means[k], shifts[k]), 0.0)
    return first, second


@jit
def _lagrangian(
    family: Family, means: Floats, weights: Floats, prices: Floats, low: Floats, high: Floats
) -> float:
    """Return Σ_k min [w d + price δ]. Each minimum is where the slope is 0, or at an end of the range."""
    total = 0.0
    for k in range(len(means)):
        if low[k] == 0 and high[k] == 0:
            continue
        level = family.shift_at(means[k], -prices[k] / weights[k]) if prices[k] != 0 else 0.0
        end = high[k] if high[k] < math.inf else _FAR * (abs(means[k]) or 1.0)
        least = math.inf
        for shift in (min(max(level, low[k]), high[k] if level < math.inf else end), low[k], end):
            if shift > -math.inf:
                # At an end of the support the divergence is infinite, though it is not just beside it.
                divergence = family.divergence(means[k], shift * (1 - 2.0**-50))
                least = min(least, weights[k] * divergence + prices[k] * shift)
        total += least
    return total


@jit
def _envelope(family: Family, means: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    bends, slopes = high.copy(), np.zeros(len(means))
    for k in range(len(means)):
        if high[k] <= max(low[k], 0.0) or not family.curvature(means[k], min(high[k], _FAR * means[k])) < 0:
            continue
        bends[k] = max(low[k], 0.0)
        if high[k] == math.inf:
            continue
        # Bisect for the point whose tangent meets the divergence again at the end of the range.
        top, right = family.divergence(means[k], high[k]), high[k]
        for _ in range(60):
            point = (bends[k] + right) / 2
            rise = point / family.variance(means[k] + point) * (high[k] - point)
            if family.curvature(means[k], point) > 0 and family.divergence(means[k], point) + rise < top:
                bends[k] = point
            else:
                right = point
        slopes[k] = (top - family.divergence(means[k], bends[k])) / (high[k] - bends[k])
    return bends, slopes
