"""The corpus as a corpus step sees it: regions of consecutive documents, with the keys that the step emitted.

A document's number is its region's, then its row there. Its rank puts its quality before that, and lower is better.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from taojin.shuffle.grouping import Block, Group, group, spill
from taojin.shuffle.tasks import Attempt, Engine
from taojin.shuffle.workfiles import Segment
from taojin.text.jit import Array

Result = TypeVar("Result")

ROW_BITS, _NUMBER_BITS = 16, 48
_QUALITY_LEVELS = (1 << 15) - 1


def number_of(ranks: Array) -> Array:
    return ranks & (1 << _NUMBER_BITS) - 1


def region_of(ranks: Array) -> Array:
    return number_of(ranks) >> ROW_BITS


def row_of(ranks: Array) -> Array:
    return ranks & (1 << ROW_BITS) - 1


def verdicts(attempt: Attempt, dropped: Array, keepers: Array, similarity: Array, regions: int) -> list[Block]:
    """Write what a corpus step decided: each dropped document's rank, the kept copy's, and how alike they are."""
    table = pa.table({"dropped": dropped, "keeper": keepers, "similarity": similarity.astype(np.float32)})
    return spill(attempt, table, region_of(keepers), regions)


class RegionKeys(NamedTuple):
    region: int
    pages: list[tuple[int, Segment]]  # each page's first row, and its keys
    earlier: list[Segment]  # what earlier corpus steps decided about the region

    def read(self, attempt: Attempt) -> Iterable[pa.Table]:
        """The keys of each page's remaining documents, with their `rank`."""
        dropped = np.zeros(1 << ROW_BITS, bool)
        for table in attempt.read(self.earlier):
            dropped[table["row"].to_numpy()] |= table["dropped"].to_numpy()
        for first_row, segment in self.pages:
            for table in attempt.read([segment]):
                rows = table["row"].to_numpy().astype(np.int64) + first_row
                badness = np.rint((1 - np.nan_to_num(table["quality"].to_numpy()).clip(0, 1)) * _QUALITY_LEVELS)
                ranks = badness.astype(np.int64) << _NUMBER_BITS | self.region << ROW_BITS | rows
                table = table.drop_columns(["row", "quality"]).append_column("rank", pa.array(ranks))
                yield table.filter(~dropped[rows]) if dropped[rows].any() else table


class Corpus:
    def __init__(self, engine: Engine, name: str, regions: Sequence[RegionKeys], documents: int) -> None:
        self.regions, self.documents = regions, documents
        self._engine, self._name = engine, name

    def map(self, phase: str, function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]) -> list[Result]:
        return self._engine.map(f"{self._name}/{phase}", function, arguments)

    def group(self, phase: str, blocks: Sequence[Block], partitions: int | None = None) -> list[Group]:
        """Bring together rows that were spilled by partition; by default, the partitions are the regions."""
        return group(self._engine, f"{self._name}/{phase}", blocks, partitions or len(self.regions))
