"""Reading a run of small files as one chunk, since a chunk costs far more than a small file does."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from taojin.io.compression import decompressor_for
from taojin.io.formats import chunks_of, options_for, reader_for
from taojin.io.readers.files.base import File, FileReader, parse_files
from taojin.io.reading import CHUNK_BYTES, Chunk, Meter, Parsed, Piece, Problem
from taojin.options import ReadOptions

_TEXT_FORMATS = frozenset(("markdown", "rst", "latex", "code", "html", "txt"))
_BOOK_FORMATS = frozenset(("epub", "pdf"))
_MOST_FILES = 2048
# A source's name, or for gathered files the name of the source at each position.
Names = str | Sequence[str]


def gathered(pieces: Iterable[Piece], options: ReadOptions) -> Iterator[tuple[Names, Iterable[Chunk]]]:
    for (is_small, read), run in groupby(pieces, lambda piece: (_is_small(piece, options), piece.source.read)):
        if is_small:
            yield from _gathered(run, read or options)
        else:
            yield from ((piece.source.name, chunks_of(piece, options, Meter())) for piece in run)


def is_one_document(piece: Piece, options: ReadOptions) -> bool:
    """Or none: a file that is left unread does not end a run."""
    return _is_small(piece, options) or piece.source.format in _BOOK_FORMATS


def _is_small(piece: Piece, options: ReadOptions) -> bool:
    source = piece.source
    is_whole = source.format in _TEXT_FORMATS and (
        source.format != "txt" or (source.read or options).txt_unit == "file"
    )
    return bool(source.unread) or (is_whole and piece.content_bytes < CHUNK_BYTES)


def _gathered(pieces: Iterable[Piece], options: ReadOptions) -> Iterator[tuple[Names, Iterable[Chunk]]]:
    files, unread, size, readers = list[File](), list[tuple[str, str]](), 0, dict[str | None, FileReader]()
    read = options_for("txt", options)

    def chunk() -> tuple[Names, Iterable[Chunk]]:
        return [file.name for file in files], [partial(_parse, files, unread, read)]

    for piece in pieces:
        source = piece.source
        if source.unread:
            unread.append((source.unread, source.name))
            continue
        if source.format not in readers:
            readers[source.format] = reader_for(str(source.format), read)  # type: ignore[assignment]
        content = _content(piece, reader := readers[source.format])
        files.append(File(source.name, reader, content))
        if (size := size + len(content)) >= CHUNK_BYTES // 2 or len(files) == _MOST_FILES:
            yield chunk()
            files, unread, size = [], [], 0
    yield chunk()


def _parse(files: list[File], unread: list[tuple[str, str]], read: ReadOptions) -> Parsed:
    return replace(parse_files(files, read), unread=unread, read=read)


def _content(piece: Piece, reader: FileReader) -> bytes | Problem:
    """A plain local file takes three system calls. Whatever else it turns out to be, its reader sees to."""
    location, size = piece.source.location, piece.stored_bytes
    if location and location.is_local and size <= reader.most_bytes:
        try:
            file = os.open(location.path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            try:
                content = os.read(file, size + 1)
            finally:
                os.close(file)
            if len(content) == size and not decompressor_for(content):
                return content
        except OSError:
            pass
    return reader.content_of(piece, Meter())
