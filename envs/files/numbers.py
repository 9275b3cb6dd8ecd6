"""The field of the schema that holds numbers: inline, as an edge attribute, or in a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field
from pydantic_core import CoreSchema, core_schema

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.names import Labels
from .graphs.graph import Attributes
from .keys import named_ends
from .schema import Spec
from .tables import as_array, open_table
from .text import about, as_path


class TableSpec(Spec):
    """Numbers in a file. The keys are the arguments of `read_table`."""

    file: Path
    column: Any = None
    key: Any = None
    by: str | list[str] | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip: int = 0
    comments: bool | None = None
    sheet: str | int | None = None

    def read(
        self, folder: Path, missing: float | None, graph: Attributes | None = None, *, named: bool
    ) -> Any:
        """Return the numbers: as a pandas object if they are to be ``named``, and the file names them."""
        options = {name: value for name, value in self if name != "file"}
        with about(path := folder / as_path(self.file)):
            table = open_table(path, missing=missing, **options)
            if not named:
                return table.in_order()
            if graph is None or table.others is None:
                return table.named(self.by)
            # Links may have ids of their own, in a column that the graph's file has too.
            ids = {} if named_ends(table.others) and self.by is None else getattr(graph, "edge_ids", {})
            by = next((name for name in table.others if name in ids), None) if self.by is None else self.by
            values = table.named(by, graph.naming)
            return (
                Labels.of(ids[by]).join(values, "the table") if isinstance(by, str) and by in ids else values
            )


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
        self, folder: Path, name: str, graph: Attributes | None = None, *, missing: float | None = None
    ) -> Floats:
        """Return an array of any shape. A null or an empty cell is ``missing``, or else an error."""
        if isinstance(self.source, Share):
            raise InputError(
                f"{name} cannot be a share here. That is for the sd of one list of Gaussian means."
            )
        if isinstance(self.source, TableSpec):
            return self.source.read(folder, missing, named=False)  # type: ignore[no-any-return]
        if not isinstance(self.source, str):
            return as_array(self.source, name, missing)
        if graph is None:
            raise InputError(
                f"{name} is the text {self.source!r}, which would name an edge attribute, but there is no "
                'graph. Give numbers without quotes, or a file as {file = "means.csv"}.'
            )
        return graph.attribute(self.source)

    def named(
        self, folder: Path, name: str, graph: Attributes | None = None, *, missing: float | None = None
    ) -> Any:
        """Like `read`, but numbers that name their items keep the names, for a problem to join them by."""
        if isinstance(self.source, TableSpec):
            return self.source.read(folder, missing, graph, named=True)
        return (
            self.source
            if hasattr(self.source, "to_numpy")
            else self.read(folder, name, graph, missing=missing)
        )

    def flat(self, values: Any, name: str) -> Any:
        """Return what was read as a flat list or one number. A file may hold a list as a row or a column."""
        in_file = isinstance(self.source, TableSpec)
        if in_file and values.ndim == 2 and 1 in values.shape:
            return (
                values.ravel()
                if isinstance(values, np.ndarray)
                else values.squeeze(int(values.shape[1] == 1))
            )
        if values.ndim > 1:
            hint = " Choose a column with column = ..." if in_file else ""
            raise InputError(
                f"{name} must be a flat list of numbers, not a table of shape {values.shape}.{hint}"
            )
        return values

    def by_item(self, folder: Path, name: str) -> Any:
        """Return a flat list or one number, with any names."""
        return self.flat(self.named(folder, name), name)

    def vector(self, folder: Path, name: str, graph: Attributes | None = None) -> Floats:
        """Return a flat list. A file may hold it as one row or as one column."""
        array = self.per_item(folder, name, graph)
        if array.ndim == 0:
            raise InputError(f"{name} must be a list of numbers, not the single number {array}.")
        return array

    def per_item(self, folder: Path, name: str, graph: Attributes | None = None) -> Floats:
        """Return a flat list, or one number for all items as an array of no dimension."""
        return np.asarray(self.flat(self.read(folder, name, graph), name))

    def rows(self, folder: Path, name: str, graph: Attributes | None = None) -> Any:
        """Return a table with any names, or else rows that differ in length."""
        rows = self.source
        if (
            isinstance(rows, list)
            and all(isinstance(row, list) for row in rows)
            and len(set(map(len, rows))) > 1
        ):
            return [as_array(row, f"{name}[{k}]") for k, row in enumerate(rows)]
        return self.named(folder, name, graph)

    def matrix(self, folder: Path, name: str) -> Floats:
        """Return a table of rows."""
        return np.asarray(self._rectangle(self.read(folder, name), name))

    def table(self, folder: Path, name: str) -> Any:
        """Return a table of rows, with any names."""
        return self._rectangle(self.named(folder, name), name)

    @staticmethod
    def _rectangle(array: Any, name: str) -> Any:
        if array.ndim != 2:
            raise InputError(
                f"{name} must be a list of rows of numbers, not an array of shape {array.shape}."
            )
        return array
