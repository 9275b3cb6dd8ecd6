"""Objects that cannot be changed once they are built: problems, and all that they are made of.

Policies, bounds and cached searches share these objects, so a change would reach some and not others.
"""

import copy
import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np

from .errors import InputError

T = TypeVar("T")
F = TypeVar("F", bound="Frozen")


def is_built_in(code: Any) -> bool:
    """Return whether a class or a function is polyarm's, and not a user's."""
    return str(code.__module__).startswith("polyarm.")


def freeze(value: T) -> T:
    """Make an array read-only, or all those in a dataclass, a NamedTuple or a list of arrays. Return it."""
    parts: Any = ()
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple | list):
        parts = value if hasattr(value, "_fields") or (value and isinstance(value[0], np.ndarray)) else ()
    elif dataclasses.is_dataclass(value) and is_built_in(type(value)):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    for part in parts:
        freeze(part)
    return value


class Frozen:
    """After ``__init__``, public attributes cannot be assigned to, and their arrays are read-only.

    So are the arrays of public cached properties. What a user's subclass adds stays the user's to change.
    Compiled code takes these arrays like any others: see `compile.typeof`.
    """

    _fixed: tuple[str, ...] = ()
    _built = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name, member in list(vars(cls).items()):
            if name == "__init__":
                setattr(cls, name, _sealing(member, is_built_in(cls)))
            elif isinstance(member, cached_property) and is_built_in(cls) and not name.startswith("_"):
                member.func = _freezing(member.func)

    def __setattr__(self, name: str, value: Any) -> None:
        self._require_changeable(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._require_changeable(name)
        super().__delattr__(name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._freeze_arrays()

    def _is_fixed(self, name: str) -> bool:
        if name.startswith("_"):
            return False
        declared = (vars(cls)[name] for cls in type(self).__mro__ if is_built_in(cls) and name in vars(cls))
        return name in self._fixed or not all(map(callable, declared))

    def _seal(self) -> None:
        self._built = True
        self._freeze_arrays()

    def _freeze_arrays(self) -> None:
        for name, value in vars(self).items():
            if self._is_fixed(name):
                freeze(value)

    def _require_changeable(self, name: str) -> None:
        if self._built and self._is_fixed(name):
            raise InputError(f"{type(self).__name__}.{name} cannot be changed. Build a new one instead.")


@contextmanager
def edited(original: F) -> Iterator[F]:
    """Yield a shallow copy, whose attributes can be assigned to until the block ends."""
    result = copy.copy(original)
    result._built = False
    yield result
    result._seal()


def _sealing(initialise: Callable[..., None], built_in: bool) -> Callable[..., None]:
    @wraps(initialise)
    def sealing(self: Frozen, *arguments: Any, **options: Any) -> None:
        before = set(vars(self))
        initialise(self, *arguments, **options)
        if built_in:
            self._fixed = tuple(sorted({*self._fixed, *vars(self).keys() - before}))
        if type(self).__init__ is sealing:
            self._seal()

    return sealing


def _freezing(compute: Callable[[Any], T]) -> Callable[[Any], T]:
    return wraps(compute)(lambda self: freeze(compute(self)))
