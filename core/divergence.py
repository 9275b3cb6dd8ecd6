"""Kullback-Leibler divergences, accurate for nearly equal means and at 0 and 1."""

import math

from .jit import inline

# Below this, the series for u - ln(1 + u) is exact to rounding; above it, the direct form loses 3 digits.
_SERIES_LIMIT = 2e-3


@inline
def _excess(mass: float, shift: float, other: float) -> float:
    """Return shift - mass ln(other / mass) for other = mass + shift. It is never negative."""
    if mass == 0:
        return shift
    u = shift / mass
    if abs(u) < _SERIES_LIMIT:
        return shift * u * (1 / 2 - u * (1 / 3 - u * (1 / 4 - u * (1 / 5 - u / 6))))
    if other == 0:
        return math.inf
    return shift - mass * (math.log1p(u) if abs(u) < 0.5 else math.log(other) - math.log(mass))


@inline
def kl_bernoulli(p: float, q: float) -> float:
    """Return p ln(p/q) + (1 - p) ln((1 - p)/(1 - q)), with 0 ln 0 = 0.

    The first-order terms, which cancel, are removed from each half before the two are added.
    """
    return _excess(p, q - p, q) + _excess(1 - p, p - q, 1 - q)


@inline
def kl_shifted(p: float, rest: float, shift: float, left: float) -> float:
    """Return kl(p, p + shift), given rest = 1 - p and left = rest - shift, which may be more exact."""
    return _excess(p, shift, p + shift) + _excess(rest, -shift, left)


@inline
def log_excess(u: float) -> float:
    """Return u - ln(1 + u): the divergence from an exponential law to that with 1 + u times its rate."""
    return _excess(1.0, u, 1 + u)
