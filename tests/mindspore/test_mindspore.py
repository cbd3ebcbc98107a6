import gzip
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    CHINESE,
    ENGLISH,
    ROOT,
    SAMPLE_FILE,
    corpus,
    data_bytes,
    jsonl,
    ledger,
    records,
    word_tokenizer,
    words,
    write,
)

import taojin

pytestmark = pytest.mark.needs("mindspore")
NETWORKS = """
import mindspore
import numpy as np
from mindspore import nn

class Table(nn.Cell):
    "Gives each token a row of numbers, or their mean."

    def __init__(self, pooled):
        super().__init__()
        self.rows, self.pooled = nn.Embedding(5, 5), pooled

    def construct(self, input_ids, attention_mask):
        rows, mask = self.rows(input_ids), attention_mask.astype(mindspore.float32).expand_dims(-1)
        return (rows * mask).sum(1) / (mask.sum(1) + 1e-9) if self.pooled else rows

def by_token():
    return Table(False)

if __name__ == "__main__":
    for name, network in (("tokens", by_token()), ("pooled", Table(True))):
        network.rows.embedding_table.set_data(mindspore.Tensor(np.eye(5, dtype=np.float32)[[0, 1, 2, 2, 4]] * 3))
        mindspore.save_checkpoint(network, f"{name}.ckpt")
        shape = mindspore.Tensor(np.ones((2, 8), np.int32))
        mindspore.export(network, shape, shape, file_name=name, file_format="MINDIR")
"""


def column(dataset, name="text", epochs=1):
    iterator = dataset.create_dict_iterator(num_epochs=epochs, output_numpy=True)
    found = [[row[name].tolist() for row in iterator] for _ in range(epochs)]
    return found if epochs > 1 else found[0]


def test_the_dataset_gives_what_a_run_keeps(tmp_path):
    recipe = ["normalize", "length", "language", "exact", "minhash", "pii"]
    taojin.run(SAMPLE_FILE, tmp_path, recipe)
    dataset = taojin.mindspore.dataset(SAMPLE_FILE, recipe, columns=["text", "id", "language", "length_chars"])
    assert column(dataset) == [row["text"] for row in records(tmp_path)]
    assert dataset.counts["read"] == len(ledger(tmp_path))
    assert np.concatenate(column(dataset.batch(4), "length_chars")).tolist() == [
        row["length_chars"] for row in ledger(tmp_path) if row["kept"]
    ]


@pytest.mark.parametrize(("files", "ranks"), [(8, 3), (6, 3), (1, 2)])
def test_shuffled_shards_are_disjoint_and_complete_in_every_epoch(tmp_path, files, ranks):
    for file in range(files):
        write(tmp_path / f"{file}.jsonl.gz", gzip.compress(jsonl(f"{file} {number:03}" for number in range(100))))
    shards = [
        column(taojin.mindspore.dataset(tmp_path, [], num_shards=ranks, shard_id=rank, shuffle=True), epochs=2)
        for rank in range(ranks)
    ]
    for epoch in range(2):
        assert sorted(text for shard in shards for text in shard[epoch]) == [
            f"{f} {n:03}" for f in range(files) for n in range(100)
        ]
    assert all(first != second and abs(len(first) - 100 * files / ranks) < 5 for first, second in shards)


def test_rows_per_epoch_keeps_ranks_in_step_and_skips_nothing(tmp_path):
    source = write(tmp_path / "in.jsonl", list("abcde"))
    dataset = taojin.mindspore.dataset(source, [], rows_per_epoch=3)
    assert dataset.get_dataset_size() == 3
    assert column(dataset, epochs=2) == [list("abc"), list("dea")]


def test_the_cache_spares_later_epochs_the_work(tmp_path):
    source = write(tmp_path / "in.jsonl", corpus(3000))
    first, again = (taojin.mindspore.dataset(source, ["minhash", "pii"], cache=tmp_path / "cache") for _ in range(2))
    one, two = column(first, epochs=2)
    assert one == two == column(again) and len(one) < 2850
    assert (first.counts["read"], again.counts["read"]) == (3000, 0)
    assert not any(b"example.com" in file.read_bytes() for file in tmp_path.glob("cache/*/*"))


@pytest.mark.parametrize("is_cached", [False, True])
@pytest.mark.parametrize("beside", [0, 500])  # records, in a file that leaves the ranks' shares uneven
def test_files_of_one_document_share_batches(tmp_path, monkeypatch, is_cached, beside):
    texts = {f"{number:02}.md": f"Note {number:02}." for number in range(60)}
    for name, content in (texts | {"30b.md": b"\xff\xfe\xfd", "z.jsonl": jsonl(["A record."] * beside)}).items():
        write(tmp_path / "in" / name, content.encode() if isinstance(content, str) else content)
    batches, process = [], taojin.mindspore.reading.process_online
    monkeypatch.setattr(taojin.mindspore.reading, "process_online", lambda *all: batches.append(1) or process(*all))
    options = {"columns": ["text", "source"], "num_shards": 2, "cache": tmp_path / "cache" if is_cached else None}
    ranks = [taojin.mindspore.dataset(tmp_path / "in", [], shard_id=rank, **options) for rank in range(2)]
    with pytest.warns(UserWarning, match="30b.md: skipped"):
        rows = [row for rank in ranks for row in rank.create_tuple_iterator(num_epochs=1, output_numpy=True)]
    assert len(rows) == len(texts) + beside and len(batches) <= 4
    assert {Path(source.item()).name: text.item() for text, source in rows if "Note" in text.item()} == texts
    assert sum(rank.counts["errors"] for rank in ranks) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": ["paragraphs"]}, "must see the whole corpus"),
        ({"columns": ["txt"]}, "did you mean 'text'"),
        ({"num_shards": 2, "shard_id": 2}, "shard_id"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(taojin.UsageError, match=message):
        taojin.mindspore.dataset(SAMPLE_FILE, **options)


def test_apply_filters_or_adds_signals():
    import mindspore.dataset

    texts = [ENGLISH + " ann@example.com", "Short.", CHINESE, CHINESE]
    rows = list(zip(map(np.array, texts), np.eye(4, dtype=np.int8), strict=True))
    given = mindspore.dataset.GeneratorDataset(rows, ["text", "label"], shuffle=False)
    kept = taojin.mindspore.apply(given, ["length", "exact", "pii"], batch_size=3)
    assert column(kept, epochs=2) == [[ENGLISH + " <EMAIL>", CHINESE]] * 2
    assert column(kept, "label") == [[1, 0, 0, 0], [0, 0, 1, 0]]
    measured = taojin.mindspore.apply(given, ["length"], signals=["length_chars"], filter=False)
    assert (column(measured, "kept"), column(measured, "length_chars")) == (
        [True, False, True, True],
        list(map(len, texts)),
    )


def test_mindrecord_out_and_in_again(tmp_path):
    import mindspore.dataset

    given = [{"id": n, "page": {"body": text, "tags": [1.5, None]}} for n, text in enumerate([CHINESE, *corpus(300)])]
    source, options = write(tmp_path / "in.jsonl", given), {"text_field": "page.body", "shard_mb": 0.2}
    for workers in (1, 2):
        taojin.run(source, tmp_path / f"{workers}", [], format="mindrecord", workers=workers, **options)
    assert data_bytes(tmp_path / "1") == data_bytes(tmp_path / "2")
    files = sorted(map(str, tmp_path.glob("1/data/*.mindrecord")))
    assert len(files) > 1
    assert column(mindspore.dataset.MindDataset(files, shuffle=False, num_parallel_workers=1)) == [
        row["page"]["body"] for row in given
    ]
    assert taojin.run(tmp_path / "1", tmp_path / "back", [], **options).errors == 0
    assert records(tmp_path / "back") == given


@pytest.mark.parametrize(
    ("texts", "options", "most_bytes"),
    [
        (corpus(20), {}, 100_000),
        (["a"] * 5000, {"signals": True}, 8_000_000),
        (["a"] * 30_000, {"tokenizer": True}, 3_000_000),
        ([*corpus(100), "a " * 100_000, *corpus(100)], {"shard_mb": 0.05}, 1_000_000),
        ([*corpus(100), "a " * 100_000], {"shard_mb": 0.05, "tokenizer": True}, 5_000_000),
        (["a " * 100_000, "a"], {"tokenizer": True, "sequence_length": 2}, 10_000_000),
    ],
    ids=range(6),
)
def test_small_mindrecord_files_are_in_proportion_and_read_together(tmp_path, texts, options, most_bytes):
    import mindspore.dataset

    options = options | ({"tokenizer": word_tokenizer(tmp_path, "a")} if "tokenizer" in options else {})
    taojin.run(
        write(tmp_path / "in.jsonl", texts), tmp_path / "out", ["pii"], format="mindrecord", workers=1, **options
    )
    files = sorted(tmp_path.glob("out/data/*.mindrecord"))
    assert max(file.stat().st_size for file in files) < most_bytes
    together = mindspore.dataset.MindDataset(list(map(str, files)), shuffle=False, num_parallel_workers=1)
    assert together.get_dataset_size() == (50_002 if "sequence_length" in options else len(texts))
    if len(files) > 1:
        assert column(together, "id") == list(map(str, range(len(texts))))


def test_an_empty_output_and_a_renamed_mindrecord(tmp_path):
    assert taojin.run(SAMPLE_FILE, tmp_path / "none", [{"length": {"min_chars": 10**6}}], format="mindrecord").kept == 0
    taojin.run(SAMPLE_FILE, tmp_path / "out", [], format="mindrecord")
    for file in list(tmp_path.glob("out/data/*")):
        file.rename(file.with_name(file.name.replace("part", "other")))
    summary = taojin.run(tmp_path / "out", tmp_path / "back", [])
    assert summary.exit_status == 3 and "renamed" in summary.first_errors[0]


def test_packed_rows_hold_every_token(tmp_path):
    import mindspore.dataset

    source = write(tmp_path / "in.jsonl", ["a b a b a b a b a b", "b"])
    options = {"tokenizer": word_tokenizer(tmp_path, "ab"), "sequence_length": 8}
    taojin.run(source, tmp_path / "out", [], format="mindrecord", **options)
    written = mindspore.dataset.MindDataset(
        str(tmp_path / "out/data/part-00000.mindrecord"), shuffle=False, num_parallel_workers=1
    )
    expected = [[2, 3] * 4, [2, 3, 0, 3, 0, 0, 0, 0]]
    assert (
        column(written, "input_ids") == column(taojin.mindspore.dataset(source, [], **options), "input_ids") == expected
    )
    assert column(written, "length") == [8, 5]
    taojin.run(source, tmp_path / "starts", [], format="mindrecord", bos_token="?", **options)
    written = mindspore.dataset.MindDataset(
        str(tmp_path / "starts/data/part-00000.mindrecord"), shuffle=False, num_parallel_workers=1
    )
    streamed = taojin.mindspore.dataset(source, [], bos_token="?", **options)
    assert (
        column(written, "input_ids") == column(streamed, "input_ids") == [[1, *[2, 3] * 3, 2], [3, 2, 3, 0, 1, 3, 0, 0]]
    )


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    subprocess.run([sys.executable, write(folder / "networks.py", NETWORKS)], cwd=folder, check=True)
    return folder, {"tokenizer": word_tokenizer(folder, ["cat", "feline", "tax"]), "batch_size": 2, "tokens": 8}


def test_every_model_step_takes_a_mindspore_model(networks, tmp_path):
    folder, shared = networks
    pooled = shared | {"model": str(folder / "pooled.mindir")}
    by_token = shared | {"model": str(folder / "tokens.ckpt"), "network": f"{folder}/networks.py:by_token"}
    steps = [
        {"classifier": pooled | {"label": 2, "min_score": None}},
        {"perplexity": by_token},
        {"toxicity": pooled},
        {"semantic": by_token},
    ]
    taojin.run(write(tmp_path / "in.jsonl", ["cat cat cat", "feline cat", "tax"]), tmp_path / "out", steps)
    cat, feline, tax = ledger(tmp_path / "out")
    likely = np.exp(3) / (np.exp(3) + 4)
    assert (cat["classifier_score"], 1 / cat["perplexity"], tax["toxicity"]) == pytest.approx([likely] * 3, rel=1e-4)
    assert (cat["kept"], feline["duplicate_of"], tax["step"]) == (True, "0", "toxicity")


def test_wrong_mindspore_models_are_refused_before_any_work(networks, tmp_path):
    folder, shared = networks
    for step, options, message in [
        ("classifier", shared | {"model": folder / "tokens.mindir"}, "needs a score or logits"),
        ("classifier", shared | {"model": folder / "tokens.ckpt"}, "holds only weights"),
        ("classifier", {"model": folder / "tokens.ckpt"}, "lacks the network's"),
        ("classifier", shared | {"model": folder / "pooled.mindir", "tokens": 9}, "those it was exported with"),
        ("semantic", {"model": folder / "pooled.mindir"}, "needs its `tokenizer`"),
        ("classifier", {"model": write(tmp_path / "cut.mindir", b"xyz")}, "cannot load the MindSpore model"),
    ]:
        with pytest.raises(taojin.UsageError, match=message):
            taojin.Pipeline([{step: options | {"model": str(options["model"])}}])


@pytest.mark.parametrize("suffix", ["mindir", "ckpt"])
def test_a_trained_light_model_scores_as_the_built_in_runtime(tmp_path, suffix):
    good = write(tmp_path / "good.jsonl", [f"{ENGLISH[at : at + 200]}" for at in range(0, 400, 10)])
    bad = write(tmp_path / "bad.jsonl", [" ".join(words(40, seed)) for seed in range(40)])
    scores = []
    for name in (f"model.{suffix}", "model.npz"):
        taojin.train("classifier", good=good, bad=bad, out=tmp_path / name)
        pipeline = taojin.Pipeline([{"classifier": {"model": str(tmp_path / name)}}])
        scores.append(
            pipeline.ledger({"text": text} for text in (ENGLISH, " ".join(words(40, 99)), ""))["classifier_score"]
        )
    assert (
        scores[0].to_pylist() == pytest.approx(scores[1].to_pylist(), abs=1e-4)
        and scores[0][0].as_py() > 0.5 > scores[0][1].as_py()
    )


def test_the_example_trains(tmp_path):
    vocabulary = Counter(re.findall(r"\w+", SAMPLE_FILE.read_text()))
    command = [sys.executable, ROOT / "examples/train_tiny_model.py", SAMPLE_FILE, word_tokenizer(tmp_path, vocabulary)]
    losses = list(map(float, re.findall(r"loss (\S+)", subprocess.check_output(command, text=True, cwd=tmp_path))))
    assert len(losses) == 20 and losses[-1] < losses[0] - 1
