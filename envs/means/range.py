"""An interval that holds every mean."""

import math
from typing import Any, NamedTuple

from ...core.arrays import Bools, Floats, require
from ...core.errors import InputError
from ...core.ranges import range_ends


class Range(NamedTuple):
    """The means that lie from ``low`` to ``high``, item by item. Either end may be infinite."""

    low: float
    high: float

    @classmethod
    def of(cls, ends: Any, support: tuple[float, float] = (-math.inf, math.inf)) -> "Range":
        """Read a user's ``mean_range``. None, for an end or for both, is no limit beyond the support."""
        low, high = range_ends(ends)
        result = cls(max(low, support[0]), min(high, support[1]))
        if not result.low < result.high:
            raise InputError(f"mean_range {ends} leaves no room in {cls(*support)}, where the outcomes lie.")
        return result

    def holds(self, means: Floats) -> Bools:
        """Return which means lie in the range."""
        return (self.low <= means) & (means <= self.high)

    def require(self, means: Floats) -> None:
        """Raise an error that names the first mean outside the range."""
        require(self.holds(means), means, "means", f"lie in mean_range, {self}")

    def spec(self) -> list[float | None]:
        """Return the ``mean_range`` of an instance file."""
        return [end if math.isfinite(end) else None for end in self]

    def __str__(self) -> str:
        low = f"[{self.low:g}" if self.low > -math.inf else "(−∞"
        return f"{low}, {self.high:g}]" if self.high < math.inf else f"{low}, ∞)"
