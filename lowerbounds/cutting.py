"""Cutting planes and column generation: the solver of every `Program`.

A round solves the linear program on the alternatives and the actions that are known so far. Pricing turns
its multipliers into a lower end, and adds actions. Separation turns its allocation into an upper end, and
adds alternatives.
"""

import math
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..oracles.graphs.covering import CoveringProgram
from .batch import Batch
from .program import NO_ALTERNATIVES, Dual, Primal, Program, Separation
from .tracker import Tracker

_MOST_ROUNDS = 1000
_MOST_STALLED = 20  # rounds in which neither end moves
_MOST_IDLE = 6  # An alternative is dropped after so many rounds without weight.
_NEGLIGIBLE = 1e-11
_VIOLATED = 1 - 1e-10  # A solver cannot see a smaller violation.


def solve(
    program: Program, tracker: Tracker, method: str, solver: str, earlier: Tracker | None = None
) -> None:
    """Narrow the tracker's interval: by the program's shortcut, and by cutting planes if that leaves work."""
    if program.obstacle:
        tracker.offer_lower(math.inf)
    elif not program.shortcut(tracker, method, solver, earlier):
        cutting_planes(program, tracker, solver)


def cutting_planes(program: Program, tracker: Tracker, solver: str) -> None:
    """Go on from the tracker's best `Primal` and `Dual`, until it stops or nothing more is gained."""
    if not tracker.running(_MOST_ROUNDS):
        return
    alternatives = offer_primal(program, tracker, program.start()).alternatives
    actions = program.start().actions
    if tracker.lower_evidence is not None:
        alternatives = alternatives.join(tracker.lower_evidence.alternatives)
    if tracker.upper_evidence is not None:
        actions += tracker.upper_evidence.actions.without(actions)
    idle, stalled = np.zeros(len(alternatives.items)), 0
    while stalled < _MOST_STALLED and tracker.running(_MOST_ROUNDS):
        before, costs = tracker.width, program.costs(actions)
        master = CoveringProgram(_rounded(program.divergences(actions, alternatives), costs), solver)
        rates, weights, _, _ = master.solve(costs, np.ones(len(idle)))
        columns = offer_dual(program, tracker, Dual(alternatives, weights)).without(actions)

        # A cut between the vertex and the best feasible point is deeper than one at the vertex.
        vertex, cuts = Primal(actions.take(rates > 0), rates[rates > 0]), NO_ALTERNATIVES
        for point in vertex, vertex.halfway(tracker.upper_evidence or program.start()):
            if tracker.width > tracker.rtol:
                found = offer_primal(program, tracker, point).alternatives
                cuts = cuts.join(
                    found.take(vertex.rates @ program.divergences(vertex.actions, found) < _VIOLATED)
                )
        tracker.record()
        if not len(cuts.items) and not len(columns):
            return
        idle, stalled = np.where(weights > 0, 0, idle + 1), 0 if tracker.width < before else stalled + 1
        kept = idle <= _MOST_IDLE
        alternatives, idle = (
            alternatives.take(kept).join(cuts),
            np.append(idle[kept], np.zeros(len(cuts.items))),
        )
        actions += columns


def _rounded(divergences: Any, costs: Floats) -> Any:
    """Drop the entries that are negligible for their cost, on which solvers can fail. Offers count them."""
    matrix = divergences.tocoo(copy=True)
    values, largest = matrix.data / np.maximum(costs[matrix.row], 1e-100), np.zeros(matrix.shape[1])
    np.maximum.at(largest, matrix.col, values)
    matrix.data[values < _NEGLIGIBLE * largest[matrix.col]] = 0.0
    matrix.eliminate_zeros()
    return matrix


def offer_primal(program: Program, tracker: Tracker, primal: Primal) -> Separation:
    """Scale an allocation until it is just feasible, and offer its cost. Return what separation found."""
    found = program.separate(primal := program.padded(primal))
    if found.floor > 0:
        rates = primal.rates / found.floor
        tracker.offer_upper(float(program.costs(primal.actions) @ rates), Primal(primal.actions, rates))
    return found


def offer_dual(program: Program, tracker: Tracker, dual: Dual) -> Batch:
    """Scale weights until they are dual feasible, and offer their sum. Return what pricing found."""
    alternatives, weights = dual.alternatives.take(dual.weights > 0), dual.weights[dual.weights > 0]
    actions, overload = program.price(Dual(alternatives, weights))
    tracker.offer_lower(weights.sum() / overload, Dual(alternatives, weights / overload))
    return actions
