"""64-bit hashing. Hashes are signed integers, so that they compare exactly with code points."""

import numpy as np

from taojin.text.jit import Array, helper

_TEXT_BASE = np.uint64(0x9E3779B97F4A7C15)
_MIXER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


@helper
def append_char(value: int, code: int) -> int:
    """The hash of a token that grew by one character. A token of one character hashes to its code point."""
    return np.int64(np.uint64(value) * _TEXT_BASE + np.uint64(code))  # type: ignore[return-value]


@helper
def combine(value: int, other: int) -> int:
    """The hash of a sequence that grew by one hash. Start from 0. Its low and high bits are both well mixed."""
    mixed = (np.uint64(value) * _TEXT_BASE + np.uint64(other)) * _MIXER
    return np.int64(mixed ^ (mixed >> _HALF))  # type: ignore[return-value]


@helper
def table_size(keys: int) -> int:
    """A power of two that leaves a hash table of this many keys at most half full."""
    size = 16
    while size < 2 * keys:
        size *= 2
    return size


@helper
def find_slot(table: Array, key: int) -> int:
    """The slot that holds a combined hash, or the empty one (0) where it belongs."""
    mask = len(table) - 1
    slot = key & mask
    while table[np.uint64(slot)] != 0 and table[np.uint64(slot)] != key:
        slot = (slot + 1) & mask
    return slot


@helper
def seen_before(table: Array, key: int) -> bool:
    """Add a combined hash to a set, and tell whether it was there."""
    slot = find_slot(table, key)
    seen = table[slot] != 0
    table[slot] = key
    return seen
