"""Steps, readers and commands through each interface that offers them, on a small and a large part of your JSONL file.

A figure is the CPU seconds of a new process and of all that work for it, start-up included, or its ratio to the
command's. There is one worker. The Ray cluster is the tests' own, in a network namespace with no route out (Linux).
"""

import argparse
import ctypes
import json
import os
import shutil
import sys
import tempfile
import textwrap
import time
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import NamedTuple

import msgspec
import psutil
from common import TAOJIN, TESTS, head, run, texts_of
from dumps import shapes
from every_step import OPTIONS

sys.path.append(TESTS)
import archives
from clusters import island
from labelling.test_label import Server

STEPS = ("trim", "kind", "where", "replace", "chinese", "code")
SLOW_SHARE = 0.1  # of each size, for PDF and tokenising
SECONDS_A_POLL, TEXTS_A_BOOK, LINES_A_PAGE = 0.05, 20, 60
SET_CHILD_SUBREAPER = 36
FUNCTIONS = {"index list": "list_index", "index forget": "forget_run"}
PIPELINE = "taojin.Pipeline(**{options}).process(map(__import__('msgspec').json.decode, open(*{inputs}, 'rb')))"
DATASET = "taojin.mindspore.dataset(*{inputs}, **{options}).create_tuple_iterator(num_epochs=1, output_numpy=True)"


class Case(NamedTuple):
    command: str
    inputs: list[str]
    options: dict
    others: tuple[str, ...] = ()  # the interfaces besides the command and its function
    changes: str | None = None  # a folder, which is copied to `out` first


def written(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return str(path)


def as_pdf(texts):
    paragraphs = "\n".join(texts).splitlines()
    lines = [line for each in paragraphs for line in textwrap.wrap(each, 90 if each.isascii() else 45)]
    pages = (lines[start : start + LINES_A_PAGE] for start in range(0, len(lines), LINES_A_PAGE))
    return archives.pdf(
        ["".join(archives.shown(line, 60, 60 + 12 * at) for at, line in enumerate(page)) for page in pages]
    )


def as_epub(texts):
    return archives.epub(["".join(f"<p>{escape(line)}</p>" for line in text.splitlines()) for text in texts])


class Cases:
    """Each makes its input when it is asked for."""

    def __init__(self, corpus, size, folder, tokenizer, endpoint):
        self.folder, self.size, self.tokenizer, self.endpoint = folder, size, tokenizer, endpoint
        self.source = str(head(corpus, size, folder / "in.jsonl"))

    def all(self):
        when = {"length": {"when": "kind = 'prose' and id not like '%7'"}}
        steps = {"no step": []} | {name: [{name: OPTIONS.get(name, {})}] for name in STEPS} | {"when": [when]}
        cases = {name: lambda own=own: self.running([self.source], own, "Pipeline") for name, own in steps.items()}
        cases["default"] = lambda: Case("run", [self.source], {}, ("Pipeline", "MindSpore", "Ray"))
        readers = self.zip, self.tar, self.files, self.epub, self.pdf, self.fields, self.chats, self.collections
        commands = self.reuse, self.index_list, self.index_forget, self.remove, self.export, self.tokens, self.label
        return cases | {each.__name__.replace("_", " "): each for each in (*readers, *commands)}

    def running(self, inputs, steps=(), *others, **options):
        recipe = written(self.folder / "recipe.yaml", {"steps": steps})
        return Case("run", inputs, {"recipe": recipe, **options}, (*others, "MindSpore", "Ray"))

    def members(self):
        return {f"{at}.md": text.encode() for at, text in enumerate(texts_of(self.source, self.size))}

    def zip(self):
        return self.running([written(self.folder / "a.zip", archives.zipped(self.members()))])

    def tar(self):
        return self.running([written(self.folder / "a.tar.gz", archives.tar(self.members(), "gz", compresslevel=1))])

    def in_folder(self, name, files):
        for file, content in files:
            written(self.folder / name / file, content)
        return self.running([str(self.folder / name)])

    def files(self):
        return self.in_folder("md", self.members().items())

    def books(self, kind, make, share):
        texts = texts_of(self.source, self.size * share)
        starts = range(0, len(texts), TEXTS_A_BOOK)
        return self.in_folder(kind, ((f"{at}.{kind}", make(texts[at : at + TEXTS_A_BOOK])) for at in starts))

    def epub(self):
        return self.books("epub", as_epub, 1)

    def pdf(self):
        return self.books("pdf", as_pdf, SLOW_SHARE)

    def fields(self, shape=0):
        _, fields, records, _ = list(shapes(texts_of(self.source, self.size)))[shape]
        source = written(self.folder / "parts.jsonl", msgspec.json.Encoder().encode_lines(records))
        return self.running([source], ["normalize"], "Pipeline", text_field=fields)

    def chats(self):
        return self.fields(1)

    def collections(self):
        halves = {name: {"path": str(head(self.source, self.size / 2, self.folder / f"{name}.jsonl"))} for name in "ab"}
        return self.running([], sources=written(self.folder / "sources.yaml", halves))

    def reuse(self):
        first = self.running([self.source], ["stand_in:StandIn"])
        run(*as_command(first, self.folder / "measured"))
        return first._replace(options=first.options | {"reuse": str(self.folder / "measured")}, others=("Ray",))

    def finished(self, share=1):
        """An output of the default recipe, with its index beside it."""
        if not (out := self.folder / f"finished-{share}").exists():
            source = head(self.source, self.size * share, self.folder / "part.jsonl")
            run(*TAOJIN, "run", source, "-o", out, "--index", f"{out}-index", "--workers", 1)
        return str(out)

    def index_list(self):
        return Case("index list", [f"{self.finished()}-index"], {})

    def index_forget(self):
        return Case("index forget", [self.finished()], {}, changes=f"{self.finished()}-index")

    def remove(self):
        return Case("remove", [], {"where": "text like '%Tuesday%'", "workers": 1}, changes=self.finished())

    def export(self):
        return Case("export", [self.finished()], {"where": "quality >= 0.5", "shuffle": True}, ("Ray",))

    def tokens(self):
        return Case(
            "export", [self.finished(SLOW_SHARE)], {"format": "megatron", "tokenizer": self.tokenizer}, ("Ray",)
        )

    def label(self):
        return Case("label", [self.source], {"endpoint": self.endpoint, "model": "mock", "count": 10 * int(self.size)})


def arguments(case, out):
    if case.changes:
        return [str(out), *case.inputs], case.options
    if case.command == "label":
        return case.inputs, case.options | {"out": str(out / "labels.jsonl")}
    return case.inputs, case.options | ({} if case.command in FUNCTIONS else {"out": str(out), "workers": 1})


def as_command(case, out):
    inputs, options = arguments(case, out)
    flags = []
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            flags += ["-o" if name == "out" else f"--{name.replace('_', '-')}", *[value] * (value is not True)]
    return [*TAOJIN, *case.command.split(), *inputs, *flags]


def as_script(interface, case, out):
    if interface == "Python":
        inputs, options = arguments(case, out)
        code = f"taojin.{FUNCTIONS.get(case.command, case.command)}(*{inputs}, **{options})"
    else:
        rows = PIPELINE if interface == "Pipeline" else DATASET
        code = f"sum(1 for _ in {rows.format(inputs=case.inputs, options=case.options)})"
    return [sys.executable, "-c", f"import taojin; {code}"]


def with_orphans(command):
    """A worker is killed at the end, and so never waits for its own processes, such as PDFium's. They come to us."""
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1)
    before, seconds = set(psutil.Process().children()), run(*command)[0]
    while orphans := set(psutil.Process().children()) - before:
        seconds += sum(sum(os.wait4(each.pid, 0)[2][:2]) for each in orphans)
    return seconds


def on_cluster(machine, command):
    """Ray does not wait for its workers, so their time is read while they live. Its own processes count too."""

    def note(seconds):
        for process in psutil.Process(machine.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                seconds[process.pid] = sum(process.cpu_times()[:2])
        return seconds

    before, driver = note({}), machine.start(*command, "--engine", "ray")
    after = dict(before)
    # The driver is not among them, since its parent is outside the namespace.
    while not (ended := os.wait4(driver.pid, os.WNOHANG))[0]:
        note(after)
        time.sleep(SECONDS_A_POLL)
    output = driver.communicate()[0]
    if ended[1]:
        sys.exit(output)
    return sum(after.values()) - sum(before.values()) + sum(ended[2][:2])


def measure(interface, case, machine):
    shutil.rmtree(out := machine.home / "out", ignore_errors=True)
    shutil.copytree(case.changes, out) if case.changes else out.mkdir()
    if interface == "Ray":
        return on_cluster(machine, as_command(case, out))
    return with_orphans(as_command(case, out) if interface == "CLI" else as_script(interface, case, out))


def cells(case, interfaces, machine):
    yield f"{(command := measure('CLI', case, machine)):.2f} s"
    for interface in interfaces:
        is_offered = interface in ("Python", *case.others)
        yield f"{measure(interface, case, machine) / command:.2f}×" if is_offered else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a JSONL file with `id` and `text` fields")
    parser.add_argument("--megabytes", type=float, nargs="+", default=[1, 100])
    parser.add_argument("--only", nargs="+", help="the names of rows")
    parser.add_argument("--through", nargs="*", default=["Python", "Pipeline", "MindSpore", "Ray"])
    parser.add_argument("--tokenizer", default="distilbert/distilgpt2")
    args = parser.parse_args()
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), TESTS]))
    with tempfile.TemporaryDirectory() as name, island(Path(name)) as machine, Server() as mock:
        if "Ray" in args.through:
            machine.start_ray_head()
        sizes = [Cases(args.corpus, mb, Path(name, f"{mb}"), args.tokenizer, mock.url).all() for mb in args.megabytes]
        print(" " * 14, *(f"{each:>11}" for mb in args.megabytes for each in (f"CLI, {mb:g} MB", *args.through)))
        for label in args.only or sizes[0]:
            cases = [each[label]() for each in sizes]
            measure("CLI", cases[0], machine)  # which may compile
            row = (cell for case in cases for cell in cells(case, args.through, machine))
            print(f"{label:14}", *(f"{cell:>11}" for cell in row), flush=True)


if __name__ == "__main__":
    main()
