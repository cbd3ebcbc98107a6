"""Batches of a useful size, from chunks that may each hold one small file or a hundred thousand short lines."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from taojin.io.reading import CHUNK_BYTES, Parsed
from taojin.plan.runner import ARRAYS, Documents
from taojin.text.kernels.jit import Array
from taojin.text.kernels.ragged import concatenate

MOST_ROWS = 32768
# Each batch has a fixed cost. But two whole chunks together are no quicker, and take 100 MB more.
_ENOUGH_BYTES, _ENOUGH_ROWS = CHUNK_BYTES * 3 // 4, MOST_ROWS // 2


def documents_of(parsed: Parsed, source: str | Sequence[str], positions_before: int) -> Documents:
    size = len(parsed.positions)
    return Documents(
        parsed.records,
        parsed.texts,
        *places_of(parsed.positions + positions_before, source),
        np.full(size, parsed.drops or None, object),
        np.full(size, parsed.is_html or False, bool),
        np.full(size, parsed.truncated or None, object),
        np.full(size, parsed.members or None, object),
        parsed.seams,
        parsed.read,
    )


def places_of(positions: Array, source: str | Sequence[str]) -> tuple[Array, Array]:
    """The source and position of each. Files that were gathered in one chunk are each a source with one position."""
    if isinstance(source, str):
        return np.array([source], object).repeat(len(positions)), positions
    return np.array(source, object)[positions - 1], np.ones_like(positions)


def in_batches(parts: Iterable[Documents]) -> Iterator[Documents]:
    held: list[Documents] = []
    size = rows = 0
    for part in filter(len, parts):
        if held and not (held[0].read == part.read and held[0].records.joins(part.records)):
            yield from _split(_joined(held))
            held, size, rows = [], 0, 0
        held.append(part)
        size, rows = size + int(part.texts.sizes.sum()), rows + len(part)
        if size >= _ENOUGH_BYTES or rows >= _ENOUGH_ROWS:
            yield from _split(_joined(held))
            held, size, rows = [], 0, 0
    if held:
        yield from _split(_joined(held))


def _joined(parts: list[Documents]) -> Documents:
    if len(parts) == 1:
        return parts[0]
    arrays: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS}
    seams = concatenate([part.seams for part in parts if part.seams]) if parts[0].seams else None
    records = parts[0].records.joined([part.records for part in parts[1:]])
    return replace(parts[0], records=records, texts=concatenate([part.texts for part in parts]), seams=seams, **arrays)


def _split(documents: Documents) -> Iterable[Documents]:
    if len(documents) <= MOST_ROWS:
        return [documents]
    return map(documents.take, np.array_split(np.arange(len(documents)), len(documents) // MOST_ROWS + 1))
