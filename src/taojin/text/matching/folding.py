"""Private copies of texts for matching, with case and width folded, and on request Chinese in one script."""

from functools import cache

import numpy as np

from taojin.text.kernels.characters import byte_at, decode, encode, fold, properties
from taojin.text.kernels.jit import Array, helper, kernel, unsigned
from taojin.text.kernels.ragged import Arena, Ragged, row
from taojin.text.kernels.rewrite import copy_bytes
from taojin.text.kernels.vector import bit_length, four_bytes, next_wide
from taojin.text.matching.han import usual_form, usual_forms

_TABLED, _MOST_BYTES = 1 << 16, 4  # code points, and the bytes of one


def fold_texts(texts: Ragged, one_script: bool = False) -> Ragged:
    # A character grows by half at most: two bytes to three.
    arena, offsets = Arena(np.uint8), np.zeros(len(texts.starts) + 1, np.int64)
    _fold(texts, *_tables(one_script), arena.room(texts.sizes.sum() * 3 // 2 + _MOST_BYTES), offsets)
    return arena.claim(offsets)


@cache
def _tables(one_script: bool) -> tuple[Array, Array]:
    forms = usual_forms() if one_script else np.zeros(0, np.int32)
    return forms, _spell_all(forms)


@kernel
def _spell_all(forms: Array) -> Array:
    """What each character of up to three bytes becomes, as its UTF-8 in one integer."""
    spellings, utf8 = np.empty(_TABLED, np.uint32), np.empty(_MOST_BYTES, np.uint8)
    for code in range(_TABLED):
        utf8[:] = 0
        encode(utf8, 0, _folded(code, forms))
        spellings[code] = four_bytes(utf8, 0)
    return spellings


@helper
def _folded(code: int, forms: Array) -> int:
    return usual_form(fold(code, properties(code)), forms)


@kernel
def _fold(texts: Ragged, forms: Array, spellings: Array, out: Array, offsets: Array) -> None:
    size = 0
    for document in range(len(texts.starts)):
        text, index = row(texts, document), 0
        while index < len(text):
            wide = next_wide(text, index)
            index, size = _fold_wide(text, wide, forms, spellings, out, copy_bytes(text, index, wide, out, size))
        offsets[document + 1] = size
    for index in range(size):
        out[index] |= 0x20 * (np.uint8(out[index] - 0x41) < 26)


@helper
def _fold_wide(text: Array, index: int, forms: Array, spellings: Array, out: Array, size: int) -> tuple[int, int]:
    """Up to the next ASCII, and returns where it ends in both. It does not branch on whether a character changes."""
    while index < len(text) and byte_at(text, index) >= 0x80:
        code, width = decode(text, index)
        if code < _TABLED:
            spelling = spellings[unsigned(code)] + 0  # of 64 bits
            for place in range(_MOST_BYTES):
                out[unsigned(size + place)] = spelling >> 8 * place
            size += bit_length(spelling) + 7 >> 3
        else:
            size = encode(out, size, _folded(code, forms))
        index += width
    return index, size
