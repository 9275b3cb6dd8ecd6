"""Policies that forget at a fixed pace: D-UCB, SW-UCB and Rexp3."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, integer, number
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve
from ...lowerbounds.guarantees.drifting import (
    Memory,
    discount_memory,
    forgetting_curve,
    rexp3_curve,
    window_memory,
)
from ..classic.exp3 import Exp3State, exp3_state, tuned_gamma
from ..parts.arms import ArmPolicy, Payoff, UnitArmPolicy, payoff
from ..parts.optimism import Optimism, optimism

MOST_WINDOW = 10**8
# Weights grow to this before all are scaled back. Times a reward and one more 1 / gamma, it stays finite.
LARGEST_WEIGHT = 1e100


def expected_changes(given: float | None, horizon: int) -> float:
    """Return the expected number of changes: ⌈ln T⌉ unless it is given, and at most one a round."""
    return min(horizon, math.ceil(math.log(horizon)) if given is None else given)


def remembered_outcomes(arms: Optimism, payoff: Payoff) -> Floats:
    """Return the mean outcomes behind the arms' mean rewards, and NaN where the count is 0."""
    return np.where(arms.counts > 0, payoff.sign * (arms.means - payoff.offset), math.nan)


@compiled
class DiscountedState(NamedTuple):
    """In place of discounting every arm, each round weighs 1 / gamma times the one before."""

    payoff: Payoff
    gamma: float
    weight: Floats
    """The weight of the last round."""
    total: Floats
    """The sum of the discounted counts."""
    arms: Optimism
    action: Ints
    rng: np.random.Generator

    @property
    def remembered(self) -> Floats:
        """Each arm's mean outcome, as far as it is not forgotten; or NaN."""
        return remembered_outcomes(self.arms, self.payoff)

    def select(self, t: int, context: Any) -> Ints:
        self.action[0] = self.arms.best(math.log(max(self.total[0], 1.0)) * self.weight[0], self.rng)
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        weight, arms = self.weight[0] / self.gamma, self.arms
        arms.add(action[0], weight, self.payoff.of(action, feedback))
        self.total[0] = self.gamma * self.total[0] + 1
        if weight > LARGEST_WEIGHT:
            for arm in range(len(arms.counts)):
                arms.put(arm, arms.counts[arm] / weight, arms.sums[arm] / weight)
            weight = 1.0
        self.weight[0] = weight


@dataclass(frozen=True, kw_only=True)
class DUCB(ArmPolicy):
    """Discounted UCB: play the largest mean + 4 sd √(ξ ln n / count), with every past round discounted.

    After Garivier and Moulines (2011), with the discount that Besson et al. (2022), Section 2, quote from
    them. n is the sum of the discounted counts. The radius is twice that of `SWUCB`, because half of it must
    cover what the rounds before a change still weigh.

    Parameters
    ----------
    gamma : float, optional
        The discount of a round. The default is 1 - √(changes / T) / 4.
    changes : float, optional
        The expected number of change points. The default is ⌈ln T⌉.
    xi : float
        The proof needs more than 1/2.
    """

    name = "d-ucb"
    forgets = True
    gamma: float | None = None
    changes: float | None = None
    xi: float = 0.6

    def __post_init__(self) -> None:
        self.check_optional("gamma", least=1e-9, most=1)
        self.check_optional("changes", least=0)
        self.check_not_both("gamma", "changes")
        number(self.xi, "xi", least=0, most=1e100)

    def discount(self, horizon: int | None) -> float:
        """Return γ."""
        if self.gamma is not None:
            return self.gamma
        horizon = self.known_horizon(horizon, "gamma")
        return 1 - math.sqrt(expected_changes(self.changes, horizon) / horizon) / 4

    def _guarantee(self, problem: Any) -> RegretCurve:
        def memory(horizon: int, spread: float) -> Memory:
            gamma = self.discount(horizon)
            return discount_memory(gamma, self.xi, spread) if gamma < 1 else window_memory(horizon, self.xi)

        return forgetting_curve(
            self.label, problem, self.xi, 4 * math.sqrt(self.xi) * problem.structure.sd, memory
        )

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> DiscountedState:
        gamma = self.discount(horizon)
        arms, action = optimism(4 * math.sqrt(self.xi) * structure.sd), np.zeros(1, np.int64)
        return DiscountedState(payoff(structure), float(gamma), np.ones(1), np.zeros(1), arms, action, rng)


@compiled
class WindowState(NamedTuple):
    payoff: Payoff
    past_arms: Ints
    """A ring of the rounds in the window, with -1 where there is none yet. If empty, nothing is forgotten."""
    past_rewards: Floats
    oldest: Ints
    level: Floats
    """The logarithm of the number of rounds in the window."""
    arms: Optimism
    action: Ints
    rng: np.random.Generator

    @property
    def remembered(self) -> Floats:
        """Each arm's mean outcome, as far as it is not forgotten; or NaN."""
        return remembered_outcomes(self.arms, self.payoff)

    def select(self, t: int, context: Any) -> Ints:
        self.action[0] = self.arms.best(self.level[0], self.rng)
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        reward, place, window = self.payoff.of(action, feedback), self.oldest[0], len(self.past_arms)
        if window and self.past_arms[place] >= 0:
            self.arms.add(self.past_arms[place], -1.0, self.past_rewards[place])
        else:
            self.level[0] = math.log(place + 1)
        if window:
            self.past_arms[place], self.past_rewards[place] = action[0], reward
        self.oldest[0] = 0 if place + 1 == window else place + 1
        self.arms.add(action[0], 1.0, reward)


@dataclass(frozen=True, kw_only=True)
class SWUCB(ArmPolicy):
    """Sliding-window UCB: play the largest mean + 2 sd √(ξ ln n / count), over the last n ≤ τ rounds.

    After Garivier and Moulines (2011), with the window that Besson et al. (2022), Section 2, quote from them.
    An arm that has left the window is played next.

    Parameters
    ----------
    window : int, optional
        τ, at least the number of arms K. The default is ⌈2 √(T ln T / changes)⌉, or K if that is more.
    changes : float, optional
        The expected number of change points. The default is ⌈ln T⌉.
    xi : float
        The proof needs more than 1/2.
    """

    name = "sw-ucb"
    forgets = True
    window: int | None = None
    changes: float | None = None
    xi: float = 0.6

    def __post_init__(self) -> None:
        if self.window is not None:
            integer(self.window, "window", least=1, most=MOST_WINDOW)
        self.check_optional("changes", least=0)
        self.check_not_both("window", "changes")
        number(self.xi, "xi", least=0, most=1e100)

    def refusal(self, structure: Structure) -> str | None:
        if structure.arms and self.window is not None and self.window < structure.n_items:
            return f"needs a window of at least {structure.n_items} rounds, one for each arm"
        return super().refusal(structure)

    def length(self, n_arms: int, horizon: int | None) -> int:
        """Return τ, or 0 if nothing is forgotten."""
        if self.window is not None:
            return self.window
        horizon = self.known_horizon(horizon, "window")
        changes = expected_changes(self.changes, horizon)
        rounds = 2 * math.sqrt(horizon * math.log(horizon) / changes) if changes else math.inf
        return max(math.ceil(rounds), n_arms) if rounds < horizon else 0

    def _guarantee(self, problem: Any) -> RegretCurve:
        def memory(horizon: int, spread: float) -> Memory:
            return window_memory(self.length(problem.structure.n_items, horizon) or horizon, self.xi)

        return forgetting_curve(
            self.label, problem, self.xi, 2 * math.sqrt(self.xi) * problem.structure.sd, memory
        )

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> WindowState:
        window = integer(self.length(structure.n_items, horizon), "window", most=MOST_WINDOW)
        ring = np.full(window, -1), np.zeros(window), np.zeros(1, np.int64)
        arms = optimism(2 * math.sqrt(self.xi) * structure.sd)
        return WindowState(payoff(structure), *ring, np.zeros(1), arms, np.zeros(1, np.int64), rng)


@dataclass(frozen=True, kw_only=True)
class Rexp3(UnitArmPolicy):
    """`Exp3`, started afresh every H rounds.

    After Besbes, Gur and Zeevi (2014). The default H balances the terms of `upper_bound`, up to a constant.

    Parameters
    ----------
    batch : int, optional
        H. The default is min(T, ⌈(K ln K)^(1/3) (T / variation)^(2/3)⌉).
    variation : float, optional
        The sum over rounds of the largest change in a mean. The default is ``changes``, its upper limit.
    changes : float, optional
        The expected number of change points. The default is ⌈ln T⌉.
    gamma : float, optional
        The default is that of Exp3 for H rounds.
    """

    name = "rexp3"
    takes_exclusion = False
    forgets = True
    batch: int | None = None
    variation: float | None = None
    changes: float | None = None
    gamma: float | None = None

    def __post_init__(self) -> None:
        if self.batch is not None:
            integer(self.batch, "batch", least=1)
        self.check_optional("variation", least=0)
        self.check_optional("changes", least=0)
        self.check_optional("gamma", above=0, most=1)
        self.check_not_both("batch", "variation", "changes")

    def tuning(self, n: int, horizon: int | None) -> tuple[int, float]:
        """Return H and γ for n arms."""
        batch = self.batch
        if batch is None:
            horizon = self.known_horizon(horizon, "batch")
            variation = expected_changes(self.changes, horizon) if self.variation is None else self.variation
            rounds = (n * math.log(n)) ** (1 / 3) * (horizon / variation) ** (2 / 3) if variation else horizon
            batch = max(1, math.ceil(min(horizon, rounds)))
        return int(batch), self.gamma or tuned_gamma(n, batch)

    def _guarantee(self, problem: Any) -> RegretCurve:
        return rexp3_curve(self.label, problem, partial(self.tuning, problem.structure.n_items))

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> Exp3State:
        batch, gamma = self.tuning(structure.n_items, horizon)
        return exp3_state(structure, gamma, batch, rng)
