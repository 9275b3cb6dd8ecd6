"""Where a policy wins, loses or stops learning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ..result import Result, confidence_interval

RANDOM = "random"

# Regret that grows like √t loses in the last quarter 65% of what it lost in the second, and like ln t 42%.
_STEADY = 0.9
# Below this share of the regret of random play, three equal quarters may be chance.
_MATERIAL = 0.01


def stuck_runs(regret: Floats, checkpoints: Ints, random_regret: float) -> Bools:
    """Return the runs that lost about the same, and not next to nothing, in each of the last 3 quarters."""
    ends = checkpoints[-1] * np.array([0.25, 0.5, 0.75, 1.0])
    quarters = np.diff([np.interp(ends, checkpoints, run) for run in regret])
    least = quarters.min(axis=1)
    return np.asarray((least >= _STEADY * quarters.max(axis=1)) & (least > _MATERIAL * random_regret / 4))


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
