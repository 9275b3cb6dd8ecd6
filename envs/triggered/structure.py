"""What a learner knows in the framework of Chen, Wang and Yuan (2013): actions, and an (α, β)-oracle."""

import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, floats, require
from ...core.errors import InputError
from ...core.names import Labels
from ...core.seeding import checked_seed
from ...oracles.backends import is_back_end
from ...oracles.triggered.linked import (
    ApproximationOracle,
    Guarantee,
    LinkedOptimiser,
    linked_optimiser,
    writing,
)
from ..problem import Structure

MOST_ACTIONS = 100_000
"""The most actions that are ever enumerated."""

OwnOracle = Callable[[Floats, np.random.Generator], ArrayLike]


class Smoothness(NamedTuple):
    """The constants of CUCB's regret bounds. One that is not known is None."""

    max_norm: float | None
    """B∞: the reward moves by at most this times the largest move of a mean that can be triggered."""
    tpm: float | None
    """B₁: the reward moves by at most this times Σ_i p_i |move of mean i|, if i is seen with chance p_i."""
    most_triggered: int
    """K: the most items that one action can trigger."""


class TriggeredStructure(Structure):
    """A structure whose actions come from an oracle on the means."""

    distinct_choices = True

    size: int
    """The most entries in an action."""

    guarantee: Guarantee | None = None
    """The oracle's (α, β), if it states one."""

    own_oracle: OwnOracle | None = None

    @property
    def labels(self) -> Sequence[Hashable]:
        """The user's own name for each entry that an action can have."""
        return range(self.n_choices)

    @property
    def smoothness(self) -> Smoothness:
        """The constants of CUCB's regret bounds."""
        return Smoothness(None, None, self.n_items)

    def chooser(self, solver: str) -> Any:
        """Return the built-in oracle, in the form that `linked_optimiser` takes."""
        raise NotImplementedError

    def use_oracle(self, oracle: OwnOracle) -> None:
        """Adopt a user's oracle. A bare function states no guarantee."""
        self.own_oracle, self.guarantee = oracle, None
        if isinstance(oracle, ApproximationOracle):
            if oracle.alpha != 1 and (oracle.alpha > 1) != self.minimize:
                rule = "at least 1 for costs" if self.minimize else "at most 1 for rewards"
                raise InputError(f"alpha must be {rule}, not {oracle.alpha}.")
            self.guarantee = Guarantee(float(oracle.alpha), float(oracle.beta))

    def optimiser(self, solver: str = "auto") -> LinkedOptimiser:
        if self.own_oracle is None:
            return linked_optimiser(self.chooser(solver), self.size)
        refuse_solver(solver, "Your own oracle")
        return linked_optimiser(writing(self._ask_own_oracle), self.size)

    def best(self, means: ArrayLike, *, seed: int = 0, solver: str = "auto") -> Ints:
        """Return the oracle's action for these means."""
        rng = np.random.default_rng(checked_seed(seed))
        return self.optimiser(solver).best(self.checked_means(means), rng).copy()

    @cached_property
    def naming(self) -> Labels:
        """The names by which a user's numbers are joined to the items."""
        actions = getattr(self, "actions", None)
        return Labels(self.n_items) if actions is None else actions.naming

    def checked_means(self, means: ArrayLike) -> Floats:
        """Return a user's means as an array, or raise an error if one is out of range."""
        values, (low, high) = (
            floats(self.naming.join(means, "means"), "means", size=self.n_items),
            self.support,
        )
        require((low <= values) & (values <= high), values, "means", f"lie in [{low:g}, {high:g}]")
        return values

    def distinct(self, action: ArrayLike, what: str, size: int | None = None) -> Ints:
        """Return a list of distinct entries as an array: exactly ``size`` of them, if that is given."""
        entries = Structure.checked_action(self, action)
        if len(set(entries.tolist())) < len(entries) or size not in (None, len(entries)):
            count = "" if size is None else f"{size} "
            raise InputError(f"An action is {count}distinct {what}, not {entries.tolist()}.")
        return entries

    def _ask_own_oracle(self, values: Floats, rng: np.random.Generator) -> Ints:
        assert self.own_oracle is not None
        action = self.own_oracle(values.copy(), rng)
        try:
            return self.checked_action(np.reshape(action, 1) if isinstance(action, Integral) else action)
        except InputError as error:
            raise InputError(f"The oracle gave a bad action: {error}") from None


def refuse_solver(solver: str, oracle: str) -> None:
    """Raise an error if a solver is named for an oracle that has no model."""
    if is_back_end(solver):
        raise InputError(f"{oracle} runs no solver, so it cannot use solver={solver!r}.")


def renumbered(labels: Sequence[Hashable], numbers: Ints) -> tuple[list[Hashable], Ints]:
    """Return labels and references to them, changed so that the labels 0 to n − 1 are their own numbers."""
    if all(isinstance(each, Integral) for each in labels) and set(labels) == set(range(len(labels))):
        return list(range(len(labels))), np.array(labels, np.int64)[numbers]
    return list(labels), numbers


def subsets(n: int, k: int) -> Ints | None:
    """Return all sets of k of n, one a row, or None if they are too many to enumerate."""
    # The first test keeps a huge binomial from being computed.
    if min(k, n - k) > 20 or math.comb(n, k) > MOST_ACTIONS or math.comb(n, k) * k > 100 * MOST_ACTIONS:
        return None
    return np.array(list(itertools.combinations(range(n), k)), np.int64)
