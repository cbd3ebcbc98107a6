"""Options that name the user's files, and reading the lists in them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from taojin.errors import UsageError
from taojin.io.stream import codec_for


def _existing(path: Path, info: ValidationInfo) -> Path:
    """Looked for beside the recipe, then in the working folder."""
    for candidate in ((info.context or Path()) / path.expanduser(), path.expanduser()):
        if candidate.is_file():
            return candidate.resolve()
    raise ValueError("no such file")


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


File = Annotated[Path, AfterValidator(_existing)]
Files = Annotated[tuple[File, ...], BeforeValidator(_listed)]
Words = Annotated[tuple[str, ...], BeforeValidator(_listed)]


def digest_files(paths: Iterable[Path]) -> str | None:
    digests = []
    for path in paths:
        digest = xxhash.xxh3_64()
        with path.open("rb") as file:
            while block := file.read(1 << 22):
                digest.update(block)
        digests.append(digest.hexdigest())
    return ", ".join(digests) or None


def read_list(path: Path) -> pa.Array:
    """The lines that are neither blank nor comments."""
    data = path.read_bytes()
    try:
        text = data.decode(codec_for(data, None)).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 (line {data.count(10, 0, error.start) + 1}); save it as UTF-8") from None
    lines = pc.utf8_trim_whitespace(
        pc.split_pattern(pa.array([text.replace("\r", "\n")], pa.large_string()), "\n").values
    )
    return lines.filter(pc.invert(pc.or_(pc.equal(lines, ""), pc.starts_with(lines, "#"))))
