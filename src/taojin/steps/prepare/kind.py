from typing import ClassVar

from taojin.steps.base import Step
from taojin.steps.batch import Batch, kinds_of


class Kind(Step):
    """Record each text's kind: prose, code, maths, verse, dialogue or classical. It drops nothing.

    Rules and models that make sense only for prose skip texts of the other kinds. `code` is a whole source file or
    structured data, `maths` has frequent formulas, and `classical` is Classical Chinese or archaic English prose.
    Lists, tables, manuals and whatever else fits no other kind count as `prose`.
    """

    signals: ClassVar = ("kind",)
    edits: ClassVar = False

    def apply(self, batch: Batch) -> None:
        batch.set_labels("kind", *kinds_of(batch))
