"""Editing texts in bulk. A kernel sets a mark for each byte, and `rewrite` applies the marks."""

from collections.abc import Callable

import numpy as np

from taojin.text.characters import byte_at, decode, encode, fold, properties
from taojin.text.jit import Array, helper, kernel
from taojin.text.ragged import Arena, Ragged, offsets_of, row, views
from taojin.text.vector import finder, next_neither_ascii_nor_han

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


def rewrite(texts: Ragged, marks: Ragged) -> tuple[Array, Ragged]:
    """The documents that have marks, and their new texts."""
    rows = np.flatnonzero(_any_marked(marks))
    texts = texts.take(rows)
    out, offsets = np.empty(texts.sizes.sum(), np.uint8), np.zeros(len(rows) + 1, np.int64)
    _apply(texts, marks.take(rows), out, offsets)
    return rows, Ragged.packed(out[: offsets[-1]], offsets)


def rewrite_marked(texts: Ragged, marks: Ragged, change: Callable[[str], str]) -> tuple[Array, list[bytes]]:
    """Apply `change` to each run of marked bytes. Returns the documents that it changed, and their new texts."""
    pieces: dict[int, list[bytes | memoryview]] = {}
    utf8, done = views(texts), dict[int, int]()
    for document, start, end in _marked_runs(marks).tolist():
        old = str(utf8[document][start:end], "utf-8")
        if (new := change(old)) != old:
            pieces.setdefault(document, []).extend([utf8[document][done.get(document, 0) : start], new.encode()])
            done[document] = end
    return np.array(list(pieces), np.int64), [b"".join([*pieces[row], utf8[row][done[row] :]]) for row in pieces]


@kernel
def _any_marked(marks: Ragged) -> Array:
    marked = np.zeros(len(marks.starts), np.bool_)
    for document in range(len(marked)):
        marked[document] = next_marked(row(marks, document), 0) < len(row(marks, document))
    return marked


@kernel
def _marked_runs(marks: Ragged) -> Array:
    """Rows of document, start and end."""
    runs = [0][:0]
    for document in range(len(marks.starts)):
        values = row(marks, document)
        start = next_marked(values, 0)
        while start < len(values):
            end = next_unmarked(values, start)
            runs.extend((document, start, end))
            start = next_marked(values, end)
    return np.array(runs).reshape(-1, 3)


@kernel
def _apply(texts: Ragged, marks: Ragged, out: Array, offsets: Array) -> None:
    size = 0
    for document in range(len(texts.starts)):
        text, text_marks, index = row(texts, document), row(marks, document), 0
        while index < len(text):
            end = next_marked(text_marks, index)
            size, index = _copy(text, index, end, out, size), end
            while index < len(text) and byte_at(text_marks, index) != KEEP:
                if byte_at(text_marks, index) != DELETE:
                    out[size], size = text_marks[index], size + 1
                index += 1
        offsets[document + 1] = size


@helper
def _copy(text: Array, start: int, end: int, out: Array, at: int) -> int:
    for index in range(end - start):
        out[np.uint64(at + index)] = text[np.uint64(start + index)]
    return at + end - start


def fold_texts(texts: Ragged) -> Ragged:
    """Copies with case and width folded, for matching."""
    # A folded character grows by half at most: two bytes to three.
    arena, offsets = Arena(np.uint8), np.zeros(len(texts.starts) + 1, np.int64)
    _fold(texts, arena.room(texts.sizes.sum() * 3 // 2), offsets)
    return arena.claim(offsets)


@kernel
def _fold(texts: Ragged, out: Array, offsets: Array) -> None:
    size = 0
    for document in range(len(texts.starts)):
        text, done = row(texts, document), 0
        index = next_neither_ascii_nor_han(text, 0)
        while index < len(text):
            code, width = decode(text, index)
            if fold(code, properties(code)) != code:
                size = encode(out, _copy(text, done, index, out, size), fold(code, properties(code)))
                done = index + width
            index = next_neither_ascii_nor_han(text, index + width)
        size = offsets[document + 1] = _copy(text, done, len(text), out, size)
    for index in range(size):
        out[index] |= 0x20 * (np.uint8(out[index] - 0x41) < 26)
