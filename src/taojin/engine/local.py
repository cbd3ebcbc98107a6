"""The local engine: worker processes on this machine."""

import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import pyarrow as pa

from taojin.engine.failure import Place, TaskFailed, Whereabouts, failure
from taojin.errors import TaojinError
from taojin.io.storage import Location, is_storage_error
from taojin.shuffle.tasks import Engine, Feed, Observer, Task, execute
from taojin.shuffle.workfiles import DamagedWork

_SHARE_OF_CORES = 0.8
_NOTE_BYTES = 16384
# Forked workers share the driver's loaded kernels and models, and scripts need no `__main__` guard.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def default_workers() -> int:
    cores: float = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # a container's quota
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files).split())
            cores = min(cores, quota / period) if quota > 0 else cores
    return math.ceil(round(cores * _SHARE_OF_CORES, 6))


class _Worker:
    def __init__(self, work: Location, job: Any) -> None:
        self.connection, theirs = _CONTEXT.Pipe()
        self.note = _CONTEXT.RawArray("c", _NOTE_BYTES)
        self.process = _CONTEXT.Process(target=_serve, args=(theirs, self.note, work, job))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Arrow's threads are fork-safe
            self.process.start()
        theirs.close()
        self.task: Task | None = None  # the one in hand, or else the last
        self.is_busy = self.is_retrying = False

    def give(self, task: Task, suspect: Place | None = None) -> None:
        self.task, self.is_busy = task, True
        with suppress(ConnectionError):  # a dead worker is noticed when we wait for it
            self.connection.send((task, suspect))

    def death(self) -> TaskFailed:
        self.process.join()
        status = self.process.exitcode
        how = f"killed by {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
        step, place = pickle.loads(self.note.raw) if self.note[0] != b"\0" else (None, None)
        return TaskFailed(f"its worker died twice ({how}{'; out of memory?' * (status == -9)})", step, place)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


class LocalEngine(Engine):
    """Starts workers as they are needed. A task whose worker dies is tried once more."""

    def __init__(self, work: Location, job: Any, observer: Observer, workers: int) -> None:
        super().__init__(work, job, observer)
        self._most = workers
        self._workers: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for worker in self._workers:
            worker.stop()

    def run(self, feed: Feed) -> None:
        """After a failure, tasks in hand still finish, so that their work is kept."""
        failures: list[Exception] = []
        while True:
            if not failures:
                self._hand_out(feed)
            busy = {worker.connection: worker for worker in self._workers if worker.is_busy}
            if not busy:
                break
            for connection in wait(list(busy), timeout=0.25):
                failures += self._collect(busy[connection], feed)
            self.observer.advance(0)
        if failures:
            raise failures[0]

    def _hand_out(self, feed: Feed) -> None:
        for worker in self._workers:
            if not worker.is_busy and (task := feed.next(worker.task)):
                worker.give(task)
        while len(self._workers) < self._most and (task := feed.next(None)):
            self._workers.append(_Worker(self.work, self.job))
            self._workers[-1].give(task)

    def _collect(self, worker: _Worker, feed: Feed) -> list[Exception]:
        task, worker.is_busy = worker.task, False
        assert task
        try:
            result = worker.connection.recv()
        except (EOFError, OSError):
            result = worker.death()
            worker.stop()
            self._workers.remove(worker)
            if not worker.is_retrying:
                self.observer.note(f"a worker died in task {task.name}; trying it again")
                self._workers.append(_Worker(self.work, self.job))
                self._workers[-1].give(task, result.place)
                self._workers[-1].is_retrying = True
                return []
        worker.is_retrying = False
        if isinstance(result, TaskFailed):
            result.task = task.name
        if isinstance(result, Exception):
            return [result]
        feed.done(task, result)
        return []


def _serve(connection: Connection, note: Any, work: Location, job: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_driver, daemon=True).start()
    pa.set_cpu_count(1)

    def report(step: str | None, place: Place | None) -> None:
        note.raw = pickle.dumps((step, place))

    Whereabouts.report = staticmethod(report)
    with suppress(EOFError, ConnectionError):
        while True:
            task, Whereabouts.suspect = connection.recv()
            connection.send(_try(work, job, task))


def _try(work: Location, job: Any, task: Task) -> Any:
    try:
        return execute(work, job, task)
    except (TaojinError, DamagedWork) as error:
        return error
    except Exception as error:
        if not is_storage_error(error):
            return failure(error)
        return error if getattr(error, "errno", None) else OSError(str(error))  # a client's own errors may not pickle


def _die_with_driver() -> None:
    driver = multiprocessing.parent_process()
    assert driver
    driver.join()
    os._exit(1)
