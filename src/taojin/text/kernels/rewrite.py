"""Marks: a byte for each byte of a text, with which a kernel says what to keep, delete or overwrite."""

import numpy as np

from taojin.text.kernels.jit import Array, helper
from taojin.text.kernels.ragged import Arena, Ragged, offsets_of
from taojin.text.kernels.vector import finder

KEEP, DELETE = 0, 1  # any other mark is the byte to write instead

next_marked, next_unmarked = finder(range(1, 256)), finder([KEEP])


def no_marks(texts: Ragged, arena: Arena | None = None) -> Ragged:
    arena, offsets = arena or Arena(np.uint8), offsets_of(texts.sizes)
    arena.room(offsets[-1])[:] = KEEP
    return arena.claim(offsets)


@helper
def mark(marks: Array, start: int, end: int, value: int) -> None:
    for index in range(start, end):
        marks[np.uint64(index)] = value


@helper
def copy_bytes(text: Array, start: int, end: int, out: Array, at: int) -> int:
    for index in range(end - start):
        out[np.uint64(at + index)] = text[np.uint64(start + index)]
    return at + end - start
