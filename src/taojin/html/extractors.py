"""The ways to get a page's main text."""

import logging
import re
from typing import Any

from lxml import etree
from resiliparse.extract.html2text import extract_plain_text

from taojin.html.formulas import formulas_to_latex
from taojin.html.main_text import main_blocks
from taojin.html.outline import Outline, render

_LITTLE_TEXT = 200
_TAG = re.compile("<[A-Za-z!/]")


class TooDeep(Exception):
    """The page nests its elements deeper than the parser's limit of 2,048."""


def extract(html: str, engine: str) -> str:
    if not _TAG.search(html):
        return html
    page = _parse(html)
    if page is None:
        return ""
    if formulas_to_latex(page, html) and engine != "auto":
        html = etree.tostring(page, method="html", encoding="unicode")
    if engine != "auto":
        return _with_resiliparse(html) if engine == "resiliparse" else _with_trafilatura(html)
    text = render(main_blocks(Outline(page)))
    if len(text) >= _LITTLE_TEXT:
        return text
    # Resiliparse recovers from broken markup as browsers do, and trafilatura reads articles embedded as JSON-LD.
    other = _with_trafilatura(html) if "articleBody" in html else _with_resiliparse(html)
    return other if len(other) >= 2 * _LITTLE_TEXT else text


def _parse(html: str) -> Any:
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False
    )
    # Pages often go on after these tags, where the parser would stop.
    page = etree.fromstring(re.sub(rb"</(?:body|html|BODY|HTML)>", b"", html.encode()), parser)
    if any("depth" in error.message for error in parser.error_log.filter_from_fatals()):
        raise TooDeep
    return page


def _with_resiliparse(html: str) -> str:
    return extract_plain_text(html, main_content=True, alt_texts=False, comments=False)


def _with_trafilatura(html: str) -> str:
    import trafilatura  # slow to import, and seldom needed

    logging.getLogger("trafilatura").setLevel(logging.CRITICAL)  # its messages quote the page
    return trafilatura.extract(html, include_comments=False) or ""
