"""Combinatorial bandits against an adversary."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints, Signs, require, unmasked
from ..core.compile.link import Link, link_to
from ..core.errors import InputError, unknown
from ..core.jit import compiled
from ..core.names import names_of, own_names
from ..core.rewards import UNIT_INTERVAL, Rewards
from ..core.sampler import Sampler
from ..oracles.sets.base import ActionSet, as_action_set
from ..oracles.sets.operations import Oracle
from .monitoring import MonitoringStructure
from .problem import Problem
from .semibandit import SemiBanditStructure
from .triggered.world import TriggeredWorld, draw_items, linked_world

FEEDBACKS = ("semi-bandit", "total")


@compiled
class _Rows(NamedTuple):
    losses: Floats

    def losses_of(self, t: int, previous: Ints, out: Floats) -> int:
        for item in range(len(out)):
            out[item] = self.losses[(t - 1) % len(self.losses), item]
        return 0


@compiled
class _Draws(NamedTuple):
    sampler: Sampler
    items: Ints

    def losses_of(self, t: int, previous: Ints, out: Floats) -> int:
        draw_items(self.sampler, t, self.items, out)
        return 0


@compiled
class Ledger(NamedTuple):
    """Keeps each item's loss so far, and the best fixed action in hindsight."""

    source: Link
    oracle: Oracle
    total_only: bool
    losses: Floats
    weights: Floats
    """Minus each item's loss so far."""
    fixed: Signs
    best: Ints
    previous: Ints
    """The length of the last action, then its items."""
    accounts: Floats
    """The loss so far of the best fixed action, and the last round's regret."""

    def observe(self, t: int, action: Ints, items: Ints, outcomes: Floats) -> int:
        self.source.call((t, self.previous[1 : self.previous[0] + 1], self.losses))
        self.previous[0], loss, least = len(action), 0.0, 0.0
        for place in range(len(action)):
            self.previous[place + 1] = items[place] = action[place]
            outcomes[place] = self.losses[action[place]]
            loss += outcomes[place]
        for item in range(len(self.losses)):
            self.weights[item] -= self.losses[item]
        for place in range(self.oracle.argmax(self.weights, self.fixed, self.best)):
            least -= self.weights[self.best[place]]
        regret = loss - (least - self.accounts[0])
        self.accounts[0], self.accounts[1] = least, regret
        if self.total_only:
            items[0], outcomes[0] = 0, loss
        return 1 if self.total_only else len(action)

    def evaluate(self, t: int, action: Ints, out: Floats) -> int:
        out[0] = self.accounts[1]
        return 0


class Adversarial(Problem):
    """Losses in [0, 1] are arbitrary. Regret at round t is against the best fixed action for rounds 1 to t.

    Parameters
    ----------
    actions : ActionSet
    losses : array_like of shape (rounds, n_items), Rewards, or callable
        A table starts again after its last row. A reward family is drawn afresh in each round.
        ``losses(t, previous)`` gives the losses of round t, counted from 1, knowing the previous action.
    feedback : {"semi-bandit", "total"}
        Whether an action shows the loss of each of its items, or only their sum, as item 0.
    """

    structure: SemiBanditStructure | MonitoringStructure
    reference = "best fixed action in hindsight"

    def __init__(
        self,
        actions: ActionSet,
        losses: ArrayLike | Rewards | Callable[[int, Ints], ArrayLike],
        feedback: str = "semi-bandit",
    ) -> None:
        if feedback not in FEEDBACKS:
            raise unknown("feedback", feedback, FEEDBACKS)
        names = losses.names if isinstance(losses, Rewards) else names_of(losses, "losses", "columns")
        if names and len(set(names.keys)) == as_action_set(actions).n_items:  # Or else the join refuses them.
            actions = actions.named(own_names(names))
        self.actions, self.feedback = actions, feedback
        if feedback == "total":
            self.structure = MonitoringStructure(actions, minimize=True)
        else:
            self.structure = SemiBanditStructure(actions, family="bounded", minimize=True)
        self.losses: Any = losses
        if isinstance(losses, Rewards):
            if losses.support != UNIT_INTERVAL or len(losses) != actions.n_items:
                raise InputError(f"losses must have {actions.n_items} items, with outcomes in [0, 1].")
            require(np.isfinite(losses.means), losses.means, "The mean losses", "be finite")
            self.losses = losses.joined(actions.naming)
        elif not callable(losses):
            losses = unmasked(actions.naming.join(losses, "losses", "columns"), "losses")
            try:
                self.losses = np.array(losses, np.float64, order="C")
            except (TypeError, ValueError) as error:
                raise InputError(f"losses must be a table of numbers: {error}") from None
            if self.losses.shape[1:] != (actions.n_items,) or not len(self.losses):
                raise InputError(
                    f"losses must have one row a round and {actions.n_items} columns, "
                    f"not the shape {self.losses.shape}."
                )
            row = int(np.argmin(((self.losses >= 0) & (self.losses <= 1)).all(axis=1)))
            self._checked(self.losses[row], row + 1)

    def world(self, key: int, horizon: int) -> TriggeredWorld:
        n_items, size = self.actions.n_items, self.actions.size
        source: Any = self._ask
        if isinstance(self.losses, Rewards):
            source = _Draws(self.losses.sampler(key), np.arange(n_items))
        elif not callable(self.losses):
            source = _Rows(self.losses)
        losses, best = np.zeros(n_items), np.zeros(size, np.int64)
        ledger = Ledger(
            link_to(source, "losses_of", (0, best, losses)),
            self.actions.oracle,
            self.feedback == "total",
            losses,
            np.zeros(n_items),
            np.zeros(n_items, np.int8),
            best,
            np.zeros(size + 1, np.int64),
            np.zeros(2),
        )
        return linked_world(self.structure, ledger, ledger, 0.0, -1.0, optimal=False)

    def spec(self) -> dict[str, Any]:
        if callable(self.losses):
            raise InputError("This problem's losses are defined in Python, so no instance file can hold it.")
        drawn = isinstance(self.losses, Rewards)
        losses = {"rewards": self.losses.spec()} if drawn else {"losses": self.losses.tolist()}
        items = {**self.actions.names_spec(), "actions": self.actions.spec()}
        return {"kind": "adversarial", "feedback": self.feedback, **items, **losses}

    def _ask(self, t: int, previous: Ints, out: Floats) -> None:
        out[:] = self._checked(self.losses(t, previous.copy()), t)

    def _checked(self, losses: ArrayLike, t: int) -> Floats:
        row = self.actions.vector(losses, f"losses in round {t}")
        require((row >= 0) & (row <= 1), row, f"The losses in round {t}", "lie in [0, 1]")
        return row
