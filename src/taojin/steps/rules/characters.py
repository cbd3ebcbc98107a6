from collections.abc import Mapping
from typing import ClassVar

from taojin.steps.base import Share, option
from taojin.steps.batch import Batch
from taojin.steps.rules.prose_rule import ProseRule, share
from taojin.steps.rules.rulings import Rulings, find_rulings
from taojin.text.kernels.jit import Array
from taojin.text.kernels.layout import CONTROL, DIGIT, EMOJI, GARBLED, LETTER, MARK, NEWLINE, SPACE, SYMBOL, UNSPACED
from taojin.text.kernels.tokens import CHARS, HAN, RARE

_LEAST_HAN_TO_JUDGE = 20


class Characters(ProseRule):
    """Drop texts by what their characters are.

    Shares leave out white space, and the boxes, dotted leaders and underlines that forms and tables are drawn with.
    Code and maths are held only to the limits on garbled characters and rare Han, and dialogue may have many digits.
    """

    min_meaningful: Share = option(0.6, "too few letters and digits")
    min_letters: Share = option(0.45, "too few letters, of any script")
    min_han: Share = option(None, "too few Han characters")
    max_han: Share = option(None, "too many Han characters")
    max_digits: Share = option(0.35, "too many digits")
    max_symbols: Share = option(0.15, "too many symbols and emoji")
    max_garbled: Share = option(0.02, "too many replacement, private-use and control characters")
    max_rare_han: Share = option(0.25, "too many Han characters are rare, as in mojibake")

    language_defaults: ClassVar = {"Hani": {"min_han": 0.2}}

    def measure(self, batch: Batch) -> Mapping[str, Array]:
        counts = self.text(batch).counts.T
        ruled = batch.shared(find_rulings) if self.spare_code else Rulings.none(len(batch))
        visible = (counts[CHARS] - counts[SPACE] - counts[NEWLINE] - ruled.chars).clip(1)
        letters = counts[LETTER] + counts[UNSPACED] + counts[MARK]
        signals = {
            "meaningful": (letters + counts[DIGIT]) / visible,
            "letters": letters / visible,
            "han": counts[HAN] / visible,
            "digits": counts[DIGIT] / visible,
            "symbols": (counts[SYMBOL] + counts[EMOJI] - ruled.symbols) / visible,
            "garbled": (counts[GARBLED] + counts[CONTROL]) / visible,
            "rare_han": share(counts[RARE], counts[HAN] * (counts[HAN] >= _LEAST_HAN_TO_JUDGE)),
        }
        self.stand_aside(signals, batch.is_kind("code", "maths"), "meaningful", "letters", "han", "digits", "symbols")
        self.stand_aside(
            signals, batch.is_kind("dialogue"), "meaningful", "letters", "han", "digits"
        )  # subtitles' times
        return signals
