from collections.abc import Callable, Mapping
from functools import partial
from hashlib import sha256
from typing import ClassVar

import numpy as np
import pyarrow as pa

from taojin.shuffle.corpus import FORMER, Corpus, copies
from taojin.shuffle.grouping import Block
from taojin.shuffle.matrices import from_sparse_column, to_sparse_column
from taojin.shuffle.tasks import Attempt
from taojin.steps.base import OnlineStep, option
from taojin.steps.batch import Batch
from taojin.steps.duplicates.buckets import link_buckets, to_best
from taojin.steps.duplicates.former import is_fair
from taojin.steps.duplicates.settle import announce, settle
from taojin.text.kernels.edits import edits_between
from taojin.text.kernels.jit import Array
from taojin.text.kernels.ragged import Ragged, views
from taojin.text.matching.folding import fold_texts

_ENTRY_BYTES = 28


class Exact(OnlineStep):
    """Drop texts that have the same SHA-256 as a kept one. The first 128 bits are compared."""

    fold: bool = option(True, "Match texts that differ only in case, width or Chinese script. Code must be the same")

    reasons: ClassVar = {"duplicate": "the same text as a kept document"}

    def _digests(self, batch: Batch) -> tuple[Array, Array, Array]:
        """Each document's; and the documents whose digest was another in version 0.1, with those."""
        rows, former = np.zeros(0, np.int64), np.zeros((0, 2), np.int64)
        if not self.fold:
            return _sha256(batch.utf8), rows, former
        compared, code = fold_texts(batch.utf8, one_script=True), np.flatnonzero(batch.is_program)
        digests = _sha256(compared)
        if batch.meets_index:
            as_released = fold_texts(batch.utf8)
            rows = np.union1d(edits_between(np.arange(len(batch)), as_released, compared).rows, code)
            former = _sha256(as_released.take(rows))
        # Inverted, so that a program in lower case is not taken for the former digest of another.
        digests[code] = ~_sha256(batch.utf8.take(code))
        return digests, rows, former

    def sketch(self, batch: Batch) -> tuple[Array, Array, Array]:
        digests, rows, former = self._digests(batch)
        both = np.concatenate([digests, former])
        return both[:, :1], both[:, 1:].copy().view(np.uint8), rows

    def likeness(self, first: Array, second: Array) -> Array:
        return (first == second).all(axis=1).astype(np.float64)

    def keys(self, batch: Batch) -> Mapping[str, pa.Array]:
        digests, rows, former = self._digests(batch)
        key, check = map(pa.array, digests.T)
        return {"key": key, "check": check, FORMER: to_sparse_column(former, rows, len(batch))}

    def decide(self, corpus: Corpus) -> list[Block]:
        # With an index, the best of some copies may go for its former digest. Then the others must not go for it.
        write = announce if corpus.has_index else copies
        on_links = partial(_drop_equal, write=write, regions=len(corpus.regions))
        found = link_buckets(corpus, _entries, corpus.documents * _ENTRY_BYTES, to_best(1), on_links)
        return settle(corpus, found) if corpus.has_index else found


def _sha256(texts: Ragged) -> Array:
    """The first 128 bits for each text, as two numbers."""
    return np.frombuffer(b"".join([sha256(text).digest() for text in views(texts)]), "<i8").reshape(-1, 4)[:, :2].copy()


def _entries(attempt: Attempt, keys: pa.Table) -> pa.Table:
    own = keys.select(["key", "check", "rank"]).append_column("is_former", pa.repeat(False, keys.num_rows))
    if FORMER not in keys.column_names:  # those of the index
        return own
    rows, digests = from_sparse_column(keys[FORMER], 16, "<i8")
    key, check = digests.T
    former = {"key": key, "check": check, "rank": keys["rank"].take(rows), "is_former": pa.repeat(True, len(rows))}
    return pa.concat_tables([own, pa.table(former)])


def _drop_equal(
    attempt: Attempt, entries: pa.Table, members: Array, best: Array, write: Callable[..., list[Block]], regions: int
) -> list[Block]:
    checks, ranks = entries["check"].to_numpy(), entries["rank"].to_numpy()
    equal = (checks[members] == checks[best]) & is_fair(entries, members, best)
    return write(attempt, ranks[members[equal]], ranks[best[equal]], np.ones(equal.sum()), regions)
