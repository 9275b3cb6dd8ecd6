"""kl-UCB, and the two forms of UCBoost that approximate it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Ints, number
from ...core.errors import InputError, unknown
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve, arm_gaps, logarithmic_curve
from ..base import State
from ..parts.arms import ArmPolicy, ArmSet, Payoff, UnitArmPolicy, all_arms, payoff
from ..parts.distances import EXACT_KL, NAMES, Distances, exploration_level, named_distances, step_distances
from ..parts.leaders import KLLeaders, kl_leaders
from .guarantees import bounded_constant, family_constant, gaussian_constant
from .positive import family_state, positive_state
from .ucb import ucb_state

# The indexes of lb and t stay above the mean however often an arm is played.
_CONSISTENT = ("sq", "bq", "h", "kl")
# A finer grid has points that floats cannot tell apart.
_LEAST_EPSILON = 1e-12


@compiled
class KLUCBState(NamedTuple):
    payoff: Payoff
    c: float
    table: KLLeaders
    unplayed: ArmSet
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        if self.unplayed.size[0]:
            self.action[0] = self.unplayed.draw(self.rng)
        else:
            self.action[0] = self.table.search(exploration_level(t, self.c), self.rng)[0]
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.table.add(action[0], self.payoff.of(action, feedback))
        self.unplayed.discard(action[0])


@dataclass(frozen=True, kw_only=True)
class DistancePolicy(UnitArmPolicy):
    """Play each arm once, then the largest q with count · d(mean, q) ≤ ln t + c ln max(1, ln t)."""

    c: float = 0.0

    def __post_init__(self) -> None:
        number(self.c, "c", least=0, most=1e100)

    @property
    def rule(self) -> Distances:
        """The distances of which d is the largest."""
        return EXACT_KL

    def index(self, mean: float, delta: float) -> float:
        """Return the largest q in [0, 1] with d(``mean``, q) ≤ ``delta``."""
        mean, delta = number(mean, "mean", least=0, most=1), number(delta, "delta", least=0, most=1e100)
        return self.rule.upper(mean, delta, 0.0)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> State:
        n = structure.n_items
        table = kl_leaders(n, 1, self.rule)
        return KLUCBState(payoff(structure), float(self.c), table, all_arms(n), np.zeros(1, np.int64), rng)

    def _guarantee(self, problem: Any) -> RegretCurve:
        gaps = arm_gaps(problem)
        name = self.label + ", proved for c ≥ 3" * (self.c < 3)
        if not problem.structure.sub_gaussian or (self.any_family and problem.structure.own_family):
            return logarithmic_curve(name, family_constant(problem, gaps))
        if _unbounded(problem.structure):
            return logarithmic_curve(name, gaussian_constant(problem, gaps))
        return logarithmic_curve(name, bounded_constant(problem, gaps, self.rule))


def _unbounded(structure: Structure) -> bool:
    return structure.support[1] - structure.support[0] == math.inf


@dataclass(frozen=True, kw_only=True)
class KLUCB(DistancePolicy):
    """Play each arm once, then the largest q with count · kl(mean, q) ≤ ln t + c ln max(1, ln t).

    After Garivier and Cappé (2011). Rewards in [0, 1] use the Bernoulli divergence, Poisson and exponential
    ones and those of a `Family` their own, and other unbounded ones (q - mean)² / (2 sd²).

    Parameters
    ----------
    c : float
        The proof uses 3; the paper advises 0.
    """

    name = "kl-ucb"
    any_family = True

    def refusal(self, structure: Structure) -> str | None:
        any_support = _unbounded(structure) or structure.own_family
        return ArmPolicy.refusal(self, structure) if any_support else super().refusal(structure)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> State:
        if structure.own_family:
            return family_state(structure, rng, self.c)
        if not structure.sub_gaussian:
            return positive_state(structure, rng, self.c)
        if _unbounded(structure):
            return ucb_state(structure, math.sqrt(2) * structure.sd, float(self.c), rng)
        return super().state(structure, horizon, rng)


@dataclass(frozen=True, kw_only=True)
class UCBoostD(DistancePolicy):
    """UCBoost(D): kl-UCB with the largest of some distances below kl, whose indexes have closed forms.

    After Liu, Wang, Buccapatnam and Shroff (2018).

    Parameters
    ----------
    distances : list of str, or text such as "bq+h+lb"
        From sq (quadratic), bq (biquadratic), h (Hellinger), lb (kl without its term in ln q),
        t (a tangent of kl) and kl itself. It must hold one other than lb and t. With sq alone the
        radius is √(ln t / (2 count)), half that of `UCB1`.
    c : float
        As for `KLUCB`.
    """

    name = "ucboost-d"
    distances: Sequence[str] = ("bq", "h", "lb")

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.distances.split("+") if isinstance(self.distances, str) else self.distances
        names = [str(each).strip() for each in (given if isinstance(given, Iterable) else [given])]
        for name in names:
            if name not in NAMES:
                raise unknown("distance", name, NAMES)
        if not set(names).intersection(_CONSISTENT):
            raise InputError(f"distances must hold one of {', '.join(_CONSISTENT)}, or regret can be linear.")
        object.__setattr__(self, "distances", tuple(name for name in NAMES if name in names))

    @property
    def rule(self) -> Distances:
        return named_distances(self.distances)


@dataclass(frozen=True, kw_only=True)
class UCBoostEpsilon(DistancePolicy):
    """UCBoost(ε): kl-UCB with a distance within ``epsilon`` of kl, whose index takes O(log(1/ε)) steps.

    After Liu, Wang, Buccapatnam and Shroff (2018). The distances are sq, lb and the steps kl(p, q_k) · 1{q >
    q_k} on the grid q_k = 1 - (1 + ε)^-k, which is searched by bisection.

    Parameters
    ----------
    epsilon : float
    c : float
        As for `KLUCB`.
    """

    name = "ucboost-epsilon"
    epsilon: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.epsilon, "epsilon", least=_LEAST_EPSILON, below=1)

    @property
    def rule(self) -> Distances:
        return step_distances(self.epsilon)
