"""Adapt-EvE: UCB-Tuned with a change detector, and a contest between the old learner and a new one."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints, integer
from ...core.jit import compiled, inline
from ...envs.problem import Feedback, Structure
from ..parts.arms import Payoff, UnitArmPolicy, payoff
from ..parts.choice import random_argmax
from .detectors import FALL, DetectorBank, PageHinkley

_COUNT, _SUM, _SQUARES, _MEAN, _VARIANCE = range(5)
_KEPT, _ACTING, _LEADER, _ROUNDS_LEFT = range(4)


@compiled
class TunedLearners(NamedTuple):
    """Independent copies of UCB-Tuned on the same arms."""

    moments: Floats
    """By learner, then by kind of moment, then by arm."""
    totals: Floats
    indexes: Floats

    def add(self, learner: int, arm: int, reward: float) -> None:
        moments = self.moments
        self.totals[learner] += 1
        moments[learner, _COUNT, arm] += 1
        moments[learner, _SUM, arm] += reward
        moments[learner, _SQUARES, arm] += reward * reward
        count = moments[learner, _COUNT, arm]
        mean = moments[learner, _MEAN, arm] = moments[learner, _SUM, arm] / count
        moments[learner, _VARIANCE, arm] = max(0.0, moments[learner, _SQUARES, arm] / count - mean * mean)

    def clear(self, learner: int) -> None:
        self.totals[learner] = 0.0
        for kind in range(self.moments.shape[1]):
            for arm in range(len(self.indexes)):
                self.moments[learner, kind, arm] = 0.0


@inline
def _best(learners: TunedLearners, learner: int, rng: np.random.Generator) -> int:
    # The floor keeps an unplayed arm's share infinite, not 0 / 0.
    level, moments = max(math.log(max(learners.totals[learner], 1.0)), 1e-300), learners.moments
    for arm in range(len(learners.indexes)):
        share = level / moments[learner, _COUNT, arm]
        spread = min(0.25, moments[learner, _VARIANCE, arm] + math.sqrt(2 * share))
        learners.indexes[arm] = moments[learner, _MEAN, arm] + math.sqrt(share * spread)
    return random_argmax(learners.indexes, rng)


@compiled
class AdaptEvEState(NamedTuple):
    payoff: Payoff
    contest: int
    learners: TunedLearners
    meta_bandit: TunedLearners
    """One learner, whose two arms are ``learners``."""
    detector: DetectorBank
    status: Ints
    alarms: Ints
    action: Ints
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        status = self.status
        if status[_ROUNDS_LEFT]:
            status[_ACTING] = _best(self.meta_bandit, 0, self.rng)
        else:
            means = self.learners.moments[status[_KEPT], _MEAN]
            leader = random_argmax(means, self.rng)
            if status[_LEADER] < 0 or means[leader] > means[status[_LEADER]] * (1 + TIE):
                status[_LEADER] = leader
                self.detector.clear(0)
        self.action[0] = _best(self.learners, status[_ACTING], self.rng)
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        status, reward = self.status, self.payoff.of(action, feedback)
        self.learners.add(status[_ACTING], action[0], reward)
        if status[_ROUNDS_LEFT]:
            self.meta_bandit.add(0, status[_ACTING], reward)
            status[_ROUNDS_LEFT] -= 1
            if not status[_ROUNDS_LEFT]:
                status[_KEPT] = status[_ACTING] = random_argmax(self.meta_bandit.moments[0, _COUNT], self.rng)
                status[_LEADER] = -1
        elif action[0] == status[_LEADER]:
            self.detector.observe(0, reward)
            if self.detector.reached(self.detector.streams[0, FALL]):
                self.alarms[action[0]] += 1
                status[_ROUNDS_LEFT] = self.contest
                self.learners.clear(1 - status[_KEPT])
                self.meta_bandit.clear(0)


def _learners(n_learners: int, n_arms: int) -> TunedLearners:
    return TunedLearners(np.zeros((n_learners, 5, n_arms)), np.zeros(n_learners), np.zeros(n_arms))


@dataclass(frozen=True, kw_only=True)
class AdaptEvE(UnitArmPolicy):
    """UCB-Tuned, which must win a contest with a fresh copy whenever its leader's rewards fall.

    A reconstruction of Hartland et al. (2007) from its outline: the details and defaults below are polyarm's.
    It has no guarantee, and does not look for a rise in a neglected arm.

    The index is mean + √(r min(1/4, variance + √(2r))), with r = ln n / count and n the learner's plays.
    The rewards of the arm with the best mean feed a Page-Hinkley test for a fall, which restarts when
    that arm changes. After an alarm, a two-armed UCB-Tuned chooses in each round of the contest whether
    the old or a fresh learner acts, and the one chosen more often is kept.

    Parameters
    ----------
    epsilon, threshold : float
        The test's. With an infinite threshold the policy is UCB-Tuned.
    contest : int
        The rounds of a contest.
    """

    name = "adapt-eve"
    takes_delay = False
    takes_exclusion = False
    forgets = True
    epsilon: float = 0.005
    threshold: float = 80.0
    contest: int = 1000

    def __post_init__(self) -> None:
        PageHinkley(self.epsilon, self.threshold)
        integer(self.contest, "contest", least=1)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> AdaptEvEState:
        n = structure.n_items
        parts = _learners(2, n), _learners(1, 2), PageHinkley(self.epsilon, self.threshold).bank(1)
        counters = np.array([0, 0, -1, 0]), np.zeros(n, np.int64), np.zeros(1, np.int64)
        return AdaptEvEState(payoff(structure), int(self.contest), *parts, *counters, rng)
