from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from typing import ClassVar

import numpy as np
import pyarrow as pa

from taojin.shuffle.corpus import Corpus, verdicts
from taojin.shuffle.grouping import Block
from taojin.shuffle.tasks import Attempt
from taojin.steps.base import CorpusStep, option
from taojin.steps.batch import Batch
from taojin.steps.duplicates.buckets import link_buckets
from taojin.text.ragged import views
from taojin.text.rewrite import fold_texts

_ENTRY_BYTES = 28


class Exact(CorpusStep):
    """Drop texts that have the same SHA-256 as a kept one. The first 128 bits are compared."""

    fold: bool = option(True, "Match texts that differ only in case and character width")

    reasons: ClassVar = {"duplicate": "the same text as a kept document"}

    def keys(self, batch: Batch) -> Mapping[str, pa.Array]:
        texts = fold_texts(batch.utf8) if self.fold else batch.utf8
        digests = np.frombuffer(b"".join([sha256(text).digest() for text in views(texts)]), "<i8").reshape(-1, 4)
        return {"key": pa.array(digests[:, 0]), "check": pa.array(digests[:, 1])}

    def decide(self, corpus: Corpus) -> list[Block]:
        return link_buckets(corpus, _as_they_are, _ENTRY_BYTES, 1, partial(_drop_equal, regions=len(corpus.regions)))


def _as_they_are(keys: pa.Table) -> pa.Table:
    return keys


def _drop_equal(attempt: Attempt, copies: pa.Table, best: pa.Table, regions: int) -> list[Block]:
    equal = copies["check"].to_numpy() == best["check"].to_numpy()
    return verdicts(
        attempt, copies["rank"].to_numpy()[equal], best["rank"].to_numpy()[equal], np.ones(equal.sum()), regions
    )
