"""UCB that restarts an arm when a detector sees its rewards change."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, integer, number
from ...core.compile.link import NO_LINK, Link, link_function
from ...core.errors import InputError, unknown
from ...core.jit import borrow, compiled, jit, never_inline
from ...envs.problem import Feedback, Structure
from ..base import Policy
from ..parts.arms import ArmPolicy, ArmSet, Payoff, payoff
from ..parts.choice import random_below
from ..parts.optimism import Optimism, optimism
from .detectors import CUSUM, DetectorBank, PageHinkley
from .passive import expected_changes, remembered_outcomes

_DETECTORS = {"cusum": CUSUM, "page-hinkley": PageHinkley}
_THRESHOLD, _ALPHA = 20.0, 0.01


@compiled
class CDUCBState(NamedTuple):
    payoff: Payoff
    alpha: float
    units: Floats
    """1 / (2 sd): detectors see rewards in these units."""
    detectors: DetectorBank
    """It has no streams if the detector is a user's, which ``link`` then reaches."""
    link: Link
    n_warming_up: Ints
    """The number of arms with fewer plays than the warm-up."""
    least_played: ArmSet
    """The arms with the fewest plays; or none, if they must be found again. Their order is drawn once."""
    total: Floats
    alarms: Ints
    arms: Optimism
    action: Ints
    rng: np.random.Generator

    @property
    def remembered(self) -> Floats:
        """Each arm's mean outcome, as far as it is not forgotten; or NaN."""
        return remembered_outcomes(self.arms, self.payoff)

    def select(self, t: int, context: Any) -> Ints:
        arms = self.arms
        if self.n_warming_up[0]:
            if not self.least_played.size[0]:
                _find_least_played(arms.counts, self.least_played)
            self.action[0] = self.least_played.arms[self.least_played.size[0] - 1]
        elif self.rng.random() < self.alpha:
            self.action[0] = random_below(len(arms.counts), self.rng)
        else:
            self.action[0] = arms.best(math.log(max(self.total[0], 1.0)), self.rng)
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        arm, reward, warm_up = action[0], self.payoff.of(action, feedback), self.detectors.warm_up
        before = self.arms.counts[arm]
        if len(self.detectors.streams):
            alarm = self.detectors.observe(arm, reward * self.units[arm])
            if alarm:
                self.detectors.clear(arm)
        else:
            alarm = self.link.call((arm, reward * self.units[arm])) != 0
        after = 0.0 if alarm else before + 1
        self.arms.put(arm, after, self.arms.sums[arm] + reward)
        self.alarms[arm] += alarm
        if alarm:
            self.least_played.size[0] = 0
        elif self.n_warming_up[0]:
            self.least_played.discard(arm)
        self.total[0] += after - before
        self.n_warming_up[0] += int(after < warm_up) - int(before < warm_up)


@jit
def _find_least_played(counts: Floats, least_played: ArmSet) -> None:
    never_inline()
    fewest = math.inf
    for count in counts:
        fewest = min(fewest, count)
    least_played = borrow(least_played)
    for place in range(len(counts)):
        if counts[least_played.arms[place]] == fewest:
            least_played.add(least_played.arms[place])


def _maker(detector: Any) -> Callable[[], Any]:
    """Return a function that makes fresh detectors."""
    if isinstance(detector, str):
        if detector not in _DETECTORS:
            raise unknown("detector", detector, _DETECTORS)
        return _DETECTORS[detector]
    if type(detector) in _DETECTORS.values():
        return lambda: detector  # Only its settings are read, so it needs no copy.
    is_instance = hasattr(detector, "update") and not isinstance(detector, type)
    make = partial(copy.deepcopy, detector) if is_instance else detector
    if not callable(make) or not callable(getattr(make(), "update", None)):
        raise InputError(
            f"detector must have a method update(reward), or make such an object, not {detector!r}."
        )
    return make


def _linked(make: Callable[[], Any], n_arms: int) -> Link:
    detectors = [make() for _ in range(n_arms)]

    def observe(arm: int, reward: float) -> bool:
        alarm = detectors[arm].update(reward)
        if not isinstance(alarm, bool | np.bool_):
            name = type(detectors[arm]).__name__
            raise InputError(f"{name}.update must return True for an alarm and else False, not {alarm!r}.")
        if alarm:
            detectors[arm] = make()
        return bool(alarm)

    return link_function(observe, (0, 0.0))


@dataclass(frozen=True, kw_only=True)
class CDUCB(ArmPolicy):
    """Play the largest mean + 2 sd √(ξ ln n / count), and forget an arm when its detector raises an alarm.

    After Liu, Lee and Shroff (2018). Counts run from each arm's last alarm, and n is their sum. While an arm
    has fewer plays than the detector's ``warm_up``, a least played arm is chosen.

    The defaults of α and of the detectors are polyarm's, and suit changes of 0.2 or more.

    Parameters
    ----------
    detector : object, class or {"cusum", "page-hinkley"}
        Any object whose ``update(reward)`` returns whether there is an alarm. Each arm gets a copy, and a
        fresh one after an alarm. It sees rewards divided by 2 sd, which leaves those in [0, 1] as they are.
    alpha : float
        The chance that a round plays an arm at random.
    xi : float
    """

    name = "cd-ucb"
    forgets = True
    detector: Any = "cusum"
    alpha: float = _ALPHA
    xi: float = 1.0

    def __post_init__(self) -> None:
        _maker(self.detector)
        number(self.alpha, "alpha", least=0, most=1)
        number(self.xi, "xi", least=0, most=1e100)

    @property
    def copyable(self) -> bool:
        return type(_maker(self.detector)()) in _DETECTORS.values()

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CDUCBState:
        make, n = _maker(self.detector), structure.n_items
        model = make()
        if type(model) in _DETECTORS.values():
            bank, link = model.bank(n), NO_LINK
        else:
            warm_up = integer(getattr(model, "warm_up", 0), "The detector's warm_up")
            bank, link = DetectorBank(0.0, math.inf, warm_up, np.zeros((0, 4))), _linked(make, n)
        order = rng.permutation(n)
        least_played = ArmSet(order, order.argsort(), np.array([n]))
        counters = np.array([n if bank.warm_up else 0]), least_played, np.zeros(1), np.zeros(n, np.int64)
        arms, action = optimism(2 * math.sqrt(self.xi) * structure.sd), np.zeros(1, np.int64)
        units = 0.5 / structure.sd
        return CDUCBState(
            payoff(structure), float(self.alpha), units, bank, link, *counters, arms, action, rng
        )


def detection_defaults(policy: Policy, changes: float | None, horizon: int | None) -> tuple[float, float]:
    """Return a detector's threshold, and the share of rounds that explore, for so many expected changes."""
    if changes == 0:
        return math.inf, 0.0
    if changes is None and horizon is None:
        return _THRESHOLD, _ALPHA
    horizon = policy.known_horizon(horizon, "threshold and alpha in place of changes")
    share = expected_changes(changes, horizon) / horizon
    threshold = max(1.0, -math.log(max(share, 1e-300)))
    return threshold, min(1.0, math.sqrt(share * threshold))


@dataclass(frozen=True, kw_only=True)
class _TunedCDUCB(ArmPolicy):
    forgets = True
    epsilon: float = 0.1
    threshold: float | None = None
    alpha: float | None = None
    changes: float | None = None
    xi: float = 1.0

    def __post_init__(self) -> None:
        self.check_optional("changes", least=0)
        self._general(_THRESHOLD, _ALPHA)

    def _detector(self, threshold: float) -> CUSUM | PageHinkley:
        return PageHinkley(self.epsilon, threshold)

    def _general(self, threshold: float, alpha: float) -> CDUCB:
        """Return the same policy as a `CDUCB`, with these values where the user gave none."""
        detector = self._detector(threshold if self.threshold is None else self.threshold)
        return CDUCB(detector=detector, alpha=alpha if self.alpha is None else self.alpha, xi=self.xi)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CDUCBState:
        return self._general(*detection_defaults(self, self.changes, horizon)).state(structure, horizon, rng)


@dataclass(frozen=True, kw_only=True)
class CUSUMUCB(_TunedCDUCB):
    """`CDUCB` with the `CUSUM` detector.

    Parameters
    ----------
    epsilon, warm_up
        The detector's.
    threshold, alpha : float, optional
        The defaults are h = ln(T / changes) and √(h · changes / T); or 20 and 0.01 if there is no horizon.
        This h is the paper's advice, as Besson et al. (2022), Section 6.1, report it. They also found
        mistakes in the proof of its regret bound, so that bound is not implemented.
    changes : float, optional
        The expected number of change points. The default is ⌈ln T⌉.
    xi : float
    """

    name = "cusum-ucb"
    warm_up: int | None = None

    def _detector(self, threshold: float) -> CUSUM:
        return CUSUM(self.epsilon, threshold, self.warm_up)


@dataclass(frozen=True, kw_only=True)
class PHTUCB(_TunedCDUCB):
    """`CDUCB` with the `PageHinkley` detector. The parameters are those of `CUSUMUCB`, without a warm-up."""

    name = "pht-ucb"
