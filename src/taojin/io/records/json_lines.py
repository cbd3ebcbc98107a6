"""Putting new strings into lines of JSON without parsing them, so that all else in a line keeps its bytes."""

import numpy as np
import pyarrow as pa

from taojin.text.kernels.edits import Edits, splice
from taojin.text.kernels.jit import Array, helper, kernel
from taojin.text.kernels.ragged import Ragged, offsets_of, row
from taojin.text.kernels.rewrite import copy_bytes
from taojin.text.kernels.vector import finder

_QUOTE, _BACKSLASH, _COLON, _OPEN, _CLOSE, _ZERO, _U = b'"\\:{}0u'
_LOWER_CASE = 0x20  # which also turns square brackets into braces
_next_quote_or_escape, _next_to_escape = finder(b'"\\'), finder([*range(0x20), *b'"\\'])
_next_quote = finder(b'"')
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_SHORT_ESCAPES = np.zeros(256, np.uint8)
_SHORT_ESCAPES[list(b'"\\\b\f\n\r\t')] = list(b'"\\bfnrt')


def with_strings(lines: Ragged, name: str, rows: Array, strings: Ragged) -> Ragged | None:
    """None unless each of those lines spells the name out as one of its own keys, with a string for its value."""
    key = np.frombuffer(bytearray(name.encode()), np.uint8)
    spans = np.zeros((2, len(lines.starts)), np.int64)
    spans[:, rows] = _values_of(lines.take(rows), key)
    if (spans < 0).any():
        return None
    offsets = offsets_of(_escaped_sizes(strings))
    escaped = Ragged.packed(np.empty(offsets[-1], np.uint8), offsets)
    _escape(strings, escaped)
    places = np.zeros_like(spans)  # empty for the other lines
    places[:, rows] = escaped.starts, escaped.ends
    return splice(lines, Edits(np.arange(len(lines.starts)), spans[0], spans[1], Ragged(escaped.values, *places)))[1]


def to_arrow(texts: Ragged) -> pa.Array:
    if not np.array_equal(texts.starts[1:], texts.ends[:-1]):  # a splice packs them
        texts = splice(texts, Edits.cuts(np.arange(len(texts.starts)), *np.zeros((2, len(texts.starts)))))[1]
    offsets = np.append(texts.starts[0] if len(texts.starts) else 0, texts.ends).astype(np.int64)
    buffers = [None, pa.py_buffer(offsets - offsets[0]), pa.py_buffer(texts.values[offsets[0] : offsets[-1]])]
    return pa.Array.from_buffers(pa.large_binary(), len(texts.starts), buffers)


def to_arrow_strings(texts: Ragged) -> pa.Array:
    return to_arrow(texts).view(pa.large_string())


@kernel
def _values_of(lines: Ragged, key: Array) -> Array:
    """Where each line's string starts and ends, within its quotes."""
    spans = np.empty((2, len(lines.starts)), np.int64)
    for number in range(len(lines.starts)):
        spans[0, number], spans[1, number] = _value_of(row(lines, number), key)
    return spans


@kernel
def _escaped_sizes(strings: Ragged) -> Array:
    sizes = np.empty(len(strings.starts), np.int64)
    for number in range(len(sizes)):
        sizes[number] = _escaped_size(row(strings, number))
    return sizes


@kernel
def _escape(strings: Ragged, escaped: Ragged) -> None:
    for number in range(len(strings.starts)):
        _write_escaped(row(strings, number), row(escaped, number))


@helper
def _value_of(line: Array, key: Array) -> tuple[int, int]:
    """(-1, -1) unless the key is there once, since a second copy would keep the old text."""
    start, end, copies, index, depth, is_value, is_wanted = -1, -1, 0, 0, 0, False, False
    while index < len(line):
        byte = line[index]
        if byte == _QUOTE:
            closing = closing_quote(line, index + 1)
            if depth == 1 and not is_value:
                name = line[index + 1 : closing]
                is_wanted = _equal(name, key)
                copies += is_wanted + (_next_quote_or_escape(name, 0) < len(name))  # an escape may spell the key too
            elif depth == 1 and is_wanted:
                start, end = index + 1, closing
            index = closing
        depth += int(byte | _LOWER_CASE == _OPEN) - int(byte | _LOWER_CASE == _CLOSE)
        index, is_value = index + 1, byte == _COLON or (is_value and byte <= 0x20)
    return (start, end) if copies == 1 else (-1, -1)


@helper
def closing_quote(line: Array, index: int) -> int:
    """The next quote that is not escaped."""
    index = _next_quote(line, index)
    while index < len(line):
        backslashes = 0
        while line[index - backslashes - 1] == _BACKSLASH:
            backslashes += 1
        if backslashes % 2 == 0:
            break
        index = _next_quote(line, index + 1)
    return index


@helper
def _equal(first: Array, second: Array) -> bool:
    index = 0
    while index < min(len(first), len(second)) and first[index] == second[index]:
        index += 1
    return index == len(first) and index == len(second)


@helper
def _escaped_size(text: Array) -> int:
    size, index = len(text), _next_to_escape(text, 0)
    while index < len(text):
        size, index = size + (1 if _SHORT_ESCAPES[text[index]] else 5), _next_to_escape(text, index + 1)
    return size


@helper
def _write_escaped(text: Array, out: Array) -> None:
    start = at = 0
    while True:
        index = _next_to_escape(text, start)
        at = copy_bytes(text, start, index, out, at)
        if index == len(text):
            return
        byte, start = text[index], index + 1
        out[at], out[at + 1], at = _BACKSLASH, _SHORT_ESCAPES[byte] or _U, at + 2
        if not _SHORT_ESCAPES[byte]:
            out[at], out[at + 1], out[at + 2], out[at + 3], at = _ZERO, _ZERO, _HEX[byte >> 4], _HEX[byte & 15], at + 4
