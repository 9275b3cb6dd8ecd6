"""What each action shows, as rows A_x with unit noise: KL_x(θ, θ + δ) = |A_x δ|² / 2.

The information matrix J_x = A_xᵀA_x is the inverse of the covariance of x's items if each of them is seen,
and x xᵀ / (xᵀΣx) if only their sum is.
"""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...core.arrays import TIE, Bools, Floats, Ints
from ...envs.correlated import typical_noise
from ..batch import Batch, sums
from ..listing import few_actions
from ..program import Alternatives

RANK = 1e-9
"""A vector that is this close to a span, relative to its length, lies in it. A bound can jump there."""

_SINGULAR = 1e-12  # Noise with less than this share of its items' variance is rounding.
_MOST_SPACES = 16


def listed(structure: Any) -> Batch | None:
    """Return all the actions of a structure, or None if they are too many."""
    if structure.arms:
        return Batch.singles(np.arange(structure.n_items))
    return few_actions(structure.actions)


def shows_sums(structure: Any) -> bool:
    """Return whether an action shows only the sum of its items."""
    return getattr(structure, "shows_sums", False)


class Rows(NamedTuple):
    """The rows A_x of some actions, one below another."""

    matrix: Any
    owners: Ints
    """The action of each row, in increasing order."""

    def of(self, actions: Ints) -> "Rows":
        """Return the rows of these actions, which are numbered anew."""
        starts, ends = self.owners.searchsorted(actions), self.owners.searchsorted(actions, "right")
        lengths = ends - starts
        positions = np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum())
        return Rows(self.matrix[positions], np.repeat(np.arange(len(actions)), lengths))

    def traces(self, moves: Floats, n_actions: int) -> Floats:
        """Return tr(W J_x) for each action, where W is the sum of the outer squares of ``moves``' columns."""
        return sums(self.owners, np.square(self.matrix @ moves).sum(axis=1), n_actions)

    def weighted(self, rates: Floats) -> Floats:
        """Return a matrix M with MᵀM = Σ rates_x J_x."""
        return np.asarray(self.matrix * np.sqrt(rates)[self.owners, None])


def whitened(structure: Any, actions: Batch) -> tuple[Rows, Bools]:
    """Return the rows of some actions, as a sparse matrix with a column an item, and which have no noise.

    One play shows such a row exactly, so no alternative moves it, and its length does not matter.
    """
    n, covariance = structure.n_items, getattr(structure, "covariance", None)
    sd = structure.sd if covariance is None else np.sqrt(covariance.diagonal())
    scales = np.where(sd > 0, sd, usual := typical_noise(structure))
    if covariance is None:
        matrix = Batch.singles(actions.entries).matrix(n, 1 / scales[actions.entries])
        return Rows(matrix, actions.owners), sd[actions.entries] == 0
    if shows_sums(structure):
        owners = np.flatnonzero(actions.lengths)
        played = actions.take(owners)
        variances = played.reduce(np.add, (played.matrix(n) @ covariance)[played.owners, played.entries])
        exact = np.abs(variances) <= _SINGULAR * played.reduce(np.add, sd[played.entries] ** 2)
        variances = np.where(exact, usual**2, np.abs(variances))
        return Rows(played.matrix(n, played.spread(variances**-0.5)), owners), exact
    rows = actions.take(actions.owners)
    values, exact = np.zeros(len(rows.entries)), np.zeros(len(rows), np.bool_)
    for length in np.unique(rows.lengths):
        items, alike = (
            actions.take(actions.lengths == length).entries.reshape(-1, length),
            rows.lengths == length,
        )
        units = scales[items][:, None, :]
        correlations = covariance[items[:, :, None], items[:, None, :]] / units / units.swapaxes(1, 2)
        spread, axes = np.linalg.eigh(correlations)
        # A covariance that was typed with few digits can have eigenvalues a little below 0.
        spread = np.abs(spread)[:, :, None]
        exact[alike], spread = spread.ravel() <= _SINGULAR, np.where(spread > _SINGULAR, spread, 1.0)
        values[rows.positions(alike)] = (axes.swapaxes(1, 2) / spread**0.5 / units).ravel()
    return Rows(rows.matrix(n, values), actions.owners), exact


def divergences(structure: Any, actions: Batch, alternatives: Alternatives) -> Any:
    """Return KL_x as a sparse matrix, with a row an action and a column an alternative."""
    rows = whitened(structure, actions)[0]
    shifts = alternatives.items.matrix(structure.n_items, alternatives.shifts)
    return Batch.singles(rows.owners).matrix(len(actions)).T @ (rows.matrix @ shifts.T).power(2) / 2


def triangle(rows: Floats) -> Floats:
    """Return a matrix R with RᵀR = MᵀM for the given M, and with no more rows than columns."""
    return np.asarray(np.linalg.qr(rows, "r"))


def split(vectors: Floats) -> tuple[Floats, Floats]:
    """Return orthonormal columns for the span of some rows of length about 1, and for its complement."""
    if len(vectors) > vectors.shape[1]:
        vectors = triangle(vectors)
    _, sizes, axes = np.linalg.svd(vectors)
    rank = np.count_nonzero(sizes > RANK)
    return axes[:rank].T, axes[rank:].T


def lengths(vectors: Floats) -> Floats:
    """Return the length of each row."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))  # type: ignore[no-any-return]


class Space(NamedTuple):
    """The directions in which the means can move while some actions stay as they are."""

    moves: Floats
    """Orthonormal columns, with a row an item. They are the coordinates of all that follows."""
    hidden: Floats
    """Further directions, which change no action's outcome. They can keep an alternative in its range."""
    rows: Rows
    features: Floats
    """A row for each action: how its mean moves."""
    spanning: Ints
    """Some actions that together show every move."""


class Design:
    """A list of a structure's actions, with their rows. It holds nothing that depends on the means."""

    def __init__(self, structure: Any, actions: Batch) -> None:
        self.actions, (self.rows, self._exact) = actions, whitened(structure, actions)
        self.incidence = actions.matrix(structure.n_items)
        span = getattr(getattr(structure, "means_set", None), "span", None)
        self.span: Floats = np.eye(structure.n_items) if span is None else span
        """Orthonormal columns for the means that the learner takes to be possible."""
        self._spaces: dict[bytes, Space] = {}

    def gaps(self, values: Floats) -> Floats:
        """Return each action's gap, which is 0 where it is only rounding."""
        totals, sizes = self.incidence @ values, self.incidence @ np.abs(values)
        gaps = totals.max() - totals
        return np.where(gaps > TIE * np.maximum(sizes, sizes[totals.argmax()]), gaps, 0.0)

    def space(self, pinned: Ints) -> Space:
        """Return the directions that the ``pinned`` actions do not show, nor any action without noise."""
        if (key := pinned.tobytes()) not in self._spaces:
            if len(self._spaces) >= _MOST_SPACES:
                self._spaces.clear()
            self._spaces[key] = self._space(pinned)
        return self._spaces[key]

    def _space(self, pinned: Ints) -> Space:
        from scipy.linalg import qr

        rows, owners = self.rows.matrix @ self.span, self.rows.owners
        sizes, whole = lengths(rows)[:, None], self.rows.matrix.power(2).sum(axis=1)[:, None] ** 0.5
        units = np.divide(rows, sizes, out=np.zeros_like(rows), where=sizes > TIE * whole)
        free = split(units[np.isin(owners, pinned) | self._exact])[1]
        seen, unseen = (free @ part for part in split(units @ free))
        moves, hidden = self.span @ seen, self.span @ unseen
        still = np.hypot(lengths(moves), lengths(hidden)) <= RANK * lengths(self.span)
        moves[still] = hidden[still] = 0.0
        useful = lengths(units := units @ seen) > RANK
        rows, owners = (rows @ seen)[useful], owners[useful]
        pivots = qr(units[useful].T, mode="r", pivoting=True)[1] if len(rows) else owners
        spanning = np.unique(owners[pivots[: seen.shape[1]]])
        return Space(moves, hidden, Rows(rows, owners), self.incidence @ moves, spanning)


_designs: "WeakKeyDictionary[Any, Design]" = WeakKeyDictionary()


def design_of(structure: Any) -> Design:
    """Return the design of all the actions of a structure, which must be few enough to list."""
    if structure not in _designs:
        actions = listed(structure)
        assert actions is not None
        _designs[structure] = Design(structure, actions)
    return _designs[structure]
