"""The Graves-Lai bound of task replication, in closed form. The derivation is polyarm's own.

Every action of a server type tells as much about its rate as any other, so a type is explored through
its own best action. An inferior type must be told from the least rate λ' at which it would be the best:

    C = Σ over inferior types of (least gap of the type) / (λ'/λ - 1 - ln(λ'/λ))
"""

import numpy as np

from ..core.arrays import Floats
from ..core.gaps import gaps_of
from ..envs.replication import ReplicationStructure
from .closed_form import ClosedForm
from .program import Dual, Primal, register_program


@register_program(ReplicationStructure)
class ReplicationProgram(ClosedForm):
    """An item is an action, and the mean of its outcome is its waiting time."""

    def __init__(self, structure: ReplicationStructure, means: Floats, lift: float = 0.0) -> None:
        fees = np.outer(structure.cost, np.arange(1, structure.replicas + 1))
        # A tiny time is lost beside its fee. The divergence depends only on the share by which it shrinks.
        times, gaps = np.maximum(-means - fees, np.spacing(fees)), gaps_of(means)
        super().__init__(structure, times.ravel(), lift)
        # An action is the best once its mean time has shrunk by its gap and any lift, to this.
        needed, cuts = -means.max() - fees - lift, gaps + lift
        table = np.divide(cuts, cuts + needed, out=np.ones_like(gaps), where=needed > 0)
        shares = table.min(axis=1)
        kinds = np.flatnonzero((gaps.min(axis=1) > 0) & (shares < 1))
        self.items = kinds * structure.replicas + gaps[kinds].argmin(axis=1)
        self.shifts, self.gaps = -shares[kinds] * self.means[self.items], gaps.flat[self.items]
        self._best, self._nearest = means.argmax(), kinds * structure.replicas + table[kinds].argmin(axis=1)

    def derivatives(self, primal: Primal, dual: Dual) -> Floats:
        # A type's share s is the gap of its nearest action over that action's time, and d′(s) = s/(1 − s)².
        rates, shares = self.start().rates, -self.shifts / self.means[self.items]
        slopes = self.gaps * rates**2 * shares / (1 - shares) ** 2 / self.means[self._nearest]
        result = np.zeros(len(self.means))
        result[self.items] -= rates
        result[self._nearest] += slopes * (1 - shares)
        result[self._best] = (rates - slopes).sum()
        return result
