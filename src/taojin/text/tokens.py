"""The one pass over a text that rules, shingles and models share.

A token is a run of letters and digits, one letter of an unspaced script, or one other visible character.
"""

from typing import NamedTuple

import numpy as np

from taojin.text.characters import byte_at, decode, fold, kind_of, properties, script_of
from taojin.text.hashing import append_char, combine, roll
from taojin.text.jit import Array, Record, helper, kernel, slicer
from taojin.text.layout import CONTROL, DIGIT, KINDS, LETTER, MARK, NEWLINE, RARE_HAN, SCRIPTS, SPACE, UNSPACED
from taojin.text.ragged import Arena, Ragged, row
from taojin.text.vector import byte_tester, count_bits, eight_bytes, lowest_bit

# A token has the kind of its characters. One with both letters and digits is MIXED.
MIXED = MARK

TOKEN = np.dtype(
    [
        ("hash", np.int64),  # with case and width folded; for a lone symbol or unspaced letter, its code point
        ("start", np.int32),  # in bytes, from the start of the document
        ("chars", np.uint16),
        ("kind", np.uint8),
        ("glued", np.bool_),  # no space since the token before
    ],
    align=True,
)
# Bytes and tokens count from the start of the document. A line excludes its line break.
LINE = np.dtype([(name, np.int32) for name in ("start", "end", "first_token", "end_token", "chars")], align=True)

# Columns of `Tokenized.counts`. Those before these count the characters of each kind.
CHARS, WORDS, HAN, RARE, SCRIPT = range(KINDS, KINDS + 5)

_LATIN, _HANI, _HANS, _HANT, _HIRA, _KANA = map(SCRIPTS.index, ("Latn", "Hani", "Hans", "Hant", "Hira", "Kana"))
_SCRIPT_COUNT = len(SCRIPTS)
_WORD_BYTES = [byte for byte in range(128) if chr(byte).isalnum()]
_ASCII_WORD = np.isin(np.arange(256), _WORD_BYTES)
_word_bits = byte_tester(_WORD_BYTES, 32)
_visible_bits = byte_tester([*range(0x21, 0x80), *range(0xC0, 0x100)], 32)
_newline_bits = byte_tester(b"\n", 32)
_PLACE_STEP = 0x2545F4914F6CDD1D
_BIT_5, _BIT_6 = 0x2020202020202020, 0x4040404040404040
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 if count < 8 else -1 for count in range(16)], np.int64)


class Tokenized(NamedTuple):
    tokens: Ragged
    lines: Ragged
    counts: Array

    def take(self, rows: Array) -> "Tokenized":
        return Tokenized(self.tokens.take(rows), self.lines.take(rows), self.counts[rows])

    def replace(self, rows: Array, new: "Tokenized", arenas: "Arenas") -> "Tokenized":
        counts = self.counts.copy()
        counts[rows] = new.counts
        tokens = self.tokens.replace(rows, new.tokens, arenas.tokens)
        return Tokenized(tokens, self.lines.replace(rows, new.lines, arenas.lines), counts)


class Arenas:
    def __init__(self) -> None:
        self.tokens, self.lines = Arena(TOKEN), Arena(LINE)


def tokenize(texts: Ragged, arenas: Arenas | None = None) -> Tokenized:
    arenas, documents = arenas or Arenas(), len(texts.starts)
    most_tokens, lines = _room_needed(texts)
    token_offsets, line_offsets = np.zeros(documents + 1, np.int64), np.zeros(documents + 1, np.int64)
    counts = np.zeros((documents, SCRIPT + 1), np.int32)
    _tokenize(texts, arenas.tokens.room(most_tokens), token_offsets, arenas.lines.room(lines), line_offsets, counts)
    return Tokenized(arenas.tokens.claim(token_offsets), arenas.lines.claim(line_offsets), counts)


@helper
def is_word(token: Record) -> bool:
    """Whether a token is made of letters or digits."""
    return token["kind"] <= UNSPACED


@slicer
def line_tokens(tokens: Array, line: Record) -> Array:
    return tokens[line["first_token"] : line["end_token"]]


@helper
def sequence_hash(tokens: Array) -> int:
    """A sum of terms that each mix a token with its place, so that none waits for the one before."""
    total = place = 0
    for index in range(len(tokens)):
        place += _PLACE_STEP
        total += combine(0, tokens[index]["hash"] ^ place)
    return combine(1, total)


@kernel
def _room_needed(texts: Ragged) -> tuple[int, int]:
    """Upper bounds on the tokens and the lines: a token starts at a visible character, and not within an ASCII word."""
    tokens = lines = 0
    for document in range(len(texts.starts)):
        text = row(texts, document)
        for index in range(0, len(text) - 31, 32):
            tokens += count_bits(_visible_bits(text, index) & ~(_word_bits(text, index) & _word_bits(text, index) << 1))
            lines += count_bits(_newline_bits(text, index))
        tokens, lines = tokens + len(text) % 32, lines + len(text) % 32 + 1
    return tokens, lines


@kernel
def _tokenize(
    texts: Ragged, tokens: Array, token_offsets: Array, lines: Array, line_offsets: Array, counts: Array
) -> None:
    scripts = np.zeros(_SCRIPT_COUNT, np.int32)
    for document in range(len(texts.starts)):
        first_token, first_line = token_offsets[document], line_offsets[document]
        token_count, line_count = _scan(
            row(texts, document), tokens[first_token:], lines[first_line:], counts[document], scripts
        )
        token_offsets[document + 1], line_offsets[document + 1] = first_token + token_count, first_line + line_count
        counts[document, HAN] = scripts[_HANI] + scripts[_HANS] + scripts[_HANT]
        counts[document, SCRIPT] = _take_main_script(scripts)


@helper
def _scan(text: Array, tokens: Array, lines: Array, counts: Array, scripts: Array) -> tuple[int, int]:
    index = token_count = line_count = words = rare = 0
    tails = 0  # the bytes so far that do not start a character
    line_start = line_token = line_tails = 0
    glued = False
    while index < len(text):
        if byte_at(_ASCII_WORD, byte_at(text, index)):
            index, taken, glued = _scan_short_words(text, index, glued, tokens[token_count:], counts)
            token_count, words, scripts[_LATIN] = token_count + taken, words + taken, scripts[_LATIN] + taken
            if taken:
                continue
        code, size = decode(text, index)
        props = properties(code)
        kind = kind_of(props)
        if kind <= DIGIT:
            end, value, length, digits = _scan_word(text, index)
            _set_word(tokens[np.uint64(token_count)], value, index, length, digits, glued)
            counts[LETTER], counts[DIGIT] = counts[LETTER] + length - digits, counts[DIGIT] + digits
            scripts[script_of(props)] += 1
            index, tails, token_count, words, glued = (
                end,
                tails + end - index - length,
                token_count + 1,
                words + 1,
                True,
            )
            continue
        counts[np.uint64(kind)] += 1
        if kind == MARK:
            if glued:
                _add_mark(tokens[token_count - 1], code)
        elif kind < CONTROL:
            _set_token(tokens[np.uint64(token_count)], fold(code, props), index, 1, kind, glued)
            token_count, glued = token_count + 1, True
            scripts[np.uint64(script_of(props))] += kind == UNSPACED
            words, rare = words + (kind == UNSPACED), rare + (props & RARE_HAN != 0)
        else:
            glued = False
            if kind == NEWLINE:
                chars = index - line_start - (tails - line_tails)
                _set_line(lines[line_count], line_start, index, line_token, token_count, chars)
                line_count, line_start, line_token, line_tails = line_count + 1, index + 1, token_count, tails
        index, tails = index + size, tails + size - 1
    _set_line(lines[line_count], line_start, index, line_token, token_count, index - line_start - (tails - line_tails))
    counts[CHARS], counts[WORDS], counts[RARE] = index - tails, words, rare
    return token_count, line_count + 1


@helper
def _scan_short_words(text: Array, index: int, glued: bool, tokens: Array, counts: Array) -> tuple[int, int, bool]:
    """Take ASCII words of up to 15 characters and the space after each, with no loop over characters.

    Returns where it stopped, how many it took, and whether the next token is glued.
    """
    start, taken, spaces, all_digits = index, 0, 0, 0
    while index + 32 <= len(text):
        length = lowest_bit(~_word_bits(text, index))
        if np.uint64(length - 1) >= 15 or byte_at(text, index + length) >= 0x80:
            break
        # Setting bit 5 lowers a letter and leaves a digit. Bit 6 is set in letters only.
        low = (eight_bytes(text, index) | _BIT_5) & _FIRST_BYTES[np.uint64(length)]
        high = (eight_bytes(text, index + 8) | _BIT_5) & _FIRST_BYTES[np.uint64(max(length - 8, 0))]
        digits = length - count_bits(low & _BIT_6 | (high & _BIT_6) >> 1)
        _set_word(tokens[np.uint64(taken)], roll(low, high, 0, 0) if length > 8 else low, index, length, digits, glued)
        glued = byte_at(text, index + length) != 0x20
        index, taken, spaces, all_digits = (
            index + length + (not glued),
            taken + 1,
            spaces + (not glued),
            all_digits + digits,
        )
    counts[SPACE], counts[DIGIT] = counts[SPACE] + spaces, counts[DIGIT] + all_digits
    counts[LETTER] += index - start - spaces - all_digits
    return index, taken, glued


@helper
def _scan_word(text: Array, index: int) -> tuple[int, int, int, int]:
    """The end, hash, characters and digits of the word at `index`."""
    value = chars = digits = 0
    while index < len(text):
        code, size = decode(text, index)
        props = properties(code)
        if kind_of(props) > MARK:
            break
        value, digits = append_char(value, fold(code, props), chars), digits + (kind_of(props) == DIGIT)
        index, chars = index + size, chars + 1
    return index, value, chars, digits


@helper
def _set_word(token: Record, value: int, start: int, chars: int, digits: int, glued: bool) -> None:
    _set_token(token, value, start, min(chars, 0xFFFF), (digits > 0) * (MIXED - (digits == chars)), glued)


@helper
def _set_token(token: Record, value: int, start: int, chars: int, kind: int, glued: bool) -> None:
    token["hash"], token["start"], token["chars"], token["kind"], token["glued"] = value, start, chars, kind, glued


@helper
def _add_mark(token: Record, code: int) -> None:
    token["hash"], token["chars"] = combine(token["hash"], code), min(token["chars"] + 1, 0xFFFF)


@helper
def _set_line(line: Record, start: int, end: int, first_token: int, end_token: int, chars: int) -> None:
    line["start"], line["end"], line["chars"] = start, end, chars
    line["first_token"], line["end_token"] = first_token, end_token


@helper
def _take_main_script(scripts: Array) -> int:
    """The script of most words, from counts that it clears. Hira stands for Japanese."""
    han, kana = scripts[_HANI] + scripts[_HANS] + scripts[_HANT], scripts[_HIRA] + scripts[_KANA]
    cjk = _HIRA if kana * 8 > han else _HANT if scripts[_HANT] > scripts[_HANS] else _HANS
    scripts[cjk] = han + kana
    scripts[_LATIN] = (scripts[_LATIN] + 1) // 2  # other scripts borrow Latin words far more than they lend
    scripts[0] = best = most = 0
    for script in range(_SCRIPT_COUNT):
        if scripts[script] > most and (script == cjk or not _HANI <= script <= _KANA):
            best, most = script, scripts[script]
        scripts[script] = 0
    return best
