"""What OSSB knows, and what it asks of a test of the constraints."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.jit import compiled


@compiled
class ItemEstimates(NamedTuple):
    """The statistics of the items, and the arrays in which a test leaves its answers."""

    sources: Ints
    factors: Floats
    """An outcome of k in the feedback, times ``factors[k]``, is an observation of item ``sources[k]``."""
    counts: Floats
    information: Floats
    """The sum of the observations' precisions for Gaussian rewards, and otherwise their number."""
    sums: Floats
    means: Floats
    """The averages, clipped to the range of the means."""
    levels: Floats
    """The evidence that is asked of each item: about ln t."""
    suspects: Ints
    proposal: Ints
    """The length of an action, and then its items."""

    def rate(self, item: int) -> float:
        """Return the item's information per level, which stands for the program's w_i."""
        return self.information[item] / self.levels[item]  # type: ignore[no-any-return]

    def propose(self, action: Ints) -> None:
        self.proposal[0] = len(action)
        for k in range(len(action)):
            self.proposal[1 + k] = action[k]

    def proposed(self) -> Ints:
        return self.proposal[1 : 1 + self.proposal[0]]


def no_estimates(n_items: int, size: int) -> ItemEstimates:
    """Return the statistics before any observation, for actions of at most ``size`` items."""
    counts, information, sums, means, levels = (np.zeros(n_items) for _ in range(5))
    answers = np.zeros(n_items + 1, np.int64), np.zeros(size + 1, np.int64)
    return ItemEstimates(
        np.arange(n_items), np.ones(n_items), counts, information, sums, means, levels, *answers
    )


class Constraints(NamedTuple):
    """The test of one structure's constraints, for one run.

    ``test`` has two methods, compiled or not. ``show(item, lift)`` proposes a cheap action that shows the
    item. ``test(lift)`` tests the constraints at the estimates, with ``lift`` added to each gap. If one is
    violated, it lists as suspects the items whose observations would mend it, proposes an action that
    shows some of them, and returns their number. Otherwise it proposes the leader, and returns 0.
    """

    estimates: ItemEstimates
    test: Any
    needed: Bools
    """The items that must be seen before the first test."""
    solved: bool = False
    """Whether the proposal is always an action of the program's solution, so that nothing needs solving."""
    lift: float = 0.0
    """The default of the policy's ``lift``."""
    structure: Any = None
    """The structure whose items the estimates are about, if it is not the problem's own."""
    adapter: Callable[[Any], Any] | None = None
    """Then this turns OSSB's state on that structure into one on the problem's."""
