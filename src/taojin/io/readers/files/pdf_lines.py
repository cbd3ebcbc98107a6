"""The lines of a PDF's pages, and which of them are running heads, footers or page numbers."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from statistics import median_low
from typing import NamedTuple

_NUMBER = r"(\d{1,4}|[ivxlc]{1,7})"
_PAGE_NUMBER = re.compile(
    rf"[-–—·\[(（ ]*(?:page|p\.|seite|第)? ?{_NUMBER} ?[页頁]?"
    r"(?: ?(?:/|of|von|[，,/]? ?共) ?\d+ ?[页頁]?)?[-–—·\])） ]*",
    re.IGNORECASE,
)
_NUMBER_AT_AN_END = re.compile(
    rf"^{_NUMBER}(?= )|(?<= ){_NUMBER}$|(?<=age )(\d{{1,4}})|(\d{{1,4}})(?= ?[页頁]| ?/ ?\d| of \d)"
)
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_MOST_ROWS, _LONGEST, _SAME_HEIGHT = 2, 150, 3


class Line(NamedTuple):
    """Lengths are in points, and the baseline grows down the page."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_fixed_pitch: bool


def whole_lines(parts: list[Line]) -> list[Line]:
    """PDFium also breaks a line at an index or a footnote's mark. A damaged page may give any numbers."""
    rows: list[list[Line]] = []
    for part in parts:
        if not math.isfinite(sum(part[1:5])):
            part = Line(part.text, 0, 0, 0, 1, False)
        part, last = Line(*part[:4], max(round(part.size, 1), 1), part.is_fixed_pitch), rows[-1][-1] if rows else None
        size = max(part.size, last.size) if last else 0
        if last and abs(part.baseline - last.baseline) < 0.6 * size and part.left > last.right - size:
            rows[-1].append(part._replace(text=" " * (part.left - last.right > 0.15 * size) + part.text))
        else:
            rows.append([part])
    return [row[0] if len(row) == 1 else _joined(row) for row in rows]


def _joined(parts: list[Line]) -> Line:
    longest = max(parts, key=lambda part: len(part.text))
    return longest._replace(text="".join(part.text for part in parts), left=parts[0].left, right=parts[-1].right)


def without_running_heads(pages: list[list[Line]], leading: float) -> list[list[Line]]:
    """Such a line stands apart at a page's top or foot, and comes again at that height, or counts the pages."""
    body_size = median_low(line.size for page in pages for line in page)
    outer = [
        {line: set(_marks(line, number)) for line in _outer_lines(page, leading) if line.size < 1.2 * body_size}
        for number, page in enumerate(pages)
    ]
    counts = Counter(mark for page in outer for mark in set().union(*page.values()))
    least = 2 if len(pages) < 6 else 3
    heads = [{line for line, marks in page.items() if any(counts[mark] >= least for mark in marks)} for page in outer]
    # Where most pages have theirs, the head of a short chapter stands too.
    heights = Counter(height for page in heads for height in {_height(line) for line in page})
    for own, page in zip(heads, outer, strict=True):
        own |= {line for line in page if heights[_height(line)] > max(len(pages) / 2, 2)}
        own |= {line for line in page if len(pages) < 3 and _PAGE_NUMBER.fullmatch(line.text) and len(line.text) != 4}
    return [[line for line in page if line not in own] for page, own in zip(pages, heads, strict=True)]


def _height(line: Line) -> int:
    return round(line.baseline / _SAME_HEIGHT)


def _outer_lines(page: list[Line], leading: float) -> Iterator[Line]:
    """Those of the top and bottom rows that a gap parts from the rest."""
    ordered = sorted(page, key=lambda line: line.baseline)
    for lines in (ordered, ordered[::-1]):
        rows, taken = 0, 0
        for at, line in enumerate(lines):
            gap = abs(lines[at + 1].baseline - line.baseline) / line.size if at + 1 < len(lines) else math.inf
            rows += gap > 0.5
            if len(line.text) > _LONGEST or rows > _MOST_ROWS:
                break
            is_number = _PAGE_NUMBER.fullmatch(line.text)
            if gap > 1.4 * leading and (gap < math.inf or is_number):
                taken = at + 1
                break
        yield from lines[:taken]


def _marks(line: Line, page: int) -> Iterator[Hashable]:
    """What it has in common with its like on other pages: its text, or how far its number is from the page's."""
    yield _height(line), line.text
    only = _PAGE_NUMBER.fullmatch(line.text)
    for found in [only] if only else _NUMBER_AT_AN_END.finditer(line.text):
        yield None if only else _height(line), _value(found[found.lastindex or 0].lower()) - page


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    values = [_ROMAN.get(letter, 0) for letter in number]
    return sum(
        -value if value < following else value for value, following in zip(values, [*values[1:], 0], strict=True)
    )
