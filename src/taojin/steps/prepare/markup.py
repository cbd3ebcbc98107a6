"""Removing the HTML that an extractor left behind, without touching what only looks like it."""

import html
import html.entities
import re

_BLOCK = "p div ul ol li dl dt dd h1 h2 h3 h4 h5 h6 table thead tbody tfoot tr blockquote section article header footer"
_BLOCK += " nav aside main figure figcaption center form html head body title br hr caption"
_INLINE = "a b i u s em strong span font small big mark abbr cite q del ins strike tt sub sup td th img label button"
_INLINE += " input select option iframe video audio source embed object param meta link noscript o:p wbr time svg path"
_BLOCK_TAGS = frozenset(_BLOCK.split())
_TAGS = _BLOCK_TAGS | frozenset(_INLINE.split())
# Tags that are HTML even when bare and never closed. Others could be `List<a>` or `usage: cp <source>`.
_OFTEN_UNCLOSED = frozenset(("br", "hr", "p", "div", "li", "tr", "td", "wbr"))

_ATTRIBUTE = r"""\s++[\w:@.-]++(?:\s*+=\s*+(?:"[^"<>]{0,2000}+"|'[^'<>]{0,2000}+'|[^\s<>]{1,2000}+))?"""
_TAG = re.compile(rf"<(/?)([a-z][a-z1-6:]{{0,9}}+)((?:{_ATTRIBUTE}){{0,40}}+)\s*+(/?)>", re.IGNORECASE | re.ASCII)
_CLOSING = re.compile(r"</([a-z][a-z1-6:]{0,9})\s*>", re.IGNORECASE)
_HIDDEN = re.compile(r"<(script|style)\b[^<>]{0,500}>|<!--|<!doctype html[^<>]{0,200}>", re.IGNORECASE)
_SCRIPT = re.compile(r"<(sup|sub)>([\w+-]{1,8})</\1>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp;)?(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,30};|nbsp\b)")

_TERM = r"(?:tags?\b|elements?\b|attributes?\b|entit(?:y|ies)\b|标签|標籤|元素|标记|標記|属性|屬性|实体|實體)"
_NAMED = r"[<&](?:(?:(?<=<)|lt;)[a-z][a-z1-6]{0,9} ?/?(?:>|&gt;)|(?<=&)(?!nbsp|amp|[lg]t)[a-z]{2,6};)"
_NAMES_A_TAG = re.compile(rf"{_NAMED}[`'\"”」]? ?{_TERM}(?!<)", re.IGNORECASE)
_MENTIONS_HTML = re.compile(r"HTML(?<![A-WYZa-z./<_-]HTML)(?<!DOCTYPE HTML)(?![A-Za-z>])")
_TEACHES = re.compile(
    rf"{_TERM}|\b(?:example|markup|syntax|tutorial|snippet)|示例|实例|實例|範例|例如|代码|程式碼|语法|教程", re.I
)


def teaches_html(text: str) -> bool:
    """Whether a text is about markup, so that the tags and entities in it are its examples."""
    if any(named[0][0] == "&" or not _closed_soon(text, named) for named in _NAMES_A_TAG.finditer(text)):
        return True
    return any(_TEACHES.search(text, max(at.start() - 200, 0), at.end() + 200) for at in _MENTIONS_HTML.finditer(text))


def _closed_soon(text: str, named: re.Match[str]) -> bool:
    """`<b>Tags</b>` is a leftover heading, and `the <b> tag` is not."""
    return "> " not in named[0] and text[named.end() : named.end() + 40].partition("<")[2].startswith("/")


def closed_tags(text: str) -> frozenset[str]:
    return frozenset(name.lower() for name in _CLOSING.findall(text))


def strip_html(text: str, closed: frozenset[str]) -> str:
    """`closed` holds the tags that are closed somewhere in the document."""
    if "<" in text:
        text = _SCRIPT.sub(lambda match: ("^" if match[1].lower() == "sup" else "_") + match[2], _without_hidden(text))
        text = _without_tags(text, closed)
    return _ENTITY.sub(_decode_entity, text)


def _without_hidden(text: str) -> str:
    """Remove comments, scripts and styles."""
    pieces, start, unclosed = [], 0, set()
    for match in _HIDDEN.finditer(text):
        closer = f"</{match[1].lower()}>" if match[1] else "-->" if match[0] == "<!--" else ""
        if match.start() < start or closer in unclosed:
            continue
        if end := re.compile(closer, re.IGNORECASE).search(text, match.end()):
            pieces.append(text[start : match.start()])
            start = end.end()
        else:
            unclosed.add(closer)
    return "".join(pieces) + text[start:]


def _without_tags(text: str, closed: frozenset[str]) -> str:
    pieces, start, gap = [""], 0, ""
    for match in _TAG.finditer(text):
        if _is_tag(match, closed):
            _append(pieces, gap, text[start : match.start()])
            gap = gap if start == match.start() else ""
            name, start = match[2].lower(), match.end()
            gap = "\n" if name in _BLOCK_TAGS else gap or (" " if name in ("td", "th") else "")
    _append(pieces, gap, text[start:])
    return "".join(pieces)


def _append(pieces: list[str], gap: str, text: str) -> None:
    """Add text, after the line break or space that removed tags stood for, unless one is there."""
    if text:
        needed = pieces[-1] and not pieces[-1].endswith(("\n", gap)) and not text.startswith(("\n", gap))
        pieces.append(gap + text if needed else text)


def _is_tag(match: re.Match[str], closed: frozenset[str]) -> bool:
    closing, name, attributes, self_closing = match.groups()
    if name.lower() not in _TAGS:
        return False
    if attributes:
        return "=" in attributes  # not `a<b and c>d`
    if closing or self_closing or name.lower() in closed:
        return True
    after_identifier = (
        match.start() > 0 and match.string[match.start() - 1].isascii() and match.string[match.start() - 1].isalnum()
    )
    return name.lower() in _OFTEN_UNCLOSED and not (len(name) == 1 and after_identifier)


def _decode_entity(match: re.Match[str]) -> str:
    name = match[1].rstrip(";") + ";"
    if name[0] != "#" and name not in html.entities.html5:
        return match[0]
    return html.unescape("&" + name).replace("\xa0", " ")
