"""The global confidence bound, for combinatorial partial monitoring."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.compile.link import Link, link_to
from ...core.errors import InputError
from ...core.jit import compiled
from ...envs.monitoring import MOST_MONITORED_ITEMS, MonitoringStructure
from ...envs.problem import Feedback, Structure
from ...oracles.exploration.neighbours import Exchanges, Neighbours
from ...oracles.kernels.cholesky import subtract
from ...oracles.optimiser import LinearOptimiser, linear_optimiser
from ...oracles.sets.listing import rows_of, table_of
from ..theorems import ProvedPolicy

if TYPE_CHECKING:
    from ...lowerbounds.guarantees.functions import RegretBounds

_WRONG_SIGNALS = "The feedback must hold every signal of the action, as items 0, 1, and so on."

# The entries of `GCBState.clock`.
_SWEEPS, _POSITION, _LEADER_LENGTH = range(3)
_STALE = -1  # in place of the length of a leader that earlier means gave


@compiled
class _LinearLead(NamedTuple):
    """The second best action is the best of those that differ from the best on some item."""

    optimiser: LinearOptimiser
    neighbours: Neighbours
    gaps: Floats

    def lead(self, means: Floats, rng: np.random.Generator, out: Ints, margin: Floats) -> int:
        best = self.optimiser.best(means, rng)
        for place in range(len(best)):
            out[place] = best[place]
        self.neighbours.gaps(self.optimiser.weights, self.optimiser.fixed, best, self.gaps)
        least = math.inf
        for gap in self.gaps:
            least = min(least, gap)
        margin[0] = least
        return len(best)


def _leader(structure: MonitoringStructure) -> Any:
    """Return ``lead(means, rng, out, margin)``, which writes the best action and its lead over the next."""
    actions, value = structure.actions, structure.value
    if value is None:
        optimiser = linear_optimiser(actions, minimize=structure.minimize)
        return _LinearLead(optimiser, Exchanges(actions).neighbours, np.zeros(actions.n_items))
    assert structure.table is not None
    listed, sign = rows_of(structure.table), structure.sign

    def lead(means: Floats, rng: np.random.Generator, out: Ints, margin: Floats) -> int:
        values = sign * np.array([number(value(action.copy(), means.copy()), "value") for action in listed])
        best = rng.choice(np.flatnonzero(values == values.max()))
        margin[0] = values[best] - np.delete(values, best).max(initial=-math.inf)
        out[: len(listed[best])] = listed[best]
        return len(listed[best])

    return lead


@compiled
class GCBState(NamedTuple):
    lead: Link
    observers: Ints
    rows: Ints
    inverse: Floats
    """One row a signal: what it adds to the estimate."""
    low: float
    high: float
    confidence: float
    exploration: float
    log_actions: float
    clock: Ints
    sums: Floats
    """The sum of the sweeps' estimates, which are not clipped, as that would bias their mean."""
    means: Floats
    leader: Ints
    margin: Floats
    """The leader's lead over the second best; or, while the leader is stale, a bound on any action's."""
    linear: bool
    rng: np.random.Generator

    def exploits(self, t: int) -> bool:
        """Return whether round ``t`` plays the leader, if no sweep is under way."""
        sweeps, level = self.clock[_SWEEPS], math.log(t) + 2 * self.log_actions
        if sweeps == 0:
            return False
        needed = math.sqrt(self.confidence * level / sweeps)
        plentiful = float(sweeps) ** 3 > (self.exploration * level) ** 3 * t * t
        if self.clock[_LEADER_LENGTH] == _STALE and (plentiful or self.margin[0] > needed):
            self.clock[_LEADER_LENGTH] = self.lead.call((self.means, self.rng, self.leader, self.margin))
        return bool(plentiful or self.margin[0] > needed)

    def select(self, t: int, context: Any) -> Ints:
        if self.clock[_POSITION] < 0:
            if self.exploits(t):
                return self.leader[: self.clock[_LEADER_LENGTH]]
            self.clock[_POSITION] = 0
        row = self.observers[self.clock[_POSITION]]
        return row[1 : row[0] + 1]  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        clock, position = self.clock, self.clock[_POSITION]
        if position < 0 or not self.is_observer(position, action):
            return
        first, count = self.rows[position], self.rows[position + 1] - self.rows[position]
        for place in range(max(count, len(feedback.items))):
            if count != len(feedback.items) or feedback.items[place] != place:
                raise InputError(_WRONG_SIGNALS)
        for place in range(count):
            subtract(self.sums, -feedback.outcomes[place], self.inverse[first + place], 0, len(self.sums))
        clock[_POSITION] += 1
        if clock[_POSITION] == len(self.observers):
            clock[_POSITION], clock[_SWEEPS] = -1, clock[_SWEEPS] + 1
            # A linear lead grows by at most the sum of the means' moves, so most sweeps need no search.
            ceiling, sweeps = self.margin[0] if self.linear else math.inf, clock[_SWEEPS]
            for item in range(len(self.sums)):
                mean = min(max(self.sums[item] / sweeps, self.low), self.high)
                ceiling, self.means[item] = ceiling + abs(mean - self.means[item]), mean
            clock[_LEADER_LENGTH], self.margin[0] = _STALE, ceiling

    def is_observer(self, position: int, action: Ints) -> bool:
        row = self.observers[position]
        if len(action) != row[0]:
            return False
        matches = 0
        for place in range(len(action)):
            matches += action[place] == row[place + 1]
        if matches < len(action):  # A user may list the items in another order.
            matches = 0
            for item in action:
                for own in row[1 : row[0] + 1]:
                    matches += own == item
        return matches == len(action)


@dataclass(frozen=True, kw_only=True)
class GCB(ProvedPolicy):
    """Sweep an observer set to estimate the means, until the best action is clear or sweeps are plentiful.

    With n sweeps and f(t) = ln t + 2 ln(the number of actions), it plays the best action under the clipped
    estimate if that leads the second best by more than √(A f(t) / n), or if n > t^(2/3) f(t). Otherwise it
    plays each observer once. Algorithm 1 of Lin et al. (2014), with the constants of its theorems.
    As a departure, the estimate is clipped to the outcomes' range, which can only lower its error.

    Parameters
    ----------
    confidence : float, optional
        A, for outcomes rescaled to [0, 1]. The default is 24 L² β_σ², with L the reward's Lipschitz constant.
    exploration : float
        A factor on t^(2/3) f(t).
    """

    name = "gcb"
    takes_delay = False
    confidence: float | None = None
    exploration: float = 1.0

    def __post_init__(self) -> None:
        number(self.exploration, "exploration", least=0)
        self.check_optional("confidence", least=0)

    def refusal(self, structure: Structure) -> str | None:
        if not isinstance(structure, MonitoringStructure):
            return "needs a partial monitoring problem"
        if structure.n_items > MOST_MONITORED_ITEMS:
            return f"takes at most {MOST_MONITORED_ITEMS} items"
        if structure.observers is None:
            return f"needs signals that together determine all {structure.n_items} outcomes, but these do not"
        return None

    def theorems(self, problem: Any) -> "RegretBounds":
        from ...lowerbounds.guarantees.monitoring import gcb_bounds

        return gcb_bounds(problem)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> GCBState:
        assert isinstance(structure, MonitoringStructure)
        observers, (low, high), size = structure.observers, structure.outcome_range, structure.actions.size
        assert observers is not None
        confidence = (
            24 * (structure.lipschitz * observers.error) ** 2 if self.confidence is None else self.confidence
        )
        means, leader, margin = np.zeros(structure.n_items), np.zeros(size, np.int64), np.full(1, math.inf)
        return GCBState(
            link_to(_leader(structure), "lead", (means, rng, leader, margin)),
            table_of(observers.actions, size),
            observers.rows,
            observers.inverse.T.copy(),
            low,
            high,
            confidence * (high - low) ** 2,
            float(self.exploration),
            structure.log_actions,
            np.zeros(3, np.int64),
            np.zeros(structure.n_items),
            means,
            leader,
            margin,
            structure.value is None,
            rng,
        )
