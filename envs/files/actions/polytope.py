"""The ``polytope`` kind of action set."""

from pathlib import Path
from typing import Literal

import numpy as np

from ....core.arrays import integer, item_list
from ....core.errors import InputError
from ....oracles.sets.base import MOST_ITEMS
from ....oracles.sets.polytope import Polytope
from ..numbers import Numbers
from ..programs import read_program
from ..schema import ActionsSpec, Items
from ..text import as_path


class PolytopeSpec(ActionsSpec):
    """Any 0/1 vector x with Ax ≤ b. A sparse A has ``d`` columns, and ``entries`` [row, column, value].

    A ``file`` in the MPS or LP format stands for all of these.
    """

    kind: Literal["polytope"]
    A: Numbers | None = None
    entries: Numbers | None = None
    d: int | None = None
    b: Numbers | None = None
    file: Path | None = None

    def build(self, folder: Path) -> Items:
        from scipy.sparse import coo_array

        if self.file and self.model_fields_set == {"kind", "file"}:
            program = read_program(folder / as_path(self.file))
            return Items(program.actions, program)
        if self.file or not self.b:
            raise InputError("A polytope needs either the key 'file' alone, or the key 'b' with a matrix.")
        b = self.b.by_item(folder, "b")
        b = b if b.ndim else self.b.vector(folder, "b")
        if self.A and not self.entries and self.d is None:
            return Items(Polytope(self.A.table(folder, "A"), b))
        if self.A or not self.entries or self.d is None:
            raise InputError("A polytope needs either the key 'A', or the keys 'entries' and 'd'.")
        entries, d = self.entries.matrix(folder, "entries"), integer(self.d, "d", least=1, most=MOST_ITEMS)
        if entries.shape[1] != 3:
            raise InputError("Each of entries must be [row, column, value].")
        rows = item_list(entries[:, 0], "The entries' list of rows", len(b))
        columns = item_list(entries[:, 1], "The entries' list of columns", d)
        if len(np.unique(rows * d + columns)) < len(rows):
            raise InputError("entries gives some row and column twice.")
        return Items(Polytope(coo_array((entries[:, 2], (rows, columns)), (len(b), d)), b))
