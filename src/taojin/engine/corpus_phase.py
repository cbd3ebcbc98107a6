"""Running the corpus steps in order, and bringing each verdict to the region of the document that it is about."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from taojin.engine.pages import Region, keys_of
from taojin.shuffle.corpus import Corpus, RegionKeys, region_of, row_of
from taojin.shuffle.grouping import Block, budget_for, in_portions, joined, spill
from taojin.shuffle.tasks import Attempt, Engine
from taojin.shuffle.workfiles import Segment
from taojin.steps.base import CorpusStep

# For one region: the verdicts of each corpus step, by its number in the recipe.
Verdicts = dict[int, list[Segment]]


def decide(engine: Engine, numbers: range, regions: Sequence[Region], verdicts: list[Verdicts]) -> None:
    """Add the verdicts of the corpus steps among these stages."""
    for number in numbers:
        name, _, step = engine.job.stages[number]
        if not isinstance(step, CorpusStep):
            continue
        keys = [
            RegionKeys(
                index, list(region.segments(keys_of(name))), [each for found in earlier.values() for each in found]
            )
            for index, (region, earlier) in enumerate(zip(regions, verdicts, strict=True))
        ]
        corpus = Corpus(engine, f"step-{name}", keys, sum(region.rows for region in regions))
        by_keeper = corpus.group("keepers", step.decide(corpus))
        tasks = ((each.first, regions[each.first], each.segments(), len(regions)) for each in by_keeper)
        for each in corpus.group("verdicts", joined(corpus.map("name", _name_keepers, tasks))):
            verdicts[each.first][number] = each.segments()


def _name_keepers(attempt: Attempt, number: int, region: Region, segments: list[Segment], regions: int) -> list[Block]:
    """Add the kept copy's id, place and cluster size to each verdict, and a row for that copy itself."""
    names = pa.concat_tables(region.trail(attempt, ["id", "source", "position"])).combine_chunks()
    copies = np.zeros(region.rows, np.int64)
    for table in attempt.read(segments):
        copies += np.bincount(row_of(table["keeper"].to_numpy()), minlength=region.rows)

    def describe(rows: np.ndarray, keepers: np.ndarray, similarity: pa.Array, dropped: bool) -> pa.Table:
        kept = names.take(keepers)
        return pa.table(
            {
                "row": rows.astype(np.int32),
                "dropped": np.full(len(rows), dropped),
                "cluster_size": copies[keepers] + 1,
                "similarity": similarity,
                "duplicate_of": kept["id"],
                "duplicate_of_source": kept["source"],
                "duplicate_of_position": kept["position"],
            }
        )

    keepers = np.flatnonzero(copies)
    blocks = spill(
        attempt,
        describe(keepers, keepers, pa.nulls(len(keepers), pa.float32()), False),
        np.full(len(keepers), number),
        regions,
    )
    for table in in_portions(attempt.read(segments), budget_for(0) // 8):
        dropped = table["dropped"].to_numpy()
        described = describe(row_of(dropped), row_of(table["keeper"].to_numpy()), table["similarity"], True)
        blocks += spill(attempt, described, region_of(dropped), regions)
    return blocks
