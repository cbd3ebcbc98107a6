"""Several texts in a record, such as a question and its answer, or the turns of a chat.

Each is a *part*. Steps see the parts as one text, with a blank line at each *seam* between two of them.

    Parts(["title", "messages[].content"])
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taojin.io.records.base import Records, lookup
from taojin.io.records.json_lines import to_arrow_strings
from taojin.io.records.tables import TableRecords
from taojin.options import ReadOptions
from taojin.text.kernels.jit import Array
from taojin.text.kernels.ragged import Ragged, from_arrow, offsets_of, to_strings
from taojin.text.kernels.seams import SEAM

# The keys that lead to parts below some value. The empty key says that the value itself may be one.
Tree = dict[str, "Tree"]
_HERE = ""


class Joined(NamedTuple):
    texts: Ragged
    seams: Ragged  # where each begins in its text
    problems: dict[int, str | None]  # by row: a field that holds an object in place of text; None if no field is there


class _Found(NamedTuple):
    parts: pa.Array
    owners: Array  # the row of each


class Parts:
    """A field that a record lacks, or that holds null or a number, gives no part. Lists are read member by member."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._trees: dict[str, Tree] = {}
        for path in paths:
            field, _, within = path.partition("[]")
            tree = self._trees.setdefault(field, {})
            for key in (*filter(None, within.replace("[]", "").split(".")), _HERE):
                tree = tree.setdefault(key, {})

    def join(self, records: Records) -> Joined:
        found, problems = [], dict[int, str | None]()
        for field, tree in self._trees.items():
            column = records.column(field) if isinstance(records, TableRecords) else None
            in_column = None if column is None else _in_column(column, tree)
            found.append(in_column or _in_values(records.field(field, np.arange(len(records))), tree, field, problems))
        parts, owners = _in_order(found)
        lacking = np.flatnonzero(np.bincount(owners, minlength=len(records)) == 0)
        sizes = pc.binary_length(parts).to_numpy()
        if not (is_filled := sizes > 0).all():
            parts, owners, sizes = parts.filter(is_filled), owners[is_filled], sizes[is_filled]
        counts, ends = np.bincount(owners, minlength=len(records)), offsets_of(sizes + len(SEAM))
        firsts = offsets_of(counts)
        texts = pc.binary_join(pa.LargeListArray.from_arrays(firsts, parts), pa.scalar(SEAM, parts.type))
        places = (ends[1:] - ends[firsts[owners]] - len(SEAM))[:-1][owners[:-1] == owners[1:]]
        seams = Ragged.packed(places, offsets_of(np.maximum(counts - 1, 0)))
        return Joined(from_arrow(texts), seams, dict.fromkeys(lacking.tolist()) | problems)

    def size_of(self, record: Mapping[str, Any]) -> int:
        """In characters."""
        parts: list[str] = []
        for field, tree in self._trees.items():
            _collect(lookup(record, field), tree, parts)
        return sum(map(len, parts))

    def types_like(self, record: Mapping[str, Any]) -> dict[str, pa.DataType] | None:
        """Of the fields, if all records are laid out like this one. None if a dot leaves it open where a field is."""
        types = {field: _type_like(record.get(field), tree) for field, tree in self._trees.items()}
        return None if any("." in field for field in types) else types

    def put_back(self, records: Records, rows: Array, texts: Ragged, seams: Ragged) -> Records:
        """The records with the parts of these texts in the fields of those at `rows`."""
        strings, counts = iter(_split(texts, seams)), (seams.sizes + 1).tolist()
        parts = [iter(list(islice(strings, count))) for count in counts]
        for field, tree in self._trees.items():
            is_table = isinstance(records, TableRecords)
            old = records.array(field, rows).to_pylist() if is_table else records.field(field, rows)
            new = [_replaced(value, tree, own.__next__) for value, own in zip(old, parts, strict=True)]
            if changed := [at for at, pair in enumerate(zip(old, new, strict=True)) if pair[0] != pair[1]]:
                records = records.with_field(field, rows[changed], [new[at] for at in changed])
        return records


@cache
def parts_at(paths: Sequence[str]) -> Parts:
    return Parts(paths)


def texts_of(records: Records, read: ReadOptions) -> list[str]:
    """Of records that are known to have theirs."""
    if read.has_parts:
        return to_strings(parts_at(read.text_field).join(records).texts)
    return records.field(read.text_name, np.arange(len(records)))


def _in_order(found: list[_Found]) -> _Found:
    if len(found) == 1:
        return found[0]
    owners = np.concatenate([each.owners for each in found])
    order = np.argsort(owners, kind="stable")
    return _Found(pa.concat_arrays([each.parts for each in found]).take(order), owners[order])


def _in_column(column: pa.Array, tree: Tree) -> _Found | None:
    """None for a column that has anything but lists, objects and strings where the paths lead."""
    if column.type in (pa.string(), pa.large_string()) and _HERE in tree:
        return _Found(column.drop_null().cast(pa.large_binary()), np.flatnonzero(column.is_valid()))
    if isinstance(column, pa.ListArray | pa.LargeListArray) and (members := _in_column(column.flatten(), tree)):
        owners = np.arange(len(column)).repeat(column.value_lengths().fill_null(0))
        return members._replace(owners=owners[members.owners])
    if isinstance(column, pa.StructArray):
        fields = dict(zip(column.type.names, column.flatten(), strict=True))
        found = [_in_column(fields[key], tree[key]) if key in fields else None for key in tree if key]
        return _in_order(list(filter(None, found))) if found and all(found) else None
    return None


def _in_values(values: list[Any], tree: Tree, field: str, problems: dict[int, str | None]) -> _Found:
    parts, ends = list[str](), [0]
    for row, value in enumerate(values):
        if not _collect(value, tree, parts):
            problems[row] = field
        ends.append(len(parts))
    return _Found(pa.array(parts, pa.large_binary()), np.arange(len(values)).repeat(np.diff(ends)))


def _type_like(value: Any, tree: Tree) -> pa.DataType:
    if isinstance(value, list):
        return pa.list_(_type_like(value[0] if value else None, tree))
    if isinstance(value, str) or not (keys := list(filter(None, tree))):
        return pa.large_string()
    return pa.struct({key: _type_like(value.get(key) if isinstance(value, dict) else None, tree[key]) for key in keys})


def _collect(value: Any, tree: Tree, parts: list[str]) -> bool:
    """Tells whether each object on the way is one that a path leads into. Loops, as `all` costs thrice as much."""
    if isinstance(value, str):
        if _HERE in tree:
            parts.append(value)
    elif isinstance(value, dict):
        for key in tree:
            if key and not _collect(value.get(key), tree[key], parts):
                return False
        return len(tree) > (_HERE in tree)
    elif isinstance(value, list | tuple):
        for member in value:
            if not _collect(member, tree, parts):
                return False
    return True


def _replaced(value: Any, tree: Tree, next_part: Callable[[], str]) -> Any:
    if isinstance(value, str):
        return next_part() if value and _HERE in tree else value
    if isinstance(value, dict):
        value = value.copy()
        for key, within in tree.items():
            if key and key in value:
                value[key] = _replaced(value[key], within, next_part)
    elif isinstance(value, list | tuple):
        members = [_replaced(member, tree, next_part) for member in value]
        return members if isinstance(value, list) else tuple(members)
    return value


def _split(texts: Ragged, seams: Ragged) -> list[str]:
    """The parts of all the texts."""
    bounds = offsets_of(seams.sizes)
    at = np.arange(bounds[-1]) + (seams.starts - bounds[:-1]).repeat(seams.sizes)
    cuts = seams.values[at] + texts.starts.repeat(seams.sizes)
    starts, ends = np.insert(cuts + len(SEAM), bounds[:-1], texts.starts), np.insert(cuts, bounds[1:], texts.ends)
    return to_arrow_strings(Ragged(texts.values, starts, ends)).to_pylist()


def paths_in(value: Any, prefix: str = "") -> list[str]:
    """The fields of a record, as `--text-field` would name them."""
    if isinstance(value, Mapping) and value:
        return [path for key, item in value.items() for path in paths_in(item, f"{prefix}.{key}" if prefix else key)]
    if isinstance(value, list | tuple) and any(isinstance(member, Mapping) for member in value):
        return list(dict.fromkeys(path for member in value for path in paths_in(member, f"{prefix}[]")))
    return [prefix] * bool(prefix)
