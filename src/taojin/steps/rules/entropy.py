from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from taojin.steps.base import Share, option
from taojin.steps.batch import Batch
from taojin.steps.rules.prose_rule import ProseRule
from taojin.steps.rules.rulings import find_rulings
from taojin.text.kernels.characters import byte_at, char_start, decode, fold, kind_of, properties
from taojin.text.kernels.jit import Array, helper, kernel, unsigned
from taojin.text.kernels.layout import SPACE
from taojin.text.kernels.ragged import Ragged, row

_WINDOW, _MOST_WINDOWS, _LONGEST_GRAM = 256, 4, 8
_BYTES_A_WINDOW = 1024
# What a count adds to the sum of c * log2(c) when it grows from c.
_GROWTH = np.diff([count * np.log2(max(count, 1)) for count in range(_WINDOW + 1)])
# N-grams are counted in 65,536 slots. With this factor, no two pairs of letters from one alphabet share a slot.
_SPREAD, _SPACE = np.uint16(40503), 0x20


@helper
def _folded(code: int) -> int:
    return _SPACE if kind_of(properties(code)) >= SPACE else fold(code, properties(code))


_FOLDED_ASCII = np.array([_folded(code) for code in range(0x80)], np.uint8)


class Entropy(ProseRule):
    """Drop texts that are too repetitive or too random, by the entropy of their character n-grams.

    The signal is the mean over up to 4 windows of 256 n-grams, as a share of the most that a window can have, so it
    does not grow with length. A text shorter than a window is held to the low limit only. Code, and forms and tables
    drawn with many lines, pass.
    """

    min_entropy: Share = option(0.6, "too repetitive")
    max_entropy: Share = option(0.955, "too random")
    n: int = option(2, "Characters in an n-gram", ge=1, le=_LONGEST_GRAM)

    language_options: ClassVar = ("n",)
    language_defaults: ClassVar = {
        "other": {"max_entropy": 0.985},
        "Latn": {"max_entropy": 0.955},
        "Hani": {"n": 1, "min_entropy": 0.48, "max_entropy": 0.985},
        "Jpan": {"n": 1},
        "Hang": {"n": 1, "min_entropy": 0.5},
        "Ethi": {"n": 1, "min_entropy": 0.5},
    }

    signals: ClassVar = ("grams",)

    def measure(self, batch: Batch) -> Mapping[str, Array]:
        texts = batch.prose_utf8 if self.spare_code else batch.utf8
        entropy, grams = _measure(texts, self.value_for(batch, "n").astype(np.int64))
        signals = {"entropy": entropy, "grams": grams}
        self.stand_aside(signals, batch.is_kind("code") | batch.shared(find_rulings).are_many, "entropy")
        return signals

    def value_for(self, batch: Batch, name: str) -> Array:
        values = super().value_for(batch, name)
        if name == "max_entropy":  # few n-grams seldom repeat, whatever the text
            values[batch.signal(f"{batch.trail.step_name}_grams") < _WINDOW] = np.nan  # type: ignore[operator]
        return values


@kernel
def _measure(texts: Ragged, sizes: Array) -> tuple[Array, Array]:
    entropies, counts = np.empty(len(sizes)), np.zeros(len(sizes), np.int32)
    codes = np.empty(_WINDOW + _LONGEST_GRAM, np.uint16)
    slots, tallies = np.empty(_WINDOW, np.uint16), np.zeros(1 << 16, np.uint8)
    for document in range(len(sizes)):
        text, n, total = row(texts, document), sizes[document], 0.0
        windows = min(max(len(text) // _BYTES_A_WINDOW, 1), _MOST_WINDOWS)
        for window in range(windows):
            grams = _read_window(text, len(text) * window // windows, codes[: _WINDOW + n - 1]) - n + 1
            if grams > 1:
                total += grams * _window_entropy(codes, grams, n, slots, tallies)
                counts[document] += grams
        entropies[document] = total / counts[document]
    return entropies, counts


@helper
def _read_window(text: Array, index: int, codes: Array) -> int:
    """Fill `codes` with folded characters, a run of white space being one. Returns how many there were."""
    index, count, previous = char_start(text, index), 0, _SPACE
    while index < len(text) and count < len(codes):
        if byte_at(text, index) < 0x80:
            code, size = byte_at(_FOLDED_ASCII, byte_at(text, index)), 1
        else:
            code, size = decode(text, index)
            code = _folded(code)
        codes[unsigned(count)] = code
        index, count, previous = index + size, count + ((code != _SPACE) | (previous != _SPACE)), code
    return count


@helper
def _window_entropy(codes: Array, grams: int, n: int, slots: Array, tallies: Array) -> float:
    """`tallies` are zero before and after."""
    for start in range(grams):
        slots[start] = codes[start]
    for place in range(1, n):
        for start in range(grams):
            slots[start] = slots[start] * _SPREAD + codes[unsigned(start + place)]
    total = 0.0
    for start in range(grams):
        total += _GROWTH[tallies[slots[start]]]
        tallies[slots[start]] += 1
    for start in range(grams):
        tallies[slots[start]] = 0
    return max(1 - total / (grams * np.log2(grams)), 0.0)
