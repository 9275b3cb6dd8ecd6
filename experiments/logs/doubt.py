"""What a fit leaves in doubt: the true means, and whether they stay the same."""

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...envs.logs.estimates import FEW_ROWS, Summary
from ...envs.logs.fitted import Fitted

_GRID = 200
_FALSE_ALARM = 1e-3


def plausible_means(
    fitted: Fitted, count: int, rng: np.random.Generator, *, expected: bool = False
) -> Floats:
    """Return draws of the true means, one a row, from their posterior in a hierarchical model.

    Noise spreads averages further apart than the means are, which would overstate what can be learnt. So the
    means are taken to come from one normal or beta distribution, whose mean μ and standard deviation τ have
    flat priors. A draw takes τ from a geometric grid, then μ, and then each item's mean. With
    ``expected``, that last step gives expectations, so that chance cannot rank an item above a better one.
    """
    seen, result = fitted.summary.counts > 0, np.tile(fitted.means, (count, 1))
    counts, averages = fitted.summary.counts[seen], fitted.summary.averages[seen]
    if fitted.rewards.family == "bernoulli":
        result[:, seen] = _beta_draws(averages, counts, count, rng, expected)
    elif (variances := fitted.rewards.variances[seen]).all():
        result[:, seen] = _normal_draws(averages, variances / counts, count, rng, expected)
    return result.clip(*fitted.mean_range)


def _normal_draws(
    averages: Floats, noise: Floats, count: int, rng: np.random.Generator, expected: bool
) -> Floats:
    taus = np.geomspace(noise.min() / 1e4, 100 * (np.ptp(averages) ** 2 + noise.max()), _GRID)[:, None] ** 0.5
    weights = 1 / (taus**2 + noise)
    totals = weights.sum(axis=1, keepdims=True)
    centres = weights @ averages[:, None] / totals
    likelihoods = (np.log(weights) - weights * (averages - centres) ** 2) / 2
    k = _grid_points(likelihoods, taus, totals**-0.5, count, rng)
    centre, trust = rng.normal(centres[k], totals[k] ** -0.5), (taus**2 * weights)[k]
    means = centre + trust * (averages - centre)
    return np.asarray(means if expected else rng.normal(means, np.sqrt(trust * noise)))


def _beta_draws(
    averages: Floats, counts: Ints, count: int, rng: np.random.Generator, expected: bool
) -> Floats:
    from scipy.special import betaln

    # The beta distribution is worth this many rows, and τ² = μ (1 - μ) / (strength + 1).
    strengths = np.geomspace(1, 100 * counts.sum(), _GRID)[:, None]
    weights = counts * (strengths + 1) / (strengths + counts)
    clicks, misses = (weights @ shares[:, None] + 0.5 for shares in (averages, 1 - averages))
    a, b = strengths * clicks / (clicks + misses), strengths * misses / (clicks + misses)
    likelihoods = betaln(a + counts * averages, b + counts * (1 - averages)) - betaln(a, b)
    k = _grid_points(likelihoods, (strengths + 1) ** -0.5, (clicks + misses) ** -0.5, count, rng)
    centre = rng.beta(clicks[k], misses[k]).clip(TIE, 1 - TIE)
    a, b = strengths[k] * centre + counts * averages, strengths[k] * (1 - centre) + counts * (1 - averages)
    return np.asarray(a / (a + b) if expected else rng.beta(a, b))


def _grid_points(
    likelihoods: Floats, taus: Floats, errors: Floats, count: int, rng: np.random.Generator
) -> Ints:
    """Draw points of the grid. The cell of each is as wide as its τ, and as the standard error of its μ."""
    logs = likelihoods.sum(axis=1) + np.log(taus * errors)[:, 0]
    chances = np.exp(logs - logs.max())
    return rng.choice(_GRID, count, p=chances / chances.sum())


def drifts(fitted: Fitted, pieces: list[Summary]) -> bool:
    """Return whether the items' averages differ between some pieces of a log by more than their noise.

    This is a chi-squared test, on the items and pieces that have several rows and expect several clicks.
    """
    from scipy.special import chdtrc

    counts, averages, _ = map(np.array, zip(*pieces))
    variances = fitted.rewards.variances
    information = counts * variances if fitted.rewards.family == "bernoulli" else counts * (variances > 0)
    counts = np.where(information >= FEW_ROWS, counts, 0)
    centres = (counts * averages).sum(axis=0) / counts.sum(axis=0).clip(1)
    squares = (counts * (averages - centres) ** 2).sum(axis=0)
    freedom = np.count_nonzero(counts) - np.count_nonzero(tested := counts.any(axis=0))
    return bool(freedom and chdtrc(freedom, (squares[tested] / variances[tested]).sum()) < _FALSE_ALARM)
