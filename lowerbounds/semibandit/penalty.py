"""The penalised Graves-Lai function that GLPG and the bundle method minimise, and its inner maximum.

    F(w) = cost(w) + Σ_r λ_r [ max over x in X_r of 1 − Δ_x² / Σ_i (v_i x_i / w_i) ]⁺

F is convex, and once every λ_r is large enough its minimisers solve the Graves-Lai program. It departs in
two ways from the penalty λ [max_x Σ_i v_i x_i / w_i − Δ_x²]⁺ of Cuvelier, Combes and Gourdin (ALT 2021).
Each constraint is divided by its left side, so that small gaps weigh as much as large ones. And the maximum
is taken in each *part* X_r, the rivals whose item of highest rank is r, so that one step answers many
rivals. A part's gaps are alike, which lets the budgeted oracle round relative to them.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.clock import check
from ...core.errors import InputError
from ...core.families import GaussianFamily
from ...oracles.indexes.deciders import Decider, aescb_decider
from ..batch import Batch
from .gaps import Actions, Gaps
from .separation import violated_rivals

_ROUNDING = 0.01  # The budgeted oracle's δ, as a share of the part's smallest gap.
_LEAST_COUNT = 1e-6


class Worst(NamedTuple):
    """The worst known rival of each part, at some counts."""

    rivals: Ints
    """Positions in `Penalty.rivals`."""
    parts: Ints
    shortfalls: Floats
    """1 − evidence, which is positive for a violated rival."""
    slopes: Any
    """The gradients of the evidence, as sparse rows. At any w, the evidence is at most ``slopes @ w``."""


class Penalty:
    """The factors λ, and all rivals that the oracles have given, starting with the witnesses."""

    def __init__(self, gaps: Gaps, *, exact: bool) -> None:
        if gaps.optimum.family != GaussianFamily():
            raise InputError(
                "The methods 'glpg' and 'bundle' are defined for Gaussian rewards. "
                "Use method='auto' or method='socp'."
            )
        self.gaps, self.rivals = gaps, gaps.witnesses
        # Within a range the evidence is no function of two linear sums, so it has no budgeted oracle.
        self.exact = exact or not gaps.evidence.quadratic
        self.floors: Floats = gaps.unit_counts * np.where(
            gaps.evidence.rooms > gaps.smallest + gaps.lift, 1, _LEAST_COUNT
        )
        """The least counts. An item with too little room to make up its smallest gap may need none."""
        self.factors: Floats = gaps.smallest * gaps.unit_counts
        self.asked = 0
        """The calls of the budgeted oracle so far."""

    def remember(self, found: Actions) -> None:
        """Add the rivals that are new. The others keep their positions."""
        if len(found.gaps):
            rows = self.rivals.join(found)
            first = self.gaps.distinct(rows)[0]
            self.rivals = self.rivals.join(rows.take(first[first >= len(self.rivals.gaps)]))

    def worst(self, counts: Floats) -> Worst:
        """Return the inner maximum of each part over the known rivals."""
        ranks, tangents = self.rivals.ranks, self.gaps.tangents(self.rivals, counts)
        parts = np.maximum.reduceat(ranks.entries, ranks.starts[:-1])
        order = np.argsort(tangents.evidence, kind="stable")
        order = order[tangents.evidence[order] < math.inf]
        parts, first = np.unique(parts[order], return_index=True)
        chosen = order[first]
        slopes = ranks.matrix(len(counts), tangents.slopes)[chosen]
        return Worst(chosen, parts, 1 - tangents.evidence[chosen], slopes)

    def by_rival(self, rivals: Ints, weights: Floats) -> Floats:
        """Add up the weights of some rivals, which may repeat, into one for each known rival."""
        return np.bincount(rivals, weights, len(self.rivals.gaps)).astype(np.float64)

    def value(self, worst: Worst) -> float:
        """Return F less the cost."""
        return float(self.factors[worst.parts] @ np.maximum(worst.shortfalls, 0))

    def search(self, counts: Floats, n_parts: int) -> None:
        """Look for worse rivals: exactly in all parts, or by the budgeted oracle in the next ``n_parts``."""
        gaps = self.gaps
        if self.exact:
            self.remember(violated_rivals(gaps, counts, margin=1e-9).rivals)
            return
        # The oracle maximises a difference, and the penalty is a ratio. With the counts scaled until the
        # worst known rival is just ruled out, a positive difference is a worse ratio (Dinkelbach's step).
        worst, evidence, found = self.worst(counts), np.ones(len(gaps)), []
        evidence[worst.parts] = np.minimum(1 - worst.shortfalls, 1)
        for _ in range(min(n_parts, len(gaps))):
            check()
            part, self.asked = self.asked % len(gaps), self.asked + 1
            found.append(self._budgeted(part, evidence[part] * gaps.scales / counts))
        rows = gaps.listed(Batch.of(found))
        rows = rows.take(rows.ranks.lengths > 0)
        self.remember(rows.take(gaps.tangents(rows, counts).evidence < 1))

    def _budgeted(self, part: int, spreads: Floats) -> Ints:
        """Return AESCB's action within a part: about the greatest √(spreads·x) − Δ_x."""
        gaps, inside = self.gaps, np.arange(len(spreads)) <= part
        spreads = np.where(inside, spreads, 0.0)
        # No √(spreads·x) exceeds this, so as a bonus and a fine it puts the part's violated rivals first.
        bonus = math.sqrt(min(spreads.sum(), gaps.actions.size * spreads.max()))
        shifts = np.where(inside, 0.0, -bonus)
        shifts[part] = bonus
        values, delta = (
            gaps.optimum.values + gaps.by_item(shifts),
            _ROUNDING * (gaps.smallest[part] + gaps.lift),
        )
        return self._decider.solve(values, gaps.by_item(spreads), float(delta)).items

    @cached_property
    def _decider(self) -> Decider:
        return aescb_decider(self.gaps.actions)
