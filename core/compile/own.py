"""A user's own compiled code: what its machine code depends on, and why it does not compile.

Numba builds the values of global variables into the code. So the code is known by its bytecode together with
all that it names, and not by its source file, which a notebook or a worker does not have.
"""

import contextlib
import dis
import hashlib
import linecache
import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..errors import InputError
from ..frozen import is_built_in

_LIBRARIES = {"builtins", "math", "cmath", "operator", "_operator", "numpy", "numba"}
_PLAIN = (int, float, complex, str, bytes, np.generic, np.dtype, np.ufunc, type(None), type(...))
_PLACE = re.compile(r'File "(.+?)", line (\d+)|Raised from (.+?) \((\d+)\)')
_PADDING = re.compile(
    r"^(Failed in|- Resolution failure|During:).*| function Function\(.*| >>>", re.MULTILINE
)
_COLOUR = re.compile(r"\x1b\[\d+m")

_first_seen: WeakKeyDictionary[Any, str | None] = WeakKeyDictionary()


class NotCompilable(InputError):
    """A user's code is more than Numba can compile."""


def is_library(part: Any) -> bool:
    """Return whether a function or a class is one that Numba knows by itself."""
    return str(getattr(part, "__module__", "")).partition(".")[0] in _LIBRARIES


@cache
def _dotted_names(code: CodeType) -> list[list[str]]:
    """Return each outer variable that some code reads, with the attributes that it then takes."""
    names: list[list[str]] = []
    current: list[str] = []
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            names.append(current := [step.argval])
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            current.append(step.argval)
        elif step.opname != "EXTENDED_ARG":
            current = []
        if isinstance(step.argval, CodeType):
            names += _dotted_names(step.argval)
    return names


def named_values(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Yield the outer variables that a function reads. Of a module, it is the member that counts."""
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            cells[name] = cell.cell_contents
    for name, *attributes in _dotted_names(function.__code__):
        value = cells[name] if name in cells else function.__globals__.get(name)
        while attributes and isinstance(value, ModuleType):
            name, value = f"{name}.{attributes[0]}", getattr(value, attributes.pop(0), None)
        yield name, value


class Dependencies:
    """All that the machine code of some functions and classes depends on.

    Attributes
    ----------
    digest : str
        A hash of the user's part of it.
    modules : set of str
        The modules of polyarm that it names.
    classes, functions : list
        The user's own, in a fixed order.
    complete : bool
        Whether the hash covers everything, so that the code may be kept on disk.
    """

    def __init__(self, *roots: Any) -> None:
        self.modules: set[str] = set()
        self.classes: list[type] = []
        self.functions: list[FunctionType] = []
        self.complete = True
        self._dispatchers: list[Any] = []
        self.digest = hashlib.sha256(repr(self._describe(roots)).encode()).hexdigest()

    def unchanged(self) -> bool:
        """Return whether no function has read other values before, which its code would still hold."""
        for each in self._dispatchers:
            digest = Dependencies(each).digest
            if _first_seen.setdefault(each, None if each.overloads else digest) != digest:
                _first_seen[each] = None
        return all(_first_seen[each] for each in self._dispatchers)

    def _describe(self, part: Any) -> Any:
        if isinstance(part, _PLAIN):
            return type(part).__name__, repr(part.item() if isinstance(part, np.generic) else part)
        if isinstance(part, np.ndarray) and not part.dtype.hasobject:
            return str(part.dtype), part.shape, part.strides, hashlib.sha256(part.tobytes()).hexdigest()
        if isinstance(part, tuple):
            return self._describe(type(part)), [self._describe(each) for each in part]
        if isinstance(part, frozenset):
            return sorted(repr(self._describe(each)) for each in part)
        if isinstance(part, CodeType):
            arguments = part.co_argcount, part.co_kwonlyargcount, part.co_varnames, part.co_freevars
            return part.co_code, part.co_names, arguments, self._describe(part.co_consts)
        function = getattr(part, "py_func", part)
        if isinstance(function, FunctionType | type) and is_built_in(function):
            self.modules.add(function.__module__)
            return function.__module__, function.__qualname__
        if is_library(function) and hasattr(function, "__qualname__"):
            return function.__module__, function.__qualname__
        if isinstance(part, type) and hasattr(part, "_fields"):
            return self._describe_class(part)
        if function is not part:
            self._dispatchers.append(part)
            return sorted(part.targetoptions.items()), str(part.locals), self._describe_function(function)
        # An overload, for one, keeps its code elsewhere.
        self.complete = False
        return self._describe_function(part) if isinstance(part, FunctionType) else id(part)

    def _describe_class(self, cls: Any) -> Any:
        if cls in self.classes:
            return self.classes.index(cls)
        self.classes.append(cls)
        methods = sorted((name, each) for name, each in vars(cls).items() if hasattr(each, "py_func"))
        return cls._fields, self._describe((*cls._field_defaults.values(), *methods))

    def _describe_function(self, function: FunctionType) -> Any:
        if function in self.functions:
            return self.functions.index(function)
        self.functions.append(function)
        defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
        return self._describe((function.__code__, defaults, tuple(named_values(function))))


def in_main(function: Any, names: dict[str, Any] | None = None, cells: Any = None) -> FunctionType:
    """Return a copy of a function, perhaps with other outer variables, that belongs to the main module.

    Numba imports a function's module to load its code, and a worker may not have the user's.
    """
    outer = function.__globals__ if names is None else names
    copy = FunctionType(function.__code__, outer, None, function.__defaults__, cells or function.__closure__)
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, function.__qualname__
    copy.__module__, copy.__doc__ = "__main__", function.__doc__
    return copy


def explained(error: Exception, functions: list[FunctionType]) -> NotCompilable | None:
    """Return Numba's error in one sentence, if it names a line of these functions."""
    text = _COLOUR.sub("", str(error))
    files = {PurePath(each.__code__.co_filename).name: each.__code__.co_filename for each in functions}
    for place in _PLACE.finditer(text):
        name, line = filter(None, place.groups())
        if file := files.get(PurePath(name).name):
            source = linecache.getline(file, int(line)).strip()
            where = f"{PurePath(file).name}, line {line}" + (f", `{source}`," if source else "")
            said = [each.strip() for each in _PADDING.sub("", text[: place.start()]).splitlines()]
            return NotCompilable(f"{where} cannot be compiled: {' '.join([*filter(None, said)][:2])}")
    return None
