"""MinHash signatures of shingles of tokens, stored as one byte a value."""

import hashlib
from functools import cache

import numpy as np

from taojin.text.kernels.hashing import combine, roll, roll_weight
from taojin.text.kernels.jit import Array, helper, kernel
from taojin.text.kernels.lanes import LANES, least_products
from taojin.text.kernels.ragged import Ragged, row
from taojin.text.kernels.tokens import is_word, sequence_hash

_BYTE_MIXER = np.uint32(0x9E3779B1)
_CHANCE = 1 / 256


def signatures(tokens: Ragged, values: int, shingle: int) -> Array:
    """A row of `values` bytes for each document. A text shorter than a shingle is one shingle."""
    return _signatures(tokens, _factors(values + LANES), values, shingle)


def similarity(first: Array, second: Array) -> Array:
    """The estimated Jaccard similarity of each pair of rows, less the chance that two bytes agree."""
    agreement = np.count_nonzero(first == second, axis=1) / first.shape[1]
    return (agreement - _CHANCE) / (1 - _CHANCE)


@cache
def _factors(values: int) -> Array:
    """Multiplying by an odd number permutes the 32-bit integers, and the shingles' hashes are already random."""
    return np.frombuffer(hashlib.shake_128(b"taojin minhash").digest(4 * values), "<u4") | np.uint32(1)


@kernel
def _signatures(tokens: Ragged, factors: Array, values: int, shingle: int) -> Array:
    """There are LANES more factors than values, since they are taken so many at a time."""
    out, most = np.empty((len(tokens.starts), values), np.uint8), 1
    for document in range(len(out)):
        most = max(most, len(row(tokens, document)))
    hashes, low, high = np.empty(most, np.int64), np.empty(most, np.uint32), np.empty(most, np.uint32)
    least = np.empty(len(factors), np.uint32)
    for document in range(len(out)):
        count = _hash_shingles(row(tokens, document), shingle, hashes)
        for index in range(count):
            mixed = combine(1, hashes[index])
            low[index], high[index] = mixed, mixed >> 32
        # Using both halves of each hash keeps short texts apart in a huge corpus.
        _minimise(low[:count], factors, least, 0, values // 2)
        _minimise(high[:count], factors, least, values // 2, values)
        _shorten(least, out[document])
    return out


@helper
def _hash_shingles(tokens: Array, shingle: int, hashes: Array) -> int:
    """Returns how many hashes it wrote. They are not mixed yet."""
    words = value = 0
    for index in range(len(tokens)):
        hashes[np.uint64(words)], words = combine(1, tokens[index]["hash"]), words + is_word(tokens[index])
    if words == 0:  # only punctuation, or nothing
        hashes[0], words = sequence_hash(tokens), 1
    length, weight = min(shingle, words), roll_weight(shingle)
    for index in range(length):
        value = roll(value, hashes[index], 0, 0)
    for start in range(words - length):
        hashes[start], value = value, roll(value, hashes[np.uint64(start + length)], hashes[start], weight)
    hashes[words - length] = value
    return words - length + 1


@helper
def _minimise(hashes: Array, factors: Array, least: Array, start: int, end: int) -> None:
    """It may write beyond `end`."""
    for first in range(start, end, LANES):
        least_products(hashes, factors[first:], least[first:])


@helper
def _shorten(least: Array, signature: Array) -> None:
    """To the high byte of a mix, since the low bits of a product depend on too little of the shingle."""
    for value in range(len(signature)):
        signature[value] = np.uint32(least[value] * _BYTE_MIXER) >> 24


@kernel
def band_keys(signatures: Array, bands: int) -> Array:
    """A hash of each band of each signature, band by band within a document."""
    keys, rows = np.empty((len(signatures), bands), np.int64), signatures.shape[1] // bands
    for document in range(len(signatures)):
        signature, own = signatures[document], keys[document]
        for band in range(bands):
            own[band] = combine(1, band)
        for value in range(rows):  # the bands take turns, so that none waits for its own last hash
            for band in range(bands):
                own[band] = combine(own[band], signature[np.uint64(band * rows + value)])
    return keys.ravel()
