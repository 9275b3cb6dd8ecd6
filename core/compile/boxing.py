"""Passing values between Python and compiled code, without running any Python on the way.

Python raises ``KeyboardInterrupt`` in whatever Python code runs next. Numba's own conversions of arrays,
NamedTuples and generators run some, do not expect it to fail, and then crash.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.pythonapi import NativeValue, PythonAPI
from numba.np.numpy_support import as_dtype

# The start of NumPy's C struct ``bitgen_t``, under the names that Numba gives to these fields.
_BIT_GENERATOR = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")


class Conversions(PythonAPI):  # type: ignore[misc]
    """Numba's conversions, with those three replaced."""

    def from_native_value(self, kind: Any, value: Any, env_manager: Any = None) -> Any:
        def constant(item: object) -> Any:
            return env_manager.read_const(env_manager.add_const(item))

        if isinstance(kind, types.BaseNamedTuple):
            members = self.tuple_new(len(kind))
            for position, member in enumerate(kind):
                part = self.builder.extract_value(value, position)
                self.tuple_setitem(members, position, self.from_native_value(member, part, env_manager))
            result = self.call_function_objargs(
                constant(tuple.__new__), (constant(kind.instance_class), members)
            )
            self.decref(members)
            return result
        if isinstance(kind, types.Array):
            arguments = (
                self.builder.bitcast(cgutils.alloca_once_value(self.builder, value), self.voidptr),
                constant(kind.box_type),
                cgutils.int32_t(kind.ndim),
                cgutils.int32_t(int(kind.mutable)),
                constant(as_dtype(kind.dtype)),
            )
            result = self._call_c("NRT_adapt_ndarray_to_python_acqref", self.pyobj, arguments)
            self.context.nrt.decref(self.builder, kind, value)
            return result
        return super().from_native_value(kind, value, env_manager)

    def to_native_value(self, kind: Any, item: Any) -> Any:
        if not isinstance(kind, types.NumPyRandomBitGeneratorType):
            return super().to_native_value(kind, item)
        capsule = self.object_getattr_string(item, "capsule")
        name = self.context.insert_const_string(self.module, "BitGenerator")
        address = self._call_c("PyCapsule_GetPointer", self.voidptr, (capsule, name))
        self.decref(capsule)
        words = self.builder.bitcast(address, cgutils.intp_t.as_pointer())
        fields = cgutils.create_struct_proxy(kind)(self.context, self.builder)
        for position, field in enumerate(_BIT_GENERATOR):
            setattr(fields, field, self.builder.load(cgutils.gep(self.builder, words, position)))
        fields.parent, fields.state_address = item, fields.state
        return NativeValue(fields._getvalue())

    def _call_c(self, name: str, returns: Any, arguments: tuple[Any, ...]) -> Any:
        signature = ir.FunctionType(returns, [each.type for each in arguments])
        return self.builder.call(self._get_function(signature, name=name), arguments)
