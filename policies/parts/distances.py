"""Upper confidence indexes max{q ≤ 1 : d(p, q) ≤ delta}, for the Bernoulli kl and for distances below it.

The distances are those of Liu, Wang, Buccapatnam and Shroff, "UCBoost: a boosting approach to tame
complexity and optimality for stochastic bandits", IJCAI 2018.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ...core.divergence import kl_bernoulli
from ...core.jit import compiled, inline, jit, never_inline

SQ, BQ, H, LB, T, KL = (1 << bit for bit in range(6))
NAMES = {"sq": SQ, "bq": BQ, "h": H, "lb": LB, "t": T, "kl": KL}

# Halley's method cubes the relative error, so the step after one this small would be lost in rounding.
_LAST_STEP = 1e-5
_ROUNDING = 2.0**-52


@inline
def exploration_level(t: int, c: float) -> float:
    """Return ln t + c ln max(1, ln t): an arm's delta is this over its count."""
    level = math.log(t)
    return level + c * math.log(level) if c > 0 and level > 1 else level


@inline
def _p_log_p(p: float) -> float:
    return p * math.log(p) if p > 0 else 0.0


@inline
def _lb_index(p: float, delta: float) -> float:
    return p - (1 - p) * math.expm1((_p_log_p(p) - delta) / (1 - p))


@inline
def _t_intercept(p: float) -> float:
    return _p_log_p(p) - (1 + p) * math.log1p(p) + math.log(2) - 1


@jit
def kl_index(p: float, delta: float) -> float:
    """Return the largest q in [p, 1] with kl(p, q) ≤ delta, to rounding, by Halley's method from above."""
    never_inline()
    if p >= 1 or delta <= 0:
        return p
    if p <= 0 or delta == math.inf:
        return -math.expm1(-delta)
    # kl(p, q) is at least 2 (q - p)², and at least (q - p)² / (2 q (1 - p)).
    a = delta * (1 - p)
    q = p + min(math.sqrt(delta / 2), a + math.sqrt(a * (a + 2 * p)))
    if 2 * q > 1 + p:
        q = min(q, _lb_index(p, delta))
    while p < q < 1:
        run = q * (1 - q) / (q - p)
        step = (kl_bernoulli(p, q) - delta) * run
        step /= max(0.5, 1 - step * run * (p / q / q + (1 - p) / (1 - q) ** 2) / 2)
        q -= step
        if not abs(step) > max(_LAST_STEP * min(q - p, 1 - q), _ROUNDING * q):
            break
    return min(max(q, p), 1.0)


@jit
def _grid_index(p: float, delta: float, epsilon: float, bar: float, known: float) -> float:
    """Return the first point 1 - (1 + epsilon)^-k beyond the kl index, or 1 if lb is as good there.

    Points beyond the index ``known`` are skipped, and any point beyond the kl index will do below ``bar``.
    """
    never_inline()
    if p <= 0:
        return 1.0
    pitch = math.log1p(epsilon)
    low = math.ceil(-math.log1p(-p) / pitch)
    high = math.ceil(-math.log(-math.expm1(-epsilon / p)) / pitch)
    if known < 1:
        high = min(high, math.ceil(-math.log1p(-known) / pitch))
    below = math.floor(-math.log1p(-bar) / pitch)
    if low <= below <= high:
        q = -math.expm1(-below * pitch)
        if kl_bernoulli(p, q) <= delta:
            low = below + 1
        elif q < bar:
            return q
    if low > high or kl_bernoulli(p, -math.expm1(-high * pitch)) <= delta:
        return 1.0
    while low < high:
        middle = (low + high) // 2
        if kl_bernoulli(p, -math.expm1(-middle * pitch)) > delta:
            high = middle
        else:
            low = middle + 1
    return -math.expm1(-high * pitch)


@compiled
class Distances(NamedTuple):
    """A set of distances, as a sum of flags. With ``epsilon`` above 0 it holds UCBoost's step functions."""

    flags: int
    epsilon: float

    def upper(self, p: float, delta: float, bar: float) -> float:
        """Return the least of their indexes; or some value below ``bar``, if that least one is."""
        if p >= 1:
            return 1.0
        index = 1.0
        if self.flags & SQ:
            index = min(index, p + math.sqrt(delta / 2))
        if self.flags & BQ and index >= bar:
            index = min(index, p + math.sqrt(delta / (1 + math.sqrt(1 + 4 * delta / 9))))
        if self.flags & H and index >= bar and delta < 2 - 2 * math.sqrt(p):
            root = (1 - delta / 2) * math.sqrt(p) + math.sqrt((1 - p) * delta * (1 - delta / 4))
            index = min(index, root * root)
        if self.flags & LB and index >= bar:
            index = min(index, _lb_index(p, delta))
        if self.flags & T and index >= bar:
            index = min(index, (1 + p) / 2 * (delta - _t_intercept(p)))
        if self.epsilon > 0 and index >= bar:
            index = min(index, _grid_index(p, delta, self.epsilon, bar, index))
        if self.flags & KL and index >= bar:
            index = min(index, kl_index(p, delta))
        return index

    def line_below(self, q: float) -> tuple[float, float]:
        """Return a and b for which the distance from any p < q to q is at least a + b p - H(p) - epsilon."""
        if self.flags & KL or self.epsilon > 0:
            return -math.log(1 - q), math.log((1 - q) / q)
        intercept = -math.log(1 - q) if self.flags & LB else 0.0
        return intercept, -intercept

    def above_square(self) -> bool:
        """Return whether the distance from p to q is known to be at least 2 (q - p)²."""
        return self.flags & (SQ | BQ | KL) != 0

    def between(self, p: float, q: float) -> float:
        """Return the largest of the distances from p to q > p. The steps count as kl - epsilon."""
        square, divergence = (q - p) ** 2, kl_bernoulli(p, q)
        values = (
            2 * square,
            2 * square + 4 / 9 * square**2,
            square / (math.sqrt(p) + math.sqrt(q)) ** 2 + square / (math.sqrt(1 - p) + math.sqrt(1 - q)) ** 2,
            divergence + p * math.log(q),
            2 * q / (1 + p) + _t_intercept(p),
            divergence,
        )
        largest = divergence - self.epsilon if self.epsilon > 0 else 0.0
        for bit in range(len(values)):
            if self.flags >> bit & 1:
                largest = max(largest, values[bit])
        return largest


def named_distances(names: Iterable[str]) -> Distances:
    """Return the set of the distances with these `NAMES`."""
    return Distances(sum({NAMES[name] for name in names}), 0.0)


def step_distances(epsilon: float) -> Distances:
    """Return the set of UCBoost(ε): sq, lb and the step functions."""
    return Distances(SQ | LB, float(epsilon))


EXACT_KL = named_distances(["kl"])
