"""Editing texts in bulk. A kernel marks bytes in an array as long as the texts' own, and `rewrite` applies the marks."""

import numpy as np

from taojin.text.characters import byte_at, decode, encode, fold, properties
from taojin.text.jit import Array, helper, kernel
from taojin.text.ragged import Ragged, row

KEEP, DELETE = 0, 1  # any other mark is the byte to write instead


def no_marks(texts: Ragged) -> Ragged:
    return Ragged(np.zeros(len(texts.values), np.uint8), texts.starts, texts.ends)


@helper
def mark(marks: Array, start: int, end: int, value: int) -> None:
    for index in range(start, end):
        marks[np.uint64(index)] = value


def rewrite(texts: Ragged, marks: Ragged, *, delete_all: bool = False) -> tuple[Array, Ragged]:
    """The documents that have marks, and their new texts. With `delete_all`, every mark means DELETE."""
    rows = np.flatnonzero(_any_marked(marks))
    texts = texts.take(rows)
    out, offsets = np.empty(texts.sizes.sum(), np.uint8), np.zeros(len(rows) + 1, np.int64)
    _apply(texts, marks.take(rows), 0xFF if delete_all else DELETE, out, offsets)
    return rows, Ragged.packed(out[: offsets[-1]], offsets)


@kernel
def _any_marked(marks: Ragged) -> Array:
    marked = np.zeros(len(marks.starts), np.bool_)
    for document in range(len(marked)):
        values, union = row(marks, document), np.uint8(0)
        for index in range(len(values)):
            union |= values[index]
        marked[document] = union != 0
    return marked


@kernel
def _apply(texts: Ragged, marks: Ragged, last_deleting: int, out: Array, offsets: Array) -> None:
    size = 0
    for document in range(len(texts.starts)):
        text, text_marks = row(texts, document), row(marks, document)
        for index in range(len(text)):
            out[np.uint64(size)] = text_marks[index] or text[index]
            size += (text_marks[index] == KEEP) | (text_marks[index] > last_deleting)
        offsets[document + 1] = size


def fold_texts(texts: Ragged) -> Ragged:
    """Copies with case and width folded, for matching."""
    # A folded character grows by half at most: two bytes to three.
    out, offsets = np.empty(texts.sizes.sum() * 3 // 2, np.uint8), np.zeros(len(texts.starts) + 1, np.int64)
    _fold(texts, out, offsets)
    return Ragged.packed(out, offsets)


_ASCII_LOWER = np.frombuffer(bytes(range(128)).lower(), np.uint8)


@kernel
def _fold(texts: Ragged, out: Array, offsets: Array) -> None:
    size = 0
    for document in range(len(texts.starts)):
        text, index = row(texts, document), 0
        while index < len(text):
            if byte_at(text, index) < 0x80:
                out[np.uint64(size)] = byte_at(_ASCII_LOWER, byte_at(text, index))
                index, size = index + 1, size + 1
            else:
                code, width = decode(text, index)
                index, size = index + width, encode(out, size, fold(code, properties(code)))
        offsets[document + 1] = size
