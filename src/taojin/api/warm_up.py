"""Loading or compiling a recipe's kernels in the driver, so that the workers that it forks have them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from taojin.api.pipeline import ledger_of
from taojin.executors.local import default_workers, start_process
from taojin.plan.compile import Mode, compile_plan
from taojin.plan.job import Job
from taojin.shuffle.tasks import Observer
from taojin.text.kernels.tokens import write_tokens

_SAMPLE = "Write to nobody@example.com today, or see `a < b` [1].\nIt is the   same cafe\u0301. 欢迎来信。\n"


def warm_up(job: Job, only: list[str] | None = None) -> None:
    plan = compile_plan(job.plan.recipe, Mode.WARM_UP, only=only or job.plan.names)
    ledger_of(Job(plan), [{"text": _SAMPLE}, {"text": _SAMPLE * 2}])


@contextmanager
def warming_up(job: Job, observer: Observer) -> Iterator[None]:
    """The kernels are ready when the block ends. The first time, a second process starts on them from the last step."""
    helper, stored = None, write_tokens.stats.cache_path  # type: ignore[attr-defined]
    if not (stored and any(Path(stored).glob("*.nbi"))):
        observer.note("compiling the text kernels, which takes about half a minute the first time")
        if stored and default_workers() > 1:
            helper = start_process(job, _warm_up_backwards)
    try:
        yield
        warm_up(job)
    finally:
        if helper:
            helper.kill()
            helper.join()


def _warm_up_backwards(job: Job) -> None:
    for name in reversed(job.plan.names):
        with suppress(Exception):  # a step may need those before it, and the driver reports real faults
            warm_up(job, [name])
