"""The documents that a step works on, with the analysis that steps share."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike

from taojin.io.records.base import Records
from taojin.models.language import identify_languages
from taojin.models.varieties import selectors
from taojin.steps.labels import LABEL_COLUMNS, Labels
from taojin.steps.trail import KEPT, Trail, column_of
from taojin.text.analysis.code import find_code
from taojin.text.analysis.programs import find_programs
from taojin.text.analysis.prose import without_code
from taojin.text.kernels import ragged
from taojin.text.kernels.edits import Edits, changed_runs, edits_between, marked_edits, splice
from taojin.text.kernels.jit import Array
from taojin.text.kernels.ragged import Arena, Ragged
from taojin.text.kernels.seams import moved, within_parts
from taojin.text.kernels.tokens import Arenas, Tokenized, tokenize
from taojin.text.kinds.find import KINDS, find_kinds

Shared = TypeVar("Shared")
Analysis = TypeVar("Analysis", Ragged, Tokenized)

Labelled = tuple[Array, Sequence[str]]

HEADLINE_SIGNALS = ("quality", "toxicity")


class _Cached(Generic[Analysis]):
    """An analysis of the texts that is redone only for those that changed."""

    def __init__(self, analyse: Callable[[Ragged, Any], Analysis], arena: Any, size: int) -> None:
        self._analyse: Callable[[Ragged, Any], Analysis] = analyse
        self._value: Analysis | None = None
        self._arena, self.stale = arena, np.ones(size, bool)

    def get(self, all_texts: Ragged, rows: Array) -> Analysis:
        """Of the documents that stand at `rows` among all the texts."""
        if self._value is None:
            self._value = self._analyse(all_texts.take(rows), self._arena)
        elif len(stale := np.flatnonzero(self.stale)):
            self._value = self.variant(self._value, stale, all_texts.take(rows[stale]))
        self.stale[:] = False
        return self._value

    def variant(self, value: Analysis, rows: Array, texts: Ragged) -> Analysis:
        """The analysis if some documents had other texts."""
        return value.replace(rows, self._analyse(texts, self._arena), self._arena) if len(rows) else value

    def keep(self, rows: Array) -> None:
        self.stale = self.stale[rows]
        self._value = None if self._value is None else self._value.take(rows)


class Batch:
    """The documents of a few megabytes of input that no step has dropped yet.

    Every array that a method takes or returns has one value for each of them, in input order.
    """

    def __init__(
        self,
        records: Records,
        texts: Ragged,
        *,
        sources: Array | None = None,
        is_html: Array | None = None,
        keep_dropped: bool = False,
        text_fields: Sequence[str] = ("text",),
        id_field: str = "id",
        seams: Ragged | None = None,
        collection: str | None = None,
        meets_index: bool = False,
    ) -> None:
        size = len(texts.starts)
        self.meets_index = meets_index  # whether it is compared with keys that earlier runs stored
        self.records, self.text_fields, self.id_field = records, text_fields, id_field
        self.seams, self.collection = seams, collection  # between the parts of each text, if records have several
        self._bytes = Arena(np.uint8, growth=6)  # a page may be rewritten by every step that cleans
        self.all_texts = self._bytes.add(texts)  # of dropped documents too
        self.rows = np.arange(size)  # where the documents stand in `records` and `all_texts`
        self._utf8 = self.all_texts, self.rows, self.all_texts  # the last is those rows of those texts
        self.changed = np.zeros(size, bool)
        self.trail = Trail(size)
        self._sources = np.full(size, "", object) if sources is None else sources
        self._is_html = np.zeros(size, bool) if is_html is None else is_html
        self._keep_dropped = keep_dropped
        self._tokens, self._code = _Cached(tokenize, Arenas(), size), _Cached(find_code, Arena(np.uint8), size)
        self._is_program, self._program_unknown = np.zeros(size, bool), np.ones(size, bool)
        self._prose: tuple[Ragged, Tokenized] | None = None
        self._shared: dict[Callable[..., Any], Any] = {}
        self._labels = {column: Labels(size) for column in LABEL_COLUMNS}
        self.is_masking = False  # whether the current step must remove all that it edits
        self.declared: Collection[str] = ()  # the columns of the steps before the current one
        self.decided: dict[str, Array] = {}  # the columns that corpus steps' verdicts gave, for all documents

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def texts(self) -> list[str]:
        return ragged.to_strings(self.utf8)

    @property
    def utf8(self) -> Ragged:
        of_texts, of_rows, _ = self._utf8
        if of_texts is not self.all_texts or of_rows is not self.rows:
            self._utf8 = self.all_texts, self.rows, self.all_texts.take(self.rows)
        return self._utf8[2]

    @property
    def sources(self) -> Array:
        """The name of each document's file, as the ledger gives it."""
        self.trail.read_beyond_text = True
        return self._sources[self.rows]

    @property
    def is_html(self) -> Array:
        """Which documents came from HTML files or from the HTML responses of a WARC."""
        return self._is_html[self.rows]

    @property
    def tokenized(self) -> Tokenized:
        return self._tokens.get(self.all_texts, self.rows)

    @property
    def code(self) -> Ragged:
        """For each byte, whether it is prose, code or markup."""
        return self._code.get(self.all_texts, self.rows)

    @property
    def is_program(self) -> Array:
        """Which documents are a whole source file or structured data, and not prose that quotes some."""
        if len(rows := self.rows[self._program_unknown[self.rows]]):
            self._is_program[rows], self._program_unknown[rows] = find_programs(self.all_texts.take(rows)), False
        return self._is_program[self.rows]

    @property
    def prose(self) -> Tokenized:
        """The texts without their code and formulas."""
        return self._without_code()[1]

    @property
    def prose_utf8(self) -> Ragged:
        return self._without_code()[0]

    def _without_code(self) -> tuple[Ragged, Tokenized]:
        if self._prose is None:
            rows, prose = without_code(self.utf8, self.code)
            prose = self._bytes.add(prose)
            self._prose = self.utf8.replace(rows, prose, self._bytes), self._tokens.variant(self.tokenized, rows, prose)
        return self._prose

    def shared(self, analyse: Callable[..., Shared], *more: Any) -> Shared:
        """`analyse(prose_utf8, prose, *more)`, made once for all steps. Its result has a method `take(rows)`."""
        if analyse not in self._shared:
            self._shared[analyse] = analyse(self.prose_utf8, self.prose, *more)
        return self._shared[analyse]

    def labels(self, column: str, find: "Callable[[Batch], Labelled]") -> Labelled:
        """Each document's index into a list of names, and that list. `find` labels those that no step has."""
        labels = self._labels[column]
        if (unknown := labels.are_unknown(self.rows)).any():
            codes, names = find(self)
            self.set_labels(column, codes[unknown], names, self.rows[unknown])
        return labels.codes[self.rows], labels.names

    def set_labels(self, column: str, codes: Array, names: Sequence[str], rows: Array | None = None) -> None:
        rows = self.rows if rows is None else rows
        self.trail.record(column, rows, self._labels[column].set(rows, codes, names))

    @property
    def language_codes(self) -> Labelled:
        """Without a `language` step, the likeliest."""
        return self.labels("language", _likeliest_languages)

    def set_languages(self, codes: Array, tags: Sequence[str]) -> None:
        self.set_labels("language", codes, tags)

    def is_in(self, languages: Collection[str]) -> Array:
        """Which documents are in one of these languages or scripts."""
        return self.by_language(lambda tag: any(key in languages for key in selectors(tag)), bool)

    def by_language(self, value_of: Callable[[str], Any], dtype: DTypeLike) -> Array:
        """A value for each document, from a function of its language's tag."""
        places, tags = self._in_use("language", _likeliest_languages)
        return np.array([value_of(tag) for tag in tags], dtype)[places]

    def _in_use(self, column: str, find: "Callable[[Batch], Labelled]") -> Labelled:
        """As `labels`, with only the names that these documents have."""
        labels = self._labels[column]
        if labels.summed_up is not self.rows:
            self.labels(column, find)
            labels.sum_up(self.rows)
        return labels.in_use

    @property
    def languages(self) -> list[str]:
        """Tags such as `eng_Latn`, `zho_Hant` and `und`."""
        codes, tags = self.language_codes
        return [tags[code] for code in codes.tolist()]

    @property
    def kinds(self) -> list[str]:
        """One of prose, code, maths, verse, dialogue and classical for each document."""
        codes, names = self.labels("kind", kinds_of)
        return [names[code] for code in codes.tolist()]

    def is_kind(self, *kinds: str) -> Array:
        """Which documents are of one of these kinds."""
        places, names = self._in_use("kind", kinds_of)
        return np.array([name in kinds for name in names], bool)[places]

    def field(self, name: str) -> list[Any]:
        """Another field of the records (`a.b` for a nested one), with None where it is missing."""
        self.trail.read_beyond_text = True
        return self.records.field(name, self.rows)

    def signal(self, column: str) -> Array | None:
        """A numeric signal that an earlier step recorded, by its ledger column."""
        self.trail.read_beyond_text = True
        return self.trail.signal(column, self.rows)

    def record(self, signal: str, values: ArrayLike, *, is_text: bool = False) -> Array:
        """Put a signal in the ledger as `<step>_<signal>`, or `<step>` if they are the same. Returns it as stored."""
        array = np.asarray(values)
        if array.shape != (len(self),):
            raise ValueError(f"signal '{signal}' has shape {array.shape}, but the batch has {len(self)} documents")
        if is_text or (array.dtype.kind in "UO" and any(isinstance(value, str) for value in array)):
            array = array.astype(object)
        elif array.dtype.kind not in "biu" or not isinstance(values, np.ndarray):
            # A list may hold whole numbers in one batch and fractions in the next.
            array = array.astype(np.float32 if isinstance(values, np.ndarray) else np.float64)
        self.trail.record(column_of(self.trail.step_name, signal), self.rows, array)
        self.trail.signals.append((signal, self.rows, array))
        if signal in HEADLINE_SIGNALS:  # whatever its step is called
            self.trail.record(signal, self.rows, array.astype(np.float32))
        return array

    def restore(self, column: str, values: pa.ChunkedArray) -> None:
        """A column as an earlier pass left it, with a value or null for every document, dropped or not."""
        rows, known = np.flatnonzero(values.is_valid().to_numpy()), values.drop_null()
        if column in self._labels:
            encoded = known.combine_chunks().dictionary_encode()
            self.set_labels(column, encoded.indices.to_numpy(), encoded.dictionary.to_pylist(), rows)
        else:
            self.trail.record(column, rows, known.to_numpy())

    def drop(self, which: ArrayLike, reason: str | Array) -> None:
        """Drop the documents where `which` is true, for one reason or for a reason each."""
        dropped = np.asarray(which, bool)
        if not dropped.any():
            return
        self.trail.drop(self.rows[dropped], reason if isinstance(reason, str) else reason[dropped])
        if not self._keep_dropped:
            self._keep(np.flatnonzero(~dropped))

    @contextmanager
    def only(self, which: Array) -> "Iterator[Batch]":
        """A batch of some of the documents. What a step does to it is done to this one."""
        if which.all():
            yield self
            return
        some, edits_before = copy(self), len(self.trail.edits)
        some._tokens, some._code = copy(self._tokens), copy(self._code)
        some._keep(np.flatnonzero(which))
        yield some
        self.all_texts, self.records, self.seams = some.all_texts, some.records, some.seams
        for _, edits in self.trail.edits[edits_before:]:
            self._forget(np.searchsorted(self.rows, edits.rows))
        if not self._keep_dropped and (dropped := self.trail.dropped_at[self.rows] != KEPT).any():
            self._keep(np.flatnonzero(~dropped))

    def _keep(self, kept: Array) -> None:
        self.rows = self.rows[kept]
        self._tokens.keep(kept)
        self._code.keep(kept)
        self._shared = {analyse: value.take(kept) for analyse, value in self._shared.items()}
        self._prose = None if self._prose is None else (self._prose[0].take(kept), self._prose[1].take(kept))

    def edit(self, texts: Sequence[str], rows: ArrayLike | None = None) -> None:
        """Give new texts to all documents, or to those at `rows`. Only those that differ count as edited."""
        at = np.arange(len(self)) if rows is None else np.asarray(rows, np.int64)
        if len(at) != len(texts):
            raise ValueError(f"edit() got {len(texts)} texts for {len(at)} documents")
        order, new = np.argsort(at), ragged.from_strings([text.encode() for text in texts])
        self.splice(edits_between(at[order], self.utf8.take(at[order]), new.take(order)))

    def apply_marks(self, marks: Ragged, change: Callable[[str], str] | None = None) -> None:
        """Edit the texts by their marks, or with `change` applied to each run of marked bytes."""
        self.splice(changed_runs(self.utf8, marks, change) if change else marked_edits(marks))

    def splice(self, edits: Edits) -> None:
        """Every change to a text comes through here."""
        if self.seams and len(edits.rows):
            seams = self.seams.take(self.rows)
            edits = within_parts(edits, self.utf8, seams, must_remove=self.is_masking)
            self.seams = self.seams._replace(values=moved(seams, edits).values)
        if len(edits.rows):
            rows, texts = splice(self.utf8, edits, self._bytes)
            self.all_texts = self.all_texts.replace(self.rows[rows], texts, self._bytes)
            self._forget(rows)
            self.trail.edits.append((self.trail.step_number, edits._replace(rows=self.rows[edits.rows])))
            self.trail.note_edit(self.rows[rows])

    def _forget(self, rows: Array) -> None:
        """What was found in these documents' old texts."""
        self.changed[self.rows[rows]] = self._tokens.stale[rows] = self._code.stale[rows] = True
        self._program_unknown[self.rows[rows]] = True
        self._prose, self._shared = None, {}

    def edit_field(self, name: str, values: Sequence[Any], rows: Array) -> None:
        if len(rows):
            self.edit_records(self.records.with_field(name, self.rows[rows], values), rows)

    def edit_records(self, records: Records, rows: Array) -> None:
        """Take new records, in which those of the documents at `rows` have other fields than before."""
        self.records = records
        self.trail.note_edit(self.rows[rows])


def _likeliest_languages(batch: Batch) -> Labelled:
    found = batch.shared(identify_languages)
    return found.codes, found.tags


def kinds_of(batch: Batch) -> Labelled:
    return find_kinds(batch.utf8, batch.tokenized, batch.is_program), KINDS
