"""A plain bandit's learner, on a bandit of which some arms are forbidden."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback


@compiled
class Renumbered(NamedTuple):
    """A state whose arm k is the problem's ``arms[k]``."""

    state: Any
    arms: Ints
    own: Ints
    action: Ints

    def select(self, t: int, context: Any) -> Ints:
        self.action[0] = self.arms[self.state.select(t, context)[0]]
        return self.action

    def update(self, action: Ints, feedback: Feedback) -> None:
        # A live user may report a forbidden arm, or no arm, and neither teaches anything.
        if len(feedback.items) == 1 and self.renumber(action):
            self.state.update(self.own, Feedback(self.own, feedback.outcomes, feedback.precisions, None))

    def note(self, action: Ints, out: Floats) -> None:
        if self.renumber(action):
            self.state.note(self.own, out)

    def update_late(self, action: Ints, feedback: Feedback, note: Floats) -> None:
        if len(feedback.items) == 1 and self.renumber(action):
            own = Feedback(self.own, feedback.outcomes, feedback.precisions, None)
            self.state.update_late(self.own, own, note)

    def renumber(self, action: Ints) -> bool:
        """Put the state's own number of an action in ``own``, and return whether it has one."""
        if len(action) != 1:
            return False
        self.own[0] = min(np.searchsorted(self.arms, action[0]), len(self.arms) - 1)
        return self.arms[self.own[0]] == action[0]  # type: ignore[no-any-return]
