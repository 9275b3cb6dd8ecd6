"""A dedicated master: a primal-dual interior-point method on the rivals' evidence.

It solves  min c·α  subject to  g_k(w) ≥ 1,  (w, 0) = B α,  α ≥ 0,  with Mehrotra's predictor and corrector.
Each product of a variable and its slack is aimed at a multiple of its own typical size, so that gaps of any
sizes are solved to the same relative accuracy. Nothing rests on its convergence: `Bounds` proves each answer.
"""

import math

import numpy as np

from ...core.arrays import Floats
from ...core.clock import check
from ..batch import sums
from ..tracker import Tracker
from .bounds import Bounds
from .cone import Cone
from .gaps import Actions, Gaps
from .generation import Point, generate
from .saddle import Saddle, Solver

_MOST_STEPS = 80
_NEAR = 1e-5  # From this close, steps that gain nothing mean that rounding has the upper hand.
_TO_BOUNDARY = 0.99
_SHRINK = 0.8  # The evidence is far from its tangent once a count loses more than this share.


def improve(bounds: Bounds, earlier: Tracker | None = None) -> None:
    """Narrow the interval, perhaps from an earlier solve."""
    generate(bounds, solve, earlier)


def solve(
    gaps: Gaps, rivals: Actions, cone: Cone, start: Point | None, error: float, accuracy: float
) -> Point | None:
    """Solve the program on these rivals and this cone. See `Master`."""
    best, least, stalled = None, math.inf, 0
    # A step that overflows ends the solve, and the best point before it stands.
    with np.errstate(all="ignore"):
        path = _Path(gaps, rivals, cone)
        if start is not None and error < 1:
            path.resume(start, error)
        for _ in range(_MOST_STEPS):
            check()
            distance = path.measure()
            stalled = 0 if distance < least or least > _NEAR else stalled + 1
            if distance < least:
                best, least = path.point, distance
            if not distance > accuracy or stalled > 3 or not path.advance(accuracy):
                break
    return best


class _Path:
    """The iterate. The amounts and the weights form one vector of variables, and so do their slacks."""

    def __init__(self, gaps: Gaps, rivals: Actions, cone: Cone) -> None:
        self.gaps, self.rivals, self.cone, self.split = gaps, rivals, cone, len(cone.costs)
        self.transpose, self.magnitudes = cone.matrix.T, abs(cone.matrix)
        self.saddle = Saddle(rivals.ranks, cone.matrix, len(gaps))
        self.owners = rivals.ranks.owners
        self.variables = np.append(cone.amounts, gaps.unit_weights(rivals))
        self.slacks = np.append(cone.slacks, np.ones(len(rivals.gaps)))
        self.sizes, self.duals = self.variables * self.slacks, np.zeros(cone.matrix.shape[0])

    def resume(self, start: Point, error: float) -> None:
        """Move to an earlier answer, and from there into the interior by about its error."""
        gaps, cone = self.gaps, self.cone
        counts = np.maximum((cone.matrix @ start.amounts)[: len(gaps)], 1e-3 * error * gaps.unit_counts)
        evidence = gaps.tangents(self.rivals, counts).evidence
        slacks = np.abs(np.append(cone.costs - self.transpose @ start.duals, evidence - 1)) / self.slacks
        variables = np.append(start.amounts, start.weights) / self.variables
        level = 3 * error * (cone.costs @ start.amounts) / self.sizes.sum()
        larger = np.maximum(np.maximum(variables, slacks), np.sqrt(level))
        smaller = np.maximum(np.minimum(variables, slacks), level / larger)
        self.variables = self.variables * np.where(variables > slacks, larger, smaller)
        self.slacks, self.duals = self.slacks * np.where(variables > slacks, smaller, larger), start.duals

    def measure(self) -> float:
        """Compute the residuals. Return the duality gap and their weighted sum, as a share of the cost."""
        n, amounts, weights = len(self.gaps), self.variables[: self.split], self.variables[self.split :]
        totals = self.cone.matrix @ amounts
        self.counts, self.imbalance, self.cost = totals[:n], totals[n:], float(self.cone.costs @ amounts)
        self.tangents = self.gaps.tangents(self.rivals, self.counts)
        self.point = Point(amounts, self.duals, weights)
        reduced_costs = self.cone.costs - self.transpose @ self.duals
        self.residuals = np.concatenate([reduced_costs, self.tangents.evidence - 1]) - self.slacks
        self.overprice = self.duals[:n] - self._loads(weights)
        self.infeasibility = self.variables @ np.abs(self.residuals) + self.counts @ np.abs(self.overprice)
        self.infeasibility += self.cost * np.abs(self.imbalance / (self.magnitudes @ amounts)[n:]).max(
            initial=0.0
        )
        return float((self.variables @ self.slacks + self.infeasibility) / self.cost)

    def advance(self, accuracy: float) -> bool:
        """Take one step from the point that was last measured. Return False if none can be found."""
        variables, slacks, split, counts = self.variables, self.slacks, self.split, self.counts
        ratios, products, gap = variables / slacks, variables * slacks, variables @ slacks
        # Small proximal terms keep the system regular where no rival holds an item, or rows are dependent.
        scale = np.minimum(gap / self.sizes.sum() * self.gaps.smallest * self.gaps.unit_counts, self.cost)
        damping = (
            1e-3 * scale / counts / counts,
            1e-9 * (self.magnitudes @ (variables[:split] / self.cone.slacks)),
        )
        solver = self.saddle.factor(self.tangents, variables[split:], ratios[split:], ratios[:split], damping)
        if solver is None:
            return False
        step, d_variables, d_slacks, _ = self._direction(solver, -products)
        reached = (variables + step * d_variables) @ (slacks + step * d_slacks)
        # The products must not vanish before the residuals do.
        goal = max(
            gap * (reached / gap) ** 3, min(0.01 * self.infeasibility, 0.5 * gap), 0.1 * accuracy * self.cost
        )
        targets = goal / self.sizes.sum() * self.sizes - products - step * d_variables * d_slacks
        step, d_variables, d_slacks, d_duals = self._direction(solver, targets)
        self.variables, self.slacks = variables + step * d_variables, slacks + step * d_slacks
        self.duals = self.duals + step * d_duals
        return True

    def _direction(self, solver: Solver, targets: Floats) -> tuple[float, Floats, Floats, Floats]:
        """Return a safe step length, and Newton's direction for changing the products by ``targets``."""
        pushes = (targets - self.variables * self.residuals) / self.slacks
        second = self.cone.matrix @ pushes[: self.split]
        second[len(self.gaps) :] += self.imbalance
        d_counts, d_duals = solver(self._loads(pushes[self.split :]) - self.overprice, second)
        d_evidence = np.bincount(self.owners, self.tangents.slopes * d_counts[self.rivals.ranks.entries])
        moves = np.concatenate([-(self.transpose @ d_duals), d_evidence])
        d_variables, d_slacks = pushes - self.variables / self.slacks * moves, self.residuals + moves
        steepest = -min((d_variables / self.variables).min(), (d_slacks / self.slacks).min())
        step = 1 / max(1.0, steepest / _TO_BOUNDARY, -(d_counts / self.counts).min() / _SHRINK)
        return step, d_variables, d_slacks, d_duals

    def _loads(self, weights: Floats) -> Floats:
        """Return Σ_k weights_k ∇g_k."""
        return sums(self.rivals.ranks.entries, weights[self.owners] * self.tangents.slopes, len(self.gaps))
