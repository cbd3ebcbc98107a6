"""What the steps measured, changed and decided for each document of a batch."""

import numpy as np
import pyarrow as pa

from taojin.text.kernels.edits import Edits
from taojin.text.kernels.jit import Array

READER = "read"  # the step name of drops that a reader makes
TRUNCATED, COLLECTION, MEMBER = "truncated", "collection", "member"  # the columns that readers fill
KEPT = -2  # in `dropped_at`, where the reader is -1 and the recipe's steps count from 0
STEP_KEY = b"step"  # field metadata: the number of the step that made a column
EDITED = "edited:"  # the prefix of the columns that say which documents a step changed


def column_of(step: str, signal: str) -> str:
    return step if signal == step else f"{step}_{signal}"


class Trail:
    def __init__(self, size: int) -> None:
        self.step_number, self.step_name = -1, READER
        self.dropped_at = np.full(size, KEPT, np.int16)
        self.reasons = np.full(size, None, object)
        self.drops: list[tuple[int, Array, str | Array]] = []  # step, rows and reasons; not only each row's first
        self.edits: list[tuple[int, Edits]] = []  # with the number of the step that made them
        self.field_editors: set[int] = set()  # the steps that changed other fields than the text
        self.signals: list[tuple[str, Array, Array]] = []  # what the current step recorded: name, rows and values
        self.read_beyond_text = False  # whether the current step did
        self._columns: dict[str, tuple[int, Array, Array]] = {}

    def begin(self, step_number: int, step_name: str) -> None:
        self.step_number, self.step_name, self.signals, self.read_beyond_text = step_number, step_name, [], False

    def drop(self, rows: Array, reason: str | Array) -> None:
        self.drops.append((self.step_number, rows, reason))
        first = self.dropped_at[rows] == KEPT
        self.dropped_at[rows[first]] = self.step_number
        self.reasons[rows[first]] = reason if isinstance(reason, str) else reason[first]

    def note_edit(self, rows: Array) -> None:
        self.record(EDITED + self.step_name, rows, np.ones(len(rows), bool))

    def record(self, column: str, rows: Array, values: Array) -> None:
        size = len(self.dropped_at)
        if column not in self._columns:
            # Zeros, since Arrow writes its null slots to disk too, and unset memory may hold unmasked text.
            self._columns[column] = (self.step_number, np.zeros(size, values.dtype), np.ones(size, bool))
        _, stored, missing = self._columns[column]
        stored[rows], missing[rows] = values, np.isnan(values) if values.dtype.kind == "f" else False

    def signal(self, column: str, rows: Array) -> Array | None:
        """A numeric signal, with NaN where it was not measured."""
        if column not in self._columns or not self._is_numeric(column):
            return None
        _, stored, missing = self._columns[column]
        values = stored.take(rows).astype(np.result_type(stored, np.nan), copy=False)
        values[missing.take(rows)] = np.nan
        return values

    def column(self, name: str, rows: Array) -> pa.Array | None:
        if name not in self._columns:
            return None
        _, stored, missing = self._columns[name]
        return _with_nulls(stored[rows], missing[rows])

    def numeric_signals(self) -> list[str]:
        return list(filter(self._is_numeric, self._columns))

    def _is_numeric(self, column: str) -> bool:
        return self._columns[column][1].dtype != object and not column.startswith(EDITED)

    def to_table(self) -> pa.Table:
        fields = [pa.field("dropped_at", pa.int16()), pa.field("reason", pa.string())]
        arrays = [pa.array(self.dropped_at), pa.array(self.reasons, pa.string())]
        for name, (step_number, stored, missing) in self._columns.items():
            arrays.append(_with_nulls(stored, missing))
            fields.append(pa.field(name, arrays[-1].type, metadata={STEP_KEY: str(step_number)}))
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _with_nulls(values: Array, missing: Array) -> pa.Array:
    if values.dtype.kind not in "iuf":
        return pa.array(values, pa.string() if values.dtype == object else None, mask=missing)
    # Many times as fast as Arrow's own reading of a mask.
    buffers = [pa.py_buffer(np.packbits(~missing, bitorder="little")), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
