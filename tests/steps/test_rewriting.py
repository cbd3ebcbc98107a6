"""The steps that edit as the user says: `replace` and `chinese`."""

import re

import pytest
from helpers import CHINESE, ENGLISH, TRADITIONAL, edited, measured, records, through, write
from hypothesis import given
from hypothesis import strategies as st

import taojin

texts = st.lists(st.text("ab中é\n", max_size=12), min_size=1, max_size=4)


def replace(*rules):
    return {"replace": {"rules": list(rules)}}


@given(
    texts,
    st.sampled_from(["(a+)", "^(b)", "(中)$", "(.)é", "(a\nb)", "(^)", "(b|中a)"]),
    st.sampled_from(["", r"\1", r"《\1\1》"]),
)
def test_replacements_are_those_of_re(texts, pattern, replacement):
    expected = [re.sub(pattern, replacement, text, flags=re.MULTILINE) for text in texts]
    assert through(replace({"pattern": pattern, "replacement": replacement}), *texts) == expected


@given(texts, st.sampled_from(["a", "^b", "中$", "é.", "b+$"]))
def test_a_line_that_holds_a_match_is_deleted(texts, pattern):
    expected = ["\n".join(line for line in text.split("\n") if not re.search(pattern, line)) for text in texts]
    assert through(replace({"pattern": pattern, "delete_line": True}), *texts) == expected


def test_rules_apply_in_order_in_a_run(tmp_path):
    step = replace(
        {"pattern": r"\[\d+\]", "replacement": ""},
        {"pattern": r"^责任编辑：\p{Han}+$", "delete_line": True},
        {"pattern": r"(\d+)/(\d+)", "replacement": r"\2.\1"},
    )
    source = write(tmp_path / "in.jsonl", ["茶[1]，3/4[22]。\n责任编辑：王[3]\n完", "Tea."])
    taojin.run(source, tmp_path / "out", recipe=[step], workers=1)
    taojin.run(source, tmp_path / "again", recipe=tmp_path / "out/recipe.yaml", workers=1)
    assert [row["text"] for row in records(tmp_path / "out")] == ["茶，4.3。\n完", "Tea."]
    assert records(tmp_path / "again") == records(tmp_path / "out")


def test_a_match_that_stays_as_it_was_is_no_edit():
    assert measured(replace({"pattern": " +", "replacement": " "}), "a b")["edits"] == []


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"pattern": "(a", "replacement": ""}, "missing \\)"),
        ({"pattern": "a(?=b)", "replacement": ""}, "lookaround"),
        ({"pattern": "(a)", "replacement": r"\2"}, "replacement"),
        ({"pattern": r"a\C", "replacement": ""}, "split a character"),
        ({"pattern": "a"}, "either replacement"),
        ({"pattern": "a", "replacement": "", "delete_line": True}, "either replacement"),
    ],
)
def test_a_bad_rule_is_a_usage_error(rule, message):
    with pytest.raises(taojin.UsageError, match=message):
        taojin.Pipeline([replace(rule)])


def test_a_pattern_that_would_backtrack_for_ever_ends():
    text = "a" * 200_000 + "!"
    assert edited(replace({"pattern": "^(a+)+$", "replacement": ""}), text) == text
    assert edited(replace({"pattern": "a", "delete_line": True}), text + "\nb") == "b"


@pytest.mark.needs("opencc")
class TestChinese:
    @pytest.mark.parametrize(
        ("options", "text", "converted"),
        [
            ({"to": "traditional"}, "后来她发现，皇后的头发很干燥。\n以后", "後來她發現，皇后的頭髮很乾燥。\n以後"),
            ({"to": "traditional"}, "这里为群众准备了软件。", "這裡為群眾準備了軟件。"),
            ({"to": "traditional", "region": "hong_kong"}, "这里有一间图书馆。", "這裏有一間圖書館。"),
            ({"to": "simplified"}, "乾隆年間，這裡的天氣很乾燥。", "乾隆年间，这里的天气很干燥。"),
            ({"to": "traditional"}, "這位范先生說過許多話。\n范姓\n这个问题", "這位范先生說過許多話。\n范姓\n這個問題"),
        ],
    )
    def test_converts(self, options, text, converted):
        assert edited({"chinese": options}, text) == converted

    def test_keeps_what_follows_a_nul(self):
        assert edited({"chinese": {"to": "traditional"}}, "学习汉语\0学习汉语") == "學習漢語\0學習漢語"

    def test_leaves_what_needs_no_converting(self):
        others = [ENGLISH, "東京の図書館で、長い時間をかけて歴史の本を読みました。", 'name = "漢語"\nother = "汉语"\n']
        assert through({"chinese": {"to": "simplified"}}, CHINESE, *others) == [CHINESE, *others]
        assert through({"chinese": {"to": "traditional"}}, TRADITIONAL, *others) == [TRADITIONAL, *others]
