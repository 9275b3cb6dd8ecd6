"""Gaps, and when they count as ties. A tie depends only on the items that are being compared."""

import numpy as np

from .arrays import TIE, Floats, Ints

NOISE_SHARE = 2 * np.finfo(float).eps / TIE
"""An outcome keeps no digit of a gap below `TIE` times this share of its noise: 0.1 + 0.2 - 0.3 is 0."""


def least_resolution(resolution: Floats, best: Ints) -> Floats:
    """Return the ``resolution`` of each item or of the ``best`` ones, whichever is finer.

    An item's resolution is its noise level times `NOISE_SHARE`.
    """
    return np.asarray(np.minimum(resolution, resolution[best].min(initial=np.inf)))


def gaps_of(values: Floats, resolution: Floats | None = None) -> Floats:
    """Return how far each value is below the largest, and 0 where they differ only by rounding."""
    gaps, scales = values.max() - values, np.maximum(np.abs(values), abs(values.max()))
    if resolution is not None:
        scales = np.maximum(scales, least_resolution(resolution, np.array([values.argmax()])))
    return np.where(gaps > TIE * scales, gaps, 0.0)
