"""Reading a user's range of the means."""

import math
from typing import Any

from .arrays import number
from .errors import InputError


def range_ends(ends: Any) -> tuple[float, float]:
    """Return the low and the high end of a ``mean_range``. None, for an end or for both, is no limit."""
    try:
        low, high = (None, None) if ends is None else ends
    except (TypeError, ValueError):
        raise InputError(f"mean_range must be a pair (low, high), not {ends!r}.") from None
    low = -math.inf if low in (None, -math.inf) else number(low, "The low end of mean_range")
    high = math.inf if high in (None, math.inf) else number(high, "The high end of mean_range")
    if not low < high:
        raise InputError(f"mean_range must be (low, high) with low below high, not {ends}.")
    return low, high
