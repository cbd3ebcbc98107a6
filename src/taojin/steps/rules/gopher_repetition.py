from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from taojin.steps.base import Amount, Share, option
from taojin.steps.batch import Batch
from taojin.steps.rules.prose_rule import ProseRule, by_name, limits
from taojin.steps.rules.repeats import may_repeat, repeated_lines, with_length
from taojin.steps.rules.rulings import find_rulings, is_ruling
from taojin.text.kernels.hashing import combine, seen_before, table_size
from taojin.text.kernels.jit import Array, helper, kernel
from taojin.text.kernels.layout import UNSPACED
from taojin.text.kernels.ragged import row
from taojin.text.kernels.rewrite import mark
from taojin.text.kernels.sampling import fetch_tokens
from taojin.text.kernels.tokens import CHARS, Tokenized, sequence_hash
from taojin.text.kernels.vector import lowest_bit

_GRAMS = (*(f"top_{n}_gram" for n in (2, 3, 4)), *(f"repeated_{n}_grams" for n in range(5, 11)))
_SIGNALS = ("repeated_paragraphs", "repeated_paragraph_chars", "repeated_lines", "repeated_line_chars", *_GRAMS)
_GRAM_LIMITS = [f"max_{name}" for name in _GRAMS]
_LONGEST_TOP, _LONGEST, _EMPTY, _TOKENS_FETCHED = 4, 10, 0xFFFFFFFF, 256


class GopherRepetition(ProseRule):
    """Drop texts that repeat their paragraphs, lines or phrases (the Gopher rules).

    First occurrences do not count, and neither does a commonest n-gram that occurs once. Shares of characters are of
    the whole text. Scripts whose tokens are single characters have looser limits, and Thai and its like have no
    measure of repeated n-grams. Code and verse pass, and so do the n-grams of maths and of ruled tables.
    """

    max_repeated_paragraphs: Share = option(0.30, "too many paragraphs are repeats")
    max_repeated_paragraph_chars: Share = option(0.20, "too much text in repeated paragraphs")
    max_repeated_lines: Share = option(0.30, "too many lines are repeats")
    max_repeated_line_chars: Share = option(0.20, "too much text in repeated lines")
    max_top_2_gram: Amount = option(0.20, "one 2-gram is too much of the text")
    max_top_3_gram: Amount = option(0.18, "one 3-gram is too much of the text")
    max_top_4_gram: Amount = option(0.16, "one 4-gram is too much of the text")
    max_repeated_5_grams: Share = option(0.15, "too much text in repeated 5-grams")
    max_repeated_6_grams: Share = option(0.14, "too much text in repeated 6-grams")
    max_repeated_7_grams: Share = option(0.13, "too much text in repeated 7-grams")
    max_repeated_8_grams: Share = option(0.12, "too much text in repeated 8-grams")
    max_repeated_9_grams: Share = option(0.11, "too much text in repeated 9-grams")
    max_repeated_10_grams: Share = option(0.10, "too much text in repeated 10-grams")
    gram_tokens: int | None = option(
        None, "Measure n-grams in only so many tokens from the middle of a text; by default, in all", ge=50
    )

    language_defaults: ClassVar = {
        "unspaced": limits(_GRAM_LIMITS, (0.30, 0.30, 0.30, 0.55, 0.50, 0.46, 0.42, 0.39, 0.36)),
        # On characters, these drop as many Chinese pages as FineWeb-2's limits do on words.
        "Hani": limits(_GRAM_LIMITS, (0.238, 0.182, 0.166, 0.269, 0.247, 0.232, 0.218, 0.199, 0.182))
        | {"max_repeated_paragraphs": None, "max_repeated_paragraph_chars": None}
        | {"max_repeated_lines": 0.287, "max_repeated_line_chars": None},
    }

    def measure(self, batch: Batch) -> Mapping[str, Array]:
        signals = by_name(_SIGNALS, _measure(self.text(batch), self.spare_code, self.gram_tokens or 1 << 40))
        # Where a token is one letter, a short n-gram is a word or two, and any long text repeats those.
        is_japanese, is_spelt = batch.is_in(["Jpan"]), batch.is_in(["unspaced"]) & ~batch.is_in(["Hani", "Jpan"])
        for n in range(_LONGEST_TOP + 1, _LONGEST + 1):
            signals[f"repeated_{n}_grams"][is_spelt | (is_japanese & (n < 8))] = np.nan
        self.stand_aside(signals, batch.is_kind("code", "verse"), *_SIGNALS)
        # What is left between formulas, commands and rulings is much the same from line to line.
        is_frame = batch.shared(find_rulings).are_many | (2 * batch.prose_utf8.sizes < batch.utf8.sizes)
        self.stand_aside(signals, batch.is_kind("maths") | is_frame, *_GRAMS)
        self.stand_aside(signals, batch.is_kind("dialogue"), "repeated_paragraphs", "repeated_lines")
        return signals


@kernel
def _measure(text: Tokenized, spares_rulings: bool, gram_tokens: int) -> Array:
    signals = np.zeros((len(text.counts), len(_SIGNALS)))
    most = 1
    for document in range(len(signals)):
        most = max(most, len(row(text.tokens, document)) + 1)
    keys, table, hashes = (
        np.empty(table_size(most), np.int64),
        np.empty(table_size(most), np.uint32),
        np.empty(most, np.int64),
    )
    places, groups, tallies = np.empty(most, np.int32), np.empty(most, np.uint32), np.empty(most, np.int32)
    for document in range(len(signals)):
        tokens, lines, out = row(text.tokens, document), row(text.lines, document), signals[document]
        chars = max(text.counts[document, CHARS], 1)
        start = max(len(tokens) - gram_tokens, 0) // 2
        fetch_tokens(tokens, start, min(start + _TOKENS_FETCHED, len(tokens)))
        total, repeats, repeated_chars = _repeated_paragraphs(tokens, lines, keys)
        out[0], out[1] = repeats / max(total, 1), repeated_chars / chars
        total, repeats, repeated_chars = repeated_lines(tokens, lines, keys)
        out[2], out[3] = repeats / max(total, 1), repeated_chars / chars
        middle = tokens[start : start + gram_tokens]
        _measure_grams(middle, places, hashes, groups, table, tallies, spares_rulings, out[4:])
        if len(middle) < len(tokens):
            chars = chars * (middle[-1]["start"] - middle[0]["start"]) // lines[-1]["end"] + 1
        for signal in range(4, len(out)):
            out[signal] /= chars
    return signals


@helper
def _repeated_paragraphs(tokens: Array, lines: Array, keys: Array) -> tuple[int, int, int]:
    """How many paragraphs there are, how many repeat an earlier one, and the characters in those."""
    table = keys[: table_size(min(len(lines), len(tokens)))]
    mark(table, 0, len(table), 0)
    lengths, first = (0, 0), 0
    for number in range(len(lines)):
        if lines[number]["chars"] == 0 or number == len(lines) - 1:
            lengths, first = with_length(lengths, lines[number]["end_token"] - first), lines[number]["end_token"]
    total = repeats = repeated_chars = first = chars = 0
    for number in range(len(lines)):
        line = lines[number]
        chars += line["chars"] + (line["chars"] > 0)
        if line["chars"] == 0 or number == len(lines) - 1:
            if line["end_token"] > first:
                words = tokens[first : line["end_token"]]
                seen = may_repeat(lengths, len(words)) and seen_before(table, sequence_hash(words))
                total, repeats, repeated_chars = total + 1, repeats + seen, repeated_chars + seen * (chars - 1)
            first, chars = line["end_token"], 0
    return total, repeats, repeated_chars


@helper
def _measure_grams(
    tokens: Array,
    places: Array,
    hashes: Array,
    groups: Array,
    table: Array,
    tallies: Array,
    spares_rulings: bool,
    out: Array,
) -> None:
    """An n-gram can repeat only where its first n - 1 tokens do, so each round extends just those places."""
    count = len(tokens)
    for place in range(count):
        places[place], hashes[place] = place, combine(1, tokens[place]["hash"])
    for n in range(2, _LONGEST + 1):
        count -= count > 0 and places[count - 1] + n > len(tokens)
        for index in range(count):
            hashes[index] = combine(hashes[index], tokens[np.uint64(places[index] + n - 1)]["hash"])
        _group(hashes[: count + 1], table[: table_size(count)], groups)
        _tally(groups[: count + 1], tallies)
        count = _keep_repeated(places[:count], hashes, groups, tallies)
        if count == 0:
            return
        if n <= _LONGEST_TOP:
            out[n - 2] = _top_gram_chars(tokens, n, places[:count], groups, tallies, spares_rulings)
        else:
            out[n - 2] = _repeated_gram_chars(tokens, n, places[:count], groups, tallies)


# A store whose address comes from the load just before it stalls the next loads. So these loops read one value ahead,
# which is why their arrays have a spare one, or take their addresses from a mask of bits.


@helper
def _group(hashes: Array, table: Array, groups: Array) -> None:
    """Give each hash the index of its first occurrence. The table holds only those indexes, to stay in the cache."""
    mark(table, 0, len(table), _EMPTY)
    ahead = hashes[0]
    for index in range(len(hashes) - 1):
        key, ahead, own = ahead, hashes[np.uint64(index + 1)], np.uint32(index)
        slot = key & len(table) - 1
        while hashes[min(table[np.uint64(slot)], own)] != key:
            slot = slot + 1 & len(table) - 1
        table[np.uint64(slot)] = groups[index] = min(table[np.uint64(slot)], own)


@helper
def _tally(groups: Array, tallies: Array) -> None:
    mark(tallies, 0, len(groups), 0)
    ahead = groups[0]
    for index in range(1, len(groups)):
        group, ahead = ahead, groups[np.uint64(index)]
        tallies[group] += 1


@helper
def _keep_repeated(places: Array, hashes: Array, groups: Array, tallies: Array) -> int:
    kept = 0
    for start in range(0, len(places), 64):
        repeated = 0
        for index in range(min(start + 64, len(places)) - 1, start - 1, -1):
            repeated = repeated << 1 | (tallies[groups[np.uint64(index)]] > 1)
        while repeated:
            at, to = np.uint64(start + lowest_bit(repeated)), np.uint64(kept)
            places[to], hashes[to], groups[to] = places[at], hashes[at], groups[at]
            kept, repeated = kept + 1, repeated & repeated - 1
    return kept


@helper
def _top_gram_chars(tokens: Array, n: int, places: Array, groups: Array, tallies: Array, spares_rulings: bool) -> int:
    """The length of the commonest n-gram, with spaces, times its count."""
    most = start = length = 0
    for index in range(len(places)):
        if tallies[groups[index]] > most and not (spares_rulings and is_ruling(tokens, places[index])):
            most, start = tallies[groups[index]], places[index]
    for index in range(start, start + n):
        spaced = index > start and tokens[index]["kind"] != UNSPACED and tokens[index - 1]["kind"] != UNSPACED
        length += tokens[index]["chars"] + spaced
    return length * most


@helper
def _repeated_gram_chars(tokens: Array, n: int, places: Array, groups: Array, tallies: Array) -> int:
    """The characters in n-grams met before, reading left to right and skipping past each. Zeroes the tallies met."""
    chars = resume = 0
    for index in range(len(places)):
        if places[index] < resume:
            continue
        if tallies[groups[index]] == 0:
            resume = places[index] + n
            for token in range(places[index], resume):
                chars += tokens[token]["chars"]
        tallies[groups[index]] = 0
    return chars
