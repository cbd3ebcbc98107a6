"""Peak memory on your JSONL file and on a tenth of it, and the output and time of one worker and of two."""

import argparse
import hashlib
import tempfile
from pathlib import Path

from common import TAOJIN, head, megabytes, run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--recipe", default="default")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        out = Path(name, "out")

        def measure(source, workers):
            options = ("--recipe", args.recipe, "--workers", workers, "--overwrite")
            cpu, wall, peak = run(*TAOJIN, "run", source, "-o", out, *options)
            digest = [hashlib.file_digest(path.open("rb"), "sha256").digest() for path in sorted(out.glob("data/*"))]
            print(
                f"{megabytes(source):8.0f} MB, {workers} workers: {wall:6.1f} s, {cpu:6.1f} CPU s, peak {peak:4.0f} MB"
            )
            return wall, peak, digest

        measure(head(args.corpus, 1, Path(name, "warm.jsonl")), 1)
        tenth = head(args.corpus, megabytes(args.corpus) / 10, Path(name, "tenth.jsonl"))
        one, two, whole = measure(tenth, 1), measure(tenth, 2), measure(args.corpus, 2)
        print(f"two workers: {one[0] / two[0]:.2f}x as fast, {'the same' if one[2] == two[2] else 'DIFFERENT'} bytes")
        print(f"ten times the input: {whole[1] / two[1]:.2f}x the memory, {whole[0] / two[0]:.1f}x the time")


if __name__ == "__main__":
    main()
