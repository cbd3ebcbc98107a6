"""The output folder: whose it is, whether its run can go on, and what may be removed from it."""

import hashlib
import re
import socket
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

import msgspec

from taojin.audit.layout import DATA, DROPPED, ERRORS, JOURNAL, LEDGER, RECIPE, REMOVALS, REPORT, STATE, SUMMARY
from taojin.audit.summary import Summary
from taojin.errors import UsageError
from taojin.io.reading import Source
from taojin.io.storage import PARTIAL_SUFFIX, STATE_FOLDER, Location

Stored = TypeVar("Stored")
FORMAT_VERSION = 1
START_AGAIN = "add --overwrite to start again"
_FILES, _FOLDERS = (SUMMARY, ERRORS, RECIPE, REPORT), (DATA, LEDGER, DROPPED)
_PART = r"part-\d{5,}\.(?:jsonl(?:\.gz|\.zst)?|parquet|mindrecord(?:\.db)?)"
_PARTIAL = re.compile(rf"\.(?:{_PART}|{'|'.join(_FILES)})\.\w+{PARTIAL_SUFFIX}")


class Identity(msgspec.Struct):
    """Digests of all that decides the output."""

    recipe: str
    inputs: str
    options: str

    @classmethod
    def of(cls, recipe: str, sources: Sequence[Source], options: object) -> "Identity":
        return cls(
            recipe,
            digest([(each.name, each.format, each.size, each.stamp, *filter(None, [each.read])) for each in sources]),
            digest(options),
        )


class _State(msgspec.Struct):
    identity: Identity
    work: str  # the work folder, or empty if it is within the state folder
    attempt: str  # new for each fresh start, so that old work is never taken for this run's
    indexed: list[str] = []  # the segments of the index that the run is compared with
    format_version: int = FORMAT_VERSION


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]


def read_state(file: Location, kind: type[Stored], version: int, advice: str) -> Stored | None:
    """A file in a state folder, if it is there. `advice` is the way on from one that cannot be read."""
    try:
        state = msgspec.json.decode(file.read(), type=kind)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        raise UsageError(f"{file} is damaged; {advice}") from None
    if getattr(state, "format_version", version) != version:
        raise UsageError(f"{file.parent.parent} was written by a newer taojin; upgrade, or {advice}")
    return state


def remove_work_folder(recorded: str) -> None:
    """The one that a state names, which might have been edited."""
    if re.search(r"/\.taojin-[0-9a-f]{16}$", recorded):
        Location.parse(recorded).remove_tree()


class OutputFolder:
    def __init__(self, out: Location, work_dir: Location | None = None) -> None:
        self.out, self.state = out, out / STATE_FOLDER
        owner = [socket.gethostname() if out.is_local else "", str(out.resolved())]
        self.work_root = work_dir / f".taojin-{digest(owner)}" if work_dir else self.state / "work"

    def check_usable(self, sources: Sequence[Source]) -> None:
        """Refuse before anything is created."""
        if self.out.is_local and self.out.exists() and not self.out.is_folder():
            raise UsageError(f"the output must be a folder, but {self.out} is a file")
        out = self.out.resolved()
        owned = [out / name for name in (*_FILES, *_FOLDERS, STATE_FOLDER)]
        for location in filter(None, (source.location for source in sources)):
            if out.contains(real := location.resolved()) and any(place.contains(real) for place in owned):
                raise UsageError(f"the input {location} lies where the output goes; write to another folder")
        if not (self.state / STATE).exists():
            present = self.out.entries()
            theirs = [name for name in _FILES if name in present]
            theirs += [
                name
                for name in _FOLDERS
                if name in present and (not (self.out / name).is_folder() or (self.out / name).entries())
            ]
            if theirs:
                raise UsageError(
                    f"{self.out} holds {', '.join(theirs)}, which taojin did not write; choose another folder"
                )

    def finished(self, identity: Identity) -> Summary | None:
        """The summary, if this very run is complete. Raises if the folder holds another."""
        state = self._read_state()
        if state and state.identity != identity:
            changed = [
                name for name in Identity.__struct_fields__ if getattr(state.identity, name) != getattr(identity, name)
            ]
            raise UsageError(
                f"{self.out} holds a run whose {' and '.join(changed)} differed; "
                "add --overwrite to replace it, or choose another folder"
            )
        if not (state and (self.out / SUMMARY).exists()):
            return None
        summary = Summary.from_json((self.out / SUMMARY).read())
        return summary if all((self.out / name).size() == size for name, size in summary.files.items()) else None

    def can_resume(self, indexed: list[str]) -> bool:
        state = self._read_state()
        is_same = state is not None and (state.work, state.indexed) == (self._work_name(), indexed)
        return is_same and not (self.out / SUMMARY).exists()

    def start(self, identity: Identity, indexed: list[str]) -> None:
        """Remove what an earlier run wrote. The summary goes first, so that the folder never looks finished."""
        for name in _FILES:
            (self.out / name).remove()
        self._remove_parts(re.compile(_PART))
        self.remove_leftovers()
        state = _State(identity, self._work_name(), uuid.uuid4().hex[:12], indexed)
        (self.state / STATE).write(msgspec.json.encode(state))

    def remove_leftovers(self) -> None:
        """The work files and half-written files of any run that was killed here."""
        self._remove_parts(_PARTIAL)
        for name in self.state.entries():
            if name.endswith(PARTIAL_SUFFIX):
                (self.state / name).remove()
        with suppress(UsageError):
            if old := self._read_state():
                remove_work_folder(old.work)
        (self.state / "work").remove_tree()
        self.work_root.remove_tree()

    def keep_removals(self) -> None:
        """Refuse to write the records again where some were taken down."""
        if (self.state / JOURNAL).exists():
            raise UsageError(f"a removal from {self.out} has not finished; its `taojin remove` command finishes it")
        if (self.state / REMOVALS).exists():
            raise UsageError(
                f"documents were taken down from {self.out} with `taojin remove`, and this run would bring them back. "
                f"To go on, delete {self.state / REMOVALS}, and repeat each removal after the run"
            )

    @property
    def attempt(self) -> str | None:
        """Names the work folder, and the run's segment in an index."""
        with suppress(UsageError):
            return state.attempt if (state := self._read_state()) else None
        return None

    @property
    def inode(self) -> int | None:
        return status.st_ino if self.out.is_local and (status := (self.state / STATE).status()) else None

    def holds(self, attempt: str, documents: int) -> bool:
        """Whether that run's records are here. Removing or moving `OUT/*` leaves the state behind."""
        return self.attempt == attempt and (not documents or bool((self.out / DATA).entries()))

    @property
    def work(self) -> Location:
        return self.work_root / str(self.attempt)

    def finish(self, summary: Summary) -> None:
        self._remove_parts(_PARTIAL)
        (self.out / SUMMARY).write(summary.to_json())
        self.work_root.remove_tree()

    def _work_name(self) -> str:
        return "" if self.state.contains(self.work_root) else str(self.work_root)

    def _remove_parts(self, pattern: re.Pattern[str]) -> None:
        for folder in (*(self.out / name for name in _FOLDERS), self.out):
            for name in folder.entries():
                if _PARTIAL.fullmatch(name) or (folder != self.out and pattern.fullmatch(name)):
                    (folder / name).remove()
            folder.remove_if_empty()

    def _read_state(self) -> _State | None:
        return read_state(self.state / STATE, _State, FORMAT_VERSION, START_AGAIN)
