"""HiGHS, called directly and kept warm."""

import math
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import TIE, Floats, floats
from ...core.clock import time_left
from ...core.errors import InputError, SolverError
from ...core.interrupts import held_interrupt
from .engine import Claim, Status
from .linear import LinearModel, ModelBuilder

OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    # The default, 1e-6, hides near-ties.
    "mip_feasibility_tolerance": 1e-8,
    "small_matrix_value": 1e-12,
    # This heuristic costs 10 ms a solve, however small the model.
    "mip_heuristic_run_feasibility_jump": False,
    # After a solve with more threads, a forked child hangs in its own.
    "threads": 1,
}

QUADRATIC_OPTIONS = {
    # The active-set method can cycle for ever.
    "qp_iteration_limit": 20_000,
    # It rounds entries of its first point below 1e-4 to 0, and then fails its own check of the answer.
    # So all values are multiplied by 2**10.
    "user_bound_scale": 10,
    # It adds 1e-7 to the curvature and never takes it out again. A larger objective makes that matter less.
    "user_objective_scale": 16,
}

_STATUSES: dict[str, Status] = {
    "kOptimal": "optimal",
    "kInfeasible": "infeasible",
    "kUnboundedOrInfeasible": "infeasible",
    "kUnbounded": "unbounded",
    "kTimeLimit": "time-limit",
}
_FEASIBLE, _ERROR = 2, -1

_LISTENERS: list[int] = []
"""The threads that are inside `listening`."""
_LISTENING_LOCK = threading.Lock()

_INTERIOR_SIZE = 500
"""From so many rows and columns, equal costs and entries stall the simplex method at its first solve."""

_RELAXATION_SHARE = 0.2
"""The share of a time limit that an integer model may spend on its linear relaxation first."""


def cost_size(model: LinearModel) -> float:
    """Return the `Engine.cost_size` of a simplex or branch-and-bound solver."""
    return 1e6 if model.integer.any() else 1e4


def verdict(model_status: str, info: Any, integer: bool) -> tuple[Status, bool, float]:
    """Return the status, whether there is a point, and the bound, from HiGHS's own report."""
    status = _STATUSES.get(model_status, "inexact")
    bound = info.mip_dual_bound if integer and status in ("optimal", "time-limit") else -math.inf
    return status, status == "optimal" or info.primal_solution_status == _FEASIBLE, bound


def listen(highs: Any, solve: Callable[[], Any]) -> Callable[[], None]:
    """Make a ``Highs`` object stop at Ctrl-C, and return the function that runs its method ``solve``."""
    import highspy

    presses: list[int] = []

    def answer(kind: int, message: str, report: Any, reply: Any, data: None) -> None:
        reply.user_interrupt = bool(presses)

    highs.setCallback(answer, None)
    for name, kind in highspy.cb.HighsCallbackType.__members__.items():
        if name.endswith("Interrupt"):
            highs.startCallback(kind)

    def run() -> None:
        with held_interrupt(presses):
            if int(solve()) == _ERROR and highs.getModelStatus().name == "kNotset":
                # HiGHS refuses to run if other code has started it with another number of threads.
                highspy.Highs.resetGlobalScheduler(True)
                highs.clearSolver()
                solve()

    return run


@contextmanager
def listening() -> Iterator[None]:
    """Apply `listen` to the ``Highs`` objects made in this block, by a library that hides them."""
    import highspy

    with _LISTENING_LOCK:
        _LISTENERS.append(threading.get_ident())
        highspy.Highs = _listening_class()
    try:
        yield
    finally:
        with _LISTENING_LOCK:
            _LISTENERS.remove(threading.get_ident())
            if not _LISTENERS:
                highspy.Highs = _listening_class().__base__


@cache
def _listening_class() -> type:
    import highspy

    class Listening(highspy.Highs):  # type: ignore[misc]
        def run(self) -> None:
            listen(self, super().run)()

    return Listening


class HighsEngine:
    """Keeps one ``Highs`` object, and so its basis, across changes to the model."""

    def __init__(self, model: LinearModel) -> None:
        import highspy

        self.cost_size = cost_size(model)
        self.highs = highspy.Highs()
        for name, value in OPTIONS.items():
            self.highs.setOptionValue(name, value)
        self._run = listen(self.highs, self.highs.run)
        columns = np.arange(len(model.lower), dtype=np.int32)
        self.highs.addVars(len(columns), np.zeros(len(columns)), np.zeros(len(columns)))
        whole = columns[model.integer]
        self.highs.changeColsIntegrality(len(whole), whole, np.ones(len(whole), np.uint8))
        self._loaded, self._columns, self._linear = ModelBuilder().build(), columns, not len(whole)
        self._options: dict[str, Any] = {}

    def _set(self, name: str, value: Any) -> None:
        if self._options.get(name) != value:
            self._options[name] = value
            self.highs.setOptionValue(name, value)

    def load(self, model: LinearModel, costs: Floats) -> None:
        """Pass HiGHS the costs, and whatever has changed in the model."""
        highs, old = self.highs, self._loaded
        old_rows, (n_rows, n_columns) = len(old.row_lower), model.matrix.shape
        columns, replies = self._columns, []
        if n_rows > old_rows:
            new = slice(old_rows, None)
            block = _packed(model.matrix[new])
            replies.append(
                highs.addRows(n_rows - old_rows, model.row_lower[new], model.row_upper[new], *block)
            )
        if model.lower is not old.lower:
            replies.append(highs.changeColsBounds(n_columns, columns, model.lower, model.upper))
        if model.row_lower is not old.row_lower:
            rows = np.arange(n_rows, dtype=np.int32)
            replies.append(highs.changeRowsBounds(n_rows, rows, model.row_lower, model.row_upper))
        replies.append(highs.changeColsCost(n_columns, columns, costs))
        if _ERROR in map(int, replies):
            raise SolverError("HiGHS refused the model: a coefficient or a limit is too large.")
        self._loaded = model

    def minimize(self, model: LinearModel, costs: Floats) -> Claim:
        self.load(model, costs)
        if self._linear:
            cold = min(model.matrix.shape) >= _INTERIOR_SIZE and not self.highs.getBasis().valid
            even = cold and (costs == costs[0]).all() and (model.matrix.data == model.matrix.data[:1]).all()
            self._set("solver", "ipm" if even else "choose")
            return self._solve(time_left(), integer=False)
        # The relaxation is warm, and its vertices are often whole.
        status, x, _, _ = self._solve(_RELAXATION_SHARE * time_left(), integer=False)
        relaxed = -math.inf
        if status == "optimal" and x is not None:
            relaxed = float(costs @ x)
            if np.abs(x - np.rint(x))[model.integer].max() <= TIE:
                return Claim(status, x, relaxed)
        # HiGHS would take the fractional point as a start, and spend a second search on completing it.
        self.highs.clearSolver()
        claim = self._solve(time_left(), integer=True)
        return claim._replace(bound=max(claim.bound, relaxed))

    def _solve(self, seconds: float, *, integer: bool) -> Claim:
        highs = self.highs
        self._set("solve_relaxation", not integer)
        # The simplex method counts the time of all earlier solves, and branch and bound does not.
        self._set("time_limit", seconds + (0.0 if integer else highs.getRunTime()))
        self._run()
        name = _name(int(highs.getModelStatus()))
        # Fetching the report takes a third as long as a small solve.
        status, found, bound = verdict(
            name, None if name == "kOptimal" and not integer else highs.getInfo(), integer
        )
        if not found:
            return Claim(status, None, bound)
        solution = highs.getSolution()
        duals = np.array(solution.row_dual) if solution.dual_valid and not integer else None
        return Claim(status, np.array(solution.col_value), bound, duals)


@cache
def _name(status: int) -> str:
    import highspy

    return str(highspy.HighsModelStatus(status).name)


def _packed(block: Any) -> tuple[Any, ...]:
    return block.nnz, block.indptr[:-1].astype(np.int32), block.indices.astype(np.int32), block.data


def write_mps(model: LinearModel, costs: ArrayLike, path: str | PathLike[str]) -> None:
    """Write the minimisation of ``costs @ x`` over a model as an MPS file, which any solver reads."""
    model = ModelBuilder(model).build()
    engine = HighsEngine(model)
    engine.load(model, floats(costs, "costs", size=len(model.lower)))
    with TemporaryDirectory() as folder:
        # HiGHS takes the format from the file's name.
        draft = Path(folder, "model.mps")
        engine.highs.writeModel(str(draft))
        try:
            shutil.copyfile(draft, path)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
