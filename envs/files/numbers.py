"""The field of the schema that holds numbers: inline, as an edge attribute, or in a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field
from pydantic_core import CoreSchema, core_schema

from ...core.arrays import Floats
from ...core.errors import InputError
from .graphs.graph import Graph
from .schema import Spec
from .tables import as_array, read_table
from .text import as_path


class TableSpec(Spec):
    """Numbers in a file. The keys are the arguments of `read_table`."""

    file: Path
    column: Any = None
    key: Any = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip: int = 0

    def read(self, folder: Path, missing: float | None) -> Floats:
        """Return the numbers."""
        options = {name: value for name, value in self if name != "file"}
        return read_table(folder / as_path(self.file), missing=missing, **options)


class Share(Spec):
    """A standard deviation that is this share of the size of each mean."""

    share: float = Field(ge=0, allow_inf_nan=False)


@dataclass(frozen=True, eq=False)
class Numbers:
    """A number, a list, a list of rows, the name of an edge attribute, or a table ``{file = ...}``."""

    source: Any

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(cls._parse)

    @classmethod
    def _parse(cls, value: Any) -> "Numbers":
        if isinstance(value, Mapping):
            return cls((Share if "share" in value else TableSpec).model_validate(value))
        return cls(value)

    def read(
        self, folder: Path, name: str, graph: Graph | None = None, *, missing: float | None = None
    ) -> Floats:
        """Return an array of any shape. A null or an empty cell is ``missing``, or else an error."""
        if isinstance(self.source, Share):
            raise InputError(
                f"{name} cannot be a share here. That is for the sd of one list of Gaussian means."
            )
        if isinstance(self.source, TableSpec):
            return self.source.read(folder, missing)
        if not isinstance(self.source, str):
            return as_array(self.source, name, missing)
        if graph is None:
            raise InputError(
                f"{name} is the text {self.source!r}, which would name an edge attribute, but there is no "
                'graph. Give numbers without quotes, or a file as {file = "means.csv"}.'
            )
        return graph.attribute(self.source)

    def vector(self, folder: Path, name: str, graph: Graph | None = None) -> Floats:
        """Return a flat list. A file may hold it as one row or as one column."""
        array = self.per_item(folder, name, graph)
        if array.ndim == 0:
            raise InputError(f"{name} must be a list of numbers, not the single number {array}.")
        return array

    def per_item(self, folder: Path, name: str, graph: Graph | None = None) -> Floats:
        """Return a flat list, or one number for all items as an array of no dimension."""
        array = self.read(folder, name, graph)
        in_file = isinstance(self.source, TableSpec)
        if in_file and array.ndim == 2 and 1 in array.shape:
            return array.ravel()
        if array.ndim > 1:
            hint = " Choose a column with column = ..." if in_file else ""
            raise InputError(
                f"{name} must be a flat list of numbers, not a table of shape {array.shape}.{hint}"
            )
        return array

    def rows(self, folder: Path, name: str) -> Floats | list[Floats]:
        """Return an array of any shape, or else rows that differ in length."""
        rows = self.source
        if (
            isinstance(rows, list)
            and all(isinstance(row, list) for row in rows)
            and len(set(map(len, rows))) > 1
        ):
            return [as_array(row, f"{name}[{k}]") for k, row in enumerate(rows)]
        return self.read(folder, name)

    def matrix(self, folder: Path, name: str) -> Floats:
        """Return a table of rows."""
        array = self.read(folder, name)
        if array.ndim != 2:
            raise InputError(
                f"{name} must be a list of rows of numbers, not an array of shape {array.shape}."
            )
        return array
