"""What the benchmarks share: reading a corpus, and timing a command or a function."""

import hashlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

TAOJIN = [sys.executable, "-m", "taojin"]
TESTS = str(Path(__file__).parent.parent / "tests")  # whose clusters, mocks and files some benchmarks borrow
# Goes before a peer's command: no telemetry, and a network namespace with no route out (Linux).
OFFLINE = ["env", "DO_NOT_TRACK=1", "unshare", "--map-root-user", "--net"]


def run(*command):
    """The CPU seconds of a command with its workers, its wall seconds, and the peak memory of any one process in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    message = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3):
        sys.exit(f"{command} exited {process.returncode}: {message.decode()[-600:]}")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024


def cpu_seconds(function, repeats=3):
    """The least of a few tries."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def data_digest(out):
    """Tells whether two output folders hold the same records."""
    digest = hashlib.sha256()
    for path in sorted(Path(out).glob("data/*")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]


def head(source, megabytes, target):
    """Copy the first whole lines of a JSONL file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with Path(source).open("rb") as lines, target.open("wb") as out:
        for line in lines:
            out.write(line)
            if out.tell() >= megabytes * 1e6:
                break
    return target


def texts_of(source, megabytes):
    """The first texts of a JSONL file."""
    texts, size = [], 0
    with Path(source).open("rb") as lines:
        for line in lines:
            texts.append(json.loads(line)["text"])
            if (size := size + len(line)) >= megabytes * 1e6:
                break
    return texts


def text_megabytes(texts):
    return sum(len(text.encode()) for text in texts) / 1e6


def recipe(folder, steps):
    path = Path(folder, "recipe.yaml")
    path.write_text(json.dumps({"steps": steps}))
    return path


def megabytes(path):
    return Path(path).stat().st_size / 1e6
