"""`extract` beside trafilatura on your HTML or WARC files, in MB of HTML per CPU second."""

import argparse
import json
import tempfile
from pathlib import Path

import trafilatura
from common import cpu_seconds

import taojin


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", help="anything that taojin reads")
    parser.add_argument("--text-field", default="text", help="the field that holds the HTML")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        taojin.run(args.inputs, name, [], text_field=args.text_field)
        lines = [line for path in sorted(Path(name, "data").iterdir()) for line in path.open("rb")]
    pages = [{"text": json.loads(line)[args.text_field]} for line in lines]
    size = sum(len(page["text"].encode()) for page in pages) / 1e6
    theirs = size / cpu_seconds(
        lambda: [trafilatura.extract(page["text"], include_comments=False) for page in pages], 2
    )
    print(f"trafilatura{theirs:22.1f} MB/s")
    for engine in ("auto", "resiliparse", "trafilatura"):
        pipeline = taojin.Pipeline([{"extract": {"engine": engine}}])
        own = size / cpu_seconds(lambda: list(pipeline.process(pages)), 2)  # noqa: B023
        print(f"extract, {engine:14}{own:10.1f} MB/s {own / theirs:5.1f}x")


if __name__ == "__main__":
    main()
