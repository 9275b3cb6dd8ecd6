"""Gaussian problems in which an action shows linear functions of the means. Start at `program`.

Those are linear arms, semi-bandits with a known covariance, and semi-bandits that show only sums.

- `design` says what each action shows, and in which directions the means can move.
- `program` is exact on a list of the actions. It is solved by `interior`, and `ranges` keeps its
  alternatives within the range of the means.
- `compared` gives an interval where the actions are too many to list.
"""

from ...envs.correlated import CorrelatedStructure, SumStructure
from ..dispatch import program_bound, register
from . import compared as compared

register(CorrelatedStructure, SumStructure)(program_bound)
