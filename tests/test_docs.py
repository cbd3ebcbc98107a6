import re

import pytest
from helpers import ROOT, write

import taojin

EXTRAS = {"mindspore": "mindspore", "distilgpt2": "transformers"}
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def marked(code):
    marks = [pytest.mark.needs(module) for sign, module in EXTRAS.items() if sign in code]
    return pytest.param(code, id=code.splitlines()[2][:30], marks=marks)


@pytest.mark.parametrize("code", list(map(marked, blocks("python"))))
def test_python_examples_run(code, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": __name__})


@pytest.mark.parametrize(
    "recipe", [marked(block) for block in blocks("yaml") if re.search("^steps:", block, re.MULTILINE)]
)
def test_example_recipes_run(recipe, tmp_path):
    write(tmp_path / "recipe.yaml", recipe)
    write(tmp_path / "benchmarks/sums.txt", "What is the sum of seven and five, less three?")
    assert taojin.run(ROOT / "examples/sample.jsonl", tmp_path / "out", tmp_path / "recipe.yaml").personal_data


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
