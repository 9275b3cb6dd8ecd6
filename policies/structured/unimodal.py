"""OSUB and UTS, which play only the leader and its neighbours on the graph of unimodal means."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, integer, number
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...oracles.kernels.arcs import Arcs
from ..classic.thompson import Thompson
from ..parts.arms import ArmPolicy, own_position
from ..parts.choice import random_argmax
from ..parts.distances import exploration_level
from ..parts.posterior import Posterior, prior
from .arms import EXPONENTIAL, NONE, POISSON, Arms, arms_of


@compiled
class Neighbourhood(NamedTuple):
    graph: Arcs
    leads: Ints
    """The number of rounds in which each arm has been the leader."""
    members: Ints
    scores: Floats
    reached: Bools

    def around(self, leader: int, down: Bools) -> Ints:
        """Return the leader and its neighbours. A neighbour that is down is replaced by its own."""
        members, size, place = self.members, 1, 0
        members[0], self.reached[leader] = leader, True
        while place < size:
            if place == 0 or down[members[place]]:
                for arm in self.graph.row(members[place]):
                    if not self.reached[arm]:
                        members[size], self.reached[arm], size = arm, True, size + 1
            place += 1
        n_up = 0
        for place in range(size):
            arm = members[n_up] = members[place]
            self.reached[arm], n_up = False, n_up + (not down[arm])
        return members[:n_up]


@compiled
class OSUBState(NamedTuple):
    arms: Arms
    near: Neighbourhood
    period: int
    c: float
    action: Ints

    def select(self, t: int, context: Any) -> Ints:
        arms, near = self.arms, self.near
        for arm in range(len(near.scores)):
            near.scores[arm] = arms.values[arm] if arms.counts[arm] else -math.inf
        leader = self.action[0] = arms.leader(near.scores)
        near.leads[leader] += 1
        if (near.leads[leader] - 1) % self.period:
            members, level = near.around(leader, arms.down), exploration_level(near.leads[leader], self.c)
            for place in range(len(members)):
                near.scores[place] = arms.upper(members[place], level)
            self.action[0] = members[random_argmax(near.scores[: len(members)], arms.rng)]
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.arms.learn(action, feedback)


@compiled
class UTSState(NamedTuple):
    arms: Arms
    near: Neighbourhood
    period: int
    posterior: Posterior
    action: Ints

    def select(self, t: int, context: Any) -> Ints:
        arms, near = self.arms, self.near
        self.action[0] = arms.short_of(1.0)
        if self.action[0] == NONE:
            leader = self.action[0] = arms.leader(arms.values)
            near.leads[leader] += 1
            if near.leads[leader] % self.period:
                members = near.around(leader, arms.down)
                for place in range(len(members)):
                    near.scores[place] = arms.totals.sign * self.draw(members[place])
                self.action[0] = members[random_argmax(near.scores[: len(members)], arms.rng)]
        return self.action[:1]

    def draw(self, arm: int) -> float:
        arms = self.arms
        return (
            arms.totals.draw(arm, arms.rng)
            if POISSON <= arms.kind <= EXPONENTIAL
            else self.posterior.draw(arm, arms.rng)
        )

    def update(self, action: Ints, feedback: Feedback) -> None:
        k = own_position(action, feedback)
        self.arms.add(action[0], feedback.outcomes[k])
        self.posterior.add(action[0], feedback.outcomes[k], feedback.precisions[k], self.arms.rng)


def is_unimodal(structure: Structure) -> bool:
    """Return whether the means are known to have one mode."""
    return getattr(getattr(structure, "means_set", None), "modes", None) == 1


def graph_of(structure: Any) -> Arcs:
    """Return the neighbours of each arm."""
    return Arcs(*(np.array(each) for each in structure.means_set.graph.shows))


def _neighbourhood(structure: Any) -> Neighbourhood:
    n = structure.n_items
    leads, members = np.zeros((2, n), np.int64)
    return Neighbourhood(graph_of(structure), leads, members, np.zeros(n), np.zeros(n, np.bool_))


@dataclass(frozen=True, kw_only=True)
class UnimodalPolicy(ArmPolicy):
    """A policy for unimodal means."""

    any_family = True

    def refusal(self, structure: Structure) -> str | None:
        return None if is_unimodal(structure) else "needs arms whose means are known to be Unimodal"


@dataclass(frozen=True, kw_only=True)
class OSUB(UnimodalPolicy):
    """kl-UCB among the leader and its neighbours, with the leader's n rounds in the lead in place of t.

    After Combes and Proutiere (2014), Section 4.2. The leader has the best mean so far. It is played if n − 1
    is a multiple of γ + 1, where γ is the graph's largest degree. Otherwise the arm played has the largest q
    with count · d(mean, q) ≤ ln n + c ln max(1, ln n), with d as in `IMED`. An unplayed arm does not lead
    once another has been played. The paper's Theorem 4.2 takes every path to the best arm to rise strictly:
    on a flat stretch the leader may wander for long.

    Parameters
    ----------
    c : float
        The theorem needs it positive. The default is that of `KLUCB`.
    """

    name = "osub"
    c: float = 0.0

    def __post_init__(self) -> None:
        number(self.c, "c", least=0, most=1e100)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> OSUBState:
        near = _neighbourhood(structure)
        period = int(np.diff(near.graph.starts).max()) + 1
        return OSUBState(arms_of(structure, rng), near, period, float(self.c), np.zeros(1, np.int64))


@dataclass(frozen=True, kw_only=True)
class UTS(UnimodalPolicy):
    """Unimodal Thompson sampling: play each arm once, then sample among the leader and its neighbours.

    After Algorithm 1 of Trinh, Kaufmann, Vernade and Combes (2020), on any graph as in their Theorem 5. The
    leader has the best mean so far, and is played on every ``gamma``-th of its rounds in the lead. Theirs is
    for Bernoulli rewards; other families have the posteriors of `Thompson`. On a flat stretch of the means,
    which the theorem excludes, the leader may wander for long.

    Parameters
    ----------
    gamma : int
        At least 2, which did best in their experiments.
    """

    name = "uts"
    gamma: int = 2

    def __post_init__(self) -> None:
        integer(self.gamma, "gamma", least=2)

    def refusal(self, structure: Structure) -> str | None:
        return super().refusal(structure) or Thompson().refusal(structure)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> UTSState:
        arms, near = arms_of(structure, rng), _neighbourhood(structure)
        return UTSState(arms, near, int(self.gamma), prior(structure), np.zeros(1, np.int64))
