"""From a processed batch to the columns of a MindSpore dataset."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from taojin.audit.ledger import PLACE_COLUMNS
from taojin.errors import UsageError, unknown
from taojin.io.records.json_lines import to_arrow_strings
from taojin.plan.job import Job
from taojin.plan.runner import Outcome
from taojin.store.bundles import with_ids
from taojin.text.kernels.jit import Array

TEXT = "text"


def columns_for(outcome: Outcome, names: Sequence[str], rows: Array) -> pa.Table:
    """A name is `text`, a column of the ledger, or else a field of the records."""
    batch, trail, columns = outcome.batch, with_ids(outcome.trail).take(rows), {}
    for name in names:
        if name == TEXT:
            columns[name] = to_arrow_strings(batch.all_texts.take(rows))
        elif name in trail.column_names:
            columns[name] = trail[name]
        else:
            columns[name] = batch.records.array(name, rows)
    return pa.table(columns)


def check_names(job: Job, names: Sequence[str], fields: Sequence[str]) -> None:
    """Before any work, since a misspelt column would only be empty."""
    if isinstance(names, str) or len(set(names)) < len(names):
        raise UsageError("give a list of columns, and each once")
    prefixes = tuple(f"{stage.name}_" for stage in job.stages)
    known = [TEXT, *PLACE_COLUMNS, *(stage.name for stage in job.stages), *fields]
    for name in names:
        if name not in known and not name.startswith(prefixes):
            raise UsageError(f"{unknown('column', name, known)} A signal needs its step in the recipe")


def rows_of(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    """MindSpore has no null: a missing string is empty, and a missing number NaN."""
    return zip(*(_values(column) for column in table.columns), strict=True)


def _values(column: pa.ChunkedArray) -> Array:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return column.fill_null("").to_numpy()
    if pa.types.is_null(column.type) or (pa.types.is_integer(column.type) and column.null_count):
        column = column.cast(pa.float32(), safe=False)
    return column.to_numpy()
