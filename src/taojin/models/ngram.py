"""A trigram language model over tokens, in one hash table."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from taojin.models.features import word_of
from taojin.models.files import SHIPPED, is_power_of_two, loading, require
from taojin.text.kernels.hashing import combine
from taojin.text.kernels.jit import Array, Record, helper, kernel
from taojin.text.kernels.lanes import equal_words
from taojin.text.kernels.ragged import Ragged, row
from taojin.text.kernels.sampling import fetch_next_stretch, stretch
from taojin.text.kernels.vector import lowest_bit, prefetch

UNITS_A_NAT = 12
# Costs are negative log probabilities. A slot whose check is 0 is empty.
ENTRY = np.dtype([("check", np.uint16), ("cost", np.uint8), ("backoff", np.uint8)])
TOKENS_READ, _STRETCHES = 240, 4
_SLOTS_AT_ONCE, _CHECKS = 8, 0x5555  # an entry is two 16-bit words, of which the first is its check


class Fluency(NamedTuple):
    perplexity: Array
    # How much likelier each token is after the two before it than by itself, in nats. Shuffling words takes this away.
    order_gain: Array
    tokens: Array  # those read that the model knows


@dataclass(frozen=True)
class NgramModel:
    table: Array
    unknown_cost: int

    @classmethod
    def load(cls, path: Path) -> "NgramModel":
        with loading(path, "ngram") as (header, arrays):
            table = np.zeros(len(arrays["check"]), ENTRY)
            for name in ENTRY.names or ():
                table[name] = arrays[name]
            require(is_power_of_two(len(table)) and not table["check"].all(), "n-grams")
            return cls(table, int(header["unknown_cost"]))

    @classmethod
    def of(cls, keys: Array, costs: Array, backoffs: Array, unknown_cost: float) -> "NgramModel":
        """Costs are in nats. The keys that come first are found soonest."""
        table = np.zeros(1 << (len(keys) * 3 // 2).bit_length(), ENTRY)
        _fill(table, keys, *(np.rint(each * UNITS_A_NAT).clip(0, 255).astype(np.uint8) for each in (costs, backoffs)))
        return cls(table, round(unknown_cost * UNITS_A_NAT))

    def header(self) -> dict[str, Any]:
        return {"unknown_cost": self.unknown_cost}

    def to_arrays(self) -> dict[str, Array]:
        return {name: self.table[name] for name in ENTRY.names or ()}

    def fluency(self, tokens: Ragged) -> Fluency:
        read, cost, known, gain = _measure(tokens, self.table, self.unknown_cost).T
        with np.errstate(invalid="ignore"):
            return Fluency(np.exp(cost / read / UNITS_A_NAT), gain / known / UNITS_A_NAT, known.astype(np.int32))


@cache
def shipped_ngram_model(name: str) -> NgramModel:
    return NgramModel.load(SHIPPED / f"{name}.npz")


@kernel
def gram_keys(tokens: Ragged) -> Array:
    """For each token, the keys of the 1-, 2- and 3-gram that end in it; 0 where its document has none."""
    keys, count = np.zeros((3, (tokens.ends - tokens.starts).sum()), np.int64), 0
    for document in range(len(tokens.starts)):
        one = two = 0
        for token in row(tokens, document):
            one, two, three = _extend(one, two, word_of(token))
            keys[0, count], keys[1, count], keys[2, count], count = one, two, three, count + 1
    return keys


@helper
def _extend(one: int, two: int, word: int) -> tuple[int, int, int]:
    return combine(1, word), combine(one, word) if one else 0, combine(two, word) if two else 0


@helper
def _check(key: int) -> int:
    return (key >> 48 & 0xFFFF) | 1


@helper
def _slot(table: Array, key: int) -> int:
    mask, check = len(table) - 1, _check(key)
    slot = key & mask
    if slot + _SLOTS_AT_ONCE <= len(table):  # skip the slots of other keys, without a branch for each
        stops = (equal_words(table, slot, check) | equal_words(table, slot, 0)) & _CHECKS
        slot += min(lowest_bit(stops) >> 1, _SLOTS_AT_ONCE - 1)
    while table[np.uint64(slot)]["check"] * (table[np.uint64(slot)]["check"] != check):
        slot = (slot + 1) & mask
    return slot


@kernel
def _fill(table: Array, keys: Array, costs: Array, backoffs: Array) -> None:
    for number in range(len(keys)):
        entry = table[_slot(table, keys[number])]
        if entry["check"] == 0:
            entry["check"], entry["cost"], entry["backoff"] = _check(keys[number]), costs[number], backoffs[number]


@kernel
def _measure(tokens: Ragged, table: Array, unknown_cost: int) -> Array:
    totals, keys = np.zeros((len(tokens.starts), 4)), np.empty(3 * TOKENS_READ, np.int64)
    entries = np.empty(len(keys), table.dtype)
    for document in range(len(totals)):
        text = row(tokens, document)
        for number in range(_STRETCHES):
            start, end = stretch(len(text), TOKENS_READ, _STRETCHES, number)
            fetch_next_stretch(tokens, document, TOKENS_READ, _STRETCHES, number)
            if start < end:
                count = _look_up(text[max(start - 2, 0) : end], table, keys, entries)
                _add_costs(entries[:count], min(start, 2), unknown_cost, totals[document])
    return totals


@helper
def _look_up(tokens: Array, table: Array, keys: Array, entries: Array) -> int:
    """Writes the entries of each token's 1-, 2- and 3-gram, and returns how many."""
    one = two = 0
    for index in range(len(tokens)):
        one, two, three = _extend(one, two, word_of(tokens[index]))
        keys[3 * index], keys[3 * index + 1], keys[3 * index + 2] = one, two, three
        for key in (one, two, three):
            prefetch(table, key & len(table) - 1)
            prefetch(table, (key & len(table) - 1) + _SLOTS_AT_ONCE - 1)
    for index in range(3 * len(tokens)):
        entries[index] = table[np.uint64(_slot(table, keys[index]))]
    return 3 * len(tokens)


@helper
def _add_costs(entries: Array, context: int, unknown_cost: int, totals: Array) -> None:
    """Adds the tokens, their cost, those known, and their gain. The first few tokens are only context."""
    back_one = back_two = costs = known = gain = 0
    for index in range(len(entries) // 3):
        unigram, bigram, trigram = entries[3 * index], entries[3 * index + 1], entries[3 * index + 2]
        alone = _cost_or(unigram, unknown_cost)
        cost = _cost_or(trigram, back_two + _cost_or(bigram, back_one + alone))
        back_one, back_two = unigram["backoff"], bigram["backoff"]
        if index >= context:
            is_known = unigram["check"] != 0
            costs, known, gain = costs + cost, known + is_known, gain + is_known * (alone - cost)
    totals[0], totals[1] = totals[0] + len(entries) // 3 - context, totals[1] + costs
    totals[2], totals[3] = totals[2] + known, totals[3] + gain


@helper
def _cost_or(entry: Record, otherwise: int) -> int:
    """By arithmetic, since a branch on whether an n-gram is known goes either way at random."""
    return otherwise + (entry["check"] != 0) * (np.int64(entry["cost"]) - otherwise)
