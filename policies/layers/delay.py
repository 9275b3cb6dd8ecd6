"""Feedback that comes late, in batches, in any order or never.

Most policies learn the same from feedback whenever it comes. One that weighs it by the chances of the round
that caused it has two more methods. ``note(action, out)`` writes what it needs of the latest choice, at most
one number an item, and ``update_late(action, feedback, note)`` learns with that.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import UNLIMITED, Floats, Ints, integer
from ...core.errors import InputError
from ...core.jit import compiled
from ...core.seeding import subkey, uniform
from ...envs.problem import Feedback, Structure
from .wrapping import around, innermost, longest_action, most_shown, unchecked

MOST_WAITING_BYTES = 4 * 10**9
MOST_PENDING_ROUNDS, MOST_PENDING_NUMBERS = 100_000, 2**25
_NONE = -1
_FIRST, _LAST, _NEXT, _N_CHOICES, _N_SEEN = range(5)
_TOO_LONG = "A round has more entries than the problem has items, so its feedback cannot be delayed."


class Timing(NamedTuple):
    """When feedback comes in a simulation: after one of the ``delays``, at the next end of a batch."""

    delays: tuple[int, ...] = (0,)
    batch: int = 1

    @classmethod
    def of(cls, delay: Any, batch: Any) -> "Timing":
        """Read a user's arguments. A delay that is infinite, or None in a list, never ends."""
        given = list(delay) if isinstance(delay, Iterable) and not isinstance(delay, str) else [delay or 0]
        if not given:
            raise InputError("delay is an empty list. Pass a number of rounds, or several to draw from.")
        delays = [UNLIMITED if each is None or each == math.inf else integer(each, "delay") for each in given]
        return cls(tuple(delays if len(set(delays)) > 1 else delays[:1]), integer(batch, "batch", least=1))

    def spec(self) -> dict[str, Any]:
        """Return what differs from prompt feedback, as the keys of an experiment file."""
        delays = [None if each == UNLIMITED else each for each in self.delays]
        keys = {"delay": delays if len(delays) > 1 or None in delays else delays[0], "batch": self.batch}
        return {key: value for (key, value), default in zip(keys.items(), (0, 1)) if value != default}


PROMPT = Timing()


def takes_notes(state: Any) -> bool:
    """Return whether a state weighs feedback by the chances of the round that caused it."""
    return hasattr(innermost(state), "update_late")


@compiled
class NoNotes(NamedTuple):
    """A state that learns the same from feedback whenever it comes."""

    state: Any

    def note(self, action: Ints, out: Floats) -> None:
        pass

    def update_late(self, action: Ints, feedback: Feedback, note: Floats) -> None:
        self.state.update(action, feedback)


def late_learner(state: Any) -> Any:
    """Return the state in a form that has ``note`` and ``update_late``."""
    return unchecked(state) if takes_notes(state) else around(NoNotes, state)


@compiled
class Delayed(NamedTuple):
    """A state whose feedback waits in a ring of 2ⁿ rows. Late feedback has no context."""

    state: Any
    late: Any
    delays: Ints
    batch: int
    horizon: int
    key: int
    clock: Ints
    links: Ints
    """In a round's row: the first and last rows that are due then, the row that is due after this one, and
    the lengths of the round's action and feedback."""
    actions: Ints
    seen: Feedback
    notes: Floats

    def select(self, t: int, context: Any) -> Ints:
        self.clock[0] = t
        return self.state.select(t, context)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        t, links, seen, mask = self.clock[0], self.links, self.seen, len(self.links) - 1
        drawn = int(uniform(subkey(self.key, t)) * len(self.delays)) if len(self.delays) > 1 else 0
        due = t + self.delays[drawn]
        if self.batch > 1:
            due += -due % self.batch
        self.keep(t & mask, action, feedback)  # Even if it never comes, as a note may draw random numbers.
        if due <= self.horizon:
            if links[due & mask, _FIRST] == _NONE:
                links[due & mask, _FIRST] = t & mask
            else:
                links[links[due & mask, _LAST], _NEXT] = t & mask
            links[due & mask, _LAST] = t & mask
        row, links[t & mask, _FIRST] = links[t & mask, _FIRST], _NONE
        while row != _NONE:
            n = links[row, _N_SEEN]
            shown = Feedback(seen.items[row, :n], seen.outcomes[row, :n], seen.precisions[row, :n], None)
            self.late.update_late(self.actions[row, : links[row, _N_CHOICES]], shown, self.notes[row])
            row = links[row, _NEXT]

    def keep(self, row: int, action: Ints, feedback: Feedback) -> None:
        links, seen = self.links, self.seen
        if len(action) > self.actions.shape[1] or len(feedback.items) > seen.items.shape[1]:
            raise InputError(_TOO_LONG)
        links[row, _NEXT], links[row, _N_CHOICES], links[row, _N_SEEN] = (
            _NONE,
            len(action),
            len(feedback.items),
        )
        for k in range(len(action)):
            self.actions[row, k] = action[k]
        for k in range(len(feedback.items)):
            seen.items[row, k], seen.outcomes[row, k] = feedback.items[k], feedback.outcomes[k]
            seen.precisions[row, k] = feedback.precisions[k]
        self.late.note(action, self.notes[row])


def delayed(state: Any, structure: Structure, timing: Timing, horizon: int, key: int) -> Any:
    """Return the layer around a state. Random delays are a function of the key and the round."""
    delays = np.minimum(timing.delays, horizon)
    longest = min(int(delays[delays < horizon].max(initial=0)) + timing.batch, horizon)
    n_rows = 1 << (longest - 1).bit_length()
    size, n_seen, n_noted = longest_action(structure), most_shown(structure), _note_size(state, structure)
    if (n_bytes := 8 * n_rows * (5 + size + 3 * n_seen + n_noted)) > MOST_WAITING_BYTES:
        raise InputError(
            f"Feedback that waits for {longest:,} rounds would take {n_bytes / 1e9:,.1f} GB, and the limit "
            f"is {MOST_WAITING_BYTES / 1e9:g} GB. Ask for a shorter delay or batch."
        )
    seen = Feedback(np.zeros((n_rows, n_seen), np.int64), *np.zeros((2, n_rows, n_seen)))
    ring = np.full((n_rows, 5), _NONE), np.zeros((n_rows, size), np.int64), seen, np.zeros((n_rows, n_noted))
    schedule = delays, min(timing.batch, horizon + 1), horizon, key, np.zeros(1, np.int64)
    return around(Delayed, state, late_learner(state), *schedule, *ring)


def _note_size(state: Any, structure: Structure) -> int:
    return structure.n_items if takes_notes(state) else 0


class Pending:
    """The rounds of a live learner that wait for feedback, for a policy to which the round matters.

    A round is noted only once the learner goes on without its feedback, so prompt feedback costs nothing.
    """

    def __init__(self, label: str, refusal: str | None, n_items: int) -> None:
        self._label, self._refusal = label, refusal
        self._most = max(1, min(MOST_PENDING_ROUNDS, MOST_PENDING_NUMBERS // n_items))
        self.latest: tuple[int, Ints] | None = None
        self.noted: dict[int, tuple[Ints, Floats]] = {}
        self._rounds_of: dict[bytes, dict[int, Ints]] = {}

    def set_aside(self, note: Callable[[Ints], Floats]) -> None:
        """Note the latest round if it still waits, before the state changes."""
        if self.latest is not None:
            (t, action), self.latest = self.latest, None
            self.add(t, action, np.zeros(0) if self._refusal else note(action))

    def add(self, t: int, action: Ints, note: Floats) -> None:
        """Keep a round's note, and give up the oldest if there are too many."""
        self.noted[t] = action.copy(), note
        self._rounds_of.setdefault(_key(action), {})[t] = action
        if len(self.noted) > self._most:
            self.remove(next(iter(self.noted)))

    def remove(self, t: int) -> None:
        """Forget a noted round."""
        rounds = self._rounds_of[key := _key(self.noted.pop(t)[0])]
        del rounds[t]
        if not rounds:
            del self._rounds_of[key]

    def snapshot(self) -> dict[str, Any]:
        """Return the waiting rounds as arrays: the noted ones, and then any latest."""
        rounds = {t: action for t, (action, _) in self.noted.items()} | dict(
            [self.latest] if self.latest else []
        )
        return {
            "pending/rounds": np.array(list(rounds), np.int64),
            "pending/lengths": np.array(list(map(len, rounds.values())), np.int64),
            "pending/actions": np.concatenate([np.zeros(0, np.int64), *rounds.values()]),
            "pending/notes": np.array([note for _, note in self.noted.values()]),
        }

    def restore(self, arrays: dict[str, Any]) -> None:
        """Take on a `snapshot`."""
        actions, notes = (
            np.split(arrays["pending/actions"], arrays["pending/lengths"].cumsum()),
            arrays["pending/notes"],
        )
        for k, t in enumerate(arrays["pending/rounds"].tolist()):
            if k < len(notes):
                self.add(t, actions[k], notes[k])
            else:
                self.latest = t, actions[k]

    def late_round(self, given: Any, action: Ints, t: int | None) -> int | None:
        """Return the noted round that some feedback belongs to, or None if it is not late."""
        key = _key(action)
        rounds = self._rounds_of.get(key, {})
        latest = self.latest[0] if self.latest and _key(self.latest[1]) == key else None
        if t is None and not (self.latest and given is self.latest[1]):
            t = next((each for each, chosen in rounds.items() if chosen is given), None)
            if t is None and ((latest and (self._refusal or not rounds)) or not self.noted):
                return None
            if t is None and len(rounds) + bool(latest) > 1 and not self._refusal:
                raise InputError(
                    f"{action.tolist()} was chosen in several rounds that wait for feedback, and "
                    f"{self._label} must know which. Pass round=, which is last_round just after select."
                )
            t = next(iter(rounds), 0) if t is None else t
        if t is None or t == latest:
            return None
        if t not in rounds:
            raise InputError(
                f"No round{f' {t}' * bool(t)} that chose {action.tolist()} waits for feedback. A round takes "
                f"feedback once, and only the last {self._most:,} that wait are kept."
            )
        if self._refusal:
            raise InputError(f"{self._label} {self._refusal}, but that of round {t} is late.")
        return t


def _key(action: Ints) -> bytes:
    return np.sort(action).tobytes()
