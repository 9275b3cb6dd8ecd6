"""UCB-N and UCB-MaxN."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, flag, number
from ...core.jit import compiled, inline
from ...envs.graphs.stack import UNKNOWN, GraphStack, stacked
from ...envs.graphs.structure import SideStructure
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve
from ...lowerbounds.guarantees.graphs import clique_curve
from ...oracles.kernels.arcs import Arcs
from ..base import Policy
from ..parts.choice import random_argmax
from .action_graph import earns_sums, unless_listed
from .base import unless_loops, unless_shown
from .estimates import Estimates, gather, no_estimates


@compiled
class UCBNState(NamedTuple):
    c: float
    best_neighbour: bool
    known: GraphStack
    estimates: Estimates
    indexes: Floats
    scratch: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        # The floor keeps the infinite radius of an unseen arm infinite in round 1.
        growth = math.sqrt(max(self.c * math.log(t), 1e-300))
        for arm in range(len(self.indexes)):
            self.indexes[arm] = self.estimates.means[arm] + growth * self.estimates.radii[arm]
        arm = random_argmax(self.indexes, self.rng)
        if self.best_neighbour and self.estimates.counts[arm] > 0:
            arm = _best_neighbour(self, arm, self.known.given(context))
        return self.estimates.entries.row(arm)

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.estimates.add(feedback)


@inline
def _best_neighbour(state: UCBNState, arm: int, graph: Arcs) -> int:
    means, first = state.estimates.means, state.known.first_row(graph)
    if first != UNKNOWN:
        observers = state.known.shown_by.row(first + arm)
        return int(observers[random_argmax(gather(means, observers, state.scratch), state.rng)])
    for other in range(len(means)):
        state.scratch[other] = -math.inf
        for arc in range(graph.starts[other], graph.starts[other + 1]):
            if graph.heads[arc] == arm:
                state.scratch[other] = means[other]
    return random_argmax(state.scratch, state.rng)


def _state(
    structure: Structure, estimates: Estimates, c: float, best: bool, rng: np.random.Generator
) -> UCBNState:
    known = structure.stack if best and isinstance(structure, SideStructure) else stacked([])
    size = len(estimates.means)
    return UCBNState(float(c), best, known, estimates, np.zeros(size), np.zeros(size), rng)


@dataclass(frozen=True, kw_only=True)
class UCBN(Policy):
    """Play the largest mean + 2 sd √(c ln t / count), where the count is of observations, not of plays.

    After Caron, Kveton, Lelarge and Bhagat (2012). It never looks at the graph. Under a variance matrix,
    observations are weighted by precision. On a semi-bandit an action's mean is the sum of its items' means,
    its count is the least of theirs, and sd is the largest sum of the noise levels in any action.

    Parameters
    ----------
    c : float
        The exploration constant.
    pooled : bool
        If false, an action of a semi-bandit learns only from the actions that contain it. Where none
        contains another, as with paths, that is UCB1 on the actions.
    """

    name = "ucb-n"
    takes_exclusion = True
    blind = True
    c: float = 2.0
    pooled: bool = True

    def __post_init__(self) -> None:
        number(self.c, "c", least=0, most=1e100)
        flag(self.pooled, "pooled")

    def refusal(self, structure: Structure) -> str | None:
        if earns_sums(structure):
            return unless_listed(structure)
        return unless_loops(structure) or (None if self.pooled else "is for semi-bandits")

    def _guarantee(self, problem: Any) -> RegretCurve:
        return clique_curve(problem, self.label) if self.c == 2 else super()._guarantee(problem)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> UCBNState:
        return _state(structure, no_estimates(structure, pooled=self.pooled), self.c, False, rng)


@dataclass(frozen=True, kw_only=True)
class UCBMaxN(Policy):
    """Find the arm that `UCBN` would play, and play the arm of best mean among those that show it.

    After Caron, Kveton, Lelarge and Bhagat (2012). An arm that was never seen is played itself.

    Parameters
    ----------
    c : float
        The exploration constant.
    """

    name = "ucb-maxn"
    c: float = 2.0

    def __post_init__(self) -> None:
        number(self.c, "c", least=0, most=1e100)

    def refusal(self, structure: Structure) -> str | None:
        return unless_loops(structure) or unless_shown(structure, "before")

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> UCBNState:
        return _state(structure, no_estimates(structure), self.c, True, rng)
