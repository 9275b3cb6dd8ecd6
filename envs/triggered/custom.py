"""A problem made of a user's own reward function, triggering and oracle."""

import itertools
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints, floats, integer, item_list, number, require
from ...core.errors import InputError
from ...core.names import Labels
from ...core.rewards import Rewards, as_rewards
from ...oracles.triggered.linked import EXACT
from ..problem import known_noise
from .problem import TriggeredProblem
from .structure import MOST_ACTIONS, OwnOracle, Smoothness, TriggeredStructure
from .world import draw_items

# A user's reward and a user's optimum may be computed in different ways, or typed.
_AGREEMENT = 1e-9


class OracleStructure(TriggeredStructure):
    """What a learner needs of a user's own problem: the number of items, and an oracle.

    ``n_choices`` is the number of things that an action is made of, if they are not the items.
    The other arguments are those of `Structure`.
    """

    description = "problem with its own oracle"

    def __init__(
        self,
        n_items: int,
        oracle: OwnOracle,
        *,
        n_choices: int | None = None,
        max_norm: float | None = None,
        tpm: float | None = None,
        family: str = "bounded",
        **noise: Any,
    ) -> None:
        super().__init__(n_items, family=family, **noise)
        if not callable(oracle):
            raise InputError(f"oracle must be a function of (means, rng), not {oracle!r}.")
        self.size = self.n_items if n_choices is None else integer(n_choices, "n_choices", least=1)
        self.use_oracle(oracle)
        self._smoothness = Smoothness(
            None if max_norm is None else number(max_norm, "max_norm", above=0),
            None if tpm is None else number(tpm, "tpm", above=0),
            self.n_items,
        )

    @property
    def n_choices(self) -> int:
        return self.size

    @property
    def smoothness(self) -> Smoothness:
        return self._smoothness

    def checked_action(self, action: ArrayLike) -> Ints:
        return self.distinct(action, "numbers")


class OracleProblem(TriggeredProblem):
    """A user's own problem. CUCB and Thompson sampling run on it as they are.

    Parameters
    ----------
    rewards : Rewards
        The items' distributions. With unbounded ones, the oracle gets an infinite mean for an unseen item.
    value : callable
        ``value(action, means)`` is the expected reward, or cost.
    oracle : ApproximationOracle or callable
        ``oracle(means, rng)`` returns an action: a list of distinct numbers.
    trigger : callable, optional
        ``trigger(action, outcomes, rng)`` returns the items seen, given all outcomes of the round.
        By default they are the action's own.
    trigger_probabilities : callable, optional
        ``trigger_probabilities(action, means)`` is each item's chance of being seen, for `regret_bounds`.
    actions : iterable, optional
        Every action, at most 100,000 of them. They give the optimum and the gaps.
    optimum, worst_cost : float, optional
        The best value, and the greatest cost, if they are known and ``actions`` is not.
    max_norm, tpm : float, optional
        The constants B∞ and B₁ of `Smoothness`, for `regret_bounds`.
    n_choices : int, optional
        The number of things that an action is made of, if they are not the items.
    minimize : bool
        Whether outcomes and values are costs.
    reference : {"auto", "optimum", "oracle"}
    """

    def __init__(
        self,
        rewards: Rewards,
        value: Callable[[Ints, Floats], float],
        oracle: OwnOracle,
        *,
        trigger: Callable[[Ints, Floats, np.random.Generator], ArrayLike] | None = None,
        trigger_probabilities: Callable[[Ints, Floats], ArrayLike] | None = None,
        actions: Iterable[ArrayLike] | None = None,
        optimum: float | None = None,
        worst_cost: float | None = None,
        max_norm: float | None = None,
        tpm: float | None = None,
        n_choices: int | None = None,
        minimize: bool = False,
        reference: str = "auto",
    ) -> None:
        rewards = as_rewards(rewards).joined(Labels(len(rewards)))
        noise: dict[str, Any] = known_noise(rewards) | {"minimize": minimize}
        structure = OracleStructure(
            len(rewards), oracle, n_choices=n_choices, max_norm=max_norm, tpm=tpm, **noise
        )
        super().__init__(structure, rewards, reference)
        if not callable(value) or not all(f is None or callable(f) for f in (trigger, trigger_probabilities)):
            raise InputError("value, trigger and trigger_probabilities must be functions.")
        if trigger is None and structure.n_choices != structure.n_items:
            raise InputError("Actions are not made of items here, so trigger must say which items they show.")
        self._value, self._trigger, self._probabilities = value, trigger, trigger_probabilities
        self.shows_all = trigger is None
        self._actions: list[Ints] | None = None
        if actions is not None:
            self._actions = list(map(structure.checked_action, itertools.islice(actions, MOST_ACTIONS + 1)))
            if not 0 < len(self._actions) <= MOST_ACTIONS:
                raise InputError(f"actions must list from 1 to {MOST_ACTIONS:,} actions, or be left out.")
        if optimum is not None:
            self.optimum = number(optimum, "optimum")
        self._worst_cost = None if worst_cost is None else number(worst_cost, "worst_cost")

    def value(self, action: ArrayLike) -> float:
        entries = self.structure.checked_action(action)
        value = number(self._value(entries, self.means.copy()), f"The value of {entries.tolist()}")
        optimum = vars(self).get("optimum")
        if optimum is not None and self.sign * (value - optimum) > _AGREEMENT * abs(optimum):
            raise InputError(
                f"The action {entries.tolist()} is worth {value:.10g}, which beats the supposed optimum "
                f"{optimum:.10g}. Check optimum, actions, and that an oracle with alpha = beta = 1 is exact."
            )
        return value

    def all_actions(self) -> list[Ints] | None:
        return self._actions

    def trigger_probabilities(self, action: ArrayLike) -> Floats | None:
        entries, n_items = self.structure.checked_action(action), self.structure.n_items
        if self._probabilities is None:
            return None if self._trigger else np.bincount(entries, minlength=n_items).astype(np.float64)
        chances = floats(
            self._probabilities(entries, self.means.copy()), "trigger probabilities", size=n_items
        )
        require((chances >= 0) & (chances <= 1), chances, "trigger probabilities", "lie in [0, 1]")
        return chances

    def find_best(self, *, insist: bool) -> Ints | None:
        if self._actions is not None:
            return max(self._actions, key=lambda action: self.sign * self.value(action))
        return self.oracle_action if self.structure.guarantee == EXACT else None

    @cached_property
    def worst_cost(self) -> float | None:
        """The greatest expected cost of an action, if it is known."""
        return self._worst_cost if self._actions is None else max(map(self.value, self._actions))

    def observer(self, key: int) -> Any:
        sampler, rng = self.rewards.sampler(key), np.random.default_rng(key)
        every = np.arange(self.structure.n_items)

        def observe(t: int, action: Ints, items: Ints, outcomes: Floats) -> int:
            seen = action
            if self._trigger is not None:
                draw_items(sampler, t, every, outcomes)
                seen = item_list(
                    self._trigger(action.copy(), outcomes.copy(), rng), "trigger's answer", len(every)
                )
                seen = seen[np.sort(np.unique(seen, return_index=True)[1])]
            items[: len(seen)] = seen
            draw_items(sampler, t, seen, outcomes)
            return len(seen)

        return observe
