"""What a name stands for in a condition: a column of the ledger, else a field of the record."""

from collections.abc import Callable
from typing import Annotated, Any

import pyarrow as pa
from pydantic import AfterValidator

from taojin.errors import UsageError
from taojin.expressions import RECORD, Name, Values, expression
from taojin.io.records.json_lines import to_arrow_strings
from taojin.io.records.tables import TableRecords
from taojin.steps.batch import Batch
from taojin.text.kernels.jit import Array

CLUSTER_SIZE = "cluster_size"
# Every document has these, whatever the steps before.
USUAL_COLUMNS: dict[str, Callable[[Batch], Any]] = {
    "source": lambda batch: batch.sources,
    "collection": lambda batch: [batch.collection] * len(batch),
    "language": lambda batch: batch.languages,
    "kind": lambda batch: batch.kinds,
}


def _checked(condition: str) -> str:
    try:
        return expression(condition).text
    except UsageError as error:
        raise ValueError(str(error)) from None


Condition = Annotated[str, AfterValidator(_checked)]


def name_of(written: str) -> Name:
    return Name(written.removeprefix(f"{RECORD}."), written.startswith(f"{RECORD}."))


def holds(condition: str, batch: Batch) -> Array:
    return expression(condition).is_true(lambda name: values_of(name, batch), len(batch))


def values_of(name: Name, batch: Batch) -> Values:
    if not name.is_field:
        if name.path in USUAL_COLUMNS:
            return pa.array(USUAL_COLUMNS[name.path](batch), pa.string())
        if name.path in batch.decided:
            return pa.array(batch.decided[name.path][batch.rows], from_pandas=True)
        if (column := batch.trail.column(name.path, batch.rows)) is not None:
            return column
        if name.path in batch.declared:
            return pa.repeat(1 if name.path == CLUSTER_SIZE else None, len(batch))
        if name.path == batch.id_field == "id":
            return batch.records.ids(name.path).take(batch.rows)
        if list(batch.text_fields) == [name.path]:
            return to_arrow_strings(batch.utf8)
    is_table = isinstance(batch.records, TableRecords)
    return batch.records.array(name.path, batch.rows) if is_table else batch.records.field(name.path, batch.rows)
