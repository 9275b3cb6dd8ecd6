"""Integer programs in MPS and LP files, as polytopes."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError, unknown
from ...core.names import Labels
from ...oracles.sets.base import ActionSet
from ...oracles.sets.polytope import Polytope
from .text import about, extension, read_bytes, utf8


class Program(NamedTuple):
    """The feasible points of a program in binary variables, and its objective."""

    actions: ActionSet
    costs: Floats

    @property
    def naming(self) -> Labels:
        """The names of the variables."""
        return self.actions.naming

    def attribute(self, name: str) -> Floats:
        """Return the objective's coefficients, which are called "cost"."""
        if name != "cost":
            raise unknown("attribute of a program", name, ["cost"])
        return self.costs


def read_program(path: Path) -> Program:
    """Return the program in a file. An equation or a range becomes two inequalities."""
    import highspy
    from scipy import sparse

    with about(path), tempfile.TemporaryDirectory() as folder:
        # The solver tells the format by the name, and would decompress without a limit.
        plain = Path(folder, "model.lp" if extension(path) == "lp" else "model.mps")
        plain.write_bytes(utf8(read_bytes(path)))
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        if solver.readModel(str(plain)) == highspy.HighsStatus.kError or not solver.getNumCol():
            raise InputError("This is not a valid MPS or LP file.")
        model = solver.getLp()
        names, lower, upper = model.col_names_, np.array(model.col_lower_), np.array(model.col_upper_)
        whole = [kind == highspy.HighsVarType.kInteger for kind in model.integrality_] or False
        if not (binary := (lower > -1) & (upper < 2) & whole).all():
            raise InputError(
                f"The variable {names[binary.argmin()]!r} is not binary, so it cannot be an item."
            )
        entries = model.a_matrix_.value_, model.a_matrix_.index_, model.a_matrix_.start_
        rows = sparse.vstack(
            [sparse.csc_array(entries, (model.num_row_, len(names))), sparse.eye_array(len(names))]
        )
        most = np.append(model.row_upper_, np.where(upper < 1, 0, np.inf))
        least = np.append(model.row_lower_, np.where(lower > 0, 1, -np.inf))
        sides = np.append(most, -least)
        actions = Polytope(sparse.vstack([rows, -rows], "csr")[np.isfinite(sides)], sides[np.isfinite(sides)])
        return Program(actions.named(names), np.array(model.col_cost_))
