"""The layer that lets a state's `twin` choose in the rounds in which some items are down."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.compile.link import NO_LINK
from ...core.errors import InputError
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...oracles.sets.operations import NO_ACTION, Oracle
from ..base import Policy
from .twins import Outage, Setting, holds_any, no_outage, twin
from .wrapping import around

# A uniform draw misses the only arm that is up so many times K with the chance e⁻⁵⁰.
_TRIES_AN_ITEM = 50
_STUCK = "The policy found no action that avoids the items that are down."


@compiled
class Awake(NamedTuple):
    """A state whose context is the mask of the items that are down. If all are, it plays no item."""

    state: Any
    twin: Any
    outage: Outage
    idles: bool
    """Whether no item is no action, so that such a round teaches nothing."""
    action: Ints

    def select(self, t: int, context: Bools) -> Ints:
        return self.select_among(t, None, context)

    def select_among(self, t: int, context: Any, down: Bools) -> Ints:
        n_down = self.outage.load(down)
        if n_down == 0:
            return self.kept(self.state.select(t, context))
        if n_down == len(down):
            return self.action[:0]
        for _ in range(_TRIES_AN_ITEM * len(down)):  # A policy that explores at random draws again.
            action = self.twin.select(t, context)
            if not holds_any(action, down):
                return self.kept(action)
        raise InputError(_STUCK)

    def kept(self, action: Ints) -> Ints:
        for k in range(len(action)):
            self.action[k] = action[k]
        return self.action[: len(action)]

    def update(self, action: Ints, feedback: Feedback) -> None:
        if len(action) or not self.idles:
            self.state.update(action, feedback)


@compiled
class Excluding(NamedTuple):
    """An `Awake` state for a live user, who lists the items that are down."""

    awake: Awake
    oracle: Oracle
    """It has no items if an action is any one arm."""
    zeros: Floats
    down: Bools
    feasible: Bools
    """The last mask that left an action."""

    def select(self, t: int, context: Any, items: Ints) -> Ints:
        """Return a copy of the action, or `NO_ACTION` as its only entry if there is none."""
        down, changed = self.down, False
        down.fill(False)
        for item in items:
            if not 0 <= item < len(down):
                return np.full(1, NO_ACTION)
            down[item] = True
        for item in range(len(down)):
            changed |= down[item] != self.feasible[item]
        if changed:
            n_down, fixed = self.awake.outage.load(down), self.awake.outage.fixed
            if not self.oracle.n_items:
                blocked = n_down == len(down)
            else:
                blocked = self.oracle.argmax(self.zeros, fixed, self.awake.action) == NO_ACTION
            if blocked:
                return np.full(1, NO_ACTION)
            for item in range(len(down)):
                self.feasible[item] = down[item]
        return self.awake.select_among(t, context, down).copy()

    def select_arm(self, t: int, items: Ints) -> int:
        return self.select(t, None, items)[0]  # type: ignore[no-any-return]


def awake(state: Any, policy: Policy, structure: Structure) -> Any:
    """Return the layer around a state, or raise an error if the policy cannot avoid items."""
    setting = Setting(policy, structure, no_outage(structure))
    if not policy.takes_exclusion:
        raise setting.refusal()
    idles = () not in getattr(structure, "actions", [])
    action = np.zeros(structure.n_choices, np.int64)
    return around(Awake, state, twin(state, setting), setting.outage, idles, action)


def excluding(state: Any, policy: Policy, structure: Structure) -> Any:
    """Return the layer around a live learner's state."""
    oracle, n = (
        getattr(getattr(structure, "actions", None), "oracle", Oracle(NO_LINK, 0, 0)),
        structure.n_choices,
    )
    return around(
        Excluding, awake(state, policy, structure), oracle, np.zeros(n), *np.zeros((2, n), np.bool_)
    )
