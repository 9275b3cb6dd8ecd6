"""Combinatorial partial monitoring: an action shows only a known linear image of the outcomes."""

import itertools
import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints, number
from ..core.errors import InputError, unknown
from ..core.jit import compiled
from ..core.rewards import UNIT_INTERVAL, Rewards
from ..core.sampler import Sampler
from ..oracles.sets.base import ActionSet, as_action_set
from ..oracles.sets.listing import MOST_LISTED, action_table, rows_of
from ..oracles.sets.msets import MSets
from .problem import Problem, Structure, known_noise
from .semibandit import paired
from .triggered.world import TriggeredWorld, draw_items, linked_world, remembering

MOST_MONITORED_ITEMS = 500
"""Finding an observer set takes dense algebra on matrices of this side."""

_MOST_EXACT_ENTRIES = 16
# A row this close to the span of the others, relative to its length, adds nothing to the rank.
_DEPENDENT = 1e-9


class ObserverSet(NamedTuple):
    """Actions whose signals together determine the outcomes."""

    actions: list[Ints]
    inverse: Floats
    """The pseudo-inverse of their stacked matrices."""
    rows: Ints
    """Where each action's rows start in the stack, and where the last one's end."""
    error: float
    """β_σ for outcomes in [0, 1]: how far one sweep's estimate can be from the means; or a bound on that."""


class MonitoringStructure(Structure):
    """An action set whose actions show signals, not outcomes. See `PartialMonitoring`.

    The feedback of a round has the signals as its outcomes, and their numbers 0, 1, … as its items.
    ``outcome_range`` holds every item's outcome.
    """

    description = "partial monitoring problem"
    distinct_choices = True

    def __init__(
        self,
        actions: ActionSet,
        shows: str | Callable[[Ints], ArrayLike] = "sum",
        *,
        value: Callable[[Ints, Floats], float] | None = None,
        lipschitz: float | None = None,
        outcome_range: tuple[float, float] = UNIT_INTERVAL,
        minimize: bool = False,
    ) -> None:
        actions = as_action_set(actions)
        low, high = self.outcome_range = float(outcome_range[0]), float(outcome_range[1])
        if not 0 < high - low < math.inf:
            raise InputError("Partial monitoring needs bounded outcomes.")
        super().__init__(actions.n_items, family="sub-gaussian", sd=(high - low) / 2, minimize=minimize)
        if not callable(shows) and shows != "sum":
            raise unknown("signal", shows, ["sum"])
        if (value is None) != (lipschitz is None) or not (value is None or callable(value)):
            raise InputError("A nonlinear reward needs both value, a function, and its constant lipschitz.")
        actions.require_action()
        self.actions, self.shows, self.value = actions, shows, value
        self.lipschitz = (
            math.sqrt(actions.size) if lipschitz is None else number(lipschitz, "lipschitz", above=0)
        )
        if value is not None and self.table is None:
            raise InputError(f"With a nonlinear reward, a set may have at most {MOST_LISTED:,} actions.")

    def matrix(self, action: Ints) -> Floats:
        """Return the matrix that maps the outcomes to the action's signals."""
        if not callable(self.shows):
            return np.bincount(action, minlength=self.n_items)[None].astype(np.float64)
        given = self.shows(np.sort(action))
        try:
            matrix = np.atleast_2d(np.array(given, np.float64))
        except (TypeError, ValueError) as error:
            raise InputError(f"shows must return a matrix of numbers: {error}") from None
        if matrix.shape[1:] != (self.n_items,) or len(matrix) > self.n_items or not np.isfinite(matrix).all():
            raise InputError(
                f"shows must return a finite matrix with {self.n_items} columns and at most as many rows, "
                f"but gave one of shape {matrix.shape} for {action.tolist()}."
            )
        return matrix

    @cached_property
    def table(self) -> Ints | None:
        """Every action, if they are few."""
        return action_table(self.actions)

    @cached_property
    def log_actions(self) -> float:
        """The logarithm of the number of actions; or of the sets that are small enough, if they are many."""
        actions, d = self.actions, self.n_items
        if actions.is_uniform:
            return math.log(math.comb(d, actions.size))
        if isinstance(actions, MSets) or self.table is None:
            return math.log(sum(math.comb(d, size) for size in range(actions.size + 1)))
        return math.log(len(self.table))

    @cached_property
    def observers(self) -> ObserverSet | None:
        """A global observer set, or None if the signals of all actions leave some outcome undetermined."""
        d, rng = self.n_items, np.random.default_rng(0)
        chosen, matrices, blind = [], [], np.eye(d)  # ``blind`` projects on what no signal shows yet.
        listed = itertools.islice(self.actions, MOST_LISTED)
        while blind.trace() > 0.5:
            # Sums that all vanish along a random blind direction vanish along every one.
            direction = blind @ rng.standard_normal(d)
            extremes = (self.actions.argmax(sign * direction) for sign in (1, -1))
            for action in listed if callable(self.shows) else extremes:
                assert action is not None
                matrix, before = self.matrix(action), blind.trace()
                for row in matrix:
                    new = blind @ (blind @ row)
                    if np.linalg.norm(new) > _DEPENDENT * np.linalg.norm(row):
                        blind -= np.outer(new, new) / (new @ new)
                if blind.trace() < before - 0.5:
                    chosen.append(action)
                    matrices.append(matrix)
                    break
            else:
                return None
        stack, rows = np.vstack(matrices), np.cumsum([0, *map(len, matrices)])
        inverse = np.ascontiguousarray(np.linalg.pinv(stack))
        return ObserverSet(chosen, inverse, rows, _sweep_error(inverse, stack, rows))

    def checked_action(self, action: ArrayLike) -> Ints:
        items = super().checked_action(action)
        if items not in self.actions:
            raise InputError(f"{items.tolist()} is not an action of {self.actions!r}.")
        return items


def _sweep_error(inverse: Floats, stack: Floats, rows: Ints) -> float:
    """Return max ‖Σ_x P_x v_x − v_0‖ over the unit box, by its corners if they are few; else a bound."""
    parts = ((inverse[:, a:b] @ stack[a:b, stack[a:b].any(axis=0)]) for a, b in itertools.pairwise(rows))
    kept, positive, entries = [], np.zeros(len(inverse)), 0
    for part in parts:
        positive, entries = positive + part.clip(0).sum(axis=1), entries + part.shape[1]
        kept += [part] if entries <= _MOST_EXACT_ENTRIES else []
    if entries > _MOST_EXACT_ENTRIES:
        return float(np.linalg.norm(positive))
    estimates = np.array(list(itertools.product((0.0, 1.0), repeat=entries))) @ np.hstack(kept).T
    return float(np.linalg.norm(np.maximum(estimates, 1 - estimates), axis=1).max())


@compiled
class Totals(NamedTuple):
    sampler: Sampler
    means: Floats

    def observe(self, t: int, action: Ints, items: Ints, outcomes: Floats) -> int:
        total = 0.0
        for item in action:
            total += self.sampler.draw(t, item)
        items[0], outcomes[0] = 0, total
        return 1

    def evaluate(self, t: int, action: Ints, out: Floats) -> int:
        total = 0.0
        for item in action:
            total += self.means[np.uint64(item)]
        out[0] = total
        return 0


class PartialMonitoring(Problem):
    """Each round draws all outcomes v, and action x shows only M_x v.

    After Lin, Abrahao, Kleinberg, Lui and Chen, "Combinatorial partial monitoring game with linear feedback
    and its applications", ICML 2014.

    Parameters
    ----------
    actions : ActionSet
    rewards : Rewards
        Bounded ones.
    shows : "sum" or callable
        ``shows(action)`` is M_x, with one column an item. By default an action shows the sum of its items.
    value, lipschitz : optional
        ``value(action, means)`` is the expected reward, in place of the sum, and ``lipschitz`` its constant
        in the 2-norm. The set may then have at most 20,000 actions.
    minimize : bool
        Whether values are costs.
    """

    structure: MonitoringStructure

    def __init__(
        self,
        actions: ActionSet,
        rewards: Rewards,
        shows: str | Callable[[Ints], ArrayLike] = "sum",
        *,
        value: Callable[[Ints, Floats], float] | None = None,
        lipschitz: float | None = None,
        minimize: bool = False,
    ) -> None:
        actions, rewards = paired(actions, rewards, minimize)
        support = known_noise(rewards)["support"]
        self.structure = MonitoringStructure(
            actions, shows, value=value, lipschitz=lipschitz, outcome_range=support, minimize=minimize
        )
        self.actions, self.rewards, self.sign = actions, rewards, -1.0 if minimize else 1.0

    def value(self, action: ArrayLike) -> float:
        """Return the action's expected reward, or cost."""
        items, means = np.sort(self.structure.checked_action(action)), self.rewards.means
        if self.structure.value is None:
            return math.fsum(means[items])
        return number(self.structure.value(items, means.copy()), f"The value of {items.tolist()}")

    @cached_property
    def best_action(self) -> Ints:
        """An optimal action."""
        if self.structure.value is not None:
            assert self.structure.table is not None
            return max(rows_of(self.structure.table), key=lambda action: self.sign * self.value(action))
        return self.actions.heaviest(self.sign * self.rewards.means)

    def world(self, key: int, horizon: int) -> TriggeredWorld:
        structure, totals = self.structure, Totals(self.rewards.sampler(key), self.rewards.means)
        every = np.arange(structure.n_items)
        matrix = lru_cache(maxsize=2 * structure.n_items)(
            lambda action: structure.matrix(np.array(action, np.int64))
        )

        def observe(t: int, action: Ints, items: Ints, outcomes: Floats) -> int:
            draw_items(totals.sampler, t, every, outcomes)
            signals = matrix(tuple(action.tolist())) @ outcomes
            items[:], outcomes[: len(signals)] = every, signals
            return len(signals)

        observer = observe if callable(structure.shows) else totals
        evaluator = totals if structure.value is None else remembering(self.value)
        return linked_world(
            structure, observer, evaluator, self.value(self.best_action), self.sign, optimal=True
        )

    def spec(self) -> dict[str, Any]:
        if callable(self.structure.shows) or self.structure.value is not None:
            raise InputError(
                "This problem's signals or reward are defined in Python, so no file can hold it."
            )
        tables = {**self.actions.names_spec(), "actions": self.actions.spec(), "rewards": self.rewards.spec()}
        return {"kind": "partial-monitoring", "minimize": self.structure.minimize, **tables}
