import re

import pytest
from helpers import ROOT

import taojin

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code.splitlines()[2][:30])
def test_python_examples_run(code, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": __name__})


def test_the_example_recipe_works(tmp_path):
    (tmp_path / "recipe.yaml").write_text(next(block for block in blocks("yaml") if "final_length" in block))
    assert taojin.run(ROOT / "examples/sample.jsonl", tmp_path / "out", tmp_path / "recipe.yaml").personal_data


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
