"""Side observations on base arms: an action earns the sum of some items, and shows these and others."""

import math
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, item_list
from ...core.errors import InputError
from ...core.gaps import gaps_of
from ...core.jit import compiled
from ...core.rewards import Rewards
from ...core.sampler import Sampler
from ...oracles.kernels.arcs import Arcs, arcs_of, matrix_of, tails_of
from ..problem import Feedback, Problem, Structure, known_noise

MOST_ACTIONS = 100_000
"""A round takes time in proportion to the number of actions."""


def _rows(lists: Iterable[ArrayLike], name: str, n_items: int) -> Arcs:
    if not isinstance(lists, Iterable):
        raise InputError(f"{name} must hold one list of items for each action, not {lists!r}.")
    rows = [item_list(row, f"{name}[{k}]", n_items) for k, row in enumerate(islice(lists, MOST_ACTIONS + 1))]
    if not 0 < len(rows) <= MOST_ACTIONS:
        raise InputError(f"{name} must hold from 1 to {MOST_ACTIONS:,} lists of items.")
    if repeats := [k for k, row in enumerate(rows) if len(set(row)) < len(row)]:
        raise InputError(f"{name}[{repeats[0]}] lists an item twice.")
    return Arcs(np.cumsum([0, *map(len, rows)]), np.concatenate(rows))


@compiled
class BestSum(NamedTuple):
    """The optimiser of a list of actions."""

    earns: Arcs
    sign: float
    action: Ints

    def best(self, means: Floats, rng: np.random.Generator) -> Ints:
        most, n_tied = -math.inf, 0
        for action in range(len(self.earns.starts) - 1):
            value = 0.0
            for item in self.earns.row(action):
                value += self.sign * means[item]
            if value >= most:
                most, n_tied = value, 1 + n_tied * (value == most)
                if n_tied == 1 or rng.random() * n_tied < 1:
                    self.action[0] = action
        return self.action


class BipartiteStructure(Structure):
    """What a learner knows of a `BipartiteBandit`. The other arguments are those of `Structure`."""

    description = "bipartite bandit"

    def __init__(
        self, n_items: int, earns: Iterable[ArrayLike], shows: Iterable[ArrayLike], **noise: Any
    ) -> None:
        super().__init__(n_items, **noise)
        self.earns, others = _rows(earns, "earns", n_items), _rows(shows, "shows", n_items)
        if len(others.starts) != len(self.earns.starts):
            raise InputError(f"earns has {self.n_choices} actions, but shows has {len(others.starts) - 1}.")
        if not (sizes := np.diff(self.earns.starts)).all():
            raise InputError(f"earns[{sizes.argmin()}] is empty, but an action must earn some item.")
        tails = np.append(tails_of(self.earns), tails_of(others))
        self.shows = arcs_of(tails, np.append(self.earns.heads, others.heads), self.n_choices)

    @property
    def n_choices(self) -> int:
        return len(self.earns.starts) - 1

    @property
    def reach(self) -> Arcs:
        return self.shows

    def optimiser(self, solver: str = "auto") -> BestSum:
        return BestSum(self.earns, self.sign, np.zeros(1, np.int64))

    def checked_action(self, action: ArrayLike) -> Ints:
        numbers = super().checked_action(action)
        if len(numbers) != 1:
            raise InputError(f"An action of a bipartite bandit is one number, not {numbers.tolist()}.")
        return numbers


@compiled
class BipartiteWorld(NamedTuple):
    sampler: Sampler
    shows: Arcs
    gaps: Floats
    item_precisions: Floats
    outcomes: Floats
    precisions: Floats

    def context(self, t: int) -> None:
        return None

    def step(self, t: int, action: Ints) -> Feedback:
        items = self.shows.row(action[0])
        for k in range(len(items)):
            self.outcomes[k] = self.sampler.draw(t, items[k])
            self.precisions[k] = self.item_precisions[items[k]]
        return Feedback(items, self.outcomes[: len(items)], self.precisions[: len(items)], None)

    def gap(self, t: int, action: Ints) -> float:
        return self.gaps[action[0]]  # type: ignore[no-any-return]


class BipartiteBandit(Problem):
    """Action j earns the sum of the outcomes of the items ``earns[j]``, and shows these and ``shows[j]``.

    This is the model of Buccapatnam et al. (2018), Section 3, with a sum as the reward. Their base arms are
    the items. An action is played by its number, as ``[j]``.

    Parameters
    ----------
    earns, shows : lists of items, one for each action
    rewards : Rewards
        One distribution for each item.
    minimize : bool
        Whether outcomes are costs.

    Examples
    --------
    >>> from polyarm import Bernoulli
    >>> BipartiteBandit([[0, 1], [2]], [[], [0]], Bernoulli([0.5, 0.25, 0.5])).gaps.tolist()
    [0.0, 0.25]
    """

    structure: BipartiteStructure

    def __init__(
        self, earns: Iterable[ArrayLike], shows: Iterable[ArrayLike], rewards: Rewards, minimize: bool = False
    ) -> None:
        noise = known_noise(rewards)
        self.rewards = rewards
        self.structure = BipartiteStructure(len(rewards), earns, shows, minimize=minimize, **noise)

    @property
    def means(self) -> Floats:
        """The true mean of each item."""
        return self.rewards.means

    @property
    def gaps(self) -> Floats:
        """The regret of one play of each action."""
        totals = matrix_of(self.structure.earns, len(self.means)) @ self.means
        return gaps_of(-totals if self.structure.minimize else totals)

    def world(self, key: int, horizon: int) -> BipartiteWorld:
        structure, n = self.structure, len(self.means)
        sampler, precisions = self.rewards.sampler(key), structure.item_precisions
        return BipartiteWorld(sampler, structure.shows, self.gaps, precisions, np.zeros(n), np.zeros(n))

    def spec(self) -> dict[str, Any]:
        lists = {
            name: [arcs.heads[start:end].tolist() for start, end in pairwise(arcs.starts)]
            for name, arcs in {"earns": self.structure.earns, "shows": self.structure.shows}.items()
        }
        minimize = self.structure.minimize
        return {"kind": "bipartite-bandit", "minimize": minimize, **lists, "rewards": self.rewards.spec()}
