"""Calls through a pointer: from compiled code to any compiled method, or back to Python.

An algorithm that reaches an action set through a `Link` is compiled once, not once for each kind of
set, and runs compiled on a set written in Python. A policy that solves a program now and then holds a
link to a Python function, and stays compiled in between. Exceptions pass through links.

A link holds addresses, so its copy is linked anew, to a copy of its target.
"""

import inspect
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, unbox

from ..arrays import Ints
from ..errors import InputError
from ..jit import compiled, jit
from .dispatcher import borrow, is_compiled, method_type, primitive, uncounted
from .typeof import outline, type_of, writable


class _Reference(types.Type):  # type: ignore[misc]
    """The address of a pinned state, with the name of the method to call on it."""

    def __init__(self, state: Any, method: str) -> None:
        self.types, self.method = (state,), method
        super().__init__(f"Reference({state}.{method})")

    @property
    def key(self) -> Any:
        return self.types, self.method


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.IntType(64))


@unbox(_Reference)  # type: ignore[untyped-decorator]
def _unbox_reference(_: Any, address: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.long_as_longlong(address))


def _pointer(context: Any, builder: Any, address: Any, kind: Any) -> Any:
    return builder.inttoptr(address, context.get_data_type(kind).as_pointer())


@primitive
def _size_of(_: Any, state: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_constant(types.int64, context.get_abi_sizeof(context.get_data_type(state)))

    return types.int64(state), emit


@primitive
def _store(_: Any, address: Any, state: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        context.pack_value(builder, state, args[1], _pointer(context, builder, args[0], state))

    return types.none(address, state), emit


@primitive
def _method(_: Any, reference: Any) -> Any:
    (state,) = reference.types

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Borrowing again tells LLVM that there is nothing to count, which saves two calls an array.
        value = context.unpack_value(builder, state, _pointer(context, builder, args[0], state))
        return uncounted(context, builder, state, value)

    return method_type(state, reference.method)(reference), emit


@jit
def _pin(state: Any) -> Ints:
    memory = np.empty(_size_of(state) // 8 + 1, np.int64)
    _store(memory.ctypes.data, borrow(state))
    return memory


@jit
def _enter(reference: Any, arguments: Any) -> Any:
    return _method(reference)(*borrow(arguments))


def _return_on_python_error(context: Any, builder: Any, failed: Any) -> None:
    with cgutils.if_unlikely(builder, failed):
        context.call_conv.return_exc(builder)


@primitive
def _call_python(_: Any, function: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        context.nrt.incref(builder, arguments, args[1])
        boxed = python.from_native_value(arguments, args[1], context.get_env_manager(builder))
        _return_on_python_error(context, builder, cgutils.is_null(builder, boxed))
        result = python.call(builder.inttoptr(args[0], python.pyobj), boxed)
        python.decref(boxed)
        _return_on_python_error(context, builder, cgutils.is_null(builder, result))
        value = python.long_as_longlong(result)
        python.decref(result)
        return value

    return types.int64(function, arguments), emit


@jit
def _enter_python(function: int, arguments: Any) -> int:
    return _call_python(function, arguments)  # type: ignore[no-any-return]


def _fingerprint(arguments: Any) -> int:
    return zlib.crc32(str(tuple(map(writable, arguments))).encode())


@primitive
def _call(_: Any, code: Any, reference: Any, fingerprint: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention, passed = context.call_conv, (types.int64, arguments)
        expected = context.get_constant(types.int64, _fingerprint(arguments))
        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", args[2], expected)):
            convention.return_user_exc(builder, TypeError, (f"This link does not take {arguments}.",))
        function = builder.inttoptr(args[0], convention.get_function_type(types.int64, passed).as_pointer())
        status, value = convention.call_function(builder, function, types.int64, passed, (args[1], args[3]))
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    return types.int64(code, reference, fingerprint, arguments), emit


@compiled
class Link(NamedTuple):
    """A function that returns an integer. It gives other results by writing into its array arguments."""

    table: Ints
    """The address of the code, the address of its state, and a fingerprint of its argument types."""

    def call(self, arguments: tuple[Any, ...]) -> int:
        """Call the function on a tuple of arguments, of the types that it was linked for."""
        return _call(self.table[0], self.table[1], self.table[2], arguments)  # type: ignore[no-any-return]

    def __reduce__(self) -> Any:
        return self.table.base.rebuild()  # type: ignore[union-attr]


class _Table(np.ndarray[Any, Any]):
    """The memory of a link's table. It keeps alive what the addresses point to."""

    rebuild: Callable[[], Any]
    kept: object


def _link(numbers: list[int], rebuild: Callable[[], Any], kept: object = None) -> Link:
    table = _Table(3, np.int64)
    table[:], table.rebuild, table.kept = numbers, rebuild, kept
    table.flags.writeable = False
    return Link(table.view(np.ndarray))


NO_LINK = _link([0, 0, 0], lambda: (_no_link, ()))
"""Fills a field that is never called, so that its state keeps one type. Calling it raises ``TypeError``."""


def _no_link() -> Link:
    return NO_LINK


class _Code:
    """A function, compiled for the given argument types."""

    def __init__(self, function: Any, *signature: Any) -> None:
        self.call = function.compile(signature)
        result = function.overloads[signature]
        self.returns = types.unliteral(result.signature.return_type)
        self.address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        self.fingerprint = _fingerprint(signature[-1]) if len(signature) > 1 else 0

    def link(self, address: int, rebuild: Callable[[], Any], kept: object) -> Link:
        if self.returns != types.int64:
            raise TypeError(f"A linked method must return an integer, not {self.returns}.")
        return _link([self.address, address, self.fingerprint], rebuild, kept)


_methods: dict[object, tuple[_Code, _Code]] = {}


def _require_no_copy(state: Any, kind: Any) -> None:
    """Refuse a state with a list or a set, of which compiled code gets a copy that lasts for one call."""
    if getattr(kind, "reflected", False):
        raise InputError(f"A compiled state cannot hold a {type(state).__name__}. Use a NumPy array.")
    for part in zip(state, kind) if isinstance(kind, types.BaseTuple) else ():
        _require_no_copy(*part)


def _pinned(state: object, name: str, example: tuple[Any, ...]) -> tuple[Ints, _Code]:
    """Return a copy of a state in memory, and the code that calls a method on its address."""
    if (key := (name, outline(state), outline(example))) not in _methods:
        _require_no_copy(state, kind := type_of(state))
        _methods[key] = _Code(_pin, kind), _Code(_enter, _Reference(kind, name), type_of(example))
    pin, method = _methods[key]
    return pin.call(state), method


def link_method(state: object, name: str, example: tuple[Any, ...]) -> Link:
    """Link to a method of a ``@compiled`` state, for arguments of the same types as ``example``."""
    memory, method = _pinned(state, name, example)
    return method.link(memory.ctypes.data, lambda: (link_method, (state, name, example)), memory)


def link_function(function: Callable[..., int | None], example: tuple[Any, ...] = ()) -> Link:
    """Link to a Python function. Its array arguments are views, valid only during the call."""

    def target(*arguments: Any) -> int:
        return int(function(*arguments) or 0)

    def rebuild() -> Any:
        if not _is_copied_whole(function):
            raise InputError(
                "This cannot be copied or saved, as its compiled code calls back into Python. Start another "
                "with the same seed, and give it the same input."
            )
        return link_function, (function, example)

    return _Code(_enter_python, types.int64, type_of(example)).link(id(target), rebuild, target)


def _is_copied_whole(function: Any) -> bool:
    """Return false if a copy of the function would go on sharing variables with it, as a closure's does."""
    if isinstance(function, partial):
        return all(map(_is_copied_whole, (function.func, *function.args, *function.keywords.values())))
    return inspect.ismethod(function) or not getattr(inspect.unwrap(function), "__closure__", None)


def link_to(target: Any, name: str, example: tuple[Any, ...]) -> Link:
    """Link to the method ``name`` of a compiled state, or else to a Python function."""
    return link_method(target, name, example) if is_compiled(target) else link_function(target, example)


class _Bound(partial[Any]):
    arguments: tuple[Any, ...]
    memory: Ints

    def __reduce__(self) -> Any:
        return bind, self.arguments


def bind(state: object, name: str, example: tuple[Any, ...]) -> Callable[[tuple[Any, ...]], Any]:
    """Return a method of a ``@compiled`` state as a Python function of one tuple, with no dispatch.

    It costs a tenth of an ordinary call. The caller must pass arguments of exactly the types of
    ``example``, contiguous arrays included, and the method must not return an array of the state.
    """
    memory, method = _pinned(state, name, example)
    function = _Bound(method.call, memory.ctypes.data)
    function.arguments, function.memory = (state, name, example), memory
    return function
