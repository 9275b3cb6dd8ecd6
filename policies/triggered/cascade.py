"""The policies of Kveton, Szepesvári, Wen and Ashkan for cascades."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import Ints, number
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...envs.triggered.cascade import CascadeStructure
from ..base import Policy
from ..combinatorial.cucb import CUCB, CUCBState
from ..parts.distances import exploration_level
from ..parts.leaders import KLLeaders, kl_leaders
from ..theorems import ProvedPolicy

if TYPE_CHECKING:
    from ...lowerbounds.guarantees.functions import RegretBounds

# The index of an unseen item: above all others, and finite so that its ties can be broken.
_UNSEEN = 1e100


@dataclass(frozen=True, kw_only=True)
class ListPolicy(Policy):
    """A policy that lists the items of largest index, in the problem's order."""

    takes_exclusion = True
    c: float = 0.0

    def __post_init__(self) -> None:
        number(self.c, "c", least=0, most=1e100)

    def refusal(self, structure: Structure) -> str | None:
        if not isinstance(structure, CascadeStructure) or structure.slots is None or structure.own_oracle:
            return "needs a cascade whose list may hold any items, with the built-in oracle"
        return None


@dataclass(frozen=True, kw_only=True)
class CascadeUCB1(ListPolicy, ProvedPolicy):
    """List the items of largest mean + √(c ln t / count), which is not clipped.

    After Kveton, Szepesvári, Wen and Ashkan (2015). The paper starts with a
    free sample of each item; here unseen items come first instead.
    """

    name = "cascade-ucb1"
    c: float = 1.5

    def theorems(self, problem: Any) -> "RegretBounds":
        from ...lowerbounds.guarantees.cucb import cascade_ucb1_bounds

        return cascade_ucb1_bounds(problem)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CUCBState:
        return CUCB(c=self.c).state(structure, horizon, rng)._replace(high=_UNSEEN)


@compiled
class CascadeKLUCBState(NamedTuple):
    table: KLLeaders
    c: float
    increasing: bool
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        leaders = self.table.search(exploration_level(t, self.c), self.rng)
        for place in range(len(leaders)):
            self.action[place] = leaders[len(leaders) - 1 - place if self.increasing else place]
        return self.action

    def update(self, action: Ints, feedback: Feedback) -> None:
        for place in range(len(feedback.items)):
            self.table.add(feedback.items[place], feedback.outcomes[place])


@dataclass(frozen=True, kw_only=True)
class CascadeKLUCB(ListPolicy, ProvedPolicy):
    """List the items of largest max{q : count · kl(mean, q) ≤ ln t + c ln max(1, ln t)}.

    From the same paper as `CascadeUCB1`, and likewise with unseen items first.
    """

    name = "cascade-kl-ucb"
    c: float = 3.0

    def theorems(self, problem: Any) -> "RegretBounds":
        from ...lowerbounds.guarantees.cucb import cascade_kl_ucb_bounds

        return cascade_kl_ucb_bounds(problem)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CascadeKLUCBState:
        assert isinstance(structure, CascadeStructure)
        table, action = kl_leaders(structure.n_items, structure.size), np.zeros(structure.size, np.int64)
        return CascadeKLUCBState(table, float(self.c), structure.order == "increasing", action, rng)


@dataclass(frozen=True, kw_only=True)
class CombCascade(CUCB):
    """`CUCB` on a cascade over any feasible set, whose linear oracle gets the logarithms of the indexes.

    After Kveton, Wen, Ashkan and Szepesvári (2015). Its regret bounds are those of `CUCB`.
    """

    name = "comb-cascade"

    def refusal(self, structure: Structure) -> str | None:
        return None if isinstance(structure, CascadeStructure) else "needs a cascade"
