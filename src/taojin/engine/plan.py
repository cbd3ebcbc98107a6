"""The plan of every run, whatever the engine: scan, corpus steps, ledger, write."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from taojin.audit.summary import Counts, Reason, StepSummary, Summary, Timings
from taojin.engine.corpus_phase import Verdicts, decide
from taojin.engine.job import Job
from taojin.engine.ledger_phase import Settled, settle_region
from taojin.engine.pages import TRAIL, Columns, Region, merge_columns, regions_of
from taojin.engine.scan import Pass, Scanned
from taojin.engine.scan_phase import SliceKey
from taojin.engine.write_phase import (
    DATA,
    DROPPED,
    LEDGER,
    error_tables,
    part_name,
    plan_shards,
    write_errors,
    write_shard,
)
from taojin.errors import TaojinError
from taojin.io.reading import READER_REASONS, Source
from taojin.io.schemas import Layout, is_json_text
from taojin.io.storage import Location
from taojin.recipe import Stage
from taojin.shuffle.tasks import Engine, forget
from taojin.shuffle.workfiles import DamagedWork, Segment
from taojin.steps.base import CorpusStep
from taojin.steps.trail import READER

Result = TypeVar("Result")
_ERRORS_SHOWN = 5


@dataclass
class Account:
    """What the phases of a run found."""

    scanned: list[Scanned]
    regions: list[Region]
    settled: list[Settled]
    files: dict[str, int] = field(default_factory=dict)
    json_text_fields: list[str] = field(default_factory=list)

    @property
    def errors(self) -> list[tuple[int, Segment]]:
        return [(each.positions_before, each.errors) for each in self.scanned if each.errors]


# Takes the name of the phase, and what tells each slice its pass.
Scan = Callable[[str, Callable[[SliceKey], Pass]], dict[SliceKey, Scanned]]


def account_for(engine: Engine, scan: Scan, can_reread: bool) -> Account:
    """Scan and decide, once or for each costly step that follows a corpus step; then write the ledger."""
    decided, verdicts, pages = 0, list[Verdicts](), dict[SliceKey, list[tuple[int, int, Verdicts]]]()
    for end in _pass_ends(engine.job.stages) if can_reread else [len(engine.job.stages)]:
        scanned = scan(f"scan{decided or ''}", lambda key: Pass(decided, end, pages.get(key, [])))  # noqa: B023
        for each in scanned.values():
            for page in each.pages:
                page.positions_before = each.positions_before
        # Pages follow from the input alone, so every pass has the same regions.
        regions = regions_of(page for each in scanned.values() for page in each.pages)
        verdicts = verdicts or [{} for _ in regions]
        decide(engine, range(decided, end), regions, verdicts)
        places = (
            (first, found)
            for region, found in zip(regions, verdicts, strict=True)
            for first, _ in region.segments(TRAIL)
        )
        pages = {
            key: [(first, page.rows, found) for page, (first, found) in zip(each.pages, places, strict=False)]
            for key, each in scanned.items()
        }
        decided = end
    return _settle(engine, list(scanned.values()), regions, verdicts)


def _pass_ends(stages: Sequence[Stage]) -> Iterator[int]:
    is_pending = False
    for number, (_, _, step) in enumerate(stages):
        if is_pending and step.is_costly:
            yield number
        is_pending = isinstance(step, CorpusStep) or (is_pending and not step.is_costly)
    yield len(stages)


def _settle(engine: Engine, scanned: list[Scanned], regions: list[Region], verdicts: list[Verdicts]) -> Account:
    columns: Columns = {}
    for each in scanned:
        merge_columns(columns, each.columns)
    tasks = [
        (region, verdicts[number], columns, part_name(LEDGER, number, len(regions), "parquet"))
        for number, region in enumerate(regions)
    ]
    settled = engine.map("ledger", settle_region, tasks)
    return Account(scanned, regions, settled, _checked(engine, "ledger", [each.files for each in settled]))


def write_records(engine: Engine, account: Account) -> None:
    job: Job = engine.job
    assert job.write
    schema = None
    if job.write.format == "parquet":
        layout = Layout()
        for each in account.scanned:
            layout.merge(each.layout)
        schema = layout.schema() or pa.schema([(job.read.text_field, pa.string())])
        account.json_text_fields = [each.name for each in schema if is_json_text(each)]
    for folder in (DATA, DROPPED) if job.write.dropped else (DATA,):
        shards = plan_shards(job, folder, account.regions, account.settled, schema)
        account.files |= _checked(engine, f"write-{folder}", engine.map(f"write-{folder}", write_shard, shards))


def write_error_list(engine: Engine, account: Account, target: Location) -> None:
    [size] = engine.map("errors", write_errors, [(target, account.errors)])
    if target.size() != size:
        raise DamagedWork("errors/0")


def _checked(engine: Engine, phase: str, written: Sequence[Mapping[str, int]]) -> dict[str, int]:
    """An earlier try may have written a file that has since been cut or removed."""
    for number, files in enumerate(written):
        if any((engine.job.out / name).size() != size for name, size in files.items()):
            raise DamagedWork(f"{phase}/{number}")
    return {name: size for files in written for name, size in files.items()}


def rebuilding(engine: Engine, plan: Callable[[], Result], can_reread: bool) -> Result:
    """Run a plan, and again without each task whose files prove damaged."""
    rebuilt: set[str] = set()
    while True:
        try:
            return plan()
        except DamagedWork as damaged:
            file = damaged.args[0]
            task = file.partition(".")[0]
            if task in rebuilt or not can_reread:
                raise TaojinError(
                    f"the work file {engine.work / file} is damaged and cannot be rebuilt; check the disk"
                ) from None
            engine.observer.note(f"{file} is damaged; rebuilding it")
            rebuilt.add(task)
            forget(engine.work, task)


def summarise(
    engine: Engine, account: Account, sources: Sequence[Source], fingerprint: str, wall_seconds: float
) -> Summary:
    scanned, kept = account.scanned, sum(each.kept for each in account.settled)
    documents, errors = (
        sum(region.rows for region in account.regions),
        sum(each.bad_files + each.bad_records for each in scanned),
    )
    rows = (
        row for table in error_tables(engine.work, account.errors) for row in table.slice(0, _ERRORS_SHOWN).to_pylist()
    )
    seconds = _total([each.seconds for each in scanned])
    languages, kept_languages = (
        _total([getattr(each, name) for each in account.settled]) for name in ("languages", "kept_languages")
    )
    return Summary(
        read=documents + errors,
        kept=kept,
        dropped=documents - kept,
        errors=errors,
        unreadable_files=sum(each.bad_files for each in scanned),
        first_errors=["{source}:{position}: {cause}".format(**row) for row in islice(rows, _ERRORS_SHOWN)],
        steps=_step_summaries(engine.job, account.settled),
        personal_data=dict(_total([each.personal_data for each in account.settled]).most_common()),
        languages={
            tag: Counts(count, kept_languages[tag])
            for tag, count in sorted(languages.items(), key=lambda each: (-each[1], each[0]))
        },
        unchecked_for_toxicity=dict(_total([each.unchecked for each in account.settled]).most_common()),
        unmasked_fields=sorted({name for each in scanned for name in each.personal_fields}),
        json_text_fields=account.json_text_fields,
        input_files=len(sources),
        input_bytes=sum(source.size or 0 for source in sources),
        files=account.files,
        recipe_fingerprint=fingerprint,
        timings=Timings(round(wall_seconds, 3), {name: round(value, 3) for name, value in seconds.items()}),
    )


def _total(counts: Sequence[Mapping[Any, Any]]) -> Counter[Any]:
    total = Counter[Any]()
    for each in counts:
        total.update(each)
    return total


def _step_summaries(job: Job, settled: Sequence[Settled]) -> list[StepSummary]:
    drops = _total([{(step, reason): count for step, reason, count in each.drops} for each in settled])
    edits = _total([each.edits for each in settled])
    explainers = {READER: READER_REASONS.__getitem__} | {name: step.explain for name, _, step in job.stages}
    summaries = []
    for name, explain in explainers.items():
        ranked = sorted(drops.items(), key=lambda drop: (-drop[1], drop[0]))
        reasons = {reason: Reason(count, explain(reason)) for (step, reason), count in ranked if step == name}
        if reasons or name != READER:
            summaries.append(
                StepSummary(name, sum(reason.dropped for reason in reasons.values()), edits[name], reasons)
            )
    return summaries
