"""Means that lie in at least one of several sets."""

from collections.abc import Sequence
from typing import Any, Self

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.frozen import edited
from .base import MeansSet


class Union(MeansSet):
    """The means lie in one or more of a list of ``sets``, and the learner is not told which."""

    def __init__(self, sets: Sequence[MeansSet]) -> None:
        if not isinstance(sets, Sequence) or not sets or not all(isinstance(each, MeansSet) for each in sets):
            raise InputError("Union takes a list of sets of means, such as [Sparse(2), Unimodal()].")
        self.sets = tuple(sets)
        sizes = {each.n_arms for each in sets} - {None}
        names = {tuple(each.labels) for each in sets if each.labels is not None}
        if len(sizes) > 1 or len(names) > 1:
            raise InputError("The sets of a Union must have the same arms, in the same order.")
        self.labels = next(iter(names), None)

    def placed(self, n_arms: int, minimize: bool) -> Self:
        with edited(self) as result:
            result.n_arms, result.sets = n_arms, tuple(each.placed(n_arms, minimize) for each in self.sets)
        return result

    @property
    def members(self) -> Sequence[MeansSet]:
        return [member for each in self.sets for member in each.members]

    def violation(self, means: Floats, tolerance: float) -> str | None:
        reasons = [each.violation(means, tolerance) for each in self.sets]
        return "; and ".join(map(str, reasons)) if all(reasons) else None

    def spec(self) -> dict[str, Any]:
        return {"kind": "union", "sets": [each.spec() for each in self.sets]}

    def __str__(self) -> str:
        return ", or ".join(map(str, self.sets))
