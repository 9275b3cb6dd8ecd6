"""ESCB, ESCB-KL and AESCB: one confidence region for a whole action, not one for each item."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, Signs
from ...core.compile.link import Link
from ...core.errors import InputError, unknown
from ...core.jit import compiled
from ...core.rewards import REAL_LINE
from ...envs.problem import Feedback, Structure
from ...envs.semibandit import SemiBanditStructure
from ...oracles.backends import check_solver
from ...oracles.indexes.deciders import METHODS, Decider, aescb_decider, divergence_decider, escb_decider
from ...oracles.indexes.lagrangian import BEST, SLACK, Workspace
from ...oracles.optimiser import LinearOptimiser
from ...oracles.sets.operations import Oracle
from ..base import Policy
from ..parts.arms import in_unit_interval
from ..parts.statistics import Statistics, no_statistics

if TYPE_CHECKING:
    from ...lowerbounds.guarantees.curves import RegretCurve

_EXPLORATIONS = ("log", "theory")
_LEAST_SD = 1e-50
"""δ_t follows no smaller noise than this, so that the scaled means stay finite."""


@compiled
class Schedule(NamedTuple):
    """The exploration level f(t), and AESCB's precision δ_t."""

    log_log_weight: float
    delta_scale: float
    delta_decays: bool
    sd: Floats
    """Empty if ``delta_scale`` serves in every round."""
    oracle: Oracle
    free: Signs
    leader: Ints

    def level(self, t: int) -> float:
        """Return f(t) = ln t + weight·ln ln t, with t raised to 2 and ln ln t to 0."""
        log = math.log(max(t, 2))
        return log + self.log_log_weight * math.log(max(log, 1.0))

    def delta(self, t: int, means: Floats) -> float:
        """Return δ_t, which follows the least noise in the action that is best for these estimates."""
        scale = math.inf
        if len(self.sd):
            for item in self.leader[: self.oracle.argmax(means, self.free, self.leader)]:
                scale = min(scale, 2 * self.sd[item]) if self.sd[item] > _LEAST_SD else scale
        scale = scale if scale < math.inf else self.delta_scale
        return scale / math.log(math.e + t) if self.delta_decays else scale


@compiled
class ESCBState(NamedTuple):
    decide: Link
    work: Workspace
    cover: LinearOptimiser
    schedule: Schedule
    by_divergence: bool
    """Whether the decision is that of a `DivergenceIndex`."""
    low: float
    high: float
    """The range of the index. If it has no high end, unseen items are covered first."""
    dispersions: Floats
    """sd², or 1 for ESCB-KL."""
    statistics: Statistics
    means: Floats
    spreads: Floats
    rng: np.random.Generator

    def select(self, t: int, context: None) -> Ints:
        level, sign, counts = self.schedule.level(t), self.cover.sign, self.statistics.counts
        unseen = False
        for item in range(len(counts) if self.high == math.inf else 0):
            unseen |= (counts[item] == 0) & self.cover.usable[item]
        if unseen:
            for item in range(len(counts)):
                self.means[item] = sign * math.inf if counts[item] == 0 else 0.0
            action = self.cover.best(self.means, self.rng)
            for item in action:
                if counts[item] == 0:  # Otherwise the unseen items have proved to lie in no action.
                    return action
        weight = 1.0 if self.by_divergence else 2 * level
        for item in range(len(counts)):
            if counts[item] == 0:
                self.means[item] = self.high if self.cover.usable[item] else min(self.high, 0.0)
                self.spreads[item] = 0.0
            else:
                self.means[item] = min(max(sign * self.statistics.means[item], self.low), self.high)
                self.spreads[item] = weight * self.dispersions[item] / counts[item]
        self.work.shuffle(self.rng)
        delta = self.schedule.delta(t, self.means)
        self.work.numbers[SLACK] = delta if self.by_divergence else 0.0
        self.decide.call((self.means, self.spreads, level if self.by_divergence else delta))
        return self.work.items(BEST)

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.statistics.add_all(feedback)


@dataclass(frozen=True, kw_only=True)
class _JointIndex(Policy):
    takes_exclusion = independent_items = True
    bernoulli: ClassVar[bool] = False
    exploration: str = "log"

    def __post_init__(self) -> None:
        if self.exploration not in _EXPLORATIONS:
            raise unknown("exploration", self.exploration, _EXPLORATIONS)

    def refusal(self, structure: Structure) -> str | None:
        return None if isinstance(structure, SemiBanditStructure) else "needs a linear semi-bandit"

    def schedule(self, structure: SemiBanditStructure) -> Schedule:
        """Return f(t) and δ_t on this structure. δ_t is 0 for an exact policy."""
        actions = structure.actions
        scratch = np.zeros(actions.n_items, np.int8), np.zeros(actions.size, np.int64)
        weight = 4.0 * actions.size if self.exploration == "theory" else 0.0
        return Schedule(weight, 0.0, False, np.empty(0), actions.oracle, *scratch)

    def index_range(self, structure: SemiBanditStructure) -> tuple[float, float]:
        """Return the range to which the index is limited, negated if the means are costs."""
        low, high = structure.mean_range
        if structure.has_range or (structure.minimize and structure.actions.needs_costs and low >= 0):
            return (0.0 - high, 0.0 - low) if structure.minimize else (low, high)
        return REAL_LINE

    def decider(self, structure: SemiBanditStructure) -> Decider:
        """Return what makes this policy's decisions."""
        raise NotImplementedError

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> ESCBState:
        assert isinstance(structure, SemiBanditStructure)
        decider, n_items = self.decider(structure), structure.n_items
        low, high = self.index_range(structure)
        return ESCBState(
            decider.link,
            decider.work,
            structure.optimiser(),
            self.schedule(structure),
            self.bernoulli or high < math.inf,
            low,
            high,
            np.ones(n_items) if self.bernoulli else structure.sd**2,
            no_statistics(n_items),
            np.zeros(n_items),
            np.zeros(n_items),
            rng,
        )


@dataclass(frozen=True, kw_only=True)
class _EllipsoidIndex(_JointIndex):
    solver: str = "auto"
    method: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_solver(self.solver)
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)

    def index_range(self, structure: SemiBanditStructure) -> tuple[float, float]:
        as_published = self.method == "published" or structure.family == "bernoulli"
        return REAL_LINE if as_published else super().index_range(structure)

    def decider(self, structure: SemiBanditStructure) -> Decider:
        if (high := self.index_range(structure)[1]) == math.inf:
            return escb_decider(structure.actions, self.solver)
        return divergence_decider(structure.actions, "gaussian", high, False, self.solver)

    def _guarantee(self, problem: Any) -> "RegretCurve":
        from ...lowerbounds.guarantees.escb import escb_curve

        schedule = self.schedule(problem.structure)
        if self.exploration != "theory" or (schedule.delta_scale and not schedule.delta_decays):
            raise InputError(
                f"No upper bound is implemented for {self.label}. "
                "The proof needs exploration='theory', and no constant delta."
            )
        return escb_curve(self.label, problem, self.decider(problem.structure).epsilon)


@dataclass(frozen=True, kw_only=True)
class ESCB(_EllipsoidIndex):
    """Play the action that maximises means·x + √(s·x), with s_i = 2 sd_i² f(t) / count_i, found exactly.

    After Combes, Talebi, Proutiere and Lelarge, "Combinatorial bandits revisited", NIPS 2015, where it
    is ESCB-2. It first plays actions that cover all unseen items. The bonus assumes independent items.

    Departure: under a range of the means, the index is the greatest q·x with q in the range and
    Σ_i x_i (q_i − means_i)² / s_i ≤ 1, and an unseen item counts at the range's better end. Bernoulli
    rewards keep the published index, since `ESCBKL` is this form for them.

    Parameters
    ----------
    exploration : {"log", "theory"}
        f(t) is ln t, or the ln t + 4m ln ln t that `upper_bound` needs, for actions of at most m items.
    solver : str
        As in `polyarm.oracles.escb`.
    method : {"auto", "published"}
        The published index ignores any range.
    """

    name = "escb"


@dataclass(frozen=True, kw_only=True)
class ESCBKL(_JointIndex):
    """Play the action that maximises max{q·x : Σ_i x_i count_i kl(mean_i, q_i) ≤ f(t)}, found exactly.

    This is ESCB-1 of Combes, Talebi, Proutiere and Lelarge (NIPS 2015), for rewards in [0, 1]. It first
    plays actions that cover all unseen items. Under a range of the means, and for costs on routes with
    cycles, q stays in the range and an unseen item counts at its better end. ``exploration`` is as in `ESCB`.
    """

    name = "escb-kl"
    bernoulli = True

    def refusal(self, structure: Structure) -> str | None:
        return super().refusal(structure) or (
            None if in_unit_interval(structure) else "needs rewards in [0, 1]"
        )

    def decider(self, structure: SemiBanditStructure) -> Decider:
        high = min(self.index_range(structure)[1], 0.0 if structure.minimize else 1.0)
        return divergence_decider(structure.actions, "bernoulli", high, structure.minimize)


@dataclass(frozen=True, kw_only=True)
class AESCB(_EllipsoidIndex):
    """Play an action x with max_y means·y + √(s·y) ≤ δ_t + means·x + √(s·x) / ε, by budgeted oracles.

    After Cuvelier, Combes and Gourdin, "Statistically efficient, polynomial-time algorithms for
    combinatorial semi-bandits", SIGMETRICS 2021; s is as in `ESCB`, and ε as in `polyarm.oracles.aescb`.

    ``method="published"`` is the paper's algorithm, and ignores any range of the means. The default departs
    from it: the scale is a finer max(4m, 64)/δ, and is not rounded up, which would tie it to the units;
    budgets that cannot win are skipped; and the candidate of greatest index is played whenever it meets the
    guarantee. Under a range the index has no budgeted oracle, so the default runs ESCB's search until the
    proved bound is within δ_t of its action's index.

    Parameters
    ----------
    exploration : {"log", "theory"}
        As in `ESCB`.
    solver : str
        As in `polyarm.oracles.aescb`.
    method : {"auto", "published"}
    delta : float, optional
        A constant precision. The default is δ_t = 2σ / ln(e + t), where σ is the least positive sd in the
        action that is best for the estimates.
    """

    name = "aescb"
    delta: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_optional("delta", least=1e-100, most=1e100)

    def schedule(self, structure: SemiBanditStructure) -> Schedule:
        schedule = super().schedule(structure)
        if self.delta is not None:
            return schedule._replace(delta_scale=float(self.delta))
        levels = np.unique(structure.sd[structure.actions.maybe_usable & (structure.sd > _LEAST_SD)])
        return schedule._replace(
            delta_scale=2 * float(levels[0] if len(levels) else _LEAST_SD),
            delta_decays=True,
            sd=structure.sd if len(levels) > 1 else np.empty(0),
        )

    def decider(self, structure: SemiBanditStructure) -> Decider:
        if self.index_range(structure)[1] < math.inf:
            return super().decider(structure)
        return aescb_decider(structure.actions, self.solver, self.method)
