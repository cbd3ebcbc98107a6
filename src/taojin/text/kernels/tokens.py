"""The one pass over a text that rules, shingles and models share.

A token is a run of letters and digits, one letter of an unspaced script, or one other visible character.

Plain ASCII, which is printable or a line break, is read in blocks of 64 bytes. A mask is an integer with one bit for
each byte of a block, the first byte in the lowest bit. Runs of Chinese have a loop of their own. Everything else is
read a character at a time, with the same result.
"""

from typing import NamedTuple

import numpy as np

from taojin.text.kernels.characters import byte_at, decode, fold, kind_of, properties, script_of
from taojin.text.kernels.chinese_table import CHINESE, MOST_TALLIED, OTHER, TALLY_STEPS, unpack
from taojin.text.kernels.hashing import append_char, combine
from taojin.text.kernels.jit import Array, Record, helper, kernel, slicer, unsigned
from taojin.text.kernels.layout import (
    CONTROL,
    DIGIT,
    KINDS,
    LETTER,
    MARK,
    NEWLINE,
    PUNCTUATION,
    RARE_HAN,
    SCRIPTS,
    SPACE,
    STOP,
    SYMBOL,
    UNSPACED,
)
from taojin.text.kernels.ragged import Arena, Ragged, row, rows_of
from taojin.text.kernels.vector import bit_length, byte_tester, count_bits, eight_bytes, four_bytes, lowest_bit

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

_NO_SCRIPT, _LATIN, _HANI, _HANS, _HANT, _HIRA, _KANA = map(SCRIPTS.index, "Zyyy Latn Hani Hans Hant Hira Kana".split())
_SCRIPT_COUNT = len(SCRIPTS)
_HAN_A_KANA = 8  # Japanese has at least one kana for so many Han characters
_MOST_CHARS = 0xFFFF  # that a token can count
_PLACE_STEP = 0x2545F4914F6CDD1D

_BLOCK, _LONGEST_SHORT_WORD = 64, 15
_REACH = _BLOCK + _LONGEST_SHORT_WORD + 1  # reading a block touches so many bytes
_LOWER_CASE = 0x2020202020202020  # setting this bit in each byte lowers a letter, and leaves a digit as it is
_ASCII_KINDS = np.array([kind_of(properties(byte)) for byte in range(128)], np.uint8)
_IN_ASCII_WORD = np.isin(np.arange(256), np.flatnonzero(_ASCII_KINDS <= DIGIT))
_letter_mask, _digit_mask, _punctuation_mask, _stop_mask = (
    byte_tester(np.flatnonzero(kind == _ASCII_KINDS).tolist(), _BLOCK) for kind in (LETTER, DIGIT, PUNCTUATION, STOP)
)
_space_mask, _newline_mask = byte_tester(b" ", _BLOCK), byte_tester(b"\n", _BLOCK)
_plain_mask = byte_tester([*b"\n", *range(0x20, 0x7F)], _BLOCK)
_visible_start_mask = byte_tester([*range(0x21, 0x80), *range(0xC0, 0x100)], _BLOCK)
# A short word is hashed as two integers of eight bytes, its head and its tail. By its length: the bytes that it fills
# of each, and the factor of the head, which is the one that `append_char` applies at the ninth character.
_HEAD_BYTES = np.array([(1 << 8 * count) - 1 if count < 8 else -1 for count in range(_LONGEST_SHORT_WORD + 1)])
_TAIL_BYTES = _HEAD_BYTES[(np.arange(len(_HEAD_BYTES)) - 8).clip(0)]
_HEAD_FACTORS = np.where(_TAIL_BYTES, append_char(1, 0, 8), 1)
_FIRST_CHINESE_LEAD = 0xE2  # that of curved quotation marks


class Tokenized(NamedTuple):
    tokens: Ragged
    lines: Ragged
    counts: Array

    def take(self, rows: Array) -> "Tokenized":
        return Tokenized(self.tokens.take(rows), self.lines.take(rows), rows_of(self.counts, rows))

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
    write_tokens(texts, arenas.tokens.room(most_tokens), token_offsets, arenas.lines.room(lines), line_offsets, counts)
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


@helper
def _first_bytes(count: int) -> int:
    """The mask of a block's first bytes, fewer than all."""
    return (1 << count) - 1


@helper
def _has(mask: int, place: int) -> bool:
    return mask >> place & 1 != 0


@helper
def _continuing(mask: int) -> int:
    """Those of its bytes that follow another of them."""
    return mask & mask << 1


@helper
def _run_length(mask: int, place: int) -> int:
    return lowest_bit(~(mask >> place))


@helper
def _starting_sixteen(mask: int) -> int:
    """Those of its bytes that begin a run of 16 or more."""
    two = mask & mask >> 1
    four = two & two >> 2
    eight = four & four >> 4
    return eight & eight >> 8


@helper
def _without_first(mask: int) -> int:
    return mask & mask - 1


@kernel
def _room_needed(texts: Ragged) -> tuple[int, int]:
    """Upper bounds on the tokens and the lines: a token starts at a visible character, and not within an ASCII word."""
    tokens = lines = 0
    for document in range(len(texts.starts)):
        text = row(texts, document)
        for index in range(0, len(text) - _BLOCK + 1, _BLOCK):
            tokens += count_bits(_visible_start_mask(text, index) & ~_continuing(_letter_mask(text, index)))
            lines += count_bits(_newline_mask(text, index))
        rest = len(text) % _BLOCK
        tokens, lines = tokens + rest, lines + rest + 1
    return tokens, lines


@kernel
def write_tokens(
    texts: Ragged, tokens: Array, token_offsets: Array, lines: Array, line_offsets: Array, counts: Array
) -> None:
    scripts = np.zeros(_SCRIPT_COUNT, np.int32)  # the words in each
    for document in range(len(texts.starts)):
        first_token, first_line = token_offsets[document], line_offsets[document]
        readable = len(texts.values) - texts.starts[document]  # a block may reach into the next text
        token_count, line_count = _scan(
            row(texts, document), readable, tokens[first_token:], lines[first_line:], counts[document], scripts
        )
        token_offsets[document + 1], line_offsets[document + 1] = first_token + token_count, first_line + line_count
        counts[document, HAN] = scripts[_HANI] + scripts[_HANS] + scripts[_HANT]
        counts[document, SCRIPT] = _take_main_script(scripts, counts[document, WORDS])


@helper
def _scan(text: Array, readable: int, tokens: Array, lines: Array, counts: Array, scripts: Array) -> tuple[int, int]:
    """Returns how many tokens and lines it wrote."""
    index = token_count = 0
    extra_bytes = 0  # those so far that do not start a character
    glued = False
    while index < len(text):
        if byte_at(_IN_ASCII_WORD, byte_at(text, index)):
            run = _scan_ascii(
                text, _Place(index, token_count, glued), readable, extra_bytes, tokens, lines, counts, scripts
            )
            if run.byte > index:
                index, token_count, glued = run
                continue
        elif byte_at(text, index) >= _FIRST_CHINESE_LEAD:
            taken = _scan_chinese(text, index, glued, tokens[token_count:], counts, scripts)
            if taken:
                index, extra_bytes, token_count = index + 3 * taken, extra_bytes + 2 * taken, token_count + taken
                glued = True
                continue
        code, size = decode(text, index)
        props = properties(code)
        kind = kind_of(props)
        if kind == LETTER or kind == DIGIT:
            end, value, chars, digits = _scan_word(text, index)
            word_kind = LETTER if digits == 0 else DIGIT if digits == chars else MIXED
            _set_token(tokens[unsigned(token_count)], value, index, min(chars, _MOST_CHARS), word_kind, glued)
            counts[LETTER], counts[DIGIT] = counts[LETTER] + chars - digits, counts[DIGIT] + digits
            scripts[script_of(props)] += 1
            counts[WORDS] += 1
            index, extra_bytes, token_count, glued = end, extra_bytes + end - index - chars, token_count + 1, True
            continue
        if kind == MARK:
            if glued:
                _add_mark(tokens[token_count - 1], code)
        elif kind < CONTROL:
            _set_token(tokens[unsigned(token_count)], fold(code, props), index, 1, kind, glued)
            token_count, glued = token_count + 1, True
            scripts[unsigned(script_of(props))] += kind == UNSPACED
            counts[RARE] += props & RARE_HAN != 0
        else:
            glued = False
            if kind == NEWLINE:
                _end_line(lines[counts[NEWLINE]], index, token_count, extra_bytes)
        counts[unsigned(kind)] += 1
        index, extra_bytes = index + size, extra_bytes + size - 1
    counts[CHARS], counts[WORDS] = index - extra_bytes, counts[WORDS] + counts[UNSPACED]
    _end_line(lines[counts[NEWLINE]], index, token_count, extra_bytes)
    _start_lines(lines[: counts[NEWLINE] + 1])
    return token_count, counts[NEWLINE] + 1


@helper
def _scan_chinese(text: Array, index: int, glued: bool, tokens: Array, counts: Array, scripts: Array) -> int:
    """Take a run of Han and of punctuation of three bytes, with no branch between the two. Returns its tokens."""
    taken = total = 0
    while index + 4 <= len(text) and taken < MOST_TALLIED:
        packed = four_bytes(text, index)
        entry = CHINESE[unsigned((packed & 0x0F) << 12 | (packed >> 2 & 0xFC0) | (packed >> 16 & 0x3F))]
        if (packed & 0xF0 != 0xE0) | (entry["kind"] == OTHER):
            break
        _set_token(tokens[unsigned(taken)], entry["folded"], index, 1, entry["kind"], glued)
        index, taken, glued, total = index + 3, taken + 1, True, total + TALLY_STEPS[entry["flags"]]
    tally = unpack(total)
    han = taken - tally.punctuation - tally.stops
    scripts[_HANS], scripts[_HANT] = scripts[_HANS] + tally.simplified, scripts[_HANT] + tally.traditional
    scripts[_HANI] += han - tally.simplified - tally.traditional
    counts[UNSPACED], counts[RARE] = counts[UNSPACED] + han, counts[RARE] + tally.rare
    counts[PUNCTUATION], counts[STOP] = counts[PUNCTUATION] + tally.punctuation, counts[STOP] + tally.stops
    return taken


class _Place(NamedTuple):
    byte: int
    tokens: int  # before it
    glued: bool  # of the token after it


@helper
def _scan_ascii(
    text: Array,
    start: _Place,
    readable: int,
    extra_bytes: int,
    tokens: Array,
    lines: Array,
    counts: Array,
    scripts: Array,
) -> _Place:
    """Take plain ASCII, a block at a time. A mask says where tokens start, so none waits for another."""
    index, taken, glued = start
    goes_on = True
    while goes_on and index + _REACH <= readable:
        letters, digits = _letter_mask(text, index), _digit_mask(text, index)
        size, goes_on = _plain_size(text, index, letters | digits)
        block = _first_bytes(size)
        spaces, breaks = _space_mask(text, index) & block, _newline_mask(text, index) & block
        in_word, visible = (letters | digits) & block, block & ~(spaces | breaks)
        starts, after_visible = visible & ~_continuing(in_word), visible << 1 | glued
        counts[WORDS] += count_bits(starts & in_word)
        scripts[_LATIN] += count_bits(starts & letters)
        while breaks:
            place, breaks = lowest_bit(breaks), _without_first(breaks)
            before = taken + count_bits(starts & _first_bytes(place))
            _end_line(lines[unsigned(counts[NEWLINE])], index + place, before, extra_bytes)
            counts[NEWLINE] += 1
        while starts:
            place = lowest_bit(starts)
            chars, is_glued = _run_length(in_word, place), _has(after_visible, place)
            _set_ascii(tokens[unsigned(taken)], text, index + place, chars, digits >> place, is_glued)
            taken, starts = taken + 1, _without_first(starts)
        stops, punctuation = _stop_mask(text, index) & block, _punctuation_mask(text, index) & block
        counts[LETTER] += count_bits(letters & block)
        counts[DIGIT] += count_bits(digits & block)
        counts[SPACE] += count_bits(spaces)
        counts[STOP] += count_bits(stops)
        counts[PUNCTUATION] += count_bits(punctuation)
        counts[SYMBOL] += count_bits(visible & ~(in_word | stops | punctuation))
        index, glued = index + size, _has(after_visible, size)
    return _Place(index, taken, glued)


@helper
def _plain_size(text: Array, index: int, in_word: int) -> tuple[int, bool]:
    """How much of a block is plain, up to any word that is long or may go on beyond it; and whether more may follow."""
    left = len(text) - index
    size = lowest_bit(~_plain_mask(text, index) | _starting_sixteen(in_word) | 1 << min(left, _BLOCK - 2))
    may_go_on = size < left and (_has(in_word, size) or byte_at(text, index + size) >= 0x80)
    return bit_length(~in_word & _first_bytes(size)) if may_go_on else size, size == _BLOCK - 2


@helper
def _set_ascii(token: Record, text: Array, start: int, chars: int, digits: int, glued: bool) -> None:
    """A word of `chars` characters, or with 0 of them a symbol. `digits` is a mask from `start` on."""
    first, word = byte_at(text, start), _first_bytes(chars)
    head = (eight_bytes(text, start) | _LOWER_CASE) & _HEAD_BYTES[unsigned(chars)]
    tail = (eight_bytes(text, start + 8) | _LOWER_CASE) & _TAIL_BYTES[unsigned(chars)]
    value = head * _HEAD_FACTORS[unsigned(chars)] + tail + first * (chars == 0)
    is_mixed = (digits & word != 0) & (digits & word != word)
    _set_token(token, value, start, max(chars, 1), MIXED if is_mixed else byte_at(_ASCII_KINDS, first), glued)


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
def _set_token(token: Record, value: int, start: int, chars: int, kind: int, glued: bool) -> None:
    token["hash"], token["start"], token["chars"], token["kind"], token["glued"] = value, start, chars, kind, glued


@helper
def _add_mark(token: Record, code: int) -> None:
    token["hash"], token["chars"] = combine(token["hash"], code), min(token["chars"] + 1, _MOST_CHARS)


@helper
def _end_line(line: Record, end: int, end_token: int, extra_bytes: int) -> None:
    """Until `_start_lines`, its characters count from the start of the text."""
    line["end"], line["end_token"], line["chars"] = end, end_token, end - extra_bytes


@helper
def _start_lines(lines: Array) -> None:
    start = first_token = chars_before = 0
    for number in range(len(lines)):
        line = lines[number]
        line["start"], line["first_token"] = start, first_token
        start, first_token = line["end"] + 1, line["end_token"]
        line["chars"], chars_before = line["chars"] - chars_before, line["chars"] + 1


@helper
def _take_main_script(scripts: Array, words: int) -> int:
    """The script of most words, from counts that it clears. Hira stands for Japanese."""
    if scripts[_LATIN] and scripts[_LATIN] + scripts[_NO_SCRIPT] == words:  # the usual case, and quicker
        scripts[_LATIN] = scripts[_NO_SCRIPT] = 0
        return _LATIN
    han, kana = scripts[_HANI] + scripts[_HANS] + scripts[_HANT], scripts[_HIRA] + scripts[_KANA]
    cjk = _HIRA if kana * _HAN_A_KANA > han else _HANT if scripts[_HANT] > scripts[_HANS] else _HANS
    scripts[cjk] = han + kana
    scripts[_LATIN] = (scripts[_LATIN] + 1) // 2  # other scripts borrow Latin words far more than they lend
    scripts[_NO_SCRIPT] = best = most = 0
    for script in range(_SCRIPT_COUNT):
        if scripts[script] > most and (script == cjk or not _HANI <= script <= _KANA):
            best, most = script, scripts[script]
        scripts[script] = 0
    return best
