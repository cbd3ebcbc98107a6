"""What the model steps share: where a model comes from, and which documents a shipped one can judge."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, ValidationInfo

from taojin.models.files import SHIPPED, is_taojin_model
from taojin.models.outside import fasttext
from taojin.steps.base import Filter, option
from taojin.steps.batch import Batch
from taojin.steps.files import Words, digest_files
from taojin.text.classical import is_classical_chinese
from taojin.text.jit import Array
from taojin.text.ragged import to_strings

SHIPPED_LANGUAGES = {"eng": "en", "zho": "zh"}
TAOJIN, FASTTEXT, OTHER_FILE, HUGGING_FACE = "taojin", "fastText", "other", "Hugging Face"
_FILE_SUFFIXES = (".npz", ".bin", ".ftz", ".arpa", ".binary", ".klm", ".gz", ".model")


def _located(name: str, info: ValidationInfo) -> str:
    """A path, looked for beside the recipe and then in the working folder; or else a name on the Hugging Face hub."""
    for path in ((info.context or Path()) / Path(name).expanduser(), Path(name)):
        if name and path.exists():
            return str(path.resolve())
    if not name or name.endswith(_FILE_SUFFIXES) or name.startswith(("/", ".", "~")) or name.count("/") > 1:
        raise ValueError("no such file or folder")
    return name


ModelName = Annotated[str, AfterValidator(_located)]


def kind_of_model(name: str) -> str:
    if not Path(name).is_file():
        return HUGGING_FACE
    with open(name, "rb") as file:
        return FASTTEXT if file.read(4) == fasttext.MAGIC else TAOJIN if is_taojin_model(Path(name)) else OTHER_FILE


@cache
def shipped_version(*names: str) -> str | None:
    return digest_files(SHIPPED / f"{name}.npz" for name in names)


class ModelStep(Filter):
    """A step that scores with its shipped models, or with the user's."""

    model: ModelName | None = option(None, "Your own model instead of the shipped ones")
    languages: Words = option((), "The languages that your model judges; by default, all")
    device: str = option(
        "auto", "For a Hugging Face model: auto, cpu, cuda or cuda:N", pattern=r"^(auto|cpu|cuda(:\d+)?)$"
    )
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
        path = Path(self.model)
        files = [path] if path.is_file() else sorted(each for each in path.glob("*") if each.is_file())
        return digest_files(files) if files else self.loaded.version

    def own_rows(self, batch: Batch) -> Array:
        """The documents that the user's model judges."""
        return np.flatnonzero(batch.is_in(self.languages)) if self.languages else np.arange(len(batch))

    def score_strings(self, batch: Batch, score: Callable[[list[str]], Any]) -> Array:
        rows, values = self.own_rows(batch), np.full(len(batch), np.nan)
        values[rows] = score(to_strings(batch.utf8.take(rows)))
        return values

    def __getstate__(self) -> dict[Any, Any]:
        """Another process loads the model for itself."""
        state = super().__getstate__()
        return state | {"__dict__": {name: value for name, value in state["__dict__"].items() if name != "loaded"}}


def rows_by_model(batch: Batch, prefix: str) -> dict[str, Array]:
    """For each shipped model, the documents in its language. Classical Chinese and Cantonese have none."""
    rows = {f"{prefix}_{suffix}": np.flatnonzero(batch.is_in([code])) for code, suffix in SHIPPED_LANGUAGES.items()}
    chinese = np.setdiff1d(rows[f"{prefix}_zh"], np.flatnonzero(batch.is_in(["yue"])))
    rows[f"{prefix}_zh"] = chinese[~is_classical_chinese(batch.prose.take(chinese))]
    return rows
