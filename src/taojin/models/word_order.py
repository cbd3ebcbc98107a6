"""Whether a text's words stand in an order that someone chose.

For each pair of neighbouring tokens, the model gives the log odds that they were written together and not thrown
together by a shuffle. Unlike a language model it has no opinion on a pair unlike any that it has seen, so old and
unusual language passes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from taojin.models.files import SHIPPED, loading
from taojin.text.kernels.characters import byte_at, byte_set
from taojin.text.kernels.hashing import combine, seen_before
from taojin.text.kernels.jit import Array, Record, helper, kernel
from taojin.text.kernels.lanes import FEW_LANES, product_of_sums
from taojin.text.kernels.layout import DIGIT, LETTER, PUNCTUATION, SYMBOL, UNSPACED
from taojin.text.kernels.ragged import Ragged, row
from taojin.text.kernels.rewrite import mark
from taojin.text.kernels.sampling import fetch_next_stretch, stretch
from taojin.text.kernels.tokens import MIXED, is_word
from taojin.text.kernels.vector import prefetch
from taojin.text.matching.han import usual_form, usual_forms

VECTORS, WIDTH, WEIGHTS = 1 << 14, FEW_LANES, 1 << 19
VECTOR_UNITS, WEIGHT_UNITS = 64, 48  # for a nat
# A pair's features: where its two words and their shapes have their vectors, and where it has four weights.
FIRST_WORD, FIRST_SHAPE, SECOND_WORD, SECOND_SHAPE, FIRST_WEIGHT, FEATURES = 0, 1, 2, 3, 4, 8
_GLUED, _SPACED, _NEW_LINE = range(3)
_NOTATION = byte_set("()[]{}-*/\\_%#")
_TOKENS_READ, _STRETCHES = 400, 4
_BENEFIT_OF_DOUBT = 15  # as if so many more pairs had been seen, none of them odd
# How much a pair counts against a text, by its log odds. An unfamiliar subject gives many that are slightly odd, but
# only chance gives those that nobody writes, such as "the of".
_STEPS_A_NAT, _MOST_NATS = 8, 4
_ODDNESS = np.interp(
    np.arange(-_MOST_NATS * _STEPS_A_NAT, _MOST_NATS * _STEPS_A_NAT + 1) / _STEPS_A_NAT,
    (-4, -3.4, -2.6, -1.9, -1.1, -0.4, 0.4, 1.1, 2.6),
    (10, 9, 5.8, 2, 1.2, 0.1, 0, -1.3, -3),
)
# About one in 500 sound texts of sources that a model was not trained on is odder than this.
_MOST_SOUND_ODDNESS = {"en": 5.0, "zh": 3.6, "code": 9.5}


class WordOrderModel(NamedTuple):
    before: Array  # int8 vectors, of a word that stands first in a pair
    after: Array
    weights: Array

    def oddness(self, texts: Ragged, tokens: Ragged, spares_formulas: bool) -> Array:
        """The sum over each text's pairs, by the root of their number: more pairs make the same mean surer."""
        return _oddness(texts, tokens, self, usual_forms(), spares_formulas)


def disorder_of(name: str, texts: Ragged, tokens: Ragged) -> Array:
    """By a shipped model, on a scale where sound text stays under 0.5."""
    if not len(texts.starts):
        return np.zeros(0)
    return _shipped(name).oddness(texts, tokens, name != "code") / _MOST_SOUND_ODDNESS[name] / 2


@cache
def _shipped(name: str) -> WordOrderModel:
    with loading(SHIPPED / f"word_order_{name}.npz", "word_order") as (_, arrays):
        return WordOrderModel(**arrays)


@helper
def find_pairs(text: Array, tokens: Array, forms: Array, pairs: Array) -> int:
    """Write a row of features for each pair, and return how many. `forms` folds the two Chinese scripts."""
    first = first_shape = 0
    for index in range(len(tokens)):
        token, (second, second_shape) = tokens[index], _word_and_shape(text, tokens, index, forms)
        is_unspaced = token["kind"] == UNSPACED or tokens[max(index - 1, 0)]["kind"] == UNSPACED
        gap = _GLUED if token["glued"] or is_unspaced else _SPACED
        gap = _NEW_LINE if _opens_line(text, token["start"]) else gap
        if index:
            pair = pairs[index - 1]
            pair[FIRST_WORD], pair[FIRST_SHAPE] = first & VECTORS - 1, combine(first_shape, gap) & VECTORS - 1
            pair[SECOND_WORD], pair[SECOND_SHAPE] = second & VECTORS - 1, combine(second_shape, gap) & VECTORS - 1
            pair[FIRST_WEIGHT] = combine(first + gap, second) & WEIGHTS - 1
            pair[FIRST_WEIGHT + 1] = combine(first + gap, second_shape) & WEIGHTS - 1
            pair[FIRST_WEIGHT + 2] = combine(first_shape + gap, second) & WEIGHTS - 1
            pair[FIRST_WEIGHT + 3] = combine(first_shape + gap, second_shape) & WEIGHTS - 1
        first, first_shape = second, second_shape
    return max(len(tokens) - 1, 0)


@helper
def _opens_line(text: Array, start: int) -> bool:
    while start > 0 and (byte_at(text, start - 1) == 0x20 or byte_at(text, start - 1) == 0x09):
        start -= 1
    return start > 0 and byte_at(text, start - 1) == 0x0A


@helper
def _word_and_shape(text: Array, tokens: Array, index: int, forms: Array) -> tuple[int, int]:
    """A shape is what an unknown word still shows: its kind, its capital and its last two letters."""
    token = tokens[index]
    word, shape = token["hash"], token["kind"] + 0
    if token["kind"] == UNSPACED:
        word = usual_form(word, forms)
    elif token["kind"] == DIGIT:
        word = -np.int64(token["chars"])
    elif token["kind"] == LETTER:
        last = token["start"] + token["chars"] - 1
        ending = (byte_at(text, last - 1) << 8 | byte_at(text, last) | 0x2020) if token["chars"] > 3 else 0
        shape = ending << 8 | (byte_at(text, token["start"]) < 0x61) << 7
    elif not is_word(token):
        shape = word << 8 | shape
    return combine(1, word), combine(2, shape)


@helper
def _is_notation(token: Record) -> bool:
    """Formulas and tables put side by side what a sentence never would."""
    kind, byte = token["kind"], min(np.uint64(token["hash"]), np.uint64(0x80))
    is_mark = (kind == PUNCTUATION) & _NOTATION[byte]
    return (kind == LETTER) & (token["chars"] == 1) | is_mark | (kind == DIGIT) | (kind == MIXED) | (kind == SYMBOL)


@helper
def _prefetch_pair(pair: Array, model: WordOrderModel) -> None:
    prefetch(model.before, pair[FIRST_WORD] * WIDTH)
    prefetch(model.after, pair[SECOND_WORD] * WIDTH)
    for feature in range(FIRST_WEIGHT, FEATURES - 1):  # the last has so few values that they stay in the cache
        prefetch(model.weights, pair[feature])


@helper
def _log_odds(pair: Array, model: WordOrderModel) -> float:
    first, first_shape = model.before[np.uint64(pair[FIRST_WORD])], model.before[np.uint64(pair[FIRST_SHAPE])]
    second, second_shape = model.after[np.uint64(pair[SECOND_WORD])], model.after[np.uint64(pair[SECOND_SHAPE])]
    product, total = product_of_sums(first, first_shape, second, second_shape), 0
    for feature in range(FIRST_WEIGHT, FEATURES):
        total += model.weights[np.uint64(pair[feature])]
    return product / VECTOR_UNITS**2 + total / WEIGHT_UNITS


@kernel
def _oddness(texts: Ragged, tokens: Ragged, model: WordOrderModel, forms: Array, spares_formulas: bool) -> Array:
    sums, pairs = np.empty(len(tokens.starts)), np.empty((_TOKENS_READ, FEATURES), np.int32)
    seen, oddness = np.empty(1024, np.int64), np.empty(_TOKENS_READ)
    for document in range(len(sums)):
        own, total, counted = row(tokens, document), 0.0, _BENEFIT_OF_DOUBT
        table = seen[: 256 if len(own) < 100 else len(seen)]
        mark(table, 0, len(table), 0)
        for number in range(_STRETCHES):
            start, end = stretch(len(own), _TOKENS_READ, _STRETCHES, number)
            fetch_next_stretch(tokens, document, _TOKENS_READ, _STRETCHES, number)
            count = find_pairs(row(texts, document), own[start:end], forms, pairs)
            for index in range(count):
                _prefetch_pair(pairs[index], model)
            for index in range(count):
                nats = min(max(_log_odds(pairs[index], model), -_MOST_NATS), _MOST_NATS)
                oddness[index] = _ODDNESS[np.uint64((nats + _MOST_NATS) * _STEPS_A_NAT + 0.5)]
            was_notation = False
            for index in range(count + (count > 0)):
                is_notation = spares_formulas and _is_notation(own[np.uint64(start + index)])
                if index and not (was_notation & is_notation):
                    key = combine(pairs[max(index - 2, 0), FIRST_WORD], pairs[index - 1, FIRST_WEIGHT]) | 1 << 32
                    is_new = not seen_before(table, key)  # a refrain counts once
                    total, counted = total + oddness[index - 1] * is_new, counted + is_new
                was_notation = is_notation
        sums[document] = total / np.sqrt(counted)
    return sums
