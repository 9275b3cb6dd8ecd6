"""Where a policy wins, loses or stops learning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ..intervals import confidence_interval
from ..result import Result

RANDOM = "random"

# Regret that grows like √t loses in the last eighth 61% of what it lost in the third, and like ln t 33%.
_STEADY = 0.9
# One run of a slow learner can be that steady by chance. A run that keeps to a wrong action is steadier.
_LOCKED = 0.97
# Below this share of the regret of random play, equal losses may be chance.
_MATERIAL = 0.01


def _steady(losses: Floats, share: float) -> Bools:
    return np.asarray(losses.min(axis=-1) >= share * losses.max(axis=-1))


def stuck_runs(regret: Floats, checkpoints: Ints, random_regret: float) -> Bools:
    """Return the runs that lost about the same, and not next to nothing, in each of the last 6 eighths.

    Random exploration makes a run's losses uneven, so the runs that are left are also judged by their mean.
    """
    ends = checkpoints[-1] * np.arange(2, 9) / 8
    losses = np.diff([np.interp(ends, checkpoints, run) for run in regret])
    material: Bools = losses.min(axis=1) > _MATERIAL * random_regret / 8
    stuck: Bools = _steady(losses, _LOCKED) & material
    return material if stuck.all() or _steady(losses[~stuck].mean(axis=0), _STEADY) else stuck


def stuck_counts(result: Result) -> dict[str, int]:
    """Return the number of runs in which each policy stopped learning."""
    scale = result.regret[RANDOM] if RANDOM in result.regret else np.vstack(list(result.regret.values()))
    return {
        label: int(stuck_runs(regret, result.checkpoints, scale[:, -1].mean()).sum())
        for label, regret in result.regret.items()
    }


class Verdict(NamedTuple):
    """How one policy did on one instance.

    ``outcome`` is "wins", "loses", "ties", "stops learning", "fails" or "does not fit".
    """

    outcome: str
    reason: str


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def verdict(result: Result, label: str, baselines: Sequence[str]) -> Verdict:
    """Compare final regrets run by run, as the runs share their noise. All intervals hold together at 95%."""
    finals = {name: regret[:, -1] for name, regret in result.regret.items()}
    own, rivals = finals[label], [name for name in baselines if name in finals and name != label]
    level = 1 - 0.05 / max(len(rivals), 1)
    beaten = [name for name in rivals if confidence_interval(own - finals[name], level)[1] < 0]
    better = [name for name in rivals if confidence_interval(finals[name] - own, level)[1] < 0]
    level_with = [name for name in rivals if name not in beaten + better]
    groups = (
        ("more regret than", better),
        ("less regret than", beaten),
        ("no clear difference from", level_with),
    )
    reason = "; ".join(f"{words} {_listed(names)}" for words, names in groups if names) or "no baseline ran"
    stuck = stuck_counts(result)
    if stuck[label] > min((stuck[name] for name in rivals), default=0):
        return Verdict("stops learning", f"in {stuck[label]:,} of {len(own):,} runs; {reason}")
    return Verdict("loses" if better else "wins" if beaten and not level_with else "ties", reason)
