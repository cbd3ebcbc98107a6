"""One flat array that holds a run of values for each document: its bytes, its tokens or its lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from taojin.text.jit import Array, slicer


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

    def replace(self, rows: Array, new: "Ragged") -> "Ragged":
        if not len(rows):
            return self
        starts, ends = self.starts.copy(), self.ends.copy()
        starts[rows], ends[rows] = new.starts + len(self.values), new.ends + len(self.values)
        # NumPy copies records field by field, and bytes far faster.
        values = np.concatenate([self.values.view(np.uint8), new.values.view(np.uint8)])
        return Ragged(values.view(self.values.dtype), starts, ends)


@slicer
def row(ragged: Ragged, document: int) -> Array:
    return ragged.values[ragged.starts[document] : ragged.ends[document]]


def concatenate(parts: Sequence[Ragged]) -> Ragged:
    shifts = np.cumsum([0, *(len(part.values) for part in parts[:-1])]).repeat([len(part.starts) for part in parts])
    values, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    return Ragged(values, starts + shifts, ends + shifts)


def from_arrow(array: pa.Array) -> Ragged:
    """The bytes of an Arrow array of strings or binaries."""
    array = array.cast(pa.large_binary())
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
