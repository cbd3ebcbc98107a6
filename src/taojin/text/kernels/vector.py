"""Looking at many bytes in one step, with the processor's vector instructions."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from taojin.text.kernels.jit import Array, helper

intrinsic: Callable[[Callable[..., Any]], Callable[..., int]] = extending.intrinsic
_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
WIDTH = 32  # the bytes that a masker looks at


def load(context: Any, builder: Any, array_type: Any, args: Any, kind: Any) -> Any:
    """In an intrinsic: a value of any kind, from an array and an index."""
    array, index = args
    data = context.make_array(array_type)(context, builder, array).data
    return builder.load(builder.bitcast(builder.gep(data, [index]), kind.as_pointer()), align=1)


@intrinsic
def eight_bytes(typing: Any, text: Any, index: Any) -> Any:
    """The bytes from `index` on as one little-endian integer. The caller makes sure that there are eight."""
    return types.int64(text, types.int64), lambda context, builder, _, args: load(context, builder, text, args, _I64)


@intrinsic
def four_bytes(typing: Any, text: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.zext(load(context, builder, text, args, _I32), _I64)

    return types.int64(text, types.int64), generate


@intrinsic
def count_bits(typing: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(*args)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache, without waiting for it. Any index is safe."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data, pointer = context.make_array(array)(context, builder, args[0]).data, _I8.as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, _I32, _I32, _I32])
        address = builder.bitcast(builder.gep(data, [args[1]]), pointer)
        # For reading, into every level, as data.
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind), [address, *map(_I32, (0, 3, 1))]
        )
        return args[1]

    return types.int64(array, types.int64), generate


@helper
def lowest_bit(bits: int) -> int:
    return trailing_zeros(bits)


@helper
def bit_length(bits: int) -> int:
    return 64 - leading_zeros(bits)


def byte_tester(members: Iterable[int], width: int) -> Callable[[Array, int], int]:
    """A function that gives a bit for each of `width` bytes from an index on: whether it is a member."""
    runs = [[byte for _, byte in run] for _, run in groupby(enumerate(sorted(set(members))), lambda at: at[1] - at[0])]
    lanes = ir.VectorType(_I8, width)

    @intrinsic
    def test(typing: Any, text: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            block, found = load(context, builder, text, args, lanes), ir.VectorType(ir.IntType(1), width)(None)
            for run in runs:
                distance = builder.sub(block, lanes([run[0]] * width))
                found = builder.or_(found, builder.icmp_unsigned("<=", distance, lanes([len(run) - 1] * width)))
            return builder.zext(builder.bitcast(found, ir.IntType(width)), _I64)

        return types.int64(text, types.int64), generate

    return test


def masker(members: Iterable[int]) -> Callable[[Array, int], int]:
    """A helper that gives a bit for each of up to WIDTH bytes from an index on, and reads nothing beyond the text."""
    members = list(members)
    test, is_member = byte_tester(members, WIDTH), np.isin(np.arange(256), members)

    def mask(text: Array, index: int) -> int:
        if len(text) >= WIDTH:
            first = min(index, len(text) - WIDTH)
            return test(text, first) >> index - first
        found = 0
        for place in range(index, len(text)):
            found |= int(is_member[text[np.uint64(place)]]) << place - index
        return found

    return _named_helper(mask, members)


def finder(members: Iterable[int]) -> Callable[[Array, int], int]:
    """A helper that gives the index of the first member from a start on, or else the text's length."""
    members = list(members)
    test, is_member = byte_tester(members, WIDTH), np.isin(np.arange(256), members)

    def find(text: Array, index: int) -> int:
        while index + WIDTH <= len(text):
            found = test(text, index)
            if found:
                return index + lowest_bit(found)
            index += WIDTH
        if index < len(text) >= WIDTH:  # the last block overlaps the one before
            return index + lowest_bit((test(text, len(text) - WIDTH) | 1 << WIDTH) >> index + WIDTH - len(text))
        while index < len(text) and not is_member[text[np.uint64(index)]]:
            index += 1
        return index

    return _named_helper(find, members)


def _named_helper(function: Callable[[Array, int], int], members: list[int]) -> Callable[[Array, int], int]:
    """Compiled functions are linked by name."""
    function.__qualname__ = f"{function.__name__}_{np.packbits(np.isin(np.arange(256), members)).tobytes().hex()}"
    return helper(function)


line_end = finder(b"\n")
next_wide = finder(range(0x80, 0x100))
next_neither_ascii_nor_han = finder([*range(0xC2, 0xE4), *range(0xEA, 0xF5)])
