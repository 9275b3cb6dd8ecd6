"""The fewest samples that give evidence 1 against each of a list of rivals.

For Gaussian outcomes, row S asks that its load Σ_{i∈S} a_Si / τ_i be at most 1, with a_Si = 2σ_i²/gap_S².
Given dual weights q, the best τ_i is √(Σ_S q_S a_Si), and each q_S in turn takes a Newton step towards
load 1. Otherwise, and within a range, a is refitted to the evidence's value and gradient at the current τ.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats
from ...core.clock import poll
from ...core.compile.link import Link, bind, link_method
from ...core.jit import borrow, compiled, inline, jit
from .differences import Differences
from .rivals import Rivals
from .rows import RivalRows, with_room

_SWEEPS_A_CHECK = 6
_ENTRIES_BETWEEN_POLLS = 20_000

LEAST_SHARE = 1e-8
"""No count falls below this share of its first guess."""


@jit
def first_guess(rivals: Rivals, out: Floats) -> None:
    """Write about the samples that each item would need if all other means were known."""
    differences = rivals.differences
    for item in range(len(out)):
        gap = rivals.gaps[item] or TIE * (abs(differences.losses[item]) or 1.0)
        out[item] = 2 * differences.evidence.variance(item, gap) / gap**2 if gap < math.inf else 0.0


@jit
def cut(differences: Differences, rows: RivalRows, counts: Floats, repaired: Floats) -> None:
    """Set each row's closest alternative and its evidence at ``counts``, and repair those counts.

    Evidence grows with each count, and in proportion to all. So if each count is divided by the least
    evidence among its rows, every row is satisfied. An item in no row gets 0.
    """
    differences, rows = borrow(differences), borrow(rows)
    evidence = differences.evidence
    for item in range(len(repaired)):
        repaired[item] = 0.0
    for k in range(rows.length[0]):
        rows.costs[k], z = differences.against(rows.row(k), counts)
        for entry in range(rows.starts[k], rows.starts[k + 1]):
            item = rows.items[entry]
            rows.shifts[entry] = evidence.shift(item, z / counts[item])
            rows.divergences[entry] = evidence.divergence(item, rows.shifts[entry])
            repaired[item] = max(repaired[item], counts[item] / rows.costs[k])


@jit
def feasible_weights(rows: RivalRows, n_items: int) -> Floats:
    """Return dual feasible weights on the rows' alternatives, whose sum is a lower bound on T*.

    Each weight/cost² is divided by the largest total load on its items.
    """
    loads, weights = np.zeros(n_items), np.zeros(rows.length[0])
    for k in range(len(weights)):
        weights[k] = rows.weights[k] / rows.costs[k] ** 2
        for entry in range(rows.starts[k], rows.starts[k + 1]):
            loads[rows.items[entry]] += weights[k] * rows.divergences[entry]
    for k in range(len(weights)):
        largest = 0.0
        for entry in range(rows.starts[k], rows.starts[k + 1]):
            largest = max(largest, loads[rows.items[entry]])
        weights[k] = weights[k] / largest if weights[k] > 0 else 0.0
    return weights


@jit
def _sweep(rows: RivalRows, coefficients: Floats, sums: Floats, inverses: Floats) -> None:
    rows = borrow(rows)
    for k in range(rows.length[0]):
        load = curvature = steepest = 0.0
        for entry in range(rows.starts[k], rows.starts[k + 1]):
            inverse = inverses[rows.items[entry]]
            share = coefficients[entry] * inverse
            load += share
            curvature += share * share * inverse
            steepest = max(steepest, share * inverse)
        if load > 1 or rows.weights[k] > 0:
            # Newton's step on 1/load², which is linear for one item. No count may fall by more than half.
            step = max((load * load - 1) * load / curvature, -rows.weights[k], -0.75 / steepest)
            rows.weights[k] += step
            for entry in range(rows.starts[k], rows.starts[k + 1]):
                item = rows.items[entry]
                sums[item] += step * coefficients[entry]
                inverses[item] = 1 / math.sqrt(sums[item])


@inline
def _balance(
    rivals: Rivals, rows: RivalRows, counts: Floats, out: Floats, rtol: float, most_checks: int
) -> float:
    """Improve ``counts`` and the rows' weights. Return the floor that `feasible_weights` prove.

    ``out`` gets the repaired counts, whose sum is within ``rtol`` of that floor unless the checks ran out.
    """
    differences, d, n_rows = rivals.differences, len(counts), rows.length[0]
    coefficients = np.empty(rows.starts[n_rows])
    sums, inverses, guesses, paces = np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    rows, counts, out, floor, work = borrow(rows), borrow(counts), borrow(out), 0.0, 0
    first_guess(rivals, guesses)
    for check in range(most_checks + 1):
        cut(differences, rows, counts, out)
        total = 0.0
        for item in range(d):
            total += out[item]
            sums[item] = (LEAST_SHARE * guesses[item]) ** 2
        for k in range(n_rows):
            for entry in range(rows.starts[k], rows.starts[k + 1]):
                item = rows.items[entry]
                coefficients[entry] = (counts[item] / rows.costs[k]) ** 2 * rows.divergences[entry]
                sums[item] += rows.weights[k] * coefficients[entry]
        floor = feasible_weights(rows, d).sum()
        if total <= floor * (1 + rtol) or check == most_checks:
            break
        for item in range(d):
            inverses[item] = 1 / math.sqrt(sums[item])
        for _ in range(_SWEEPS_A_CHECK):
            _sweep(rows, coefficients, sums, inverses)
        for item in range(d):
            if out[item] > 0 and differences.evidence.quadratic:
                counts[item] = 1 / inverses[item]
            elif out[item] > 0:
                # Near means of 0 or 1 the fit is too flat, so a count that swings takes shorter steps.
                move, last = -math.log(counts[item] * inverses[item]), paces[item] if check else 0.5
                pace = abs(last) / 2 if move * last < 0 and check else min(1.2 * abs(last), 1.0)
                counts[item] *= math.exp(max(pace * move, -1.0))
                paces[item] = math.copysign(pace, move)
        work += len(coefficients) + d
        if work > _ENTRIES_BETWEEN_POLLS:
            work = 0
            poll()
    return floor


@compiled
class Design(NamedTuple):
    """The balancing of rows as a method, so that T* and Track-and-Stop share one compiled copy."""

    rivals: Rivals
    floor: Floats

    def improve(self, rows: RivalRows, counts: Floats, out: Floats, rtol: float, most_checks: int) -> int:
        self.floor[0] = _balance(self.rivals, rows, counts, out, rtol, most_checks)
        return 0


def balance_link(rivals: Rivals) -> Link:
    """Return a link to `Design.improve`."""
    return link_method(Design(rivals, np.zeros(1)), "improve", (with_room(0, 0), *np.zeros((2, 1)), 0.0, 0))


def balance(
    rivals: Rivals, rows: RivalRows, counts: Floats, out: Floats, rtol: float, most_checks: int
) -> float:
    """Run `Design.improve` from Python, and return its floor."""
    design, arguments = Design(rivals, np.zeros(1)), (rows, counts, out, float(rtol), most_checks)
    bind(design, "improve", arguments)(arguments)
    return float(design.floor[0])
