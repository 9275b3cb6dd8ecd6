"""The one world of all triggered problems, which reaches each one's feedback and reward by links."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import TIE, Floats, Ints
from ...core.compile.link import Link, link_to
from ...core.jit import borrow, compiled, jit
from ...core.sampler import Sampler
from ..problem import Feedback, Structure
from .structure import MOST_ACTIONS


@compiled
class TriggeredWorld(NamedTuple):
    """One world for all these problems: the links lead to the feedback and to the expected reward."""

    observe: Link
    evaluate: Link
    target: float
    sign: float
    floor: float
    """The least gap: 0 against an optimum, and minus infinity against an oracle."""
    item_precisions: Floats
    """Empty if all are equal, so that ``precisions`` never changes."""
    items: Ints
    outcomes: Floats
    precisions: Floats
    value: Floats
    last: Ints
    """The length of the action that ``value`` belongs to, then its entries; or nothing, if values vary."""

    def context(self, t: int) -> None:
        return None

    def step(self, t: int, action: Ints) -> Feedback:
        seen = self.observe.call((t, action, self.items, self.outcomes))
        for place in range(seen if len(self.item_precisions) else 0):
            self.precisions[place] = self.item_precisions[self.items[place]]
        return Feedback(self.items[:seen], self.outcomes[:seen], self.precisions[:seen], None)

    def gap(self, t: int, action: Ints) -> float:
        if not len(self.last) or self.is_new(action):
            self.evaluate.call((t, action, self.value))
        gap: float = self.sign * (self.target - self.value[0])
        return max(gap, self.floor) if abs(gap) > TIE * abs(self.target) else 0.0

    def is_new(self, action: Ints) -> bool:
        """Return whether the action differs from the last one, which it then replaces."""
        changed, self.last[0] = self.last[0] != len(action), len(action)
        for place in range(len(action)):
            changed |= self.last[place + 1] != action[place]
            self.last[place + 1] = action[place]
        return bool(changed)


def linked_world(
    structure: Structure,
    observer: Any,
    evaluator: Any,
    target: float,
    sign: float,
    *,
    optimal: bool,
    steady: bool = False,
) -> TriggeredWorld:
    """Return the world whose gap is ``sign`` times (``target`` − value). Its parts are a problem's own.

    If ``steady``, an action has the same value in every round, and is not evaluated twice in a row.
    """
    n_items = structure.n_items
    items, outcomes, value = np.zeros(n_items, np.int64), np.zeros(n_items), np.zeros(1)
    return TriggeredWorld(
        link_to(observer, "observe", (0, items, items, outcomes)),
        link_to(evaluator, "evaluate", (0, items, value)),
        float(target),
        sign,
        0.0 if optimal else -math.inf,
        structure.item_precisions if np.ptp(structure.sd) else np.empty(0),
        items,
        outcomes,
        structure.item_precisions,
        value,
        np.full(structure.n_choices + 1 if steady else 0, -1),
    )


@jit
def draw_items(sampler: Sampler, t: int, items: Ints, out: Floats) -> None:
    """Write the outcomes of these items in round ``t``."""
    sampler, out = borrow(sampler), borrow(out)
    for place in range(len(items)):
        out[place] = sampler.draw(t, items[place])


def remembering(value: Callable[[ArrayLike], float]) -> Callable[[int, Ints, Floats], None]:
    """Return the evaluator of a value that is computed in Python, once for each action."""
    remembered = lru_cache(maxsize=MOST_ACTIONS)(value)

    def evaluate(t: int, action: Ints, out: Floats) -> None:
        out[0] = remembered(tuple(action.tolist()))

    return evaluate
