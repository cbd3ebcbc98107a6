"""One worker against two on your JSONL file, the peak memory against that on a tenth, and what each phase costs."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import datetime
from pathlib import Path

from common import TAOJIN, data_digest, head, megabytes, run


def print_phases(command, out):
    """With one worker, so that a phase's seconds are one core's."""
    seconds, stored, phase, began = Counter(), {}, "start-up", datetime.now().astimezone()
    command = [*command, "--log-format", "json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        for event in map(json.loads, process.stderr):
            if event["event"] in ("phase", "done"):
                now = datetime.fromisoformat(event["time"])
                seconds[phase] += (now - began).total_seconds()
                phase, began = event.get("phase", "").partition("/")[0], now
                if phase == "write-data":
                    stored = {path: path.stat().st_size for path in out.glob(".taojin/work/*/**/*.*") if path.is_file()}
    if process.returncode not in (0, 3):
        sys.exit(f"{command} exited {process.returncode}")
    for name, value in seconds.items():
        own = [(path, size) for path, size in stored.items() if {name, f"step-{name}"} & set(path.parts)]
        tasks, size = sum(path.suffix == ".done" for path, _ in own), sum(size for _, size in own) / 1e6
        print(f"  {name:12}{value:7.1f} s {tasks:6} tasks {len(own):6} work files {size:8.0f} MB")
    return sum(seconds.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--recipe", default="default")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:

        def command(source, out, workers):
            return [*TAOJIN, "run", source, "-o", Path(name, out), "--recipe", args.recipe, "--workers", str(workers)]

        def with_two(source, out):
            cpu, wall, peak = run(*command(source, out, 2))
            print(f"{megabytes(source):.0f} MB, 2 workers: {wall:.1f} s, {cpu:.1f} CPU s, peak {peak:.0f} MB")
            return wall

        run(*command(head(args.corpus, 1, Path(name, "warm.jsonl")), "warm", 1))
        with_two(head(args.corpus, megabytes(args.corpus) / 10, Path(name, "tenth.jsonl")), "tenth")
        two = with_two(args.corpus, "two")
        one = print_phases(command(args.corpus, "one", 1), Path(name, "one"))
        same = "the same" if data_digest(Path(name, "one")) == data_digest(Path(name, "two")) else "DIFFERENT"
        print(f"1 worker: {one:.1f} s. Two are {one / two:.2f}x as fast, with {same} bytes")


if __name__ == "__main__":
    main()
