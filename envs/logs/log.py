"""A table of past observations, and its join to an action set."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.frozen import freeze
from ...oracles.sets.base import ActionSet, as_action_set
from ...oracles.sets.msets import MSets


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Past observations, one a row, in the order of their rounds or times. `read_log` makes one.

    Attributes
    ----------
    names : list
        What the log calls its items.
    items : array, shape (n_rows,)
        Each row's item, as a position in ``names``.
    outcomes : array, shape (n_rows,)
    propensities : array or None
        The chance that the logging policy had of playing the row's item.
    rounds : array or None
        Each row's round, counted from 0.
    times : array or None
        Numbers, or dates in UTC.
    columns : dict
        The column that was read for each role.
    """

    names: list[Hashable]
    items: Ints
    outcomes: Floats
    propensities: Floats | None
    rounds: Ints | None
    times: Any
    columns: dict[str, Any]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        freeze(self)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def n_rounds(self) -> int:
        """The number of rounds. Without a column of rounds, each row is one."""
        return len(self) if self.rounds is None else int(self.rounds[-1]) + 1

    @cached_property
    def weights(self) -> Floats | None:
        """1 / propensity for each row, unless all the rows of each item have the same."""
        if self.propensities is None:
            return None
        chances = np.zeros(len(self.names))
        chances[self.items] = self.propensities
        return None if np.array_equal(chances[self.items], self.propensities) else 1 / self.propensities

    def joined(self, actions: ActionSet | None = None) -> tuple["Log", ActionSet]:
        """Return this log with the item numbers of an action set, and the set with any names that it gains.

        The default set is a plain bandit, with one arm for each name. A set without names takes the log's,
        in sorted order, if it has as many items, and the names are numbers or its items are all alike.
        Otherwise its items go by their numbers. Where an action is one item, each row becomes a round.
        """
        actions = MSets(len(self.names), 1, exact=True) if actions is None else as_action_set(actions)
        if len(self.names) == actions.n_items and self.names != list(range(actions.n_items)):
            alike = isinstance(getattr(actions, "whole", actions), MSets)
            if not (alike or actions.naming.schemes or all(type(name) is int for name in self.names)):
                raise InputError(
                    f"The log has names such as {self.names[0]!r}, but nothing says which item each is. "
                    "Give the names in the items' order, as actions.named([...]) or as names in its file."
                )
            actions = actions.named(self.names)
        numbers = actions.naming.numbers(self.names, "the log")
        log = replace(self, names=list(actions.labels), rounds=self.rounds if actions.size > 1 else None)
        same = np.array_equal(numbers, np.arange(len(numbers)))
        return log if same else replace(log, items=numbers[self.items]), actions

    def observations(self, actions: ActionSet | None = None) -> tuple[Ints, Floats]:
        """Return each row's item number in an action set, and its outcome: what ``warm_start`` takes."""
        return self.joined(actions)[0].items, self.outcomes

    def __repr__(self) -> str:
        rounds = "" if self.rounds is None else f" in {self.n_rounds:,} rounds"
        columns = ", ".join(f"{role}={column!r}" for role, column in self.columns.items())
        return f"<Log of {len(self):,} rows{rounds} on {len(self.names):,} items; {columns}>"


def as_log(log: object) -> Log:
    """Return a user's argument, or raise an error unless it is a log."""
    if not isinstance(log, Log):
        raise InputError(f"Got a {type(log).__name__} as a log. Pass what read_log gives for it.")
    return log
