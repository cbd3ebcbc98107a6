"""What each character is: its kind, its script, and its form with case and width folded.

The facts come from `characters.npz`, which `scripts/build_character_table.py` writes. A shipped table gives the same
tokens on every Python version.
"""

from pathlib import Path

import numpy as np

from taojin.text.kernels.jit import Array, helper, kernel
from taojin.text.kernels.layout import BLOCK_BITS, FOLD_SHIFT, KIND_MASK, RARE_HAN, SCRIPT_MASK, SCRIPT_SHIFT

with np.load(Path(__file__).with_suffix(".npz")) as _table:
    _BLOCK_STARTS, _PROPERTIES = _table["block_starts"], _table["properties"]


@helper
def byte_at(text: Array, index: int) -> int:
    # An unsigned index spares Numba's test for negative ones.
    return np.int64(text[np.uint64(index)])  # type: ignore[return-value]


@helper
def decode(text: Array, index: int) -> tuple[int, int]:
    """The code point at `index` of valid UTF-8, and its size in bytes."""
    lead = byte_at(text, index)
    if lead < 0x80:
        return lead, 1
    second = byte_at(text, index + 1) & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, 2
    third = byte_at(text, index + 2) & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, 3
    return (lead & 0x07) << 18 | second << 12 | third << 6 | byte_at(text, index + 3) & 0x3F, 4


@helper
def encode(out: Array, index: int, code: int) -> int:
    """Write a code point as UTF-8, and return the index after it."""
    if code < 0x80:
        out[index] = code
        return index + 1
    size = 2 if code < 0x800 else 3 if code < 0x10000 else 4
    for place in range(size - 1, 0, -1):
        out[index + place] = 0x80 | code & 0x3F
        code >>= 6
    out[index] = (0xF00 >> size) & 0xFF | code
    return index + size


@helper
def char_start(text: Array, index: int) -> int:
    """The first byte of the character that covers `index`."""
    while 0 < index < len(text) and byte_at(text, index) & 0xC0 == 0x80:
        index -= 1
    return index


@helper
def properties(code: int) -> int:
    block = np.int64(_BLOCK_STARTS[np.uint64(code >> BLOCK_BITS)])
    return np.int64(_PROPERTIES[np.uint64(block + (code & (1 << BLOCK_BITS) - 1))])  # type: ignore[return-value]


def properties_of_all(codes: Array) -> Array:
    """For building tables."""
    return _PROPERTIES[_BLOCK_STARTS[codes >> BLOCK_BITS] + (codes & (1 << BLOCK_BITS) - 1)]


@helper
def kind_of(props: int) -> int:
    return props & KIND_MASK


@helper
def script_of(props: int) -> int:
    return props >> SCRIPT_SHIFT & SCRIPT_MASK


@helper
def fold(code: int, props: int) -> int:
    return code + (props >> FOLD_SHIFT)


@helper
def is_digit(byte: int) -> bool:
    return 0x30 <= byte <= 0x39


@helper
def is_ascii_letter(byte: int) -> bool:
    return 0x61 <= byte | 0x20 <= 0x7A


@helper
def is_blank(byte: int) -> bool:
    return byte == 0x20 or byte == 0x09 or byte == 0x0D


@helper
def starts_with(text: Array, index: int, prefix: Array) -> bool:
    if index < 0 or index + len(prefix) > len(text):
        return False
    matched = 0
    while matched < len(prefix) and byte_at(text, index + matched) == prefix[matched]:
        matched += 1
    return matched == len(prefix)


def count_rare_han(text: str) -> int:
    return _count_flagged(np.frombuffer(text.encode("utf-32-le"), np.uint32), RARE_HAN)


@kernel
def _count_flagged(codes: Array, flag: int) -> int:
    count = 0
    for code in codes:
        count += properties(np.int64(code)) & flag != 0  # type: ignore[arg-type]
    return count


def literal(text: str) -> Array:
    """A string as kernels take it."""
    return np.frombuffer(text.encode(), np.uint8)


def byte_set(members: str) -> Array:
    """A table that tells, for each byte, whether it is one of these ASCII characters."""
    return np.isin(np.arange(256), literal(members))
