"""LinUCB and OFUL."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, flag
from ...core.errors import InputError
from ...core.jit import compiled, jit, never_inline
from ...envs.problem import Feedback, Structure
from ...lowerbounds.linear.design import listed
from ...oracles.kernels.arcs import Arcs
from ...oracles.kernels.cholesky import subtract, unwind, whiten
from ..parts.choice import random_argmax
from .base import LinearPolicy
from .regression import TotalFit, total_fit


@compiled
class LinUCBState(NamedTuple):
    fit: TotalFit
    actions: Arcs
    features: Floats
    """A column for each action."""
    sign: float
    alpha: float
    """The fixed radius, or NaN."""
    bias: float
    """OFUL's S √λ, or NaN."""
    log_det: Floats
    means: Floats
    variances: Floats
    """xᵀV⁻¹x for each action."""
    scores: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        radius = self.alpha if self.alpha >= 0 else math.sqrt(2 * math.log(max(t, 2)))
        if self.bias >= 0:
            radius = math.sqrt(2 * math.log(t) + self.log_det[0]) + self.bias
        for k in range(len(self.scores)):
            self.scores[k] = self.sign * self.means[k] + radius * math.sqrt(abs(self.variances[k]))
        for k in range(len(self.scores) if self.fit.stretch() > 1 else 0):
            if self.fit.is_unseen(self.variances[k]):
                self.scores[k] += (self.fit.stretch() - 1) * radius * math.sqrt(self.variances[k])
        return self.actions.row(random_argmax(self.scores, self.rng))

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.fit.load(action, feedback)
        upper, row, gain = self.fit.regression
        p, n, leverage, surprise = len(gain), len(self.scores), 0.0, row[len(gain)]
        for j in range(p):
            gain[j] = row[j]
        whiten(upper, p, gain)
        for j in range(p):
            leverage, surprise = leverage + gain[j] ** 2, surprise - gain[j] * upper[j, p]
        unwind(upper, p, gain)
        self.fit.regression.add()
        self.log_det[0] += math.log1p(leverage)
        if leverage > 1:  # The formula of Sherman and Morrison would cancel digits.
            _refresh(self)
            return
        for k in range(n):
            self.scores[k] = 0.0
        for j in range(p):
            subtract(self.scores, gain[j], self.features[j], 0, n)
        share = 1 / (1 + leverage)
        for k in range(n):
            self.means[k] -= share * surprise * self.scores[k]
            self.variances[k] -= share * self.scores[k] ** 2


@jit
def _refresh(state: LinUCBState) -> None:
    never_inline()
    upper, _, white = state.fit.regression
    p = len(white)
    for k in range(len(state.means)):
        for j in range(p):
            white[j] = state.features[j, k]
        whiten(upper, p, white)
        state.means[k] = state.variances[k] = 0.0
        for j in range(p):
            state.means[k] += white[j] * upper[j, p]
            state.variances[k] += white[j] ** 2


@dataclass(frozen=True, kw_only=True)
class LinUCB(LinearPolicy):
    """Play the action of greatest x·θ̂ + α √(xᵀV⁻¹x), where θ̂ is the least-squares estimate.

    After Algorithm 1 of Chu, Li, Reyzin and Schapire (2011), with V = λI + Σ x xᵀ/σ². With unit noise,
    theirs is ``ridge=1`` and a fixed ``alpha``. By default α = √(2 ln t), and λ is as good as 0: the first
    plays span the features, and nothing depends on the units of those or of θ. It makes no use of a range
    of the means.

    Parameters
    ----------
    ridge : float, optional
        λ. With ``oful`` the default is 1.
    alpha : float, optional
        A fixed α.
    oful : bool
        Take α = √(2 ln t + ln det(V/λ)) + S √λ, as in OFUL (Abbasi-Yadkori, Pál and Szepesvári, 2011)
        with δ = 1/t. That has a proof, and explores far more.
    norm : float, optional
        OFUL's S, a limit on the length of θ. The default is the ``radius`` of the linear set.
    """

    name = "linucb"
    alpha: float | None = None
    oful: bool = False
    norm: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_optional("alpha", least=0, most=1e100)
        self.check_optional("norm", least=0, most=1e100)
        if (self.alpha if flag(self.oful, "oful") else self.norm) is not None:
            raise InputError("LinUCB takes norm only with oful, and alpha only without it.")

    def _norm(self, structure: Structure) -> float | None:
        return (
            getattr(getattr(structure, "means_set", None), "radius", None) if self.norm is None else self.norm
        )

    def refusal(self, structure: Structure) -> str | None:
        if reason := super().refusal(structure):
            return reason
        if self.oful and self._norm(structure) is None:
            return "needs a value for norm, a limit on the length of θ"
        return "needs actions that are few enough to list" if listed(structure) is None else None

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> LinUCBState:
        ridge = self.ridge or (1.0 if self.oful else None)
        fit, actions = total_fit(structure, ridge), listed(structure)
        assert actions is not None
        state = LinUCBState(
            fit,
            Arcs(actions.starts.copy(), actions.entries.copy()),
            np.array((actions.matrix(structure.n_items) @ fit.features).T, order="C"),
            structure.sign,
            math.nan if self.alpha is None else float(self.alpha),
            (self._norm(structure) or 0.0) * math.sqrt(ridge or 0.0) if self.oful else math.nan,
            np.zeros(1),
            np.zeros(len(actions)),
            np.zeros(len(actions)),
            np.zeros(len(actions)),
            rng,
        )
        state.variances[:] = np.square(state.features / fit.regression.upper[0, 0]).sum(axis=0)
        return state
