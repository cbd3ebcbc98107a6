"""Which tokens of a long text a model reads."""

from taojin.text.kernels.jit import Array, helper
from taojin.text.kernels.ragged import Ragged
from taojin.text.kernels.vector import prefetch

_TOKENS_A_CACHE_LINE = 4


@helper
def stretch(size: int, budget: int, stretches: int, number: int) -> tuple[int, int]:
    """One of several even stretches, from the first token to the last. A text within the budget is all in the first."""
    if size <= budget:
        return size * (number > 0), size
    length = budget // stretches
    start = (size - length) * number // (stretches - 1)
    return start, start + length


@helper
def fetch_tokens(tokens: Array, start: int, end: int) -> None:
    """Ask for tokens early. A batch's are too many for the cache, and the processor does not foresee a jump."""
    for index in range(start, end, _TOKENS_A_CACHE_LINE):
        prefetch(tokens, index)


@helper
def fetch_next_stretch(tokens: Ragged, document: int, budget: int, stretches: int, number: int) -> None:
    """The stretch of that number in the next document, if that is long enough to need it."""
    following = min(document + 1, len(tokens.starts) - 1)
    first, size = tokens.starts[following], tokens.ends[following] - tokens.starts[following]
    if size > budget:
        start, end = stretch(size, budget, stretches, number)
        fetch_tokens(tokens.values, first + start, first + end)
