"""What the rules have in common."""

from collections.abc import Mapping, Sequence

import numpy as np

from taojin.steps.base import Filter, option
from taojin.steps.batch import Batch
from taojin.text.kernels.jit import Array
from taojin.text.kernels.tokens import Tokenized


class ProseRule(Filter):
    spare_code: bool = option(
        True, "Leave code and formulas out of the measurements, and skip the limits that do not suit a text's kind"
    )

    def text(self, batch: Batch) -> Tokenized:
        return batch.prose if self.spare_code else batch.tokenized

    def stand_aside(self, signals: Mapping[str, Array], where: Array, *names: str) -> None:
        """Some documents have good reason to look unlike prose. They get no value, which passes every limit."""
        if self.spare_code and len(rows := np.flatnonzero(where)):
            for name in names:
                signals[name][rows] = np.nan


def by_name(names: Sequence[str], columns: Array) -> dict[str, Array]:
    """The signals in a kernel's result, which has a row for each document."""
    return dict(zip(names, columns.T, strict=True))


def share(part: Array, whole: Array) -> Array:
    """`part / whole`, with NaN for a whole of 0."""
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)


def limits(names: Sequence[str], values: Sequence[float | None]) -> dict[str, float | None]:
    return dict(zip(names, values, strict=True))
