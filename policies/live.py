"""Learners for a user's own loop: a policy's state behind checks of all that the user passes."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import LARGEST, Bools, Floats, Ints, floats, item_list
from ..core.compile.link import Link, bind
from ..core.errors import InputError
from ..core.jit import compiled
from ..core.names import Labels
from ..envs.problem import Feedback, Structure
from ..oracles.kernels.arcs import Arcs
from .checked import CheckedCompiledState

_INT, _FLOAT = np.dtype(np.int64), np.dtype(np.float64)
_PLAIN = {np.ndarray, list, float, type(None)}
_NUMBERS = (float, int)
_NO_PRECISIONS = np.empty(0)
_BAD_ACTION, _BAD_ITEM, _BAD_LENGTH, _BAD_OUTCOME, _BAD_PRECISION, _ARM_UNSEEN, _REPEATED = range(1, 8)
_UNSHOWN = 8


@compiled
class _FeedbackChecks(NamedTuple):
    n_choices: int
    arms: bool
    low: float
    high: float
    precisions: Floats
    marks: Bools
    """One a choice, all false between calls; or none, if an action may repeat its entries."""
    reach: Arcs
    shown: Bools
    """One an item, all false between calls."""

    def fault(self, action: Ints, items: Ints, outcomes: Floats, precisions: Floats) -> int:
        if self.arms and len(action) != 1:
            return _BAD_ACTION
        for choice in action:
            if not 0 <= choice < self.n_choices:
                return _BAD_ACTION
        repeated, checked = False, len(action) if len(self.marks) else 0
        for k in range(checked):
            repeated = repeated or self.marks[action[k]]
            self.marks[action[k]] = True
        for k in range(checked):
            self.marks[action[k]] = False
        if repeated:
            return _REPEATED
        if len(outcomes) != len(items) or (len(precisions) != 0 and len(precisions) != len(items)):
            return _BAD_LENGTH
        seen = not self.arms
        for k in range(len(items)):
            if not 0 <= items[k] < len(self.precisions):
                return _BAD_ITEM
            if not self.low <= outcomes[k] <= self.high:
                return _BAD_OUTCOME
            if len(precisions) and not 0 < precisions[k] < math.inf:
                return _BAD_PRECISION
            seen = seen or items[k] == action[0]
        if not seen:
            return _ARM_UNSEEN
        if not len(self.reach.starts):
            return 0
        fault = 0
        self.mark(action, True)
        for item in items:
            fault, self.shown[item] = fault if self.shown[item] else _UNSHOWN, False
        self.mark(action, False)
        return fault

    def mark(self, action: Ints, value: bool) -> None:
        for choice in action:
            for arc in range(self.reach.starts[choice], self.reach.starts[choice + 1]):
                self.shown[self.reach.heads[arc]] = value

    def precisions_of(self, items: Ints, given: Floats) -> Floats:
        result = np.empty(len(items))
        for k in range(len(items)):
            result[k] = given[k] if len(given) else self.precisions[items[k]]
        return result


@compiled
class _LiveState(NamedTuple):
    state: Any
    checks: _FeedbackChecks
    arm: Ints
    outcome: Floats
    precision: Floats

    def select(self, t: int, context: Any) -> Ints:
        action = self.state.select(t, context)
        result = np.empty(len(action), np.int64)
        for k in range(len(action)):
            result[k] = action[k]
        return result

    def update(self, action: Ints, items: Ints, outcomes: Floats, precisions: Floats, context: Any) -> int:
        fault = self.checks.fault(action, items, outcomes, precisions)
        if not fault:
            self.state.update(
                action, Feedback(items, outcomes, self.checks.precisions_of(items, precisions), context)
            )
        return fault

    def select_arm(self, t: int) -> int:
        return self.state.select(t, None)[0]  # type: ignore[no-any-return]

    def update_arm(self, arm: int, outcome: float) -> int:
        self.arm[0], self.outcome[0], self.precision[0] = arm, outcome, self.checks.precisions[arm]
        self.state.update(self.arm, Feedback(self.arm, self.outcome, self.precision, None))
        return 0


def _only(values: Any) -> Any:
    """Return the entry of a list or array of one entry. Anything else is returned whole."""
    kind = type(values)
    if kind is list and len(values) == 1:
        return values[0]
    return values.item() if kind is np.ndarray and values.shape == (1,) else values


def _vector(values: Any, dtype: np.dtype[Any], name: str) -> Any:
    try:
        array = np.ascontiguousarray(values, None if dtype is _INT else dtype)
        if array.dtype == dtype and array.ndim == 1:
            return array
        values = values if array.dtype == object else array
    except (TypeError, ValueError, OverflowError):
        pass  # The slow conversion names the fault.
    return item_list(values, name, 2**53) if dtype is _INT else floats(values, name)


class Learner:
    """A started policy. Call `select`, act, and pass what was seen to `update`.

    A refused update changes nothing. ``rounds`` counts the updates, and ``state`` holds the statistics.
    """

    def __init__(self, state: Any, structure: Structure) -> None:
        self.state, self.structure, self.rounds = state, structure, 0
        low, high = max(structure.support[0], -LARGEST), min(structure.support[1], LARGEST)
        marks = np.zeros(structure.n_choices if structure.distinct_choices else 0, np.bool_)
        shown = structure.reach, np.zeros(structure.n_items, np.bool_)
        self._checks = _FeedbackChecks(
            structure.n_choices, structure.arms, low, high, structure.item_precisions, marks, *shown
        )

    def select(self, context: Any = None) -> Ints:
        """Return the next action, as an array of numbers."""
        arguments = self.rounds + 1, self.structure.checked_context(context)
        return self.structure.ordered(self._select(arguments))

    def update(self, action: ArrayLike, feedback: Feedback) -> None:
        """Learn from ``Feedback(items, outcomes)``, which ``action`` showed.

        The outcomes may be a dict or a pandas Series, by the items' labels or numbers.
        """
        if type(feedback) is not Feedback:
            raise InputError(f"update takes the action and Feedback(items, outcomes), not {feedback!r}.")
        items, outcomes, precisions, context = feedback
        if type(outcomes) not in _PLAIN or type(precisions) not in _PLAIN:
            outcomes, precisions = self._joined(items, outcomes, precisions)
        if precisions is None and self.structure.noise_by_action:
            precisions = self.structure.precisions(action, _vector(items, _INT, "Feedback.items"))
        arguments = (
            _vector(action, _INT, "The action"),
            _vector(items, _INT, "Feedback.items"),
            _vector(outcomes, _FLOAT, "Feedback.outcomes"),
            _NO_PRECISIONS if precisions is None else _vector(precisions, _FLOAT, "Feedback.precisions"),
            None if context is None else self.structure.checked_context(context),
        )
        if fault := self._update(arguments):
            raise InputError(self._explain(fault, *arguments[:4]))
        self.rounds += 1

    def _joined(self, items: Any, *observed: Any) -> list[Any]:
        """Return outcomes or precisions in the order of ``items``, if they are a dict or a pandas Series."""
        structure = self.structure
        seen = item_list(np.ravel(items), "Feedback.items", structure.n_items).tolist()
        naming = getattr(getattr(structure, "actions", structure), "naming", Labels(structure.n_items))
        return [naming.join_some(seen, values, "Feedback") for values in observed]

    def _select(self, arguments: tuple[Any, ...]) -> Ints:
        return np.array(self.state.select(*arguments))

    def _update(self, arguments: tuple[Any, ...]) -> int:
        action, items, outcomes, precisions, context = arguments
        fault = self._checks.fault(action, items, outcomes, precisions)
        if not fault:
            precisions = self._checks.precisions_of(items, precisions)
            self.state.update(action, Feedback(items, outcomes, precisions, context))
        return fault

    def _explain(self, fault: int, action: Ints, items: Ints, outcomes: Floats, precisions: Floats) -> str:
        structure, (low, high) = self.structure, self.structure.support
        return {
            _BAD_ACTION: f"{action.tolist()} is not an action of this {structure.description}.",
            _BAD_ITEM: f"Got {items.tolist()}, but items are numbered from 0 to {structure.n_items - 1}.",
            _BAD_LENGTH: f"Got {len(outcomes)} outcomes for {len(items)} items. Pass one outcome for "
            "each item seen, in the same order, and likewise for any precisions.",
            _BAD_OUTCOME: f"Outcomes must be finite and lie in [{low:g}, {high:g}], not {outcomes.tolist()}.",
            _BAD_PRECISION: f"Precisions must be positive and finite, not {precisions.tolist()}.",
            _ARM_UNSEEN: f"Feedback must hold the arm played, {action.tolist()}, but has {items.tolist()}.",
            _REPEATED: f"{action.tolist()} repeats an entry. Pass item numbers, not a 0/1 vector.",
            _UNSHOWN: f"{action.tolist()} does not show {items.tolist()}. Pass what it shows, once each.",
        }[fault]


class CompiledLearner(Learner):
    """A learner whose state is compiled: each call crosses into compiled code once, with no dispatch.

    Its state holds addresses, so a copy is made by starting again and filling in the numbers.
    """

    def __init__(self, state: Any, structure: Structure, restart: "Callable[[], Learner] | None") -> None:
        super().__init__(state.state if isinstance(state, CheckedCompiledState) else state, structure)
        self._restart, self._limits = restart, (structure.n_choices, self._checks.low, self._checks.high)
        self._live = _LiveState(state, self._checks, np.zeros(1, np.int64), np.zeros(1), np.zeros(1))
        # On these, an arm and its own valid outcome cross as plain numbers, which is quicker than arrays.
        has_context = type(structure).checked_context is not Structure.checked_context
        self._plain_arms = structure.arms and not (structure.noise_by_action or has_context)
        self._selects: dict[type, Callable[[tuple[Any, ...]], Ints]] = {}
        self._updates: dict[type, Callable[[tuple[Any, ...]], int]] = {}

    @cached_property
    def _select_arm(self) -> Callable[[tuple[int]], int]:
        return bind(self._live, "select_arm", (0,))

    @cached_property
    def _update_arm(self) -> Callable[[tuple[int, float]], int]:
        return bind(self._live, "update_arm", (0, 0.0))

    def select(self, context: Any = None) -> Ints:
        """Return the next action, as an array of numbers."""
        if self._plain_arms and context is None:
            action = np.empty(1, _INT)
            action[0] = self._select_arm((self.rounds + 1,))
            return action
        return super().select(context)

    def update(self, action: ArrayLike, feedback: Feedback) -> None:
        """Learn from ``Feedback(items, outcomes)``, which ``action`` showed."""
        if self._plain_arms and type(feedback) is Feedback:
            items, outcomes, precisions, context = feedback
            arm, outcome, (n_arms, low, high) = _only(action), _only(outcomes), self._limits
            if (
                type(arm) is int
                and 0 <= arm < n_arms
                and (items is action or (type(item := _only(items)) is int and item == arm))
                and isinstance(outcome, _NUMBERS)
                and low <= outcome <= high
                and precisions is None is context
            ):
                self._update_arm((arm, float(outcome)))
                self.rounds += 1
                return
        super().update(action, feedback)

    def _select(self, arguments: tuple[Any, ...]) -> Ints:
        kind = type(arguments[-1])
        if kind not in self._selects:
            self._selects[kind] = bind(self._live, "select", arguments)
        return self._selects[kind](arguments)

    def _update(self, arguments: tuple[Any, ...]) -> int:
        kind = type(arguments[-1])
        if kind not in self._updates:
            example = (*(array.copy() for array in arguments[:-1]), arguments[-1])
            self._updates[kind] = bind(self._live, "update", example)
        return self._updates[kind](arguments)

    def __reduce__(self) -> Any:
        if self._restart is None:
            raise InputError("This learner keeps what it learns in objects of yours, so it cannot be copied.")
        saved = [dict(part) if isinstance(part, Mapping) else part for part in _contents(self.state)]
        return _restored, (self._restart, self.rounds, saved)


def _contents(state: Any) -> Iterator[Any]:
    """Yield the arrays, tables of arrays and generators of a state that can change."""
    if isinstance(state, tuple):
        for part in () if isinstance(state, Link) else state:
            yield from _contents(part)
    elif isinstance(state, np.ndarray):
        yield from [state] * state.flags.writeable
    elif isinstance(state, Mapping | np.random.Generator):
        yield state
    elif not (state is None or np.isscalar(state)):
        raise InputError(f"This learner holds a {type(state).__name__}, so it cannot be copied.")


def _restored(restart: Callable[[], Learner], rounds: int, saved: list[Any]) -> Learner:
    learner = restart()
    parts, learner.rounds = list(_contents(learner.state)), rounds
    if [getattr(part, "shape", None) for part in parts] != [getattr(each, "shape", None) for each in saved]:
        raise InputError("This learner was saved by another version of polyarm. Replay its updates instead.")
    for part, each in zip(parts, saved):
        if isinstance(part, np.ndarray):
            part[...] = each
        elif isinstance(part, np.random.Generator):
            part.bit_generator.state = each.bit_generator.state
        else:
            part.update({key: table.copy() for key, table in each.items()})
    return learner
