"""Numba's compiler, less the work that this package does not need. It more than halves a first run.

Numba would give each function a Python wrapper, optimise it, and turn it into machine code, only to do all
that again for each caller up the chain. Here a callee stays LLVM code, merely shrunk, until a function that
Python calls is built.
"""

from functools import partial
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime.context import NRTContext
from numba.core.typed_passes import NopythonRewrites

from .boxing import Conversions


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        # Only shrink the code, since the full passes run on all of it together in the end.
        module.data_layout = self._codegen._data_layout
        passes, builder = llvm.create_new_module_pass_manager(), self._codegen._pass_builder()
        passes.add_sroa_pass()
        # In the other order, LLVM loses sight that a range's index is not negative, and loops stay slow.
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_refprune_pass()
        passes.run(module, builder)


class _CalleeLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _ReferenceCounts(NRTContext):  # type: ignore[misc]
    """Reference counting that reads only the counts. Numba reads every field, which doubles the code."""

    def get_meminfos(self, builder: Any, kind: Any, value: Any, path: tuple[int, ...] = ()) -> list[Any]:
        if isinstance(kind, types.BaseTuple):
            return [
                found
                for position, member in enumerate(kind)
                for found in self.get_meminfos(builder, member, value, (*path, position))
            ]
        if isinstance(kind, types.Array):
            return [(kind, builder.extract_value(value, (*path, 0)))]
        if not self._context.data_model_manager[kind].contains_nrt_meminfo():
            return []
        return super().get_meminfos(builder, kind, builder.extract_value(value, path) if path else value)  # type: ignore[no-any-return]


class LeanCompiler(Compiler):  # type: ignore[misc]
    """Numba's pipeline, without the work that compiled code here does not need."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        context = self.state.targetctx = self.state.targetctx.subtarget()
        context.nrt = _ReferenceCounts(context, context.enable_nrt)
        context.get_python_api = partial(Conversions, context)
        self.state.library = _Library(context.codegen(), "entry")
        self.state.library.enable_object_caching()

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        # This pass only fuses array expressions, which only a user's code has. Its indexes alone are checked.
        if not self.state.flags.boundscheck:
            pipeline.passes = [each for each in pipeline.passes if each[0] is not NopythonRewrites]
        pipeline.finalize()
        return [pipeline]


class CalleeCompiler(LeanCompiler):
    """Numba's pipeline, up to the point where the result can be linked into a caller."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), "callee")
