"""ε-greedy-LP and UCB-LP, which explore along a fractional dominating set."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, number
from ...core.compile.link import NO_LINK, Link, link_function
from ...core.errors import InputError
from ...core.gaps import gaps_of
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve, logarithmic_curve
from ...lowerbounds.guarantees.elimination import ucb_lp_curve
from ...oracles.graphs.search import GraphNumber
from ..parts.choice import Champion, first_above, no_champion, random_argmax
from .action_graph import ActionGraph, action_graph, earns_sums, unless_listed
from .base import SolvingPolicy, unless_even, unless_fixed, unless_loops
from .estimates import Estimates, gather, no_estimates

ROUNDING = 1e-9
"""A solver's weights are off by about this much, which must not add a play when they are rounded up."""

_QUEUED, _PHASES, _FINISHED = range(3)


@dataclass(frozen=True, kw_only=True)
class DominatingPolicy(SolvingPolicy):
    """A policy for a fixed graph with loops, or for one from actions to the items that they show."""

    def refusal(self, structure: Structure) -> str | None:
        if earns_sums(structure):
            return unless_listed(structure)
        return unless_loops(structure) or unless_fixed(structure) or unless_even(structure)

    def exploration(self, structure: Structure) -> GraphNumber:
        """Return the fractional dominating set z that the policy uses. It is often one of several.

        ``weights`` is z, and ``nodes`` lists the items of each action of positive weight.
        """
        self.require_fit(structure)
        return action_graph(structure).cover(self.solver)

    def _constants(self, problem: Any) -> tuple[Floats, Floats, Floats]:
        """Return the gap of each action, twice its noise level, and its weight in z."""
        structure, z = problem.structure, self.exploration(problem.structure).weights
        if z is None or np.ndim(getattr(problem, "means", 0)) != 1:
            raise InputError(f"The upper bound of {self.label} needs means that never change.")
        graph, estimates = action_graph(structure), no_estimates(structure)
        return gaps_of(graph.matrix(graph.members) @ (estimates.sign * problem.means)), estimates.scales, z


@compiled
class GreedyLPState(NamedTuple):
    rate: float
    """t times the chance of exploring in round t."""
    explorers: Ints
    cumulative: Floats
    """The running sum of the explorers' chances."""
    estimates: Estimates
    champion: Champion
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        if self.rng.random() * t < self.rate:
            action = self.explorers[first_above(self.cumulative, self.rng.random())]
        else:
            action = self.champion.find(self.estimates.means, self.rng)
        return self.estimates.entries.row(action)

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.estimates.add(feedback)
        if self.estimates.arms:
            for k in range(len(feedback.items)):
                self.champion.note(feedback.items[k], self.estimates.means[feedback.items[k]])
        else:
            self.champion.ceiling[0] = math.inf


@dataclass(frozen=True, kw_only=True)
class EpsilonGreedyLP(DominatingPolicy):
    """With chance min(1, c Σz / (d² t)) draw an action in proportion to z, and else play the best estimate.

    Algorithm 1 of Buccapatnam et al. (2018). Here z is a least fractional dominating set.

    Parameters
    ----------
    c, d : float
        The defaults are those of the paper's Section 7.1. Its Corollary 8 needs d below 1 and the least gap
        over 2 sd, and c > max(4α, 2αd²/r) for some α > 1, with r = 3(α − 1)²/(8α − 2). The best α is c/4,
        so that is c > 4 and 16 d² (c − 1) < 3 (c − 4)².
    solver : str
    """

    name = "epsilon-greedy-lp"
    c: float = 5.0
    d: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.c, "c", least=0, most=1e100)
        number(self.d, "d", least=1e-100, most=1e100)

    def _guarantee(self, problem: Any) -> RegretCurve:
        gaps, scales, z = self._constants(problem)
        # Exploration goes on at the rate c / (d² t). With a large d it is too rare, however wide the gaps.
        least = min(1.0, gaps[gaps > 0].min(initial=math.inf) / scales.max())
        if self.d >= least or self.c <= 4 or 16 * self.d**2 * (self.c - 1) >= 3 * (self.c - 4) ** 2:
            raise InputError(
                f"The upper bound of {self.label} needs d below {least:.6g}, "
                "c above 4, and 16 d² (c − 1) below 3 (c − 4)²."
            )
        return logarithmic_curve(self.label, self.c / self.d**2 * float(gaps @ z))

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> GreedyLPState:
        cover = self.exploration(structure)
        assert cover.weights is not None
        explorers, rate = np.array(cover.witness, np.int64), self.c * cover.upper / self.d**2
        cumulative = cover.weights[explorers].cumsum() / cover.upper
        return GreedyLPState(
            rate, explorers, cumulative, no_estimates(structure, radii=False), no_champion(), rng
        )


@compiled
class UCBLPState(NamedTuple):
    next_phase: Link
    """Fills ``queue`` and ``plays``, and sets ``places``."""
    places: Ints
    queue: Ints
    """The actions of this phase, the next one last. After the last phase, the survivors."""
    plays: Ints
    """The plays that are left of each action in ``queue``."""
    active: Bools
    estimates: Estimates
    scratch: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        while self.places[_QUEUED] == 0:
            self.next_phase.call(())
        last = self.places[_QUEUED] - 1
        if self.places[_FINISHED] and last:
            last = random_argmax(gather(self.estimates.means, self.queue[: last + 1], self.scratch), self.rng)
        return self.estimates.entries.row(self.queue[last])

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.estimates.add(feedback)
        last = self.places[_QUEUED] - 1
        if last >= 0 and not self.places[_FINISHED]:
            self.plays[last] -= 1
            self.places[_QUEUED] -= self.plays[last] == 0


def phase_targets(horizon: int) -> list[int]:
    """Return ν_m = ⌈2 ln(T e_m²) / e_m²⌉ for each phase m of UCB-LP, with e_m = 2^-m."""
    phases = range(int(math.log2(horizon / math.e) / 2) + 1)
    return [math.ceil(2 * math.log(horizon / 4**m) * 4**m) for m in phases]


def _next_phase(state: UCBLPState, graph: ActionGraph, z: Floats, horizon: int) -> None:
    places, active, estimates, targets = (
        state.places,
        state.active,
        state.estimates,
        [0, *phase_targets(horizon)],
    )
    if m := int(places[_PHASES]):
        seen = np.flatnonzero(active & (estimates.counts > 0))
        level, means = math.log(horizon / 4 ** (m - 1)) / 2, estimates.means[seen]
        radii = estimates.scales[seen] * np.sqrt(level / estimates.counts[seen])
        active[seen] = means + radii >= (means - radii).max(initial=-math.inf)
    queue = np.flatnonzero(active)
    places[_PHASES], places[_FINISHED] = m + 1, len(queue) == 1 or m + 1 == len(targets)
    if not places[_FINISHED]:
        weights = z * graph.showing(active) if z.sum() <= 2 * len(queue) / 2**m + ROUNDING else 1.0 * active
        plays = np.ceil(weights * (targets[m + 1] - targets[m]) * (1 - ROUNDING)).astype(np.int64)
        # The horizon may end a phase, so the order must not favour the first actions.
        queue = state.rng.permutation(np.flatnonzero(plays > 0))[::-1]
        state.plays[: len(queue)] = plays[queue]
    places[_QUEUED], state.queue[: len(queue)] = len(queue), queue


@dataclass(frozen=True, kw_only=True)
class UCBLP(DominatingPolicy):
    """Eliminate in phases, and explore along a least fractional dominating set z while that is cheaper.

    Algorithm 2 of Buccapatnam et al. (2018). Phase m brings each surviving action to ⌈2 ln(T e²) / e²⌉
    observations, with e = 2^-m. If Σz is at most 2e for each survivor, the actions that show survivors are
    played in proportion to z, eliminated or not; otherwise the survivors are. An action goes if its
    interval, of radius 2 sd √(ln(T e²) / (2 count)), lies below another's. It needs the horizon T.

    Where the paper is silent, plays are rounded up, and after the last phase the survivor with the best
    estimate is played.

    Parameters
    ----------
    width : float, optional
        What stands for 2 sd. By default it is the width of an action's range of rewards, as the paper's
        model asks. Less has no guarantee.
    solver : str
    """

    name = "ucb-lp"
    takes_delay = False
    width: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_optional("width", above=0)

    def _guarantee(self, problem: Any) -> RegretCurve:
        if self.width is not None:
            return super()._guarantee(problem)
        return ucb_lp_curve(self.label, *self._constants(problem), action_graph(problem.structure).showing)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> UCBLPState:
        graph, z = action_graph(structure), self.exploration(structure).weights
        assert z is not None
        n, estimates = graph.n_actions, no_estimates(structure, radii=False)
        estimates.scales[:] = self.width or estimates.scales
        schedule = np.zeros(3, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64), np.ones(n, np.bool_)
        state = UCBLPState(NO_LINK, *schedule, estimates, np.zeros(n), rng)
        next_phase = partial(_next_phase, state, graph, z, max(self.known_horizon(horizon), 3))
        return state._replace(next_phase=link_function(next_phase))
