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
    """An item below the K best must rise to μ_K."""

    def __init__(self, structure: CascadeStructure, means: Floats, lift: float = 0.0) -> None:
        if not structure.is_click_list:
            raise InputError(
                "A cascade's lower bound is implemented only if it is disjunctive, and has slots."
            )
        super().__init__(structure, means, lift)
        ranking = np.argsort(-means, kind="stable")
        self.best, others = ranking[: structure.slots], ranking[structure.slots :]
        bar, unclicked = means[self.best[-1]], np.prod(1 - means[self.best[:-1]])
        self.items = others[(bar - means[others] > TIE * bar) & (bar < 1) & (unclicked > 0)]
        self.shifts = bar - means[self.items]
        self.gaps = unclicked * self.shifts

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        if not structure.is_click_list or structure.own_oracle:
            return "needs a cascade that is disjunctive, has slots, and has no oracle of your own"
        return super().refusal(structure, method, solver)

    def allocation(self, primal: Primal) -> Allocation:
        return [([int(item), *self.best[:-1].tolist()], rate) for (item,), rate in zip(*primal)]

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        return {"best_action": self.best}
