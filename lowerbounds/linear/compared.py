"""An interval on any action set, by comparison with independent items of the same variances.

If the eigenvalues of every action's correlation matrix lie in [a, b], then KL₀/b ≤ KL ≤ KL₀/a for every
alternative, where KL₀ is the divergence of independent items. So the constant lies in [a C₀, b C₀]. A whole
allocation has eigenvalues of its own, which lower that upper end. A sum shows no more than its items do, so
the lower end holds for sums too.
"""

import math
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.frozen import edited
from ...envs.correlated import CorrelatedStructure, SumStructure
from ...envs.means.range import Range
from ...envs.semibandit import SemiBanditStructure
from ...oracles.sets.base import ActionSet
from ...oracles.sets.listing import random_weights
from .. import cutting
from ..batch import Batch
from ..exploration.actions import ActionSampleProgram
from ..listing import best_actions
from ..program import (
    NO_ALTERNATIVES,
    Alternatives,
    Dual,
    Pricing,
    Primal,
    Program,
    Separation,
    register_program,
)
from ..semibandit.program import SemiBanditProgram
from ..tracker import Tracker
from .design import RANK, Design, divergences, listed, split, whitened
from .program import LinearProgram, LinearSampleProgram

_ROUNDING = 1e-12  # of an eigenvalue
_ORACLE_CALLS = 50_000  # that list the best actions
_THROUGH = 3  # So many random actions through each item spread the plays in all directions.
_SHARES = np.geomspace(1e-2, 1e4, 7)  # what those may cost, over what the best actions' rivals ask
_SLOPES = np.append(0.0, np.geomspace(1e-5, 1, 18))  # κ, in units of Σ s / Γ


def spectrum(structure: Any) -> tuple[float, float]:
    """Return a and b: the extreme eigenvalues of all the correlations, or Gershgorin's limits if closer."""
    items, size = np.flatnonzero(structure.actions.maybe_usable & (structure.sd > 0)), structure.actions.size
    correlation = structure.covariance[np.ix_(items, items)] / np.outer(
        structure.sd[items], structure.sd[items]
    )
    if not len(items):
        return 1.0, 1.0
    spread = np.linalg.eigvalsh(correlation)
    radius = np.sort(np.abs(correlation), axis=1)[:, -size:].sum(axis=1).max() - 1
    return max(0.0, max(spread[0], 1 - radius) - _ROUNDING), min(spread[-1], 1 + radius) + _ROUNDING


def independent(structure: Any, factor: float = 1.0) -> SemiBanditStructure:
    """Return the semi-bandit whose items are independent, with ``factor`` times these variances."""
    known = {"minimize": structure.minimize, "mean_range": structure.mean_range}
    return SemiBanditStructure(structure.actions, family="gaussian", sd=structure.sd * factor**0.5, **known)


@register_program(CorrelatedStructure)
class ComparedProgram(Program):
    """The program of C for correlated items, with the searches of independent ones."""

    method = "comparison with independent items"
    independent_items = False
    of_items: ClassVar[type[Program]] = SemiBanditProgram
    structure: Any

    @classmethod
    def applies(cls, structure: Any) -> bool:
        return listed(structure) is None

    def __init__(self, structure: Any, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means, lift)
        self.least, self.most = spectrum(structure)
        self.plain = self.of_items(independent(structure), means, lift)
        self.obstacle = self.plain.obstacle

    def costs(self, actions: Batch) -> Floats:
        return self.plain.costs(actions)

    def divergences(self, actions: Batch, alternatives: Alternatives) -> Any:
        return divergences(self.structure, actions, alternatives)

    def start(self) -> Primal:
        return self.plain.start()

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        return self.plain.separate(Primal(primal.actions, primal.rates * self._worth(primal)), level)

    def _worth(self, primal: Primal) -> float:
        """Return a t ≥ 1/b with H ⪰ t H₀: the allocation's information, and that of independent items."""
        (rows, owners), sd = whitened(self.structure, primal.actions)[0], self.structure.sd
        counts = primal.actions.totals(primal.rates, len(sd))
        if self.counts_regret:  # No alternative moves these.
            counts[self.best_action] = 0.0
        items = np.flatnonzero((counts > 0) & (sd > 0))
        root = rows[:, items] * np.sqrt(primal.rates)[owners, None] * (sd[items] / np.sqrt(counts[items]))
        spread = np.linalg.eigvalsh((root.T @ root).toarray())
        return max(1 / self.most, float(spread[0] - _ROUNDING * spread[-1]) if len(items) else 0.0)

    def price(self, dual: Dual) -> Pricing:
        if not self.least:
            return Pricing(Batch.of(), math.inf)
        return self.plain.price(Dual(dual.alternatives, dual.weights / self.least))

    def check_actions(self, actions: Batch) -> None:
        self.plain.check_actions(actions)

    def check_alternatives(self, alternatives: Alternatives) -> None:
        self.plain.check_alternatives(alternatives)

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        inner = Tracker(max(tracker.rtol / 2, self._useful_width), None, tracker.max_iterations)
        try:
            cutting.solve(self.plain, inner, method, solver)
        finally:
            if (dual := inner.lower_evidence) is not None:
                tracker.offer_lower(
                    self.least * inner.lower, dual._replace(weights=self.least * dual.weights)
                )
            if inner.upper_evidence is not None:
                self._offer_upper(tracker, self.plain.thinned(inner.upper_evidence))
        return True

    @property
    def _useful_width(self) -> float:
        """Digits of C₀ are wasted where a and b are far apart."""
        return (1 - self.least / self.most) / 100

    def _offer_upper(self, tracker: Tracker, plain: Primal) -> None:
        rates = plain.rates / self._worth(plain)
        tracker.offer_upper(float(self.costs(plain.actions) @ rates), Primal(plain.actions, rates))

    def thinned(self, primal: Primal) -> Primal:
        return primal

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        return {"best_action": self.best_action, "eigenvalues": [self.least, self.most]}

    def derivatives(self, primal: Primal, dual: Dual) -> Floats:
        raise InputError("The derivatives of this bound need actions that are few enough to list.")

    @property
    def least_gap(self) -> float:
        """That of the alternatives of the lower end, which are those of independent items."""
        return self.plain.least_gap

    @property
    def best_action(self) -> Ints:
        return self.plain.best_action


@register_program(SumStructure)
class ComparedSumProgram(ComparedProgram):
    """The program of C for sums. Its upper end is exact on the best actions, and bounds the other rivals.

    Those have gaps of at least some Γ. If H⁻¹ ⪯ diag(s), their yᵀH⁻¹y is at most L, the sum of s over the
    items on which they differ from the best action. For any κ ≥ 0, the oracle finds M = max (L − κΔ), and
    then L/Δ² ≤ κ/Γ + M/Γ².
    """

    exact: ClassVar[type[LinearProgram]] = LinearProgram
    _useful_width = 0.05

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        return "needs actions that are few enough to list, where only sums are seen"

    @cached_property
    def _few(self) -> tuple[LinearProgram, Batch, float] | None:
        """The exact program of the best actions and of some that span all; those latter; and Γ."""
        actions, rng = self.structure.actions, np.random.default_rng(0)
        values, d = -self.means if self.structure.minimize else self.means, actions.n_items
        best, gap = best_actions(actions, values, _ORACLE_CALLS // d + 2)
        items = np.flatnonzero(actions.usable).repeat(_THROUGH)
        through = [actions.argmax(random_weights(actions, rng), include=[item]) for item in items]
        spread = spanning(actions, Batch.of(through))
        design = Design(self.structure, best + spread.without(best))
        with edited(self.structure) as free:  # A range only lowers the constant, and takes long to search.
            free.mean_range = Range.of((None, None))
        few = self.exact(free, self.means, self.lift, design)
        return (few, spread, gap) if gap > RANK * np.abs(values).max() else None

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        if self._few is None:
            return Separation(NO_ALTERNATIVES, 0.0)
        few, _, gap = self._few
        floor = few.separate(primal, level).floor
        if not few.space.moves.size:
            return Separation(NO_ALTERNATIVES, floor)
        if not self.costs(primal.actions) @ primal.rates > 0:
            return Separation(NO_ALTERNATIVES, 0.0)
        root = few.space.moves @ few.whitener(primal)
        sizes = np.maximum(np.linalg.norm(root, axis=1), RANK * np.abs(root).max())
        s, best, values = (
            sizes**2 * np.linalg.norm(root / sizes[:, None], 2) ** 2,
            few.best_action,
            few.sign * self.means,
        )
        s[best] *= -1
        limits, actions = [], self.structure.actions
        for slope in np.abs(s).sum() / gap * _SLOPES:
            weights = s + slope * values
            # The heaviest route is hard to find, but holds at most all the positive weights.
            rest = weights.clip(max=0) if actions.needs_costs else weights
            most = (weights - rest).sum() + rest[actions.heaviest(rest)].sum() - weights[best].sum()
            limits.append(slope / gap + most / gap**2)
        return Separation(NO_ALTERNATIVES, min(floor, 0.5 / min(limits)))

    def _offer_upper(self, tracker: Tracker, plain: Primal) -> None:
        if self._few is None:
            return
        few, spread, _ = self._few
        rates = few.rough_rates()
        near = Primal(few.design.actions.take(rates > 0), rates[rates > 0])
        even = (few.action_costs @ rates or 1.0) / (self.costs(spread).sum() or 1.0)
        for share in _SHARES:
            cutting.offer_primal(
                self, tracker, near.halfway(Primal(spread, np.full(len(spread), share * even)))
            )


def spanning(actions: ActionSet, pool: Batch) -> Batch:
    """Return the distinct actions of the pool, and enough others that they span all actions."""
    pool, rng = pool.take(np.sort(pool.distinct()[0])), np.random.default_rng(0)
    blind = split(pool.matrix(actions.n_items).toarray())[1]
    while blind.size:
        # Sums that all vanish along a random one of these directions vanish along every one.
        direction = blind @ rng.standard_normal(blind.shape[1])
        action = max(
            (actions.heaviest(sign * direction) for sign in (1, -1)), key=lambda x: abs(direction[x].sum())
        )
        if abs(direction[action].sum()) <= RANK * np.abs(direction).max() * len(action):
            break
        pool, blind = pool + Batch.of([action]), blind @ split(blind[action].sum(axis=0, keepdims=True))[1]
    return pool


@register_program(CorrelatedStructure)
class ComparedSampleProgram(ComparedProgram):
    """The program of T* for correlated items."""

    name, unit, of_items = ActionSampleProgram.name, ActionSampleProgram.unit, ActionSampleProgram


@register_program(SumStructure)
class ComparedSumSampleProgram(ComparedSumProgram):
    """The program of T* for sums."""

    name, unit, of_items = ActionSampleProgram.name, ActionSampleProgram.unit, ActionSampleProgram
    exact = LinearSampleProgram
