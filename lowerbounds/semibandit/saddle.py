"""The linear system of one Newton step, dense or sparse as its pattern asks.

    M dw + dy[:n] = first,    (dw, 0) − N dy = second,

where M = Σ_k weight_k (−∇²g_k) + stiffness_k ∇g_k ∇g_kᵀ and N = B diag(ratios) Bᵀ are positive definite.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.jit import jit
from ...oracles.evidence import Tangents
from ...oracles.kernels.arcs import arcs_in
from ..batch import Batch

Solver = Callable[[Floats, Floats], tuple[Floats, Floats]]

_ALWAYS_DENSE = 200  # rows
_SPARSE_SHARE = 0.06  # of the entries of M and N; beyond it, the factors fill in and LAPACK is quicker
_FILLED_SHARE = 0.2  # the same limit, on the factors themselves
_MOST_DENSE = 12_000  # rows, at which the two matrices take 2.3 GB
_DAMPING = 1 + 1e-14  # on the diagonals, against rounding in the last pivots


class Saddle:
    """Factors the system for fixed rivals and a fixed cone."""

    def __init__(self, ranks: Batch, matrix: Any, n: int) -> None:
        self.ranks, self.matrix, self.n, self.size = ranks, matrix, n, matrix.shape[0]
        self.columns = Batch(*arcs_in(matrix.T))
        self.order: Ints | None = None
        """The order of pivots. Finding it takes ten times as long as factoring, so it is found once."""
        self.dense = self.size <= _ALWAYS_DENSE
        if not self.dense:
            pattern = (ranks + self.columns).matrix(self.size)
            self.dense = (pattern.T @ pattern).nnz > _SPARSE_SHARE * self.size**2
        if self.dense and self.size > _MOST_DENSE:
            raise InputError(
                f"This bound needs dense matrices of {16 * self.size**2 / 1e9:.1f} GB for its {n:,} items "
                f"to explore. The limit is {_MOST_DENSE:,} such items."
            )

    def factor(
        self,
        tangents: Tangents,
        weights: Floats,
        stiffness: Floats,
        ratios: Floats,
        damping: tuple[Floats, Floats],
    ) -> Solver | None:
        """Return the solver, or None if the system is singular. ``damping`` joins M's and N's diagonals."""
        floor, ridge = damping
        diagonal = (
            np.bincount(self.ranks.entries, self.ranks.spread(weights) * tangents.curvatures, self.n) + floor
        )
        terms = (tangents.slopes, stiffness), (tangents.couplings, -weights)
        return (
            self._dense(diagonal, terms, ratios, ridge)
            if self.dense
            else self._sparse(diagonal, terms, ratios, ridge)
        )

    def _dense(self, diagonal: Floats, terms: Any, ratios: Floats, ridge: Floats) -> Solver | None:
        from scipy.linalg.blas import dtrsv
        from scipy.linalg.lapack import dpotrf, dpotri

        n, curvature, normal = self.n, np.diag(diagonal), np.diag(ridge)
        for values, factors in terms:
            _add_products(curvature, self.ranks.starts, self.ranks.entries, values, factors)
        _add_products(normal, self.columns.starts, self.columns.entries, self.matrix.data, ratios)
        curvature.flat[:: n + 1] *= _DAMPING
        inner, failed = dpotrf(curvature.T, lower=True, overwrite_a=True)
        normal.T[:n, :n] += dpotri(inner, lower=True)[0]
        normal.flat[:: self.size + 1] *= _DAMPING
        outer, also_failed = dpotrf(normal.T, lower=True, overwrite_a=True, clean=False)

        def divide(factor: Floats, right: Floats) -> Floats:
            return np.asarray(dtrsv(factor, dtrsv(factor, right, lower=True), lower=True, trans=1))

        def solve(first: Floats, second: Floats) -> tuple[Floats, Floats]:
            right = -second
            right[:n] += divide(inner, first)
            d_duals = divide(outer, right)
            return divide(inner, first - d_duals[:n]), d_duals

        return None if failed or also_failed else solve

    def _sparse(self, diagonal: Floats, terms: Any, ratios: Floats, ridge: Floats) -> Solver | None:
        from scipy import sparse
        from scipy.sparse.linalg import splu

        n, total, ranks = self.n, self.n + self.size, self.ranks
        lists = ranks + ranks + Batch(self.columns.starts, self.columns.entries + n)
        values = np.concatenate([terms[0][0], terms[1][0], self.matrix.data])
        factors = lists.spread(np.concatenate([terms[0][1], terms[1][1], -ratios]))
        system = lists.matrix(total, values).T @ lists.matrix(total, values * factors)
        ones, own = np.ones(n), np.arange(n)
        every = np.arange(total)
        positions = np.concatenate([every, own, own + n]), np.concatenate([every, own + n, own])
        diagonal = np.append(diagonal, -ridge) + (_DAMPING - 1) * system.diagonal()
        system += sparse.csc_array((np.concatenate([diagonal, ones, ones]), positions), system.shape)
        try:
            # The system is quasi-definite, so any symmetric order of pivots will do.
            options = {"SymmetricMode": True, "Equil": False}
            order = np.arange(total) if self.order is None else self.order
            system, ordering = (
                system[order][:, order].tocsc(),
                "MMD_AT_PLUS_A" if self.order is None else "NATURAL",
            )
            lu = splu(system, ordering, diag_pivot_thresh=0.0, relax=1, panel_size=1, options=options)
        except RuntimeError:
            return None
        self.order = np.argsort(lu.perm_c) if self.order is None else order
        self.dense = lu.nnz > _FILLED_SHARE * self.size**2 and self.size <= _MOST_DENSE

        def solve(first: Floats, second: Floats) -> tuple[Floats, Floats]:
            right, answer = np.append(first, second)[order], np.empty(total)
            rough = lu.solve(right)
            answer[order] = rough + lu.solve(right - system @ rough)
            return answer[:n], answer[n:]

        return solve


@jit
def _add_products(out: Floats, starts: Ints, entries: Ints, values: Floats, factors: Floats) -> None:
    """Add factor · v vᵀ for each sparse vector v."""
    for k in range(len(factors)):
        for a in range(starts[k], starts[k + 1]):
            row, scaled = np.uint64(entries[a]), factors[k] * values[a]
            for b in range(starts[k], starts[k + 1]):
                out[row, np.uint64(entries[b])] += scaled * values[np.uint64(b)]
