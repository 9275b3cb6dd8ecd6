"""The same observations from fewer actions."""

import numpy as np

from ...oracles.backends import ModelBuilder, open_model
from .gaps import Gaps, Plays

_MOST_ITEMS = 2000  # Beyond this, the program can take far longer than the bound did.
_ROUNDING = 1e-10  # The cost may rise by this share, which is within what `verify` allows.


def fewest(gaps: Gaps, plays: Plays) -> Plays:
    """Return plays with no fewer observations and no greater cost, on at most one action a ranked item.

    This is Carathéodory's theorem: they are a vertex of the linear program of the cheapest such plays.
    """
    if len(plays.rates) <= len(gaps) or len(gaps) > _MOST_ITEMS:
        return plays
    ranks, counts = plays.actions.ranks, gaps.counts(*plays)
    # Each row asks for 1, and each column's largest entry is 1, whatever the sizes of the gaps.
    units = ranks.reduce(np.minimum, counts[ranks.entries])
    shares = np.divide(ranks.spread(units), counts[ranks.entries])
    builder = ModelBuilder()
    builder.add_columns(len(units))
    builder.add_rows(ranks.matrix(len(gaps), shares).T, lower=counts > 0)
    vertex = open_model(builder.build()).minimize(plays.actions.gaps * units).x
    if vertex is None:
        return plays
    reduced = Plays(plays.actions, vertex * units).take(vertex > 0)
    seen = counts > 0
    shortfall = max(1.0, float((counts[seen] / gaps.counts(*reduced)[seen]).max()))
    reduced = Plays(reduced.actions, reduced.rates * shortfall)
    return reduced if reduced.cost <= plays.cost * (1 + _ROUNDING) else plays
