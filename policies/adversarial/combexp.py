"""COMBEXP, for when only an action's total loss is seen."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, Signs
from ...core.jit import compiled
from ...envs.monitoring import MOST_MONITORED_ITEMS, MonitoringStructure
from ...envs.problem import Feedback, Structure
from ...envs.semibandit import SemiBanditStructure
from ...oracles.kernels.cholesky import factorise, unwind, whiten
from ...oracles.projection.hull import Hull, centred_hull
from ...oracles.projection.matchings import is_complete_assignment
from ...oracles.sets.base import ActionSet
from ...oracles.sets.listing import MOST_LISTED, equal_sizes, listed_if_few, sorted_table
from ...oracles.sets.msets import MSets
from ...oracles.sets.operations import Oracle
from .losses import AdversarialPolicy, loss_refusal, losses_of

# An eigenvalue below this share of the largest is 0 but for rounding.
_NULL = 1e-10


@compiled
class CombExpState(NamedTuple):
    hull: Hull
    oracle: Oracle
    fixed: Signs
    listed: Ints
    """Every action; or no row, if random weights make the oracle draw them uniformly."""
    origin: float
    unit: float
    eta: float
    gamma: float
    floor: Floats
    """γ times the uniform law's Σ, plus the projection on its null space, which makes Σ invertible."""
    moments: Floats
    vector: Floats
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        if self.rng.random() >= self.gamma:
            self.hull.draw(self.rng, self.action)
        elif len(self.listed):
            row = int(self.rng.random() * len(self.listed))
            for place in range(len(self.action)):
                self.action[place] = self.listed[row, place + 1]
        else:
            for item in range(len(self.vector)):
                self.vector[item] = self.rng.random()
            self.oracle.argmax(self.vector, self.fixed, self.action)
        return self.action

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.note(action, self.vector)
        self.update_late(action, feedback, self.vector)

    def note(self, action: Ints, out: Floats) -> None:
        """Write Σ⁺ x."""
        hull = self.hull
        hull.decompose()
        mixture, moments, n_items = hull.mixture, self.moments, len(self.vector)
        for row in range(n_items):
            out[row] = 0.0
            for column in range(n_items):
                moments[row, column] = self.floor[row, column]
        for atom in range(mixture.length[0]):
            share = (1 - self.gamma) * mixture.shares[atom]
            for one in mixture.items(atom):
                for other in mixture.items(atom):
                    moments[np.uint64(one), np.uint64(other)] += share
        for item in action:
            out[item] = 1.0
        factorise(moments, n_items)
        whiten(moments, n_items, out)
        unwind(moments, n_items, out)

    def update_late(self, action: Ints, feedback: Feedback, note: Floats) -> None:
        total = -len(action) * self.origin
        for outcome in feedback.outcomes:
            total += outcome
        for item in range(len(self.vector)):
            self.hull.step(item, self.eta * total / self.unit * note[item])
        self.hull.project()


def _table(actions: ActionSet) -> Ints | None:
    """Return the table of all actions, or None if they are too many. A set is listed only once."""
    if _table not in actions.prepared:
        found = listed_if_few(actions, MOST_LISTED)
        actions.prepared[_table] = None if found is None else sorted_table(found, actions.size)
    return actions.prepared[_table]  # type: ignore[no-any-return]


def uniform_moments(actions: ActionSet) -> tuple[Floats, Ints]:
    """Return E[x xᵀ] for a uniform action x, and the table of actions unless symmetry makes it needless."""
    d, m = actions.n_items, actions.size
    if isinstance(actions, MSets):
        moments = np.full((d, d), m * (m - 1) / max(d * (d - 1), 1))
    elif is_complete_assignment(actions):
        apart = 1 - np.eye(m)
        moments = np.kron(apart, apart) / max(m * (m - 1), 1)
    else:
        table = _table(actions)
        assert table is not None
        vectors = np.zeros((len(table), d))
        np.put_along_axis(vectors, table[:, 1:], 1.0, axis=1)
        return vectors.T @ vectors / len(table), table
    np.fill_diagonal(moments, m / d)
    return moments, np.zeros((0, m + 1), np.int64)


@dataclass(frozen=True, kw_only=True)
class CombExp(AdversarialPolicy):
    """`OSMD` with entropy on the estimate (total loss) · Σ⁺ x, with Σ = E[x xᵀ] under the law played.

    That law is uniform with chance γ. After Combes et al. (2015). With η = γ C every step is within 1, and
    γ falls like 1/√T, which balances exploration against learning; no regret bound is implemented.
    The paper mixes marginals and then decomposes; this mixes the two laws, because a sparse decomposition
    can lose rank in Σ. On a semi-bandit it adds up the outcomes.

    Parameters
    ----------
    gamma, eta : float, optional
        With λ the least positive eigenvalue of the uniform law's Σ, ν its least marginal, C = λ / m^1.5
        and h = √(m ln(1/ν)), the defaults are γ = h / (h + √(C (C m² d + m) T)) and η = γ C.
    """

    name = "combexp"
    gamma: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_optional("gamma", least=1e-8, most=1)

    def refusal(self, structure: Structure) -> str | None:
        if not isinstance(structure, SemiBanditStructure | MonitoringStructure):
            return "needs actions that show their total loss"
        if isinstance(structure, MonitoringStructure) and (structure.shows != "sum" or structure.value):
            return "needs actions that earn and show their sum"
        if structure.n_items > MOST_MONITORED_ITEMS:
            return f"takes at most {MOST_MONITORED_ITEMS} items"
        if reason := loss_refusal(structure):
            return reason
        actions = losses_of(structure).actions
        if not (actions.size and equal_sizes(actions)):
            return "needs actions that all have one size"
        if isinstance(actions, MSets) or is_complete_assignment(actions) or _table(actions) is not None:
            return None
        return f"takes m-sets, square matchings, or else at most {MOST_LISTED:,} actions"

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CombExpState:
        actions, origin, unit = losses_of(structure)
        d, m, (moments, listed) = actions.n_items, actions.size, uniform_moments(actions)
        eigenvalues, vectors = np.linalg.eigh(moments)
        null = eigenvalues <= _NULL * eigenvalues[-1]
        c = float(eigenvalues[~null][0]) / m**1.5
        h = math.sqrt(m * math.log(1 / moments.diagonal()[actions.usable].min()))
        rounds = 1 if self.gamma else self.rounds(horizon, self.gamma)
        gamma = float(self.gamma or h / (h + math.sqrt(c * (c * m**2 * d + m) * rounds)))
        eta = float(self.eta or gamma * c)
        return CombExpState(
            centred_hull(actions, entropy=True, eta=eta, decomposed=True),
            actions.oracle,
            np.zeros(d, np.int8),
            listed,
            origin,
            unit,
            eta,
            gamma,
            gamma * moments + vectors[:, null] @ vectors[:, null].T,
            np.zeros((d, d)),
            np.zeros(d),
            np.zeros(m, np.int64),
            rng,
        )
