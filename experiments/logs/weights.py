"""Policies that do not learn, evaluated by inverse propensity weights."""

import math

import numpy as np

from ...core.arrays import Floats
from ...envs.logs.fitted import Fitted
from ...envs.logs.log import Log
from .intervals import Estimate, estimate

_CLEAR = 5.0  # standard errors, which chance does not reach
_ROUNDING = 0.05  # Propensities are often stored with two digits.


def propensities_of(log: Log, fitted: Fitted) -> Floats:
    """Return each row's propensity: the logged one, or else its item's share of the rounds."""
    if log.propensities is not None:
        return log.propensities
    return np.asarray((fitted.summary.counts / log.n_rounds)[log.items])


def _error(log: Log, terms: Floats) -> float:
    """Return the standard error of the mean over rounds of the sum of each round's terms."""
    sums = terms if log.rounds is None else np.bincount(log.rounds, terms)
    return float(sums.std()) / math.sqrt(max(len(sums) - 1, 1))


def logged_value(log: Log, fitted: Fitted) -> Estimate | None:
    """Return what the logging policy earned, unless the log's rounds are unknown or too long for actions."""
    most = fitted.actions.size
    if most > 1 and (log.rounds is None or np.bincount(log.rounds).max() > most):
        return None
    value, size = log.outcomes.sum() / log.n_rounds, len(log) / log.n_rounds
    return estimate(fitted, value, _error(log, log.outcomes), len(log), size, "the log's average")


def weighted_values(log: Log, fitted: Fitted, marginals: Floats) -> tuple[Estimate, Estimate]:
    """Return the plain and the self-normalised estimate of a policy that plays items with these chances.

    With w = chance / propensity for each row, n rounds and m items a round, they are Σ w y / n, which is
    unbiased, and m Σ w y / Σ w, which varies less. Both count as (Σ w)² / Σ w² rows.
    """
    weights = marginals[log.items] / propensities_of(log, fitted)
    n, size, total, earned = log.n_rounds, marginals.sum(), weights.sum(), float(weights @ log.outcomes)
    squares = np.bincount(log.items, weights**2, len(marginals))
    rows, scale = total**2 / squares.sum(), size * n / total
    # The rows of greatest weight are few, so their spread is taken to be no less than the fitted noise.
    noise = math.sqrt(squares @ fitted.rewards.variances) / n
    if log.propensities is None:  # The weights of each item then have a fixed sum, and only noise is left.
        errors = [_error(log, weights * (log.outcomes - fitted.summary.averages[log.items]))] * 2
    else:
        errors = [_error(log, weights * (log.outcomes - centre)) for centre in (0.0, earned / total)]
    return (
        estimate(fitted, earned / n, max(errors[0], noise), rows, size, "plain weights"),
        estimate(
            fitted, scale * earned / n, scale * max(errors[1], noise), rows, size, "self-normalised weights"
        ),
    )


def propensity_notes(log: Log, fitted: Fitted) -> list[str]:
    """Return what is assumed of the propensities, or what is wrong with them."""
    if log.propensities is None:
        return [
            "The log has no propensities, so each item's share of it stands in. That is right if the logging "
            "policy's choices did not depend on the user or on anything else that moves the outcome."
        ]
    found, n_items = (1 / log.propensities).sum() / log.n_rounds, np.count_nonzero(fitted.summary.counts)
    if abs(found - n_items) <= max(_CLEAR * _error(log, 1 / log.propensities), _ROUNDING * n_items):
        return []
    return [
        f"Do not trust these estimates: 1 / propensity should add up to {n_items} a round, the number of "
        f"items, but adds up to {found:.3g}. The propensities are wrong, or some items often had no chance."
    ]
