"""The distributions of a piecewise problem, joined into one family whose items come piece by piece."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import floats, table_rows
from ..core.errors import InputError
from ..core.names import Labels, labels_of, names_of, own_names
from ..core.rewards import Bernoulli, Beta, Exponential, Finite, Gaussian, Poisson, Rewards, Uniform

_PARAMETERS: dict[type, tuple[str, ...]] = {
    Bernoulli: ("means",),
    Gaussian: ("means", "sd"),
    Poisson: ("means",),
    Exponential: ("means",),
    Beta: ("a", "b"),
    Uniform: ("low", "high"),
    Finite: ("values", "probabilities"),
}


class MixedPieces(Rewards):
    """Pieces of different families, or of a user's own. Each draw goes through Python."""

    def __init__(self, pieces: Sequence[Rewards]) -> None:
        if any(isinstance(each, Poisson | Exponential) for each in pieces):
            raise InputError("Poisson and exponential pieces cannot be mixed with those of another family.")
        support = min(each.support[0] for each in pieces), max(each.support[1] for each in pieces)
        means, sd = np.hstack([each.means for each in pieces]), np.hstack([each.sd for each in pieces])
        super().__init__(means, sd=sd, support=support)
        self._pieces = pieces

    def sample(self, item: int, rng: np.random.Generator) -> float:
        piece, arm = divmod(item, len(self._pieces[0]))
        return self._pieces[piece].sample(arm, rng)


def joined_pieces(pieces: Any) -> tuple[Rewards, int]:
    """Return the joined family and the number of pieces, from families or from rows of Bernoulli means."""
    rows = table_rows(labels_of(pieces, "pieces", "columns")[0] if hasattr(pieces, "columns") else pieces)
    if not rows:
        raise InputError("pieces must be a table of means, or a list of reward families: one for each piece.")
    families = all(isinstance(row, Rewards) for row in rows)
    first = own_names(rows[0].names if families else names_of(rows[0], "pieces"))
    if families:
        rows = [row.joined(Labels.of(first or range(len(row)))) for row in rows]
    else:
        rows = [Labels.of(first).join(row, "means") if first else labels_of(row, "means")[0] for row in rows]
        rows = [floats(row, f"The means of piece {k}") for k, row in enumerate(rows)]
    for k, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(f"Piece {k} has {len(row)} arms, but piece 0 has {len(rows[0])}.")
    if not families:
        table = np.array(rows)
        for piece, arm in np.argwhere((table < 0) | (table > 1))[:1]:
            mean = table[piece, arm]
            raise InputError(
                f"Bernoulli means must lie in [0, 1], but arm {arm} of piece {piece} has {mean:.10g}."
            )
        return Bernoulli(table.ravel()), len(rows)
    family = type(rows[0])
    if family not in _PARAMETERS or any(type(row) is not family for row in rows):
        return MixedPieces(rows), len(rows)
    # A round shows one arm, so a covariance between arms has no effect beyond its diagonal.
    return family(
        *([each for row in rows for each in getattr(row, key)] for key in _PARAMETERS[family])
    ), len(rows)
