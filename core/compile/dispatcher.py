"""Compiled functions, the methods of compiled NamedTuples, and borrowed arrays."""

import gc
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import types
from numba.core import cgutils, sigutils
from numba.core.datamodel import default_manager
from numba.core.dispatcher import _FunctionCompiler
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    make_concrete_template,
)
from numba.extending import intrinsic, register_model

from .cache import SourceCache
from .pipelines import CalleeCompiler, LeanCompiler

F = TypeVar("F", bound=Callable[..., Any])


class _Function(CPUDispatcher):  # type: ignore[misc]
    compile_seconds = 0.0

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, locals={}, targetoptions=options, pipeline_class=LeanCompiler)
        self._cache = SourceCache(function)
        self._callees: dict[tuple[Any, ...], Any] = {}

    def compile(self, signature: Any) -> Any:
        # Compiling makes millions of objects, and searching them for garbage takes a tenth of its time.
        collecting, start = gc.isenabled(), time.perf_counter()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            _Function.compile_seconds += time.perf_counter() - start
            if collecting:
                gc.enable()

    def get_call_template(self, args: Any, kws: Any) -> Any:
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
    """Return the reading of a clock, in seconds, that stands still while code is compiled."""
    return time.perf_counter() - _Function.compile_seconds


def dispatcher(function: F, *, inline: bool) -> F:
    """Return the function, to be compiled on its first call."""
    options = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": inline}
    return cast(F, _Function(function, options))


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


def _disown(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        for position, member in enumerate(kind):
            part = _disown(context, builder, member, builder.extract_value(value, position))
            value = builder.insert_value(value, part, position)
    elif isinstance(kind, types.Array | types.NumPyRandomGeneratorType):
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
    return state(state), lambda context, builder, _, args: _disown(context, builder, state, args[0])
