"""Bringing together documents that share a key, and linking each to the best few of them."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from taojin.shuffle.corpus import Corpus, RegionKeys
from taojin.shuffle.grouping import Block, budget_for, in_portions, joined, spill
from taojin.shuffle.tasks import Attempt
from taojin.shuffle.workfiles import Segment
from taojin.text.jit import Array, helper, kernel

# Turns a page's keys into rows with a `key` (64 well-mixed bits) and a `rank`.
Entries = Callable[[pa.Table], pa.Table]
# Takes the rows of documents and of the better ones that they link to, and writes what the step makes of them.
OnLinks = Callable[[Attempt, pa.Table, pa.Table], list[Block]]


def link_buckets(
    corpus: Corpus, entries: Entries, bytes_a_document: int, leaders: int, on_links: OnLinks
) -> list[Block]:
    """Links grow with a bucket's size, never with its square."""
    total = corpus.documents * bytes_a_document
    budget = budget_for(total)
    partitions = total // budget + 1
    spread = corpus.map("spread", _spread, [(keys, entries, partitions, budget) for keys in corpus.regions])
    groups = corpus.group("buckets", joined(spread), partitions)
    return joined(corpus.map("link", _link, ((each.segments(), leaders, budget, on_links) for each in groups)))


def _spread(attempt: Attempt, keys: RegionKeys, entries: Entries, partitions: int, budget: int) -> list[Block]:
    portions = in_portions(map(entries, keys.read(attempt)), budget // 2)
    return joined(spill(attempt, rows, rows["key"].to_numpy() % partitions, partitions) for rows in portions)


def _link(attempt: Attempt, segments: list[Segment], leaders: int, budget: int, on_links: OnLinks) -> list[Block]:
    def portions() -> Iterator[pa.Table]:
        return in_portions(attempt.read(segments), budget)

    # A hot key makes a partition too large to hold. Then a first pass finds the leaders, who are few.
    best: list[pa.Table] = []
    if sum(segment.size for segment in segments) > 2 * budget:
        for portion in portions():
            table = pa.concat_tables([*best, portion])
            best = [table.take(_sort_and_link(table, leaders)[0])]
    blocks = []
    for portion in portions():
        table = pa.concat_tables([*best, portion])
        _, members, targets = _sort_and_link(table, leaders)
        own = members >= table.num_rows - portion.num_rows
        blocks += on_links(attempt, table.take(members[own]), table.take(targets[own]))
    return blocks


def _sort_and_link(table: pa.Table, leaders: int) -> tuple[Array, Array, Array]:
    keys = table["key"].to_numpy()
    order = np.argsort(keys)
    is_leader, members, targets = _links(keys[order], table["rank"].to_numpy()[order], leaders)
    # Sorting leaves equal keys in an order that depends on the processor.
    members, targets = order[members], order[targets]
    by_member = np.argsort(members, kind="stable")
    return np.sort(order[is_leader]), members[by_member], targets[by_member]


@kernel
def _links(keys: Array, ranks: Array, leaders: int) -> tuple[Array, Array, Array]:
    """Of rows sorted by key: which lead their bucket, and a link from each row to every leader that outranks it."""
    is_leader, best = np.zeros(len(keys), np.bool_), np.empty(leaders, np.int64)
    followers = 0
    for index in range(1, len(keys)):
        followers += keys[index] == keys[index - 1]
    members, targets = np.empty(followers * leaders, np.int32), np.empty(followers * leaders, np.int32)
    start = count = 0
    while start < len(keys):
        end, found = _find_leaders(keys, ranks, start, best)
        for place in range(found):
            is_leader[best[place]] = True
        for index in range(start, end):
            for place in range(found):
                if ranks[best[place]] < ranks[index]:
                    members[count], targets[count], count = index, best[place], count + 1
        start = end
    return is_leader, members[:count], targets[:count]


@helper
def _find_leaders(keys: Array, ranks: Array, start: int, best: Array) -> tuple[int, int]:
    """Fill `best` with the rows of the bucket's lowest distinct ranks. Returns its end, and how many there are."""
    end, found = start, 0
    while end < len(keys) and keys[end] == keys[start]:
        place = 0
        while place < found and ranks[best[place]] < ranks[end]:
            place += 1
        if place < len(best) and (place == found or ranks[best[place]] != ranks[end]):
            found = min(found + 1, len(best))
            for later in range(found - 1, place, -1):
                best[later] = best[later - 1]
            best[place] = end
        end += 1
    return end, found
