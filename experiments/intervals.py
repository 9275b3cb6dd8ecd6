"""Means over runs, with their standard errors and confidence intervals."""

import math

import numpy as np

from ..core.arrays import Floats


def standard_error(samples: Floats) -> Floats:
    """Return the standard error of the mean over the first axis: NaN for a single run."""
    if len(samples) < 2:
        return np.full(samples.shape[1:], math.nan)
    return np.asarray(samples.std(axis=0, ddof=1) / math.sqrt(len(samples)))


def half_width(samples: Floats, level: float = 0.95) -> Floats:
    """Return the half-width of Student's confidence interval for the mean over the first axis."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(max(len(samples) - 1, 1), (1 + level) / 2) * standard_error(samples))


def confidence_interval(regrets: Floats, level: float = 0.95) -> tuple[Floats, Floats]:
    """Return the ends of an interval for the mean regret over the first axis.

    Regret is skewed: a rare run that is misled early adds much to the mean, and Student's interval is too low
    whenever the sample lacks one. So its upper end is raised as if two more runs were as bad as the worst.
    """
    mean, width = regrets.mean(axis=0), half_width(regrets, level)
    return mean - width, mean + width + 2 * (regrets.max(axis=0) - mean) / len(regrets)


def estimate(samples: Floats) -> tuple[float, float]:
    """Return the mean of some runs, and its standard error."""
    return float(samples.mean()), float(standard_error(samples))
