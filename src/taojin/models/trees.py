"""Boosted trees over a table: a named column of bytes for each feature, and a row for each thing to judge.

Each tree asks the same six questions of every row ("is this column above that limit?"), and the six answers number its
leaf. With no branches to follow, vector instructions answer for many rows at once.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from taojin.models.files import require
from taojin.text.kernels.jit import Array, helper, kernel

Table = Mapping[str, Array]

DEPTH = 6
_ROWS_AT_ONCE, _TREES_AT_ONCE = 1024, 4


class Trees(NamedTuple):
    """The first three have a row for each tree."""

    columns: Array  # uint16: indexes into `names`
    limits: Array  # uint8
    leaves: Array  # float32
    names: tuple[str, ...]

    def scores(self, table: Table) -> Array:
        """The log-odds of each row."""
        matrix = matrix_of(table, self.names)
        scores = np.zeros(matrix.shape[1], np.float32)
        add_trees(matrix, self.columns, self.limits, self.leaves, scores)
        return scores

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        return {f"{prefix}_{name}": np.asarray(value) for name, value in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str, known: Collection[str]) -> "Trees":
        """`known` are the columns that the caller's tables have."""
        columns, limits, leaves, names = (arrays[f"{prefix}_{name}"] for name in cls._fields)
        trees = cls(
            np.ascontiguousarray(columns, np.uint16),
            np.ascontiguousarray(limits, np.uint8),
            np.ascontiguousarray(leaves, np.float32),
            tuple(map(str, names)),
        )
        require(columns.shape == limits.shape == (len(leaves), DEPTH) and leaves.shape[1:] == (1 << DEPTH,), "trees")
        require(trees.columns.max() < len(names) and set(trees.names) <= set(known), "features")
        return trees


def matrix_of(table: Table, names: Collection[str]) -> Array:
    """A row for each of these columns, which must hold bytes or booleans."""
    return np.concatenate([table[name] for name in names], dtype=np.uint8, casting="safe").reshape(len(names), -1)


def log_scale(amounts: ArrayLike) -> Array:
    """Amounts from 1/16 to 250 million as a column, in eight steps for each doubling. Less is 0."""
    return _log_scale(np.ascontiguousarray(amounts, np.float32).view(np.int32))


def linear_scale(values: ArrayLike, low: float = 0, high: float = 1) -> Array:
    """Values from `low` to `high` as a column. They may not be NaN."""
    return _linear_scale(np.ascontiguousarray(values, np.float32), np.float32(low), np.float32(255 / (high - low)))


@kernel
def _log_scale(bits: Array) -> Array:
    """A float's exponent and its first three binary places are a logarithm, and the same on every machine."""
    column = np.empty(len(bits), np.uint8)
    for index in range(len(bits)):
        column[index] = min(max((bits[index] >> 20) - (127 - 4) * 8, 0), 255)
    return column


@kernel
def _linear_scale(values: Array, low: np.float32, steps: np.float32) -> Array:
    column = np.empty(len(values), np.uint8)
    for index in range(len(values)):
        column[index] = np.int32(min(max((values[index] - low) * steps, np.float32(0)), np.float32(255)))
    return column


@kernel
def add_trees(matrix: Array, columns: Array, limits: Array, leaves: Array, scores: Array) -> None:
    room = np.empty((_TREES_AT_ONCE, _ROWS_AT_ONCE), np.uint8)
    for start in range(0, len(scores), _ROWS_AT_ONCE):
        block = scores[start : start + _ROWS_AT_ONCE]
        for first in range(0, len(leaves), _TREES_AT_ONCE):
            for tree in range(first, min(first + _TREES_AT_ONCE, len(leaves))):
                for level in range(DEPTH):
                    answer(matrix[columns[tree, level], start:], limits[tree, level], room[tree - first, : len(block)])
            _add_leaves(leaves[first : first + _TREES_AT_ONCE], room, block)


@helper
def answer(column: Array, limit: int, reached: Array) -> None:
    """Shift one more answer into each row's leaf number. Six of them replace all that was there."""
    for index in range(len(reached)):
        reached[index] = (reached[index] << 1 | (column[index] > limit)) & (1 << DEPTH) - 1


@helper
def _add_leaves(leaves: Array, reached: Array, scores: Array) -> None:
    """Of a few trees, which saves loads and stores of the scores."""
    if len(leaves) == _TREES_AT_ONCE:
        for index in range(len(scores)):
            total = scores[index]
            for tree in range(_TREES_AT_ONCE):
                total += leaves[tree, reached[tree, index]]
            scores[index] = total
    else:
        for tree in range(len(leaves)):
            for index in range(len(scores)):
                scores[index] += leaves[tree, reached[tree, index]]
