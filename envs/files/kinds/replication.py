"""The ``replication`` kind."""

from pathlib import Path
from typing import Literal

from ...replication import Replication
from ..numbers import Numbers
from ..schema import ProblemSpec


class ReplicationSpec(ProblemSpec):
    """An action sends up to ``replicas`` copies of a task to one type of server."""

    kind: Literal["replication"]
    rates: Numbers
    replicas: int
    cost: Numbers

    def build(self, folder: Path) -> Replication:
        return Replication(
            self.rates.by_item(folder, "rates"), self.replicas, self.cost.by_item(folder, "cost")
        )
