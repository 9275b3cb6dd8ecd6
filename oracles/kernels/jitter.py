"""The noise that breaks ties.

Noise of the size of rounding takes only a few hundred values, and oracles give what is still tied to the
earlier item. Were it uniform, then among thousands of tied items dozens would share the largest value, and
the first of those would always win. So in a crowd its tails thin out, until an extreme is seldom shared.
"""

from typing import Any

import numpy as np

from ...core.jit import inline

SMALL_CROWD = 16
"""Up to this, uniform noise leaves hardly more ties, and is quicker."""

_SPAN = 2**30


@inline
def _rough_log(n: Any) -> Any:
    """Return a + b log n, made linear between powers of 2: the bits of a float."""
    return np.float32(np.int32(n)).view(np.int32)


@inline
def thin_tailed_noise(bits: int, crowd: float) -> float:
    """Turn a random signed 32-bit number into noise in [−½, ½], for when one item in ``crowd`` can win."""
    # Each step stays within 32 bits, so that vector instructions make several at once.
    least = np.int32(_SPAN / (1 + crowd))
    top = _rough_log(least + _SPAN)
    depth = np.int32(top - _rough_log(least + np.int32(bits & (_SPAN - 1))))
    unit = 0.5 / (top - _rough_log(least) + 1)
    return np.float64(np.int32(-depth if bits < 0 else depth)) * unit  # type: ignore[no-any-return]


@inline
def noise_of_uniform(u: float, crowd: float) -> float:
    """Turn a uniform number in [0, 1) into such noise, unless the crowd is small."""
    return u - 0.5 if crowd <= SMALL_CROWD else thin_tailed_noise(int((u - 0.5) * 2.0**32), crowd)
