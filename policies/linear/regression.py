"""Weighted least squares, one round at a time. It is also the posterior of a Gaussian prior.

With the information matrix V and the weighted sum h of the observations, the estimate is V⁻¹h. Only the
triangle U with UᵀU = V is kept, with U⁻ᵀh as one more column, so a very vague prior costs no digits.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TYPED_PRECISION, Floats, Ints
from ...core.frozen import edited
from ...core.jit import compiled
from ...envs.correlated import typical_noise
from ...envs.problem import Feedback
from ...lowerbounds.linear.design import shows_sums
from ...oracles.kernels.cholesky import add_outer, factorise, unwind

MOST_ITEMS = 2000
"""A round costs the square of the number of unknowns."""

_VAGUE = 1e8  # A flat prior stands as one that is this many times as wide as the noise.
_BEYOND = 1e3  # What was never shown may be this many times as large as an outcome.


@compiled
class Regression(NamedTuple):
    upper: Floats
    row: Floats
    """Room for one observation with unit noise: its features, and then its outcome."""
    parameter: Floats

    def add(self) -> None:
        """Learn from ``row``, which is used up."""
        add_outer(self.upper, 0, len(self.row), self.row)

    def perturb(self, scale: float, rng: np.random.Generator) -> None:
        """Set ``parameter`` to U times a draw from N(V⁻¹h, ``scale``² V⁻¹)."""
        p = len(self.parameter)
        for k in range(p):
            self.parameter[k] = self.upper[k, p] + scale * rng.standard_normal()

    def draw(self, scale: float, rng: np.random.Generator) -> Floats:
        """Return a draw from N(V⁻¹h, ``scale``² V⁻¹), valid until the next call."""
        self.perturb(scale, rng)
        unwind(self.upper, len(self.parameter), self.parameter)
        return self.parameter

    def estimate(self) -> Floats:
        """Return V⁻¹h, valid until the next call."""
        p = len(self.parameter)
        for k in range(p):
            self.parameter[k] = self.upper[k, p]
        unwind(self.upper, p, self.parameter)
        return self.parameter


@compiled
class TotalFit(NamedTuple):
    """A round shows one number, whose mean is θ times the sum of the features of the action's items."""

    regression: Regression
    features: Floats
    flat: float
    """The inverse width that stands for a flat prior, or 0 for any other prior."""
    least: Floats
    """The least size of an outcome so far, or 0."""

    def stretch(self) -> float:
        """Return by what factor a flat prior must widen, where the outcomes dwarf their noise."""
        return max(_BEYOND * self.least[0] * self.flat, 1.0)

    def is_unseen(self, variance: float) -> bool:
        """Return whether a variance is mostly that of the flat prior."""
        return variance * (_BEYOND * self.flat) ** 2 > 1

    def perturb(self, scale: float, rng: np.random.Generator) -> None:
        """Like `Regression.perturb`, with the `stretch` in the directions that no round has shown."""
        self.regression.perturb(scale, rng)
        upper, _, parameter = self.regression
        for k in range(len(parameter) if self.stretch() > 1 else 0):
            if self.is_unseen(1 / upper[k, k] ** 2):
                parameter[k] += (self.stretch() - 1) * (parameter[k] - upper[k, len(parameter)])

    def load(self, action: Ints, feedback: Feedback) -> None:
        """Write a round to the regression's row."""
        if 0 < abs(feedback.outcomes[0]) < self.least[0] or not self.least[0]:
            self.least[0] = abs(feedback.outcomes[0])
        row, weight = self.regression.row, math.sqrt(feedback.precisions[0])
        for k in range(len(row)):
            row[k] = 0.0
        for item in action:
            for k in range(len(row) - 1):
                row[k] += weight * self.features[item, k]
        row[len(row) - 1] = weight * feedback.outcomes[0]

    def learn(self, action: Ints, feedback: Feedback) -> None:
        self.load(action, feedback)
        self.regression.add()


@compiled
class ItemFit(NamedTuple):
    """A round shows some items, whose means are the unknowns and whose covariance is known."""

    regression: Regression
    covariance: Floats
    block: Floats
    weights: Floats

    def learn(self, action: Ints, feedback: Feedback) -> None:
        items, row, weights, m = feedback.items, self.regression.row, self.weights, len(feedback.items)
        for j in range(m):
            for k in range(j, m):
                self.block[j, k] = self.covariance[items[j], items[k]]
        factorise(self.block, m)
        # The columns of the factor's inverse combine the items into independent ones of unit noise.
        for j in range(m):
            for k in range(len(row)):
                row[k] = 0.0
            for k in range(j + 1):
                weights[k] = k == j
            unwind(self.block, j + 1, weights)
            for k in range(j + 1):
                row[items[k]] = weights[k]
                row[len(row) - 1] += weights[k] * feedback.outcomes[k]
            self.regression.add()


def is_linear(structure: Any) -> bool:
    """Return whether a structure has linear arms."""
    return hasattr(getattr(structure, "means_set", None), "features")


def covariance_of(structure: Any) -> Floats:
    """Return the covariance that learners are told. For independent items it is diagonal."""
    return np.array(structure.covariance) if hasattr(structure, "covariance") else np.diag(structure.sd**2)


def _regression(structure: Any, size: int, ridge: float | None) -> Regression:
    root = 1 / (_VAGUE * typical_noise(structure)) if ridge is None else math.sqrt(ridge)
    return Regression(root * np.eye(size + 1), np.zeros(size + 1), np.zeros(size))


def total_fit(structure: Any, ridge: float | None = None) -> TotalFit:
    """Return the fit of linear arms or of sums, with the prior N(0, I/``ridge``) or else a flat one."""
    if shows_sums(structure):
        features = np.eye(structure.n_items)
    else:
        features = structure.means_set.span if ridge is None else structure.means_set.features
    regression = _regression(structure, features.shape[1], ridge)
    flat = float(regression.upper[0, 0]) if ridge is None else 0.0
    return TotalFit(regression, np.array(features, order="C"), flat, np.zeros(1))


def with_noise(structure: Any) -> Any:
    """Return the structure with a little more noise in each item, so that its covariance has an inverse.

    A covariance may be singular, or by rounding a little worse. Overstating it keeps every guarantee.
    """
    if is_linear(structure):
        return structure
    sd = structure.sd
    extra = 2 * TYPED_PRECISION * np.where(sd > 0, sd, TYPED_PRECISION**0.5 * typical_noise(structure)) ** 2
    with edited(structure) as result:
        result.covariance = covariance_of(structure) + np.diag(extra)
    return result


def item_fit(structure: Any) -> ItemFit:
    """Return the fit of a semi-bandit `with_noise`, with a flat prior."""
    regression, size = _regression(structure, structure.n_items, None), structure.actions.size
    return ItemFit(regression, covariance_of(structure), np.zeros((size, size)), np.zeros(size))


def fit_of(structure: Any) -> TotalFit | ItemFit:
    """Return the fit of whatever the actions of a structure `with_noise` show, with a flat prior."""
    return total_fit(structure) if is_linear(structure) or shows_sums(structure) else item_fit(structure)


def fitted_means(fit: Any) -> Floats:
    """Return the estimates of the items' means."""
    estimate = fit.regression.estimate()
    return np.array(fit.features @ estimate if hasattr(fit, "features") else estimate)
