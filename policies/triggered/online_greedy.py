"""Online greedy: one bandit for each prefix."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, number
from ...core.compile.link import NO_LINK, Link, link_function
from ...core.jit import compiled, inline, jit
from ...core.seeding import subkey
from ...envs.online_greedy import GreedyStructure
from ...envs.problem import Feedback, Structure
from ...oracles.kernels.ranking import largest, random_key
from ...oracles.triggered.linked import writing
from ..base import Policy
from ..theorems import ProvedPolicy

if TYPE_CHECKING:
    from ...lowerbounds.guarantees.functions import RegretBounds

_ELEMENTS = 0x5EED

# The columns of a table: in its first row, where a winner is stored plus 1, and in the others.
_N_ARMS, _WINNER = range(2)
_ELEMENT, _COUNT, _SUM = range(3)


@inline
def lucb_level(width: int, clock: float, delta: float) -> float:
    """Return OG-LUCB's squared radius after one observation: ln(4 W t³ / δ) / 2."""
    return math.log(4 * width * clock**3 / delta) / 2


@jit
def _no_tables() -> Any:
    tables = {0: np.zeros((1, 1))}
    del tables[0]
    return tables


@compiled
class OnlineGreedyState(NamedTuple):
    restricted: bool
    following: Link
    """Lists the elements that may extend a prefix, unless any may that it lacks."""
    eliminating: bool
    c: float
    epsilon: float
    delta: float
    tables: Any
    """By a 64-bit hash of a prefix: a row for itself, and one for each of its arms that was seen."""
    no_arms: Floats
    free: Bools
    """Which elements may come next."""
    rows: Ints
    indexes: Floats
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        prefix, length, free = 0, 0, self.free
        while length < len(self.action):
            width = len(free) - length
            if self.restricted:
                width = self.following.call((self.action[:length], self.rows))
                if not width:
                    break
                for element in range(len(free)):
                    free[element] = False
                for element in self.rows[:width]:
                    free[element] = True
            table = self.tables.get(prefix, self.no_arms)
            element = int(table[0, _WINNER]) - 1 if table[0, _WINNER] else _choose(self, prefix, table, width)
            self.action[length], free[element] = element, False
            prefix, length = prefix + subkey(_ELEMENTS, element), length + 1
        for element in self.action[:length]:
            free[element] = True
        return self.action[:length]

    def update(self, action: Ints, feedback: Feedback) -> None:
        prefix = 0
        for place in range(len(feedback.items)):
            table, element, row = self.tables.get(prefix, self.no_arms), feedback.items[place], 1
            end = int(table[0, _N_ARMS]) + 1
            while row < end and table[np.uint64(row), _ELEMENT] != element:
                row += 1
            if row == len(table):
                table = self.tables[prefix] = _doubled(table)
            table[0, _N_ARMS], table[row, _ELEMENT] = max(row, end - 1), element
            table[row, _COUNT] += 1
            table[row, _SUM] += feedback.outcomes[place]
            if self.eliminating and not table[0, _WINNER]:
                break
            prefix += subkey(_ELEMENTS, element)

    def largest(self, width: int) -> int:
        return largest(self.indexes[:width], random_key(self.rng))


@jit
def _doubled(table: Floats) -> Floats:
    larger = np.zeros((2 * len(table), table.shape[1]))
    for row in range(len(table)):
        for column in range(table.shape[1]):
            larger[row, column] = table[row, column]
    return larger


@inline
def _unseen(state: OnlineGreedyState, table: Floats, rows: Ints) -> int:
    """Return a random free element that is in none of these rows."""
    for row in rows:
        state.free[int(table[row, _ELEMENT])] = False
    element = -1
    while element < 0 or not state.free[element]:
        element = int(state.rng.random() * len(state.free))
    for row in rows:
        state.free[int(table[row, _ELEMENT])] = True
    return element


@inline
def _choose(state: OnlineGreedyState, prefix: int, table: Floats, width: int) -> int:
    rows, indexes, n_seen, clock = state.rows, state.indexes, 0, 1.0
    for row in range(1, int(table[0, _N_ARMS]) + 1):
        if state.free[np.uint64(table[row, _ELEMENT])]:
            rows[n_seen], n_seen, clock = row, n_seen + 1, clock + table[row, _COUNT]
    if n_seen < width:
        element = _unseen(state, table, rows[:n_seen])
        if state.eliminating and width == 1:
            table = state.tables[prefix] = _doubled(table)
            table[0, _WINNER] = element + 1
        return element
    level = lucb_level(len(indexes), clock, state.delta) if state.eliminating else state.c * math.log(clock)
    best = -1
    if state.eliminating:
        for place in range(width):
            indexes[place] = table[np.uint64(rows[place]), _SUM] / table[np.uint64(rows[place]), _COUNT]
        best = state.largest(width)
    for place in range(width):
        count, total = table[np.uint64(rows[place]), _COUNT], table[np.uint64(rows[place]), _SUM]
        indexes[place] = (total + math.sqrt(level * count)) / count if place != best else 0.0
    highest = state.largest(width)
    chosen = table[rows[highest]]
    if state.eliminating:
        leader = table[rows[best]]
        floor = (leader[_SUM] - math.sqrt(level * leader[_COUNT])) / leader[_COUNT]
        if width == 1 or indexes[highest] - floor <= state.epsilon:
            chosen, table[0, _WINNER] = leader, leader[_ELEMENT] + 1
        elif leader[_COUNT] + state.rng.random() - 0.5 < chosen[_COUNT]:
            chosen = leader
    return int(chosen[_ELEMENT])


@dataclass(frozen=True, kw_only=True)
class GreedyPolicy(Policy):
    """A policy whose arms are pairs (element | set before it). Prefixes share no statistics."""

    def refusal(self, structure: Structure) -> str | None:
        return (
            None
            if isinstance(structure, GreedyStructure)
            else "needs marginal gains, as PrefixFeedback gives"
        )


def _state(structure: Structure, rng: np.random.Generator, *rule: Any) -> OnlineGreedyState:
    assert isinstance(structure, GreedyStructure)
    n_items, action, link = structure.n_items, np.zeros(structure.k, np.int64), NO_LINK
    if restricted := structure.extensions is not None:
        following = writing(lambda prefix: np.array(structure.following(prefix.tolist()), np.int64))
        link = link_function(following, (action, action))
    tables = _no_tables(), np.zeros((1, 3)), np.ones(n_items, np.bool_)
    scratch = np.zeros(n_items, np.int64), np.zeros(n_items)
    eliminating, c, epsilon, delta = rule
    return OnlineGreedyState(restricted, link, eliminating, c, epsilon, delta, *tables, *scratch, action, rng)


@dataclass(frozen=True, kw_only=True)
class OGUCB(GreedyPolicy, ProvedPolicy):
    """Extend each prefix by an unseen arm, or else by the largest mean + √(c ln t / count).

    Each prefix has its own clock t: one more than the plays of its arms. After Lin, Li and Chen (2015).
    """

    name = "og-ucb"
    c: float = 1.5

    def __post_init__(self) -> None:
        number(self.c, "c", least=0, most=1e50)

    def theorems(self, problem: Any) -> "RegretBounds":
        from ...lowerbounds.guarantees.greedy import og_ucb_bounds

        return og_ucb_bounds(problem)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> OnlineGreedyState:
        return _state(structure, rng, False, float(self.c), 0.0, 1.0)


@dataclass(frozen=True, kw_only=True)
class OGLUCB(GreedyPolicy):
    """Settle one prefix after another, each by LUCB, on an element within ``epsilon`` of the best gain.

    The radius is √(ln(4 W t³ / δ) / (2 count)), with W the number of elements and δ = 1/horizon by default.
    A level learns only once all before it are settled. With ``epsilon`` = 0, arms that tie never settle.
    From the same paper as `OGUCB`. By a union bound, a prefix's radii all hold with probability 1 − δ.
    """

    name = "og-lucb"
    epsilon: float = 0.0
    delta: float | None = None

    def __post_init__(self) -> None:
        number(self.epsilon, "epsilon", least=0)
        self.check_optional("delta", least=1e-200, most=1)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> OnlineGreedyState:
        delta = self.delta or 1 / self.known_horizon(horizon, "delta")
        return _state(structure, rng, True, 0.0, float(self.epsilon), float(delta))
