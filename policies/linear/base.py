"""What LinUCB and LinTS share."""

from dataclasses import dataclass

from ...envs.problem import Structure
from ...lowerbounds.linear.design import shows_sums
from ..base import Policy
from .regression import is_linear


@dataclass(frozen=True, kw_only=True)
class LinearPolicy(Policy):
    """A policy that fits θ to one number a round, with V = λI + Σ x xᵀ/σ², where λ is ``ridge``."""

    takes_exclusion = True
    ridge: float | None = None

    def __post_init__(self) -> None:
        self.check_optional("ridge", least=1e-100, most=1e100)

    def refusal(self, structure: Structure) -> str | None:
        if shows_sums(structure):
            return None
        if not is_linear(structure):
            return "needs linear arms, or actions that show only their sum"
        return None if structure.sd.all() else "needs a positive sd for each arm"
