from collections.abc import Callable, Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from taojin.errors import UsageError, unknown
from taojin.models.language import identify_languages
from taojin.steps.base import Filter, Share, option
from taojin.steps.batch import Batch
from taojin.steps.models.own_classifier import refuse_ratings
from taojin.steps.models.rating import shape_scores, shipped_quality
from taojin.steps.models.source import shipped_version
from taojin.text.kernels.jit import Array

# The signals that need no earlier step.
_SHIPPED: dict[str, Callable[[Batch], Array]] = {
    "classifier": shipped_quality,
    "language": lambda batch: batch.shared(identify_languages).confidence,
}


class Part(BaseModel):
    """A signal counts as 0 at `worst` and 1 at `best`, and in proportion between."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    weight: float = Field(ge=0, le=1)
    worst: float = 0
    best: float = 1


Weighted = Annotated[
    Part,
    BeforeValidator(
        lambda value: {"weight": value} if isinstance(value, int | float) else value,
        json_schema_input_type=float | Part,
    ),
]


class Quality(Filter):
    """Drop texts whose `quality`, a weighted mean of other signals, is too low.

    `weights` sum to 1. `classifier` and `language` are those steps' scores, or else the shipped models'. `statistics`
    is the shape of the text, whatever its words: its lines, punctuation, digits, capitals and repeats. The shipped
    classifier weighs that too, so by default it has all the weight. Any other name is an earlier step's ledger column,
    such as `perplexity: {weight: 0.2, best: 100, worst: 2000}`. Where a signal is missing, the others share its
    weight.
    """

    min_quality: Share = option(0.5, "the weighted quality score is too low")
    min_statistics: Share = option(None, "the text is shaped like a menu or a listing")
    weights: dict[str, Weighted] = option({"classifier": 1}, "Each signal's weight", validate_default=True)

    def signal_names(self) -> list[str]:
        return [*super().signal_names(), *(name for name in _SHIPPED if name in self.weights)]

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if abs((total := sum(part.weight for part in self.weights.values())) - 1) > 1e-3:
            raise ValueError(f"the weights must sum to 1, not {total:g}; give all of them")
        for name, part in self.weights.items():
            if part.best == part.worst:
                raise ValueError(f"weights.{name}: best and worst must differ")
        return self

    @property
    def reads(self) -> list[str]:
        return [column for name in self.weights for column in (f"{name}_score", name) if column != "language"]

    def version(self) -> str | None:
        return shipped_version("rater", "language")

    def measure(self, batch: Batch) -> Mapping[str, Array]:
        statistics = shape_scores(batch)
        total, weight = np.zeros((2, len(batch)))
        for name, part in self.weights.items():
            values = statistics if name == "statistics" else self._signal(batch, name)
            if name.startswith("classifier") and (part.worst, part.best) == (0, 1):
                refuse_ratings(name, values)
            normalised = ((values - part.worst) / (part.best - part.worst)).clip(0, 1)
            total += np.nan_to_num(normalised) * part.weight
            weight += np.isfinite(normalised) * part.weight
        # Rounding lets a sum such as 0.3 + 0.2 reach 0.5.
        quality = np.divide(total, weight, out=np.full(len(batch), np.nan), where=weight > 0).round(6)
        return {"quality": quality, "statistics": statistics}

    def _signal(self, batch: Batch, name: str) -> Array:
        values = batch.signal(f"{name}_score")
        if name in _SHIPPED:
            return batch.record(name, _SHIPPED[name](batch) if values is None else values)
        if values is None and (values := batch.signal(name)) is None:
            known = ["statistics", "classifier", "language", *batch.trail.numeric_signals()]
            raise UsageError(
                f"quality.weights: {unknown('signal', name, known)} Its step must come earlier in the recipe"
            )
        return values
