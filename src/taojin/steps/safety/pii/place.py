"""A suspect place with its context, as the detectors see it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_WIDE = re.compile("[！-～\u3000\u2010-\u2015\xa0]")
_NARROWED = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20, 0xA0: 0x20}
_NARROWED |= dict.fromkeys(range(0x2010, 0x2016), ord("-"))

Found = Iterator[tuple[str, int, int]]  # the kind of a value, and its characters in `Place.text`


class Place(NamedTuple):
    text: str  # with width folded, character for character
    start: int
    end: int
    bits: int

    def matches(self, pattern: re.Pattern[str], lead: int = 0) -> Iterator[re.Match[str]]:
        """Those that start within the place, or up to `lead` characters before it."""
        for match in pattern.finditer(self.text, max(self.start - lead, 0)):
            if match.start() >= self.end:
                return
            yield match

    def before(self, match: re.Match[str], chars: int = 24) -> str:
        return self.text[max(match.start() - chars, 0) : match.start()]


def narrowed(text: str) -> str:
    return text.translate(_NARROWED) if not text.isascii() and _WIDE.search(text) else text
