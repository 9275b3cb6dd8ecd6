"""Checks of all that a user passes to a live learner."""

import math
from collections.abc import Hashable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import LARGEST, Bools, Floats, Ints, floats, item_list, require
from ...core.errors import InputError
from ...core.jit import compiled
from ...core.names import names_of
from ...envs.logs.log import Log
from ...envs.problem import Structure, naming_of
from ...oracles.kernels.arcs import Arcs

INT, FLOAT = np.dtype(np.int64), np.dtype(np.float64)
_BAD_ACTION, _BAD_ITEM, _BAD_LENGTH, _BAD_OUTCOME, _BAD_PRECISION, _ARM_UNSEEN, _REPEATED = range(1, 8)
_UNSHOWN = 8
_WHOLE = {int}


@compiled
class FeedbackChecks(NamedTuple):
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


def feedback_checks(structure: Structure) -> FeedbackChecks:
    """Return the checks of one learner."""
    low, high = max(structure.support[0], -LARGEST), min(structure.support[1], LARGEST)
    marks = np.zeros(structure.n_choices if structure.distinct_choices else 0, np.bool_)
    shown = structure.reach, np.zeros(structure.n_items, np.bool_)
    return FeedbackChecks(
        structure.n_choices, structure.arms, low, high, structure.item_precisions, marks, *shown
    )


def explain(
    structure: Structure, fault: int, action: Ints, items: Ints, outcomes: Floats, precisions: Floats
) -> str:
    """Return the message for a fault that the checks found."""
    low, high = structure.support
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


def vector(values: Any, dtype: np.dtype[Any], name: str) -> Any:
    """Return a user's numbers as a contiguous array, with no copy if they are one."""
    try:
        array = np.ascontiguousarray(values, None if dtype is INT else dtype)
        if array.dtype == dtype and array.ndim == 1:
            return array
        values = values if array.dtype == object else array
    except (TypeError, ValueError, OverflowError):
        pass  # The slow conversion names the fault.
    return item_list(values, name, 2**53) if dtype is INT else floats(values, name)


def item_numbers(structure: Structure, given: Any, what: str, n_items: int) -> Ints:
    """Return the items that a user gives by their numbers, by their labels, or as a mask."""
    if isinstance(given, Real | str):
        given = [given]
    elif isinstance(given, tuple) and naming_of(structure).count([given]):
        raise InputError(f"{what} must be a list of items, but {given} is the name of one. Put it in a list.")
    elif getattr(given, "dtype", None) in (bool, "boolean") or isinstance(given, dict):
        given = naming_of(structure).join(given, what)
    if not hasattr(given, "__len__"):
        raise InputError(f"{what} must be a list of items, not {given!r}.")
    if not len(given) or isinstance(next(iter(given)), Real | np.bool_):
        return item_list(given, what, n_items)
    names: list[Hashable] = [tuple(each) if isinstance(each, list | np.ndarray) else each for each in given]
    if not naming_of(structure).schemes:  # Ids that count the items from 0 are not kept as names.
        names = [int(name) if isinstance(name, str) and name.isdecimal() else name for name in names]
    distinct = list(dict.fromkeys(names))
    numbers = dict(zip(distinct, naming_of(structure).numbers(distinct, what).tolist()))
    return np.array([numbers[name] for name in names])


def history(structure: Structure, items: Any, outcomes: Any) -> tuple[Ints, Floats, Ints]:
    """Return the items, outcomes and any rounds of a log, or of a user's two lists."""
    rounds = None
    if isinstance(items, Log) == (outcomes is not None):
        raise InputError("warm_start takes either a log, as read_log gives, or items and their outcomes.")
    if not isinstance(items, Log):
        numbers, naming = item_numbers(structure, items, "items", structure.n_items), naming_of(structure)
        # The index of a log's column holds times or row numbers, which name no items.
        names = None if hasattr(items, "iloc") else names_of(outcomes, "outcomes")
        if names and not names.row_numbers and (isinstance(outcomes, dict) or naming.count(names.keys)):
            outcomes = naming.join_some(numbers.tolist(), outcomes, "outcomes")
    elif hasattr(structure, "actions"):
        log = items.joined(structure.actions)[0]
        numbers, outcomes, rounds = log.items, log.outcomes, log.rounds
    else:
        numbers, outcomes = naming_of(structure).numbers(items.names, "the log")[items.items], items.outcomes
    values, (low, high) = floats(outcomes, "outcomes"), structure.support
    if len(values) != len(numbers):
        raise InputError(
            f"Got {len(values)} outcomes for {len(numbers)} items. Pass one for each observation."
        )
    require((low <= values) & (values <= high), values, "outcomes", f"lie in [{low:g}, {high:g}]")
    return np.require(numbers, INT, ["C", "W"]), values, np.array([] if rounds is None else rounds, INT)


def excluded(structure: Structure, given: Any) -> Ints:
    """Like `item_numbers`, but quick for plain numbers and masks. Numbers may be out of range."""
    if type(given) is list and _WHOLE.issuperset(map(type, given)):
        try:
            return np.array(given, INT)
        except OverflowError:
            pass  # The slow conversion names the fault.
    if type(given) is np.ndarray and given.ndim == 1:
        if given.dtype == INT:
            return np.ascontiguousarray(given)
        if given.dtype == bool and len(given) == structure.n_choices:
            return given.nonzero()[0]
    return item_numbers(structure, given, "exclude", structure.n_choices)
