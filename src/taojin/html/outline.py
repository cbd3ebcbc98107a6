"""A page as blocks of text in reading order, and the elements that hold them."""

import re
from dataclasses import dataclass
from typing import Any

from lxml import etree

from taojin.html.furniture import CONTENT, HIDDEN, role_of

_NEVER_TEXT = (
    *("head", "script", "style", "template", "svg", "iframe", "object", "video", "audio", "canvas", "select"),
    *("datalist", "textarea", "input", "dialog", "rt", "rp", "img", "title"),
)
_INLINE = frozenset(
    """a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr o:p picture q ruby s samp small source
    span strike strong sub sup time tt u var wbr""".split()
)
_HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_LAYS_OUT = etree.XPath("boolean(.//table|.//pre|.//h1|.//h2|.//h3|.//*[p[4] or div[4] or br[4]])")
_SPACES = re.compile(r"[ \t\r\n\f\xa0]+")
_INDEX = re.compile(r"(?!st|nd|rd|th|TM)[+−-]?\w{1,4}[+−-]?")
_LINE_BREAK = "\0"  # the parser leaves none in text
_MOST_INDENTS = 6

PARAGRAPH, HEADING, ITEM, ROW, CODE = range(5)


@dataclass(slots=True)
class Block:
    kind: int
    text: str
    size: int  # in bytes, which weigh a Han character about as they do a short word
    link_size: int


@dataclass(slots=True)
class Holder:
    """An element that holds `blocks[first:end]`."""

    tag: str
    role: int
    first: int
    end: int = 0


class Outline:
    def __init__(self, page: Any) -> None:
        self.blocks: list[Block] = []
        self.holders: list[Holder] = []  # inner ones first
        self._open: list[Holder] = []
        self._kinds, self._numbers = (
            [PARAGRAPH],
            list[int | None](),
        )  # of the open headings and items; of the open lists
        self._pieces: list[str] = []
        self._link_size, self._links, self._prefix = 0, 0, ""
        etree.strip_elements(page, *_NEVER_TEXT, with_tail=False)
        walk = etree.iterwalk(page, events=("start", "end"))
        for event, element in walk:
            tag = element.tag
            if event == "end":
                self._leave(element, tag)
                text = element.tail
            elif self._enter(element, tag):
                text = element.text
            else:
                walk.skip_subtree()
                continue
            if text:
                self._pieces.append(text)
                if self._links:
                    self._link_size += len(text.strip().encode())
        self._flush()

    def _enter(self, element: Any, tag: str) -> bool:
        """Whether to go on into the element."""
        if tag == "br":
            self._pieces.append(_LINE_BREAK)
            return True
        role = role_of(element, tag)
        if tag in _INLINE:
            self._links += tag == "a" and "href" in element.attrib
            return role != HIDDEN and self._enter_inline(element, tag, role)
        self._flush()
        self._open.append(Holder(tag, role, len(self.blocks)))
        if tag in _HEADINGS or tag == "li":
            self._enter_item(tag)
        elif tag == "ul" or tag == "ol":
            self._numbers.append(0 if tag == "ol" else None)
        elif tag == "button" or tag == "label":
            return self._kinds[-1] == HEADING
        elif tag == "pre" and role != HIDDEN:
            return not self._add_code(element)
        return not (tag == "table" and not _LAYS_OUT(element) and self._add_table(element))

    def _enter_inline(self, element: Any, tag: str, role: int) -> bool:
        if tag == "code" and (text := _text(element).strip()) and "`" not in text and "\n" not in text:
            self._pieces.append(f"`{text}`")
        elif (tag == "sup" or tag == "sub") and _INDEX.fullmatch(text := _text(element)):
            self._pieces.append("" if element.find(".//a") is not None else ("^" if tag == "sup" else "_") + text)
        else:  # a name alone does not take words out of a sentence
            return role == CONTENT or len(element) > 2 or any(map(str.strip, self._pieces[-2:]))
        return False

    def _enter_item(self, tag: str) -> None:
        self._kinds.append(ITEM if tag == "li" else HEADING)
        if tag == "li":
            number = self._numbers[-1] if self._numbers else None
            if number is not None:
                number = self._numbers[-1] = number + 1
            self._prefix = "  " * min(len(self._numbers) - 1, _MOST_INDENTS) + (f"{number}. " if number else "- ")

    def _leave(self, element: Any, tag: str) -> None:
        if tag in _INLINE or tag == "br":
            self._links -= tag == "a" and "href" in element.attrib
            return
        self._flush()
        if tag in _HEADINGS or tag == "li":
            self._kinds.pop()
            self._prefix = ""
        elif tag == "ul" or tag == "ol":
            self._numbers.pop()
        holder = self._open.pop()
        if len(self.blocks) > holder.first:
            holder.end = len(self.blocks)
            self.holders.append(holder)

    def _flush(self) -> None:
        if not self._pieces:
            return
        text = "".join(self._pieces)
        if not text.isspace():
            lines = (line.strip() for line in _SPACES.sub(" ", text).split(_LINE_BREAK))
            if text := "\n".join(filter(None, lines)):
                self._add(self._kinds[-1], self._prefix + text, self._link_size)
                self._prefix = ""
        self._pieces, self._link_size = [], 0

    def _add(self, kind: int, text: str, link_size: int) -> None:
        self.blocks.append(Block(kind, text, len(text.encode()), link_size))

    def _add_code(self, pre: Any) -> bool:
        """Highlighters make lines with elements as often as with line breaks."""
        pieces: list[str] = []
        walk = etree.iterwalk(pre, events=("start", "end"))
        for event, element in walk:
            if event == "end":
                ends_line = element.tag == "br" or (
                    element.tag in ("div", "li") and not "".join(pieces[-3:]).endswith("\n")
                )
                pieces += ["\n"] * ends_line + [element.tail] * bool(element.tail and element is not pre)
            elif element.tag == "button" or role_of(element, "") == HIDDEN:
                walk.skip_subtree()
            elif element.text:
                pieces.append(element.text)
        if code := "".join(pieces).replace("\xa0", " ").rstrip().lstrip("\r\n"):
            self._add(CODE, code if "```" in code else f"```\n{code}\n```", 0)
        return True

    def _add_table(self, table: Any) -> bool:
        """Add a table of data as Markdown rows, or tell that it only lays out the page."""
        rows = [(row, cells) for row in table.iter("tr") if any(cells := [_cell_text(cell) for cell in row])]
        if len(rows) < 2 or max(len(cells) for _, cells in rows) < 2:
            return False
        for caption in table.iterchildren("caption"):
            self._add(PARAGRAPH, _cell_text(caption), 0)
        for number, (row, cells) in enumerate(rows):
            rule = "\n|" + "---|" * len(cells) if number == 0 and row.find("th") is not None else ""
            self._add(
                ROW, f"| {' | '.join(cells)} |{rule}", sum(len(_text(link).strip().encode()) for link in row.iter("a"))
            )
        return True


def _text(element: Any) -> str:
    return "".join(element.itertext()) if len(element) else element.text or ""


def _cell_text(cell: Any) -> str:
    if not len(cell):
        return _SPACES.sub(" ", cell.text or "").strip()
    pieces = (
        ("" if each.tag in _INLINE else " ")
        + ((each.text if event == "start" else each is not cell and each.tail) or "")
        for event, each in etree.iterwalk(cell, events=("start", "end"))
    )
    return _SPACES.sub(" ", "".join(pieces)).strip()


def render(blocks: list[Block]) -> str:
    """Blank lines between blocks, except within a list or table."""
    pieces = []
    for before, block in zip([None, *blocks], blocks, strict=False):
        if before:
            pieces.append("\n" if block.kind == before.kind and block.kind in (ITEM, ROW) else "\n\n")
        pieces.append(block.text)
    return "".join(pieces)
