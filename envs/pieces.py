"""The distributions of a piecewise problem, joined into one family whose items come piece by piece."""

from collections.abc import Hashable, Sequence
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
        if any(getattr(each.family, "sd", None) == np.inf for each in pieces):
            raise InputError("Pieces of a family of your own need its sub-Gaussian constant, sd.")
        support = min(each.support[0] for each in pieces), max(each.support[1] for each in pieces)
        means, sd = np.hstack([each.means for each in pieces]), np.hstack([each.sd for each in pieces])
        super().__init__(means, sd=sd, support=support)
        self._pieces = pieces

    def sample(self, item: int, rng: np.random.Generator) -> float:
        piece, arm = divmod(item, len(self._pieces[0]))
        return self._pieces[piece].sample(arm, rng)


def joined_pieces(pieces: Any, items: Labels | None = None) -> tuple[Rewards, int, list[Hashable] | None]:
    """Return the joined family, the number of pieces, and any names that they give their items.

    Pieces are families or rows of Bernoulli means. In a semi-bandit they are joined to its ``items``.
    """
    named = items if items is not None and items.schemes else None
    names = own_names(names_of(pieces, "pieces", "columns")) if hasattr(pieces, "columns") else None
    if named and hasattr(pieces, "columns"):
        pieces = named.join(pieces, "means", "columns").to_numpy()
    rows = table_rows(labels_of(pieces, "pieces", "columns")[0] if hasattr(pieces, "columns") else pieces)
    if not rows:
        raise InputError("pieces must be a table of means, or a list of reward families: one for each piece.")
    families = all(isinstance(row, Rewards) for row in rows)
    first = own_names(rows[0].names if families else names_of(rows[0], "pieces"))
    named, names = named or (Labels.of(first) if first else None), names or first
    if families:
        rows = [row.joined(named or Labels(len(row))) for row in rows]
    else:
        rows = [named.join(row, "means") if named else labels_of(row, "means")[0] for row in rows]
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
        return Bernoulli(table.ravel()), len(rows), names
    family = type(rows[0])
    # A round of a plain bandit shows one arm, so there a covariance has no effect beyond its diagonal.
    correlated = items is not None and not all(row.independent for row in rows)
    if family not in _PARAMETERS or any(type(row) is not family for row in rows):
        if correlated:
            raise InputError("If the items of a piece are correlated, all pieces must be Gaussian.")
        return MixedPieces(rows), len(rows), names
    parameters = [[each for row in rows for each in getattr(row, key)] for key in _PARAMETERS[family]]
    if correlated:
        from scipy.linalg import block_diag

        blocks = (np.diag(row.variances) if row.covariance is None else row.covariance for row in rows)
        return Gaussian(parameters[0], covariance=block_diag(*blocks)), len(rows), names
    return family(*parameters), len(rows), names
