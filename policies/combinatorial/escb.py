"""ESCB, ESCB-KL and AESCB: one confidence region for a whole action, not one for each item."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.compile.link import Link
from ...core.errors import unknown
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ...envs.semibandit import SemiBanditStructure
from ...oracles.backends import check_solver
from ...oracles.indexes.deciders import Decider, aescb_decider, escb_decider, kl_decider
from ...oracles.indexes.lagrangian import BEST, Workspace
from ...oracles.optimiser import LinearOptimiser
from ..base import Policy
from ..parts.arms import in_unit_interval
from ..parts.statistics import Statistics, no_statistics

_EXPLORATIONS = ("log", "theory")


@compiled
class Schedule(NamedTuple):
    """The exploration level f(t), and AESCB's precision δ_t."""

    log_log_weight: float
    delta_scale: float
    delta_decays: bool

    def level(self, t: int) -> float:
        """Return f(t) = ln t + weight·ln ln t, with t raised to 2 and ln ln t to 0."""
        log = math.log(max(t, 2))
        return log + self.log_log_weight * math.log(max(log, 1.0))

    def delta(self, t: int) -> float:
        return self.delta_scale / math.log(math.e + t) if self.delta_decays else self.delta_scale


@compiled
class ESCBState(NamedTuple):
    decide: Link
    work: Workspace
    cover: LinearOptimiser
    schedule: Schedule
    by_divergence: bool
    sd: Floats
    statistics: Statistics
    means: Floats
    spreads: Floats
    rng: np.random.Generator

    def select(self, t: int, context: None) -> Ints:
        level, sign, unseen = self.schedule.level(t), self.cover.sign, False
        for item in range(len(self.means)):
            count, mean = self.statistics.counts[item], sign * self.statistics.means[item]
            if count == 0:
                unseen = unseen or self.cover.usable[item]
                self.means[item] = self.spreads[item] = 0.0
            elif self.by_divergence:
                self.means[item], self.spreads[item] = mean + (sign < 0), 1 / count
            else:
                self.means[item], self.spreads[item] = mean, 2 * self.sd[item] * self.sd[item] * level / count
        if unseen:
            for item in range(len(self.means)):
                self.means[item] = sign * math.inf if self.statistics.counts[item] == 0 else 0.0
            return self.cover.best(self.means, self.rng)
        self.work.shuffle(self.rng)
        self.decide.call((self.means, self.spreads, level if self.by_divergence else self.schedule.delta(t)))
        return self.work.items(BEST)

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.statistics.add_all(feedback)


@dataclass(frozen=True, kw_only=True)
class _JointIndex(Policy):
    by_divergence: ClassVar[bool] = False
    exploration: str = "log"

    def __post_init__(self) -> None:
        if self.exploration not in _EXPLORATIONS:
            raise unknown("exploration", self.exploration, _EXPLORATIONS)

    def refusal(self, structure: Structure) -> str | None:
        return None if isinstance(structure, SemiBanditStructure) else "needs a linear semi-bandit"

    def schedule(self, structure: SemiBanditStructure) -> Schedule:
        """Return f(t) and δ_t on this structure. δ_t is 0 for an exact policy."""
        return Schedule(4.0 * structure.actions.size if self.exploration == "theory" else 0.0, 0.0, False)

    def decider(self, structure: SemiBanditStructure) -> Decider:
        """Return what makes this policy's decisions."""
        raise NotImplementedError

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> ESCBState:
        assert isinstance(structure, SemiBanditStructure)
        decider, n_items = self.decider(structure), structure.n_items
        return ESCBState(
            decider.link,
            decider.work,
            structure.optimiser(),
            self.schedule(structure),
            self.by_divergence,
            structure.sd,
            no_statistics(n_items),
            np.zeros(n_items),
            np.zeros(n_items),
            rng,
        )


@dataclass(frozen=True, kw_only=True)
class ESCB(_JointIndex):
    """Play the action that maximises means·x + √(s·x), with s_i = 2 sd_i² f(t) / count_i, found exactly.

    After Combes, Talebi, Proutiere and Lelarge, "Combinatorial bandits revisited", NIPS 2015, where it
    is ESCB-2. It first plays actions that cover all unseen items. The bonus assumes independent items.

    Parameters
    ----------
    exploration : {"log", "theory"}
        f(t) is ln t, or the ln t + 4m ln ln t that the theorem needs, for actions of at most m items.
    solver : str
        As in `polyarm.oracles.escb`.
    """

    name = "escb"
    solver: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_solver(self.solver)

    def decider(self, structure: SemiBanditStructure) -> Decider:
        return escb_decider(structure.actions, self.solver)


@dataclass(frozen=True, kw_only=True)
class ESCBKL(_JointIndex):
    """Play the action that maximises max{q·x : Σ_i x_i count_i kl(mean_i, q_i) ≤ f(t)}, found exactly.

    This is ESCB-1 of Combes, Talebi, Proutiere and Lelarge (NIPS 2015), for rewards in [0, 1]. It first
    plays actions that cover all unseen items. ``exploration`` is as in `ESCB`.
    """

    name = "escb-kl"
    by_divergence = True

    def refusal(self, structure: Structure) -> str | None:
        return super().refusal(structure) or (
            None if in_unit_interval(structure) else "needs rewards in [0, 1]"
        )

    def decider(self, structure: SemiBanditStructure) -> Decider:
        return kl_decider(structure.actions, -1.0 if structure.minimize else 0.0)


@dataclass(frozen=True, kw_only=True)
class AESCB(_JointIndex):
    """Play an action x with max_y means·y + √(s·y) ≤ δ_t + means·x + √(s·x) / ε, by budgeted oracles.

    After Cuvelier, Combes and Gourdin, "Statistically efficient, polynomial-time algorithms for
    combinatorial semi-bandits", SIGMETRICS 2021; s is as in `ESCB`, and ε as in `polyarm.oracles.aescb`.
    Departures: the scale is a finer max(4m, 64)/δ, and is not rounded up, which would tie it to the
    units; budgets that cannot win are skipped; and the candidate of greatest index is played whenever it
    meets the guarantee.

    Parameters
    ----------
    exploration : {"log", "theory"}
        As in `ESCB`.
    delta : float, optional
        A constant precision. The default is δ_t = 2 max sd / ln(e + t).
    solver : str
        As in `polyarm.oracles.aescb`.
    """

    name = "aescb"
    delta: float | None = None
    solver: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_solver(self.solver)
        if self.delta is not None:
            number(self.delta, "delta", least=1e-100, most=1e100)

    def schedule(self, structure: SemiBanditStructure) -> Schedule:
        scale = (
            2 * structure.sd[structure.actions.usable].max(initial=1e-100)
            if self.delta is None
            else self.delta
        )
        return super().schedule(structure)._replace(delta_scale=float(scale), delta_decays=self.delta is None)

    def decider(self, structure: SemiBanditStructure) -> Decider:
        return aescb_decider(structure.actions, self.solver)
