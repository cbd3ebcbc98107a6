"""The one pass over a text that rules, shingles and models share.

A token is a run of letters and digits, one letter of an unspaced script, or one other visible character.
"""

from typing import NamedTuple

import numpy as np

from taojin.text.characters import byte_at, decode, fold, kind_of, properties, script_of
from taojin.text.hashing import append_char, combine
from taojin.text.jit import Array, helper, kernel, slicer
from taojin.text.layout import CONTROL, DIGIT, KINDS, LETTER, MARK, NEWLINE, RARE_HAN, SCRIPTS, SPACE, UNSPACED
from taojin.text.ragged import Ragged, row

# A token has the kind of its characters. One with both letters and digits is MIXED.
MIXED = MARK

TOKEN = np.dtype(
    [
        ("hash", np.int64),  # of the text with case and width folded; for one character, its code point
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
_ASCII_WORD = np.array([ord(chr(byte).lower()) * (byte < 128 and chr(byte).isalnum()) for byte in range(256)], np.uint8)


class Tokenized(NamedTuple):
    tokens: Ragged
    lines: Ragged
    counts: Array

    def take(self, rows: Array) -> "Tokenized":
        return Tokenized(self.tokens.take(rows), self.lines.take(rows), self.counts[rows])

    def replace(self, rows: Array, new: "Tokenized") -> "Tokenized":
        counts = self.counts.copy()
        counts[rows] = new.counts
        return Tokenized(self.tokens.replace(rows, new.tokens), self.lines.replace(rows, new.lines), counts)


def tokenize(texts: Ragged) -> Tokenized:
    documents = len(texts.starts)
    most_tokens, line_count = _room_needed(texts)
    tokens, lines = np.empty(most_tokens, TOKEN), np.empty(line_count, LINE)
    token_offsets, line_offsets = np.zeros(documents + 1, np.int64), np.zeros(documents + 1, np.int64)
    counts = np.zeros((documents, SCRIPT + 1), np.int32)
    _tokenize(texts, tokens, token_offsets, lines, line_offsets, counts)
    return Tokenized(
        Ragged.packed(tokens[: token_offsets[-1]], token_offsets), Ragged.packed(lines, line_offsets), counts
    )


@helper
def is_word(token: Array) -> bool:
    """Whether a token is made of letters or digits."""
    return token["kind"] <= UNSPACED  # type: ignore[return-value]


@slicer
def line_tokens(tokens: Array, line: Array) -> Array:
    return tokens[line["first_token"] : line["end_token"]]


@helper
def sequence_hash(tokens: Array) -> int:
    value = 1
    for index in range(len(tokens)):
        value = combine(value, tokens[index]["hash"])
    return value


@kernel
def _room_needed(texts: Ragged) -> tuple[int, int]:
    """A close upper bound on the tokens, and the number of lines. Branch-free, so that it is vectorised."""
    tokens = lines = len(texts.starts)
    for document in range(len(texts.starts)):
        text = row(texts, document)
        for index in range(len(text)):
            lines += text[index] == 0x0A
        for index in range(len(text) - 1):
            before, byte = text[index], text[index + 1]
            inside_word = (np.uint8(before - 0x61) < 26) & (np.uint8(byte - 0x61) < 26)
            tokens += (byte > 0x20) & (byte & 0xC0 != 0x80) & ~inside_word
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
    index = token_count = line_count = chars = words = rare = 0
    line_start = line_token = line_char = 0
    glued = False
    while index < len(text):
        if byte_at(text, index) == 0x20:
            index, chars, glued = index + 1, chars + 1, False
            counts[SPACE] += 1
            continue
        code, size = decode(text, index)
        props = properties(code)
        kind = kind_of(props)
        if kind <= DIGIT:
            end, value, length, digits = _scan_word(text, index)
            kind = LETTER if digits == 0 else DIGIT if digits == length else MIXED
            _set_token(tokens[token_count], value, index, min(length, 0xFFFF), kind, glued)
            counts[LETTER] += length - digits
            counts[DIGIT] += digits
            scripts[script_of(props)] += 1
            index, chars, token_count, words, glued = end, chars + length, token_count + 1, words + 1, True
            continue
        counts[kind] += 1
        if kind == MARK:
            if glued:
                _add_mark(tokens[token_count - 1], code)
        elif kind < CONTROL:
            _set_token(tokens[token_count], fold(code, props), index, 1, kind, glued)
            token_count, glued = token_count + 1, True
            if kind == UNSPACED:
                scripts[script_of(props)] += 1
                words, rare = words + 1, rare + (props & RARE_HAN != 0)
        else:
            glued = False
            if kind == NEWLINE:
                _set_line(lines[line_count], line_start, index, line_token, token_count, chars - line_char)
                line_count, line_start, line_token, line_char = line_count + 1, index + 1, token_count, chars + 1
        index, chars = index + size, chars + 1
    _set_line(lines[line_count], line_start, index, line_token, token_count, chars - line_char)
    counts[CHARS], counts[WORDS], counts[RARE] = chars, words, rare
    return token_count, line_count + 1


@helper
def _scan_word(text: Array, index: int) -> tuple[int, int, int, int]:
    """The end, hash, characters and digits of the word at `index`."""
    value = chars = digits = 0
    while index < len(text):
        byte = byte_at(text, index)
        code, size = byte_at(_ASCII_WORD, byte), 1
        if code:
            digits += code <= 0x39
        elif byte < 0x80:
            break
        else:
            code, size = decode(text, index)
            props = properties(code)
            if kind_of(props) > MARK:
                break
            code, digits = fold(code, props), digits + (kind_of(props) == DIGIT)
        value, index, chars = append_char(value, code), index + size, chars + 1
    return index, value, chars, digits


@helper
def _set_token(token: Array, value: int, start: int, chars: int, kind: int, glued: bool) -> None:
    token["hash"], token["start"], token["chars"], token["kind"], token["glued"] = value, start, chars, kind, glued


@helper
def _add_mark(token: Array, code: int) -> None:
    token["hash"], token["chars"] = append_char(token["hash"], code), min(token["chars"] + 1, 0xFFFF)


@helper
def _set_line(line: Array, start: int, end: int, first_token: int, end_token: int, chars: int) -> None:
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
