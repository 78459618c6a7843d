"""Codes that look like numbers, and would be spoilt if they were read as such."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.reading.numbers import matches
from sampler.protocol import Array

_EXACT_DIGITS = 15  # of a float


def telling_codes(texts: pa.Array, values: Array) -> Array:
    """Which of these different, plainly written numbers show that their column holds codes.

    Those are 007, ids too long for a float, and 1.10 beside 1.1. A column with a sign or an
    exponent in it holds quantities.
    """
    none = np.zeros(len(texts), bool)
    if (values < 0).any():
        return none
    lengths = pc.binary_length(texts).fill_null(0).to_numpy()
    if (lengths <= 1).all():
        return none
    is_telling = matches(texts, r"^0\d")
    is_fraction = values > np.floor(values)
    if not is_fraction.any() and (values >= 10**_EXACT_DIGITS).any():
        is_telling |= lengths > _EXACT_DIGITS
    is_twin = _come_again(values, is_fraction & (lengths <= _EXACT_DIGITS), lengths)
    if is_twin.any():
        is_telling |= is_twin & matches(texts, r"^\d.*0$")
    return none if is_telling.any() and matches(texts, r"[^\d.]").any() else is_telling


def _come_again(values: Array, is_eligible: Array, lengths: Array) -> Array:
    """Which eligible values are also written with another number of digits."""
    order = np.flatnonzero(is_eligible)[np.argsort(values[is_eligible])]
    differs = (np.diff(values[order]) == 0) & (np.diff(lengths[order]) != 0)
    return is_eligible & np.isin(values, values[order[1:][differs]])
