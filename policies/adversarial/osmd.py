"""Online stochastic mirror descent."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import unknown
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.adversarial import dimensions, entropy_range, osmd_bounds
from ...lowerbounds.guarantees.functions import RegretBounds
from ...oracles.projection.hull import Hull, centred_hull
from ...oracles.projection.mixture import LEAST_MARGINAL
from ..theorems import ProvedPolicy
from .losses import AdversarialPolicy, comparable_losses, losses_of

POTENTIALS = ("entropy", "sqrt")


@compiled
class OSMDState(NamedTuple):
    hull: Hull
    origin: float
    unit: float
    eta: float
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        return self.action[: self.hull.draw(self.rng, self.action)]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.update_late(action, feedback, self.hull.marginals)

    def note(self, action: Ints, out: Floats) -> None:
        for item in action:
            out[item] = self.hull.marginals[item]

    def update_late(self, action: Ints, feedback: Feedback, marginals: Floats) -> None:
        for place in range(len(feedback.items)):
            item, loss = feedback.items[place], (feedback.outcomes[place] - self.origin) / self.unit
            self.hull.step(item, self.eta * loss / max(marginals[item], LEAST_MARGINAL))
        self.hull.project()


@dataclass(frozen=True, kw_only=True)
class OSMD(AdversarialPolicy, ProvedPolicy):
    """Draw an action with marginals x, estimate each loss seen as loss / x_i, step, and project.

    After Audibert, Bubeck and Lugosi (2014). The default rates minimise the bounds of `upper_bound`.
    A step stops at a marginal of 1e-12. Projections are exact on
    m-sets and iterative on other sets, where losses are divided by the true marginals of what is drawn.
    The estimates so stay unbiased even if Frank-Wolfe stops at its limit of 2,000 iterations.

    Parameters
    ----------
    potential : {"entropy", "sqrt"}
        Σ x ln x − x, or −2 Σ √x.
    eta : float, optional
        The default is √(2 m ln(d/m) / (d T)) for entropy, with 1 added to the logarithm if actions differ
        in size, and √(2 / T) for the square root.
    """

    name = "osmd"
    free_parameters = ("potential",)
    potential: str = "entropy"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.potential not in POTENTIALS:
            raise unknown("potential", self.potential, POTENTIALS)

    def theorems(self, problem: Any) -> RegretBounds:
        actions, _, unit = comparable_losses(problem)
        return osmd_bounds(actions, abs(unit), self.potential)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> OSMDState:
        actions, origin, unit = losses_of(structure)
        (d, m), entropy, spread = dimensions(actions), self.potential == "entropy", entropy_range(actions)
        eta = self.eta or math.sqrt(2 * (m * spread / d if entropy else 1) / self.rounds(horizon))
        action = np.zeros(actions.size, np.int64)
        return OSMDState(
            centred_hull(actions, entropy=entropy, eta=eta), origin, unit, float(eta), action, rng
        )
