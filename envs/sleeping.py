"""Problems in which some items are down in each round."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import UNLIMITED, Bools, Floats, Ints, Signs, floats, per_item, require, table_rows
from ..core.errors import InputError
from ..core.frozen import edited
from ..core.jit import compiled
from ..core.seeding import subkey, uniform
from ..oracles.kernels.arcs import Arcs
from ..oracles.sets.operations import FREE, NO_ACTION, OUT, Oracle
from .drifting import Piecewise
from .problem import Feedback, Problem
from .semibandit import SemiBandit, SemiBanditStructure

_TRIAL_ROUNDS = 1000
_PIECE, _LENGTH = range(2)
_DOWN = "The action holds an item that is down."


@compiled
class Availability(NamedTuple):
    """Which items are down in a round, and the best action without them."""

    key: int
    chances: Floats
    oracle: Oracle
    starts: Ints
    """The first round of each piece of the means, and then a round that never comes."""
    values: Floats
    optima: Arcs
    """Each piece's best action while nothing is down."""
    cursor: Ints
    down: Bools
    fixed: Signs
    best: Ints

    def draw(self, t: int) -> bool:
        """Go on to round ``t``, and return whether it has an action. If not, all items count as down."""
        while t >= self.starts[self.cursor[_PIECE] + 1]:
            self.cursor[_PIECE] += 1
        key, chances = subkey(self.key, t), self.chances[(t - 1) % len(self.chances)]
        down, fixed, optimum = self.down, self.fixed, self.optima.row(self.cursor[_PIECE])
        for item in range(len(chances)):
            down[item] = uniform(subkey(key, item)) >= chances[item]
        self.cursor[_LENGTH], broken = len(optimum), False
        for k in range(len(optimum)):
            self.best[k], broken = optimum[k], broken | down[optimum[k]]
        if not broken:
            return True
        for item in range(len(down)):
            fixed[item] = OUT if down[item] else FREE
        self.cursor[_LENGTH] = self.oracle.argmax(self.values[self.cursor[_PIECE]], self.fixed, self.best)
        if self.cursor[_LENGTH] == NO_ACTION:
            self.down.fill(True)
        return self.cursor[_LENGTH] != NO_ACTION  # type: ignore[no-any-return]


@compiled
class SleepingWorld(NamedTuple):
    world: Any
    up: Availability
    nothing: Feedback

    def context(self, t: int) -> Bools:
        self.up.draw(t)
        return self.up.down

    def step(self, t: int, action: Ints) -> Feedback:
        for item in action:
            if self.up.down[item]:
                raise InputError(_DOWN)
        if self.up.cursor[_LENGTH] == NO_ACTION:
            return self.nothing
        return self.world.step(t, action)  # type: ignore[no-any-return]

    def gap(self, t: int, action: Ints) -> float:
        length = self.up.cursor[_LENGTH]
        if length == NO_ACTION:
            return 0.0
        return max(self.world.gap(t, action) - self.world.gap(t, self.up.best[:length]), 0.0)


class Sleeping(Problem):
    """A problem whose items may be down. The learner is told which, and must avoid them.

    Regret is against the best action that is up. A round in which no action is up is skipped: nothing is
    played, seen or lost.

    Parameters
    ----------
    problem : Bandit, SemiBandit or Piecewise
    availability : float or array_like
        The chance that an item is up, independently in each round: one number, one an item, or a table
        with one row a round, which starts again after its last row.
    """

    structure: SemiBanditStructure

    def __init__(self, problem: SemiBandit | Piecewise, availability: ArrayLike) -> None:
        structure = getattr(problem, "structure", None)
        if not (isinstance(structure, SemiBanditStructure) and hasattr(problem, "values")):
            raise InputError(
                f"Sleeping takes a bandit or a semi-bandit, which may be Piecewise, not {problem!r}."
            )
        self.problem, self.actions = problem, structure.actions
        self.availability = self._table(availability)
        with edited(structure) as self.structure:
            self.structure.sleeping, self.structure.description = True, f"sleeping {structure.description}"
        if (
            self.actions.argmax(np.zeros(structure.n_items), exclude=self.availability.max(axis=0) == 0)
            is None
        ):
            raise InputError("There is no feasible action: each one holds an item that is never up.")

    def _table(self, availability: Any) -> Floats:
        naming, n_items = self.actions.naming, self.actions.n_items
        given = naming.join(
            availability, "availability", "columns" if hasattr(availability, "columns") else "index"
        )
        rows = table_rows(given) if np.iterable(given) else []
        if rows and np.ndim(rows[0]):
            table = np.array([floats(row, "chances in a row of availability", size=n_items) for row in rows])
        else:
            table = per_item(given, "availability", n_items)[None]
        for extreme in table.min(axis=0), table.max(axis=0):
            require((extreme >= 0) & (extreme <= 1), extreme, "availability", "lie in [0, 1]")
        return table

    @cached_property
    def blocked_share(self) -> float:
        """The share of rounds in which no action is up, estimated from 1,000 rounds or a longer table."""
        up, rows = self._availability(0), len(self.availability)
        return float(np.mean([not up.draw(t + 1) for t in range(rows * -(-_TRIAL_ROUNDS // rows))]))

    @property
    def reference(self) -> str:  # type: ignore[override]
        """What regret is measured against."""
        share = f"{100 * self.blocked_share:.2g}".replace("1e+02", "100")
        return "best action that is up" + f" (none in about {share}% of rounds)" * (self.blocked_share > 0)

    def _availability(self, key: int) -> Availability:
        problem: Any = self.problem
        starts = getattr(problem, "starts", np.zeros(1, np.int64))
        best = problem.best_actions if hasattr(problem, "starts") else [problem.best_action]
        return Availability(
            key=int(subkey(key, 0)),  # Round 0 of the noise is free for this.
            chances=self.availability,
            oracle=self.actions.oracle,
            starts=np.append(starts + 1, UNLIMITED),
            values=np.atleast_2d(problem.values),
            optima=Arcs(np.cumsum([0, *map(len, best)]), np.concatenate(best)),
            cursor=np.zeros(2, np.int64),
            down=np.zeros(self.actions.n_items, np.bool_),
            fixed=np.zeros(self.actions.n_items, np.int8),
            best=np.zeros(self.actions.size, np.int64),
        )

    def world(self, key: int, horizon: int) -> SleepingWorld:
        nothing = Feedback(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
        return SleepingWorld(self.problem.world(key, horizon), self._availability(key), nothing)

    def change_points(self, horizon: int) -> list[int]:
        return self.problem.change_points(horizon)

    def spec(self) -> dict[str, Any]:
        table = self.availability
        chances = table if len(table) > 1 else table[0] if np.ptp(table) else table[0, 0]
        return {"kind": "sleeping", "availability": chances.tolist(), "problem": self.problem.spec()}
