"""The language that a text's script and commonest words imply. Steps choose their thresholds by it."""

from functools import cache

import numpy as np

from taojin.text.jit import Array, kernel
from taojin.text.layout import LETTER, SCRIPTS, UNSPACED_SCRIPTS
from taojin.text.lexicon import Lexicon, build_lexicon, longest_match
from taojin.text.ragged import Ragged, row
from taojin.text.tokens import SCRIPT, Tokenized
from taojin.text.vocabulary import ENGLISH_CLUES

# Scripts that one language dominates. Text in any other script is `und_<script>`.
_TAG_OF_SCRIPT = {"Zyyy": "und", "Hans": "zho_Hans", "Hant": "zho_Hant", "Hira": "jpn_Jpan", "Hang": "kor_Hang"} | {
    tag[4:]: tag
    for tag in """tha_Thai lao_Laoo khm_Khmr mya_Mymr ell_Grek hye_Armn kat_Geor heb_Hebr div_Thaa pan_Guru guj_Gujr
    ory_Orya tam_Taml tel_Telu kan_Knda mal_Mlym sin_Sinh bod_Tibt""".split()
}
TAGS = (*(_TAG_OF_SCRIPT.get(script, f"und_{script}") for script in SCRIPTS), "eng_Latn")
GROUPS = ("other", "unspaced")

_SAMPLED_WORDS = 300
_LEAST_ENGLISH_SHARE = 0.09


def guess_languages(text: Tokenized) -> Array:
    """An index into TAGS for each document."""
    scripts = text.counts[:, SCRIPT]
    english = (scripts == SCRIPTS.index("Latn")) & (_share_among(text.tokens, _clues()) >= _LEAST_ENGLISH_SHARE)
    return np.where(english, TAGS.index("eng_Latn"), scripts)


def selectors(tag: str) -> list[str]:
    """The keys of `by_language` that apply to a tag, from the widest to the narrowest."""
    language, _, script = tag.partition("_")
    wider = {
        "other": language not in ("eng", "zho"),
        "unspaced": script in UNSPACED_SCRIPTS or script == "Jpan",
        "Hani": script in ("Hans", "Hant"),
    }
    return [*(group for group, applies in wider.items() if applies), script, language, tag]


@cache
def _clues() -> Lexicon:
    return build_lexicon({1: ENGLISH_CLUES})


@kernel
def _share_among(tokens: Ragged, lexicon: Lexicon) -> Array:
    """The share of words in the lexicon, from a sample spread over each document."""
    shares = np.zeros(len(tokens.starts))
    for document in range(len(shares)):
        text = row(tokens, document)
        words = found = 0
        for index in range(0, len(text), len(text) // _SAMPLED_WORDS + 1):
            if text[index]["kind"] == LETTER:
                words += 1
                found += longest_match(lexicon, text, index)[0]
        shares[document] = found / max(words, 1)
    return shares
