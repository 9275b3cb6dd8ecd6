"""Linear Thompson sampling."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.compile.link import Link, link_function
from ...core.jit import compiled
from ...envs.problem import Feedback
from ...lowerbounds.linear.design import listed
from ...oracles.kernels.cholesky import subtract, unwind
from ...oracles.optimiser import LinearOptimiser, linear_optimiser
from ...oracles.sets.listed import Listed
from .base import LinearPolicy
from .regression import TotalFit, total_fit


@compiled
class LinTSState(NamedTuple):
    fit: TotalFit
    optimiser: LinearOptimiser
    scale: float
    features: Floats
    """A column for each item."""
    draws: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        self.fit.perturb(self.scale, self.rng)
        upper, _, parameter = self.fit.regression
        unwind(upper, len(parameter), parameter)
        for item in range(len(self.draws)):
            self.draws[item] = 0.0
        for j in range(len(parameter)):
            subtract(self.draws, -parameter[j], self.features[j], 0, len(self.draws))
        return self.optimiser.best(self.draws, self.rng)

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.fit.learn(action, feedback)


@compiled
class RouteTSState(NamedTuple):
    """LinTS for an oracle that needs costs of at least 0."""

    fit: TotalFit
    optimiser: LinearOptimiser
    scale: float
    nearest: Link
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        self.fit.perturb(self.scale, self.rng)
        self.nearest.call((self.fit.regression.upper, self.fit.regression.parameter))
        return self.optimiser.best(self.fit.regression.parameter, self.rng)

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.fit.learn(action, feedback)


def _nearest(low: float, upper: Floats, target: Floats) -> None:
    """Replace ``target`` by the θ ≥ ``low`` of least |Uθ − target|."""
    from scipy.optimize import nnls

    factor = upper[:-1, :-1]
    target[:] = low + nnls(factor, target - low * factor.sum(axis=1), maxiter=100 * len(target))[0]


@dataclass(frozen=True, kw_only=True)
class LinTS(LinearPolicy):
    """Play the best action for a draw of θ from N(θ̂, v² V⁻¹), where θ̂ is the least-squares estimate.

    After Algorithm 1 of Agrawal and Goyal (2013), with V = λI + Σ x xᵀ/σ². With unit noise, theirs is
    ``ridge=1``, and their theorem needs a v that grows with the dimension. The default is the exact posterior
    of a flat prior, which does not depend on the units of the features or of θ.

    On sums it needs only the set's oracle. Where routes have cycles and are too many to list, the draw is
    replaced by the nearest one, as V measures distance, with no cost below the range of the means. It makes
    no other use of that range.

    Parameters
    ----------
    ridge : float, optional
        λ.
    scale : float
        v.
    """

    name = "lints"
    scale: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.scale, "scale", above=0, most=1e6)

    def refusal(self, structure: Any) -> str | None:
        if reason := super().refusal(structure):
            return reason
        costs = structure.minimize and structure.mean_range.low >= 0
        if structure.actions.needs_costs and not costs and listed(structure) is None:
            return "needs costs with a mean_range from 0 up, on so many routes with cycles"
        return None

    def state(
        self, structure: Any, horizon: int | None, rng: np.random.Generator
    ) -> LinTSState | RouteTSState:
        fit, actions, scale = total_fit(structure, self.ridge), structure.actions, float(self.scale)
        if actions.needs_costs and (routes := listed(structure)) is not None:
            actions = Listed(actions.n_items, routes.tolist())
        optimiser = linear_optimiser(actions, minimize=structure.minimize)
        if actions.needs_costs:
            example = fit.regression.upper, fit.regression.parameter
            nearest = link_function(partial(_nearest, structure.mean_range.low), example)
            return RouteTSState(fit, optimiser, scale, nearest, rng)
        return LinTSState(fit, optimiser, scale, fit.features.T.copy(), np.zeros(structure.n_items), rng)
