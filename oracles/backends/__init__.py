"""The solver interface: only this folder ever runs a solver."""

from .conic import ConicSolution, solve_conic, solve_linear
from .highs import write_mps
from .linear import LinearModel, ModelBuilder
from .names import SOLVERS, check_solver, has_cone_duals, has_cones, is_back_end, takes_fractions
from .session import Session, Solution, open_model

__all__ = [
    "SOLVERS",
    "ConicSolution",
    "LinearModel",
    "ModelBuilder",
    "Session",
    "Solution",
    "check_solver",
    "has_cone_duals",
    "has_cones",
    "is_back_end",
    "open_model",
    "solve_conic",
    "solve_linear",
    "takes_fractions",
    "write_mps",
]
