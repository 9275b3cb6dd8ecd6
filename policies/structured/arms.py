"""The estimates of single arms, with the divergence and the kl-UCB index of their family."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints
from ...core.families import BernoulliFamily, ExponentialFamily, GaussianFamily, PoissonFamily
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ..classic.positive import ArmSums, FamilySums
from ..parts.arms import own_position
from ..parts.choice import random_below
from ..parts.distances import kl_index

GAUSSIAN, BERNOULLI, POISSON, EXPONENTIAL, OWN = range(5)
NONE = -1

HUGE = 1e100
"""Stands for an infinite divergence, so that 0 times it is 0."""

_PRECISION_RANGE = (
    1e12  # An arm with less noise, or none, counts as this much more precise than the noisiest.
)

_GAUSSIAN, _BERNOULLI, _POISSON, _EXPONENTIAL = (
    GaussianFamily(),
    BernoulliFamily(),
    PoissonFamily(),
    ExponentialFamily(),
)


@compiled
class Arms(NamedTuple):
    """An arm's *value* is its mean, negated if that is a cost. One compiled type serves four families."""

    kind: int
    own: Any
    """A user's own family, if that is the kind."""
    origin: float
    width: float
    """Bounded outcomes are Bernoulli ones once ``origin`` is taken off and they are divided by this."""
    precisions: Floats
    """1/σ² for Gaussian arms, and otherwise 1."""
    totals: ArmSums
    counts: Floats
    values: Floats
    down: Bools
    """The arms that cannot be played in this round."""
    rng: np.random.Generator

    def add(self, arm: int, outcome: float) -> None:
        """Record one outcome."""
        self.counts[arm] += 1
        self.totals.sums[arm] += outcome
        self.values[arm] = self.totals.sign * self.totals.sums[arm] / self.counts[arm]

    def learn(self, action: Ints, feedback: Feedback) -> None:
        """Record the outcome of the arm played."""
        self.add(action[0], feedback.outcomes[own_position(action, feedback)])

    def share(self, value: float) -> float:
        """Return the Bernoulli mean that stands for a value of bounded outcomes."""
        return min(max((self.totals.sign * value - self.origin) / self.width, 0.0), 1.0)

    def divergence(self, arm: int, value: float, other: float) -> float:
        """Return the divergence of one outcome of the arm, from one value to another."""
        if value == other:
            return 0.0
        mean, shift = self.totals.sign * value, self.totals.sign * (other - value)
        if self.kind == GAUSSIAN:
            return self.precisions[arm] * _GAUSSIAN.divergence(mean, shift)  # type: ignore[no-any-return]
        if self.kind == BERNOULLI:
            result = _BERNOULLI.divergence(self.share(value), self.share(other) - self.share(value))
        elif self.kind == POISSON:
            result = _POISSON.divergence(mean, shift)
        elif self.kind == EXPONENTIAL:
            result = _EXPONENTIAL.divergence(mean, shift)
        else:
            result = self.own.divergence(mean, shift)
        return result if result < HUGE else HUGE

    def evidence(self, arm: int, value: float) -> float:
        """Return N d(μ̂, ``value``): the log-likelihood ratio against the arm having this value."""
        return self.counts[arm] * self.divergence(arm, self.values[arm], value)  # type: ignore[no-any-return]

    def upper(self, arm: int, level: float) -> float:
        """Return the greatest value whose `evidence` is at most ``level``. It is infinite if unplayed."""
        value: float = self.values[arm]
        if self.counts[arm] == 0:
            return math.inf
        if self.kind == GAUSSIAN:
            return value + math.sqrt(2 * level / (self.counts[arm] * self.precisions[arm]))
        if self.kind == BERNOULLI:
            share = self.share(value) if self.totals.sign > 0 else 1 - self.share(value)
            return value + self.width * (kl_index(share, level / self.counts[arm]) - share)
        sign, sums = self.totals.sign, self.totals.sums
        if self.kind == OWN:
            return sign * FamilySums(self.own, sign, self.counts, sums).score(arm, level, self.rng)
        return sign * self.totals.index(arm, level)

    def least_played(self, scores: Floats, least: float) -> int:
        """Return the least played arm that is up and has a score of ``least`` or more, or `NONE`."""
        chosen, fewest, n_tied = NONE, math.inf, 0
        for arm in range(len(scores)):
            if scores[arm] >= least and self.counts[arm] <= fewest and not self.down[arm]:
                n_tied, fewest = n_tied + 1 if self.counts[arm] == fewest else 1, self.counts[arm]
                if n_tied == 1 or random_below(n_tied, self.rng) == 0:
                    chosen = arm
        return chosen

    def leader(self, values: Floats) -> int:
        """Return the arm of greatest value that is up. Of several, it is the least played."""
        best = -math.inf
        for arm in range(len(values)):
            if values[arm] > best and not self.down[arm]:
                best = values[arm]
        return self.least_played(values, best - TIE * abs(best))

    def short_of(self, plays: float) -> int:
        """Return the least played arm that is up, if it has fewer than so many plays, or else `NONE`."""
        for arm in range(len(self.counts)):
            if self.counts[arm] < plays and not self.down[arm]:
                return self.least_played(self.counts, 0.0)
        return NONE


def arms_of(structure: Structure, rng: np.random.Generator) -> Arms:
    """Return the arms before any play. Bounded ones count as Bernoulli, and sub-Gaussian as Gaussian."""
    (low, high), (counts, sums, values) = structure.support, np.zeros((3, structure.n_items))
    kind = BERNOULLI if math.isfinite(high - low) else GAUSSIAN
    kind = {"poisson": POISSON, "exponential": EXPONENTIAL}.get(structure.family, kind)
    kind, own = (OWN, structure.reward_family) if structure.own_family else (kind, _GAUSSIAN)
    precisions = structure.item_precisions if kind == GAUSSIAN else np.ones(len(counts))
    return Arms(
        kind,
        own,
        *((low, high - low) if kind == BERNOULLI else (0.0, 1.0)),
        np.minimum(precisions, _PRECISION_RANGE * precisions.min()),
        ArmSums(False, kind == POISSON, structure.sign, counts, sums),
        counts,
        values,
        np.zeros(len(counts), np.bool_),
        rng,
    )
