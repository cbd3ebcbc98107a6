"""`taojin.label`: choosing texts, asking for their grades side by side, and counting what came of it."""

import json
import os
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from math import isfinite
from pathlib import Path as LocalPath
from typing import Any

import msgspec

from taojin.api.running import Inputs, as_list
from taojin.api.sampling import SAMPLE_MB, Drawn, draw_sample
from taojin.errors import TaojinError
from taojin.io.inputs.sources import find_sources
from taojin.io.reading import Source
from taojin.io.records.base import DictRecords
from taojin.io.storage import Location, plain_storage_errors
from taojin.labelling.choosing import CANDIDATES_A_TEXT, Near, to_send
from taojin.labelling.endpoint import Endpoint, Reply, Stopped, Unanswered
from taojin.labelling.files import FORMAT_VERSION, Answer, LabelFiles
from taojin.labelling.prompts import GRADES, Rubric, Verdict, digest_of, read_grade
from taojin.options import Path, ReadOptions, require, with_options
from taojin.shuffle.tasks import Observer
from taojin.steps.batch import Batch
from taojin.steps.selection.mix import estimated_tokens
from taojin.text.kernels.ragged import from_strings

_USUAL_REQUEST = {"temperature": 0, "max_tokens": 500}
_OWN_FIELDS = ("model", "messages", "stream")
_MOST_FAILURES_IN_A_ROW, _MOST_UNGRADED_IN_A_ROW = 10, 50
_KEPT_CHARS_OF_REPLY = 4000
_FRAMING_TOKENS = 40  # of a request: the chat's template, and the digits of the marks


class Labelling(msgspec.Struct):
    """The counts are of the sample, whichever command asked. The tokens are this command's."""

    texts: int
    expected_input_tokens: int
    most_output_tokens: int | None
    unreadable_records: int
    answered_before: int
    graded: int = 0
    grades: dict[str, int] = {}
    ungraded: dict[str, int] = {}  # replies, by why they are no grade
    unanswered: int = 0  # the same command asks for these again
    last_failure: str | None = None
    input_tokens: int = 0  # as the endpoint reported them
    output_tokens: int = 0

    @property
    def exit_status(self) -> int:
        return 3 if self.last_failure or (self.ungraded and not self.graded) else 0


@dataclass(frozen=True)
class _Task:
    model: str
    rubric: Rubric
    max_chars: int
    request: Mapping[str, Any]
    near: str | None

    @property
    def digest(self) -> str:
        return digest_of(json.dumps([self.model, self.rubric.text, self.max_chars]))

    @property
    def request_digest(self) -> str:
        return digest_of(json.dumps(self.request, sort_keys=True))

    def body(self, text: str) -> dict[str, Any]:
        return {"model": self.model, "messages": self.rubric.messages(text), **self.request}

    def settles(self, answer: Answer) -> bool:
        """Another request, as with more `max_tokens`, may get a grade where this one got none."""
        return answer.label is not None or answer.request == self.request_digest


@with_options()
def label(
    inputs: Inputs = (),
    out: Path = "labels.jsonl",
    *,
    endpoint: str,
    model: str,
    rubric: Path = "education",
    count: int = 1000,
    near: Path | None = None,
    near_score: float = 0.5,
    max_chars: int = 3000,
    request: Mapping[str, Any] | None = None,
    concurrency: int = 8,
    seed: int = 0,
    sample_mb: float = SAMPLE_MB,
    read: ReadOptions,
    dry_run: bool = False,
    overwrite: bool = False,
    observer: Observer | None = None,
) -> Labelling:
    """Have a language model grade a sample from 0 to 5, and add the grades to `out`. No text is asked for twice."""
    require(model, "--model must name the endpoint's model")
    require(max_chars >= 1, "--max-chars must be at least 1")
    require(1 <= concurrency <= 512, "--concurrency must be from 1 to 512")
    require(isfinite(near_score), "--near-score must be a number")
    client, files, observer = Endpoint(endpoint), _files_at(out), observer or Observer()
    unsure = Near(os.fspath(near), near_score) if near else None
    with plain_storage_errors():
        task = _Task(model, Rubric.load(rubric), max_chars, _request_fields(request or {}), unsure and unsure.digest())
        sources = _sources(inputs, read, files)
        with nullcontext() if dry_run else files.locked():
            found = files.read(task.digest, overwrite)
            answers = {each.text: each for each in found if task.settles(each)}
            sample = draw_sample(sources, read, count * (CANDIDATES_A_TEXT if unsure else 2), seed, sample_mb)
            if unsure:  # a round adds to those before it
                earlier = {text for text, answer in answers.items() if answer.near != task.near}
                documents = to_send(unsure.ranked(sample.documents, observer), count, max_chars, earlier)
            else:
                documents = to_send(sample.documents, count, max_chars, ())
            waiting = [each for each in documents if each.text not in answers]
            result = Labelling(
                len(documents), *_expected_tokens(task, waiting), sample.unreadable, len(documents) - len(waiting)
            )
            observer.note(_forecast(result, client))
            if not dry_run:
                files.start(anew=not found)
                answers |= _ask_all(client, task, waiting, files, concurrency, result, observer)
    _count([answers.get(each.text) for each in documents], result)
    return result


def _files_at(out: Path) -> LabelFiles:
    target = Location.parse(out)
    require(target.is_local and target.path.endswith(".jsonl"), "the labels go to a .jsonl file on a local disk")
    require(not target.is_folder(), f"{target} is a folder")
    return LabelFiles(LocalPath(target.path))


def _sources(inputs: Inputs, read: ReadOptions, files: LabelFiles) -> list[Source]:
    """The labels may lie in an input folder."""
    own = [Location.parse(path).resolved() for path in (files.labels, files.ungraded)]
    sizes = {file.size() for file in own}  # which spare resolving the path of each of many files
    sources = [
        each
        for each in find_sources(as_list(inputs), read, None)
        if not (each.size in sizes and each.location and each.location.resolved() in own)
    ]
    require(sources, f"{files.labels} is both input and output")
    return sources


def _request_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    for name in _OWN_FIELDS:
        require(name not in given, f"--request cannot set '{name}'")
    usual = _USUAL_REQUEST | ({"max_tokens": None} if "max_completion_tokens" in given else {})
    return {name: value for name, value in (usual | dict(given)).items() if value is not None}


def _expected_tokens(task: _Task, documents: Sequence[Drawn]) -> tuple[int, int | None]:
    """Of the requests, and at most of the replies."""
    texts = [message["content"] for each in documents for message in task.rubric.messages(each.text)]
    sent = int(estimated_tokens(Batch(DictRecords([]), from_strings(texts))).sum()) if texts else 0
    most = task.request.get("max_completion_tokens", task.request.get("max_tokens"))
    return sent + _FRAMING_TOKENS * len(documents), most * len(documents) if isinstance(
        most, int
    ) and most > 0 else None


def _forecast(result: Labelling, client: Endpoint) -> str:
    replies = "no limit on those" if result.most_output_tokens is None else f"at most {result.most_output_tokens:,}"
    return (
        f"{result.texts - result.answered_before:,} texts for {client}: about {result.expected_input_tokens:,} tokens "
        f"in, and {replies} out"
        + f"; {result.answered_before:,} more were answered before"
        * bool(result.answered_before)
    )


def _ask(client: Endpoint, task: _Task, files: LabelFiles, document: Drawn) -> tuple[Answer, Reply]:
    """In a thread of its own, which saves the reply whatever becomes of the others."""
    try:
        reply = client.ask(task.body(document.text))
        verdict = Verdict(None, "cut_off") if reply.is_cut_off else read_grade(reply.content, document.text)
        answer = Answer(
            id=document.id,
            source=document.source.name,
            collection=document.source.read.collection if document.source.read else None,
            text=document.text,
            label=verdict.grade,
            problem=verdict.problem,
            reply=client.without_key(reply.content)[-_KEPT_CHARS_OF_REPLY:],
            labelled_by="model",
            model=task.model,
            rubric=task.rubric.name,
            task=task.digest,
            request=task.request_digest,
            near=task.near,
            format_version=FORMAT_VERSION,
        )
        files.add(answer)
    except (TaojinError, OSError):
        client.stop()
        raise
    return answer, reply


def _ask_all(
    client: Endpoint,
    task: _Task,
    documents: Sequence[Drawn],
    files: LabelFiles,
    concurrency: int,
    result: Labelling,
    observer: Observer,
) -> dict[str, Answer]:
    """Stops early when going on would only waste time or money."""
    answers, failures, ungraded = dict[str, Answer](), 0, 0
    # In another order after any progress, so that texts which are always refused do not stand first.
    shuffled = random.Random(len(documents)).sample(documents, len(documents))
    observer.begin("grading", len(documents), "texts")
    pool = ThreadPoolExecutor(concurrency)
    try:
        for done in as_completed([pool.submit(partial(_ask, client, task, files), each) for each in shuffled]):
            observer.advance(1)
            try:
                answer, reply = done.result()
            except Stopped:
                continue  # by another thread, whose error is still to come
            except Unanswered as error:
                result.last_failure, failures = str(error), failures + 1
                if failures == _MOST_FAILURES_IN_A_ROW:
                    raise TaojinError(
                        f"{failures} requests in a row failed. The last: {error}. The same command goes on from here"
                    ) from None
                continue
            answers[answer.text], failures, ungraded = answer, 0, ungraded + 1 if answer.label is None else 0
            result.input_tokens += reply.input_tokens
            result.output_tokens += reply.output_tokens
            if ungraded == _MOST_UNGRADED_IN_A_ROW:
                advice = "Raise --request max_tokens=N" if reply.is_cut_off else "Try another model or rubric"
                raise TaojinError(f"{ungraded} replies in a row were no grade; they are in {files.ungraded}. {advice}")
    except KeyboardInterrupt:
        observer.note("waiting for the replies that are under way")
        raise
    finally:
        client.stop()
        pool.shutdown(cancel_futures=True)
    return answers


def _count(answers: Sequence[Answer | None], result: Labelling) -> None:
    grades = Counter(f"{each.label:g}" for each in answers if each and each.label is not None)
    result.grades, result.graded = dict.fromkeys(map(str, GRADES), 0) | grades, grades.total()
    result.ungraded = dict(Counter(each.problem or "no_grade" for each in answers if each and each.label is None))
    result.unanswered = answers.count(None)
