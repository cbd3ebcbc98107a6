"""Counting a text's words from the lexicons of harms."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taojin.models.rater.reading import TOKENS_AHEAD
from taojin.models.varieties import selectors
from taojin.steps.batch import Batch
from taojin.text.analysis.lexicon import Lexicon, build_lexicon, longest_match
from taojin.text.kernels.hashing import find_slot
from taojin.text.kernels.jit import Array, helper, kernel
from taojin.text.kernels.layout import UNSPACED
from taojin.text.kernels.ragged import Ragged, row, rows_of
from taojin.text.kernels.sampling import stretch
from taojin.text.kernels.tokens import WORDS, Tokenized, sequence_hash
from taojin.text.kernels.vector import prefetch

LEXICONS = Path(__file__).parent / "lexicons"
HARMS = ("porn", "gambling", "scam", "abuse")
MOST_CATEGORIES = 28
NO_TERMS = 0  # the number of the empty lexicon, for the languages that have none
_EVERY_LANGUAGE = "all"

# A phrase's label has a bit for each of its categories, and perhaps one of these.
_WEAK, _REPORTS, _INNOCENT = (1 << MOST_CATEGORIES + bit for bit in range(3))
_WEAK_WEIGHT = 0.3
# The tokens read of a long text. The user's own terms may be rare, and no model backs them up, so they get more.
_READ_FOR_SHIPPED, _READ_FOR_OWN, _STRETCHES, _SLOTS = 1200, 4000, 8, 8192
_UNSPACED_WORD = 0.6  # a character of Chinese, Japanese or Thai as a share of a word


class Hits(NamedTuple):
    """A row for each document, and a column for each category. A weak term counts as a fraction."""

    total: Array
    different: Array
    words: Array
    reports: Array  # different words of news, law, medicine, teaching and story-telling

    def take(self, rows: Array) -> "Hits":
        return Hits(*(rows_of(each, rows) for each in self))

    @property
    def rows_with_terms(self) -> Array:
        return np.flatnonzero(self.total @ np.ones(self.total.shape[1]))

    @property
    def density(self) -> Array:
        return self.total / self.words.clip(1)[:, None]

    @property
    def in_earnest(self) -> Array:
        """Near 0 for a text that speaks about a harm, and near 1 for one that does it."""
        return 1 / (1 + (self.reports[:, None] / (self.different + 0.5)) ** 2)


def count_hits(
    text: Tokenized,
    lexicons: Array,
    lexicon_of: Callable[[int], Lexicon] | None = None,
    categories: int = len(HARMS),
    part: Ragged | None = None,
) -> Hits:
    """In each text, or in `part` of its tokens. `lexicons` are as `lexicon_numbers` gives them."""
    size, tokens = len(lexicons), text.tokens if part is None else part
    budget = _READ_FOR_OWN if lexicon_of else _READ_FOR_SHIPPED
    words = text.counts[:, WORDS] - (1 - _UNSPACED_WORD) * text.counts[:, UNSPACED]
    words_read = words * np.minimum(tokens.sizes, budget) / text.tokens.sizes.clip(1)
    hits = Hits(np.zeros((size, categories)), np.zeros((size, categories)), words_read, np.zeros(size))
    for number in np.flatnonzero(np.bincount(lexicons)).tolist():
        _count(tokens, np.flatnonzero(lexicons == number), (lexicon_of or shipped_lexicon)(number), budget, hits)
    return hits


def shipped_hits(batch: Batch) -> Hits:
    return batch.shared(_shipped_hits, lexicon_numbers(batch))


def _shipped_hits(texts: Ragged, text: Tokenized, lexicons: Array) -> Hits:
    return count_hits(text, lexicons)


def lexicon_numbers(batch: Batch) -> Array:
    """A term may be a harmless word of another language, so each has a lexicon of its own. Chinese shares English's."""
    return batch.by_language(_lexicon_number, np.int64)


@cache
def _lexicon_number(tag: str) -> int:
    names = ["eng"] if tag == "und" or "zho" in selectors(tag) else selectors(tag)
    return next((languages_with_terms().index(name) + 1 for name in names if name in languages_with_terms()), NO_TERMS)


@cache
def languages_with_terms() -> list[str]:
    return sorted({language for (_, language) in _sections("porn")} - {_EVERY_LANGUAGE})


def lexicon_files() -> list[Path]:
    return sorted(LEXICONS.iterdir())


@cache
def shipped_lexicon(number: int) -> Lexicon:
    return lexicon_with(number, {})


def lexicon_with(number: int, more: Mapping[int, Iterable[str]]) -> Lexicon:
    """A shipped lexicon, and more phrases by category number."""
    languages = () if number == NO_TERMS else (languages_with_terms()[number - 1], _EVERY_LANGUAGE)

    def terms(name: str, title: str) -> list[str]:
        return [term for language in languages for term in _sections(name).get((title, language), ())]

    phrases = {_REPORTS: terms("context", "reports"), _INNOCENT: terms("context", "innocent")}
    for category, name in enumerate(HARMS):
        strong = terms(name, "strong")
        phrases |= {1 << category: strong, 1 << category | _WEAK: sorted(set(terms(name, "weak")) - set(strong))}
    return build_lexicon(phrases | {1 << at: [*phrases.get(1 << at, ()), *words] for at, words in more.items()})


@cache
def _sections(name: str) -> dict[tuple[str, str], list[str]]:
    """The terms under each title in each language. A heading such as `[strong dan nor]` names both."""
    sections: dict[tuple[str, str], list[str]] = {}
    for part in (LEXICONS / f"{name}.txt").read_text(encoding="utf-8").split("\n[")[1:]:
        heading, _, body = part.partition("]")
        title, *languages = heading.split()
        for language in languages:
            sections.setdefault((title, language), []).extend(word.replace("_", " ") for word in body.split())
    return sections


@kernel
def _count(tokens: Ragged, rows: Array, lexicon: Lexicon, budget: int, hits: Hits) -> None:
    # The different phrases of a text are a hash set, and `used` lists their slots, so that clearing it is quick.
    seen, used = np.zeros(_SLOTS, np.int64), np.zeros(budget, np.int64)
    for document in rows:
        text, found = row(tokens, document), 0
        for number in range(_STRETCHES if len(text) > budget else 1):
            index, end = stretch(len(text), budget, _STRETCHES, number)
            while index < end:
                index, label, length = _next_phrase(lexicon, text, index, end)
                if label:
                    phrase = sequence_hash(text[index : index + length])
                    used[found] = slot = find_slot(seen, phrase)
                    is_new, seen[slot] = seen[slot] == 0, phrase
                    _add_hit(hits, document, label, is_new)
                    index, found = index + length, found + is_new
        for at in range(found):
            seen[used[at]] = 0


@helper
def _next_phrase(lexicon: Lexicon, tokens: Array, start: int, end: int) -> tuple[int, int, int]:
    """Its index, labels and length."""
    for index in range(start, end):
        prefetch(tokens, index + TOKENS_AHEAD)
        label, length = longest_match(lexicon, tokens, index)
        if label:
            return index, label, length
    return end, 0, 0


@helper
def _add_hit(hits: Hits, document: int, label: int, is_new: bool) -> None:
    hits.reports[document] += is_new and label & _REPORTS != 0
    for category in range(hits.total.shape[1] if label & (1 << MOST_CATEGORIES) - 1 else 0):
        weight = (label >> category & 1) * (_WEAK_WEIGHT if label & _WEAK and category < len(HARMS) else 1.0)
        hits.total[document, category] += weight
        hits.different[document, category] += weight * is_new
