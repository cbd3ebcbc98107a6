"""One flat array that holds a run of values for each document: its bytes, its tokens or its lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from taojin.text.kernels.jit import Array, slicer


class Ragged(NamedTuple):
    """Document `d` owns `values[starts[d]:ends[d]]`. Selecting documents never copies the values."""

    values: Array
    starts: Array
    ends: Array

    @classmethod
    def packed(cls, values: Array, offsets: Array) -> "Ragged":
        return cls(values, offsets[:-1], offsets[1:])

    @property
    def sizes(self) -> Array:
        return self.ends - self.starts

    def take(self, rows: Array) -> "Ragged":
        return Ragged(self.values, self.starts[rows], self.ends[rows])

    def replace(self, rows: Array, new: "Ragged", arena: "Arena") -> "Ragged":
        """With new values for some documents. Both sets of values must be in the arena."""
        starts, ends = self.starts.copy(), self.ends.copy()
        starts[rows], ends[rows] = new.starts, new.ends
        return Ragged(arena.values, starts, ends)


class Arena:
    """Values that only grow at their end, so that a change to a few documents copies nothing of the others."""

    def __init__(self, dtype: DTypeLike, growth: int = 3) -> None:
        self.values, self._used, self._growth = np.empty(0, dtype), 0, growth

    def room(self, size: int) -> Array:
        """Where the next values go."""
        if self._used + size > len(self.values):
            # Arrow's pool reuses large blocks, which malloc would map and fault in anew for each batch.
            grown = np.frombuffer(
                pa.allocate_buffer(self._growth * (self._used + size) * self.values.itemsize), np.uint8
            )
            grown[: self._used * self.values.itemsize] = self.values[: self._used].view(np.uint8)
            self.values = grown.view(self.values.dtype)
        return self.values[self._used : self._used + size]

    def claim(self, offsets: Array) -> Ragged:
        """The documents just written into the room, at these offsets."""
        claimed = Ragged.packed(self.values, offsets + self._used)
        self._used += int(offsets[-1])
        return claimed

    def add(self, other: Ragged) -> Ragged:
        start, end = (other.starts.min(), other.ends.max()) if len(other.starts) else (0, 0)
        self.room(end - start)[:] = other.values[start:end]
        shift = self.claim(np.array([0, end - start])).starts[0] - start
        return Ragged(self.values, other.starts + shift, other.ends + shift)


def rows_of(matrix: Array, rows: Array) -> Array:
    """`matrix[rows]`, which for short rows is six times as slow."""
    return matrix.compress(rows, 0) if rows.dtype == bool else matrix.take(rows, 0)


def offsets_of(sizes: Array) -> Array:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


@slicer
def row(ragged: Ragged, document: int) -> Array:
    return ragged.values[ragged.starts[document] : ragged.ends[document]]


def concatenate(parts: Sequence[Ragged]) -> Ragged:
    shifts = np.cumsum([0, *(len(part.values) for part in parts[:-1])]).repeat([len(part.starts) for part in parts])
    values, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    return Ragged(values, starts + shifts, ends + shifts)


def from_arrow(array: pa.Array) -> Ragged:
    """The bytes of an Arrow array of strings or binaries."""
    array = array if array.type == pa.large_binary() else array.cast(pa.large_binary())
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * 8).copy()
    # Numba compiles a kernel anew for read-only arrays.
    return Ragged.packed(np.require(np.frombuffer(data or b"", np.uint8), requirements="W"), offsets)


def from_strings(texts: Sequence[str] | Sequence[bytes]) -> Ragged:
    return from_arrow(pa.array(texts, pa.large_binary()))


def views(texts: Ragged) -> list[memoryview]:
    data = texts.values.data
    return [data[start:end] for start, end in zip(texts.starts.tolist(), texts.ends.tolist(), strict=True)]


def to_strings(texts: Ragged) -> list[str]:
    return [str(view, "utf-8") for view in views(texts)]
