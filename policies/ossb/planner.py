"""Solving the program at OSSB's estimates."""

import math
from typing import Any

import numpy as np

from ...envs.problem import Structure
from ...lowerbounds import cutting
from ...lowerbounds.program import find_program, quickest
from ...lowerbounds.tracker import Tracker
from ...oracles.kernels.arcs import Arcs
from .estimates import ItemEstimates
from .state import Plan

_RTOL = 0.05  # The estimates are rougher than that.
# Solves stop after a number of steps, never of seconds, so that a seed fixes the run.
_MOST_STEPS = {"auto": 10, "socp": 10, "bundle": 20, "glpg": 60}


class Planner:
    """Writes the solution into ``plan``. Each solve starts from the last one."""

    def __init__(
        self, structure: Structure, estimates: ItemEstimates, room: int, method: str, solver: str
    ) -> None:
        self.structure, self.estimates, self.method, self.solver = structure, estimates, method, solver
        d = len(estimates.means)
        actions, holders = (Arcs(np.zeros(d + 1, np.int64), np.zeros(room, np.int64)) for _ in range(2))
        self.plan = Plan(actions, np.zeros(d), np.zeros(d), holders, np.zeros(d), np.full(d, math.inf))
        self._earlier: Tracker | None = None
        self._planned: list[bytes] = []
        self._plays: dict[bytes, float] = {}

    def solve(self, lift: float) -> None:
        plan, structure, means = self.plan, self.structure, self.estimates.means.copy()
        program_class: Any = find_program(structure, quickest(structure, "regret", self.method, self.solver))
        program, tracker = (
            program_class(structure, means, lift),
            Tracker(_RTOL, None, _MOST_STEPS[self.method]),
        )
        # The tracker is not entered, since it would then absorb Ctrl-C.
        cutting.solve(program, tracker, self.method, self.solver, self._earlier)
        plan.means[:] = means
        if tracker.upper == math.inf:
            plan.wanted[:] = 0.0
            return
        self._earlier, (actions, rates) = tracker, program.thinned(tracker.upper_evidence)
        largest = np.argsort(-rates, kind="stable")[: len(means)]
        actions, rates = actions.take(largest), rates[largest]
        shown_by = program.shows(actions).tocsc()
        self._plays.update(zip(self._planned, plan.plays.tolist()))
        self._planned = [np.sort(action).tobytes() for action in actions]
        for array, values in (
            (plan.actions.starts, actions.starts),
            (plan.actions.heads, actions.entries),
            (plan.holders.starts, shown_by.indptr),
            (plan.holders.heads, shown_by.indices),
            (plan.rates, rates),
            (plan.plays, [self._plays.get(key, 0.0) for key in self._planned]),
            (plan.wanted, rates @ shown_by / np.maximum(structure.dispersions, 1e-200)),
        ):
            array[: len(values)] = values
