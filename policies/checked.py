"""A user's own states, behind a check of each action. Compiled worlds trust the actions that they get."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import typeof

from ..core.arrays import Floats, Ints, Signs
from ..core.compile.link import NO_LINK, Link, link_function
from ..core.errors import InputError
from ..core.frozen import is_built_in
from ..core.jit import compiled, inline, is_compiled
from ..core.seeding import subkey
from ..envs.problem import Feedback, Structure
from ..oracles.sets.operations import IN, NO_ACTION, OUT, Oracle

_REMEMBERED_ACTIONS = 4096
_INTEGERS = (int, np.int64)

_compilable: set[type] = set()


def _checked_action(structure: Structure, label: str, t: int, action: Any) -> Ints:
    try:
        return structure.checked_action(np.reshape(action, 1) if np.isscalar(action) else action)
    except InputError as error:
        raise InputError(f"{label} chose badly in round {t}: {error}") from None


def _require_action(structure: Structure, label: str, t: int, action: Floats | Ints) -> None:
    if len(_checked_action(structure, label, t, action)) > structure.n_choices:
        raise InputError(f"{label} chose badly in round {t}: {action.tolist()} has too many entries.")


def read_only(context: Any) -> Any:
    """Return a context with read-only views of its arrays, which may be the problem's own."""
    if isinstance(context, np.ndarray):
        return np.broadcast_to(context, context.shape)
    return context._make(map(read_only, context)) if hasattr(context, "_make") else context


class CheckedState:
    """A state written in Python."""

    def __init__(self, state: Any, structure: Structure, label: str) -> None:
        self.state, self._structure, self._label = state, structure, label

    def select(self, t: int, context: Any) -> Ints:
        return _checked_action(self._structure, self._label, t, self.state.select(t, read_only(context)))

    def update(self, action: Ints, feedback: Feedback) -> None:
        # The world reuses its arrays, and a user's state may keep what it is given.
        items, outcomes, precisions, context = feedback
        self.state.update(
            action, Feedback(items.copy(), outcomes.copy(), precisions.copy(), read_only(context))
        )


@inline
def _copied(source: Any, room: Any) -> Any:
    if len(source) > len(room):
        return source.copy()
    for k in range(len(source)):
        room[k] = source[k]
    return room[: len(source)]


@compiled
class _Membership(NamedTuple):
    """Asks a set's oracle for an action with exactly the given items. It has no items if there is no set."""

    oracle: Oracle
    zeros: Floats
    fixed: Signs
    out: Ints

    def holds(self, action: Ints) -> bool:
        if not len(self.fixed):
            return False
        for item in range(len(self.fixed)):
            self.fixed[item] = OUT
        for item in action:
            if self.fixed[item] == IN:
                return False
            self.fixed[item] = IN
        return self.oracle.argmax(self.zeros, self.fixed, self.out) != NO_ACTION


@compiled
class CheckedCompiledState(NamedTuple):
    """A compiled state. Python is asked only about a new action that no compiled test has passed."""

    state: Any
    arms: bool
    membership: _Membership
    require_action: Link
    passed: Ints
    """The 64-bit hashes of actions that have passed."""
    action: Ints
    seen: Feedback
    """Room for a copy of the feedback, whose arrays may be the problem's own."""

    def select(self, t: int, context: Any) -> Ints:
        chosen = self.state.select(t, context)
        action, key = self.action[: len(chosen)], subkey(0, len(chosen))
        in_range = len(action) == len(chosen)
        for k in range(len(action)):
            action[k] = chosen[k]
            in_range &= action[k] == chosen[k] and 0 <= action[k] < len(self.action)
            key = subkey(key, action[k])
        slot = key % _REMEMBERED_ACTIONS
        if in_range and ((self.arms and len(action) == 1) or self.passed[slot] == key):
            return action
        if not (in_range and self.membership.holds(action)):
            numbers = np.empty(len(chosen))
            for k in range(len(chosen)):
                numbers[k] = chosen[k]
            self.require_action.call((t, numbers))
        self.passed[slot] = key
        return action

    def update(self, action: Ints, feedback: Feedback) -> None:
        items = _copied(feedback.items, self.seen.items)
        outcomes = _copied(feedback.outcomes, self.seen.outcomes)
        precisions = _copied(feedback.precisions, self.seen.precisions)
        self.state.update(action, Feedback(items, outcomes, precisions, feedback.context))


@compiled
class PythonState(NamedTuple):
    """A state written in Python, as the compiled round loop calls it. It is shown no context."""

    choose: Link
    learn: Link
    action: Ints

    def select(self, t: int, context: None) -> Ints:
        return self.action[: self.choose.call((t,))]

    def update(self, action: Ints, feedback: Feedback) -> None:
        items, outcomes, precisions, _ = feedback
        self.learn.call((action.copy(), items.copy(), outcomes.copy(), precisions.copy()))


def for_compiled_loop(state: Any, world: Any) -> Any:
    """Return a Python state as a compiled one, if it meets a built-in world with no context. Others stay."""
    if not (isinstance(state, CheckedState) and is_compiled(world) and is_built_in(type(world))):
        return state
    own, structure, label = state.state, state._structure, state._label
    if type(structure).checked_context is not Structure.checked_context:
        return state
    room = np.zeros(structure.n_choices, np.int64)

    def choose(t: int) -> int:
        action = own.select(t, None)
        if type(action) is list and all(type(item) in _INTEGERS and 0 <= item < len(room) for item in action):
            action = np.array(action, np.int64)
        elif type(action) in _INTEGERS and 0 <= action < len(room):
            room[0] = action
            return 1
        if not (type(action) is np.ndarray and action.dtype == np.int64 and action.ndim == 1) or len(
            action
        ) > len(room):
            _require_action(structure, label, t, action := _checked_action(structure, label, t, action))
        room[: len(action)] = action
        return len(action)

    def learn(action: Ints, items: Ints, outcomes: Floats, precisions: Floats) -> None:
        own.update(action, Feedback(items, outcomes, precisions))

    links = link_function(choose, (0,)), link_function(learn, (room, room, np.empty(0), np.empty(0)))
    return checked(PythonState(*links, room), structure, label)


def _require_compilable(state: Any, label: str) -> None:
    from ..core.compile import plain  # noqa: F401  It teaches Numba's generators to take vectors.

    for name, value in zip(state._fields, state):
        try:
            typeof(value)
        except ValueError:
            raise InputError(
                f"The compiled state of {label} cannot hold a {type(value).__name__}, as its {name!r} is. It "
                "can hold numbers, arrays, rng, and compiled parts such as compiled_oracle(structure, rng)."
            ) from None


def checked(state: Any, structure: Structure, label: str) -> Any:
    """Return the state behind a check of its actions: compiled, if the state is."""
    if not is_compiled(state):
        return CheckedState(state, structure, label)
    if not (is_built_in(type(state)) or type(state) in _compilable):
        _require_compilable(state, label)
        _compilable.add(type(state))
    actions, n_items = getattr(structure, "actions", None), structure.n_items
    oracle = getattr(actions, "oracle", Oracle(NO_LINK, 0, 0))
    scratch = np.zeros(oracle.n_items), np.zeros(oracle.n_items, np.int8), np.zeros(oracle.size, np.int64)
    return CheckedCompiledState(
        state,
        structure.arms,
        _Membership(oracle, *scratch),
        link_function(partial(_require_action, structure, label), (0, np.empty(0))),
        np.zeros(_REMEMBERED_ACTIONS, np.int64),
        np.zeros(structure.n_choices, np.int64),
        Feedback(np.zeros(n_items, np.int64), np.zeros(n_items), np.zeros(n_items)),
    )
