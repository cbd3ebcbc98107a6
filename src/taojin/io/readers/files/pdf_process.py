"""The program that runs PDFium, so that a file which crashes or hangs the library costs only itself.

It reads files from its standard input, and answers each with its pages' lines, or with a string that says why not.
It imports nothing of taojin, which keeps its start quick.
"""

import ctypes
import faulthandler
import marshal
import re
import signal
import sys
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from operator import itemgetter
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

_MOST_MEMORY = 3 << 30
_LITTLE_TEXT, _FONT_NAME_BYTES = 200, 128
_HYPHENS = "\x02\ufffe"  # how PDFium marks one at which it has joined two lines
_LINE = re.compile(rf"[^\s{_HYPHENS}](?:[^\r\n{_HYPHENS}]*[^\s{_HYPHENS}])?[{_HYPHENS}]?")
_DOUBLE = re.compile("[^\0-\uffff]")  # PDFium counts in UTF-16
_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0b\x0c\x0e-\x1f]")  # glyphs for which their font names no character
_INDEX, _FIGURES = re.compile("[0-9+−-]"), "0123456789+−-"
_RAISED, _LOWERED = dict(zip(_FIGURES, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻", strict=True)), dict(zip(_FIGURES, "₀₁₂₃₄₅₆₇₈₉₊₋₋", strict=True))
_FIXED_PITCH = re.compile(rb"mono|courier|consol|menlo|cmtt|sftt|nimbusmon|typewriter", re.IGNORECASE)
_ENCRYPTED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)


def _allow(seconds: float) -> None:
    """End this process after so many more. They are CPU seconds, which load does not change, except on Windows."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def _pages(content: bytes, most_characters: int, page_seconds: float, seconds: float) -> Iterator[Any]:
    end = time.process_time() + seconds
    _allow(page_seconds)
    with pdfium.PdfDocument(content) as document:
        for page in document:
            _allow(max(min(page_seconds, end - time.process_time()), 1e-3))
            text_page = page.get_textpage()
            text = _UNMAPPED.sub(" ", text_page.get_text_range(errors="replace"))
            has_image = len(text) < _LITTLE_TEXT and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
            yield list(_lines(_Glyphs(text_page.raw, text, page.get_rotation()), text)), has_image
            page.close()
            if (most_characters := most_characters - len(text)) < 0:
                raise OverflowError


class _Glyphs:
    """Those of a page, by their index. A call to PDFium costs more than a line's other work, so each asks one thing."""

    def __init__(self, text_page: Any, text: str, rotation: int) -> None:
        self._page, self._rotation = text_page, rotation
        self._doubles = [found.start() for found in _DOUBLE.finditer(text)]
        self._matrix, self._box, self._x, self._y = (
            raw.FS_MATRIX(),
            raw.FS_RECTF(),
            ctypes.c_double(),
            ctypes.c_double(),
        )
        self._font = ctypes.create_string_buffer(_FONT_NAME_BYTES)

    def index(self, at: int) -> int:
        return raw.FPDFText_GetCharIndexFromTextIndex(self._page, at + bisect_left(self._doubles, at))

    def size(self, index: int) -> float:
        if not raw.FPDFText_GetMatrix(self._page, index, matrix := self._matrix):
            return 0.0
        return abs(raw.FPDFText_GetFontSize(self._page, index) * complex(matrix.c, matrix.d))

    def baseline(self, index: int) -> float:
        if not raw.FPDFText_GetCharOrigin(self._page, index, self._x, self._y):
            return 0.0
        along = self._x.value if self._rotation % 180 else self._y.value
        return along if self._rotation in (90, 180) else -along

    def sides(self, index: int) -> tuple[float, float]:
        if not raw.FPDFText_GetLooseCharBox(self._page, index, box := self._box):
            return 0.0, 0.0
        low, high = (box.bottom, box.top) if self._rotation % 180 else (box.left, box.right)
        return (low, high) if self._rotation < 180 else (-high, -low)

    def is_fixed_pitch(self, index: int) -> bool:
        size = raw.FPDFText_GetFontInfo(self._page, index, self._font, _FONT_NAME_BYTES, None)
        return 0 < size <= _FONT_NAME_BYTES and _names_fixed_pitch(self._font.value)


@lru_cache(256)
def _names_fixed_pitch(font: bytes) -> bool:
    return bool(_FIXED_PITCH.search(font))


def _lines(glyphs: _Glyphs, text: str) -> Iterator[tuple[str, float, float, float, float, bool]]:
    """As `pdf_lines.Line`."""
    size = baseline = 0.0  # of the body, which an index is set off from
    for found in _LINE.finditer(text):
        start, end = found.span()
        middle = end - len(text[(start + end) // 2 : end].lstrip())
        first, _, last = three = glyphs.index(start), glyphs.index(middle), glyphs.index(end - 1)
        by_size = sorted(zip(map(glyphs.size, three), three, strict=True), key=itemgetter(0))
        own_size, own = by_size[2 if end - start < 20 else 1]
        own_baseline, line = glyphs.baseline(own), list(found[0])
        if not (own_size < 0.85 * size and abs(own_baseline - baseline) < 0.6 * size):
            size, baseline = own_size, own_baseline  # unless it is all an index, at which PDFium broke the line
        for figure in _INDEX.finditer(text, start, end):  # lest 10⁶ become 106
            if 0 < glyphs.size(index := glyphs.index(at := figure.start())) < 0.85 * size:
                rise = (baseline - glyphs.baseline(index)) / size
                line[at - start] = _RAISED[text[at]] if rise > 0.2 else _LOWERED[text[at]] if rise < -0.1 else text[at]
        line[-1] = "-" if line[-1] in _HYPHENS else line[-1]
        (left, right), (last_left, last_right) = glyphs.sides(first), glyphs.sides(last)
        is_fixed_pitch = glyphs.is_fixed_pitch(first) and glyphs.is_fixed_pitch(last)
        yield "".join(line), min(left, last_left), max(right, last_right), baseline, size, is_fixed_pitch


def _answer(request: Any) -> Any:
    try:
        return list(_pages(*request))
    except OverflowError:
        return None
    except pdfium.PdfiumError as error:
        return "the PDF is encrypted" if error.err_code in _ENCRYPTED else "the PDF is cut short or damaged"
    finally:
        _allow(0)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends with its input
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # which would hold unmasked text
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    answer = "ready"
    with suppress(EOFError, BrokenPipeError):
        while True:
            sys.stdout.buffer.write(marshal.dumps(marshal.dumps(answer)))  # one object is read far quicker than many
            sys.stdout.buffer.flush()
            answer = _answer(marshal.load(sys.stdin.buffer))


if __name__ == "__main__":
    _serve()
