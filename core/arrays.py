"""Array types, the tolerance for ties, and the checks that turn a user's input into arrays."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Signs = NDArray[np.int8]

TIE = 1e-13
"""Values closer than this, relative to the scale of the means, differ only by rounding."""

LARGEST = 1e100
"""The largest size of a number that is accepted, so that sums of squares stay finite."""

UNLIMITED = 2**62
"""A count of rounds or steps that is never reached, and to which another can be added."""

TYPED_PRECISION = 1e-6
"""Probabilities, covariances and norms are often typed or saved with about this many digits."""


def flag(value: object, name: str) -> bool:
    """Return ``value`` as a bool. Text is refused, since Python takes "false" for true."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def table_rows(table: Any) -> list[Any]:
    """Return the rows of a list, an array or a DataFrame."""
    try:
        return list(table.to_numpy() if hasattr(table, "to_numpy") else table)
    except TypeError:
        raise InputError(f"Got {table!r} where a list of rows is needed.") from None


def unmasked(values: Any, name: str) -> Any:
    """Return ``values``, unless some are masked: NumPy would use the numbers that the mask hides."""
    if type(values) is not np.ndarray and isinstance(values, np.ndarray) and np.ma.is_masked(values):
        place = ", ".join(map(str, np.argwhere(np.ma.getmaskarray(values))[0]))
        raise InputError(f"{name} has a masked value at [{place}]. Fill it in, or leave that item out.")
    return values


def floats(values: ArrayLike, name: str, *, size: int | None = None, infinite: bool = False) -> Floats:
    """Return ``values`` as a new vector of floats: finite unless ``infinite``, and of any given size."""
    unmasked(values, name)
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a list of numbers: {error}.") from None
    if array.ndim != 1:
        raise InputError(f"{name} must be a flat list of numbers, not an array of shape {array.shape}.")
    if size is not None and len(array) != size:
        raise InputError(f"Got {len(array)} {name} for {size} items; pass one for each item.")
    if len(array) and not np.abs(array).max() <= LARGEST:
        fits = (np.abs(array) <= LARGEST) | (np.isinf(array) & infinite)
        require(fits, array, name, f"be finite, and at most {LARGEST:g} in size")
    return array


def per_item(values: ArrayLike, name: str, size: int) -> Floats:
    """Return one float an item, from one number or from a list."""
    if isinstance(values, Real) or getattr(values, "shape", None) == ():
        return np.repeat(floats(np.reshape(values, 1), name), size)
    return floats(values, name, size=size)


def require(holds: Bools, values: NDArray[np.generic], name: str, rule: str) -> None:
    """Raise an error that names the first item at which ``holds`` is false."""
    if not holds.all():
        item = int(np.argmin(holds))
        # Five digits are enough, unless they round the fault away, as in 1.0000001.
        short = f"{values[item]:.5g}"
        shown = (
            short
            if len(short.partition("e")[0].replace(".", "").strip("-0")) == 5
            else f"{values[item]:.15g}"
        )
        raise InputError(f"{name} must {rule}, but item {item} has {shown}.")


def integer(value: object, name: str, *, least: int = 0, most: int = UNLIMITED) -> int:
    """Return ``value`` as an int within its limits. A whole float, such as 1e4, is accepted."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if not isinstance(value, Real) or isinstance(value, bool) or not whole:
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    result: int = int(value)  # type: ignore[call-overload]
    if result < least:
        raise InputError(f"{name} must be at least {least}, not {value}.")
    if result > most:
        raise InputError(f"{name} must be at most {most:,}, not {value}.")
    return result


def number(
    value: object,
    name: str,
    *,
    above: float = -math.inf,
    least: float = -math.inf,
    below: float = math.inf,
    most: float = math.inf,
) -> float:
    """Return ``value`` as a finite float: ``above`` and ``below`` are strict, ``least`` and ``most`` not."""
    if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    result = float(value)
    if not (above < result < below and least <= result <= most):
        limits = {"above": above, "at least": least, "below": below, "at most": most}
        rule = " and ".join(f"{word} {limit:g}" for word, limit in limits.items() if math.isfinite(limit))
        raise InputError(f"{name} must be {rule}, not {value}.")
    return result


def item_list(values: ArrayLike, name: str, n_items: int) -> Ints:
    """Return ``values`` as a new vector of item numbers, each from 0 to ``n_items - 1``.

    One true or false for each item is a mask, and stands for the items at which it is true.
    """
    array = floats(sorted(values) if isinstance(values, set | frozenset) else values, name)
    if len(array) and array[0] in (0, 1) and all(isinstance(each, bool | np.bool_) for each in values):  # type: ignore[union-attr]
        if len(array) != n_items:
            raise InputError(f"{name} holds true and false, but is no mask of all items. Pass item numbers.")
        return np.flatnonzero(array)
    wrong = array[(array != np.floor(array)) | (array < 0) | (array >= n_items)]
    if len(wrong):
        raise InputError(f"{name} holds {wrong[0]:g}, but items are numbered from 0 to {n_items - 1}.")
    return array.astype(np.int64)
