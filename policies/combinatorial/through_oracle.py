"""The base of policies that know nothing of the optimisation."""

from dataclasses import dataclass

from ...envs.problem import Structure
from ...oracles.backends import check_solver
from ..base import Policy


@dataclass(frozen=True, kw_only=True)
class OraclePolicy(Policy):
    """A policy that gives each item a value, and plays the structure's oracle on those values."""

    takes_exclusion = True
    solver: str = "auto"

    def __post_init__(self) -> None:
        check_solver(self.solver)

    def refusal(self, structure: Structure) -> str | None:
        return None if structure.has_optimiser else "needs an oracle that maps the items' means to an action"
