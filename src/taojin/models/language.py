"""Language identification: naive Bayes on spelling, over a few windows spread through each text."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from taojin.models.classifier import sigmoid
from taojin.models.files import SHIPPED, loading, require
from taojin.models.linear import Weights, add_scores
from taojin.models.plain_spelling import share_of_plain_syllables, without_marks
from taojin.models.spelling import MOST_FEATURES_A_WORD, add_word
from taojin.models.varieties import group_of
from taojin.text.analysis.scripts import family_of, script_family
from taojin.text.kernels.jit import Array, helper, kernel
from taojin.text.kernels.layout import SCRIPTS, UNSPACED
from taojin.text.kernels.ragged import Ragged, row
from taojin.text.kernels.rewrite import mark
from taojin.text.kernels.sampling import fetch_tokens
from taojin.text.kernels.tokens import CHARS, SCRIPT, Tokenized, tokenize
from taojin.text.kernels.vector import prefetch

UNKNOWN = "und"
# A peek at a few words settles most texts, and a glance most of the others. Those with a close rival get a longer look.
_PEEK_TURNS, _PEEK_PLACES, _PEEK_FEATURES, _PEEK_TOKENS = 3, 4, 8, 8
_PEEK_FIT, _PEEK_LOGITS, _LEAST_PEEKED_BYTES, _LONG_TEXT_TOKENS = 0.75, 6.0, 100, 120
_PLACES = _PEEK_TURNS * _PEEK_PLACES
_MOST_PEEKED = 256  # the weights of so many features fit in 16 bits, which add twice as fast
_GLANCE, _LONGER_LOOK, _CLEAR_LEAD, _CLEAR_LOGITS = 6, 40, 7.0, 10.0
_WINDOW_FEATURES, _LEAST_FEATURES_TO_VOTE = 64, 40
_UNSPACED_WEIGHT = 2  # a window of single characters says as much with half the features
_MOST_TOKENS_A_WINDOW = 200
_FAMILIES = np.array([script_family(script) for script in range(len(SCRIPTS))])
_TRADITIONAL, _HANGUL = SCRIPTS.index("Hant"), SCRIPTS.index("Hang")
_HAS_VOWEL_POINTS = np.isin(SCRIPTS, ("Arab", "Hebr", "Syrc"))
_IS_SYLLABIC = np.isin(SCRIPTS, ("Hang", "Ethi", "Cher", "Cans", "Vaii", "Yiii"))
# A text is junk if its best language knows less than this share of what it knows of its own texts.
_JUNK_FIT, _JUNK_SOFTNESS = 0.5, 0.04
_DOUBTFUL_FIT, _CLEARLY_BETTER_FIT = 0.62, 0.1


class Identified(NamedTuple):
    codes: Array  # into `tags`: the likeliest language, however unlikely
    tags: tuple[str, ...]
    confidence: Array
    fit: Array  # how much of the text that language knows, where 1 is as much as of its own texts
    third_languages: Array  # the share of the text in languages besides the two commonest

    def take(self, rows: Array) -> "Identified":
        return Identified(
            self.codes[rows], self.tags, self.confidence[rows], self.fit[rows], self.third_languages[rows]
        )

    @property
    def is_junk(self) -> Array:
        return self.fit < _JUNK_FIT


class _Guess(NamedTuple):
    label: Array
    probability: Array
    fit: Array
    third_languages: Array

    def put(self, rows: Array, other: "_Guess") -> None:
        for values, new in zip(self, other, strict=True):
            values[rows] = new


class Evidence(NamedTuple):
    sums: Array  # a row for each document, and a column for each class; 0 for classes of other scripts
    features: Array
    third_languages: Array


@dataclass(frozen=True)
class LanguageModel:
    weights: Weights
    labels: tuple[str, ...]
    families: Array  # each class's script
    priors: Array
    typical: Array  # each class's mean weight for a feature of its own unseen texts
    sharpness: float  # turns sums into logits

    @classmethod
    def load(cls, path: Path) -> "LanguageModel":
        with loading(path, "language") as (header, arrays):
            labels = tuple(map(str, header["labels"]))
            families = np.array([SCRIPTS.index(script) for script in header["scripts"]])
            priors, typical = (np.array(header[name], np.float32) for name in ("priors", "typical"))
            require(len(labels) > 1 and families.shape == priors.shape == typical.shape == (len(labels),), "classes")
            return cls(
                Weights.from_arrays(arrays, len(labels)), labels, families, priors, typical, float(header["sharpness"])
            )

    def header(self) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "scripts": [SCRIPTS[family] for family in self.families],
            "priors": np.round(self.priors.astype(float), 3).tolist(),
            "typical": np.round(self.typical.astype(float), 3).tolist(),
            "sharpness": round(self.sharpness, 6),
        }

    @cached_property
    def tags(self) -> tuple[str, ...]:
        """The labels; then their Traditional forms, which characters tell best; then scripts without a language."""
        traditional = (label.replace("_Hans", "_Hant") for label in self.labels)
        return (*self.labels, *traditional, UNKNOWN, *(f"{UNKNOWN}_{script}" for script in SCRIPTS[1:]))

    @cached_property
    def _groups(self) -> Array:
        return np.unique(list(map(group_of, self.labels)), return_inverse=True)[1].astype(np.int32)

    def evidence(self, texts: Ragged, text: Tokenized) -> Evidence:
        families = self.families.astype(np.int32)
        return Evidence(*_gather(texts, text, self.weights, families, self._groups, self.priors, self.sharpness))

    def identify(self, texts: Ragged, text: Tokenized) -> Identified:
        scripts, families = text.counts[:, SCRIPT], self.families.astype(np.int32)
        guess = _Guess(
            *_peek(texts, text, self.weights, families, self._groups, self.priors, self.typical, self.sharpness)
        )
        if len(rows := np.flatnonzero(guess.probability == 0)):
            guess.put(rows, self._guess(texts.take(rows), text.take(rows)))
            self._reconsider(texts, text, rows, guess)
        codes = np.where(
            guess.fit > 0, guess.label + len(self.labels) * (scripts == _TRADITIONAL), 2 * len(self.labels) + scripts
        )
        confidence = guess.probability * sigmoid((guess.fit - _JUNK_FIT) / _JUNK_SOFTNESS)
        # A script that the model has no language for is unknown, but it is not junk.
        is_foreign = ~np.isin(_FAMILIES, [0, *self.families])[scripts]
        guess.fit[is_foreign] = confidence[is_foreign] = np.nan
        return Identified(codes, self.tags, confidence, guess.fit, guess.third_languages)

    def _guess(self, texts: Ragged, text: Tokenized) -> _Guess:
        sums, features, third_languages = self.evidence(texts, text)
        best, probability = _decide(sums, features, self.priors, self.sharpness, self._groups)
        own, features = sums[np.arange(len(best)), best], features.clip(1)
        # A few unusual words say little, so a short text gets the benefit of the doubt.
        fit = own / features / self.typical[best] + 0.5 / np.sqrt(features)
        return _Guess(best, probability, fit * (own > 0), third_languages)

    def _reconsider(self, texts: Ragged, text: Tokenized, rows: Array, guess: _Guess) -> None:
        """A poor fit means junk, unless the text has marks that most writers leave out, or a script of syllables."""
        scripts, fit = text.counts[rows, SCRIPT], guess.fit[rows]
        is_doubtful = (fit < _DOUBTFUL_FIT) | _HAS_VOWEL_POINTS[scripts] & (fit < 1)
        doubtful = rows[is_doubtful & ~_IS_SYLLABIC[scripts] & (texts.sizes[rows] > text.counts[rows, CHARS])]
        if len(doubtful):
            plain = without_marks(texts.take(doubtful))
            second = self._guess(plain, tokenize(plain))
            is_better = second.fit > guess.fit[doubtful] + _CLEARLY_BETTER_FIT
            guess.put(doubtful[is_better], _Guess(*(values[is_better] for values in second)))
        # With so many letters, a run of three is seldom seen twice, and the fit follows the subject.
        guess.fit[rows[is_doubtful & _IS_SYLLABIC[scripts] & (scripts != _HANGUL)]] *= 2
        korean = rows[is_doubtful & (scripts == _HANGUL) & (fit > 0)]
        guess.fit[korean] = np.maximum(guess.fit[korean], 1.1 * share_of_plain_syllables(texts.take(korean)))


@cache
def shipped_language_model() -> LanguageModel:
    return LanguageModel.load(SHIPPED / "language.npz")


def identify_languages(texts: Ragged, text: Tokenized) -> Identified:
    return shipped_language_model().identify(texts, text)


@kernel
def _peek(
    texts: Ragged,
    text: Tokenized,
    weights: Weights,
    families: Array,
    groups: Array,
    priors: Array,
    typical: Array,
    sharpness: float,
) -> tuple[Array, Array, Array, Array]:
    """The fields of a guess. Its probability is 0 unless one language fits the words well and has no rival."""
    best, found = np.zeros(len(text.counts), np.int64), np.zeros((3, len(text.counts)))
    probability, fit, third_languages = found[0], found[1], found[2]
    features = np.empty(_MOST_PEEKED, np.int64)
    scores, ranked = np.empty(len(families), np.int16), np.empty(len(families), np.int32)
    alone = np.arange(len(families)).astype(np.int32)
    for document in range(len(best)):
        utf8, tokens = row(texts, document), row(text.tokens, document)
        main, count, foreign = script_family(text.counts[document, SCRIPT]), 0, 0
        mark(scores, 0, len(scores), 0)
        _fetch_places(texts, text.tokens, document)
        for turn in range(_PEEK_TURNS if len(utf8) >= _LEAST_PEEKED_BYTES else 0):
            more, more_foreign = _sample_words(utf8, tokens, main, turn, features[count:])
            add_scores(weights, features[count : count + more], scores)
            count, foreign, places = count + more, foreign + more_foreign, (turn + 1) * _PEEK_PLACES
            is_early = turn == 0 and len(tokens) > _LONG_TEXT_TOKENS
            if is_early or foreign * 6 > places or count * 2 < places * _PEEK_FEATURES:
                continue
            first, lead = _leader(scores, count, main, families, priors, sharpness, alone, ranked)
            best[document], fit[document] = first, scores[first] / count / typical[first]
            # A prior may settle between close varieties, but must not give a few English words the whole text.
            is_clear = _lead(scores, first, groups) * sharpness / np.sqrt(count) >= _PEEK_LOGITS
            if is_clear and lead >= _PEEK_LOGITS and fit[document] >= _PEEK_FIT:
                probability[document] = 1 - np.exp(-lead)
                break
    return best, probability, fit, third_languages


@helper
def _fetch_places(texts: Ragged, tokens: Ragged, document: int) -> None:
    """Ask early for the tokens of the document after next, and for the bytes that the next one's tokens point to."""
    if document + 2 >= len(tokens.starts):
        return
    first, size = tokens.starts[document + 2], tokens.ends[document + 2] - tokens.starts[document + 2]
    for place in range(_PLACES if size > _LONG_TEXT_TOKENS else 0):
        fetch_tokens(tokens.values, first + size * place // _PLACES, first + size * place // _PLACES + _PEEK_TOKENS)
    first, size = tokens.starts[document + 1], tokens.ends[document + 1] - tokens.starts[document + 1]
    for place in range(_PLACES if size > _LONG_TEXT_TOKENS else 0):
        prefetch(texts.values, texts.starts[document + 1] + tokens.values[first + size * place // _PLACES]["start"])


@helper
def _leader(
    scores: Array, count: int, main: int, families: Array, priors: Array, sharpness: float, alone: Array, ranked: Array
) -> tuple[int, float]:
    """The likeliest class of the main script, and by how many logits it leads the next."""
    units_a_logit = np.float32(np.sqrt(count) / sharpness)
    for label in range(len(scores)):
        with_prior = np.int32(scores[label] + np.int32(priors[label] * units_a_logit))
        ranked[label] = with_prior if families[label] == np.int32(main) else np.int32(0)
    first = _best(ranked)
    return first, float(_lead(ranked, first, alone) / units_a_logit)


@helper
def _sample_words(text: Array, tokens: Array, main: int, turn: int, features: Array) -> tuple[int, int]:
    """Write the features of a word or two from each of a few places, which differ from turn to turn.

    Returns how many there are, and how many of the places have another script.
    """
    count = foreign = 0
    for place in range(turn, _PLACES, _PEEK_TURNS):
        index, enough = len(tokens) * place // _PLACES, count + _PEEK_FEATURES
        end, family = min(index + _PEEK_TOKENS, len(tokens) * (place + 1) // _PLACES), 0
        while index < end and count < min(enough, len(features) - MOST_FEATURES_A_WORD):
            found = family_of(text, tokens[index])
            family = found or family
            if found and found == main:
                count = add_word(text, tokens, index, features, count)
                enough -= tokens[index]["kind"] == UNSPACED
            index += 1
        foreign += family != main and family != 0
    return count, foreign


@kernel
def _gather(
    texts: Ragged, text: Tokenized, weights: Weights, families: Array, groups: Array, priors: Array, sharpness: float
) -> tuple[Array, Array, Array]:
    documents = len(text.counts)
    sums, counts, third = (
        np.zeros((documents, len(families)), np.int32),
        np.zeros(documents, np.int64),
        np.zeros(documents),
    )
    features, scores = np.empty(_WINDOW_FEATURES + MOST_FEATURES_A_WORD, np.int64), np.empty(len(families), np.int32)
    votes, alone = np.empty(_LONGER_LOOK, np.int64), np.arange(len(groups)).astype(np.int32)
    for document in range(documents):
        utf8, tokens, total = row(texts, document), row(text.tokens, document), sums[document]
        main = script_family(text.counts[document, SCRIPT])
        for windows in (_GLANCE, _LONGER_LOOK):
            count, voters, is_whole = _read(
                utf8, tokens, main, weights, families, groups, features, scores, votes[:windows], total
            )
            counts[document], third[document] = count, _share_beyond_two(votes[:voters])
            if is_whole:
                break
            lead = _leader(total, max(count, 1), main, families, priors, sharpness, alone, scores)[1]
            if third[document] == 0 and (
                lead > _CLEAR_LOGITS or _lead(total, _best(total), alone) > _CLEAR_LEAD * count
            ):
                break
    return sums, counts, third


@helper
def _read(
    text: Array,
    tokens: Array,
    main: int,
    weights: Weights,
    families: Array,
    groups: Array,
    features: Array,
    scores: Array,
    votes: Array,
    total: Array,
) -> tuple[int, int, bool]:
    """Read a window for each of `votes`, summing those in the main script.

    Returns the features and the votes counted, and whether the windows covered the whole text.
    """
    mark(total, 0, len(total), 0)
    index = summed = voters = skipped = 0
    for window in range(len(votes)):
        # The last window seeks the main script from the top, if the others missed it.
        seeks = window == len(votes) - 1 and summed == 0
        start = 0 if seeks else max(index, len(tokens) * window // len(votes) * (len(tokens) > 8 * len(votes)))
        skipped += start > index
        index, count, family, is_full = _read_window(text, tokens, start, main, seeks, features)
        if count == 0:
            continue
        mark(scores, 0, len(scores), 0)
        add_scores(weights, features[:count], scores)
        if is_full:
            best = _best(scores)
            votes[voters], voters = groups[best] if _lead(scores, best, groups) > 3 * count else -1, voters + 1
        if family == main:
            summed += count
            for label in range(len(total)):
                total[label] += scores[label] * (families[label] == np.int32(main))
    return summed, voters, not skipped and index == len(tokens)


@helper
def _read_window(
    text: Array, tokens: Array, index: int, main: int, only_main: bool, features: Array
) -> tuple[int, int, int, bool]:
    """Gather the features of some words of one script. A short run in another script than the main one is a term.

    Returns where it ended, how many features there are, their script, and whether they are enough to vote.
    """
    count = family = worth = 0
    end = len(tokens) if only_main else min(index + _MOST_TOKENS_A_WINDOW, len(tokens))
    while index < end and worth < _WINDOW_FEATURES:
        found = family_of(text, tokens[index])
        if found and found != family and family != main and (found == main or not only_main):
            if worth >= _LEAST_FEATURES_TO_VOTE:
                break
            count, family, worth = 0, found, 0
        if found and found == family:
            count = add_word(text, tokens, index, features, count)
            worth = count * (_UNSPACED_WEIGHT if tokens[index]["kind"] == UNSPACED else 1)
        index += 1
    return index, count, family, worth >= _LEAST_FEATURES_TO_VOTE


@helper
def _best(scores: Array) -> int:
    """Two loops without an exit, which vectorise."""
    most, none = scores[0], np.int32(len(scores))
    for label in range(len(scores)):
        most = max(most, scores[label])
    best = none
    for label in range(len(scores)):
        best = min(best, np.int32(label) if scores[label] == most else none)
    return best  # type: ignore[return-value]


@helper
def _lead(scores: Array, best: int, groups: Array) -> int:
    """How far the best class is ahead of every class outside its group."""
    rival, none, own = np.int32(0), np.int32(0), groups[best]
    for label in range(len(scores)):
        score = scores[label]
        rival = max(rival, score if groups[label] != own else none)
    return scores[best] - rival


@helper
def _share_beyond_two(votes: Array) -> float:
    first = second = clear = 0
    for index in range(len(votes)):
        count = earlier = 0
        for other in range(len(votes)):
            count, earlier = (
                count + (votes[other] == votes[index]),
                earlier + (other < index and votes[other] == votes[index]),
            )
        if votes[index] >= 0 and not earlier:
            first, second, clear = max(first, count), max(second, min(first, count)), clear + count
    return (clear - first - second) / max(len(votes), 1)


@kernel
def _decide(sums: Array, features: Array, priors: Array, sharpness: float, groups: Array) -> tuple[Array, Array]:
    """The best class of each document, and the probability of its group."""
    best, confidence = np.zeros(len(sums), np.int64), np.zeros(len(sums))
    for document in range(len(sums)):
        # Features overlap, so evidence grows more slowly than their number.
        scale, top, own, total = sharpness / np.sqrt(max(features[document], 1)), -np.inf, 0.0, 1e-30
        for label in range(len(priors)):
            if sums[document, label] and sums[document, label] * scale + priors[label] > top:
                top, best[document] = sums[document, label] * scale + priors[label], label
        for label in range(len(priors)):
            behind = sums[document, label] * scale + priors[label] - top
            if sums[document, label] and behind > -12:
                own, total = own + np.exp(behind) * (groups[label] == groups[best[document]]), total + np.exp(behind)
        confidence[document] = own / total
    return best, confidence
