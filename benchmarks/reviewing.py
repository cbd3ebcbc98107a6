"""`profile` against a full run of your JSONL file, the report's cost, and `explain` and `diff` on a long ledger."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from common import TAOJIN, megabytes, recipe, run
from many_documents import generate


def against_a_full_run(corpus, folder):
    start = time.perf_counter()
    estimate = json.loads(subprocess.check_output([*TAOJIN, "profile", corpus, "--json"]))
    print(f"profile of {megabytes(corpus):,.0f} MB: {time.perf_counter() - start:.1f} s")
    cpu, wall, _ = run(*TAOJIN, "run", corpus, "-o", folder / "full")
    summary = json.loads((folder / "full/summary.json").read_bytes())
    written = sum(size for name, size in summary["files"].items() if name.startswith("data/"))
    actual = {"documents": summary["read"], "keep_rate": summary["kept"] / summary["read"], "seconds": wall}
    for name, value in (actual | {"output_bytes": written}).items():
        print(f"  {name}: estimated {estimate[name]:,.3f}, actual {value:,.3f}")
    sampling = summary["timings"]["step_seconds"]["(report)"]
    print(f"the report: {sampling / cpu:.1%} of the CPU time, {megabytes(folder / 'full/report.html'):.1f} MB")


def on_a_long_ledger(rows, folder):
    generate(source := folder / "many.jsonl", rows)
    for name, least in (("a", 0), ("b", 181)):
        run(*TAOJIN, "run", source, "-o", folder / name, "--recipe", recipe(folder, [{"length": {"min_chars": least}}]))
    last = f"many.jsonl:{rows - 1}"
    for command in (
        ["explain", folder / "a", last, "--no-text"],
        ["explain", folder / "a", last],
        ["diff", folder / "a", folder / "b"],
    ):
        _, wall, peak = run(*TAOJIN, *command)
        print(f"{command[0]} {' '.join(command[3:])} on {rows:,} rows: {wall:.1f} s, peak {peak:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?")
    parser.add_argument("--millions", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if args.corpus:
            against_a_full_run(args.corpus, Path(name))
        if args.millions:
            on_a_long_ledger(args.millions * 1_000_000, Path(name))


if __name__ == "__main__":
    main()
