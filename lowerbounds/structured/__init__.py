"""The bounds C and T* of a structured bandit.

`program` serves any set of means, by a search over its convex pieces. `unimodal`, `lipschitz` and `finite`
replace that search by formulas. `listed` takes the semi-bandits whose divergence is not strictly convex.
"""

from ...envs.structured import StructuredBandit
from ..dispatch import program_bound, register
from . import finite, lipschitz, listed, unimodal

__all__ = ["finite", "lipschitz", "listed", "unimodal"]

register(StructuredBandit)(program_bound)
