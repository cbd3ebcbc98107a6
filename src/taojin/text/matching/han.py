"""Simplified and Traditional Chinese as one script, for matching. `scripts/build_han_table.py` writes the table."""

from functools import cache
from pathlib import Path

import numpy as np

from taojin.text.kernels.jit import Array, helper


@cache
def usual_forms() -> Array:
    """For each code point up to the last Han variant, the one that stands for all its forms."""
    with np.load(Path(__file__).with_suffix(".npz")) as table:
        forms = np.arange(table["variants"].max() + 1, dtype=np.int32)
        forms[table["variants"]] = table["usual"]
    return forms


@helper
def usual_form(code: int, forms: Array) -> int:
    return forms[np.uint64(code)] if np.uint64(code) < np.uint64(len(forms)) else code
