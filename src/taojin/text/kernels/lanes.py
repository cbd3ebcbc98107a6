"""Arithmetic on many numbers in one step, where the compiler would not keep them in registers by itself.

A *lane* is one number of a vector. Vectors may be wider than the processor's: the compiler splits them.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from taojin.text.kernels.vector import intrinsic, load

LANES, FEW_LANES = 64, 16
_I8, _I16, _I32, _I64 = map(ir.IntType, (8, 16, 32, 64))


def _in_every_lane(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))


def _store(context: Any, builder: Any, array_type: Any, array: Any, vector: Any) -> None:
    data = context.make_array(array_type)(context, builder, array).data
    builder.store(vector, builder.bitcast(data, vector.type.as_pointer()), align=1)


def _for_each(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return cgutils.for_range(builder, context.make_array(array_type)(context, builder, array).nitems)


@intrinsic
def equal_words(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """A bit for each of the sixteen 16-bit words from an element on: whether it is `value`. All must be there."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        words = load(context, builder, array, args[:2], ir.VectorType(_I16, FEW_LANES))
        wanted = _in_every_lane(builder, builder.trunc(args[2], _I16), FEW_LANES)
        return builder.zext(builder.bitcast(builder.icmp_unsigned("==", words, wanted), _I16), _I64)

    return types.int64(array, types.int64, types.int64), generate


@intrinsic
def least_products(typing: Any, values: Any, factors: Any, least: Any) -> Any:
    """For each of the first LANES factors, write its least product with any of the values. All are uint32."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes = ir.VectorType(_I32, LANES)
        each = load(context, builder, factors, (args[1], _I64(0)), lanes)
        so_far = cgutils.alloca_once_value(builder, lanes([-1] * LANES))
        with _for_each(context, builder, values, args[0]) as loop:
            value = load(context, builder, values, (args[0], loop.index), _I32)
            product, before = builder.mul(each, _in_every_lane(builder, value, LANES)), builder.load(so_far)
            builder.store(builder.select(builder.icmp_unsigned("<", product, before), product, before), so_far)
        _store(context, builder, least, args[2], builder.load(so_far))
        return _I64(0)

    return types.int64(values, factors, least), generate


@intrinsic
def product_of_sums(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The dot product of `a + b` and `c + d`, which are FEW_LANES int8 each."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow, wide = ir.VectorType(_I8, FEW_LANES), ir.VectorType(_I32, FEW_LANES)
        first, second, third, fourth = (
            builder.sext(load(context, builder, kind, (array, _I64(0)), narrow), wide)
            for kind, array in zip(signature.args, args, strict=True)
        )
        products = builder.mul(builder.add(first, second), builder.add(third, fourth))
        name = f"llvm.vector.reduce.add.v{FEW_LANES}i32"
        total = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_I32, [wide]), name)
        return builder.sext(builder.call(total, [products]), _I64)

    return types.int64(a, b, c, d), generate
