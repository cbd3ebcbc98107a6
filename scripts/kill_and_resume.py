"""Kill runs at random moments, resume each, and compare its output with that of an unbroken run.

usage: kill_and_resume.py INPUT... [--kills N] [--seed N] [-- OPTIONS FOR taojin run]
Each kill hits the driver alone, or it and its workers together.
"""

import argparse
import hashlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def digests(out):
    files = [*out.glob("data/*"), *out.glob("dropped/*"), *out.glob("ledger/*"), out / "errors.jsonl"]
    return {path.relative_to(out): hashlib.sha256(path.read_bytes()).digest() for path in files}


def start(command, out):
    """A run that has claimed its folder, so that the kills fall in the work and not in the start-up."""
    shutil.rmtree(out, ignore_errors=True)
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
    while process.poll() is None and not (out / ".taojin").exists():
        time.sleep(0.002)
    return process


def main():
    ours, theirs = (
        (sys.argv[1:], [])
        if "--" not in sys.argv
        else (sys.argv[1 : sys.argv.index("--")], sys.argv[sys.argv.index("--") + 1 :])
    )
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(ours)
    rng, same, killed = random.Random(args.seed), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        command = [sys.executable, "-m", "taojin", "run", *args.inputs, "-o", out, *theirs]
        start(command, out).wait()  # which compiles, and fills the caches
        process, began = start(command, out), time.monotonic()
        status, seconds = process.wait(), time.monotonic() - began
        if status not in (0, 3):
            sys.exit(f"the unbroken run exited {status}")
        expected = digests(out)
        while killed < args.kills:
            process, moment = start(command, out), rng.uniform(0, seconds)
            time.sleep(moment)
            if process.poll() is not None:
                continue
            rng.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
            process.wait()
            # A folder that looks finished must be.
            honest = not (out / "summary.json").exists() or digests(out) == expected
            resumed = subprocess.run(command, capture_output=True, text=True)
            matches = honest and resumed.returncode == status and digests(out) == expected
            same, killed = same + matches, killed + 1
            print(
                f"killed at {moment / seconds:4.0%}: {'same' if matches else 'DIFFERENT ' + resumed.stderr}", flush=True
            )
    print(f"{same} of {killed} killed runs gave the bytes of an unbroken one")
    return same != killed


if __name__ == "__main__":
    sys.exit(main())
