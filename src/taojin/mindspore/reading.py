"""`taojin.mindspore.dataset`: raw files, filtered while a model trains on them."""

import random
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from taojin.api.running import Inputs, as_list, prepare
from taojin.errors import TaojinError, UsageError
from taojin.io.inputs.sources import find_sources
from taojin.io.mindrecord import load_mindspore
from taojin.io.reading import CHUNK_BYTES, Problem
from taojin.io.records.base import leaves
from taojin.io.storage import Location, plain_storage_errors
from taojin.io.writers.packing import Packing, packing
from taojin.mindspore.columns import TEXT, check_names, columns_for, rows_of
from taojin.mindspore.shards import Share, in_runs, read_run, shares_of
from taojin.online.memory import Memory, process_online
from taojin.options import Path, ReadOptions, with_options
from taojin.plan.batching import in_batches
from taojin.plan.compile import Mode, compile_plan
from taojin.plan.job import Job
from taojin.privacy.detect import mask_strings
from taojin.recipe import RecipeLike, Settings, load_recipe
from taojin.shuffle.tasks import Observer
from taojin.shuffle.workfiles import DamagedWork, Segment, read_all, write_table
from taojin.store.folder import Identity, digest
from taojin.text.kernels.jit import Array

Item = TypeVar("Item")
Row = tuple[Array, ...]
_CACHE_VERSION, _PIECES_AT_ONCE, _TEXTS_AT_ONCE = 2, 4, 256


@with_options()
def dataset(
    inputs: Inputs = (),
    recipe: RecipeLike = "default",
    *,
    set: Settings = (),
    columns: Sequence[str] = (TEXT,),
    tokenizer: str | None = None,
    sequence_length: int | None = None,
    bos_token: str | None = None,
    eos_token: str | None = None,
    num_shards: int = 1,
    shard_id: int = 0,
    rows_per_epoch: int | None = None,
    shuffle: bool = False,
    seed: int = 0,
    shuffle_buffer: int = 10_000,
    dedup_window: int = 100_000,
    cache: Path | None = None,
    read: ReadOptions,
) -> Any:
    """A `mindspore.dataset.GeneratorDataset` of the kept documents. Its attribute `counts` tallies what was read."""
    library, loaded = load_mindspore(), load_recipe(recipe, set)
    job = Job(compile_plan(loaded, Mode.ONLINE), read)
    if not 0 <= shard_id < num_shards:
        raise UsageError(f"shard_id must be from 0 to num_shards - 1, not {shard_id} of {num_shards}")
    if min(shuffle_buffer, dedup_window, 1 if rows_per_epoch is None else rows_per_epoch) < 1:
        raise UsageError("shuffle_buffer, dedup_window and rows_per_epoch must be at least 1")
    if (packed := packing(tokenizer, sequence_length, eos_token, bos_token)) and list(columns) != [TEXT]:
        raise UsageError("with a tokenizer, the one column is input_ids")
    folder = Location.parse(cache) if cache else None
    with plain_storage_errors():
        sources = find_sources(as_list(inputs), read, folder)
        if any(source.size is None for source in sources):
            raise UsageError("a dataset is read in every epoch, which a pipe does not allow")
        pieces = [piece for assignment in prepare(job, sources, Observer())[0] for piece in assignment.pieces]
        firsts = (each for piece in pieces for each in Share(piece, 0, 1).read(job.read) if len(each))
        check_names(
            job, columns, [name for each in islice(firsts, 1) for row in each.records.dicts() for name in leaves(row)]
        )
    settings = [_CACHE_VERSION, job.read, list(columns), num_shards, shard_id, dedup_window]
    folder = folder and folder / f".taojin-{digest(Identity.of(job.fingerprint, sources, settings))}"
    reader = _Reader(job, shares_of(pieces, num_shards, shard_id), list(columns), dedup_window, folder)
    source = _Epochs(reader, packed, shuffle_buffer if shuffle else 0, f"{seed} {shard_id}")
    rows = source if rows_per_epoch is None else _EvenEpochs(source, rows_per_epoch)
    result = library.dataset.GeneratorDataset(rows, ["input_ids"] if packed else list(columns), shuffle=False)
    result.counts = reader.counts
    return result


class _Shared:
    def __deepcopy__(self, memo: object) -> Any:
        """MindSpore copies a dataset for each iterator, but the epochs must go on from one to the next."""
        return self


class _Reader:
    def __init__(self, job: Job, shares: list[Share], columns: list[str], window: int, cache: Location | None) -> None:
        self._job, self._shares, self._columns, self._window, self._cache = job, shares, columns, window, cache
        self.counts = Counter[str]()

    def tables(self, order: random.Random | None) -> Iterator[pa.Table]:
        """One pass over the rank's share. Shuffled, it takes from a few pieces in turn."""
        waiting = self._runs(order, Memory(self._window))
        reading = list(islice(waiting, _PIECES_AT_ONCE if order else 1))
        while reading:
            current = reading.pop(0)
            if (table := next(current, None)) is None:
                reading += islice(waiting, 1)
            else:
                reading.append(current)
                yield table

    def _runs(self, order: random.Random | None, memory: Memory) -> Iterator[Iterator[pa.Table]]:
        """A file of the cache holds the same run in every epoch, so there the runs are shuffled and not their files."""
        if self._cache is None:
            return (self._processed(run, memory) for run in in_runs(_permuted(self._shares, order), self._job.read))
        runs = enumerate(in_runs(self._shares, self._job.read, CHUNK_BYTES // 4))
        return (self._cached(number, run, memory) for number, run in _permuted(runs, order))

    def _cached(self, number: int, run: list[Share], memory: Memory) -> Iterator[pa.Table]:
        assert self._cache
        if (size := (file := self._cache / str(number)).size()) is None:
            with file.publish() as stream:
                for table in self._processed(run, memory):
                    write_table(stream, table)
                    yield table
        else:
            try:
                yield from read_all(self._cache, [Segment(str(number), 0, size)])
            except DamagedWork:
                file.remove()
                raise TaojinError(f"the cache's file {file} was damaged and is now removed; start again") from None

    def _processed(self, run: list[Share], memory: Memory) -> Iterator[pa.Table]:
        for documents in in_batches(read_run(run, self._job.read, self._tell)):
            outcome = process_online(self._job, documents, memory).outcome
            self.counts.update(read=len(documents), kept=len(outcome.rows), dropped=len(documents) - len(outcome.rows))
            if len(outcome.rows):
                yield columns_for(outcome, self._columns, outcome.rows)

    def _tell(self, source: str, problems: Sequence[Problem]) -> None:
        self.counts.update(read=len(problems), errors=len(problems))
        [cause] = mask_strings([problems[0].describe()])
        warnings.warn(f"{source}: skipped what could not be read: {cause}", stacklevel=1)


class _Epochs(_Shared):
    def __init__(self, reader: _Reader, packed: Packing | None, buffer: int, seed: str) -> None:
        self._reader, self._packing, self._buffer, self._seed, self._epoch = reader, packed, buffer, seed, 0

    def __iter__(self) -> Iterator[Row]:
        self._epoch += 1
        order = random.Random(f"{self._seed} {self._epoch}") if self._buffer else None
        rows: Iterator[tuple[Any, ...]] = (row for table in self._reader.tables(order) for row in rows_of(table))
        rows = _shuffled(rows, self._buffer, order) if order else rows
        if not (packed := self._packing):
            yield from (tuple(map(np.asarray, row)) for row in rows)
            return
        texts = iter(lambda: [text for (text,) in islice(rows, _TEXTS_AT_ONCE)], [])
        if packed.length:
            yield from ((ids,) for ids in packed.rows(texts))
        else:
            yield from ((ids,) for some in texts for ids in packed.documents(some))


class _EvenEpochs(_Shared):
    """Each epoch has the same number of rows, and goes on where the last one stopped."""

    def __init__(self, passes: _Epochs, rows: int) -> None:
        self._passes, self._rows, self._stream, self._lock = passes, rows, self._endless(), threading.Lock()

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[Row]:
        for _ in range(self._rows):
            with self._lock:  # an abandoned iterator may still be reading ahead
                row = next(self._stream)
            yield row

    def _endless(self) -> Iterator[Row]:
        while True:
            row = None
            for row in self._passes:
                yield row
            if row is None:
                raise TaojinError("the recipe keeps nothing of this rank's share, so it cannot fill an epoch")


def _permuted(items: Iterable[Item], order: random.Random | None) -> list[Item]:
    listed = list(items)
    if order:
        order.shuffle(listed)
    return listed


def _shuffled(items: Iterable[Item], size: int, order: random.Random) -> Iterator[Item]:
    held: list[Item] = []
    for item in items:
        held.append(item)
        if len(held) >= size:
            at = order.randrange(len(held))
            held[at], held[-1] = held[-1], held[at]
            yield held.pop()
    yield from _permuted(held, order)
