import unicodedata
from typing import Literal

import numpy as np

from taojin.steps.base import Step, option
from taojin.steps.batch import Batch
from taojin.steps.prepare import mojibake
from taojin.text.characters import byte_at, char_start, decode, kind_of, properties, script_of
from taojin.text.code import CODE, outside_code
from taojin.text.jit import Array, helper, kernel
from taojin.text.layout import CONTROL, MAY_COMPOSE, RARE_HAN, SCRIPTS, UNSPACED_SCRIPTS
from taojin.text.ragged import Ragged, row, to_strings
from taojin.text.rewrite import DELETE, KEEP, mark, no_marks, rewrite

_TAB, _NEWLINE, _RETURN, _SPACE, _ESCAPE = b"\t\n\r \x1b"
_THAI, _LAST_UNSPACED = SCRIPTS.index("Thai"), SCRIPTS.index(UNSPACED_SCRIPTS[-1])
_COMPOSABLE, _DAMAGED = 1, 2


class Normalize(Step):
    """Repair mojibake, compose Unicode, remove control characters, and tidy line ends and blank lines.

    Indentation, full-width punctuation, joiners and emoji stay, and so does the layout of code and formulas.
    """

    form: Literal["NFC", "NFKC"] | None = option(
        "NFC", "Unicode form. NFKC also rewrites full-width punctuation and superscripts"
    )
    repair_mojibake: bool = option(True, "Repair UTF-8 read as Latin-1, Windows-1252 or GBK, and GBK read as Latin-1")
    blank_lines: int = option(1, "Blank lines allowed in a row", ge=0)

    def apply(self, batch: Batch) -> None:
        suspects = _survey(batch.utf8)
        # Repair comes first, since damaged text holds its bytes as control characters.
        rows = np.flatnonzero(suspects & _DAMAGED if self.repair_mojibake else [])
        batch.edit([mojibake.repair(text) for text in to_strings(batch.utf8.take(rows))], rows)
        suspects[rows] |= _COMPOSABLE

        marks = no_marks(batch.utf8)
        _mark_characters(batch.utf8, marks)
        batch.replace(*rewrite(batch.utf8, marks))

        if self.form:
            rows = np.flatnonzero((suspects & _COMPOSABLE) | (self.form == "NFKC"))
            self._compose(batch, rows, self.form)

        marks = no_marks(batch.utf8)
        _mark_blanks(batch.utf8, batch.code, self.blank_lines, marks)
        batch.replace(*rewrite(batch.utf8, marks))

    @staticmethod
    def _compose(batch: Batch, rows: Array, form: Literal["NFC", "NFKC"]) -> None:
        texts = to_strings(batch.utf8.take(rows))
        rows = rows[np.array([not unicodedata.is_normalized(form, text) for text in texts], bool)]
        if len(rows):
            edited = outside_code(
                batch.utf8.take(rows), batch.code.take(rows), lambda text: unicodedata.normalize(form, text)
            )
            batch.edit(edited, rows)


@kernel
def _survey(texts: Ragged) -> Array:
    """Which texts may need composing or repair. Those steps are slow, so only these texts get them."""
    found = np.zeros(len(texts.starts), np.uint8)
    for document in range(len(found)):
        text = row(texts, document)
        index = flags = previous = previous_end = latin_run = rare = wide = 0
        while index < len(text):
            if byte_at(text, index) < 0x80:
                index += 1
                continue
            code, size = decode(text, index)
            props = properties(code)
            adjacent = previous_end == index
            latin_run = (latin_run * adjacent + 1) * (code <= 0xFF)
            if (adjacent and mojibake.looks_like_utf8(previous, code)) or latin_run >= mojibake.LEAST_GBK_BYTES:
                flags |= _DAMAGED
            flags |= _COMPOSABLE * (props & MAY_COMPOSE != 0)
            rare, wide = rare + (props & RARE_HAN != 0), wide + 1
            previous, previous_end, index = code, index + size, index + size
        found[document] = flags | _DAMAGED * (rare >= 2 and rare * 100 > wide)
    return found


@kernel
def _mark_characters(texts: Ragged, marks: Ragged) -> None:
    for document in range(len(texts.starts)):
        text, text_marks, index = row(texts, document), row(marks, document), 0
        while index < len(text):
            if not _MAY_CHANGE[text[np.uint64(index)]]:
                index += 1
                continue
            code, size = decode(text, index)
            replacement = _replacement(text, index, code)
            if code == _ESCAPE:
                size = _colour_code_size(text, index)
            if replacement != KEEP:
                mark(text_marks, index, index + size, DELETE)
                text_marks[index] = replacement
            index += size


# Control characters, and the first bytes of the other characters that `_replacement` knows.
_MAY_CHANGE = np.isin(np.arange(256), [*range(9), *range(11, 32), 0x7F, 0xC2, 0xE2, 0xEF])


@helper
def _replacement(text: Array, index: int, code: int) -> int:
    if code == _RETURN:
        return DELETE if index + 1 < len(text) and text[index + 1] == _NEWLINE else _NEWLINE
    if code == 0x0B or code == 0x0C or code == 0x85 or code == 0x2028 or code == 0x2029:
        return _NEWLINE
    if code == 0xA0 or 0x2000 <= code <= 0x200A:
        return _SPACE
    if code == 0x200B:  # Thai, Khmer and their neighbours separate words with it
        before = properties(decode(text, char_start(text, max(index - 1, 0)))[0])
        return KEEP if _THAI <= script_of(before) <= _LAST_UNSPACED else DELETE
    invisible = code == 0xAD or code == 0xFEFF or code == 0xFFFE or code == 0xFFFF
    return DELETE if invisible or kind_of(properties(code)) == CONTROL else KEEP


@helper
def _colour_code_size(text: Array, start: int) -> int:
    """The size of a terminal colour code such as ESC[1;31m, or 1 for a lone escape."""
    end = start + 2
    while end < min(len(text), start + 24) and 0x30 <= text[end] <= 0x3B:
        end += 1
    return end + 1 - start if end < len(text) and text[start + 1] == 0x5B and text[end] == 0x6D else 1


@kernel
def _mark_blanks(texts: Ragged, code: Ragged, blank_lines: int, marks: Ragged) -> None:
    for document in range(len(texts.starts)):
        text, text_code, text_marks = row(texts, document), row(code, document), row(marks, document)
        index = 0
        while index < len(text):
            if index > 0 and byte_at(text, index) != _NEWLINE and index < len(text) - 1:
                index += 1
                continue
            start, end = _blank_run(text, index)
            inside_code = 0 < start < end < len(text) and text_code[start] == CODE and text_code[end] == CODE
            if not inside_code:
                _mark_run(text, start, end, blank_lines, text_marks)
            index = max(end, index + 1)


@helper
def _blank_size(text: Array, index: int) -> int:
    """The bytes of the space, tab, line break or ideographic space that covers `index`; else 0."""
    code, size = decode(text, char_start(text, index))
    return size if code == _SPACE or code == _NEWLINE or code == _TAB or code == 0x3000 else 0


@helper
def _blank_run(text: Array, index: int) -> tuple[int, int]:
    start = end = char_start(text, index)
    while end < len(text) and _blank_size(text, end):
        end += _blank_size(text, end)
    while end > start > 0 and _blank_size(text, start - 1):
        start -= _blank_size(text, start - 1)
    return start, end


@helper
def _mark_run(text: Array, start: int, end: int, blank_lines: int, marks: Array) -> None:
    """Of a run of white space, keep some line breaks and the indentation after the last."""
    while start < end < len(text) and text[end - 1] != _NEWLINE:
        end -= 1
    breaks_left = blank_lines + 1 if start > 0 and end < len(text) else 0
    for index in range(start, end):
        keep = text[index] == _NEWLINE and breaks_left > 0
        marks[index], breaks_left = KEEP if keep else DELETE, breaks_left - keep
