"""CUCB and combinatorial Thompson sampling, each with a window, a discount or change detectors."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, integer, number
from ...core.errors import InputError
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ..combinatorial.through_oracle import OraclePolicy
from ..layers.wrapping import most_shown
from ..parts.choice import random_below
from ..parts.optimism import Optimism, optimism
from ..parts.posterior import random_beta
from .cducb import detection_defaults
from .detectors import PageHinkley
from .memories import Discount, Restarts, window
from .passive import MOST_WINDOW, expected_changes


@compiled
class UpperBounds(NamedTuple):
    """CUCB's indexes. The widths of the totals are 2 sd √c, and negative for costs."""

    unseen: float

    def kept(self, outcome: float, rng: np.random.Generator) -> float:
        return outcome

    def write(self, totals: Optimism, memory: Any, values: Floats, rng: np.random.Generator) -> None:
        growth = math.sqrt(memory.level() * memory.unit())
        for item in range(len(values)):
            index = totals.means[item] + growth * totals.radii[item]
            values[item] = index if totals.counts[item] else self.unseen


@compiled
class Draws(NamedTuple):
    """The posteriors of CTS. On a bounded support the totals count successes. Else their widths are sd."""

    unseen: float
    bounded: bool
    low: float
    high: float

    def kept(self, outcome: float, rng: np.random.Generator) -> float:
        if not self.bounded:
            return outcome
        share = (outcome - self.low) / (self.high - self.low)
        return 1.0 if share == 1 or (share > 0 and rng.random() < share) else 0.0

    def write(self, totals: Optimism, memory: Any, values: Floats, rng: np.random.Generator) -> None:
        share, growth = 1 / memory.unit(), math.sqrt(memory.unit())
        for item in range(len(values)):
            if self.bounded:
                wins, losses = totals.sums[item], max(totals.counts[item] - totals.sums[item], 0.0)
                draw = random_beta(1 + share * wins, 1 + share * losses, rng)
                values[item] = self.low + (self.high - self.low) * draw
            elif totals.counts[item]:
                values[item] = totals.means[item] + growth * totals.radii[item] * rng.standard_normal()
            else:
                values[item] = self.unseen


@compiled
class ForgetfulState(NamedTuple):
    optimiser: Any
    rule: Any
    """Gives each item its value, and says what to keep of an outcome."""
    memory: Any
    totals: Optimism
    alpha: float
    low: float
    high: float
    values: Floats
    kept: Floats
    rng: np.random.Generator

    @property
    def remembered(self) -> Floats:
        """Each item's mean outcome, as far as it is not forgotten; or NaN."""
        means, rule = np.where(self.totals.counts > 0, self.totals.means, math.nan), self.rule
        return rule.low + (rule.high - rule.low) * means if getattr(rule, "bounded", False) else means

    def select(self, t: int, context: Any) -> Ints:
        values = self.values
        self.rule.write(self.totals, self.memory, values, self.rng)
        if self.alpha > 0 and self.rng.random() < self.alpha:
            values[random_below(len(values), self.rng)] = self.rule.unseen
        for item in range(len(values)):
            values[item] = min(max(values[item], self.low), self.high)
        return self.optimiser.best(values, self.rng)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        if len(feedback.items) > len(self.kept):
            raise InputError("The feedback has more items than an action can show.")
        for k in range(len(feedback.items)):
            self.kept[k] = self.rule.kept(feedback.outcomes[k], self.rng)
        self.memory.add(self.totals, feedback.items, self.kept, feedback.outcomes)


@dataclass(frozen=True, kw_only=True)
class _Forgetful(OraclePolicy):
    forgets = True
    changes: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_optional("changes", least=0)

    def rule(self, structure: Structure) -> tuple[Any, Floats]:
        """Return what gives each item its value, and the widths that it needs."""
        low, high = structure.support
        return Draws(structure.sign * math.inf, math.isfinite(high - low), low, high), structure.sd

    def memory(self, structure: Structure, horizon: int | None) -> tuple[Any, float]:
        """Return the way of forgetting, and the chance that a round treats a random item as unseen."""
        raise NotImplementedError

    def span(self, structure: Structure, horizon: int | None, instead: str) -> float:
        """Return the default number of rounds to remember."""
        horizon = self.known_horizon(horizon, instead)
        changes = expected_changes(self.changes, horizon)
        actions, shown = getattr(structure, "actions", None), most_shown(structure)
        if actions is not None and actions.needs_costs:  # The longest route says little of those in use.
            shown = len(actions.heaviest(-np.ones(structure.n_items)))
        crowd = structure.n_items / max(shown, 1)
        rounds = 2 * math.sqrt(crowd * horizon * math.log(horizon) / changes) if changes else math.inf
        return max(rounds, structure.n_items)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> ForgetfulState:
        (rule, widths), (memory, alpha) = self.rule(structure), self.memory(structure, horizon)
        scratch = np.zeros(structure.n_items), np.zeros(most_shown(structure))
        limits = structure.mean_range
        return ForgetfulState(
            structure.optimiser(self.solver), rule, memory, optimism(widths), alpha, *limits, *scratch, rng
        )


@dataclass(frozen=True, kw_only=True)
class _Optimistic(_Forgetful):
    c: float = 0.6

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.c, "c", least=0, most=1e100)

    def rule(self, structure: Structure) -> tuple[Any, Floats]:
        widths = 2 * math.sqrt(self.c) * structure.sd
        return UpperBounds(structure.sign * math.inf), -widths if structure.minimize else widths


@dataclass(frozen=True, kw_only=True)
class SWCTS(_Forgetful):
    """`CTS` on the observations of the last τ rounds.

    Parameters
    ----------
    window : int, optional
        τ. The default is 2 √(d T ln T / (m · changes)), and at least d, if a round shows m of d items. That
        is the window of `SWUCB`, lengthened because it takes d / m rounds to see each item once. On
        routes in a graph with cycles, m is the fewest links of a route.
    changes : float, optional
        The expected number of change points. The default is ⌈ln T⌉.
    solver : str
    """

    name = "sw-cts"
    window: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_not_both("window", "changes")
        if self.window is not None:
            integer(self.window, "window", least=1, most=MOST_WINDOW)

    def memory(self, structure: Structure, horizon: int | None) -> tuple[Any, float]:
        length = self.window or self.span(structure, horizon, "window")
        rounds = math.ceil(length) if self.window or length < (horizon or 0) else 0
        return window(rounds, most_shown(structure)), 0.0


@dataclass(frozen=True, kw_only=True)
class DCTS(_Forgetful):
    """`CTS` with every past round discounted.

    Parameters
    ----------
    gamma : float, optional
        The discount of a round. The default is 1 − 1/τ, for the default τ of `SWCTS`.
    changes, solver
        As in `SWCTS`.
    """

    name = "d-cts"
    gamma: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_not_both("gamma", "changes")
        self.check_optional("gamma", least=1e-9, most=1)

    def memory(self, structure: Structure, horizon: int | None) -> tuple[Any, float]:
        gamma = self.gamma or 1 - 1 / max(self.span(structure, horizon, "gamma"), 2)
        return Discount(float(gamma), np.ones(1), np.zeros(1)), 0.0


@dataclass(frozen=True, kw_only=True)
class CDCTS(_Forgetful):
    """`CTS` that forgets an item when its `PageHinkley` detector raises an alarm.

    With chance α a round treats one random item as unseen, so that an item that gets better is noticed.

    Parameters
    ----------
    epsilon : float
        The detector's, in units of 2 sd.
    threshold, alpha : float, optional
        The defaults are h = ln(T / changes) and √(h · changes / T); or 20 and 0.01 if there is no horizon.
    changes, solver
        As in `SWCTS`.
    """

    name = "cd-cts"
    epsilon: float = 0.1
    threshold: float | None = None
    alpha: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        number(self.epsilon, "epsilon", least=0)
        self.check_optional("threshold", above=0)
        self.check_optional("alpha", least=0, most=1)

    def memory(self, structure: Structure, horizon: int | None) -> tuple[Any, float]:
        threshold, alpha = detection_defaults(self, self.changes, horizon)
        detectors = PageHinkley(self.epsilon, self.threshold or threshold).bank(structure.n_items)
        counters = np.zeros(structure.n_items, np.int64), np.zeros(1, np.int64)
        memory = Restarts(detectors, structure.item_precisions**0.5 / 2, *counters)
        return memory, float(alpha if self.alpha is None else self.alpha)


@dataclass(frozen=True, kw_only=True)
class SWCUCB(_Optimistic, SWCTS):
    """`CUCB` on the last n ≤ τ rounds: an item's index is its mean there + 2 sd √(c ln(n + 1) / count).

    The default ``c`` is the ξ of `SWUCB`. The other parameters are those of `SWCTS`.
    """

    name = "sw-cucb"


@dataclass(frozen=True, kw_only=True)
class DCUCB(_Optimistic, DCTS):
    """`SWCUCB` with the discount of `DCTS` in place of a window: counts and n are discounted sums."""

    name = "d-cucb"


@dataclass(frozen=True, kw_only=True)
class CDCUCB(_Optimistic, CDCTS):
    """`SWCUCB` with the detectors of `CDCTS` in place of a window: counts run from an item's last alarm."""

    name = "cd-cucb"
