"""Reward families: the true distribution of each item's outcome."""

import math
from collections.abc import Collection, Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import sampler
from .arrays import TYPED_PRECISION, Floats, Ints, floats, number, per_item, require, table_rows
from .compile.link import NO_LINK, link_to
from .errors import InputError
from .frozen import Frozen, edited
from .names import BY_POSITION, Labels, Names, names_of, one_each, square, taken, unnamed
from .sampler import RarerFamily, Sampler

REAL_LINE = (-math.inf, math.inf)
UNIT_INTERVAL = (0.0, 1.0)
HALF_LINE = (0.0, math.inf)
_LARGEST_COUNT = 1e10  # Above this mean, the Poisson sampler's logarithms lose their digits.


def noise_level(sd: ArrayLike | None, support: tuple[float, float], n_items: int) -> Floats:
    """Return one sub-Gaussian constant an item: ``sd``, or half the width of a bounded support."""
    if sd is None:
        if not math.isfinite(support[1] - support[0]):
            raise InputError("Unbounded rewards need sd, their noise level.")
        sd = (support[1] - support[0]) / 2
    result = per_item(sd, "sd", n_items)
    require((result >= 1e-100) | (result == 0), result, "sd", "be positive, or 0 for a known outcome")
    return result


class Rewards(Frozen):
    """Independent outcomes, one distribution an item.

    A user's own family subclasses this, calls ``super().__init__``, and defines `sample`.

    Parameters
    ----------
    means : array_like, shape (n_items,)
        A dict or a pandas Series names its items, and a problem joins them to its own by name. An infinite
        cost, or a reward of minus infinity, forbids the item in a semi-bandit.
    sd : float or array_like, optional
        The sub-Gaussian constant that learners are told. The default is half the width of the support.
    support : (float, float)
        An interval that holds every outcome of every item.
    """

    family = "custom"
    independent = True
    _code = sampler.PYTHON

    names: Names | None = None
    """What the parameters called the items, until a problem has joined them to its own."""

    _named: tuple[str, ...] = ()
    _listed: tuple[str, ...] = ()
    """The parameters that had names, and those that had none but differ from item to item."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls._code != sampler.PYTHON and cls.sample is not Rewards.sample:
            raise InputError(
                f"{cls.__name__}.sample would never be called, as {cls.family} rewards are drawn by compiled "
                "code. Subclass Rewards itself."
            )

    def __init__(
        self, means: ArrayLike, *, sd: ArrayLike | None = None, support: tuple[float, float] = REAL_LINE
    ) -> None:
        means, sd = self._in_one_order(means=means, sd=sd)
        self.means = floats(means, "means", infinite=True)
        if not len(self.means):
            raise InputError("means is empty; pass one mean for each item.")
        low, high = self.support = (float(support[0]), float(support[1]))
        rule = f"lie in [{low:g}, {high:g}] for {self.family} rewards"
        forbidden = np.isinf(self.means)
        require(forbidden | ((low <= self.means) & (self.means <= high)), self.means, "means", rule)
        if forbidden.all():
            raise InputError("All means are infinite, which forbids every item.")
        if forbidden.any() and np.shape(sd) == forbidden.shape:
            # As a share of an infinite mean, it would be infinite too.
            sd = floats(sd, "sd", infinite=True)
            sd[forbidden & np.isinf(sd)] = sd[~forbidden].max()
        self.sd = noise_level(sd, self.support, len(self.means))
        self._parameters: Floats = self.means[:, None].copy()

    def named(self, names: Sequence[Hashable] | None) -> Self:
        """Return these rewards for items with these names, joined to them if they have names too."""
        if names is None:
            return self
        names = one_each(names, len(self))
        with edited(self.joined(Labels.of(names))) as result:
            result.names, result._named = Names(names), ("names",)
        return result

    def joined(self, labels: Labels) -> Self:
        """Return these rewards in the order of some items, if the parameters named theirs."""
        if self.names is None:
            return self
        order = labels.order(self.names, " and ".join(self._named))
        if (order == np.arange(len(order))).all():
            return self
        if self._code == sampler.PYTHON:
            raise InputError(f"{type(self).__name__} numbers its items itself, so give their means in order.")
        if self._listed and next(iter(self._arguments())) in self._named:
            raise InputError(
                f"{self._listed[0]} is a plain list, which may follow the order of {self._named[0]} or that "
                f"of the items. Give it the same names. {BY_POSITION}"
            )
        return self.of_items(order, keep=self._listed)

    def of_items(self, items: Ints, keep: Collection[str] = ()) -> Self:
        """Return the rewards of these items, in this order. The parameters in ``keep`` stay as they are."""
        table = self._arguments()
        for key in table.keys() - keep:
            table[key] = np.array(table[key])[np.ix_(items, items) if key == "covariance" else items]
        return self._rebuilt(table)

    def finite(self) -> Self:
        """Return these rewards with the nearest finite mean in place of each infinite one."""
        kept = self.means[np.isfinite(self.means)]
        if len(kept) == len(self):
            return self
        means = self.means.clip(kept.min(), kept.max())
        if self._code != sampler.PYTHON:
            return self._rebuilt(self._arguments() | {"means": means})
        with edited(self) as result:
            result.means = means
        return result

    def _arguments(self) -> dict[str, Any]:
        return {key: value for key, value in self.spec().items() if key != "family"}

    def _rebuilt(self, arguments: dict[str, Any]) -> Self:
        # A user's subclass may take other arguments than the family that draws its outcomes.
        family = next(cls for cls in type(self).__mro__ if "_code" in vars(cls))
        with edited(self) as result:
            result.names, result._named, result._listed = None, (), ()
            family.__init__(result, **arguments)  # type: ignore[misc]
        return result

    def _in_one_order(self, **parameters: Any) -> list[Any]:
        """Return the parameters without their names, each joined to the first that has any."""
        named = {key: names for key, value in parameters.items() if (names := names_of(value, key))}
        values = {key: unnamed(value) for key, value in parameters.items()}
        if named:
            (self.names, *_), self._named = named.values(), tuple(named)
            self._listed = tuple(key for key in values if key not in named and _varies(key, values[key]))
            pairs = all(isinstance(name, tuple) and len(name) == 2 for name in self.names.keys)
            labels = Labels(len(self.names.keys), [self.names.keys], either_way=pairs)
            for key in self._named[1:]:
                order = labels.order(named[key], key)
                values[key] = taken(values[key], order)
                if key == "covariance":
                    values[key] = [taken(row, order) for row in values[key]]
        return list(values.values())

    def sample(self, item: int, rng: np.random.Generator) -> float:
        """Return one outcome of ``item``, using ``rng`` for all randomness."""
        if self._code == sampler.PYTHON:
            raise InputError(f"{type(self).__name__} must define sample(item, rng).")
        return self.sampler(int(rng.integers(2**63))).draw(1, item)

    def sampler(self, key: int) -> Sampler:
        """Return the compiled sampler of the run with this noise key."""
        if self._code in (sampler.BERNOULLI, sampler.GAUSSIAN):
            return Sampler(self._code, key, self._parameters, NO_LINK)
        outcome = np.zeros((1, 1))

        def draw(_: int, item_key: int, item: int) -> None:
            value = self.sample(item, np.random.default_rng(item_key % 2**64))
            name = f"The outcome of item {item} from {type(self).__name__}.sample"
            outcome[0] = number(np.float64(value), name, least=self.support[0], most=self.support[1])

        source = draw if self._code == sampler.PYTHON else RarerFamily(self._code, self._parameters, outcome)
        return Sampler(self._code, key, outcome, link_to(source, "draw", (0, 0, 0)))

    @property
    def variances(self) -> Floats:
        """The variance of each item's outcome."""
        raise InputError(f"{type(self).__name__} must define the property variances for this.")

    def spec(self) -> dict[str, Any]:
        """Return the ``rewards`` table of an instance file."""
        raise InputError(f"{type(self).__name__} is defined in Python, so no instance file can hold it.")

    def __len__(self) -> int:
        return len(self.means)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} rewards on {len(self)} items>"


class Bernoulli(Rewards):
    """Outcomes that are 1 with probability ``means[i]``, and otherwise 0."""

    family = "bernoulli"
    _code = sampler.BERNOULLI

    def __init__(self, means: ArrayLike) -> None:
        super().__init__(means, support=UNIT_INTERVAL)

    @property
    def variances(self) -> Floats:
        return self.means * (1 - self.means)

    def spec(self) -> dict[str, Any]:
        return {"family": self.family, "means": self.means.tolist()}


class Gaussian(Rewards):
    """Normal outcomes with known standard deviations ``sd``: one number (default 1) or one an item.

    An item with sd 0 always shows its mean.

    With a ``covariance`` matrix in place of ``sd``, the outcomes of one round are correlated. Learners
    are told its diagonal alone, and bounds that assume independence refuse the problem.
    """

    family = "gaussian"
    _code = sampler.GAUSSIAN

    def __init__(
        self, means: ArrayLike, sd: ArrayLike | None = None, *, covariance: ArrayLike | None = None
    ) -> None:
        covariance = square(covariance, "covariance")
        means, sd, covariance = self._in_one_order(means=means, sd=sd, covariance=covariance)
        super().__init__(means, sd=1.0 if sd is None else sd)
        self.covariance: Floats | None = None
        spread = self.sd
        if covariance is not None:
            if sd is not None:
                raise InputError("Got both sd and covariance; the covariance's diagonal already gives sd.")
            name = "entries in a row of covariance"
            rows = [floats(row, name, size=len(self)) for row in table_rows(covariance)]
            if len(rows) != len(self):
                raise InputError(f"covariance has {len(rows)} rows for {len(self)} items.")
            self.covariance = np.array(rows)
            variances = self.covariance.diagonal()
            require(variances > 0, variances, "The diagonal of covariance", "be positive")
            spread = self.sd = np.sqrt(variances)
            self.independent = np.count_nonzero(self.covariance) == len(self)
            if not self.independent:
                self._code = sampler.CORRELATED
                spread = self.sd[:, None] * _square_root(self.covariance / np.outer(self.sd, self.sd))
        self._parameters = np.ascontiguousarray(np.column_stack([self.means, spread]))

    @property
    def variances(self) -> Floats:
        return self.sd**2

    def spec(self) -> dict[str, Any]:
        table = {"family": self.family, "means": self.means.tolist()}
        if self.covariance is None:
            return table | {"sd": self.sd.tolist()}
        return table | {"covariance": self.covariance.tolist()}


class Poisson(Rewards):
    """Counts that follow the Poisson distribution with mean ``means[i]``.

    They have no sub-Gaussian constant, so policies that need one refuse them.
    """

    family = "poisson"
    _code = sampler.POISSON

    def __init__(self, means: ArrayLike) -> None:
        super().__init__(means, sd=1.0, support=HALF_LINE)
        fits = (self.means <= _LARGEST_COUNT) | np.isinf(self.means)
        require(fits, self.means, "means", f"be at most {_LARGEST_COUNT:g} for poisson rewards")

    @property
    def variances(self) -> Floats:
        return self.means

    def spec(self) -> dict[str, Any]:
        return {"family": self.family, "means": self.means.tolist()}


class Exponential(Rewards):
    """Times that follow the exponential distribution with mean ``means[i]``, which is 1 over its rate.

    They have no sub-Gaussian constant, so policies that need one refuse them.
    """

    family = "exponential"
    _code = sampler.EXPONENTIAL

    def __init__(self, means: ArrayLike) -> None:
        super().__init__(means, sd=1.0, support=HALF_LINE)
        require(np.abs(self.means) >= 1e-100, self.means, "means", "be positive for exponential rewards")

    @property
    def variances(self) -> Floats:
        return self.means**2

    def spec(self) -> dict[str, Any]:
        return {"family": self.family, "means": self.means.tolist()}


class Beta(Rewards):
    """Outcomes in [0, 1] that follow Beta(``a[i]``, ``b[i]``). Either may be one number."""

    family = "beta"
    _code = sampler.BETA

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        a, b = self._in_one_order(a=a, b=b)
        self.a, self.b = _pair(a, "a", b, "b")
        require(self.a > 0, self.a, "a", "be positive")
        require(self.b > 0, self.b, "b", "be positive")
        super().__init__(self.a / (self.a + self.b), support=UNIT_INTERVAL)
        self._parameters = np.column_stack([self.a, self.b])

    @property
    def variances(self) -> Floats:
        return self.means * (1 - self.means) / (self.a + self.b + 1)

    def spec(self) -> dict[str, Any]:
        return {"family": self.family, "a": self.a.tolist(), "b": self.b.tolist()}


class Uniform(Rewards):
    """Outcomes that are uniform from ``low[i]`` to ``high[i]``. Either may be one number."""

    family = "uniform"
    _code = sampler.UNIFORM

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        low, high = self._in_one_order(low=low, high=high)
        self.low, self.high = _pair(low, "low", high, "high")
        require(self.low <= self.high, self.high, "high", "be at least low")
        super().__init__((self.low + self.high) / 2, support=_support(np.append(self.low, self.high)))
        self._parameters = np.column_stack([self.low, self.high])

    @property
    def variances(self) -> Floats:
        return (self.high - self.low) ** 2 / 12

    def spec(self) -> dict[str, Any]:
        return {"family": self.family, "low": self.low.tolist(), "high": self.high.tolist()}


class Finite(Rewards):
    """Item i takes ``values[i][k]`` with probability ``probabilities[i][k]``.

    One flat list of ``values`` serves all items. The attributes of the same names have one row an item,
    padded with probability 0.
    """

    family = "finite"
    _code = sampler.FINITE

    def __init__(self, values: ArrayLike, probabilities: ArrayLike) -> None:
        given = table_rows(unnamed(values))
        shared = all(np.ndim(row) == 0 for row in given)
        rows, probabilities = self._in_one_order(
            values=None if shared else values, probabilities=probabilities
        )
        masses = [floats(row, "Each row of probabilities") for row in table_rows(probabilities)]
        points = [floats(row, "values") for row in ([given] * len(masses) if shared else table_rows(rows))]
        if not masses or list(map(len, points)) != list(map(len, masses)):
            raise InputError(
                "Each item needs one row of probabilities, with one entry for each of its values."
            )
        totals = np.array([row.sum() if (row >= 0).all() else row.min() for row in masses])
        require(abs(totals - 1) <= TYPED_PRECISION, totals, "probabilities", "be at least 0 and add up to 1")
        width = max(map(len, masses))
        self.values = np.array([np.pad(row, (0, width - len(row)), "edge") for row in points])
        self.probabilities = np.array([np.pad(row, (0, width - len(row))) for row in masses])
        means = np.average(self.values, axis=1, weights=self.probabilities)
        super().__init__(means.clip(self.values.min(1), self.values.max(1)), support=_support(self.values))
        cumulative = self.probabilities.cumsum(axis=1)
        self._parameters = np.hstack([cumulative / cumulative[:, -1:], self.values])

    @property
    def variances(self) -> Floats:
        deviations = self.values - self.means[:, None]
        return np.asarray(np.average(deviations**2, axis=1, weights=self.probabilities))

    def spec(self) -> dict[str, Any]:
        rows = {"values": self.values.tolist(), "probabilities": self.probabilities.tolist()}
        return {"family": self.family, **rows}


def as_rewards(rewards: object) -> Rewards:
    """Return a user's argument, or raise an error unless it is a reward family."""
    if not isinstance(rewards, Rewards):
        raise InputError("rewards must be a reward family, such as Bernoulli(means) or Gaussian(means, sd).")
    return rewards


def _varies(key: str, values: Any) -> bool:
    """Return whether the order of a parameter's entries matters."""
    if not isinstance(values, list | tuple | np.ndarray) or getattr(values, "ndim", 1) == 0:
        return False
    return key == "covariance" or any(not np.array_equal(each, values[0]) for each in values)


def _pair(first: ArrayLike, first_name: str, second: ArrayLike, second_name: str) -> tuple[Floats, Floats]:
    size = max(len(each) if hasattr(each, "__len__") else 1 for each in (first, second))  # type: ignore[arg-type]
    return per_item(first, first_name, size), per_item(second, second_name, size)


def _support(points: Floats) -> tuple[float, float]:
    low, high = float(points.min()), float(points.max())
    if low >= 0 and high <= 1:
        return UNIT_INTERVAL
    return (low, high) if low < high else (min(low, 0.0), max(high, 0.0))


def _square_root(correlation: Floats) -> Floats:
    if not np.allclose(correlation, correlation.T, rtol=0, atol=TYPED_PRECISION):
        raise InputError("covariance must be symmetric.")
    eigenvalues, vectors = np.linalg.eigh(correlation)
    if eigenvalues[0] < -TYPED_PRECISION:
        raise InputError("covariance must be positive semidefinite, but it has a negative eigenvalue.")
    return np.asarray(vectors * np.sqrt(eigenvalues.clip(0)) @ vectors.T)
