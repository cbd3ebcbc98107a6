"""Lines that repeat within a text."""

from taojin.text.kernels.hashing import seen_before, table_size
from taojin.text.kernels.jit import Array, helper
from taojin.text.kernels.rewrite import mark
from taojin.text.kernels.tokens import line_tokens, sequence_hash

# Only a run of tokens that has the length of another can repeat, and most long ones need no hash. Two masks have a
# bit for each length, modulo 64: whether it was seen once, and twice.
Lengths = tuple[int, int]


@helper
def with_length(lengths: Lengths, length: int) -> Lengths:
    bit = (length > 0) << (length & 63)
    return lengths[0] | bit, lengths[1] | lengths[0] & bit


@helper
def may_repeat(lengths: Lengths, length: int) -> bool:
    return lengths[1] >> (length & 63) & 1 != 0


@helper
def repeated_lines(tokens: Array, lines: Array, scratch: Array) -> tuple[int, int, int]:
    """How many lines are not blank, how many repeat an earlier one, and the characters in those."""
    table = scratch[: table_size(min(len(lines), len(tokens)))]
    mark(table, 0, len(table), 0)
    total = repeats = chars = 0
    lengths = 0, 0
    for number in range(len(lines)):
        lengths = with_length(lengths, lines[number]["end_token"] - lines[number]["first_token"])
    for number in range(len(lines)):
        words = line_tokens(tokens, lines[number])
        if len(words):
            seen = may_repeat(lengths, len(words)) and seen_before(table, sequence_hash(words))
            total, repeats, chars = total + 1, repeats + seen, chars + seen * lines[number]["chars"]
    return total, repeats, chars
