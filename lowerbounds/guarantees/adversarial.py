"""Regret bounds against an adversary, on losses of at most ``unit``, at round t of a run of T rounds.

Each is a/η + b η t, at the rate η that balances the two terms at T. FPL's is Theorem 1 of Neu and
Bartók (2016), and the manual's proofs derive OSMD's.
"""

import math

from ...oracles.sets.base import ActionSet
from ...oracles.sets.listing import equal_sizes
from .functions import RegretBounds


def dimensions(actions: ActionSet) -> tuple[int, int]:
    """Return d, the number of items that are in some action, and m, the size of the largest action."""
    m = max(actions.size, 1)
    return max(int(actions.usable.sum()), m), m


def entropy_range(actions: ActionSet) -> float:
    """Return ln(d/m), plus 1 if actions differ in size: m times this bounds the entropy's range."""
    d, m = dimensions(actions)
    return math.log(d / m) + (not equal_sizes(actions))


def fpl_bounds(actions: ActionSet, unit: float) -> RegretBounds:
    """Return m D/η + 2 η m d t + d t/(e M), with D = 1 + ln(d/m). At t = T it is 3 m √(2 d T D)."""
    d, m = dimensions(actions)
    scale = unit * m * math.sqrt(2 * d * (1 + math.log(d / m)))
    formulas = {"gap-free": lambda t, horizon: scale * (horizon + 2 * t) / math.sqrt(horizon)}
    return RegretBounds("fpl", formulas, unit * m, tuned=True)


def osmd_bounds(actions: ActionSet, unit: float, potential: str) -> RegretBounds:
    """Return m ln(d/m)/η + η d t/2 for the entropy, and √(m d) (2/η + η t) for the square root.

    At t = T these are √(2 m d T ln(d/m)) and 2 √(2 m d T).
    """
    d, m = dimensions(actions)
    scale = unit * math.sqrt(m * d * (entropy_range(actions) / 2 if potential == "entropy" else 2))
    formulas = {potential: lambda t, horizon: scale * (horizon + t) / math.sqrt(horizon)}
    return RegretBounds("osmd", formulas, unit * m, tuned=True)
