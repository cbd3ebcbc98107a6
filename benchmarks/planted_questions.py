"""How many of a benchmark's questions `decontaminate` finds when each is planted in a document of your corpus."""

import argparse
import random

from common import texts_of

import taojin


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", help="JSONL with a field `text`")
    parser.add_argument("corpus", help="JSONL")
    args, rng = parser.parse_args(), random.Random(0)
    questions, clean = texts_of(args.benchmark, 64), texts_of(args.corpus, 100)
    hosts = [(text, rng.randrange(len(text) + 1)) for text in rng.choices(clean, k=len(questions))]
    planted = [f"{text[:at]} {question} {text[at:]}" for (text, at), question in zip(hosts, questions, strict=True)]
    pipeline = taojin.Pipeline([{"decontaminate": {"benchmarks": args.benchmark}}])
    for name, texts in (("planted", planted), ("clean", clean)):
        flagged = ~pipeline.ledger({"text": text} for text in texts)["kept"].to_numpy()
        print(f"{name}: {flagged.sum():,} of {len(texts):,} flagged ({flagged.mean():.2%})")


if __name__ == "__main__":
    main()
