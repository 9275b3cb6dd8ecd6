"""Follow the perturbed leader, with geometric resampling."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, Signs, integer
from ...core.jit import compiled, jit
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.adversarial import dimensions, fpl_bounds
from ...lowerbounds.guarantees.functions import RegretBounds
from ...oracles.sets.operations import Oracle
from ..theorems import ProvedPolicy
from .losses import AdversarialPolicy, comparable_losses, losses_of


@compiled
class FPLState(NamedTuple):
    oracle: Oracle
    origin: float
    unit: float
    eta: float
    resamples: int
    estimates: Floats
    """Each item's estimated loss so far."""
    waiting: Floats
    """Minus an item's loss in this round, until a further draw holds it; then its estimate."""
    weights: Floats
    fixed: Signs
    action: Ints
    other: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        return self.action[: _draw(self, self.action)]

    def update(self, action: Ints, feedback: Feedback) -> None:
        # The draws must all come from the played one's law, so the estimates change only at the end.
        items, waiting, unresolved = feedback.items, self.waiting, 0
        for place in range(len(items)):
            loss = (feedback.outcomes[place] - self.origin) / self.unit
            unresolved += (loss > 0) - (waiting[items[place]] < 0)
            waiting[items[place]] = -loss
        self.resample(items, unresolved)
        for item in items:
            self.estimates[item] += waiting[item]
            waiting[item] = 0.0

    def note(self, action: Ints, out: Floats) -> None:
        for item in action:
            self.waiting[item] = -1.0
        self.resample(action, len(action))
        for item in action:
            out[item], self.waiting[item] = self.waiting[item], 0.0

    def update_late(self, action: Ints, feedback: Feedback, draws: Floats) -> None:
        for place, item in enumerate(feedback.items):
            self.estimates[item] += draws[item] * (feedback.outcomes[place] - self.origin) / self.unit

    def resample(self, items: Ints, unresolved: int) -> None:
        """Turn each negative entry of ``waiting`` into its estimate."""
        waiting = self.waiting
        for draws in range(1, self.resamples):
            if not unresolved:
                break
            for item in self.other[: _draw(self, self.other)]:
                if waiting[item] < 0:
                    waiting[item] *= -draws
                    unresolved -= 1
        for item in items:
            waiting[item] *= 1 if waiting[item] >= 0 else -self.resamples


@jit
def _draw(state: FPLState, out: Ints) -> int:
    for item in range(len(state.weights)):
        state.weights[item] = state.rng.standard_exponential() - state.eta * state.estimates[item]
    return state.oracle.argmax(state.weights, state.fixed, out)


@dataclass(frozen=True, kw_only=True)
class FPL(AdversarialPolicy, ProvedPolicy):
    """Play the oracle on Z − η L, with Z exponential noise and L the estimated losses so far.

    An item's loss is multiplied by the number of further draws until one holds it, at most M. After Neu and
    Bartók (2016), with the defaults of their Theorem 1.

    Parameters
    ----------
    eta : float, optional
        The default is √(D / (2 d T)), with D = 1 + ln(d / m) and m the size of an action.
    resamples : int, optional
        M. The default is ⌈√(d T) / (e m √(2 D))⌉.
    """

    name = "fpl"
    resamples: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resamples is not None:
            integer(self.resamples, "resamples", least=1, most=10**7)

    def theorems(self, problem: Any) -> RegretBounds:
        actions, _, unit = comparable_losses(problem)
        return fpl_bounds(actions, abs(unit))

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> FPLState:
        actions, origin, unit = losses_of(structure)
        (d, m), rounds = dimensions(actions), self.rounds(horizon, self.resamples)
        spread = 1 + math.log(d / m)
        eta = self.eta or math.sqrt(spread / (2 * d * rounds))
        resamples = self.resamples or math.ceil(math.sqrt(d * rounds / (2 * spread)) / (math.e * m))
        n = actions.n_items
        vectors = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n, np.int8)
        buffers = np.zeros(m, np.int64), np.zeros(m, np.int64)
        return FPLState(actions.oracle, origin, unit, float(eta), int(resamples), *vectors, *buffers, rng)
