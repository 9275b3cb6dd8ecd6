"""Problems whose means change over time. Regret is dynamic: against the best action of each round."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import TIE, UNLIMITED, Floats, Ints, floats, integer, number, require
from ..core.errors import InputError
from ..core.gaps import gaps_of
from ..core.jit import compiled, jit, never_inline
from ..core.rewards import Bernoulli, Rewards
from ..core.sampler import Sampler
from ..core.seeding import checked_seed, noise_key, subkey, uniform
from ..oracles.sets.base import ActionSet, as_action_set
from ..oracles.sets.msets import MSets
from .means.range import Range
from .pieces import joined_pieces
from .problem import Feedback, Problem, World, known_noise
from .semibandit import SemiBanditStructure, SemiBanditWorld, bandit_structure

MOST_ARMS = 10**7
MOST_PATH_ENTRIES = 10**7
_DYNAMIC = "best arm of each round"
_NEXT_ROUND, _FIRST_ITEM, _EVENTS, _NEXT_CELL = range(4)


@compiled
class DriftingWorld(NamedTuple):
    """Steps through a table of pieces, or redraws the means of one row at random times."""

    sampler: Sampler
    values: Floats
    """The redrawn means; or minus the gaps, which like the sampler's items come piece by piece."""
    starts: Ints
    """The first round of each piece, and then a round that never comes. Empty if means are redrawn."""
    rate: float
    """The chance that an arm's mean is redrawn in a round."""
    cursor: Ints
    optimum: Floats
    item_precisions: Floats
    outcomes: Floats
    precisions: Floats

    def context(self, t: int) -> None:
        return None

    def step(self, t: int, action: Ints) -> Feedback:
        while t >= self.cursor[_NEXT_ROUND]:
            _change(self)
        self.outcomes[0] = self.sampler.draw(t, self.cursor[_FIRST_ITEM] + action[0])
        self.precisions[0] = self.item_precisions[action[0]]
        return Feedback(action, self.outcomes, self.precisions, None)

    def gap(self, t: int, action: Ints) -> float:
        return self.optimum[0] - self.values[self.cursor[_FIRST_ITEM] + action[0]]  # type: ignore[no-any-return]


@jit
def _change(world: DriftingWorld) -> None:
    """Make the next change, and find the round of the one after it."""
    never_inline()
    cursor, n_arms = world.cursor, len(world.item_precisions)
    event, stale = cursor[_EVENTS], False
    cursor[_EVENTS] += 1
    if len(world.starts):
        cursor[_FIRST_ITEM], cursor[_NEXT_ROUND] = event * n_arms, world.starts[event + 1]
    else:
        # Pairs of a round and an arm are numbered in order. All of round 1 are drawn, and then the
        # distance from one redrawn pair to the next is geometric. Round 0 of the noise is free for this.
        key, arm = subkey(subkey(world.sampler.key, 0), event), cursor[_NEXT_CELL] % n_arms
        stale = world.values[arm] == world.optimum[0]
        world.values[arm] = world.sampler.parameters[arm, 0] = uniform(key)
        world.optimum[0] = max(world.optimum[0], world.values[arm])
        skipped = math.log(uniform(subkey(key, 0))) / math.log1p(-world.rate) if event + 1 >= n_arms else 0.0
        cursor[_NEXT_CELL] += 1 + int(min(abs(skipped), UNLIMITED))
        cursor[_NEXT_ROUND] = cursor[_NEXT_CELL] // n_arms + 1
    if stale:
        world.optimum[0] = -math.inf
        for arm in range(n_arms):
            world.optimum[0] = max(world.optimum[0], world.values[arm])


def _world(sampler: Sampler, values: Floats, starts: Ints, rate: float, precisions: Floats) -> DriftingWorld:
    cursor = np.zeros(4, np.int64)
    return DriftingWorld(
        sampler, values, starts, rate, cursor, np.zeros(1), precisions, np.zeros(1), np.zeros(1)
    )


@compiled
class PiecewiseWorld(NamedTuple):
    """Steps through the pieces of a semi-bandit. The items of ``pieces`` come piece by piece."""

    pieces: SemiBanditWorld
    n_items: int
    starts: Ints
    """The first round of each piece, and then a round that never comes."""
    optima: Floats
    scales: Floats
    piece: Ints
    shifted: Ints

    def context(self, t: int) -> None:
        return None

    def step(self, t: int, action: Ints) -> Feedback:
        while t >= self.starts[self.piece[0] + 1]:
            self.piece[0] += 1
        _, outcomes, precisions, _ = self.pieces.step(t, self.in_piece(action))
        return Feedback(action, outcomes, precisions, None)

    def gap(self, t: int, action: Ints) -> float:
        sampler, values, _, _, item_precisions, outcomes, precisions = self.pieces
        optimum, scale = self.optima[self.piece[0]], self.scales[self.piece[0]]
        now = SemiBanditWorld(sampler, values, optimum, scale, item_precisions, outcomes, precisions)
        return now.gap(t, self.in_piece(action))

    def in_piece(self, action: Ints) -> Ints:
        first = self.piece[0] * self.n_items
        for k in range(len(action)):
            self.shifted[k] = first + action[k]
        return self.shifted[: len(action)]


def _whole(values: ArrayLike, name: str, n_pieces: int) -> Ints:
    array = floats(values, name)
    if len(array) != n_pieces:
        raise InputError(f"Got {len(array)} {name} for {n_pieces} pieces; pass one for each row of means.")
    require((array == np.floor(array)) & (array >= 0), array, name, "be whole numbers, and not negative")
    if (array.sum() if name == "lengths" else array.max()) > 2**53:
        raise InputError(f"{name} must stay within {2**53:,} rounds.")
    return array.astype(np.int64)


class Piecewise(Problem):
    """A bandit or a semi-bandit whose means are constant on each of some pieces of time.

    Parameters
    ----------
    pieces : array_like, shape (n_pieces, n_items), or list of Rewards
        A table of Bernoulli means, or each piece's distributions.
    starts : array_like, optional
        How many rounds come before each piece, so the first is 0. The last piece never ends.
    lengths : array_like, optional
        In place of ``starts``, the rounds of each piece. A horizon beyond their sum is refused.
    minimize : bool
        Whether outcomes are costs.
    actions : ActionSet, optional
        The actions of a semi-bandit. By default an action is one arm.
    mean_range : (float or None, float or None), optional
        As in `SemiBandit`.

    Examples
    --------
    >>> Piecewise([[0.9, 0.1], [0.2, 0.6]], starts=[0, 100]).change_points(400)
    [101]
    """

    structure: SemiBanditStructure

    def __init__(
        self,
        pieces: ArrayLike | Sequence[Rewards],
        starts: ArrayLike | None = None,
        *,
        lengths: ArrayLike | None = None,
        minimize: bool = False,
        actions: ActionSet | None = None,
        mean_range: tuple[float | None, float | None] | None = None,
    ) -> None:
        self.rewards, n_pieces, names = joined_pieces(
            pieces, None if actions is None else as_action_set(actions).naming
        )
        self.means: Floats = self.rewards.means.reshape(n_pieces, -1)
        self.minimize = bool(minimize)
        self.lengths: Ints | None = None
        if lengths is not None and starts is None:
            self.lengths = _whole(lengths, "lengths", n_pieces)
            require(self.lengths > 0, self.lengths, "lengths", "be positive")
            self.starts: Ints = self.lengths.cumsum() - self.lengths
        elif starts is not None and lengths is None:
            self.starts = _whole(starts, "starts", n_pieces)
            if self.starts[0]:
                raise InputError(
                    f"starts must begin with 0, the start of the first piece, not {self.starts[0]}."
                )
            require(np.diff(self.starts, prepend=-1) > 0, self.starts, "starts", "increase")
        else:
            raise InputError("Give either starts or lengths, with one entry for each piece.")
        noise = known_noise(self.rewards) | {"sd": self.rewards.sd.reshape(n_pieces, -1).max(axis=0)}
        self._stated_range = {} if mean_range is None else {"mean_range": Range.of(mean_range).spec()}
        if actions is None:
            actions = MSets(self.means.shape[1], 1, exact=True)
        else:
            if self.means.shape[1] != actions.n_items:
                raise InputError(
                    f"A piece has {self.means.shape[1]} means, but there are {actions.n_items} items."
                )
            if mean_range is None and self.minimize and actions.needs_costs and self.means.min() >= 0:
                mean_range = (0, None)
        self.structure = SemiBanditStructure(
            actions.named(names), minimize=minimize, mean_range=mean_range, **noise
        )
        for row in self.means:
            self.structure.mean_range.require(row)
        self.actions = self.structure.actions
        self.reference = _DYNAMIC if self.structure.arms else "best action of each round"

    @property
    def values(self) -> Floats:
        """The means of each piece, negated if they are costs."""
        return -self.means if self.minimize else self.means

    @cached_property
    def best_actions(self) -> list[Ints]:
        """An optimal action of each piece."""
        return [self.actions.heaviest(row) for row in self.values]

    @cached_property
    def _negated_gaps(self) -> Floats:
        return -np.concatenate([gaps_of(row) for row in self.values])

    def world(self, key: int, horizon: int) -> DriftingWorld | PiecewiseWorld:
        if self.lengths is not None and horizon > self.lengths.sum():
            raise InputError(
                f"The horizon is {horizon:,}, but the pieces last {self.lengths.sum():,} rounds."
            )
        starts, sampler = np.append(self.starts + 1, UNLIMITED), self.rewards.sampler(key)
        precisions, values, size = self.structure.item_precisions, self.values, self.actions.size
        if self.structure.arms:
            return _world(sampler, self._negated_gaps, starts, 0.0, precisions)
        best = [row[action] for row, action in zip(values, self.best_actions)]
        return PiecewiseWorld(
            SemiBanditWorld(
                sampler, values.ravel(), 0.0, 0.0, np.tile(precisions, len(values)), *np.zeros((2, size))
            ),
            self.actions.n_items,
            starts,
            np.array([math.fsum(each) for each in best]),
            np.array([np.abs(each).sum() for each in best]),
            np.zeros(1, np.int64),
            np.zeros(size, np.int64),
        )

    def _jumps(self, horizon: int) -> Floats:
        reached = self.means[self.starts < integer(horizon, "horizon", least=1)]
        jumps = np.abs(np.diff(reached, axis=0))
        return np.where(jumps > TIE * np.abs(reached[1:]), jumps, 0.0).max(axis=1)  # type: ignore[no-any-return]

    def change_points(self, horizon: int) -> list[int]:
        """Return each round whose means differ from those of the round before."""
        return [int(start) + 1 for start in self.starts[1:][np.flatnonzero(self._jumps(horizon))]]

    def variation(self, horizon: int) -> float:
        """Return the sum, over rounds, of the largest change in a mean."""
        return float(self._jumps(horizon).sum())

    def spec(self) -> dict[str, Any]:
        shape = self.means.shape
        if not self.rewards.independent:
            raise InputError("No instance file can hold pieces whose items are correlated.")
        rewards = {
            key: value if key == "family" else np.reshape(value, shape + np.shape(value)[1:]).tolist()
            for key, value in self.rewards.spec().items()
        }
        times = (
            {"starts": self.starts.tolist()} if self.lengths is None else {"lengths": self.lengths.tolist()}
        )
        actions = {} if self.structure.arms else {"actions": self.actions.spec()}
        known = {"minimize": self.minimize, **self._stated_range, **self.actions.names_spec()}
        return {"kind": "piecewise", **known, **times, **actions, "rewards": rewards}


class Flipping(Problem):
    """Two Bernoulli arms. Arm 0 has mean 0.5; arm 1 has 0.5 - ``gap`` when T ≤ 3t ≤ 2T, and otherwise 0.8.

    From Liu, Lee and Shroff, "A change-detection based framework for piecewise-stationary multi-armed
    bandit problem", AAAI 2018. T is the horizon of the simulation.
    """

    reference = _DYNAMIC

    def __init__(self, gap: float = 0.1) -> None:
        self.gap = number(gap, "gap", above=0, most=0.5)
        self.structure = bandit_structure(2, family="bernoulli")

    def path(self, horizon: int) -> Piecewise:
        """Return the means over this horizon."""
        horizon = integer(horizon, "horizon", least=1)
        # A short horizon leaves a piece empty, and the later one then takes its start.
        means = {0: 0.8} | {(horizon - 1) // 3: 0.5 - self.gap} | {2 * horizon // 3: 0.8}
        return Piecewise([[0.5, mean] for mean in means.values()], list(means))

    def world(self, key: int, horizon: int) -> World:
        return self.path(horizon).world(key, horizon)

    def change_points(self, horizon: int) -> list[int]:
        return self.path(horizon).change_points(horizon)

    def spec(self) -> dict[str, Any]:
        return {"kind": "flipping", "gap": self.gap}


class Switching(Problem):
    """Bernoulli arms whose means start uniform on [0, 1], and are each redrawn now and then.

    From Liu, Lee and Shroff, AAAI 2018 (see `Flipping`). Each run has means of its own, and all
    policies meet the same ones. About K · rate · T rounds hold a change.

    Parameters
    ----------
    n_arms : int
    rate : float, optional
        The chance that one arm's mean is redrawn in one round. The default is 10 / T.
    """

    reference = _DYNAMIC

    def __init__(self, n_arms: int = 5, rate: float | None = None) -> None:
        self.n_arms = integer(n_arms, "The number of arms", least=1, most=MOST_ARMS)
        self.rate = None if rate is None else number(rate, "rate", least=0, most=1)
        self.structure = bandit_structure(self.n_arms, family="bernoulli")

    def world(self, key: int, horizon: int) -> DriftingWorld:
        rate = min(1.0, 10 / horizon) if self.rate is None else self.rate
        sampler = Bernoulli(np.zeros(self.n_arms)).sampler(key)
        # Below any mean, so that the first draws never look like the loss of the best arm.
        return _world(
            sampler, np.full(self.n_arms, -1.0), np.zeros(0, np.int64), rate, self.structure.item_precisions
        )

    def path(self, horizon: int, *, seed: int = 0, run: int = 0) -> Piecewise:
        """Return the means that one run of `simulate` meets."""
        horizon = integer(horizon, "horizon", least=1)
        world = self.world(noise_key(checked_seed(seed), integer(run, "run")), horizon)
        if self.n_arms * horizon * min(1.0, self.n_arms * world.rate) > MOST_PATH_ENTRIES:
            raise InputError(f"The table of these means would have over {MOST_PATH_ENTRIES:,} entries.")
        rows, starts, t = [], [], 1
        while t <= horizon:
            world.step(t, np.zeros(1, np.int64))
            rows.append(world.values.copy())
            starts.append(t - 1)
            t = int(world.cursor[_NEXT_ROUND])
        return Piecewise(rows, starts)

    def spec(self) -> dict[str, Any]:
        return {"kind": "switching", "arms": self.n_arms} | ({} if self.rate is None else {"rate": self.rate})
