"""C³-UCB, for contextual cascades."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.errors import InputError
from ...core.jit import compiled, inline
from ...envs.problem import Feedback, Structure
from ...envs.triggered.contextual import ContextualCascadeStructure
from ...oracles.kernels.cholesky import add_outer, subtract, unwind, whiten
from ...oracles.triggered.linked import LinkedOptimiser
from ..combinatorial.through_oracle import OraclePolicy
from ..theorems import ProvedPolicy

if TYPE_CHECKING:
    from ...lowerbounds.guarantees.functions import RegretBounds

_NO_FEATURES = (
    "update needs the round's features: call select(features) first, or pass them as Feedback.context."
)
_TOO_MANY_ITEMS = "The feedback has more items than a list has positions."


@inline
def _keep(features: Floats | None, kept: Floats) -> None:
    if features is not None:
        for feature in range(len(kept)):
            for item in range(kept.shape[1]):
                kept[feature, item] = features[item, feature]


@compiled
class C3UCBState(NamedTuple):
    optimiser: LinkedOptimiser
    discounts: Floats
    sd: float
    ridge: float
    delta: float
    factor: Floats
    """The Cholesky factor of V: the ridge, plus γ² x xᵀ for each position seen."""
    volume: Floats
    """ln(det V / λ^p)."""
    moments: Floats
    estimate: Floats
    features: Floats
    """One row a feature, so that all items are handled side by side."""
    whitened: Floats
    variances: Floats
    indexes: Floats
    rng: np.random.Generator

    def refit(self) -> float:
        """Update ``estimate``, and return the radius of the confidence ellipsoid."""
        for feature in range(len(self.moments)):
            self.estimate[feature] = self.moments[feature]
        whiten(self.factor, len(self.factor), self.estimate)
        unwind(self.factor, len(self.factor), self.estimate)
        return self.sd * math.sqrt(self.volume[0] - 2 * math.log(self.delta)) + math.sqrt(self.ridge)

    def select(self, t: int, context: Any) -> Ints:
        _keep(context, self.features)
        radius, indexes, variances, n_items = self.refit(), self.indexes, self.variances, len(self.indexes)
        for item in range(n_items):
            indexes[item] = variances[item] = 0.0
        for row in range(len(self.factor)):
            own, whitened, scale = self.features[row], self.whitened[row], 1 / self.factor[row, row]
            for item in range(n_items):
                whitened[item] = scale * own[item]
            for earlier in range(row):
                subtract(whitened, scale * self.factor[earlier, row], self.whitened[earlier], 0, n_items)
            subtract(indexes, -self.estimate[row], own, 0, n_items)
            for item in range(n_items):
                variances[item] += whitened[item] * whitened[item]
        for item in range(n_items):
            indexes[item] = min(max(indexes[item] + radius * math.sqrt(variances[item]), 0.0), 1.0)
        return self.optimiser.best(indexes, self.rng)

    def update(self, action: Ints, feedback: Feedback) -> None:
        if len(feedback.items) > len(self.discounts):
            raise InputError(_TOO_MANY_ITEMS)
        _keep(feedback.context, self.features)
        if math.isnan(self.features[0, 0]):
            raise InputError(_NO_FEATURES)
        weighted = self.estimate
        for place in range(len(feedback.items)):
            discount = self.discounts[place]
            for row in range(len(weighted)):
                weighted[row] = discount * self.features[row, feedback.items[place]]
                self.moments[row] += discount * feedback.outcomes[place] * weighted[row]
            self.volume[0] += 2 * math.log(max(add_outer(self.factor, 0, len(weighted), weighted), 1.0))


@dataclass(frozen=True, kw_only=True)
class C3UCB(OraclePolicy, ProvedPolicy):
    """Play the oracle on θ̂·x + β ‖x‖ in the norm of V⁻¹, clipped to [0, 1].

    θ̂ is the ridge estimate with the weight γ_k² on position k, and β = sd √(ln(det V / (λ^p δ²))) + √λ.
    After Li, Wang, Zhang and Chen (2016). β is the radius of Abbasi-Yadkori, Pál and Szepesvári (NeurIPS
    2011). V's Cholesky factor is updated by rotations, which are stable. An update uses the features of the
    last `select`, unless its feedback has a context.

    Parameters
    ----------
    ridge : float, optional
        λ. The default is Σ γ_k², and at least 1.
    delta : float, optional
        The default is 1 / √horizon.
    sd : float
        The outcomes' sub-Gaussian constant.
    """

    name = "c3-ucb"
    takes_delay = False
    ridge: float | None = None
    delta: float | None = None
    sd: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.sd, "sd", least=0, most=1e100)
        self.check_optional("ridge", least=1e-6, most=1e100)
        self.check_optional("delta", above=0, most=1)

    def refusal(self, structure: Structure) -> str | None:
        return None if isinstance(structure, ContextualCascadeStructure) else "needs a contextual cascade"

    def theorems(self, problem: Any) -> "RegretBounds":
        from ...lowerbounds.guarantees.contextual import c3_ucb_bounds

        return c3_ucb_bounds(problem)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> C3UCBState:
        assert isinstance(structure, ContextualCascadeStructure)
        n_features, n_items = structure.n_features, structure.n_items
        ridge = float(self.ridge or max(1.0, float(structure.discounts @ structure.discounts)))
        return C3UCBState(
            structure.optimiser(self.solver),
            structure.discounts,
            float(self.sd),
            ridge,
            float(self.delta or self.known_horizon(horizon, "delta") ** -0.5),
            math.sqrt(ridge) * np.eye(n_features),
            np.zeros(1),
            np.zeros(n_features),
            np.zeros(n_features),
            np.full((n_features, n_items), math.nan),
            np.zeros((n_features, n_items)),
            np.zeros(n_items),
            np.zeros(n_items),
            rng,
        )
