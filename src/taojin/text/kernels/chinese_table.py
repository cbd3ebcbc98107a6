"""All that the tokeniser needs of a Han character or a wide punctuation mark, in one look-up."""

from typing import Any, NamedTuple

import numpy as np

from taojin.text.kernels.characters import fold, kind_of, properties_of_all, script_of
from taojin.text.kernels.jit import Array, helper
from taojin.text.kernels.layout import LETTER, PUNCTUATION, RARE_HAN, SCRIPTS, STOP, UNSPACED

OTHER = LETTER  # the kind that the table gives to every other character
MOST_TALLIED, _BITS = 0xFFF, 12
_CODES = 1 << 16


class Tally(NamedTuple):
    """While characters are added up, these counts share one integer."""

    simplified: Any
    traditional: Any
    rare: Any
    punctuation: Any
    stops: Any


def _table() -> Array:
    codes: Any = np.arange(_CODES)
    props: Any = properties_of_all(codes)
    kinds, folded = kind_of(props), fold(codes, props)
    both, simplified, traditional = (script_of(props) == SCRIPTS.index(name) for name in ("Hani", "Hans", "Hant"))
    is_han = (kinds == UNSPACED) & (both | simplified | traditional)
    flags = Tally(is_han & simplified, is_han & traditional, props & RARE_HAN != 0, kinds == PUNCTUATION, kinds == STOP)
    table = np.zeros(_CODES, [("folded", np.uint16), ("kind", np.uint8), ("flags", np.uint8)])
    table["folded"], table["flags"] = folded, np.packbits(np.array(flags), 0, "little")[0]
    table["kind"] = np.where(is_han | flags.punctuation | flags.stops, kinds, OTHER)
    return table


CHINESE = _table()
# For a character's flags, what it adds to the integer of a tally.
TALLY_STEPS = np.array([sum((flags >> bit & 1) << _BITS * bit for bit in range(5)) for flags in range(1 << 5)])


@helper
def unpack(total: int) -> Tally:
    most = MOST_TALLIED
    return Tally(
        total & most, total >> _BITS & most, total >> 2 * _BITS & most, total >> 3 * _BITS & most, total >> 4 * _BITS
    )
