"""From the spans that a kernel found to edits. A span is a row of document, start and end."""

from collections.abc import Callable

import numpy as np

from taojin.steps.batch import Batch
from taojin.text.analysis.code import CODE, find_code
from taojin.text.kernels.edits import Edits, edits_between
from taojin.text.kernels.jit import Array
from taojin.text.kernels.ragged import Ragged, from_strings, views

Cleaner = Callable[[Ragged], Edits]


def clean(batch: Batch, cleaners: list[Cleaner]) -> None:
    """Apply each in turn to the documents that are not programs."""
    rows = np.flatnonzero(~batch.is_program)
    texts = batch.utf8.take(rows)
    for cleaner in cleaners:
        edits = cleaner(texts)
        if len(edits.rows):
            batch.splice(renumbered(edits, rows))
            texts = batch.utf8.take(rows)


def renumbered(edits: Edits, rows: Array) -> Edits:
    """The edits of `texts.take(rows)` as edits of `texts`."""
    return edits._replace(rows=rows[edits.rows])


def outside_code(texts: Ragged, rows: Array, places: Array) -> Array:
    """Which of these places, given in order, are outside code and formulas. Only their documents are searched."""
    if not len(rows):
        return np.zeros(0, bool)
    is_first = np.diff(rows, prepend=-1) > 0
    code = find_code(texts.take(rows[is_first]))
    return code.values[code.starts[is_first.cumsum() - 1] + np.minimum(places, texts.sizes[rows] - 1)] != CODE


def contents(texts: Ragged, spans: Array) -> Ragged:
    firsts = texts.starts[spans[:, 0]]
    return Ragged(texts.values, firsts + spans[:, 1], firsts + spans[:, 2])


def rewritten(texts: Ragged, spans: Array, change: Callable[[str], str]) -> Edits:
    """An edit for each span that `change` alters, without the start and the end that stay."""
    if not len(spans):
        return Edits.cuts(*spans.T)
    old = contents(texts, spans)
    found = edits_between(np.arange(len(spans)), old, from_strings([change(str(view, "utf-8")) for view in views(old)]))
    rows, starts, _ = spans[found.rows].T
    return Edits(rows.copy(), starts + found.starts, starts + found.ends, found.new)
