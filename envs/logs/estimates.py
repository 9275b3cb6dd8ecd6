"""Means and noise from the counts, averages and variances of some items' outcomes."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.rewards import Bernoulli, Gaussian, Rewards

FEW_ROWS = 5
"""Below this, an item's own standard deviation is too often under half of the true one."""


class Summary(NamedTuple):
    """Each item's number of rows, and the average and sample variance of their outcomes, or else 0."""

    counts: Ints
    averages: Floats
    variances: Floats

    @classmethod
    def of(cls, items: Ints, outcomes: Floats, n_items: int, weights: Floats | None = None) -> "Summary":
        """Return the summary of some rows. Rows of weights w count as (Σ w)² / Σ w²."""

        def average(values: Floats) -> Floats:
            return np.bincount(items, values if weights is None else weights * values, n_items) / totals

        counts = totals = np.bincount(items, weights, n_items)
        totals = np.where(totals > 0, totals, 1)
        if weights is not None:
            counts = np.rint(counts**2 / np.bincount(items, weights**2, n_items).clip(1)).astype(np.int64)
        averages = average(outcomes)
        if ((outcomes == 0) | (outcomes == 1)).all():
            spreads = averages * (1 - averages)
        else:
            # From one of an item's own outcomes, so that a constant item has a variance of exactly 0.
            origins = np.zeros(n_items)
            origins[items] = outcomes
            shifted = outcomes - origins[items]
            spreads = np.maximum(average(shifted**2) - average(shifted) ** 2, 0)
        return cls(counts, averages, spreads * (counts > 1) * counts / np.maximum(counts - 1, 1))

    @property
    def own_noise(self) -> Bools:
        """Which items have rows enough to estimate their own noise."""
        return (self.counts >= FEW_ROWS) & (self.variances > 0)

    @property
    def sd(self) -> Floats:
        """Each item's sample standard deviation or, without `own_noise`, the one pooled over all items."""
        freedom = np.maximum(self.counts - 1, 0)
        return np.sqrt(
            np.where(self.own_noise, self.variances, freedom @ self.variances / max(freedom.sum(), 1))
        )

    def overall(self, family: str) -> float:
        """Return the average of all rows. A rate of clicks counts half a click and half a miss more."""
        half = 0.5 * (family == "bernoulli")
        return float((self.counts @ self.averages + half) / (self.counts.sum() + 2 * half))

    def means(self, family: str, prior: Floats | None = None) -> Floats:
        """Return each item's average, or its ``prior`` if it has no row. The default prior is `overall`.

        A Bernoulli item with n rows and no click gets ½ / (n + ½ / prior): half a click, in as many more
        rows as that takes at the prior's rate. One with no miss is treated likewise.
        """
        guess = np.full(len(self.counts), self.overall(family)) if prior is None else prior
        means = np.where(self.counts > 0, self.averages, guess)
        if family == "bernoulli":
            means = np.where(self.averages == 0, guess / (1 + 2 * self.counts * guess), means)
            means = np.where(self.averages == 1, 1 - (1 - guess) / (1 + 2 * self.counts * (1 - guess)), means)
        return means

    def estimates(self, family: str, usable: Bools) -> tuple[Floats, Floats]:
        """Return `means` and `sd`, where items with little data borrow only from the ``usable`` ones."""
        counts = self.counts * usable
        lenders = self._replace(counts=counts) if counts.max() > 1 else self
        means = self.means(family, np.full(len(counts), lenders.overall(family)))
        return means, np.where(self.own_noise, self.sd, lenders.sd)

    def redrawn(self, rewards: Rewards, rng: np.random.Generator) -> "Summary":
        """Return the summary of another log, with as many rows of each item, drawn from these rewards."""
        counts, freedom = np.maximum(self.counts, 1), np.maximum(self.counts - 1, 1)
        if rewards.family == "bernoulli":
            averages = rng.binomial(self.counts, rewards.means) / counts
            variances = averages * (1 - averages) * counts / freedom
        else:
            averages = rng.normal(rewards.means, rewards.sd / np.sqrt(counts))
            variances = rewards.variances * rng.chisquare(freedom) / freedom
        return Summary(self.counts, averages * (self.counts > 0), variances * (self.counts > 1))


def rewards_of(family: str, means: Floats, sd: Floats) -> Rewards:
    """Return the rewards of a family that can be fitted."""
    return Bernoulli(means) if family == "bernoulli" else Gaussian(means, sd)
