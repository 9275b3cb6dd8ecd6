"""Copies of compiled states, in which arrays that share memory still do."""

from typing import Any

import numpy as np


class _View:
    """Stands for an array while it is copied. NumPy would give the copy memory of its own."""

    def __init__(self, view: Any) -> None:
        self._view = view

    def __reduce__(self) -> Any:
        view, base = self._view, self._view.base
        offset = view.ctypes.data - base.ctypes.data
        return np.ndarray, (view.shape, view.dtype, base, offset, view.strides)


def _stand_in(value: Any) -> Any:
    is_view = isinstance(value, np.ndarray) and type(value.base) is np.ndarray
    return _View(value) if is_view and value.size and value.base.flags.c_contiguous else value


def reduce_state(state: tuple[Any, ...]) -> Any:
    """The ``__reduce__`` of a compiled NamedTuple."""
    return type(state), tuple(map(_stand_in, state))
