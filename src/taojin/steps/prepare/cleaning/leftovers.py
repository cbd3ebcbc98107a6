"""Removing the HTML that an extractor left behind, and decoding its entities."""

import html
import html.entities
import unicodedata

import numpy as np

from taojin.io.records.json_lines import to_arrow_strings
from taojin.steps.prepare.cleaning.lessons import teaches_html
from taojin.steps.prepare.cleaning.spans import contents, outside_code, renumbered
from taojin.steps.prepare.cleaning.tags import mark_tags, may_hold_tags
from taojin.text.analysis.code import entity_end, find_code
from taojin.text.analysis.markdown import find_markdown
from taojin.text.kernels.characters import is_ascii_letter, literal, starts_with
from taojin.text.kernels.edits import Edits, marked_edits
from taojin.text.kernels.jit import Array, kernel
from taojin.text.kernels.ragged import Ragged, concatenate, from_strings, offsets_of, row, to_strings
from taojin.text.kernels.rewrite import no_marks
from taojin.text.kernels.vector import finder

_next_ampersand = finder(b"&")
_ESCAPED_AMPERSAND, _NO_BREAK_SPACE = literal("&amp;"), literal("&nbsp")


def strip_html(texts: Ragged) -> Edits:
    tags, entities = _tag_edits(texts), _entity_edits(texts)
    if not len(tags.rows) + len(entities.rows):
        return tags
    edits = _merged(texts, tags, entities)
    rows = np.unique(edits.rows)
    lessons = rows[[teaches_html(text) for text in to_strings(texts.take(rows))]]
    return edits.take(~np.isin(edits.rows, lessons))


def _tag_edits(texts: Ragged) -> Edits:
    rows = np.flatnonzero(may_hold_tags(texts))
    rows = rows[~find_markdown(texts.take(rows))]
    if not len(rows):
        return Edits.cuts(rows, rows, rows)
    texts = texts.take(rows)
    marks = no_marks(texts)
    mark_tags(texts, find_code(texts), marks)
    return renumbered(marked_edits(marks), rows)


def _entity_edits(texts: Ragged) -> Edits:
    found = _find_entities(texts)
    if not len(found):
        return Edits.cuts(*found.T)
    found = found[outside_code(texts, found[:, 0], found[:, 1])]
    rows, starts, ends = found.T.copy()
    documents, places = np.unique(rows, return_inverse=True)
    in_markdown = find_markdown(texts.take(documents))[places]
    spelled = to_arrow_strings(contents(texts, found)).dictionary_encode()
    names, which = spelled.dictionary.to_pylist(), spelled.indices.to_numpy()
    decoded = [_decode(name) for name in names]
    is_entity = np.array([new != name for new, name in zip(decoded, names, strict=True)], bool)
    # In Markdown an entity may be an escape or a spacer, but not one that is a letter.
    is_letter = np.array([new.isalpha() and not new.isascii() for new in decoded], bool)
    wanted = np.where(in_markdown, is_letter[which], is_entity[which])
    return Edits(rows, starts, ends, from_strings(decoded).take(which)).take(wanted)


def _decode(entity: str) -> str:
    name = (entity[1:].removeprefix("amp;") or "amp").removesuffix(";") + ";"
    if name[0] != "#" and name not in html.entities.html5:
        return entity if name == entity[1:] else "&" + name
    if name[0] == "#" and len(name) > 9:
        return entity
    decoded = html.unescape("&" + name)
    if decoded in "\xad\u200b\ufeff\r":
        return ""
    return " " if unicodedata.category(decoded[0]) == "Zs" and decoded != "\u3000" else decoded


def _merged(texts: Ragged, tags: Edits, entities: Edits) -> Edits:
    """Both in order, but for the entities within tags."""
    rows, starts, ends = (np.concatenate(pair) for pair in zip(tags[:3], entities[:3], strict=True))
    edits, firsts = Edits(rows, starts, ends, concatenate([tags.new, entities.new])), offsets_of(texts.sizes)[rows]
    order = np.argsort(firsts + starts, kind="stable")
    reached = np.maximum.accumulate((firsts + ends)[order])
    return edits.take(order[(firsts + starts)[order] >= np.append(0, reached[:-1])])


@kernel
def _find_entities(texts: Ragged) -> Array:
    found = [0][:0]
    for document in range(len(texts.starts)):
        text = row(texts, document)
        index = _next_ampersand(text, 0)
        while index < len(text):
            end = entity_end(text, index)
            if starts_with(text, index, _ESCAPED_AMPERSAND):  # perhaps escaped twice
                end = max(end, entity_end(text, end - 1))
            elif end < 0 and starts_with(text, index, _NO_BREAK_SPACE):
                end = index + len(_NO_BREAK_SPACE)
                end = -1 if end < len(text) and is_ascii_letter(text[end]) else end
            if end >= 0:
                found.extend((document, index, end))
            index = _next_ampersand(text, max(end, index + 1))
    return np.array(found).reshape(-1, 3)
