"""An interval on any action set, by comparison with independent items of the same variances.

If the eigenvalues of every action's correlation matrix lie in [a, b], then KL₀/b ≤ KL ≤ KL₀/a for every
alternative, where KL₀ is the divergence of independent items. So the constant lies in [a C₀, b C₀]. A sum
shows no more than its items do, so the lower end holds for sums too.
"""

import math
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ...core.arrays import Floats, Ints
from ...envs.correlated import CorrelatedStructure, SumStructure
from ...envs.semibandit import SemiBanditStructure
from ...oracles.sets.base import ActionSet
from .. import cutting
from ..batch import Batch
from ..exploration.actions import ActionSampleProgram
from ..exploration.program import SampleProgram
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
from .design import RANK, Design, divergences, listed, split
from .program import LinearProgram, LinearSampleProgram

_ROUNDING = 1e-12  # of an eigenvalue
_MOST_ITERATIONS = 100


def spectrum(structure: Any) -> tuple[float, float]:
    """Return a and b: the extreme eigenvalues of all the correlations, or Gershgorin's limits if closer."""
    items, size = np.flatnonzero(structure.actions.maybe_usable & (structure.sd > 0)), structure.actions.size
    correlation = structure.covariance[np.ix_(items, items)] / np.outer(
        structure.sd[items], structure.sd[items]
    )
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
        return self.plain.separate(Primal(primal.actions, primal.rates / self.most), level)

    def price(self, dual: Dual) -> Pricing:
        if not self.least:
            return Pricing(Batch.of(), math.inf)
        return self.plain.price(Dual(dual.alternatives, dual.weights / self.least))

    def check_actions(self, actions: Batch) -> None:
        self.plain.check_actions(actions)

    def check_alternatives(self, alternatives: Alternatives) -> None:
        self.plain.check_alternatives(alternatives)

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        # Digits of C₀ are wasted where a and b are far apart.
        rtol = max(tracker.rtol / 2, min(1 - self.least / self.most, 1.0) / 100)
        inner = Tracker(rtol, None, tracker.max_iterations)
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

    def _offer_upper(self, tracker: Tracker, plain: Primal) -> None:
        rates = self.most * plain.rates
        tracker.offer_upper(float(self.costs(plain.actions) @ rates), Primal(plain.actions, rates))

    def thinned(self, primal: Primal) -> Primal:
        return primal

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        return {"best_action": self.best_action, "eigenvalues": [self.least, self.most]}

    @property
    def best_action(self) -> Ints:
        return self.plain.best_action


@register_program(SumStructure)
class ComparedSumProgram(ComparedProgram):
    """The program of C for sums. Its upper end comes from a few actions that span all the others.

    If H⁻¹ ⪯ diag(s), a rival's yᵀH⁻¹y is at most the sum of s over the items on which it differs from the
    best action. That is what independent items with 1/s samples give, so their search proves the floor.
    """

    exact: ClassVar[type[LinearProgram]] = LinearProgram

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        return "needs actions that are few enough to list, where only sums are seen"

    @cached_property
    def _few(self) -> LinearProgram | None:
        """The program of the best action, the best through each item, and enough more to span them all."""
        actions, values = self.structure.actions, self.means * (-1 if self.structure.minimize else 1)
        if actions.needs_costs or self._search.obstacle:
            return None
        through = (actions.argmax(values, include=[item]) for item in np.flatnonzero(actions.usable))
        pool = spanning(actions, Batch.of([self.best_action, *through]))  # type: ignore[list-item]
        return self.exact(self.structure, self.means, self.lift, Design(self.structure, pool))

    @cached_property
    def _search(self) -> SampleProgram:
        unit = SemiBanditStructure(
            self.structure.actions, family="gaussian", sd=1, minimize=self.structure.minimize
        )
        return SampleProgram(unit, self.means, self.lift)

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        if (few := self._few) is None or not self.costs(primal.actions) @ primal.rates > 0:
            return Separation(NO_ALTERNATIVES, 0.0)
        root = few.space.moves @ few.whitener(primal)
        sizes = np.maximum(np.linalg.norm(root, axis=1), RANK * np.abs(root).max())
        bound = sizes**2 * np.linalg.norm(root / sizes[:, None], 2) ** 2
        items = Batch.singles(np.arange(len(bound)))
        return Separation(NO_ALTERNATIVES, self._search.separate(Primal(items, 1 / bound), level).floor)

    def _offer_upper(self, tracker: Tracker, plain: Primal) -> None:
        if (few := self._few) is not None:
            cutting.solve(few, inner := Tracker(0.1, None, _MOST_ITERATIONS), "auto", "auto")
            if inner.upper_evidence is not None:
                cutting.offer_primal(self, tracker, few.thinned(inner.upper_evidence))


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
