"""MinHash signatures of token shingles, stored as one byte a value."""

import hashlib
from functools import cache

import numpy as np

from taojin.text.hashing import combine
from taojin.text.jit import Array, helper, kernel
from taojin.text.ragged import Ragged, row
from taojin.text.tokens import is_word, sequence_hash

_SHINGLES_AT_ONCE = 1024  # so that they stay in the fastest cache
_BYTE_MIXER = np.uint32(0x9E3779B1)
_CHANCE = 1 / 256


def signatures(tokens: Ragged, values: int, shingle: int) -> Array:
    """A row of `values` bytes for each document. A text shorter than a shingle is one shingle."""
    return _signatures(tokens, *_permutations(values), shingle)


def similarity(first: Array, second: Array) -> Array:
    """The estimated Jaccard similarity of each pair of rows, less the chance that two bytes agree."""
    agreement = np.count_nonzero(first == second, axis=1) / first.shape[1]
    return (agreement - _CHANCE) / (1 - _CHANCE)


@cache
def _permutations(values: int) -> tuple[Array, Array]:
    numbers = np.frombuffer(hashlib.shake_128(b"taojin minhash").digest(8 * values), "<u4")
    return numbers[::2] | np.uint32(1), numbers[1::2].copy()


@kernel
def _signatures(tokens: Ragged, factors: Array, offsets: Array, shingle: int) -> Array:
    out = np.empty((len(tokens.starts), len(factors)), np.uint8)
    words, halves = np.empty(_SHINGLES_AT_ONCE + shingle, np.int64), np.empty((2, _SHINGLES_AT_ONCE), np.uint32)
    least = np.empty(len(factors), np.uint32)
    for document in range(len(out)):
        _minimise_document(row(tokens, document), shingle, factors, offsets, words, halves, least)
        for value in range(len(least)):
            # The low bits of a product depend on too little of the shingle.
            out[document, value] = np.uint32(least[value] * _BYTE_MIXER) >> 24
    return out


@helper
def _minimise_document(
    tokens: Array, shingle: int, factors: Array, offsets: Array, words: Array, halves: Array, least: Array
) -> None:
    for value in range(len(least)):
        least[value] = 0xFFFFFFFF
    index = held = 0
    while True:
        first_pass = index == 0
        while index < len(tokens) and held < _SHINGLES_AT_ONCE + shingle - 1:
            token = tokens[np.uint64(index)]
            words[np.uint64(held)], held, index = token["hash"], held + is_word(token), index + 1
        if first_pass and held == 0:  # only punctuation, or nothing
            words[0], held = sequence_hash(tokens), 1
        count = _hash_shingles(words[:held], min(shingle, held) if first_pass else shingle, halves)
        _minimise(halves, count, factors, offsets, least)
        if index == len(tokens):
            return
        for place in range(shingle - 1):
            words[place] = words[count + place]
        held = shingle - 1


@helper
def _hash_shingles(words: Array, shingle: int, halves: Array) -> int:
    count = len(words) - shingle + 1
    for start in range(count):
        value = 1
        for index in range(start, start + shingle):
            value = combine(value, words[np.uint64(index)])
        halves[0, start], halves[1, start] = value, value >> 32
    return count


@helper
def _minimise(halves: Array, count: int, factors: Array, offsets: Array, least: Array) -> None:
    """32-bit multiply-adds, which vectorise. Using both halves of a hash keeps short texts apart in a huge corpus."""
    for value in range(len(least)):
        shingles, factor, offset, smallest = halves[value & 1], factors[value], offsets[value], least[value]
        for index in range(count):
            smallest = min(smallest, np.uint32(shingles[index] * factor + offset))
        least[value] = smallest


@kernel
def band_keys(signatures: Array, bands: int) -> Array:
    """A hash of each band of each signature, band by band within a document."""
    keys, rows = np.empty(len(signatures) * bands, np.int64), signatures.shape[1] // bands
    for document in range(len(signatures)):
        for band in range(bands):
            key = combine(1, band)
            for value in range(band * rows, (band + 1) * rows):
                key = combine(key, signatures[document, value])
            keys[document * bands + band] = key
    return keys
