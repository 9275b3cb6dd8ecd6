"""The fit of the estimates, and each rival's cheapest alternative, on the sets that have formulas for them.

With L(λ) = Σ_k N_k d(μ̂_k, λ_k), the *fit* is the member of the set with the least L, and the *leader* is its
best arm. A *rival* is any other arm. Its cheapest *alternative* has the least L among the members in which
the leader keeps its fitted value, and the rival is as good.
"""

import math
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Bools, Floats
from ...core.jit import compiled
from ...envs.means.base import AnyMeans
from ...envs.means.finite import FiniteSet
from ...envs.means.linear import Linear
from ...envs.means.lipschitz import Lipschitz
from ...envs.means.multimodal import Multimodal
from ...envs.means.sparse import Sparse
from ...oracles.kernels.arcs import Arcs
from ...oracles.kernels.cholesky import subtract, whiten
from ..linear.regression import Regression, total_fit
from .arms import GAUSSIAN, NONE, Arms
from .unimodal import graph_of

_SIGNIFICANT = 1.0  # Less evidence than this may be mere noise.
_PARALLEL = 1e-18  # Features whose angle has a squared sine below this are parallel.


@compiled
class Confusion(NamedTuple):
    """What a set's ``find(arms, confusion)`` writes, in values. That method returns the leader."""

    fitted: Floats
    alternatives: Floats
    """A row for each rival."""
    exists: Bools
    """Which rivals have an alternative."""

    def fit(self, values: Floats) -> None:
        """Take these values as the fit, with no alternative yet."""
        for arm in range(len(values)):
            self.fitted[arm], self.exists[arm] = values[arm], False

    def start(self, rival: int, values: Floats) -> Floats:
        """Give the rival an alternative that starts as a copy of these values, and return it."""
        row, self.exists[rival] = self.alternatives[rival], True
        for arm in range(len(values)):
            row[arm] = values[arm]
        return row  # type: ignore[no-any-return]


@compiled
class LipschitzFormula(NamedTuple):
    """The estimates stand for the fit, and λ_k = max(μ̂_k, μ̂_ℓ − D_jk)."""

    distances: Floats

    def find(self, arms: Arms, confusion: Confusion) -> int:
        values, leader = arms.values, arms.leader(arms.values)
        confusion.fit(values)
        for rival in range(len(values)):
            if self.distances[rival, leader] > 0:
                row = confusion.start(rival, values)
                for arm in range(len(values)):
                    row[arm] = max(values[arm], values[leader] - self.distances[rival, arm])
        return leader


@compiled
class UnimodalFormula(NamedTuple):
    """The estimates stand for the fit. A rival rises with all the arms on its cheapest path from the leader.

    Where the means rise strictly only the leader's neighbours bind, but the others carry it over a plateau.
    An arm on the way counts only if its evidence is significant, or a long plateau's noise would add up.
    """

    graph: Arcs
    lengths: Floats
    before: Any

    def find(self, arms: Arms, confusion: Confusion) -> int:
        values, lengths, leader = arms.values, self.lengths, arms.leader(arms.values)
        confusion.fit(values)
        for arm in range(len(values)):
            lengths[arm] = math.inf
        rival, lengths[leader] = leader, 0.0
        while rival != NONE:  # Dijkstra's method
            row = confusion.start(
                rival, values if rival == leader else confusion.alternatives[self.before[rival]]
            )
            row[rival] = max(values[rival], values[leader])
            if rival != leader and arms.evidence(self.before[rival], values[leader]) < _SIGNIFICANT:
                row[self.before[rival]] = values[self.before[rival]]
            for arm in self.graph.row(rival):
                if lengths[arm] == math.inf:
                    lengths[arm] = lengths[rival] + arms.evidence(arm, max(values[arm], values[leader]))
                    self.before[arm] = rival
            rival, least = NONE, math.inf
            for arm in range(len(values)):
                if lengths[arm] < least and not confusion.exists[arm]:
                    rival, least = arm, lengths[arm]
        return leader


@compiled
class LinearFormula(NamedTuple):
    """The fit is least squares. With V = UᵀU its information and z = U⁻ᵀx, θ moves along the part of the
    rival's z that is orthogonal to the leader's."""

    regression: Regression
    prior: float
    features: Floats
    whitened: Floats
    """A column for each arm."""
    products: Floats
    shares: Floats

    def fit(self, arms: Arms, confusion: Confusion) -> None:
        upper, row, d = self.regression.upper, self.regression.row, self.features.shape[1]
        for i in range(d + 1):
            for j in range(d + 1):
                upper[i, j] = self.prior * (i == j)
        for arm in range(len(arms.counts)):
            if arms.counts[arm]:
                weight = math.sqrt(arms.counts[arm] * arms.precisions[arm])
                for i in range(d + 1):
                    row[i] = weight * (self.features[arm, i] if i < d else arms.values[arm])
                self.regression.add()
        for arm in range(len(arms.counts)):
            for i in range(d):
                row[i] = self.features[arm, i]
            whiten(upper, d, row)
            self.products[arm] = 0.0
            for i in range(d):
                self.whitened[i, arm] = row[i]
                self.products[arm] += row[i] * upper[i, d]
        confusion.fit(self.products)

    def product(self, first: int, second: int) -> float:
        total = 0.0
        for i in range(len(self.whitened)):
            total += self.whitened[i, first] * self.whitened[i, second]
        return total

    def find(self, arms: Arms, confusion: Confusion) -> int:
        self.fit(arms, confusion)
        fitted, z, n, leader = (
            confusion.fitted,
            self.whitened,
            len(arms.counts),
            arms.leader(confusion.fitted),
        )
        own = max(self.product(leader, leader), 1e-300)
        for arm in range(n):
            self.products[arm], self.shares[arm] = self.product(arm, arm), self.product(arm, leader) / own
        for i in range(len(z)):
            subtract(z[i], z[i, leader], self.shares, 0, n)
        for rival in range(n):
            length = self.product(rival, rival)
            if length > _PARALLEL * self.products[rival]:
                row, step = confusion.start(rival, fitted), (fitted[leader] - fitted[rival]) / length
                for i in range(len(z)):
                    subtract(row, -step * z[i, rival], z[i], 0, n)
        return leader


@compiled
class SparseFormula(NamedTuple):
    """The fit keeps the arms that are furthest from 0. A rival that it leaves out takes the place of another.

    A good arm is kept only once its evidence against 0 is ½ ln N. Otherwise a leader whose mean is 0 could
    hold the place that the best arm needs.
    """

    nonzero: int
    savings: Floats

    def find(self, arms: Arms, confusion: Confusion) -> int:
        fitted, savings, n = confusion.fitted, self.savings, len(self.savings)
        confusion.fit(arms.values)
        for arm in range(n):
            fitted[arm], savings[arm] = 0.0, arms.evidence(arm, 0.0)
            if arms.values[arm] > 0 and savings[arm] < math.log(arms.counts[arm]) / 2:
                savings[arm] = 0.0
        n_kept, last, before_last = 0, NONE, NONE
        while n_kept < self.nonzero:
            best = 0
            for arm in range(n):
                best = arm if savings[arm] > savings[best] else best
            if savings[best] == 0:
                break
            fitted[best], savings[best] = arms.values[best], 0.0
            n_kept, last, before_last = n_kept + 1, best, last
        leader = arms.leader(fitted)
        weakest = before_last if last == leader else last
        for rival in range(n):
            has_room = fitted[rival] != 0 or n_kept < self.nonzero
            if has_room or weakest != NONE:
                row = confusion.start(rival, fitted)
                row[rival if has_room else weakest] = 0.0
                row[rival] = max(fitted[leader], arms.values[rival])
        return leader


@compiled
class FiniteFormula(NamedTuple):
    """Every model is tried."""

    models: Floats
    costs: Floats
    least: Floats

    def likeliest(self, arms: Arms) -> int:
        """Write each model's L to ``costs``, and return the model of the least."""
        models, costs, best = self.models, self.costs, 0
        for model in range(len(costs)):
            costs[model] = 0.0
            for arm in range(len(self.least)):
                costs[model] += arms.evidence(arm, models[model, arm])
            best = model if costs[model] < costs[best] else best
        return best

    def find(self, arms: Arms, confusion: Confusion) -> int:
        models, costs = self.models, self.costs
        confusion.fit(models[self.likeliest(arms)])
        leader = arms.leader(confusion.fitted)
        level = confusion.fitted[leader]
        for model in range(len(costs)):
            if abs(models[model, leader] - level) <= TIE * abs(level):
                for rival in range(len(self.least)):
                    cheaper = costs[model] < self.least[rival] or not confusion.exists[rival]
                    if cheaper and models[model, rival] > level + TIE * abs(level):
                        self.least[rival] = costs[model]
                        confusion.start(rival, models[model])
        return leader


@singledispatch
def formula_of(means_set: Any, structure: Any, arms: Arms) -> Any:
    """Return the compiled formula of a set, or None if it must be searched. None of them needs a range."""
    return None


@formula_of.register
def _(means_set: AnyMeans, structure: Any, arms: Arms) -> Any:
    return LipschitzFormula(np.where(np.eye(len(arms.counts)), 0.0, math.inf))


@formula_of.register
def _(means_set: Lipschitz, structure: Any, arms: Arms) -> Any:
    return LipschitzFormula(np.array(means_set.distances, order="C"))


@formula_of.register
def _(means_set: Multimodal, structure: Any, arms: Arms) -> Any:
    room = np.zeros(len(arms.counts)), np.zeros(len(arms.counts), np.int64)
    return UnimodalFormula(graph_of(structure), *room) if means_set.modes == 1 else None


@formula_of.register
def _(means_set: Linear, structure: Any, arms: Arms) -> Any:
    if arms.kind != GAUSSIAN or means_set.radius is not None:
        return None
    fit = total_fit(structure)
    room = np.zeros(fit.features.T.shape), *np.zeros((2, len(fit.features)))
    return LinearFormula(fit.regression, fit.flat, fit.features, *room)


@formula_of.register
def _(means_set: Sparse, structure: Any, arms: Arms) -> Any:
    return SparseFormula(means_set.nonzero, np.zeros(len(arms.counts)))


@formula_of.register
def _(means_set: FiniteSet, structure: Any, arms: Arms) -> Any:
    models = np.array(arms.totals.sign * means_set.within(structure.mean_range), order="C")
    return FiniteFormula(models, np.zeros(len(models)), np.zeros(len(arms.counts))) if len(models) else None
