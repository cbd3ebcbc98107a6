"""What the model steps share: where a model comes from, and which documents a shipped one can judge."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo

from taojin.models.files import SHIPPED, is_taojin_model
from taojin.models.outside import fasttext
from taojin.steps.base import Filter, option
from taojin.steps.batch import Batch
from taojin.steps.files import Words, digest_files, near_recipe
from taojin.text.classical import is_classical_chinese
from taojin.text.jit import Array
from taojin.text.ragged import to_strings

SHIPPED_LANGUAGES = {"eng": "en", "zho": "zh"}
TAOJIN, FASTTEXT, OTHER_FILE, HUGGING_FACE = "taojin", "fastText", "other", "Hugging Face"
_FILE_SUFFIXES = (".npz", ".bin", ".ftz", ".arpa", ".binary", ".klm", ".gz", ".model")


def _located(name: str, info: ValidationInfo) -> str:
    """A path, or else a name on the Hugging Face hub."""
    if name and (path := near_recipe(Path(name), info)):
        return str(path)
    if not name or name.endswith(_FILE_SUFFIXES) or name.startswith(("/", ".", "~")) or name.count("/") > 1:
        raise ValueError("no such file or folder")
    return name


ModelName = Annotated[str, AfterValidator(_located)]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
DEVICES = "For a Hugging Face model: auto, cpu, cuda or cuda:N"


def kind_of_model(name: str) -> str:
    if not Path(name).is_file():
        return HUGGING_FACE
    with open(name, "rb") as file:
        return FASTTEXT if file.read(4) == fasttext.MAGIC else TAOJIN if is_taojin_model(Path(name)) else OTHER_FILE


def digest_model(name: str) -> str | None:
    """None for a name on the hub."""
    path = Path(name)
    return digest_files([path] if path.is_file() else sorted(each for each in path.glob("*") if each.is_file()))


@cache
def shipped_version(*names: str) -> str | None:
    return digest_files(SHIPPED / f"{name}.npz" for name in names)


class ModelStep(Filter):
    """A step that scores with its shipped models, or with the user's."""

    model: ModelName | None = option(None, "Your own model instead of the shipped ones")
    languages: Words = option((), "The languages that your model judges; by default, all")
    device: Device = option("auto", DEVICES)
    batch_size: int = option(8, "Texts that a Hugging Face model takes at once", ge=1)
    tokens: int = option(512, "Tokens that a Hugging Face model reads, from the start of each text", ge=4)

    def load(self, model: str, kind: str) -> Any:
        raise NotImplementedError

    def shipped_names(self) -> Iterable[str]:
        raise NotImplementedError

    @cached_property
    def loaded(self) -> Any:
        return None if self.model is None else self.load(self.model, kind_of_model(self.model))

    @property
    def is_costly(self) -> bool:
        return self.model is not None and kind_of_model(self.model) == HUGGING_FACE

    def prepare(self) -> None:
        _ = self.loaded

    def version(self) -> str | None:
        if self.model is None:
            return shipped_version(*self.shipped_names())
        return digest_model(self.model) or self.loaded.version

    def own_rows(self, batch: Batch) -> Array:
        """The documents that the user's model judges."""
        return np.flatnonzero(batch.is_in(self.languages)) if self.languages else np.arange(len(batch))

    def score_strings(self, batch: Batch, score: Callable[[list[str]], Any]) -> Array:
        rows, values = self.own_rows(batch), np.full(len(batch), np.nan)
        values[rows] = score(to_strings(batch.utf8.take(rows)))
        return values


def rows_by_model(batch: Batch, prefix: str) -> dict[str, Array]:
    """For each shipped model, the documents in its language. Classical Chinese and Cantonese have none."""
    rows = {f"{prefix}_{suffix}": np.flatnonzero(batch.is_in([code])) for code, suffix in SHIPPED_LANGUAGES.items()}
    chinese = np.setdiff1d(rows[f"{prefix}_zh"], np.flatnonzero(batch.is_in(["yue"])))
    rows[f"{prefix}_zh"] = chinese[~is_classical_chinese(batch.prose.take(chinese))]
    return rows
