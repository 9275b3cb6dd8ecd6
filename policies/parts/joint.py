"""ESCB's decision, as a part of a user's compiled policy."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import LARGEST, Floats, Ints
from ...core.compile.link import Link
from ...core.errors import InputError
from ...core.jit import compiled
from ...oracles.indexes.deciders import escb_decider
from ...oracles.indexes.lagrangian import BEST, Workspace
from ...oracles.sets.base import ActionSet, as_action_set


@compiled
class ESCBOptimiser(NamedTuple):
    decide: Link
    work: Workspace
    means: Floats
    variances: Floats

    def best(self, means: Floats, variances: Floats, rng: np.random.Generator) -> Ints:
        """Return an action that maximises means·x + √(variances·x). It is valid until the next call."""
        if not len(means) == len(variances) == len(self.means):
            raise InputError("ESCB's decision needs one mean and one variance for each item.")
        for item in range(len(means)):
            if not (abs(means[item]) <= LARGEST and 0 <= variances[item] <= LARGEST):
                raise InputError("ESCB's decision needs finite means, and finite variances of at least 0.")
            self.means[item], self.variances[item] = means[item], variances[item]
        self.work.shuffle(rng)
        self.decide.call((self.means, self.variances, 0.0))
        return self.work.items(BEST)


def escb_optimiser(actions: ActionSet, solver: str = "auto") -> ESCBOptimiser:
    """Return `polyarm.oracles.escb` for a compiled state, which calls its ``best(means, variances, rng)``.

    Ties are broken at random. For costs, negate the means.
    """
    decider = escb_decider(as_action_set(actions), solver)
    return ESCBOptimiser(decider.link, decider.work, *np.zeros((2, actions.n_items)))
