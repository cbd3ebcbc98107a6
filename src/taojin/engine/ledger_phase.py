"""The task that settles a region's account: its ledger, its counts, and which of its records are written."""

from collections import Counter

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taojin.audit.ledger import build_ledger, write_ledger
from taojin.engine.job import Job
from taojin.engine.pages import NOT_SPOOLED, Columns, Region
from taojin.engine.passes import Verdicts
from taojin.recipe import Stage
from taojin.shuffle.tasks import Attempt
from taojin.shuffle.workfiles import Segment
from taojin.steps.base import CorpusStep, CuttingStep
from taojin.steps.safety.pii import Pii


class Settled(msgspec.Struct):
    # The ledger itself if the job has no output folder; else the `kept` and `size` of each document.
    rows: Segment
    kept: int
    drops: list[tuple[str, str, int]]  # step, reason, documents
    edits: dict[str, int]
    personal_data: dict[str, int]
    languages: dict[str, int]
    kept_languages: dict[str, int]
    unchecked: dict[str, int]
    kept_bytes: int = 0
    dropped_bytes: int = 0
    files: dict[str, int] = {}


def settle_region(attempt: Attempt, region: Region, verdicts: Verdicts, columns: Columns, file: str) -> Settled:
    job: Job = attempt.job
    trails = list(region.trail(attempt))
    sizes = np.concatenate([np.zeros(0, np.int64), *(trail["size"].to_numpy() for trail in trails)])
    decided = {
        number: _with_ledger_names(pa.concat_tables(attempt.read(segments)), job.stages[number])
        for number, segments in verdicts.items()
        if not isinstance(job.stages[number].step, CuttingStep)  # its cuts are made, and in the trail
    }
    ledger = build_ledger(
        (trails.pop(0) for _ in range(len(trails))), decided, [stage.name for stage in job.stages], columns
    )
    kept = ledger["kept"].to_numpy()
    drops = (
        ledger.select(["step", "reason"])
        .drop_null()
        .group_by(["step", "reason"], use_threads=False)
        .aggregate([([], "count_all")])
    )
    checks_toxicity = any(stage.kind == "toxicity" for stage in job.stages)
    settled = Settled(
        rows=attempt.file().append(pa.table({"kept": kept, "size": sizes}) if job.out else ledger),
        kept=int(kept.sum()),
        drops=[(row["step"], row["reason"], row["count_all"]) for row in drops.to_pylist()],
        edits=_counts(pc.list_flatten(ledger["edits"])),
        languages=_counts(ledger["language"]),
        kept_languages=_counts(ledger["language"].filter(kept)),
        unchecked=_counts(ledger["language"].filter(kept & checks_toxicity & ledger["toxicity"].is_null().to_numpy())),
        personal_data=_personal_data(job, ledger),
        kept_bytes=int(sizes[kept].sum()),
        dropped_bytes=int(sizes[~kept & (sizes != NOT_SPOOLED)].sum()),
    )
    if job.out:
        with (job.out / file).publish() as stream:
            write_ledger(stream, [ledger])
            settled.files = {file: stream.tell()}
    return settled


def _with_ledger_names(verdicts: pa.Table, stage: Stage) -> pa.Table:
    assert isinstance(stage.step, CorpusStep)
    return verdicts.rename_columns({signal: f"{stage.name}_{signal}" for signal in stage.step.verdict_signals})


def _counts(values: pa.ChunkedArray) -> dict[str, int]:
    return {row["values"]: row["counts"] for row in pc.value_counts(values.drop_null()).to_pylist()}


def _personal_data(job: Job, ledger: pa.Table) -> dict[str, int]:
    found = Counter[str]()
    for name, _, step in job.stages:
        for kind in step.kinds if isinstance(step, Pii) else ():
            if f"{name}_{kind}" in ledger.column_names:
                found[kind] += pc.sum(ledger[f"{name}_{kind}"], min_count=0).as_py()
    return dict(+found)
