"""Problems fitted to a log: with fixed means, or with means for each piece of time."""

import re
import warnings
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from ...core.arrays import Ints, flag, floats, integer
from ...core.errors import InputError
from ...oracles.sets.base import ActionSet
from ..drifting import MOST_PATH_ENTRIES, Piecewise
from .estimates import Summary, rewards_of
from .fitted import RESAMPLES, Fitted
from .log import Log, as_log
from .read import COST_NAMES


class ThinData(UserWarning):
    """Some fitted means or noise levels are not plain averages. The message says which, and what they are."""


def fit(
    log: Log,
    actions: ActionSet | None = None,
    *,
    minimize: bool | None = None,
    family: str | None = None,
    mean_range: tuple[float | None, float | None] | None = None,
    unseen: str = "forbid",
    resamples: int = RESAMPLES,
    pieces: Any = None,
) -> Fitted | Piecewise:
    """Return the semi-bandit whose means and noise are estimated from a log.

    A mean is the average of its item's rows, and Gaussian noise is their standard deviation. A warning and
    the problem's ``notes`` name each exception: see `Summary.means` and `Summary.sd`. Where an item's
    propensity varies, its rows may come from unlike users, so they are weighted by 1 / propensity.

    Parameters
    ----------
    log : Log
    actions : ActionSet, optional
        It is joined to the log by name. The default is a plain bandit, with an arm for each item.
    minimize : bool, optional
        Whether outcomes are costs. By default they are if their column's name holds a word such as
        ``cost``, ``delay`` or ``latency``, or if the actions are routes in a graph with cycles.
    family : {"bernoulli", "gaussian"}, optional
        The default is Bernoulli if all outcomes are 0 or 1.
    mean_range : (float or None, float or None), optional
        As in `SemiBandit`. An average outside it is moved to its end.
    unseen : {"forbid", "average"}
        Whether an item with no row is left out of all actions, or gets the average of all rows.
    resamples : int
        The number of resampled logs behind the bootstrap interval of a lower bound on this problem.
    pieces : int, str or list, optional
        Fit a `Piecewise` problem: with this many pieces of equal numbers of rounds, with pieces of a
        duration such as ``"1D"``, or with new pieces from these times on. In a piece that has no row of
        an item, the item keeps its mean over the whole log.

    Examples
    --------
    >>> import pandas as pd
    >>> log = pa.read_log(pd.DataFrame({"arm": list("aabbbb"), "click": [0, 1, 0, 0, 0, 1]}))
    >>> fit(log).means.tolist()
    [0.5, 0.25]
    """
    options: dict[str, Any] = {"family": family, "mean_range": mean_range, "unseen": unseen}
    log, problem = join_and_fit(log, actions, minimize=minimize, resamples=resamples, **options)
    if problem.notes:
        warnings.warn(" ".join(problem.notes), ThinData, stacklevel=2)
    return problem if pieces is None else piecewise(log, problem, piece_starts(log, pieces))


def join_and_fit(
    log: Log,
    actions: ActionSet | None = None,
    *,
    minimize: bool | None = None,
    family: str | None = None,
    **options: Any,
) -> tuple[Log, Fitted]:
    """Return the log in the actions' item numbers and rounds, and its fit. It gives no warning."""
    log, actions = as_log(log).joined(actions)
    binary = (log.outcomes == 0) | (log.outcomes == 1)
    if family == "bernoulli" and not binary.all():
        raise InputError(f"Bernoulli outcomes are 0 or 1, but the log has {log.outcomes[binary.argmin()]:g}.")
    if minimize is None:
        minimize = actions.needs_costs or _names_a_cost(log.columns["outcome"])
    summary = Summary.of(log.items, log.outcomes, actions.n_items, log.weights)
    family = family or ("bernoulli" if binary.all() else "gaussian")
    options["weighted"] = log.weights is not None
    return log, Fitted(actions, summary, family, minimize=flag(minimize, "minimize"), **options)


def _names_a_cost(heading: str) -> bool:
    """Return whether a heading such as ``avgDelays`` or ``response_time_ms`` holds a word for a cost."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", heading).lower())
    terms = [*words, *map("".join, pairwise(words))]
    return any(re.fullmatch(f"(?:{'|'.join(COST_NAMES)}|latencie)(?:e?s|ms)?", term) for term in terms)


def piece_starts(log: Log, pieces: Any) -> Ints:
    """Return the first row of each piece that has any. A round lies in the piece in which it starts."""
    firsts = np.arange(len(log)) if log.rounds is None else np.flatnonzero(np.diff(log.rounds, prepend=-1))
    if isinstance(pieces, Real):
        count = integer(pieces, "pieces", least=1, most=len(firsts))
        return firsts[np.arange(count) * len(firsts) // count]
    if log.times is None:
        raise InputError(f"pieces={pieces!r} needs a log with times. Without them, pass a number of pieces.")
    import pandas as pd

    times = log.times[firsts]
    try:
        if times.dtype.kind != "M":
            labels = np.sort(floats(pieces, "pieces")).searchsorted(times, "right")
        elif isinstance(pieces, str):
            labels = (times - times[0].astype("datetime64[D]")) // _duration(pieces)
        else:
            dates = pd.to_datetime(list(map(str, pieces)), format="ISO8601", utc=True).tz_localize(None)
            labels = np.sort(dates).searchsorted(times, "right")
    except (TypeError, ValueError):
        raise InputError(
            f"pieces must be a number of pieces, a list of times such as {times[-1]}, or for dates a "
            f"duration such as '1D' or '6h'; not {pieces!r}."
        ) from None
    return firsts.compress(np.append(True, labels[1:] != labels[:-1]))


def _duration(text: str) -> Any:
    import pandas as pd

    if not (duration := pd.Timedelta(text)) > pd.Timedelta(1, "us"):
        raise ValueError(text)
    return duration.to_timedelta64()


def piece_summaries(log: Log, starts: Ints) -> list[Summary]:
    """Return the summary of the rows from each start to the next."""
    if len(starts) * len(log.names) > MOST_PATH_ENTRIES:
        raise InputError(f"{len(starts):,} pieces need over {MOST_PATH_ENTRIES:,} means. Ask for fewer.")
    return [
        Summary.of(
            log.items[rows],
            log.outcomes[rows],
            len(log.names),
            None if log.weights is None else log.weights[rows],
        )
        for rows in map(slice, starts, [*starts[1:], None])
    ]


def piecewise(log: Log, whole: Fitted, starts: Ints, horizon: int | None = None) -> Piecewise:
    """Return the problem with a piece from each of these rows on. A ``horizon`` rescales its time."""
    summaries, family = piece_summaries(log, starts), whole.rewards.family
    # Noise is taken about each piece's own mean, so that the drift does not count as noise.
    counts, _, variances = map(np.array, zip(*summaries))
    freedom = np.maximum(counts - 1, 0)
    within = (freedom * variances).sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
    pooled = Summary(freedom.sum(axis=0) + 1, whole.means, within)
    sd = pooled.estimates(family, whole.actions.maybe_usable)[1] if freedom.any() else whole.rewards.sd
    rewards = [
        rewards_of(family, each.means(family, whole.means).clip(*whole.mean_range), sd) for each in summaries
    ]
    rounds = starts if log.rounds is None else log.rounds[starts]
    return Piecewise(
        rewards,
        starts=rounds if horizon is None else np.ceil(rounds / log.n_rounds * horizon),
        minimize=whole.minimize,
        actions=whole.actions,
        mean_range=whole.mean_range if whole.structure.has_range else None,
    )
