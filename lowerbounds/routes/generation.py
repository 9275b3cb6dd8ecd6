"""Adding rivals to a master until it settles, and making its answer feasible."""

from collections.abc import Callable

import numpy as np

from ..tracker import Tracker
from .master import Master

_LEAST_EVIDENCE = 0.7  # A rival with less is topped up, since steps would take too long to get there.
_ROUNDS = 6
_PROOF_PERIOD = 2


def roughly_feasible(master: Master, rng: np.random.Generator) -> None:
    """Top up a new master until few rivals are far from ruled out."""
    for _ in range(8):
        master.top_up(master.rivals, 1.0)
        master.add_rivals(master.search.quick(master.counts, 0.5, rng))
    master.top_up(master.rivals, 1.0)


def settle(master: Master, accuracy: float, rng: np.random.Generator, grow: Callable[[], None]) -> None:
    """Step, and add rivals, for some rounds or until the error is below ``accuracy``.

    ``grow`` adds the master's own rows or variables.
    """
    search = master.search
    for done in range(_ROUNDS):
        master.step()
        master.step()
        found = search.quick(master.counts, 1 - accuracy / 2, rng)
        evidence = search.multipliers(found, master.counts)[0]
        settled = master.error() < accuracy and evidence.min(initial=1) > 0.9
        master.add_rivals(found)
        if settled or done == _ROUNDS - 1:
            return
        master.top_up(master.rivals, _LEAST_EVIDENCE)
        grow()


def proved_floor(
    master: Master, tracker: Tracker, width: float, iteration: int, rng: np.random.Generator
) -> float:
    """Top a master up until no rival is much violated, and return a floor on the evidence.

    The exact search is slow. So the floor is 0 unless it is due, or the expected ``width`` would be a gain.
    """
    if iteration % _PROOF_PERIOD and width > max(tracker.rtol / 3, tracker.width / 10):
        return 0.0
    margin = min(max(width / 5, tracker.rtol / 5, 1e-7), 0.02)
    search, found = master.search, master.rivals
    while True:
        while len(found.gaps):
            master.add_rivals(found)
            master.top_up(found, 1.0)
            found = search.quick(master.counts, 1 - margin, rng)
        found, floor = search.exact(master.counts, 1 - margin, master.rivals)
        if not len(found.gaps):
            return floor * (1 - margin / 2)  # The spare half makes the proof quicker to check.
