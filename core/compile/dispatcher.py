"""Compiled functions, the methods of compiled NamedTuples, and borrowed arrays."""

import gc
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import types
from numba.core import cgutils, sigutils
from numba.core.datamodel import default_manager
from numba.core.dispatcher import _FunctionCompiler
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    make_concrete_template,
)
from numba.extending import intrinsic, register_model

from ..frozen import is_built_in
from ..interrupts import held_interrupt
from .cache import SourceCache, classes_in
from .own import Dependencies, explained, in_main
from .pipelines import CalleeCompiler, LeanCompiler
from .typeof import outline, type_of, writable

F = TypeVar("F", bound=Callable[..., Any])


class _Compiling(threading.local):
    """The time that this thread has spent on compiling, and how it hears Ctrl-C meanwhile."""

    seconds = cpu_seconds = 0.0

    def deliver_interrupt(self) -> None:
        pass


compiling = _Compiling()


class _Function(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, locals={}, targetoptions=options, pipeline_class=LeanCompiler)
        self._cache = SourceCache(self)
        self._callees: dict[tuple[Any, ...], Any] = {}
        self._entries: dict[tuple[Any, ...], Any] = {}

    def __reduce__(self) -> Any:
        return _Function, (self.py_func, self.targetoptions)

    def compile(self, signature: Any) -> Any:
        given = tuple(sigutils.normalize_signature(signature)[0])
        if given not in self._entries:
            shared = tuple(map(writable, given)) if is_built_in(self.py_func) else given
            self._entries[given] = self._compile(shared)
            if shared != given:
                self._insert([each._code for each in given], self._entries[given], False)
        return self._entries[given]

    def _compile(self, signature: tuple[Any, ...]) -> Any:
        # LLVM's callbacks and finalisers would swallow a KeyboardInterrupt.
        with held_interrupt([]) as compiling.deliver_interrupt:  # type: ignore[method-assign]
            # Compiling makes millions of objects, and searching them for garbage takes a tenth of its time.
            collecting, start, cpu_start = gc.isenabled(), time.perf_counter(), time.thread_time()
            gc.disable()
            try:
                return super().compile(signature)
            except (NumbaError, UnsupportedBytecodeError) as error:
                if plainly := explained(error, Dependencies(self, *classes_in(signature)).functions):
                    raise plainly from error
                raise
            finally:
                compiling.seconds += time.perf_counter() - start
                compiling.cpu_seconds += time.thread_time() - cpu_start
                if collecting:
                    gc.enable()

    def get_call_template(self, args: Any, kws: Any) -> Any:
        compiling.deliver_interrupt()
        # Numba would compile a callee once more for each constant that is passed to it.
        plain = {name: types.unliteral(each) for name, each in kws.items()}
        signature, args = self._compiler.fold_argument_types(tuple(map(types.unliteral, args)), plain)
        if (args := tuple(args)) not in self._callees:
            compiler = _FunctionCompiler(
                self.py_func, self.targetdescr, self.targetoptions, {}, CalleeCompiler
            )
            result = self._callees[args] = compiler.compile(args, None)
            self.targetctx.insert_user_function((self, args), result.fndesc, [result.library])
        name, found = self.py_func.__name__, [self._callees[args].signature]
        return make_concrete_template(name, key=name, signatures=found), signature, args, {}

    def get_overload(self, signature: Any) -> Any:
        return self, tuple(sigutils.normalize_signature(signature)[0])


def working_time() -> float:
    """Return the reading of a wall clock, in seconds, that stands still while code is compiled."""
    return time.perf_counter() - compiling.seconds


def dispatcher(function: F, *, inline: bool) -> F:
    """Return the function, to be compiled on its first call."""
    options = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": inline}
    if not is_built_in(function):
        options["boundscheck"], function = True, cast(F, in_main(function))
    return cast(F, _Function(function, options))


_specialised: dict[object, Any] = {}


def specialised(function: F, *arguments: Any) -> F:
    """Return a built-in ``@jit`` function for exactly the types of these arguments, with no dispatch.

    Numba would work out the type of a state with a generator anew at each call, which is slow.
    """
    if (key := (function, outline(arguments))) not in _specialised:
        _specialised[key] = cast(_Function, function).compile(tuple(map(type_of, arguments)))
    return cast(F, _specialised[key])


def is_compiled(state: object) -> bool:
    """Return whether compiled code can call the methods of ``state``."""
    return "_compiled" in vars(type(state))


class _Method(types.BoundFunction):  # type: ignore[misc]
    def get_impl_key(self, signature: Any) -> Any:
        return self.typing_key.get_impl_key(signature.as_function())


@register_model(_Method)  # type: ignore[untyped-decorator]
def _method_model(_: Any, kind: Any) -> Any:
    return default_manager[kind.this]


def method_type(owner: Any, name: str) -> Any:
    """Return the Numba type of a compiled method, bound to the Numba type ``owner``."""
    method = vars(owner.instance_class).get(name)
    if not isinstance(method, _Function):
        return None

    class Call(AbstractTemplate):  # type: ignore[misc]
        key = types.Dispatcher(method)

        def generic(self, args: Any, kws: Any) -> Any:
            return self.key.get_call_type(self.context, (owner, *args), kws).as_method()

    return _Method(Call, owner)


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        return method_type(owner, name)


def primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's ``intrinsic``, with a type."""
    return cast(Callable[..., Any], intrinsic(definition))


def uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Emit the code of `borrow`."""
    if isinstance(kind, types.BaseTuple):
        for position, member in enumerate(kind):
            part = uncounted(context, builder, member, builder.extract_value(value, position))
            value = builder.insert_value(value, part, position)
    elif isinstance(kind, types.Array | types.NumPyRandomGeneratorType | types.UnicodeType):
        fields = cgutils.create_struct_proxy(kind)(context, builder, value=value)
        fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
        return fields._getvalue()
    else:
        context.nrt.incref(builder, kind, value)
    return value


@primitive
def borrow(_: Any, state: Any) -> Any:
    """Return ``state`` with reference counting switched off for all its arrays, in compiled code.

    Counting costs two atomic operations an array and call, which is most of a cheap round. Borrow only
    an argument that the caller keeps alive, and never hand a borrowed array back to Python.
    """
    return state(state), lambda context, builder, _, args: uncounted(context, builder, state, args[0])
