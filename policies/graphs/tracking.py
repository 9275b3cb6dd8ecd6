"""The first algorithm of Wu, György and Szepesvári, which tracks the linear program of the lower bound."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.compile.link import Link
from ...core.jit import borrow, compiled, inline, jit
from ...envs.graphs.structure import GraphStructure
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve
from ...lowerbounds.guarantees.graphs import tracking_curve
from ...oracles.graphs.covering import cover_link
from ...oracles.kernels.arcs import Arcs, matrix_of
from ..parts.choice import random_argmax
from .base import SolvingPolicy, unless_fixed
from .estimates import Estimates, gather, no_estimates

_GAP_FLOOR = 1e-6
"""In units of the noise. It keeps the program finite when two estimates tie."""


@compiled
class TrackingState(NamedTuple):
    a: float
    beta: float
    power: float
    program: Link
    shows: Arcs
    shown_by: Arcs
    weights: Floats
    """What each arc tells of its head, as a share of what the sharpest arc does."""
    units: Floats
    """How much the sharpest observation of each arm adds to its count."""
    estimates: Estimates
    plays: Floats
    observations: Floats
    explorations: Ints
    """The rounds of exploration so far, and whether the present round is one."""
    gaps: Floats
    needs: Floats
    rates: Floats
    scratch: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        means, n_arms = self.estimates.means, len(self.plays)
        leader, level = random_argmax(means, self.rng), 4 * self.a * math.log(max(t, 2))
        self.explorations[1] = 0
        if means[leader] == math.inf:
            return self.estimates.entries.row(_show(self, leader))
        runner_up, met = math.inf, True
        for arm in range(n_arms):
            self.gaps[arm] = max(means[leader] - means[arm], _GAP_FLOOR * self.estimates.scales[arm] / 2)
            runner_up = runner_up if arm == leader else min(runner_up, self.gaps[arm])
        self.gaps[leader] = runner_up
        for arm in range(n_arms):
            self.needs[arm] = (self.estimates.scales[arm] / self.gaps[arm]) ** 2 / 2
            met &= self.estimates.counts[arm] >= level * self.needs[arm]
        return self.estimates.entries.row(leader if met else _explore(self, leader, level))

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.estimates.add(feedback)
        for arm in action:
            self.plays[arm] += 1
        for arm in feedback.items:
            self.observations[arm] += 1
        self.explorations[0] += self.explorations[1]


@inline
def _show(state: TrackingState, arm: int) -> int:
    observers = state.shown_by.row(arm)
    return int(observers[random_argmax(gather(state.estimates.means, observers, state.scratch), state.rng)])


@jit
def _explore(state: TrackingState, leader: int, level: float) -> int:
    state = borrow(state)
    n_arms, fewest = len(state.plays), math.inf
    state.explorations[1] = 1
    for arm in range(n_arms):
        state.scratch[arm], fewest = -state.observations[arm], min(fewest, state.observations[arm])
        state.needs[arm] /= state.units[arm]
    if fewest < state.beta * state.explorations[0] ** state.power / n_arms:
        return _show(state, random_argmax(state.scratch, state.rng))
    # The leader costs nothing, so it alone meets the needs of what it shows, at the least rate that does.
    rate = 0.0
    for arc in range(state.shows.starts[leader], state.shows.starts[leader + 1]):
        arm = state.shows.heads[arc]
        rate, state.needs[arm] = max(rate, state.needs[arm] / state.weights[arc]), 0.0
    if state.plays[leader] < level * rate:
        return leader
    state.gaps[leader] = 0.0
    state.program.call((state.gaps, state.needs, state.rates, state.scratch))
    for arm in range(n_arms):
        state.scratch[arm] = level * state.rates[arm] - state.plays[arm]
    return random_argmax(state.scratch, state.rng)


@dataclass(frozen=True, kw_only=True)
class LPTracking(SolvingPolicy):
    """Play the leader once every arm is seen often enough, and else track the lower bound's linear program.

    Algorithm 1 of Wu, György and Szepesvári (2015). Arm j is seen often enough at L · 2 sd² / gap²
    observations, with L = 4a ln t and the runner-up's gap for the leader. In the s-th round of exploration,
    an arm with fewer than beta · s^power / K observations is shown. If there is none, the program is solved
    at the estimates, and the leader is played if it is behind L times its rate, or else the arm furthest
    behind.

    Loops are not needed. The paper's guarantee is for Gaussian graphs. Other rewards are treated as
    Gaussian of their noise level, and a variance matrix weights observations by precision. The manual's
    proofs derive that guarantee for these steps, and the defaults are polyarm's.

    Parameters
    ----------
    a : float
        Regret is asymptotically at most 4a times the program's value if a > 2. Less is a heuristic.
    beta, power : float
        The forced exploration.
    solver : str
    """

    name = "lp-tracking"
    takes_delay = False
    a: float = 2.1
    beta: float = 0.5
    power: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.a, "a", above=0, most=1e100)
        number(self.beta, "beta", least=0, most=0.5)
        number(self.power, "power", above=0, below=1)

    def refusal(self, structure: Structure) -> str | None:
        return unless_fixed(structure)

    def _guarantee(self, problem: Any) -> RegretCurve:
        return tracking_curve(problem, self.label, self.a)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> TrackingState:
        assert isinstance(structure, GraphStructure)
        graph, n = structure.graph, structure.n_items
        weights, units = (structure.sd[graph.shows.heads] / structure.arc_sd) ** 2, np.zeros(n)
        np.maximum.at(units, graph.shows.heads, weights)
        weights /= units[graph.shows.heads]
        return TrackingState(
            float(self.a),
            float(self.beta),
            float(self.power),
            cover_link(matrix_of(graph.shows, n, weights), self.solver),
            graph.shows,
            graph.shown_by,
            weights,
            units,
            no_estimates(structure, radii=False),
            np.zeros(n),
            np.zeros(n),
            np.zeros(2, np.int64),
            np.zeros(n),
            np.zeros(n),
            np.zeros(n),
            np.zeros(n),
            rng,
        )
