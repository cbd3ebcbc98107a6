from collections.abc import Iterable, Mapping

import numpy as np

from taojin.models.classifier import shipped_classifier, sigmoid
from taojin.steps.base import Share, option
from taojin.steps.batch import Batch
from taojin.steps.models.classifier import ClassifierStep
from taojin.steps.safety.harms import HARMS, count_hits, shipped_lexicon
from taojin.text.jit import Array
from taojin.text.ragged import Ragged

_MODELS = {"eng": ("toxicity_en",), "zho": ("abuse_zh", "spam_zh")}
_TELLING_DENSITY, _LOGITS_FOR_TERMS = 0.02, 2.0
_EDGE_TOKENS = 30


class Toxicity(ClassifierStep):
    """Drop abusive, pornographic, gambling and fraudulent text.

    The score is the chance that either the shipped classifier or the lexicons of `keywords` are right to object. Both
    give way to the words of news, law, medicine and teaching. It is null for languages besides English and Chinese,
    which the summary names. `model` replaces both, as in `classifier`; of independent labels, the highest counts.
    """

    max_toxicity: Share = option(0.7, "the text is likely to be harmful")

    def shipped_names(self) -> Iterable[str]:
        return [name for names in _MODELS.values() for name in names]

    def measure(self, batch: Batch) -> Mapping[str, Array]:
        if self.model:
            return {"toxicity": self.own_scores(batch)}
        toxicity = np.full(len(batch), np.nan)
        for language, names in _MODELS.items():
            rows = np.flatnonzero(batch.is_in([language]))
            utf8, prose = batch.prose_utf8.take(rows), batch.prose.take(rows)
            logits = np.logaddexp.reduce([shipped_classifier(name).logits(utf8, prose) for name in names])
            toxicity[rows] = sigmoid(logits + _LOGITS_FOR_TERMS * np.log1p(_terms(prose.tokens)))
        return {"toxicity": toxicity}


def _terms(tokens: Ragged) -> Array:
    """The different terms that count against each text: in the whole of it, or in its title or last line."""
    opening = tokens._replace(ends=np.minimum(tokens.ends, tokens.starts + _EDGE_TOKENS))
    closing = tokens._replace(starts=np.maximum(tokens.starts, tokens.ends - _EDGE_TOKENS))
    counted = (count_hits(part, shipped_lexicon(), len(HARMS)) for part in (tokens, opening, closing))
    return np.max(
        [
            (hits.different * hits.in_earnest * np.minimum(hits.density / _TELLING_DENSITY, 1)).sum(axis=1)
            for hits in counted
        ],
        axis=0,
    )
