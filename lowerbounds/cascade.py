"""The asymptotic lower bound of a disjunctive cascade with K slots.

With the means sorted in decreasing order, it is Π_{j<K} (1 − μ_j) Σ_i (μ_K − μ_i) / kl(μ_i, μ_K), over the
items below μ_K. Each must be seen ln T / kl(μ_i, μ_K) times, and the cheapest way to see it is to list it
first, before the K − 1 best. Kveton et al. (ICML 2015) prove the case of two distinct means.
"""

from typing import Any

import numpy as np

from ..core.arrays import TIE, Floats
from ..core.errors import InputError
from ..envs.triggered.cascade import CascadeStructure
from .closed_form import ClosedForm
from .program import Dual, Primal, register_program
from .proof import Allocation


@register_program(CascadeStructure)
class CascadeProgram(ClosedForm):
    """An item below the K best must rise to μ_K. With a lift it rises further, and still alone."""

    def __init__(self, structure: CascadeStructure, means: Floats, lift: float = 0.0) -> None:
        if not structure.is_click_list:
            raise InputError(
                "A cascade's lower bound is implemented only if it is disjunctive, and has slots."
            )
        super().__init__(structure, means, lift)
        ranking = np.argsort(-means, kind="stable")
        self.best, others = ranking[: structure.slots], ranking[structure.slots :]
        bar, unclicked = means[self.best[-1]], np.prod(1 - means[self.best[:-1]])
        goal = bar + lift / unclicked if unclicked > 0 else 1.0
        self.items = others[(bar - means[others] > TIE * bar) & (goal < 1)]
        self.shifts, self.gaps = goal - means[self.items], unclicked * (bar - means[self.items])

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        if not structure.is_click_list or structure.own_oracle:
            return "needs a cascade that is disjunctive, has slots, and has no oracle of your own"
        return super().refusal(structure, method, solver)

    def allocation(self, primal: Primal) -> Allocation:
        return [([int(item), *self.best[:-1].tolist()], rate) for (item,), rate in zip(*primal)]

    def derivatives(self, primal: Primal, dual: Dual) -> Floats:
        rates, (own, others) = self.start().rates, self.slopes(self.alternatives)
        regrets, result = rates * self.gaps, np.zeros(len(self.means))
        result[self.items] = -regrets * (1 / self.shifts + rates * own)
        result[self.best[-1]] = regrets @ (1 / self.shifts - rates * others)
        result[self.best[:-1]] = -regrets.sum() / (1 - self.means[self.best[:-1]])
        return result

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        return {"best_action": self.best}
