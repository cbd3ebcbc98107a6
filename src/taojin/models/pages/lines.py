"""Measuring each line of a page by itself. Blank lines do not count as lines.

A line's *width* is its length as if it were English: a Chinese character says as much as three letters.
"""

from typing import NamedTuple

import numpy as np

from taojin.models.pages.cues import SEPARATORS, find_cues, is_one_of
from taojin.text.analysis.code import CODE
from taojin.text.analysis.lexicon import Lexicon
from taojin.text.kernels.characters import byte_at, decode, fold, properties
from taojin.text.kernels.hashing import combine
from taojin.text.kernels.jit import Array, Record, helper, kernel
from taojin.text.kernels.layout import DIGIT, PUNCTUATION, STOP, UNSPACED
from taojin.text.kernels.ragged import Arena, Ragged, row
from taojin.text.kernels.tokens import Tokenized, line_tokens
from taojin.text.kernels.vector import prefetch

LINES_AT_EACH_END = 10_000  # of a longer text, those between are not judged
_TOKENS_READ = 64  # of each line

# Each is a column for the trees as it stands. The shares are of the tokens read, out of 255.
SHAPES = (
    *("opening", "ending", "indent", "blanks_before", "is_code", "dating"),
    *("stops", "commas", "separators", "digit_share", "symbol_share", "capital_share", "cue_share", "points"),
)
MEASURES = np.dtype(
    [
        ("hash", np.int64),
        ("pattern", np.int64),  # the same for "Ann, 3 May" and "Bob Lee, 12 June"; of most lines, the hash
        *((name, np.int32) for name in ("start", "end", "cues")),
        ("width", np.float32),
        *((name, np.uint8) for name in SHAPES),
    ],
    align=True,
)
# What a line opens or ends with, roughly from furniture to prose.
HASH, SYMBOL, ELLIPSIS, NUMBER, CAPITAL, WORD, BRACKET, COLON, COMMA, QUESTION, QUOTE, FULL_STOP = range(12)
_MARKS = {
    HASH: "#",
    ELLIPSIS: "…",
    BRACKET: "()[]【】《》",
    COLON: ":",
    COMMA: ",;、،؛",
    QUESTION: "?!؟",
    QUOTE: "\"'“”‘’„«「」『』",
}
_MARK_KINDS = np.full(0x3100, SYMBOL, np.uint8)
for _kind, _marks in _MARKS.items():
    _MARK_KINDS[list(map(ord, _marks))] = _kind
HAS_YEAR, HAS_TIME = 1, 2  # the bits of `dating`
LABEL_WIDTH = 100  # a date, a byline or a count of replies is narrower
_DOT, _GUILLEMET, _COLON, _ONE, _TWO = map(ord, ".»:12")
_THAI_LEAD, _FIRST_CJK_LEAD, _FIRST_HANGUL_LEAD, _LAST_HANGUL_LEAD = 0xE0, 0xE3, 0xEA, 0xED
_LONGEST_SHORT_WORD = 4


class Lines(NamedTuple):
    """The lines of several pages, one page after another."""

    measures: Array
    offsets: Array  # of each page's lines
    words: Ragged  # hashes for each line: of its words, or its pairs of unspaced letters. Odd ones are long words

    @property
    def counts(self) -> Array:
        return np.diff(self.offsets)


def measure_lines(texts: Ragged, tokenized: Tokenized, code: Ragged, cues: Lexicon) -> Lines:
    most = np.minimum(tokenized.lines.sizes, 2 * LINES_AT_EACH_END).sum()
    measures, word_offsets = np.zeros(most, MEASURES), np.zeros(most + 1, np.int64)
    words = Arena(np.uint32).room(tokenized.tokens.sizes.sum() + 1)
    offsets = _measure_lines(texts, tokenized, code, cues, measures, words, word_offsets)
    return Lines(measures[: offsets[-1]], offsets, Ragged.packed(words, word_offsets[: offsets[-1] + 1]))


@kernel
def _measure_lines(
    texts: Ragged, tokenized: Tokenized, code: Ragged, cues: Lexicon, measures: Array, words: Array, word_offsets: Array
) -> Array:
    offsets = np.zeros(len(texts.starts) + 1, np.int64)
    for page in range(len(texts.starts)):
        tokens, lines, done = row(tokenized.tokens, page), row(tokenized.lines, page), offsets[page]
        offsets[page + 1] = done + _measure_page(
            row(texts, page), tokens, lines, row(code, page), cues, measures[done:], words, word_offsets[done:]
        )
    return offsets


@helper
def _measure_page(
    text: Array, tokens: Array, lines: Array, code: Array, cues: Lexicon, measures: Array, words: Array, offsets: Array
) -> int:
    """Returns how many lines it measured. `offsets` are those of their words."""
    count = seen = 0
    follows_blank = False
    for number in range(len(lines)):
        line, own = lines[number], line_tokens(tokens, lines[number])
        if len(own) and not LINES_AT_EACH_END <= number < len(lines) - LINES_AT_EACH_END:
            measured = measures[count]
            prefetch(code, line["start"])
            offsets[count + 1] = offsets[count] + _measure(text, own, measured, words[offsets[count] :])
            labels, share, points, seen = find_cues(own[:_TOKENS_READ], cues, seen)
            measured["cues"], measured["cue_share"], measured["points"] = labels, share, points
            measured["start"], measured["end"], measured["blanks_before"] = line["start"], line["end"], follows_blank
            measured["indent"] = min(own[0]["start"] - line["start"], 8)
            measured["is_code"] = code[own[0]["start"]] == CODE
            count += 1
        follows_blank = len(own) == 0
    return count


@helper
def _measure(text: Array, tokens: Array, measured: Record, words: Array) -> int:
    """Returns how many words it wrote."""
    read = tokens[:_TOKENS_READ]
    width = count = before = whole = stops = commas = separators = digits = symbols = capitals = 0
    for index in range(len(read)):
        token = read[index]
        kind, value, lead = token["kind"], token["hash"], byte_at(text, token["start"])
        width, whole = width + token["chars"] + (not token["glued"]), whole * 31 + value
        if kind == UNSPACED:
            words[np.uint64(count)], count = combine(before, value) | 1, count + (before != 0)
            width, before = width + 2 * (lead >= _FIRST_CJK_LEAD), value
            continue
        before = 0
        if kind < UNSPACED:
            hangul = token["chars"] * (_FIRST_HANGUL_LEAD <= lead <= _LAST_HANGUL_LEAD)
            words[np.uint64(count)] = combine(0, value) & ~1 | (token["chars"] + hangul > _LONGEST_SHORT_WORD)
            width, capitals = width + hangul, capitals + _is_capital(text, token)
            count, digits = count + (kind != DIGIT), digits + (kind == DIGIT)
        else:
            stops, commas = stops + (kind == STOP), commas + (_mark_kind(token) == COMMA)
            separators, symbols = separators + is_one_of(SEPARATORS, token), symbols + (kind > STOP)
    spanned, spanned_read = tokens[-1]["start"] - read[0]["start"] + 1, read[-1]["start"] - read[0]["start"] + 1
    measured["width"], measured["hash"] = width * spanned / spanned_read, combine(len(tokens), whole)
    measured["stops"], measured["commas"], measured["separators"] = stops, commas, separators
    each = 255 / len(read)
    measured["digit_share"], measured["symbol_share"] = int(digits * each), int(symbols * each)
    measured["capital_share"] = int(capitals * each)
    measured["opening"], measured["ending"] = _edge_kind(text, tokens[0]), _ending(text, tokens, width)
    measured["pattern"] = measured["hash"]
    if digits and measured["width"] < LABEL_WIDTH and measured["ending"] != FULL_STOP:
        measured["pattern"], measured["dating"] = _read_label(text, read)
    return count


@helper
def _read_label(text: Array, tokens: Array) -> tuple[int, int]:
    """Its pattern and its dating. In a pattern, all numbers are alike, and so are all runs of words."""
    pattern = dating = before = 0
    for index in range(len(tokens)):
        token = tokens[index]
        mark = token["hash"] if token["kind"] > UNSPACED else 1 + (token["kind"] == DIGIT)
        if token["kind"] == DIGIT:
            dating |= HAS_YEAR * (token["chars"] == 4 and _ONE <= byte_at(text, token["start"]) <= _TWO)
            dating |= HAS_TIME * (token["chars"] == 2 and token["glued"] and before == _COLON)
        pattern, before = pattern if mark == before else pattern * 31 + mark, mark
    return combine(1, pattern), dating


@helper
def _is_capital(text: Array, token: Record) -> bool:
    lead = byte_at(text, token["start"])
    if lead < 0x80:
        return (lead >= 0x41) & (lead <= 0x5A)
    code = decode(text, token["start"])[0]
    return fold(code, properties(code)) != code


@helper
def _mark_kind(token: Record) -> int:
    kind = _MARK_KINDS[token["hash"]] if 0 <= token["hash"] < len(_MARK_KINDS) else SYMBOL
    return FULL_STOP if kind == SYMBOL and token["kind"] == STOP else kind


@helper
def _edge_kind(text: Array, token: Record) -> int:
    if token["kind"] >= PUNCTUATION:
        return _mark_kind(token)
    return NUMBER if token["kind"] == DIGIT else CAPITAL if _is_capital(text, token) else WORD


@helper
def _ending(text: Array, tokens: Array, width: int) -> int:
    last, before = tokens[-1], tokens[max(len(tokens) - 2, 0)]
    if last["kind"] == UNSPACED and byte_at(text, last["start"]) == _THAI_LEAD and width > 70:
        return FULL_STOP  # Thai and Lao write none
    if last["hash"] == _GUILLEMET and last["glued"]:
        return QUOTE
    kind = _edge_kind(text, last)
    if before["hash"] == last["hash"] == _DOT or (kind == BRACKET and _mark_kind(before) == ELLIPSIS):
        return ELLIPSIS
    return FULL_STOP if kind in (QUOTE, BRACKET) and before["kind"] == STOP else kind
