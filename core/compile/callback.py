"""A call from compiled code to the clock in Python, which needs no link to be passed in."""

from typing import Any

from numba import types
from numba.core import cgutils

from .dispatcher import primitive

_CLOCK = __name__.replace("compile.callback", "clock")


@primitive
def check_clock(_: Any) -> Any:
    """Call `clock.check`, and pass on what it raises."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        python = context.get_python_api(builder)
        module = python.import_module(context.insert_const_string(builder.module, _CLOCK))
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, module)):
            context.call_conv.return_exc(builder)
        result = python.call_method(module, "check")
        python.decref(module)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        python.decref(result)

    return types.none(), emit
