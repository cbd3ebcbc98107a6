"""From the files, folders and globs that a user names to a list of sources in a fixed order."""

import glob
import os
import stat
import uuid
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from taojin.errors import UsageError, unknown
from taojin.io.formats import INPUT_FORMATS, format_of
from taojin.io.reading import Source
from taojin.io.storage import STATE_FOLDER, Location

STANDARD_INPUT = "-"
INDEX_MANIFEST = "taojin-index.json"


class _File(NamedTuple):
    location: Location
    size: int | None
    stamp: str


def find_sources(inputs: Sequence[str], input_format: str | None, output: Location | None) -> list[Source]:
    """Inputs keep their order, and the files of each are sorted. A search passes over the run's own output."""
    if input_format not in (None, *INPUT_FORMATS):
        raise UsageError(unknown("input format", str(input_format), INPUT_FORMATS))
    if not inputs:
        raise UsageError("no input was given")
    files: dict[Location | None, tuple[_File | None, str | None]] = {}
    roots = []
    for given in inputs:
        if given == STANDARD_INPUT:
            files[None] = (None, input_format or "jsonl")
            continue
        root, found, named = _expand(given, output and output.resolved())
        if not found:
            raise UsageError(f"no files in {given}")
        roots.append(root)
        paths = {file.location.path for file in found}
        for file in found:
            if file.location.path.endswith(".db") and file.location.path[:-3] in paths:  # a MindRecord's index
                continue
            kind = input_format or format_of(file.location.path) or ("jsonl" if file.size is None and named else None)
            if named and not kind:
                raise UsageError(f"cannot tell the format of {given}; give --input-format ({', '.join(INPUT_FORMATS)})")
            if named or file.size is not None:  # a pipe in a folder would block for ever
                files.setdefault(file.location.resolved() if file.size else file.location, (file, kind))
    prefix = _common_prefix(roots)
    return [
        Source(_printable(str(file.location).removeprefix(prefix)), file.location, kind, file.size, file.stamp)
        if file
        else Source("stdin", None, kind, None, uuid.uuid4().hex)
        for file, kind in files.values()
    ]


def describe_source(name: str, location: Location, input_format: str | None) -> Source:
    file = _describe(location)
    return Source(name, location, input_format, file.size, file.stamp)


def _expand(given: str, output: Location | None) -> tuple[Location, list[_File], bool]:
    """The folder that names count from, the files, and whether `given` named one file."""
    location = Location.parse(given)
    if location.is_folder():
        if location.resolved() == output:
            raise UsageError(f"{given} is both input and output; write to another folder, which may lie inside it")
        return location, list(_walk(location, {output})), False
    root = location.parent
    if location.exists():
        return root, [_describe(location)], True
    if not glob.has_magic(location.path):
        raise UsageError(f"no such file or folder: {given}")
    while glob.has_magic(root.path) and not root.is_folder():
        root = root.parent
    pattern = glob.escape(root.path) + location.path.removeprefix(root.path)
    paths = glob.glob(pattern, recursive=True) if location.is_local else location.fs.glob(pattern)
    below = output if output and root.resolved().contains(output) and root.resolved() != output else None
    found: list[_File] = []
    for match in (Location(location.protocol, path.rstrip("/")) for path in sorted(paths)):
        if not (_is_hidden(match.path.removeprefix(root.path)) or (below and below.contains(match.resolved()))):
            found += _walk(match, {output}) if match.is_folder() else [_describe(match)]
    return root, found, False


def _walk(folder: Location, passed: set[Location | None]) -> Iterator[_File]:
    """Follows links, each folder once. Of another run's output folder, only the data counts; of an index, nothing."""
    if folder.resolved() in passed:
        return
    passed.add(folder.resolved())
    entries = folder.entries()
    if INDEX_MANIFEST in entries:
        return
    if STATE_FOLDER in entries:
        if "summary.json" not in entries:
            raise UsageError(f"{folder} is the output of a run that has not finished")
        entries = {name: entry for name, entry in entries.items() if name == "data"}
    for name, entry in entries.items():
        child = folder / name
        if _is_hidden(name):
            continue
        if child.is_folder() if child.is_local else entry["type"] == "directory":
            yield from _walk(child, passed)
        else:
            yield _describe(child, entry)


def _describe(location: Location, entry: dict[str, Any] | None = None) -> _File:
    if not location.is_local:
        info = entry or location.fs.info(location.path)
        stamp = next((info[key] for key in ("ETag", "etag", "mtime", "last_modified", "created") if info.get(key)), "")
        return _File(location, int(info["size"] or 0), str(stamp))
    try:
        status = os.stat(location.path)
    except OSError:  # a broken link: reading it will report the cause
        return _File(location, 0, "")
    if stat.S_ISREG(status.st_mode):
        return _File(location, status.st_size, str(status.st_mtime_ns))
    return _File(location, None, uuid.uuid4().hex)


def _is_hidden(path: str) -> bool:
    """Dot files, and the markers that Spark and archivers leave."""
    return any(
        part.startswith(".") or part in ("_SUCCESS", "__MACOSX", "Thumbs.db", "desktop.ini") for part in path.split("/")
    )


def _common_prefix(roots: list[Location]) -> str:
    parts = zip(*(str(root).rstrip("/").split("/") for root in roots), strict=False)
    return "".join(f"{each[0]}/" for each in takewhile(lambda each: len(set(each)) == 1, parts))


def _printable(name: str) -> str:
    """File names need not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
