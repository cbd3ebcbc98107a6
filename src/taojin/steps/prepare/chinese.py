from functools import cached_property
from importlib.metadata import version
from typing import Any, Literal

import numpy as np

from taojin.errors import import_extra
from taojin.steps.base import Step, option
from taojin.steps.batch import Batch
from taojin.steps.prepare.cleaning.spans import renumbered, rewritten
from taojin.text.kernels.characters import decode, properties, script_of
from taojin.text.kernels.jit import Array, helper, kernel
from taojin.text.kernels.layout import SCRIPTS
from taojin.text.kernels.ragged import Ragged, row
from taojin.text.kernels.vector import finder, line_end, next_wide

_HANS, _HANT = SCRIPTS.index("Hans"), SCRIPTS.index("Hant")
# From U+3000 on. A curly quote or an accent would send most English lines through OpenCC.
_next_possible_han = finder(range(0xE3, 0x100))


class Chinese(Step):
    """Convert Chinese to Simplified or Traditional characters, with OpenCC. Needs the `chinese` extra.

    Regional words are not translated. Japanese, Korean, source files and text already in that script stay as they are.
    """

    to: Literal["simplified", "traditional"] = option("simplified", "The script to write")
    region: Literal["taiwan", "hong_kong"] = option("taiwan", "Whose standard forms of Traditional characters")

    def prepare(self) -> None:
        self._converter  # noqa: B018

    def version(self) -> str:
        self.prepare()
        return version("opencc")

    @cached_property
    def _converter(self) -> Any:
        name = "t2s" if self.to == "simplified" else {"taiwan": "s2tw", "hong_kong": "s2hk"}[self.region]
        return import_extra("opencc", "chinese", "the chinese step").OpenCC(name)

    def apply(self, batch: Batch) -> None:
        rows = np.flatnonzero(~batch.is_program & ~batch.is_in(["jpn", "kor"]))
        texts, scripts = batch.utf8.take(rows), (_HANT, _HANS) if self.to == "simplified" else (_HANS, _HANT)
        batch.splice(renumbered(rewritten(texts, _find_lines(texts, *scripts), self._convert), rows))

    def _convert(self, line: str) -> str:
        """OpenCC may drop all that follows a NUL."""
        convert = self._converter.convert
        return "\0".join(map(convert, line.split("\0"))) if "\0" in line else convert(line)


@kernel
def _find_lines(texts: Ragged, source: int, target: int) -> Array:
    """Converting twice does harm: 范 is both the Simplified form of 範 and a Traditional surname."""
    spans = [0][:0]
    for document in range(len(texts.starts)):
        text, start = row(texts, document), 0
        in_source, in_target = _count_scripts(text, source, target)
        while start < len(text) and (in_source or not in_target):
            end = line_end(text, start)
            line_source, line_target = _count_scripts(text[start:end], source, target)
            is_unclear = line_target == 0 and in_source >= in_target and _next_possible_han(text[:end], start) < end
            if line_source or is_unclear:
                spans.extend((document, start, end))
            start = end + 1
    return np.array(spans).reshape(-1, 3)


@helper
def _count_scripts(text: Array, source: int, target: int) -> tuple[int, int]:
    index, in_source, in_target = next_wide(text, 0), 0, 0
    while index < len(text):
        code, size = decode(text, index)
        script = script_of(properties(code))
        index, in_source, in_target = index + size, in_source + (script == source), in_target + (script == target)
    return in_source, in_target
