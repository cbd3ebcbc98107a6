"""Repairing text that was decoded with the wrong encoding before it reached us."""

import re

import numpy as np

from taojin.text.characters import count_rare_han
from taojin.text.jit import helper

LEAST_GBK_BYTES = 8

# The characters that UTF-8's continuation bytes become in Windows-1252, besides U+0080 to U+00BF.
_WINDOWS_TAILS = bytes(range(0x80, 0xA0)).decode("cp1252", "ignore")
_IS_TAIL = np.isin(np.arange(0x2123), [*range(0x80, 0xC0), *map(ord, _WINDOWS_TAILS)])
_UTF8_AS_LATIN = re.compile(f"[\xc2-\xf4][\x80-\xbf{_WINDOWS_TAILS}]")
_GBK_AS_LATIN = re.compile(f"[\xa1-\xfe]{{{LEAST_GBK_BYTES}}}")
_WIDE_RUN = re.compile(r"[^\x00-\x7f]{3}")
_HAN = re.compile("[\u4e00-\u9fff]")


@helper
def looks_like_utf8(first: int, second: int) -> bool:
    """Whether two characters could be the start of one UTF-8 character read as Windows-1252."""
    return 0xC2 <= first <= 0xF4 and second < len(_IS_TAIL) and _IS_TAIL[second]


def repair(text: str) -> str:
    return "\n".join(line if line.isascii() else _repair_line(line) for line in text.split("\n"))


def _repair_line(line: str) -> str:
    if _UTF8_AS_LATIN.search(line) or _GBK_AS_LATIN.search(line):
        as_gbk = (
            _GBK_AS_LATIN.search(line) and not _recode(line, "latin-1", "utf-8") and _recode(line, "latin-1", "gbk")
        )
        return as_gbk if as_gbk and _is_everyday_chinese(as_gbk) else _fix_western(line)
    if _WIDE_RUN.search(line):
        # Windows reads the byte 0x80 as the euro sign, which Python's GBK lacks.
        pieces = [piece.encode("gb18030") for piece in line.split("€")]
        as_utf8 = _decode(b"\x80".join(pieces), "utf-8")
        if as_utf8 and _is_everyday_chinese(as_utf8) and not _is_everyday_chinese(line):
            return as_utf8
    return line


def _fix_western(line: str) -> str:
    import ftfy  # slow to import, and most runs meet little damage

    return ftfy.fix_encoding(line)


def _recode(line: str, read_as: str, written_in: str) -> str | None:
    try:
        return _decode(line.encode(read_as), written_in)
    except UnicodeEncodeError:
        return None


def _decode(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return None


def _is_everyday_chinese(line: str) -> bool:
    han = _HAN.findall(line)
    return len(set(han)) >= 2 and count_rare_han(line) <= 0.05 * len(han)
