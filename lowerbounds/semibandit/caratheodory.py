"""The same observations from fewer actions."""

import math

import numpy as np

from ...core.arrays import Floats
from ...core.jit import jit
from .gaps import Gaps, Plays

_ZERO = (
    1e-9  # The tableau starts as 0/1 and is pivoted on its largest entries, so less than this is rounding.
)


def fewest(gaps: Gaps, plays: Plays) -> Plays:
    """Return plays with the same observations and no greater cost, on at most one action a ranked item.

    This is Carathéodory's reduction: while the actions are dependent, rates move along a dependency until
    one of them vanishes.
    """
    ranks, rates = plays.actions.ranks, plays.rates.copy()
    if len(rates) <= len(gaps):
        return plays
    # An action that alone holds some item is in no dependency.
    core = np.ones(len(rates), np.bool_)
    while True:
        holders = ranks.totals(core.astype(np.float64), len(gaps))
        alone = core & (ranks.reduce(np.minimum, holders[ranks.entries]) == 1)
        if not alone.any():
            break
        core &= ~alone
    chosen = np.flatnonzero(core)
    chosen = chosen[np.argsort(-rates[chosen], kind="stable")]
    block = ranks.take(chosen).renumber(np.cumsum(holders > 0) - 1)
    table = np.zeros((np.count_nonzero(holders), len(chosen)))
    table[block.entries, np.repeat(np.arange(len(chosen)), block.lengths)] = 1
    rates[chosen] = _eliminate(table, rates[chosen], plays.actions.gaps[chosen])
    reduced = Plays(plays.actions, rates).take(rates > 0)
    shortfall = float((gaps.counts(*plays) / gaps.counts(*reduced)).max())
    return Plays(reduced.actions, reduced.rates * max(1.0, shortfall)) if shortfall < 1 + _ZERO else plays


@jit
def _eliminate(table: Floats, rates: Floats, costs: Floats) -> Floats:
    n_rows, n_columns = table.shape
    basis = np.full(n_rows, -1)
    for column in range(n_columns):
        pivot, largest, saving = -1, _ZERO, costs[column]
        for row in range(n_rows):
            if basis[row] < 0 and abs(table[row, column]) > largest:
                pivot, largest = row, abs(table[row, column])
            elif basis[row] >= 0 and abs(table[row, column]) > _ZERO:
                saving -= table[row, column] * costs[basis[row]]
        if pivot < 0:
            # The column is a combination of the basis: trade one for the other, in the cheaper direction.
            sign = 1.0 if saving > -_ZERO * costs[column] else -1.0
            step = rates[column] if sign > 0 else math.inf
            for row in range(n_rows):
                if sign * table[row, column] < -_ZERO and rates[basis[row]] < step * abs(table[row, column]):
                    pivot, step = row, rates[basis[row]] / abs(table[row, column])
            for row in range(n_rows):
                if abs(table[row, column]) > _ZERO:
                    moved = rates[basis[row]] + sign * step * table[row, column]
                    rates[basis[row]] = 0.0 if row == pivot else max(moved, 0.0)
            rates[column] -= sign * step
            if pivot < 0:
                continue
        basis[pivot] = column
        leading = table[pivot][column + 1 :]
        for j in range(len(leading)):
            leading[j] /= table[pivot, column]
        for row in range(n_rows):
            factor = table[row, column]
            if row != pivot and abs(factor) > _ZERO:
                target = table[row][column + 1 :]
                for j in range(len(leading)):
                    target[j] -= factor * leading[j]
    return rates
