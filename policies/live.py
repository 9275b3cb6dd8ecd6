"""Learners for a user's own loop: a policy's state behind checks of all that the user passes."""

import os
import pickle
import reprlib
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints, floats, integer, item_list
from ..core.compile.link import bind
from ..core.errors import InputError, NoFeasibleAction
from ..core.jit import compiled, is_compiled
from ..core.seeding import policy_rng
from ..envs.problem import Feedback, Structure, naming_of
from ..oracles.sets.operations import NO_ACTION
from .base import Policy
from .checked import CheckedCompiledState
from .layers import estimates
from .layers.contents import Arrays, contents, fill
from .layers.deadline import in_time
from .layers.delay import Pending, late_learner, takes_notes
from .layers.feedback import (
    FLOAT,
    INT,
    FeedbackChecks,
    excluded,
    explain,
    feedback_checks,
    history,
    item_numbers,
    vector,
)
from .layers.wrapping import around, innermost, longest_action

_PLAIN = {np.ndarray, list, float, type(None)}
_NUMBERS = (float, int)
_NOTHING, _NO_ITEMS = np.empty(0), np.empty(0, np.int64)

# The noise is estimated again once the rounds have grown by this factor, and used if it has moved by it.
_NOISE_STEP = 1.1


@compiled
class _LiveState(NamedTuple):
    state: Any
    late: Any
    checks: FeedbackChecks
    summary: estimates.Summary
    room: Feedback
    """For the observations of one round."""

    def select(self, t: int, context: Any) -> Ints:
        action = self.state.select(t, context)
        result = np.empty(len(action), np.int64)
        for k in range(len(action)):
            result[k] = action[k]
        return result

    def admit(self, action: Ints, items: Ints, outcomes: Floats, precisions: Floats) -> int:
        fault = self.checks.fault(action, items, outcomes, precisions)
        for k in range(0 if fault else len(items)):
            self.summary.add(items[k], outcomes[k])
        return fault

    def update(self, action: Ints, items: Ints, outcomes: Floats, precisions: Floats, context: Any) -> int:
        fault = self.admit(action, items, outcomes, precisions)
        if not fault:
            precisions = self.checks.precisions_of(items, precisions)
            self.state.update(action, Feedback(items, outcomes, precisions, context))
        return fault

    def note(self, action: Ints, out: Floats) -> int:
        self.late.note(action, out)
        return 0

    def update_late(
        self, action: Ints, items: Ints, outcomes: Floats, precisions: Floats, note: Floats
    ) -> int:
        fault = self.admit(action, items, outcomes, precisions)
        if not fault:
            precisions = self.checks.precisions_of(items, precisions)
            self.late.update_late(action, Feedback(items, outcomes, precisions, None), note)
        return fault

    def select_arm(self, t: int) -> int:
        return self.state.select(t, None)[0]  # type: ignore[no-any-return]

    def update_arm(self, arm: int, outcome: float) -> int:
        self.summary.add(arm, outcome)
        self.put(0, arm, outcome)
        self.flush(1)
        return 0

    def put(self, place: int, item: int, outcome: float) -> None:
        self.room.items[place], self.room.outcomes[place] = item, outcome
        self.room.precisions[place] = self.checks.precisions[item]

    def flush(self, n: int) -> None:
        items, outcomes, precisions, _ = self.room
        self.state.update(items[:n], Feedback(items[:n], outcomes[:n], precisions[:n], None))

    def learn(self, items: Ints, outcomes: Floats, rounds: Ints, new: bool) -> int:
        """Learn from observations, and count their rounds. If none are given, they are as full as can be."""
        last_round, n_rounds, n = np.full(len(self.summary.counts), -1), 0, 0
        for k in range(len(items)):
            if new:
                self.summary.add(items[k], outcomes[k])
            self.put(n, items[k], outcomes[k])
            last_round[items[k]], n = n_rounds, n + 1
            ends = k + 1 == len(items) or (len(rounds) > 0 and rounds[k + 1] != rounds[k])
            if ends or n == len(self.room.items) or last_round[items[k + 1]] == n_rounds:
                self.flush(n)
                n_rounds, n = n_rounds + 1, 0
        return n_rounds


class _Methods(dict[Any, Callable[[tuple[Any, ...]], Any]]):
    """The methods of a state, each of which crosses into compiled code once, with no dispatch."""

    def __init__(self, state: Any) -> None:
        self.state = state

    def call(self, name: str, arguments: tuple[Any, ...], context: Any = None) -> Any:
        """Call a method. Only the type of the ``context`` among its arguments may differ between calls."""
        key = name if context is None else (name, type(context))
        if key not in self:
            if is_compiled(self.state):
                example = (each.copy() if isinstance(each, np.ndarray) else each for each in arguments)
                self[key] = bind(self.state, name, tuple(example))
            else:
                self[key] = lambda arguments: getattr(self.state, name)(*arguments)
        return self[key](arguments)


def _only(values: Any) -> Any:
    """Return the entry of a list or array of one entry. Anything else is returned whole."""
    kind = type(values)
    if kind is list and len(values) == 1:
        return values[0]
    return values.item() if kind is np.ndarray and values.shape == (1,) else values


class Learner:
    """A started policy, as `Policy.start` gives. Call `select`, act, and pass what was seen to `update`.

    A refused call changes nothing.

    Attributes
    ----------
    rounds : int
        The number of updates, with the rounds that a warm start stands for.
    last_round : int
        The number of the round that `select` last chose for.
    timed_out : bool
        Whether the last choice with a time limit was cut short.
    sd : array
        The noise level that the policy uses: the structure's, or the estimate.
    seeds : (int, int)
        The seed and the run that it was started with. A copy starts with them too, as a state may draw its
        shape at random.
    state
        The policy's own statistics.
    """

    def __init__(
        self,
        state: Any,
        structure: Structure,
        policy: Policy | None = None,
        horizon: int | None = None,
        seeds: tuple[int, int] = (0, 0),
    ) -> None:
        self.structure, self.policy, self.horizon = structure, policy or Policy(), horizon
        self.rounds, self.last_round, self.timed_out, self.seeds = 0, 0, False, seeds
        self._summary = estimates.no_summary(structure.n_items)
        self._last_in_time: Ints | None = None
        self._next_estimate = 1 if structure.estimates_noise else np.inf
        refusal = self.policy.delay_refusal(structure)
        tied = refusal or takes_notes(state)
        self._pending = Pending(self.policy.label, refusal, structure.n_items) if tied else None
        self._adopt(state, structure)
        # On these, an arm and its own valid outcome cross as plain numbers, which is quicker than arrays.
        has_context = type(structure).checked_context is not Structure.checked_context
        self._plain_arms = structure.arms and not (structure.noise_by_action or has_context)
        self._limits = structure.n_choices, self._live.state.checks.low, self._live.state.checks.high
        if structure.estimates_noise:
            self._require_history("estimate the noise")
            if self.policy.forgets:
                raise InputError(f"{self.policy.label} cannot tell noise from drift. Give it a number as sd.")

    def __repr__(self) -> str:
        return f"<Learner {self.policy.label}, {self.structure.n_items} items, {self.rounds:,} rounds>"

    def _adopt(self, state: Any, told: Structure) -> None:
        """Take on a state, and the structure that it was made for."""
        self._checked, self._told, self.sd = state, told, told.sd
        self.state = state.state if isinstance(state, CheckedCompiledState) else state
        size = 1 if told.arms else min(longest_action(told), told.n_items)
        room = Feedback(np.zeros(size, np.int64), np.zeros(size), np.zeros(size))
        parts = late_learner(state), feedback_checks(told), self._summary, room
        self._live = _Methods(around(_LiveState, state, *parts))
        self._awake: _Methods | None = None

    @property
    def counts(self) -> Ints:
        """The number of observations of each item."""
        self._require_items()
        return self._summary.counts.astype(np.int64)

    @property
    def estimates(self) -> Floats:
        """The mean of each item's observations, or NaN. It leaves out those that the policy forgot."""
        self._require_items()
        means = estimates.means_of(self._summary)
        if (recent := getattr(innermost(self._checked), "remembered", None)) is not None:
            means[slice(None) if len(recent) == len(means) else self.structure.open_arms] = recent
        return means

    def _require_items(self) -> None:
        structure = self.structure
        if hasattr(structure, "actions") and not (structure.shows_own_items or structure.has_optimiser):
            raise InputError(f"A {structure.description} shows no item's own outcome.")

    @property
    def best_action(self) -> Ints:
        """The best action for the `estimates`, with no exploration. It avoids unseen items if it can."""
        return estimates.best_action(self.structure, self.estimates, _NO_ITEMS)  # type: ignore[return-value]

    def select(self, context: Any = None, *, exclude: Any = None, time_limit: float | None = None) -> Ints:
        """Return the next action, as an array of numbers.

        Parameters
        ----------
        exclude : list, optional
            The items that are down in this round: their labels or numbers, or a mask. A whole number is
            always an item's number, so give a numeric id as text. If every action holds one of them,
            `NoFeasibleAction` is raised.
        time_limit : float, optional
            After so many seconds a search or a solver stops with its best action so far, and ``timed_out``
            is set. With none so far, the choice is `best_action` or, if that needs a search too, the last
            choice that had a time limit. Only if that is no use does the call wait for a feasible action.
        """
        t, pending = (self.rounds if self.rounds > self.last_round else self.last_round) + 1, self._pending
        if pending is not None and pending.latest:
            pending.set_aside(self._note)
        if exclude is None and context is not None and self.structure.sleeping:
            context, exclude = None, context
        down = _NO_ITEMS if exclude is None else excluded(self.structure, exclude)
        if self._plain_arms and context is None and time_limit is None:
            action = np.empty(1, INT)
            if not len(down):
                action[0] = self._live.call("select_arm", (t,))
            elif (arm := (self._awake or self._excluding()).call("select_arm", (t, down))) == NO_ACTION:
                raise self._blocked(down)
            else:
                action[0] = arm
        else:
            arguments = t, self.structure.checked_context(context), down
            chosen = self._choose(*arguments) if time_limit is None else self._in_time(time_limit, *arguments)
            action = self.structure.ordered(chosen)
        self.last_round = t
        if pending is not None:
            pending.latest = t, action
        return action

    def _excluding(self) -> _Methods:
        if self._awake is None:
            from .layers.sleeping import excluding

            self._awake = _Methods(excluding(self._checked, self.policy, self._told))
        return self._awake

    def _choose(self, t: int, context: Any, down: Ints) -> Any:
        if not len(down):
            return self._live.call("select", (t, context), context)
        action = self._excluding().call("select", (t, context, down), context)
        if len(action) and action[0] == NO_ACTION:
            raise self._blocked(down)
        return action

    def _blocked(self, down: Ints) -> NoFeasibleAction:
        largest, n_choices = down.max(initial=0), self.structure.n_choices
        if largest >= n_choices and naming_of(self.structure).count([str(largest)]):
            raise InputError(
                f"exclude holds {largest}, but items are numbered from 0 to {n_choices - 1}. "
                f"For the item with that id, pass the text '{largest}'."
            )
        items = item_list(down, "exclude", n_choices).tolist()
        return NoFeasibleAction(f"There is no feasible action without the items {reprlib.repr(items)}.")

    def _in_time(self, seconds: float, t: int, context: Any, down: Ints) -> Any:
        structure, last = self.structure, self._last_in_time
        down = item_list(down, "exclude", structure.n_choices)

        def greedy() -> Ints | None:
            return estimates.best_action(structure, self.estimates, down)

        state = innermost(self._excluding().state.awake.twin if len(down) else self._checked)
        action, self.timed_out = in_time(seconds, state, lambda: self._choose(t, context, down), greedy)
        if action is None and last is not None and not np.isin(last, down).any():
            action = last
        if action is None:
            actions = getattr(structure, "actions", None)
            action = greedy() if actions is None else actions.argmax(np.zeros(actions.n_items), exclude=down)
        if action is None:
            raise self._blocked(down)
        self._last_in_time = np.array(action)
        return action

    def _note(self, action: Ints) -> Floats:
        note = np.zeros(self.structure.n_items)
        self._live.call("note", (action, note))
        return note

    def update(self, action: ArrayLike, feedback: Feedback, *, round: int | None = None) -> None:
        """Learn from ``Feedback(items, outcomes)``, which ``action`` showed, now or in an earlier round.

        The outcomes may be a dict or a pandas Series, by the items' labels or numbers. ``round`` is what
        ``last_round`` was just after the choice. It can be left out if ``action`` is the very array that
        `select` gave, and for a policy to which the round makes no difference.
        """
        if type(feedback) is not Feedback:
            raise InputError(f"update takes the action and Feedback(items, outcomes), not {feedback!r}.")
        items, outcomes, precisions, context = feedback
        pending, late = self._pending, None
        if round is not None and not (type(round) is int and 0 < round <= self.last_round):
            round = integer(round, "round", least=1, most=self.last_round)
        if pending is not None and (pending.noted or round is not None):
            late = pending.late_round(action, vector(action, INT, "The action"), round)
        if not (
            self._plain_arms
            and late is None is precisions is context
            and self._update_arm(action, items, outcomes)
        ):
            arguments = self._arrays(action, items, outcomes, precisions)
            if pending is not None and late is not None:
                pending.set_aside(self._note)
                fault = self._live.call("update_late", (*arguments, pending.noted[late][1]))
            else:
                context = None if context is None else self.structure.checked_context(context)
                fault = self._live.call("update", (*arguments, context), context)
            if fault:
                raise InputError(explain(self.structure, fault, *arguments))
        if pending is not None:
            if late is None:
                pending.latest = None
            else:
                pending.remove(late)
        self.rounds += 1
        if self.rounds >= self._next_estimate:
            self._estimate_noise()

    def _update_arm(self, action: Any, items: Any, outcomes: Any) -> bool:
        """Learn from an arm and its own valid outcome. Return false if that is not what was given."""
        arm, outcome, (n_arms, low, high) = _only(action), _only(outcomes), self._limits
        if (
            type(arm) is int
            and 0 <= arm < n_arms
            and (items is action or (type(item := _only(items)) is int and item == arm))
            and isinstance(outcome, _NUMBERS)
            and low <= outcome <= high
        ):
            self._live.call("update_arm", (arm, float(outcome)))
            return True
        return False

    def _arrays(self, action: Any, items: Any, outcomes: Any, precisions: Any) -> tuple[Any, ...]:
        structure = self.structure
        if type(outcomes) not in _PLAIN or type(precisions) not in _PLAIN:
            seen = item_numbers(structure, np.ravel(items), "Feedback.items", structure.n_items).tolist()
            outcomes, precisions = (
                naming_of(structure).join_some(seen, each, "Feedback") for each in (outcomes, precisions)
            )
        if precisions is None and structure.noise_by_action:
            precisions = structure.precisions(action, vector(items, INT, "Feedback.items"))
        return (
            vector(action, INT, "The action"),
            vector(items, INT, "Feedback.items"),
            vector(outcomes, FLOAT, "Feedback.outcomes"),
            _NOTHING if precisions is None else vector(precisions, FLOAT, "Feedback.precisions"),
        )

    def warm_start(self, items: Any, outcomes: ArrayLike | None = None) -> None:
        """Learn from past observations, oldest first: a `Log`, or else ``outcomes[k]`` seen on ``items[k]``.

        A log is joined to the items by name. Other items are labels or numbers, in any number. Where no
        rounds are given, observations that follow each other are taken as one round while an action could
        have that many items, and none repeats.
        """
        self._require_history("start from past observations")
        n_rounds = self._live.call("learn", (*history(self.structure, items, outcomes), True))
        self.rounds, self.last_round = self.rounds + n_rounds, self.last_round + n_rounds
        if self.structure.estimates_noise:
            self._estimate_noise()

    def _takes_history(self) -> bool:
        structure = self.structure
        by_item = structure.arms or structure.has_optimiser
        return by_item and self._pending is None and not structure.noise_by_action

    def _require_history(self, wish: str) -> None:
        if not self._takes_history():
            raise InputError(
                f"{self.policy.label} cannot {wish} in this {self.structure.description}: it learns from "
                "rounds of its own choice, not from single observations."
            )

    def _restart(self, sd: Floats) -> None:
        """Take on a fresh state for this noise level, with random numbers that no earlier one had."""
        told, rng = estimates.with_noise(self.structure, sd), getattr(innermost(self._checked), "rng", None)
        self._adopt(self.policy.checked_state(told, self.horizon, rng or policy_rng(0, self.rounds)), told)

    def _relearn(self) -> None:
        """Show a fresh state observations with each item's count, mean and variance."""
        for items, outcomes in estimates.stand_ins(self._summary, self.structure.support):
            self._live.call("learn", (items, outcomes, _NO_ITEMS, False))

    def _estimate_noise(self) -> None:
        sd = estimates.noise_of(self._summary, self.structure.minimize)
        self._next_estimate = int(_NOISE_STEP * self.rounds) + 1
        if np.maximum(sd / self.sd, self.sd / sd).max() > _NOISE_STEP:
            self._restart(sd)
            self._relearn()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the learner to a file that `load_learner` opens. The file appears whole or not at all."""
        from .layers.saving import save_learner

        save_learner(self, path)

    def snapshot(self, *, with_state: bool = True) -> Arrays:
        """Return all that has been learnt, as named arrays."""
        if with_state and not self.policy.copyable:
            raise InputError("This learner keeps what it learns in objects of yours, so it cannot be copied.")
        clocks = [self.rounds, self.last_round, self._next_estimate]
        arrays = contents(self._summary, "items") | {"items/sd": self.sd, "clocks": np.array(clocks, float)}
        if self._pending is not None:
            arrays |= self._pending.snapshot()
        if with_state:
            arrays |= contents(innermost(self._checked), "state")
            arrays |= {} if self._awake is None else contents(self._awake.state.awake.twin, "twin")
        return arrays

    def restore(self, arrays: Arrays, *, with_state: bool = True) -> None:
        """Put a `snapshot` in a fresh learner."""
        for name, array in self._summary._asdict().items():
            array[:] = floats(arrays[f"items/{name}"], f"saved {name}", size=len(array), infinite=True)
        rounds, last_round, self._next_estimate = arrays["clocks"].tolist()
        self.rounds, self.last_round = int(rounds), int(last_round)
        if self._pending is not None:
            self._pending.restore(arrays)
        if self.structure.estimates_noise:
            told = estimates.with_noise(self.structure, arrays["items/sd"])
            self._restart(told.sd) if with_state else self._adopt(self._checked, told)
        if not with_state:
            return
        if fill(innermost(self._checked), "state", arrays):
            if any(name.startswith("twin/") for name in arrays):
                fill(self._excluding().state.awake.twin, "twin", arrays)
            return
        self._require_history("go on from the state that another version of it saved")
        warnings.warn(
            f"{self.policy.label} was saved by another version of it. It goes on from each item's count, "
            "mean and variance, so its choices may differ from the original's.",
            stacklevel=2,
        )
        self._relearn()

    def __reduce__(self) -> Any:
        import cloudpickle  # A user's policy may be a class that pickle cannot name.

        # A compiled state holds addresses, so its copy is made by starting again and filling in the numbers.
        restarts = is_compiled(self._checked) and type(self.policy) is not Policy
        start = self.structure, cloudpickle.dumps(self.policy), self.horizon, self.seeds
        return _copy, (None if restarts else self._checked, *start, self.snapshot(with_state=restarts))


def _copy(
    state: Any, structure: Structure, packed: bytes, horizon: int | None, seeds: Any, arrays: Arrays
) -> Learner:
    policy: Policy = pickle.loads(packed)
    if state is None:
        learner = policy.start(structure, horizon, seeds[0], run=seeds[1])
    else:
        learner = Learner(state, structure, policy, horizon, seeds)
    learner.restore(arrays, with_state=state is None)
    return learner
