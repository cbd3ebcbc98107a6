"""Work files: Arrow tables one after another, each with its size and checksum."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

import msgspec
import pyarrow as pa
import xxhash

from taojin.io.storage import Location

_HEADER = struct.Struct("<QQQ")  # bytes, rows, checksum
_ONE_READ_BYTES = 4 << 20


class DamagedWork(Exception):
    """A work file is missing or differs from what its task wrote. The argument is its name."""


class Segment(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Some consecutive tables of a work file."""

    file: str
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


class WorkFile:
    def __init__(self, work: Location, name: str) -> None:
        self.name, self.size = name, 0
        self._file = (work / name).open("wb")

    def append(self, table: pa.Table) -> Segment:
        start, self.size = self.size, self.size + write_table(self._file, table)
        return Segment(self.name, start, self.size)

    def close(self) -> None:
        self._file.close()


def write_table(file: BinaryIO, table: pa.Table) -> int:
    """Returns the bytes written."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    payload = sink.getvalue()
    file.write(_HEADER.pack(payload.size, table.num_rows, xxhash.xxh3_64_intdigest(payload)))
    file.write(memoryview(payload))
    return _HEADER.size + payload.size


def read_tables(
    work: Location, segment: Segment, wanted: Callable[[int, int], object] = lambda start, end: True
) -> Iterator[tuple[int, pa.Table]]:
    """Each table with the number of its first row. `wanted` takes a range of rows, and lets tables go unread."""
    whole = (
        memoryview(_read(work, segment, segment.start, segment.size)) if 0 < segment.size <= _ONE_READ_BYTES else None
    )

    def read(start: int, size: int) -> bytes | memoryview:
        if start + size > segment.end:
            raise DamagedWork(segment.file)
        return _read(work, segment, start, size) if whole is None else whole[start - segment.start :][:size]

    at, first_row = segment.start, 0
    while at < segment.end:
        size, rows, checksum = _HEADER.unpack(read(at, _HEADER.size))
        if wanted(first_row, first_row + rows):
            payload = read(at + _HEADER.size, size)
            if xxhash.xxh3_64_intdigest(payload) != checksum:
                raise DamagedWork(segment.file)
            table = pa.ipc.open_stream(payload).read_all()
            if table.num_rows != rows:
                raise DamagedWork(segment.file)
            yield first_row, table
        at, first_row = at + _HEADER.size + size, first_row + rows


def read_all(work: Location, segments: Iterable[Segment]) -> Iterator[pa.Table]:
    for segment in segments:
        for _, table in read_tables(work, segment):
            yield table


def _read(work: Location, segment: Segment, start: int, size: int) -> bytes:
    try:
        data = (work / segment.file).read(start, start + size)
    except OSError:
        if ((work / segment.file).size() or 0) >= segment.end:
            raise
        data = b""
    if len(data) != size:
        raise DamagedWork(segment.file)
    return data
