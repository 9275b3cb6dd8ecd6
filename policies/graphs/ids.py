"""Information-directed sampling on feedback graphs."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.errors import InputError
from ...core.jit import borrow, compiled, inline, jit
from ...envs.graphs.stack import NO_GRAPH
from ...envs.graphs.structure import MatrixStructure, SideStructure
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve
from ...lowerbounds.guarantees.graphs import bayesian_curve
from ...oracles.kernels.arcs import Arcs
from ..base import Policy
from ..parts.arms import payoff
from ..parts.choice import random_argmax, random_position
from ..parts.posterior import Posterior, prior
from .base import unless_loops, unless_shown
from .best_arm import BestArm, best_arm, integrate

MOST_ARMS = 1_000
"""A round takes time and memory in proportion to the square of the number of arms."""

_RATIO, _GRAPH_FLOOR, _OWN_FLOOR = range(3)


@compiled
class IDSState(NamedTuple):
    rule: int
    sign: float
    precisions: Floats
    """The precision of an observation of each arm: 1/sd² for a normal posterior, and otherwise 1."""
    arc_precisions: Floats
    """The same for each arc of a variance matrix, and otherwise empty."""
    probabilities: Floats
    """The chances of an arc of a random graph that is not shown in time, and otherwise empty."""
    posterior: Posterior
    law: BestArm
    gains: Floats
    """The information that a play of each arm gives."""
    mixture: Floats
    """The distribution of the last choice."""
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        self.action[0] = _choose(self, t, context)
        return self.action

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.posterior.add_all(feedback, self.rng)


@jit
def _choose(state: IDSState, t: int, graph: Arcs) -> int:
    state = borrow(state)
    law, gains, n_arms = state.law, state.gains, len(state.gains)
    if len(graph.starts) + len(state.probabilities) == 0:
        raise InputError(NO_GRAPH)
    proper = True
    for arm in range(n_arms):
        gains[arm], proper = -state.posterior.first[arm], proper and state.posterior.first[arm] > 0
    if not proper:
        return random_argmax(gains, state.rng)
    integrate(law, state.posterior, state.sign)
    total = floor = 0.0
    for arm in range(n_arms):
        total += law.information[arm] * state.precisions[arm]
    for arm in range(n_arms):
        own = law.information[arm] * state.precisions[arm]
        if len(state.probabilities):
            gains[arm] = own + state.probabilities[(t - 1) % len(state.probabilities)] * max(total - own, 0.0)
        else:
            gains[arm] = 0.0
            for arc in range(graph.starts[arm], graph.starts[arm + 1]):
                seen = graph.heads[arc]
                precision = state.arc_precisions[arc] if len(state.arc_precisions) else state.precisions[seen]
                gains[arm] += law.information[seen] * precision
        floor += law.chances[arm] * (own if state.rule == _OWN_FLOOR else gains[arm])
    best_mixture(law.regrets, gains, -1.0 if state.rule == _RATIO else floor, state.mixture, state.rng)
    return random_position(state.mixture, state.rng)


@inline
def _score(regret: float, gain: float, floor: float) -> float:
    if floor < 0:
        return regret * regret / gain if gain > 0 else math.inf if regret > 0 else 0.0
    return regret if gain >= floor * (1 - 100 * TIE) else math.inf


@jit
def best_mixture(
    regrets: Floats, gains: Floats, floor: float, mixture: Floats, rng: np.random.Generator
) -> None:
    """Write the distribution of least regret that gains ``floor``; or if that is negative, of least ratio.

    Either optimum mixes at most two arms. If there is nothing to gain, it is the arm of least regret.
    """
    n_arms, n_tied, least = len(gains), 0, math.inf
    for arm in range(n_arms):
        mixture[arm] = -regrets[arm]
    first = second = random_argmax(mixture, rng)
    share = 1.0
    for i in range(n_arms):
        mixture[i] = 0.0
        for j in range(i + 1):
            regret, gain, weight = regrets[i] - regrets[j], gains[i] - gains[j], 1.0
            if i != j:
                # Only a trade of regret for information can beat both arms alone.
                if not ((regret > 0 and gain > 0) or (regret < 0 and gain < 0)):
                    continue
                weight = regrets[j] / regret - 2 * gains[j] / gain if floor < 0 else (floor - gains[j]) / gain
                if not 0 < weight < 1:
                    continue
            mixed_gain = gains[j] + weight * gain if i == j or floor < 0 else floor
            score = _score(regrets[j] + weight * regret, mixed_gain, floor)
            if score < math.inf and score <= least * (1 + 100 * TIE):
                n_tied = 1 if score < least * (1 - 100 * TIE) else n_tied + 1
                least = min(least, score)
                if n_tied == 1 or rng.random() * n_tied < 1:
                    first, second, share = i, j, weight
    mixture[second] = 1 - share
    mixture[first] += share


@dataclass(frozen=True, kw_only=True)
class IDSN(Policy):
    """Draw from the distribution π that minimises (π · regret)² / (π · gain).

    After Liu, Buccapatnam and Shroff (2018). An arm's gain is the sum, over the arms that it shows, of the
    information that an observation gives on which arm is best. If an Erdős–Rényi graph is not shown before
    the choice, each arc counts with its probability. The priors are those of `Thompson`. With normal
    posteriors, unseen arms come first, and the information is the variance of the conditional mean over 2
    sd².

    The manual's proofs derive the bound of each of the three policies from its program as stated here.
    """

    name = "ids-n"
    _rule: ClassVar[int] = _RATIO

    def refusal(self, structure: Structure) -> str | None:
        random = isinstance(structure, SideStructure) and len(structure.probabilities) > 0
        large = f"takes at most {MOST_ARMS:,} arms" if structure.n_items > MOST_ARMS else None
        return unless_loops(structure) or (None if random else unless_shown(structure, "before")) or large

    def _guarantee(self, problem: Any) -> RegretCurve:
        return bayesian_curve(problem.structure, self.label, gains=self._rule != _OWN_FLOOR, adapts=True)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> IDSState:
        assert isinstance(structure, SideStructure)
        n, posterior, nothing = structure.n_items, prior(structure), np.zeros(0)
        return IDSState(
            self._rule,
            payoff(structure).sign,
            np.ones(n) if posterior.bounded else structure.sd**-2.0,
            structure.arc_sd**-2.0 if isinstance(structure, MatrixStructure) else nothing,
            nothing if structure.shown == "before" else structure.probabilities,
            posterior,
            best_arm(n),
            np.zeros(n),
            np.zeros(n),
            np.zeros(1, np.int64),
            rng,
        )


@dataclass(frozen=True, kw_only=True)
class IDSNLP(IDSN):
    """Draw from the distribution of least regret that gains as much as `TSN` does. See `IDSN`.

    It minimises π · regret subject to π · gain ≥ p · gain, where p is each arm's chance of being best.
    """

    name = "idsn-lp"
    _rule = _GRAPH_FLOOR


@dataclass(frozen=True, kw_only=True)
class IDSLP(IDSN):
    """Draw from the distribution of least regret that gains as much as `TSN` would without side observations.

    It minimises π · regret subject to π · gain ≥ p · h, where h is the information of one observation
    of each arm. See `IDSNLP`.
    """

    name = "ids-lp"
    _rule = _OWN_FLOOR
