"""The hull of any set, by corrective Frank-Wolfe on its linear oracle.

The mixture is kept from one projection to the next, and so is the Cholesky factor of its Hessian. An action
that enters or leaves then costs time d², not d³. The factor may lag behind the potential's curvature, since
every step ends with a line search.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Signs
from ...core.clock import poll
from ...core.compile.link import Link, link_function
from ...core.errors import InputError
from ...core.jit import borrow, compiled, jit
from ..kernels.cholesky import add_outer, factorise, remove, unwind, whiten
from ..sets.base import ActionSet
from ..sets.listing import table_of
from ..sets.operations import Oracle
from .mixture import LEAST_MARGINAL, Mixture, curvature, empty_mixture, gradient

MOST_ITEMS = 1000

# The last gap is at most this share of the first, so that small steps are not lost.
_GAP_SHARE, _LEAST_GAP = 1e-2, 1e-10
_MOST_ITERATIONS = 2000
_ITERATIONS_A_FACTOR = 128  # A projection that takes longer may be held up by rounding in the updates.
_RIDGE = 1e-10  # Actions may depend on each other.
_MOST_LAG = 1.5  # between an item's curvature and the one in the factor


@compiled
class CorrectiveHull(NamedTuple):
    """See `Hull`."""

    point: Floats
    marginals: Floats
    entropy: bool
    tolerance: float
    oracle: Oracle
    usable: Bools
    fixed: Signs
    mixture: Mixture
    thin: Link
    """Rewrites a full mixture with at most one more action than there are items."""
    bends: Floats
    """Each item's curvature in the factor, or 0 if that must be made anew."""
    factor: Floats
    """Of the matrix that has, for two actions, 1 plus the bends of the items that they share."""
    dual: Floats
    weights: Floats
    merits: Floats
    direction: Floats

    def project(self) -> int:
        for item in range(len(self.point)):
            self.dual[item] = gradient(self.point[item], self.entropy)
        _descend(self)
        for item in range(len(self.point)):
            self.point[item] = max(self.marginals[item], LEAST_MARGINAL)
        return 0

    def draw(self, u: float, out: Ints) -> int:
        mixture, row = self.mixture, 0
        while row < mixture.length[0] - 1 and u >= mixture.shares[row]:
            u -= mixture.shares[row]
            row += 1
        for place, item in enumerate(mixture.items(row)):
            out[place] = item
        return int(mixture.atoms[row, 0])

    def decompose(self, mixture: Mixture) -> int:
        """The mixture is its own, and always written out."""
        return 0

    def mix(self) -> None:
        """Make the shares add up to 1, and write their marginals."""
        shares, total = self.mixture.shares[: self.mixture.length[0]], 0.0
        for share in shares:
            total += share
        for row in range(len(shares)):
            shares[row] /= total
        self.mixture.spread(shares, self.marginals)


@jit
def _descend(hull: CorrectiveHull) -> None:
    """Bring in the oracle's action by pairwise steps, and balance those in the mixture by Newton's."""
    hull = borrow(hull)
    mixture, merits, direction = hull.mixture, hull.merits, hull.direction
    tolerance, balanced = -1.0, False
    for iteration in range(_MOST_ITERATIONS + 1):
        if mixture.length[0] == len(mixture.shares):
            hull.thin.call(())
        hull.mix()
        for item in range(len(hull.dual)):
            descent = hull.dual[item] - gradient(hull.marginals[item], hull.entropy)
            hull.weights[item] = descent if hull.usable[item] else 0.0
        count, worst, most = mixture.length[0], 0, -math.inf
        mixture.atoms[count, 0] = hull.oracle.argmax(hull.weights, hull.fixed, mixture.atoms[count, 1:])
        for row in range(count + 1):
            merits[row], direction[row] = mixture.total(row, hull.weights), 0.0
            if row < count:
                worst, most = row if merits[row] < merits[worst] else worst, max(most, merits[row])
        gap = 0.0
        for row in range(count):
            gap += mixture.shares[row] * (merits[count] - merits[row])
        if iteration == 0:
            tolerance = max(min(_GAP_SHARE * gap, hull.tolerance), _LEAST_GAP)
        if gap <= tolerance or iteration == _MOST_ITERATIONS:
            return
        _refresh(hull)
        if balanced and gap > 2 * (gap - merits[count] + most):
            _admit(hull)
            _newton_direction(hull)
            if direction[count] <= 0:
                for row in range(count):
                    direction[row] = 0.0
                direction[count], direction[worst] = 1.0, -1.0
            count += 1
        else:
            _newton_direction(hull)
        _advance(hull)
        balanced = mixture.length[0] == count  # A step that emptied an action was cut short.
        if iteration % 16 == 15:
            poll()
        if iteration % _ITERATIONS_A_FACTOR == _ITERATIONS_A_FACTOR - 1:
            hull.bends[0] = 0.0


@jit
def _overlaps(hull: CorrectiveHull, row: int, first: int, stop: int, out: Floats) -> None:
    """Write a stretch of one row of the factorised matrix."""
    mixture, weights = hull.mixture, hull.weights
    for item in range(len(weights)):
        weights[item] = 0.0
    for item in mixture.items(row):
        weights[item] = hull.bends[item]
    for other in range(first, stop):
        out[other] = 1 + mixture.total(other, weights)
    out[row] *= 1 + _RIDGE


@jit
def _refresh(hull: CorrectiveHull) -> None:
    """Follow the curvatures that have moved far: a few that rose one by one, and otherwise all at once."""
    hull = borrow(hull)
    mixture, bends, count, n_risen = hull.mixture, hull.bends, hull.mixture.length[0], 0
    for item in range(len(bends)):
        bend = curvature(hull.marginals[item], hull.entropy)
        n_risen += (
            count if bend * _MOST_LAG < bends[item] or not bends[item] else bend > _MOST_LAG * bends[item]
        )
    if 8 * n_risen > count:
        for item in range(len(bends)):
            bends[item] = curvature(hull.marginals[item], hull.entropy)
        for row in range(count):
            _overlaps(hull, row, row, count, hull.factor[row])
        factorise(hull.factor, count)
        return
    for item in range(len(bends) if n_risen else 0):
        bend = curvature(hull.marginals[item], hull.entropy)
        if bend > _MOST_LAG * bends[item]:
            rise, bends[item] = math.sqrt(bend - bends[item]), bend
            for row in range(count):
                hull.direction[row] = 0.0
                for own in mixture.items(row):
                    hull.direction[row] += rise if own == item else 0.0
            add_outer(hull.factor, 0, count, hull.direction)


@jit
def _admit(hull: CorrectiveHull) -> None:
    """Take the action after the last into the mixture, with no share yet."""
    hull = borrow(hull)
    column, count = hull.direction, hull.mixture.length[0]
    _overlaps(hull, count, 0, count + 1, column)
    whiten(hull.factor, count, column)
    rest = column[count]
    for row in range(count):
        hull.factor[row, count] = column[row]
        rest -= column[row] ** 2
    hull.factor[count, count] = math.sqrt(max(rest, _RIDGE * column[count]))
    hull.mixture.shares[count], hull.mixture.length[0] = 0.0, count + 1


@jit
def _newton_direction(hull: CorrectiveHull) -> None:
    """Write Newton's change of the shares, which adds up to 0."""
    hull = borrow(hull)
    count, shares, direction, ones = hull.mixture.length[0], hull.mixture.shares, hull.direction, hull.merits
    pivot = 0
    for row in range(count):
        pivot = row if shares[row] > shares[pivot] else pivot
    level, along, norm, total = hull.merits[pivot], 0.0, 0.0, 0.0
    for row in range(count):
        direction[row], ones[row] = hull.merits[row] - level, 1.0
    whiten(hull.factor, count, direction)
    whiten(hull.factor, count, ones)
    for row in range(count):
        along, norm = along + ones[row] * direction[row], norm + ones[row] ** 2
    for row in range(count):
        direction[row] -= along / norm * ones[row]
    unwind(hull.factor, count, direction)
    for row in range(count):
        total += direction[row]
    direction[pivot] -= total


@jit
def _advance(hull: CorrectiveHull) -> None:
    """Move the shares along the direction as far as is best, and drop an action whose share runs out."""
    hull = borrow(hull)
    mixture, direction, change, entropy = hull.mixture, hull.direction, hull.weights, hull.entropy
    atoms, shares, count = mixture.atoms, mixture.shares, mixture.length[0]
    mixture.spread(direction, change)
    farthest, emptied = math.inf, -1
    for row in range(count):
        if direction[row] < 0 and shares[row] < -direction[row] * farthest:
            farthest, emptied = -shares[row] / direction[row], row
    low, high, length, first, tried_all = 0.0, farthest, 0.0, 0.0, False
    for attempt in range(60):
        slope = bend = 0.0
        for item in range(len(change)):
            if change[item]:
                value = hull.marginals[item] + change[item] * length
                slope += change[item] * (gradient(value, entropy) - hull.dual[item])
                bend += change[item] ** 2 * curvature(value, entropy)
        first = first if attempt else -slope
        if abs(slope) <= 0.1 * first or first <= 0 or (slope <= 0 and length == farthest):
            break
        low, high = (low, length) if slope > 0 else (length, high)
        newton = length - slope / bend
        if newton >= farthest and not tried_all:
            length, tried_all = farthest, True
        else:
            length = newton if low < newton < high and length < farthest else (low + high) / 2
    if first <= 0:  # Rounding has spoilt the factor.
        hull.bends[0] = 0.0
    kept = 0
    for row in range(count):
        share = shares[row] + length * direction[row]
        if share <= 0 or (row == emptied and length == farthest):
            remove(hull.factor, count - row + kept, kept)
            continue
        shares[kept] = share
        for place in range(atoms[row, 0] + 1 if kept < row else 0):
            atoms[kept, place] = atoms[row, place]
        kept += 1
    mixture.length[0] = kept


def _thin(mixture: Mixture, bends: Floats) -> None:
    from scipy.optimize import nnls

    # Each row is scaled to add up to 1, so that a tiny marginal keeps its digits.
    (atoms, shares, length), n_items = mixture, len(bends)
    system = np.zeros((n_items + 1, len(shares)))
    for row, atom in enumerate(atoms):
        system[[*atom[1 : atom[0] + 1], n_items], row] = shares[row]
    system = system[system.any(axis=1)]
    system /= system.sum(axis=1, keepdims=True)
    norms = np.linalg.norm(system, axis=0).clip(1e-300)
    factors = nnls(system / norms, np.ones(len(system)), maxiter=100 * len(shares))[0] / norms
    kept = np.flatnonzero(factors > 0)
    atoms[: len(kept)], shares[: len(kept)], length[0] = atoms[kept], (shares * factors)[kept], len(kept)
    bends[:] = 0.0


def _covering_actions(actions: ActionSet) -> list[Ints]:
    missing = actions.usable.copy()
    cover: list[Ints] = []
    while missing.any() or not cover:
        action = actions.argmax(missing - 1.0, include=np.flatnonzero(missing)[:1])
        assert action is not None
        missing[action] = False
        cover.append(action)
    return cover


def corrective_hull(
    actions: ActionSet, point: Floats, marginals: Floats, *, entropy: bool, tolerance: float
) -> CorrectiveHull:
    """Return the hull that works on these two vectors, starting from actions that cover all items."""
    n_items, room = actions.n_items, 2 * actions.n_items + 8
    if n_items > MOST_ITEMS:
        raise InputError(
            f"Projections take at most {MOST_ITEMS:,} items, but for m-sets and, under entropy, permutations."
        )
    mixture, cover, bends = empty_mixture(room, actions.size), _covering_actions(actions), np.zeros(n_items)
    mixture.atoms[: len(cover)], mixture.length[0] = table_of(cover, actions.size), len(cover)
    mixture.shares[: len(cover)] = 1.0
    return CorrectiveHull(
        point,
        marginals,
        entropy,
        tolerance,
        actions.oracle,
        actions.usable,
        np.zeros(n_items, np.int8),
        mixture,
        link_function(partial(_thin, mixture, bends)),
        bends,
        np.zeros((room, room)),
        *np.zeros((2, n_items)),
        *np.zeros((2, room)),
    )
