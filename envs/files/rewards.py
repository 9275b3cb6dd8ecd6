"""The ``rewards`` table of an instance file."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from ...core.errors import InputError
from ...core.rewards import Bernoulli, Beta, Exponential, Finite, Gaussian, Poisson, Rewards, Uniform
from .graphs.graph import Attributes
from .numbers import Numbers, Share
from .schema import Spec

# Each family's class, required keys and optional keys. The keys are the class's own arguments.
_FAMILIES: dict[str, tuple[Any, tuple[str, ...], tuple[str, ...]]] = {
    "gaussian": (Gaussian, ("means",), ("sd", "covariance")),
    "bernoulli": (Bernoulli, ("means",), ()),
    "poisson": (Poisson, ("means",), ()),
    "exponential": (Exponential, ("means",), ()),
    "beta": (Beta, ("a", "b"), ()),
    "uniform": (Uniform, ("low", "high"), ()),
    "finite": (Finite, ("values", "probabilities"), ()),
}
_TABLES = ("covariance", "values", "probabilities")


class RewardsSpec(Spec):
    """A family of distributions, and its parameters for each item."""

    family: Literal["gaussian", "bernoulli", "poisson", "exponential", "beta", "uniform", "finite"]
    means: Numbers | None = None
    sd: Numbers | None = None
    covariance: Numbers | None = None
    a: Numbers | None = None
    b: Numbers | None = None
    low: Numbers | None = None
    high: Numbers | None = None
    values: Numbers | None = None
    probabilities: Numbers | None = None

    @model_validator(mode="after")
    def _check_family(self) -> Self:
        _, required, optional = _FAMILIES[self.family]
        for key in self._given:
            if key not in required + optional:
                raise InputError(
                    f"The {self.family} family takes {', '.join(required + optional)}, not {key!r}."
                )
        for key in required:
            if key not in self._given:
                raise InputError(f"The key {key!r} is missing.")
        return self

    @property
    def _given(self) -> dict[str, Numbers]:
        return {key: value for key, value in self if isinstance(value, Numbers)}

    def build(
        self, folder: Path, graph: Attributes | None = None, *, grid: tuple[int, int] | None = None
    ) -> Rewards:
        """Return the distributions.

        The items may be the edges of ``graph``, whose attributes can then be named, or the cells of a
        matrix of shape ``grid``, and then a parameter may be such a matrix.
        """
        arguments: dict[str, Any] = {}
        for key, numbers in self._given.items():
            if key == "sd" and isinstance(numbers.source, Share):
                arguments[key] = numbers.source.share * abs(arguments["means"])
                continue
            if key in _TABLES:
                values = numbers.rows(folder, key, graph)
            elif (values := numbers.named(folder, key, graph)).shape == grid:
                values = values.ravel() if isinstance(values, np.ndarray) else values.stack(future_stack=True)
            elif (values := numbers.flat(values, key)).ndim == 0 and key == "means":
                raise InputError(f"means must be a list of numbers, not the single number {values}.")
            # A file's plain lists follow its graph, so tables are put in that order before they meet them.
            if graph and key not in _TABLES and hasattr(values, "index") and len(values) == graph.naming.size:
                values = np.asarray(graph.naming.join(values, key))
            arguments[key] = values
        return self._make(arguments)

    def build_rows(self, folder: Path) -> list[Rewards]:
        """Return one set of distributions for each row of the parameters that are matrices.

        The other parameters, a covariance and the values of the finite family are shared by all rows.
        """
        arrays = {key: numbers.read(folder, key) for key, numbers in self._given.items()}
        varying = [
            key
            for key, array in arrays.items()
            if key != "covariance" and array.ndim == (3 if key in _TABLES else 2)
        ]
        if not varying:
            keys = " or ".join(_FAMILIES[self.family][1])
            raise InputError(f"rewards: {keys} must be a list of rows, each with one entry an item.")
        if len({len(arrays[key]) for key in varying}) > 1:
            raise InputError(f"rewards: {' and '.join(varying)} must have the same number of rows.")
        rows = range(len(arrays[varying[0]]))
        if self.means is not None and "means" in varying:  # Its columns may name the items.
            arrays["means"] = getattr(table := self.means.table(folder, "means"), "iloc", table)
        return [self._make(arrays | {key: arrays[key][row] for key in varying}) for row in rows]

    def _make(self, arguments: dict[str, Any]) -> Rewards:
        plain = {
            key: array if getattr(array, "ndim", 1) else float(array) for key, array in arguments.items()
        }
        rewards: Rewards = _FAMILIES[self.family][0](**plain)
        return rewards
