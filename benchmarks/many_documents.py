"""Time and memory of `exact`, `minhash` and `simhash` on a million short documents, and on ten times as many."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from common import TAOJIN, recipe, run


def generate(path, count):
    """30 words each. A tenth repeat any earlier document, half of those with a word added."""
    rng, vocabulary = np.random.default_rng(0), np.array([f"w{number:04x} " for number in range(1 << 16)], "S6")
    with path.open("wb") as file:
        for start in range(0, count, 100_000):
            numbers, draws = np.arange(start, start + 100_000), rng.random(100_000)
            seeds = np.where(draws < 0.1, rng.integers(numbers + 1), numbers).astype(np.uint64)
            mixed = (seeds[:, None] * np.uint64(31) + np.arange(30, dtype=np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
            texts = vocabulary[mixed >> np.uint64(48)].view("S180").ravel().tolist()
            file.writelines(
                b'{"text":"%s%s"}\n' % (text, b"too" * near)
                for text, near in zip(texts, (draws < 0.05).tolist(), strict=True)
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=10)
    most, seconds = parser.parse_args().millions * 1_000_000, []
    for count in (most // 10, most):
        with tempfile.TemporaryDirectory() as name:
            generate(source := Path(name, "in.jsonl"), count)
            steps = recipe(name, ["exact", "minhash", "simhash"])
            cpu, wall, peak = run(*TAOJIN, "run", source, "-o", Path(name, "out"), "--recipe", steps)
            summary = json.loads(Path(name, "out/summary.json").read_bytes())
            print(f"{count:,}: {wall:.1f} s, {cpu:.1f} CPU s, peak {peak:.0f} MB, {summary['dropped']:,} dropped")
            seconds.append(wall)
    print(f"ten times the documents: {seconds[1] / seconds[0]:.1f}x the time")


if __name__ == "__main__":
    main()
