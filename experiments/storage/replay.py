"""Playing stored runs again, to see whether a user's code still makes them.

No reading of code can find all that it depends on, such as a dictionary of settings or a data file.
"""

import numpy as np

from ...core.arrays import Bools
from ..rounds import Runs, play_runs
from ..workers import Job

_REPLAY_SECONDS, _MOST_REPLAYED = 10.0, 3

# Another processor may round a sum of gaps differently.
_SAME_REGRET = 1e-9


def repeats(job: Job, label: str, is_stored: Bools, stored: Runs) -> bool:
    """Return whether the first stored runs come out as before, as far as about ten seconds play them."""
    problem, policies, checkpoints, seed, timing = job
    horizon, left = int(checkpoints[-1]), _REPLAY_SECONDS
    for run in np.flatnonzero(is_stored)[:_MOST_REPLAYED].tolist():
        share = left / max(stored.seconds[run], 1e-9)
        reached = checkpoints[: max(1, np.count_nonzero(checkpoints <= share * horizon))]
        again = play_runs(
            problem, policies[label], reached, seed, range(run, run + 1), horizon=horizon, timing=timing
        )
        if not np.allclose(again.regret[0], stored.regret[run, : len(reached)], rtol=_SAME_REGRET, atol=0):
            return False
        if reached[-1] == horizon and not np.array_equal(again.plays[0], stored.plays[run]):
            return False
        if (left := left - stored.seconds[run]) <= 0:
            break
    return True
