"""The figure of what a policy plays as time goes on."""

from typing import Any

import numpy as np

from ...core.arrays import integer
from ...core.errors import InputError
from ...core.seeding import checked_seed
from ...envs.problem import Problem
from ...policies.names import as_policy
from ..rounds import play_runs
from ..simulate import PolicyLike, checked_checkpoints
from .plots import axis, escaped, finish, runs_title

_PERIODS, _MOST_NAMED, _LEAST_SHARE = 24, 25, 1e-3


def plot_plays_over_time(
    problem: Problem, policy: PolicyLike, horizon: int, *, runs: int = 10, seed: int = 0, ax: Any = None
) -> Any:
    """Draw the share of the rounds in which each item is played, period by period, and return the axis.

    The runs are those of `simulate` with this seed. A result keeps only total plays, so they are played
    here, which takes about three times as long.
    """
    from matplotlib.colors import LogNorm

    if not isinstance(problem, Problem):
        raise InputError(f"plot_plays_over_time takes a problem, such as load(file) gives, not {problem!r}.")
    chosen, horizon = as_policy(policy), int(checked_checkpoints(horizon, None)[-1])
    chosen.require_fit(problem.structure)
    numbers, seed = range(integer(runs, "runs", least=1)), checked_seed(seed)
    ends = np.unique(np.geomspace(1, horizon, _PERIODS).round().astype(np.int64))
    plays = [
        play_runs(problem, chosen, np.array([end]), seed, numbers, horizon=horizon).plays for end in ends
    ]
    shares = np.diff(np.mean(plays, axis=1).T, prepend=0) / np.diff(ends, prepend=0)
    ax, items = axis(ax), np.arange(len(shares))
    colours = {"cmap": "Greys", "norm": LogNorm(_LEAST_SHARE, 1, clip=True), "rasterized": True}
    mesh = ax.pcolormesh(
        np.append(0, ends) + 0.5, np.append(items, len(items)) - 0.5, shares.clip(_LEAST_SHARE), **colours
    )
    ax.figure.colorbar(mesh, ax=ax, label=f"share of rounds, {runs_title([runs]).partition(', ')[0]}")
    if len(items) <= _MOST_NAMED:
        labels = getattr(getattr(problem, "actions", None), "labels", items)
        names = ("–".join(map(str, each)) if isinstance(each, tuple) else each for each in labels)
        ax.set_yticks(items, list(map(escaped, names)), fontsize=8)
    ax.set_xscale("log")
    ax.invert_yaxis()
    return finish(ax, "round", escaped(f"items that {chosen.label} plays"))
