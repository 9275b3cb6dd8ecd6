"""A way to keep a compiled function out of its callers."""

from typing import Any

from numba import types

from .dispatcher import primitive


@primitive
def never_inline(_: Any) -> Any:
    """Keep the calling ``@jit`` function a real call. Use it first in a long function off the hot path.

    LLVM otherwise copies it into every loop, which is slow to compile, and may lift a logarithm out of a
    branch that is never taken, to compute it in every round.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.function.attributes.discard("alwaysinline")  # Numba hands it down from an inlined caller.
        builder.function.attributes.add("noinline")

    return types.none(), emit
