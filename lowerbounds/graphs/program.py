"""The program of a feedback graph or a variance matrix.

Playing a best arm is free, and so is all that it shows. An alternative moves the mean of an arm j, and that
of the best arm if nothing free shows it, until the two meet at some x. Plays c rule it out if
I_j d(θ_j, x) + I_best d(θ_best, x) ≥ 1, where I = c @ weights is the information on each arm.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.gaps import gaps_of
from ...envs.graphs.structure import GraphStructure
from ...oracles.backends import is_back_end, solve_linear
from ...oracles.evidence import new_evidence, place_all, variances_within
from ..batch import Batch
from ..cutting import offer_dual, offer_primal
from ..items import UNSEEN, RivalProgram
from ..program import NO_PLAYS, Dual, Primal, Separation, register_program
from ..proof import demand
from ..tracker import Tracker
from .checks import AIM


@register_program(GraphStructure)
class GraphProgram(RivalProgram):
    """A rival is the list ``[j]`` of an arm that rises, ``[best]`` that falls, or ``[j, best]``."""

    method, aim = "tight", AIM
    structure: GraphStructure

    def __init__(self, structure: GraphStructure, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means, lift)
        graph, sign, self.weights = structure.graph, structure.sign, structure.weights
        self.gaps = gaps_of(sign * means, structure.resolution)
        self.best = int(self.gaps.argmin())
        if lift:  # It makes the first of the best arms the only one.
            self.gaps = np.where(np.arange(len(means)) == self.best, 0.0, self.gaps + lift)
        self.optimal, free = self.gaps == 0, np.zeros(len(means), np.bool_)
        free[graph.shows.heads[self.optimal[graph.tails]]] = True
        self.inferior, self.paid = np.flatnonzero(~self.optimal), np.flatnonzero(~self.optimal & ~free)
        self.blind = not free[self.optimal].any() and len(self.inferior) > 0
        """Whether seeing the best arm costs regret."""

        self.evidence = new_evidence(structure.reward_family, structure.dispersions, structure.mean_range)
        signs = np.where(self.optimal, -sign, sign) * ~free
        place_all(self.evidence, means, signs)
        self.evidence.tie[0] = 0.0
        self.rivals = self._rivals()

        hidden = np.flatnonzero(self.optimal & ~free)
        unbeatable = means[self.best] == structure.mean_range[sign > 0] and free[self.optimal].any()
        self.tied = bool(self.optimal.sum() > 1 and len(hidden) and not unbeatable)
        needed = self.separate(NO_PLAYS).alternatives.items.entries
        self.unseen = hidden if self.tied else np.intersect1d(graph.unseen, needed)
        if len(self.unseen):
            reason = "it is tied for best, and no best arm shows it" if self.tied else "no arm shows it"
            self.obstacle = f"arm {graph.labels[self.unseen[0]]!r}: {reason}"

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        if len(unseen := structure.graph.unseen):
            return f"needs every arm to be seen, but no arm shows {structure.graph.labels[unseen[0]]!r}"
        return super().refusal(structure, method, solver)

    def _rivals(self) -> Batch:
        if not self.blind:
            return Batch.singles(self.paid)
        pairs = np.column_stack([self.paid, np.full(len(self.paid), self.best)])
        return Batch.sized(np.full(len(pairs), 2), pairs.ravel()) + Batch.of([[self.best]])

    def costs(self, actions: Batch) -> Floats:
        return self.gaps[actions.entries]

    def shows(self, actions: Batch) -> Any:
        return self.weights[actions.entries]

    def start(self) -> Primal:
        rates = 2 * variances_within(self.evidence, self.gaps)[self.inferior] / self.gaps[self.inferior] ** 2
        return Primal(Batch.singles(self.inferior), rates / self.weights.data.max(initial=0.0).clip(1e-300))

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        information = self.observations(primal)
        least = information[information > 0].min() if information.any() else 1.0
        counts = np.maximum(information, UNSEEN * least)
        alternatives, floor = self.cheapest(self.rivals, self._gaps(self.rivals) - self.lift, counts)
        return Separation(alternatives, floor if information.any() or floor == math.inf else 0.0)

    def checked_gaps(self, rivals: Batch) -> Floats:
        inferior = rivals.reduce(np.add, 1.0 - self.optimal[rivals.entries])
        longest = self.rivals.lengths.max(initial=1)
        demand(
            ((inferior <= 1) & (rivals.lengths <= longest)).all(), "a row is no alternative of this program"
        )
        return self._gaps(rivals)

    def _gaps(self, rivals: Batch) -> Floats:
        """The best arm alone falls to the runner-up."""
        gaps = rivals.reduce(np.maximum, self.gaps[rivals.entries])
        return np.where(gaps > 0, gaps, self.gaps[self.inferior].min(initial=math.inf))

    def gap_slopes(self, actions: Batch, amounts: Floats) -> Floats:
        runner_up = self.inferior[self.gaps[self.inferior].argmin()] if len(self.inferior) else self.best
        arms = actions.reduce(np.maximum, np.where(self.optimal[actions.entries], -1, actions.entries))
        return super().gap_slopes(Batch.singles(np.where(arms < 0, runner_up, arms)), amounts)

    def _alone(self) -> Batch:
        return Batch.singles(np.append(self.paid, [self.best] * self.blind).astype(np.int64))

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        if self.obstacle:
            return {"unseen_arm": int(self.unseen[0]), "reason": self.obstacle}
        return {"free_arms": np.flatnonzero(self.optimal)}

    def needs_alone(self) -> Floats:
        """Return the information that each arm needs against a move of its own mean alone."""
        alone, needs = self._alone(), np.zeros(len(self.means))
        moves = self.cheapest(alone, self._gaps(alone) - self.lift, np.ones(len(needs))).alternatives
        needs[moves.items.entries] = 1 / self.item_divergences(moves)
        return needs

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        """A named solver starts with the published model, which is all that a best arm with a loop needs."""
        if not is_back_end(solver) or not (needs := self.needs_alone()).any() or not tracker.running():
            return False
        from ..models import covering_lp

        # Each arm's plays are in units of its gap, and each need in units of the largest cost of any.
        arms, needed = self.start().actions, np.flatnonzero(needs)
        matrix = (self.shows(arms)[:, needed] / self.costs(arms)[:, None]).tocsc()
        best = matrix.max(axis=0).toarray().ravel()
        unit = (needs[needed] / best).max() / 1e3
        problem = covering_lp(np.ones(len(arms)), matrix / best, needs[needed] / best / unit)
        if solve_linear(problem, solver).found:
            offer_primal(
                self, tracker, Primal(arms, problem.var_dict["c"].value.clip(0) * unit / self.costs(arms))
            )
            if (prices := problem.constraints[0].dual_value) is not None:
                alone = Batch.singles(needed)
                moves = self.cheapest(alone, self._gaps(alone) - self.lift, np.ones(len(needs))).alternatives
                offer_dual(self, tracker, Dual(moves, prices.clip(0) * needs[needed] / best))
            tracker.record()
        return False

    @property
    def best_action(self) -> Ints:
        return np.array([self.best])


@register_program(GraphStructure)
class GraphFloor(GraphProgram):
    """The program behind the floor at a finite horizon, in which a lift changes no cost and breaks no tie."""

    name, margin = "floor", 0.0

    def __init__(self, structure: GraphStructure, means: Floats, lift: float = 0.0) -> None:
        super().__init__(structure, means)
        if self.obstacle:
            raise InputError(f"The floor is not implemented where C is infinite, as for {self.obstacle}.")
        self.margin = lift

    def cheapest(self, rivals: Batch, gaps: Floats, counts: Floats) -> Separation:
        return super().cheapest(rivals, gaps + self.margin, counts)

    def checked_gaps(self, rivals: Batch) -> Floats:
        return super().checked_gaps(rivals) + self.margin


@register_program(GraphStructure)
class GraphLP(GraphProgram):
    """The linear program of Wu, György and Szepesvári (NeurIPS 2015), which moves one mean at a time."""

    name = method = "lp"
    caveat = "; only alternatives that move one mean"

    def _rivals(self) -> Batch:
        return self._alone()
