from collections.abc import Iterable, Mapping

import numpy as np

from taojin.models.classifier import shipped_classifier, sigmoid
from taojin.steps.base import Share, option
from taojin.steps.batch import Batch
from taojin.steps.models.classifier import ClassifierStep
from taojin.steps.models.source import rows_by_model
from taojin.steps.safety.harms import HARMS, count_hits, shipped_lexicon
from taojin.text.jit import Array

_TELLING_DENSITY, _EVIDENCE_A_TERM = 0.03, 0.5
_LOGITS_A_REPORT, _MOST_REPORTS = 0.35, 6


class Toxicity(ClassifierStep):
    """Drop abusive, pornographic, gambling and fraudulent text.

    The score is the chance that either the shipped classifier or the lexicons of `keywords` are right to object. Both
    give way to the words of news, law, medicine and teaching. It is null for languages besides English and Chinese,
    which the summary names. `model` replaces both, as in `classifier`; of independent labels, the highest counts.
    """

    max_toxicity: Share = option(0.7, "the text is likely to be harmful")

    def shipped_names(self) -> Iterable[str]:
        return "toxicity_en", "toxicity_zh"

    def measure(self, batch: Batch) -> Mapping[str, Array]:
        if self.model:
            return {"toxicity": self.own_scores(batch)}
        toxicity = np.full(len(batch), np.nan)
        for name, rows in rows_by_model(batch, "toxicity", modern_only=False).items():
            prose = batch.prose.take(rows)
            hits = count_hits(prose.tokens, shipped_lexicon(), len(HARMS))
            evidence = hits.different * hits.in_earnest * np.minimum(hits.density / _TELLING_DENSITY, 1)
            logits = shipped_classifier(name).logits(batch.prose_utf8.take(rows), prose)
            by_model = sigmoid(logits - _LOGITS_A_REPORT * np.minimum(hits.reports, _MOST_REPORTS))
            toxicity[rows] = 1 - (1 - by_model) * np.exp(-_EVIDENCE_A_TERM * evidence.sum(axis=1))
        return {"toxicity": toxicity}
