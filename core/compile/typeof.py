"""The types that functions are compiled for.

Numba tells read-only arrays from writable ones, so the read-only arrays of a problem would have most
functions compiled several times over. Built-in code is therefore compiled as if all arrays were writable.
A user's own code is not, and so cannot write to a problem.
"""

from typing import Any

import numpy as np
from numba import typeof, types

from ..frozen import is_built_in


def writable(kind: Any) -> Any:
    """Return a Numba type with its arrays writable, except those that a user's NamedTuple holds itself."""
    if isinstance(kind, types.Array):
        return kind if kind.mutable else kind.copy(readonly=False)
    if not isinstance(kind, types.BaseTuple):
        return kind
    cls = getattr(kind, "instance_class", None)
    keeps = cls is not None and not is_built_in(cls)
    members = [each if keeps and isinstance(each, types.Array) else writable(each) for each in kind]
    return kind if members == list(kind) else types.BaseTuple.from_types(members, cls)


def type_of(value: object) -> Any:
    """Return the Numba type for which built-in code is compiled to take this value."""
    return writable(typeof(value))


def outline(value: object) -> object:
    """Return what decides the Numba type of a value, at a twentieth of the cost of ``typeof``."""
    if isinstance(value, tuple):
        return type(value), *map(outline, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return type(value)
