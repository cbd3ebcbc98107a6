"""Which part of the input a rank reads. It is the same in every epoch, so ranks need not agree on anything."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from taojin.io.formats import chunks_of
from taojin.io.readers.files.gathering import gathered, is_one_document
from taojin.io.reading import Meter, Piece, Problem
from taojin.options import ReadOptions
from taojin.plan.batching import documents_of
from taojin.plan.runner import Documents

_MOST_IMBALANCE = 1.05
OnProblems = Callable[[str, Sequence[Problem]], None]  # with the name of their source


class Share(NamedTuple):
    """Of one piece of the input, every `step`-th record."""

    piece: Piece
    first: int
    step: int

    def read(self, options: ReadOptions, tell: OnProblems = lambda source, problems: None) -> Iterator[Documents]:
        """Positions count from the piece's start, so a later piece of a file is named by that start too."""
        before, name = 0, self.piece.source.name + (f"@{self.piece.start}" if self.piece.start else "")
        for chunk in chunks_of(self.piece, options, Meter()):
            parsed = chunk()
            documents, before = documents_of(parsed, name, before), before + parsed.span
            if parsed.problems and self.first == 0:  # one rank tells
                tell(self.piece.source.name, parsed.problems)
            yield documents.take(np.flatnonzero(documents.positions % self.step == self.first))


def in_runs(shares: Sequence[Share], options: ReadOptions, most_bytes: float = np.inf) -> Iterator[list[Share]]:
    """Files of one document go together, since a batch costs far more than a document does. Others go alone."""
    for are_files, alike in groupby(shares, lambda share: is_one_document(share.piece, options)):
        run, size = [], 0
        for share in alike:
            run.append(share)
            if (size := size + share.piece.content_bytes) >= most_bytes or not are_files:
                yield run
                run, size = [], 0
        if run:
            yield run


def read_run(run: Sequence[Share], options: ReadOptions, tell: OnProblems) -> Iterator[Documents]:
    if not is_one_document(run[0].piece, options):
        yield from run[0].read(options, tell)
        return
    for names, chunks in gathered((share.piece for share in run if 1 % share.step == share.first), options):
        for parsed in (chunk() for chunk in chunks):
            for problem in parsed.problems:
                tell(names if isinstance(names, str) else names[problem.position - 1], [problem])
            yield documents_of(parsed, names, 0)


def shares_of(pieces: Sequence[Piece], shards: int, shard: int) -> list[Share]:
    """Whole pieces, if those divide evenly. If not, every rank reads all of them, and takes records in turn."""
    loads, own = [(0, number) for number in range(shards)], []
    for at in sorted(range(len(pieces)), key=lambda at: -pieces[at].content_bytes):
        load, number = loads[0]
        heapq.heapreplace(loads, (load + pieces[at].content_bytes, number))
        own += [at] * (number == shard)
    if max(loads)[0] <= _MOST_IMBALANCE * min(loads)[0]:
        return [Share(pieces[at], 0, 1) for at in sorted(own)]
    return [Share(piece, (shard + at) % shards, shards) for at, piece in enumerate(pieces)]
