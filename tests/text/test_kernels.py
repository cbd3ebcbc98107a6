"""The kernels against plain references."""

import hashlib
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import reduce
from math import log2

import numpy as np
import pytest
import regex
from helpers import edited, measured, words
from hypothesis import assume, given
from hypothesis import strategies as st

from taojin.text.analysis.code import CODE, MARKUP, PROSE, find_code
from taojin.text.kernels.ragged import from_strings, to_strings
from taojin.text.kernels.tokens import CHARS, WORDS, tokenize
from taojin.text.matching import minhash
from taojin.text.matching.folding import fold_texts
from taojin.text.matching.han import usual_forms

PIECES = [*"abZ09 \n.,#-é中文。ｂ７ก😀Я\t", "word", "Extraordinary", "incomprehensibilities", "ＷＯＲＤ", " " * 33]
mixed_text = st.lists(st.sampled_from(PIECES), max_size=80).map("".join)
few_words = st.lists(st.sampled_from(["a", "bb", "ccc", "dddd", "."]), min_size=1, max_size=120)
TOKEN = regex.compile(r"[[\p{L}\p{Nd}]--[\p{Han}\p{Thai}]]+|\S", regex.V1)


def folded(text):
    return "".join(chr(ord(char) - 0xFEE0) if "！" <= char <= "～" else char for char in text).lower()


@given(st.lists(mixed_text, max_size=4))
def test_tokens_lines_and_counts(texts):
    tokenized, hashes = tokenize(from_strings(texts)), {}
    for number, text in enumerate(texts):
        tokens, lines = (each.values[each.starts[number] : each.ends[number]] for each in tokenized[:2])
        expected = list(TOKEN.finditer(text))
        assert tokens["start"].tolist() == [len(text[: match.start()].encode()) for match in expected]
        assert tokens["chars"].tolist() == [len(match[0]) for match in expected]
        assert tokens["glued"].tolist() == [m.start() > 0 and not text[m.start() - 1].isspace() for m in expected]
        assert lines["chars"].tolist() == [len(line) for line in text.split("\n")]
        assert [text.encode()[start:end].decode() for start, end in lines[["start", "end"]].tolist()] == text.split(
            "\n"
        )
        line_of = [text.count("\n", 0, match.start()) for match in expected]
        assert lines[["first_token", "end_token"]].tolist() == [
            (bisect_left(line_of, line), bisect_right(line_of, line)) for line in range(len(lines))
        ]
        assert tokenized.counts[number, CHARS] == len(text)
        assert tokenized.counts[number, WORDS] == sum(match[0].isalnum() for match in expected)
        for match, value in zip(expected, tokens["hash"].tolist(), strict=True):
            assert hashes.setdefault(folded(match[0]), value) == value
    assert len(set(hashes.values())) == len(hashes)


@given(
    st.lists(
        st.text("aZ7", max_size=18)
        | st.text(st.characters(max_codepoint=0x7F) | st.sampled_from("é\u0301中"), max_size=2),
        min_size=20,
        max_size=90,
    )
)
def test_a_text_has_the_same_tokens_near_its_end_as_far_from_it(pieces):
    """The last bytes of a batch are read a character at a time, and the others in blocks."""
    parts = ["".join(pieces[at : at + 4]) + " " for at in range(0, len(pieces), 4)]
    whole, apart = tokenize(from_strings(["".join(parts) + "\n" * 80])), tokenize(from_strings([*parts, "\n" * 80]))
    facts = ["hash", "chars", "kind", "glued"]
    assert whole.tokens.values[facts][: whole.tokens.ends[-1]].tolist() == (
        apart.tokens.values[facts][: apart.tokens.ends[-1]].tolist()
    )
    assert whole.counts[0, :-1].tolist() == apart.counts[:, :-1].sum(axis=0).tolist()


@given(st.lists(mixed_text, max_size=4))
def test_folding(texts):
    assert to_strings(fold_texts(from_strings(texts))) == list(map(folded, texts))


@given(st.lists(st.text("aZ é中國国為，ＡȺ𠗣😀", max_size=50), max_size=4))
def test_folding_into_one_script(texts):
    forms = usual_forms()
    expected = [
        "".join(chr(forms[ord(char)]) if ord(char) < len(forms) else char for char in folded(text)) for text in texts
    ]
    assert to_strings(fold_texts(from_strings(texts), one_script=True)) == expected


@given(st.text("的国國中丂，。！“”—ー★ａ \n", max_size=200), st.sampled_from([1, 60]))
def test_chinese_is_counted_alike_in_a_run_and_a_character_at_a_time(text, times):
    """A character alone is never read as a run."""
    assume("ａａ" not in text * times)
    whole, apart = tokenize(from_strings([text * times + "."])), tokenize(from_strings([*text * times, "."]))
    assert whole.counts[0, :-1].tolist() == apart.counts[:, :-1].sum(axis=0).tolist()
    facts = ["hash", "chars", "kind"]
    assert whole.tokens.values[facts][: whole.tokens.ends[-1]].tolist() == (
        apart.tokens.values[facts][: apart.tokens.ends[-1]].tolist()
    )


@given(
    st.integers(0, 70), st.integers(0, 70), st.sampled_from(["import os", "x = f(y);", "<td>", "# A title", "Words"])
)
def test_a_line_is_marked_alike_wherever_it_stands(before, indent, line):
    text = "W" * before + "\n" + " " * indent + line + "\nMore words"
    marks = find_code(from_strings([text])).values
    expected = {"import os": CODE, "x = f(y);": CODE, "<td>": MARKUP}.get(line, PROSE)
    assert marks[: len(text)].tolist() == [PROSE] * (before + 1) + [expected] * (indent + len(line) + 1) + [PROSE] * 10


@given(few_words)
def test_repeated_grams(tokens):
    text = " ".join(tokens)
    signals = measured({"gopher_repetition": {"spare_code": False}}, text)
    for n in (2, 3, 4):
        grams = Counter(" ".join(tokens[at : at + n]) for at in range(len(tokens) - n + 1))
        gram, count = grams.most_common(1)[0] if grams else ("", 0)
        assert signals[f"gopher_repetition_top_{n}_gram"] == pytest.approx(len(gram) * count * (count > 1) / len(text))
    for n in range(5, 11):
        seen, at, chars = set(), 0, 0
        while at + n <= len(tokens):
            gram = tuple(tokens[at : at + n])
            chars, at = (chars + len("".join(gram)), at + n) if gram in seen else (chars, at + 1)
            seen.add(gram)
        assert signals[f"gopher_repetition_repeated_{n}_grams"] == pytest.approx(chars / len(text))


@given(st.lists(st.sampled_from(["one two", "three", "four five six", ""]), min_size=1, max_size=30).filter(any))
def test_repeated_lines_and_paragraphs(lines):
    text = "\n".join(lines)
    signals = measured({"gopher_repetition": {"spare_code": False}}, text)
    for name, parts in (("line", list(filter(None, lines))), ("paragraph", re.split("\n\n+", text.strip()))):
        repeats = [part for at, part in enumerate(parts) if part.split() in map(str.split, parts[:at])]
        assert signals[f"gopher_repetition_repeated_{name}s"] == pytest.approx(len(repeats) / len(parts))
        assert signals[f"gopher_repetition_repeated_{name}_chars"] == pytest.approx(len("".join(repeats)) / len(text))


@given(st.text("abcdefg", min_size=3, max_size=250))
def test_entropy(text):
    grams = Counter(text[at : at + 2] for at in range(len(text) - 1))
    total = grams.total()
    expected = -sum(count / total * log2(count / total) for count in grams.values()) / log2(total)
    assert measured("entropy", text)["entropy"] == pytest.approx(expected, abs=1e-6)


def trimmed(line, following):
    visible = line.rstrip()
    if line.endswith("\t"):
        return line if "\t" in visible.lstrip("\t") else visible
    is_break = visible and following.strip() and line.startswith(visible + "  ") and line.endswith(" ")
    return visible + "  " if is_break else visible


@given(st.lists(st.sampled_from([*"ab \n\n\t\r\x00\x07\xa0\ufeffe\u0301中\u3000", "\r\n"]), max_size=60).map("".join))
def test_normalize(text):
    expected = re.sub("\r\n?", "\n", text).replace("\xa0", " ")
    expected = unicodedata.normalize("NFC", re.sub("[\x00\x07\ufeff]", "", expected))
    lines = expected.split("\n")
    expected = re.sub("\n{3,}", "\n\n", "\n".join(map(trimmed, lines, [*lines[1:], ""]))).strip("\n")
    assert edited({"normalize": {"repair_mojibake": False}}, text) == expected


@given(st.integers(0, 1000), st.integers(20, 600), st.floats(0, 1))
def test_minhash_estimates_jaccard(seed, size, shared):
    first = words(size, seed)
    second = first[: int(size * shared)] + words(size - int(size * shared), seed + 5000)
    a, b = ({tuple(each[at : at + 5]) for at in range(size - 4)} for each in (first, second))
    signatures = minhash.signatures(tokenize(from_strings([" ".join(first), ", ".join(second).upper()])).tokens, 256, 5)
    assert minhash.similarity(signatures[:1], signatures[1:])[0] == pytest.approx(len(a & b) / len(a | b), abs=0.12)


@given(few_words, st.sampled_from([16, 17, 100, 129, 256, 1024]), st.integers(1, 7))
def test_minhash_signatures(tokens, values, shingle):
    def mixed(value):
        value = (0x9E3779B97F4A7C15 + value) * 0xD6E8FEB86659FD93 % 2**64
        return value ^ value >> 32

    hashes = [mixed(int.from_bytes(word.encode(), "little")) for word in ["a", *tokens] if word != "."]
    shingles = [
        mixed(reduce(lambda value, word: value * 0x9E3779B97F4A7C15 + word, hashes[at : at + shingle]))
        for at in range(max(len(hashes) - shingle, 0) + 1)
    ]
    factors = (np.frombuffer(hashlib.shake_128(b"taojin minhash").digest(4 * values), "<u4") | 1).tolist()
    least = [
        min((each >> 32 * (at >= values // 2)) * factor % 2**32 for each in shingles)
        for at, factor in enumerate(factors)
    ]
    [signature] = minhash.signatures(tokenize(from_strings([" ".join(["a", *tokens])])).tokens, values, shingle)
    assert signature.tolist() == [each * 0x9E3779B1 % 2**32 >> 24 for each in least]


def test_signatures_are_the_same_in_every_release():
    signature = minhash.signatures(tokenize(from_strings(["The same words, 同样的字, everywhere."])).tokens, 256, 5)
    assert hashlib.sha256(signature.tobytes()).hexdigest()[:16] == "0e2d71112e2e8acf"


def test_unrelated_short_texts_share_no_signature():
    signatures = minhash.signatures(tokenize(from_strings([f"w{number}" for number in range(300_000)])).tokens, 256, 5)
    assert len(np.unique(signatures.view("V256"))) == 300_000
