import re
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, model_validator

from taojin.io.records.json_lines import to_arrow_strings
from taojin.steps.base import Step, option
from taojin.steps.batch import Batch
from taojin.steps.prepare.cleaning.spans import renumbered
from taojin.text.kernels.edits import Edits, edits_between, marked_edits
from taojin.text.kernels.jit import Array, kernel
from taojin.text.kernels.ragged import Ragged, from_arrow, row
from taojin.text.kernels.rewrite import DELETE, mark, no_marks
from taojin.text.kernels.vector import line_end

# Arrow tells no places of matches. So each is written out with its replacement, between bytes that UTF-8 never has.
_FENCE, _NEWLINE = b"\xff", 0x0A
_ESCAPE = re.compile(r"\\.", re.DOTALL)


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    pattern: str
    replacement: str | None = None
    delete_line: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.replacement is None) != self.delete_line:
            raise ValueError("give either replacement ('' deletes the match) or delete_line: true")
        if r"\C" in _ESCAPE.findall(self.pattern):
            raise ValueError(r"\C matches a byte, and so could split a character")
        try:
            pc.replace_substring_regex(pa.array([""]), f"(?m){self.pattern}", self.replacement or "")
        except pa.ArrowInvalid as error:
            raise ValueError(f"'{self.pattern}': {error}. The syntax is RE2's, without lookaround") from None
        return self

    def edits(self, texts: Ragged, strings: pa.Array) -> Edits:
        pattern, rewrite = f"(?m){self.pattern}", _FENCE.join([b"", rb"\0", (self.replacement or "").encode(), b""])
        rows = np.flatnonzero(pc.match_substring_regex(strings, pattern))
        if not len(rows):
            return Edits.cuts(rows, rows, rows)
        found = _matches(from_arrow(pc.replace_substring_regex(strings.take(rows), pattern, rewrite)))
        if self.delete_line:
            marks = no_marks(texts.take(rows))
            _mark_lines(texts.take(rows), found.rows, found.starts, found.ends, marks)
            return renumbered(marked_edits(marks), rows)
        found = renumbered(found, rows)
        firsts = texts.starts[found.rows]
        old = Ragged(texts.values, firsts + found.starts, firsts + found.ends)
        return found.take(edits_between(np.arange(len(firsts)), old, found.new).rows)


class Replace(Step):
    r"""Replace the matches of your own regular expressions, or delete the lines that hold one.

    Each rule is `{pattern: P, replacement: R}` or `{pattern: P, delete_line: true}`, and sees the text as the rules
    before it left it. Patterns are RE2's, so none backtracks. `^` and `$` match at each line, and `\1` is a group.
    """

    rules: list[Rule] = option([], "Each has a pattern, and a replacement or `delete_line: true`")

    def apply(self, batch: Batch) -> None:
        strings = None
        for rule in self.rules:
            strings = to_arrow_strings(batch.utf8) if strings is None else strings
            edits = rule.edits(batch.utf8, strings)
            if len(edits.rows):
                batch.splice(edits)
                strings = None


def _matches(fenced: Ragged) -> Edits:
    before, between, after = np.flatnonzero(fenced.values[: fenced.ends[-1]] == _FENCE[0]).reshape(-1, 3).T
    rows = np.searchsorted(fenced.ends, before, "right")
    growth = after - between + 2
    grown = growth.cumsum() - growth
    starts = before - fenced.starts[rows] - (grown - grown[np.searchsorted(rows, rows)])
    return Edits(rows, starts, starts + (between - before - 1), Ragged(fenced.values, between + 1, after.copy()))


@kernel
def _mark_lines(texts: Ragged, rows: Array, starts: Array, ends: Array, marks: Ragged) -> None:
    for match in range(len(rows)):
        text, text_marks = row(texts, rows[match]), row(marks, rows[match])
        start, last = starts[match], max(starts[match], ends[match] - 1)
        is_marked = len(text) == 0 or text_marks[min(last, len(text) - 1)] == DELETE
        if is_marked or (start == len(text) and text[-1] == _NEWLINE):
            continue
        end = line_end(text, last)
        # The last line takes the break before it.
        while start and (text[start - 1] != _NEWLINE or (end == len(text) and text_marks[start - 1] == DELETE)):
            start -= 1
        mark(text_marks, max(start - (end == len(text)), 0), min(end + 1, len(text)), DELETE)
