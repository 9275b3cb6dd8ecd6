"""OSSB's test on linear arms, correlated items and sums. Each action counts as an arm of its own."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled
from ...envs.problem import Feedback
from ...envs.semibandit import bandit_structure
from ...lowerbounds.linear.compared import ComparedProgram, independent, spectrum
from ...lowerbounds.linear.design import design_of
from ...lowerbounds.linear.program import LinearProgram
from ..linear.regression import fit_of, fitted_means, with_noise
from ..linear.table import ActionTable, table_of
from .estimates import Constraints, ItemEstimates, no_estimates
from .separation import constraints_of

_SOLVE_GROWTH = 1.15  # The plays of other actions than the leader grow by this factor between solves.


class LinearTest:
    """Tests the constraints at the least-squares estimates, and proposes an action of their solution."""

    def __init__(self, structure: Any, estimates: ItemEstimates, fit: Any, plan: Floats) -> None:
        self.structure, self.estimates, self.fit, self.plan = structure, estimates, fit, plan

    def show(self, item: int, lift: float) -> int:
        self.estimates.proposal[:2] = 1, item
        return 0

    def test(self, lift: float) -> int:
        counts, means, plan = self.estimates.counts, fitted_means(self.fit), self.plan
        program, rates = LinearProgram(self.structure, means, lift), counts / self.estimates.levels
        gaps, found = program.gaps, program.closest(rates, 1.0)
        leader = int(np.lexsort((counts, gaps))[0])
        if found is None:
            return self.show(leader, lift)
        others = counts.sum() - counts[leader]
        if others >= plan[-1] or plan[leader] > 0:
            plan[:] = *program.rough_rates(), _SOLVE_GROWTH * others + 1
        gains = program.loads(found[None], np.ones(1))
        behind = (1 - rates / np.maximum(plan[:-1], 1e-100)).clip(0) * (plan[:-1] > 0) * gains
        chosen = int(behind.argmax() if behind.any() else gains.argmax())
        if counts[leader] < counts[chosen]:
            return self.show(leader, lift)
        self.show(chosen, lift)
        return 1


@compiled
class ByAction(NamedTuple):
    """Lets the state of OSSB play listed actions as arms, and feeds their outcomes to the fit."""

    arms: Any
    table: ActionTable
    fit: Any
    plan: Floats
    """The solution's rate of each action, and then the number of plays at which the next solve is due."""
    played: Feedback

    def select(self, t: int, context: Any) -> Ints:
        return self.table.actions.row(self.arms.select(t, context)[0])

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.fit.learn(action, feedback)
        self.played.items[0] = self.table.find(action)
        if self.played.items[0] >= 0:
            self.arms.update(self.played.items, self.played)


@compiled
class Widened(NamedTuple):
    """Gives the state of OSSB these precisions, in place of the feedback's own."""

    state: Any
    precisions: Floats
    room: Floats

    def select(self, t: int, context: Any) -> Ints:
        return self.state.select(t, context)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        for k in range(len(feedback.items)):
            self.room[k] = self.precisions[feedback.items[k]]
        self.state.update(action, Feedback(feedback.items, feedback.outcomes, self.room, None))


@constraints_of.register(ComparedProgram)
def _as_independent(structure: Any, method: str, rng: np.random.Generator) -> Constraints:  # type: ignore[misc]
    """Take the items to be independent, with variances so large that no evidence is overstated."""
    plain = independent(structure, spectrum(structure)[1])
    return constraints_of(plain, method, rng)._replace(
        structure=plain, adapter=lambda state: Widened(state, plain.item_precisions, np.zeros(plain.n_items))
    )


@constraints_of.register(LinearProgram)
def _by_action(structure: Any, method: str, rng: np.random.Generator) -> Constraints:  # type: ignore[misc]
    actions = design_of(structure := with_noise(structure)).actions
    n, fit, sd = len(actions), fit_of(structure), float(structure.sd[structure.sd > 0].min(initial=1e100))
    estimates, plan, needed = no_estimates(n, 1), np.zeros(n + 1), np.zeros(n, np.bool_)
    needed[design_of(structure).space(np.zeros(0, np.int64)).spanning] = True
    table, played = table_of(structure), Feedback(np.zeros(1, np.int64), np.zeros(1), np.array([sd**-2]))
    return Constraints(
        estimates,
        LinearTest(structure, estimates, fit, plan),
        needed,
        solved=True,
        structure=bandit_structure(n, family="gaussian", sd=sd),
        adapter=lambda arms: ByAction(arms, table, fit, plan, played),
    )
