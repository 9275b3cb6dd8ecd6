"""A user's reward family. Its functions stand behind links, so the bounds are compiled once for all such."""

import math
from collections.abc import Callable
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints, number, require
from .compile.link import Link, link_method
from .compile.plain import compiled_copy, own_state, reseed
from .errors import InputError
from .families import FAMILIES
from .jit import compiled, jit, never_inline
from .ranges import range_ends
from .rewards import REAL_LINE, Rewards
from .sampler import PYTHON, Sampler
from .seeding import subkey

# Where the variance changes by less than this share, quadrature has 12 digits, and a formula may cancel.
_NEARLY_GAUSSIAN = 0.1
_NODES, _WEIGHTS = (tuple(each.tolist()) for each in np.polynomial.legendre.leggauss(8))
# Formulas such as a ln a fail at an end of the support, where a learner's estimate may lie.
_INSIDE = 2.0**-52
_DIFFERENCE_STEP, _MOST_STEPS = 1e-5, 200
# What sampled derivatives and integrals may be off by.
_AGREEMENT = 1e-6
_DRAWS, _STANDARD_ERRORS = 2000, 8.0


@compiled
class LinkedFamily(NamedTuple):
    """A `families.Family`, of which a user gave the divergence and the variance. The rest follows."""

    low: float
    high: float
    noisiest: float
    own_divergence: Link
    own_variance: Link

    def inside(self, mean: float) -> float:
        margin = max(_INSIDE * abs(mean), 1e-100)
        return min(max(mean, self.low + margin), self.high - margin)

    def variance(self, mean: float) -> float:
        return np.int64(self.own_variance.call(((self.inside(mean),),))).view(np.float64)

    def divergence(self, mean: float, shift: float) -> float:
        return _divergence(self, mean, shift)

    def shift_at(self, mean: float, slope: float) -> float:
        return _shift_at(self, mean, slope)

    def curvature(self, mean: float, shift: float) -> float:
        end, variance = self.inside(mean + shift), self.variance(mean + shift)
        step = _DIFFERENCE_STEP * min(max(abs(end), math.sqrt(variance)), end - self.low, self.high - end)
        growth = (self.variance(end + step) - self.variance(end - step)) / (2 * step)
        # It is asked only where the divergence is convex, so a negative value is the difference's error.
        return max(1 - shift * growth / variance, _INSIDE) / variance

    @staticmethod
    def expression(means: Floats, shifts: Any, weights: Any) -> Any:
        raise InputError("CVXPY cannot state the divergence of a family that is defined in Python.")


@jit
def _divergence(family: LinkedFamily, mean: float, shift: float) -> float:
    never_inline()
    start, middle, end = (
        family.variance(mean),
        family.variance(mean + shift / 2),
        family.variance(mean + shift),
    )
    if max(abs(middle - start), abs(end - start)) < _NEARLY_GAUSSIAN * start:
        total = 0.0
        for k in range(len(_NODES)):
            share = (1 + _NODES[k]) / 2
            total += _WEIGHTS[k] * share / family.variance(mean + share * shift)
        return shift * shift * total / 2
    bits = family.own_divergence.call(((family.inside(mean), family.inside(mean + shift)),))
    return np.int64(bits).view(np.float64)


@jit
def _shift_at(family: LinkedFamily, mean: float, slope: float) -> float:
    """Find the root of δ − slope · variance(mean + δ) by the Illinois method, once it is bracketed."""
    never_inline()
    sign, slope = math.copysign(1.0, slope), abs(slope)
    room = family.high - mean if sign > 0 else mean - family.low
    near, at_near = 0.0, -slope * family.variance(mean)
    far = min(-at_near, room)
    at_far = far - slope * family.variance(mean + sign * far)
    while not at_far >= 0:
        if not 0 < far < room:
            return sign * room
        near, at_near, far = far, at_far, min(2 * far, room)
        at_far = far - slope * family.variance(mean + sign * far)
    for _ in range(_MOST_STEPS):
        if at_far == 0 or abs(far - near) <= 4 * _INSIDE * far:
            break
        guess = far - at_far / (at_far - at_near) * (far - near)
        at_guess = guess - slope * family.variance(mean + sign * guess)
        near, at_near = (far, at_far) if (at_guess < 0) != (at_far < 0) else (near, at_near / 2)
        far, at_far = guess, at_guess
    return sign * far


def _linked(function: Any, n_arguments: int) -> Link:
    """Link to a user's function of numbers. A link returns an integer, so this returns a float's bits."""
    own = compiled_copy(function)

    def bits(self: Any, arguments: tuple[float, ...]) -> int:
        return np.float64(own(*arguments)).view(np.int64)  # type: ignore[return-value]

    return link_method(own_state(("unused",), bits=bits)(0), "bits", ((0.0,) * n_arguments,))


class Family:
    """A one-parameter exponential family, by its mean. Call it on the items' means to get their rewards.

    Numba compiles the three functions.

    Parameters
    ----------
    name : str
    sample : function of (mean, rng)
        One outcome, drawn from the NumPy generator ``rng``.
    divergence : function of (a, b)
        The Kullback-Leibler divergence from the distribution with mean a to that with mean b.
    variance : function of (mean)
        It must agree with the divergence, whose slope in b is (b − a) / variance(b).
    support : (float, float)
        The interval of the outcomes, and of the means that are possible.
    sd : float, optional
        A sub-Gaussian constant of all its members: by default, half the width of a bounded support.
        Policies that need one refuse a family that has none.

    Examples
    --------
    >>> binomial = pa.Family(
    ...     "binomial",
    ...     sample=lambda mean, rng: (rng.random(5) < mean / 5).sum(),
    ...     divergence=lambda a, b: a * math.log(a / b) + (5 - a) * math.log((5 - a) / (5 - b)),
    ...     variance=lambda mean: mean * (1 - mean / 5),
    ...     support=(0, 5),
    ... )
    >>> pa.Bandit(binomial([1.0, 2.5])).structure.model
    'independent binomial rewards, any means'
    """

    def __init__(
        self,
        name: str,
        *,
        sample: Callable[[float, np.random.Generator], float],
        divergence: Callable[[float, float], float],
        variance: Callable[[float], float],
        support: tuple[float, float] = REAL_LINE,
        sd: float | None = None,
    ) -> None:
        for function in (sample, divergence, variance):
            if not isinstance(getattr(function, "py_func", function), FunctionType):
                raise InputError(f"A family is made of plain functions, not of {function!r}.")
        if name in (*FAMILIES, "bounded", "sub-gaussian"):
            raise InputError(f"{name!r} is the name of a built-in family. Give yours another.")
        low, high = range_ends(support)
        self.name, self.support = str(name), (low, high)
        self.sample, self.divergence, self.variance = sample, divergence, variance
        self.sd = number(sd, "sd", least=1e-100) if sd is not None else (high - low) / 2
        self._require_agreement()
        self._require_mean()

    def __call__(self, means: ArrayLike) -> "FamilyRewards":
        return FamilyRewards(self, means)

    def __str__(self) -> str:
        return self.name

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not hasattr(Family, name)}

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        """Means from all over the support, and their variances."""
        (low, high), steps = self.support, np.geomspace(1e-4, 1e4, 81)
        if math.isfinite(high - low):
            means = low + (high - low) * steps / (1 + steps)
        else:
            means = (
                low + steps if low > -math.inf else high - steps if high < math.inf else np.log(steps) ** 3
            )
        return (means := np.sort(means)), np.array([self.variance(mean) for mean in means], float)

    def _require_agreement(self) -> None:
        from scipy.integrate import quad

        means, variances = self._grid
        require(variances > 0, variances, f"The variances of {self.name}", "be positive inside its support")
        for a, b in means[[[30, 45], [52, 38], [41, 60]]].tolist():
            given, wanted = self.divergence(a, b), quad(lambda x, a=a: (x - a) / self.variance(x), a, b)[0]
            if not math.isclose(given, wanted, rel_tol=_AGREEMENT):
                raise InputError(
                    f"The divergence of {self.name} from {a:.4g} to {b:.4g} is {given:.6g}, but its variance "
                    f"gives {wanted:.6g}. One of them is wrong, or this is no exponential family."
                )

    def _require_mean(self) -> None:
        (mean, variance), rng = (float(each[45]) for each in self._grid), np.random.default_rng(0)
        average = np.mean([self.sample(mean, rng) for _ in range(_DRAWS)])
        if not abs(average - mean) <= _STANDARD_ERRORS * math.sqrt(variance / _DRAWS):
            raise InputError(
                f"For the mean {mean:.4g}, the samples of {self.name} average {average:.4g}. "
                "sample takes the mean, and no other parameter of the distribution."
            )

    @cached_property
    def linked(self) -> LinkedFamily:
        """The family, for bounds and compiled code."""
        from scipy.optimize import minimize_scalar

        means, variances = self._grid
        if 0 < (top := int(variances.argmax())) < len(means) - 1:
            noisiest = minimize_scalar(lambda mean: -self.variance(mean), bounds=means[[top - 1, top + 1]]).x
        else:
            noisiest = self.support[top > 0]
        return LinkedFamily(
            *self.support, float(noisiest), _linked(self.divergence, 2), _linked(self.variance, 1)
        )

    def is_convex(self, sign: float) -> bool:
        """Return whether, on a grid, d(a, b) is convex in b above a (sign 1), below a (−1) or both (0).

        The variance must also have one peak.
        """
        means, variances = self._grid
        shifts, rises = means - means[:, None], np.diff(variances) / variances[1:]
        one_peak = not (np.logical_or.accumulate(rises < -_AGREEMENT) & (rises > _AGREEMENT)).any()
        slopes = np.where(sign * shifts >= 0, shifts, 0.0) / variances
        return one_peak and bool((np.diff(slopes) >= -_AGREEMENT * abs(slopes[:, 1:])).all())

    @cached_property
    def source(self) -> Any:
        """The compiled class that draws outcomes for a `Sampler`."""
        sample, (low, high) = compiled_copy(self.sample), self.support

        def draw(self: Any, round_key: int, key: int, item: int) -> int:
            reseed(self.rng, subkey(key, 0), subkey(key, 1), subkey(key, 2))
            self.outcome[0, 0] = sample(self.means[item], self.rng)
            if not (low <= self.outcome[0, 0] <= high and math.isfinite(self.outcome[0, 0])):
                raise InputError("Your family's sample gave an outcome outside its support.")
            return 0

        return own_state(("means", "outcome", "rng"), draw=draw)


class FamilyRewards(Rewards):
    """The members of a user's `Family` with given means."""

    family: Any

    def __init__(self, family: Family, means: ArrayLike) -> None:
        self.family, (low, high) = family, family.support
        super().__init__(means, sd=family.sd if family.sd < math.inf else 1.0, support=family.support)
        inner = np.isinf(self.means) | ((low < self.means) & (self.means < high))
        require(inner, self.means, "means", f"lie strictly inside the support of {family}")

    def sample(self, item: int, rng: np.random.Generator) -> float:
        return float(self.family.sample(self.means[item], rng))

    def sampler(self, key: int) -> Sampler:
        outcome, rng = np.zeros((1, 1)), np.random.Generator(np.random.SFC64(0))
        source = self.family.source(self.means.copy(), outcome, rng)
        return Sampler(PYTHON, key, outcome, link_method(source, "draw", (0, 0, 0)))

    def of_items(self, items: Ints, keep: Any = ()) -> Self:
        return type(self)(self.family, self.means[items])

    @property
    def variances(self) -> Floats:
        return np.array([self.family.variance(mean) for mean in self.means], float)
