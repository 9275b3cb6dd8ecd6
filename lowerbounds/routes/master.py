"""The program on known rivals, by the primal-dual hybrid gradient method (Chambolle and Pock, 2011):

    min c·x   subject to   g_k(w) ≥ 1 for each rival k,   w = Bᵀx,   and linear rows R x = 0 or R x ≥ 0.

A step reads each list once, and factors nothing, so it suits whole cities. Each variable moves in proportion
to its size, since counts differ by many powers of ten. One that is 0 borrows a share of its neighbours' size.
Such shares were tuned on cities, and affect only the speed: answers are proved later, converged or not.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.clock import poll
from ...core.jit import borrow, inline, jit
from ...oracles.evidence import Evidence
from ..batch import Batch, sums
from ..program import Primal
from .rivals import Rivals, RivalSearch

STEPS = 60
"""After so many steps the method starts again from their average, with new step sizes."""

_PRIMAL_WEIGHT = 2.0
_MOST_IDLE = 6  # A rival is dropped after so many calls of `advance` without weight.
_CROWDED = 1_000_000  # With more items in all rivals, it is dropped sooner.
_MOST_ENTRIES = 6_000_000  # With more, those with no weight and the most evidence go at once.
_DECAY = 0.95  # of a weight, in a step at which its prices are capped
_SAFETY = 0.7  # of the step size that convergence allows
_STRIDE = 0.2  # No step moves a variable by more than this share of its size.
_NEAR = 0.3  # A multiplier that is off by less than this share takes one step of Newton's method.
_SHRINK = 0.7  # The evidence is far from its tangent once a count loses much in one step.


class Lists(NamedTuple):
    """A sparse matrix, by rows."""

    starts: Ints
    columns: Ints
    values: Floats


class Rows(NamedTuple):
    """The linear rows, with their multipliers and the typical sizes of those. The equations come first."""

    matrix: Any
    n_equations: int
    duals: Floats
    sizes: Floats


class Point(NamedTuple):
    """The variables x, the rivals' weights, and the rows' multipliers."""

    amounts: Floats
    weights: Floats
    duals: Floats


def typical(lists: Batch, shares: Floats, values: Floats) -> Floats:
    """Return the geometric mean of the items' positive ``values`` in each list, weighted by ``shares``."""
    logs = np.log(np.maximum(values, 1e-300))[lists.entries]
    return np.exp(lists.reduce(np.add, shares * logs) / np.maximum(lists.reduce(np.add, shares), 1e-300))


class Master(ABC):
    """Variable j has the value ``amounts[j]``, costs ``costs[j]``, and shows the items ``shown[j]``."""

    def __init__(
        self,
        search: RivalSearch,
        rivals: Rivals,
        weights: Floats,
        shown: Batch,
        costs: Floats,
        amounts: Floats,
    ) -> None:
        self.search, self.rivals, self.weights, self.unused = search, rivals, weights, np.zeros(len(weights))
        self.shown, self.costs, self.amounts = shown, costs, amounts
        self.prices = np.zeros(len(search.evidence.rooms))
        """Σ_k weight_k ∇g_k, after the latest steps."""

    @property
    def counts(self) -> Floats:
        """The observations of each item, all positive."""
        return self.shown.totals(self.amounts, len(self.prices)) + self.search.unseen  # type: ignore[no-any-return]

    @property
    def cost(self) -> float:
        """What the variables cost."""
        return float(self.costs @ self.amounts)

    @abstractmethod
    def step(self) -> None:
        """Choose the variables' typical sizes, and `advance`."""

    @abstractmethod
    def top_up(self, rivals: Rivals, level: float) -> None:
        """Raise the variables until the evidence against each of these rivals reaches the level."""

    def primal(self) -> Primal:
        """Return the variables as an allocation."""
        return Primal(self.shown, self.amounts)

    def budgets(self) -> Floats:
        """Return the cost of one observation of all of each rival's items. Their prices cannot exceed it."""
        return self.rivals.gaps

    def error(self) -> float:
        """Return about how far the cost is from the optimum on the known rivals, as a share of it."""
        evidence = self.search.multipliers(self.rivals, self.counts)[0]
        residual = abs(self.cost - self.weights.sum()) + self.weights @ np.abs(1 - np.minimum(evidence, 2))
        return float(residual / self.cost)

    def add_rivals(self, found: Rivals) -> None:
        """Add those that are new, and drop the rivals that have long had no weight."""
        patience = _MOST_IDLE if len(self.rivals.moved.entries) < _CROWDED else 1
        kept, nothing = self.unused <= patience, np.zeros(len(found.gaps))
        rivals = self.rivals.take(kept).join(found)
        first = np.sort(rivals.arcs.distinct()[0])
        self.rivals, self.weights = rivals.take(first), np.append(self.weights[kept], nothing)[first]
        self.unused = np.append(self.unused[kept], nothing)[first]
        if len(self.rivals.moved.entries) > _MOST_ENTRIES:
            evidence = self.search.multipliers(self.rivals, self.counts)[0]
            order = np.lexsort((evidence, self.weights == 0))
            chosen = order[self.rivals.moved.lengths[order].cumsum() <= _MOST_ENTRIES]
            self.rivals, self.weights, self.unused = (
                self.rivals.take(chosen),
                self.weights[chosen],
                self.unused[chosen],
            )

    def advance(self, sizes: Floats, least: Floats, rows: Rows | None = None) -> Floats:
        """Move to the average of some steps, and return the rows' multipliers.

        Variable j has the typical size ``sizes[j]``, and stays above ``least[j]``.
        """
        from scipy import sparse

        search, shown, moved, weights = self.search, self.shown, self.rivals.moved, self.weights
        none = Rows(sparse.csr_array((0, len(sizes))), 0, np.zeros(0), np.zeros(0))
        matrix, n_equations, duals, dual_sizes = rows or none
        reach, found = shown.totals(sizes, len(self.prices)), search.tangents(self.rivals, self.counts)
        # The step sizes are those of Pock and Chambolle (ICCV 2011), in units of each variable's size.
        even = self._loads(weights, found.slopes) + 0.2 * search.price_scales
        even /= np.maximum(self._loads(np.ones(len(weights)), found.slopes), 1e-100)
        pushes = found.slopes * reach[moved.entries]
        weight_sizes = weights + 0.5 * typical(moved, pushes, even)
        bends = np.minimum(found.curvatures * reach[moved.entries], 4 * found.slopes)
        pulls = self._loads(weight_sizes, found.slopes / _PRIMAL_WEIGHT + bends)
        pulls = shown.reduce(np.add, pulls[shown.entries]) + dual_sizes @ abs(matrix) / _PRIMAL_WEIGHT
        rates = Point(
            _SAFETY * sizes / np.maximum(pulls, self.costs / 10 + 1e-100),
            weight_sizes / np.maximum(moved.reduce(np.add, pushes), 1) / _PRIMAL_WEIGHT,
            dual_sizes / np.maximum(abs(matrix) @ sizes, 1e-100) / _PRIMAL_WEIGHT,
        )
        average = Point(np.zeros(len(sizes)), np.zeros(len(weights)), np.zeros(len(duals)))
        _steps(
            search.evidence,
            Lists(moved.starts, moved.entries, self.rivals.gaps + search.lift),
            Lists(shown.starts, shown.entries, self.costs),
            Lists(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data),
            n_equations,
            Point(self.amounts.copy(), weights.copy(), duals.copy()),
            rates,
            Point(_STRIDE * sizes, _STRIDE * weight_sizes, _STRIDE * dual_sizes),
            least,
            search.unseen,
            1.5 * self.budgets(),
            search.multipliers(self.rivals, self.counts)[1],
            STEPS,
            average,
        )
        self.amounts, self.weights = average.amounts, average.weights
        self.unused = np.where(self.weights > 0, 0, self.unused + 1)
        self.prices = self._loads(self.weights, search.tangents(self.rivals, self.counts).slopes)
        return average.duals

    def within(self, allowed: Floats) -> tuple[Rivals, Floats, Floats]:
        """Return rivals, their shifts, and weights near the present ones, with prices within ``allowed``.

        The shifts are the cheapest at some counts. An item that they overload gets a higher count.
        """
        search, counts, allowed = self.search, self.counts, np.maximum(allowed, 1e-100)
        rivals, weights = self.rivals.take(self.weights > 0), self.weights[self.weights > 0]
        moved, best = rivals.moved, (np.zeros(len(rivals.moved.entries)), 0 * weights)
        for _ in range(10):
            found, multipliers = search.tangents(rivals, counts), search.multipliers(rivals, counts)[1]
            loads, speeds = (
                sums(moved.entries, moved.spread(weights) * each, len(counts))
                for each in (found.slopes, found.curvatures)
            )
            overloads = loads / allowed
            fitted = weights / np.maximum(
                moved.reduce(np.maximum, overloads[moved.entries] * (found.slopes > 0)), 0.5
            )
            if fitted.sum() >= best[1].sum():
                best = found.shifts, fitted
            # A shift that is held at the end of the range moves only from a certain count on.
            least = np.full(len(counts), np.inf)
            np.minimum.at(least, moved.entries, moved.spread(multipliers))
            growth = np.log(np.maximum(overloads, 1)) / np.maximum(
                speeds * counts / np.maximum(loads, 1e-100), 0.2
            )
            counts = np.maximum(counts, np.where(overloads > 1, least, 0) * search.holding) * np.exp(
                np.minimum(growth, 20)
            )
        return rivals, *best

    def _loads(self, weights: Floats, terms: Floats) -> Floats:
        moved = self.rivals.moved
        return sums(moved.entries, moved.spread(weights) * terms, len(self.prices))


@inline
def _clipped(move: float, limit: float) -> float:
    return min(max(move, -limit), limit)


@jit
def _steps(
    evidence: Evidence,
    rivals: Lists,
    shown: Lists,
    rows: Lists,
    n_equations: int,
    point: Point,
    rates: Point,
    limits: Point,
    least: Floats,
    unseen: Floats,
    budgets: Floats,
    multipliers: Floats,
    n_steps: int,
    average: Point,
) -> None:
    """Take steps. The ``values`` of the rivals are their gaps, and those of ``shown`` are the costs."""
    evidence, (amounts, weights, duals), d = borrow(evidence), point, len(evidence.rooms)
    counts, inverses, prices, slopes = np.zeros(d), np.zeros(d), np.zeros(d), np.zeros(d)
    evidences, sides, paid = np.zeros(len(weights)), np.zeros(len(duals)), np.zeros(len(amounts))
    for step in range(n_steps):
        poll()
        for item in range(d):
            counts[item], prices[item] = unseen[item], 0.0
        for j in range(len(amounts)):
            paid[j] = 0.0
            if amounts[j] > 0:
                for place in range(shown.starts[j], shown.starts[j + 1]):
                    counts[np.uint64(shown.columns[place])] += amounts[j]
        for item in range(d):
            inverses[item] = 1 / counts[item]
        for k in range(len(weights)):
            items, nu = rivals.columns[rivals.starts[k] : rivals.starts[k + 1]], multipliers[k]
            for retry in range(2):
                total, missing, speed, load = 0.0, rivals.values[k], 0.0, 0.0
                for place in range(len(items)):
                    item = np.uint64(items[place])  # type: ignore[assignment]
                    shift = evidence.shift(item, nu * inverses[item])
                    slopes[place] = evidence.divergence(item, shift)
                    total, missing = total + counts[item] * slopes[place], missing - shift
                    load += slopes[place]
                    speed += evidence.shift_rate(item, shift) * inverses[item]
                # One step of Newton's method usually keeps up with the rival's multiplier.
                if abs(missing) < _NEAR * nu * speed:
                    multipliers[k] = nu + missing / speed
                    break
                if not retry:
                    multipliers[k] = nu = evidence.against(items, rivals.values[k], counts)[1]
            total += nu * missing
            ahead, evidences[k] = 2 * total - evidences[k] if step else total, total
            weights[k] = max(weights[k] + _clipped(rates.weights[k] * (1 - ahead), limits.weights[k]), 0.0)
            # A count near 0 makes the slopes huge. That caps the prices at once, but the weight only slowly.
            weight = min(weights[k], budgets[k] / load)
            weights[k] = max(weight, _DECAY * weights[k])
            average.weights[k] += weights[k] / n_steps
            if weight > 0:
                for place in range(len(items)):
                    prices[np.uint64(items[place])] += weight * slopes[place]
        for k in range(len(duals)):
            total = 0.0
            for place in range(rows.starts[k], rows.starts[k + 1]):
                total += rows.values[place] * amounts[np.uint64(rows.columns[place])]
            ahead, sides[k] = 2 * total - sides[k] if step else total, total
            duals[k] = max(
                duals[k] - _clipped(rates.duals[k] * ahead, limits.duals[k]),
                -np.inf if k < n_equations else 0.0,
            )
            average.duals[k] += duals[k] / n_steps
            if duals[k] != 0:
                for place in range(rows.starts[k], rows.starts[k + 1]):
                    paid[np.uint64(rows.columns[place])] += duals[k] * rows.values[place]
        for j in range(len(amounts)):
            total = paid[j] - shown.values[j]
            for place in range(shown.starts[j], shown.starts[j + 1]):
                total += prices[np.uint64(shown.columns[place])]
            floor = least[j] if least[j] <= 0 else max(least[j], _SHRINK * amounts[j])
            amounts[j] = max(amounts[j] + _clipped(rates.amounts[j] * total, limits.amounts[j]), floor)
            average.amounts[j] += amounts[j] / n_steps
