"""Learners played against a log in place of a simulated world."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TYPED_PRECISION, Floats, Ints, integer
from ...core.errors import InputError
from ...core.jit import compiled
from ...core.progress import progress_bar
from ...core.seeding import checked_seed, policy_rng
from ...envs.logs.fit import join_and_fit
from ...envs.logs.fitted import Fitted
from ...envs.logs.log import Log
from ...envs.problem import Feedback, Problem, Structure
from ...oracles.sets.base import ActionSet
from ...policies.base import Policy
from ..intervals import confidence_interval
from ..rounds import play_runs
from ..simulate import Policies
from .intervals import Estimate, estimate, possible, unknown_value
from .named import labelled_on, numbering_notes
from .result import Replay
from .weights import logged_value, propensities_of, propensity_notes, weighted_values

RUNS = 10

_MOST_RUNS = 1000  # More would take time, and hardly narrow an interval that is already the log's own.
_SPARE = 4.0  # standard deviations of the number of rounds that a log yields


@compiled
class LogWorld(NamedTuple):
    """Reads on until each item of the action has had a row. Its `gap` is the sum of their outcomes."""

    items: Ints
    logged: Floats
    cursor: Ints
    """The next row to read. It lies beyond the end once a round has found too few."""
    places: Ints
    """Where each item that is waited for stands in the action, counted from 1; else 0."""
    item_precisions: Floats
    outcomes: Floats
    precisions: Floats

    def context(self, t: int) -> None:
        return None

    def step(self, t: int, action: Ints) -> Feedback:
        for k in range(len(action)):
            self.places[action[k]], self.precisions[k] = k + 1, self.item_precisions[action[k]]
        row, waiting = self.cursor[0], len(action)
        while waiting and row < len(self.items):
            item = self.items[row]
            if self.places[item]:
                self.outcomes[self.places[item] - 1] = self.logged[row]
                self.places[item] = 0
                waiting -= 1
            row += 1
        self.cursor[0] = len(self.items) + 1 if waiting else row
        return Feedback(action, self.outcomes[: len(action)], self.precisions[: len(action)], None)

    def gap(self, t: int, action: Ints) -> float:
        total = 0.0
        for k in range(len(action)):
            total += self.outcomes[k]
        return total


class _Stream(Problem):
    """Some rows, which the runs of one policy read one after another."""

    def __init__(self, structure: Structure, items: Ints, outcomes: Floats) -> None:
        self.structure, n_items = structure, structure.n_items
        scratch = np.zeros(1, np.int64), np.zeros(n_items, np.int64), structure.item_precisions
        self._world = LogWorld(items, outcomes, *scratch, np.zeros(n_items), np.zeros(n_items))

    def world(self, key: int, horizon: int) -> LogWorld:
        return self._world

    @property
    def ran_out(self) -> bool:
        return bool(self._world.cursor[0] > len(self._world.items))


def replay(
    log: Log,
    policies: Policies,
    actions: ActionSet | None = None,
    *,
    horizon: int | None = None,
    runs: int | None = None,
    seed: int = 0,
    minimize: bool | None = None,
    family: str | None = None,
    mean_range: tuple[float | None, float | None] | None = None,
    progress: bool | None = None,
) -> Replay:
    """Return what each policy would have earned a round, from the outcomes in a log.

    A learner is replayed, after Li, Chu, Langford and Wang (2011). Each row is first kept with chance
    (least propensity) / (its propensity), which makes the log uniform. The learner then chooses, and is
    shown the next row of each item of its action; other rows are passed over. It keeps its choice while it
    waits, which gives the same distribution as asking it again at each row. Runs follow one another in the
    log, so they are independent, and each is distributed as a run of `simulate` on the true problem.

    A policy that does not learn, and whose ``marginals(structure)`` gives each item's chance of being
    played, is evaluated on all rows by plain and by self-normalised inverse propensity weights.

    Parameters
    ----------
    log : Log
    policies : list or dict
        As in `simulate`. ``"always:NAME"`` plays the item that the log calls NAME.
    actions, minimize, family, mean_range
        As in `fit`. Learners are told the fitted noise, and may not play an item that has no row.
    horizon, runs : int, optional
        The rounds of a run, and the number of runs. The default of either is what the log has room for,
        and with neither there are 10 runs. The interval of a single run is for the actions that this run
        played, and not for the policy's average.
    seed : int
    progress : bool, optional
    """
    log, fitted = join_and_fit(log, actions, minimize=minimize, family=family, mean_range=mean_range)
    chosen = labelled_on(fitted.actions, policies)
    return replay_fitted(log, fitted, chosen, horizon, runs, checked_seed(seed), progress)


def replay_fitted(
    log: Log,
    fitted: Fitted,
    policies: dict[str, Policy],
    horizon: int | None = None,
    runs: int | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Replay:
    """Like `replay`, on what `join_and_fit` gives."""
    structure = fitted.structure
    if log.propensities is not None and log.rounds is None and fitted.actions.size > 1:
        raise InputError("These actions hold several items, so a log with propensities needs its rounds too.")
    for policy in policies.values():
        policy.require_fit(structure)
    items, outcomes = _made_uniform(log, fitted, seed)
    horizon, runs = _plan(len(items), fitted, horizon, runs)
    estimates, plain, values, short = {}, {}, {}, []
    with progress_bar(progress, total=len(policies) * runs * horizon, unit=" rounds", unit_scale=True) as bar:
        for label, policy in policies.items():
            if (marginals := _marginals(policy, structure)) is not None:
                plain[label], estimates[label] = weighted_values(log, fitted, marginals)
                bar.update(runs * horizon)
                continue
            stream = _Stream(structure, items, outcomes)
            values[label], plays = _play(stream, policy, horizon, runs, seed, bar.update)
            estimates[label] = _value(fitted, values[label], plays, horizon)
            short += [label] * (len(values[label]) < runs)
    notes = [*propensity_notes(log, fitted), *filter(None, [fitted.unseen_note])]
    notes += numbering_notes(fitted.actions, policies)
    if values and len(items) < len(log) / 2:
        notes.append(f"Making the log uniform for the learners kept {len(items):,} of {len(log):,} rows.")
    if short:
        notes.append(
            f"The log ran out before {', '.join(short)} had played {_count(runs, horizon)}. It is too short, "
            "or its items are not spread evenly through it. If its order means nothing, shuffle its rows."
        )
    return Replay(estimates, plain, logged_value(log, fitted), horizon, values, fitted.minimize, notes)


def _marginals(policy: Any, structure: Structure) -> Floats | None:
    if (
        not hasattr(policy, "marginals")
        or (given := policy.marginals(seen := policy.fitted(structure))) is None
    ):
        return None
    name, result = f"The marginals of {policy.label}", np.zeros(structure.n_items)
    chances = seen.actions.vector(given, name)
    result[slice(None) if seen is structure else structure.open_arms] = chances
    usable, size = structure.actions.maybe_usable, structure.actions.size  # type: ignore[attr-defined]
    if not ((result >= 0) & (result <= usable)).all() or not 0 < result.sum() <= size * (1 + TYPED_PRECISION):
        raise InputError(f"{name} must be chances of items that have rows, and add up to at most {size}.")
    return result


def _made_uniform(log: Log, fitted: Fitted, seed: int) -> tuple[Ints, Floats]:
    """Return the items and outcomes of the rows that rejection keeps, in which all usable items are alike."""
    chances = propensities_of(log, fitted)
    if not (usable := fitted.actions.maybe_usable).all():
        chances = np.where(usable[log.items], chances, np.inf)
    if (least := chances.min()) == chances.max():
        return log.items, log.outcomes
    # A stream that no run uses. A simulated log may well have been drawn from default_rng(seed) itself.
    kept = np.flatnonzero(policy_rng(seed, _MOST_RUNS).random(len(log)) < least / chances)
    return log.items[kept], log.outcomes[kept]


def _plan(n_rows: int, fitted: Fitted, horizon: int | None, runs: int | None) -> tuple[int, int]:
    """Return a horizon and a number of runs, by default such that a uniform log all but surely lasts."""
    # Waiting for each of m items takes 1 + 1/2 + ... + 1/m times as long as waiting for one.
    wait = fitted.actions.maybe_usable.sum() * (1 / np.arange(1, fitted.actions.size + 1)).sum()
    rounds = int(max(1, n_rows / wait / 2, n_rows / wait - _SPARE * math.sqrt(n_rows / wait)))
    runs = None if runs is None else integer(runs, "runs", least=1, most=_MOST_RUNS)
    if horizon is None:
        runs = runs or min(RUNS, rounds)
        return max(1, rounds // runs), runs
    if (horizon := integer(horizon, "horizon", least=1)) > n_rows:
        raise InputError(f"The horizon is {horizon:,}, but this log yields about {rounds:,} rounds.")
    return horizon, runs or min(max(1, rounds // horizon), _MOST_RUNS)


def _play(
    stream: _Stream, policy: Policy, horizon: int, runs: int, seed: int, advance: Any
) -> tuple[Floats, Ints]:
    """Return the mean outcome of each run that the log lasts for, and the plays of each item in them."""
    values, plays = [], np.zeros(stream.structure.n_items, np.int64)
    for run in range(runs):
        played = play_runs(stream, policy, np.array([horizon]), seed, range(run, run + 1), advance)
        if stream.ran_out:
            break
        values.append(played.regret[0, 0] / horizon)
        plays += played.plays[0]
    return np.array(values), plays


def _count(runs: int, horizon: int) -> str:
    return f"{runs:,} run{'s' * (runs != 1)} of {horizon:,} round{'s' * (horizon != 1)}"


def _value(fitted: Fitted, values: Floats, plays: Ints, horizon: int) -> Estimate:
    """Return an interval that holds both the spread between runs and the noise of the rows that they read."""
    rounds, method = len(values) * horizon, _count(len(values), horizon)
    if not plays.any():
        return unknown_value(fitted, method)
    noise = math.sqrt(plays @ fitted.rewards.variances) / rounds
    result = estimate(fitted, values.mean(), noise, plays.sum(), plays.sum() / rounds, method)
    if len(values) == 1:
        return result._replace(method=f"{method}; the interval is for that run alone")
    sign = 1 if fitted.minimize else -1
    ends = [sign * float(end) for end in confidence_interval(sign * values)]
    return possible(fitted, result.including(min(ends), max(ends)))
