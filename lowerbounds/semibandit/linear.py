"""Linear programs over a cone of plays, through the solver interface."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.clock import check
from ...oracles.backends import ModelBuilder, open_model
from .cone import Cone


class CoverProgram:
    """The least cost of a cone's amounts, under rows on the counts w. Counts are in units of ``scales``."""

    def __init__(self, cone: Cone, scales: Floats, solver: str) -> None:
        self.cone, self.scales, self.scaled = cone, scales, cone.scaled(scales)
        n, builder = len(scales), ModelBuilder()
        self._costs = np.append(self.scaled.costs, np.zeros(n))
        counts = builder.add_columns(len(self._costs))[-n:]
        entries = self.scaled.observed.tocoo()
        rows, columns = np.append(entries.row, np.arange(n)), np.append(entries.col, counts)
        builder.add_entries(n, rows, columns, np.append(entries.data, -np.ones(n)), lower=0)
        builder.add_rows(self.scaled.balance, 0, 0)
        self._session = open_model(builder.build(), solver)

    def require(self, rows: Any) -> None:
        """Add the sparse ``rows @ w >= 1``, on the true counts."""
        from scipy import sparse

        block = sparse.hstack([sparse.csr_array((rows.shape[0], len(self.cone.costs))), rows * self.scales])
        self._session.add_rows(block, 1)

    def solve(self) -> tuple[Floats, Floats, Floats] | None:
        """Return the amounts, the items' prices and the added rows' weights, or None if the solver fails."""
        solution = self._session.minimize(self._costs)
        check()
        if solution.x is None or solution.duals is None:
            return None
        n, duals = len(self.scales), np.maximum(solution.duals, 0) * self.scaled.unit
        return (
            solution.x[:-n] * self.cone.amounts,
            duals[:n] / self.scales,
            duals[self.cone.matrix.shape[0] :],
        )
