"""The ``structured-bandit`` kind, and its sets of means."""

import math
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import PlainValidator

from ....core.errors import InputError, unknown
from ...means.base import MeansSet
from ...means.finite import FiniteSet
from ...means.linear import Linear
from ...means.lipschitz import Lipschitz
from ...means.multimodal import Multimodal, Unimodal
from ...means.polyhedron import Polyhedron
from ...means.sparse import Sparse
from ...means.union import Union
from ...structured import StructuredBandit
from ..graphs.spec import GraphSpec
from ..numbers import Numbers
from ..rewards import RewardsSpec
from ..schema import ItemNames, ProblemSpec, Spec
from .graph_bandit import FeedbackGraphSpec


def _parse_set(table: object) -> Any:
    if not isinstance(table, Mapping):
        raise InputError(f"Expected a table with a kind, not {reprlib.repr(table)}.")
    if str(table.get("kind")) not in _SETS:
        raise unknown("kind", table.get("kind"), _SETS)
    return _SETS[table["kind"]].model_validate({key: table[key] for key in table if key != "kind"})


AnySet = Annotated[Any, PlainValidator(_parse_set)]
"""The type of a field that holds a set of means. Its ``build(folder, n_arms)`` returns the set."""


class LinearSpec(Spec):
    """One row of features an arm."""

    features: Numbers
    radius: float | None = None

    def build(self, folder: Path, n_arms: int) -> MeansSet:
        return Linear(self.features.table(folder, "features"), self.radius)


class LipschitzSpec(Spec):
    """A row and a column an arm. An empty cell is no limit. Or else points, and a constant."""

    distances: Numbers | None = None
    points: Numbers | None = None
    constant: float | None = None

    def build(self, folder: Path, n_arms: int) -> MeansSet:
        if self.distances is None and self.points is not None and self.constant is not None:
            return Lipschitz.between(self.points.named(folder, "points"), self.constant)
        if self.distances is None or self.points is not None or self.constant is not None:
            raise InputError("A lipschitz structure takes either distances, or both points and constant.")
        return Lipschitz(self.distances.named(folder, "distances", missing=math.inf))


class UnimodalSpec(GraphSpec):
    """A graph whose nodes are the arms. With none, they lie on a line."""

    def build(self, folder: Path, n_arms: int) -> MeansSet:
        return Unimodal(self._graph(folder, n_arms))

    def _graph(self, folder: Path, n_arms: int) -> Any:
        keys = {key: getattr(self, key) for key in self.model_fields_set - {"modes"}}
        return FeedbackGraphSpec(self_loops=False, **keys).build(folder, n_arms) if keys else None


class MultimodalSpec(UnimodalSpec):
    """The same, with the most modes."""

    modes: int

    def build(self, folder: Path, n_arms: int) -> MeansSet:
        return Multimodal(self._graph(folder, n_arms), self.modes)


class PolyhedronSpec(Spec):
    """A λ ≤ b, with a column of A an arm."""

    A: Numbers
    b: Numbers

    def build(self, folder: Path, n_arms: int) -> MeansSet:
        return Polyhedron(self.A.table(folder, "A"), self.b.per_item(folder, "b"))


class SparseSpec(Spec):
    """The most means that are not zero."""

    nonzero: int

    def build(self, folder: Path, n_arms: int) -> MeansSet:
        return Sparse(self.nonzero)


class FiniteSpec(Spec):
    """One row of means a model."""

    models: Numbers

    def build(self, folder: Path, n_arms: int) -> MeansSet:
        return FiniteSet(self.models.table(folder, "models"))


class UnionSpec(Spec):
    """A list of sets."""

    sets: list[AnySet]

    def build(self, folder: Path, n_arms: int) -> MeansSet:
        return Union([each.build(folder, n_arms) for each in self.sets])


_SETS: dict[str, type[Spec]] = {
    "linear": LinearSpec,
    "lipschitz": LipschitzSpec,
    "unimodal": UnimodalSpec,
    "multimodal": MultimodalSpec,
    "polyhedron": PolyhedronSpec,
    "sparse": SparseSpec,
    "finite": FiniteSpec,
    "union": UnionSpec,
}


class StructuredBanditSpec(ProblemSpec):
    """A bandit whose means are known to lie in the set that ``structure`` describes."""

    kind: Literal["structured-bandit"]
    rewards: RewardsSpec
    structure: AnySet
    minimize: bool = False
    mean_range: tuple[float | None, float | None] | None = None
    names: ItemNames = None

    def build(self, folder: Path) -> StructuredBandit:
        rewards = self.rewards.build(folder)
        means_set = self.structure.build(folder, len(rewards))
        return StructuredBandit(
            rewards, means_set, self.minimize, mean_range=self.mean_range, names=self.names
        )
