import datetime
import re

import pyarrow as pa
import pytest
from helpers import CHINESE, ENGLISH, SAMPLE, cli, corpus, ledger, records, texts, write

import taojin
from taojin.recipe import load_recipe
from taojin.steps.registry import BUILT_IN

RECORDS = [
    {"id": "a", "text": ENGLISH, "year": 2021, "meta": {"licence": "cc0"}, "tags": ["x"], "language": "mine"},
    {"id": "b", "text": CHINESE, "year": 2019, "meta": {"licence": "cc-by"}, "tags": []},
    {"id": "c", "text": "Short.", "year": "2022", "meta": {"licence": False}, "tags": ["y", "x"]},
    {"id": "d", "text": ENGLISH + " Again.", "year": "unknown", "meta": None},
    {"id": "e", "text": CHINESE + "又", "year": 2020.5, "date": "2024-03-01"},
]
LAST = {"length": {"name": "last"}}


def kept(condition, given=RECORDS, before=()):
    return "".join(row["id"] for row in taojin.Pipeline([*before, {"where": {"keep": condition}}]).process(given))


@pytest.mark.parametrize(
    "condition, expected",
    [
        ("year >= 2020", "ace"),
        ("year between 2019 and 2020", "b"),
        ("year >= 2020 and meta.licence in ('cc0', 'cc-by')", "a"),
        ("meta.licence is null", "de"),
        ("not (meta.licence = 'cc0')", "bc"),
        ("list_contains(tags, 'x')", "ac"),
        ("len([tag for tag in tags if tag > 'x']) > 0", "c"),
        ("date >= date '2024-01-01'", "e"),
        ("language like 'zho%'", "be"),
        ("record.language = 'mine'", "a"),
        ("record.absent.inner is null", "abcde"),
        ("kind = 'prose' and length(text) > 50 and id < 'c' -- why", "ab"),
        ("source = 'document'", "abcde"),
    ],
)
def test_where(condition, expected):
    assert kept(condition) == expected


@pytest.mark.parametrize(
    "condition", ["record.year >= 2020", "record.meta.licence = 'cc0'", "record.year::varchar = '2021'"]
)
def test_a_result_does_not_depend_on_the_types_of_its_neighbours(condition):
    assert kept(condition) == "".join(kept(condition, [record]) for record in RECORDS) != ""


def test_conditions_read_tables_and_csv(tmp_path):
    days = [datetime.date(2019, 1, 1), datetime.date(2021, 1, 1), None]
    table = pa.table({"text": list("abc"), "meta": [{"day": day} for day in days]})
    assert taojin.Pipeline([{"where": {"keep": "meta.day > '2020-01-01'"}}]).process(table)["text"].to_pylist() == ["b"]
    source = write(tmp_path / "in.csv", "text,year\na,999\nb,2021\nc,\n")
    taojin.run(source, tmp_path / "out", [{"where": {"keep": "year >= 2020"}}], workers=1)
    assert texts(tmp_path / "out") == ["b"]
    assert [row["reason"] for row in ledger(tmp_path / "out")] == ["keep", None, "keep"]


def test_conditions_see_earlier_signals_and_edits():
    assert kept("length_chars < 10", before=[{"length": {"min_chars": None}}]) == "c"
    given = [{"id": "a", "text": "ann@example.com"}]
    assert kept("text = '<EMAIL>' and record.text like 'ann%' and pii_email = 1", given, ["pii"]) == "a"


@pytest.mark.parametrize(
    "condition, message",
    [
        ("yeer > 1", "did you mean 'year'"),
        ("meta.license = 'cc0'", "did you mean 'meta.licence'"),
        ("length_char > 1", "did you mean 'length_chars'"),
        ("quality > 0.5", "after 'quality'"),
        ("year >", "no SQL expression"),
        ("year 2020", "no SQL expression"),
        ("year > 1 annd", "no SQL expression"),
        ("length_chars", "true or false"),
        ("lenght(text) > 1", "lenght"),
        ("random() < 0.5", "hash"),
        ("now() > date", "now"),
        ("year > avg(year)", "avg"),
        ("year > 1; select 1", "one expression"),
        ("true from 'x.csv'", "one expression"),
        ("(select count(*) from read_text('in.jsonl')) > 0", "subquery"),
        ("row_number() over () > 1", "window"),
        ("(" * 5000 + "true" + ")" * 5000 + " and " + "not " * 2000 + "true", "SQL expression|deep"),
    ],
)
def test_a_wrong_condition_is_refused_before_any_work(condition, message, tmp_path):
    source, steps = write(tmp_path / "in.jsonl", RECORDS), ["length", {"where": {"keep": condition}}, "quality"]
    with pytest.raises(taojin.UsageError, match=message):
        taojin.run(source, tmp_path / "out", steps, workers=1)
    assert not (tmp_path / "out").exists()


def test_a_field_of_one_file_among_many_is_found(tmp_path):
    for number in range(30):
        write(tmp_path / f"in/{number}.jsonl", [{"text": "a", **({"rare": 1} if number == 17 else {})}])
    assert taojin.run(tmp_path / "in", tmp_path / "out", [{"where": {"keep": "rare = 1"}}], workers=1).kept == 1


def test_a_value_that_breaks_a_condition_is_named_and_masked(tmp_path):
    given = [{"text": "a", "n": "1"}] * 300 + [{"text": "a", "n": "ann@example.com"}]
    with pytest.raises(taojin.TaojinError, match=r"position 301.*<EMAIL>"):
        taojin.run(
            write(tmp_path / "in.jsonl", given), tmp_path / "out", [{"where": {"keep": "n::int + 1 > 0"}}], workers=1
        )


def test_documents_outside_when_pass_untouched():
    given = [
        {"text": text, "web": web} for text in ("a  b\x00 ann@example.com", ENGLISH) for web in (True, False, None)
    ]
    steps = [{"normalize": {"when": "web"}}, {"length": {"when": "web"}}, "pii"]
    rows = taojin.Pipeline(steps).ledger(given).to_pylist()
    assert [row["step"] for row in rows] == ["length", *[None] * 5]
    assert [row["edits"] for row in rows[:3]] == [["normalize"], ["pii"], ["pii"]]
    assert [row["length_chars"] is None for row in rows] == [False, True, True] * 2


@pytest.mark.parametrize(
    "name", [name for name in BUILT_IN if name not in ("where", "decontaminate", "semantic", "mix")]
)
def test_a_step_does_to_the_documents_that_it_covers_what_it_would_do_to_them_alone(name):
    options = {"replace": {"rules": [{"pattern": "e", "replacement": ""}]}, "chinese": {"to": "traditional"}}.get(
        name, {}
    )
    given = [{"id": f"{n}{own}", "text": text, "own": own} for n, text in SAMPLE.items() for own in (False, True)]
    alone = taojin.Pipeline([{name: options}, LAST])
    covering = taojin.Pipeline([{name: {**options, "when": "own"}}, LAST])
    others = list(taojin.Pipeline([LAST]).process(given[::2]))
    found = list(covering.process(given))
    assert [each for each in found if not each["own"]] == others
    if name != "diversity":  # whose lots follow a document's place
        assert [each for each in found if each["own"]] == list(alone.process(given[1::2]))
    declared = {column for stage in load_recipe([{name: options}, LAST]).stages for column in stage.columns}
    usual = {*taojin.Pipeline([]).ledger(given).column_names, "kind"}
    assert set(alone.ledger(given).column_names) - usual <= declared


def test_an_index_holds_only_what_its_steps_covered(tmp_path):
    def run(name, given):
        steps = [{"exact": {"when": "web"}}, {"minhash": {"when": "not web and id = 'never'"}}]
        taojin.run(write(tmp_path / f"{name}.jsonl", given), tmp_path / name, steps, index=tmp_path / "i", workers=1)
        return [record["id"] for record in records(tmp_path / name)]

    rows = [
        {"id": f"{text[0]}{web}", "text": text, "web": web} for text, web in (("a", False), ("b", True), ("b", False))
    ]
    assert run("first", rows) == ["aFalse", "bTrue", "bFalse"]
    later = [{"id": f"new-{text}", "text": text, "web": True} for text in "abcdefg"]
    assert run("second", later) == [f"new-{text}" for text in "acdefg"]


def test_a_condition_on_verdicts_waits_for_them(tmp_path):
    source = write(tmp_path / "in.jsonl", [ENGLISH, CHINESE, ENGLISH, ENGLISH + " And.", "Other"])
    steps = ["exact", "minhash", {"where": {"keep": "cluster_size > 2"}}]
    taojin.run(source, tmp_path / "out", steps, workers=1)
    assert texts(tmp_path / "out") == [ENGLISH]


def test_mix_takes_any_column_or_field():
    given = [
        {"text": text, "meta": {"day": f"2020-01-{1 + n % 28:02}", "site": n % 2}} for n, text in enumerate(corpus(280))
    ]
    newest = taojin.Pipeline([{"mix": {"documents": 20, "by": "meta.day", "when": "length(text) > 0"}}]).process(given)
    assert min(each["meta"]["day"] for each in newest) >= "2020-01-20"
    steps = ["pii", {"mix": {"documents": 40, "by": "random", "per": "pii_email", "weights": {"1": 0.75}}}]
    assert sum("<EMAIL>" in each["text"] for each in taojin.Pipeline(steps).process(given)) == 30
    with pytest.raises(taojin.UsageError, match=r"did you mean 'meta.site'"):
        list(taojin.Pipeline([{"mix": {"documents": 9, "per": "meta.sight", "temperature": 2}}]).process(given))


@pytest.mark.slow
def test_a_dry_run_prints_the_passes_and_writes_nothing(tmp_path):
    recipe = write(tmp_path / "r.yaml", "steps: [{normalize: {when: year > 2000}}, minhash, paragraphs, pii]")
    done = cli("run", write(tmp_path / "in.jsonl", RECORDS), "-o", tmp_path / "out", "--recipe", recipe, "--dry-run")
    assert re.search(
        r"(?s)pass 1.*normalize +when year > 2000; edits.*decide.*minhash, paragraphs.*pass 2.*pii +masks", done.stdout
    )
    assert not (tmp_path / "out").exists()


def test_the_parts_of_quality_are_columns_only_if_they_are_weighed():
    assert kept("quality_classifier = classifier_score", RECORDS[:2], ["classifier", "quality"]) == "ab"
    with pytest.raises(taojin.UsageError, match="quality_language"):
        kept("quality_language > 0", RECORDS[:2], ["quality"])
