"""What OSSB asks of a kind of problem: a compiled test of its constraints, and a solver of its program."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.jit import compiled, jit
from ...lowerbounds.semibandit.batch import Batch

RTOL = 0.05
"""The accuracy of a solve. The estimates that go into it are rougher than that."""

_LARGEST_LIFT = 0.25  # of Bernoulli means, so that the lifted ones stay in [0, 1]


@compiled
class Board(NamedTuple):
    """The estimates, and the arrays in which a judge leaves its answers.

    A judge is a ``@compiled`` state with two methods. ``show(item, lift)`` proposes a cheap action that
    shows the item. ``test(level, lift)`` tests the constraints on the observations divided by ``level``,
    with ``lift`` added to each gap. If one is violated, it lists as suspects the items whose
    observations would mend it, proposes an action that shows some of them, and returns their number.
    Otherwise it proposes the empirically best action, and returns 0.
    """

    sources: Ints
    factors: Floats
    """An outcome of k in the feedback, times ``factors[k]``, is an observation of item ``sources[k]``."""
    counts: Floats
    information: Floats
    """The sum of the observations' precisions for Gaussian rewards, and otherwise their number."""
    sums: Floats
    means: Floats
    suspects: Ints
    proposal: Ints
    """The length of an action, and then its items."""

    def propose(self, action: Ints) -> None:
        self.proposal[0] = len(action)
        for k in range(len(action)):
            self.proposal[1 + k] = action[k]

    def proposed(self) -> Ints:
        return self.proposal[1 : 1 + self.proposal[0]]


def empty_board(n_items: int, size: int) -> Board:
    """Return the board before any observation, for actions of at most ``size`` items."""
    counts, information, sums, means = (np.zeros(n_items) for _ in range(4))
    answers = np.zeros(n_items + 1, np.int64), np.zeros(size + 1, np.int64)
    return Board(np.arange(n_items), np.ones(n_items), counts, information, sums, means, *answers)


@jit
def lifted_chance(best: float, lift: float) -> tuple[float, float]:
    """Return the best Bernoulli mean when it is lifted, and the most that the others may then be."""
    lift = min(lift, _LARGEST_LIFT)
    top = min(best + lift, 1 - lift / 2)
    return top, max(top - lift, 0.0)


class Solution(NamedTuple):
    """Actions, their positive plays per ln t, and a sparse matrix of the information that a play gives."""

    actions: Batch
    rates: Floats
    information: Any


class Program(NamedTuple):
    """The lower-bound program of one structure, for one run."""

    board: Board
    judge: Any
    needed: Bools
    """The items that some action earns."""
    noise: float
    """The noise level, in whose units the lift is given."""
    solve: Callable[[float], Solution] | None = None
    """Takes the lift, just after a test that failed, and gives at most one action an item. It is None if
    the action that the judge proposes is always the solution's."""
    room: int = 0
    """The most items that those actions hold, or show, together."""
