"""A linear or integer model, open in a solver."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, floats
from ...core.clock import time_left
from ...core.errors import InputError
from .checks import TOLERANCE, Checker, cover_cut, least, snapped
from .engine import SOLVER_INFINITY, Claim, Engine, Status
from .highs import HighsEngine
from .linear import LinearModel, dual_program, limits, sparse_rows
from .names import INTEGER, LINEAR, MIXED, choose
from .recording import RecordedModel, active

_MOST_REPAIRS = 200
"""How many points that break a row by less than the solver can see are cut off, before giving up."""

_DROWNING = 100.0
"""A cost so many times all that is left to gain is worth a second solve without it."""

_ROW_EXPONENTS = (1, 16)
"""A row's largest entry is scaled to lie between 1 and 2**16, because solvers' tolerances are absolute."""


@dataclass(frozen=True, eq=False)
class Solution:
    """The checked outcome of a solve. The optimum lies between ``value`` and ``bound``."""

    status: Status
    x: Floats | None
    """A point that satisfies the model, with whole numbers in its integer columns; or None."""
    value: float
    """The objective at ``x``. Without a point it is the worst infinity, or the best if unbounded."""
    bound: float
    """No point is better than this, up to the solver's tolerances. It is infinite if nothing is known."""
    duals: Floats | None = None
    """The optimum's derivative in each row's binding limit. None for integer models."""


class Session:
    """A model that stays in its solver between solves. Time limits come from `core.clock.time_limit`.

    Integer columns are rounded, and then every row is checked. A row of integer columns may be off by
    rounding only (1e-13, relative), and any other by 1e-6. A 0/1 point that the solver's own tolerance let
    through is cut off, and the solve is repeated.

    Integer solves run to a gap of zero, and tell apart values that differ by 1e-9 of the largest cost. A
    column whose cost is far more than all that is left to gain is fixed, and the rest solved again.

    A limit of 1e20 or more in size, once its row is scaled, is infinite. CP-SAT cannot tell that a model is
    unbounded, and gives ``inexact``.
    """

    def __init__(self, model: LinearModel, solver: str = "auto") -> None:
        matrix, integer = sparse_rows(model.matrix), np.array(model.integer, np.bool_)
        if integer.shape != matrix.shape[1:]:
            raise InputError(f"The model has {matrix.shape[1]} columns, but {integer.size} integer marks.")
        self.solver = choose(solver, LINEAR if not integer.any() else INTEGER if integer.all() else MIXED)
        self._row_scales = _scale_rows(matrix)
        self._model = replace(model, matrix=matrix, integer=integer)
        self.set_bounds(model.lower, model.upper)
        self.set_row_bounds(model.row_lower, model.row_upper)
        self._checker: Checker | None = None
        self._engine = _start(self.solver, self._model)
        self._linear = self._wants_duals = not integer.any()

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        n_rows, n_columns = self._model.matrix.shape
        return n_rows, n_columns

    def set_bounds(self, lower: ArrayLike, upper: ArrayLike) -> None:
        """Replace the limits of all columns."""
        low, high = _scaled_limits(lower, upper, self.shape[1])
        np.ceil(low, out=low, where=self._model.integer)
        np.floor(high, out=high, where=self._model.integer)
        self._model = replace(self._model, lower=low, upper=high)

    def set_row_bounds(self, lower: ArrayLike, upper: ArrayLike) -> None:
        """Replace the limits of all rows."""
        low, high = _scaled_limits(lower, upper, self.shape[0], self._row_scales)
        self._model = replace(self._model, row_lower=low, row_upper=high)

    def add_rows(self, matrix: Any, lower: ArrayLike = -math.inf, upper: ArrayLike = math.inf) -> None:
        """Append the rows ``lower <= matrix @ x <= upper``. The matrix is dense or sparse."""
        from scipy import sparse

        model, block = self._model, sparse_rows(matrix)
        if block.shape[1] != self.shape[1]:
            raise InputError(
                f"The new rows have {block.shape[1]} columns, but the model has {self.shape[1]}."
            )
        scales = _scale_rows(block)
        low, high = _scaled_limits(lower, upper, len(scales), scales)
        self._model = replace(
            model,
            matrix=sparse.vstack([model.matrix, block], format="csr"),
            row_lower=np.append(model.row_lower, low),
            row_upper=np.append(model.row_upper, high),
        )
        self._row_scales, self._checker = np.append(self._row_scales, scales), None

    def maximize(self, costs: ArrayLike) -> Solution:
        """Maximise ``costs @ x``."""
        low = self._settled(-floats(costs, "costs", size=len(self._model.lower)))
        duals = None if low.duals is None else 0.0 - low.duals
        return Solution(low.status, low.x, 0.0 - low.value, 0.0 - low.bound, duals)

    def minimize(self, costs: ArrayLike) -> Solution:
        """Minimise ``costs @ x``."""
        return self._settled(floats(costs, "costs", size=len(self._model.lower)))

    def _settled(self, given: Floats) -> Solution:
        model, solution = self._model, self._minimize(given)
        if self._linear or solution.x is None or solution.status != "optimal":
            return solution
        # A huge cost drowns the others. If it exceeds all that can still be gained, its column is settled.
        cheapest = np.where(given > 0, model.lower, np.where(given < 0, model.upper, solution.x))
        gain = np.abs(given) @ np.abs(solution.x - cheapest)
        settled = model.integer & (model.lower < model.upper) & (np.abs(given) > _DROWNING * gain)
        if not (gain and settled.any()):
            return solution
        try:
            self.set_bounds(
                np.where(settled, cheapest, model.lower), np.where(settled, cheapest, model.upper)
            )
            return self._settled(given)
        finally:
            self.set_bounds(model.lower, model.upper)

    def _minimize(self, given: Floats) -> Solution:
        model = self._model
        if recording := active.get():
            recording.linear.append(RecordedModel(model, given))
        # A large cost on a fixed column must not drown the others.
        free = np.where(model.lower == model.upper, 0.0, given)
        largest = float(np.abs(free).max(initial=0.0))
        unit = (largest or 1.0) / self._engine.cost_size
        status, x, bound, duals = self._repaired(free / unit)
        if status == "infeasible":
            return Solution(status, None, math.inf, math.inf)
        if status == "unbounded":
            return Solution(status, None, -math.inf, -math.inf)
        bound = bound * unit + least(given - free, model.lower, model.upper)
        bound = max(least(given, model.lower, model.upper), bound)
        value = math.inf if x is None else float(given @ x)
        if status == "optimal" and (
            x is None or value - bound > TOLERANCE * (largest + np.abs(given) @ np.abs(x))
        ):
            status = "inexact"
        if status == "inexact" and time_left() == 0:
            status = "time-limit"
        duals = None if duals is None else duals * unit * self._row_scales
        return Solution(status, x, value, min(bound, value), duals)

    def _repaired(self, costs: Floats) -> Claim:
        """Solve, and cut off answers that break a binary row by less than the solver's tolerance."""
        session = self
        for _ in range(_MOST_REPAIRS):
            claim = session._claim(costs)
            if claim.x is None:
                return claim
            broken = session._checks.broken_row(session._model, claim.x)
            if broken < 0:
                return claim
            cut = cover_cut(session._model, claim.x, broken)
            if cut is None or claim.status != "optimal":
                break
            # A cut holds only under the present limits, so it goes into a copy.
            session = Session(self._model, self.solver) if session is self else session
            session.add_rows(*cut)
        return claim._replace(x=None)

    def _claim(self, costs: Floats) -> Claim:
        model = self._model
        if self._checks.is_void(model):
            return Claim("infeasible")
        if len(costs) == 0:
            return Claim("optimal", np.empty(0), 0.0, np.zeros(self.shape[0]))
        if time_left() == 0:
            return Claim("time-limit")
        status, x, bound, duals = self._engine.minimize(model, costs)
        if status in ("infeasible", "unbounded"):
            if least(costs, model.lower, model.upper) > -math.inf:
                return Claim("infeasible")
            status = self._claim(np.zeros(len(costs))).status
            return Claim("unbounded" if status == "optimal" else status)
        if x is not None:
            x = snapped(np.array(x, np.float64), model.integer, model.lower, model.upper)
        if duals is None and status == "optimal" and self._wants_duals:
            duals = self._solved_duals(costs)
        if duals is not None:
            bound = self._checks.dual_bound(model, costs, np.array(duals, np.float64))
        return Claim(status, x, bound, duals)

    def _solved_duals(self, costs: Floats) -> Floats | None:
        """Solve the dual program, for a solver that gives no duals."""
        program, dual_costs, to_duals = dual_program(self._model, costs)
        session = Session(program, self.solver)
        session._wants_duals = False
        unit = (np.abs(dual_costs).max(initial=0.0) or 1.0) / self._engine.cost_size
        point = session._claim(dual_costs / unit).x
        return None if point is None else to_duals @ point

    @property
    def _checks(self) -> Checker:
        if self._checker is None:
            self._checker = Checker(self._model)
        return self._checker


def open_model(model: LinearModel, solver: str = "auto") -> Session:
    """Open a model in a solver, for any number of solves. ``"auto"`` means HiGHS, called directly."""
    return Session(model, solver)


def _scaled_limits(
    lower: ArrayLike, upper: ArrayLike, size: int, scales: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """Return both limits, scaled. One that most solvers would take as infinite is made so for all."""
    both = np.array([limits(lower, "lower", size), limits(upper, "upper", size)])
    huge = np.abs(both) >= SOLVER_INFINITY / scales
    np.multiply(both, np.where(huge, math.inf, scales), out=both)
    return both[0], both[1]


def _scale_rows(matrix: Any) -> Floats:
    """Scale each row of a CSR matrix in place, by a power of two to lose no digit; return the factors."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    largest = np.zeros(matrix.shape[0])
    np.maximum.at(largest, rows, np.abs(matrix.data))
    exponents = np.frexp(np.where(largest > 0, largest, 1.0))[1]
    scales: Floats = np.ldexp(1.0, np.clip(exponents, *_ROW_EXPONENTS) - exponents)
    matrix.data *= scales[rows]
    return scales


def _start(solver: str, model: LinearModel) -> Engine:
    library, engine = solver.split(":")
    if library == "cvxpy":
        from .via_cvxpy import CvxpyEngine

        return CvxpyEngine(model, engine)
    if library == "ortools":
        from .via_ortools import OrToolsEngine

        return OrToolsEngine(model, engine)
    if library == "pulp":
        from .via_pulp import PulpEngine

        return PulpEngine(model)
    return HighsEngine(model)
