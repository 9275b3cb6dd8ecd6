"""What every kind of problem provides: a structure for learners, and a world for the round loop."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints, flag, integer, item_list, require
from ..core.errors import InputError, unknown
from ..core.families import FAMILIES, Family
from ..core.frozen import Frozen
from ..core.gaps import NOISE_SHARE
from ..core.names import Labels
from ..core.rewards import HALF_LINE, REAL_LINE, UNIT_INTERVAL, Rewards, as_rewards, noise_level
from ..oracles.kernels.arcs import NO_ARCS, Arcs
from .means.range import Range

_SUPPORTS = {
    "gaussian": REAL_LINE,
    "bernoulli": UNIT_INTERVAL,
    "bounded": UNIT_INTERVAL,
    "sub-gaussian": REAL_LINE,
    "poisson": HALF_LINE,
    "exponential": HALF_LINE,
}


ESTIMATE = "estimate"
"""The ``sd`` of a structure whose live learners estimate the noise."""


class Feedback(NamedTuple):
    """What one round shows: ``outcomes[k]`` is the outcome of ``items[k]``.

    ``precisions[k]`` is 1/sd² of that observation. A live user may leave it out to use the structure's
    noise level. ``context`` is anything else that is shown only after the choice, such as a graph.
    """

    items: Ints
    outcomes: Floats
    precisions: Floats = None  # type: ignore[assignment]
    context: Any = None


class Structure(Frozen):
    """What a learner may know of a problem: never its means.

    Parameters
    ----------
    n_items : int
        The number of things that yield outcomes.
    family : {"gaussian", "bernoulli", "poisson", "exponential", "bounded", "sub-gaussian"} or Family
    sd : float, array_like or "estimate", optional
        The noise level. The default is half the width of a bounded support. A live learner can estimate
        that of unbounded outcomes.
    support : (float, float), optional
        An interval that holds all outcomes. The default is [0, 1] for bounded families.
    minimize : bool
        Whether outcomes are costs.
    mean_range : (float or None, float or None), optional
        An interval that holds every mean. None is no limit beyond the support.
    naming : Labels, optional
        The items' names, to which an ``sd`` with names is joined. A subclass passes those that it has.
    """

    description = "problem"
    """What to call this kind of problem in a message."""

    arms = False
    """Whether an action is any one item, earns that item's outcome, and always shows it."""

    distinct_choices = False
    """Whether an action never holds the same entry twice."""

    shows_own_items = False
    """Whether an action shows no item that it does not hold."""

    noise_by_action = False
    """Whether an observation's noise depends on the action, so that `precisions` must be asked."""

    sleeping = False
    """Whether some items may be down in a round. The round's context is then their mask."""

    estimates_noise = False
    """Whether `sd` only stands in for a noise level that is not known."""

    own_family: Any = None
    """The user's `Family`, of which `family` is the name."""

    plain: "Structure | None" = None
    open_arms: Ints
    """In a bandit with forbidden arms, the plain bandit of the other arms, and their numbers here."""

    def __init__(
        self,
        n_items: int,
        *,
        family: Any,
        sd: ArrayLike | None = None,
        support: tuple[float, float] | None = None,
        minimize: bool = False,
        mean_range: tuple[float | None, float | None] | None = None,
        naming: Labels | None = None,
    ) -> None:
        if hasattr(family, "divergence"):
            self.own_family, family, support = family, family.name, family.support
            sd = self.own_family.sd if sd is None else sd
        elif family not in _SUPPORTS:
            raise unknown("family", family, _SUPPORTS)
        self.n_items = integer(n_items, "The number of items", least=1)
        self.family: str = family
        self.support = _SUPPORTS[family] if support is None else (float(support[0]), float(support[1]))
        if not self.support[0] < self.support[1]:
            raise InputError(f"support must be (low, high) with low below high, not {support}.")
        if isinstance(sd, str) and sd == ESTIMATE:
            if family not in ("gaussian", "sub-gaussian") or np.isfinite(self.support).all():
                raise InputError(f"The noise of these {family} outcomes needs no estimate. Leave out sd.")
            self.estimates_noise, sd = True, 1.0
        sd = (naming or Labels(self.n_items)).join(sd, "sd")
        self.sd = noise_level(sd if self.sub_gaussian else 1.0, self.support, self.n_items)
        self.minimize = flag(minimize, "minimize")
        self.mean_range = Range.of(mean_range, self.support)

    @property
    def sign(self) -> float:
        """1 for rewards and −1 for costs. Times an outcome, more is always better."""
        return -1.0 if self.minimize else 1.0

    @property
    def sub_gaussian(self) -> bool:
        """Whether ``sd`` bounds the noise. Poisson and exponential outcomes have no such bound: it is 1."""
        if self.own_family:
            return bool(np.isfinite(self.own_family.sd))
        return self.family not in ("poisson", "exponential")

    @property
    def has_divergence(self) -> bool:
        """Whether an outcome's distribution is fixed by its mean, so that there is a `reward_family`."""
        return self.family in FAMILIES or self.own_family is not None

    @property
    def kinds(self) -> tuple[type, ...]:
        """The classes under which its programs may be registered, from the most specific."""
        return type(self).__mro__

    @property
    def has_range(self) -> bool:
        """Whether `mean_range` tells more than the support does."""
        return self.mean_range != self.support

    @property
    def reward_family(self) -> Family:
        """The divergence between the distributions that learners take to be possible."""
        if self.own_family:
            return self.own_family.linked  # type: ignore[no-any-return]
        if self.family not in FAMILIES:
            raise InputError(
                f"This needs rewards whose distribution is fixed by its mean, such as Gaussian or Bernoulli "
                f"ones, not {self.family} ones."
            )
        return FAMILIES[self.family]

    def convexity_refusal(self, *, one_way: bool = False) -> str | None:
        """Return why a search cannot take a user's family, or None. ``one_way``: means only get better."""
        if self.own_family is None or self.own_family.is_convex(one_way * self.sign):
            return None
        return (
            f"is not implemented for {self.family} outcomes, whose divergence is not convex in its second "
            "mean, except for the regret of a plain bandit or a matroid with the method 'auto'"
        )

    @property
    def dispersions(self) -> Floats:
        """What divides each item's divergence: σ² for Gaussian rewards, and otherwise 1."""
        return self.sd**2 if self.family == "gaussian" else np.ones(self.n_items)

    @property
    def resolution(self) -> Floats:
        """For each item, the scale below which its noise leaves no digit of a gap."""
        return NOISE_SHARE * self.sd * (self.family == "gaussian")

    @property
    def model(self) -> str:
        """What learners and lower bounds both assume, in words."""
        family = self.family.replace("gauss", "Gauss").replace("bern", "Bern").replace("poi", "Poi")
        means = f"means in {self.mean_range}" if self.has_range else "any means"
        return f"independent {family} {'costs' if self.minimize else 'rewards'}, {means}"

    @property
    def n_choices(self) -> int:
        """The entries of an action lie below this number. They are not always items that yield outcomes."""
        return self.n_items

    @property
    def reach(self) -> Arcs:
        """The items that each entry of an action can show. It has no rows if that is not known."""
        if self.shows_own_items:
            return Arcs(np.arange(self.n_items + 1), np.arange(self.n_items))
        return NO_ARCS

    def optimiser(self, solver: str = "auto") -> Any:
        """Return a fresh ``@compiled`` state whose ``best(means, rng)`` is the best action."""
        raise InputError(f"A {self.description} has no oracle that maps means to an action.")

    @property
    def has_optimiser(self) -> bool:
        """Whether `optimiser` is defined."""
        return type(self).optimiser is not Structure.optimiser

    def checked_action(self, action: ArrayLike) -> Ints:
        """Return a user's action as an array, or raise an error if it is not feasible."""
        return item_list(action, "The action", self.n_choices)

    def ordered(self, action: Ints) -> Ints:
        """Return a policy's action as a user gets it: a route, for one, in travel order."""
        return action

    @property
    def item_precisions(self) -> Floats:
        """1/sd² of each item. It is huge for sd 0, but finite, so that it can weigh an outcome."""
        return np.maximum(self.sd, 1e-100) ** -2.0

    def precisions(self, action: ArrayLike, items: Ints) -> Floats:
        """Return 1/sd² of each of the items, as the action shows them."""
        return self.item_precisions[items]

    def checked_context(self, context: Any) -> Any:
        """Return a live user's context in the form that the world gives it, always of one Numba type."""
        if context is not None:
            raise InputError(f"A {self.description} has no context, but one was given.")
        return None

    def __repr__(self) -> str:
        return f"<Structure of a {self.description}, {self.n_items} {self.family} items>"


def naming_of(structure: Structure) -> Labels:
    """Return the names by which a user may call the items."""
    return getattr(getattr(structure, "actions", structure), "naming", Labels(structure.n_items))


def known_noise(rewards: Rewards) -> dict[str, Any]:
    """Return the arguments of `Structure` that tell a learner about the noise of ``rewards``."""
    require(
        np.isfinite(as_rewards(rewards).means), rewards.means, "means", "be finite in this kind of problem"
    )
    bounded = rewards.support[1] - rewards.support[0] < float("inf")
    known = rewards.family in _SUPPORTS or hasattr(rewards.family, "divergence")
    family = rewards.family if known else "bounded" if bounded else "sub-gaussian"
    return {"family": family, "sd": rewards.sd, "support": rewards.support}


class World(Protocol):
    """One run of a problem, usually a ``@compiled`` NamedTuple. Rounds count from 1 and come in order."""

    def context(self, t: int) -> Any:
        """Return what the learner is shown before it chooses, or None."""

    def step(self, t: int, action: Ints) -> Feedback:
        """Return what the action shows. The arrays are valid until the next call."""

    def gap(self, t: int, action: Ints) -> float:
        """Return the action's regret in this round. It is called after `step`."""


class Problem(Frozen, ABC):
    """A structure together with the truth that learners must find."""

    structure: Structure

    reference = "optimum"
    """What regret is measured against."""

    stationary = False
    """Whether all rounds are alike, with fixed ``means``, as a structure's program assumes."""

    approximation_offset: float | None = None
    """What to add to a round's regret to get its approximation regret, where that is defined."""

    @abstractmethod
    def world(self, key: int, horizon: int) -> World:
        """Return a fresh world, all of whose randomness comes from the noise key."""

    def blind_world(self, key: int, horizon: int) -> World:
        """Return a world for a learner that reads no context. It may save the work of making one."""
        return self.world(key, horizon)

    def spec(self) -> dict[str, Any]:
        """Return the instance file of this problem, as a dictionary that names no other file."""
        raise InputError(f"{type(self).__name__} is defined in Python, so no instance file can hold it.")

    def change_points(self, horizon: int) -> list[int]:
        """Return the rounds at which the means change, if they are the same in every run."""
        return []

    def __repr__(self) -> str:
        structure = self.structure
        return f"<{type(self).__name__}, {structure.n_items} {structure.family} items>"
