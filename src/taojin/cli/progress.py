"""Progress on standard error: a bar on a terminal, and otherwise a line now and then."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from taojin.shuffle.tasks import Observer

_SECONDS_A_FRAME, _SECONDS_A_LINE = 0.1, 30
_INTERRUPTED = 130


class _Display(Observer):
    """Draws only when told of progress. A thread of its own could hold a lock while a worker is forked."""

    def __init__(self, console: Console) -> None:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[amount]}"),
            TimeRemainingColumn(),
        )
        self.console = console
        self.bar = Progress(
            *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._task = self.bar.add_task("starting", total=None, amount="")
        self._unit, self._shown_at = "", time.monotonic()

    def begin(self, phase: str, total: int | None, unit: str) -> None:
        self.bar.remove_task(self._task)
        self._task, self._unit = self.bar.add_task(phase.removeprefix("step-"), total=total, amount=""), unit

    def advance(self, amount: int) -> None:
        if amount:
            self.bar.advance(self._task, amount)
        if time.monotonic() - self._shown_at < (_SECONDS_A_FRAME if self.console.is_terminal else _SECONDS_A_LINE):
            return
        self._shown_at, task = time.monotonic(), self.bar.tasks[0]
        rate = f"{task.completed / 1e6:,.0f} MB, {(task.speed or 0) / 1e6:,.1f} MB/s"
        amount_text = rate if self._unit == "bytes" else f"{task.completed:,.0f} tasks"
        if self.console.is_terminal:
            self.bar.update(self._task, amount=amount_text, refresh=True)
        else:
            left = (
                f", {task.percentage:.0f}%, {task.time_remaining:,.0f} s left"
                if task.time_remaining is not None
                else ""
            )
            self.note(f"{task.description}: {amount_text}{left}")

    def note(self, message: str) -> None:
        self.console.print(f"taojin: {message}", markup=False, highlight=False, soft_wrap=True)


@contextmanager
def shown() -> Iterator[Observer]:
    display = _Display(Console(stderr=True))
    if display.console.is_terminal:
        display.bar.start()
    try:
        yield display
    except KeyboardInterrupt:
        display.note("stopped; the same command goes on from here")
        raise typer.Exit(_INTERRUPTED) from None
    finally:
        if display.console.is_terminal:
            display.bar.stop()
