"""An edit replaces one span of a text's bytes. Every change that a step makes to a text is a list of them.

Steps state them directly, or by marks (see `rewrite.py`), or by giving a whole new text.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from taojin.text.kernels.jit import Array, kernel
from taojin.text.kernels.ragged import Arena, Ragged, concatenate, from_strings, offsets_of, row, views
from taojin.text.kernels.rewrite import DELETE, copy_bytes, next_marked, next_unmarked


class Edits(NamedTuple):
    """In document `rows[n]`, the bytes from `starts[n]` to `ends[n]` become `new[n]`. In order, without overlaps."""

    rows: Array
    starts: Array
    ends: Array
    new: Ragged

    @classmethod
    def of(cls, edits: Iterable[tuple[int, int, int, bytes | str]]) -> "Edits":
        listed = list(edits)
        rows, starts, ends = (np.array([each[at] for each in listed], np.int64) for at in range(3))
        return cls(rows, starts, ends, from_strings([each[3] for each in listed]))  # type: ignore[arg-type]

    @classmethod
    def cuts(cls, rows: Array, starts: Array, ends: Array) -> "Edits":
        nothing = Ragged(np.zeros(0, np.uint8), *np.zeros((2, len(rows)), np.int64))
        return cls(*(np.array(each, np.int64) for each in (rows, starts, ends)), nothing)  # type: ignore[call-arg, arg-type]

    def take(self, which: Array) -> "Edits":
        return Edits(self.rows[which], self.starts[which], self.ends[which], self.new.take(which))

    def merged(self, other: "Edits") -> "Edits":
        rows, starts, ends = (np.concatenate(pair) for pair in zip(self[:3], other[:3], strict=True))
        return Edits(rows, starts, ends, concatenate([self.new, other.new])).take(np.lexsort((ends, starts, rows)))

    def to_bytes(self) -> tuple[bytes, bytes]:
        """Their places, and all that they write."""
        sizes = self.new.sizes
        written = np.arange(sizes.sum()) + (self.new.starts - offsets_of(sizes)[:-1]).repeat(sizes)
        places = np.array([self.rows, self.starts, self.ends, sizes], np.int32)
        return places.tobytes(), self.new.values[written].tobytes()

    @classmethod
    def from_bytes(cls, places: bytes, written: bytes) -> "Edits":
        rows, starts, ends, sizes = np.frombuffer(places, np.int32).reshape(4, -1).astype(np.int64)
        return cls(rows, starts, ends, Ragged.packed(np.frombuffer(written, np.uint8).copy(), offsets_of(sizes)))


def marked_edits(marks: Ragged) -> Edits:
    """One for each run of marked bytes."""
    rows, starts, ends = _marked_runs(marks).T.copy()
    written = np.empty((ends - starts).sum(), np.uint8)
    return Edits(rows, starts, ends, Ragged.packed(written, _write_marks(marks, rows, starts, ends, written)))


def changed_runs(texts: Ragged, marks: Ragged, change: Callable[[str], str]) -> Edits:
    """One for each run of marked bytes that `change` alters."""
    runs = _marked_runs(marks)
    rows, starts, ends = runs.T
    old = (str(view, "utf-8") for view in views(Ragged(texts.values, *(texts.starts[rows] + [starts, ends]))))
    changed = zip(runs.tolist(), old, strict=True)
    return Edits.of((at, start, end, new) for (at, start, end), text in changed if (new := change(text)) != text)


def edits_between(rows: Array, old: Ragged, new: Ragged) -> Edits:
    """One for each text that differs: all between the start and the end that the two share."""
    head, tail = _shared_ends(old, new)
    edits = Edits(rows, head, old.sizes - tail, Ragged(new.values, new.starts + head, new.ends - tail))
    return edits.take((edits.ends > edits.starts) | (edits.new.sizes > 0))


def splice(texts: Ragged, edits: Edits, arena: Arena | None = None) -> tuple[Array, Ragged]:
    """The documents that have edits, and their new texts."""
    firsts = np.flatnonzero(np.diff(edits.rows, prepend=-1))
    rows, growth = edits.rows[firsts], edits.new.sizes - (edits.ends - edits.starts)
    offsets = offsets_of(texts.sizes[rows] + np.add.reduceat(growth, firsts))
    out = arena.room(offsets[-1]) if arena else np.empty(offsets[-1], np.uint8)
    _splice(texts, edits.rows, edits.starts, edits.ends, edits.new, out)
    return rows, arena.claim(offsets) if arena else Ragged.packed(out, offsets)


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
def _write_marks(marks: Ragged, rows: Array, starts: Array, ends: Array, out: Array) -> Array:
    offsets, size = np.zeros(len(rows) + 1, np.int64), 0
    for run in range(len(rows)):
        first = marks.starts[rows[run]]
        for index in range(first + starts[run], first + ends[run]):
            out[size] = marks.values[index]
            size += marks.values[index] != DELETE
        offsets[run + 1] = size
    return offsets


@kernel
def _shared_ends(old: Ragged, new: Ragged) -> tuple[Array, Array]:
    heads, tails = np.zeros(len(old.starts), np.int64), np.zeros(len(old.starts), np.int64)
    for document in range(len(heads)):
        before, after = row(old, document), row(new, document)
        shorter, head, tail = min(len(before), len(after)), 0, 0
        while head < shorter and before[head] == after[head]:
            head += 1
        while 0 < head < len(before) and before[head] & 0xC0 == 0x80:  # back to the start of a character
            head -= 1
        while head + tail < shorter and before[-1 - tail] == after[-1 - tail]:
            tail += 1
        while tail and before[-tail] & 0xC0 == 0x80:
            tail -= 1
        heads[document], tails[document] = head, tail
    return heads, tails


@kernel
def _splice(texts: Ragged, rows: Array, starts: Array, ends: Array, new: Ragged, out: Array) -> None:
    size = done = 0
    for edit in range(len(rows)):
        first = texts.starts[rows[edit]]
        size = copy_bytes(texts.values, first + done, first + starts[edit], out, size)
        size, done = copy_bytes(new.values, new.starts[edit], new.ends[edit], out, size), ends[edit]
        if edit + 1 == len(rows) or rows[edit + 1] != rows[edit]:
            size, done = copy_bytes(texts.values, first + done, texts.ends[rows[edit]], out, size), 0
