"""Grouping rows by partition on disk.

A task writes its rows as blocks, each cut into at most FAN ranges of partitions. Further levels merge at most FAN cuts
and cut them finer. So files and reads grow with the data and its logarithm, never as tasks times partitions.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from taojin.shuffle.tasks import Attempt, Engine
from taojin.shuffle.workfiles import Segment
from taojin.text.kernels.jit import Array

FAN = 64
_LEAST_BUDGET, _MOST_BUDGET, _TASKS_BEFORE_GROWING = 8 << 20, 64 << 20, 4096
_PARTITION = "_partition"


class Block(msgspec.Struct, array_like=True, frozen=True, gc=False):
    file: str
    offsets: bytes  # of its cuts, as int64: a driver holds many blocks

    def cut(self, number: int) -> Segment:
        start, end = np.frombuffer(self.offsets, np.int64, 2, 8 * number).tolist()
        return Segment(self.file, start, end)

    @property
    def size(self) -> int:
        offsets = np.frombuffer(self.offsets, np.int64)
        return int(offsets[-1] - offsets[0])


class Group(NamedTuple):
    """The rows of the partitions from `first` up to `end`: one cut of each of some blocks."""

    first: int
    end: int
    blocks: Sequence[Block]
    cut: int

    def segments(self) -> list[Segment]:
        return [segment for block in self.blocks if (segment := block.cut(self.cut)).size]


def budget_for(total_bytes: int) -> int:
    """The bytes that one task should hold. Huge corpora get larger tasks, to have fewer."""
    return min(max(total_bytes // _TASKS_BEFORE_GROWING, _LEAST_BUDGET), _MOST_BUDGET)


def spill(attempt: Attempt, table: pa.Table, partition: Array, partitions: int) -> list[Block]:
    """Write rows for `group` to bring together. `partition` has a number below `partitions` for each."""
    return _spill(attempt, table, partition, 0, partitions)


def group(engine: Engine, phase: str, blocks: Sequence[Block], partitions: int) -> list[Group]:
    """A group for each partition that has rows, in order."""
    budget = budget_for(sum(block.size for block in blocks))
    groups, done = _children(0, partitions, blocks), []
    for level in count():
        pending = []
        for each in groups:
            segments = each.segments()
            shares = len(list(in_shares(segments, budget)))
            # Merging one partition's cuts is worth a level only if they are many and small.
            if each.end - each.first > 1 or (len(segments) > FAN and shares * 4 <= len(segments)):
                pending.append((each, shares))
            elif segments:
                done.append(each)
        if not pending:
            break
        tasks = (
            (share, each.first, each.end, budget) for each, _ in pending for share in in_shares(each.segments(), budget)
        )
        results = iter(engine.map(f"{phase}-level{level}", _regroup, tasks))
        groups = [
            child
            for each, shares in pending
            for child in _children(each.first, each.end, [block for _ in range(shares) for block in next(results)])
        ]
    return sorted(done, key=lambda each: each.first)


def in_shares(segments: Iterable[Segment], budget: int) -> Iterator[list[Segment]]:
    """Segments in runs of at most FAN that fit the budget. This is what splits a hot partition among tasks."""
    share: list[Segment] = []
    size = 0
    for segment in segments:
        if share and (len(share) == FAN or size + segment.size > 2 * budget):
            yield share
            share, size = [], 0
        share.append(segment)
        size += segment.size
    if share:
        yield share


def in_portions(tables: Iterable[pa.Table], budget: int) -> Iterator[pa.Table]:
    """Tables joined until each portion is about as large as the budget."""
    held: list[pa.Table] = []
    size = 0
    for table in chain(tables, [None]):
        if held and (table is None or size + table.nbytes > 2 * budget):
            portion, held, size = pa.concat_tables(held).combine_chunks(), [], 0
            yield portion
        if table is not None:
            held.append(table)
            size += table.nbytes


def joined(results: Iterable[list[Block]]) -> list[Block]:
    return list(chain.from_iterable(results))


def _width(first: int, end: int) -> int:
    return -((first - end) // FAN)


def _children(first: int, end: int, blocks: Sequence[Block]) -> list[Group]:
    width = _width(first, end)
    starts = range(first, end, width) if blocks else ()
    return [Group(start, min(start + width, end), blocks, cut) for cut, start in enumerate(starts)]


def _spill(attempt: Attempt, table: pa.Table, partition: Array, first: int, end: int) -> list[Block]:
    if not table.num_rows:
        return []
    width, file = _width(first, end), attempt.file()
    cuts = ((partition - first) // width).astype(np.uint8)
    if width > 1:  # or else a cut is a partition
        table = table.append_column(_PARTITION, pa.array(partition.astype(np.int32)))
    order, offsets, start = np.argsort(cuts, kind="stable"), [file.size], 0
    for rows in np.bincount(cuts, minlength=len(range(first, end, width))).tolist():
        offsets.append(file.append(table.take(order[start : start + rows])).end if rows else offsets[-1])
        start += rows
    return [Block(file.name, np.array(offsets, np.int64).tobytes())]


def _regroup(attempt: Attempt, segments: list[Segment], first: int, end: int, budget: int) -> list[Block]:
    portions = in_portions(attempt.read(segments), budget)
    return joined(_spill(attempt, *_with_partitions(portion, first), first, end) for portion in portions)


def _with_partitions(table: pa.Table, first: int) -> tuple[pa.Table, Array]:
    """The rows as they were given to `spill`, and the partition of each."""
    if _PARTITION not in table.column_names:
        return table, np.full(table.num_rows, first)
    return table.drop_columns(_PARTITION), table[_PARTITION].to_numpy()
