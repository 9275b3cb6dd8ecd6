"""Adding rivals to a master until it settles, and making its answer feasible."""

from collections.abc import Callable, Iterator

import numpy as np

from ...core.arrays import Floats
from ..tracker import Tracker
from .master import Master

_LEAST_EVIDENCE = 0.7  # A rival with less is topped up, since steps would take too long to get there.
_ROUNDS = 6
_MOST_SEARCHES = 8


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


def proved_floors(
    master: Master, tracker: Tracker, width: float, rng: np.random.Generator
) -> Iterator[tuple[float, Floats]]:
    """Top a master up until no rival is much violated, if the interval is expected to have this ``width``.

    On the way, yield floors on the evidence, each with the multipliers that prove it.
    """
    # Many rivals have evidence near 1, so the label search is the quicker the further below 1 it may stop.
    margin = min(max(width / 2, 0.4 * (tracker.rtol - width), 1e-7), 0.05)
    search, found, level = master.search, master.rivals, 1 - margin
    for _ in range(_MOST_SEARCHES):
        while len(found.gaps):
            master.add_rivals(found)
            master.top_up(found, 1.0)
            found = search.quick(master.counts, level, rng)
        multipliers = search.grid(master.counts, level, master.rivals)
        found, floor, _ = search.below(master.counts, level, multipliers, search.room)
        found = found.take(search.multipliers(found, master.counts)[0] < np.inf)
        if floor > 0:
            yield floor * (1 - margin / 50), multipliers  # The spare share covers rounding.
        if floor > 1 - 1.3 * margin or tracker.width <= tracker.rtol:
            return
        if not len(found.gaps) and not search.enlarge():
            return
