"""Compiling a user's plain function, together with the plain functions that it calls.

Numba's generators take only numbers as parameters. Here some take vectors too, as in ``rng.beta(a, b)``.
"""

import sysconfig
from pathlib import PurePath
from types import CellType, FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import overload
from numba.np.numpy_support import is_nonelike
from numba.np.random import generator_methods

from ..jit import compiled, inline, jit
from .dispatcher import primitive
from .link import _store
from .own import NotCompilable, in_main, named_values

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def compiled_copy(function: Any) -> Any:
    """Return a compiled copy of a function, which keeps the present values of its outer variables."""
    return function if hasattr(function, "py_func") else _copy(function, {}, ())


def _copy(function: FunctionType, copies: dict[FunctionType, Any], callers: tuple[FunctionType, ...]) -> Any:
    if function in callers:
        code = function.__code__
        raise NotCompilable(
            f"{PurePath(code.co_filename).name}, line {code.co_firstlineno}, cannot be compiled: "
            f"{function.__name__} is recursive. Write it as a loop."
        )
    if function not in copies:
        names, cells = (
            dict(function.__globals__),
            {name: CellType() for name in function.__code__.co_freevars},
        )
        copies[function] = (jit if callers else inline)(in_main(function, names, tuple(cells.values())))
        for name, cell in zip(cells, function.__closure__ or ()):
            cells[name].cell_contents = cell.cell_contents
        for name, value in named_values(function):
            if isinstance(value, FunctionType) and not value.__code__.co_filename.startswith(_INSTALLED):
                callee = _copy(value, copies, (*callers, function))
                if name in cells:
                    cells[name].cell_contents = callee
                else:
                    names[name] = callee
    return copies[function]


def _draw_for_vectors(name: str) -> None:
    draw = getattr(generator_methods, f"NumPyRandomGeneratorType_{name}")

    @overload(draw)  # type: ignore[untyped-decorator]
    def for_vectors(rng: Any, first: Any, second: Any, size: Any = None) -> Any:
        def each(rng: Any, first: Any, second: Any, size: Any = None) -> Any:
            result = np.zeros(len(first + second))
            firsts, seconds = first + result, second + result
            for k in range(len(result)):
                result[k] = draw(rng, firsts[k], seconds[k])
            return result

        vectors = max(getattr(first, "ndim", 0), getattr(second, "ndim", 0)) == 1
        return each if vectors and is_nonelike(size) else None


for _name in ("beta", "normal", "gamma", "uniform", "laplace"):
    _draw_for_vectors(_name)


def own_state(fields: tuple[str, ...], **methods: Any) -> Any:
    """Return a ``@compiled`` NamedTuple whose methods count as a user's code, with all that they call."""
    cls: Any = NamedTuple("Own", [(name, Any) for name in fields])  # type: ignore[misc]
    cls.__module__ = "__main__"
    for name, method in methods.items():
        setattr(cls, name, in_main(method))
    return compiled(cls)


@primitive
def _state_address(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.create_struct_proxy(bits)(context, builder, value=args[0]).state_address

    return types.uintp(bits), emit


@inline
def reseed(rng: Any, first: int, second: int, third: int) -> None:
    """Set the state of a generator on NumPy's SFC64: three words, its count, and no spare half word."""
    _store(_state_address(rng.bit_generator), (first, second, third, 1, 0))
