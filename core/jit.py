"""Compiling: ``@jit`` and ``@inline`` for functions, ``@compiled`` for NamedTuples with methods."""

import inspect
import itertools
from collections.abc import Callable
from typing import Any, TypeVar

from .compile.copying import reduce_state
from .compile.dispatcher import borrow, dispatcher, is_compiled, specialised, working_time
from .compile.inlining import never_inline
from .frozen import is_built_in

__all__ = [
    "borrow",
    "compiled",
    "inline",
    "is_compiled",
    "jit",
    "never_inline",
    "specialised",
    "working_time",
]

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_classes: dict[str, type] = {}
_numbers = itertools.count(1)


def jit(function: F) -> F:
    """Compile a function on its first call, and keep it on disk. Division by zero follows NumPy."""
    return dispatcher(function, inline=False)


def inline(function: F) -> F:
    """Like ``jit``, for a short function on a hot path: compiled callers absorb it."""
    return dispatcher(function, inline=True)


def compiled(cls: type[T]) -> type[T]:
    """Compile the methods of a NamedTuple, for callers in compiled code and in Python alike."""
    # Numba tells NamedTuples apart by their bare names. A user's may be one of ours, or be defined again.
    if not is_built_in(cls):
        cls.__name__ += f"_{next(_numbers)}"
    first = _classes.setdefault(cls.__name__, cls)
    if first.__module__ != cls.__module__:
        raise TypeError(f"{first.__module__} already has a compiled class named {cls.__name__}.")
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and method.__module__ == cls.__module__ and not name.startswith("__"):
            setattr(cls, name, inline(method))
            cls._compiled = True  # type: ignore[attr-defined]
    if "__reduce__" not in vars(cls):
        cls.__reduce__, cls.__copy__ = reduce_state, lambda state: state  # type: ignore[assignment, attr-defined, method-assign]
    return cls
