"""Expected utility of a sum, such as the chance that a route's delays add up to less than a deadline."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import TIE, Floats, Ints, floats, number
from ...core.errors import InputError, unknown
from ...core.names import own_names
from ...core.rewards import Rewards
from ...oracles.sets.base import ActionSet, as_action_set
from ...oracles.sets.listing import MOST_LISTED, action_table, equal_sizes, rows_of
from ...oracles.sets.routes.paths import Paths
from ...oracles.triggered.distributions import ON_LATTICE, UtilityChooser, best_route, lattice_masses
from ...oracles.triggered.linked import EXACT, writing
from ..problem import Feedback, known_noise
from .distributional import DistributionProblem, DistributionStructure
from .laws import atoms, cdf_at, known_law

Utility = Callable[[float], float] | Mapping[str, float]

_NAMED: dict[str, Callable[[Floats, float], Floats]] = {
    "power": lambda total, p: total**p,
    "deadline": lambda total, limit: 1.0 * (total <= limit),
    "power_penalty": lambda total, p: -(total**p),
    "exponential_penalty": lambda total, rate: -np.exp(rate * total),
}

_DEFAULT_STEPS, _MOST_STEPS = 100, 2000
_MOST_LISTED_ROUTES = 1000
_TRUE_BINS, _MOST_SUMS = 4096, 10**7
_DIGITS, _MOST_NOISE = 12, 1e-10


class UtilityStructure(DistributionStructure):
    """An action set with a utility of the sum. See `ExpectedUtility` and `Structure`."""

    description = "expected-utility problem"

    def __init__(
        self, actions: ActionSet, utility: Utility, *, step: float | None = None, **noise: Any
    ) -> None:
        super().__init__(actions, **noise)
        if not callable(utility):
            if not isinstance(utility, Mapping) or len(utility) != 1:
                raise InputError(
                    f"utility must be a function, or a table such as {{'deadline': 30}}, not {utility!r}."
                )
            ((name, parameter),) = utility.items()
            if name not in _NAMED:
                raise unknown("utility", name, _NAMED)
            utility = {name: number(parameter, name, above=0)}
        self.utility, (low, high) = utility, self.support
        # A utility such as the logarithm is never asked about a sum that no action can have.
        self._least_sum = low * (self.size if equal_sizes(actions) else [] not in actions)
        self.step = (
            high / _DEFAULT_STEPS if step is None else number(step, "step", least=high / _MOST_STEPS / 2)
        )
        self.n_steps = math.ceil(high / self.step - ON_LATTICE)
        self.utilities = self.utility_of(
            self.step * np.arange(self.size * self.n_steps + 1.0, dtype=np.float64)
        )
        """The utility of each multiple of ``step``."""
        changes, tie = np.diff(self.utilities), TIE * np.abs(self.utilities).max()
        self.minimize = bool((changes < -tie).any())
        if self.minimize and (changes > tie).any():
            raise InputError(
                "utility must either never fall or never rise as the sum grows, but it does both."
            )
        self.guarantee = EXACT
        acyclic = isinstance(actions, Paths) and not actions.needs_costs
        self.table = action_table(actions, _MOST_LISTED_ROUTES if acyclic else MOST_LISTED)
        if self.table is None and not acyclic:
            raise InputError(
                f"Expected utility takes the paths of a DAG, or else at most {MOST_LISTED:,} actions."
            )

    def utility_of(self, totals: Floats) -> Floats:
        """Return the utility of each sum, rounded first so that 0.1 + 0.2 meets a deadline of 0.3."""
        totals = np.round(
            totals.clip(self._least_sum), _DIGITS - math.ceil(math.log10(self.support[1] * max(self.size, 1)))
        )
        if callable(self.utility):
            return floats([self.utility(total) for total in totals.tolist()], "The values of utility")
        ((name, parameter),) = self.utility.items()
        with np.errstate(over="ignore"):
            return floats(_NAMED[name](totals, parameter), "The values of utility")

    def distribution_chooser(self, most_values: int) -> Any:
        masses = np.zeros((self.n_items, self.n_steps + 1))
        if self.table is None:

            def route(values: Floats, cdf: Floats, rng: np.random.Generator) -> Ints:
                assert isinstance(self.actions, Paths)
                lattice_masses(values, cdf, self.step, masses)
                return best_route(self.actions, masses, self.utilities, rng)

            return writing(route)
        sums = np.zeros((self.size + 1, len(self.utilities)))
        sums[0, 0] = 1
        return UtilityChooser(self.table, self.step, self.utilities, masses, sums, np.zeros(len(self.table)))


def _common_step(values: Floats, high: float) -> float | None:
    """Return the largest step of which all values are multiples, unless it is too fine."""
    parts = 1
    for share in np.unique(values / high).tolist():
        parts = math.lcm(parts, Fraction(share).limit_denominator(_MOST_STEPS).denominator)
        if parts > _MOST_STEPS or abs(share * parts - round(share * parts)) > ON_LATTICE / _MOST_STEPS:
            return None
    return high / parts


def _expectation(laws: Floats, utilities: Floats) -> float:
    """Return the mean of ``utilities`` at the sum of independent whole numbers, one law a row."""
    from scipy.signal import fftconvolve

    parts = [np.trim_zeros(law) for law in laws]
    masses = reduce(fftconvolve, parts, np.ones(1))
    utilities = utilities[(laws != 0).argmax(axis=1).sum() :][: len(masses)]
    value, sizes = float(masses @ utilities), np.abs(utilities)
    # The transform leaves the same noise on every mass, which a steep utility magnifies in the tail.
    noise = np.finfo(float).eps * masses.max() * sizes.sum()
    if noise > _MOST_NOISE * max(abs(value), sizes.min(where=sizes > 0, initial=math.inf)):
        return float(reduce(np.convolve, parts, np.ones(1)) @ utilities)
    return value


class ExpectedUtility(DistributionProblem):
    """An action shows its items' outcomes, and earns the utility of their sum.

    After Chen et al., "Combinatorial multi-armed bandit with general reward functions", NeurIPS 2016.
    Values are exact for finite families. Continuous ones are cut into 4,096 bins an item.

    Parameters
    ----------
    actions : ActionSet
        The paths of a DAG, or any set of at most 20,000 actions.
    rewards : Bernoulli, Finite, Beta or Uniform
    utility : callable or dict
        A monotone function of the sum x: rising for gains, or falling for delays. The named ones are
        ``{"power": p}`` for x^p, ``{"deadline": t}`` for 1 if x ≤ t, ``{"power_penalty": p}`` for −x^p,
        and ``{"exponential_penalty": a}`` for −exp(a x).
    step : float, optional
        The lattice on which the learner's oracle adds outcomes. By default it is one that holds every
        outcome, which makes the oracle exact, or else a hundredth of the largest outcome.
    reference : {"auto", "optimum", "oracle"}
    """

    structure: UtilityStructure

    def __init__(
        self,
        actions: ActionSet,
        rewards: Rewards,
        utility: Utility,
        *,
        step: float | None = None,
        reference: str = "auto",
    ) -> None:
        names = own_names(known_law(rewards).names)
        rewards = rewards.joined(as_action_set(actions).naming)
        noise, self._atoms = known_noise(rewards), atoms(rewards)
        if step is None and self._atoms:
            step = _common_step(self._atoms[0], rewards.support[1])
        super().__init__(
            UtilityStructure(actions.named(names), utility, step=step, **noise), rewards, reference
        )
        points = self._atoms and self._atoms[0] / self.structure.step
        if points is None or np.abs(points - np.rint(points)).max() > ON_LATTICE:
            object.__setattr__(self.structure, "guarantee", None)

    def value(self, action: ArrayLike) -> float:
        items, high = self.structure.distinct(action, "items"), self.structure.support[1]
        if self._atoms is None:
            # Each outcome sits in the middle of its bin.
            return _expectation(self._bins.T[items], self._fine_utilities[len(items) :: 2])
        totals, masses = np.zeros(1), np.ones(1)
        for values, chances in zip(*(table[items] for table in self._atoms)):
            if len(totals) * len(values) > _MOST_SUMS:
                raise InputError("The outcomes have too many different sums. Round them to a common step.")
            totals = np.add.outer(totals, values[chances > 0]).ravel()
            _, first, which = np.unique(
                np.round(totals / high, _DIGITS), return_index=True, return_inverse=True
            )
            products = np.outer(masses, chances[chances > 0]).ravel()
            totals, masses = totals[first], np.bincount(which, products).astype(np.float64)
        return float(masses @ self.structure.utility_of(totals))

    def reward(self, action: ArrayLike, feedback: Feedback) -> float:
        """Return the utility of a round's sum."""
        return float(self.structure.utility_of(np.sum(feedback.outcomes, keepdims=True))[0])

    @property
    def reward_range(self) -> tuple[float, float]:
        return float(self.structure.utilities.min()), float(self.structure.utilities.max())

    def all_actions(self) -> list[Ints] | None:
        return None if self.structure.table is None else rows_of(self.structure.table)

    def find_best(self, *, insist: bool) -> Ints | None:
        if actions := self.all_actions():
            return self.structure.ordered(max(actions, key=self.value))
        return self.oracle_action if self.structure.guarantee == EXACT else None

    @cached_property
    def oracle_action(self) -> Ints:
        """The oracle's answer on the true distributions."""
        if self._atoms is None:
            values, cdf = self._middles, np.ascontiguousarray(self._bins.cumsum(axis=0))
        else:
            values = np.unique(self._atoms[0])
            cdf = cdf_at(self.rewards, values)
        out, oracle = np.zeros(self.structure.size, np.int64), self.structure.distribution_oracle(len(values))
        return self.structure.ordered(out[: oracle.call((values, cdf, np.random.default_rng(0), out))])

    def spec(self) -> dict[str, Any]:
        structure = self.structure
        if callable(structure.utility):
            raise InputError("This problem's utility is defined in Python, so no instance file can hold it.")
        tables = {"utility": dict(structure.utility), "actions": structure.actions.spec()}
        tables |= structure.actions.names_spec()
        return {"kind": "expected-utility", "step": structure.step, **tables, **self.shared_spec()}

    @property
    def _middles(self) -> Floats:
        return (np.arange(_TRUE_BINS) + 0.5) * self.structure.support[1] / _TRUE_BINS

    @cached_property
    def _bins(self) -> Floats:
        ends = np.linspace(0, self.structure.support[1], _TRUE_BINS + 1)[1:]
        return np.diff(cdf_at(self.rewards, ends), axis=0, prepend=0)

    @cached_property
    def _fine_utilities(self) -> Floats:
        halves = np.arange(2 * _TRUE_BINS * self.structure.size + 1)
        return self.structure.utility_of(halves * self._middles[0])
