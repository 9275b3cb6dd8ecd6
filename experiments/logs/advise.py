"""Policies compared on the problems that a log leaves plausible."""

from typing import Any

import numpy as np

from ...core.arrays import Floats, integer
from ...core.errors import InputError
from ...core.progress import progress_bar
from ...core.seeding import checked_seed, policy_rng
from ...envs.logs.fit import join_and_fit, piece_starts, piece_summaries, piecewise
from ...envs.logs.fitted import Fitted
from ...envs.logs.log import Log, as_log
from ...lowerbounds.dispatch import lower_bound
from ...oracles.sets.base import ActionSet
from ...policies.base import Policy
from ...policies.baselines import Fixed
from ..rounds import play_runs
from ..simulate import MOST_ROUNDS, Policies, PolicyLike
from .advice import FAVOURITE, Advice
from .doubt import drifts, plausible_means
from .named import fixed_actions, labelled_on
from .replay import replay_fitted
from .result import LOGGED
from .weights import logged_value

HORIZON, SCENARIOS = 10_000, 50

_PIECES = 8
_DRAWS = 400  # enough that the best action on average does not owe its place to a few of them
_BOUND_SECONDS = 5.0
_Z = 1.96
_ONE_ITEM = (
    "No actions were given, so each round plays one item. If you choose routes or sets of items, this is "
    "not your problem: pass its actions."
)


def advise(
    log: Log,
    policies: Policies | None = None,
    actions: ActionSet | None = None,
    *,
    baseline: PolicyLike | None = None,
    horizon: int = HORIZON,
    runs: int = SCENARIOS,
    minimize: bool | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Advice:
    """Return which policy to deploy, and what it should gain over doing nothing.

    Each policy is simulated in ``runs`` scenarios, whose means are drawn from those that the log leaves
    plausible. If the log's means drift, every scenario is its piecewise fit, spread over the horizon.

    Parameters
    ----------
    log : Log
    policies : list or dict, optional
        The default is the usual learners, with those that forget if the means drift, and otherwise the one
        action that the log favours.
    actions, minimize
        As in `fit`.
    baseline : Policy or str, optional
        What doing nothing is. The default is the logging policy or, if the log does not show its actions,
        the action that the log favours. ``"always:NAME"`` plays the item that the log calls NAME.
    horizon, runs, seed : int
    progress : bool, optional
    """
    horizon = integer(horizon, "horizon", least=_PIECES, most=MOST_ROUNDS)
    runs, seed = integer(runs, "runs", least=20, most=10_000), checked_seed(seed)
    given = as_log(log)
    log, fitted = join_and_fit(given, actions, minimize=minimize)
    rng, starts = policy_rng(seed, runs), piece_starts(log, min(_PIECES, log.n_rounds))
    ordered = log.times is not None or "round" in log.columns
    drift = ordered and drifts(fitted, piece_summaries(log, starts))
    expected = plausible_means(fitted, _DRAWS, rng, expected=True).mean(axis=0)
    favourite = Fixed(action=fitted.with_means(expected, fitted.rewards.sd).best_action)
    chosen = labelled_on(
        fitted.actions, _candidates(fitted, favourite, drift) if policies is None else policies
    )
    logged = logged_value(log, fitted) if baseline is None else None
    base = {} if logged else labelled_on(fitted.actions, [baseline] if baseline else {FAVOURITE: favourite})
    chosen |= base
    if LOGGED in chosen:
        raise InputError(f"{LOGGED!r} stands for the logging policy. Choose another label.")
    # The favourite was picked for its luck in this log, so the log would flatter it.
    fair = {label: policy for label, policy in chosen.items() if policy is not favourite}
    replayed = replay_fitted(log, fitted, fair, seed=seed, progress=progress)

    scenarios: list[Any]
    if drift:
        scenarios = [piecewise(log, fitted, starts, horizon)] * runs
    else:
        scenarios = [fitted.with_means(row, fitted.rewards.sd) for row in plausible_means(fitted, runs, rng)]
    totals = _totals(scenarios, fitted, chosen, horizon, seed, progress)
    if logged and (drift or fitted.weighted):  # What the logger earned then owes to more than its shares.
        totals[LOGGED] = horizon * rng.normal(logged.value, (logged.high - logged.low) / (2 * _Z), runs)
    elif logged:
        shares = fitted.summary.counts / log.n_rounds
        totals[LOGGED] = horizon * np.array([shares @ scenario.means for scenario in scenarios])

    bound = None if drift else lower_bound(fitted, rtol=0.01, time_limit=_BOUND_SECONDS, progress=progress)
    if bound and bound.status == "interrupted":
        raise KeyboardInterrupt
    fixed = fixed_actions(fitted.actions, chosen)
    notes = [_reading(log, fitted), *fitted.notes]
    if actions is None and (given.n_rounds < len(given) or isinstance(given.names[0], tuple)):
        notes.insert(1, _ONE_ITEM)
    if drift:
        notes.append(
            f"The means drift. Each scenario repeats the log's changes, in {len(starts)} steps over the "
            "horizon, so the ranges leave out other changes and the error of the fitted means."
        )
    return Advice(totals, next(iter(base), LOGGED), fixed, horizon, fitted.minimize, replayed, bound, notes)


def _candidates(fitted: Fitted, favourite: Policy, drift: bool) -> dict[str, PolicyLike]:
    if fitted.structure.arms:
        names = ["thompson", "ucb1", *(["sw-ucb", "cusum-ucb"] if drift else ["kl-ucb"])]
    else:
        names = ["cts", "cucb", *(["sw-cts", "cd-cucb"] if drift else [])]
    learners: dict[str, PolicyLike] = {name: name for name in names}
    return learners if drift else learners | {FAVOURITE: favourite}


def _totals(
    scenarios: list[Any],
    fitted: Fitted,
    policies: dict[str, Policy],
    horizon: int,
    seed: int,
    progress: bool | None,
) -> dict[str, Floats]:
    """Return the sum of the means of what each policy plays, in each scenario."""
    totals, sign = {label: np.zeros(len(scenarios)) for label in policies}, -1 if fitted.minimize else 1
    rounds = len(scenarios) * len(policies) * horizon
    with progress_bar(progress, total=rounds, unit=" rounds", unit_scale=True) as bar:
        for run, scenario in enumerate(scenarios):
            optima = [row[fitted.actions.heaviest(sign * row)].sum() for row in np.atleast_2d(scenario.means)]
            optimum = np.diff(getattr(scenario, "starts", [0]), append=horizon) @ optima
            for label, policy in policies.items():
                played = play_runs(
                    scenario, policy, np.array([horizon]), seed, range(run, run + 1), bar.update
                )
                totals[label][run] = optimum - sign * played.regret[0, 0]
    return totals


def _reading(log: Log, fitted: Fitted) -> str:
    columns = ", ".join(f"{role} {column!r}" for role, column in log.columns.items())
    return (
        f"Read {len(log):,} rows, with the {columns}. The model: {fitted.structure.model}, so "
        f"{'less' if fitted.minimize else 'more'} is better."
    )
