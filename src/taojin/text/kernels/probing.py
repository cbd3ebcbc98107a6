"""Looking at several slots of a hash table in one step."""

from typing import Any

from llvmlite import ir
from numba import types

from taojin.text.kernels.vector import intrinsic, splat

_I16, _I64 = ir.IntType(16), ir.IntType(64)
_WORDS = ir.VectorType(_I16, 16)


@intrinsic
def equal_words(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """A bit for each of the sixteen 16-bit words from an element on: whether it is `value`. All must be there."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        words = builder.load(builder.bitcast(address, _WORDS.as_pointer()), align=1)
        wanted = splat(builder, builder.trunc(args[2], _I16), _WORDS.count)
        return builder.zext(builder.bitcast(builder.icmp_unsigned("==", words, wanted), _I16), _I64)

    return types.int64(array, types.int64, types.int64), generate
